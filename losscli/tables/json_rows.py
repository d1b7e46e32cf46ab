"""A list of JSON values as columns: records by key, lists by position, anything else as it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from losscli.core.errors import Fault, counted
from losscli.tables.block import Locator
from losscli.tables.values import vector_of


@dataclass(frozen=True)
class RowShape:
    """What the first rows look like, and so what every row must."""

    type: type | None  # dict, list, or None for a single value
    names: tuple[str, ...]

    @classmethod
    def of(cls, rows: Sequence[Any]) -> Self:
        first = next((row for row in rows if row is not None), None)
        if isinstance(first, dict):
            keys = {key: None for row in rows if isinstance(row, dict) for key in row}
            return cls(dict, tuple(keys))
        if isinstance(first, list) and vector_of(first) == first:
            return cls(list, ("",) * len(first))
        return cls(None, ("",))

    def columns(
        self, rows: Sequence[Any], positions: Sequence[int], locate: Locator
    ) -> dict[int, list[Any]]:
        if self.type is None:
            return {0: list(rows)}
        for number, row in enumerate(rows):
            if row is not None and (problem := self._misfit(row)):
                raise Fault.MALFORMED(problem, "Every row needs the same layout.", locate(number))
        if self.type is dict:
            return {i: [row.get(self.names[i]) if row else None for row in rows] for i in positions}
        return {i: [row[i] if row else None for row in rows] for i in positions}

    def _misfit(self, row: Any) -> str | None:
        if isinstance(row, dict) != (self.type is dict) or not isinstance(row, dict | list):
            return (
                f"this row is not {'an object' if self.type is dict else 'a list'} like the first."
            )
        if self.type is list and len(row) != len(self.names):
            return (
                f"this row has {counted(len(row), 'value')}, but the first has {len(self.names)}."
            )
        return None
