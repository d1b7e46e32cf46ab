"""Tables as they would be if they held only the rows that --where keeps."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from losscli.core.hashing import Hashes, hashes_of
from losscli.core.inputs import Mask
from losscli.tables.block import ROW_NUMBERS, Block, Field, ids_of
from losscli.tables.cells import require_readable
from losscli.tables.conditions import ORDERS, Condition
from losscli.tables.head import Column, Head
from losscli.tables.table import Table, blocks_of

_ENOUGH_ROWS = 100  # for inference, so that a rare slice does not cost a pass over the whole file
_NO_HASHES = np.empty(0, np.uint64)


class Sieve(NamedTuple):
    """What is asked of one file's rows, and the ids that carry that over to the other files."""

    conditions: Sequence[Condition]
    ids: Sequence[Column] = ()  # none where rows pair by position
    types: Mapping[Column, pa.DataType] = {}

    def to_read(self, fields: Iterable[Field]) -> list[Field]:
        """A row that is left out is not checked, so numbers are read leniently."""
        own = [*(each.field for each in self.conditions), *map(Field.text, self.ids)]
        return list(dict.fromkeys([*(_lenient(f) for f in fields if f != ROW_NUMBERS), *own]))


def _lenient(field: Field) -> Field:
    return replace(field, is_lenient=field.is_matrix and field != ROW_NUMBERS)


def holding(conditions: Iterable[Condition], block: Block, among: Mask | None = None) -> Mask:
    kept = np.ones(block.rows, bool) if among is None else among
    # Equalities never refuse a cell, and may spare the others from it.
    for condition in sorted(conditions, key=lambda each: each.operator in ORDERS):
        kept = kept & condition.holds(block, kept)
    return kept


def sifted(block: Block, kept: Mask, fields: Sequence[Field], first_row: int) -> Block:
    """Return these fields of the rows kept, from a block that `Sieve.to_read` gave."""
    rows = np.flatnonzero(kept)
    taken = block.renamed({f: _lenient(f) for f in fields if f != ROW_NUMBERS}).take(rows)
    for numbers in (each for each in taken.cells if each.is_matrix):
        require_readable(taken, numbers)
    if ROW_NUMBERS not in fields:
        return taken
    return replace(taken, cells={**taken.cells, ROW_NUMBERS: (first_row + rows)[:, None]})


def filtered(tables: Sequence[Table], sieves: Sequence[Sieve]) -> list["Filtered"]:
    files = list(zip(tables, sieves, strict=True))
    return [Filtered(*file, [each for each in files if each is not file]) for file in files]


@dataclass
class Filtered(Table):
    """A row is kept if it meets its own file's conditions, and its partners meet theirs."""

    inner: Table
    sieve: Sieve
    others: Sequence[tuple[Table, Sieve]] = ()
    left_out: int = field(default=0, init=False)  # by the latest pass

    @cached_property
    def head(self) -> Head:
        head = self.inner.head
        self.keep()
        cells: dict[Column, list[str]] = {column: [] for column in head.columns}
        rows = 0
        for block in self.blocks([Field.text(c) for c in head.columns if not c.is_unread]):
            block = block.slice(0, min(block.rows, head.rows - rows))
            for c, texts in cells.items():
                texts += [""] * block.rows if c.is_unread else block[Field.text(c)].to_pylist()
            rows = rows + block.rows
            if rows >= min(head.rows, _ENOUGH_ROWS):
                break
        columns = (replace(c, cells=texts, unfiltered=c) for c, texts in cells.items())
        return replace(head, columns=tuple(columns), places=None)

    def keep(self) -> None:
        self.inner.keep()

    def blocks(self, fields: Sequence[Field]) -> Iterator[Block]:
        judges = [self._judge(number) for number in self._foreign]
        self.left_out = start = 0
        read = self.sieve.to_read(fields) or [Field.text(self.inner.head.columns[0])]
        for block in blocks_of(self.inner, read, self.sieve.types):
            partners = np.ones(block.rows, bool)
            for judge in judges if block.rows else ():
                partners &= judge(block)
            kept = sifted(block, holding(self.sieve.conditions, block, partners), fields, start)
            start += block.rows
            self.left_out += block.rows - kept.rows
            yield kept

    @cached_property
    def _foreign(self) -> dict[int, list[Condition]]:
        """The conditions of each other file that this one cannot judge for itself."""
        own = {each.text for each in self.sieve.conditions}
        found = ([c for c in sieve.conditions if c.text not in own] for _, sieve in self.others)
        return {number: conditions for number, conditions in enumerate(found) if conditions}

    def _judge(self, number: int) -> Callable[[Block], Mask]:
        if self.sieve.ids:
            gone = self._gone[number]
            return lambda block: ~_are_among(hashes_of(ids_of(block, self.sieve.ids)), gone)
        masks = (holding(self._foreign[number], block) for block in self._blocks_of_other(number))
        ahead = np.empty(0, bool)

        def in_step(block: Block) -> Mask:
            nonlocal ahead
            while len(ahead) < block.rows:
                ahead = np.append(ahead, next(masks, np.ones(block.rows, bool)))
            mask, ahead = np.split(ahead, [block.rows])
            return mask

        return in_step

    @cached_property
    def _gone(self) -> dict[int, Hashes]:
        """The ids that each other file leaves out. Any other row still needs its partner."""
        gone = {}
        for number, foreign in self._foreign.items():
            sieve, failed, kept = self.others[number][1], [_NO_HASHES], [_NO_HASHES]
            shared = [each for each in sieve.conditions if each not in foreign]
            for block in self._blocks_of_other(number):
                hashes, among = hashes_of(ids_of(block, sieve.ids)), holding(shared, block)
                holds = holding(foreign, block, among)
                failed.append(hashes[among & ~holds])
                kept.append(hashes[holds])
            ids = np.sort(np.concatenate(failed))
            # In a long table, such as one of several models, a row left out says nothing of its id.
            is_long = _are_among(np.concatenate(kept), ids).any()
            gone[number] = _NO_HASHES if is_long else ids
        return gone

    def _blocks_of_other(self, number: int) -> Iterator[Block]:
        table, sieve = self.others[number]
        table.keep()
        return (block for block in blocks_of(table, sieve.to_read(()), sieve.types) if block.rows)


def _are_among(hashes: Hashes, ordered: Hashes) -> Mask:
    if not len(ordered):
        return np.zeros(len(hashes), bool)
    found: Mask = ordered.take(ordered.searchsorted(hashes), mode="clip") == hashes
    return found
