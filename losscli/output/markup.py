"""Reports as GitHub-flavoured Markdown, and as JUnit XML."""

import re
from collections import Counter
from xml.etree import ElementTree

from losscli.core.errors import printable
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
    numeric_columns,
    written,
)

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# An underscore within a word is inert, and common in names.
_MARKUP = re.compile(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])")


def as_markdown(report: Report, precision: int) -> str:
    blocks = (_part(part, precision) for part in report.parts_and_notes)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escaped(cell: Cell, precision: int) -> str:
    return _MARKUP.sub(r"\\\g<0>", written(cell, precision)).translate(_ENTITIES)


def _part(part: Part, precision: int) -> str:
    match part:
        case Text():
            text = _escaped(part.content, precision)
            return text if part.tone in ("plain", "muted") else f"**{text}**"
        case Code():
            return f"```sh\n{printable(part.content)}\n```"
        case Table():
            return _table(part, precision)
        case Bars():
            return _table(part.as_table(), precision)
        case Picture(table=Table() as table):
            return _table(table, precision)
        case Chart() | Intervals() | Picture():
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


def as_junit(report: Report, precision: int) -> str:
    failures = sum(not case.passed for case in report.cases)
    counts = {
        "name": "losscli",
        "tests": str(len(report.cases)),
        "failures": str(failures),
        "errors": "0",
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts)
    seen: Counter[str] = Counter()
    for case in report.cases:
        seen[name := printable(case.name)] += 1
        name += (
            f" ({seen[name]})" if seen[name] > 1 else ""
        )  # GitLab keeps only the first of a name
        element = ElementTree.SubElement(suite, "testcase", classname="losscli", name=name)
        message = written(case.message, precision)
        if case.passed:
            ElementTree.SubElement(element, "system-out").text = message
        else:
            details = [message, *(_plain(table, precision) for table in case.details)]
            ElementTree.SubElement(element, "failure", message=message).text = "\n\n".join(details)
    notes = report.result.notes
    if notes:
        ElementTree.SubElement(suite, "system-err").text = "\n".join(
            printable(n.message) for n in notes
        )
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _plain(table: Table, precision: int) -> str:
    rows = [
        "\t".join(written(cell, precision) for cell in row) for row in (table.columns, *table.rows)
    ]
    lines = [written(table.title, precision), *rows, written(table.caption, precision)]
    return "\n".join(filter(None, lines))
