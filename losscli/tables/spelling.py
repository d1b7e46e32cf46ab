"""One spelling for each float and each timestamp, since ids and groups are compared as text.

It is the one that pandas writes to CSV, except that a whole number has no point and that every
time zone becomes UTC.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import Texts, pc

# A workbook's cell without a usable value: missing like pandas' <NA>, yet told from that text.
UNUSABLE = "<Na>"

_UTC = "+00:00"
_IDLE_ZEROS = r"(\.\d*[1-9])0+$|\.0+$"
_MIDNIGHT = " 00:00:00"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_LONG_INTEGER = r"^-?[1-9]\d{15,18}$"  # which even 64 bits might round to its neighbour
_TIME = r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,9})?)?"
_NAIVE, _AWARE = _TIME + ")?$", _TIME + r"(Z|[-+]\d\d(:?\d\d)?))$"


def has_spellings(type: pa.DataType) -> bool:
    return bool(pa.types.is_floating(type) or pa.types.is_timestamp(type) or pa.types.is_date(type))


def type_of(values: Iterable[Any]) -> pa.DataType | None:
    """Return the type of Python values that are floats (whole numbers among them) or times."""
    present = [value for value in values if value is not None]
    if any(isinstance(value, float) for value in present):
        return pa.float64() if all(isinstance(v, float | int) for v in present) else None
    if present and all(isinstance(value, date) for value in present):
        return pa.timestamp("us", "UTC" if getattr(present[0], "tzinfo", None) else None)
    return None


def float_text(number: float) -> str:
    return str(int(number)) if number.is_integer() and abs(number) < 2**63 else str(number)


def time_text(time: datetime) -> str:
    naive = time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    text = re.sub(_IDLE_ZEROS, r"\1", naive.isoformat(" "))
    return text + _UTC if time.tzinfo else text.removesuffix(_MIDNIGHT)


def spelled(array: pa.Array) -> pa.Array:
    """Return an array of any type as strings. Nulls stay."""
    if pa.types.is_dictionary(array.type):
        return spelled(array.dictionary).take(array.indices)
    if pa.types.is_floating(array.type):
        encoded = array.dictionary_encode()
        return _float_texts(encoded.dictionary).take(encoded.indices)
    if pa.types.is_timestamp(array.type):
        naive = array.cast(pa.timestamp(array.type.unit)).cast(pa.string())
        texts = pc.replace_substring_regex(naive, _IDLE_ZEROS, r"\1")
        if array.type.tz:
            return pc.binary_join_element_wise(texts, *map(arrays.text_scalar, (_UTC, "")))
        return pc.replace_substring_regex(texts, f"{_MIDNIGHT}$", "")
    return array.cast(pa.string())


def _float_texts(numbers: pa.Array) -> Texts:
    if not pa.types.is_float64(numbers.type):  # so that a float32's 0.1 stays 0.1
        numbers = numbers.cast(pa.string()).cast(pa.float64())
    with suppress(pa.ArrowInvalid):
        return numbers.cast(pa.int64()).cast(pa.string())
    return arrays.from_strings(list(map(float_text, numbers.to_pylist())))


def respelled(texts: Texts, type: pa.DataType, decimal: str = ".") -> Texts:
    """Spell the texts that are values of this type as such values are. Others stay as they are."""
    if pa.types.is_floating(type):
        pointed = texts if decimal == "." else pc.replace_substring(texts, decimal, ".")
        is_exact = pc.match_substring_regex(texts, _LONG_INTEGER)
        return pc.if_else(is_exact, texts, pc.coalesce(_as_floats(pointed, type), texts))
    unit, zone = ("us", None) if pa.types.is_date(type) else (type.unit, type.tz)
    unit = "ns" if unit == "ns" else "us"
    times = _parsed(texts, _AWARE, pa.timestamp(unit, "UTC"))
    # Elsewhere, a time without a zone might be local or UTC, and must not match by accident.
    if zone in (None, "UTC", _UTC):
        naive = _parsed(texts, _NAIVE, pa.timestamp(unit)).cast(pa.timestamp(unit, zone))
        return pc.coalesce(spelled(naive), spelled(times), texts)
    return pc.coalesce(spelled(times), texts)


def _as_floats(texts: Texts, type: pa.DataType) -> pa.Array:
    """Round fractions to the type, but no whole number: 20000001 is not the float32 20000000."""
    wide = _parsed(texts, _NUMBER, pa.float64())
    if pa.types.is_float64(type):
        return spelled(wide)
    narrow = _parsed(texts, _NUMBER, type)
    is_other = pc.and_(pc.equal(pc.floor(wide), wide), pc.not_equal(narrow.cast(wide.type), wide))
    return pc.if_else(is_other, spelled(wide), spelled(narrow))


def _parsed(texts: Texts, pattern: str, type: pa.DataType) -> pa.Array:
    """Return nulls for the texts of another form, and for all if one is like the 31st of June."""
    fits = pc.match_substring_regex(texts, pattern)
    with suppress(pa.ArrowInvalid):
        return pc.if_else(fits, texts, pa.nulls(len(texts), pa.string())).cast(type)
    return pa.nulls(len(texts), type)
