"""Readings that names alone would get wrong: each is refused, with a hint that works."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

ROWS = 300
random = np.random.default_rng(0)

y = random.normal(200, 40, ROWS).round(1)
good = (y + random.normal(0, 8, ROWS)).round(3)
rain, noise = random.gamma(2, 3, ROWS).round(2), random.normal(200, 40, ROWS).round(2)
far_off = random.normal(320, 40, ROWS).round(2)
MAE = metrics.mean_absolute_error(y, good)

p = expit(random.normal(0, 1.5, ROWS)).round(4)
late = (random.random(ROWS) < p).astype(int)

TREES = np.array(["ash", "elm", "oak"])
tree = random.integers(3, size=ROWS)
logits = (random.normal(size=(ROWS, 3)) + 2 * np.eye(3)[tree]).round(3)
shares = softmax(logits, axis=1)
latency = random.uniform(20, 90, ROWS).round(1)
features = random.normal(size=(ROWS, 5)).round(3)
MULTI = metrics.log_loss(tree, shares)


def named(names, matrix):
    return dict(zip(names, matrix.T, strict=True))


@pytest.fixture
def compute(cli):
    def run(loss, *tables, options=""):
        files = {f"f{i}.csv": pd.DataFrame(t).to_csv(index=False) for i, t in enumerate(tables)}
        return cli(f"compute -l {loss} {' '.join(files)} {options} -f json", files)

    return run


def tries(outcome):
    return re.findall(r"^  Try: (.*)$", outcome.refusal, re.MULTILINE)


def value(outcome):
    return pytest.approx(outcome.json["losses"][0]["value"])


@pytest.mark.parametrize("strict", ["", "--strict"])
def test_a_feature_with_a_predictions_word_is_not_taken_for_the_model(compute, strict):
    table = {"y": y, "xgb": good, "rain_forecast": rain}
    [hint, *_] = tries(compute("mae", table, options=strict))
    assert value(compute("mae", table, options=f"{strict} {hint}")) == MAE


def test_nor_is_one_on_the_scale_of_the_target(compute):
    table = {"y": y, "xgb": good, "rain_forecast": noise}
    [hint, *_] = tries(compute("mae", table))
    assert value(compute("mae", table, options=hint)) == MAE


LEFTOVERS = {
    "a prediction": ({"y": y, "humidity": far_off}, "--pred"),
    "a target": ({"pred": y, "humidity": far_off}, "--target"),
}


@pytest.mark.parametrize(("table", "option"), LEFTOVERS.values(), ids=LEFTOVERS)
def test_a_leftover_far_worse_than_a_constant_is_refused(compute, table, option):
    refusal = compute("mae", table).refusal
    assert "constant" in refusal
    assert option in refusal


@pytest.mark.parametrize(("table", "option"), LEFTOVERS.values(), ids=LEFTOVERS)
def test_a_leftover_is_scored_once_it_is_named(compute, table, option):
    outcome = compute("mae", table, options=f"{option} humidity")
    assert value(outcome) == metrics.mean_absolute_error(y, far_off)


@pytest.mark.parametrize("table", [{"y": y, "mine": good}, {"rent": y, "pred": good}])
def test_a_leftover_that_fits_is_scored(compute, table):
    assert value(compute("mae", table)) == MAE


@pytest.mark.parametrize("name", ["pred", "y_pred", "prediction"])
def test_a_bad_model_under_a_usual_name_is_scored(compute, name):
    outcome = compute("mae", {"y": y, name: far_off})
    assert value(outcome) == metrics.mean_absolute_error(y, far_off)


def test_a_bad_classifier_under_a_usual_name_is_scored(compute):
    assert value(compute("ce", {"y": late, "prob": 1 - p})) == metrics.log_loss(late, 1 - p)


@pytest.mark.parametrize("labels", [tree, TREES[tree]], ids=["numbers", "names"])
def test_a_latency_beside_logits_is_no_class(compute, labels):
    table = {"label": labels, **named(TREES, logits), "latency": latency}
    [hint] = tries(compute("ce", table, options="--from logits"))
    assert value(compute("ce", table, options=f"--from logits {hint}")) == MULTI


def test_a_latency_beside_probabilities_is_no_class(compute):
    table = {"label": tree, **named(TREES, shares), "latency": latency}
    assert value(compute("ce", table)) == MULTI


@pytest.mark.parametrize("order", [[2, 0, 1], [1, 0, 2], [2, 1, 0]], ids=str)
def test_labels_numbered_in_another_order_than_the_columns(compute, order):
    table = {"label": tree, **named(TREES[order], shares[:, order])}
    [hint] = tries(compute("ce", table))
    assert value(compute("ce", table, options=hint)) == MULTI


def test_labels_numbered_in_no_order_that_the_names_show(compute):
    table = {"label": np.array([1, 2, 0])[tree], **named(TREES, shares)}
    [hint] = tries(compute("ce", table))
    assert value(compute("ce", table, options=hint)) == MULTI


def test_labels_from_1_whose_last_class_is_absent(compute):
    """The labels 1 and 2 would be valid positions among three columns too."""
    kept = tree < 2
    table = {"label": tree[kept] + 1, **named(TREES, shares[kept])}
    [hint] = tries(compute("ce", table))
    expected = metrics.log_loss(tree[kept], shares[kept], labels=range(3))
    assert value(compute("ce", table, options=hint)) == expected


def test_a_classifier_without_skill_is_not_renumbered(compute):
    table = {"label": tree[::-1], **named(TREES, shares)}
    assert value(compute("ce", table)) == metrics.log_loss(tree[::-1], shares)


OUTPUTS = {"rent": y, "tax": noise}
TWO_OUTPUTS = metrics.mean_absolute_error(np.c_[y, noise], np.c_[good, noise + 3])


def test_unnamed_outputs_that_are_swapped(compute):
    swapped = {0: noise + 3, 1: good}
    [hint] = tries(compute("mae", swapped, OUTPUTS))
    assert value(compute("mae", swapped, OUTPUTS, options=hint)) == TWO_OUTPUTS


def test_unnamed_outputs_in_the_order_of_the_targets_are_scored(compute):
    assert value(compute("mae", {0: good, 1: noise + 3}, OUTPUTS)) == TWO_OUTPUTS


def test_a_column_cut_from_the_score_is_not_the_target(compute):
    table = {"late": late, "riskScore": p, "risk": 1 * (p > 0.6)}
    [hint] = tries(compute("ce", table))
    assert value(compute("ce", table, options=hint)) == metrics.log_loss(late, p)


def test_a_column_cut_from_the_score_is_refused_without_another_candidate(compute):
    assert "--target" in compute("ce", {"riskScore": p, "risk": 1 * (p > 0.6)}).refusal


@pytest.mark.parametrize("labels", [late, tree], ids=["two classes", "three classes"])
def test_more_features_than_classes_are_no_class_scores(compute, labels):
    table = {"label": labels, **named(["age", "height", "income", "tenure", "debt"], features)}
    outcome = compute("ce", table)
    assert "--pred" in outcome.refusal
    assert tries(outcome) == []
