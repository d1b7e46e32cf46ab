"""Parquet files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from losscli.core.errors import Fault, Place
from losscli.tables.cells import Raw
from losscli.tables.head import Column
from losscli.tables.stream import Stream
from losscli.tables.table import ColumnarTable


class Parquet(ColumnarTable):
    """An index of evenly spaced numbers, which pandas stores as metadata, is a last column."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        with self._open() as file:
            names, rows = file.schema_arrow.names, file.metadata.num_rows
            self._stored, self._ranges = len(names), _range_indexes(file.schema_arrow, rows)
        if len(set(names)) < len(names):
            raise Fault.MALFORMED(
                "two columns have the same name.", "Rename one.", Place(stream.name)
            )
        super().__init__(
            stream.name, "Parquet", [*names, *(name for name, _ in self._ranges)], rows
        )

    def _described(self, column: Column) -> Column:
        is_nameless_range = column.position >= self._stored and not column.name
        return replace(column, is_index=True) if is_nameless_range else column

    def _pieces(self, positions: Sequence[int], size: int) -> Iterator[Mapping[int, Raw]]:
        stored = {i: self._names[i] for i in positions if i < self._stored}
        start = 0
        with self._open() as file:
            for batch in file.iter_batches(size, columns=list(stored.values())):
                batch.validate(full=True)
                piece = {i: batch[name] for i, name in stored.items()}
                for i in set(positions) - stored.keys():
                    labels = self._ranges[i - self._stored][1][start : start + len(batch)]
                    piece[i] = np.arange(labels.start, labels.stop, labels.step)
                start += len(batch)
                yield piece

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            # Without these two options, memory grows with the file and with its row groups.
            with pq.ParquetFile(
                self._stream.seekable_path,
                pre_buffer=False,
                buffer_size=1 << 16,
                page_checksum_verification=True,
            ) as file:
                yield file
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise Fault.MALFORMED(
                "this is not a whole Parquet file: it is truncated or corrupt.",
                str(error).partition("\n")[0],
                Place(self._stream.name),
            ) from error


def _range_indexes(schema: pa.Schema, rows: int) -> list[tuple[str, range]]:
    with suppress(LookupError, TypeError, ValueError):  # not written by pandas
        [index] = schema.pandas_metadata["index_columns"]
        labels = range(index["start"], index["stop"], index["step"])
        if len(labels) == rows and index["name"] not in schema.names:
            return [(str(index["name"] or ""), labels)]
    return []
