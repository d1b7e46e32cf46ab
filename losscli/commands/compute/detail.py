"""What `compute` keeps of the rows, and how that becomes its result."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from losscli.commands.common import shared
from losscli.commands.common.parts import (
    Group,
    Row,
    described,
    hidden_groups,
    rows_kept,
    rows_shown,
)
from losscli.commands.compute.result import ComputeResult, LossResult, Output
from losscli.core.errors import Fault, counted, listed
from losscli.core.keywords import (
    comma_separated,
    number,
)
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.losses import registry
from losscli.losses.base import spelled
from losscli.losses.measure import Measure
from losscli.losses.metric import Figures, Metric
from losscli.output.report import optional
from losscli.scoring.accumulators import (
    ExactQuantiles,
    Extremes,
    Grouped,
    Histogram,
    Pooled,
    Top,
    Value,
    figures_of,
    values_of,
)
from losscli.scoring.describe import prediction_of
from losscli.scoring.fingerprint import Fingerprint
from losscli.scoring.run import Run
from losscli.scoring.scored import Scored
from losscli.tables.head import Column


class Distribution(NamedTuple):
    """What is kept of one loss's rows, beyond their moments."""

    worst: Top
    extremes: Extremes
    quantiles: ExactQuantiles
    histogram: Histogram | None


class Totals(NamedTuple):
    values: tuple[
        Grouped[tuple[Value | Pooled, ...]], ...
    ]  # of each loss: in all, then by each --by
    distributions: dict[int, Distribution]  # by the position of a loss that has rows
    fingerprint: Fingerprint | None


@record
class Detail:
    """What to keep and report of the first model, beyond its values."""

    worst: int | None = None
    levels: tuple[float, ...] = ()
    histogram: bool = False
    fingerprinted_ids: tuple[Column, ...] | None = None  # None where nothing is to be hashed

    @classmethod
    def of(cls, worst: int | None, quantiles: shared.Levels, histogram: bool) -> Self:
        levels = tuple(number(level, "--quantiles") for level in comma_separated(quantiles))
        if not all(0 <= level <= 1 for level in levels):
            raise Fault.BAD_OPTION("--quantiles takes numbers from 0 to 1, as in 0.5,0.99.")
        return cls(worst, levels, histogram)

    def keep(self, scored: Scored) -> Totals:
        ids = self.fingerprinted_ids
        return Totals(
            Grouped.each(scored.batch, partial(values_of, scored, 0)),
            {
                number: Distribution(
                    Top.of(scored, losses.badness, rows_kept(self.worst)),
                    Extremes.of(losses.rows),
                    ExactQuantiles.of(losses.rows, self.levels),
                    Histogram.of(losses.rows) if self.histogram else None,
                )
                for number, losses in scored.of(0).items()
            },
            None if ids is None else Fingerprint.of(scored, ids),
        )

    @np.errstate(all="ignore")
    def result(self, run: Run, totals: Totals) -> ComputeResult:
        notes = [*run.notes, *hidden_groups(run.job.plan, totals.values[1:])]
        losses = [
            self._with_rows(loss_result(run, totals.values, 0, i, notes), run, totals, i)
            for i in range(len(run.job.measures))
        ]
        fingerprints = totals.fingerprint.finish() if totals.fingerprint else None
        if fingerprints and run.job.plan.history:
            fingerprints = replace(fingerprints, history=run.job.plan.history.fingerprint)
        return ComputeResult(
            rows=run.rows,
            dropped=run.dropped,
            read=run.read,
            losses=tuple(losses),
            filtered=run.filtered,
            fingerprint=fingerprints.targets if fingerprints else None,
            positions=run.positions,
            samples=run.samples,
            fingerprints=fingerprints,
            notes=tuple(notes),
        )

    def _with_rows(self, loss: LossResult, run: Run, totals: Totals, position: int) -> LossResult:
        value = totals.values[0].kept[position]
        if isinstance(value, Pooled):
            return loss
        plan, key = run.job.plan, (0, position)
        kept = totals.distributions[position]
        least, greatest = kept.extremes.finish()
        return replace(
            loss,
            sum=float(value.rows.mean[0, 0] * value.rows.weight[0, 0]),
            std=optional(value.rows.std[0, 0]),
            min=least,
            max=greatest,
            has_spread=not run.job.measures[position].loss.counts_errors,
            worst=tuple(
                Row(
                    *run.identify(e),
                    prediction_of(e, plan, key),
                    e.loss(0, position),
                    **run.beside(e),
                )
                for e in kept.worst.finish()[: rows_shown(self.worst, run.samples or run.rows)]
            ),
            quantiles=dict(zip(map(spelled, self.levels), kept.quantiles.finish(), strict=True)),
            histogram=tuple(kept.histogram.finish() if kept.histogram else ()),
        )


def loss_result(
    run: Run,
    values: Sequence[Grouped[tuple[Value | Pooled, ...]]],
    model: int,
    position: int,
    notes: list[Note],
) -> LossResult:
    """Return one model's value under one measure, in all and by group."""
    plan, measure = run.job.plan, run.job.measures[position]
    loss, task = measure.loss, plan.tasks[model, position]
    whole, *by_group = (figures_of(each.kept[position], task.names) for each in values)
    if isinstance(loss, Metric) and math.isnan(whole.values[0]):
        raise loss.does_not_exist((task.targets or task.predictions).place)
    notes += _lacking_classes(measure, whole, "")
    groups = []
    for grouping, grouped, figures in zip(plan.groups, values[1:], by_group, strict=False):
        found = grouped.arranged(grouping, measure.sign * figures.values, plan.options)
        own = [Group(grouping.option, k, rows, optional(figures.values[i])) for i, k, rows in found]
        notes += _lacking_classes(measure, figures, f" in some groups of {grouping.title}")
        if isinstance(loss, Metric) and (lacking := sum(g.value is None for g in own)):
            where = f"{counted(lacking, 'group')} of {grouping.title}"
            message = f"{measure.label} does not exist in {where}: it needs {loss.needs}."
            notes.append(Remark.NO_SCORE(message))
        groups += own
    params = {**measure.params, **whole.params}
    return LossResult(
        name=loss.name,
        spec=measure.spec,
        label=measure.label,
        params=params,
        title=described(measure, params, whole.positive),
        reduction=loss.reduction.value,
        per_sample=measure.figure,
        value=float(whole.values[0]),
        groups=tuple(groups),
        outputs=tuple(map(Output, whole.outputs, whole.outputs.values())),
        higher_is_better=None if loss.ideal_is_between else loss.higher_is_better,
        positive=whole.positive,
        is_plugin=not registry.is_built_in(type(loss)),
    )


def _lacking_classes(measure: Measure, figures: Figures, where: str) -> Iterator[Note]:
    classes = listed(figures.taken_as_zero)
    if classes:
        yield Remark.ZERO_RATIO(f"{measure.label} is 0/0{where} for class {classes}: it counts 0.")
    labels = listed(figures.left_out)
    if labels:
        lack = f"{measure.label} does not exist{where} for label {labels}"
        yield Remark.NO_SCORE(f"{lack}, whose targets have one class: the mean leaves it out.")
