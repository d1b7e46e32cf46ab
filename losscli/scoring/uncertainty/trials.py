"""The tests among models under one measure, whatever it is and however the rows go together.

A mean over independent rows needs only running sums. Anything else holds a figure for every row
and model until the end: its loss or, for a score, its influence on that.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from losscli.core.inputs import Floats, Integers
from losscli.core.records import record
from losscli.losses.base import Reduction
from losscli.losses.metric import Metric, Retained
from losscli.scoring.accumulators import Accumulator, Pooled, Value, figures_of
from losscli.scoring.scored import Losses, Scored
from losscli.scoring.uncertainty.differences import Differences, change
from losscli.scoring.uncertainty.links import Links
from losscli.scoring.uncertainty.widening import widened
from losscli.stats.dependence import Pulls
from losscli.stats.design import totals
from losscli.stats.estimates import Estimate
from losscli.stats.moments import Groups
from losscli.stats.sums import Rows

_ROUNDING = 1e-12  # of a score, below which its influences are all 0


class _Positions(NamedTuple):
    """What a score retained of one batch of one model."""

    chunks: list[tuple[slice, Any]]
    weights: Floats | None
    counts: Integers | None  # of each row, where it has several
    rows: int

    @property
    def owners(self) -> Integers:
        """The row of each position."""
        return np.arange(self.rows).repeat(1 if self.counts is None else self.counts)


@record
class HeldFigures(Accumulator[Rows]):
    """For every batch: its links, and each model's losses or what its score retained."""

    batches: Rows

    @classmethod
    def of(cls, scored: Scored, number: int, models: Sequence[int], groups: Groups) -> Self:
        """Hold one measure of a batch."""
        batch, loss = scored.batch, scored.measures[number].loss
        each: list[Losses | _Positions] = []
        for key in ((model, number) for model in models):
            if isinstance(loss, Metric):
                chunks = [(chunk, loss.retain(x)) for chunk, x in batch.samples[key].chunks()]
                weights, counts = batch.position_weights(key), batch.samples[key].counts
                each.append(_Positions(chunks, weights, counts, len(batch.rows)))
            else:
                each.append(scored.losses[key].bare())
        return cls(Rows.of([batch.links, *each], groups))

    def finish(self) -> Rows:
        return self.batches


Kept: TypeAlias = Differences | HeldFigures


def keep_for_trial(scored: Scored, number: int, models: Sequence[int], groups: Groups) -> Kept:
    """Keep what it takes to test some models against each other, or one alone against 0."""
    if scored.batch.links.relations or not scored.measures[number].has_rows:
        return HeldFigures.of(scored, number, models, groups)
    every = [scored.losses[model, number] for model in models]
    return Differences.of(every if len(every) > 1 else beside_zero(*every), groups)


def beside_zero(losses: Losses) -> list[Losses]:
    """Return a model without any loss, and then this one, whose interval is that of the gap."""
    own = losses._replace(counts_errors=False)  # McNemar's test is for two real models
    return [own._replace(rows=np.zeros(len(own.rows))), own]


def estimate_of(
    pair: Sequence[Losses], links: Links, groups: Groups, is_score: bool = False
) -> Estimate:
    """Estimate the second's mean less the first's. The links are of the rows that have weight."""
    of_rows = Differences.of(pair, groups).finish()
    if not (is_score or links.clusterings):
        return of_rows
    values, weights = change(*pair), pair[0].weights
    if weights is None:
        weights = np.ones(len(values))
    else:
        is_weighed = weights > 0
        values, weights, groups = values[is_weighed], weights[is_weighed], groups.within(is_weighed)
    pulls = Pulls(values, weights, groups, is_score)
    if is_score:
        of_rows = of_rows._replace(freedom=np.minimum(of_rows.freedom, pulls.row_freedom))
    return widened(links, of_rows, pulls)


class Trial:
    """What was kept of some models under one measure. They are known by their positions here."""

    def __init__(self, kept: Kept, values: Sequence[Value | Pooled]) -> None:
        self._kept, self._values = kept, values
        self._figures: dict[int, Losses] = {}
        first = values[0]
        self.reduction = first.reduction if isinstance(first, Value) else Reduction.WHOLE

    @cached_property
    def values(self) -> Floats:
        """Each model's value in each group."""
        return np.array([figures_of(value, ()).values for value in self._values])

    def own(self) -> Estimate:
        """Estimate the only model's score, or the mean of its rows."""
        if isinstance(self._kept, Differences):
            return self._kept.finish()
        return self._of_pair(beside_zero(self._losses(0)), self.values[0])

    def between(self, a: int, b: int) -> Estimate:
        """Estimate b - a: of their scores, or of the means of their rows."""
        if isinstance(self._kept, Differences):
            return self._kept.estimate(a, b)
        return self._of_pair([self._losses(a), self._losses(b)], self.values[b] - self.values[a])

    def between_runs(self, a: Sequence[int], b: Sequence[int]) -> Estimate:
        """Estimate the gap between the mean values of two sets of runs, which are not paired.

        The variances of the rows and of each set's runs add up, with Welch's degrees of freedom.
        """
        first, second = self.values[list(a)], self.values[list(b)]
        gap = second.mean(axis=0) - first.mean(axis=0)
        of_rows = self._of_pair([self._mean_of(a), self._mean_of(b)], gap)
        variances = [runs.var(axis=0, ddof=1) / len(runs) for runs in (first, second)]
        terms = np.array([np.nan_to_num(of_rows.error**2), *variances])
        freedoms = [np.nan_to_num(of_rows.freedom, nan=1), [len(a) - 1], [len(b) - 1]]
        shares = terms / terms.sum(axis=0)
        freedom = np.nan_to_num(1 / (shares**2 / np.array(freedoms)).sum(axis=0), nan=1)
        return of_rows._replace(mean=gap, error=np.sqrt(terms.sum(axis=0)), freedom=freedom)

    def _of_pair(self, pair: Sequence[Losses], gap: Floats) -> Estimate:
        if self.reduction is not Reduction.WHOLE:
            return estimate_of(pair, self._links, self._groups)
        estimate = estimate_of(pair, self._links, self._groups, is_score=True)
        # Where no row has any influence, as on an AUC of 1, the rows show nothing of the noise.
        error = np.where(estimate.error > _ROUNDING, estimate.error, np.nan)
        return estimate._replace(mean=gap, error=error)

    def _mean_of(self, runs: Sequence[int]) -> Losses:
        """Return the rows' mean over some runs, in the units of the runs' values."""
        total = np.zeros(len(self._losses(runs[0]).rows))
        for run in runs:
            value = self.values[run, 0]
            slopes = {Reduction.ROOT: 0.5 / (value or 1), Reduction.EXPONENTIAL: value}
            total += slopes.get(self.reduction, 1) * self._losses(run).rows
        return self._losses(runs[0])._replace(rows=total / len(runs), counts_errors=False)

    @cached_property
    def _batches(self) -> list[tuple[list[Any], Integers | None]]:
        assert isinstance(self._kept, HeldFigures)
        return list(self._kept.finish().each())

    @cached_property
    def _groups(self) -> Groups:
        codes = [codes for _, codes in self._batches if codes is not None]
        return Groups(np.concatenate(codes), self.values.shape[1]) if codes else Groups()

    @cached_property
    def _links(self) -> Links:
        links = Links.joined([held[0] for held, _ in self._batches])
        weights = self._losses(0).weights
        return links if weights is None else links.take(weights > 0)

    def _losses(self, model: int) -> Losses:
        """Return a model's figure for every row: its loss, or its influence on the score."""
        if model not in self._figures:
            parts, value = [held[1 + model] for held, _ in self._batches], self._values[model]
            if isinstance(value, Pooled):
                self._figures[model] = self._influences(value, parts)
            else:
                self._figures[model] = Losses.joined(parts)
        return self._figures[model]

    def _influences(self, score: Pooled, parts: Sequence[_Positions]) -> Losses:
        """Return figures whose weighted mean moves with the rows' weights as the score does."""
        retained, owners, start = [], [], 0
        for part, (_, codes) in zip(parts, self._batches, strict=True):
            rows = part.owners
            weights = np.ones(len(rows)) if part.weights is None else part.weights
            groups = np.zeros(len(rows), np.intp) if codes is None else codes[rows]
            retained += [Retained(kept, weights[at], groups[at]) for at, kept in part.chunks]
            owners.append(start + rows)
            start += part.rows
        slopes = score.metric.influences(score.summary, score.like, retained)
        if parts[0].counts is None and parts[0].weights is None:
            row_weights, scale = None, self._groups.sizes(start)
        else:
            weights, rows = np.concatenate([x.weights for x in retained]), np.concatenate(owners)
            row_weights = totals(rows, weights, start)
            pulls = totals(rows, np.where(weights > 0, weights * slopes, 0), start)
            slopes = pulls / np.where(row_weights > 0, row_weights, 1)
            scale = self._groups.sum(row_weights[:, None])
        figures = slopes * self._groups.spread(scale[:, 0])
        return Losses(figures, figures[:, None], row_weights, Reduction.MEAN)
