"""A log's cells as numbers. They are read as text, to tell a NaN from a cell left empty."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, Place, listed, quoted
from losscli.core.inputs import Floats, Mask
from losscli.tables.block import Block, Field
from losscli.tables.head import Column
from losscli.tables.table import Table
from losscli.tables.values import number_of


@dataclass(frozen=True)
class Cells:
    """Every row of a log. `values` and `is_point` have a row for each column that was read."""

    x: Floats
    values: Floats
    is_point: Mask
    repeated_headers: int


def read_cells(
    table: Table, x: Column | None, columns: Sequence[Column], dividers: Sequence[Column]
) -> Cells:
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
        if (number := number_of(text, decimal)) is None:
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
