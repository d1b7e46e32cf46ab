"""Tests on means of rows that are all at hand, and that may have weights or come in clusters."""

from dataclasses import replace
from typing import Self

import numpy as np

from losscli.core.inputs import Floats, Integers, Mask
from losscli.core.records import record


def totals(codes: Integers, values: Floats, count: int = 0) -> Floats:
    """Add up the values of each code."""
    return np.asarray(np.bincount(codes, values, count), np.float64)


@record
class Design:
    """How much each row counts, and which rows go together. A unit is a cluster, or else a row."""

    weights: Floats
    clusters: Integers | None = None  # numbered from 0
    is_inferred: bool = False  # then the rows of a single cluster are tested as independent

    @property
    def is_plain(self) -> bool:
        return self.clusters is None and bool(self.weights.min() == self.weights.max())

    def take(self, rows: Integers | Mask) -> Self:
        clusters = None if self.clusters is None else self.clusters[rows]
        return replace(self, weights=self.weights[rows], clusters=clusters)

    def for_slice(self, inside: Mask) -> Self:
        """Return the design by which some rows are tested."""
        own = np.empty(0) if self.clusters is None else self.clusters[inside]
        is_one_cluster = self.is_inferred and len(own) and own.min() == own.max()
        return replace(self, clusters=None) if is_one_cluster else self

    def mean(self, values: Floats, among: Mask | None = None) -> float:
        weights = self.weights if among is None else self.weights * among
        return float(weights @ values / weights.sum())

    def p_of_zero_mean(self, values: Floats, least_variance: float = 0.0) -> float:
        """Return the two-sided p-value. The mean's variance is taken to be at least that given."""
        mean, moves, units = self._jackknife(values, self.weights)
        return 2 * _upper_tail(abs(mean), max(float(moves @ moves), least_variance), units)

    def p_of_higher_mean(self, values: Floats, inside: Mask) -> float:
        """Return the one-sided p-value of the rows `inside` against the others."""
        design = self.for_slice(inside)
        high, own_moves, own_units = design._jackknife(values, self.weights * inside)
        low, other_moves, other_units = design._jackknife(values, self.weights * ~inside)
        moves = own_moves - other_moves
        return _upper_tail(high - low, float(moves @ moves), min(own_units, other_units))

    def p_of_positive_mean(self, values: Floats, inside: Mask) -> float:
        """Return the one-sided p-value of the rows `inside`, by their own variance."""
        mean, moves, units = self.for_slice(inside)._jackknife(values, self.weights * inside)
        return _upper_tail(mean, float(moves @ moves), units)

    def _jackknife(self, values: Floats, weights: Floats) -> tuple[float, Floats, float]:
        """Return the mean, how far leaving out each unit moves it, and Kish's count of units."""
        total = weights.sum()
        mean = weights @ values / total
        pulls = weights * (values - mean)
        if self.clusters is not None:
            pulls, weights = totals(self.clusters, pulls), totals(self.clusters, weights)
        return mean, pulls / (total - weights), total**2 / (weights @ weights)


def _upper_tail(estimate: float, variance: float, units: float) -> float:
    """With under two units' worth of rows there is no test, and so no evidence."""
    from scipy.special import stdtr

    p = float(stdtr(units - 1, -estimate / np.sqrt(variance)))
    return p if units >= 2 and not np.isnan(p) else 1.0
