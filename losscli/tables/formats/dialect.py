"""Tell the delimiter and the decimal mark of delimited text from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from losscli.core.names import is_id_name
from losscli.tables.head import is_meant_as_number
from losscli.tables.options import MAX_LINE_BYTES, FileOptions, check_width

NO_DELIMITER = "\x1f"  # of a file with one column
SPACES = " "

# The lines that are looked at may end within a quoted field.
_COMMENT_OR_QUOTED = re.compile(
    r'(?P<comment>^#.*)|(?:^|(?<=[,;|\t ]))"[^"]*(?:""[^"]*)*("|\Z)', re.MULTILINE
)
_COMMA_NUMBER = re.compile(r"[-+]?\d[\d.]*,\d+([eE][-+]?\d+)?")
_POINT_NUMBER = re.compile(r"[-+]?(?![1-9]\d{0,2}\.\d{3}$)\d*\.\d+([eE][-+]?\d+)?")  # not 1.200
_GROUPED_NUMBER = re.compile(r"[-+$€£]*\d{1,3}([ ,]\d{3})*([.,]\d+)?( ?[%$€£])?")
_SPARSE_FEATURES = re.compile(r"( +\d+:[-+.\de]+)+ *$", re.MULTILINE)


def sniff_delimiter(lines: Sequence[str], options: FileOptions, file: str) -> str:
    """Return the delimiter that splits the most lines alike, if any splits most of them."""
    unquoted = "\n".join(lines)
    if '"' in unquoted:
        unquoted = _COMMENT_OR_QUOTED.sub(lambda found: found["comment"] or '""', unquoted)
    filled = [row for row in unquoted.split("\n") if row.strip()] or [""]
    rows = [row.strip(" ") for row in [row for row in filled if row[:1] != "#"] or filled]
    delimiter = options.separator or _likeliest(rows, options.decimal)
    check_width(max(_width(row, delimiter) for row in rows[:3]), file)
    return delimiter


def _likeliest(rows: list[str], decimal: str | None) -> str:
    body = rows[len(rows) // 2 :]
    if all(row[:1] + row[-1:] == "[]" and "]," not in row for row in body):
        return NO_DELIMITER
    if _is_one_column_of_numbers(rows, decimal):
        return NO_DELIMITER
    fits = {delimiter: _fit(rows, delimiter) for delimiter in "\t;,|"}
    best = max(fits, key=fits.__getitem__)
    if fits[best]:
        return best
    return SPACES if _fit(rows, SPACES) and _is_table_of_words(rows) else NO_DELIMITER


def _width(row: str, delimiter: str) -> int:
    return len(row.split()) if delimiter == SPACES else row.count(delimiter) + 1


def _fit(rows: list[str], delimiter: str) -> int:
    """Count the rows of the commonest width above 1; none if the later rows are mostly whole."""
    widths = [_width(row, delimiter) for row in rows]
    later = widths[len(widths) // 2 :]
    if 2 * sum(width > 1 for width in later) <= len(later) and not _splits_all(widths):
        return 0
    return max(Counter(width for width in widths if width > 1).values())


def _splits_all(widths: list[int]) -> bool:
    """Tell a table with a short last line, which is an error, from a file of one column."""
    return len(widths) > 2 and min(widths[:-1]) > 1


def _is_one_column_of_numbers(rows: list[str], decimal: str | None) -> bool:
    """Recognise `1,5` or `1 200` under a single name, which a split would misread."""
    numbers = [bool(_COMMA_NUMBER.fullmatch(r) or _GROUPED_NUMBER.fullmatch(r)) for r in rows]
    if not any(numbers) or not all(numbers[numbers.index(True) :]):
        return False
    start = numbers.index(True)
    if start:
        marks = {mark for mark in ", " for row in rows[start:] if mark in row}
        return not any(mark in rows[start - 1] for mark in marks)
    return decimal == ","


def _is_table_of_words(rows: list[str]) -> bool:
    """Tell columns set apart by spaces from one column of labels such as `golden retriever`."""
    words = rows[-1].split()
    if '""' in words or any(is_id_name(word) for word in rows[0].split()):
        return True
    starts = [row.split()[0] for row in rows if row]
    is_keyed = len(set(starts)) == len(starts)
    return is_meant_as_number(words[0]) or (is_keyed and any(map(is_meant_as_number, words)))


def sniff_decimal(cells: Iterable[str], delimiter: str, options: FileOptions) -> str:
    """Return a comma in a semicolon file or on request, unless the numbers plainly have points."""
    if options.decimal == "." or (options.decimal is None and delimiter != ";"):
        return "."
    distinct = set(cells)
    has_points = any(map(_POINT_NUMBER.fullmatch, distinct))
    return "." if has_points and not any(map(_COMMA_NUMBER.fullmatch, distinct)) else ","


def records(
    lines: Iterable[str], delimiter: str, trims: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's cells, with the number of lines before it."""
    csv.field_size_limit(MAX_LINE_BYTES)
    if delimiter == SPACES:
        # LIBSVM rows end in any number of index:value features, which are never in use.
        lines = (_SPARSE_FEATURES.sub("", line.replace("\t", " ").strip()) for line in lines)
    ended = (f"{line}\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=trims)
    offset = 0
    for cells in reader:
        yield offset, [cell.strip() for cell in cells] if trims else cells
        offset = reader.line_num
