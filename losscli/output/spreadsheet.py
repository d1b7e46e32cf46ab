"""CSV that a spreadsheet can open without running anything."""

import csv
import io
import re
from collections.abc import Iterable

import pyarrow as pa

from losscli.core.arrays import Texts, pc, text_scalar
from losscli.output.lines import joined, number_cells
from losscli.output.report import Cell, Report

_FORMULA = r"^[-=+@\t\r]"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def render(report: Report, precision: int) -> str:
    return as_csv([report.main.columns, *report.main.rows])


def as_csv(rows: Iterable[Iterable[Cell]]) -> str:
    return "".join(map(_line, rows))


def _line(row: Iterable[Cell]) -> str:
    # The writer quotes only the line breaks that its own terminator has, so it is given both.
    text = io.StringIO()
    csv.writer(text, lineterminator="\r\n").writerow(map(_inert, row))
    return text.getvalue().removesuffix("\r\n") + "\n"


def _inert(cell: Cell) -> Cell:
    is_formula = (
        isinstance(cell, str) and re.match(_FORMULA, cell) and not re.fullmatch(_NUMBER, cell)
    )
    return f"'{cell}" if is_formula else cell


def csv_lines(rows: pa.RecordBatch) -> pa.Buffer:
    """Return the rows, each after a newline. Arrow's own writer is slower, and quotes all text."""
    openers = ["\n", *[","] * (rows.num_columns - 1)]
    return joined(map(_cells, rows.columns, openers))


def _cells(column: pa.Array, opener: str) -> Texts:
    if pa.types.is_string(column.type):
        return _prefixed(_quoted(_inert_texts(column)), opener)
    return number_cells(column, opener, b"inf")


def _prefixed(texts: Texts, prefix: str) -> Texts:
    return pc.binary_replace_slice(texts, 0, 0, prefix)


def _quoted(texts: Texts) -> Texts:
    needs_quotes = pc.match_substring_regex(texts, '[",\r\n]')
    if not needs_quotes.true_count:
        return texts
    quote, doubled = text_scalar('"'), pc.replace_substring(texts, '"', '""')
    enclosed = pc.binary_join_element_wise(quote, doubled, quote, text_scalar(""))
    return pc.if_else(needs_quotes, enclosed, texts)


def _inert_texts(texts: Texts) -> Texts:
    """Put an apostrophe before each text that would run as a formula."""
    is_formula = pc.match_substring_regex(texts, _FORMULA)
    if not is_formula.true_count:
        return texts
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(texts, _NUMBER))
    return pc.if_else(is_formula, _prefixed(texts, "'"), texts)
