"""A file or a pipe as bytes that can be read from the start more than once."""

import codecs
import io
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from losscli.core.errors import Fault, InputError, Place

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_SIGNATURES = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d1AY&SY", "zstd": rb"\x28\xb5\x2f\xfd"}


def is_descriptor(path: str) -> bool:
    """Tell whether a path stands for a file that is already open, and so can be read only once.

    On macOS, every open of such a path shares one offset, even where it leads to a regular file.
    """
    return path in ("-", "/dev/stdin") or path.startswith("/dev/fd/")


class Stream:
    """`-` is standard input. What is read from a pipe is copied aside until the last pass."""

    def __init__(self, path: str, encoding: str | None = None, name: str | None = None) -> None:
        self.name = name or ("standard input" if path == "-" else path)
        self._path, self._encoding = Path(path), encoding
        self._pipe: _Pipe | None = None
        self._keeps = False
        self.progress: float | None = None
        with self._explaining():
            if path == "-":
                if sys.stdin is None:
                    raise Fault.UNREADABLE("it is closed.", "", Place(self.name))
                self._pipe = _Pipe(open(sys.stdin.fileno(), "rb", closefd=False))  # noqa: SIM115
            elif is_descriptor(path) or not self._path.is_file():
                self._pipe = _Pipe(self._path.open("rb"))
            self._opened_version = self._version()

    def require_unchanged(self) -> None:
        """Refuse a file that was replaced or rewritten, for formats that open it for each part."""
        with self._explaining():
            version = self._version()
        if version != self._opened_version:
            hint = "Run this again once the file has been written."
            raise Fault.UNREADABLE("it changed while it was being read.", hint, Place(self.name))

    def _version(self) -> tuple[int, ...]:
        if self._pipe:
            return ()
        status = self._path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def keep(self) -> None:
        self._keeps = True

    @property
    def size(self) -> int:
        """The bytes on disk; 0 for a pipe."""
        return 0 if self._pipe else self._path.stat().st_size

    def first_bytes(self, count: int) -> bytes:
        with self._open() as file:
            return file.read(count)

    def text(self, size: int, last_pass: bool = False) -> Iterator[bytes]:
        """Yield UTF-8 in pieces of about `size`, with no BOM and with every line end a newline."""
        with self._open(record=self._keeps or not last_pass) as file:
            read = partial(_whole_lines, file) if file.seekable() else file.read
            chunks: Iterator[bytes] = iter(partial(read, size), b"")
            if self._encoding:
                chunks = (text.encode() for text in codecs.iterdecode(chunks, self._encoding))
            yield from _with_newlines(chunks)

    @cached_property
    def seekable_path(self) -> str:
        """A regular file with the decompressed bytes, for the formats that seek."""
        if not self._pipe and not self._compression:
            return str(self._path)
        folder = tempfile.mkdtemp(prefix="losscli-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        with self._open(record=False) as file, Path(folder, "input").open("wb") as copy:
            shutil.copyfileobj(file, copy)
        return copy.name

    @cached_property
    def _compression(self) -> str | None:
        with self._open_raw(record=True) as file:
            start = file.read(10)
        if start.startswith(b"PAR1"):  # p.parquet.gz may name the codec of its pages
            return None
        found = (name for name, signature in _SIGNATURES.items() if re.match(signature, start))
        return next(found, COMPRESSIONS.get(self._path.suffix.lower()))

    def _open_raw(self, record: bool) -> IO[bytes]:
        if self._pipe:
            return io.BufferedReader(_Replay(self._pipe, record))
        return io.BufferedReader(_Measured(self._path, self))

    @contextmanager
    def _open(self, record: bool = True) -> Iterator[IO[bytes]]:
        with self._explaining():
            compression = self._compression
            with self._open_raw(record) as file:
                yield pa.input_stream(file, compression=compression) if compression else file

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise undecodable(Place(self.name), self._encoding) from error
        except OSError as error:
            problem = error.strerror or f"the file is truncated or corrupt ({error})"
            raise Fault.UNREADABLE(
                f"{problem[0].lower()}{problem[1:]}.", "", Place(self.name)
            ) from error


class TextStream(Stream):
    """Text that is already in memory."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self._text, self.progress = name, text.encode(), None

    def text(self, size: int, last_pass: bool = False) -> Iterator[bytes]:
        return (self._text[start : start + size] for start in range(0, len(self._text), size))


def undecodable(place: Place, encoding: str | None = None) -> InputError:
    return Fault.UNREADABLE(
        f"this is not {encoding or 'UTF-8'} text.",
        "Name its encoding, as in --encoding cp1252 or --encoding utf-16.",
        place,
    )


def _whole_lines(file: IO[bytes], size: int) -> bytes:
    """Read on to the end of a line, if one is near, so that cutting there copies nothing."""
    start = file.tell()
    file.seek(start + size)
    overhang = len(file.readline(size))
    file.seek(start)
    return file.read(size + overhang)


def _with_newlines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    held = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    for chunk in chunks:
        # The newline that belongs to a closing carriage return may open the next chunk.
        if held.endswith(b"\r"):
            complete = held.rstrip(b"\r")
            held, chunk = complete or held[:-2], held[len(complete) or -2 :] + chunk
        yield _translated(held)
        held = chunk
    yield _translated(held)


def _translated(data: bytes) -> bytes:
    if b"\r" not in data:
        return data
    # Python's csv module ends lines with \r\r\n on Windows, unless told not to.
    return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


class _Measured(io.FileIO):
    """A file that tells its stream how far it has been read."""

    def __init__(self, path: Path, stream: Stream) -> None:
        super().__init__(path)
        self._stream, self._size = stream, max(stream.size, 1)

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer) or 0
        self._stream.progress = min(self.tell() / self._size, 1)
        return count


class _Pipe:
    def __init__(self, source: io.BufferedReader) -> None:
        self.source = source
        self.seen = tempfile.SpooledTemporaryFile(max_size=4 << 20)  # noqa: SIM115
        weakref.finalize(self, self.seen.close)
        weakref.finalize(self, source.close)


class _Replay(io.RawIOBase):
    """A pipe from its start: first what was read before, then the rest."""

    def __init__(self, pipe: _Pipe, record: bool) -> None:
        self._pipe, self._record = pipe, record
        self._position = 0  # its own, as two passes may overlap

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._pipe.seen.seek(self._position)
        data = self._pipe.seen.read(len(buffer))
        if not data:
            data = self._pipe.source.read1(len(buffer))
            if self._record:
                self._pipe.seen.write(data)
        self._position += len(data)
        buffer[: len(data)] = data
        return len(data)
