"""Several labels a row, against scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn import metrics

import losscli

NAMES, ROWS = ["owl", "frog", "wren"], 120
RNG = np.random.default_rng(0)
P = RNG.uniform(0.02, 0.98, (ROWS, 3)).round(2)
TRUE = (RNG.random(P.shape) < P) * 1
WEIGHTS, GROUPS = RNG.uniform(0.5, 2, ROWS), np.arange(ROWS) % 2


def decided(metric, **options):
    return lambda y, p, sample_weight=None: metric(
        y, p > 0.5, sample_weight=sample_weight, **options
    )


ORACLES = {
    "f1": decided(metrics.f1_score, average="macro"),
    "precision:average=micro": decided(metrics.precision_score, average="micro"),
    "recall:average=weighted": decided(metrics.recall_score, average="weighted"),
    "iou:average=macro": decided(metrics.jaccard_score, average="macro"),
    "accuracy": decided(metrics.accuracy_score),
    "hamming": decided(metrics.hamming_loss),
    "roc-auc": metrics.roc_auc_score,
    "average-precision": metrics.average_precision_score,
}


def columns(values, suffix=""):
    return pd.DataFrame(values, columns=NAMES).add_suffix(suffix)


def tags(rows):
    return [[name for name, has in zip(NAMES, row, strict=True) if has] for row in rows]


LAYOUTS = {
    "pairs": {"predictions": columns(TRUE, "_true").join(columns(P, "_pred"))},
    "two tables": {"predictions": columns(P), "targets": columns(TRUE)[NAMES[::-1]]},
    "matrices": {"predictions": P, "targets": TRUE},
    "logits": {"predictions": logit(P), "targets": TRUE, "from_": "logits"},
    "tags": {"predictions": columns(P).assign(labels=tags(TRUE))},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout(layout):
    losses = losscli.compute(**LAYOUTS[layout], loss=list(ORACLES)).losses
    assert [x.value for x in losses] == pytest.approx([f(TRUE, P) for f in ORACLES.values()])


def test_weighted_groups_over_shards(shards):
    shards("parts", LAYOUTS["pairs"]["predictions"].assign(w=WEIGHTS, g=GROUPS).to_csv(), 50)
    result = losscli.compute(
        predictions="parts", loss=list(ORACLES), weight="w", by="g", sort="key"
    )
    expected = [f(TRUE[1::2], P[1::2], sample_weight=WEIGHTS[1::2]) for f in ORACLES.values()]
    assert [loss.groups[1].value for loss in result.losses] == pytest.approx(expected)


def test_decisions_are_scored_and_the_scores_beside_them_are_ranked():
    table = columns(TRUE, "_true").join([columns((P > 0.3) * 1, "_pred"), columns(P, "_proba")])
    f1, auc = losscli.compute(predictions=table, loss=["f1", "auc"]).losses
    assert f1.value == pytest.approx(metrics.f1_score(TRUE, P > 0.3, average="macro"))
    assert auc.value == pytest.approx(metrics.roc_auc_score(TRUE, P))


def test_a_label_that_never_occurs_counts_0_in_the_macro_average():
    true, p = TRUE * [1, 1, 0], P * [1, 1, 0.1]
    [f1] = losscli.compute(predictions=columns(p), targets=columns(true), loss="f1").losses
    by_label = partial(metrics.f1_score, true, p > 0.5, zero_division=0)
    assert f1.value == pytest.approx(by_label(average="macro"))
    assert [each.value for each in f1.outputs] == pytest.approx(by_label(average=None))


def test_a_label_of_one_class_is_left_out_of_the_auc_and_named():
    result = losscli.compute(predictions=columns(P), targets=columns(TRUE * [1, 1, 0]), loss="auc")
    assert result.value == pytest.approx(metrics.roc_auc_score(TRUE[:, :2], P[:, :2]))
    assert ["wren" in note.message for note in result.notes] == [True]


def test_raw_scores_of_two_labels_are_each_ranked_as_they_are():
    value = losscli.compute(predictions=9 * P[:, :2] - 3, targets=TRUE[:, :2], loss="auc").value
    assert value == pytest.approx(metrics.roc_auc_score(TRUE[:, :2], P[:, :2]))


def test_one_hot_rows_are_one_class_unless_stated():
    true = np.eye(3, dtype=int)[np.arange(ROWS) % 3]
    score = partial(losscli.compute, predictions=P, targets=true, loss="accuracy")
    assert score().value == pytest.approx((P.argmax(axis=1) == true.argmax(axis=1)).mean())
    assert score(from_="tags").value == pytest.approx(metrics.accuracy_score(true, P > 0.5))


def test_a_model_of_one_of_several_outcomes_is_scored_on_that_one():
    table = {
        "late_actual": TRUE[:, 0],
        "rain_actual": TRUE[:, 1],
        "late_prob": P[:, 0],
        "km": P[:, 2],
    }
    value = losscli.compute(predictions=table, loss="auc").value
    assert value == pytest.approx(metrics.roc_auc_score(TRUE[:, 0], P[:, 0]))


@pytest.mark.parametrize("loss", ["f1", "bce"])
def test_a_label_with_a_stray_target_is_not_passed_over(loss):
    table = LAYOUTS["pairs"]["predictions"].copy()
    table.loc[3, "wren_true"] = -1
    with pytest.raises(losscli.InputError, match="wren_true"):
        losscli.compute(predictions=table, loss=loss)


def test_a_feature_in_both_files_is_no_label():
    predicted = columns((P > 0.5) * 1).assign(wren=TRUE[:, 2])
    predicted.to_csv("p.csv", index=False)
    with pytest.raises(losscli.InputError, match="wren"):
        losscli.compute(predictions="p.csv", targets=columns(TRUE), loss="f1")


@pytest.mark.parametrize("loss", ["ce", "mcc", "balanced-accuracy", "accuracy:k=2", "dice"])
def test_a_score_of_one_class_is_refused_without_offering_one_label(loss):
    with pytest.raises(losscli.InputError) as refusal:
        losscli.compute(**LAYOUTS["pairs"], loss=loss)
    assert (refusal.value.code, refusal.value.tries) == ("bad-loss", ())


def test_rank_sets_whole_rows_against_the_commonest_row():
    models = {"a": P, "b": P[::-1]}
    best, _ = losscli.rank(models=models, targets=TRUE, loss="zero-one").models
    commonest = np.unique(TRUE, axis=0, return_counts=True)[1].max() / ROWS
    assert best.skill == pytest.approx(1 - metrics.zero_one_loss(TRUE, P > 0.5) / (1 - commonest))


def test_a_total_row_does_not_hide_that_there_are_several_labels(cli):
    rows = "".join(f"r{i},1,{i % 2},0.75,0.25\n" for i in range(12))
    text = f"id,a_true,b_true,a_prob,b_prob\n{rows}Total,12,6,9,3\n"
    assert cli("compute -m hamming d.csv -f value", {"d.csv": text}).json == 0.25
