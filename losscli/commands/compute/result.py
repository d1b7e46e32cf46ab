"""The result of `compute`, and its report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field

from losscli.commands.common.parts import (
    SHOWN_GROUPS,
    Group,
    Row,
    brief_interval,
    groups_tables,
    histogram_bars,
    how_read,
    more_groups,
    reduction_caption,
    rows_table,
    spread_in_units,
    subject_of,
    table_of_rows,
    unit_of,
    value_in_words,
)
from losscli.commands.common.trends import trends
from losscli.core.errors import Fault, counted
from losscli.core.records import record
from losscli.output.report import Cell, Part, Report, Table, Text
from losscli.output.result import Result
from losscli.scoring.describe import Read
from losscli.scoring.fingerprint import Fingerprints
from losscli.stats.histogram import Bin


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


def _report(result: ComputeResult) -> Report:
    losses, read = result.losses, result.read
    with_rows = [loss for loss in losses if loss.max is not None]
    counts = result.rows, result.dropped, result.filtered, result.clusters, result.positions
    reading = how_read(read, *counts, result.samples)
    parts: list[Part] = [*_samples(with_rows, result)] if with_rows else []
    parts += groups_tables({loss.label: loss.groups for loss in losses}, read)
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
    aggregate = _aggregate(losses)
    # A page is read from its top, and a terminal from its end.
    return Report(
        result,
        [aggregate, *parts, Text(""), *reading],
        _main(result),
        [loss.value for loss in losses],
        subject=subject_of(read),
        screen=[*reading, *parts, aggregate],
        figures=[value_in_words(loss.title, loss.value, loss.interval) for loss in losses],
    )


def _samples(losses: Sequence[LossResult], result: ComputeResult) -> Iterator[Table]:
    if len(losses[0].worst) < (result.samples or result.rows):
        for loss in (loss for loss in losses if loss.worst):
            title = f"Worst {counted(len(loss.worst), unit_of(result.read))} by {loss.label}"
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
