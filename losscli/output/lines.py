"""Many rows as lines of text, a whole column at a time."""

from collections.abc import Iterable

import numpy as np
import orjson
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import Texts, pc, text_scalar


def joined(cells: Iterable[Texts | pa.Scalar]) -> pa.Buffer:
    """Return each row's cells one after another, and then the next row's."""
    lines = pc.binary_join_element_wise(*cells, text_scalar(""))
    _, offsets, data = lines.buffers()
    return data[: int(np.frombuffer(offsets, np.int32)[len(lines)])]


def number_cells(column: pa.Array, opener: str, infinity: bytes) -> Texts:
    """Write each number after the one character of `opener`."""
    # orjson writes the shortest exact digits several times faster than Arrow's cast does.
    numbers = arrays.to_numpy(column)
    listed = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)
    if np.isinf(numbers).any():  # only a loss can be, and never minus infinity
        listed = listed.replace(b"null", infinity)
    text = np.frombuffer(listed, np.uint8).copy()
    text[[0, -1]] = ord(",")
    offsets = np.flatnonzero(text == ord(",")).astype(np.int32)
    text[offsets] = ord(opener)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.string(), len(column), buffers)


def json_lines(rows: pa.RecordBatch) -> pa.Buffer:
    cells: list[Texts | pa.Scalar] = []
    for name, column in zip(rows.column_names, rows.columns, strict=True):
        key = ("," if cells else "{") + orjson.dumps(name).decode()
        if pa.types.is_string(column.type):
            cells += [text_scalar(f'{key}:"'), _escaped(column), text_scalar('"')]
        else:
            cells += [text_scalar(key), number_cells(column, ":", b'"inf"')]
    return joined([*cells, text_scalar("}\n")])


def _escaped(texts: Texts) -> Texts:
    if not pc.match_substring_regex(texts, r'["\\\x00-\x1f]').true_count:
        return texts
    return arrays.from_strings([orjson.dumps(text)[1:-1].decode() for text in texts.to_pylist()])
