"""Which columns identify a row, and which spare ones can tell that paired rows belong together."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import pyarrow as pa

from losscli.core.errors import Fault
from losscli.core.names import IDS, PREDICTIONS, USUAL, folded, is_id_name, usual_form
from losscli.tables.head import Column, Head
from losscli.tables.selection import Names, named, require_distinct_names, select


@dataclass(frozen=True)
class Ids:
    """For each file, its id columns in the same order."""

    columns: tuple[tuple[Column, ...], ...]
    may_repeat: bool = False  # as long as the files agree row by row

    def within(self, heads: Sequence[Head]) -> "Ids":
        """Return the same columns of other heads of these files."""
        pairs = zip(heads, self.columns, strict=True)
        return Ids(
            tuple(tuple(h.columns[c.position] for c in own) for h, own in pairs), self.may_repeat
        )


def types_to_take(alike: Iterable[Sequence[Column]]) -> dict[Column, pa.DataType]:
    """Of columns that are compared, text takes the type of any that stores floats or times."""
    types: dict[Column, pa.DataType] = {}
    for columns in alike:
        stored = [column.type for column in columns if column.type is not None]
        if stored:
            type = max(stored, key=lambda each: bool(getattr(each, "tz", None)))
            is_time = not pa.types.is_floating(type)  # one without a zone may be taken as UTC
            types |= {c: type for c in columns if c.type is None or (is_time and c.type != type)}
    return types


def chosen_ids(heads: Sequence[Head], names: Names) -> Ids:
    """Follow `--id`, where `P=T` gives a column's names in the predictions and in the last file."""
    items = names.split(",") if isinstance(names, str) else names
    pairs = [item.partition("=") for item in items]
    left, right = [pair[0] for pair in pairs], [pair[2] or pair[0] for pair in pairs]
    columns = [tuple(select(h, right if h is heads[-1] else left, "--id")) for h in heads]
    if len(set(map(len, columns))) > 1:
        raise Fault.BAD_OPTION("--id matches more columns in one file than in another.")
    return Ids(tuple(columns))


def infer_ids(heads: Sequence[Head], taken: Collection[Column]) -> Ids | None:
    """Find an id that every file has, among the columns that no option has `taken`."""
    free = [[c for c in (*head.data, *head.folders) if c not in taken] for head in heads]
    shared = [
        found
        for column in free[0]
        if is_id_name(column.name) and all(found := [named(own, column.name) for own in free])
    ]
    if shared:
        for twins in shared:
            for same_name in twins:
                require_distinct_names(same_name)
        columns = tuple(zip(*([own[0] for own in twins] for twins in shared), strict=True))
        return Ids(columns, all(usual_form(column.name) not in IDS for column in columns[0]))
    firsts = [first for head in heads if (first := first_text(head, taken))]
    if len(firsts) == len(heads) and len({folded(column.name) for column in firsts}) == 1:
        return Ids(tuple((column,) for column in firsts))
    return _keys_as_ids(heads, taken)


def first_text(head: Head, taken: Collection[Column]) -> Column | None:
    """Return the first column, if it holds mostly distinct text and leaves something to score."""
    columns = [c for c in head.columns if not (c.is_empty or c.is_keys or c.is_folder)]
    columns = [c for c in columns if not (c.is_index and c.is_numeric)]
    columns.sort(key=lambda column: not column.is_index)
    if len(columns) < 2 or columns[0] in taken or usual_form(columns[0].name) in USUAL - IDS:
        return None
    return columns[0] if not columns[0].is_numeric and columns[0].is_mostly_distinct else None


def own_id(head: Head, taken: Collection[Column]) -> tuple[Column, ...]:
    """Return what identifies a row within one file, if anything does."""
    by_name = [c for c in head.data if is_id_name(c.name) and c not in taken and not c.is_empty]
    plain = [column for column in by_name if usual_form(column.name) in IDS]
    keys = [column for column in head.columns if column.is_keys and not _counts_rows(column)]
    return tuple(plain[:1] or by_name or keys or filter(None, [first_text(head, taken)]))


def _counts_rows(column: Column) -> bool:
    return list(column.cells) == [str(row) for row in range(len(column.cells))]


def _keys_as_ids(heads: Sequence[Head], taken: Collection[Column]) -> Ids | None:
    """Pair the keys of a JSON object with ids. Keys 0, 1, 2... may be just pandas' index."""
    keys = [[column for column in head.columns if column.is_keys] for head in heads]
    found = [own_id(head, taken) or tuple(own) for head, own in zip(heads, keys, strict=True)]
    if any(len(own) != 1 for own in found) or not any(own[0].is_keys for own in found):
        return None
    for [counter] in (own for own in found if own[0].is_keys and _counts_rows(own[0])):
        for [other] in (own for own in found if own[0] is not counter):
            if other.is_keys or set(other.cells).isdisjoint(counter.cells):
                return None
    return Ids(tuple(found))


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
    for left, right in (p for p in combinations(heads, 2) if p[0] is heads[0] or p[1] is heads[-1]):
        spare = [spare_columns(head, spoken_for) for head in (left, right)]
        found += [CrossCheck(a, b) for a in spare[0] for b in named(spare[1], a.name)[:1]]
        if not join:
            found += _folder_keys(left, right)
            found += _unlike_names(left, right, spoken_for, found)
            found += _fractional_keys(left, right, spoken_for)
            # Under the target's name, a prediction file holds a copy, or the predicted labels.
            for target in (column for column in targets if column in right.columns):
                copies = [c for c in named(left.data, target.name) if c not in spoken_for]
                found += [CrossCheck(copy, target, is_weak=True) for copy in copies[:1]]
    return tuple(found)


def _folder_keys(left: Head, right: Head) -> list[CrossCheck]:
    """Rows that folders have regrouped must be in the same groups in the other input."""
    keys = dict.fromkeys([*left.regrouped_by, *right.regrouped_by])
    return [CrossCheck(named(left.columns, k)[0], named(right.columns, k)[0]) for k in keys]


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
    spare = [column for column in spare_columns(head, used) if column.is_mostly_distinct]
    return [column for column in spare if column is head.data[0] or is_id_name(column.name)][:1]


def spare_columns(head: Head, used: Collection[Column]) -> list[Column]:
    return [column for column in head.data if column not in used and _is_key_like(column)]


def _is_key_like(column: Column) -> bool:
    """Text, dates and whole numbers are; a model's own outputs are not."""
    is_output = usual_form(column.name) in PREDICTIONS
    return not (column.is_empty or column.has_fractions or column.parts or is_output)


def is_unique_id(head: Head, ids: Sequence[Column], is_chosen: bool) -> bool:
    """Tell whether a file's own id is meant to differ on every row, as a `user_id` is not."""
    if not ids or is_chosen or usual_form(ids[0].name) in IDS:
        return bool(ids)
    return 10 * len(set(zip(*(column.cells for column in ids), strict=True))) > 9 * head.rows


def totals_column(head: Head, ids: Sequence[Column], used: Collection[Column]) -> Column | None:
    """Return the column in which a spreadsheet's last row would say Total."""
    firsts = [column for column in head.columns if not column.is_empty][:1]
    return next(iter([*ids, *(c for c in firsts if c not in used and _is_key_like(c))]), None)
