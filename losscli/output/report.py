"""A result, whose fields are its JSON, and its report. A renderer cannot tell which command ran."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

from losscli.core.errors import printable
from losscli.core.inputs import Floats
from losscli.core.notes import Note

if TYPE_CHECKING:
    import pandas as pd

SCHEMA = 1
Value: TypeAlias = str | int | float | None
# A tuple is a phrase: its parts are written one after another, each number at the set precision.
Cell: TypeAlias = Value | tuple[Value, ...]
Tone: TypeAlias = Literal["plain", "muted", "strong", "good", "bad"]
DEFAULT_PRECISION = 6


@dataclass(frozen=True)
class Result(ABC):
    command: ClassVar[str]

    notes: tuple[Note, ...] = field(kw_only=True, default=())

    def to_dict(self) -> dict[str, Any]:
        """Return the document that `--format json` prints."""
        body = _plain(self)
        return {"schema": SCHEMA, "command": self.command, **body, "notes": body.pop("notes")}

    def to_frame(self) -> "pd.DataFrame":
        """Return the table that `--format csv` prints."""
        import pandas as pd

        table = self._report().main
        return pd.DataFrame(list(table.rows), columns=list(table.columns))

    @abstractmethod
    def _report(self) -> "Report": ...

    def _repr_html_(self) -> str:
        from losscli.output.pages import as_fragment

        return as_fragment(self._report(), DEFAULT_PRECISION)


def _plain(value: Any) -> Any:
    """Convert to what strict JSON can hold: infinities as text, and NaN as null."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else optional(value) and str(float(value))
    if value is None or isinstance(value, str | int):
        return value
    if is_dataclass(value):
        return {f.name: _plain(getattr(value, f.name)) for f in fields(value) if f.repr}
    if isinstance(value, Mapping):
        return {key: _plain(entry) for key, entry in value.items()}
    return [_plain(entry) for entry in value]


def optional(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


@dataclass(frozen=True)
class Text:
    content: Cell
    tone: Tone = "plain"


@dataclass(frozen=True)
class Code:
    """A command to paste, which must not be broken into lines."""

    content: str


@dataclass(frozen=True)
class Table:
    """Without `columns` there is no header, and the rows are laid out as a bare grid."""

    title: Cell
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: Cell = None
    tones: Sequence[Tone] = ()  # one for each row, if any

    def without_empty_columns(self) -> "Table":
        by_column = enumerate(zip(*self.rows, strict=True))
        kept = [i for i, cells in by_column if any(cell is not None for cell in cells)]
        columns = [self.columns[i] for i in kept] if self.columns else []
        rows = [[row[i] for i in kept] for row in self.rows]
        return Table(self.title, columns, rows, self.caption, self.tones)


@dataclass(frozen=True)
class Bars:
    title: str
    label: str  # of what the bars' names are
    names: Sequence[str]
    counts: Sequence[int]

    def as_table(self) -> Table:
        return Table(
            self.title, (self.label, "rows"), list(zip(self.names, self.counts, strict=True))
        )


@dataclass(frozen=True)
class Series:
    name: str
    x: Floats
    y: Floats
    is_line: bool = True
    is_guide: bool = False  # a line to hold the data against, which must not look like data


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_y: bool = False


@dataclass(frozen=True)
class Intervals:
    """Estimates to hold against 0. A table beside it has the numbers."""

    title: str
    label: str
    rows: Sequence[tuple[str, float, float, float]]  # a name, and its low, middle and high


@dataclass(frozen=True)
class Heatmap:
    """A square matrix, with the same names down and across."""

    title: str
    x_label: str
    y_label: str
    names: Sequence[str]
    counts: Sequence[Sequence[float]]


@dataclass(frozen=True)
class Picture:
    """Drawn only in images and pages, as the text beside it has what a terminal needs."""

    content: Chart | Heatmap


@dataclass(frozen=True)
class Case:
    """A verdict, for a test report."""

    name: str
    passed: bool
    message: Cell
    details: Sequence[Table] = ()


Part: TypeAlias = Text | Code | Table | Bars | Chart | Intervals | Picture
Drawing: TypeAlias = Bars | Chart | Intervals | Heatmap


def drawing_in(part: Part) -> Drawing | None:
    if isinstance(part, Picture):
        return part.content
    return part if isinstance(part, Bars | Chart | Intervals) else None


@dataclass(frozen=True)
class Report:
    result: Result  # the JSON, and the notes
    parts: Sequence[Part]  # for people
    main: Table  # for programs: complete, with one value a cell
    values: Sequence[float | str | None] = ()
    cases: Sequence[Case] = ()

    @property
    def parts_and_notes(self) -> list[Part]:
        """For a document, which has no stderr beside it."""
        return [*self.parts, *(Text(f"Note: {note.message}") for note in self.result.notes)]


def written(cell: Cell, precision: int) -> str:
    if isinstance(cell, tuple):
        return "".join(written(part, precision) for part in cell)
    if isinstance(cell, float):
        return f"{cell:.{precision}g}"
    return "" if cell is None else printable(str(cell))


def numeric_columns(table: Table) -> list[bool]:
    """Tell which columns hold numbers, or ranges of them, and so align right and never wrap."""

    def is_number(cell: Cell) -> bool:
        return isinstance(cell[0] if isinstance(cell, tuple) else cell, int | float)

    return [any(map(is_number, cells)) for cells in zip(*table.rows, strict=True)]
