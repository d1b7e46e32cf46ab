"""Refuse a bad number, naming the cell that it came from."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from losscli.core import arrays
from losscli.core.errors import Fault, Place, counted
from losscli.core.fixes import Fix
from losscli.core.inputs import Floats, Integers, Mask
from losscli.core.notes import Note, Remark
from losscli.tables.block import Block, Field

_GAPS = "empty, NaN, NA or the like"


class Cells(NamedTuple):
    """A matrix of numbers, and the place of any row or cell in it."""

    values: Floats
    place: Callable[[int, int | None], Place]

    @classmethod
    def of(cls, block: Block, field: Field) -> Self:
        """Return the cells of a numeric field."""
        return cls(block[field], partial(block.place, field))

    def refuse(self, is_bad: Mask, problem: str, hint: str = "") -> None:
        """Raise for the first bad cell, whose value replaces `{}` in `problem`."""
        if is_bad.any():
            row, part = np.argwhere(is_bad)[0].tolist()
            value = f"{self.values[row, part]:.15g}"
            raise Fault.OUT_OF_RANGE(problem.replace("{}", value), hint, self.place(row, part))

    def refuse_infinity(self) -> None:
        """Raise for the first infinite cell."""
        self.refuse(np.isinf(self.values), "{} is not a finite number.")


def finite_numbers(block: Block, field: Field) -> Floats:
    """Return a numeric field's matrix, unless a cell is infinite."""
    if not block.is_finite(field):
        Cells.of(block, field).refuse_infinity()
    return np.asarray(block[field])


def refuse_missing(block: Block, field: Field, gaps: Mask) -> None:
    """Raise for the first of a field's `gaps`, which has a column for each of the field's."""
    if not gaps.any():
        return
    row, part = np.argwhere(gaps)[0].tolist()
    # A label such as NA may be a class, and a column that is mostly missing may be the wrong one.
    is_blank = field.numeric or not arrays.text_at(block[field], row)
    is_rare = gaps.any(axis=1).mean() < 0.5
    raise Fault.MISSING_VALUE(
        f"the value is missing ({field.owners[part].why_missing or _GAPS}).",
        "Fill it in, or leave such rows out with --drop-missing.",
        block.place(field, row, part),
        [Fix.of("--drop-missing")] if is_blank and is_rare else [],
    )


def dropped_note(rows: int) -> Note:
    """Return the note that counts what --drop-missing left out."""
    return Remark.DROPPED_MISSING(f"Dropped {counted(rows, 'row')} with a missing value.")


def distinct_labels(block: Block, field: Field, seen: Counter[str]) -> tuple[Integers, list[str]]:
    """Return each row's position among a field's distinct texts, and those. They join `seen`."""
    codes, distinct = arrays.encode(block[field])
    labels = distinct.to_pylist()
    seen.update(labels)
    return codes, labels
