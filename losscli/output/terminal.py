"""Reports for a terminal, or as the same plain text in a pipe."""

import os
import sys

import rich.box
import rich.table
import rich.text
from rich.cells import cell_len
from rich.console import Console

from losscli.output.report import (
    Bars,
    Cell,
    Chart,
    Report,
    Table,
    Text,
    Tone,
    numeric_columns,
    written,
)

_STYLES: dict[Tone, str] = {
    "plain": "",
    "muted": "dim",
    "strong": "bold",
    "good": "green",
    "bad": "bold red",
}
_NARROWEST_TEXT = 12


def render(report: Report, precision: int) -> str:
    has_color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    console = Console(force_terminal=has_color, color_system="auto" if has_color else None)
    with console.capture() as capture:
        for part in report.parts:
            match part:
                case Text():
                    console.print(_text(part.content, precision, part.tone))
                case Table():
                    _print_table(console, part, precision)
                case Bars():
                    _print_bars(console, part)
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
    box = None if is_grid else rich.box.ROUNDED
    drawn = rich.table.Table(
        box=box, show_header=not is_grid, padding=(0, 0, 0, 3) if is_grid else (0, 1)
    )
    rows = [[_text(cell, precision) for cell in row] for row in table.rows]
    needed = 1
    for position, is_numeric in enumerate(numeric_columns(table)):
        header = _text("" if is_grid else table.columns[position], precision)
        cells = [row[position] for row in rows]
        words = [cell.plain for cell in cells] if is_numeric else " ".join(map(str, cells)).split()
        least = max(map(cell_len, words), default=0)
        drawn.add_column(
            header,
            justify="right" if is_numeric else "left",
            overflow="fold",
            no_wrap=is_numeric
            or all(cell.cell_len <= max(_NARROWEST_TEXT, min(least, 24)) for cell in cells),
        )
        widest = max(header.cell_len, *(cell.cell_len for cell in cells))
        needed += 3 + (
            widest if drawn.columns[-1].no_wrap else max(min(least, 24), _NARROWEST_TEXT)
        )
    for position, row in enumerate(rows):
        drawn.add_row(*row, style=_STYLES[table.tones[position]] if table.tones else None)
    if not (is_grid and table.title):
        console.print()
    if table.title:
        console.print(_text(table.title, precision, "plain" if is_grid else "strong"))
    # Too wide a table runs over the edge, where rich would cut its numbers short.
    width, console.width = console.width, max(console.width, needed)
    console.print(drawn)
    console.width = width
    if table.caption:
        console.print(rich.text.Text("   " * is_grid) + _text(table.caption, precision, "muted"))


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
