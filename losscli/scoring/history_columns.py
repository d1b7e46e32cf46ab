"""Which columns of a history hold its series, times and values, and which of the forecasts do."""

from collections.abc import Sequence
from typing import Self

from losscli.core.errors import Fault, Place, listed
from losscli.core.names import TARGETS, is_id_name, usual_form
from losscli.core.records import record
from losscli.roles.words import name_of
from losscli.tables.clock import counts_steps
from losscli.tables.head import Column, Head
from losscli.tables.selection import named, select_one, with_usual_name

_TIMES = ("ds", "timestamp", "datetime", "date", "time", "time_idx")  # the surest first
_PERIODS = frozenset({"day", "hour", "month", "period", "quarter", "step", "t", "week", "year"})
_VALUES = frozenset({"value", "values"})


@record
class HistoryColumns:
    """The columns of the history itself."""

    values: Column
    series: Column | None
    time: Column | None
    period: Column | None  # for want of a time: a number such as `month`, which may start again
    suspects: Sequence[Column]  # which may tell series apart, where nothing names those

    @classmethod
    def of(
        cls, head: Head, forecasts: Sequence[Head], target: Column, series_name: str | None
    ) -> Self:
        """Find the columns in the history's `head`. `series_name` is that of --series."""
        name, series = series_name or "unique_id", None
        if series_name or any(named(each.columns, name) for each in (*forecasts, head)):
            series = select_one([head], name, "--series")
        time = _time_among([column for column in head.columns if column is not series])
        rest = [column for column in head.data if column not in (series, time)]
        values = _values_among(rest, target, head)
        periods = [c for c in rest if c is not values and usual_form(c.name) in _PERIODS]
        is_lone_number = len(periods) == 1 and periods[0].is_numeric
        suspects = [
            column
            for column in (*head.data, *head.folders)
            if series is None and column not in (values, time)
            if _may_name_series(column, forecasts, has_times=time is not None)
        ]
        return cls(
            values, series, time, periods[0] if is_lone_number and not time else None, suspects
        )


@record
class ForecastColumns:
    """The columns by which a forecast looks its history up."""

    series: Column | None
    cutoff: Column | None
    time: Column | None  # which the history must end before, for want of a cutoff

    @classmethod
    def of(cls, heads: Sequence[Head], past: HistoryColumns, series_name: str | None) -> Self:
        """Find the columns that go with the history's."""
        series = past.series and select_one(heads, series_name or "unique_id", "--series")
        cutoffs = [column for head in heads for column in named(head.columns, "cutoff")]
        place = Place(past.values.file)
        if cutoffs and not past.time:
            problem = "the forecasts have a cutoff, but the history has no column ds to hold it to."
            raise Fault.NO_COLUMN(problem, "Call its column of times ds.", place)
        if past.time is None:
            return cls(series, None, None)
        if cutoffs:
            if counts_steps(cutoffs[0]) != counts_steps(past.time):
                problem = "one of cutoff and the history's ds holds numbers, and the other dates."
                raise Fault.MALFORMED(problem, "Save them alike.", place)
            return cls(series, cutoffs[0], None)
        for head in heads:
            alike = [c for c in head.columns if counts_steps(c) == counts_steps(past.time)]
            twins = named(alike, past.time.name) if past.time.name else []
            time = twins[0] if twins else _time_among(alike)
            if time:
                return cls(series, None, time)
        return cls(series, None, None)

    @property
    def every(self) -> list[Column]:
        """Those that there are."""
        return list(filter(None, [self.series, self.cutoff, self.time]))


def _time_among(columns: Sequence[Column]) -> Column | None:
    """Return the column that is named as the time, or else the only one of dates or periods."""
    for name in _TIMES:
        found = [column for column in columns if usual_form(column.name) == name]
        if found:
            return found[0]
    texts = [column for column in columns if column.present and not column.is_numeric]
    found = [column for column in texts if column.holds_dates] or [
        column
        for column in texts
        if usual_form(column.name) in _PERIODS | {"d"}  # as M5 calls its days
        if any(map(str.isdigit, column.present[0]))
    ]
    if len(found) > 1:
        problem = f"the time could be any of {listed(column.title for column in found)}."
        raise Fault.UNCLEAR_COLUMN(problem, "Call the column of times ds.", Place(found[0].file))
    return found[0] if found else None


def _values_among(columns: Sequence[Column], target: Column, head: Head) -> Column:
    """Return the column that is named as the target is. One with another name may be a feature."""
    numeric = [column for column in columns if column.is_numeric]
    subject = name_of(target.name).subject
    found = (
        (target.name and named(columns, target.name))
        or with_usual_name(numeric, TARGETS)
        or [column for column in numeric if subject and name_of(column.name).subject == subject]
        or [column for column in numeric if not column.name or usual_form(column.name) in _VALUES]
        or (numeric if len(head.data) == 1 or not target.name else [])
    )
    if len(found) != 1:
        raise Fault.UNCLEAR_COLUMN(
            "no one column is named as the history of the target.",
            f"Call the column with the target's earlier values {target.name or 'y'}.",
            Place(head.file),
        )
    return found[0]


def _may_name_series(column: Column, forecasts: Sequence[Head], has_times: bool) -> bool:
    """Tell an id, or a label that the forecasts have too. Beside times, a number is none."""
    if column.has_fractions or column.parts:
        return False
    is_shared = any(named(head.columns, column.name) for head in forecasts)
    return is_id_name(column.name) or (is_shared and not (has_times and column.is_numeric))
