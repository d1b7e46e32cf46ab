"""A folder or a glob of files that read as one table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self, TypeAlias

import pyarrow as pa

from losscli.core import arrays
from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.names import folded
from losscli.tables.block import Block, Field
from losscli.tables.cells import build_block
from losscli.tables.folders import Shard, numeric_order
from losscli.tables.formats.delimited import Delimited
from losscli.tables.head import Column, Head
from losscli.tables.options import FileOptions
from losscli.tables.table import BlockMaker, Table, ThreadedTable

Opener: TypeAlias = Callable[[str, FileOptions, str], Table]


@dataclass
class Shards(ThreadedTable):
    """The first shard with rows settles how all are read. It pickles, to travel to a cluster."""

    shards: Sequence[Shard]
    _first: Shard
    _model: Head  # of that shard
    _options: FileOptions
    _open: Opener
    _keeps_places: bool = False
    _done: int = field(default=0, init=False)

    @classmethod
    def of(cls, name: str, shards: Sequence[Shard], options: FileOptions, opener: Opener) -> Self:
        first, best = shards[0], None
        for shard in [each for each in shards if not each.is_empty] or shards:
            table = opener(shard.path, options, shard.name)
            if best is None or table.head.rows > best.head.rows:
                first, best = shard, table
            if table.head.rows > (table.head.header is None):  # more than what may be a header
                break
        assert best is not None
        if isinstance(best, Delimited) and best.head.columns:
            decimal = best.head.columns[0].decimal
            options = replace(options, delimiter=best.delimiter, decimal=decimal)
        model = replace(best.head, file=name)
        return cls(shards, first, model, options, opener)

    @cached_property
    def head(self) -> Head:
        """The keys of the folders are the last columns, unless the files have them too."""
        model = self._model
        if model.header is None:
            return model
        own = {folded(column.name) for column in model.columns}
        keys = dict.fromkeys(key for shard in self.shards for key in shard.keys)
        folders = [
            Column(model.file, i, key, [self._first.keys.get(key, "")] * model.rows, is_folder=True)
            for i, key in enumerate((k for k in keys if folded(k) not in own), len(model.columns))
        ]
        return replace(
            model,
            columns=(*model.columns, *folders),
            shard_order=numeric_order(self.shards),
            regrouped_by=tuple(k for k in keys if len({s.keys.get(k) for s in self.shards}) > 1),
        )

    def with_header(self, header: bool) -> Table:
        if self._model.header is not None:
            return self
        return replace(self, _model=self._model.with_header(header))

    def keeping_places(self) -> Table:
        return replace(self, _keeps_places=True)

    def later_keys(self) -> Sequence[str]:
        if not (_has_records(self._model) and self._model.header):
            return ()
        keys: dict[str, str] = {}
        for table in (self._opened(shard) for shard in self.shards if not shard.is_empty):
            for key in (*(column.name for column in table.head.data), *table.later_keys()):
                keys.setdefault(folded(key), key)
        known = set(_names(self._model))
        return [key for form, key in keys.items() if form not in known]

    def with_keys(self, keys: Sequence[str]) -> Table:
        model = self._model
        added = [
            Column(self._first.name, position, key, [""] * model.rows)
            for position, key in enumerate(keys, len(model.columns))
        ]
        return (
            replace(self, _model=replace(model, columns=(*model.columns, *added))) if keys else self
        )

    def only(self, position: int) -> "Shards":
        shard = self.shards[position]
        return replace(self, shards=[shard], _model=replace(self._model, file=shard.name))

    @property
    def progress(self) -> float:
        return self._done / len(self.shards)

    def block_makers(self, fields: Sequence[Field]) -> Iterator[BlockMaker]:
        stored = [each for each in fields if not any(c.is_folder for c in each.columns)]
        of_folders = [each for each in fields if each not in stored]
        if not all(column.is_folder for each in of_folders for column in each.columns):
            problem = "the key of a folder cannot be one of several columns of numbers."
            raise Fault.BAD_OPTION(problem, "", Place(self._model.file))
        stored = stored or [Field.text(self._model.columns[0])]  # to count the rows by

        def finished(make: BlockMaker, own: Mapping[Field, Field], shard: Shard) -> Block:
            block = make().renamed(own)
            return block | _of_folders(of_folders, shard, block) if of_folders else block

        for shard, table, own in self._each_with(stored):
            yield from (
                partial(finished, t, own, shard) for t in table.block_makers([*own.values()])
            )

    def _each_with(
        self, fields: Sequence[Field]
    ) -> Iterator[tuple[Shard, Table, dict[Field, Field]]]:
        """Yield each shard that has rows, with the fields as they lie in it."""
        last: dict[str, tuple[Table, dict[Field, Field]]] = {}  # by suffix, which picks the format
        for done, shard in enumerate(self.shards):
            self._done, suffix = done, Path(shard.path).suffix
            if shard.is_empty:
                continue
            table, own = last.get(suffix, (None, {}))
            table = table and table.twin_at(shard.path, shard.name)
            if not table:
                table = self._opened(shard)
                if not table.head.rows and self._is_empty(table.head):
                    continue
                same = self._matched(table.head)
                own = {f: replace(f, columns=tuple(map(same, f.columns))) for f in fields}
                last[suffix] = table, own
            yield shard, table, own

    def _opened(self, shard: Shard) -> Table:
        table = self._open(shard.path, self._options, shard.name)
        table = table.with_header(bool(self._model.header))
        if table.head.rows and table.head.header and _has_records(table.head):
            known = set(_names(table.head))
            table = table.with_keys(
                [c.name for c in self._model.data if folded(c.name) not in known]
            )
        return table.keeping_places() if self._keeps_places else table

    def _is_empty(self, head: Head) -> bool:
        """A lone line that is not the header is a row, in a shard that lacks the header."""
        return not any(c.name for c in head.columns) or _names(head) == _names(self._model)

    def _matched(self, head: Head) -> Callable[[Column], Column]:
        """Return a function from the model's columns to the same ones in a shard."""
        expected, found = _names(self._model), _names(head)
        if expected != found and not _has_records(head):
            raise self._misfit(head)
        positions = {folded(column.name): column.position for column in reversed(head.columns)}
        in_order = [c.name for c in head.columns] == [c.name for c in self._model.columns]

        def same(column: Column) -> Column:
            position = column.position if in_order else positions.get(folded(column.name))
            if position is None or (not in_order and found.count(folded(column.name)) > 1):
                raise self._misfit(head)
            # The model's cells stay, as they fix the entries that a vector must have.
            decimal = head.columns[position].decimal
            is_unmoved = (position, decimal) == (column.position, column.decimal)
            return column if is_unmoved else replace(column, position=position, decimal=decimal)

        return same

    def _misfit(self, head: Head) -> InputError:
        return Fault.MALFORMED(
            f"its columns are {listed(column.option for column in head.columns)}, "
            f"but other shards have {listed(column.option for column in self._model.columns)}.",
            "Shards need the same columns, and all or none need a header.",
            Place(head.file),
        )


def _has_records(head: Head) -> bool:
    """Records may omit a field."""
    return head.format.startswith("JSON")


def _of_folders(fields: Sequence[Field], shard: Shard, beside: Block) -> Block:
    raw = {
        column.position: pa.repeat(arrays.text_scalar(shard.keys.get(column.name, "")), beside.rows)
        for each in fields
        for column in each.columns
    }
    return build_block(fields, raw, next(iter(beside.locators.values())))


def _names(head: Head) -> list[str]:
    return sorted(folded(column.name) for column in head.columns if not column.is_index)
