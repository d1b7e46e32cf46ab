"""Reports for a terminal, or as the same plain text in a pipe."""

import os
import sys
from collections.abc import Sequence

import rich.box
import rich.table
import rich.text
from rich.cells import cell_len, set_cell_size
from rich.console import Console, JustifyMethod

from losscli.core.errors import printable
from losscli.output.report import (
    Bars,
    Cell,
    Chart,
    Code,
    Intervals,
    Report,
    Table,
    Text,
    Tone,
    numeric_columns,
    written,
)
from losscli.output.widths import Column, fitted, stacked, widths, without_middle

_STYLES: dict[Tone, str] = {
    "plain": "",
    "muted": "dim",
    "strong": "bold",
    "good": "green",
    "bad": "bold red",
}


def render(report: Report, precision: int) -> str:
    has_color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    console = Console(force_terminal=has_color, color_system="auto" if has_color else None)
    with console.capture() as capture:
        for part in report.parts:
            match part:
                case Text():
                    console.print(_text(part.content, precision, part.tone))
                case Code():
                    console.print(_text(f"  {part.content}", precision, "muted"), soft_wrap=True)
                case Table():
                    _print_table(console, part, precision)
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


def _text(cell: Cell, precision: int, tone: Tone = "plain") -> rich.text.Text:
    """A `Text` is never read as markup, as a plain string would be."""
    return rich.text.Text(written(cell, precision), _STYLES[tone])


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
    for number, shown in enumerate(
        [columns] if is_framed or is_grid else stacked(columns, console.width, gap=2)
    ):
        if number:
            console.print()
        _print_columns(console, shown, table, is_framed)
    if table.caption:
        console.print(rich.text.Text("   " * is_grid) + _text(table.caption, precision, "muted"))


def _print_columns(
    console: Console, columns: Sequence[Column], table: Table, is_framed: bool
) -> None:
    if is_framed:
        drawn, margins = rich.table.Table(box=rich.box.ROUNDED), 3 * len(columns) + 1
    elif table.columns:
        drawn, margins = rich.table.Table(box=None, pad_edge=False), 2 * len(columns) - 2
    else:
        drawn = rich.table.Table(box=None, show_header=False, padding=(0, 0, 0, 3))
        margins = 3 * len(columns)
    sizes = widths(columns, console.width - margins)
    # Text beside numbers is ids and labels. Other text is prose or formulas, and is kept whole.
    has_labels = bool(table.columns) and any(numeric_columns(table))
    by_column = []
    for column, size in zip(columns, sizes, strict=True):
        justify: JustifyMethod = "right" if column.is_numeric else "left"
        header = rich.text.Text(fitted(column.header, size))
        drawn.add_column(header, justify=justify, overflow="fold", width=size)
        is_label = has_labels and not column.is_numeric
        by_column.append([rich.text.Text(fitted(x, size) if is_label else x) for x in column.cells])
    for position, row in enumerate(zip(*by_column, strict=True)):
        drawn.add_row(*row, style=_STYLES[table.tones[position]] if table.tones else None)
    # What is still too wide runs over the edge, where rich would cut its numbers short.
    width, console.width = console.width, max(console.width, margins + sum(sizes))
    console.print(drawn)
    console.width = width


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
