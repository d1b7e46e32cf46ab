"""Statistics that depend on the order of values: medians, quantiles, the largest few."""

from collections.abc import Sequence

import numpy as np

from losscli.core.inputs import Floats, Integers
from losscli.stats.moments import Groups


def medians(values: Floats, weights: Floats | None, groups: Groups) -> Floats:
    """Return each group's weighted median, NaN if it has no weight.

    Where half the weight lies exactly below one value and half above the next, the two average.
    """
    if weights is None and groups.codes is None:
        return np.array([np.median(values)])
    weights = np.ones(len(values)) if weights is None else weights
    codes = groups.each(len(values))
    order = np.lexsort((values, codes))
    order = order[weights[order] > 0]
    values, weights, codes = values[order], weights[order], codes[order]
    sizes = np.bincount(codes, minlength=groups.count)
    present = np.flatnonzero(sizes)
    starts = (np.cumsum(sizes) - sizes)[present]
    # As shares, and with the running sum taken back to 0 after each group, so that every group
    # has all the digits: a light one, and the last of many.
    shares = weights / np.bincount(codes, weights)[codes]
    steps = shares.copy()
    steps[starts[1:]] -= 1
    reached = np.cumsum(steps)
    reached -= np.repeat(reached[starts] - shares[starts], sizes[present])
    rounding = np.spacing(1.0) * sizes[codes]
    lower, upper = (
        values[starts + np.bincount(codes[reached < half], minlength=groups.count)[present]]
        for half in (0.5 - rounding, 0.5 + rounding)
    )
    result = np.full(groups.count, np.nan)
    result[present] = lower / 2 + upper / 2
    return result


def least_quantile(values: Floats, weights: Floats, level: float) -> float:
    """Return the least value with this share of the weight at or below it."""
    order = np.argsort(values)
    reached = weights[order].cumsum()
    return float(values[order[reached.searchsorted(level * reached[-1])]])


def quantiles(values: Floats, levels: Sequence[float] | Floats) -> list[float]:
    """Interpolate linearly, as numpy does, but without turning an infinite value into NaN."""
    position = np.array(levels) * (len(values) - 1)
    below, above = np.floor(position).astype(int), np.ceil(position).astype(int)
    values.partition(np.union1d(below, above))
    low, high = values[below], values[above]
    result = np.where(low == high, low, low + (position - below) * (high - low))
    return [float(value) for value in result]


def largest(values: Floats, count: int) -> Integers:
    """Return the positions of the `count` largest values. Of equal ones, the first are taken."""
    if not 0 < count < len(values):
        return np.arange(min(count, len(values)))
    # Each slice's maximum is a different value, so the least of them bounds the answer cheaply.
    slices = values[: len(values) // count * count].reshape(count, -1)
    bound = slices.max(axis=1).min()
    near = np.flatnonzero(values >= bound)
    is_above = values[near] > bound
    near = np.append(near[is_above], near[~is_above][:count])  # ties may be most of the rows
    return near[np.argsort(-values[near], kind="stable")[:count]]
