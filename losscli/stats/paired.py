"""Tests of whether two models' losses on the same rows differ, with a value for each group."""

from typing import NamedTuple, Self

import numpy as np

from losscli.core.inputs import Floats, Mask
from losscli.stats.moments import Moments

ALPHA = 0.05  # the share of false verdicts, which several comparisons divide among them
LEAST_WEIGHT = 1e-120  # below it, w² · (d - m)² may round to 0 and feign certainty
FEW_EFFECTIVE_ROWS = 50
FEW_DISAGREEMENTS = 25
FEW_CLUSTERS = 20


class PairedTest(NamedTuple):
    """Of the mean difference. All but `mean` are NaN where there is no test."""

    mean: Floats
    low: Floats
    high: Floats
    p: Floats

    def where(self, condition: Mask, other: Self) -> Self:
        return type(self)(*np.where(condition, other, self))


def t_test(mean: Floats, error: Floats, freedom: Floats, alpha: float) -> PairedTest:
    from scipy.special import stdtr, stdtrit

    t = np.where((mean == 0) & ~np.isnan(error), 0, np.abs(mean) / error)
    distinct, position = np.unique(freedom, return_inverse=True)
    half_width = stdtrit(distinct, 1 - alpha / 2)[position] * error
    return PairedTest(mean, mean - half_width, mean + half_width, 2 * stdtr(freedom, -t))


def spread(weighted: Moments, square_weighted: Moments) -> Floats:
    """Return Σ w²(d - m)², given the moments of the differences d under w and under w²."""
    shift = square_weighted.finite_mean - weighted.mean
    return (square_weighted.squares + square_weighted.weight * shift**2)[:, 0]


def are_few_and_uneven(effective_rows: Floats, rows: Floats) -> Mask:
    """Tell where single rows weigh so much that the usual standard error is too small."""
    return effective_rows < np.minimum(FEW_EFFECTIVE_ROWS, (1 - 1e-9) * rows)


def mcnemar(ups: Floats, downs: Floats, rows: Floats, alpha: float) -> PairedTest:
    """Test exactly the rows whose difference is 1 against those where it is -1.

    The interval is Clopper and Pearson's for the share of ups among both, as a mean difference.
    """
    from scipy.special import betainc, betaincinv

    tail, fewer, more = alpha / 2, np.minimum(ups, downs), np.maximum(ups, downs)
    p = np.where(fewer == more, 1, np.minimum(1, 2 * betainc(more, fewer + 1, 0.5)))
    low = np.where(ups > 0, betaincinv(ups, downs + 1, tail), 0)
    high = np.where(downs > 0, betaincinv(ups + 1, downs, 1 - tail), 1)
    low, high = ((2 * share - 1) * (ups + downs) / rows + 0.0 for share in (low, high))
    return PairedTest((ups - downs) / rows, low, high, p)


def t_test_above(excess: Floats, error: Floats, freedom: Floats) -> Floats:
    """Return the one-sided p that a mean is above a bound, given its `excess` over that."""
    from scipy.special import stdtr

    t = np.where((excess == 0) & ~np.isnan(error), 0, excess / error)
    return np.asarray(stdtr(freedom, -t))


def mcnemar_above(ups: Floats, downs: Floats, rows: Floats, bound: Floats) -> Floats:
    """Return the exact one-sided p that the mean difference is above a bound of 0 or more.

    It is the level at which the interval of `mcnemar` would end at that bound.
    """
    from scipy.special import betainc

    share = np.minimum((1 + bound * rows / (ups + downs)) / 2, 1)
    return np.where(ups > 0, betainc(ups, downs + 1, share), 1)


def holm(p: Floats) -> Floats:
    """Adjust the p-values of several tests by Holm's step-down rule."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
