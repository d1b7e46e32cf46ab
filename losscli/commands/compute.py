"""`compute` and `per_sample`: how large is the loss, and where?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self, Unpack

import numpy as np
import pyarrow as pa

from losscli.commands import shared
from losscli.commands.keywords import comma_separated, number, verb
from losscli.commands.parts import (
    Group,
    Row,
    groups_tables,
    histogram_bars,
    how_read,
    named_with_k,
    rows_kept,
    rows_shown,
    rows_table,
)
from losscli.commands.shared import InputKeywords, measures, per_sample_sink, read_options
from losscli.core.errors import Fault, counted
from losscli.infer.options import Model
from losscli.losses.base import spelled
from losscli.output.report import Cell, Part, Report, Result, Table, optional
from losscli.scoring.accumulators import Extremes, Grouped, Histogram, Quantiles, Top, Value
from losscli.scoring.describe import Read, prediction_of
from losscli.scoring.job import Job, Request, Scored
from losscli.scoring.run import Run, execute
from losscli.stats.histogram import Bin

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Output:
    name: str
    value: float


@dataclass(frozen=True)
class LossResult:
    """`value` is the loss. The other figures are of the per-sample values, `per_sample` by name."""

    name: str
    spec: str
    label: str
    params: Mapping[str, float | str]
    reduction: str
    per_sample: str
    value: float
    sum: float
    std: float | None
    min: float
    max: float
    worst: tuple[Row, ...]
    groups: tuple[Group, ...]
    outputs: tuple[Output, ...]
    quantiles: Mapping[str, float]
    histogram: tuple[Bin, ...]


@dataclass(frozen=True)
class ComputeResult(Result):
    """Has `value`, `rows`, `dropped`, `losses` and `notes`, as the JSON does."""

    command = "compute"

    rows: int
    dropped: int
    read: Read
    losses: tuple[LossResult, ...]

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
    loss: shared.Specs,
    worst: shared.Worst = None,
    quantiles: shared.Levels = None,
    histogram: shared.Charted = False,
    per_sample: shared.PerSample = None,
    scheduler: shared.Scheduler = None,
    **keywords: Unpack[InputKeywords],
) -> ComputeResult:
    """Score predictions against targets. Raises `InputError` where no right number can be given.

    >>> losscli.compute(predictions=[1, 5], targets=[1, 2], loss="mse").value
    4.5
    """
    options, detail = read_options(keywords), Detail.of(worst, quantiles, histogram)
    models = [Model("predictions", predictions)]
    request = Request(models, targets, measures(loss), options, scheduler)
    with per_sample_sink(per_sample) as sink:
        return detail.result(*execute(Job.of(request), detail.keep, sink))


@verb
def per_sample(
    *,
    predictions: shared.Predictions,
    targets: shared.Targets = None,
    loss: shared.Specs,
    **keywords: Unpack[InputKeywords],
) -> "pd.DataFrame":
    """Return every row's loss, in the order of `predictions`. `attrs["notes"]` has the notes.

    >>> losscli.per_sample(predictions=[1, 5], targets=[1, 2], loss="mse")["mse"].tolist()
    [0.0, 9.0]
    """
    from losscli.output.samples import Collected

    options, sink = read_options(keywords), Collected()
    models = [Model("predictions", predictions)]
    request = Request(models, targets, measures(loss), options, aggregates=False)
    run, _ = execute(Job.of(request), lambda scored: (), sink)
    frame: pd.DataFrame = pa.Table.from_batches(sink.batches).to_pandas()
    frame.attrs["notes"] = [vars(note) for note in run.notes]
    return frame


class Distribution(NamedTuple):
    """What is kept of one loss's rows, beyond their moments."""

    worst: Top
    extremes: Extremes
    quantiles: Quantiles
    histogram: Histogram | None


class Totals(NamedTuple):
    values: tuple[Grouped[tuple[Value, ...]], ...]  # of each loss: in all, then by each --by
    distributions: tuple[Distribution, ...]


@dataclass(frozen=True)
class Detail:
    """What to keep and report of the first model, beyond its values."""

    worst: int | None = None
    levels: tuple[float, ...] = ()
    histogram: bool = False

    @classmethod
    def of(cls, worst: int | None, quantiles: shared.Levels, histogram: bool) -> Self:
        levels = tuple(number(level, "--quantiles") for level in comma_separated(quantiles))
        if not all(0 <= level <= 1 for level in levels):
            raise Fault.BAD_OPTION("--quantiles takes numbers from 0 to 1, as in 0.5,0.99.")
        return cls(worst, levels, histogram)

    def keep(self, scored: Scored) -> Totals:
        every = scored.of(0)
        return Totals(
            Grouped.each(scored.batch, lambda groups: tuple(Value.of(x, groups) for x in every)),
            tuple(
                Distribution(
                    Top.of(scored, losses.rows, rows_kept(self.worst)),
                    Extremes.of(losses.rows),
                    Quantiles.of(losses.rows, self.levels),
                    Histogram.of(losses.rows) if self.histogram else None,
                )
                for losses in every
            ),
        )

    @np.errstate(all="ignore")
    def result(self, run: Run, totals: Totals) -> ComputeResult:
        losses = tuple(self._loss(run, totals, i) for i in range(len(run.job.measures)))
        return ComputeResult(run.rows, run.dropped, run.read, losses, notes=run.notes)

    def _loss(self, run: Run, totals: Totals, position: int) -> LossResult:
        plan, measure = run.job.plan, run.job.measures[position]
        key, kept = (0, measure.loss.kind), totals.distributions[position]
        value = totals.values[0].kept[position]
        [outputs], (least, greatest) = value.finish(), kept.extremes.finish()
        groups = []
        for column, grouped in zip(plan.groups, totals.values[1:], strict=True):
            values = grouped.kept[position].finish().mean(axis=1)
            found = grouped.worst_first(values)
            groups += [Group(column.option, k, rows, optional(values[i])) for i, k, rows in found]
        return LossResult(
            name=measure.loss.name,
            spec=measure.spec,
            label=measure.label,
            params=measure.params,
            reduction=measure.loss.reduction.value,
            per_sample=measure.figure,
            value=float(outputs.mean()),
            sum=float(value.rows.mean[0, 0] * value.rows.weight[0, 0]),
            std=optional(value.rows.std[0, 0]),
            min=least,
            max=greatest,
            worst=tuple(
                Row(*run.identify(entry), prediction_of(entry, plan, key), entry.loss(0, position))
                for entry in kept.worst.finish()[: rows_shown(self.worst, run.rows)]
            ),
            groups=tuple(groups),
            outputs=tuple(
                map(Output, plan.readings[key].names, outputs.tolist()) if len(outputs) > 1 else ()
            ),
            quantiles=dict(zip(map(spelled, self.levels), kept.quantiles.finish(), strict=True)),
            histogram=tuple(kept.histogram.finish() if kept.histogram else ()),
        )


def _report(result: ComputeResult) -> Report:
    losses = result.losses
    parts: list[Part] = [*how_read(result.read, result.rows, result.dropped)]
    parts += _samples(result)
    for loss in losses:
        parts += groups_tables(loss.label, loss.groups)
        if loss.outputs:
            cells = [(output.name, output.value) for output in loss.outputs]
            parts.append(Table(f"{loss.label} by output", ("output", loss.label), cells))
        if loss.histogram:
            parts.append(histogram_bars(loss.per_sample, loss.histogram))
    if losses[0].quantiles:
        levels: list[Sequence[Cell]] = [
            (level, *(loss.quantiles[level] for loss in losses)) for level in losses[0].quantiles
        ]
        parts.append(Table("Quantiles", ("level", *(loss.per_sample for loss in losses)), levels))
    parts.append(_aggregate(losses))
    return Report(result, parts, _main(result), values=[loss.value for loss in losses])


def _samples(result: ComputeResult) -> Iterator[Table]:
    losses = result.losses
    if len(losses[0].worst) < result.rows:
        for loss in (loss for loss in losses if loss.worst):
            title = f"Worst {counted(len(loss.worst), 'row')}"
            yield rows_table(title, loss.per_sample, loss.worst)
        return
    in_order = [sorted(loss.worst, key=lambda row: row.row) for loss in losses]
    columns = ("row", "id", "target", "predicted", *(loss.per_sample for loss in losses))
    cells = [
        (first.row, first.id, first.target, first.prediction, first.loss, *(r.loss for r in rest))
        for first, *rest in zip(*in_order, strict=True)
    ]
    yield Table("Per sample", columns, cells).without_empty_columns()


def _aggregate(losses: Sequence[LossResult]) -> Table:
    cells = [
        (named_with_k(loss.label, loss.params), loss.value, loss.std, loss.min, loss.max)
        for loss in losses
    ]
    others = [loss for loss in losses if loss.reduction != "mean"]
    caption = " ".join(
        f"{loss.label} is the {loss.reduction} {loss.per_sample}, which std, min and max describe."
        for loss in others
    )
    columns = ("loss", "value" if others else "mean", "std", "min", "max")
    return Table("Aggregate", columns, cells, caption or None)


def _main(result: ComputeResult) -> Table:
    """One row a loss and, with --by, one for each of its groups."""
    columns = ["loss", "value", "rows", "sum", "std", "min", "max", "column", "key"]
    cells: list[Sequence[Cell]] = []
    for loss in result.losses:
        spread = (loss.sum, loss.std, loss.min, loss.max)
        cells.append((loss.label, loss.value, result.rows, *spread, None, None))
        cells += [(loss.label, g.value, g.rows, *[None] * 4, g.column, g.key) for g in loss.groups]
    width = len(columns) if result.losses[0].groups else -2
    return Table(None, columns[:width], [row[:width] for row in cells])
