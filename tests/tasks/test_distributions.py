"""Every task of distributions works with weights, slices, shards and each command."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import losscli

ROWS = 60
random = np.random.default_rng(0)
mean, std = random.normal(50, 10, ROWS), random.uniform(1, 3, ROWS)
y, weights, site = random.normal(mean, std), random.integers(0, 4, ROWS), np.arange(ROWS) % 2
draws = random.normal(size=(ROWS, 4))


def normal(shift):
    """Return a model's columns and each row's CRPS, by Gneiting and Raftery's closed form."""
    z = (y - mean - shift) / std
    rows = std * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    return pd.DataFrame({"mean": mean + shift, "std": std}), rows


def samples(shift):
    values = (mean + shift)[:, None] + std[:, None] * draws
    between = np.abs(values[:, :, None] - values[:, None]).mean(axis=(1, 2))
    rows = np.abs(values - y[:, None]).mean(axis=1) - between / 2
    return pd.DataFrame(values).add_prefix("member_"), rows


@pytest.fixture(params=[normal, samples])
def model(request):
    return request.param


def test_weights_slices_and_shards(model):
    columns, rows = model(0)
    frame = columns.assign(y=y, w=weights, site=site)
    Path("shards").mkdir()
    frame[:25].to_csv("shards/0.csv", index=False)
    frame[25:].to_csv("shards/1.csv", index=False)
    [loss] = losscli.compute(
        predictions="shards", loss="crps", from_=model.__name__, weight="w", by="site"
    ).losses
    of_sites = [np.average(rows[site == each], weights=weights[site == each]) for each in (0, 1)]
    assert loss.value == pytest.approx(np.average(rows, weights=weights))
    assert sorted(group.value for group in loss.groups) == pytest.approx(sorted(of_sites))


def test_compare_tests_the_rows_differences(cli, model):
    (first, a), (second, b) = model(0), model(2)
    files = {"a.csv": first, "b.csv": second, "t.csv": pd.DataFrame({"y": y})}
    [loss] = cli(
        f"compare -l crps a.csv b.csv t.csv --from {model.__name__} -f json",
        {name: frame.to_csv(index=False) for name, frame in files.items()},
    ).json["losses"]
    assert loss["interval"] == pytest.approx(list(stats.ttest_rel(b, a).confidence_interval()))


def test_check_holds_a_model_to_its_baseline(cli, model):
    files = {f"{shift}.csv": model(shift)[0].assign(y=y).to_csv(index=False) for shift in (0, 2)}
    options = f"-l crps --from {model.__name__}"
    saved = {"base.json": cli(f"compute 0.csv {options} -f json", files).out}
    codes = [cli(f"check {name} {options} --baseline base.json", saved).code for name in files]
    assert codes == [0, 1]


def test_the_worst_row_shows_its_mean(model):
    columns, rows = model(0)
    result = losscli.compute(predictions=columns, targets=y, loss="crps", from_=model.__name__)
    worst, means = result.losses[0].worst[0], columns.filter(regex="mean|member").mean(axis=1)
    assert (worst.row - 1, worst.prediction) == (rows.argmax(), pytest.approx(means[rows.argmax()]))
