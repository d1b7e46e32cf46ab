"""Which columns identify a row."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import pyarrow as pa

from losscli.core.errors import Fault
from losscli.core.names import IDS, PREDICTIONS, USUAL, folded, is_id_name, usual_form
from losscli.core.records import record
from losscli.tables.head import Column, Head
from losscli.tables.selection import Names, named, require_distinct_names, select


@record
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
    columns = [
        c for c in head.columns if not (c.is_empty or c.is_keys or c.is_folder or c.is_given)
    ]
    columns = [c for c in columns if not (c.is_index and c.is_numeric)]
    columns.sort(key=lambda column: not column.is_index)
    if len(columns) < 2 or columns[0] in taken or usual_form(columns[0].name) in USUAL - IDS:
        return None
    return columns[0] if not columns[0].is_numeric and columns[0].is_mostly_distinct else None


def own_id(head: Head, taken: Collection[Column]) -> tuple[Column, ...]:
    """Return what identifies a row within one file, if anything does."""
    by_name = [c for c in head.data if is_id_name(c.name) and c not in taken and not c.is_empty]
    plain = [column for column in by_name if usual_form(column.name) in IDS]
    keys = [column for column in head.columns if column.is_keys and not _is_fresh_index(column)]
    return tuple(plain[:1] or by_name or keys or filter(None, [first_text(head, taken)]))


def _is_fresh_index(column: Column) -> bool:
    return list(column.cells) == [str(row) for row in range(len(column.cells))]


def _keys_as_ids(heads: Sequence[Head], taken: Collection[Column]) -> Ids | None:
    """Pair the keys of a JSON object with ids. Keys 0, 1, 2... may be just pandas' index."""
    keys = [[column for column in head.columns if column.is_keys] for head in heads]
    found = [own_id(head, taken) or tuple(own) for head, own in zip(heads, keys, strict=True)]
    # Records under their keys may have an id of their own that no other file knows.
    for file, own in enumerate(keys):
        others = chain(*found[:file], *found[file + 1 :])
        known = {cell for column in others for cell in column.cells}
        if own and known.isdisjoint(found[file][0].cells) and not known.isdisjoint(own[0].cells):
            found[file] = tuple(own)
    if any(len(own) != 1 for own in found) or not any(own[0].is_keys for own in found):
        return None
    for [counter] in (own for own in found if own[0].is_keys and _is_fresh_index(own[0])):
        for [other] in (own for own in found if own[0] is not counter):
            if other.is_keys or set(other.cells).isdisjoint(counter.cells):
                return None
    return Ids(tuple(found))


def spare_columns(head: Head, used: Collection[Column]) -> list[Column]:
    """Return the columns without a role that could label rows."""
    return [column for column in head.data if column not in used and is_key_like(column)]


def is_key_like(column: Column) -> bool:
    """Tell whether a column could label rows: text, dates or whole numbers, but no prediction."""
    is_output = usual_form(column.name) in PREDICTIONS
    return not (column.is_empty or column.has_fractions or column.parts or is_output)
