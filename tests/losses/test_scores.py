"""The scores of all rows together, against scikit-learn or their definitions."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import spearmanr
from sklearn import metrics

import losscli
from losscli.losses import registry
from losscli.losses.metric import Metric

ROWS = 240
RNG = np.random.default_rng(5)
LABELS = RNG.integers(0, 3, ROWS)
P = softmax(
    RNG.integers(0, 3, (ROWS, 3)) + 1.3 * np.eye(3)[LABELS] * RNG.integers(0, 2, (ROWS, 1)), 1
)
P = np.column_stack([P[:, :2].round(2), 1 - P[:, :2].round(2).sum(axis=1)])  # with ties
Y = RNG.normal(5, 3, (ROWS, 2))
FORMS = {
    "one column": (P[:, 1:2], (LABELS == 1)[:, None] * 1),
    "three columns": (P, LABELS[:, None]),
    "numbers": (Y + RNG.normal(size=Y.shape), Y),
}
SLICES = {"w": RNG.uniform(0.1, 3, ROWS), "g": RNG.choice(list("abc"), ROWS)}


def decided(metric, threshold=0.5, **options):
    def oracle(y, p, sample_weight):
        predicted = p[:, 0] > threshold if p.shape[1] == 1 else p.argmax(axis=1)
        return metric(y[:, 0], predicted * 1, sample_weight=sample_weight, **options)

    return oracle


def against_the_rest(metric):
    def oracle(y, p, sample_weight):
        classes = [1] if p.shape[1] == 1 else range(3)
        pairs = zip(classes, p.T, strict=True)
        return np.mean([metric(y[:, 0] == c, own, sample_weight=sample_weight) for c, own in pairs])

    return oracle


def ece(y, p, sample_weight):
    w = np.ones(len(y)) if sample_weight is None else sample_weight
    is_so = y[:, 0] == (1 if p.shape[1] == 1 else p.argmax(axis=1))
    top = p.max(axis=1)
    bins = [((top > i / 10) | (i == 0)) & (top <= (i + 1) / 10) for i in range(10)]
    return sum(abs((w * (top - is_so))[rows].sum()) for rows in bins) / w.sum()


def wape(y, mu, sample_weight):
    mean = partial(np.average, axis=0, weights=sample_weight)
    return (mean(abs(mu - y)) / mean(abs(y))).mean()


def pearson(y, mu, sample_weight):
    covariances = (np.cov(*pair, aweights=sample_weight) for pair in zip(y.T, mu.T, strict=True))
    return np.mean([c[0, 1] / np.sqrt(c[0, 0] * c[1, 1]) for c in covariances])


def spearman(y, mu, sample_weight):
    w = np.ones(len(y)) if sample_weight is None else sample_weight
    ranks = (np.einsum("j,ijc->ic", w, 1 + np.sign(x[:, None] - x[None])) for x in (y, mu))
    return pearson(*ranks, w)


CASES = [("r2", "numbers", metrics.r2_score), ("wape", "numbers", wape)]
CASES += [("pearson", "numbers", pearson), ("spearman", "numbers", spearman)]
for form, usual in (("one column", "binary"), ("three columns", "macro")):
    CASES += [
        ("balanced-accuracy", form, decided(metrics.balanced_accuracy_score)),
        ("roc-auc", form, against_the_rest(metrics.roc_auc_score)),
        ("average-precision", form, against_the_rest(metrics.average_precision_score)),
        ("ece:bins=10", form, ece),
        ("mcc", form, decided(metrics.matthews_corrcoef)),
        ("kappa", form, decided(metrics.cohen_kappa_score)),
        ("kappa:weights=linear", form, decided(metrics.cohen_kappa_score, weights="linear")),
        ("kappa:weights=quadratic", form, decided(metrics.cohen_kappa_score, weights="quadratic")),
        ("dice", form, decided(metrics.f1_score, average=usual)),
        ("iou", form, decided(metrics.jaccard_score, average=usual)),
    ]
    for name in ("precision", "recall", "f1"):
        metric = getattr(metrics, f"{name}_score")
        CASES += [(name, form, decided(metric, average=usual))]
        CASES += [
            (f"{name}:average={average}", form, decided(metric, average=average))
            for average in ("macro", "micro", "weighted")
        ]
CASES += [("f1:threshold=0.3", "one column", decided(metrics.f1_score, 0.3))]


def test_every_score_has_an_oracle():
    declared = {each.name for each in registry.declarations() if issubclass(each, Metric)}
    assert {spec.partition(":")[0] for spec, _, _ in CASES} == declared


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(("spec", "form", "oracle"), CASES, ids=[f"{s} {f}" for s, f, _ in CASES])
def test_the_whole_and_each_group_over_shards(shards, spec, form, oracle, weight):
    p, y = FORMS[form]
    table = pd.DataFrame(p).add_prefix("p_").join(pd.DataFrame(y).add_prefix("t_")).assign(**SLICES)
    shards("parts", table.rename(columns={"p_0": "p_1"} if p.shape[1] == 1 else {}).to_csv(), 100)
    [loss] = losscli.compute(
        predictions="parts", pred="p_*", target="t_*", loss=spec, weight=weight, by="g"
    ).losses
    found = {None: loss.value} | {group.key: group.value for group in loss.groups}
    for key, value in found.items():
        rows = SLICES["g"] == (key or SLICES["g"])
        expected = oracle(y[rows], p[rows], sample_weight=weight and SLICES["w"][rows])
        assert value == pytest.approx(expected, rel=1e-9)
    worst_first = [group.value * (-1) ** loss.higher_is_better for group in loss.groups]
    assert (len(found), worst_first) == (4, sorted(worst_first, reverse=True))


def test_labels_are_one_class_however_each_shard_spells_and_orders_them(cli, shards):
    shards("parts", "label,pred\ndog,Dog\ncat,Dog\nowl,Owl\ncat,Cat\ndog,Owl\n")
    [loss] = cli("compute -l f1 parts -f json").json["losses"]
    by_class = {each["name"].lower(): each["value"] for each in loss["outputs"]}
    assert by_class == pytest.approx({"cat": 2 / 3, "dog": 1 / 2, "owl": 2 / 3})


def test_a_ratio_of_nothing_counts_0_and_is_named(cli):
    result = cli("compute -l precision d.csv -f json", {"d.csv": "y,pred\na,a\nb,a\nc,c\n"}).json
    assert result["losses"][0]["value"] == pytest.approx((1 / 2 + 0 + 1) / 3)
    assert [note["message"] for note in result["notes"]] == [
        "precision is 0/0 for class b: it counts 0."
    ]


@pytest.mark.parametrize("name", ["f1", "average-precision"])
def test_of_two_named_columns_the_positive_one_must_be_said(cli, name):
    files = {"d.csv": "label,p_cat,p_dog\ncat,.9,.1\ndog,.6,.4\ncat,.55,.45\ndog,.2,.8\n"}
    assert "--positive" in cli(f"compute -l {name} d.csv", files).refusal
    assert "not a class" in cli(f"compute -l {name} d.csv --positive owl").refusal
    outcome = cli(f"compute -l {name} d.csv --positive dog -f value")
    assert (outcome.json, outcome.err) == (pytest.approx(2 / 3 if name == "f1" else 5 / 6), "")


@pytest.mark.parametrize("scores", [[40, 41, 42], [-3.5, 0.5, 7], [[0, 40], [0, 41], [0, 42]]])
def test_auc_ranks_scores_on_any_scale(scores):
    assert losscli.compute(predictions=scores, targets=[0, 1, 1], loss="auc").value == 1


def test_a_threshold_is_a_probability_even_for_logits():
    data = {"predictions": [0.8, 0.9], "targets": [0, 1], "from_": "logits"}  # p is 0.69 and 0.711
    assert losscli.compute(**data, loss="accuracy:threshold=0.7").value == 1


@pytest.mark.parametrize(
    ("arguments", "rows", "message"),
    [
        ("compute -l r2", ".1,.1\n.1,.2\n.1,.1", "targets that vary"),
        ("compute -l wape", "0,.1\n0,.2", "other than 0"),
        ("compute -l auc", "1,.1\n1,.2", "two classes"),
        ("compute -l average-precision", "0,.1\n0,.2", "positive class"),
        ("compute -l f1:threshold=0.2", "0,1\n1,1", "one score column"),
        ("compute -l f1:average=binary", "0,1\n1,2", "needs two classes"),
        ("compute -l auc --per-sample -", "0,.1\n1,.7", "--loss cross-entropy"),
        ("compute -l r2 --histogram", "0,.1\n1,.7", "--loss mse"),
        ("explain -l f1", "0,.1\n1,.7", "--loss zero-one"),
        ("compare -l ece d.csv", "0,.1\n1,.7", "--loss cross-entropy"),
        ("check -l accuracy --max 1", "0,.1\n1,.7", "Use --min."),
        ("check -l ece --min 0", "0,.1\n1,.7", "Use --max."),
        ("check -l f1 --by y --max-group 1", "0,.1\n1,.7", "Use --min-per-group."),
        ("check -l ece --max-row 1", "0,.1\n1,.7", "no figure for a row"),
        ("compute -l pearson", ".1,.1\n.2,.1\n.3,.1", "predictions that vary"),
        ("compute -l mcc", "1,0\n1,1", "two classes"),
        ("compute -l kappa:weights=linear", "low,low\nhigh,low", '"low" is no number'),
        ("compute -l accuracy:k=2", "0,1\n1,2", "a score for every class"),
        ("compute -l bleu", "0,.1", "not offered"),
    ],
)
def test_refusals_name_the_cause(cli, arguments, rows, message):
    assert message in cli(f"{arguments} d.csv", {"d.csv": f"y,pred\n{rows}\n"}).refusal


@pytest.mark.parametrize(("typed", "meant"), [("rmspe", ""), ("rsme", "rmse"), ("f1_score", "f1")])
def test_another_acronym_is_not_taken_for_a_slip(cli, typed, meant):
    assert cli(f"list {typed}").refusal.partition('Did you mean "')[2].partition('"')[0] == meant


GROUPS = {"d.csv": "y,prob,site\n1,.9,a\n0,.2,a\n1,.4,b\n1,.6,b\n0,.7,c\n1,.3,c\n"}


def test_a_group_without_a_score_is_null_and_fails_its_gate(cli):
    result = cli("check -l auc d.csv --by site --min-per-group 0 -f json", GROUPS).json
    assert [(g["key"], g["value"]) for g in result["losses"][0]["groups"]] == [
        ("c", 0),
        ("a", 1),
        ("b", None),
    ]
    [gate] = result["gates"]
    assert (gate["passed"], [group["key"] for group in gate["groups"]]) == (False, ["b"])


@pytest.mark.parametrize(("limit", "passed"), [(0.5, True), (0.51, False)])
def test_a_floor(cli, limit, passed):
    [gate] = cli(f"check -m accuracy d.csv --min {limit} -f json", GROUPS).json["gates"]
    assert (gate["passed"], gate["margin"]) == (passed, pytest.approx(0.5 - limit))


@pytest.mark.parametrize(("tolerance", "passed"), [(None, False), ("6%", False), ("7%", True)])
def test_a_tolerance_loosens_a_negative_baseline(tolerance, passed):
    saved = losscli.compute(predictions=[3, 1], targets=[1, 3], loss="r2").to_dict()  # -3
    result = losscli.check(
        predictions=[3.1, 1], targets=[1, 3], loss="r2", baseline=saved, tolerance=tolerance
    )  # -3.205
    assert result.passed is passed


def test_comparisons_follow_the_direction():
    good, poor, common = [1] * 8, [0] * 7 + [1], {"targets": [1] * 8, "loss": "accuracy"}
    [loss] = losscli.compare(a=poor, b=good, **common).losses
    assert (loss.verdict, loss.p, len(loss.improved)) == ("better", pytest.approx(2 / 2**7), 7)
    assert losscli.check(predictions=good, against=poor, **common)
    assert not losscli.check(predictions=poor, against=good, **common)
    assert losscli.compute(predictions=[*good[1:], 0], **common).losses[0].worst[0].row == 8


@pytest.mark.parametrize("name", ["smape", "wmape", "mse"])
def test_a_plugin_cannot_take_a_built_in_name(cli, root, name):
    plugin = (root / "samples/plugin.py").read_text().replace("dead-zone", name)
    files = {"mine.py": plugin, "d.csv": "y,pred\n1,4\n"}
    assert "Rename yours" in cli(f"compute -l {name} d.csv --plugin mine.py", files).refusal


@pytest.mark.parametrize("column", ["prob_1", "y_prob"])
def test_positive_is_not_taken_for_the_class_to_report(cli, column):
    files = {"d.csv": f"y,{column}\n" + "1,0.8\n0,0.1\n" * 10}
    for loss in ("recall", "ce"):
        assert "--positive says" in cli(f"compute -l {loss} d.csv --positive 0", files).refusal


@pytest.mark.parametrize("spec", ["f1:threshold=0.6", "ece:bins=10"])
def test_a_float32_on_an_edge_counts_as_that_edge(spec):
    p, common = np.array([0.6, 0.55, 0.7, 0.3, 0.65]), {"targets": [1, 0, 1, 0, 0], "loss": spec}
    expected = 1 / 2 if "f1" in spec else (abs(1.15 - 1) + abs(1.35 - 1) + 0.3) / 5
    assert losscli.compute(predictions=np.float32(p), **common).value == pytest.approx(expected)


def test_a_plugins_baseline_is_not_held_against_the_built_in_loss():
    data = {"predictions": [1.5], "targets": [1.0], "loss": "smape"}
    saved = losscli.compute(**data).to_dict()
    assert losscli.check(**data, baseline=saved)
    del saved["losses"][0]["is_plugin"]  # as 0.1.0 wrote it
    with pytest.raises(losscli.InputError, match="was a plug-in's"):
        losscli.check(**data, baseline=saved)


def test_spearman_shares_the_ranks_of_ties():
    x, y = P[:, 0], LABELS
    value = losscli.compute(predictions=x, targets=y, loss="spearman").value
    assert value == pytest.approx(spearmanr(x, y).statistic)


def test_pearson_keeps_its_digits_far_from_0():
    x, y = FORMS["numbers"][0][:, 0], Y[:, 0]
    value = losscli.compute(predictions=x * 1e-9, targets=y + 1e9, loss="pearson").value
    assert value == pytest.approx(np.corrcoef(x, y)[0, 1], rel=1e-6)


def test_kappa_weighs_by_the_values_of_grades_that_skip_some():
    true, predicted = np.array([1, 2, 10])[LABELS], np.array([1, 2, 10])[P.argmax(axis=1)]
    result = losscli.compute(predictions=predicted, targets=true, loss="kappa:weights=quadratic")
    expected = metrics.cohen_kappa_score(true, predicted, labels=range(11), weights="quadratic")
    assert result.value == pytest.approx(expected)


def test_mcc_of_one_predicted_class_is_0_with_a_note():
    result = losscli.compute(predictions=[1, 1, 1], targets=[0, 1, 1], loss="mcc")
    assert (result.value, [note.code for note in result.notes]) == (0, ["zero-ratio"])


def test_top_k_takes_the_scores_beside_predicted_labels():
    scores = np.random.default_rng(0).dirichlet(np.ones(3), ROWS)
    table = pd.DataFrame(scores).add_prefix("p_").assign(label=LABELS, pred=scores.argmax(axis=1))
    value = losscli.compute(predictions=table, loss="accuracy:k=2").value
    assert value == pytest.approx(metrics.top_k_accuracy_score(LABELS, scores, k=2))


def test_tied_scores_share_the_credit_of_top_k():
    scores = [[0.4, 0.2, 0.2, 0.2], [0.25] * 4, [0.4, 0.4, 0.2, 0]]
    rows = losscli.per_sample(predictions=scores, targets=[1, 3, 2], loss="accuracy:k=2")
    assert rows["accuracy"].tolist() == pytest.approx([1 / 3, 1 / 2, 0])
