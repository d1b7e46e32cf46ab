"""The report of `compute`."""

from collections.abc import Iterator, Sequence

from losscli.core.errors import counted
from losscli.engine.compute import Computed, LossResult
from losscli.report import common
from losscli.report.model import Cell, Part, Report, Table


def report(result: Computed) -> Report:
    losses = result.losses
    parts: list[Part] = [*common.how_read(result.read, result.rows, result.dropped)]
    parts += _samples(result)
    for loss in losses:
        parts += common.groups_tables(loss.label, loss.groups)
        if loss.outputs:
            cells = [(output.name, output.value) for output in loss.outputs]
            parts.append(Table(f"{loss.label} by output", ("output", loss.label), cells))
        if loss.histogram:
            parts.append(common.histogram(loss.per_sample, loss.histogram))
    if losses[0].quantiles:
        levels: list[Sequence[Cell]] = [
            (level, *(loss.quantiles[level] for loss in losses)) for level in losses[0].quantiles
        ]
        parts.append(Table("Quantiles", ("level", *(loss.per_sample for loss in losses)), levels))
    parts.append(_aggregate(losses))
    return Report(result, parts, _main(result), values=[loss.value for loss in losses])


def _samples(result: Computed) -> Iterator[Table]:
    losses = result.losses
    if len(losses[0].worst) < result.rows:
        for loss in (loss for loss in losses if loss.worst):
            title = f"Worst {counted(len(loss.worst), 'row')}"
            yield common.rows_table(title, loss.per_sample, loss.worst)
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
        (common.named_with_k(loss.label, loss.params), loss.value, loss.std, loss.min, loss.max)
        for loss in losses
    ]
    others = [loss for loss in losses if loss.reduction != "mean"]
    caption = " ".join(
        f"{loss.label} is the {loss.reduction} {loss.per_sample}, which std, min and max describe."
        for loss in others
    )
    columns = ("loss", "value" if others else "mean", "std", "min", "max")
    return Table("Aggregate", columns, cells, caption or None)


def _main(result: Computed) -> Table:
    """One row a loss and, with --by, one for each of its groups."""
    columns = ["loss", "value", "rows", "sum", "std", "min", "max", "column", "key"]
    cells: list[Sequence[Cell]] = []
    for loss in result.losses:
        spread = (loss.sum, loss.std, loss.min, loss.max)
        cells.append((loss.label, loss.value, result.rows, *spread, None, None))
        cells += [(loss.label, g.value, g.rows, *[None] * 4, g.column, g.key) for g in loss.groups]
    width = len(columns) if result.losses[0].groups else -2
    return Table(None, columns[:width], [row[:width] for row in cells])
