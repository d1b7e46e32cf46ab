"""Find where the table starts in delimited text, below any title, comments or export details."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from losscli.core.names import USUAL, is_missing, usual_form
from losscli.sources.dialect import records
from losscli.sources.head import DATE, is_meant_as_number

SEARCHED_LINES = 200


@dataclass(frozen=True)
class Layout:
    """Rows start at `first_line`. The first may be a header, unless `names` were found above."""

    first_line: int
    width: int
    names: tuple[str, ...] | None = None


def find_layout(lines: Sequence[str], delimiter: str) -> Layout:
    lines = lines[:SEARCHED_LINES]
    body = _Body(lines, delimiter)
    rows = [_cells(line, delimiter) for line in lines]
    header = body.last_names_above_data(rows)
    start = 0
    while start < len(rows) - 1 and _is_preamble(start, rows, header, body):
        start += 1
    if not rows:
        return Layout(1, 0)

    if body.is_comment(rows[start]):
        start += 1
    above = lines[start - 1] if start else ""
    if above.startswith("#") and (header is None or header < start):
        names = _cells(above.lstrip("# "), delimiter)
        if len(names) == body.width and (body.numeric or body.has_usual_name(names)):
            return Layout(start + 1, body.width, tuple(names))

    table = list(islice(records(lines[start:], delimiter), SEARCHED_LINES))
    first = table[0][1] if table else []
    below = [cells for _, cells in table[1:] if any(cells)]
    if _is_one_name_short(first, below):
        return Layout(start + 1 + table[1][0], len(first) + 1, ("", *first))
    return Layout(start + 1, len(first))


def _cells(line: str, delimiter: str) -> list[str]:
    return next(records([line], delimiter))[1]


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


class _Body:
    """What the table's rows look like, judged by the later half of the lines."""

    def __init__(self, lines: Sequence[str], delimiter: str) -> None:
        uncommented = [line for line in lines if not line.startswith("#")] or lines
        rows = [cells for _, cells in records(uncommented, delimiter) if any(cells)]
        later = rows[len(rows) // 2 :][-10:]
        self.width = max(Counter(map(len, reversed(later))).most_common(1) or [(0, 0)])[0]
        later = [cells for cells in later if len(cells) == self.width][-3:]
        columns = enumerate(zip(*later, strict=True))
        self.numeric = [i for i, cells in columns if any(map(is_meant_as_number, cells))]

    def is_data(self, cells: Sequence[str]) -> bool:
        values = [cells[i] for i in self.numeric if i < len(cells) and not is_missing(cells[i])]
        return len(cells) >= self.width and bool(values) and all(map(is_meant_as_number, values))

    def is_comment(self, cells: Sequence[str]) -> bool:
        """`#` alone may name a column, and `#12` may be an id."""
        if not cells or not cells[0].startswith("#"):
            return False
        return not (len(cells) == self.width and self.is_data(cells) and cells[0] != "#")

    def has_usual_name(self, cells: Sequence[str]) -> bool:
        return any(usual_form(cell) in USUAL for cell in cells)

    def last_names_above_data(self, rows: Sequence[list[str]]) -> int | None:
        """Return the line that would be the header if every line above it were skipped."""
        if not self.numeric:
            named = (i for i, cells in enumerate(rows[:10]) if self.has_usual_name(cells))
            return next(named, None)
        found = None
        for i, cells in enumerate(rows):
            if self.is_comment(cells) or not any(cells):
                continue
            if (
                self.has_usual_name(cells)
                and len(cells) >= self.width - 1
                and cells[-1][-1:] != ":"
            ):
                found = i
            elif self.is_data(cells) and not _is_detail(cells):
                break
            elif not any(is_meant_as_number(cells[j]) for j in self.numeric if j < len(cells)):
                found = i
        return found


def _is_detail(cells: Sequence[str]) -> bool:
    return cells[0].endswith(":")


def _is_preamble(line: int, rows: Sequence[list[str]], header: int | None, body: _Body) -> bool:
    """Skip only what plainly is no header, as skipping a header would make a bad row one."""
    cells = rows[line]
    if not any(cells) or body.is_comment(cells):
        return True
    is_lone = _filled(cells) == 1 and bool(cells[0]) and not body.is_data(cells)
    if header is None or header <= line:
        has_room = sum(any(row[i : i + 1] != [""] for row in rows) for i in range(body.width)) > 2
        return is_lone and has_room and not body.has_usual_name(cells)
    text = " ".join(cells)
    return (
        _filled(cells) != _filled(rows[header])
        or not all(any(row) for row in rows[line:header])
        or bool(DATE.search(text) or ":" in text)
        or (is_lone and " " in text)
    )


def _is_one_name_short(names: Sequence[str], rows: Sequence[list[str]]) -> bool:
    """Recognise R's header, which has no name for the row names."""
    if not rows or any(len(cells) != len(names) + 1 for cells in rows[:-1] or rows):
        return False
    labels = [cells[0] for cells in rows]
    are_labels = len(set(labels)) == len(labels) and not any(
        is_meant_as_number(label) and not label.isdigit() for label in labels
    )
    return (
        are_labels and any(cells[-1] for cells in rows) and not all(map(is_meant_as_number, names))
    )
