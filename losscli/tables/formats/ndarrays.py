"""numpy arrays as tables, whether they lie in a file or in memory."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from losscli.core.errors import Fault, InputError, Place, listed, quoted
from losscli.core.names import folded, is_id_name
from losscli.tables.block import Block, Field
from losscli.tables.cells import Raw
from losscli.tables.formats.role_names import suggest_both_roles, suggests_role
from losscli.tables.head import ArrayCell, Column, Head, head_rows
from losscli.tables.options import check_width
from losscli.tables.table import ColumnarTable, Table

_NEARLY = 0.1  # an array whose length is this near to the others' has lost or gained some rows
_WIDE = 2000
_SAMPLED_CELLS = 4_000_000


class Stored(NamedTuple):
    """An array that can be read a few rows at a time."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    pieces: Callable[[int], Iterator[NDArray[Any]]]
    is_pickled: bool = False

    @classmethod
    def of(cls, array: NDArray[Any]) -> Self:
        """Wrap an array that is in memory."""

        def pieces(size: int) -> Iterator[NDArray[Any]]:
            return (array[first : first + size] for first in range(0, len(array), size))

        return cls(array.shape, array.dtype, pieces)

    @property
    def axes(self) -> tuple[int, ...]:
        """Those of one row, less any of length 1."""
        return tuple(length for length in self.shape[1:] if length != 1)

    @property
    def is_readable(self) -> bool:
        """Whether its rows hold any values, in a form that is safe to read."""
        return not self.is_pickled and 0 not in self.axes and self.dtype.itemsize > 0

    def refusal(self, place: Place) -> InputError:
        """Say why it is not readable."""
        if self.is_pickled:
            problem = "the array holds Python objects, and losscli never unpickles."
            hint = "Save it as array.astype(float) or array.astype(str)."
            return Fault.UNREADABLE(problem, hint, place)
        problem = f"the array has the shape {self.shape}, and its rows hold no values."
        return Fault.WRONG_SHAPE(problem, "", place)


def named_table(file: str, format: str, arrays: Mapping[str, Stored]) -> Table:
    """Make a table of the arrays that have a row for each sample, and leave out any settings."""
    with_rows = {name: array for name, array in arrays.items() if array.shape}
    if not with_rows:
        raise Fault.WRONG_SHAPE("it has no rows.", "The first axis is the rows.", Place(file))
    leading = next(filter(suggests_role, with_rows), next(iter(with_rows)))
    kept = _of_length(arrays, arrays[leading].shape[0])
    usable = [name for name, array in kept.items() if array.is_readable]
    # A lone number is a setting or a result, unless its name says that it may be more.
    lost = {
        name: array
        for name, array in arrays.items()
        if name not in usable and (array.shape or suggests_role(name))
    }
    if _may_hold_a_role(lost, usable, arrays[leading].shape[0]):
        return _Unsettled(file, format, arrays, lost)
    return NamedArrays(file, format, kept)


def _of_length(arrays: Mapping[str, Stored], rows: int) -> dict[str, Stored]:
    return {name: array for name, array in arrays.items() if array.shape[:1] == (rows,)}


def _may_hold_a_role(lost: Mapping[str, Stored], usable: Collection[str], rows: int) -> bool:
    """Tell whether the arrays that cannot be columns may be predictions, targets or their ids."""
    for name, array in lost.items():
        if array.shape and (suggests_role(name) or is_id_name(name)):
            return True
        if array.shape and 0 < abs(array.shape[0] - rows) <= _NEARLY * rows:
            return True
    stand_ins = [name for name in usable if not (suggests_role(name) or is_id_name(name))]
    is_clear = suggest_both_roles(usable) or (usable and not stand_ins)
    return bool(lost) and not is_clear


class _Unsettled(Table):
    """Arrays that do not make one table, so that only options can say which are meant."""

    may_be_keyed = True

    def __init__(
        self, file: str, format: str, arrays: Mapping[str, Stored], lost: Mapping[str, Stored]
    ) -> None:
        self._file, self._format, self._arrays, self._lost = file, format, arrays, lost

    def standing_alone(self, names: Collection[str]) -> Table:
        asked = set(map(folded, names))
        lengths = [a.shape[0] for n, a in self._arrays.items() if a.shape and folded(n) in asked]
        if len(lengths) < 2 or len(set(lengths)) > 1:
            return self
        kept = _of_length(self._arrays, lengths[0])
        # An id would be read to name the rows, though no option asks for it.
        kept = {n: array for n, array in kept.items() if array.is_readable or not is_id_name(n)}
        return NamedArrays(self._file, self._format, kept)

    @property
    def head(self) -> Head:
        raise self._refusal()

    def blocks(self, fields: Sequence[Field]) -> Iterator[Block]:
        raise self._refusal()

    def _refusal(self) -> InputError:
        name = next(filter(suggests_role, self._lost), next(iter(self._lost)))
        if not self._lost[name].is_readable:
            return self._lost[name].refusal(Place(self._file, column=quoted(name)))
        in_order = {**self._lost, **self._arrays}
        shapes = listed(f"{name} has the shape {array.shape}" for name, array in in_order.items())
        return Fault.WRONG_SHAPE(
            f"the arrays differ in length: {shapes}.",
            "The first axis of each is the rows. Save only the arrays to score or, where this "
            "file is the only input, name two of one length with --pred and --target.",
            Place(self._file),
        )


class NamedArrays(ColumnarTable):
    """A column for each array. A row of one with more axes is a vector, or holds positions."""

    def __init__(self, file: str, format: str, arrays: Mapping[str, Stored]) -> None:
        self._arrays = list(arrays.values())
        super().__init__(file, format, list(arrays), self._arrays[0].shape[0])

    @cached_property
    def head(self) -> Head:
        head, size = super().head, max(math.prod(each.shape[1:]) for each in self._arrays)
        widths = (each.axes[0] if len(each.axes) == 1 else 1 for each in self._arrays)
        rows = min(head_rows(sum(widths)), head.rows or self._rows)

        def column(plain: Column, array: Stored) -> Column:
            if not (rows and array.is_readable):
                return replace(plain, cells=[""] * rows)
            if not _is_numeric(array):
                return replace(plain, cells=plain.cells[:rows])
            if len(array.axes) == 1:
                first = next(array.pieces(rows)).reshape(rows, *array.axes)
                return replace(plain, cells=list(map(ArrayCell.of, first)), is_unread=False)
            first = next(array.pieces(max(1, min(rows, _SAMPLED_CELLS // size))))
            cells = [*map(ArrayCell.of, first), *[""] * (rows - len(first))]
            return replace(plain, cells=cells, shape=array.shape)

        return replace(head, columns=tuple(map(column, head.columns, self._arrays)))

    @property
    def _sampled(self) -> Sequence[int]:
        return [
            i for i, each in enumerate(self._arrays) if each.is_readable and not _is_numeric(each)
        ]

    def _pieces(self, positions: Sequence[int], size: int) -> Iterator[Mapping[int, Raw]]:
        arrays = [self._arrays[i] for i in positions]
        for position, array in zip(positions, arrays, strict=True):
            if not array.is_readable:
                raise array.refusal(Place(self._file, column=quoted(self._names[position])))
        for pieces in zip(*(each.pieces(size) for each in arrays), strict=True):
            yield {
                i: piece if len(each.axes) > 1 else _column(np.array(piece).reshape(-1, *each.axes))
                for i, each, piece in zip(positions, arrays, pieces, strict=True)
            }


def _is_numeric(array: Stored) -> bool:
    """Tell whether each row is several numbers."""
    return bool(array.axes) and array.dtype.kind in "biuf"


def array_table(file: str, format: str, array: Stored) -> Table:
    """Make a table of one array that has no name."""
    if not array.is_readable:
        raise array.refusal(Place(file))
    is_odd = len(array.axes) > 1 and not _is_numeric(array)
    if not array.shape or is_odd or (array.dtype.names and len(array.shape) > 1):
        raise Fault.WRONG_SHAPE(
            f"the array has the shape {array.shape} and the type {array.dtype}.",
            "Its first axis is the rows, and with more than two it must hold numbers.",
            Place(file),
        )
    return (
        NamedArrays(file, format, {"": array})
        if len(array.axes) > 1
        else Matrix(file, format, array)
    )


class Matrix(ColumnarTable):
    """A vector, a matrix or a structured array."""

    def __init__(self, file: str, format: str, array: Stored) -> None:
        self._array, width = array, math.prod(array.axes)
        check_width(width, file)  # before a name is made for each column
        super().__init__(file, format, array.dtype.names or [""] * width, array.shape[0])

    def as_vectors(self) -> Table:
        is_wide = len(self._names) > _WIDE and _is_numeric(self._array) and self._rows
        return NamedArrays(self._file, self._format, {"": self._array}) if is_wide else self

    def _pieces(self, positions: Sequence[int], size: int) -> Iterator[Mapping[int, Raw]]:
        for rows in self._array.pieces(size):
            names = rows.dtype.names
            if names:
                yield {i: _column(np.array(rows[names[i]])) for i in positions}
            else:
                matrix = np.array(rows, order="F").reshape(len(rows), len(self._names))
                yield {i: _column(matrix[:, i]) for i in positions}


def _column(values: NDArray[Any]) -> Raw:
    if values.ndim > 1:
        return values if values.dtype.kind in "biuf" and values.ndim == 2 else list(values)
    if values.dtype.kind == "M":  # as a list, nanoseconds would be bare integers
        unit, _ = np.datetime_data(values.dtype)
        return pa.array(values.astype("M8[ns]" if unit == "ns" else "M8[us]"))
    return values
