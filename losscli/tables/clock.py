"""Times in any usual spelling as numbers that put rows in order, and the gaps between them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Self

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault, Place, quoted
from losscli.core.inputs import Floats, Integers, Mask
from losscli.core.names import is_missing
from losscli.core.records import record
from losscli.tables.block import Block, Field
from losscli.tables.cells import numbers_in
from losscli.tables.head import Column
from losscli.tables.times import DAY, Times, microseconds_of, number_in, part_of

_HOW = "Save dates as 2024-02-29, times as 2024-02-29 13:45:00, or steps as numbers."
_DAY_AND_MONTH = re.compile(r"(?<![\d./-])(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)\b")
_YEAR, _MONTH = r"((?:19|20)\d\d)", r"(0[1-9]|1[0-2])"
_COMPACT = rf"^{_YEAR}{_MONTH}([0-3]\d)?$"  # 20240229, or 202402
_COMPACT_TIME = re.compile(rf"{_YEAR}{_MONTH}([0-3]\d)([01]\d|2[0-3])([0-5]\d)?([0-5]\d)?")
_MONTH_NAME = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NUMBERED_STEP = re.compile(  # d_1 or week 3, but not Jan-24
    rf"(?!{_MONTH_NAME})([a-z]+[-_ ]?)\d+", re.IGNORECASE
)
_YEAR_FIRST = re.compile(r"(?P<year>\d{4})[-_ /:]?(?P<unit>[WMQ])(?P<number>\d\d?)", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(?P<unit>[WMQ])(?P<number>\d\d?)[-_ /](?P<year>\d{4})", re.IGNORECASE)
_WEEK_OF_PANDAS = re.compile(r"(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d")
_DATE_STARTS = (
    rf"{_YEAR}[-/.]\d",  # 2024/02/29, or 2024-02
    rf"\d\d?/{_YEAR}",  # 02/2024
    rf"([a-z]+,? )?(\d\d?[- ])?({_MONTH_NAME})[a-z]*[-. ]+\d",  # Thu, 29 Feb 2024, or Feb-2024
)
_LIKE_A_DATE = (
    re.compile("|".join(_DATE_STARTS), re.IGNORECASE),
    _DAY_AND_MONTH,
    _YEAR_FIRST,
    _YEAR_LAST,
)
_MONTH_OF_EXCEL = rf"(?i)^({_MONTH_NAME})-(\d\d)$"  # Feb-24, whose century matters little to order
_CELLS_TRIED = 10  # to tell whether a column holds dates
_TIME_OF_DAY = (
    r"(?i)^(?P<day>.*\d)[ ,]+(?P<hours>[01]?\d|2[0-3]):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[AP]M)?$"
)
_MONTHS = 12
_EARLIEST_YEAR = 1000  # pandas puts a text without a year, such as Jan-24, in the year 1
# Months differ in length, and so do days where the clocks change, but by less than this factor.
_LONGEST_STEP = 1.5
_FIRST_MONDAY, _WEEK, _WORKDAYS = 4 * DAY, 7 * DAY, 5
_CODED_WEEKS = (190001, 210001)  # the range of numbers that may be a year and its week, as 202452


def holds_times(column: Column) -> bool:
    """Tell whether most of a column's first cells are dates, or periods such as 2024-Q1."""
    if column.is_numeric:
        return False
    cells = column.present[:_CELLS_TRIED]
    # Only these are parsed, as that may import pandas, which finds a date in almost any text.
    likely = [cell for cell in cells if any(pattern.match(cell) for pattern in _LIKE_A_DATE)]
    if 2 * len(likely) <= len(cells):
        return False
    return bool(2 * np.isfinite(in_order(arrays.from_strings(likely), column)).sum() > len(cells))


def in_order(texts: Texts, column: Column) -> Floats:
    """Return numbers that rise with a column's times, and NaN for any other text.

    This refuses nothing. Where the first rows leave it open, the month is taken to come first.
    """
    if column.is_numeric:
        return numbers_in(texts, column)
    codes, distinct = arrays.encode(texts)
    distinct = pc.replace_substring_regex(distinct, _MONTH_OF_EXCEL, r"\1-20\2")
    dates = filter(None, map(_DAY_AND_MONTH.match, column.present))
    is_day_first = any(int(each[1]) > _MONTHS for each in dates)
    times = Clock(is_day_first).dates(distinct, column)
    unread = np.flatnonzero(np.isnan(times))
    if len(unread):
        times[unread] = Clock(not is_day_first).dates(arrays.take(distinct, unread), column)
    return times[codes]


def counts_steps(column: Column) -> bool:
    """Tell whether a column of times holds numbers, as `7` or `d_7`, and not dates."""
    if not column.is_numeric:
        return bool(_prefix_of_steps(column))
    return not all(re.match(_COMPACT, x) or _COMPACT_TIME.fullmatch(x) for x in column.present)


def _prefix_of_steps(column: Column) -> str:
    """Return the word before the number, if all of a column's first cells have the same one."""
    steps = map(_NUMBERED_STEP.fullmatch, column.present)
    prefixes = {step[1] if step else "" for step in steps}
    return prefixes.pop() if len(prefixes) == 1 else ""


@record
class Clock:
    """Reads columns of times that are to be compared with each other."""

    is_day_first: bool | None  # None where no text that was seen depends on it

    @classmethod
    def of(cls, texts: Sequence[str], place: Place) -> Self:
        """Settle whether the day or the month comes first, or refuse if the texts do not show."""
        dates = list(filter(None, map(_DAY_AND_MONTH.search, texts)))
        if not dates:
            return cls(None)
        firsts, seconds, years = ({int(each[part]) for each in dates} for part in (1, 3, 4))
        is_day_first, is_month_first = max(firsts) > _MONTHS, max(seconds) > _MONTHS
        # In 24/01/05, 24/01/06 and so on, what changes fastest is hardly the year.
        may_be_year_first = is_day_first and max(years) <= 31 and len(years) > len(firsts)
        if is_day_first == is_month_first or may_be_year_first:
            example = next((each for each in dates if int(each[1]) != int(each[3])), dates[0])
            problem = f"dates such as {quoted(example[0])} do not show which part is the day."
            raise Fault.MALFORMED(problem, _HOW, place)
        return cls(is_day_first)

    def read(self, block: Block, column: Column, is_local: bool = False) -> Floats:
        """Return each row's time, or NaN where it is missing. Dates are in UTC, or else local."""
        field = Field.text(column)
        codes, texts = arrays.encode(block[field])
        if counts_steps(column):
            numbers = pc.replace_substring_regex(texts, f"^{_prefix_of_steps(column)}", "")
            times = numbers_in(numbers, column)
        else:
            times = self.dates(texts, column, is_local)
        for code in np.flatnonzero(~np.isfinite(times)).tolist():
            text = arrays.text_at(texts, code)
            if not is_missing(text) and text != "NaT":
                place = block.place(field, arrays.first(codes == code))
                raise Fault.MALFORMED(f"{quoted(text)} is not a time like the others.", _HOW, place)
        return times[codes]

    def dates(self, texts: Texts, column: Column, is_local: bool = False) -> Floats:
        """Return texts as microseconds since 1970, and NaN where one is no date."""
        dashed = pc.replace_substring_regex(texts, _COMPACT, r"\1-\2-\3")
        dashed = pc.utf8_rtrim(dashed, "-")

        def from_iso(spelt: Texts) -> Floats:
            iso = Times(spelt, column)
            return iso.wall_clock if is_local else iso.instants

        times = from_iso(dashed)
        others = np.flatnonzero(np.isnan(times))
        if not len(others):
            return times
        # The rest is slow for each text, so it is done once for each day.
        days, since_midnight = _split_at_time_of_day(arrays.take(dashed, others))
        codes, distinct = arrays.encode(days)
        spelt = [_start_of_period(text) for text in distinct.to_pylist()]
        starts = from_iso(arrays.from_strings(spelt))
        unread = [
            code for code in np.flatnonzero(np.isnan(starts)) if re.search(r"\d", spelt[code])
        ]
        if unread:
            starts[unread] = self._parsed([spelt[code] for code in unread])
        times[others] = starts[codes] + since_midnight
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
        parts = _DAY_AND_MONTH.search(text)
        if parts is None:
            return not (self.is_day_first and text[:4].isdigit())
        month = int(parts[3] if self.is_day_first else parts[1])
        return self.is_day_first is not None and month <= _MONTHS


def _split_at_time_of_day(texts: Texts) -> tuple[Texts, Floats]:
    """Split `2/29/2024 1:05 PM` into its day and the microseconds since. Others stay whole."""
    parts = pc.extract_regex(texts, _TIME_OF_DAY)
    hours, minutes, seconds = (number_in(parts, name) for name in ("hours", "minutes", "seconds"))
    half = pc.ascii_upper(part_of(parts, "half"))
    is_am, is_pm = (arrays.to_numpy(pc.equal(half, arrays.text_scalar(x))) for x in ("AM", "PM"))
    hours = np.where(is_am | is_pm, hours % 12 + 12 * is_pm, hours)
    days = pc.coalesce(pc.struct_field(parts, "day"), texts)
    return days, microseconds_of(hours, minutes, seconds)


def _start_of_period(text: str) -> str:
    """Spell `2011-W01`, `1990 Q1` or `2024022913` as an ISO time. Any other text stays as it is."""
    compact = _COMPACT_TIME.fullmatch(text)
    if compact:
        return "{}-{}-{} {}:{}:{}".format(*compact.groups("00"))
    week = _WEEK_OF_PANDAS.fullmatch(text)
    if week:
        return week[1]
    period = _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text)
    if period is None:
        return text
    year, number, unit = int(period["year"]), int(period["number"]), period["unit"].upper()
    with suppress(ValueError):
        if unit == "W":
            return str(date.fromisocalendar(year, number, 1))
        return str(date(year, 3 * number - 2 if unit == "Q" else number, 1))
    return text


def follows_gap(times: Floats, starts: Integers, local: Floats | None, season: int) -> Mask:
    """Tell which rows come after a skipped step. Each series is in order, from its start on.

    `local` has the same times by their own clock, if they are dates. A series may then skip
    weekends, and whatever else it skips in every season, such as Sundays or nights.
    """
    is_late = _is_late(times, starts)
    if local is None:
        return is_late & ~_begins_coded_year(times)
    if not is_late.any():
        return is_late
    sizes = np.diff(starts, append=len(times))
    weeks, within = np.divmod(local - _FIRST_MONDAY, _WEEK)
    has_weekends = np.logical_or.reduceat(within >= _WORKDAYS * DAY, starts).repeat(sizes)
    at_work = np.where(has_weekends, local, weeks * _WORKDAYS * DAY + within)
    skips_weekends = ~has_weekends & np.logical_or.reduceat(is_late, starts).repeat(sizes)
    is_late = np.where(skips_weekends, _is_late(at_work, starts), is_late)
    # Each series is held to the timetable that it breaks least often.
    for clock in (local, at_work):
        is_shifted = _is_shifted(clock, starts, season)
        is_nearer = np.add.reduceat(is_shifted, starts) < np.add.reduceat(is_late, starts)
        is_late = np.where(is_nearer.repeat(sizes), is_shifted, is_late)
    return is_late


def _is_late(times: Floats, starts: Integers) -> Mask:
    steps = np.diff(times, prepend=np.nan)
    steps[starts] = np.nan
    shortest = np.fmin.reduceat(steps, starts).repeat(np.diff(starts, append=len(times)))
    return np.asarray(steps >= _LONGEST_STEP * shortest)


def _is_shifted(times: Floats, starts: Integers, season: int) -> Mask:
    """Tell which rows lie further from the row a season before than others of their series do."""
    sizes = np.diff(starts, append=len(times))
    spans = np.full(len(times), np.nan)
    spans[season:] = times[season:] - times[:-season]
    spans[np.arange(len(times)) - starts.repeat(sizes) < season] = np.nan
    shortest = np.fmin.reduceat(spans, starts)
    # In two seasons or fewer, one gap could lengthen every span alike.
    is_regular = (sizes > 2 * season) | np.isin(shortest, (DAY, _WEEK))
    return np.asarray((spans > shortest.repeat(sizes)) | ~is_regular.repeat(sizes))


def _begins_coded_year(steps: Floats) -> Mask:
    """Tell which steps follow the last week of the year before, as 202501 follows 202452."""
    years, weeks = np.divmod(np.roll(steps, 1), 100)
    is_coded = (steps >= _CODED_WEEKS[0]) & (steps <= _CODED_WEEKS[1])
    return np.asarray(is_coded & np.isin(weeks, (52, 53)) & (steps == 100 * (years + 1) + 1))
