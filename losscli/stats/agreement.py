"""How well two columns agree: 1 if perfectly, about 0 by chance, and NaN if it cannot be told."""

import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from losscli.core.inputs import Floats, Integers


def concordance(a: Floats, b: Floats) -> float:
    """Lin's coefficient: a correlation that also falls with any difference in level or spread."""
    if len(a) < 3:
        return math.nan
    covariance = ((a - a.mean()) * (b - b.mean())).mean()
    return float(2 * covariance / (a.var() + b.var() + (a.mean() - b.mean()) ** 2))


def correlation(a: Floats, b: Floats) -> float:
    return concordance(*((v - v.mean()) / v.std() for v in (a, b))) if len(a) else math.nan


def ranks(values: Floats) -> Floats:
    """Ties share their mean rank, so that the correlation of these is Spearman's."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(counts.cumsum() - counts / 2)[codes]


def is_calibrated(probabilities: Floats, outcomes: Floats) -> bool:
    """Tell whether outcomes of 0 and 1 have the probabilities' mean, and rise as fast."""
    misses, centred = outcomes - probabilities, probabilities - probabilities.mean()
    is_level = abs(misses.mean()) < 3 * misses.std() / math.sqrt(len(misses))
    return bool(is_level and abs(misses @ centred) < 0.3 * (centred @ centred))


def cheapest_pairing(costs: Floats) -> Integers:
    """Return a different column for each row of a square matrix, taking the cheapest cells first.

    scipy would find the best pairing, but takes longer to import than a small run takes.
    """
    remaining = np.nan_to_num(costs, nan=np.finfo(float).max)
    columns = np.zeros(len(costs), np.intp)
    for _ in costs:
        row, column = np.unravel_index(remaining.argmin(), remaining.shape)
        columns[row] = column
        remaining[row, :] = remaining[:, column] = np.inf
    return columns


def kappa(a: NDArray[Any], b: NDArray[Any]) -> float:
    """Cohen's coefficient: the share of equal labels, beyond what chance would give."""
    if len(a) < 3:
        return math.nan
    left, right = Counter(a.tolist()), Counter(b.tolist())
    chance = np.float64(sum(count * right[label] for label, count in left.items()) / len(a) ** 2)
    return float(((a == b).mean() - chance) / (1 - chance))
