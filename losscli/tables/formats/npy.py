"""numpy's `.npy` and `.npz` files, which are read a few rows at a time and never unpickled."""

import io
import math
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from lzma import LZMAError
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.typing import NDArray

from losscli.core.errors import Fault, InputError, Place
from losscli.tables.formats.ndarrays import Stored, array_table, named_table
from losscli.tables.options import MAX_COLUMNS
from losscli.tables.stream import Stream
from losscli.tables.table import Table

_HEADER_BYTES = 32 * MAX_COLUMNS  # a structured array's header lists its fields
# For each version of the format, the bytes that hold the header's length, and its encoding.
_VERSIONS = {(1, 0): (2, "latin-1"), (2, 0): (4, "latin-1"), (3, 0): (4, "utf-8")}
_BAD_HEADER = ValueError, SyntaxError, TypeError, LookupError, OverflowError, TokenError
_BAD_ZIP = BadZipFile, EOFError, OSError, RuntimeError, LZMAError, zlib.error
_ZIP_ENTRY = b"PK\x01\x02"
_ZIP_END, _ZIP_END_BYTES = b"PK\x05\x06", 22
_SAVE_ONCE = "Join the batches with np.concatenate and save once, or save each in its own file."


class _Header(NamedTuple):
    shape: tuple[int, ...]
    is_by_column: bool
    dtype: np.dtype[Any]

    def stored(self, pieces: Callable[[int], Iterator[NDArray[Any]]]) -> Stored:
        return Stored(self.shape, self.dtype, pieces, is_pickled=self.dtype.hasobject)


def read_npy(stream: Stream) -> Table:
    """Open a file of one array."""
    path = Path(stream.seekable_path)
    with _reading(stream, ".npy"), path.open("rb") as file:
        header = _read_header(file, path.stat().st_size, stream.name)
        start = file.tell()
    shape, is_by_column, dtype = header

    def pieces(size: int) -> Iterator[NDArray[Any]]:
        for first in range(0, shape[0], size):
            # Each piece is mapped afresh, as the pages of a mapped file count as memory.
            with _reading(stream, ".npy"):
                whole = np.memmap(path, dtype, "r", start, shape, "F" if is_by_column else "C")
            yield whole[first : first + size]
        stream.require_unchanged()

    return array_table(stream.name, "numpy array", header.stored(pieces))


def read_npz(stream: Stream) -> Table:
    """Open an archive of named arrays."""
    arrays = {}
    with _archive(stream) as archive:
        _require_saved_once(archive, stream)
        for member in archive.infolist():
            with archive.open(member) as file:  # which refuses a member whose name is damaged
                if member.filename.endswith(".npy"):
                    header = _read_header(file, member.file_size, stream.name)
                    pieces = partial(_pieces_of_member, stream, member)
                    name = member.filename.removesuffix(".npy")
                    arrays[name] = header.stored(pieces)
    if list(arrays) == ["arr_0"]:  # np.savez's name for an array that has none
        return array_table(stream.name, "numpy archive", arrays["arr_0"])
    return named_table(stream.name, "numpy archive", arrays)


@contextmanager
def _reading(stream: Stream, suffix: str) -> Iterator[None]:
    """Refuse a file that turns out to be damaged, or that has changed since it was opened."""
    try:
        yield
    except InputError:
        raise
    except (*_BAD_HEADER, *_BAD_ZIP) as error:
        stream.require_unchanged()
        problem = f"this is not a whole {suffix} file: it is truncated or corrupt."
        raise Fault.UNREADABLE(problem, "", Place(stream.name)) from error
    stream.require_unchanged()


@contextmanager
def _archive(stream: Stream) -> Iterator[ZipFile]:
    with _reading(stream, ".npz"), ZipFile(stream.seekable_path) as archive:
        yield archive


def _require_saved_once(archive: ZipFile, stream: Stream) -> None:
    """Refuse an archive that has arrays which zipfile would pass over."""
    members = archive.infolist()
    if any(_ZIP_ENTRY in member.extra + member.comment for member in members):
        raise BadZipFile("an entry with a damaged length has swallowed the next")
    with Path(stream.seekable_path).open("rb") as file:
        file.seek(-_ZIP_END_BYTES - len(archive.comment), io.SEEK_END)
        if not file.read().startswith(_ZIP_END):
            raise BadZipFile("more data follows the archive")
    follows_another = min((member.header_offset for member in members), default=0) > 0
    if follows_another or len(set(archive.namelist())) < len(members):
        problem = "it was saved more than once, as when np.savez is called twice on one file."
        raise Fault.MALFORMED(problem, _SAVE_ONCE, Place(stream.name))


def _pieces_of_member(stream: Stream, member: ZipInfo, size: int) -> Iterator[NDArray[Any]]:
    """Read a member from its first byte to its last, as a seek would turn off its checksum."""
    with _archive(stream) as archive, archive.open(member) as file:
        shape, is_by_column, dtype = _read_header(file, member.file_size, stream.name)
        if is_by_column:  # so that no row is whole before the end
            whole = np.frombuffer(file.read(), dtype).reshape(shape, order="F")
            yield from (whole[first : first + size] for first in range(0, len(whole), size))
            return
        for first in range(0, shape[0], size):
            part = min(size, shape[0] - first), *shape[1:]
            data = file.read(math.prod(part) * dtype.itemsize)
            yield np.frombuffer(data, dtype).reshape(part)


def _read_header(file: IO[bytes], file_size: int, name: str) -> _Header:
    """Read up to an array's values, and require them to fill the rest of the file."""
    length_bytes, encoding = _VERSIONS[np.lib.format.read_magic(file)]
    length = int.from_bytes(file.read(length_bytes), "little")
    # numpy has no public reader of version 3, but escapes make any header one of version 2.
    text = file.read(min(length, _HEADER_BYTES)).decode(encoding)
    escaped = text.encode("ascii", "backslashreplace")
    as_second = io.BytesIO(len(escaped).to_bytes(4, "little") + escaped)
    with warnings.catch_warnings(action="ignore"):  # about files that Python 2 wrote
        header = _Header(*np.lib.format.read_array_header_2_0(as_second, len(escaped)))
    if header.dtype.hasobject:  # a pickle follows, of any length
        return header
    end = file.tell() + math.prod(header.shape) * header.dtype.itemsize
    is_counted = all(type(axis) is int and axis >= 0 for axis in header.shape)
    if end > file_size or not is_counted or header.dtype.subdtype:
        raise ValueError("the header does not describe what follows it")
    if end < file_size:
        raise Fault.MALFORMED(
            "more data follows the array: it is corrupt, or np.save was called twice on one file.",
            _SAVE_ONCE,
            Place(name),
        )
    return header
