"""numpy arrays, in `.npy` files and in memory."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from losscli.core.errors import Fault, Place
from losscli.tables.cells import Raw
from losscli.tables.options import MAX_COLUMNS
from losscli.tables.stream import Stream
from losscli.tables.table import ColumnarTable

_HEADER_BYTES = 32 * MAX_COLUMNS  # a structured array's header lists its fields


class Array(ColumnarTable):
    """`load` is called for each block, as the pages of a mapped file count as memory."""

    def __init__(self, file: str, format: str, load: Callable[[], NDArray[Any]]) -> None:
        self._load = load
        array = load()
        axes = [length for length in array.shape[1:] if length != 1]
        if array.ndim == 0 or len(axes) > 1 or (array.dtype.names and array.ndim > 1):
            raise Fault.WRONG_SHAPE(
                f"the array has the shape {array.shape}.",
                "Give one row a sample, as array.reshape(-1, array.shape[-1]) does.",
                Place(file),
            )
        super().__init__(file, format, array.dtype.names or [""] * (axes or [1])[0], len(array))

    def _pieces(self, positions: Sequence[int], size: int) -> Iterator[Mapping[int, Raw]]:
        for start in range(0, self._rows, size):
            rows = self._load()[start : start + size]
            if names := rows.dtype.names:
                yield {i: _column(np.array(rows[names[i]])) for i in positions}
            else:
                matrix = np.array(rows, order="F").reshape(len(rows), len(self._names))
                yield {i: _column(matrix[:, i]) for i in positions}


def _column(values: NDArray[Any]) -> Raw:
    if values.ndim > 1:
        return list(values)
    if values.dtype.kind == "M":  # as a list, nanoseconds would be bare integers
        unit, _ = np.datetime_data(values.dtype)
        return pa.array(values.astype("M8[ns]" if unit == "ns" else "M8[us]"))
    return values


def read_npy(stream: Stream) -> Array:
    return Array(stream.name, "numpy array", partial(_mapped, stream))


def _mapped(stream: Stream) -> NDArray[Any]:
    path = stream.seekable_path
    try:
        with warnings.catch_warnings(action="ignore"):
            array: np.memmap[Any, Any] = np.lib.format.open_memmap(
                path, mode="r", max_header_size=_HEADER_BYTES
            )
    except (ValueError, SyntaxError, TypeError, OverflowError, TokenError) as error:
        if "Python objects" in str(error):
            problem = "the array holds Python objects, and losscli never unpickles."
            hint = "Save it as array.astype(float) or array.astype(str)."
        else:
            problem, hint = "this is not a whole .npy file: it is truncated or corrupt.", ""
        raise Fault.UNREADABLE(problem, hint, Place(stream.name)) from error
    if array.offset + array.nbytes < Path(path).stat().st_size:
        raise Fault.MALFORMED(
            "more data follows the array, as when np.save is called twice on one file.",
            "Save one array, as np.concatenate(batches) gives.",
            Place(stream.name),
        )
    return array
