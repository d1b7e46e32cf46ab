"""What is kept of the rows to tell whether one model's losses are larger than another's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from losscli.core.inputs import Floats, Integers, Mask
from losscli.scoring.accumulators import UNGROUPED, Accumulator, Entry, Top, Value, merged
from losscli.scoring.job import Losses, LossKey, Scored
from losscli.stats import paired
from losscli.stats.moments import Groups, Moments
from losscli.stats.paired import PairedTest

# Leaving out a row with a smaller share of the weight moves the mean as the usual formula says.
_HEAVY_SHARE = 1e-4
TRIMMED_ROWS = 3


def change(a: Losses, b: Losses) -> Floats:
    """Return b - a on each row. Two infinities do not differ."""
    return np.where(a.rows == b.rows, 0, b.rows - a.rows)


def worsening(a: Losses, b: Losses) -> Floats:
    return change(b, a) if a.higher_is_better else change(a, b)


class _HeavyRows(NamedTuple):
    differences: Floats
    weights: Floats
    codes: Integers

    def among(self, moments: Moments) -> Self:
        """Keep those that are still heavy. A group's weight only grows, so none returns."""
        kept = np.flatnonzero(self.weights > _HEAVY_SHARE * moments.weight[self.codes, 0])
        return type(self)(self.differences[kept], self.weights[kept], self.codes[kept])


@dataclass(frozen=True)
class Difference(Accumulator[PairedTest]):
    """The paired test of two models' losses, for each group."""

    weighted: Moments
    square_weighted: Moments | None
    rows: Floats  # of positive weight
    heavy: _HeavyRows | None
    counts_errors: bool  # every loss is 0 or 1

    @classmethod
    def of(
        cls, differences: Floats, weights: Floats | None, groups: Groups, counts_errors: bool
    ) -> Self:
        weighted = Moments.of(differences[:, None], weights, groups)
        if weights is None:
            return cls(weighted, None, weighted.weight, None, counts_errors)
        squared = Moments.of(differences[:, None], weights**2, groups)
        heavy = _HeavyRows(differences, weights, groups.each(len(weights))).among(weighted)
        return cls(weighted, squared, groups.sum(np.sign(weights)[:, None]), heavy, counts_errors)

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        weighted, squared = merged([(p.weighted, p.square_weighted) for p in parts], groups)
        each = [
            part.heavy._replace(codes=places[part.heavy.codes])
            for part, places in zip(parts, groups.split(len(p.rows) for p in parts), strict=True)
            if part.heavy
        ]
        columns = map(np.concatenate, zip(*each, strict=True))
        heavy = _HeavyRows(*columns).among(weighted) if each else None
        rows = groups.sum(np.concatenate([part.rows for part in parts]))
        return cls(weighted, squared, rows, heavy, parts[0].counts_errors)

    @property
    def effective_rows(self) -> Floats:
        """Kish's count: as many rows of equal weight would tell as much."""
        squared = (self.square_weighted or self.weighted).weight
        return ((self.weighted.weight / np.sqrt(squared)) ** 2)[:, 0]

    @property
    def is_widened(self) -> Mask:
        return paired.are_heavy(self.effective_rows, self.rows[:, 0])

    def finish(self) -> PairedTest:
        mean, weight, rows = (
            x[:, 0] for x in (self.weighted.mean, self.weighted.weight, self.rows)
        )
        rows = np.where((rows > 1) & (weight >= paired.LEAST_WEIGHT), rows, np.nan)
        spread = paired.spread(self.weighted, self.square_weighted or self.weighted)
        error, freedom = np.sqrt(rows / (rows - 1) * spread) / weight, rows - 1
        if self.heavy and (is_widened := self.is_widened & (rows > 1)).any():
            moves = spread / weight**2 + self._leverage(self.heavy)
            error = np.where(is_widened, np.sqrt((rows - 1) / rows * moves), error)
            freedom = np.where(is_widened, np.maximum(self.effective_rows - 1, 1), freedom)
        test = paired.t_test(mean, error, freedom)
        if self.counts_errors and not self.heavy:
            both, net = np.round(spread + rows * mean**2), np.round(rows * mean)
            exact = paired.mcnemar((both + net) / 2, (both - net) / 2, rows)
            return test.where(both < paired.FEW_DISAGREEMENTS, exact)
        return test

    def _leverage(self, heavy: _HeavyRows) -> Floats:
        """Leaving out a row moves the mean by w(d - m) / (W - w), and not by w(d - m) / W."""
        mean, total = (x[heavy.codes, 0] for x in (self.weighted.mean, self.weighted.weight))
        rest = total - heavy.weights
        rest[rest < 1e-13 * total] = np.nan  # the other rows are lost in rounding, so no test
        pulls = heavy.weights * (heavy.differences - mean)
        extra = (pulls / rest) ** 2 - (pulls / total) ** 2
        return Groups(heavy.codes, len(self.rows)).sum(extra[:, None])[:, 0]


class Pair(NamedTuple):
    """One loss of two models."""

    a: Value
    b: Value
    difference: Difference

    @classmethod
    def of(cls, a: Losses, b: Losses, groups: Groups) -> Self:
        difference = Difference.of(change(a, b), a.weights, groups, a.counts_errors)
        return cls(Value.of(a, groups), Value.of(b, groups), difference)


@dataclass(frozen=True)
class Trimmed(Accumulator[tuple[Pair, list[Entry]]]):
    """A pair without the few rows that regressed most, and those rows.

    They are held apart from the start, as taking a huge one out of a sum would leave only rounding.
    """

    rest: Pair
    apart: Top
    keys: tuple[LossKey, LossKey]
    like: Losses  # of no rows

    @classmethod
    def of(cls, scored: Scored, keys: tuple[LossKey, LossKey]) -> Self:
        a, b = (scored.losses[key] for key in keys)
        changes = np.where(a.weights is None or a.weights > 0, worsening(a, b), 0)
        apart = Top.of(scored, changes, TRIMMED_ROWS, above=0)
        rest = np.flatnonzero(~np.isin(scored.batch.rows, [entry.row for entry in apart.entries]))
        return cls(Pair.of(a.take(rest), b.take(rest), UNGROUPED), apart, keys, a.take(rest[:0]))

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        first, apart = parts[0], merged([part.apart for part in parts])
        rows = {entry.row for entry in apart.entries}
        back = [entry for part in parts for entry in part.apart.entries if entry.row not in rows]
        weights = None if first.like.weights is None else np.array([e.weight for e in back], float)
        a, b = (
            first.like._replace(rows=losses, outputs=losses[:, None], weights=weights)
            for losses in (np.array([e.loss(*key) for e in back], float) for key in first.keys)
        )
        rest = merged([*(part.rest for part in parts), Pair.of(a, b, UNGROUPED)])
        return cls(rest, apart, first.keys, first.like)

    def finish(self) -> tuple[Pair, list[Entry]]:
        return self.rest, self.apart.finish()
