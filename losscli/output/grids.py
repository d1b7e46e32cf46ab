"""Draw a table's columns. Rich's own table takes seconds over twenty thousand rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import zip_longest

from rich.box import Box
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from losscli.core.records import record
from losscli.output.widths import Column, cell_len, fitted, widths


@record
class Grid:
    """What is too wide for the console runs over its edge, so that no number is cut short."""

    console: Console
    columns: Sequence[Column]
    box: Box | None
    has_header: bool

    def segments(self, styles: Sequence[str], has_labels: bool) -> Iterator[Segment]:
        """Labels are shortened to fit. Other text is prose or formulas, and is kept whole."""
        box, sized = self.box, list(zip(self.columns, self._sizes, strict=True))
        padded = [size + 2 for size in self._sizes]
        if box:
            yield Segment(f"{box.get_top(padded)}\n")
        if self.has_header:
            headers = [fitted(column.header, size) for column, size in sized]
            yield from self._row(headers, "bold", is_header=True)
        if box:
            yield Segment(f"{box.get_row(padded, 'head')}\n")
        by_column = (
            [fitted(cell, size) for cell in column.cells]
            if has_labels and not column.is_numeric
            else column.cells
            for column, size in sized
        )
        for style, *cells in zip(styles, *by_column, strict=True):
            yield from self._row(cells, style)
        if box:
            yield Segment(f"{box.get_bottom(padded)}\n")

    @cached_property
    def _rules(self) -> tuple[str, str, str]:
        """What stands before, between and after the cells of a line."""
        box = self.box
        if box:
            return f"{box.mid_left} ", f" {box.mid_vertical} ", f" {box.mid_right}"
        return ("", "  ", "") if self.has_header else ("   ", "   ", "")

    @cached_property
    def _sizes(self) -> list[int]:
        left, between, right = map(len, self._rules)
        margins = left + between * (len(self.columns) - 1) + right
        return widths(self.columns, self.console.width - margins)

    def _row(self, cells: Sequence[str], style: str, is_header: bool = False) -> Iterator[Segment]:
        left, between, right = self._rules
        lines = list(map(self._lines, cells, self._sizes))
        if is_header:  # which stands on the rule below it
            lines = [[""] * (max(map(len, lines)) - len(each)) + each for each in lines]
        for texts in zip_longest(*lines, fillvalue=""):
            aligned = map(_aligned, texts, self.columns, self._sizes)
            if style:
                for position, text in enumerate(aligned):
                    yield Segment(between if position else left)
                    yield Segment(text, Style.parse(style))
                yield Segment(f"{right}\n")
            else:
                yield Segment(f"{left}{between.join(aligned)}{right}\n")

    def _lines(self, cell: str, size: int) -> list[str]:
        if cell_len(cell) <= size:
            return [cell]
        return [
            line.plain.rstrip() for line in Text(cell).wrap(self.console, size, overflow="fold")
        ]


def _aligned(text: str, column: Column, size: int) -> str:
    padding = " " * (size - cell_len(text))
    return padding + text if column.is_numeric else text + padding
