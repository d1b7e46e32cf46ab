"""Which columns a regression uses, and their rows as arrays."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from losscli.core import progress
from losscli.core.errors import Fault, Place, listed
from losscli.core.inputs import Floats, Integers
from losscli.core.names import TARGETS, folded, is_id_name, usual_form
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.roles.opening import open_tables
from losscli.rows.ids import own_id
from losscli.rows.summaries.dropping import WithoutSummaries
from losscli.rows.summaries.fields import SummaryTest
from losscli.tables import selection
from losscli.tables.block import Block, Field, ids_of
from losscli.tables.checks import Cells, dropped_note, finite_numbers, refuse_missing
from losscli.tables.head import Column, Head
from losscli.tables.late import with_late_rows
from losscli.tables.selection import Names
from losscli.tables.table import Table
from losscli.tasks.options import Options

_LARGEST = 1e150  # its square is still finite
_ROW_NUMBER = re.compile(
    r"#|(row|record|case|obs|observation|serial|s|sr|sl)?_?(no|nr|number|id)|row(_?num)?|obs|level_0"
)
# A column with such a name is a trend, though it counts 1, 2, 3 as a row number does.
_TREND = re.compile(r"x_?\d*|t|time|trend|step|epoch|(hour|day|week|month|quarter|year|period)s?")
_FEWEST_COUNTED = 3  # rows


@record
class Observations:
    file: str
    target_name: str
    feature_names: tuple[str, ...]
    values: Floats  # a row each: the target, ones if there is an intercept, then the features
    rows: Integers  # numbered from 1, as in the file
    ids: pa.ChunkedArray | None
    dropped: int
    notes: tuple[Note, ...]


def observations(
    source: Any, features: Names | None, has_intercept: bool, options: Options
) -> Observations:
    [table], notes = open_tables({"data": source}, options)
    head = with_late_rows(table) if features is None else table.head
    if not head.rows:
        raise Fault.NO_ROWS("there are no rows to fit.", "", Place(head.file))
    chosen = None if features is None else selection.select(head, features, "--features")
    target = _target(head, options.target, chosen or ())
    if chosen is None:
        index_names = getattr(getattr(source, "index", None), "names", ())  # of a DataFrame
        chosen = _features(head, target, set(map(str, index_names)), notes)
    elif target in chosen:
        problem = f"{target.title} is the target, so it cannot also be a feature."
        raise Fault.BAD_OPTION(problem, "Leave it out of --features.", Place(head.file))
    if not chosen and not has_intercept:
        raise selection.undecided(head, "features", "--features", [])
    field = Field.numbers(target, *chosen)
    ids = own_id(head, field.columns)

    parts, rows_read = [], 0
    for block in _blocks(table, field, ids, notes):
        kept = _complete_rows(block, field, options.drop_missing)
        whole = block if len(kept) == block.rows else block.take(kept)
        parts.append((whole[field], kept + rows_read + 1, ids_of(whole, ids, ",") if ids else None))
        rows_read += block.rows
        progress.advance(rows_read, table.progress)
    count = sum(len(part[1]) for part in parts)
    if not count:
        raise Fault.NO_ROWS("no rows are left to fit.", "", Place(head.file))
    dropped = rows_read - count
    if dropped:
        notes.append(dropped_note(dropped))
    cells, rows, texts = zip(*parts, strict=True)
    return Observations(
        head.file,
        target.option,
        tuple(name for column in chosen for name in _names(column)),
        _by_column(cells, count, has_intercept),
        np.concatenate(rows),
        pa.chunked_array(texts) if ids else None,
        dropped,
        tuple(notes),
    )


def _target(head: Head, names: Names | None, features: Collection[Column]) -> Column:
    if names is not None:
        found = selection.select(head, names, "--target")
    else:
        numeric = [c for c in head.data if c.is_numeric and not is_id_name(c.name)]
        found = selection.with_usual_name(numeric, TARGETS)
        if sorted(folded(column.name) for column in numeric) == ["x", "y"]:
            found = selection.named(numeric, "y")
        found = [column for column in found if column not in features]
        if len(found) != 1:
            free = [column for column in numeric if column not in features]
            raise selection.undecided(head, "target", "--target", found or free)
    if len(found) > 1 or found[0].parts:
        raise Fault.BAD_OPTION(
            "--target takes one column, with one number a row.", "", Place(head.file)
        )
    return found[0]


def _features(
    head: Head, target: Column, index_names: Collection[str], notes: list[Note]
) -> list[Column]:
    """Take the other numeric columns, and say which were passed over."""
    features, passed_over = [], []
    for column in (column for column in head.data if column is not target):
        if is_id_name(column.name) or column.name in index_names:
            passed_over.append(f"{column.title} (an id)")
        elif _is_named_as_row_number(column) and _counts_rows(column):
            passed_over.append(f"{column.title} (a row number)")
        elif column.is_numeric and column.present:
            features.append(column)
        else:
            passed_over.append(f"{column.title} ({'text' if column.present else 'empty'})")
    selection.require_distinct_names(features)
    if passed_over:
        message = f"Not used as features: {listed(passed_over)}. --features chooses them."
        notes.append(Remark.COLUMNS_LEFT_OUT(message))
    _refuse_row_numbers(features)
    return features


def _counts_rows(column: Column) -> bool:
    return not column.parts and len(column.cells) >= _FEWEST_COUNTED and column.counts_rows


def _is_named_as_row_number(column: Column) -> bool:
    return bool(_ROW_NUMBER.fullmatch(usual_form(column.name)))


def _refuse_row_numbers(features: Sequence[Column]) -> None:
    """Refuse features that may only number the rows, in the file's order or in an earlier one."""

    def is_doubtful(column: Column) -> bool:
        if _is_named_as_row_number(column):
            return not column.has_fractions and len(set(column.cells)) == len(column.cells)
        is_trend = len(features) == 1 or _TREND.fullmatch(usual_form(column.name))
        return _counts_rows(column) and not is_trend

    doubtful = list(filter(is_doubtful, features))
    if doubtful:
        others = [column for column in features if column not in doubtful]
        raise Fault.UNCLEAR_COLUMN(
            f"{doubtful[0].title} could be a feature, or only number the rows.",
            "Name the features with --features.",
            Place(doubtful[0].file),
            [selection.choosing("--features", each) for each in (others, features) if each],
        )


def _names(column: Column) -> list[str]:
    parts = [f"{column.option}[{part or i}]" for i, part in enumerate(column.parts or ())]
    return parts or [column.option]


def _blocks(
    table: Table, field: Field, ids: Sequence[Column], notes: list[Note]
) -> Iterator[Block]:
    data = WithoutSummaries(table, SummaryTest.of(table.head, ids, [field]))
    yield from (block for block in data.blocks([field, *map(Field.text, ids)]) if block.rows)
    notes += data.found.notes()


def _complete_rows(block: Block, field: Field, drop_missing: bool) -> Integers:
    cells = block[field]
    if cells.min() >= -_LARGEST and cells.max() <= _LARGEST:
        return np.arange(block.rows)
    gaps = np.isnan(cells)
    if not drop_missing:
        refuse_missing(block, field, gaps)
    kept = np.flatnonzero(~gaps.any(axis=1))
    whole = block.take(kept)
    finite_numbers(whole, field)
    hint = "Divide the column by a power of 10."
    Cells.of(whole, field).refuse(np.abs(whole[field]) > _LARGEST, "{} is too large to fit.", hint)
    return kept


def _by_column(blocks: Sequence[Floats], rows: int, has_intercept: bool) -> Floats:
    values = np.empty((blocks[0].shape[1] + has_intercept, rows))
    np.concatenate([cells[:, 0] for cells in blocks], out=values[0])
    values[1 : 1 + has_intercept] = 1
    np.concatenate([cells[:, 1:].T for cells in blocks], axis=1, out=values[1 + has_intercept :])
    return values
