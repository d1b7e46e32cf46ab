"""A report of several runs, and its JUnit XML: a test suite for each."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from losscli.core.errors import InputError, printable
from losscli.core.records import record
from losscli.output.report import Report

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


class Suite(NamedTuple):
    name: str
    outcome: Report | InputError


@record
class Suites(Report):
    suites: Sequence[Suite] = ()


def as_junit(report: Report, precision: int) -> str:
    from xml.etree import ElementTree

    from losscli.output import markup

    if not isinstance(report, Suites):
        return markup.as_junit(report, precision)
    root = ElementTree.Element("testsuites", name="losscli")
    for name, outcome in report.suites:
        if isinstance(outcome, InputError):
            suite = _unreadable(outcome)
        else:
            [suite] = ElementTree.fromstring(markup.as_junit(outcome, precision))
        suite.set("name", printable(name))
        for case in suite.iter("testcase"):  # GitLab tells cases apart by class and name alone
            case.set("classname", printable(name))
        root.append(suite)
    for count in ("tests", "failures", "errors"):
        root.set(count, str(sum(int(suite.attrib[count]) for suite in root)))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _unreadable(error: InputError) -> "Element":
    from xml.etree.ElementTree import Element, SubElement

    suite = Element("testsuite", tests="1", failures="0", errors="1")
    case = SubElement(suite, "testcase", name="input")
    element = SubElement(case, "error", type=error.code, message=printable(error.headline))
    element.text = "\n".join(map(printable, [error.headline, *error.advice]))
    return suite
