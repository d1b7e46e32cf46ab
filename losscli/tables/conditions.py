"""What one --where asks of a column's cells."""

import math
import operator
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault, quoted
from losscli.core.inputs import Floats, Mask
from losscli.core.names import MISSING, is_missing, whole_number
from losscli.tables.block import Block, Field
from losscli.tables.cells import numbers_in, require_readable
from losscli.tables.head import Column
from losscli.tables.times import DAY, Times, require_times
from losscli.tables.values import number_of

ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_LARGEST_EXACT = 2**53


@dataclass(frozen=True)
class Condition(ABC):
    text: str  # as it was typed
    column: Column
    operator: str
    value: str

    @staticmethod
    def of(text: str, column: Column, operator: str, value: str) -> "Condition":
        if operator not in ORDERS:
            return _OneOf(text, column, operator, value)
        value = _unquoted(value)
        if not math.isnan(_number(value)):
            return _NumberLimit(text, column, operator, value)
        if _time(value):
            return _TimeLimit(text, column, operator, value)
        raise Fault.BAD_OPTION(
            f"--where {quoted(text)} needs a number or an ISO date after {operator}.",
            "Write one as in 'age>=18' or 'day<2024-02-29'. For two, give --where twice.",
        )

    @property
    def field(self) -> Field:
        return Field.text(self.column)

    @abstractmethod
    def holds(self, block: Block, among: Mask) -> Mask:
        """A cell that cannot be compared is refused, if it is `among` the rows in question."""


class _OneOf(Condition):
    def holds(self, block: Block, among: Mask) -> Mask:
        codes, cells = arrays.encode(block[self.field])
        values = [_unquoted(self.value)]
        if values == [self.value] or self.value[0] in values[0]:  # unless quoted as a whole
            values += map(_unquoted, self.value.split(","))
        found = arrays.to_numpy(pc.is_in(cells, arrays.from_strings(values))).copy()
        if "" in values:
            found |= arrays.to_numpy(
                pc.is_in(pc.ascii_lower(cells), arrays.from_strings([*MISSING]))
            )
        if any(not math.isnan(_number(value)) for value in values):
            found |= self._are_numbers(cells, values)
        for time in filter(None, map(_time, values)):
            found |= np.equal(*_comparable(Times(cells, self.column), time))
        matches: Mask = found[codes]
        return ~matches if self.operator == "!=" else matches

    def _are_numbers(self, cells: Texts, values: list[str]) -> Mask:
        numbers = numbers_in(cells, self.column)
        found = np.isin(numbers, list(map(_number, values)))
        # Long ids that differ in their last digits are one float.
        exact = set(map(whole_number, values))
        for i in np.flatnonzero(found & (np.abs(numbers) >= _LARGEST_EXACT)).tolist():
            found[i] = whole_number(arrays.text_at(cells, i)) in exact
        return found


class _NumberLimit(Condition):
    @property
    def field(self) -> Field:
        return Field((self.column,), numeric=True, is_lenient=True)

    def holds(self, block: Block, among: Mask) -> Mask:
        if not block.is_finite(self.field):
            require_readable(block.take(np.flatnonzero(among)), self.field)
        limit = self.column.as_stored(_number(self.value))
        return np.asarray(ORDERS[self.operator](block[self.field][:, 0], limit))


class _TimeLimit(Condition):
    def holds(self, block: Block, among: Mask) -> Mask:
        codes, cells = arrays.encode(block[self.field])
        times, limit = _comparable(Times(cells, self.column), _time(self.value))
        require_times(block, self.field, np.isnan(times)[codes] & among, "--where")
        return np.asarray(ORDERS[self.operator](times, limit)[codes])


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] in "'\"" else text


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
