"""Which columns identify a row, and which others must agree where rows pair by position."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

from losscli.core.errors import InputError
from losscli.core.names import IDS, PREDICTIONS, USUAL, folded, is_id_name, usual_form
from losscli.engine.options import Names
from losscli.engine.roles.selection import named, require_distinct_names, select
from losscli.sources.head import Column, Head


@dataclass(frozen=True)
class Ids:
    """For each file, its id columns in the same order."""

    columns: tuple[tuple[Column, ...], ...]
    may_repeat: bool = False  # as long as the files agree row by row


@dataclass(frozen=True)
class Witness:
    """Two columns that tell whether rows paired by position belong together."""

    first: Column
    second: Column
    is_index: bool = False


def chosen_ids(heads: Sequence[Head], names: Names) -> Ids:
    """Follow `--id`, where `P=T` gives a column's names in the predictions and in the last file."""
    items = names.split(",") if isinstance(names, str) else names
    pairs = [item.partition("=") for item in items]
    ours, theirs = [pair[0] for pair in pairs], [pair[2] or pair[0] for pair in pairs]
    columns = [tuple(select(h, theirs if h is heads[-1] else ours, "--id")) for h in heads]
    if len(set(map(len, columns))) > 1:
        raise InputError("--id matches more columns in one file than in another.")
    return Ids(tuple(columns))


def infer_ids(heads: Sequence[Head], taken: Collection[Column]) -> Ids | None:
    """Find an id that every file has, among the columns that no option has `taken`."""
    free = [[column for column in head.data if column not in taken] for head in heads]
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
    columns = [c for c in head.columns if not c.is_empty and not c.is_keys]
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


def find_witnesses(heads: Sequence[Head], used: Collection[Column]) -> list[Witness]:
    witnesses = []
    for ours, theirs in combinations(heads, 2):
        spare = [
            [c for c in head.data if c not in used and _is_key_like(c)] for head in (ours, theirs)
        ]
        their_names = {folded(column.name): column for column in spare[1] if column.name}
        found = [
            Witness(c, their_names[folded(c.name)])
            for c in spare[0]
            if folded(c.name) in their_names
        ]
        a, b = _leading(ours, used), _leading(theirs, used)
        if a and b and not any(a is w.first or b is w.second for w in found):
            is_index = any((c.is_index or c.is_keys) and c.is_numeric for c in (a, b))
            found.append(Witness(a, b, is_index))
        witnesses += found
    return witnesses


def _is_key_like(column: Column) -> bool:
    """Text, dates and whole numbers are; a model's own outputs are not."""
    is_output = usual_form(column.name) in PREDICTIONS
    return not (column.is_empty or column.has_fractions or column.parts or is_output)


def _leading(head: Head, used: Collection[Column]) -> Column | None:
    """Return a spare first column of mostly distinct values, or else the index."""
    firsts = [
        c for c in head.data[:1] if c not in used and _is_key_like(c) and c.is_mostly_distinct
    ]
    indexes = [column for column in head.columns if column.is_index or column.is_keys]
    return next(iter([*indexes, *firsts]), None)


def totals_column(head: Head, ids: Sequence[Column], used: Collection[Column]) -> Column | None:
    """Return the column in which a spreadsheet's last row would say Total."""
    firsts = [column for column in head.columns if not column.is_empty][:1]
    return next(iter([*ids, *(c for c in firsts if c not in used and _is_key_like(c))]), None)
