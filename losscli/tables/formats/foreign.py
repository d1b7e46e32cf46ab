"""Other libraries' frames and tensors, which are read through protocols and never imported."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from losscli.tables.cells import Raw
from losscli.tables.table import NamedColumns


def speaks_arrow(data: Any) -> bool:
    """Tell whether a frame or a column offers Arrow's interface, as polars' and DuckDB's do."""
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def arrow_columns(data: Any) -> list[tuple[str, pa.ChunkedArray]]:
    """Return a frame's columns with their names, or a lone column with its own."""
    chunks = pa.chunked_array(data if hasattr(data, "__arrow_c_stream__") else [pa.array(data)])
    if pa.types.is_struct(chunks.type):
        return list(zip(chunks.type.names, chunks.flatten(), strict=True))
    return [(getattr(data, "name", ""), chunks)]


def as_array(values: Any) -> NDArray[Any]:
    """Convert a tensor, wherever it lies and whatever it tracks, or else what numpy takes."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        try:
            return np.asarray(values)
        except TypeError:  # numpy lacks bfloat16 and the 8-bit floats, which float32 holds exactly
            return np.asarray(values.float())
    array = np.asarray(values)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array  # as JAX's is


def contiguous(chunks: pa.ChunkedArray) -> pa.Array:
    """Return one array, in a layout that Arrow's functions all take."""
    return chunks.cast(_without_views(chunks.type)).combine_chunks()


def _without_views(type: pa.DataType) -> pa.DataType:
    """Replace the views in which polars holds text."""
    if pa.types.is_dictionary(type):
        return pa.dictionary(pa.int32(), _without_views(type.value_type))
    return pa.string() if pa.types.is_string_view(type) else type


class ArrowFrame(NamedColumns):
    """Arrow's columns, of which only the rows and columns in use are ever copied."""

    def _pieces(self, positions: Sequence[int], size: int) -> Iterator[Mapping[int, Raw]]:
        for piece in super()._pieces(positions, size):
            yield {position: contiguous(chunks) for position, chunks in piece.items()}
