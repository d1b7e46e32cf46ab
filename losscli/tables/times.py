"""ISO dates and timestamps, as numbers to compare and as days to group by."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault, quoted
from losscli.core.inputs import Floats, Mask
from losscli.core.names import is_missing
from losscli.tables.block import Block, Field
from losscli.tables.head import Column

_ISO = (
    r"^(?P<day>\d{4}-\d\d-\d\d)"
    r"(?:[ T](?P<hours>[01]\d|2[0-3]):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-6]\d(?:\.\d+)?))?"
    r" ?(?P<zone>Z|UTC|[-+]\d\d(?::?\d\d)?)?)?$"
)
DAY = 86_400e6  # in microseconds
_EPOCH = date(1970, 1, 1).toordinal()


class Times:
    """Texts as microseconds since 1970, NaN where one is no ISO date or time."""

    def __init__(self, texts: Texts, column: Column | None = None) -> None:
        self._parts = pc.extract_regex(texts, _ISO)
        self._zone = getattr(column and column.type, "tz", None)  # stored times are spelt in UTC

    @property
    def has_time(self) -> bool:
        return bool(part_of(self._parts, "hours")[0].as_py())

    @property
    def has_zone(self) -> bool:
        return bool(part_of(self._parts, "zone")[0].as_py())

    @property
    def instants(self) -> Floats:
        """In UTC, which a time without a zone is taken to be."""
        return self._as_written - self._mapped("zone", _offset)

    @property
    def wall_clock(self) -> Floats:
        """By the clock of their own zone."""
        written = self._as_written
        if self._zone is None:
            return written
        stamps = arrays.from_numpy(np.nan_to_num(written).astype(np.int64))
        local = pc.local_timestamp(stamps.cast(pa.timestamp("us", self._zone))).cast(pa.int64())
        return np.where(np.isnan(written), np.nan, arrays.to_numpy(local))

    @property
    def _as_written(self) -> Floats:
        clock = (number_in(self._parts, name) for name in ("hours", "minutes", "seconds"))
        return self._mapped("day", _midnight) + microseconds_of(*clock)

    def _mapped(self, name: str, parse: Callable[[str], float]) -> Floats:
        codes, distinct = arrays.encode(part_of(self._parts, name))
        return np.array(list(map(parse, distinct.to_pylist())), float)[codes]


def part_of(matches: pa.StructArray, name: str) -> Texts:
    """Return one group of a pattern's matches, which is empty where a text did not match."""
    return pc.coalesce(pc.struct_field(matches, name), arrays.text_scalar(""))


def number_in(matches: pa.StructArray, name: str) -> Floats:
    """Return one group of a pattern's matches as numbers, with 0 where it is empty."""
    return arrays.to_numpy(pc.ascii_lpad(part_of(matches, name), 1, "0").cast(pa.float64()))


def microseconds_of(hours: Floats, minutes: Floats, seconds: Floats) -> Floats:
    """Return times of day as microseconds since midnight."""
    return np.round(1e6 * (3600 * hours + 60 * minutes + seconds))


def _midnight(day: str) -> float:
    with suppress(ValueError):
        return (date.fromisoformat(day).toordinal() - _EPOCH) * DAY
    return np.nan


def _offset(zone: str) -> float:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    return (60 * int(digits[:2]) + int(digits[2:])) * (-60e6 if "-" in zone else 60e6)


def require_times(block: Block, field: Field, is_unknown: Mask, option: str) -> None:
    """Refuse the first of these cells that is not simply missing."""
    rows = np.flatnonzero(is_unknown)
    codes, distinct = arrays.encode(arrays.take(block[field], rows))
    for code, text in enumerate(distinct.to_pylist()):
        if not is_missing(text) and text != "NaT":
            raise Fault.MALFORMED(
                f"{option} needs ISO dates here, but {quoted(text)} is not one.",
                "Save dates as 2024-02-29, or times as 2024-02-29 13:45:00.",
                block.place(field, int(rows[arrays.first(codes == code)])),
            )
