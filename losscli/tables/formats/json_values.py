"""Parse JSON strictly, and lay values out as columns: records by key, and lists by position."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any, Self

import numpy as np
import orjson

from losscli.core.errors import Fault, InputError, Place, counted, quoted
from losscli.core.records import record
from losscli.tables.block import Locator
from losscli.tables.options import MAX_JSON_DEPTH
from losscli.tables.stream import undecodable
from losscli.tables.values import vector_of

_BETWEEN_RECORDS = re.compile(rb"\}\s*,\s*\{")
_SLICE_BYTES = 1 << 18
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}:"'))
_AS_STEPS = bytes.maketrans(b"[{]}:", b"\x01\x01\xff\xff\x00")
_AS_DIGITS = bytes(b"0"[0] if x in b"-0123456789" else x if x in b"." else 32 for x in range(256))
_BEYOND_64_BITS = b"0" * 20


def columns_of_records(data: bytes, file: str) -> dict[str, list[Any]] | None:
    """Parse a list of objects with the same keys, a slice at a time. None for any other document.

    The objects of a whole document would take several times its size, and most of the time.
    """
    columns: dict[str, list[Any]] = {}
    try:
        for rows in (parse_document(each, file) for each in _slices(data)):
            columns = columns or {key: [] for key in rows[0]}
            if set(map(type, rows)) != {dict} or set(map(len, rows)) != {len(columns)}:
                return None
            for key, column in columns.items():
                column += map(itemgetter(key), rows)
    except (InputError, KeyError):
        return None
    return columns


def _slices(data: bytes) -> Iterator[bytes]:
    """A cut within a record leaves a slice that does not parse, so none goes unnoticed."""
    start, opener = 0, b""
    while cut := _BETWEEN_RECORDS.search(data, start + _SLICE_BYTES):
        yield b"%s%s}]" % (opener, data[start : cut.start()])
        start, opener = cut.end(), b"[{"
    yield opener + data[start:]


def parse_document(data: bytes, file: str) -> Any:
    """Parse with orjson, unless it refuses a NaN, rounds a long integer or drops a repeated key."""
    keys = _steps(data, Place(file)).count(0)
    if not _has_long_integer(data):
        with suppress(orjson.JSONDecodeError):
            document = orjson.loads(data)
            if _holds_keys(document, keys):
                return document
    return parse_json(data, file)


def _has_long_integer(data: bytes) -> bool:
    digits = data.translate(_AS_DIGITS)
    return digits.startswith(_BEYOND_64_BITS) or b" " + _BEYOND_64_BITS in digits


def _holds_keys(document: Any, count: int) -> bool:
    """Count a level at a time, as all the keys are usually near the top."""
    level = [document]
    while level:
        objects = _objects(level)
        count = count - sum(map(len, objects))
        if not count:
            return True
        lists = (value for value in level if type(value) is list)
        level = [*chain.from_iterable(map(dict.values, objects)), *chain.from_iterable(lists)]
    return False


def _objects(values: Sequence[Any]) -> list[dict[str, Any]]:
    return [value for value in values if isinstance(value, dict)]


def parse_json(data: bytes, file: str, line: int | None = None) -> Any:
    """Parse a whole document, or the one `line` of a file."""
    place = Place(file, line)
    if data.count(b"[") + data.count(b"{") > MAX_JSON_DEPTH:
        _steps(data, place)
    try:
        return _DECODER.decode(data.decode())
    except UnicodeDecodeError as error:
        raise undecodable(place) from error
    except json.JSONDecodeError as error:
        raise Fault.MALFORMED(
            f"this is not valid JSON ({error.msg.removesuffix(' at').lower()}).",
            "Is the file cut short? If it is another format, name that with --input-format.",
            Place(file, line or error.lineno, str(error.colno)),
        ) from error
    except ValueError as error:
        raise Fault.MALFORMED(f"{error}.", "", place) from error


def _steps(data: bytes, place: Place) -> bytes:
    """Return the change of depth at each bracket, and a 0 for each key. Refuse a great depth."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = data.translate(_AS_STEPS, _NOT_MARKS).replace(b'""', b"")
    steps = b"".join(marks.split(b'"')[::2])
    # A byte is enough, as the depth passes the limit before it can overflow.
    if (np.frombuffer(steps, np.int8).cumsum(dtype=np.int8) > MAX_JSON_DEPTH).any():
        problem = f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH}."
        raise Fault.OVER_LIMIT(problem, "", place)
    return steps


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the duplicate key {quoted(key)}")
    return entries


_DECODER = json.JSONDecoder(object_pairs_hook=_without_duplicates)


@record
class RowShape:
    """What the first rows look like, and so what every row must."""

    type: type | None  # dict, list, or None for a single value
    names: tuple[str, ...]

    @classmethod
    def of(cls, rows: Sequence[Any]) -> Self:
        first = next((row for row in rows if row is not None), None)
        if isinstance(first, dict):
            return cls(dict, tuple(dict.fromkeys(chain.from_iterable(_objects(rows)))))
        if isinstance(first, list) and vector_of(first) == first:
            return cls(list, ("",) * len(first))
        return cls(None, ("",))

    def columns(
        self, rows: Sequence[Any], positions: Sequence[int], locate: Locator
    ) -> dict[int, list[Any]]:
        if self.type is None:
            return {0: list(rows)}
        for number, row in enumerate(rows):
            if row is not None and (problem := self._misfit(row)):
                raise Fault.MALFORMED(problem, "Every row needs the same layout.", locate(number))
        if self.type is dict:
            return {i: [row.get(self.names[i]) if row else None for row in rows] for i in positions}
        return {i: [row[i] if row else None for row in rows] for i in positions}

    def _misfit(self, row: Any) -> str | None:
        if isinstance(row, dict) != (self.type is dict) or not isinstance(row, dict | list):
            return (
                f"this row is not {'an object' if self.type is dict else 'a list'} like the first."
            )
        if self.type is list and len(row) != len(self.names):
            return (
                f"this row has {counted(len(row), 'value')}, but the first has {len(self.names)}."
            )
        return None
