"""Weighted means and variances by group, which merge without losing digits."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from losscli.core.inputs import Floats, Integers, Mask
from losscli.core.records import record


@record
class Groups:
    """Which of `count` groups each row is in. Without `codes`, all rows are one group."""

    codes: Integers | None = None
    count: int = 1
    of_positions: bool = False  # `codes` has one for each position within the rows

    def sum(self, values: Floats) -> Floats:
        """Add up a matrix's rows, group by group."""
        if self.codes is None:
            total: Floats = values.sum(axis=0, keepdims=True, dtype=np.float64)
            return total
        return np.stack([np.bincount(self.codes, column, self.count) for column in values.T], 1)

    def spread(self, by_group: Floats) -> Floats:
        """Give each row its group's values."""
        return by_group if self.codes is None else by_group.take(self.codes, axis=0)

    def each(self, rows: int) -> Integers:
        """Return the group of each row, even where all are in one."""
        return np.zeros(rows, np.intp) if self.codes is None else self.codes

    def repeated(self, counts: Integers) -> "Groups":
        """Return the groups of the rows' positions."""
        is_as_wanted = self.codes is None or self.of_positions
        return self if is_as_wanted else Groups(self.each(0).repeat(counts), self.count, True)

    def within(self, rows: slice | Mask) -> "Groups":
        return self if self.codes is None else Groups(self.codes[rows], self.count)

    def split(self, sizes: Iterable[int]) -> list[Integers]:
        """Return the groups of consecutive runs of rows."""
        *ends, rows = np.cumsum(list(sizes))
        return np.split(self.each(rows), ends)

    def sizes(self, rows: int) -> Floats:
        counts = [rows] if self.codes is None else np.bincount(self.codes, minlength=self.count)
        return np.array(counts, np.float64)[:, None]


@record
class Moments:
    """A row for each group and a column for each series; `weight` has one column for all.

    `squares` is centred, as a raw sum of squares cancels to noise on values near 1e9.
    Infinite values are counted apart, and otherwise stand in as 0.
    """

    weight: Floats
    finite_mean: Floats
    squares: Floats
    infinite: Floats

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, values: Floats, weights: Floats | None, groups: Groups) -> Self:
        """Summarise a matrix with a row for each sample."""
        column = None if weights is None else weights[:, None]
        weight = groups.sizes(len(values)) if column is None else groups.sum(column)
        divisor = np.where(weight > 0, weight, 1)

        def total(terms: Floats) -> Floats:
            return groups.sum(terms if column is None else terms * column)

        mean = total(values) / divisor
        infinite = np.zeros_like(mean)
        if not np.isfinite(mean).all():
            is_infinite = np.isinf(values)
            infinite = groups.sum(is_infinite * (1.0 if column is None else column > 0))
            values = np.where(is_infinite, 0, values)
            mean = total(values) / divisor
        deviations = values - groups.spread(mean)
        if column is None and groups.codes is None:
            squares = np.einsum("ij,ij->j", deviations, deviations)[None]  # in one pass
        else:
            squares = total(np.square(deviations, out=deviations))
        if (squares < 1e-16 * weight * mean**2).any():
            # So little spread may be the mean's own rounding error, which the deviations reveal.
            # Equal values then give exactly that value, and no spread.
            mean = mean + total(values - groups.spread(mean)) / divisor
            squares = total((values - groups.spread(mean)) ** 2)
        return cls(weight, mean, squares, infinite)

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        """Combine parts. `groups` says where each of their rows, one part after another, goes."""
        means = np.concatenate([part.finite_mean for part in parts])
        between = cls.of(means, np.concatenate([part.weight[:, 0] for part in parts]), groups)
        within = groups.sum(np.concatenate([part.squares for part in parts]))
        infinite = groups.sum(np.concatenate([part.infinite for part in parts])) + between.infinite
        return cls(between.weight, between.finite_mean, between.squares + within, infinite)

    @classmethod
    def beside(cls, parts: Sequence[Self]) -> Self:
        """Join the series of the same rows."""
        series = ([part.finite_mean, part.squares, part.infinite] for part in parts)
        return cls(parts[0].weight, *map(np.hstack, zip(*series, strict=True)))

    def series(self, position: int) -> Self:
        figures = (x[:, [position]] for x in (self.finite_mean, self.squares, self.infinite))
        return type(self)(self.weight, *figures)

    @property
    def mean(self) -> Floats:
        """NaN for a group without weight."""
        mean = np.where(self.infinite > 0, np.inf, self.finite_mean)
        return np.where(self.weight > 0, mean, np.nan)

    @property
    def std(self) -> Floats:
        """Divides by the weights' sum. NaN where a value is infinite, or its square is."""
        std = np.sqrt(self.squares / self.weight)
        return np.where((self.infinite > 0) | np.isinf(std), np.nan, std)
