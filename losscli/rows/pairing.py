"""Put the rows of several files side by side, by position or by id, in the first file's order."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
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
from losscli.core.parallel import ordered_map
from losscli.rows.agreement import with_usable_keys
from losscli.rows.cross_checks import Rule
from losscli.rows.id_index import MAY_REPEAT, IdIndex, Keyed, duplicate, unmatched
from losscli.rows.matching import Matching
from losscli.rows.shuffles import Comparison
from losscli.rows.summaries.search import Summaries
from losscli.tables.block import ID_HASHES, ROW_NUMBERS, Block, Field, ids_of
from losscli.tables.filtered import filtered, holding, sifted
from losscli.tables.head import Column
from losscli.tables.shards import Shards
from losscli.tables.table import Table, blocks_of


@dataclass
class Pairing:
    """What pairing found along the way."""

    summaries: Summaries = field(default_factory=Summaries)
    is_shuffled: bool = False
    unused: list[Hashes] = field(default_factory=list)  # targets that --subset left out
    filtered: int = 0  # rows of the first file that --where left out
    met: Counter[tuple[str, str]] = field(default_factory=Counter)  # a condition, and its value
    absent: list[Hashes] = field(default_factory=list)  # ids that only some of the files have
    comparisons: list[tuple[int, Comparison]] = field(default_factory=list)  # by their check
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
    if matching.join:
        yield from _on_ids(matching, tables, fields, pairing)
    elif matching.sieves:
        yield from _sifted_pairs(matching, tables, fields, pairing)
    else:
        yield from _in_order(matching, tables, fields, pairing)
    pairing.met.update((each.text, value) for each in matching.conditions for value in each.met)


def _on_ids(
    matching: Matching, tables: Sequence[Table], fields: Sequence[Sequence[Field]], pairing: Pairing
) -> Iterator[Block]:
    """Filter each file, and join the rest on their ids."""
    assert matching.join is not None
    options, data = matching.options, matching.without_summaries(tables)
    views = filtered(data, matching.sieves) if matching.sieves else []
    if views:
        fields = [[ROW_NUMBERS, *fields[0]], *fields[1:]]
    first, *others = (
        Keyed(table, ids, matching.types)
        for table, ids in zip(views or data, matching.join.columns, strict=True)
    )
    # A workbook's unusable ids are refused first, or they would be taken for duplicates.
    blocks, *streams = (
        map(partial(with_usable_keys, matching), _blocks(matching, file.table, own))
        for file, own in zip([first, *others], fields, strict=True)
    )
    joined: Iterator[Block] = blocks
    absent = pairing.absent if options.drops_absent else None
    for file, (other, stream) in enumerate(zip(others, streams, strict=True), 1):
        sides = _Cursor(joined), _Cursor(stream), first, other
        if file == matching.target_file:
            spare = pairing.unused if options.subset else absent
            joined = _by_id(*sides, pairing, None, spare, options.repeat_ids)
        elif options.repeat_ids:
            joined = _in_step(*sides)
        else:
            joined = _by_id(*sides, pairing, absent, absent, may_repeat=False)
    yield from joined
    pairing.filtered = views[0].left_out if views else 0
    pairing.summaries.add(each.found for each in data)


def _sifted_pairs(
    matching: Matching, tables: Sequence[Table], fields: Sequence[Sequence[Field]], pairing: Pairing
) -> Iterator[Block]:
    """Pair the files by position, and then filter the pairs."""
    read = [sieve.to_read(own) for sieve, own in zip(matching.sieves, fields, strict=True)]
    wanted, start = [ROW_NUMBERS, *chain(*fields)], 0
    for block in _in_order(matching, tables, read, pairing):
        kept = sifted(block, holding(matching.conditions, block), wanted, start)
        start += block.rows
        pairing.filtered += block.rows - kept.rows
        yield kept


def _in_order(
    matching: Matching, tables: Sequence[Table], fields: Sequence[Sequence[Field]], pairing: Pairing
) -> Iterator[Block]:
    """Pair the files by position, and compare the columns that only their whole can judge."""
    loose = [
        (number, check)
        for number, check in enumerate(matching.cross_checks)
        if check.rule in (Rule.INDEX, Rule.UNSHUFFLED)
    ]
    for files in _in_turn(tables):
        data = matching.without_summaries(files)
        blocks, *streams = map(partial(_blocks, matching), data, fields)
        for other, stream in zip(files[1:], streams, strict=True):
            names = files[0].head.file, other.head.file
            blocks = _by_position(_Cursor(blocks), _Cursor(stream), *names)
        for block in blocks:
            pairing.comparisons += [(i, Comparison.of(check, block)) for i, check in loose]
            yield block
        pairing.summaries.add(each.found for each in data)


def _in_turn(tables: Sequence[Table]) -> Iterable[Sequence[Table]]:
    """Return the files whole or, where their shards' order is unclear, one shard of each at a time.

    In name order, a row that falls in another shard would meet the wrong partner.
    """
    sharded = [table for table in tables if isinstance(table, Shards) and table.head.shard_order]
    if len(sharded) < 2:
        return [tables]
    return ([table.only(i) for table in sharded] for i in range(len(sharded[0].shards)))


def _blocks(matching: Matching, table: Table, fields: Sequence[Field]) -> Iterator[Block]:
    return (block for block in blocks_of(table, fields, matching.types) if block.rows)


def refuse_repeated_ids(
    matching: Matching, tables: Sequence[Table], hashes: Sequence[Hashes], pairing: Pairing
) -> None:
    """Refuse a repeated id that rows were paired on, or a repeated row of one file."""
    if matching.identity and hashes:
        matching.identity.refuse_repeats(matching.rows_in_use(tables)[0], hashes)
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
    views = matching.rows_in_use(tables)
    for table, columns in zip(views, ids.columns, strict=True):
        error = duplicate(Keyed(table, columns, matching.types), suspects)
        if error:
            if table is views[0]:
                error.hint += MAY_REPEAT
            is_in_order = not any(head.shard_order or head.regrouped_by for head in matching.heads)
            if is_in_order and not (pairing.is_shuffled or matching.options.id):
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
