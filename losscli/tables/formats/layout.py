"""Find where the table starts in delimited text, below any title, comments or export details.

Only what lies above the header is skipped. A strange line below it stays, to be refused as a row.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import islice, takewhile
from typing import TypeAlias

from losscli.core.names import USUAL, is_missing, usual_form
from losscli.core.records import record
from losscli.tables.formats.dialect import records
from losscli.tables.head import DATE, is_meant_as_number

Cells: TypeAlias = Sequence[str]

SEARCHED_FOR_NAMES = 30
_JUDGED_CELLS = 200  # of a line, to tell names from numbers


@record
class TextLayout:
    """Rows start at `first_line`. The first may be a header, unless `names` were found above."""

    first_line: int
    width: int
    names: tuple[str, ...] | None = None
    tags: int = 0  # lines such as `#art` just above, which are rows too if there is no header
    details: int = 0  # the lines that would have to be skipped for all the rest to be alike


def find_layout(lines: Sequence[str], delimiter: str) -> TextLayout:
    # A quote in a comment must not open a field.
    inert = [line.replace('"', "") if line[:1] == "#" else line for line in lines]
    found = list(records(inert, delimiter))
    offsets, rows = [offset for offset, _ in found], [cells for _, cells in found]
    body = _Body(rows)
    header = _header(rows, body)
    start = _first_row(rows, body) if header is None else header
    above = rows[:start] if header is None and not body.numeric else []
    tags = len(list(takewhile(lambda c: body.is_tag(c) and not _is_setting(c, rows), above[::-1])))
    if tags and (start is None or any(map(body.is_tag, rows[start:]))):
        start, tags = len(above) - tags, 0
    if start is None:
        return TextLayout(len(lines) + 1, 0)
    if header is None and start and rows[start - 1] and body.is_comment(rows[start - 1]):
        [(_, names)] = records([inert[offsets[start - 1]].lstrip("# ")], delimiter)
        is_remark = len(set(map(is_meant_as_number, names))) > 1  # as "seed 42" is
        if len(names) == body.width and not is_remark and (body.numeric or _has_usual_name(names)):
            return TextLayout(offsets[start] + 1, body.width, tuple(names))
    if _is_one_name_short(rows[start], [cells for cells in rows[start + 1 :] if any(cells)]):
        return TextLayout(offsets[start + 1] + 1, len(rows[start]) + 1, ("", *rows[start]))
    details = offsets[_below_details(rows, start, body)]
    return TextLayout(offsets[start] + 1, len(rows[start]), None, tags, details)


class _Body:
    """What the table's rows look like, judged by the last of those seen."""

    def __init__(self, rows: Sequence[Cells]) -> None:
        filled = [cells for cells in rows if any(cells)]
        filled = [cells for cells in filled if not cells[0].startswith("#")] or filled
        later = filled[len(filled) // 2 :][-10:]
        [(self.width, _)] = Counter(map(len, reversed(later))).most_common(1) or [(0, 0)]
        columns = list(zip(*[cells for cells in later if len(cells) == self.width], strict=True))
        self.filled = sum(map(any, columns))
        self.numeric = [i for i, cells in enumerate(columns) if any(map(is_meant_as_number, cells))]

    def _values(self, cells: Cells) -> list[bool]:
        """Tell, for each cell present in a numeric column, whether it is a number."""
        present = (cells[i] for i in self.numeric if i < len(cells) and not is_missing(cells[i]))
        return list(map(is_meant_as_number, islice(present, _JUDGED_CELLS)))

    def is_data(self, cells: Cells) -> bool:
        return len(cells) >= self.width and set(self._values(cells)) == {True}

    def is_names(self, cells: Cells) -> bool:
        if self.is_comment(cells) or all(map(is_missing, cells)):
            return False
        if _has_usual_name(cells) and len(cells) >= self.width - 1 and not _is_detail(cells):
            numbers = [cell for cell in cells if is_meant_as_number(cell)]
            is_numbered = usual_form(cells[0]) in USUAL and all(map(str.isdigit, numbers))
            return (is_numbered and len(numbers) > 1) or not any(self._values(cells))
        return bool(self.numeric) and not any(self._values(cells))

    def is_tag(self, cells: Cells) -> bool:
        """Recognise a row that starts with a label such as `#art`. `#label` is a name."""
        name = "".join(cells[:1])
        is_word = name[:1] == "#" and name[1:2].strip("# ") and usual_form(name[1:]) not in USUAL
        return bool(is_word) and len(cells) == self.width

    def is_comment(self, cells: Cells) -> bool:
        """`#12` may be an id."""
        return cells[0].startswith("#") and not (
            len(cells) == self.width and (self.is_data(cells) or cells[0][1:].isdigit())
        )


def _below_details(rows: Sequence[Cells], start: int, body: _Body) -> int:
    """Return the row at which the table starts, if what seems its start is details. Else 0."""
    if body.width == 1 == len(rows[start]):
        first = next((i for i in range(start, len(rows)) if body.is_data(rows[i])), 0)
        above = [i for i in range(start, first) if any(rows[i])]
        is_headless = len(above) > 1 and not _has_usual_name(rows[start])
        return first if is_headless and all(_is_remark(i, rows, body) for i in above) else 0
    alike = next((i for i, cells in enumerate(rows) if len(cells) == body.width), 0)
    is_steady = all(len(cells) == body.width for cells in rows[alike:-1] if cells)
    if alike <= start or not is_steady or _has_usual_name(last := rows[alike - 1]):
        return 0
    # Lines of one width that end like the rows below are rows too, with other columns.
    is_table = all(len(cells) == len(last) for cells in rows[start:alike])
    kinds = (is_meant_as_number(c) == (i in body.numeric) for i, c in enumerate(last[: body.width]))
    is_words = _is_detail(last) or (_count(last) == 1 and not is_meant_as_number(last[0]))
    return 0 if is_table and all(kinds) and not is_words else alike


def _header(rows: Sequence[Cells], body: _Body) -> int | None:
    """Return the likeliest line of names above the data."""
    filled = [i for i, cells in enumerate(rows) if any(cells) and not body.is_comment(cells)]
    if body.numeric:
        above = list(takewhile(lambda i: not body.is_data(rows[i]), filled))
    else:
        above = list(takewhile(lambda i: _is_remark(i, rows, body), filled[:SEARCHED_FOR_NAMES]))
    if not any(_is_full_header(rows[i], body) for i in above):
        above += _hidden_header(filled[len(above) : SEARCHED_FOR_NAMES], rows, body)

    def likelihood(i: int) -> tuple[int, ...]:
        cells = rows[i]
        is_usual = _has_usual_name(cells)
        return (
            not any(cells[body.width :]),
            len(set(filter(None, cells))),
            is_usual,
            not _is_detail(cells),
            all(any(row) for row in rows[i : above[-1]]),
            not any(" " in cell for cell in cells),
            i if is_usual else -i,
        )

    names = [i for i in above if body.is_names(rows[i]) and not _is_title(i, rows, body)]
    return max(names, key=likelihood, default=None)


def _is_full_header(cells: Cells, body: _Body) -> bool:
    """Below such a line, `true,1` or `y,5` is a row, though it holds a usual name."""
    return body.is_names(cells) and _count(cells) >= body.filled and not _is_detail(cells)


def _hidden_header(lines: Sequence[int], rows: Sequence[Cells], body: _Body) -> list[int]:
    """Look into what seems data: `id,0,1,2` does, and so does `Rows,100` above a blank line."""
    for i in lines:
        cells = rows[i]
        if (
            (i == lines[0] or not any(rows[i - 1]))
            and _has_usual_name(cells)
            and body.is_names(cells)
        ):
            return [i]
        if not body.numeric or _count(cells) > 2 or is_meant_as_number(cells[0]):
            break
    return []


def _first_row(rows: Sequence[Cells], body: _Body) -> int | None:
    """Return the start of a table that has no sure header."""
    filled = [i for i, cells in enumerate(rows) if any(cells) and not body.is_comment(cells)]
    return next((i for i in filled if not _is_title(i, rows, body)), filled[0] if filled else None)


def _is_title(i: int, rows: Sequence[Cells], body: _Body) -> bool:
    """Recognise a line that can be neither the header nor a row."""
    cells = rows[i]
    is_set_apart = i + 1 < len(rows) and not any(rows[i + 1])
    if not cells[0] or is_meant_as_number(cells[0]) or is_missing(cells[0]) or body.is_data(cells):
        return False
    if _count(cells) == 1 and body.filled > 2:
        return True
    if body.filled == 1:
        return is_set_apart and " " in cells[0] and not body.numeric
    return is_set_apart and (len(cells) != body.width or _count(cells) == 1 or _is_detail(cells))


def _is_remark(i: int, rows: Sequence[Cells], body: _Body) -> bool:
    """Where no number tells a row from a remark, only its looks can."""
    is_phrase = _count(rows[i]) == 1 and (" " in rows[i][0] or body.filled > 1)
    return is_phrase or _is_detail(rows[i]) or _is_title(i, rows, body)


def _is_setting(cells: Cells, rows: Sequence[Cells]) -> bool:
    """Tell `#model=resnet` from a label, which would be likely to occur again."""
    is_pair = any(mark in cells[0] for mark in "=:")
    return is_pair and sum(row[:1] == cells[:1] for row in rows) == 1


def _is_detail(cells: Cells) -> bool:
    return _count(cells) <= 2 and any(":" in cell or DATE.search(cell) for cell in cells)


def _count(cells: Cells) -> int:
    return sum(map(bool, cells))


def _has_usual_name(cells: Cells) -> bool:
    return any(usual_form(cell) in USUAL for cell in cells)


def _is_one_name_short(names: Cells, rows: Sequence[Cells]) -> bool:
    """Recognise R's header, which has no name for the row names."""
    if not rows or any(len(cells) != len(names) + 1 for cells in rows[:-1] or rows):
        return False
    labels = [cells[0] for cells in rows]
    has_fractions = any(is_meant_as_number(label) and not label.isdigit() for label in labels)
    are_labels = len(set(labels)) == len(labels) and not has_fractions
    has_last_column = any(cells[-1] for cells in rows)
    return are_labels and has_last_column and not all(map(is_meant_as_number, names))
