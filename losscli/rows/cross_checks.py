"""Which spare columns of two files can show that their paired rows do not belong together."""

from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import combinations

from losscli.core.names import is_id_name
from losscli.core.records import record
from losscli.rows.ids import Ids, spare_columns
from losscli.rows.rounding import Precision
from losscli.tables.head import Column, Head
from losscli.tables.selection import named


class Rule(Enum):
    """What two columns must have in common."""

    SAME = auto()  # on every row
    ROUNDED = auto()  # the same on every row that has both, or one is the other rounded
    INDEX = auto()  # the same, unless one is a fresh count of the rows; and never shuffled
    UNSHUFFLED = auto()  # nothing, but they must not hold the same values in another order


@record
class CrossCheck:
    """Two columns, of two files, that are compared row by row."""

    first: Column
    second: Column
    rule: Rule = Rule.SAME

    @cached_property
    def precisions(self) -> tuple[Precision, Precision]:
        """How finely each column's first rows are written."""
        return Precision.of(self.first.numbers), Precision.of(self.second.numbers)


def find_cross_checks(
    heads: Sequence[Head], used: Collection[Column], join: Ids | None
) -> list[CrossCheck]:
    """Return the checks on spare columns. A unique id needs none; one that may repeat does."""
    if join and not join.may_repeat:
        return []
    spoken_for = {*used, *(column for own in (join.columns if join else ()) for column in own)}
    found: list[CrossCheck] = []
    for left, right in _compared_files(heads):
        spare = [spare_columns(head, spoken_for) for head in (left, right)]
        found += [CrossCheck(a, b) for a in spare[0] for b in named(spare[1], a.name)[:1]]
        if not join:
            found += _folder_keys(left, right)
            found += _unlike_names(left, right, spoken_for, found)
            found += _fractional_keys(left, right, spoken_for)
    return found


def _compared_files(heads: Sequence[Head]) -> list[tuple[Head, Head]]:
    """Pair each file with the first model's, and with the last, which may hold the targets."""
    first, last = heads[0], heads[-1]
    return [(a, b) for a, b in combinations(heads, 2) if a is first or b is last]


def copies_of(
    target: Column,
    heads: Sequence[Head],
    used: Collection[Column],
    is_decision: Callable[[Column], bool],
) -> list[CrossCheck]:
    """Return the checks on the columns under the target's name in the models' files.

    Such a column is a copy, unless it holds the predicted labels, a placeholder or other codes.
    """

    def rule_for(copy: Column) -> Rule:
        is_placeholder = len(copy.classes) == 1 < len(target.classes)
        is_coded_otherwise = bool(copy.present) and copy.is_numeric != target.is_numeric
        is_no_copy = is_placeholder or is_coded_otherwise or is_decision(copy)
        return Rule.UNSHUFFLED if is_no_copy else Rule.ROUNDED

    others = [head for head in heads if target not in head.columns]
    copies = [c for head in others for c in named(head.data, target.name)[:1] if c not in used]
    return [CrossCheck(copy, target, rule_for(copy)) for copy in copies if not copy.parts]


def _folder_keys(left: Head, right: Head) -> list[CrossCheck]:
    """Pair the folders' keys, as regrouped rows must be in the same groups in the other input."""
    keys = dict.fromkeys([*left.regrouped_by, *right.regrouped_by])
    return [CrossCheck(named(left.columns, k)[0], named(right.columns, k)[0]) for k in keys]


def _unlike_names(
    left: Head, right: Head, used: Collection[Column], found: Sequence[CrossCheck]
) -> list[CrossCheck]:
    """Pair the two files' keys, and their indexes. One stands in for the other where need be."""
    keys = [_key(head, used) for head in (left, right)]
    indexes = [[c for c in head.columns if _is_index(c)][:1] for head in (left, right)]
    pairs = [(a, b) for first, second in (keys, indexes) for a in first for b in second]
    pairs = pairs or [(a, b) for a in keys[0] + indexes[0] for b in keys[1] + indexes[1]]
    return [
        CrossCheck(a, b, _rule_for_keys(a, b))
        for a, b in pairs
        if not any(a is check.first or b is check.second for check in found)
    ]


def _is_index(column: Column) -> bool:
    return column.is_index or column.is_keys


def _rule_for_keys(first: Column, second: Column) -> Rule:
    """Return the rule for two keys. A numbered index has nothing to do with most other columns."""
    pair = first, second
    if not any(_is_index(column) and column.is_numeric for column in pair):
        return Rule.SAME
    if all(_is_index(column) and column.is_numeric for column in pair):
        return Rule.INDEX
    overlap = len(first.classes & second.classes)
    is_one_numbering = any(is_id_name(c.name) for c in pair) and 2 * overlap > len(first.classes)
    return Rule.INDEX if is_one_numbering else Rule.UNSHUFFLED


def _fractional_keys(left: Head, right: Head, used: Collection[Column]) -> list[CrossCheck]:
    """Pair first columns such as a time, which the files may round differently."""
    firsts = [c for head in (left, right) for c in head.data[:1] if c not in used and not c.parts]
    is_pair = len(firsts) == 2 and named(firsts[1:], firsts[0].name)
    if is_pair and any(column.has_fractions for column in firsts):
        return [CrossCheck(firsts[0], firsts[1], Rule.ROUNDED)]
    return []


def _key(head: Head, used: Collection[Column]) -> list[Column]:
    """Return a spare column of mostly distinct values that comes first or is named as an id."""
    spare = [column for column in spare_columns(head, used) if column.is_mostly_distinct]
    return [column for column in spare if column is head.data[0] or is_id_name(column.name)][:1]
