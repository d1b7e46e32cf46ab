"""Read one log into curves, in the order in which they were trained."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from losscli.commands.curve import columns
from losscli.commands.curve.cells import Cells, read_cells
from losscli.commands.curve.columns import Metric
from losscli.commands.curve.opening import open_log
from losscli.core.errors import Fault, Note, Place, counted, listed
from losscli.core.inputs import Floats, Integers
from losscli.infer.options import ReadOptions
from losscli.stats.curves import Curve
from losscli.tables.head import Head


@dataclass(frozen=True)
class Log:
    file: str
    x_name: str
    curves: dict[Metric, Curve]
    notes: list[Note]


def read_log(path: str, x: str | None, y: str | None, options: ReadOptions) -> Log:
    table, notes = open_log(path, options)
    head = table.head
    if not head.rows:
        raise Fault.NO_ROWS("this log has no rows.", "", Place(head.file))
    along = columns.x_column(head, x)
    x_name = along.option if along else "row"
    metrics = columns.metrics(head, y, along)
    used = [metric.column for metric in metrics]
    cells = read_cells(table, along, used, columns.dividers(head, [along, *used]))
    has_number = np.array([np.isfinite(values).any() for values in cells.values])
    if not has_number.any():
        problem = f"there is no finite number in {listed(column.title for column in used)}."
        hint = "If it is all NaN, the run diverged at once. Choose other columns with --y."
        raise Fault.NO_ROWS(problem, hint, Place(head.file))
    # Validation may count its own steps, so the longest training curve tells the order.
    is_training = np.array([metric.role == "training" for metric in metrics]) & has_number
    leader = int(np.lexsort((cells.is_point.sum(axis=1), is_training))[-1])
    cells, order_notes = _in_order(cells, np.flatnonzero(cells.is_point[leader]), head.file, x_name)
    curves = {
        metric: Curve(cells.x[is_point], values[is_point])
        for metric, values, is_point in zip(metrics, cells.values, cells.is_point, strict=True)
    }
    notes += [*order_notes, *_doubts(head, cells, curves, is_chosen=y is not None)]
    kept = {metric: curves[metric] for metric, has in zip(metrics, has_number, strict=True) if has}
    return Log(head.file, x_name, kept, notes)


def _in_order(cells: Cells, rows: Integers, file: str, name: str) -> tuple[Cells, list[Note]]:
    """Deal with an x that goes backwards along `rows`, keeping every point."""
    x = cells.x[rows]
    back = np.flatnonzero(np.diff(x) < 0)
    if 3 * len(back) >= len(x) and len(np.unique(x)) == len(x):
        order = np.argsort(cells.x, kind="stable")
        values, is_point = cells.values[:, order], cells.is_point[:, order]
        note = Note("log-sorted", f"The rows of {file} were put in order of {name}.")
        return replace(cells, x=cells.x[order], values=values, is_point=is_point), [note]
    restarts = back[x[back + 1] <= x[0]]
    signs = []
    if cells.repeated_headers:
        signs.append(f"its header is repeated {counted(cells.repeated_headers, 'time')}")
    if len(restarts):
        times = counted(len(restarts), "time")
        signs.append(f"{name} starts again {times}, and was counted on from where it stopped")
        cells = replace(cells, x=_counted_on(cells.x, rows, restarts))
    if returns := len(back) - len(restarts):
        signs.append(f"{name} goes back {counted(returns, 'time')}, and every point was kept")
    message = f"{file} was read as one resumed run: {'; '.join(signs)}."
    return cells, [Note("log-resumed", message)] if signs else []


def _counted_on(x: Floats, rows: Integers, restarts: Integers) -> Floats:
    gaps = np.diff(x[rows])
    usual_gap = np.median(gaps[gaps > 0]) if (gaps > 0).any() else 1
    shifts = np.zeros(len(x))
    for before, after in zip(rows[restarts], rows[restarts + 1], strict=True):
        # Another curve's row may open the new stretch.
        first = before + np.argmax(x[before : after + 1] < x[before])
        shifts[first] = x[before] + usual_gap - x[after]
    return np.asarray(x + shifts.cumsum())


def _doubts(
    head: Head, cells: Cells, curves: dict[Metric, Curve], is_chosen: bool
) -> Iterator[Note]:
    if head.format.startswith("JSON") and len(cells.x) > head.rows:
        message = f"Only the keys in the first {head.rows:,} records of {head.file} were seen."
        yield Note("keys-sampled", f"{message} To see all, name the format with --input-format.")
    for metric, curve in curves.items():
        where = f"{metric.column.title} in {head.file}"
        if broken := len(curve.y) - len(curve.finite.y):
            share = f"{broken:,} of its {counted(len(curve.y), 'point')}"
            yield Note("not-finite", f"{where} is NaN or infinite at {share}.")
        if is_chosen and not len(curve.y):
            yield Note("column-empty", f"{where} holds no number.")
    if not is_chosen and (assumed := [each for each in curves if each.is_assumed_loss]):
        yield Note("loss-assumed", f"{assumed[0].name} in {head.file} was read as a loss.")
