"""Which loss, which columns and which scale are taken, where the options do not say."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

import losscli

ROWS = 200
random = np.random.default_rng(0)

z = random.normal(0, 3, ROWS).round(3)
late = (random.random(ROWS) < expit(z)).astype(int)
noise = random.normal(0.5, 0.4, ROWS).round(3)  # as numbers, closer to the labels than z is

median = random.normal(200, 40, ROWS).round(2)
y = (median + random.normal(0, 10, ROWS)).round(2)
point, fair = median + 2, (median + random.normal(0, 15, ROWS)).round(2)
area = random.uniform(20, 90, ROWS).round(1)


@pytest.fixture
def run(cli):
    def run(arguments, columns):
        return cli(
            f"{arguments} p.csv -f json", {"p.csv": pd.DataFrame(columns).to_csv(index=False)}
        )

    return run


def tries(outcome):
    return re.findall(r"^  Try: (.*)$", outcome.refusal, re.MULTILINE)


def value(outcome):
    return pytest.approx(outcome.json["losses"][0]["value"])


def ranking(outcome):
    return [(model["name"], pytest.approx(model["value"])) for model in outcome.json["models"]]


def test_0_and_1_on_both_sides_need_no_loss(run):
    outcome = run("compute", {"y": late, "pred": 1 * (z > 0)})
    assert outcome.json["losses"][0]["name"] == "zero-one"
    assert value(outcome) == metrics.zero_one_loss(late, z > 0)


@pytest.mark.parametrize("name", ["pred", "score", "output"])
def test_logits_against_0_and_1_do_not_default_to_mse(run, name):
    columns = {"y": late, name: z}
    [hint] = tries(run("compute", columns))
    assert value(run(f"compute {hint}", columns)) == metrics.log_loss(late, expit(z))


def test_logits_against_0_and_1_are_scored_by_mse_on_request(run):
    outcome = run("compute -l mse", {"y": late, "pred": z})
    assert value(outcome) == metrics.mean_squared_error(late, z)


def test_rank_does_not_prefer_noise_to_logits(run):
    columns = {"y": late, "pred_noise": noise, "pred_net": z}
    [hint] = tries(run("rank", columns))
    assert ranking(run(f"rank {hint}", columns)) == [
        ("pred_net", metrics.log_loss(late, expit(z))),
        ("pred_noise", metrics.log_loss(late, expit(noise))),
    ]


@pytest.mark.parametrize("loss", ["", "-l mse"])
def test_rank_has_a_hint_for_a_target_beside_plainly_named_models(run, loss):
    columns = {"sales": y, "arima": fair, "xgboost": median}
    [hint] = tries(run(f"rank {loss}", columns))
    assert ranking(run(f"rank {loss} {hint}", columns)) == [
        ("xgboost", metrics.mean_squared_error(y, median)),
        ("arima", metrics.mean_squared_error(y, fair)),
    ]


QUANTILES = {"y": y, "q10": median - 13, "q50": median, "q90": median + 13}
FEATURES = {
    "none": {},
    "a number": {"area": area},
    "one that follows the target": {"last_week": fair},
    "one within the interval": {"budget": median + 5},
    "one with a prediction's word": {"rain_forecast": area},
    "one with that word that follows the target": {"rain_forecast": fair},
    "a mean and a deviation": {"age_mean": area, "age_std": area / 10},
}
POINT_LOSSES = {"mae": metrics.mean_absolute_error, "mse": metrics.mean_squared_error}


@pytest.mark.parametrize("loss", POINT_LOSSES)
@pytest.mark.parametrize("features", FEATURES.values(), ids=FEATURES)
def test_a_point_loss_takes_the_median_beside_any_feature(run, loss, features):
    outcome = run(f"compute -l {loss}", features | QUANTILES)
    assert value(outcome) == POINT_LOSSES[loss](y, median)


@pytest.mark.parametrize("name", ["pred", "mean"])
@pytest.mark.parametrize("features", FEATURES.values(), ids=FEATURES)
def test_a_point_loss_takes_the_point_forecast_beside_any_feature(run, name, features):
    columns = features | {"y": y, "q10": median - 13, name: point, "q90": median + 13}
    assert value(run("compute -l mse", columns)) == metrics.mean_squared_error(y, point)


INTERVAL = {"y": y, "lower_90": median - 16, "upper_90": median + 16}


def test_lower_90_and_upper_90_are_scored_as_a_90_percent_interval(run):
    outside = np.maximum(abs(y - median) - 16, 0)
    assert value(run("compute -l interval-score", INTERVAL)) == (32 + 2 / 0.1 * outside).mean()


def test_lower_90_and_upper_90_are_the_quantiles_at_5_and_95_percent(run):
    low = metrics.mean_pinball_loss(y, median - 16, alpha=0.05)
    high = metrics.mean_pinball_loss(y, median + 16, alpha=0.95)
    assert value(run("compute -l pinball", INTERVAL)) == (low + high) / 2


def test_lower_90_and_upper_90_are_no_interval_of_another_level(run):
    assert "0.9" in run("compute -l coverage:level=0.8", INTERVAL).refusal


LABELS = random.integers(0, 4, (6, 5))
LOGITS = random.normal(size=(6, 5, 4)) + 3 * np.eye(4)[LABELS]
SHARES = softmax(LOGITS, axis=-1)


def test_a_probability_rounded_to_just_over_1_does_not_get_softmax_twice():
    exact = SHARES.copy()
    exact[0, 0] = np.eye(4)[LABELS[0, 0]]
    rounded = np.where(exact == 1, 1.0000001, exact)
    result = losscli.compute(predictions=rounded, targets=LABELS, loss="ce")
    assert result.value == pytest.approx(metrics.log_loss(LABELS.ravel(), exact.reshape(-1, 4)))


def padded_in_the_last_row(rows=3000):
    """Return the arrays of a tagger, whose attention mask is 0 only at the very end."""
    labels, logits = np.resize(LABELS, (rows, 5)), np.resize(LOGITS, (rows, 5, 4))
    mask = np.ones_like(labels)
    mask[-1, 3:] = 0
    return {"logits": logits, "labels": labels, "attention_mask": mask}


def test_an_attention_mask_that_begins_late_is_obeyed(cli):
    data = padded_in_the_last_row()
    is_real = data["attention_mask"] == 1
    np.savez("p.npz", **data)
    expected = metrics.log_loss(data["labels"][is_real], softmax(data["logits"][is_real], axis=1))
    assert value(cli("compute -l ce p.npz -f json")) == expected


@pytest.mark.parametrize(
    "shards", [(LOGITS, SHARES), (SHARES, LOGITS)], ids=["logits first", "probabilities first"]
)
def test_shards_that_mix_logits_and_probabilities_are_refused(cli, shards):
    Path("parts").mkdir()
    for number, scores in enumerate(shards):
        np.savez(f"parts/{number}.npz", predictions=scores, labels=LABELS)
    refusal = cli("compute -l ce parts").refusal
    assert "logits" in refusal
    assert "probabilit" in refusal


def test_a_point_loss_takes_a_named_model_beside_its_bounds_and_a_feature(run):
    columns = {"y": y, "Net": median, "Net-lo-80": median - 13, "Net-hi-80": median + 13}
    outcome = run("compute -l mse", columns | {"rain_forecast": noise + 200})
    assert value(outcome) == metrics.mean_squared_error(y, median)


def test_a_bare_mean_and_deviation_do_not_hide_a_far_better_column(run):
    columns = {"y": y, "ours": y + noise, "mean": fair, "std": area}
    assert tries(run("compute -l mse", columns)) == ["--pred ours", "--pred mean"]


@pytest.mark.parametrize(
    "models",
    [
        {"pred_a": median, "pred_b": fair},
        {"gp_mean": median, "gp_std": area, "ngb_mean": fair, "ngb_std": area},
    ],
)
def test_rank_passes_over_no_column_that_is_named_as_a_model(run, models):
    columns = {"y": y, "xgb": y + noise} | models
    [hint] = tries(run("rank -l mse", columns))
    assert ranking(run(f"rank -l mse {hint}", columns))[0][0] == "xgb"


def test_a_prediction_in_another_case_is_the_same_class(run):
    columns = {"label": ["dog", "dog", "cat", "cat"], "pred": ["dog", "DOG", "cat", "dog"]}
    assert value(run("compute -l accuracy", columns)) == 0.75
