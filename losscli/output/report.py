"""A result, whose fields are its JSON, and its report. A renderer cannot tell which command ran."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Protocol, TypeAlias

from losscli.core.errors import printable
from losscli.core.inputs import Floats
from losscli.core.notes import Note
from losscli.core.records import record

Value: TypeAlias = str | int | float | None
# A tuple is a phrase: its parts are written one after another, each number at the set precision.
Cell: TypeAlias = Value | tuple[Value, ...]
Tone: TypeAlias = Literal["plain", "muted", "strong", "good", "bad"]
DEFAULT_PRECISION = 6


class Documented(Protocol):
    """What a report needs of the result that it shows."""

    command: ClassVar[str]

    @property
    def notes(self) -> Sequence[Note]: ...

    def to_dict(self) -> dict[str, Any]: ...


def optional(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


@record
class Text:
    content: Cell
    tone: Tone = "plain"


@record
class Code:
    """A command to paste, which must not be broken into lines."""

    content: str


@record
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


@record
class Bars:
    title: str
    label: str  # of what the bars' names are
    names: Sequence[str]
    counts: Sequence[int]

    def as_table(self) -> Table:
        return Table(
            self.title, (self.label, "rows"), list(zip(self.names, self.counts, strict=True))
        )


@record
class Series:
    name: str
    x: Floats
    y: Floats
    is_line: bool = True
    is_guide: bool = False  # a line to hold the data against, which must not look like data


@record
class Chart:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_y: bool = False
    x_names: Sequence[str] = ()  # where x counts named places from 0, as months do
    height: int = 16  # roughly, in a terminal's lines

    @property
    def needs_legend(self) -> bool:
        """Whether the series' names say more than the y axis does."""
        return [each.name for each in self.series] != [self.y_label]

    @property
    def y_title(self) -> str:
        """The label of the y axis, with its scale."""
        return f"{self.y_label} (log scale)" if self.log_y else self.y_label


@record
class Intervals:
    """Estimates to hold against 0. A table beside it has the numbers."""

    title: str
    label: str
    rows: Sequence[tuple[str, float, float, float]]  # a name, and its low, middle and high


@record
class Heatmap:
    """A square matrix, with the same names down and across."""

    title: str
    x_label: str
    y_label: str
    names: Sequence[str]
    counts: Sequence[Sequence[float]]


@record
class Picture:
    """Drawn only in images and pages. Any `table` says the same, and stands in for it elsewhere."""

    content: Chart | Heatmap
    table: Table | None = None


@record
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


@record
class Report:
    result: Documented  # the JSON, and the notes
    parts: Sequence[Part]  # for people
    main: Table  # for programs: complete, with one value a cell
    values: Sequence[float | str | None] = ()
    cases: Sequence[Case] = ()
    subject: str = ""  # the files and models, for whoever gets only a page or a picture
    screen: Sequence[Part] | None = None  # what a terminal shows in place of the parts
    most_lines: int | None = None  # of a terminal's text, which leaves out commands to fit
    figures: Sequence[Text] = ()  # the main numbers in words, for a picture, which has no tables

    @property
    def title(self) -> str:
        """The command, and what it was run on."""
        return ": ".join(filter(None, [f"losscli {self.result.command}", self.subject]))

    @property
    def conclusions(self) -> list[Text]:
        """The sentences that are stressed."""
        texts = (part for part in self.parts if isinstance(part, Text))
        return [text for text in texts if text.tone not in ("plain", "muted")]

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
