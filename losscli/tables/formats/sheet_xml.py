"""What a sheet's XML says and its values do not: errors, uncalculated formulas and stray cells."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from posixpath import join
from typing import IO, TypeAlias
from xml.etree import ElementTree

from losscli.core.errors import Fault, Place, quoted

Cell: TypeAlias = tuple[int, int]  # a row and a column, from 0

# A sheet is held as a full grid, however few cells are filled.
_ANY_GRID = 4_000_000
_GRID_PER_CELL = 20
_DIMENSION = re.compile(rb'dimension ref="\w+:(\w+)"')
_SUSPECT = re.compile(rb"""t=["']e["']|[<:]f[ >/]""")

ERROR = "an error such as #REF! counts as missing"
UNCALCULATED = "a formula was never calculated"
STORES_ZERO = "a formula stores 0, which in this workbook may mean that it was never calculated"


def unusable_cells(archive: zipfile.ZipFile, sheet: str, file: str) -> dict[Cell, str]:
    """Say why each cell that seems to hold a value does not. Refuse a sheet that is mostly void."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    part = _part_of(archive, book, sheet)
    if _is_plain(archive.read(part)):
        return {}
    with archive.open(part) as xml:
        survey = _Survey()
        for cell, element in _cells(xml):
            survey.add(cell, element)
    survey.require_compact(sheet, file)
    if _awaits_calculation(book):
        # XlsxWriter stores 0 for every formula, unless it is told the result.
        return survey.unusable | dict.fromkeys(survey.zeros, STORES_ZERO)
    return survey.unusable


def _awaits_calculation(book: ElementTree.Element) -> bool:
    """Tell whether a workbook says that it was saved without calculating its formulas."""
    settings = book.find("{*}calcPr")
    if settings is None:
        return False
    is_deferred = settings.get("fullCalcOnLoad") in ("1", "true")
    is_manual = settings.get("calcMode") == "manual"
    return is_deferred or (is_manual and settings.get("calcOnSave") in ("0", "false"))


def _part_of(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> str:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.attrib["Target"] for link in links}
    entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    [link] = [value for key, value in entry.items() if key.endswith("}id")]
    return join("xl", targets[link]).lstrip("/")


def _is_plain(xml: bytes) -> bool:
    """Spare most sheets the survey, which takes longer than reading them."""
    dimension = _DIMENSION.search(xml, endpos=4096)
    if not dimension:
        return False
    row, column = _cell(dimension[1].decode())
    return row * column < _ANY_GRID // 2 and not _SUSPECT.search(xml)


def _cells(xml: IO[bytes]) -> Iterator[tuple[Cell, ElementTree.Element]]:
    """A row or a cell that does not say where it is follows the one before."""
    row = -1
    for _, element in ElementTree.iterparse(xml):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 2)) - 1, -1
            for child in element:
                column = _cell(name)[1] if (name := child.get("r")) else column + 1
                yield (row, column), child
            element.clear()


@dataclass
class _Survey:
    filled: int = 0
    lowest: Cell = (0, 0)
    rightmost: Cell = (0, 0)
    unusable: dict[Cell, str] = field(default_factory=dict)
    zeros: list[Cell] = field(default_factory=list)  # formulas that store 0

    def add(self, cell: Cell, element: ElementTree.Element) -> None:
        parts = {child.tag.rpartition("}")[2]: child for child in element}
        if not parts:
            return
        self.filled += 1
        self.lowest = max(self.lowest, cell)
        self.rightmost = cell if cell[1] > self.rightmost[1] else self.rightmost
        value = parts["v"].text if "v" in parts else None
        if element.get("t") == "e":
            self.unusable[cell] = ERROR
        elif "f" in parts and value is None and element.get("t") not in ("str", "inlineStr"):
            self.unusable[cell] = UNCALCULATED
        elif "f" in parts and value == "0":
            is_array = parts["f"].get("t") == "array"
            last = _cell(parts["f"].attrib["ref"].rpartition(":")[2]) if is_array else cell
            rows, columns = range(cell[0], last[0] + 1), range(cell[1], last[1] + 1)
            self.zeros += islice(product(rows, columns), _ANY_GRID)

    def require_compact(self, sheet: str, file: str) -> None:
        grid = (self.lowest[0] + 1) * (self.rightmost[1] + 1)
        if grid > max(_ANY_GRID, _GRID_PER_CELL * self.filled):
            reach = " and ".join(dict.fromkeys(map(_name, (self.lowest, self.rightmost))))
            raise Fault.OVER_LIMIT(
                f"sheet {quoted(sheet)} reaches to {reach}, but is nearly all empty.",
                "Delete any cell that lies far from the table.",
                Place(file),
            )


def _cell(name: str) -> Cell:
    letters = name.rstrip("0123456789")
    column = sum((ord(letter) - ord("A") + 1) * 26**i for i, letter in enumerate(letters[::-1]))
    return int(name[len(letters) :]) - 1, column - 1


def _name(cell: Cell) -> str:
    letters, rest = "", cell[1] + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{cell[0] + 1}"
