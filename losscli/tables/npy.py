"""numpy arrays, in `.npy` and `.npz` files and in memory."""

import math
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple, Self
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from losscli.core.errors import Fault, InputError, Place, listed, quoted
from losscli.core.notes import Doubt
from losscli.tables.cells import Raw
from losscli.tables.head import ArrayCell, Column, Head, head_rows
from losscli.tables.options import MAX_COLUMNS
from losscli.tables.stream import Stream
from losscli.tables.table import ColumnarTable, Table

_HEADER_BYTES = 32 * MAX_COLUMNS  # a structured array's header lists its fields
_BAD_HEADER = ValueError, SyntaxError, TypeError, OverflowError, TokenError
_WIDE = 2000
_SAMPLED_CELLS = 4_000_000


class Stored(NamedTuple):
    """An array that can be read a few rows at a time."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    pieces: Callable[[int], Iterator[NDArray[Any]]]

    @classmethod
    def of(cls, load: Callable[[], NDArray[Any]]) -> Self:
        """`load` is called for each piece, as the pages of a mapped file count as memory."""
        array = load()
        rows = len(array) if array.ndim else 0
        return cls(
            array.shape, array.dtype, lambda n: (load()[i : i + n] for i in range(0, rows, n))
        )

    @property
    def axes(self) -> tuple[int, ...]:
        """Those of one row, less any of length 1."""
        return tuple(length for length in self.shape[1:] if length != 1)


class NamedArrays(ColumnarTable):
    """A column for each array. A row of one with more axes is a vector, or holds positions."""

    def __init__(self, file: str, format: str, arrays: Mapping[str, Stored]) -> None:
        lengths = Counter(each.shape[0] for each in arrays.values() if each.shape)
        [(rows, count)] = lengths.most_common(1) or [(0, 0)]
        if 2 * count <= lengths.total():
            found = listed(f"{name} has the shape {each.shape}" for name, each in arrays.items())
            problem = f"the arrays differ in length: {found}." if lengths else "it has no rows."
            raise Fault.WRONG_SHAPE(problem, "The first axis of each is the rows.", Place(file))
        kept = {name: each for name, each in arrays.items() if each.shape[:1] == (rows,)}
        others = listed(name for name in arrays if name not in kept and arrays[name].shape)
        if others:
            self.notes = [Doubt.OTHER_LENGTH(f"Left out {others} in {file}: not {rows:,} rows.")]
        self._arrays = list(kept.values())
        super().__init__(file, format, list(kept), rows)

    @cached_property
    def head(self) -> Head:
        head, size = super().head, max(math.prod(each.shape[1:]) for each in self._arrays)
        widths = (each.axes[0] if len(each.axes) == 1 else 1 for each in self._arrays)
        rows = min(head_rows(sum(widths)), head.rows or self._rows)

        def column(plain: Column, array: Stored) -> Column:
            if not _is_numeric(array):
                return replace(plain, cells=plain.cells[:rows])
            first: NDArray[Any]
            if len(array.axes) == 1:
                first = next(array.pieces(rows), np.empty(0)).reshape(rows, *array.axes)
                return replace(plain, cells=list(map(ArrayCell.of, first)), is_unread=False)
            first = next(array.pieces(max(1, min(rows, _SAMPLED_CELLS // size))), np.empty(0))
            cells = [
                *(ArrayCell.of(first[i]) for i in range(len(first))),
                *[""] * (rows - len(first)),
            ]
            return replace(plain, cells=cells, shape=array.shape)

        return replace(head, columns=tuple(map(column, head.columns, self._arrays)))

    @property
    def _sampled(self) -> Sequence[int]:
        return [i for i, each in enumerate(self._arrays) if not _is_numeric(each)]

    def _pieces(self, positions: Sequence[int], size: int) -> Iterator[Mapping[int, Raw]]:
        arrays = [self._arrays[i] for i in positions]
        for pieces in zip(*(each.pieces(size) for each in arrays), strict=True):
            yield {
                i: piece if len(each.axes) > 1 else _column(np.array(piece).reshape(-1, *each.axes))
                for i, each, piece in zip(positions, arrays, pieces, strict=True)
            }


def _is_numeric(array: Stored) -> bool:
    """Tell whether each row is several numbers."""
    return bool(array.axes) and array.dtype.kind in "biuf"


def array_table(file: str, format: str, array: Stored) -> Table:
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


def read_npy(stream: Stream) -> Table:
    return array_table(stream.name, "numpy array", Stored.of(partial(_mapped, stream)))


def read_npz(stream: Stream) -> Table:
    with _archive(stream) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
    arrays = {name.removesuffix(".npy"): _member(stream, name) for name in names}
    if list(arrays) == ["arr_0"]:  # np.savez's name for an array that has none
        return array_table(stream.name, "numpy archive", arrays["arr_0"])
    return NamedArrays(stream.name, "numpy archive", arrays)


@contextmanager
def _archive(stream: Stream) -> Iterator[ZipFile]:
    try:
        with ZipFile(stream.seekable_path) as archive:
            yield archive
    except InputError:
        raise
    except (BadZipFile, EOFError, zlib.error, RuntimeError, *_BAD_HEADER) as error:
        problem = "this is not a whole .npz file: it is truncated or corrupt."
        raise Fault.UNREADABLE(problem, "", Place(stream.name)) from error


def _member(stream: Stream, name: str) -> Stored:
    with _archive(stream) as archive, archive.open(name) as file:
        is_first = np.lib.format.read_magic(file) == (1, 0)
        read = (
            np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
        )
        (shape, is_by_column, dtype), start = read(file), file.tell()
    if dtype.hasobject:
        raise _pickled(Place(stream.name, column=quoted(name.removesuffix(".npy"))))

    def pieces(size: int) -> Iterator[NDArray[Any]]:
        with _archive(stream) as archive, archive.open(name) as file:
            file.seek(start)
            if is_by_column:  # so that no row is whole before the end
                whole = np.frombuffer(file.read(), dtype).reshape(shape, order="F")
                yield from (whole[i : i + size] for i in range(0, len(whole), size))
                return
            for first in range(0, shape[0], size):
                part = min(size, shape[0] - first), *shape[1:]
                yield np.frombuffer(file.read(math.prod(part) * dtype.itemsize), dtype).reshape(
                    part
                )

    return Stored(shape, dtype, pieces)


def _pickled(place: Place) -> InputError:
    problem = "the array holds Python objects, and losscli never unpickles."
    return Fault.UNREADABLE(problem, "Save it as array.astype(float) or array.astype(str).", place)


def _mapped(stream: Stream) -> NDArray[Any]:
    path = stream.seekable_path
    try:
        with warnings.catch_warnings(action="ignore"):
            array: np.memmap[Any, Any] = np.lib.format.open_memmap(
                path, mode="r", max_header_size=_HEADER_BYTES
            )
    except _BAD_HEADER as error:
        if "Python objects" in str(error):
            raise _pickled(Place(stream.name)) from error
        problem = "this is not a whole .npy file: it is truncated or corrupt."
        raise Fault.UNREADABLE(problem, "", Place(stream.name)) from error
    if array.offset + array.nbytes < Path(path).stat().st_size:
        raise Fault.MALFORMED(
            "more data follows the array, as when np.save is called twice on one file.",
            "Save one array, as np.concatenate(batches) gives.",
            Place(stream.name),
        )
    return array
