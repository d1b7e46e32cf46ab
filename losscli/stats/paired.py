"""The paired t-test, with weights."""

from typing import NamedTuple

import numpy as np

from losscli.core.inputs import Floats
from losscli.stats.moments import Moments

CONFIDENCE = 0.95
LEAST_WEIGHT = 1e-120  # below it, w² · (d - m)² may round to 0 and feign certainty


class PairedTest(NamedTuple):
    """A value for each group. `half_width` and `p` are NaN where there is no test."""

    mean: Floats
    half_width: Floats
    p: Floats


def paired_test(weighted: Moments, square_weighted: Moments, rows: Floats) -> PairedTest:
    """Test whether the differences d have a mean m of 0, given their moments under w and w².

    se² = n / (n - 1) · Σ w²(d - m)² / (Σ w)², where n counts the `rows` of positive weight.
    """
    from scipy.special import stdtr, stdtrit

    mean = weighted.mean[:, 0]
    shift = square_weighted.finite_mean[:, 0] - mean
    squares = square_weighted.squares[:, 0] + square_weighted.weight[:, 0] * shift**2
    freedom = np.where((rows > 1) & (weighted.weight[:, 0] >= LEAST_WEIGHT), rows - 1, np.nan)
    error = np.sqrt(rows / freedom * squares) / weighted.weight[:, 0]
    t = np.where(mean == 0, 0, np.abs(mean) / error)
    distinct, position = np.unique(freedom, return_inverse=True)
    critical = stdtrit(distinct, (1 + CONFIDENCE) / 2)[position]
    return PairedTest(mean, critical * error, 2 * stdtr(freedom, -t))
