"""Reports as GitHub-flavoured Markdown."""

import re
from collections.abc import Sequence

from losscli.output.report import Bars, Cell, Chart, Part, Report, Table, Text
from losscli.output.text import numeric_columns, written

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# An underscore within a word is inert, and common in names.
_MARKUP = re.compile(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])")


def render(report: Report, precision: int) -> str:
    notes = [Text(f"Note: {note.message}") for note in report.result.notes]
    return render_parts([*report.parts, *notes], precision)


def render_parts(parts: Sequence[Part], precision: int) -> str:
    return "\n\n".join(filter(None, (_part(part, precision) for part in parts))) + "\n"


def _escaped(cell: Cell, precision: int) -> str:
    return _MARKUP.sub(r"\\\g<0>", written(cell, precision)).translate(_ENTITIES)


def _part(part: Part, precision: int) -> str:
    match part:
        case Text():
            text = _escaped(part.content, precision)
            return text if part.tone in ("plain", "muted") else f"**{text}**"
        case Table():
            return _table(part, precision)
        case Bars():
            return _table(part.as_table(), precision)
        case Chart():
            return ""


def _table(table: Table, precision: int) -> str:
    rows = [[_escaped(cell, precision) for cell in row] for row in table.rows]
    if table.columns:
        header = [_escaped(name, precision) for name in table.columns]
        rule = ["---:" if is_numeric else "---" for is_numeric in numeric_columns(table)]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    else:
        lines = [f"- {': '.join(row)}" for row in rows]
    title = f"**{_escaped(table.title, precision)}**" if table.title else ""
    return "\n\n".join(filter(None, [title, "\n".join(lines), _escaped(table.caption, precision)]))
