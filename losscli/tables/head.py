"""A file's names and first rows: all that inference may look at."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from losscli.core.errors import Fault, Place, quoted
from losscli.core.inputs import Floats
from losscli.core.names import INDEXES, is_missing, label_key, usual_form
from losscli.tables.options import check_width
from losscli.tables.values import number_of, tags_of, vector_of

HEAD_ROWS = 1000
HEAD_CELLS = 20_000
MIN_HEAD_ROWS = 10
_CELL_BYTES = 100  # a longer cell counts as several
_DASK_INDEX = "__null_dask_index__"

DATE = re.compile(r"\b(\d{4}-\d\d-\d\d|\d\d?([./-])\d\d?\2\d{2,4}\b)")
# Not a number that losscli reads, but meant as one: 1,200 or 45% or ($3.50).
_FORMATTED_NUMBER = re.compile(r"[-+(]?[$€£¥]?\s?-?\d[\d.,'\s]*([eE][-+]?\d+)?[%$€£¥)-]?")


def head_rows(width: int, row_bytes: float = 0) -> int:
    """Return how many first rows are examined: fewer, where rows are wide."""
    return max(
        MIN_HEAD_ROWS, min(HEAD_ROWS, HEAD_CELLS // max(width, int(row_bytes / _CELL_BYTES), 1))
    )


def is_meant_as_number(cell: str) -> bool:
    if is_missing(cell):
        return False
    return number_of(cell) is not None or bool(
        _FORMATTED_NUMBER.fullmatch(cell) and not DATE.search(cell)
    )


class ArrayCell(str):
    """A row of an array, which would be slow to write out as text and to read back."""

    values: NDArray[Any]

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        cell = cls("[array]" if values.ndim == 1 else "")  # more axes are no ordinary column
        cell.values = values
        return cell

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers need only the length of a vector."""
        return (type(self).of, (self.values,)) if self else (str, ())


@dataclass(frozen=True, eq=False)
class Column:
    """One column, with its first cells as text."""

    file: str
    position: int
    name: str  # empty if it has none
    cells: Sequence[str] = field(repr=False)
    decimal: str = "."
    type: pa.DataType | None = None  # where the format stores floats or times as such
    shape: tuple[int, ...] = ()  # of an array with three axes or more, the rows first
    is_index: bool = False  # row labels that a library added
    is_named_index: bool = False  # row labels that were a column, and so never a score
    is_keys: bool = False  # the keys of a JSON object: ids or an index
    is_folder: bool = False  # from the key=value folders of shards
    is_given: bool = False  # an array that an option gave, and that serves only that option
    is_unread: bool = False  # too large or too strange to sample, so its cells are empty
    unfiltered: "Column | None" = field(default=None, repr=False)  # as it is without --where
    why_missing: str = ""  # where the user would not see that a cell is

    @property
    def option(self) -> str:
        """How to name this column in an option."""
        return self.name or f"@{self.position + 1}"

    @property
    def title(self) -> str:
        """How to name this column in a message."""
        return quoted(self.name) if self.name else self.option

    def as_stored(self, number: float) -> float:
        """Round a typed number as this column's were, so that a float32's 0.7 is not below 0.7."""
        return float(np.float32(number)) if self.type == pa.float32() else number

    def as_index(self) -> Self:
        is_named = bool(self.name) and not (self.is_index or self.name == _DASK_INDEX)
        return replace(self, is_index=not is_named, is_named_index=is_named)

    @cached_property
    def present(self) -> list[str]:
        return [cell for cell in self.cells if not is_missing(cell)]

    @cached_property
    def parts(self) -> tuple[str, ...] | None:
        """The names of the entries, empty if they have none, where each cell holds a vector."""
        if self.present and isinstance(first := self.present[0], ArrayCell):
            return ("",) * len(first.values)
        for vector in (vector_of(cell) for cell in self.present[:3] if not cell[-1].isalnum()):
            entries = list(vector.values()) if isinstance(vector, dict) else vector or []
            if 2 * sum(number_of(entry) is not None for entry in entries) > len(entries):
                return tuple(vector) if isinstance(vector, dict) else ("",) * len(entries)
        return None

    @cached_property
    def numbers(self) -> Floats:
        """The first rows, a column an entry, with NaN for whatever is not a number."""
        if self.parts is None:
            return np.array([number_of(c, self.decimal) for c in self.cells], float)[:, None]
        arrays = [cell.values for cell in self.cells if isinstance(cell, ArrayCell)]
        if arrays:
            return np.array(arrays, float)
        rows = [self.entries(cell) or [None] * len(self.parts) for cell in self.cells]
        return np.array([[number_of(entry) for entry in row] for row in rows], float)

    def entries(self, cell: object) -> list[object] | None:
        """Return a vector cell's entries in the order of `parts`, or None if it has others."""
        vector, parts = vector_of(cell), self.parts or ()
        if vector is None or len(vector) != len(parts):
            return None
        if isinstance(vector, dict):
            return [vector[part] for part in parts] if vector.keys() == set(parts) else None
        return None if any(parts) else vector

    @cached_property
    def tags(self) -> list[str]:
        """The distinct names in its cells, if each lists names, and few repeat one."""
        lists = list(takewhile(lambda x: x is not None, map(tags_of, self.present)))
        lengths = {len(each or ()) for each in lists}
        if len(lists) < len(self.present) or (self.parts and len(lengths) == 1):
            return []  # as quoted numbers are a vector
        if 3 * sum(len(set(each)) < len(each) for each in lists if each) > len(lists):
            return []  # sequences
        return list(dict.fromkeys(tag for each in lists for tag in each or ()))

    @cached_property
    def is_numeric(self) -> bool:
        """True even with a few words among the numbers, so that reading will point them out."""
        if self.parts is not None or not self.present:
            return any(self.cells)
        if 2 * np.count_nonzero(~np.isnan(self.numbers)) >= len(self.present):
            return True
        return 2 * sum(map(is_meant_as_number, self.present)) >= len(self.present)

    @cached_property
    def has_fractions(self) -> bool:
        return self.is_numeric and bool((np.floor(self.numbers) < self.numbers).any())

    @cached_property
    def labels(self) -> NDArray[Any]:
        """Each cell in the one spelling of its class; empty where it is missing."""
        return np.array(["" if is_missing(c) else label_key(c) for c in self.cells], object)

    @cached_property
    def classes(self) -> frozenset[str]:
        return frozenset(self.labels.tolist()) - {""}

    @cached_property
    def is_probability(self) -> bool:
        known = self.numbers[~np.isnan(self.numbers)]
        return self.is_numeric and bool(len(known) and known.min() >= 0 and known.max() <= 1)

    @property
    def is_confidence(self) -> bool:
        """Whether it could be the probability of the likelier of two classes."""
        return self.is_probability and not (self.numbers < 0.5).any()

    @property
    def counts_rows(self) -> bool:
        numbers = self.numbers[:, 0]
        return numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())

    @property
    def is_mostly_distinct(self) -> bool:
        return 2 * len(set(self.present)) > len(self.cells)

    @property
    def holds_dates(self) -> bool:
        return bool(self.present) and all(DATE.match(cell) for cell in self.present[:10])

    @property
    def holds_iso_dates(self) -> bool:
        return self.holds_dates and self.present[0][:4].isdigit()

    @property
    def is_empty(self) -> bool:
        return not any(self.cells)


@dataclass(frozen=True, eq=False)
class Head:
    """`header` is None while it is open whether the first row holds names or data."""

    file: str
    format: str
    columns: tuple[Column, ...]
    header: bool | None
    places: Sequence[int] | None = None  # of the rows among all, where some were passed over
    shard_order: tuple[int, ...] = ()  # by their numbers, where that is not the order of names
    regrouped_by: tuple[str, ...] = ()  # the keys of the folders that its rows are spread over

    def __post_init__(self) -> None:
        check_width(len(self.columns), self.file)

    @property
    def rows(self) -> int:
        return len(self.columns[0].cells) if self.columns else 0

    @property
    def is_in_memory(self) -> bool:
        """Whether it was given as a Python object, and not as a file."""
        return self.format in ("array", "list", "dict", "DataFrame", "Series")

    @property
    def row_places(self) -> Sequence[int]:
        return range(self.rows) if self.places is None else self.places

    @cached_property
    def data(self) -> Sequence[Column]:
        """The columns that hold data: neither row labels, folders, nor empty and nameless."""
        return [
            column
            for column in self.columns
            if not (column.is_index or column.is_keys or column.is_folder or column.is_given)
            if column.name or not column.is_empty
        ]

    @property
    def folders(self) -> list[Column]:
        return [column for column in self.columns if column.is_folder]

    def require_rows(self) -> None:
        if not self.rows:
            raise Fault.NO_ROWS("there are no rows of data.", "", Place(self.file))

    def without_rows(self, rows: Collection[int]) -> Self:
        kept = [row for row in range(self.rows) if row not in rows]
        columns = (replace(c, cells=[c.cells[row] for row in kept]) for c in self.columns)
        places = [self.row_places[row] for row in kept]
        return replace(self, columns=tuple(columns), places=places) if kept else self

    def with_header(self, header: bool) -> Self:
        if not header:
            return replace(self, header=False)
        named = [replace(c, name="".join(c.cells[:1]), cells=c.cells[1:]) for c in self.columns]
        places = [place - 1 for place in self.row_places[1:]]
        return replace(self, header=True, columns=marking_index(named), places=places)


def marking_index(columns: Sequence[Column]) -> tuple[Column, ...]:
    """Flag the columns that pandas or R wrote as row labels, in a table that has names."""
    filled = [column for column in columns if column.name or not column.is_empty]
    nameless = [column for column in filled[:1] if not column.name and len(filled) > 1]
    return tuple(
        replace(column, is_index=True)
        if column in nameless or usual_form(column.name).removesuffix("_1") in INDEXES
        else column
        for column in columns
    )
