"""Parse JSON strictly, and turn its errors into refusals."""

import json
import re
from collections import Counter
from typing import Any

import numpy as np

from losscli.core.errors import Fault, Place, quoted
from losscli.tables.options import MAX_JSON_DEPTH
from losscli.tables.stream import undecodable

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
