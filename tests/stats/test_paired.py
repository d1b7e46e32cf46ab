"""The verdicts of `compare` and `check --against`: their formulas, and how often they are false."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

import losscli
from losscli.stats.paired import holm


def compare(a, b, loss="mae", y=0.0, **columns):
    """Compare two models whose residuals are given. The columns may be `weight` and `by`."""
    table = pd.DataFrame({"a": a, "b": b, "y": y, **columns})
    options = {name: name for name in columns}
    return losscli.compare(a=table, b=table, loss=loss, pred="a", pred_b="b", target="y", **options)


def share_with_a_verdict(a, b, **options):
    """Each row of `a` and `b` is one experiment, which becomes a group."""
    experiment = np.arange(a.size) // a.shape[1]
    groups = compare(a.ravel(), b.ravel(), by=experiment, **options).losses[0].groups
    assert len(groups) == len(a)
    return np.mean([group.verdict != "unclear" for group in groups])


def assert_is_t_test(found, mean, error, freedom):
    half_width = stats.t.ppf(0.975, freedom) * error
    expected = mean - half_width, mean + half_width, 2 * stats.t.sf(abs(mean) / error, freedom)
    assert (*found.interval, found.p) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("unit", [1, 1e-100, 1e100])
def test_weights_follow_the_formula_in_any_unit(unit):
    rng = np.random.default_rng(0)
    d, w = rng.normal(0.3, 1, 100), rng.uniform(0.1, 3, 100)
    mean = np.average(d, weights=w)
    error = np.sqrt(100 / 99 * np.sum(w**2 * (d - mean) ** 2)) / w.sum()
    result = compare(9.0, 9 + d, weight=w * unit)
    assert_is_t_test(result.losses[0], mean, error, 99)
    assert not result.notes


@pytest.mark.parametrize("heaviest", [30, 1e4])
def test_heavy_weights_get_the_error_of_leaving_each_row_out(heaviest):
    rng = np.random.default_rng(0)
    d, w = rng.normal(0.3, 1, 60), np.append([heaviest, 20], rng.uniform(0.5, 2, 58))
    mean = np.average(d, weights=w)
    without = [np.average(np.delete(d, i), weights=np.delete(w, i)) for i in range(60)]
    error = np.sqrt(59 / 60 * np.sum((without - mean) ** 2))
    result = compare(9.0, 9 + d, weight=w)
    assert_is_t_test(result.losses[0], mean, error, max(w.sum() ** 2 / (w**2).sum() - 1, 1))
    assert [note.code for note in result.notes] == ["heavy-weights"]


@pytest.mark.parametrize("spread", [1.5, 3])
def test_heavy_weights_give_few_false_verdicts(spread):
    rng = np.random.default_rng(1)
    a, b = rng.normal(size=(2, 1500, 100))
    assert share_with_a_verdict(a, b, weight=rng.lognormal(0, spread, a.size)) <= 0.05


@pytest.mark.parametrize(("fixed", "broken"), [(4, 0), (6, 0), (3, 3), (5, 19), (0, 1)])
def test_few_disagreements_get_mcnemars_exact_test(fixed, broken):
    both = fixed + broken
    a = [1] * fixed + [0] * broken + [1, 0] * 15
    b = [0] * fixed + [1] * broken + [1, 0] * 15
    found = compare(a, b, "zero-one", y=0).losses[0]
    p = mcnemar([[15, broken], [fixed, 15]], exact=True).pvalue
    shares = np.array(stats.binomtest(broken, both).proportion_ci(method="exact"))
    assert (found.p, *found.interval) == pytest.approx((p, *(2 * shares - 1) * both / len(a)))
    assert (found.verdict == "unclear") == (p > 0.05)


def test_many_disagreements_get_the_t_test():
    a, b = np.array([1] * 18 + [0] * 17), np.array([0] * 18 + [1] * 7 + [0] * 10)
    found = compare(a, b, "zero-one", y=0).losses[0]
    assert found.p == pytest.approx(stats.ttest_rel(b, a).pvalue)


@pytest.mark.parametrize("rows", [15, 40, 120])
def test_equal_classifiers_get_few_false_verdicts(rows):
    a, b = np.random.default_rng(2).binomial(1, 0.12, (2, 2000, rows))
    assert share_with_a_verdict(a, b, loss="zero-one", y=0) <= 0.055


def test_holm_agrees_with_statsmodels():
    p = np.random.default_rng(3).uniform(size=12).round(1) ** 3
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])


@pytest.mark.parametrize("tail", ["normal", "exponential", "lognormal"])
def test_the_groups_of_equal_models_seldom_fail_against_each_other(tail):
    def passes(new, old):
        table = {"y": np.zeros(200), "pred": new, "site": np.arange(200) % 5}
        result = losscli.check(predictions=table, against=old, loss="mse", by="site", worst=0)
        return result.gates[1].passed

    experiments = getattr(np.random.default_rng(4), tail)(size=(100, 2, 200))
    assert np.mean([passes(new, old) for new, old in experiments]) >= 0.95


def test_a_weight_that_drowns_all_the_others_gives_no_verdict():
    found = compare(1.0, [2.0] + [1.9] * 40, weight=[1e17] + [1] * 40).losses[0]
    assert (found.interval, found.verdict) == (None, "unclear")
