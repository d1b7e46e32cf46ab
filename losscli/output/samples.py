"""Where per-sample rows go: CSV, JSON Lines, Parquet, or memory."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import orjson
import pyarrow as pa

from losscli.core.errors import Fault, Place
from losscli.output.files import staged
from losscli.output.spreadsheet import as_csv, csv_lines
from losscli.scoring.fold import RowSink


class _FileSink:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def encode(self, rows: pa.RecordBatch) -> Any:
        return rows

    def write(self, encoded: Any) -> None:
        self._file.write(encoded)

    def close(self) -> None:
        pass


class _Csv(_FileSink):
    _ROWS_AT_ONCE = 1 << 15  # text is several times the size of its numbers, and is made in steps

    def encode(self, rows: pa.RecordBatch) -> tuple[list[str], list[pa.Buffer]]:
        starts = range(0, len(rows), self._ROWS_AT_ONCE)
        return rows.column_names, [csv_lines(rows.slice(i, self._ROWS_AT_ONCE)) for i in starts]

    def write(self, encoded: tuple[list[str], list[pa.Buffer]]) -> None:
        names, lines = encoded
        if not self._file.tell():
            self._file.write(as_csv([names]).removesuffix("\n").encode())
        self._file.writelines(lines)

    def close(self) -> None:
        self._file.write(b"\n")


class _JsonLines(_FileSink):
    def encode(self, rows: pa.RecordBatch) -> bytes:
        strict = (
            {k: "inf" if v == math.inf else v for k, v in row.items()} for row in rows.to_pylist()
        )
        return b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in strict)


class _Parquet(_FileSink):
    _writer: Any = None

    def write(self, encoded: pa.RecordBatch) -> None:
        import pyarrow.parquet as pq

        self._writer = self._writer or pq.ParquetWriter(self._file, encoded.schema)
        self._writer.write_batch(encoded)

    def close(self) -> None:
        if self._writer:
            self._writer.close()


class Collected:
    def __init__(self) -> None:
        self.batches: list[pa.RecordBatch] = []

    def encode(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        return rows

    def write(self, encoded: pa.RecordBatch) -> None:
        self.batches.append(encoded)


_SINKS = {"": _Csv, ".csv": _Csv, ".jsonl": _JsonLines, ".parquet": _Parquet}


@contextmanager
def sample_writer(path: str) -> Iterator[RowSink]:
    """Yield a sink for `path`, which gets its rows only if the block succeeds."""
    if (suffix := Path(path).suffix.lower()) not in _SINKS:
        hint = "It writes .csv, .jsonl or .parquet; with - it prints CSV."
        raise Fault.UNWRITABLE("--per-sample cannot write this kind of file.", hint, Place(path))
    with staged(path) as file:
        sink = _SINKS[suffix](file)
        try:
            yield sink
        finally:
            sink.close()
