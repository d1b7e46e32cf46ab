"""Look ids up, a whole array at a time, and read them again to say exactly what is wrong."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault, InputError, Place, counted, listed, quoted
from losscli.core.fixes import Fix
from losscli.core.hashing import Hashes, hashes_of, repeated
from losscli.core.inputs import Integers
from losscli.tables.block import SEPARATOR, Block, Field, ids_of
from losscli.tables.head import Column
from losscli.tables.table import Table, blocks_of

MAY_REPEAT = " If several predictions are meant to share a target, add --repeat-ids."
_AT_ONCE = 1 << 16


class IdIndex:
    """Ids sorted by hash, with a directory from a hash's first bits to where such hashes start.

    Each entry holds its row in the hash's last bits, as a plain sort is several times faster
    than an argsort.
    """

    def __init__(self, hashes: Sequence[Hashes]) -> None:
        """Work a part at a time, as fresh memory for whole temporaries would take most of it."""
        count, start = sum(map(len, hashes)), 0
        bits = max(count.bit_length(), 1)
        self._row_mask, self._shift = np.uint64((1 << bits) - 1), np.uint64(64 - bits)
        self._entries = entries = np.empty(count + 1, np.uint64)
        for part in hashes:
            end = start + len(part)
            entries[start:end] = part & ~self._row_mask | np.arange(start, end, dtype=np.uint64)
            start = end
        entries[-1] = ~np.uint64(0)  # a last entry that ends every search
        entries.sort()
        self._starts = np.zeros((1 << bits) + 1, np.min_scalar_type(len(entries)))
        for part in np.array_split(entries, len(entries) // _AT_ONCE + 1):
            buckets = (part >> self._shift).view(np.int64)
            sizes = np.bincount(buckets - buckets[0]).astype(self._starts.dtype)
            self._starts[buckets[0] + 1 : buckets[-1] + 2] += sizes
        np.cumsum(self._starts, out=self._starts)

    def find(self, ids: Texts, hashes: Hashes, among: Texts) -> Integers:
        """Return the row of each id among those that were indexed, or -1."""
        wanted = hashes & ~self._row_mask
        positions = self._starts[(wanted >> self._shift).view(np.int64)].astype(np.intp)
        found = np.full(len(ids), -1, np.intp)
        pending = np.arange(len(ids))
        while len(pending):
            entries = self._advanced(positions, pending, wanted)
            rows = (entries & self._row_mask).view(np.int64)
            alike = ((entries & ~self._row_mask) == wanted[pending]) & (rows < len(among))
            pending, rows = pending[alike], rows[alike]
            sought = ids if len(pending) == len(ids) else arrays.take(ids, pending)
            same = arrays.to_numpy(pc.equal(arrays.take(among, rows).cast(ids.type), sought))
            found[pending[same]] = rows[same]
            pending = pending[~same]
            positions[pending] += 1
        return found

    def _advanced(self, positions: Integers, pending: Integers, wanted: Hashes) -> Hashes:
        """Move each pending search past the smaller hashes, and return the entries reached."""
        entries, wanted = self._entries.take(positions[pending]), wanted[pending]
        behind = np.flatnonzero(entries < wanted)
        while len(behind):
            positions[pending[behind]] += 1
            entries[behind] = self._entries.take(positions[pending[behind]])
            behind = behind[entries[behind] < wanted[behind]]
        return entries


class Keyed(NamedTuple):
    table: Table
    columns: Sequence[Column]
    types: Mapping[Column, pa.DataType]

    def blocks(self) -> Iterator[Block]:
        return blocks_of(self.table, list(map(Field.text, self.columns)), self.types)


class Repeat(NamedTuple):
    """The first row whose id an earlier row has."""

    id: str
    place: Place
    earlier: str  # where that row is
    rows: int  # that repeat an earlier one, in all


def first_repeat(file: Keyed, suspects: Hashes, shown: Sequence[Column] = ()) -> Repeat | None:
    """Read the ids with these hashes again, and find the first that occurs twice, if one does."""
    parts, blocks = [], []
    for block in file.blocks():
        hashes = hashes_of(ids_of(block, file.columns))
        is_suspect = np.isin(hashes, suspects, kind="sort")  # numpy 2.0's table overflows
        blocks.append(block.take(np.flatnonzero(is_suspect)))
        parts.append(ids_of(blocks[-1], file.columns))
    ids = arrays.concatenate_large(parts)
    codes, distinct = arrays.encode(ids)
    if len(distinct) == len(ids):
        return None
    # Codes count up from 0 as new ids appear, so the first to break the count is a repeat.
    again = arrays.first(codes != np.arange(len(codes)))
    whole, field = Block.concatenate(blocks), Field.text(file.columns[0])
    first = replace(whole.place(field, int(codes[again])), column=None)
    place = whole.place(field, again)
    return Repeat(
        id=_shown(ids_of(whole.take(np.array([again])), shown or file.columns), 0),
        place=place,
        earlier=f"{first.unit} {first.line}" if first.file == place.file else str(first),
        rows=len(ids) - len(distinct),
    )


def duplicate(file: Keyed, suspects: Hashes) -> InputError | None:
    """Return the refusal of an id that rows pair on, if one with these hashes occurs twice."""
    repeat = first_repeat(file, suspects)
    if repeat is None:
        return None
    return Fault.DUPLICATE_ID(
        f"duplicate id {repeat.id}, as on {repeat.earlier}; "
        f"{counted(repeat.rows, 'row')} in all repeat an id.",
        f"Name columns that are unique together with --id{_or_by_order(file)}.",
        repeat.place,
    )


def unmatched(predictions: Keyed, other: Keyed, allows_extra: bool, may_repeat: bool) -> InputError:
    both = predictions, other
    parts = [[ids_of(block, file.columns) for block in file.blocks()] for file in both]
    hashes = [[hashes_of(ids) for ids in own] for own in parts]
    for file, own in zip(both, hashes, strict=True):
        suspects = np.intersect1d(repeated(own), np.concatenate(hashes[0]))
        if len(suspects) and not may_repeat and (error := duplicate(file, suspects)):
            if file is predictions:
                error.hint += MAY_REPEAT
            return error
    predicted, known = map(arrays.concatenate_large, parts)
    files = predictions.table.head.file, other.table.head.file
    lacking = _absent(predicted, known)
    extra = known[:0] if allows_extra else _absent(known, predicted)
    problems = [
        f"{counted(len(ids), 'id')} of {here} not in {there} "
        f"({listed(_shown(ids, row) for row in range(min(len(ids), 3)))})"
        for ids, here, there in ((lacking, *files), (extra, *reversed(files)))
        if len(ids)
    ]
    hint = f"Ids are compared as text. Choose others with --id{_or_by_order(*both)}."
    if not len(lacking):
        hint = "If only some of the targets were predicted, add --subset."
    fixes = [] if len(lacking) else [Fix.of("--subset")]
    column = ", ".join(column.title for column in predictions.columns)
    place = Place(files[0], column=column)
    return Fault.UNPAIRED(f"the ids do not match: {'; '.join(problems)}.", hint, place, fixes)


def _or_by_order(*files: Keyed) -> str:
    is_regrouped = any(file.table.head.regrouped_by for file in files)
    return "" if is_regrouped else ", or pair by position with --by-order"


def _absent(ids: pa.Array, others: pa.Array) -> pa.Array:
    return ids.filter(pc.invert(pc.is_in(ids, value_set=others)))


def _shown(ids: pa.Array, row: int) -> str:
    return quoted(arrays.text_at(ids, row).replace(SEPARATOR, ","))
