"""Consecutive rows of the columns in use, each able to say where it came from."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.errors import Place
from losscli.core.inputs import Floats, Integers
from losscli.core.records import record
from losscli.tables.head import Column

Locator: TypeAlias = Callable[[int], Place]

SEPARATOR = "\x1f"  # between the parts of an id or a key of several columns


class Form(Enum):
    """What a numeric field's cells are."""

    PLAIN = auto()  # a float matrix
    ARRAY = auto()  # of any rank, in the type that it is stored in
    LOG_PROBABILITIES = auto()  # an Arrow list of floats for each row
    BYTES = auto()  # the length of a text in UTF-8, as a matrix of one column


@record
class Field:
    """What to read: columns as one matrix of numbers, or a single column as text."""

    columns: tuple[Column, ...]
    numeric: bool
    is_lenient: bool = False  # a cell that is no number is refused only by `require_readable`
    form: Form = Form.PLAIN

    @classmethod
    def numbers(cls, *columns: Column) -> "Field":
        return cls(columns, numeric=True)

    @classmethod
    def text(cls, column: Column) -> "Field":
        return cls((column,), numeric=False)

    @cached_property
    def owners(self) -> tuple[Column, ...]:
        """The file's column behind each column of the matrix."""
        if self.form is not Form.PLAIN:
            return self.columns
        return tuple(chain.from_iterable([c] * len(c.parts or [""]) for c in self.columns))

    @property
    def width(self) -> int:
        """About how many values a row has."""
        return sum(math.prod(c.shape[1:]) * len(c.parts or [""]) for c in self.columns)

    @property
    def is_matrix(self) -> bool:
        return self.numeric and self.form is Form.PLAIN

    @cached_property
    def positions(self) -> tuple[int, ...]:
        return tuple(column.position for column in self.columns)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each column of the matrix; empty where there is none."""
        return tuple(chain.from_iterable(column.parts or [column.name] for column in self.columns))

    @property
    def place(self) -> Place:
        """Its file and, if it has just one, its column."""
        first = self.columns[0]
        return Place(first.file, column=first.title if len(self.columns) == 1 else None)

    @property
    def sample(self) -> Floats:
        parts = [column.numbers for column in self.columns]
        return parts[0] if len(parts) == 1 else np.hstack(parts)


ROW_NUMBERS = Field((), numeric=True)  # from 0, for rows that are no longer consecutive
ID_HASHES = Field((), numeric=True, form=Form.ARRAY)  # where a join has already computed them


@record
class Block:
    """A numeric field is a float matrix with NaN for missing; a text field is Arrow strings."""

    rows: int
    cells: Mapping[Field, Any]
    locators: Mapping[Field, Locator]

    def __getitem__(self, field: Field) -> Any:
        return self.cells[field]

    def is_finite(self, field: Field) -> bool:
        """Tell cheaply that a numeric field has nothing missing or infinite.

        Any such cell shows in the sum. So does an overflow, which only costs a closer look.
        """
        if field not in self._finite:
            self._finite[field] = math.isfinite(np.einsum("ij->", self.cells[field]))
        return self._finite[field]

    @cached_property
    def _finite(self) -> dict[Field, bool]:
        return {}

    def __or__(self, other: "Block") -> "Block":
        """Put another file's fields, for the same rows, beside these."""
        return Block(self.rows, {**self.cells, **other.cells}, {**self.locators, **other.locators})

    def place(self, field: Field, row: int, part: int | None = None) -> Place:
        """Locate a row, and within it the field's only column or that of its `part`."""
        place = self.locators[field](row)
        if part is None and len(field.columns) > 1:
            return place
        return replace(place, column=field.owners[part or 0].title)

    def renamed(self, sources: Mapping[Field, Field]) -> "Block":
        """Return a block with the keys of `sources`, each holding the cells of its value."""
        cells = {field: self.cells[source] for field, source in sources.items()}
        return Block(self.rows, cells, {f: self.locators[source] for f, source in sources.items()})

    def slice(self, start: int, stop: int) -> "Block":
        if (start, stop) == (0, self.rows):
            return self
        cells = {field: values[start:stop] for field, values in self.cells.items()}
        return Block(stop - start, cells, self._relocated(range(start, stop)))

    def take(self, rows: Integers) -> "Block":
        cells = {field: _taken(field, values, rows) for field, values in self.cells.items()}
        return Block(len(rows), cells, self._relocated(rows))

    def _relocated(self, rows: Integers | range) -> dict[Field, Locator]:
        def through(locate: Locator) -> Locator:
            return lambda row: locate(int(rows[row]))

        return {field: through(locate) for field, locate in self.locators.items()}

    @staticmethod
    def concatenate(blocks: Sequence["Block"]) -> "Block":
        """Join blocks into one to `take` from. Its text may exceed Arrow's usual 2 GiB."""
        starts = [0, *accumulate(block.rows for block in blocks)]

        def across(locators: list[Locator]) -> Locator:
            def locate(row: int) -> Place:
                part = bisect_right(starts, row) - 1
                return locators[part](row - starts[part])

            return locate

        fields = blocks[0].cells
        cells = {field: _joined(field, [block[field] for block in blocks]) for field in fields}
        locators = {field: across([block.locators[field] for block in blocks]) for field in fields}
        return Block(starts[-1], cells, locators)


def _taken(field: Field, values: Any, rows: Integers) -> Any:
    if isinstance(values, np.ndarray):
        return values.take(rows, axis=0)
    return (
        arrays.take(values, rows) if field.numeric else arrays.take(values, rows).cast(pa.string())
    )


def _joined(field: Field, parts: list[Any]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return pa.concat_arrays(parts) if field.numeric else arrays.concatenate_large(parts)


def ids_of(block: Block, columns: Sequence[Column], separator: str = SEPARATOR) -> Texts:
    return arrays.joined([block[Field.text(column)] for column in columns], separator)


def locator(file: str, lines: Sequence[int] | Integers, unit: str = "line") -> Locator:
    return lambda row: Place(file, int(lines[row]), unit=unit)
