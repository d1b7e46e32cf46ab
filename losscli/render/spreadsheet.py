"""CSV that a spreadsheet can open without running anything."""

import csv
import io
import re
from collections.abc import Iterable

from losscli.core.arrays import Texts, pc
from losscli.report.model import Cell, Report

_FORMULA = r"^[-=+@\t\r]"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def render(report: Report, precision: int) -> str:
    return as_csv([report.main.columns, *report.main.rows])


def as_csv(rows: Iterable[Iterable[Cell]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Cell) -> Cell:
    is_formula = (
        isinstance(cell, str) and re.match(_FORMULA, cell) and not re.fullmatch(_NUMBER, cell)
    )
    return f"'{cell}" if is_formula else cell


def inert_texts(texts: Texts) -> Texts:
    """Put an apostrophe before each text that would run as a formula."""
    is_formula = pc.match_substring_regex(texts, _FORMULA)
    if not is_formula.true_count:
        return texts
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(texts, _NUMBER))
    return pc.if_else(is_formula, pc.binary_replace_slice(texts, 0, 0, "'"), texts)
