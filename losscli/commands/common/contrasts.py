"""One model against another: the difference, its interval and the verdict."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from losscli.core.errors import Fault, InputError, counted, listed, quoted
from losscli.core.inputs import Floats
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.losses.base import Loss, Reduction
from losscli.losses.metric import Metric
from losscli.output.report import optional
from losscli.scoring.describe import Read
from losscli.scoring.plan import Plan
from losscli.scoring.run import Run
from losscli.scoring.uncertainty.trials import Trial
from losscli.scoring.uncertainty.widening import BLOCKS_OF
from losscli.stats.estimates import Estimate
from losscli.stats.paired import FEW_CLUSTERS, LEAST_WEIGHT
from losscli.tasks.base import Task

# A difference below this share of the losses is rounding, as from summing in another order.
ROUNDING = 1e-12


@record
class Contrast:
    """`difference` is b - a, and `verdict` says whether B is better, worse, or it is unclear."""

    a: float | None
    b: float | None
    difference: float | None
    interval: tuple[float, float] | None
    p: float | None
    verdict: str


def mean_in_place_of(loss: Loss, task: Task) -> str | None:
    """Return the loss to use instead, where this one is no mean over rows."""
    if isinstance(loss, Metric):
        return loss.instead
    has_outputs = len(task.names) > 1
    if loss.reduction in (Reduction.MEAN, Reduction.EXPONENTIAL) or (
        loss.reduction is Reduction.ROOT and not has_outputs
    ):
        return None
    return next(
        str(base.name)
        for base in type(loss).__mro__
        if getattr(base, "reduction", None) is Reduction.MEAN and hasattr(base, "name")
    )


def require_direction(loss: Loss) -> None:
    if loss.ideal_is_between:
        problem = f"{loss.name} should be neither high nor low, so it cannot tell which is better."
        raise Fault.BAD_LOSS(problem, "Use interval-score, which weighs width against misses.")


def why_no_interval(loss: Loss, task: Task) -> InputError | None:
    """Return the refusal of a loss that has no interval, if this one has none."""
    instead = mean_in_place_of(loss, task)
    if instead is None or (isinstance(loss, Metric) and loss.has_interval):
        return None
    of_what = " of several outputs" if loss.reduction is Reduction.ROOT else ""
    return Fault.NO_INTERVAL(f"{loss.name}{of_what} has no interval.", f"Use --loss {instead}.")


def require_groups_of_rows(plan: Plan) -> None:
    """Refuse intervals for groups that split a row."""
    if plan.has_positions and not all(grouping.parts for grouping in plan.groups):
        problem = "an interval is over rows, and a row holds positions of several classes."
        raise Fault.NO_INTERVAL(problem, "rank --by target shows each class's values.")


def require_weight(run: Run) -> None:
    """Refuse weights whose squares would round to 0."""
    if run.weight < LEAST_WEIGHT:
        problem = f"the weights sum to less than {LEAST_WEIGHT:g}, too little for an interval."
        raise Fault.NO_INTERVAL(
            problem, "Multiply them all by one factor, which changes no result."
        )


class Gap(NamedTuple):
    """Two models' values in each group, and the estimate of the second less the first."""

    a: Floats
    b: Floats
    estimate: Estimate
    reduction: Reduction  # that turns the estimated means into the values

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, trial: Trial, a: int, b: int) -> Self:
        """Return the gap between two of a trial's models."""
        return cls(trial.values[a], trial.values[b], trial.between(a, b), trial.reduction)

    @np.errstate(all="ignore")
    def p_worse_than(self, limits: Floats, sign: int) -> Floats:
        """Return the one-sided p that B is worse than a limit at or beyond A's value."""
        a, b = self.a, self.b
        # The test is of the rows' mean, so the room up to the limit is put in those units.
        if self.reduction is Reduction.ROOT:
            room = limits**2 - a**2
        elif self.reduction is Reduction.EXPONENTIAL:
            room = np.log(limits / a)
        else:
            room = limits - a
        worsening = self.estimate if sign > 0 else self.estimate.negated()
        p = worsening.p_above(sign * room)
        # Equal differences have no spread, which would make even rounding significant.
        is_rounding = np.abs(b - limits) <= ROUNDING * np.abs(limits)
        p = np.where(is_rounding, np.maximum(p, 0.5), p)
        return np.select([np.isinf(b), np.isinf(a)], [0, 1], p)

    @np.errstate(all="ignore")
    def contrasts(self, sign: int, comparisons: int = 1) -> list[Contrast]:
        """Return a contrast for each group, as one of so many comparisons."""
        a, b = self.a, self.b
        mean, low, high, p = self.estimate.test(comparisons)
        if self.reduction is Reduction.ROOT:
            # b - a = (b² - a²) / (a + b), and the interval is scaled alike.
            mean, low, high = np.array([mean, low, high]) / np.where(a + b > 0, a + b, 1)
        elif self.reduction is Reduction.EXPONENTIAL:
            # The test is of the logarithms, and (b - a) / (ln b - ln a) scales it back.
            scale = a * np.where(mean, np.expm1(mean) / mean, 1)
            mean, low, high = np.array([mean, low, high]) * scale
        is_infinite = np.isinf(a) | np.isinf(b)
        if np.isinf(high[~is_infinite]).any():
            problem = "the losses are too large for an interval: their squares overflow."
            raise Fault.NO_INTERVAL(problem, "compute shows the worst rows of each model.")
        difference = np.where(is_infinite, b - a, mean)
        low, high, p = np.where(is_infinite, np.nan, [low, high, p])
        is_clear = ((low > 0) | (high < 0)) & (np.abs(difference) > ROUNDING * np.abs(a))
        is_clear |= np.isinf(difference)
        verdicts = np.where(is_clear, np.where(sign * difference < 0, "better", "worse"), "unclear")
        columns = (column.tolist() for column in (a, b, difference, low, high, p, verdicts))
        return [_contrast(*row) for row in zip(*columns, strict=True)]


def _contrast(
    a: float, b: float, difference: float, low: float, high: float, p: float, verdict: str
) -> Contrast:
    interval = None if math.isnan(low) else (low, high)
    return Contrast(optional(a), optional(b), optional(difference), interval, optional(p), verdict)


def cluster_count(estimates: Iterable[Estimate]) -> int | None:
    """Return how many clusters the first interval that has any is over."""
    counts = (each.clusters[0] for each in estimates if each.clustered_by[0])
    return next(map(int, counts), None)


def with_clustering(read: Read, estimates: Iterable[Estimate]) -> Read:
    """Add to how a run was read what the first interval with clusters is clustered on."""
    names = (each.clustered_by[0] for each in estimates)
    return replace(read, clustered_by=next(filter(None, names), None))


def _units(clustered_by: str | None) -> str:
    """Say what an interval is over, with a column's name in quotes."""
    if clustered_by is None:
        return "rows"
    column = clustered_by.removeprefix(BLOCKS_OF)
    return clustered_by.removesuffix(column) + quoted(column)


def interval_notes(run: Run, estimates: Mapping[str, Sequence[Estimate]]) -> Iterator[Note]:
    """Note what widens the intervals. Each label has an estimate in all, then one for each --by."""
    ways = {label: each[0].clustered_by[0] for label, each in estimates.items()}
    if len(set(ways.values())) > 1:
        each_way = listed(f"{_units(way)} for {label}" for label, way in ways.items())
        yield Remark.CLUSTERED_APART(f"The intervals are over {each_way}.")
    for whole, *grouped in estimates.values():
        if whole.effective_rows[0] < run.rows / 2:
            left = f"{whole.effective_rows[0]:.3g} of {counted(run.rows, 'row')}"
            message = f"A few heavy weights leave an effective {left}, so the interval is wider."
            yield Remark.HEAVY_WEIGHTS(message)
        for grouping, each in zip(run.job.plan.groups, grouped, strict=False):
            count = int((each.effective_rows > 0).sum())
            if count:
                groups = f"{counted(count, 'group')} of {grouping.title}"
                yield Remark.HEAVY_WEIGHTS(f"Uneven weights widen the interval in {groups}.")
        clusters = cluster_count([whole])
        if clusters is not None and clusters < FEW_CLUSTERS:
            effect = "there is no interval" if clusters == 1 else "the interval is rough"
            yield Remark.FEW_CLUSTERS(f"With only {counted(clusters, 'cluster')}, {effect}.")
