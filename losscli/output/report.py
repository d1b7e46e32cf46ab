"""What a renderer is given. It cannot tell which command ran."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from losscli.core.inputs import Floats
from losscli.output.result import Result

Value: TypeAlias = str | int | float | None
# A tuple is a phrase: its parts are written one after another, each number at the set precision.
Cell: TypeAlias = Value | tuple[Value, ...]
Tone: TypeAlias = Literal["plain", "muted", "strong", "good", "bad"]


@dataclass(frozen=True)
class Text:
    content: Cell
    tone: Tone = "plain"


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


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_y: bool = False


@dataclass(frozen=True)
class Case:
    """A verdict, for a test report."""

    name: str
    passed: bool
    message: Cell
    details: Sequence[Table] = ()


Part: TypeAlias = Text | Table | Bars | Chart


@dataclass(frozen=True)
class Report:
    result: Result  # the JSON, and the notes
    parts: Sequence[Part]  # for people
    main: Table  # for programs: complete, with one value a cell
    values: Sequence[float] = ()
    cases: Sequence[Case] = ()
