"""How well scores put positive rows above negative ones: exactly, for each group."""

from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from losscli.core.inputs import Floats, Mask
from losscli.stats.moments import Groups


class _Side(NamedTuple):
    """The rows of one class, by group and then from the highest score down."""

    keys: NDArray[Any]
    weights: Floats | None
    before: Floats | None  # the weight before each position

    @classmethod
    def of(cls, keys: NDArray[Any], weights: Floats | None, rows: Mask) -> Self:
        if weights is None:
            return cls(np.sort(keys[rows]), None, None)
        order = np.argsort(keys := keys[rows])
        weights = weights[rows][order]
        return cls(keys[order], weights, np.append(0, weights.cumsum()))

    def up_to(self, keys: NDArray[Any], side: Literal["left", "right"] = "left") -> NDArray[Any]:
        positions = self.keys.searchsorted(keys, side)
        return positions if self.before is None else self.before[positions]


class RankingFigures:
    """Each figure is a mean over the positive rows, so it is NaN in a group without any."""

    def __init__(
        self, scores: Floats, is_positive: Mask, weights: Floats | None, groups: Groups
    ) -> None:
        keys: NDArray[Any] = -scores
        self._starts: NDArray[Any] = np.array([-np.inf])  # the least key of each group
        if groups.codes is not None:
            distinct, ranks = np.unique(keys, return_inverse=True)
            keys = groups.codes * len(distinct) + ranks
            self._starts = np.arange(groups.count) * len(distinct)
        if weights is not None:
            # As shares, so that a light group is not lost in the running sum of a heavy one.
            totals = groups.spread(groups.sum(weights[:, None]))[:, 0]
            weights = weights / np.where(totals > 0, totals, 1)
        self._positives = _Side.of(keys, weights, is_positive)
        self._negatives = _Side.of(keys, weights, ~is_positive)
        self._groups = groups
        if groups.codes is not None:
            self._groups = Groups(np.sort(groups.codes[is_positive]), groups.count)
        negative = np.where(is_positive, 0.0, 1.0 if weights is None else weights)
        self._negative_weight = groups.sum(negative[:, None])[:, 0]

    def roc_auc(self) -> Floats:
        """Return the share of pairs in which the positive row is above; a tie counts half."""
        above = self._ahead(self._negatives, "left") + self._ahead(self._negatives, "right")
        weight = np.where(self._negative_weight > 0, self._negative_weight, np.nan)
        return np.asarray(np.clip(1 - self._mean(above) / (2 * weight), 0, 1))

    def average_precision(self) -> Floats:
        hits, misses = (self._ahead(side, "right") for side in (self._positives, self._negatives))
        return self._mean(hits / np.where(hits > 0, hits + misses, 1))

    def _ahead(self, rows: _Side, side: Literal["left", "right"]) -> NDArray[Any]:
        """Return, for each positive row, the weight of its group's rows that score higher."""
        ahead = rows.up_to(self._positives.keys, side)
        ahead -= self._groups.spread(rows.up_to(self._starts))
        return ahead

    def _mean(self, values: NDArray[Any]) -> Floats:
        weights = self._positives.weights
        if weights is None:
            return (self._groups.sum(values[:, None]) / self._groups.sizes(len(values)))[:, 0]
        total, weight = self._groups.sum(np.stack([values * weights, weights], axis=1)).T
        mean: Floats = total / weight
        return mean
