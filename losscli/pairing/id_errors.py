"""Say exactly what is wrong with the ids. Pairing only detects it, so this reads them again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, InputError, Place, counted, listed, quoted
from losscli.core.hashing import Hashes, hashes_of, repeated
from losscli.infer.ids import Ids
from losscli.pairing.id_index import SEPARATOR, ids_of
from losscli.pairing.totals import is_total
from losscli.tables.block import Block, Field
from losscli.tables.head import Column
from losscli.tables.table import Table


class Keyed(NamedTuple):
    table: Table
    columns: Sequence[Column]


def require_unique_ids(
    tables: Sequence[Table], ids: Ids, hashes: Sequence[Hashes], tries: Sequence[str]
) -> None:
    """Read the ids again only if two of their hashes are equal."""
    if hashes and len(suspects := repeated(hashes)):
        for file in map(Keyed, tables, ids.columns):
            _distinct_ids(file, suspects, tries)


def _distinct_ids(
    file: Keyed, suspects: Hashes | None = None, tries: Sequence[str] = ()
) -> pa.Array:
    """Raise if an id occurs twice, and else return the ids: all, or those with these hashes."""
    fields = list(map(Field.text, file.columns))
    parts, blocks = [], []
    for block in file.table.blocks(fields):
        if suspects is not None:
            hashes = hashes_of(ids_of(block, file.columns))
            is_suspect = np.isin(hashes, suspects, kind="sort")  # numpy 2.0's table overflows
            block = block.take(np.flatnonzero(is_suspect))
        parts.append(ids_of(block, file.columns))
        blocks.append(block)
    ids = arrays.concatenate_large(parts)
    codes, distinct = arrays.encode(ids)
    if len(distinct) == len(ids):
        return ids
    # Codes count up from 0 as new ids appear, so the first to break the count is a repeat.
    again = arrays.first(codes != np.arange(len(codes)))
    whole = Block.concatenate(blocks)
    first = replace(whole.place(fields[0], int(codes[again])), column=None)
    place = whole.place(fields[0], again)
    earlier = f"{first.unit} {first.line}" if first.file == place.file else str(first)
    raise Fault.DUPLICATE_ID(
        f"duplicate id {_shown(ids, again)}, as on {earlier}; "
        f"{counted(len(ids) - len(distinct), 'row')} in all repeat an id.",
        "Name columns that are unique together with --id, or pair by position with --by-order.",
        place,
        tries,
    )


def unmatched(predictions: Keyed, other: Keyed, allows_extra: bool) -> InputError:
    predicted, known = _distinct_ids(predictions), _distinct_ids(other)
    files = predictions.table.head.file, other.table.head.file
    lacking = _absent(predicted, known)
    extra = known[:0] if allows_extra else _absent(known, predicted)
    problems = [
        f"{counted(len(ids), 'id')} of {here} not in {there} "
        f"({listed(_shown(ids, row) for row in range(min(len(ids), 3)))})"
        for ids, here, there in ((lacking, *files), (extra, *reversed(files)))
        if len(ids)
    ]
    hint = "Ids are compared as text. Choose others with --id, or pair by position with --by-order."
    if not len(lacking):
        hint = "If only some of the targets were predicted, add --subset."
    tries = [] if len(lacking) else ["--subset"]
    column = ", ".join(column.title for column in predictions.columns)
    place = Place(files[0], column=column)
    return Fault.UNPAIRED(f"the ids do not match: {'; '.join(problems)}.", hint, place, tries)


def _absent(ids: pa.Array, others: pa.Array) -> pa.Array:
    absent = ids.filter(pc.invert(pc.is_in(ids, value_set=others)))
    return absent[:-1] if len(absent) and is_total(absent[-1].as_py()) else absent


def _shown(ids: pa.Array, row: int) -> str:
    return quoted(arrays.text_at(ids, row).replace(SEPARATOR, ","))
