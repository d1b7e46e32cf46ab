"""Where per-sample rows go: CSV, JSON Lines, Parquet, or memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from losscli.core.errors import Fault, Place
from losscli.output.files import staged
from losscli.output.lines import json_lines
from losscli.output.spreadsheet import as_csv, csv_lines
from losscli.scoring.fold import RowSink

_ROWS_AT_ONCE = 1 << 15


class _FileSink:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def encode(self, rows: pa.RecordBatch) -> Any:
        return rows

    def write(self, encoded: Any) -> None:
        self._file.writelines(encoded)

    def close(self) -> None:
        pass


def _in_steps(rows: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """Text is several times the size of its numbers, so it is made a part at a time."""
    return (rows.slice(start, _ROWS_AT_ONCE) for start in range(0, len(rows), _ROWS_AT_ONCE))


class _Csv(_FileSink):
    def encode(self, rows: pa.RecordBatch) -> tuple[list[str], list[pa.Buffer]]:
        return rows.column_names, list(map(csv_lines, _in_steps(rows)))

    def write(self, encoded: tuple[list[str], list[pa.Buffer]]) -> None:
        names, lines = encoded
        if not self._file.tell():
            self._file.write(as_csv([names]).removesuffix("\n").encode())
        self._file.writelines(lines)

    def close(self) -> None:
        self._file.write(b"\n")


class _JsonLines(_FileSink):
    def encode(self, rows: pa.RecordBatch) -> list[pa.Buffer]:
        return list(map(json_lines, _in_steps(rows)))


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
    suffix = Path(path).suffix.lower()
    if suffix not in _SINKS:
        hint = "It writes .csv, .jsonl or .parquet; with - it prints CSV."
        raise Fault.UNWRITABLE("--per-sample cannot write this kind of file.", hint, Place(path))
    with staged(path) as file:
        sink = _SINKS[suffix](file)
        try:
            yield sink
        finally:
            sink.close()
