"""Put times in order, however they are spelt. What needs the very dates uses `Times`."""

from functools import lru_cache
from itertools import product

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.inputs import Floats
from losscli.tables.cells import numbers_in
from losscli.tables.head import Column
from losscli.tables.times import Times

# Every separator is a dash here. Years of two digits come first, as %Y would take any number.
_DAYS = (
    "%m-%d-%y", "%d-%m-%y", "%d-%b-%y", "%m-%d-%Y", "%d-%m-%Y", "%d-%b-%Y", "%b-%d-%Y", "%Y-%m-%d",
)  # fmt: skip
_CLOCKS = ("", "-%H-%M", "-%H-%M-%S", "-%I-%M-%p", "-%I-%M-%S-%p")
# A quarter is read as a month, and a week as a minute, which keeps their order.
_PERIODS = ("%Y-%m", "%b-%Y", "%YQ%m", "%Y-Q%m", "%Y-W%M")
_FORMATS = (*map("".join, product(_DAYS, _CLOCKS)), *_PERIODS)


def holds_times(column: Column) -> bool:
    """Tell whether a column's first rows are dates, timestamps, or periods such as 2024-03."""
    return column.holds_iso_dates or (not column.is_numeric and bool(_formats_of(column)))


def in_order(texts: Texts, column: Column) -> Floats:
    """Return numbers that rise with a column's times or steps. They are NaN for any other text."""
    if column.is_numeric:
        return numbers_in(texts, column)
    codes, distinct = arrays.encode(texts)
    if column.holds_iso_dates:
        return Times(distinct, column).instants[codes]
    return _seconds(distinct, _formats_of(column))[codes]


def _formats_of(column: Column) -> tuple[str, ...]:
    """Return the formats that fit all the first rows. Those may leave open which is the month."""
    first = "".join(column.present[:1])
    if not any(map(str.isdigit, first)):
        return ()
    return _formats_fitting(tuple(column.present))


@lru_cache(maxsize=16)  # as every block asks
def _formats_fitting(cells: tuple[str, ...]) -> tuple[str, ...]:
    dashed = _dashed(arrays.from_strings(cells))
    likely = (format for format in _FORMATS if not _parsed(dashed[:1], format).null_count)
    return tuple(format for format in likely if not _parsed(dashed, format).null_count)


def _seconds(texts: Texts, formats: tuple[str, ...]) -> Floats:
    """Read each text by the first of these formats that fits it."""
    dashed, seconds = _dashed(texts), np.full(len(texts), np.nan)
    for format in reversed(formats):
        times = _parsed(dashed, format)
        fits = arrays.to_numpy(times.is_valid())
        seconds[fits] = arrays.to_numpy(times.drop_null().cast(pa.int64()))
    return seconds


def _dashed(texts: Texts) -> Texts:
    return pc.replace_substring_regex(pc.ascii_trim_whitespace(texts), r"[-/.,: ]+", "-")


def _parsed(texts: Texts, format: str) -> pa.Array:
    return pc.strptime(texts, format=format, unit="s", error_is_null=True)
