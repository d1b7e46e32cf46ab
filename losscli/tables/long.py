"""A long table, with a column that names each row's model, as a table for each model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.errors import Fault
from losscli.core.inputs import Integers
from losscli.tables.block import SEPARATOR, Block, Field
from losscli.tables.head import Column, Head
from losscli.tables.table import Table

_CELLS = 50_000  # of one model's block, which is scored beside all the others'


def split_by(
    table: Table, fields: Sequence[Field], keys_of: Callable[[Block], Texts], most: int
) -> dict[str, Table]:
    """Split a table by a key that is made from some fields. Stop beyond `most` models."""
    head, own_columns = table.head, [field.columns[0] for field in fields]
    read = [each for each in head.columns if not (each.is_unread or each in own_columns)]
    rows: dict[str, list[Integers]] = {}
    cells: dict[str, dict[Column, list[str]]] = {}
    table.keep()
    start = 0
    for block in table.blocks([*fields, *map(Field.text, read)]):
        codes, names = arrays.encode(keys_of(block))
        for code, name in enumerate(names[: most + 1].to_pylist()):
            own = np.flatnonzero(codes == code)
            parts = name.split(SEPARATOR)
            if "" in parts:
                place = block.place(fields[parts.index("")], int(own[0]))
                raise Fault.MISSING_VALUE("the model or its run is missing.", "Fill it in.", place)
            first = block.take(own[: max(0, head.rows - sum(map(len, rows.get(name, ()))))])
            for each, texts in cells.setdefault(name, {each: [] for each in read}).items():
                texts += first[Field.text(each)].to_pylist()
            rows.setdefault(name, []).append(start + own)
        start += block.rows
        if len(rows) > most:
            break
    held = _Held(table)
    return {
        name: _Part(_head_of(head, own_columns, name, cells[name]), held, np.concatenate(own))
        for name, own in rows.items()
    }


def _head_of(head: Head, own: Sequence[Column], name: str, cells: dict[Column, list[str]]) -> Head:
    """Return one model's head. The columns that name it are blanked, as no other's would agree."""
    file = f"{head.file} (model {name.replace(SEPARATOR, ', ')})"
    blank = [""] * len(next(iter(cells.values()), ()))
    columns = (
        replace(each, file=file, cells=cells[each], unfiltered=None)
        if each in cells
        else Column(file, each.position, "" if each in own else each.name, blank, is_unread=True)
        for each in head.columns
    )
    regrouped_by = tuple(key for key in head.regrouped_by if key not in [c.name for c in own])
    return replace(head, file=file, columns=tuple(columns), places=None, regrouped_by=regrouped_by)


@dataclass
class _Held:
    """The columns in use. The models ask for the same ones, so they are read once."""

    table: Table
    blocks: dict[Field, Block] = field(default_factory=dict)

    def of(self, fields: Sequence[Field]) -> Block:
        columns = self.table.head.columns
        sources = {f: replace(f, columns=tuple(columns[i] for i in f.positions)) for f in fields}
        new = list(dict.fromkeys(f for f in sources.values() if f not in self.blocks))
        if new:
            self.blocks |= dict.fromkeys(new, Block.concatenate(list(self.table.blocks(new))))
        first, *others = (self.blocks[source].renamed({f: source}) for f, source in sources.items())
        for block in others:
            first |= block
        return first


@dataclass
class _Part(Table):
    _head: Head
    _held: _Held
    _rows: Integers

    @property
    def head(self) -> Head:
        return self._head

    def blocks(self, fields: Sequence[Field]) -> Iterator[Block]:
        whole = self._held.of(fields)
        size = max(16, _CELLS // sum(each.width for each in fields))
        return (whole.take(self._rows[i : i + size]) for i in range(0, len(self._rows), size))
