"""The one interface that every format has."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.parallel import ordered_map
from losscli.tables.block import Block, Field, locator
from losscli.tables.cells import Raw, as_texts, build_block
from losscli.tables.head import MIN_HEAD_ROWS, Column, Head, head_rows, marking_index
from losscli.tables.options import check_width
from losscli.tables.spelling import has_spellings, respelled, type_of
from losscli.tables.values import text_of

BlockMaker: TypeAlias = Callable[[], Block]

BLOCK_CELLS = 800_000
# Invalid text, a date beyond the year 9999, a map with a key twice...
_UNDECODABLE = (pa.ArrowException, ValueError, OverflowError, KeyError)


class Table(ABC):
    """A file's names, first rows and blocks."""

    may_be_keyed = False  # if so, ask `keyed_by` before `head`

    @property
    @abstractmethod
    def head(self) -> Head: ...

    @abstractmethod
    def blocks(self, fields: Sequence[Field]) -> Iterator[Block]:
        """Read these fields of every row, in order."""

    def block_makers(self, fields: Sequence[Field]) -> Iterator[BlockMaker]:
        """Like `blocks`, but with the work that threads can share still to do."""
        return map(_finished, self.blocks(fields))

    def twin_at(self, path: str, name: str) -> "Table | None":
        """Read another shard as this one, if it starts so alike that its head adds nothing."""
        return None

    def with_header(self, header: bool) -> "Table":
        """Settle whether the first row holds names, if the format leaves that open."""
        return self

    def keyed_by(self, ids: Collection[str]) -> "Table":
        """Read the file as keyed by id, if its layout allows that and its keys are these ids."""
        return self

    def standing_alone(self, names: Collection[str]) -> "Table":
        """Settle a layout that no other file can, given the names of some of its columns."""
        return self

    def as_vectors(self) -> "Table":
        """Read a very wide matrix as one column of vectors, which costs nothing for each class."""
        return self

    def later_keys(self) -> Sequence[str]:
        """Return the keys that only records below the head have. This may read them all."""
        return ()

    def with_keys(self, keys: Sequence[str]) -> "Table":
        """Give records a column for each of these keys, even if the first records lack it."""
        return self

    def keeping_places(self) -> "Table":
        """Read a row of nothing but delimiters as missing values, and not as a spacer."""
        return self

    def keep(self) -> None:  # noqa: B027 (only a pipe has anything to do)
        """Allow `blocks` to be called more than once."""

    @property
    def progress(self) -> float | None:
        """The share that `blocks` has read so far, if that can be known."""
        return None


def _finished(block: Block) -> BlockMaker:
    return lambda: block


class ThreadedTable(Table):
    """A format whose blocks can be read apart from each other."""

    @abstractmethod
    def block_makers(self, fields: Sequence[Field]) -> Iterator[BlockMaker]: ...

    def blocks(self, fields: Sequence[Field]) -> Iterator[Block]:
        return ordered_map(operator.call, self.block_makers(fields))


def blocks_of(
    table: Table, fields: Sequence[Field], types: Mapping[Column, pa.DataType]
) -> Iterator[Block]:
    """Read a table, with the text of these columns parsed as their types."""
    typed = {
        each: each.columns[0] for each in fields if not each.numeric and each.columns[0] in types
    }
    for block in table.blocks(fields):
        parsed = {each: respelled(block[each], types[c], c.decimal) for each, c in typed.items()}
        yield replace(block, cells={**block.cells, **parsed}) if parsed else block


class ColumnarTable(Table):
    """A format that names its own columns, counts its rows, and can hand out any of either."""

    def __init__(self, file: str, format: str, names: Sequence[str], rows: int) -> None:
        check_width(len(names), file)
        self._file, self._format, self._names, self._rows = file, format, names, rows
        self._rows_read = 0  # for progress alone, as passes may overlap

    @abstractmethod
    def _pieces(self, positions: Sequence[int], size: int) -> Iterator[Mapping[int, Raw]]:
        """Yield these columns, up to `size` rows at a time."""

    @property
    def _sampled(self) -> Sequence[int]:
        """The columns whose first rows may be read though nobody has asked for them."""
        return range(len(self._names))

    @cached_property
    def head(self) -> Head:
        rows = head_rows(len(self._names))
        if rows > MIN_HEAD_ROWS:
            texts = [cell for column in self._columns(MIN_HEAD_ROWS) for cell in column.cells]
            rows = head_rows(len(self._names), sum(map(len, texts)) / MIN_HEAD_ROWS)
        columns, named = self._columns(rows), any(self._names)
        marked = marking_index(columns) if named else columns
        return Head(self._file, self._format, tuple(map(self._described, marked)), header=named)

    def _columns(self, rows: int) -> list[Column]:
        piece = next(self._pieces(self._sampled, rows), {})
        blank = [""] * len(next(iter(piece.values()), ()))

        def column(position: int, name: str) -> Column:
            if position in piece and (cells := _sample(piece[position])) is not None:
                return Column(self._file, position, name, cells, type=_stored_type(piece[position]))
            return Column(self._file, position, name, blank, is_unread=True)

        return [column(position, name.strip()) for position, name in enumerate(self._names)]

    def _described(self, column: Column) -> Column:
        """Add what the format knows about a column."""
        return column

    def blocks(self, fields: Sequence[Field]) -> Iterator[Block]:
        positions, start = positions_in(fields), 0
        for piece in self._pieces(positions, block_rows(fields)):
            yield self._block(fields, piece, start)
            start += len(piece[positions[0]])
            self._rows_read = start

    def _block(self, fields: Sequence[Field], piece: Mapping[int, Raw], start: int) -> Block:
        locate = locator(self._file, range(start + 1, self._rows + 1), "row")
        try:
            return build_block(fields, {i: _validated(raw) for i, raw in piece.items()}, locate)
        except InputError:
            raise
        except _UNDECODABLE as error:
            bad = (self.head.columns[i].title for i, raw in piece.items() if _sample(raw) is None)
            raise Fault.MALFORMED(
                "a value is corrupt, or beyond what can be read.",
                str(error).partition("\n")[0],
                Place(self._file, column=next(bad, None)),
            ) from error

    @property
    def progress(self) -> float:
        return self._rows_read / max(self._rows, 1)


def positions_in(fields: Sequence[Field]) -> list[int]:
    return sorted({column.position for field in fields for column in field.columns})


def block_rows(fields: Sequence[Field]) -> int:
    """A block has a cost for each column, so thousands of those share it among several rows."""
    least = min(1 + len(positions_in(fields)) // 1000, 16)
    return max(least, BLOCK_CELLS // sum(field.width for field in fields))


def _validated(raw: Raw) -> Raw:
    if isinstance(raw, pa.Array):
        raw.validate(full=True)
    elif isinstance(raw, np.ndarray) and raw.dtype.kind == "U":
        # numpy does not check that its 32 bits are a character.
        raw.astype(raw.dtype.newbyteorder("<")).tobytes().decode("utf-32-le", "surrogatepass")
    return raw


def _sample(raw: Raw) -> list[str] | None:
    """Unlike in a block, a float keeps its point: 2.0 is a score where 2 may be a count."""
    with suppress(*_UNDECODABLE):
        if isinstance(_validated(raw), pa.DoubleArray):  # spares plain numbers the import of `pc`
            raw = raw.to_pylist()
        return list(as_texts(raw).to_pylist() if isinstance(raw, pa.Array) else map(text_of, raw))
    return None


def _stored_type(raw: Raw) -> pa.DataType | None:
    if isinstance(raw, pa.Array):
        type = raw.type.value_type if pa.types.is_dictionary(raw.type) else raw.type
        return type if has_spellings(type) else None
    if isinstance(raw, np.ndarray) and raw.dtype.kind != "O":
        return {"f4": pa.float32(), "f8": pa.float64()}.get(raw.dtype.str[1:])
    return type_of(raw)


class NamedColumns(ColumnarTable):
    """Named columns that are already in memory. `index` has the positions of the row labels."""

    def __init__(
        self, file: str, format: str, columns: Sequence[tuple[str, Raw]], index: Sequence[int] = ()
    ) -> None:
        lengths = {len(values) for _, values in columns}
        if len(lengths) > 1:
            found = listed(f"{name} has {len(values):,}" for name, values in columns)
            raise Fault.MALFORMED(f"the columns differ in length: {found}.", "", Place(file))
        self._values, self._index = [values for _, values in columns], index
        super().__init__(file, format, [name for name, _ in columns], max(lengths, default=0))

    def _described(self, column: Column) -> Column:
        return column.as_index() if column.position in self._index else column

    def _pieces(self, positions: Sequence[int], size: int) -> Iterator[Mapping[int, Raw]]:
        for start in range(0, self._rows, size):
            yield {i: self._values[i][start : start + size] for i in positions}
