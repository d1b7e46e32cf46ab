"""Columns that may differ between two files, as long as the whole of them bears that out.

An index differs from a fresh count after any split, and predicted labels differ from true ones. But
the same values in another order show that the rows were shuffled.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.errors import Fault, InputError, Place
from losscli.core.hashing import Hashes, hashes_of, mixed
from losscli.core.inputs import Floats
from losscli.core.names import label_key
from losscli.core.notes import Note, Remark
from losscli.rows.agreement import difference_at, how_to_pair
from losscli.rows.cross_checks import CrossCheck, Rule
from losscli.rows.matching import Matching
from losscli.tables.block import Block, Field
from losscli.tables.cells import numbers_in
from losscli.tables.head import Column

_FEW_MISTAKES = 0.25  # of the rows, on which predicted labels may be wrong and still cancel out
_FIRST_NUMBERS = (0, 1)  # with which a count starts, and starts again in each fold or partition


class _Run(NamedTuple):
    """The values of an index at the two ends of some rows."""

    first: float
    last: float


@dataclass
class Comparison:
    """How the two columns of a check compare on some rows. It adds up over blocks."""

    rows: int = 0
    differing: int = 0
    balance: int = 0  # the difference of the sums of their hashes: 0 for the same values
    examples: list[tuple[str, Place]] = field(default_factory=list)
    # Of each index, its runs of consecutive numbers.
    runs: tuple[list[_Run], list[_Run]] = field(default_factory=lambda: ([], []))

    @classmethod
    def of(cls, check: CrossCheck, block: Block) -> Self:
        """Compare the columns on the rows of one block."""
        own, other = Field.text(check.first), Field.text(check.second)
        left, right = block[own], block[other]
        comparison = cls(block.rows)
        are_equal = left.equals(right)
        if check.rule is Rule.INDEX:
            first = numbers_in(left, check.first)
            second = first if are_equal else numbers_in(right, check.second)
            comparison.runs = _runs_in(first), _runs_in(second)
        if are_equal:
            return comparison
        a, b = _hashes(left, check.first), _hashes(right, check.second)
        differs = a != b
        comparison.differing, comparison.balance = int(differs.sum()), int(a.sum()) - int(b.sum())
        if comparison.differing:
            comparison.examples = [difference_at(block, own, other, arrays.first(differs))]
        return comparison

    def refusal(self, check: CrossCheck, matching: Matching) -> InputError | None:
        """Judge the comparison of all the rows."""
        if not self.differing:
            return None
        is_index = any(column.is_index or column.is_keys for column in (check.first, check.second))
        subject = "the index" if is_index else f"column {check.first.title}"
        hint, may_cancel = how_to_pair(matching), self.differing <= _FEW_MISTAKES * self.rows
        if self.balance % 2**64 == 0 and (is_index or not may_cancel):
            problem = f"{subject} has the same values as in {check.second.file}, in another order."
            return Fault.UNPAIRED(problem, hint, Place(check.first.file))
        if check.rule is Rule.INDEX and not any(map(_is_fresh_count, self.runs)):
            difference, place = self.examples[0]
            problem = f"the rows may not belong together, as {subject} differs: {difference}."
            return Fault.UNPAIRED(problem, hint, place)
        return None

    def notes(self, check: CrossCheck) -> Iterator[Note]:
        """Say why indexes that differ were not refused."""
        if self.differing and check.rule is Rule.INDEX:
            counting = check.first if _is_fresh_count(self.runs[0]) else check.second
            yield Remark.INDEX_DIFFERS(
                f"The index of {counting.file} only counts its rows, so rows pair by position."
            )


def _hashes(texts: Texts, column: Column) -> Hashes:
    """Hash each cell, so that all spellings of a number or a label are one."""
    if column.is_numeric:
        numbers = numbers_in(texts, column) + 0.0  # -0 becomes 0
        # Whole numbers differ only in a float's high bytes, and low ones are mixed best.
        bits = numbers.view(np.uint64).byteswap()
        return mixed(mixed(bits))
    codes, distinct = arrays.encode(texts)
    return hashes_of(arrays.from_strings(list(map(label_key, distinct.to_pylist()))))[codes]


def _runs_in(index: Floats) -> list[_Run]:
    """Split an index at the first break in its count. One break shows it to be no count."""
    is_break = (np.diff(index) != 1) & ~np.isin(index[1:], _FIRST_NUMBERS)
    if not is_break.any():
        return [_Run(index[0], index[-1])]
    before = arrays.first(is_break)
    return [_Run(index[0], index[before]), _Run(index[before + 1], index[-1])]


def _is_fresh_count(runs: list[_Run]) -> bool:
    """Tell whether each run starts a count, or continues that of the run before it."""
    following = None
    for run in runs:
        if run.first not in _FIRST_NUMBERS and run.first != following:
            return False
        following = run.last + 1
    return True
