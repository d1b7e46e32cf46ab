"""Verdicts as JUnit XML."""

from xml.etree import ElementTree

from losscli.core.text import printable
from losscli.output.report import Report, Table
from losscli.output.text import written


def render(report: Report, precision: int) -> str:
    failures = sum(not case.passed for case in report.cases)
    counts = {
        "name": "losscli",
        "tests": str(len(report.cases)),
        "failures": str(failures),
        "errors": "0",
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts)
    for case in report.cases:
        element = ElementTree.SubElement(
            suite, "testcase", classname="losscli", name=printable(case.name)
        )
        message = written(case.message, precision)
        if case.passed:
            ElementTree.SubElement(element, "system-out").text = message
        else:
            details = [message, *(_plain(table, precision) for table in case.details)]
            ElementTree.SubElement(element, "failure", message=message).text = "\n\n".join(details)
    if notes := report.result.notes:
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
