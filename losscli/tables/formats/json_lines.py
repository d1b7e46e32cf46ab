"""JSON Lines: one value a line."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.json as arrow_json

from losscli.core.parallel import ordered_map
from losscli.tables.block import Block, Field, locator
from losscli.tables.cells import build_block
from losscli.tables.formats import cutter
from losscli.tables.formats.cutter import TextPiece
from losscli.tables.formats.json_values import RowShape, parse_json
from losscli.tables.head import HEAD_ROWS, Column, Head, head_rows, marking_index
from losscli.tables.spelling import type_of
from losscli.tables.stream import Stream
from losscli.tables.table import BlockMaker, Table, ThreadedTable
from losscli.tables.values import text_of

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), bool: pa.bool_(), float: pa.float64()}
_FEW_KEYS = 12  # up to here, counting them is quicker than parsing


class JsonLines(ThreadedTable):
    def __init__(self, stream: Stream, keys: Sequence[str] = ()) -> None:
        """`keys` may go beyond those of the first records."""
        self._stream = stream
        found = self._first_rows()
        rows = [row for _, row in found]
        self._shape = RowShape.of([*rows, dict.fromkeys(keys)] if keys else rows)
        locate = locator(stream.name, [line for line, _ in found])
        sample = self._shape.columns(rows, range(len(self._shape.names)), locate)
        self._types = {
            i: {type(v) for v in values if v is not None} for i, values in sample.items()
        }
        columns = [
            Column(
                stream.name, i, name.strip(), [*map(text_of, sample[i])], type=type_of(sample[i])
            )
            for i, name in enumerate(self._shape.names)
        ]
        named = self._shape.type is dict
        marked = marking_index(columns) if named else tuple(columns)
        self._head = Head(stream.name, "JSON Lines", marked, header=named)

    @property
    def head(self) -> Head:
        return self._head

    def later_keys(self) -> Sequence[str]:
        if self._shape.type is not dict:
            return ()
        self.keep()
        found = ordered_map(self._keys, cutter.cut(self._stream, cutter.BLOCK_BYTES))
        known = set(self._shape.names)
        return [key for key in dict.fromkeys(chain.from_iterable(found)) if key not in known]

    def with_keys(self, keys: Sequence[str]) -> Table:
        return JsonLines(self._stream, keys) if keys else self

    def _keys(self, piece: TextPiece) -> Sequence[str]:
        if len(self._shape.names) <= _FEW_KEYS:
            known = (f"{json.dumps(name)}:".encode() for name in self._shape.names)
            if sum(map(piece.data.count, known)) == piece.data.count(b":"):
                return ()
        try:
            rows = orjson.loads(b"[%s]" % piece.data[:-1].replace(b"\n", b","))
        except orjson.JSONDecodeError:  # a blank line, a NaN, or a fault to be named
            rows = [row for _, row in self._rows(piece)]
        return RowShape.of([{}, *rows]).names

    def keep(self) -> None:
        self._stream.keep()

    @property
    def progress(self) -> float | None:
        return self._stream.progress

    def block_makers(self, fields: Sequence[Field]) -> Iterator[BlockMaker]:
        # Text last: a column that is wanted both ways is read as it is written.
        types = {
            column.position: self._arrow_type(column, field.numeric)
            for field in sorted(fields, key=lambda field: not field.numeric)
            for column in field.columns
        }
        pieces = cutter.cut(self._stream, cutter.BLOCK_BYTES, last_pass=True)
        return (partial(self._parse, fields, types, piece) for piece in pieces)

    def _first_rows(self) -> list[tuple[int, Any]]:
        found: list[tuple[int, Any]] = []
        size = 0
        for piece in cutter.cut(self._stream, cutter.HEAD_BYTES):
            found += islice(self._rows(piece), HEAD_ROWS - len(found))
            size += len(piece.data)
            if len(found) >= head_rows(size // (10 * len(found) or 1)):  # about 10 bytes a cell
                break
        return found

    def _rows(self, piece: TextPiece) -> Iterator[tuple[int, Any]]:
        for line, text in enumerate(piece.data.split(b"\n"), piece.first_line):
            if text.strip():
                yield line, parse_json(text, self._stream.name, line)

    def _arrow_type(self, column: Column, numeric: bool) -> pa.DataType | None:
        """Return None for scores by class name, where Arrow would drop a new class."""
        found = self._types[column.position]
        if numeric and found <= {int, float}:
            return pa.float64()
        if numeric and found == {list}:
            return pa.list_(pa.float64())
        return _ARROW_TYPES.get(next(iter(found))) if len(found) == 1 else None

    def _parse(
        self, fields: Sequence[Field], types: dict[int, pa.DataType | None], piece: TextPiece
    ) -> Block:
        if self._shape.type is dict and all(kind is not None for kind in types.values()):
            schema = pa.schema([(self._shape.names[i], kind) for i, kind in types.items()])
            with suppress(pa.ArrowInvalid):
                table = arrow_json.read_json(
                    pa.BufferReader(piece.data),
                    arrow_json.ReadOptions(use_threads=False, block_size=len(piece.data) + 1),
                    arrow_json.ParseOptions(schema, unexpected_field_behavior="ignore"),
                ).combine_chunks()
                if table.num_rows == piece.line_count:
                    raw = {i: table[self._shape.names[i]].chunk(0) for i in types}
                    return build_block(fields, raw, locator(self._stream.name, piece.lines))
        found = list(self._rows(piece))
        locate = locator(self._stream.name, [line for line, _ in found])
        columns = self._shape.columns([row for _, row in found], list(types), locate)
        return build_block(fields, columns, locate)
