"""Lists, dicts, arrays, tensors and data frames as tables."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from losscli.core.errors import Fault
from losscli.core.keywords import DATA
from losscli.tables.cells import Raw
from losscli.tables.formats.foreign import (
    ArrowFrame,
    arrow_columns,
    as_array,
    contiguous,
    speaks_arrow,
)
from losscli.tables.formats.json_document import JsonRows, document_table
from losscli.tables.formats.ndarrays import Stored, array_table, named_table
from losscli.tables.table import NamedColumns, Table


def memory_table(data: Any, name: str) -> Table:
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    if pandas and isinstance(data, pandas.Series):
        return _frame_table(data.to_frame("" if data.name is None else data.name), name, "Series")
    if pandas and isinstance(data, pandas.DataFrame):
        return _frame_table(data, name, "DataFrame")
    if isinstance(data, Mapping) and any(getattr(each, "ndim", 0) > 2 for each in data.values()):
        return named_table(name, "dict", {str(key): _stored(data[key], name) for key in data})
    if isinstance(data, Mapping):
        with _converting(name):
            document = {str(key): _plain(data[key]) for key in data}
        return document_table(document, name, "dict")
    if isinstance(data, np.ma.MaskedArray) and data.ndim in (1, 2):
        return JsonRows(name, "array", data.tolist())
    if speaks_arrow(data):
        with _converting(name):
            columns = arrow_columns(data)
        return ArrowFrame(name, "DataFrame" if len(columns) > 1 else "Series", columns)
    if "columns" in dir(data):  # as reading them would make a lazy frame do work
        raise Fault.UNREADABLE(
            f"{name} is a kind of table that losscli cannot read.",
            "Use to_pandas() or, if it is lazy, collect().",
        )
    if hasattr(data, "__array__"):
        return array_table(name, "array", _stored(data, name))
    if isinstance(data, Iterable) and not isinstance(data, set | frozenset | bytes):
        rows = list(data)
        with _converting(name):
            rows = list(map(_plain, rows))
        return JsonRows(name, "list", rows)
    raise Fault.UNREADABLE(
        f"{name} cannot be of type {type(data).__name__}.",
        f"Give {DATA.description}.",
    )


def one_column(values: Any, name: str) -> Raw:
    """Convert an array that is to have one value a row."""
    pandas = sys.modules.get("pandas")
    with _converting(name):
        if pandas and isinstance(values, pandas.Series | pandas.Index):
            return _raw(values)
        if speaks_arrow(values):
            columns = [contiguous(chunks) for _, chunks in arrow_columns(values)]
        elif isinstance(values, list | tuple | np.ma.MaskedArray):
            columns = [list(map(_plain, _plain(values)))]
        else:
            array = as_array(values)
            columns = list(array.reshape(len(array), math.prod(array.shape[1:])).T)
            if array.dtype.kind == "M":
                columns = list(map(_plain, columns))
    if len(columns) != 1:
        raise Fault.WRONG_SHAPE(f"the {name} needs one value a row, but has {len(columns):,}.")
    return columns[0]


def _stored(values: Any, name: str) -> Stored:
    """Convert values to an array, and refuse a mask, which the conversion would drop."""
    parts = values if isinstance(values, list | tuple) else [values]
    if any(map(np.ma.is_masked, parts)):
        raise Fault.MISSING_VALUE(
            f"{name} has masked values, which are not read in or beside arrays of three axes.",
            "To leave positions out, give labels.filled(-100) with ignore_label=-100.",
        )
    with _converting(name):
        return Stored.of(as_array(values))


@contextmanager
def _converting(name: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, TypeError, ValueError, pa.ArrowException) as error:
        cause = str(error).partition("\n")[0]
        raise Fault.UNREADABLE(
            f"{name} cannot be turned into an array: {cause}",
            "Convert it to a numpy array or a pandas object first.",
        ) from error


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | range):
        return list(value)
    if isinstance(value, Mapping):
        return {str(key): entry for key, entry in value.items()}
    if isinstance(value, np.ndarray | np.datetime64) and value.dtype.kind == "M":
        value = value.astype("M8[us]")  # nanoseconds would become bare integers
    if hasattr(value, "tolist"):
        return value.tolist()
    if speaks_arrow(value):
        [(_, chunks)] = arrow_columns(value)
        return chunks.to_pylist()
    return as_array(value).tolist() if hasattr(value, "__array__") else value


def _frame_table(frame: Any, name: str, format: str) -> Table:
    """A named index comes first, so that it can be an id."""
    columns = [(str(label), _raw(values)) for label, values in frame.items()]
    if all(level is not None for level in frame.index.names):
        index = range(frame.index.nlevels)
        levels = [(str(i.name), _raw(i)) for i in map(frame.index.get_level_values, index)]
        return NamedColumns(name, format, [*levels, *columns], index)
    labels = ("", _raw(frame.index.to_flat_index()))
    return NamedColumns(name, format, [*columns, labels], index=[len(columns)])


def _raw(values: Any) -> Raw:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return values.to_numpy()
    if values.dtype.kind == "M":
        return pa.table({"": values.array})[0].combine_chunks()
    return values.to_numpy(dtype=object, na_value=None)
