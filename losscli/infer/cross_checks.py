"""Spare columns that tell whether paired rows belong together, or that a row is a total."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

from losscli.core.names import PREDICTIONS, is_id_name, usual_form
from losscli.infer.ids import Ids
from losscli.infer.selection import named
from losscli.tables.head import Column, Head


@dataclass(frozen=True)
class CrossCheck:
    """Two columns that must agree row by row.

    A weak pair may differ, as two indexes do after a split, but not be one shuffled.
    """

    first: Column
    second: Column
    is_weak: bool = False


def find_cross_checks(
    heads: Sequence[Head], used: Collection[Column], join: Ids | None, targets: Sequence[Column]
) -> tuple[CrossCheck, ...]:
    """A unique id needs no check. One that may repeat leaves the order within it open."""
    if join and not join.may_repeat:
        return ()
    spoken_for = {*used, *(column for own in (join.columns if join else ()) for column in own)}
    found: list[CrossCheck] = []
    for left, right in combinations(heads, 2):
        spare = [_spare(head, spoken_for) for head in (left, right)]
        found += [CrossCheck(a, b) for a in spare[0] for b in named(spare[1], a.name)[:1]]
        if not join:
            found += _unlike_names(left, right, spoken_for, found)
            found += _fractional_keys(left, right, spoken_for)
            # Under the target's name, a prediction file holds a copy, or the predicted labels.
            for target in (column for column in targets if column in right.columns):
                copies = [c for c in named(left.data, target.name) if c not in spoken_for]
                found += [CrossCheck(copy, target, is_weak=True) for copy in copies[:1]]
    return tuple(found)


def _unlike_names(
    left: Head, right: Head, used: Collection[Column], found: Sequence[CrossCheck]
) -> list[CrossCheck]:
    """Pair the two files' keys, and their indexes. One stands in for the other where need be."""
    keys = [_key(head, used) for head in (left, right)]
    indexes = [[c for c in head.columns if c.is_index or c.is_keys][:1] for head in (left, right)]
    pairs = [(a, b) for first, second in (keys, indexes) for a in first for b in second]
    pairs = pairs or [(a, b) for a in keys[0] + indexes[0] for b in keys[1] + indexes[1]]
    return [
        CrossCheck(a, b, any((c.is_index or c.is_keys) and c.is_numeric for c in (a, b)))
        for a, b in pairs
        if not any(a is check.first or b is check.second for check in found)
    ]


def _fractional_keys(left: Head, right: Head, used: Collection[Column]) -> list[CrossCheck]:
    """Pair first columns such as a time, weakly, as the files may round it differently."""
    firsts = [c for h in (left, right) for c in h.data[:1] if c.has_fractions and c not in used]
    is_pair = len(firsts) == 2 and named(firsts[1:], firsts[0].name)
    return [CrossCheck(firsts[0], firsts[1], is_weak=True)] if is_pair else []


def _key(head: Head, used: Collection[Column]) -> list[Column]:
    """Return a spare column of mostly distinct values that comes first or is named as an id."""
    spare = [column for column in _spare(head, used) if column.is_mostly_distinct]
    return [column for column in spare if column is head.data[0] or is_id_name(column.name)][:1]


def _spare(head: Head, used: Collection[Column]) -> list[Column]:
    return [column for column in head.data if column not in used and _is_key_like(column)]


def _is_key_like(column: Column) -> bool:
    """Text, dates and whole numbers are; a model's own outputs are not."""
    is_output = usual_form(column.name) in PREDICTIONS
    return not (column.is_empty or column.has_fractions or column.parts or is_output)


def totals_column(head: Head, ids: Sequence[Column], used: Collection[Column]) -> Column | None:
    """Return the column in which a spreadsheet's last row would say Total."""
    firsts = [column for column in head.columns if not column.is_empty][:1]
    return next(iter([*ids, *(c for c in firsts if c not in used and _is_key_like(c))]), None)
