"""Columns that a file's first rows do not show, because their values start further down."""

from dataclasses import replace

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.inputs import Integers
from losscli.core.names import is_missing
from losscli.tables.block import Field
from losscli.tables.head import Column, Head
from losscli.tables.table import Table

_ROWS_SHOWN = 50  # of each such column


def with_late_rows(table: Table) -> Head:
    """Return the head, and below it the rows on which each column that it lacks begins."""
    head = table.head
    blank = [column for column in head.columns if not (column.present or column.is_unread)]
    if not blank:
        return head
    table.keep()
    rows = _first_filled(table, blank)
    if not len(rows):
        return head
    cells = {column: list(column.cells) for column in head.columns}
    fields = [Field.text(column) for column in head.columns if not column.is_unread]
    start = 0
    for block in table.blocks(fields):
        excerpt = block.take(rows[(rows >= start) & (rows < start + block.rows)] - start)
        for column, texts in cells.items():
            read = not column.is_unread
            texts += excerpt[Field.text(column)].to_pylist() if read else [""] * excerpt.rows
        start = start + block.rows
        if start > rows[-1]:
            break
    columns = tuple(replace(column, cells=texts) for column, texts in cells.items())
    return replace(head, columns=columns, places=[*head.row_places, *rows.tolist()])


def _first_filled(table: Table, columns: list[Column]) -> Integers:
    found: dict[Field, list[int]] = {Field.text(column): [] for column in columns}
    start = 0
    for block in table.blocks(list(found)):
        for field, rows in found.items():
            rows += (start + _filled(block[field])[: _ROWS_SHOWN - len(rows)]).tolist()
        if all(len(rows) == _ROWS_SHOWN for rows in found.values()):
            break
        start += block.rows
    return np.array(sorted({row for rows in found.values() for row in rows}), np.intp)


def _filled(texts: Texts) -> Integers:
    codes, distinct = arrays.encode(texts)
    is_filled = np.array([not is_missing(text) for text in distinct.to_pylist()], bool)
    return np.flatnonzero(is_filled[codes])
