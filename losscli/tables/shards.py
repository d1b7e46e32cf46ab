"""A folder or a glob of files that read as one table."""

import glob
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.names import folded
from losscli.tables.block import Block, Field
from losscli.tables.delimited import Delimited
from losscli.tables.head import Column, Head
from losscli.tables.options import FileOptions
from losscli.tables.table import Table

Opener: TypeAlias = Callable[[str, FileOptions, str], Table]


class Shard(NamedTuple):
    name: str  # as typed, for messages
    path: str  # absolute, for workers with another working folder


def shard_paths(path: str) -> list[str] | None:
    """List the shards in name order; None if `path` is one file. One that exists is no glob."""
    if not path:
        raise Fault.UNREADABLE("a file's name is empty.", "Is a variable unset?")
    if path == "-" or (Path(path).exists() and not Path(path).is_dir()):
        return None
    if Path(path).is_dir():
        found = [str(entry) for entry in Path(path).iterdir()]
    elif glob.escape(path) != path:
        found = glob.glob(path, recursive=True)  # noqa: PTH207 (Path.glob takes no absolute pattern)
    else:
        return None
    visible = sorted(name for name in found if not _is_hidden(name, path))
    if Path(path).is_dir() and (folders := [name for name in visible if Path(name).is_dir()]):
        hint = f"Name the files with a glob, as in '{Path(path, '*', '*')}'."
        raise Fault.UNREADABLE(f"it holds the folder {folders[0]}.", hint, Place(path))
    files = [name for name in visible if not Path(name).is_dir()]
    if not files:
        raise Fault.UNREADABLE("there are no such files.", "", Place(path))
    return files


def _is_hidden(name: str, pattern: str) -> bool:
    """Spot `_SUCCESS`, or a failed job's `_temporary/part-0`, unless the pattern asks for it."""
    hidden, typed = ([p for p in Path(path).parts if p[0] in "_."] for path in (name, pattern))
    return not all(any(part == t or fnmatchcase(part, t) for t in typed) for part in hidden)


@dataclass
class Shards(Table):
    """The first shard with rows settles how all are read. It pickles, to travel to a cluster."""

    shards: Sequence[Shard]
    _model: Head
    _options: FileOptions
    _open: Opener
    _done: int = field(default=0, init=False)

    @classmethod
    def of(cls, name: str, paths: Sequence[str], options: FileOptions, opener: Opener) -> Self:
        shards = [Shard(path, str(Path(path).absolute())) for path in paths]
        best = None
        for shard in shards:
            table = opener(shard.path, options, shard.name)
            if best is None or table.head.rows > best.head.rows:
                best = table
            if table.head.rows > (table.head.header is None):  # more than what may be a header
                break
        assert best is not None
        if isinstance(best, Delimited) and best.head.columns:
            decimal = best.head.columns[0].decimal
            options = replace(options, delimiter=best.delimiter, decimal=decimal)
        return cls(shards, replace(best.head, file=name), options, opener)

    @property
    def head(self) -> Head:
        return self._model

    def with_header(self, header: bool) -> Table:
        if self._model.header is not None:
            return self
        return replace(self, _model=self._model.with_header(header))

    @property
    def is_in_numeric_order(self) -> bool:
        """Tell whether name order is also that of the numbers in the names: 10 sorts before 2."""
        padded = [re.sub(r"\d+", lambda n: n[0].zfill(20), shard.name) for shard in self.shards]
        return padded == sorted(padded)

    def only(self, position: int) -> "Shards":
        shard = self.shards[position]
        return replace(self, shards=[shard], _model=replace(self._model, file=shard.name))

    @property
    def progress(self) -> float:
        return self._done / len(self.shards)

    def blocks(self, fields: Sequence[Field]) -> Iterator[Block]:
        for done, shard in enumerate(self.shards):
            self._done = done
            table = self._open(shard.path, self._options, shard.name)
            table = table.with_header(bool(self._model.header))
            if not table.head.rows and self._is_empty(table.head):
                continue
            twin = self._matched(table.head)
            own = [replace(f, columns=tuple(map(twin, f.columns))) for f in fields]
            for block in table.blocks(own):
                yield block.renamed(dict(zip(fields, own, strict=True)))

    def _is_empty(self, head: Head) -> bool:
        """A lone line that is not the header is a row, in a shard that lacks the header."""
        return not any(c.name for c in head.columns) or _names(head) == _names(self._model)

    def _matched(self, head: Head) -> Callable[[Column], Column]:
        """Return a function from the model's columns to the same ones in a shard."""
        expected, found = _names(self._model), _names(head)
        if expected != found and not head.format.startswith("JSON"):  # records may omit a field
            raise self._misfit(head)
        positions = {folded(column.name): column.position for column in reversed(head.columns)}
        in_order = [c.name for c in head.columns] == [c.name for c in self._model.columns]

        def twin(column: Column) -> Column:
            position = column.position if in_order else positions.get(folded(column.name))
            if position is None or (not in_order and found.count(folded(column.name)) > 1):
                raise self._misfit(head)
            # The model's cells stay, as they fix the entries that a vector must have.
            return replace(column, position=position, decimal=head.columns[position].decimal)

        return twin

    def _misfit(self, head: Head) -> InputError:
        return Fault.MALFORMED(
            f"its columns are {listed(column.option for column in head.columns)}, "
            f"but other shards have {listed(column.option for column in self._model.columns)}.",
            "Shards need the same columns, and all or none need a header.",
            Place(head.file),
        )


def _names(head: Head) -> list[str]:
    return sorted(folded(column.name) for column in head.columns if not column.is_index)
