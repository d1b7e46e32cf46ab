"""CSV and its relatives."""

import copy
import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.csv as arrow_csv

from losscli.core.arrays import pc
from losscli.core.errors import Fault, Place, counted
from losscli.tables.block import Block, Field, Form, locator
from losscli.tables.cells import as_texts, build_block, repeated_header
from losscli.tables.formats import cutter
from losscli.tables.formats.cutter import TextPiece
from losscli.tables.formats.dialect import (
    NO_DELIMITER,
    SPACES,
    records,
    sniff_decimal,
    sniff_delimiter,
)
from losscli.tables.formats.layout import TextLayout, find_layout
from losscli.tables.head import (
    HEAD_ROWS,
    MIN_HEAD_ROWS,
    Column,
    Head,
    head_rows,
    is_meant_as_number,
    marking_index,
)
from losscli.tables.options import DELIMITER_NAMES, FileOptions
from losscli.tables.stream import Stream
from losscli.tables.table import BlockMaker, Table, ThreadedTable

# Only a shortcut: any other spelling of "missing" is accepted cell by cell.
_ARROW_NULLS = ["", "NA", "N/A", "n/a", "NULL", "null", "?"]
WIDE = 64  # columns of numbers, from which a `CellGrid` is the faster parser


class Delimited(ThreadedTable):
    def __init__(self, stream: Stream, options: FileOptions, sheet: str | None = None) -> None:
        """`sheet` names the sheet of a workbook that the text was made from."""
        self._stream, self._options, self._sheet = stream, options, sheet
        self._unit = "row" if sheet else "line"
        lines = cutter.first_lines(stream, MIN_HEAD_ROWS, HEAD_ROWS, options.skip)
        self._header_line = "".join(lines[:1])
        self._line_length = sum(map(len, lines)) / max(len(lines), 1)
        self.delimiter = sniff_delimiter(lines, options, stream.name)
        self._layout = find_layout(lines, self.delimiter)
        self._first_line, self._width = self._layout.first_line + options.skip, self._layout.width
        self._keeps_blanks, self._keeps_places = self._width == 1, False
        self._required = 0
        self._head = self._read_head()
        if self._layout.details and self._width == 1:  # where no row's width gives them away
            place = Place(stream.name, self._first_line, unit=self._unit)
            raise Fault.MALFORMED(
                "several lines of text precede the numbers.", self._skip_hint, place
            )

    @property
    def head(self) -> Head:
        return self._head

    def with_header(self, header: bool) -> Table:
        if self._head.header is not None:
            return self
        table = copy.copy(self)
        if header:
            table._first_line = self._second_line
        elif self._layout.tags:
            table._first_line -= self._layout.tags
            table._head = table._read_head()
        table._head = table._head.with_header(header)
        return table

    def keeping_places(self) -> Table:
        table = copy.copy(self)
        table._keeps_places = True
        return table

    def twin_at(self, path: str, name: str) -> Table | None:
        """The twin has the same header on its first line, and a row of numbers on its second."""
        if not self._is_settled_by_header:
            return None
        table = copy.copy(self)
        table._stream = Stream(path, self._options.encoding, name)
        start = table._stream.first_bytes(len(self._header_line) + 4 * int(self._line_length))
        lines = start.decode("utf-8-sig", "replace").replace("\r\n", "\n").split("\n", 2)
        if len(lines) < 3 or lines[0] != self._header_line:
            return None
        cells = lines[1].split(self.delimiter)
        numbers = [cell for cell, c in zip(cells, self._head.columns, strict=False) if c.is_numeric]
        is_row = len(cells) == self._width and numbers and all(map(is_meant_as_number, numbers))
        return table if is_row else None

    @property
    def _is_settled_by_header(self) -> bool:
        """Other rows could change what a decimal comma, a nameless column or `0,1` means."""
        names = [column.name for column in self._head.columns]
        are_words = all(names[1:]) and sum(bool(n) for n in names) > 1
        are_words = are_words and not all(column.name.isdigit() for column in self._head.data)
        is_plain = self._layout == TextLayout(1, self._width) and self._options.decimal == "."
        return is_plain and are_words and self._first_line == 2

    def keep(self) -> None:
        self._stream.keep()

    @property
    def progress(self) -> float | None:
        return self._stream.progress

    def block_makers(self, fields: Sequence[Field]) -> Iterator[BlockMaker]:
        is_wide, size = self._is_wide(fields), cutter.block_bytes(self._line_length)
        if is_wide:  # a grid takes about twice the memory
            size = math.ceil(size / 2)
        pieces = cutter.cut(self._stream, size, self._first_line, self.delimiter, last_pass=True)

        header = self._numbered_header if any(field.numeric for field in fields) else b""

        def parse(piece: TextPiece) -> Block:
            if header and (offset := (b"\n" + piece.data).find(header)) >= 0:
                line = piece.first_line + piece.data.count(b"\n", 0, offset)
                raise repeated_header(Place(self._stream.name, line, unit=self._unit))
            block = self._parse_grid(fields, piece) if is_wide and not piece.has_quotes else None
            return block or self._parse(fields, piece)

        return (partial(parse, piece) for piece in pieces)

    @property
    def _numbered_header(self) -> bytes:
        """pandas' `0,1` reads as numbers, but is no row where each number has a point."""
        columns, mark = self._head.columns, self._decimal
        are_names = all(
            column.name.isdigit()
            and all(mark in c for c in column.present if c != column.name)
            and column.has_fractions
            for column in self._head.data
        )
        line = self.delimiter.join(column.name for column in columns)
        return f"\n{line}\n".encode() if are_names and len(self._head.data) > 1 else b""

    @property
    def _skip_hint(self) -> str:
        skipped = self._layout.details + self._options.skip
        return f"If the table starts on {self._unit} {skipped + 1}, add --skip {skipped}."

    def _read_head(self) -> Head:
        file, names = self._stream.name, self._layout.names
        pieces = cutter.cut(self._stream, cutter.HEAD_BYTES, self._first_line, self.delimiter)
        every = enumerate(record for piece in pieces for record in self._records(piece, True))
        kept = (each for each in every if self._keeps_blanks or any(each[1][1]))
        placed = dict(islice(kept, head_rows(self._width, self._line_length) + 1))
        found, places = list(placed.values()), list(placed)
        filled = {i for _, cells in found for i, cell in enumerate(cells) if cell}
        # In a file of one column, a blank line is a missing value: dropping it would shift rows.
        self._keeps_blanks = len(filled) == 1
        self._required = max((i + 1 for i in filled if i < self._width), default=0)
        self._second_line = self._first_line + 1 + "".join(found[0][1] if found else "").count("\n")
        rows = [self._fitted(cells, line) for line, cells in found]
        texts = (cell for row in rows for cell in row)
        self._decimal = decimal = sniff_decimal(texts, self.delimiter, self._options)
        columns = [
            Column(file, i, names[i] if names else "", [row[i] for row in rows], decimal)
            for i in range(self._width)
        ]
        format = f"sheet {self._sheet}" if self._sheet else _described(self.delimiter, decimal)
        if names:
            return Head(file, format, marking_index(columns), header=True, places=places)
        return Head(file, format, tuple(columns), header=None, places=places)

    def _records(self, piece: TextPiece, keeps_places: bool) -> Iterator[tuple[int, list[str]]]:
        for offset, cells in records(piece.data.decode().split("\n")[:-1], self.delimiter):
            if self._keeps_blanks or any(cells) or (keeps_places and len(cells) > 1):
                yield piece.first_line + offset, cells

    def _fitted(self, cells: list[str], line: int) -> list[str]:
        """Return a row at the table's width. Only empty cells may be added or removed."""
        if len(cells) == self._width:
            return cells
        if any(cells[self._width :]) or (any(cells) and len(cells) < self._required):
            hint = "Is the file cut short, or a value left out?"
            if len(cells) > self._width:
                hint = "Quote any text that holds the delimiter. See --delimiter and --decimal."
            if any("\\" in cell for cell in cells) and any('"' in cell for cell in cells):
                hint = 'Write a quote within text as "", not as \\".'
            if self._layout.details:
                hint = self._skip_hint
            raise Fault.MALFORMED(
                f"this row has {counted(len(cells), 'field')}, but the first has {self._width}.",
                hint,
                Place(self._stream.name, line, unit=self._unit),
            )
        return (cells + [""] * self._width)[: self._width]

    def _conversion(self, fields: Sequence[Field]) -> arrow_csv.ConvertOptions:
        """Fix every type, or Arrow would turn the id 007 into 7 and the label NA into null."""
        types = {}
        for field in sorted(fields, key=lambda field: not field.numeric):
            for column in field.columns:
                is_plain = field.is_matrix and column.parts is None
                types[str(column.position)] = pa.float64() if is_plain else pa.string()
        return arrow_csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=_ARROW_NULLS,
            decimal_point=self._decimal,
            check_utf8=False,
        )

    def _is_wide(self, fields: Sequence[Field]) -> bool:
        numeric = [column for field in fields if field.is_matrix for column in field.columns]
        is_plain = self._decimal == "." and self.delimiter != SPACES
        return is_plain and len(numeric) >= WIDE and all(c.parts is None for c in numeric)

    def _parse_grid(self, fields: Sequence[Field], piece: TextPiece) -> Block | None:
        from losscli.tables.formats.grid import CellGrid

        grid = CellGrid.of(piece, self.delimiter, self._width)
        if grid is None:
            return None
        try:
            cells = {
                field: grid.numbers(field.positions)
                if field.numeric
                else as_texts(grid.texts(*field.positions))
                for field in fields
            }
        except pa.ArrowInvalid:
            return None
        locate = locator(self._stream.name, piece.lines, self._unit)
        return Block(piece.line_count, cells, dict.fromkeys(fields, locate))

    def _parse(self, fields: Sequence[Field], piece: TextPiece) -> Block:
        conversion = self._conversion(fields)
        positions = [int(name) for name in conversion.include_columns]
        lines: Sequence[int]
        table = self._parse_fast(piece, conversion)
        if table is not None:
            raw = {i: column.chunk(0) for i, column in zip(positions, table.columns, strict=True)}
            lines = piece.lines
            if table.num_rows != piece.line_count:
                lines = cutter.record_lines(piece, self.delimiter).tolist()
        else:
            found = list(self._records(piece, self._keeps_places))
            rows = [self._fitted(cells, line) for line, cells in found]
            raw = {i: [row[i] for row in rows] for i in positions}
            lines = [line for line, _ in found]
            for [i] in (field.positions for field in fields if field.form is Form.BYTES):
                written = dict(records(piece.data.decode().split("\n")[:-1], self.delimiter, False))
                each = (written.get(line - piece.first_line, ()) for line in lines)
                raw[i] = [
                    w[i] if len(w) == self._width else c for w, c in zip(each, raw[i], strict=True)
                ]
        return build_block(fields, raw, locator(self._stream.name, lines, self._unit))

    def _parse_fast(
        self, piece: TextPiece, conversion: arrow_csv.ConvertOptions
    ) -> pa.Table | None:
        """Parse with Arrow; None where it fails, or might differ from the csv module."""
        data, has_quotes, separator = piece.data, piece.has_quotes, self.delimiter.encode()
        if has_quotes and (separator + b' "' in data or b'\n "' in b"\n" + data):
            return None
        if self.delimiter == SPACES:
            if has_quotes and (b"  " in data or b"\t" in data):
                return None
            data = _single_spaced(data)
        names = list(map(str, range(self._width)))
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=names
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter,
                    newlines_in_values=has_quotes,
                    ignore_empty_lines=not self._keeps_blanks,
                ),
                conversion,
            )
        except pa.ArrowInvalid:
            return None
        empty_row = rb'\n[ \t"' + re.escape(separator) + rb"]+\n"
        if not self._keeps_blanks and _has_blanks(table[0]) and re.search(empty_row, b"\n" + data):
            return None
        return table.combine_chunks()


def _single_spaced(data: bytes) -> bytes:
    data = data.replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").lstrip(b" ")


def _has_blanks(column: pa.ChunkedArray) -> bool:
    if pa.types.is_string(column.type):
        return not pc.min(column).as_py().strip()
    return bool(column.null_count)


def _described(delimiter: str, decimal: str) -> str:
    names = {mark: f"{name}-separated" for name, mark in DELIMITER_NAMES.items()}
    name = (names | {",": "CSV", NO_DELIMITER: "text"}).get(delimiter, "delimited text")
    return f"{name}, decimal comma" if decimal == "," else name
