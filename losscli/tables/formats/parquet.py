"""Parquet files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from losscli.core.errors import Fault, Place
from losscli.tables.block import Block, Field
from losscli.tables.cells import Raw
from losscli.tables.head import Column
from losscli.tables.stream import Stream
from losscli.tables.table import BlockMaker, ColumnarTable, ThreadedTable, block_rows, positions_in

_BULKY_BYTES = 1000  # a row


class Parquet(ThreadedTable, ColumnarTable):
    """An index of evenly spaced numbers, which pandas stores as metadata, is a last column."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._metadata: pq.FileMetaData = None
        with self._open() as file:
            self._metadata = file.metadata
            schema, rows = file.schema_arrow, file.metadata.num_rows
            self._bulky = _bulky_columns(file)
        names, self._ranges = schema.names, _range_indexes(schema, rows)
        self._categorical = {field.name for field in schema if "dictionary" in str(field.type)}
        self._stored, self._indexes = len(names), _indexes(schema)
        if len(set(names)) < len(names):
            raise Fault.MALFORMED(
                "two columns have the same name.", "Rename one.", Place(stream.name)
            )
        super().__init__(
            stream.name, "Parquet", [*names, *(name for name, _ in self._ranges)], rows
        )

    @property
    def _sampled(self) -> Sequence[int]:
        return [i for i in range(len(self._names)) if i not in self._bulky]

    def _described(self, column: Column) -> Column:
        is_index = column.position >= self._stored or column.name in self._indexes
        return column.as_index() if is_index else column

    def block_makers(self, fields: Sequence[Field]) -> Iterator[BlockMaker]:
        """A thread decodes row groups of its own. One too large for a block is streamed."""
        positions, size = positions_in(fields), block_rows(fields)
        names = self._names_at(positions)
        # Each row group has categories of its own, which together may overflow their codes.
        can_join = names and self._categorical.isdisjoint(names)

        def decoded(groups: range, start: int) -> Block:
            with self._open() as file:
                table = file.read_row_groups(groups, names, use_threads=False)
                [batch] = table.combine_chunks().to_batches()
            return self._block(fields, self._piece(batch, positions, start), start)

        start = 0
        for groups, rows in _runs(self._metadata, size):
            if rows <= size and can_join:
                yield partial(decoded, groups, start)
                start += rows
                self._rows_read = start
                continue
            for piece in self._pieces(positions, size, groups, start):
                yield partial(self._block, fields, piece, start)
                start += len(piece[positions[0]])
                self._rows_read = start

    def _pieces(
        self, positions: Sequence[int], size: int, groups: range | None = None, start: int = 0
    ) -> Iterator[Mapping[int, Raw]]:
        with self._open() as file:
            for batch in file.iter_batches(size, groups, self._names_at(positions)):
                yield self._piece(batch, positions, start)
                start += len(batch)

    def _names_at(self, positions: Sequence[int]) -> list[str]:
        return [self._names[i] for i in positions if i < self._stored]

    def _piece(self, batch: pa.RecordBatch, positions: Sequence[int], start: int) -> dict[int, Raw]:
        piece = {i: batch[self._names[i]] for i in positions if i < self._stored}
        for i in set(positions) - piece.keys():
            labels = self._ranges[i - self._stored][1][start : start + len(batch)]
            piece[i] = np.arange(labels.start, labels.stop, labels.step)
        return piece

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            # Without these two options, memory grows with the file and with its row groups.
            with pq.ParquetFile(
                self._stream.seekable_path,
                metadata=self._metadata,
                pre_buffer=False,
                buffer_size=1 << 16,
                page_checksum_verification=True,
            ) as file:
                yield file
            self._stream.require_unchanged()
        except (pa.ArrowException, OSError, UnicodeError) as error:
            self._stream.require_unchanged()
            raise Fault.MALFORMED(
                "this is not a whole Parquet file: it is truncated or corrupt.",
                str(error).partition("\n")[0],
                Place(self._stream.name),
            ) from error


def _runs(metadata: pq.FileMetaData, size: int) -> Iterator[tuple[range, int]]:
    """Yield neighbouring row groups and their rows, which only a lone group has over `size` of."""
    first = rows = 0
    for number in range(metadata.num_row_groups):
        count = metadata.row_group(number).num_rows
        if rows and rows + count > size:
            yield range(first, number), rows
            first, rows = number, 0
        rows += count
    if rows:
        yield range(first, metadata.num_row_groups), rows


def _bulky_columns(file: pq.ParquetFile) -> set[int]:
    """Find images, sound and the like. One row of them cannot be read without its whole page."""
    bulky: set[int] = set()
    if file.num_row_groups:
        group, leaves = file.metadata.row_group(0), iter(range(file.metadata.num_columns))
        for position, field in enumerate(file.schema_arrow):
            own = map(group.column, islice(leaves, _leaf_count(field.type)))
            size = sum(c.total_uncompressed_size for c in own if c.physical_type.endswith("ARRAY"))
            if size > _BULKY_BYTES * group.num_rows and "binary" in str(field.type):
                bulky.add(position)
    return bulky


def _leaf_count(type: pa.DataType) -> int:
    type = getattr(type, "storage_type", type)
    return sum(_leaf_count(type.field(i).type) for i in range(type.num_fields)) or 1


def _indexes(schema: pa.Schema) -> list[Any]:
    """Return the name of each column that was pandas' index, or the range that stands for it."""
    with suppress(LookupError, TypeError, ValueError):  # not written by pandas
        return list(schema.pandas_metadata["index_columns"])
    return []


def _range_indexes(schema: pa.Schema, rows: int) -> list[tuple[str, range]]:
    with suppress(LookupError, TypeError, ValueError):
        [index] = _indexes(schema)
        labels = range(index["start"], index["stop"], index["step"])
        if len(labels) == rows and index["name"] not in schema.names:
            return [(str(index["name"] or ""), labels)]
    return []
