"""What is kept of the rows to tell whether one model's losses are larger than another's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from losscli.core.inputs import Floats, Integers, Mask
from losscli.scoring.accumulators import Accumulator, Value, merged
from losscli.scoring.scored import Losses
from losscli.stats import paired
from losscli.stats.moments import Groups, Moments
from losscli.stats.paired import PairedTest
from losscli.stats.sums import Sums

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


class _Estimate(NamedTuple):
    """A mean difference for each group, with its standard error and degrees of freedom."""

    mean: Floats
    error: Floats  # NaN where there is no test
    freedom: Floats


class _Disagreements(NamedTuple):
    """For each group, the rows whose difference is 1, those where it is -1, and all the rows."""

    ups: Floats
    downs: Floats
    rows: Floats

    @property
    def are_few(self) -> Mask:
        return self.ups + self.downs < paired.FEW_DISAGREEMENTS


@dataclass(frozen=True)
class Differences(Accumulator[PairedTest]):
    """The paired tests among some models' losses, for each group."""

    models: int
    counts_errors: bool  # every loss is 0 or 1
    weighted: Moments
    rows: Floats  # of positive weight
    square_weighted: Moments | None = None
    heavy: _HeavyRows | None = None
    clusters: Sums | None = None  # of the weight, and of each model's weighted excess

    @classmethod
    def of(cls, every: Sequence[Losses], groups: Groups) -> Self:
        weights, clusters = every[0].weights, every[0].clusters
        weighted = _of_every_pair(every, weights, groups)
        rows = weighted.weight if weights is None else groups.sum(np.sign(weights)[:, None])
        plain = cls(len(every), every[0].counts_errors, weighted, rows)
        if clusters is not None:
            terms = np.column_stack([np.ones(len(clusters)), _excesses(every)])
            if weights is not None:
                terms = np.where(weights[:, None] > 0, terms * weights[:, None], 0)
            keys, codes = np.unique(clusters, return_inverse=True)
            return replace(plain, clusters=Sums.of(keys, codes, terms, groups))
        if weights is None:
            return plain
        heavy = _HeavyRows(_excesses(every), weights, groups.each(len(weights))).among(weighted)
        return replace(
            plain, square_weighted=_of_every_pair(every, weights**2, groups), heavy=heavy
        )

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        summed = [(part.weighted, part.square_weighted, part.clusters) for part in parts]
        weighted, squared, clusters = merged(summed, groups)
        each = [
            part.heavy._replace(codes=places[part.heavy.codes])
            for part, places in zip(parts, groups.split(len(p.rows) for p in parts), strict=True)
            if part.heavy
        ]
        columns = map(np.concatenate, zip(*each, strict=True))
        heavy = _HeavyRows(*columns).among(weighted) if each else None
        rows = groups.sum(np.concatenate([part.rows for part in parts]))
        first = parts[0]
        return cls(first.models, first.counts_errors, weighted, rows, squared, heavy, clusters)

    @property
    def effective_rows(self) -> Floats:
        """Kish's count: as many rows of equal weight would tell as much."""
        squared = (self.square_weighted or self.weighted).weight
        return ((self.weighted.weight / np.sqrt(squared)) ** 2)[:, 0]

    @property
    def is_widened(self) -> Mask:
        return paired.are_heavy(self.effective_rows, self.rows[:, 0]) & (self.heavy is not None)

    @property
    def cluster_counts(self) -> Floats | None:
        return self.clusters.by_group(np.ones(len(self.clusters.codes))) if self.clusters else None

    def finish(self) -> PairedTest:
        return self.test(0, 1)

    def test(self, a: int, b: int, comparisons: int = 1) -> PairedTest:
        """Test b - a, as one of so many comparisons: by Bonferroni's rule."""
        if a > b:
            mean, low, high, p = self.test(b, a, comparisons)
            return PairedTest(0 - mean, 0 - high, 0 - low, p)
        alpha = paired.ALPHA / comparisons
        test = paired.t_test(*self._estimate(a, b), alpha)
        counts = self._disagreements(a, b)
        if counts:
            test = test.where(counts.are_few, paired.mcnemar(*counts, alpha))
        return test._replace(p=np.minimum(test.p * comparisons, 1))

    def p_above(self, bounds: Floats, sign: int) -> Floats:
        """Return the one-sided p that the second model less the first, times `sign`, is above."""
        mean, error, freedom = self._estimate(0, 1)
        p = paired.t_test_above(sign * mean - bounds, error, freedom)
        counts = self._disagreements(0, 1)
        if counts is None:
            return p
        ups, downs = (counts.ups, counts.downs) if sign > 0 else (counts.downs, counts.ups)
        return np.where(counts.are_few, paired.mcnemar_above(ups, downs, counts.rows, bounds), p)

    def _position(self, a: int, b: int) -> int:
        """Return where a pair of models is among the series of the moments."""
        return a * (2 * self.models - a - 1) // 2 + b - a - 1

    def _disagreements(self, a: int, b: int) -> _Disagreements | None:
        """Count the rows that only one model got wrong, where an exact test can use that."""
        if not self.counts_errors or self.heavy or self.clusters:
            return None
        moments = self.weighted.series(self._position(a, b))
        mean, rows = moments.mean[:, 0], np.where(self.rows > 1, self.rows, np.nan)[:, 0]
        both, net = np.round(moments.squares[:, 0] + rows * mean**2), np.round(rows * mean)
        return _Disagreements((both + net) / 2, (both - net) / 2, rows)

    def _estimate(self, a: int, b: int) -> _Estimate:
        position = self._position(a, b)
        weighted = self.weighted.series(position)
        mean, weight, rows = (x[:, 0] for x in (weighted.mean, weighted.weight, self.rows))
        if self.clusters and (count := self.cluster_counts) is not None:
            count = np.where(count > 1, count, np.nan)
            sums, groups = self.clusters.totals, self.clusters.groups
            pulls = sums[:, 1 + b] - sums[:, 1 + a] - sums[:, 0] * groups.spread(mean)
            moves = self.clusters.by_group((pulls / _rest(groups.spread(weight), sums[:, 0])) ** 2)
            return _Estimate(mean, np.sqrt((count - 1) / count * moves), count - 1)
        rows = np.where((rows > 1) & (weight >= paired.LEAST_WEIGHT), rows, np.nan)
        spread = paired.spread(weighted, (self.square_weighted or self.weighted).series(position))
        error, freedom = np.sqrt(rows / (rows - 1) * spread) / weight, rows - 1
        if self.heavy and (is_widened := self.is_widened & (rows > 1)).any():
            # Leaving out a row moves the mean by w(d - m) / (W - w), and not by w(d - m) / W.
            excesses, own, codes = self.heavy
            pulls, total = own * (excesses[:, b] - excesses[:, a] - mean[codes]), weight[codes]
            extra = (pulls / _rest(total, own)) ** 2 - (pulls / total) ** 2
            moves = spread / weight**2 + np.bincount(codes, extra, len(rows))
            error = np.where(is_widened, np.sqrt((rows - 1) / rows * moves), error)
            freedom = np.where(is_widened, np.maximum(self.effective_rows - 1, 1), freedom)
        return _Estimate(mean, error, freedom)


def _rest(total: Floats, own: Floats) -> Floats:
    """Return the others' weight; NaN, and so no test, where it is lost in rounding."""
    return np.where(total - own > 1e-13 * total, total - own, np.nan)


class Pair(NamedTuple):
    """One loss of two models."""

    a: Value
    b: Value
    difference: Differences

    @classmethod
    def of(cls, a: Losses, b: Losses, groups: Groups) -> Self:
        return cls(Value.of(a, groups), Value.of(b, groups), Differences.of([a, b], groups))
