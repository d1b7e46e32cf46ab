"""`diagnose` beside columns that come from the model: outcomes, intervals and other models."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

import losscli

ROWS = 400
random = np.random.default_rng(0)
site = random.choice(["north", "south", "east", "west"], ROWS)
IS_NORTH = site == "north"

pred = random.normal(200, 40, ROWS).round(2)
y = (pred + random.normal(0, 10, ROWS)).round(2)
lower, upper = pred - 16.445, pred + 16.445
covered = (lower <= y) & (y <= upper)

z = random.normal(0, 2, (2, ROWS))
p, q = expit(z).round(4)
late, lost = (random.random((2, ROWS)) < [p, q]).astype(int)
weaker = expit(z[0] + random.normal(0, 1.5, ROWS)).round(4)


def outcomes(labels, scores):
    return np.array([["TN", "FP"], ["FN", "TP"]])[labels, 1 * (scores > 0.5)]


def diagnose(loss, columns, **keywords):
    return losscli.diagnose(predictions=pd.DataFrame(columns), loss=loss, **keywords)


@pytest.fixture
def run(cli):
    def run(arguments, columns):
        return cli(
            f"{arguments} p.csv -f json", {"p.csv": pd.DataFrame(columns).to_csv(index=False)}
        )

    return run


def tries(outcome):
    return re.findall(r"^  Try: (.*)$", outcome.refusal, re.MULTILINE)


INTERVAL = {"y": y, "pred": pred, "lower_90": lower, "upper_90": upper}
BINARY = {"y": late, "prob": p}
DERIVED = {
    "covered": ("mse", INTERVAL | {"covered": covered}),
    "covered as 0 and 1": ("mae", INTERVAL | {"covered": 1 * covered}),
    "covered under another name": ("mse", INTERVAL | {"zone": np.where(covered, "in", "out")}),
    "TP, FP, TN and FN": ("ce", BINARY | {"cell": outcomes(late, p)}),
    "the same of predicted labels": (
        "zero-one",
        {"y": late, "pred": 1 * (p > 0.5), "cell": outcomes(late, p)},
    ),
    "a band cut from the score": (
        "ce",
        BINARY | {"band": np.array(["low", "mid", "high"])[np.digitize(p, [0.3, 0.7])]},
    ),
}


@pytest.mark.parametrize(("loss", "columns"), DERIVED.values(), ids=DERIVED)
def test_a_derived_column_is_not_searched(loss, columns):
    result = diagnose(loss, columns | {"site": site})
    assert (result.features, result.slices) == (("site",), ())


def test_the_outcomes_of_several_outputs_are_not_searched():
    columns = {"late": late, "lost": lost, "pred_late": p, "pred_lost": q, "site": site}
    columns |= {"cell_a": outcomes(late, p), "cell_b": outcomes(lost, q)}
    result = diagnose("bce", columns, target="late,lost", pred="pred_late,pred_lost")
    assert (result.features, result.slices) == (("site",), ())


@pytest.mark.parametrize("bias", [30, 500], ids=["somewhat", "on every row"])
def test_a_segment_on_which_a_regression_is_broken_is_found(bias):
    off = y + bias * IS_NORTH
    columns = INTERVAL | {"y": off, "covered": (lower <= off) & (off <= upper), "site": site}
    [weak] = diagnose("mse", columns).slices
    assert weak.where == ("site=north",)
    assert weak.value == pytest.approx(metrics.mean_squared_error(off[IS_NORTH], pred[IS_NORTH]))


def test_a_segment_on_which_a_classifier_is_broken_is_found():
    flipped = np.where(IS_NORTH, 1 - p, p)
    columns = {"y": late, "prob": flipped, "cell": outcomes(late, flipped), "site": site}
    [weak] = diagnose("ce", columns).slices
    assert weak.where == ("site=north",)
    assert weak.value == pytest.approx(metrics.log_loss(late[IS_NORTH], flipped[IS_NORTH]))


def test_a_segment_whose_predictions_are_all_0_is_no_cut_from_them():
    [weak] = diagnose("mae", {"y": y, "pred": np.where(IS_NORTH, 0, pred), "site": site}).slices
    assert (weak.where, weak.value) == (("site=north",), pytest.approx(y[IS_NORTH].mean()))


@pytest.mark.parametrize("loss", ["mse", "mae"])
@pytest.mark.parametrize(
    ("suffix", "score"), [("_90", "coverage:level=0.9"), ("", "coverage")], ids=["90", "bare"]
)
def test_an_intervals_coverage_is_reported_under_a_point_loss(loss, suffix, score):
    columns = {"y": y, "pred": pred, f"lower{suffix}": lower, f"upper{suffix}": upper}
    assert diagnose(loss, columns).scores[score] == pytest.approx(covered.mean())


UNCLEAR = {
    "models of a number": (
        {"y": y, "arima": pred, "ets": pred + 5},
        metrics.mean_squared_error(y, pred),
    ),
    "a nameless target": (
        {"area": (100 * q).round(1), "rent": y, "pred": pred},
        metrics.mean_squared_error(y, pred),
    ),
    "two classifiers": ({"y": late, "lr": p, "rf": weaker}, metrics.log_loss(late, p)),
    "a score of no known scale": ({"y": late, "score": z[0]}, metrics.log_loss(late, expit(z[0]))),
}


@pytest.mark.parametrize(("columns", "expected"), UNCLEAR.values(), ids=UNCLEAR)
def test_without_a_loss_the_hints_are_those_of_compute(run, columns, expected):
    hints = tries(run("diagnose", columns))
    assert hints == tries(run("compute", columns))
    assert run(f"diagnose {hints[0]}", columns).json["loss"]["value"] == pytest.approx(expected)


def test_without_a_loss_several_classifiers_are_not_read_as_classes(run):
    columns = {"y": late, "lr": p, "rf": weaker, "gbm": (p + weaker) / 2}
    assert sorted(tries(run("diagnose", columns))) == ["--pred gbm", "--pred lr", "--pred rf"]


def test_without_a_loss_several_models_of_a_count_are_not_read_as_classes(run):
    """The counts 0, 1 and 2 would be valid positions among three columns."""
    counts = late + lost
    errors = np.random.default_rng(1).normal(0, 0.4, (3, ROWS))
    columns = {"y": counts, **dict(zip(["gbm", "lr", "rf"], counts + errors, strict=True))}
    assert sorted(tries(run("diagnose", columns))) == ["--pred gbm", "--pred lr", "--pred rf"]
