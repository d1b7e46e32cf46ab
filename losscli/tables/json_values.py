"""Parse JSON strictly, and lay values out as columns: records by key, and lists by position."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np

from losscli.core.errors import Fault, Place, counted, quoted
from losscli.tables.block import Locator
from losscli.tables.options import MAX_JSON_DEPTH
from losscli.tables.stream import undecodable
from losscli.tables.values import vector_of

_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"?')
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


def parse_json(data: bytes, file: str, line: int | None = None) -> Any:
    """Parse a whole document, or the one `line` of a file."""
    place = Place(file, line)
    if data.count(b"[") + data.count(b"{") > MAX_JSON_DEPTH and _is_too_deep(data):
        raise Fault.OVER_LIMIT(
            f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH}.", "", place
        )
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


def _is_too_deep(data: bytes) -> bool:
    steps = np.frombuffer(_STRING.sub(b"", data).translate(_AS_STEPS, _NOT_BRACKETS), np.int8)
    # A byte is enough, as the depth passes the limit before it can overflow.
    return bool((steps.cumsum(dtype=np.int8) > MAX_JSON_DEPTH).any())


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the duplicate key {quoted(key)}")
    return entries


_DECODER = json.JSONDecoder(object_pairs_hook=_without_duplicates)


@dataclass(frozen=True)
class RowShape:
    """What the first rows look like, and so what every row must."""

    type: type | None  # dict, list, or None for a single value
    names: tuple[str, ...]

    @classmethod
    def of(cls, rows: Sequence[Any]) -> Self:
        first = next((row for row in rows if row is not None), None)
        if isinstance(first, dict):
            records = (row for row in rows if isinstance(row, dict))
            return cls(dict, tuple(dict.fromkeys(chain.from_iterable(records))))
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
