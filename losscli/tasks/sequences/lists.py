"""Read cells that each hold a sequence, or the rows of a matrix, as one run of labels."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import orjson

from losscli.core.inputs import Floats, Integers, Mask
from losscli.core.names import whole_number
from losscli.tables.values import tags_of, text_of, vector_of


class Lists(NamedTuple):
    """Some rows' labels, one row's after another's."""

    labels: list[str]  # those that may occur
    codes: Integers  # of each position, among `labels`
    sizes: Integers  # of each row; -1 where its cell is no list

    @classmethod
    def of_cells(cls, cells: Sequence[str], separator: str | None) -> Self:
        """Read lists as JSON, Python or numpy writes them, or joined by a separator."""
        rows = [_entries(cell, separator) for cell in cells]
        entries = list(chain.from_iterable(filter(None, rows)))
        positions = {entry: position for position, entry in enumerate(dict.fromkeys(entries))}
        codes = np.fromiter(map(positions.__getitem__, entries), np.intp, len(entries))
        sizes = np.array([-1 if row is None else len(row) for row in rows], np.intp)
        return cls(list(map(spelling, positions)), codes, sizes)

    @classmethod
    def of_matrix(cls, matrix: Floats) -> Self:
        """Read rows of numbers."""
        distinct, codes = np.unique(matrix.ravel(), return_inverse=True)
        sizes = np.full(len(matrix), matrix.shape[1])
        return cls(list(map(spelling, distinct.tolist())), codes, sizes)

    @property
    def rows(self) -> Integers:
        """The row of each position."""
        return np.arange(len(self.sizes)).repeat(self.sizes.clip(0))

    @property
    def repeats(self) -> bool:
        """Whether some row has a label twice."""
        return len(np.unique(self.rows * len(self.labels) + self.codes)) < len(self.codes)

    def is_among(self, labels: Sequence[str]) -> Mask:
        """Tell which positions have one of these labels."""
        return np.array([label in labels for label in self.labels], bool)[self.codes]


def spelling(entry: Any) -> str:
    """Write a label so that 3, 3.0 and "3" are one. Case counts, and a missing one is empty."""
    text = text_of(entry) if entry == entry else ""  # NaN is not itself
    number = whole_number(text)
    return text if number is None else str(number)


def class_named(label: str, classes: Sequence[str]) -> str:
    """Return the class that a label counts to from 0, unless the classes are numbers too."""
    is_position = label.isdecimal() and int(label) < len(classes)
    return classes[int(label)] if is_position and not any(map(str.isdecimal, classes)) else label


def _entries(cell: str, separator: str | None) -> Sequence[Any] | None:
    if cell.startswith("["):
        with suppress(orjson.JSONDecodeError, TypeError):
            entries = tuple(orjson.loads(cell))
            hash(entries)  # which lists and objects within it fail
            return entries
    names = tags_of(cell)
    if names is not None:
        return names
    if cell.startswith(("[", "(", "array(", "tensor(")) and not set(cell[1:]) & set("'\"{"):
        numbers = vector_of(cell)
        return numbers if isinstance(numbers, list) and cell.count("[") < 2 else None
    return tags_of(cell, separator)
