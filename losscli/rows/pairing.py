"""Put the rows of several files side by side, by position or by id, in the first file's order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, Place, counted
from losscli.core.fixes import Fix
from losscli.core.hashing import Hashes, hashes_of, repeated
from losscli.core.notes import Note, Remark
from losscli.core.parallel import ordered_map
from losscli.rows.agreement import with_usable_keys
from losscli.rows.id_index import MAY_REPEAT, IdIndex, Keyed, duplicate, unmatched
from losscli.rows.matching import Matching
from losscli.rows.totals import without_totals
from losscli.tables.block import ID_HASHES, ROW_NUMBERS, Block, Field, ids_of
from losscli.tables.filtered import filtered, holding, sifted
from losscli.tables.head import Column
from losscli.tables.shards import Shards
from losscli.tables.table import Table, blocks_of


@dataclass
class Pairing:
    """What pairing found along the way."""

    notes: list[Note] = field(default_factory=list)
    is_shuffled: bool = False
    unused: list[Hashes] = field(default_factory=list)  # targets that --subset left out
    filtered: int = 0  # rows of the first file that --where left out
    met: Counter[tuple[str, str]] = field(default_factory=Counter)  # a condition, and its value
    absent: list[Hashes] = field(default_factory=list)  # ids that only some of the files have
    one_to_one: list[int] = field(default_factory=list)  # rows of each join that proved no repeats

    @property
    def absent_count(self) -> int:
        return len(np.unique(np.concatenate(self.absent))) if self.absent else 0


def paired(
    matching: Matching, tables: Sequence[Table], fields: Sequence[Sequence[Field]], pairing: Pairing
) -> Iterator[Block]:
    """Yield each file's `fields` side by side.

    Under --where, blocks have `ROW_NUMBERS`, and may be empty.
    """
    conditions = [each for sieve in matching.sieves for each in sieve.conditions]
    if not matching.sieves:
        yield from _paired(matching, tables, fields, pairing)
    elif matching.join:
        views = filtered(tables, matching.sieves)
        yield from _paired(matching, views, [[ROW_NUMBERS, *fields[0]], *fields[1:]], pairing)
        pairing.filtered = views[0].left_out
    else:
        read = [sieve.to_read(own) for sieve, own in zip(matching.sieves, fields, strict=True)]
        start = 0
        for block in _paired(matching, tables, read, pairing):
            kept = sifted(block, holding(conditions, block), [ROW_NUMBERS, *chain(*fields)], start)
            start += block.rows
            pairing.filtered += block.rows - kept.rows
            yield kept
    pairing.met.update((each.text, value) for each in conditions for value in each.met)


def _paired(
    matching: Matching, tables: Sequence[Table], fields: Sequence[Sequence[Field]], pairing: Pairing
) -> Iterator[Block]:
    sharded = [table for table in tables if isinstance(table, Shards) and table.head.shard_order]
    if len(sharded) > 1 and matching.join is None:
        # In name order, a row that falls in another shard would meet the wrong partner.
        each = ([table.only(i) for table in sharded] for i in range(len(sharded[0].shards)))
        return chain.from_iterable(_paired(matching, shards, fields, pairing) for shards in each)
    streams = [
        without_totals(
            blocks_of(table, fields[file], matching.types), matching.totals[file], pairing.notes
        )
        for file, table in enumerate(tables)
    ]
    if matching.join:  # or such ids would be taken for duplicates
        streams = [map(partial(with_usable_keys, matching), own) for own in streams]
    blocks = streams[0]
    for file in range(1, len(tables)):
        left, right = _Cursor(blocks), _Cursor(streams[file])
        if matching.join is None:
            blocks = _by_position(left, right, tables[0].head.file, tables[file].head.file)
        else:
            first, other = (
                Keyed(tables[i], matching.join.columns[i], matching.types) for i in (0, file)
            )
            absent = pairing.absent if matching.options.drops_absent else None
            is_targets = file == matching.target_file
            spare = pairing.unused if matching.options.subset and is_targets else absent
            if matching.options.repeat_ids and not is_targets:
                blocks = _in_step(left, right, first, other)
                continue
            blocks = _by_id(
                left,
                right,
                first,
                other,
                pairing,
                None if is_targets else absent,
                spare,
                matching.options.repeat_ids,
            )
    return blocks


def audit_ids(
    matching: Matching, tables: Sequence[Table], hashes: Sequence[Hashes], pairing: Pairing
) -> Iterator[Note]:
    """Refuse a repeated id that rows were paired on, and note one in a file that stands alone."""
    ids = matching.unique
    if not (ids and hashes) or (ids.may_repeat and not pairing.is_shuffled):
        return
    # Targets that no prediction uses may repeat among themselves.
    spare = [*pairing.unused, *pairing.absent]
    if not spare and sum(map(len, hashes)) in pairing.one_to_one:
        return
    unused = [np.unique(np.concatenate(spare))] if spare else []
    suspects = repeated([*hashes, *unused])
    if not len(suspects):
        return
    views = filtered(tables, matching.sieves) if matching.sieves else tables
    for table, columns in zip(views, ids.columns, strict=True):
        error = duplicate(Keyed(table, columns, matching.types), suspects)
        if error:
            if matching.join is None:
                yield Remark.DUPLICATE_ID(f"{error.place}: {error.problem} Each was counted.")
                return
            is_in_order = not any(head.shard_order or head.regrouped_by for head in matching.heads)
            is_offered = is_in_order and not (pairing.is_shuffled or matching.options.id)
            error.hint += MAY_REPEAT * (table is views[0])
            if is_offered:
                error.offer([Fix.of("--by-order")])
            raise error


class _Cursor:
    """A stream of blocks that can be consumed a few rows at a time."""

    def __init__(self, blocks: Iterator[Block]) -> None:
        self._blocks = blocks
        self._block: Block | None = None
        self._start = 0
        self.rows_taken = 0

    def available(self) -> int:
        """Return the rows left in the current block; 0 only at the end."""
        if self._block is None or self._start == self._block.rows:
            self._block, self._start = next(self._blocks, None), 0
        return self._block.rows - self._start if self._block else 0

    def peek(self, rows: int) -> Block:
        assert self._block is not None
        return self._block.slice(self._start, self._start + rows)

    def take(self, rows: int) -> Block:
        block = self.peek(rows)
        self._start += rows
        self.rows_taken += rows
        return block

    def rest(self) -> Iterator[Block]:
        while rows := self.available():
            yield self.take(rows)


def _by_position(left: _Cursor, right: _Cursor, file: str, other: str) -> Iterator[Block]:
    while rows := min(left.available(), right.available()):
        yield left.take(rows) | right.take(rows)
    counts = [cursor.rows_taken + sum(b.rows for b in cursor.rest()) for cursor in (left, right)]
    if counts[0] != counts[1]:
        hint = "Rows pair by position, so the counts must agree; --id pairs them by a column."
        if abs(counts[0] - counts[1]) == 1:
            hint = "Was a header read as data, or data as a header? --header says which have one."
        problem = f"it has {counted(counts[0], 'row')}, but {other} has {counts[1]:,}."
        raise Fault.UNPAIRED(problem, hint, Place(file))


def _by_id(
    left: _Cursor,
    right: _Cursor,
    first: Keyed,
    other: Keyed,
    pairing: Pairing,
    left_over: list[Hashes] | None,
    right_over: list[Hashes] | None,
    may_repeat: bool,
) -> Iterator[Block]:
    """Walk both files together while their ids agree, then index the rest of the other.

    A side's ids that have no partner go to its list. Without one, they are refused.
    """

    def set_aside(hashes: Hashes, where: list[Hashes] | None) -> None:
        if len(hashes):
            if where is None:
                raise unmatched(first, other, right_over is not None, may_repeat)
            where.append(hashes)

    while not may_repeat and (rows := min(left.available(), right.available())):
        left_ids = ids_of(left.peek(rows), first.columns)
        if not left_ids.equals(ids_of(right.peek(rows), other.columns)):
            break
        yield left.take(rows) | right.take(rows)
    if not right.available():
        for block in left.rest():
            set_aside(hashes_of(ids_of(block, first.columns)), left_over)
        return

    pairing.is_shuffled = True
    held, held_ids, index, hashes = _indexed(right.rest(), other.columns)
    if may_repeat and len(twice := repeated(hashes)) and (error := duplicate(other, twice)):
        raise error
    is_used = np.zeros(held.rows, bool)
    # Matched ids are equal, so the left ones stand in for the right, which are slow to gather.
    ids = {Field.text(a): Field.text(b) for a, b in zip(other.columns, first.columns, strict=True)}
    held = held.renamed({field: field for field in held.cells if field not in ids})

    def joined(block: Block) -> tuple[Block, Hashes]:
        own = ids_of(block, first.columns)
        block |= Block(block.rows, {ID_HASHES: hashes_of(own)}, {})
        rows = index.find(own, block[ID_HASHES], held_ids)
        lone = block[ID_HASHES][rows < 0]
        if len(lone):
            block, rows = block.take(np.flatnonzero(rows >= 0)), rows[rows >= 0]
        is_used[rows] = True
        return block | block.renamed(ids) | held.take(rows), lone

    for block, lone in ordered_map(joined, left.rest()):
        set_aside(lone, left_over)
        if block.rows:
            yield block
    if not is_used.all():
        set_aside(np.concatenate(hashes)[~is_used], right_over)
    elif left.rows_taken == held.rows:  # so no row was walked in step, and no target used twice
        pairing.one_to_one.append(held.rows)


def _in_step(left: _Cursor, right: _Cursor, first: Keyed, other: Keyed) -> Iterator[Block]:
    """Pair two models whose ids repeat, which only their order can do."""
    for block in _by_position(left, right, first.table.head.file, other.table.head.file):
        differs = arrays.to_numpy(pc.not_equal(*(ids_of(block, x.columns) for x in (first, other))))
        if differs.any():
            problem = f"the id is not that of the same row in {first.table.head.file}."
            hint = "Under --repeat-ids, the models' rows must be in the same order."
            place = block.place(Field.text(other.columns[0]), arrays.first(differs))
            raise Fault.UNPAIRED(problem, hint, place)
        yield block


def _indexed(
    blocks: Iterator[Block], columns: Sequence[Column]
) -> tuple[Block, arrays.Texts, IdIndex, Sequence[Hashes]]:
    def hashed(block: Block) -> tuple[Block, arrays.Texts, Hashes]:
        ids = ids_of(block, columns)
        return block, ids, hashes_of(ids)

    parts, ids, hashes = zip(*ordered_map(hashed, blocks), strict=True)
    with ThreadPoolExecutor(1) as aside:
        index, held = aside.submit(IdIndex, hashes), Block.concatenate(parts)
    all_ids = held[Field.text(columns[0])] if len(columns) == 1 else arrays.concatenate_large(ids)
    return held, all_ids, index.result(), hashes
