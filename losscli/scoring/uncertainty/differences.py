"""Running sums that test models' mean losses against each other, on independent rows."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from losscli.core.inputs import Floats, Integers
from losscli.core.records import record
from losscli.scoring.accumulators import Accumulator, merged
from losscli.scoring.scored import Losses
from losscli.stats import paired
from losscli.stats.dependence import rest
from losscli.stats.estimates import Estimate
from losscli.stats.moments import Groups, Moments

# Leaving out a row with a smaller share of the weight moves the mean as the usual formula says.
_HEAVY_SHARE = 1e-4


def change(a: Losses, b: Losses) -> Floats:
    """Return b - a on each row. Two infinities do not differ."""
    return np.where(a.rows == b.rows, 0, b.rows - a.rows)


def worsening(a: Losses, b: Losses) -> Floats:
    return change(b, a) if a.higher_is_better else change(a, b)


def _excesses(every: Sequence[Losses]) -> Floats:
    """Return each model's loss less the row's least. Sums of those keep a small difference."""
    rows = np.stack([losses.rows for losses in every])
    least = rows.min(axis=0)
    return np.where(rows == least, 0, rows - least).T


def _of_every_pair(every: Sequence[Losses], weights: Floats | None, groups: Groups) -> Moments:
    """A series for each pair, in the order of `combinations`. The leader is not yet known."""
    rows, parts = np.stack([losses.rows for losses in every]), []
    for first, earlier in enumerate(rows[:-1]):
        differences = rows[first + 1 :] - earlier
        if not np.isfinite(earlier).all():
            differences[rows[first + 1 :] == earlier] = 0
        parts.append(Moments.of(differences.T, weights, groups))
    return Moments.beside(parts)


class _HeavyRows(NamedTuple):
    excesses: Floats
    weights: Floats
    codes: Integers

    def among(self, moments: Moments) -> Self:
        """Keep those that are still heavy. A group's weight only grows, so none returns."""
        kept = np.flatnonzero(self.weights > _HEAVY_SHARE * moments.weight[self.codes, 0])
        return type(self)(self.excesses[kept], self.weights[kept], self.codes[kept])


@record
class Differences(Accumulator[Estimate]):
    """The differences among some models' losses, for each group."""

    models: int
    counts_errors: bool  # every loss is 0 or 1
    weighted: Moments
    rows: Floats  # of positive weight
    square_weighted: Moments | None = None
    heavy: _HeavyRows | None = None

    @classmethod
    def of(cls, every: Sequence[Losses], groups: Groups) -> Self:
        """Summarise each model's losses on the same rows."""
        weights, counts_errors = every[0].weights, all(each.counts_errors for each in every)
        weighted = _of_every_pair(every, weights, groups)
        if weights is None:
            return cls(len(every), counts_errors, weighted, weighted.weight)
        rows = groups.sum(np.sign(weights)[:, None])
        squared = _of_every_pair(every, weights**2, groups)
        heavy = _HeavyRows(_excesses(every), weights, groups.each(len(weights))).among(weighted)
        return cls(len(every), counts_errors, weighted, rows, squared, heavy)

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        weighted, squared = merged([(x.weighted, x.square_weighted) for x in parts], groups)
        each = [
            part.heavy._replace(codes=places[part.heavy.codes])
            for part, places in zip(parts, groups.split(len(p.rows) for p in parts), strict=True)
            if part.heavy
        ]
        columns = map(np.concatenate, zip(*each, strict=True))
        heavy = _HeavyRows(*columns).among(weighted) if each else None
        rows = groups.sum(np.concatenate([part.rows for part in parts]))
        counts_errors = all(part.counts_errors for part in parts)
        return cls(parts[0].models, counts_errors, weighted, rows, squared, heavy)

    def finish(self) -> Estimate:
        return self.estimate(0, 1)

    def estimate(self, a: int, b: int) -> Estimate:
        """Estimate the mean of b - a, where those are positions among the models."""
        if a > b:
            return self.estimate(b, a).negated()
        position = a * (2 * self.models - a - 1) // 2 + b - a - 1  # as `combinations` orders them
        weighted = self.weighted.series(position)
        mean, weight, rows = (x[:, 0] for x in (weighted.mean, weighted.weight, self.rows))
        rows = np.where((rows > 1) & (weight >= paired.LEAST_WEIGHT), rows, np.nan)
        spread = paired.spread(weighted, (self.square_weighted or self.weighted).series(position))
        estimate = Estimate.of(mean, np.sqrt(rows / (rows - 1) * spread) / weight, rows - 1)
        if self.heavy:
            return self._widened(estimate, self.heavy, a, b, spread)
        if not self.counts_errors:
            return estimate
        both, net = np.round(weighted.squares[:, 0] + rows * mean**2), np.round(rows * mean)
        return estimate._replace(disagreements=np.stack([(both + net) / 2, (both - net) / 2, rows]))

    def _widened(
        self, usual: Estimate, heavy: _HeavyRows, a: int, b: int, spread: Floats
    ) -> Estimate:
        """Take the leave-one-out error in the groups that have few rows and uneven weights."""
        assert self.square_weighted is not None
        weight, rows = self.weighted.weight[:, 0], usual.freedom + 1
        effective_rows = (weight / np.sqrt(self.square_weighted.weight[:, 0])) ** 2  # Kish's count
        # Leaving out a row moves the mean by w(d - m) / (W - w), and not by w(d - m) / W.
        excesses, own, codes = heavy
        pulls, total = own * (excesses[:, b] - excesses[:, a] - usual.mean[codes]), weight[codes]
        extra = (pulls / rest(total, own)) ** 2 - (pulls / total) ** 2
        moves = spread / weight**2 + np.bincount(codes, extra, len(rows))
        error, freedom = np.sqrt((rows - 1) / rows * moves), np.maximum(effective_rows - 1, 1)
        widened = Estimate.of(usual.mean, error, freedom)._replace(effective_rows=effective_rows)
        return usual.where(paired.are_few_and_uneven(effective_rows, rows), widened)
