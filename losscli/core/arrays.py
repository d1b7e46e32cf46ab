"""Conversions between Arrow, numpy and Python that do not import pandas.

pandas takes longer to import than a whole small run, and pyarrow imports it silently in
`to_numpy`, `pa.array` and `pa.scalar`, and whenever a kernel is passed a Python value.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from losscli.core.inputs import Integers, Mask

Texts: TypeAlias = pa.Array  # of strings, without nulls
_FEW = 100  # texts, which are not worth the import of `pyarrow.compute`


class _Kernels:
    """`pyarrow.compute`, imported on first use: it is slow to load, and plain numbers need none."""

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("pyarrow.compute"), name)


pc = _Kernels()


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """View an array of numbers, or copy one of booleans. It must hold no nulls."""
    if not len(array):
        return np.empty(0, bool if pa.types.is_boolean(array.type) else np.intp)
    if pa.types.is_boolean(array.type):
        return np.from_dlpack(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)


def filled(floats: pa.Array) -> NDArray[np.float64]:
    """View an array of floats, or copy it with NaN for each null."""
    if floats.null_count:
        floats = floats.fill_null(from_numpy(np.array([np.nan]))[0])
    return np.asarray(to_numpy(floats), np.float64)


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """Wrap a vector of numbers or booleans."""
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def from_strings(strings: Sequence[str]) -> Texts:
    encoded = [string.encode(errors="backslashreplace") for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def offsets(texts: Texts) -> Integers:
    """Return where each text starts in its array's bytes, and where the last one ends."""
    return np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)


def bytes_of(texts: Texts) -> NDArray[np.uint8]:
    """View the texts' UTF-8, one text after another."""
    bounds = offsets(texts)
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)[bounds[0] : bounds[-1]]


def text_scalar(text: str) -> pa.Scalar:
    return from_strings([text])[0]


def text_at(texts: Texts, row: int) -> str:
    return str(texts[row].as_py())


def take(array: pa.Array, rows: Integers) -> pa.Array:
    if len(array) <= _FEW and len(rows) <= _FEW and array.type == pa.string():
        return from_strings([text_at(array, row) for row in rows.tolist()])
    return array.take(from_numpy(rows))


def joined(parts: Sequence[Texts], separator: str) -> Texts:
    if len(parts) == 1:
        return parts[0]
    return pc.binary_join_element_wise(*parts, text_scalar(separator))


def concatenate_large(parts: Sequence[Texts]) -> pa.LargeStringArray:
    """Join texts that may add up to more than the 2 GiB of an ordinary string array."""
    return pa.chunked_array(parts, pa.string()).cast(pa.large_string()).combine_chunks()


def encode(texts: Texts) -> tuple[Integers, Texts]:
    """Return each row's position among the distinct texts, and those texts."""
    if len(texts) <= _FEW:
        positions: dict[str, int] = {}
        codes = [positions.setdefault(text, len(positions)) for text in texts.to_pylist()]
        return np.array(codes, np.int32), from_strings(list(positions))
    encoded = texts.dictionary_encode()
    return to_numpy(encoded.indices), encoded.dictionary


def first(mask: Mask) -> int:
    """Return the position of the first true value of a vector."""
    return int(mask.argmax())
