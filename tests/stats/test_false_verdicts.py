"""How often two equally good models get a verdict, and how often an interval holds the truth.

For the rates in the manual, run `python tests/stats/test_false_verdicts.py 2000`.
"""

import sys
from functools import partial

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import expit
from scipy.stats import binom

import losscli

ROWS = 1000


def share_with_a_verdict(loss, **columns):
    """Each array has a row for each experiment, which becomes a group of one long table."""
    shape = columns["y"].shape
    table = {name: np.broadcast_to(values, shape).ravel() for name, values in columns.items()}
    table["trial"] = np.arange(shape[0]).repeat(shape[1])
    result = losscli.compare(a=table, pred="a", pred_b="b", target="y", loss=loss, by="trial")
    return np.mean([group.verdict != "unclear" for group in result.losses[0].groups])


def classifiers(loss, positives, random, trials):
    """Both models see the same signal, and each adds noise of its own."""
    y = np.broadcast_to(np.arange(ROWS) < positives, (trials, ROWS)).astype(int)
    signal = 2 * y - 1.5 + random.normal(size=y.shape)
    a, b = expit(signal + random.normal(0, 0.7, (2, *y.shape)))
    return share_with_a_verdict(loss, y=y, a=a, b=b)


def regressors(random, trials):
    y = random.normal(size=(trials, ROWS))
    a, b = y + random.normal(0, 0.5, (2, *y.shape))
    return share_with_a_verdict("r2", y=y, a=a, b=b)


def repeated_users(random, trials):
    """Fifty users have twenty rows each, and each model is off in its own way for each user."""
    user = np.arange(ROWS) // 20
    a, b = random.normal(size=(2, trials, 50))[..., user] + random.normal(size=(2, trials, ROWS))
    return share_with_a_verdict("mse", y=np.zeros_like(a), a=a, b=b, user_id=user)


def one_series(persistence, random, trials):
    a, b = lfilter([1], [1, -persistence], random.normal(size=(2, trials, ROWS)))
    steps = np.arange(a.size).reshape(a.shape)
    return share_with_a_verdict("mse", y=np.zeros_like(a), a=a, b=b, t=steps)


def several_series(random, trials):
    """Twenty series share each model's error of the day."""
    series, day = np.divmod(np.arange(ROWS), 50)
    a, b = random.normal(size=(2, trials, 50))[..., day] + random.normal(size=(2, trials, ROWS))
    return share_with_a_verdict("mse", y=np.zeros_like(a), a=a, b=b, unique_id=series, ds=day)


def seeds(runs, random, trials):
    """Each run of one recipe has errors of its own size, on 200 rows."""

    def has_verdict():
        run, row = np.divmod(np.arange(2 * runs * 200), 200)
        errors = random.normal(size=len(row)) * random.lognormal(0, 0.1, 2 * runs)[run]
        table = {"recipe": run // runs, "seed": run % runs, "id": row, "y": row % 7}
        table["pred"] = table["y"] + errors
        return losscli.rank(models=table, model="recipe", loss="mse").models[1].verdict == "worse"

    return np.mean([has_verdict() for _ in range(trials)])


ON_ROWS = {
    **{
        f"{loss}, {positives} positives": partial(classifiers, loss, positives)
        for positives in (300, 10)
        for loss in ("roc-auc", "average-precision", "f1")
    },
    "r2": regressors,
    "repeated users": repeated_users,
    "one series, r = 0.5": partial(one_series, 0.5),
    "one series, r = 0.9": partial(one_series, 0.9),
    "several series": several_series,
}
ON_RUNS = {f"{runs} runs": partial(seeds, runs) for runs in (3, 5)}


@pytest.mark.parametrize("name", ON_ROWS)
def test_equal_models_seldom_get_a_verdict(name):
    assert ON_ROWS[name](np.random.default_rng(0), 300) <= 0.08


@pytest.mark.parametrize("name", ON_RUNS)
def test_runs_of_one_recipe_seldom_get_a_verdict(name):
    trials = 25  # each is a run of rank, so this allows for the luck of so few
    assert ON_RUNS[name](np.random.default_rng(0), trials) <= binom.ppf(0.99, trials, 0.05) / trials


def test_a_date_costs_independent_errors_no_power():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 100, ROWS))
    columns = {"y": np.zeros_like(a), "a": a, "b": 1.1 * b}
    dated = share_with_a_verdict("mse", **columns, t=np.arange(a.size).reshape(a.shape))
    assert dated >= share_with_a_verdict("mse", **columns) - 0.03 > 0.7


if __name__ == "__main__":
    for name, scenario in (ON_ROWS | ON_RUNS).items():
        trials = int(sys.argv[1]) // (4 if name in ON_RUNS else 1)
        print(f"{name}: {scenario(np.random.default_rng(1), trials):.1%} of {trials}", flush=True)
