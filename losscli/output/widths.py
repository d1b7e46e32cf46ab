"""Fit a table's columns to a terminal: text wraps or is shortened, and numbers stay whole."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, takewhile

import rich.cells

from losscli.core.records import record

_GAP = "..."
_NARROWEST_TEXT = 12
_LONGEST_WORD = 24  # that a column makes room for, unless it is or holds a number
_LONGEST_FIGURE = 32
_MOST_LINES = 3  # of a label
_FIGURE = re.compile(r"[\w:,=-]*=[\w:,.=+-]*|\W*\d[\d.,e+-]*\W*")  # a loss's spec, or a number


def cell_len(text: str) -> int:
    return len(text) if text.isascii() else rich.cells.cell_len(text)


@record
class Column:
    """Its `least` width is the narrowest that reads well, and `floor` the last resort."""

    header: str
    cells: Sequence[str]
    is_numeric: bool

    @cached_property
    def widest(self) -> int:
        return max(map(cell_len, (self.header, *self.cells)))

    @cached_property
    def least(self) -> int:
        if self.is_numeric:
            cells = max(map(cell_len, self.cells))
        else:
            cells = min(self._longest_word(), _LONGEST_WORD)
        return max(self.floor, cells, min(cell_len(self.header), _LONGEST_WORD))

    @cached_property
    def floor(self) -> int:
        words = (word for text in (self.header, *self.cells) for word in text.split())
        short = (word for word in words if _NARROWEST_TEXT < len(word) <= _LONGEST_FIGURE)
        whole = max((cell_len(word) for word in short if _FIGURE.fullmatch(word)), default=0)
        return max(whole, min(self.widest, _NARROWEST_TEXT), 1)

    def _longest_word(self) -> int:
        return max((cell_len(word) for cell in self.cells for word in cell.split()), default=0)


def stacked(columns: Sequence[Column], room: int, gap: int) -> list[list[Column]]:
    """Deal the columns into tables that fit, each of which starts with the first column."""
    stacks = [list(columns[:2])]
    for column in columns[2:]:
        if sum(gap + each.least for each in stacks[-1]) + column.least > room:
            stacks.append([columns[0]])
        stacks[-1].append(column)
    return stacks


def widths(columns: Sequence[Column], room: int) -> list[int]:
    """Share out the room. Only where it cannot hold even the numbers is it exceeded."""
    sizes = [column.least for column in columns]
    floors, ceilings = [c.floor for c in columns], [c.widest for c in columns]
    while sum(sizes) > room and (able := [i for i, x in enumerate(floors) if sizes[i] > x]):
        sizes[max(able, key=lambda i: (not columns[i].is_numeric, sizes[i]))] -= 1
    while sum(sizes) < room and (able := [i for i, x in enumerate(ceilings) if sizes[i] < x]):
        sizes[min(able, key=lambda i: ceilings[i] - sizes[i])] += 1
    return sizes


def fitted(label: str, width: int) -> str:
    """Shorten a label that would not wrap into a few lines, or else its words that are too long."""
    length = cell_len(label)
    if length <= width:
        return label
    if length > _MOST_LINES * width:
        return without_middle(label, width)
    return " ".join(without_middle(word, width) for word in label.split(" "))


def without_middle(text: str, width: int) -> str:
    """Keep both ends, as ids often differ only in their last characters."""
    if cell_len(text) <= width:
        return text
    start = _start(text, (width - len(_GAP)) // 2)
    return start + _GAP + _start(text[::-1], width - len(_GAP) - cell_len(start))[::-1]


def _start(text: str, width: int) -> str:
    ends = takewhile(lambda end: end <= width, accumulate(map(cell_len, text)))
    return text[: len(list(ends))]
