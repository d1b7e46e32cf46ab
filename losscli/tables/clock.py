"""Times in any usual spelling as numbers that put rows in order, and the gaps between them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault, Place, quoted
from losscli.core.inputs import Floats, Integers, Mask
from losscli.core.names import is_missing
from losscli.tables.block import Block, Field
from losscli.tables.cells import numbers_in
from losscli.tables.head import Column
from losscli.tables.times import DAY, Times

_HOW = "Save dates as 2024-02-29, times as 2024-02-29 13:45:00, or steps as numbers."
_DAY_AND_MONTH = re.compile(r"(?<![\d./-])(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)\b")
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?$"  # 20240229, or 202402
_MONTHS = 12
_EARLIEST_YEAR = 1000  # pandas puts a text without a year, such as Jan-24, in the year 1
# Months differ in length, and so do days where the clocks change, but by less than this factor.
_LONGEST_STEP = 1.5
_FIRST_MONDAY, _WORKDAYS = 4 * DAY, 5


def counts_steps(column: Column) -> bool:
    """Tell whether a column of times holds plain numbers, and not dates."""
    return column.is_numeric and not all(re.match(_COMPACT, cell) for cell in column.present)


@dataclass(frozen=True)
class Clock:
    """Reads columns of times that are to be compared with each other."""

    is_day_first: bool | None  # None where no text that was seen depends on it

    @classmethod
    def of(cls, texts: Sequence[str], place: Place) -> Self:
        """Settle whether the day or the month comes first, or refuse if the texts do not show."""
        dates = list(filter(None, map(_DAY_AND_MONTH.search, texts)))
        if not dates:
            return cls(None)
        firsts, seconds, years = ({int(date[part]) for date in dates} for part in (1, 3, 4))
        is_day_first, is_month_first = max(firsts) > _MONTHS, max(seconds) > _MONTHS
        # In 24/01/05, 24/01/06 and so on, what changes fastest is hardly the year.
        may_be_year_first = is_day_first and max(years) <= 31 and len(years) > len(firsts)
        if is_day_first == is_month_first or may_be_year_first:
            example = next((date for date in dates if int(date[1]) != int(date[3])), dates[0])
            problem = f"dates such as {quoted(example[0])} do not show which part is the day."
            raise Fault.MALFORMED(problem, _HOW, place)
        return cls(is_day_first)

    def read(self, block: Block, column: Column, is_local: bool = False) -> Floats:
        """Return each row's time, or NaN where it is missing. Dates are in UTC, or else local."""
        field = Field.text(column)
        codes, texts = arrays.encode(block[field])
        if counts_steps(column):
            times = numbers_in(texts, column)
        else:
            times = self._dates(texts, column, is_local)
        for code in np.flatnonzero(~np.isfinite(times)).tolist():
            text = arrays.text_at(texts, code)
            if not is_missing(text) and text != "NaT":
                place = block.place(field, arrays.first(codes == code))
                raise Fault.MALFORMED(f"{quoted(text)} is not a time like the others.", _HOW, place)
        return times[codes]

    def _dates(self, texts: Texts, column: Column, is_local: bool) -> Floats:
        dashed = pc.replace_substring_regex(texts, _COMPACT, r"\1-\2-\3")
        dashed = pc.utf8_rtrim(dashed, "-")
        iso = Times(dashed, column)
        times = iso.wall_clock if is_local else iso.instants
        others = np.flatnonzero(np.isnan(times))
        if len(others):
            times[others] = self._parsed(arrays.take(dashed, others).to_pylist())
        return times

    def _parsed(self, texts: Sequence[str]) -> Floats:
        import pandas as pd

        known = [text if self._is_in_order(text) else "" for text in texts]
        stamps = pd.to_datetime(
            known, format="mixed", dayfirst=bool(self.is_day_first), utc=True, errors="coerce"
        )
        microseconds = stamps.tz_localize(None).to_numpy("datetime64[us]").astype(np.int64)
        return np.where(stamps.year >= _EARLIEST_YEAR, microseconds, np.nan)

    def _is_in_order(self, text: str) -> bool:
        """Tell whether a text has its month where it is expected, as pandas would swap the two."""
        date = _DAY_AND_MONTH.search(text)
        if date is None:
            return not (self.is_day_first and text[:4].isdigit())
        return self.is_day_first is not None and int(date[3 if self.is_day_first else 1]) <= _MONTHS


def follows_gap(times: Floats, starts: Integers, local: Floats | None) -> Mask:
    """Tell which rows come after a skipped step. Each series is in order, from its start on.

    `local` has the same times by their own clock, if they are dates. A series that has no
    Saturday or Sunday may then skip those.
    """
    is_late = _is_late(times, starts)
    if local is None:
        return is_late
    weeks, within = np.divmod(local - _FIRST_MONDAY, 7 * DAY)
    has_weekends = np.logical_or.reduceat(within >= _WORKDAYS * DAY, starts)
    is_late_at_work = _is_late(weeks * _WORKDAYS * DAY + within, starts)
    skips_weekends = ~has_weekends & np.logical_or.reduceat(is_late, starts)
    sizes = np.diff(starts, append=len(times))
    return np.where(skips_weekends.repeat(sizes), is_late_at_work, is_late)


def _is_late(times: Floats, starts: Integers) -> Mask:
    steps = np.diff(times, prepend=np.nan)
    steps[starts] = np.nan
    shortest = np.fmin.reduceat(steps, starts).repeat(np.diff(starts, append=len(times)))
    return np.asarray(steps >= _LONGEST_STEP * shortest)
