"""The one interface that every format has."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from losscli.core.errors import Fault, Place, listed
from losscli.tables.block import Block, Field, locator
from losscli.tables.cells import Raw, as_texts, build_block
from losscli.tables.head import Column, Head, head_rows, marking_index
from losscli.tables.options import check_width
from losscli.tables.values import text_of

BLOCK_CELLS = 800_000


class Table(ABC):
    """A file's names, first rows and blocks."""

    may_be_keyed = False  # if so, ask `keyed_by` before `head`

    @property
    @abstractmethod
    def head(self) -> Head: ...

    @abstractmethod
    def blocks(self, fields: Sequence[Field]) -> Iterator[Block]:
        """Read these fields of every row, in order."""

    def with_header(self, header: bool) -> "Table":
        """Settle whether the first row holds names, if the format leaves that open."""
        return self

    def keyed_by(self, ids: Collection[str]) -> "Table":
        """Read the file as keyed by id, if its layout allows that and its keys are these ids."""
        return self

    def keep(self) -> None:  # noqa: B027 (only a pipe has anything to do)
        """Allow `blocks` to be called more than once."""

    @property
    def progress(self) -> float | None:
        """The share that `blocks` has read so far, if that can be known."""
        return None


class ColumnarTable(Table):
    """A format that names its own columns, counts its rows, and can hand out any of either."""

    def __init__(self, file: str, format: str, names: Sequence[str], rows: int) -> None:
        check_width(len(names), file)
        self._file, self._format, self._names, self._rows = file, format, names, rows
        self._rows_read = 0

    @abstractmethod
    def _pieces(self, positions: Sequence[int], size: int) -> Iterator[Mapping[int, Raw]]:
        """Yield these columns, up to `size` rows at a time."""

    @cached_property
    def head(self) -> Head:
        positions = range(len(self._names))
        piece = next(self._pieces(positions, head_rows(len(positions))), {})
        columns = [
            Column(self._file, position, name.strip(), _sample(piece.get(position, [])))
            for position, name in enumerate(self._names)
        ]
        named = any(self._names)
        marked = marking_index(columns) if named else columns
        return Head(self._file, self._format, tuple(map(self._described, marked)), header=named)

    def _described(self, column: Column) -> Column:
        """Add what the format knows about a column."""
        return column

    def blocks(self, fields: Sequence[Field]) -> Iterator[Block]:
        positions = sorted({column.position for field in fields for column in field.columns})
        width = sum(len(field.owners) for field in fields)
        self._rows_read = 0
        for piece in self._pieces(positions, max(16, BLOCK_CELLS // width)):
            start = self._rows_read
            self._rows_read += len(piece[positions[0]])
            rows = range(start + 1, self._rows_read + 1)
            yield build_block(fields, piece, locator(self._file, rows, "row"))

    @property
    def progress(self) -> float:
        return self._rows_read / max(self._rows, 1)


def _sample(raw: Raw) -> list[str]:
    if isinstance(raw, pa.DoubleArray):  # spares a file of plain numbers the import of `pc`
        return list(map(text_of, raw.to_pylist()))
    return list(as_texts(raw).to_pylist())


class Columns(ColumnarTable):
    """Named columns that are already in memory. `index` is the position of the row labels."""

    def __init__(
        self, file: str, format: str, columns: Sequence[tuple[str, Raw]], index: int | None = None
    ) -> None:
        lengths = {len(values) for _, values in columns}
        if len(lengths) > 1:
            found = listed(f"{name} has {len(values):,}" for name, values in columns)
            raise Fault.MALFORMED(f"the columns differ in length: {found}.", "", Place(file))
        self._values, self._index = [values for _, values in columns], index
        super().__init__(file, format, [name for name, _ in columns], max(lengths, default=0))

    def _described(self, column: Column) -> Column:
        return replace(column, is_index=True) if column.position == self._index else column

    def _pieces(self, positions: Sequence[int], size: int) -> Iterator[Mapping[int, Raw]]:
        for start in range(0, self._rows, size):
            yield {i: self._values[i][start : start + size] for i in positions}
