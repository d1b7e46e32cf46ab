"""`threshold`, against trying every cut with scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn import metrics

import losscli

ROWS = 80
RNG = np.random.default_rng(2)
P = RNG.uniform(0.05, 0.95, ROWS).round(1).clip(0.1, 0.9)  # with ties
Y, WEIGHTS = (RNG.random(ROWS) < P**2) * 1, RNG.uniform(0.2, 3, ROWS)
TABLE = pd.DataFrame({"y": Y, "prob": P, "w": WEIGHTS, "g": np.arange(ROWS) % 2})
ORACLES = {
    "f1": metrics.f1_score,
    "f1:average=macro": partial(metrics.f1_score, average="macro"),
    "balanced-accuracy": metrics.balanced_accuracy_score,
    "accuracy": metrics.accuracy_score,
    "mcc": metrics.matthews_corrcoef,
    "kappa": metrics.cohen_kappa_score,
    "iou": metrics.jaccard_score,
}


def midpoints(p):
    edges = np.unique([0, *p, 1])
    return ((edges[1:] + edges[:-1]) / 2)[::-1]


def cost(y, chosen):
    return np.mean(chosen * (1 - y) + 4 * y * (1 - chosen))


def held_out_cost(folds):
    chosen = np.zeros(ROWS, int)
    for is_held in (folds == fold for fold in range(5)):
        y, p = Y[~is_held], P[~is_held]
        chosen[is_held] = P[is_held] > min(midpoints(p), key=lambda cut: cost(y, p > cut))
    return cost(Y, chosen)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("spec", ORACLES)
def test_no_cut_is_better(spec, weight):
    weights = WEIGHTS if weight else None
    every = {cut: ORACLES[spec](Y, cut < P, sample_weight=weights) for cut in midpoints(P)}
    result = losscli.threshold(predictions=TABLE, loss=spec, weight=weight)
    assert (result.value, every[result.threshold]) == pytest.approx([max(every.values())] * 2)


def test_the_least_cost():
    result = losscli.threshold(predictions=TABLE, cost={"fp": 1, "fn": 4})
    assert result.value == pytest.approx(min(cost(Y, cut < P) for cut in midpoints(P)))
    tn, fp, fn, tp = metrics.confusion_matrix(Y, result.threshold < P).ravel()
    assert result.counts == {"tp": tp, "fp": fp, "fn": fn, "tn": tn}


def test_the_best_within_a_limit():
    precisions, recalls, _ = metrics.precision_recall_curve(Y, P)
    result = losscli.threshold(predictions=TABLE, loss="recall", min={"precision": 0.6})
    assert result.value == pytest.approx(recalls[precisions >= 0.6].max())


def test_the_folds_where_a_limit_held_are_counted():
    p, y = [0.9] * 5 + [0.1] * 4 + [0.95], [1] * 5 + [0] * 5
    result = losscli.threshold(predictions=p, targets=y, loss="recall", min="precision=0.8")
    assert (result.folds_met, result.folds) == (4, 5)


def test_folds_are_dealt_in_turn_within_each_class_across_shards(shards):
    shards("parts", TABLE.to_csv(index=False), 33)
    folds = TABLE.groupby("y").cumcount().to_numpy() % 5
    result = losscli.threshold(predictions="parts", cost="fp=1,fn=4")
    assert result.held_out == pytest.approx(held_out_cost(folds))


def test_a_repeated_id_stays_in_one_fold():
    table = TABLE.assign(user_id=np.arange(ROWS)[::-1] // 4)
    users = table.groupby("user_id", sort=False).y.max()
    folds = table.user_id.map(users.groupby(users).cumcount() % 5).to_numpy()
    result = losscli.threshold(predictions=table, cost="fp=1,fn=4")
    assert result.held_out == pytest.approx(held_out_cost(folds))


def test_one_positive_row_has_no_held_out_value():
    result = losscli.threshold(predictions=[0.1, 0.2, 0.9], targets=[0, 0, 1])
    assert (result.held_out, [note.code for note in result.notes]) == (None, ["no-score"])


NEAR_ONE = np.float32(1) - np.float32(2**-24) * np.round(10 - 10 * P).astype(np.float32)


@pytest.mark.parametrize(
    "data",
    [
        {"predictions": logit(P), "targets": Y, "from_": "logits"},
        {"predictions": np.column_stack([1 - P, P]), "targets": Y},
        {"predictions": np.column_stack([-logit(P), logit(P)]), "targets": Y},
        {"predictions": {"yes": P, "no": 1 - P, "label": np.where(Y, "yes", "no")}},
        {"predictions": TABLE.assign(pred=(P > 0.5) * 1)},
        {"predictions": NEAR_ONE, "targets": Y, "from_": "probs"},
        {"predictions": P.reshape(5, 4, 4), "targets": Y.reshape(5, 4, 4)},
    ],
    ids=["logit", "columns", "logits", "positive first", "decisions", "float32", "masks"],
)
def test_compute_gives_the_value_back(data):
    result = losscli.threshold(**data)
    again = losscli.compute(**data, loss=f"f1:threshold={result.threshold}")
    best = max(metrics.f1_score(Y, cut < P) for cut in midpoints(P))
    assert (result.value, again.value) == pytest.approx((best, best))


def test_the_threshold_of_logits_is_a_probability():
    result = losscli.threshold(predictions=[-3, -2, -1, 2], targets=[0, 0, 1, 1], from_="logits")
    assert result.threshold == pytest.approx(expit([-2, -1]).mean())


def test_each_group_is_at_the_one_cut():
    result = losscli.threshold(predictions=TABLE, by="g", sort="key")
    expected = [metrics.f1_score(Y[g::2], P[g::2] > result.threshold) for g in (0, 1)]
    assert [group.value for group in result.groups] == pytest.approx(expected)


def test_the_sentence_has_the_digits_that_part_close_scores(cli):
    files = {"d.csv": "y,prob\n0,0.1\n0,0.30000001\n1,0.30000021\n1,0.9\n"}
    assert "above 0.3000001," in cli("threshold d.csv", files).out


def test_a_page_has_the_curves(cli, tmp_path):
    cli("threshold samples/churn.csv samples/customers.csv -o t.html")
    assert (tmp_path / "t.html").read_text().count("<img") == 3


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ("--min precision=0.9", "0,.9\n1,.8\n0,.1", "best precision that can be had is 0.5,"),
        ("", "0,-2.5\n1,3.5", "--from logits"),
        ("", "0,0\n1,1\n1,0", "these are labels"),
        ("", "1,.2\n1,.7", "all of one"),
        ("-m auc", "0,.2\n1,.7", "the same at every threshold"),
        ("-m f1:threshold=0.3", "0,.2\n1,.7", "no threshold to choose"),
        ("-m f1 --cost fp=1,fn=2", "0,.2\n1,.7", "exclude each other"),
        ("--cost fp=1", "0,.2\n1,.7", "fp=1,fn=5"),
        ("--min 0.9", "0,.2\n1,.7", "NAME=NUMBER"),
        ("--min zero-one=0.1", "0,.2\n1,.7", "better the higher"),
    ],
)
def test_refusals(cli, options, rows, message):
    assert message in cli(f"threshold d.csv {options}", {"d.csv": f"y,prob\n{rows}\n"}).refusal


def test_great_logits_are_cut_exactly():
    result = losscli.threshold(predictions=logit(P) * 30, targets=Y, from_="logits")
    assert result.value == pytest.approx(max(metrics.f1_score(Y, cut < P) for cut in midpoints(P)))


def test_a_best_cut_that_no_probability_expresses_is_refused():
    with pytest.raises(losscli.InputError, match="Divide the logits"):
        losscli.threshold(predictions=logit(P) + 60, targets=Y, from_="logits")
