"""Summary rows: labelled as a total or an average, and equal to that of the rows above them.

The label alone proves nothing, as a company may be called Total and a grade average.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Place, counted
from losscli.core.inputs import Floats, Mask
from losscli.core.notes import Note, Remark
from losscli.rows.ids import is_key_like
from losscli.rows.rounding import Precision
from losscli.tables.block import Block, Field
from losscli.tables.cells import numbers_in
from losscli.tables.head import Column, Head
from losscli.tables.table import Table

_WORD = r"(sub-?)?totals?|sum|average|avg|mean|all|overall"
_LABEL = rf"(?i)^\W*(({_WORD})\b.{{0,30}}|.{{1,40}}\b({_WORD})\W*)$"
_WORD_PARTS = (b"total", b"sum", b"av", b"mean", b"all")
_SUBTOTAL = re.compile(r"subtotal|\w\W+total|total\W+\w", re.IGNORECASE)
_ROWS_OF_A_CATEGORY = 3  # a label that is data so often is tested no further
# Rounding may move a summary by these shares: its own to a whole number, and that of its rows.
_WHOLE_ROUNDING, _ROWS_ROUNDING = 0.01, 0.002


class SummaryTest(NamedTuple):
    """Where one file would label a summary, and the fields whose arithmetic shows one."""

    labels: tuple[Field, ...]
    values: tuple[Field, ...]

    @classmethod
    def of(cls, head: Head, ids: Sequence[Column], scored: Sequence[Field]) -> Self | None:
        """Return the test for a file, unless it lacks labels or numbers."""
        own = [each for each in scored if each.columns[0] in head.columns]
        values = [each for each in own if each.is_matrix]
        values = values or [each for each in own if not each.numeric and each.columns[0].is_numeric]
        used = {column for each in own for column in each.columns}
        filled = [column for column in head.columns if not (column.is_empty or column.is_given)]
        spare = [column for column in filled if column not in used and is_key_like(column)]
        first = ids[:1] or [column for column in spare if column is filled[0]]
        labels = dict.fromkeys([*first, *filter(_shows_a_label, spare)])
        return cls(tuple(map(Field.text, labels)), tuple(values)) if labels and values else None


def _shows_a_label(column: Column) -> bool:
    return not column.is_folder and any(re.match(_LABEL, cell) for cell in set(column.cells))


@dataclass
class Summaries:
    """What a pass over a file found."""

    left_out: list[Place] = field(default_factory=list)
    doubted: list[Place] = field(default_factory=list)  # last rows that only their label marks

    def add(self, others: Iterable[Self]) -> None:
        """Add what was found in other files."""
        for other in others:
            self.left_out += other.left_out
            self.doubted += other.doubted

    def notes(self) -> Iterator[Note]:
        """Yield the note that counts the rows left out."""
        if self.left_out:
            rows, first = counted(len(self.left_out), "summary row"), self.left_out[0]
            where = f"the first is {first}" if len(self.left_out) > 1 else str(first)
            yield Remark.TOTALS_ROW(f"Left out {rows} (a total or mean of other rows): {where}.")


@dataclass
class WithoutSummaries(Table):
    """A table less its summary rows, and the blank rows that set them apart."""

    inner: Table
    test: SummaryTest | None
    found: Summaries = field(default_factory=Summaries, init=False)  # by the latest pass

    @property
    def head(self) -> Head:
        return self.inner.head

    def keep(self) -> None:
        self.inner.keep()

    def blocks(self, fields: Sequence[Field]) -> Iterator[Block]:
        if self.test is None:
            yield from self.inner.blocks(fields)
            return
        # A pass that is not to check the values must not refuse them on our account.
        values = [x if x in fields else replace(x, is_lenient=x.numeric) for x in self.test.values]
        search = _Search(SummaryTest(self.test.labels, tuple(values)))
        self.found = search.found
        wanted = list(dict.fromkeys([*fields, *self.test.labels, *values]))
        blocks = (block for block in self.inner.blocks(wanted) if block.rows)
        block = next(blocks, None)
        while block is not None:
            following = next(blocks, None)
            ends_file = following is None or search.file_of(following) != search.file_of(block)
            yield search.data_in(block, ends_file).renamed({each: each for each in fields})
            block = following


class _Search:
    """One pass down a table, with the running totals of its data."""

    def __init__(self, test: SummaryTest) -> None:
        self.found = Summaries()
        self._test = test
        self._totals = np.zeros((3, sum(len(x.owners) if x.numeric else 1 for x in test.values)))
        self._starts = [self._totals]  # at the top, and after each summary and each shard
        self._data_labels: Counter[str] = Counter()

    def file_of(self, block: Block) -> str:
        return block.place(self._test.labels[0], 0).file

    def data_in(self, block: Block, ends_file: bool) -> Block:
        """Return the rows of the next block that are no summary."""
        parts = [_numbers(block, each) for each in self._test.values]
        is_data, added = np.ones(block.rows, bool), 0
        for row, column in self._labelled(block, ends_file):
            label = arrays.text_at(block[column], row)
            if self._data_labels[label] >= _ROWS_OF_A_CATEGORY:
                continue
            self._totals = self._totals + _totals_of([part[added:row] for part in parts])
            if self._is_summary(np.concatenate([part[row] for part in parts]), label):
                self.found.left_out.append(block.place(column, row))
                self._starts.append(self._totals)
                is_data[_first_spacer_above(block, row) : row + 1] = False
                added = row + 1
            else:
                self._data_labels[label] += 1
                if ends_file and row == block.rows - 1 and label:
                    self.found.doubted.append(block.place(column, row))
                added = row
        self._totals = self._totals + _totals_of([part[added:] for part in parts])
        if ends_file:
            self._starts.append(self._totals)
        return block if is_data.all() else block.take(np.flatnonzero(is_data))

    def _labelled(self, block: Block, ends_file: bool) -> list[tuple[int, Field]]:
        """Return each row that has a summary's label, with that label's column."""
        found: dict[int, Field] = {}
        first, last = self._test.labels[0], block.rows - 1
        if ends_file and not arrays.text_at(block[first], last):
            found[last] = first
        for column in self._test.labels:
            found |= dict.fromkeys(self._rows_with_label(block[column]), column)
        return sorted(found.items())

    def _rows_with_label(self, texts: Texts) -> list[int]:
        # A search of the bytes is far quicker than the pattern, and spares most blocks that.
        offsets = arrays.offsets(texts)
        data = bytes(memoryview(texts.buffers()[2] or b"")[offsets[0] : offsets[-1]]).lower()
        if not any(part in data for part in _WORD_PARTS):
            return []
        categories = [x for x, rows in self._data_labels.items() if rows >= _ROWS_OF_A_CATEGORY]
        is_labelled = arrays.to_numpy(pc.match_substring_regex(texts, _LABEL))
        is_category = arrays.to_numpy(pc.is_in(texts, arrays.from_strings(categories)))
        return np.flatnonzero(is_labelled & ~is_category).tolist()

    def _is_summary(self, values: Floats, label: str) -> bool:
        """Tell whether a row's values are the sums or means of a run of rows that ends above it."""
        # A subtotal may be of a single row. Any other row that repeats the one above is data.
        may_repeat = bool(_SUBTOTAL.search(label) or self.found.left_out)
        runs = (self._totals - start for start in reversed(self._starts))
        return any(_summarises(values, run, may_repeat) for run in runs)


def _numbers(block: Block, values: Field) -> Floats:
    if values.numeric:
        return np.asarray(block[values])
    codes, distinct = arrays.encode(block[values])
    return numbers_in(distinct, values.columns[0])[codes, None]


@np.errstate(all="ignore")
def _totals_of(parts: Sequence[Floats]) -> Floats:
    """Return each column's count, sum and sum of squares, leaving out what is no finite number."""
    totals = []
    for part in parts:
        counts, sums = np.full(part.shape[1], len(part)), np.einsum("ij->j", part)
        if not np.isfinite(sums).all():
            is_known = np.isfinite(part)
            part = np.where(is_known, part, 0)
            counts, sums = is_known.sum(axis=0), part.sum(axis=0)
        totals.append([counts, sums, np.einsum("ij,ij->j", part, part)])
    return np.hstack(totals)


@np.errstate(all="ignore")
def _summarises(values: Floats, run: Floats, may_repeat: bool) -> bool:
    """Tell whether each value that is given is a run's sum or mean, and not trivially so."""
    counts, sums, squares = run
    is_given = np.isfinite(values)
    is_sum, is_mean = _are_near(values, sums, counts), _are_near(values, sums / counts, 1)
    if not (is_given.any() and counts.any() and (is_sum | is_mean)[is_given].all()):
        return False
    has_two_terms = ~np.isclose(squares, sums**2, rtol=1e-12, atol=0)
    varies = ~np.isclose(squares * counts, sums**2, rtol=1e-12, atol=0)
    return may_repeat or bool(((is_sum & has_two_terms) | (is_mean & varies)).any())


def _are_near(values: Floats, exact: Floats, terms: Floats | int) -> Mask:
    """Tell which values are the exact ones, but for their own rounding and that of their terms."""
    sizes = np.abs(values)
    halves = np.array([Precision.of(value).unit / 2 for value in values[:, None]])
    own = np.where(values % 1 == 0, np.minimum(halves, _WHOLE_ROUNDING * sizes), halves)
    of_terms = np.minimum(terms * halves, _ROWS_ROUNDING * sizes)
    return np.asarray(np.abs(values - exact) <= own + of_terms + 1e-9 * sizes)


def _first_spacer_above(block: Block, row: int) -> int:
    """Return where the blank rows just above a row begin. No block of text ends with one."""

    def is_blank(each: Field, at: int) -> bool:
        cells = block[each]
        return bool(np.isnan(cells[at]).all()) if each.is_matrix else not arrays.text_at(cells, at)

    plain = [each for each in block.cells if each.is_matrix or not each.numeric]
    while row and all(is_blank(each, row - 1) for each in plain):
        row -= 1
    return row
