"""A table with further columns: the arrays that Python gave as weights, groups or clusters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from losscli.core.errors import Fault, InputError, Place, counted
from losscli.tables.block import Block, Field, locator
from losscli.tables.cells import Raw, as_texts, build_block
from losscli.tables.head import Column, Head
from losscli.tables.shards import Shards
from losscli.tables.table import Table


@dataclass
class Extended(Table):
    """Each of `arrays` has a value for every row of `inner`, whether or not that row is scored."""

    inner: Table
    arrays: Mapping[str, Raw]

    def __post_init__(self) -> None:
        if isinstance(self.inner, Shards):
            raise Fault.BAD_OPTION(
                f"the {next(iter(self.arrays))} cannot follow shards, whose order is not fixed.",
                "Save it as a column of the shards, and give that column's name.",
                Place(self.inner.head.file),
            )

    @cached_property
    def head(self) -> Head:
        head = self.inner.head
        rows = max(head.row_places, default=-1) + 1
        self._require_at_least(rows)
        added = []
        for position, (name, values) in enumerate(self.arrays.items(), len(head.columns)):
            texts = as_texts(values[:rows]).to_pylist()
            cells = [texts[place] for place in head.row_places]
            added.append(Column(head.file, position, name, cells, is_given=True))
        return replace(head, columns=(*head.columns, *added))

    def blocks(self, fields: Sequence[Field]) -> Iterator[Block]:
        given = [each for each in fields if any(column.is_given for column in each.columns)]
        stored = [each for each in fields if each not in given]
        start = 0
        for block in self.inner.blocks(stored or [Field.text(self.head.columns[0])]):
            stop = start + block.rows
            self._require_at_least(stop)
            yield block | self._block(given, start, stop) if given else block
            start = stop
        for name, values in self.arrays.items():
            if len(values) > start:
                raise self._misfit(name, counted(start, "row"))

    def _block(self, fields: Sequence[Field], start: int, stop: int) -> Block:
        columns = [column for each in fields for column in each.columns]
        if not all(column.is_given for column in columns):
            raise Fault.BAD_OPTION("a range of columns cannot take in an option's array.")
        raw = {column.position: self.arrays[column.name][start:stop] for column in columns}
        return build_block(fields, raw, locator(self.head.file, range(start + 1, stop + 1), "row"))

    def _require_at_least(self, rows: int) -> None:
        for name, values in self.arrays.items():
            if len(values) < rows:
                raise self._misfit(name, "more rows")

    def _misfit(self, name: str, rows: str) -> InputError:
        values = counted(len(self.arrays[name]), "value")
        return Fault.WRONG_SHAPE(
            f"it has {rows}, but the {name} has {values}.",
            "An array needs a value for each row. To name columns, give a list of strings.",
            Place(self.inner.head.file),
        )

    def later_keys(self) -> Sequence[str]:
        return self.inner.later_keys()

    def with_keys(self, keys: Sequence[str]) -> Table:
        return self._around(self.inner.with_keys(keys))

    def keeping_places(self) -> Table:
        return self._around(self.inner.keeping_places())

    def _around(self, inner: Table) -> Table:
        return self if inner is self.inner else Extended(inner, self.arrays)

    def keep(self) -> None:
        self.inner.keep()

    @property
    def progress(self) -> float | None:
        return self.inner.progress
