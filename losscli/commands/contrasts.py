"""One model against another: the difference, its interval and the verdict."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from losscli.core.errors import Fault, counted
from losscli.core.inputs import Floats
from losscli.core.names import is_id_name
from losscli.core.notes import Note, Remark
from losscli.losses.base import Loss, Reduction
from losscli.losses.metric import Metric
from losscli.output.report import optional
from losscli.scoring.accumulators import Value
from losscli.scoring.differences import Differences, Pair
from losscli.scoring.plan import Plan
from losscli.scoring.run import Run
from losscli.stats.paired import FEW_CLUSTERS, LEAST_WEIGHT, PairedTest
from losscli.tables.head import Column
from losscli.tables.selection import choosing
from losscli.tasks.base import Task

# A difference below this share of the losses is rounding, as from summing in another order.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Contrast:
    """`difference` is b - a, and `verdict` says whether B is better, worse, or it is unclear."""

    a: float | None
    b: float | None
    difference: float | None
    interval: tuple[float, float] | None
    p: float | None
    verdict: str


def mean_in_place_of(loss: Loss, task: Task) -> str | None:
    """Return the loss to use instead, where this one is no mean over rows and so has no test."""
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


def require_weight(differences: Differences) -> None:
    if differences.weighted.weight[0, 0] < LEAST_WEIGHT:
        problem = f"the weights sum to less than {LEAST_WEIGHT:g}, too little for an interval."
        raise Fault.NO_INTERVAL(
            problem, "Multiply them all by one factor, which changes no result."
        )


@np.errstate(all="ignore")
def contrasts_within(pair: Pair, sign: int) -> list[Contrast]:
    return contrasts_of(pair.a, pair.b, pair.difference.finish(), sign)


def values_within(pair: Pair) -> tuple[Floats, Floats]:
    """Return A's value in each group, and B's."""
    return pair.a.finish().mean(axis=1), pair.b.finish().mean(axis=1)


@np.errstate(all="ignore")
def p_worse_than(pair: Pair, limits: Floats, sign: int) -> Floats:
    """Return for each group the one-sided p that B is worse than a limit at or beyond A's value."""
    a, b = values_within(pair)
    # The test is of the rows' mean, so the room up to the limit is put in those units.
    if pair.a.reduction is Reduction.ROOT:
        room = limits**2 - a**2
    elif pair.a.reduction is Reduction.EXPONENTIAL:
        room = np.log(limits / a)
    else:
        room = limits - a
    p = pair.difference.p_above(sign * room, sign)
    # Equal differences have no spread, which would make even rounding significant.
    is_rounding = np.abs(b - limits) <= ROUNDING * np.abs(limits)
    p = np.where(is_rounding, np.maximum(p, 0.5), p)
    return np.select([np.isinf(b), np.isinf(a)], [0, 1], p)


@np.errstate(all="ignore")
def contrasts_of(first: Value, second: Value, test: PairedTest, sign: int) -> list[Contrast]:
    """Return a contrast for each group."""
    a, b = first.finish().mean(axis=1), second.finish().mean(axis=1)
    mean, low, high, p = test
    if first.reduction is Reduction.ROOT:
        # b - a = (b² - a²) / (a + b), and the interval is scaled alike.
        mean, low, high = np.array([mean, low, high]) / np.where(a + b > 0, a + b, 1)
    elif first.reduction is Reduction.EXPONENTIAL:
        # The test is of the logarithms, and (b - a) / (ln b - ln a) scales it back.
        mean, low, high = np.array([mean, low, high]) * a * np.where(mean, np.expm1(mean) / mean, 1)
    is_infinite = np.isinf(a) | np.isinf(b)
    if np.isinf(high[~is_infinite]).any():
        problem = "the losses are too large for an interval: their squares overflow."
        raise Fault.NO_INTERVAL(problem, "compute shows the worst rows of each model.")
    difference = np.where(is_infinite, b - a, mean)
    low, high, p = np.where(is_infinite, np.nan, [low, high, p])
    is_clear = ((low > 0) | (high < 0)) & (np.abs(difference) > ROUNDING * np.abs(a))
    is_clear |= np.isinf(difference)
    verdicts = np.where(is_clear, np.where(sign * difference < 0, "better", "worse"), "unclear")
    columns = (a, b, difference, low, high, p, verdicts)
    return [_contrast(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def _contrast(
    a: float, b: float, difference: float, low: float, high: float, p: float, verdict: str
) -> Contrast:
    interval = None if math.isnan(low) else (low, high)
    return Contrast(optional(a), optional(b), optional(difference), interval, optional(p), verdict)


def brief(number: float | None) -> float | None:
    """Round what has no more than three telling digits, as a p-value has."""
    return None if number is None else float(f"{number:.3g}")


def cluster_count(differences: Differences | None) -> int | None:
    counts = differences.cluster_counts if differences else None
    return None if counts is None else int(counts[0])


def interval_notes(run: Run, whole: Differences, grouped: Sequence[Differences]) -> Iterator[Note]:
    plan = run.job.plan
    if whole.is_widened[0]:
        left = f"{whole.effective_rows[0]:.3g} of {counted(int(whole.rows[0, 0]), 'row')}"
        message = f"A few heavy weights leave an effective {left}, so the interval is wider."
        yield Remark.HEAVY_WEIGHTS(message)
    for grouping, each in zip(plan.groups, grouped, strict=False):
        count = int(each.is_widened.sum())
        if count:
            groups = f"{counted(count, 'group')} of {grouping.title}"
            yield Remark.HEAVY_WEIGHTS(f"A few heavy weights widen the interval in {groups}.")
    clusters = cluster_count(whole)
    if clusters is None:
        if plan.options.repeat_ids or any(task.repeats_targets for task in plan.tasks.values()):
            message = "Rows that share a target go together, so the interval is too narrow"
            yield Remark.REPEATED_ID(f"{message}: name what identifies it with --cluster.")
            return
        for column in _repeating_ids(plan)[:1]:
            option = choosing("--cluster", [column])
            message = f"{column.title} repeats. If its rows go together, the interval is too narrow"
            yield Remark.REPEATED_ID(f"{message}: add {option}.")
    elif clusters < FEW_CLUSTERS:
        effect = "there is no interval" if clusters == 1 else "the interval is rough"
        yield Remark.FEW_CLUSTERS(f"With only {counted(clusters, 'cluster')}, {effect}.")


def _repeating_ids(plan: Plan) -> list[Column]:
    """Those with the most values come first, as a `run_id` may have but one."""
    scored = {c for task in plan.tasks.values() for f in task.fields for c in f.columns}
    found = (
        column
        for head in (plan.target_head, plan.heads[0])
        for column in head.columns
        if is_id_name(column.name) and column not in scored
        if len(set(column.present)) < len(column.present)
    )
    return sorted(found, key=lambda column: -len(set(column.present)))
