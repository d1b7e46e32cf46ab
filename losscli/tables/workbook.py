"""Excel workbooks. A sheet is laid out as delimited text, and then read by the same rules."""

import csv
import io
import re
import zipfile
import zlib
from typing import Any

from losscli.core.errors import Fault, Place, listed, needs_extra, quoted
from losscli.core.names import folded
from losscli.tables.delimited import Delimited
from losscli.tables.options import FileOptions, check_document_size
from losscli.tables.stream import Stream, TextStream

_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_BYTES_PER_CELL = 8


def read_workbook(stream: Stream, options: FileOptions) -> Delimited:
    with needs_extra("excel", "reading a workbook"):
        from python_calamine import CalamineError, CalamineWorkbook

    try:
        check_document_size(_unpacked_size(stream.seekable_path), stream.name)
        with io.FileIO(stream.seekable_path) as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheets = {
            name: workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
            for name in _wanted(workbook.sheet_names, options.sheet, stream.name)
        }
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        RuntimeError,
    ) as error:
        problem = "this is not a whole .xlsx workbook: it is truncated, corrupt or another format."
        raise Fault.MALFORMED(problem, "", Place(stream.name)) from error
    name = _only_table(sheets, stream.name)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows([_text(cell) for cell in row] for row in sheets[name])
    as_written = FileOptions(delimiter="\t", decimal=options.decimal)
    return Delimited(TextStream(stream.name, text.getvalue()), as_written, quoted(name))


def _unpacked_size(path: str) -> int:
    """Estimate the bytes needed. A sheet is held as a full grid, however few cells are filled."""
    size = 0
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                last = _LAST_CELL.search(file.read(4096))
            letters, rows = last.groups() if last else (b"", b"0")
            columns = sum((c - ord("A") + 1) * 26**i for i, c in enumerate(reversed(letters)))
            size += max(member.file_size, columns * int(rows) * _BYTES_PER_CELL)
    return size


def _wanted(names: list[str], sheet: str | None, file: str) -> list[str]:
    if sheet is None:
        return names
    matches = [name for name in names if folded(name) == folded(sheet)]
    if not matches:
        hint = f"The sheets are: {listed(names)}."
        raise Fault.BAD_OPTION(f"there is no sheet {quoted(sheet)}.", hint, Place(file))
    return matches


def _only_table(sheets: dict[str, list[list[Any]]], file: str) -> str:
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
        return repr(cell).removesuffix(".0")
    return " ".join(str(cell).splitlines())  # so that a line of the text is a row of the sheet
