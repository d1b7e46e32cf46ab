"""What one --by makes of the rows: a column's values, bins or periods, or several crossed."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise
from typing import Any, Self

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.errors import Fault, quoted
from losscli.core.inputs import Floats, Integers
from losscli.core.records import record
from losscli.stats.order import quantiles
from losscli.tables.block import SEPARATOR, Block, Field
from losscli.tables.head import Column, Head
from losscli.tables.selection import matching, no_such_column, select_one, select_plain
from losscli.tables.times import DAY, Times, require_times
from losscli.tables.values import number_of

NO_KEY = "(empty)"
_PERIODS = {"year": "%Y", "month": "%Y-%m", "week": "%G-W%V", "day": "%Y-%m-%d"}
_DATE_FORMS = "year, month, week or day, or rising dates (2026-03-01,2026-06-01)"
_MOST_BINS = 1000
_EPOCH = date(1970, 1, 1)
_LAST_DAY = (date.max - _EPOCH).days  # whose last microsecond rounds up to the next


@record
class Key:
    """A column's values as they are."""

    column: Column

    @property
    def field(self) -> Field:
        return Field.text(self.column)

    def texts(self, block: Block) -> Texts:
        return block[self.field]

    def rank(self, key: str) -> Any:
        return _by_size(key, self.column.decimal)

    @property
    def is_in_time(self) -> bool:
        """Whether its keys are steps in time, which their ranks put in order."""
        return self.column.holds_iso_dates


def _by_size(key: str, decimal: str = ".") -> tuple[int, float, str]:
    """Numbers come first, by size."""
    number = number_of(key, decimal)
    return (1, 0, key) if number is None or math.isnan(number) else (0, number, key)


@record
class Period(Key):
    """The years, months, ISO weeks or days of a column of times."""

    format: str  # for strftime

    def texts(self, block: Block) -> Texts:
        days, codes = _days_in(block, self.field)
        distinct, positions = np.unique(np.minimum(days, _LAST_DAY), return_inverse=True)
        names = [
            "" if math.isnan(day) else format(_EPOCH + timedelta(day), self.format)
            for day in distinct.tolist()
        ]
        return arrays.take(arrays.from_strings(names), positions[codes])

    @property
    def is_in_time(self) -> bool:
        return True


def _days_in(block: Block, field: Field) -> tuple[Floats, Integers]:
    """Return the days since 1970 of a column's distinct times, and which of them each row has."""
    codes, cells = arrays.encode(block[field])
    days = np.floor(Times(cells, field.columns[0]).wall_clock / DAY)
    require_times(block, field, np.isnan(days)[codes], "a period")
    return days, codes


@record
class Bins(Key):
    """Each includes its lower edge. With `count`, the edges are yet to be taken from the data."""

    edges: tuple[float, ...] = ()
    names: tuple[str, ...] = ("all",)
    count: int = 0

    @classmethod
    def at(cls, column: Column, edges: Sequence[float], written: Sequence[str]) -> Self:
        between = (f"[{low}, {high})" for low, high in pairwise(written))
        return cls(column, tuple(edges), (f"< {written[0]}", *between, f">= {written[-1]}"))

    def resolved(self, values: Floats) -> Self:
        """Tied quantiles make one edge. Names have as many digits as it takes to be true."""
        values = values[~np.isnan(values)]
        if not len(values):
            return replace(self, count=0)
        edges = np.unique(quantiles(values, np.arange(1, self.count) / self.count)).tolist()
        values.sort()
        for digits in range(6, 18):
            rounded = [self.column.as_stored(float(f"{edge:.{digits}g}")) for edge in edges]
            is_same = (values.searchsorted(rounded) == values.searchsorted(edges)).all()
            if is_same and len(set(rounded)) == len(edges):
                break
        return self.at(self.column, edges, [f"{edge:.{digits}g}" for edge in edges])

    @property
    def field(self) -> Field:
        return Field.numbers(self.column)

    def texts(self, block: Block) -> Texts:
        values = self._values(block)
        positions = np.where(np.isnan(values), len(self.names), np.digitize(values, self.edges))
        return arrays.take(arrays.from_strings([*self.names, ""]), positions)

    def rank(self, key: str) -> Any:
        return self.names.index(key) if key else len(self.names)

    @property
    def is_in_time(self) -> bool:
        return False

    def _values(self, block: Block) -> Floats:
        return np.asarray(block[self.field][:, 0])


@record
class Eras(Bins):
    """Times that are cut at dates. Its edges are days since 1970."""

    @property
    def field(self) -> Field:
        return Field.text(self.column)

    def _values(self, block: Block) -> Floats:
        days, codes = _days_in(block, self.field)
        return days[codes]


@record
class Grouping:
    """Without parts, the groups are the targets' classes, whatever holds those."""

    option: str  # what the user calls it
    parts: tuple[Key, ...]

    @classmethod
    def of(cls, text: str, heads: Sequence[Head], option: str = "--by") -> Self:
        if text == "target" and option == "--by" and not any(matching(h, text) for h in heads):
            return cls(text, ())
        parts = _parts(text, heads, option)
        is_plain = len(parts) == 1 and type(parts[0]) is Key
        return cls(parts[0].column.option if is_plain else text, tuple(parts))

    @property
    def title(self) -> str:
        return quoted(self.option)

    @property
    def has_own_order(self) -> bool:
        return bool(self.parts) and all(type(part) is not Key for part in self.parts)

    @property
    def is_in_time(self) -> bool:
        """Whether the groups are steps in time."""
        return len(self.parts) == 1 and self.parts[0].is_in_time

    @property
    def unresolved(self) -> list[Bins]:
        return [part for part in self.parts if isinstance(part, Bins) and part.count]

    def keys(self, block: Block, respell: Callable[[Field, Texts], Texts]) -> Texts:
        texts = [
            respell(part.field, part.texts(block)) if type(part) is Key else part.texts(block)
            for part in self.parts
        ]
        return arrays.joined(texts, SEPARATOR)

    def shown(self, key: str) -> str:
        if len(self.parts) < 2:
            return key
        return " + ".join(text or NO_KEY for text in key.split(SEPARATOR))

    def rank(self, key: str) -> list[Any]:
        if not self.parts:
            return [_by_size(key)]
        texts = key.split(SEPARATOR, len(self.parts) - 1)
        return [part.rank(text) for part, text in zip(self.parts, texts, strict=True)]


def _parts(text: str, heads: Sequence[Head], option: str) -> list[Key]:
    """The longest name wins, so a column may really be called `a+b` or `a:b`."""

    def exists(name: str) -> bool:
        return any(matching(head, name) for head in heads)

    if exists(text):
        return [Key(select_one(heads, text, option))]
    pieces, parts = re.split(r"(?<![\d.][eE])\+", text), []
    while pieces:
        for count in range(len(pieces), 0, -1):
            whole = "+".join(pieces[:count])
            before_colons = (whole[:i] for i, mark in enumerate(whole) if mark == ":")
            name = max(filter(exists, before_colons), key=len, default="")
            form = whole[len(name) + 1 :]
            if exists(whole):
                parts.append(Key(select_one(heads, whole, option)))
                break
            if name and not any("+" + piece in form for piece in pieces[1:count]):
                parts.append(_cut(select_plain(heads, name, option), form.strip(), option))
                break
        else:
            raise no_such_column(heads, pieces[0].partition(":")[0].strip(), option)
        del pieces[:count]
    return parts


def _cut(column: Column, form: str, option: str) -> Key:
    if form in _PERIODS:
        return Period(column, _PERIODS[form])
    written = [edge.strip() for edge in form.split(",")]
    days = Times(arrays.from_strings(written)).wall_clock / DAY
    if (days == np.floor(days)).all() and (np.diff(days) > 0).all():
        return Eras.at(column, days.tolist(), written)
    if column.holds_dates:
        problem = f"{option} cannot cut the dates in {column.title} at {quoted(form)}."
        raise Fault.BAD_OPTION(problem, f"After the colon, write {_DATE_FORMS}.")
    count = re.fullmatch(r"q(\d{1,4})", form)
    if count and 2 <= int(count[1]) <= _MOST_BINS:
        return Bins(column, count=int(count[1]))
    edges = np.array([number_of(edge) for edge in written], float)
    if np.isfinite(edges).all() and (np.diff(edges) > 0).all():
        return Bins.at(column, list(map(column.as_stored, edges)), written)
    raise Fault.BAD_OPTION(
        f"{option} cannot cut {column.title} at {quoted(form)}.",
        f"After the colon, write rising edges (18,40,65), q2 to q{_MOST_BINS} for bins of equal "
        f"size or, for dates, {_DATE_FORMS}.",
    )
