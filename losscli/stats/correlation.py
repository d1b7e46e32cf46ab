"""Weighted correlations by group: sums that merge, mid-ranks, and each row's influence."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from losscli.core.inputs import Floats, Integers
from losscli.core.records import record
from losscli.stats.design import totals
from losscli.stats.moments import Groups, Moments


@record
class Correlation:
    """Of each column of x with that of y. Like `Moments`, it is centred."""

    x: Moments
    y: Moments
    xx: Floats  # the sums of the deviations' products, for each group and column
    xy: Floats
    yy: Floats

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats | None, groups: Groups) -> Self:
        """Summarise two matrices with a row for each sample."""
        of_x, of_y = Moments.of(x, weights, groups), Moments.of(y, weights, groups)
        dx, dy = x - groups.spread(of_x.finite_mean), y - groups.spread(of_y.finite_mean)
        column = 1 if weights is None else weights[:, None]
        products = (groups.sum(a * b * column) for a, b in ((dx, dx), (dx, dy), (dy, dy)))
        return cls(of_x, of_y, *products)

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        """Combine parts, as `Moments.merge` does."""
        x = np.concatenate([part.x.finite_mean for part in parts])
        y = np.concatenate([part.y.finite_mean for part in parts])
        between = cls.of(x, y, np.concatenate([part.x.weight[:, 0] for part in parts]), groups)
        return cls(
            Moments.merge([part.x for part in parts], groups),
            Moments.merge([part.y for part in parts], groups),
            between.xx + groups.sum(np.concatenate([part.xx for part in parts])),
            between.xy + groups.sum(np.concatenate([part.xy for part in parts])),
            between.yy + groups.sum(np.concatenate([part.yy for part in parts])),
        )

    @property
    def values(self) -> Floats:
        """NaN where either side does not vary."""
        varies = (self.xx > 0) & (self.yy > 0) & np.isfinite(self.xx + self.yy)
        values = self.xy / self.xx * np.sqrt(self.xx / self.yy)
        return np.where(varies, values.clip(-1, 1), np.nan)

    def standardised(self, x: Floats, y: Floats, groups: Integers) -> tuple[Floats, Floats]:
        """Return some rows' deviations, scaled so that a group's weighted squares add up to 1."""
        u = (x - self.x.finite_mean[groups]) / np.sqrt(self.xx)[groups]
        return u, (y - self.y.finite_mean[groups]) / np.sqrt(self.yy)[groups]

    def influences(self, x: Floats, y: Floats, groups: Integers) -> Floats:
        """Return the derivatives of the correlations by the weights of some of the rows."""
        u, v = self.standardised(x, y, groups)
        return np.asarray(u * v - self.values[groups] * (u * u + v * v) / 2)


class Order:
    """The order of some values within each group."""

    def __init__(self, values: Floats, groups: Groups) -> None:
        distinct, self._levels = np.unique(values, return_inverse=True)
        self._groups = Groups()  # of each distinct value
        if groups.codes is not None:
            pairs = groups.codes * len(distinct) + self._levels
            occurring, self._levels = np.unique(pairs, return_inverse=True)
            self._groups = Groups(occurring // len(distinct), groups.count)

    def below(self, amounts: Floats) -> Floats:
        """Add up, for each row, the amounts of its group's lower rows and half of its equals'."""
        own = totals(self._levels, amounts)
        by_group = self._groups.sum(own[:, None])[:, 0]
        before = self._groups.spread(by_group.cumsum() - by_group)
        return np.asarray((own.cumsum() - own / 2 - before)[self._levels])


class RankCorrelation:
    """Spearman's correlation of two columns. A row of weight 2 ranks as two rows would."""

    def __init__(self, x: Floats, y: Floats, weights: Floats | None, groups: Groups) -> None:
        # As shares, so that a light group is not lost in the running sum of a heavy one.
        weights = np.ones(len(x)) if weights is None else weights
        by_group = groups.sum(weights[:, None])[:, 0]
        self._totals = groups.spread(np.where(by_group > 0, by_group, 1))
        self._shares, self._groups = weights / self._totals, groups.each(len(x))
        self._orders = Order(x, groups), Order(y, groups)
        self._x, self._y = (order.below(self._shares)[:, None] for order in self._orders)
        self._of_ranks = Correlation.of(self._x, self._y, self._shares, groups)

    @property
    def values(self) -> Floats:
        """The correlation in each group."""
        return self._of_ranks.values[:, 0]

    def influences(self) -> Floats:
        """Return each row's influence: its own, and that of raising the ranks above it."""
        sums, at = self._of_ranks, self._groups
        total = sums.influences(self._x, self._y, at)[:, 0]
        u, v = sums.standardised(self._x, self._y, at)
        sides = zip(self._orders, (u, v), (v, u), (sums.xx, sums.yy), strict=True)
        for order, own, other, squares in sides:
            by_rank = (other - sums.values[at] * own) / np.sqrt(squares)[at]
            # These add up to 0 in a group, so the sum above a row is minus that below it.
            total -= order.below(np.nan_to_num(by_rank[:, 0] * self._shares))
        return np.asarray(total / self._totals)
