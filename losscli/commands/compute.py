"""`compute` and `per_sample`: how large is the loss, and where?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING, Annotated, NamedTuple, Self

import numpy as np
import pyarrow as pa

from losscli.commands.common import shared
from losscli.commands.common.parts import (
    SHOWN_GROUPS,
    Group,
    Row,
    brief_interval,
    described,
    groups_tables,
    hidden_groups,
    histogram_bars,
    how_read,
    more_groups,
    reduction_caption,
    rows_kept,
    rows_shown,
    rows_table,
    spread_in_units,
    subject_of,
    table_of_rows,
)
from losscli.commands.common.shared import InputKeywords, measures, per_sample_sink, read_options
from losscli.commands.common.trends import trends
from losscli.commands.common.verbs import stated_options, verb
from losscli.core.errors import Fault, counted, listed
from losscli.core.keywords import (
    Section,
    comma_separated,
    flag,
    number,
)
from losscli.core.notes import Note, Remark, refuse_doubts
from losscli.core.records import record
from losscli.losses import registry
from losscli.losses.base import spelled
from losscli.losses.measure import Measure
from losscli.losses.metric import Figures, Metric
from losscli.output.demand import wants_json, wants_rows
from losscli.output.report import Cell, Part, Report, Table, optional
from losscli.output.result import Result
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
from losscli.scoring.describe import Read, prediction_of
from losscli.scoring.fingerprint import Fingerprint, Fingerprints
from losscli.scoring.fold import RowSink
from losscli.scoring.job import Job
from losscli.scoring.request import Model, Request
from losscli.scoring.run import Run, execute
from losscli.scoring.scored import Scored
from losscli.stats.histogram import Bin
from losscli.tables.head import Column

if TYPE_CHECKING:
    import pandas as pd

_Gradient = Annotated[
    bool, flag("Add each row's gradient to the per-sample columns.", Section.OUTPUT)
]


@record
class Output:
    name: str
    value: float


@record
class LossResult:
    """`value` is the loss. The other figures are of the per-sample values, `per_sample` by name.

    A score of all the rows together has none of those. `positive` is the class that it speaks of.
    """

    name: str
    spec: str
    label: str
    params: Mapping[str, float | str]
    reduction: str
    per_sample: str
    value: float
    sum: float | None = None
    std: float | None = None
    min: float | None = None
    max: float | None = None
    worst: tuple[Row, ...] = ()
    groups: tuple[Group, ...] = ()
    outputs: tuple[Output, ...] = ()
    quantiles: Mapping[str, float] = field(default_factory=dict)
    histogram: tuple[Bin, ...] = ()
    higher_is_better: bool | None = False  # None where neither direction is
    positive: str | None = None
    is_plugin: bool = False
    interval: tuple[float, float] | None = None  # with --interval
    title: Cell = field(default=None, repr=False)
    # Whether the rows' std, min and max say more than their mean. Of 0 and 1, they do not.
    has_spread: bool = field(default=False, repr=False)


@record
class ComputeResult(Result):
    """Has `value`, `rows`, `dropped`, `losses` and `notes`, as the JSON does."""

    command = "compute"

    rows: int
    dropped: int
    read: Read
    losses: tuple[LossResult, ...]
    filtered: int = 0
    fingerprint: str | None = None  # of the targets
    positions: int | None = None
    samples: int | None = None  # that --per made of the rows
    fingerprints: Fingerprints | None = None
    clusters: int | None = None

    @property
    def value(self) -> float:
        """The value of the only loss."""
        if len(self.losses) > 1:
            hint = "Each of .losses has its own .value."
            raise Fault.BAD_OPTION("there are several losses.", hint)
        return self.losses[0].value

    def _report(self) -> Report:
        return _report(self)


@verb
def compute(
    *,
    predictions: shared.Predictions,
    targets: shared.Targets = None,
    loss: shared.DefaultSpecs = (),
    interval: Annotated[bool, flag("Show each value's 95% interval.", Section.OUTPUT)] = False,
    cluster: shared.Cluster = None,
    worst: shared.Worst = None,
    quantiles: shared.Levels = None,
    histogram: shared.Charted = False,
    per_sample: shared.PerSample = None,
    gradient: _Gradient = False,
    scheduler: shared.Scheduler = None,
    **keywords: InputKeywords,
) -> ComputeResult:
    """Score predictions against targets. Raises `InputError` where no right number can be given.

    >>> losscli.compute(predictions=[1, 5], targets=[1, 2], loss="mse").value
    4.5
    """
    options = read_options(keywords, cluster=cluster)
    detail = Detail.of(worst if wants_rows() else 0, quantiles, histogram)
    if cluster and not interval:
        raise Fault.BAD_OPTION("--cluster applies to --interval, which is not given.")
    if gradient and per_sample is None:
        raise Fault.BAD_OPTION(
            "--gradient adds columns to --per-sample, which is not given.",
            "Add --per-sample - to print them, or see one row's with losscli explain --gradient.",
        )
    models, asked = [Model("predictions", predictions)], measures(loss, has_default=True)
    request = Request(models, targets, asked, options, scheduler, has_intervals=interval)
    with per_sample_sink(per_sample) as sink:
        job = _job(request, gradient)
        if detail.levels or detail.histogram:
            job.require_rows("distribution to show")
        if wants_json():
            detail = replace(detail, fingerprinted_ids=job.plan.matching.shown_id)
        if interval:
            return _with_intervals(job, detail, sink)
        return detail.result(*execute(job, detail.keep, sink))


def _job(request: Request, has_gradients: bool) -> Job:
    job = Job.of(request)
    if not has_gradients:
        return job
    from losscli.scoring.gradients import with_gradients

    return with_gradients(job)


def _with_intervals(job: Job, detail: "Detail", sink: RowSink | None) -> ComputeResult:
    from losscli.commands.common.contrasts import cluster_count, with_clustering
    from losscli.commands.common.intervals import Intervals

    intervals = Intervals.of(job)
    run, (totals, kept) = execute(job, lambda x: (detail.keep(x), intervals.keep(x)), sink)
    result, found = detail.result(run, totals), intervals.finish(run, totals.values, kept)

    def completed(position: int, loss: LossResult) -> LossResult:
        own = found.intervals.get(position, {})
        groups = (replace(each, interval=own.get((each.column, each.key))) for each in loss.groups)
        return replace(loss, interval=own.get(None), groups=tuple(groups))

    return replace(
        result,
        losses=tuple(starmap(completed, enumerate(result.losses))),
        read=with_clustering(result.read, found.estimates),
        clusters=cluster_count(found.estimates),
        notes=(*result.notes, *found.notes),
    )


@verb
def per_sample(
    *,
    predictions: shared.Predictions,
    targets: shared.Targets = None,
    loss: shared.DefaultSpecs = (),
    gradient: _Gradient = False,
    **keywords: InputKeywords,
) -> "pd.DataFrame":
    """Return every row's loss, in the order of `predictions`. `attrs["notes"]` has the notes.

    >>> losscli.per_sample(predictions=[1, 5], targets=[1, 2], loss="mse")["mse"].tolist()
    [0.0, 9.0]
    """
    from losscli.output.samples import Collected

    options, sink = read_options(keywords), Collected()
    models = [Model("predictions", predictions)]
    request = Request(models, targets, measures(loss, has_default=True), options, aggregates=False)
    run, _ = execute(_job(request, gradient), lambda scored: (), sink)
    if keywords.get("strict"):
        refuse_doubts(run.notes, stated_options(keywords))
    frame: pd.DataFrame = pa.Table.from_batches(sink.batches).to_pandas()
    frame.attrs["notes"] = [{"code": note.code, "message": note.message} for note in run.notes]
    return frame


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


def _report(result: ComputeResult) -> Report:
    losses = result.losses
    with_rows = [loss for loss in losses if loss.max is not None]
    parts: list[Part] = [
        *how_read(
            result.read,
            result.rows,
            result.dropped,
            result.filtered,
            result.clusters,
            result.positions,
        )
    ]
    parts += _samples(with_rows, result) if with_rows else ()
    parts += groups_tables({loss.label: loss.groups for loss in losses})
    for loss in losses:
        line = [(group, group.value) for group in loss.groups]
        parts += trends(result.read, loss.label, {loss.label: line})
    parts += _outputs(losses, any(each.read_as != "numbers" for each in result.read.targets))
    parts += [histogram_bars(loss.per_sample, loss.histogram) for loss in losses if loss.histogram]
    if with_rows and with_rows[0].quantiles:
        levels: list[Sequence[Cell]] = [
            (level, *(loss.quantiles[level] for loss in with_rows))
            for level in with_rows[0].quantiles
        ]
        names = (loss.per_sample for loss in with_rows)
        parts.append(Table("Quantiles", ("level", *names), levels))
    parts.append(_aggregate(losses))
    values = [loss.value for loss in losses]
    return Report(result, parts, _main(result), values, subject=subject_of(result.read))


def _samples(losses: Sequence[LossResult], result: ComputeResult) -> Iterator[Table]:
    unit = "sample" if result.samples else "row"
    if len(losses[0].worst) < (result.samples or result.rows):
        for loss in (loss for loss in losses if loss.worst):
            title = f"Worst {counted(len(loss.worst), unit)} by {loss.label}"
            yield rows_table(title, loss.per_sample, loss.worst)
        return
    in_order = [sorted(loss.worst, key=lambda row: row.row) for loss in losses]
    columns = ("predicted", *(loss.per_sample for loss in losses))
    cells = [(x[0].prediction, *(row.loss for row in x)) for x in zip(*in_order, strict=True)]
    yield table_of_rows("Per sample", in_order[0], columns, cells)


def _outputs(losses: Sequence[LossResult], has_classes: bool) -> Iterator[Table]:
    """Losses with the same outputs, or scores with the same classes, share a table."""
    alike: dict[tuple[str, ...], list[LossResult]] = {}
    for loss in (loss for loss in losses if loss.outputs):
        alike.setdefault(tuple(output.name for output in loss.outputs), []).append(loss)
    for names, found in alike.items():
        kind = "class" if found[0].max is None and has_classes else "output"
        cells = list(zip(names, *([o.value for o in loss.outputs] for loss in found), strict=True))
        title = f"{found[0].label} by {kind}" if len(found) == 1 else f"By {kind}"
        shown, more = (
            (cells, None) if kind == "output" else (cells[:SHOWN_GROUPS], more_groups(len(cells)))
        )
        yield Table(title, (kind, *(loss.label for loss in found)), shown, more)


def _aggregate(losses: Sequence[LossResult]) -> Table:
    others = [loss for loss in losses if loss.reduction != "mean"]
    caption = " ".join(
        reduction_caption(loss.label, loss.reduction, loss.per_sample)
        for loss in others
        if loss.max is not None
    )
    columns = ["loss", "value" if others else "mean"]
    cells: list[list[Cell]] = [[x.title, x.value] for x in losses]
    if any(loss.interval for loss in losses):
        columns.append("95% CI")
        for row, loss in zip(cells, losses, strict=True):
            row.append(brief_interval(loss.interval))
    elif any(loss.has_spread for loss in losses):
        columns += ["std", "min", "max"]
        for row, loss in zip(cells, losses, strict=True):
            spread = spread_in_units(loss.reduction, loss.std, loss.min, loss.max)
            row += spread if loss.has_spread else [None] * len(spread)
        return Table("Aggregate", columns, cells, caption or None)
    return Table("Aggregate", columns, cells)


def _main(result: ComputeResult) -> Table:
    """Return one row a loss and, with --by, one for each of its groups."""
    columns = ["loss", "value", "rows", "sum", "std", "min", "max"]
    if result.losses[0].groups:
        columns += ["column", "key"]
    if any(loss.interval for loss in result.losses):
        columns += ["low", "high"]
    rows: list[dict[str, Cell]] = []
    for loss in result.losses:
        spread = {"sum": loss.sum, "std": loss.std, "min": loss.min, "max": loss.max}
        rows.append({"rows": result.rows, **_figures(loss.label, loss), **spread})
        rows += [
            {"rows": g.rows, **_figures(loss.label, g), "column": g.column, "key": g.key}
            for g in loss.groups
        ]
    return Table(None, columns, [list(map(row.get, columns)) for row in rows])


def _figures(label: str, found: LossResult | Group) -> dict[str, Cell]:
    low, high = found.interval or (None, None)
    return {"loss": label, "value": found.value, "low": low, "high": high}
