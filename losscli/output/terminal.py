"""Reports for a terminal, or as the same plain text in a pipe."""

import math
import os
import re
import sys

import rich.box
import rich.text
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.segment import Segments

from losscli.core.errors import printable
from losscli.core.system import is_windows
from losscli.output.grids import Grid
from losscli.output.report import (
    Bars,
    Cell,
    Chart,
    Code,
    Intervals,
    Part,
    Picture,
    Report,
    Table,
    Text,
    Tone,
    numeric_columns,
    written,
)
from losscli.output.widths import Column, stacked, without_middle

_STYLES: dict[Tone, str] = {
    "plain": "",
    "muted": "dim",
    "strong": "bold",
    "good": "green",
    "bad": "bold red",
}
_WORD = r"""(?:'[^']*'|"[^"]*"|\S)+"""
_OPTION_OR_WORD = re.compile(rf"-\S+ (?!-){_WORD}|{_WORD}")


def render(report: Report, precision: int) -> str:
    has_color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    console = Console(force_terminal=has_color, color_system="auto" if has_color else None)
    with console.capture() as capture:
        for part in _fitting(report, console, precision):
            match part:
                case Text():
                    console.print(_text(part.content, precision, part.tone))
                case Code():
                    for line in _continued(printable(part.content), console.width):
                        console.print(rich.text.Text(line, _STYLES["muted"]), soft_wrap=True)
                case Table():
                    _print_table(console, part, precision)
                case Picture(table=Table() as table):
                    _print_table(console, table, precision)
                case Bars():
                    _print_bars(console, part)
                case Intervals():
                    _print_intervals(console, part)
                case Chart():
                    from losscli.output.charts import draw

                    console.print()
                    for line in draw(part, console.width, has_color).splitlines():
                        console.print(rich.text.Text.from_ansi(line), no_wrap=True)
    return "".join(f"{line.rstrip()}\n" for line in capture.get().lstrip("\n").splitlines())


def _fitting(report: Report, console: Console, precision: int) -> list[Part]:
    """Return the parts to print. Where the text and the notes are too long, the last commands go.

    Tables and charts do not count, as they were asked for.
    """
    parts = list(report.screen or report.parts)
    if report.most_lines is None:
        return parts

    def height(part: Part) -> int:
        if isinstance(part, Text):
            return len(_text(part.content, precision).wrap(console, console.width))
        if isinstance(part, Code):
            lines = _continued(printable(part.content), console.width)
            return sum(math.ceil(cell_len(line) / console.width) for line in lines)
        return 0

    notes = [Text(f"Note: {note.message}") for note in report.result.notes]
    commands = [position for position, part in enumerate(parts) if isinstance(part, Code)]
    while commands and sum(map(height, [*notes, *parts])) > report.most_lines:
        del parts[commands.pop()]
    return parts


def _text(cell: Cell, precision: int, tone: Tone = "plain") -> rich.text.Text:
    """A `Text` is never read as markup, as a plain string would be."""
    return rich.text.Text(written(cell, precision), _STYLES[tone])


def _continued(command: str, width: int) -> list[str]:
    """Break a command between its words as a shell allows, so that it can still be pasted."""
    if is_windows():  # whose two shells each continue a line in their own way
        return [f"  {command}"]
    first, *others = _OPTION_OR_WORD.findall(command)
    lines = [f"  {first}"]
    for word in others:
        if cell_len(f"{lines[-1]} {word} \\") > width:
            lines[-1:] = f"{lines[-1]} \\", "   "
        lines[-1] += f" {word}"
    return lines


def _print_table(console: Console, table: Table, precision: int) -> None:
    is_grid = not table.columns
    if not (is_grid and table.title):
        console.print()
    if table.title:
        console.print(_text(table.title, precision, "plain" if is_grid else "strong"))
    columns = [
        Column(
            printable(table.columns[i]) if table.columns else "",
            [written(row[i], precision) for row in table.rows],
            is_numeric,
        )
        for i, is_numeric in enumerate(numeric_columns(table))
    ]
    # A table that is too wide loses its frame, and then goes on below, after its first column.
    is_framed = not is_grid and sum(3 + column.least for column in columns) < console.width
    has_labels = not is_grid and any(column.is_numeric for column in columns)
    styles = [_STYLES[tone] for tone in table.tones] or [""] * len(table.rows)
    box = rich.box.ROUNDED.substitute(console.options)
    for number, shown in enumerate(
        [columns] if is_framed or is_grid else stacked(columns, console.width, gap=2)
    ):
        if number:
            console.print()
        grid = Grid(console, shown, box if is_framed else None, has_header=not is_grid)
        console.print(Segments(grid.segments(styles, has_labels)), crop=False)
    if table.caption:
        indent = rich.text.Text("   " if is_grid else "")
        console.print(indent + _text(table.caption, precision, "muted"))


def _print_bars(console: Console, bars: Bars) -> None:
    console.print()
    console.print(_text(bars.title, 0, "strong"))
    names, counts = max(map(len, bars.names)), len(f"{max(bars.counts):,}")
    room = max(min(console.width, 100) - names - counts - 4, 1)
    block = "#" if console.options.ascii_only else "█"
    for name, count in zip(bars.names, bars.counts, strict=True):
        bar = block * -(-count * room // max(bars.counts))  # rounded up, so that one row shows
        console.print(
            rich.text.Text.assemble(f"{name:>{names}}  {count:>{counts},}  ", (bar, "cyan"))
        )


def _print_intervals(console: Console, chart: Intervals) -> None:
    names = [without_middle(printable(row[0]), console.width // 3) for row in chart.rows]
    margin = max(map(cell_len, names))
    room = max(min(console.width, 100) - margin - 2, 20)
    ends = [0.0, *(x for row in chart.rows for x in row[1:])]
    least, span = min(ends), max(ends) - min(ends) or 1
    axis, line, left, right, dot = "|-[]o" if console.options.ascii_only else "│─├┤●"

    def cell(value: float) -> int:
        return round((value - least) / span * (room - 1))

    console.print()
    console.print(_text(chart.title, 0, "strong"))
    for name, (_, low, middle, high) in zip(names, chart.rows, strict=True):
        marks = [line if cell(low) < i < cell(high) else " " for i in range(room)]
        marks[cell(0)] = axis
        marks[cell(low)], marks[cell(high)], marks[cell(middle)] = left, right, dot
        console.print(
            rich.text.Text.assemble(set_cell_size(name, margin + 2), ("".join(marks), "cyan"))
        )
    ruler = [" "] * room
    for value in (0, least, max(ends)):
        label = f"{value:.3g}"
        start = min(cell(value), room - len(label))
        if not "".join(ruler[max(start - 1, 0) : start + len(label) + 1]).strip():
            ruler[start : start + len(label)] = label
    console.print(_text(" " * (margin + 2) + "".join(ruler), 0, "muted"))
