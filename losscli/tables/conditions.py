"""What one --where asks of a column's cells."""

import dataclasses
import math
import operator
import re
from abc import ABC, abstractmethod

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault, quoted
from losscli.core.inputs import Floats, Mask
from losscli.core.names import MISSING, is_missing, whole_number
from losscli.core.records import record
from losscli.core.system import shell_quoted
from losscli.tables.block import Block, Field
from losscli.tables.cells import numbers_in, require_readable
from losscli.tables.head import Column
from losscli.tables.times import DAY, Times, require_times
from losscli.tables.values import number_of

ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_LARGEST_EXACT = 2**53
_COMPOUND = re.compile(r"^=|(\s(and|or)\s|[&|]).*[<>=]", re.IGNORECASE)


@record
class Condition(ABC):
    text: str  # as it was typed
    column: Column
    operator: str
    value: str
    met: set[str] = dataclasses.field(default_factory=set, compare=False)  # of the `choices`

    @staticmethod
    def of(text: str, column: Column, operator: str, value: str) -> "Condition":
        if operator not in ORDERS:
            return _OneOf(text, column, operator, value)
        value = _unquoted(value)
        if not (math.isnan(_number(value)) or column.holds_dates):
            return _NumberLimit(text, column, operator, value)
        if _time(value):
            return _TimeLimit(text, column, operator, value)
        wanted = "a whole ISO date" if column.holds_dates else "a number or an ISO date"
        raise Fault.BAD_OPTION(
            f"--where {quoted(text)} needs {wanted} after {operator}.",
            f"Write one as in {shell_quoted('age>=18')} or {shell_quoted('day<2024-02-29')}. "
            "For two, give --where twice.",
        )

    @property
    def field(self) -> Field:
        return Field.text(self.column)

    @property
    def choices(self) -> list[str]:
        """The values that some cell is expected to hold."""
        return []

    @abstractmethod
    def holds(self, block: Block, among: Mask) -> Mask:
        """A cell that cannot be compared is refused, if it is `among` the rows in question."""


@record
class _OneOf(Condition):
    """A value in quotes matches that text alone."""

    def __post_init__(self) -> None:
        if (
            _COMPOUND.search(self.value)
            and self.value not in self.column.cells
            and not _is_quoted(self.value)
        ):
            raise Fault.BAD_OPTION(
                f"--where {quoted(self.text)} is not one condition.",
                "Give --where once for each, as all must hold. For any of several, write COL=a,b.",
            )

    @property
    def choices(self) -> list[str]:
        if _is_quoted(self.value) or self.value in self.column.cells:
            return [self.value]
        return [choice.strip() for choice in self.value.split(",")]

    def holds(self, block: Block, among: Mask) -> Mask:
        codes, cells = arrays.encode(block[self.field])
        found = arrays.to_numpy(pc.equal(cells, arrays.text_scalar(self.value))).copy()
        self.met.update(self.choices if found.any() else ())
        for choice in self.choices:
            own = self._matching(cells, choice)
            if own.any():
                self.met.add(choice)
                found |= own
        matches: Mask = found[codes]
        return ~matches if self.operator == "!=" else matches

    def _matching(self, cells: Texts, choice: str) -> Mask:
        if not choice:
            return arrays.to_numpy(pc.is_in(pc.ascii_lower(cells), arrays.from_strings([*MISSING])))
        time = _time(_unquoted(choice))
        if time:
            return np.asarray(np.equal(*_comparable(Times(cells, self.column), time)))
        if _is_quoted(choice) or math.isnan(number := _number(choice)):
            return arrays.to_numpy(pc.equal(cells, arrays.text_scalar(_unquoted(choice))))
        found: Mask = numbers_in(cells, self.column) == number
        # Long ids that differ in their last digits are one float.
        for i in np.flatnonzero(found).tolist() if abs(number) >= _LARGEST_EXACT else ():
            found[i] = whole_number(arrays.text_at(cells, i)) == whole_number(choice)
        return found


class _NumberLimit(Condition):
    @property
    def field(self) -> Field:
        return Field((self.column,), numeric=True, is_lenient=True)

    def holds(self, block: Block, among: Mask) -> Mask:
        if not block.is_finite(self.field):
            require_readable(block.take(np.flatnonzero(among)), self.field)
        limit = self.column.as_stored(_number(self.value))
        numbers = block[self.field][:, 0]
        if abs(limit) >= _LARGEST_EXACT and (is_near := among & (numbers == limit)).any():
            problem = f"--where cannot tell this from {self.value}, as it compares 15 digits."
            place = block.place(self.field, arrays.first(is_near))
            raise Fault.OVER_LIMIT(problem, "Set the limit between two rows' values.", place)
        return np.asarray(ORDERS[self.operator](numbers, limit))


class _TimeLimit(Condition):
    def holds(self, block: Block, among: Mask) -> Mask:
        codes, cells = arrays.encode(block[self.field])
        times, limit = _comparable(Times(cells, self.column), _time(self.value))
        require_times(block, self.field, np.isnan(times)[codes] & among, "--where")
        return np.asarray(ORDERS[self.operator](times, limit)[codes])


def _is_quoted(text: str) -> bool:
    return bool(re.fullmatch(r"'[^']*'|\"[^\"]*\"", text))


def _unquoted(text: str) -> str:
    return text[1:-1] if _is_quoted(text) else text


def _number(text: str) -> float:
    number = None if is_missing(text) else number_of(text)
    return math.nan if number is None else number


def _time(text: str) -> Times | None:
    time = Times(arrays.from_strings([text]))
    return None if np.isnan(time.instants[0]) else time


def _comparable(cells: Times, value: Times | None) -> tuple[Floats, Floats]:
    """A date stands for its whole day, and a time without a zone for the cells' own clock."""
    assert value is not None
    if value.has_zone:
        return cells.instants, value.instants
    unit = 1 if value.has_time else DAY
    return np.floor(cells.wall_clock / unit), value.wall_clock / unit
