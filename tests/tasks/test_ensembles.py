"""Samples, against the definition of the CRPS over all pairs."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import losscli

ROWS, MEMBERS = 40, 7
random = np.random.default_rng(0)
centre = random.normal(50, 10, ROWS)
y = random.gumbel(centre, 2).round(1)
samples = random.gumbel(centre[:, None], 2, (ROWS, MEMBERS)).round(1)


def crps_by_pairs(samples, y, pairs=MEMBERS**2):
    between = np.abs(samples[:, :, None] - samples[:, None]).sum(axis=(1, 2)) / pairs
    return (np.abs(samples - y[:, None]).mean(axis=1) - between / 2).mean()


def numbered(prefix, matrix):
    return {f"{prefix}{number}": column for number, column in enumerate(matrix.T)}


CRPS, COLUMNS = crps_by_pairs(samples, y), numbered("member_", samples)


@pytest.fixture
def compute(cli):
    def run(options, columns):
        table = pd.DataFrame({"y": y} | columns).to_csv(index=False)
        return cli(f"compute p.csv -f json {options}", {"p.csv": table})

    return run


def value(outcome):
    return pytest.approx(outcome.json["losses"][0]["value"])


def tries(outcome):
    return re.findall(r"^  Try: (.*)$", outcome.refusal, re.MULTILINE)


EXPECTED = {
    "-l crps": CRPS,
    "-l crps:estimator=fair": crps_by_pairs(samples, y, MEMBERS * (MEMBERS - 1)),
    "": metrics.mean_squared_error(y, samples.mean(axis=1)),
    "-l r2": metrics.r2_score(y, samples.mean(axis=1)),
    "-l mae": metrics.mean_absolute_error(y, np.median(samples, axis=1)),
    "-l pinball:q=0.9": metrics.mean_pinball_loss(y, np.quantile(samples, 0.9, axis=1), alpha=0.9),
}


@pytest.mark.parametrize(("options", "expected"), EXPECTED.items())
def test_each_loss_takes_what_it_needs_of_the_samples(compute, options, expected):
    assert value(compute(f"{options} --from samples", COLUMNS)) == expected


LAYOUTS = {
    "beside features": COLUMNS | {"age": centre / 7, "x1": y / 99, "x2": y / 98},
    "a list in a cell": {"draws": [json.dumps(row) for row in samples.tolist()], "age": centre},
}


@pytest.mark.parametrize("columns", LAYOUTS.values(), ids=LAYOUTS)
def test_a_refusal_offers_samples(compute, columns):
    assert tries(compute("-l crps", columns)) == ["--from samples"]
    assert value(compute("-l crps --from samples", columns)) == CRPS


def test_columns_of_any_name_are_taken_with_a_note(compute):
    outcome = compute("-l crps --from samples", dict(zip("abcdefg", samples.T, strict=True)))
    assert value(outcome) == CRPS
    assert [note["code"] for note in outcome.json["notes"]] == ["column-assumed"]


def test_a_feature_is_no_sample(compute):
    columns = dict(zip("abcdefg", samples.T, strict=True)) | {"age": random.uniform(20, 80, ROWS)}
    assert tries(compute("-l crps --from samples", columns)) == ["--pred a,b,c,d,e,f,g"]


NOT_SAMPLES = {
    "quantiles": numbered("q", np.sort(samples)),
    "a list of quantiles": {"pred": [json.dumps(row) for row in np.sort(samples).tolist()]},
    "horizons": numbered("pred_h", samples),
    "two numbers": numbered("out", samples[:, :2]),
    "a point": {"pred": centre},
}


@pytest.mark.parametrize("columns", NOT_SAMPLES.values(), ids=NOT_SAMPLES)
def test_samples_are_not_offered_for_something_else(compute, columns):
    assert tries(compute("-l crps", columns)) == []


def test_one_sample_is_refused(compute):
    assert "at least two" in compute("-l crps --from samples --pred member_0", COLUMNS).refusal


def test_samples_have_no_likelihood(compute):
    assert "not samples" in compute("-l gaussian-nll --from samples", COLUMNS).refusal


def test_many_samples_far_from_0():
    """The mean of 0 to M - 1 is (M - 1) / 2, and their mean distance is (M^2 - 1) / 3M."""
    count = 2000
    predictions = 1e12 + random.permutation(count)[None]
    result = losscli.compute(predictions=predictions, targets=[1e12], loss="crps", from_="samples")
    assert result.value == pytest.approx((count - 1) / 2 - (count**2 - 1) / (6 * count), rel=1e-12)


@pytest.mark.parametrize("loss", ["crps", "mae"])
def test_rank_takes_each_family_as_a_model(loss):
    frame = pd.DataFrame({"y": y} | numbered("far_", samples + 5) | numbered("near_", samples))
    best, _ = losscli.rank(models=frame, loss=loss, from_="samples").models
    assert (best.name, best.value) == ("near", pytest.approx(EXPECTED[f"-l {loss}"]))


@pytest.mark.parametrize("loss", ["crps", "mse", "mae", "pinball:q=0.9"])
def test_diagnose_shows_the_scores_that_compute_gives(loss):
    scores = losscli.diagnose(predictions=samples, targets=y, loss=loss, from_="samples").scores
    assert (scores["rmse"] ** 2, scores["mae"]) == pytest.approx((EXPECTED[""], EXPECTED["-l mae"]))


def test_explain_works_out_both_distances():
    result = losscli.explain(predictions=[[4, 1, 2]], targets=[3], loss="crps", from_="samples")
    workings = [step.working[0] for step in result.samples[0].steps]
    assert workings == ["(|1 - 3| + |2 - 3| + |4 - 3|) / 3", "12 / 9", "1.33333 - 1.33333 / 2"]


def test_samples_may_be_numbered_within_their_names():
    columns = {f"seed{i}_pred": each for i, each in enumerate(samples.T)}
    frame = pd.DataFrame(columns | {"x1": y + 3, "x2": y - 2, "y": y})
    result = losscli.compute(predictions=frame, loss="crps", from_="samples")
    assert result.value == pytest.approx(CRPS)


FIRST, REST = samples[:, 0], samples[:, 1:]
MODELS = dict(zip(["gfs", "icon", "gem"], samples.T, strict=False))


@pytest.mark.parametrize(
    "columns",
    [
        {"control": FIRST} | numbered("member_", REST),
        MODELS | numbered("lag_", REST),
        MODELS | numbered("sensor", REST),
        {"q10": centre - 3, "q50": centre, "q90": centre + 3},
    ],
    ids=["a control", "lags", "sensors", "quantiles"],
)
def test_numbered_columns_that_may_not_be_the_samples_are_refused(columns):
    with pytest.raises(losscli.InputError, match="--pred"):
        losscli.compute(predictions=pd.DataFrame(columns | {"y": y}), loss="crps", from_="samples")


def test_samples_are_not_passed_over_for_their_mean_and_deviation(cli):
    files = {"d.csv": "y,m1,m2,m3,ens_mean,ens_std\n2,1,2,6,3,2.2\n5,7,4,4,5,1.4\n"}
    assert "Try: --pred m1,m2,m3 --from samples" in cli("compute -l crps d.csv", files).refusal
