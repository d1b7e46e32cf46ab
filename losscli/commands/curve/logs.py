"""Read one log into curves, in the order in which they were trained."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from losscli.commands.curve import columns
from losscli.commands.curve.columns import Metric
from losscli.commands.curve.directions import require_direction
from losscli.commands.curve.meanings import Meaning
from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, InputError, Place, counted, listed, quoted
from losscli.core.inputs import Floats, Integers, Mask
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.roles.opening import open_tables
from losscli.stats.curves import REBOUND, Curve
from losscli.tables.block import Block, Field
from losscli.tables.formats.json_document import document_table, whole_text
from losscli.tables.formats.json_values import parse_json
from losscli.tables.head import Column, Head
from losscli.tables.late import with_late_rows
from losscli.tables.stream import Stream
from losscli.tables.table import NamedColumns, Table
from losscli.tables.values import number_of
from losscli.tasks.options import Options

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_HISTORY_KEYS = ("log_history", "history")
_ALL_NAN = "If it is all NaN, the run diverged at once."
_LAST_POINTS, _BEYOND_NOISE = 5, 10  # to tell where a run stopped, and that it had moved by then


@record
class Log:
    file: str
    x_name: str
    curves: dict[Metric, Curve]
    notes: list[Note]
    is_timeline: bool


@record
class Cells:
    """Every row of a log. `values` and `is_point` have a row for each column that was read."""

    x: Floats
    values: Floats
    is_point: Mask
    repeated_headers: int


def read_log(path: str, x: str | None, y: str | None, options: Options) -> Log:
    table, notes, undated = _open(path, options)
    table = table.with_keys(table.later_keys())
    head = with_late_rows(table)
    if not head.rows:
        raise Fault.NO_ROWS("this log has no rows.", "", Place(head.file))
    along = columns.x_column(head, x)
    x_name = along.option if along else "row"
    metrics = [
        replace(metric, has_own_counter=True) if metric.name in undated else metric
        for metric in columns.metrics(head, y, along)
    ]
    used = [metric.column for metric in metrics]
    cells = _read_points(table, head, along, used)
    has_number = np.array([np.isfinite(values).any() for values in cells.values])
    if not has_number.any():
        problem = f"there is no finite number in {listed(column.title for column in used)}."
        is_unvalidated = {*used} <= {*columns.zero_filled(head)}
        why = "Its zeros stand for no validation yet." if is_unvalidated else _ALL_NAN
        raise Fault.NO_ROWS(problem, f"{why} Choose other columns with --y.", Place(head.file))
    # Validation may count its own steps, so the longest training curve tells the order.
    is_training = np.array([metric.meaning.role == "training" for metric in metrics]) & has_number
    leader = int(np.lexsort((cells.is_point.sum(axis=1), is_training))[-1])
    # A chart against the learning rate does not say what came first.
    is_timeline = not Meaning.of(x_name).words & {"lr", "rate"}
    if is_timeline:
        cells, order_notes = _in_order(cells, leader, head.file, x_name)
    else:
        order_notes = [Remark.NOT_JUDGED(f"{x_name} is no clock, so {head.file} is not judged.")]
    curves = {
        metric: Curve(cells.x[is_point], values[is_point])
        for metric, values, is_point in zip(metrics, cells.values, cells.is_point, strict=True)
    }
    notes += [*order_notes, *_doubts(head, curves, is_chosen=y is not None)]
    kept = {metric: curves[metric] for metric, has in zip(metrics, has_number, strict=True) if has}
    for metric, curve in kept.items() if is_timeline else ():
        require_direction(metric, curve)
    return Log(head.file, x_name, kept, notes, is_timeline)


def _read_points(table: Table, head: Head, x: Column | None, used: Sequence[Column]) -> Cells:
    """Read the columns in use, less the zeros that stand for no validation yet."""
    zero_filled = columns.zero_filled(head)
    read = [*used, *(column for column in zero_filled if column not in used)]
    cells = _read_cells(table, x, read, columns.dividers(head, [x, *used]))
    if zero_filled:
        which = np.array([column in zero_filled for column in read])
        placeholders = np.ix_(which, np.logical_and.accumulate(~cells.values[which].any(axis=0)))
        cells.values[placeholders], cells.is_point[placeholders] = np.nan, False
    return replace(cells, values=cells.values[: len(used)], is_point=cells.is_point[: len(used)])


def _in_order(cells: Cells, leader: int, file: str, name: str) -> tuple[Cells, list[Note]]:
    """Deal with an x that goes backwards along the `leader`'s points, keeping every one."""
    rows = np.flatnonzero(cells.is_point[leader])
    x = cells.x[rows]
    back = np.flatnonzero(np.diff(x) < 0)
    if 3 * len(back) >= len(x) and len(np.unique(x)) == len(x):
        order = np.argsort(cells.x, kind="stable")
        values, is_point = cells.values[:, order], cells.is_point[:, order]
        note = Remark.LOG_SORTED(f"The rows of {file} were put in order of {name}.")
        return replace(cells, x=cells.x[order], values=values, is_point=is_point), [note]
    restarts = back[x[back + 1] <= x[0]]
    _require_one_run(Curve(x, cells.values[leader, rows]), restarts, file, name)
    signs = []
    if cells.repeated_headers:
        signs.append(f"its header is repeated {counted(cells.repeated_headers, 'time')}")
    if len(restarts):
        times = counted(len(restarts), "time")
        signs.append(f"{name} starts again {times}, and was counted on from where it stopped")
        cells = replace(cells, x=_counted_on(cells.x, rows, restarts))
    returns = len(back) - len(restarts)
    if returns:
        signs.append(f"{name} goes back {counted(returns, 'time')}, and every point was kept")
    message = f"{file} was read as one resumed run: {'; '.join(signs)}."
    return cells, [Remark.LOG_RESUMED(message)] if signs else []


def _require_one_run(curve: Curve, restarts: Integers, file: str, name: str) -> None:
    """Refuse a log whose values go back to their beginning where x does, as a new run's would."""
    for start, end in pairwise([0, *(restarts + 1).tolist()]):
        stretch = Curve(curve.x[start:end], curve.y[start:end])
        latest = np.median(stretch.y[-min(_LAST_POINTS, (end - start + 1) // 2) :])
        first, after = curve.y[0], curve.y[end]
        has_moved = abs(first - latest) > max(_BEYOND_NOISE * stretch.noise, REBOUND * abs(first))
        if has_moved and abs(after - first) < abs(after - latest):
            raise Fault.MALFORMED(
                f"{name} starts again and so do the values, as if the log held several runs.",
                f"Save each run as a file of its own. If it is one run, count {name} on.",
                Place(file),
            )


def _counted_on(x: Floats, rows: Integers, restarts: Integers) -> Floats:
    gaps = np.diff(x[rows])
    usual_gap = np.median(gaps[gaps > 0]) if (gaps > 0).any() else 1
    shifts = np.zeros(len(x))
    for before, after in zip(rows[restarts], rows[restarts + 1], strict=True):
        # Another curve's row may open the new stretch.
        first = before + np.argmax(x[before : after + 1] < x[before])
        shifts[first] = x[before] + usual_gap - x[after]
    return np.asarray(x + shifts.cumsum())


def _doubts(head: Head, curves: dict[Metric, Curve], is_chosen: bool) -> Iterator[Note]:
    for metric, curve in curves.items():
        where = f"{metric.column.title} in {head.file}"
        broken = len(curve.y) - len(curve.finite.y)
        if broken:
            share = f"{broken:,} of its {counted(len(curve.y), 'point')}"
            yield Remark.NOT_FINITE(f"{where} is NaN or infinite at {share}.")
        if is_chosen and not len(curve.y):
            yield Remark.COLUMN_EMPTY(f"{where} holds no number.")
    drawn = [metric for metric, curve in curves.items() if len(curve.y)]
    for name in dict.fromkeys(each.name for each in drawn if each.meaning.is_assumed_loss):
        yield Remark.LOSS_ASSUMED(f"{name} in {head.file} was read as a loss: lowest is best.")
    for name in dict.fromkeys(each.name for each in drawn if each.has_own_counter):
        counter = "is counted by validation, not by training step"
        yield Remark.OWN_COUNTER(f"{name} in {head.file} {counter}, so it is not judged.")


def _open(path: str, options: Options) -> tuple[Table, list[Note], list[str]]:
    """Return a log's table, notes, and the validation series that do not show their epochs.

    JSON records are sparse, so a key may first appear in any of them.
    """
    if options.input_format:
        is_json = options.input_format in ("json", "jsonl")
    else:
        is_json = Path(path).is_file() and bool(
            _JSON_SUFFIXES & {*Path(path.lower()).suffixes[-2:]}
        )
    if not is_json:
        [table], notes = open_tables({path: path}, options)
        return table, notes, []
    stream = Stream(path, options.encoding)
    document = _parsed(stream)
    if isinstance(document, dict):
        document = next((document[key] for key in _HISTORY_KEYS if key in document), document)
    if isinstance(document, dict) and isinstance(
        document.get(columns.TRAINER_SUMMARY), int | float
    ):
        document = [document]  # the summary alone, as in train_results.json
    if isinstance(document, dict):
        history, notes, undated = _spread_validations(document, stream.name)
        return document_table(history, stream.name, "JSON"), notes, undated
    if not (isinstance(document, list) and all(isinstance(row, dict) for row in document)):
        return document_table(document, stream.name, "JSON"), [], []
    keys = {key: None for record in document for key in record}
    by_key = [(key, [record.get(key) for record in document]) for key in keys]
    return NamedColumns(stream.name, "records", by_key), [], []


def _spread_validations(
    history: dict[str, Any], file: str
) -> tuple[dict[str, Any], list[Note], list[str]]:
    """Put the `val_*` lists that Keras' `validation_freq` leaves short at their epochs.

    The history does not record the frequency. Unless just one fits, a list keeps its own count.
    """
    lists = {key: value for key, value in history.items() if isinstance(value, list)}
    epochs = max((len(lists[key]) for key in lists if not key.startswith("val_")), default=0)
    short = [key for key in lists if key.startswith("val_") and len(lists[key]) < epochs]
    spread, notes, undated = {}, [], []
    for key in short:
        count = len(lists[key])
        frequencies = [n for n in range(2, epochs + 1) if epochs // n == count]
        every = frequencies[0] if len(frequencies) == 1 else 1
        spread[key] = [None] * epochs
        spread[key][every - 1 : every * count : every] = lists[key]
        if every == 1:
            undated.append(key)
        else:
            found = f"{file} has {counted(count, 'validation')} in {epochs:,} epochs"
            notes.append(Remark.VALIDATION_SPREAD(f"{found}, which is one in every {every}."))
    return history | spread, list(dict.fromkeys(notes)), undated


def _parsed(stream: Stream) -> Any:
    """Parse one document or, if the first line is a whole value and more follow, one a line."""
    text = whole_text(stream)
    lines = [(n, line) for n, line in enumerate(text.split(b"\n"), 1) if line.strip()]
    if not lines:
        return []
    try:
        first = parse_json(lines[0][1], stream.name)
    except InputError:
        return parse_json(text, stream.name)
    rest = [parse_json(line, stream.name, number) for number, line in lines[1:]]
    return [first, *rest] if rest else first


def _read_cells(
    table: Table, x: Column | None, columns: Sequence[Column], dividers: Sequence[Column]
) -> Cells:
    """Cells are read as text, to tell a logged NaN from a cell that was left empty."""
    fields = [Field.text(column) for column in ([x] if x else []) + list(columns)]
    seen: dict[tuple[Field, int], set[str]] = {
        (Field.text(divider), i): set() for divider in dividers for i in range(len(columns))
    }
    values, points, headers = [np.empty((len(fields), 0))], [np.empty((len(columns), 0), bool)], 0
    for whole in table.blocks([*dict.fromkeys([*fields, *map(Field.text, dividers)])]):
        block = _without_headers(whole, fields)
        headers += whole.rows - block.rows
        numbers, filled = zip(*(_numbers(block, field) for field in fields), strict=True)
        values.append(np.array(numbers))
        points.append(np.array(filled[-len(columns) :]))
        if x and (unplaced := points[-1].any(axis=0) & ~np.isfinite(numbers[0])).any():
            place = block.place(fields[0], arrays.first(unplaced))
            hint = "Fill it in, or choose another column with --x."
            raise Fault.MISSING_VALUE(
                "this row has a value to draw, but no x to draw it at.", hint, place
            )
        for (divider, i), keys in seen.items():
            _require_one_curve(block, divider, points[-1][i], keys)
    every = np.hstack(values)
    along = every[0] if x else np.arange(1.0, every.shape[1] + 1)
    return Cells(along, every[-len(columns) :], np.hstack(points), headers)


def _without_headers(block: Block, fields: Sequence[Field]) -> Block:
    """Only an exact repeat is dropped: other columns would fail to be numbers, and be refused."""
    is_header = np.ones(block.rows, bool)
    for field in fields:
        name = field.columns[0].name
        is_header &= bool(name) & arrays.to_numpy(pc.equal(block[field], arrays.text_scalar(name)))
        if not is_header.any():
            return block
    return block.take(np.flatnonzero(~is_header))


def _numbers(block: Block, field: Field) -> tuple[Floats, Mask]:
    """Return the numbers, and which cells hold one. A logged NaN counts; `NA` does not."""
    texts, decimal = block[field], field.columns[0].decimal
    numbers = np.full(block.rows, np.nan)
    filled = arrays.to_numpy(pc.binary_length(texts)) > 0
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            present = texts if filled.all() else texts.filter(arrays.from_numpy(filled))
            numbers[filled] = arrays.to_numpy(present.cast(pa.float64()))
            return numbers, filled
    for row, text in enumerate(texts.to_pylist()):
        number = number_of(text, decimal)
        if number is None:
            hint = "Correct it, or choose other columns with --x and --y. See also --decimal."
            raise Fault.NOT_A_NUMBER(
                f"{quoted(text)} is not a number.", hint, block.place(field, row)
            )
        numbers[row] = number
        filled[row] = number == number or "nan" in text.lower()
    return numbers, filled


def _require_one_curve(block: Block, divider: Field, is_point: Mask, keys: set[str]) -> None:
    """Refuse a long table, whose rows of different runs or phases would be joined into one line."""
    texts = block[divider].filter(arrays.from_numpy(is_point))
    keys.update(filter(None, texts.unique().to_pylist()))
    if len(keys) > 1:
        raise Fault.MALFORMED(
            f"the rows belong to several curves: {listed(map(quoted, sorted(keys)))}.",
            "Save each run as a file of its own, and each loss as a column of its own.",
            Place(divider.columns[0].file, column=divider.columns[0].title),
        )
