"""Excel workbooks. A sheet is laid out as delimited text, and then read by the same rules."""

import csv
import io
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import dropwhile
from typing import Any, TypeAlias

from losscli.core.errors import Fault, InputError, Place, listed, needs_extra, quoted
from losscli.core.names import folded, is_id_name
from losscli.tables.block import Field
from losscli.tables.formats.delimited import Delimited
from losscli.tables.formats.sheet_xml import ERROR, Cell, unusable_cells
from losscli.tables.head import HEAD_ROWS, Column, Head
from losscli.tables.options import FileOptions, check_document_size
from losscli.tables.spelling import UNUSABLE, float_text, type_of
from losscli.tables.stream import Stream, TextStream
from losscli.tables.table import BlockMaker
from losscli.tables.values import text_of

Cells: TypeAlias = list[list[Any]]

_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, SyntaxError)


def read_workbook(stream: Stream, options: FileOptions) -> Delimited:
    with needs_extra("excel", "reading a workbook"):
        from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(stream.seekable_path) as archive:
            check_document_size(sum(part.file_size for part in archive.infolist()), stream.name)
            with io.FileIO(stream.seekable_path) as file:
                workbook = CalamineWorkbook.from_filelike(file)
            names = _wanted(workbook.sheet_names, options.sheet, stream.name)
            unusable = {n: unusable_cells(archive, n, stream.name) for n in names}
        sheets = {n: workbook.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in names}
    except InputError:
        raise
    except (CalamineError, LookupError, ValueError, *_DAMAGE) as error:
        problem = "this is not a whole .xlsx workbook: it is truncated, corrupt or another format."
        raise Fault.MALFORMED(problem, "", Place(stream.name)) from error
    name = _only_table(sheets, stream.name)
    as_written = FileOptions(delimiter="\t", decimal=options.decimal, skip=options.skip)
    return _Sheet(stream.name, name, sheets[name], unusable[name], as_written)


class _Sheet(Delimited):
    def __init__(
        self, file: str, name: str, cells: Cells, unusable: Mapping[Cell, str], options: FileOptions
    ) -> None:
        self._cells, self._unusable = cells, unusable
        self._causes = {column: why for (_, column), why in unusable.items()}
        super().__init__(self._as_text(file, self._causes), options, quoted(name))

    def _read_head(self) -> Head:
        head = super()._read_head()
        return replace(head, columns=tuple(map(self._described, head.columns)))

    def _described(self, column: Column) -> Column:
        rows = self._cells[self._first_line :][:HEAD_ROWS]
        cells = (
            cell
            for row in rows
            for cell in row[column.position : column.position + 1]
            if cell != ""
        )
        type = type_of(dropwhile(lambda cell: isinstance(cell, str), cells))
        return replace(
            column,
            type=type,
            why_missing=self._causes.get(column.position, ""),
            is_unread=column.position in self._uncalculated,  # so that only its use is refused
        )

    @cached_property
    def _uncalculated(self) -> dict[int, int]:
        """The first row of the table in each column that has a formula without its result."""
        first_rows: dict[int, int] = {}
        for (row, column), why in sorted(self._unusable.items()):
            if why != ERROR and row + 1 >= self._first_line:
                first_rows.setdefault(column, row)
        return first_rows

    def block_makers(self, fields: Sequence[Field]) -> Iterator[BlockMaker]:
        """A formula that was dragged past the data, in a column that is not in use, adds no row."""
        if self._unusable:
            for field in filter(_holds_numbers, fields):
                self._require_calculated(field.columns)
            used = {position for field in fields for position in field.positions}
            self._stream = self._as_text(self._stream.name, used)
        return super().block_makers(fields)

    def _require_calculated(self, columns: Sequence[Column]) -> None:
        """Refuse a formula without its result. Its row has a value, so it may not be dropped."""
        for column in columns:
            row = self._uncalculated.get(column.position)
            if row is not None:
                raise Fault.MISSING_VALUE(
                    f"{self._unusable[row, column.position]}.",
                    "Open the workbook in a spreadsheet, calculate it and save it, or write "
                    "values in place of the formulas.",
                    Place(self._stream.name, row + 1, column.title, unit="row"),
                )

    def _as_text(self, file: str, marked: Collection[int]) -> TextStream:
        """Unusable cells are missing values in the `marked` columns, and empty elsewhere."""
        rows = [list(map(_text, row)) for row in self._cells]
        height = max((row + 1 for row, _ in self._unusable), default=0)
        rows += [[] for _ in range(len(rows), height)]
        width = max([len(rows[0]), *(column + 1 for column in self._causes)])
        rows = [row + [""] * (width - len(row)) for row in rows]
        for row, column in self._unusable:
            rows[row][column] = UNUSABLE if column in marked else ""
        text = io.StringIO()
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
        return TextStream(file, text.getvalue())


def _holds_numbers(field: Field) -> bool:
    """Tell numbers and numbered classes from text and ids, which may be read only to name rows."""
    return field.numeric or any(
        column.present and column.is_numeric and not is_id_name(column.name)
        for column in field.columns
    )


def _wanted(names: list[str], sheet: str | None, file: str) -> list[str]:
    if sheet is None:
        return names
    matches = [name for name in names if folded(name) == folded(sheet)]
    if not matches:
        hint = f"The sheets are: {listed(names)}."
        raise Fault.BAD_OPTION(f"there is no sheet {quoted(sheet)}.", hint, Place(file))
    return matches


def _only_table(sheets: dict[str, Cells], file: str) -> str:
    """Pass over empty sheets, and over sheets of mere text beside one with numbers."""
    filled = [name for name, rows in sheets.items() if rows]
    numeric = [n for n in filled if any(isinstance(c, float | int) for r in sheets[n] for c in r)]
    candidates = numeric or filled
    if not candidates:
        raise Fault.NO_ROWS("there are no rows.", "", Place(file))
    if len(candidates) > 1:
        raise Fault.BAD_OPTION(
            f"several sheets hold data: {listed(candidates)}.",
            f"Choose one, as in --sheet {quoted(candidates[0])}.",
            Place(file),
        )
    return candidates[0]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return float_text(cell)
    return " ".join(text_of(cell).splitlines())  # so that a line of the text is a row of the sheet
