"""Whether the rows of a folder are in an order that can be paired with another input's."""

from collections.abc import Collection, Sequence

import numpy as np

from losscli.core.errors import Fault, Place, listed
from losscli.rows.ids import Ids, spare_columns
from losscli.tables.head import Column, Head
from losscli.tables.selection import named


def ids_for_order(heads: Sequence[Head], taken: Collection[Column], by_order: bool) -> Ids | None:
    """Where the order is in doubt, find something to pair on instead, or refuse."""
    regrouped = [
        (head, key)
        for head in heads
        for key in head.regrouped_by
        if not by_order and not all(named(other.columns, key) for other in heads)
    ]
    if not regrouped and len({head.shard_order for head in heads}) == 1:
        return None
    if not by_order and (ids := _distinct_in_all(heads, taken)):
        _refuse_renumbered(heads, [own[0] for own in ids.columns])
        return ids
    if regrouped:
        keys = listed(dict.fromkeys(key for _, key in regrouped))
        raise Fault.UNPAIRED(
            f"its folders regroup the rows by {keys}, so their order may not be the other input's.",
            "Pair rows on what identifies them with --id COLUMN, or save both inputs alike.",
            Place(regrouped[0][0].file),
        )
    raise Fault.UNPAIRED(
        "the order of its shards is unclear, as 10 comes before 2 by name.",
        "Pad their numbers with zeros, as in part-02, or pair rows with --id COLUMN.",
        Place(next(head.file for head in heads if head.shard_order)),
    )


def _refuse_renumbered(heads: Sequence[Head], keys: Sequence[Column]) -> None:
    """A fresh index 0, 1, 2... has the values of a shuffled one, but for other rows."""
    if not all(key.is_index and key.is_numeric for key in keys):
        return
    # Folders take rows out of a count, so that it only rises.
    rises = {bool((np.diff(key.numbers[:, 0]) > 0).all()) for key in keys}
    counts = {k.counts_rows for head, k in zip(heads, keys, strict=True) if not head.regrouped_by}
    if len(counts) > 1 or (len(rises) > 1 and any(head.regrouped_by for head in heads)):
        raise Fault.UNPAIRED(
            "the order of its rows is unclear, and the indexes cannot settle it: "
            "only one is in order, so it may have been numbered afresh.",
            "Save a column that identifies the rows in both inputs, and name it with --id COLUMN.",
            Place(next(head.file for head in heads if head.shard_order or head.regrouped_by)),
        )


def _distinct_in_all(heads: Sequence[Head], taken: Collection[Column]) -> Ids | None:
    """Offer a first column that all the files share, such as a date, and else their indexes."""
    first, *others = (spare_columns(head, taken) for head in heads)
    keys = [c for c in first if c is heads[0].data[0] and (c.is_named_index or not c.is_numeric)]
    keys += [column for column in first if column.is_named_index]
    choices = [[[key], *(named(own, key.name) for own in others)] for key in keys]
    choices.append([[column for column in head.columns if column.is_index] for head in heads])
    for choice in choices:
        if all(len(own) == 1 and len(set(own[0].cells)) == len(own[0].cells) for own in choice):
            return Ids(tuple(map(tuple, choice)))
    return None
