"""Is model B better than model A on the same rows, and how surely?"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from losscli.core import arrays
from losscli.core.errors import InputError
from losscli.engine.compute import output_values, resolved_params, worst_first
from losscli.engine.describe import Cell, Read, describe, id_of, target_of
from losscli.engine.results import Result, optional
from losscli.engine.run import Run
from losscli.losses.base import Reduction
from losscli.stats.paired import LEAST_WEIGHT, paired_test

# A difference below this share of the losses is rounding, as from summing in another order.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Change:
    row: int
    id: str | None
    target: Cell
    a: float
    b: float


@dataclass(frozen=True)
class Contrast:
    """`difference` is b - a, and `verdict` says whether B is better, worse, or it is unclear."""

    a: float | None
    b: float | None
    difference: float | None
    interval: tuple[float, float] | None
    p: float | None
    verdict: str


@dataclass(frozen=True)
class GroupContrast(Contrast):
    column: str
    key: str
    rows: int


@dataclass(frozen=True)
class LossContrast(Contrast):
    name: str
    spec: str
    label: str
    params: Mapping[str, float | str]
    per_sample: str
    regressed: tuple[Change, ...]
    improved: tuple[Change, ...]
    groups: tuple[GroupContrast, ...]


@dataclass(frozen=True)
class Compared(Result):
    command = "compare"

    rows: int
    dropped: int
    read: Read
    losses: tuple[LossContrast, ...]


def compared(run: Run) -> Compared:
    if run.summary.breakdowns[0].moments["difference", 0].weight[0, 0] < LEAST_WEIGHT:
        problem = f"the weights sum to less than {LEAST_WEIGHT:g}, too little for an interval."
        raise InputError(problem, "Multiply them all by one factor, which changes no result.")
    with np.errstate(all="ignore"):
        losses = tuple(_loss_contrast(run, number) for number in range(len(run.job.measures)))
    return Compared(run.summary.rows, run.dropped, describe(run.job.plan), losses, notes=run.notes)


def _loss_contrast(run: Run, number: int) -> LossContrast:
    measure = run.job.measures[number]
    return LossContrast(
        **vars(_contrasts(run, number, 0)[0]),
        name=measure.loss.name,
        spec=measure.spec,
        label=measure.label,
        params=resolved_params(measure),
        per_sample=measure.loss.per_sample_name or measure.label,
        regressed=_changes(run, "regressed", number),
        improved=_changes(run, "improved", number),
        groups=tuple(g for by in range(len(run.job.plan.groups)) for g in _groups(run, number, by)),
    )


def _contrasts(run: Run, number: int, position: int) -> list[Contrast]:
    """Return a contrast for each group of one breakdown."""
    breakdown, models = run.summary.breakdowns[position], run.job.wanted.contrast or ()
    a, b = (output_values(run, model, number, position).mean(axis=1) for model in models)
    weighted = breakdown.moments["difference", number]
    square_weighted = breakdown.moments.get(("difference under w²", number), weighted)
    mean, half_width, p = paired_test(weighted, square_weighted, breakdown.counts[:, 1])
    if run.job.measures[number].loss.reduction is Reduction.ROOT:
        # b - a = (b² - a²) / (a + b), and the interval is scaled alike.
        total = np.where(a + b > 0, a + b, 1)
        mean, half_width = mean / total, half_width / total
    is_infinite = np.isinf(a) | np.isinf(b)
    if np.isinf(half_width[~is_infinite]).any():
        problem = "the losses are too large for an interval: their squares overflow."
        raise InputError(problem, "compute shows the worst rows of each model.")
    difference = np.where(is_infinite, b - a, mean)
    half_width, p = np.where(is_infinite, np.nan, [half_width, p])
    is_clear = np.abs(difference) > np.maximum(half_width, ROUNDING * np.abs(a))
    is_clear |= np.isinf(difference)
    verdicts = np.where(is_clear, np.where(difference < 0, "better", "worse"), "unclear")
    columns = (a, b, difference, difference - half_width, difference + half_width, p, verdicts)
    return [_contrast(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def _contrast(
    a: float, b: float, difference: float, low: float, high: float, p: float, verdict: str
) -> Contrast:
    interval = None if math.isnan(low) else (low, high)
    return Contrast(optional(a), optional(b), optional(difference), interval, optional(p), verdict)


def _groups(run: Run, number: int, by: int) -> list[GroupContrast]:
    breakdown, column = run.summary.breakdowns[by + 1], run.job.plan.groups[by].option
    contrasts = _contrasts(run, number, by + 1)
    order = worst_first(np.array([c.difference for c in contrasts], float), breakdown.keys)
    keys = arrays.take(breakdown.keys, order).to_pylist()
    return [
        GroupContrast(
            **vars(contrasts[i]), column=column, key=key, rows=int(breakdown.counts[i, 0])
        )
        for i, key in zip(order.tolist(), keys, strict=True)
    ]


def _changes(run: Run, direction: str, number: int) -> tuple[Change, ...]:
    entries = run.summary.rankings[direction, number][: run.job.wanted.shown(run.summary.rows)]
    return tuple(
        Change(
            entry.row,
            id_of(entry),
            target_of(entry, run.job.plan),
            *(
                float(entry.losses[m, number][entry.position])
                for m in run.job.wanted.contrast or ()
            ),
        )
        for entry in entries
    )
