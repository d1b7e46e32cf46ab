"""The columns of a file that can show a summary row."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from losscli.rows.ids import is_key_like
from losscli.rows.summaries.labels import is_label
from losscli.tables.block import Field
from losscli.tables.conditions import Condition
from losscli.tables.head import Column, Head
from losscli.tables.selection import named

_LONGEST_NAME = 40  # characters, of a store or a region


class SummaryTest(NamedTuple):
    """Where one file would label a summary, and the fields whose arithmetic shows one."""

    labels: tuple[Field, ...]
    values: tuple[Field, ...]
    conditions: tuple[Condition, ...]  # of --where, on those labels

    @classmethod
    def of(
        cls,
        head: Head,
        ids: Sequence[Column],
        scored: Sequence[Field],
        where: Sequence[Condition] = (),
    ) -> Self | None:
        """Return the test for a file, unless it lacks labels or numbers."""
        own = [each for each in scored if each.columns[0] in head.columns]
        values = [each for each in own if each.is_matrix]
        values = values or [each for each in own if not each.numeric and each.columns[0].is_numeric]
        used = {column for each in own for column in each.columns}
        filled = [column for column in head.columns if not (column.is_empty or column.is_given)]
        spare = [column for column in filled if column not in used and is_key_like(column)]
        first = ids[:1] or [column for column in spare if column is filled[0]]
        labels = list(first)
        if not any(column.is_mostly_distinct for column in first):
            # The first column is a group at most, as in `North,Total`, so another names the rows.
            names = [column for column in spare if column not in first and _holds_names(column)]
            labels += [c for c in names if c.is_mostly_distinct or (first and c is filled[1])][:1]
        labels += [column for column in spare if column not in labels and _shows_a_label(column)]
        if not (labels and values):
            return None
        conditions = tuple(each for each in where if named(labels, each.column.name))
        return cls(tuple(map(Field.text, labels)), tuple(values), conditions)

    def is_chosen(self, column: Field, label: str) -> bool:
        """Tell whether --where says by name that rows with this label count, or that they don't."""
        own = [each for each in self.conditions if named(column.columns, each.column.name)]
        return any(each.operator == "=" or label in each.choices for each in own)


def _holds_names(column: Column) -> bool:
    is_short = all(len(cell) <= _LONGEST_NAME for cell in column.cells)
    return is_short and not (column.is_numeric or column.holds_dates)


def _shows_a_label(column: Column) -> bool:
    return not column.is_folder and any(map(is_label, set(column.cells)))
