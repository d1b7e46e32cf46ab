"""Which of the files' first rows belong together, so that their columns can be compared."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from losscli.core import arrays
from losscli.core.inputs import Floats, Integers
from losscli.rows.ids import Ids, types_to_take
from losscli.tables.block import Field
from losscli.tables.head import Column, Head
from losscli.tables.spelling import respelled

# Two saved copies of a number may differ by these shares of the column's spread and of its size.
_SPREAD_ROUNDING, _SIZE_ROUNDING = 1e-4, 1e-7
_ENOUGH_ROWS = 3


class Sameness(Enum):
    """Whether two columns hold the same data."""

    SAME = auto()
    PERMUTED = auto()
    DIFFERENT = auto()
    UNKNOWN = auto()  # the files' first rows have too few ids in common


class Alignment:
    """Pairs the first rows of any two files: by id if there is one, else by position."""

    def __init__(self, heads: Sequence[Head], ids: Ids | None) -> None:
        self._files = {column: i for i, head in enumerate(heads) for column in head.columns}
        if ids:
            types = types_to_take(zip(*ids.columns, strict=True))
            self._rows = [_by_key(_id_keys(columns, types)) for columns in ids.columns]
        else:
            self._rows = [_by_key(head.row_places) for head in heads]
        self._pairs: dict[tuple[int, int], Integers] = {}

    def rows(self, first: Column, second: Column) -> Integers:
        """Return the rows of the first column's file, above those that they pair with."""
        files = self._files[first], self._files[second]
        if files not in self._pairs:
            left, right = (self._rows[file] for file in files)
            pairs = [(row, right[key]) for key, row in left.items() if key in right]
            self._pairs[files] = np.array(pairs, np.intp).reshape(-1, 2).T
        return self._pairs[files]

    def beside(self, first: Column, columns: Sequence[Column]) -> Floats:
        """Return the numbers of one file's columns in the order of `first`, NaN where unknown."""
        left, right = self.rows(first, columns[0])
        sample = Field.numbers(*columns).sample
        numbers = np.full((len(first.cells), sample.shape[1]), np.nan)
        numbers[left] = sample[right]
        return numbers

    def labels(self, first: Column, second: Column) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return both columns' labels, on the rows where neither is missing."""
        left, right = self.rows(first, second)
        a, b = first.labels[left], second.labels[right]
        is_present = (a != "") & (b != "")
        return a[is_present], b[is_present]

    def numbers(self, first: Column, second: Column) -> tuple[Floats, Floats]:
        """Return both columns' numbers, on the rows where both are finite."""
        left, right = self.rows(first, second)
        a, b = first.numbers[left, 0], second.numbers[right, 0]
        is_present = np.isfinite(a + b)
        return a[is_present], b[is_present]

    def relation(self, first: Column, second: Column) -> Sameness:
        """Tell whether two columns hold the same data, up to the rounding of a saved number."""
        are_numbers = all(column.is_numeric and not column.parts for column in (first, second))
        if are_numbers and (first.has_fractions or second.has_fractions):
            (a, b), are_equal = self.numbers(first, second), _are_close
        else:
            (a, b), are_equal = self.labels(first, second), _are_identical
        if are_equal(a, b):
            needed = min(_ENOUGH_ROWS, len(first.present), len(second.present))
            return Sameness.SAME if len(a) >= max(needed, 1) else Sameness.UNKNOWN
        return Sameness.PERMUTED if are_equal(np.sort(a), np.sort(b)) else Sameness.DIFFERENT


def _are_identical(a: NDArray[Any], b: NDArray[Any]) -> bool:
    return bool((a == b).all())


def _are_close(a: NDArray[Any], b: NDArray[Any]) -> bool:
    if not len(a):
        return True
    return bool((np.abs(a - b) <= _SPREAD_ROUNDING * b.std() + _SIZE_ROUNDING * np.abs(b)).all())


def _by_key(keys: Iterable[Any]) -> dict[tuple[Any, int], int]:
    """Map each key, with the count of its earlier uses, to its row. Repeats thus pair in order."""
    uses: Counter[Any] = Counter()
    rows = {}
    for row, key in enumerate(keys):
        rows[key, uses[key]] = row
        uses[key] += 1
    return rows


def _id_keys(columns: Sequence[Column], types: Mapping[Column, pa.DataType]) -> Iterable[Any]:
    """Return each row's id, spelt as pairing will spell it."""
    spelt = []
    for column in columns:
        type = types.get(column, column.type)
        if type is None:
            spelt.append(column.cells)
        else:
            cells = arrays.from_strings(column.cells)
            spelt.append(respelled(cells, type, column.decimal).to_pylist())
    return zip(*spelt, strict=True)
