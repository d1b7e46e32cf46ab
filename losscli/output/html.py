"""Reports as HTML, for notebooks. Charts are left to the terminal and to images."""

from collections.abc import Sequence
from html import escape

from losscli.output.report import Bars, Cell, Report, Table, Text
from losscli.output.text import DEFAULT_PRECISION, written


def render(report: Report) -> str:
    html = []
    for part in [*report.parts, *(Text(f"Note: {note.message}") for note in report.result.notes)]:
        part = part.as_table() if isinstance(part, Bars) else part
        if isinstance(part, Text):
            html.append(_element("p", part.content))
        elif isinstance(part, Table):
            rows = [_row("th", part.columns), *(_row("td", row) for row in part.rows)]
            html.append(f"<table>{_element('caption', part.title)}{''.join(rows)}</table>")
            html.append(_element("p", part.caption) if part.caption else "")
    # The classes keep MathJax from reading text between dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(html)}</div>'


def _row(tag: str, cells: Sequence[Cell]) -> str:
    return f"<tr>{''.join(_element(tag, cell) for cell in cells)}</tr>"


def _element(tag: str, cell: Cell) -> str:
    return f"<{tag}>{escape(written(cell, DEFAULT_PRECISION))}</{tag}>"
