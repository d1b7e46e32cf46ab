"""Parquet files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from losscli.core.errors import InputError, Place
from losscli.sources.cells import Raw
from losscli.sources.stream import Stream
from losscli.sources.table import ColumnarTable


class Parquet(ColumnarTable):
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        with self._open() as file:
            names, rows = file.schema_arrow.names, file.metadata.num_rows
        if len(set(names)) < len(names):
            raise InputError("two columns have the same name.", "Rename one.", Place(stream.name))
        super().__init__(stream.name, "Parquet", names, rows)

    def _pieces(self, positions: Sequence[int], size: int) -> Iterator[Mapping[int, Raw]]:
        with self._open() as file:
            for batch in file.iter_batches(size, columns=[self._names[i] for i in positions]):
                batch.validate(full=True)
                yield {i: batch[self._names[i]] for i in positions}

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
            raise InputError(
                "this is not a whole Parquet file: it is truncated or corrupt.",
                str(error).partition("\n")[0],
                Place(self._stream.name),
            ) from error
