"""Lists, dicts, numpy arrays and pandas objects as tables."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from losscli.core.errors import Fault
from losscli.tables.cells import Raw
from losscli.tables.json_document import Rows, document_table
from losscli.tables.ndarrays import Stored, array_table, named_table
from losscli.tables.table import Columns, Table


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
        return Rows(name, "array", data.tolist())
    if hasattr(data, "columns"):
        raise Fault.UNREADABLE(
            f"{name} is a kind of table that losscli cannot read.", "Use to_pandas()."
        )
    if hasattr(data, "__array__"):
        return array_table(name, "array", _stored(data, name))
    if isinstance(data, Iterable) and not isinstance(data, set | frozenset | bytes):
        rows = list(data)
        with _converting(name):
            rows = list(map(_plain, rows))
        return Rows(name, "list", rows)
    raise Fault.UNREADABLE(
        f"{name} cannot be of type {type(data).__name__}.",
        "Give a path, a list, a dict, a numpy array or a pandas object.",
    )


def _stored(values: Any, name: str) -> Stored:
    """Convert values to an array, and refuse a mask, which the conversion would drop."""
    parts = values if isinstance(values, list | tuple) else [values]
    if any(map(np.ma.is_masked, parts)):
        raise Fault.MISSING_VALUE(
            f"{name} has masked values, which are not read in or beside arrays of three axes.",
            "To leave positions out, give labels.filled(-100) with ignore_label=-100.",
        )
    with _converting(name):
        return Stored.of(np.asarray(values))


@contextmanager
def _converting(name: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise Fault.UNREADABLE(
            f"{name} cannot be turned into an array: {cause}",
            "For a tensor, give tensor.detach().cpu().double().",
        ) from error


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | range):
        return list(value)
    if isinstance(value, Mapping):
        return {str(key): entry for key, entry in value.items()}
    if isinstance(value, np.ndarray | np.datetime64) and value.dtype.kind == "M":
        value = value.astype("M8[us]")  # nanoseconds would become bare integers
    return value.tolist() if hasattr(value, "tolist") else value


def _frame_table(frame: Any, name: str, format: str) -> Table:
    """A named index comes first, so that it can be an id."""
    columns = [(str(label), _raw(values)) for label, values in frame.items()]
    if all(level is not None for level in frame.index.names):
        index = range(frame.index.nlevels)
        levels = [(str(i.name), _raw(i)) for i in map(frame.index.get_level_values, index)]
        return Columns(name, format, [*levels, *columns], index)
    labels = ("", _raw(frame.index.to_flat_index()))
    return Columns(name, format, [*columns, labels], index=[len(columns)])


def _raw(values: Any) -> Raw:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return values.to_numpy()
    if values.dtype.kind == "M":
        return pa.table({"": values.array})[0].combine_chunks()
    return values.to_numpy(dtype=object, na_value=None)
