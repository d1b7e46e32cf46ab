"""One pass down a table, which finds its summary rows."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import compress, starmap
from operator import add
from typing import NamedTuple, Self

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, InputError, Place, counted, quoted
from losscli.core.fixes import Fix
from losscli.core.inputs import Floats, Mask
from losscli.core.notes import Note, Remark
from losscli.rows.summaries.fields import SummaryTest
from losscli.rows.summaries.labels import Label, are_labels, is_of_a_subtotal
from losscli.rows.summaries.sums import (
    ColumnTotals,
    Starts,
    add_up_to,
    may_be_weighted_mean,
    summaries_among,
    summarises,
)
from losscli.tables.block import Block, Field
from losscli.tables.cells import numbers_in

_ROWS_OF_A_CATEGORY = 3  # a label that is data so often is tested no further
# Once so many labels were data, loose ones are tested no further, and then only the last rows.
_MANY_NAMES, _MOST_NAMES = 100, 1000
_MOST_SUSPECTS = 1000  # of any more, only the totals are kept
_MOST_LABELS_OFFERED = 10  # to leave out with --where
_LAST_ROWS = 5  # among which a sum may have no label
_MARGIN = "All"  # pandas' label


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


class _Suspect(NamedTuple):
    """A labelled row that is no summary of the rows above it, but may be one of others."""

    place: Place
    column: Field
    label: str
    values: Floats
    row: int  # among all the table's
    is_on_top: bool  # of its file, with only such rows above it


class SummarySearch:
    """One pass down a table, with the running totals of its data."""

    def __init__(self, test: SummaryTest) -> None:
        self.found = Summaries()
        self._test = test
        width = sum(len(each.owners) if each.numeric else 1 for each in test.values)
        self._data = self._summaries = self._before_file = ColumnTotals.of([np.empty((0, width))])
        self._starts = Starts(self._data)  # at the top, and after each summary and each shard
        self._data_labels: Counter[str] = Counter()
        self._suspects: list[_Suspect] = []
        self._more_suspects = self._data
        self._rows = self._rows_before_file = 0  # before the block in hand

    def file_of(self, block: Block) -> str:
        return block.place(self._test.labels[0], 0).file

    def data_in(self, block: Block, ends_file: bool) -> Block:
        """Return the rows of the next block that are no summary."""
        parts = [_numbers(block, each) for each in self._test.values]
        last_rows = range(block.rows)[-_LAST_ROWS:] if ends_file else range(0)
        labelled = self._labelled(block, last_rows)
        left_out = self._below_their_rows(block, parts, labelled, last_rows)
        kept = {row: column for row, column in labelled.items() if row not in left_out}
        self._add_suspects(block, parts, kept)
        if len(self._suspects) > _MOST_SUSPECTS:
            self._add_more_suspects(block, parts, left_out)
        if ends_file:
            left_out |= self._apart_from_their_rows()
            last = block.rows - 1
            if last in kept and last not in left_out:
                self._doubt_last_row(block, parts, kept[last])
            self._starts.add(self._data)
            self._before_file, self._rows_before_file = self._data, self._rows + block.rows
        self._rows += block.rows
        if not left_out:
            return block
        is_data = np.ones(block.rows, bool)
        for row, place in sorted(left_out.items()):
            self.found.left_out.append(place)
            is_data[_first_spacer_above(block, row) : row + 1] = False
        return block.take(np.flatnonzero(is_data))

    def _labelled(self, block: Block, last_rows: range) -> dict[int, Field]:
        """Return in order each row that has a summary's label, with that label's column."""
        found: dict[int, Field] = {}
        for column in self._test.labels:
            rows = np.flatnonzero(self._may_be_labels(block, column, last_rows))
            found |= dict.fromkeys(rows.tolist(), column)
        first = self._test.labels[0]
        for row in reversed(last_rows):
            if row not in found and arrays.text_at(block[first], row):
                break
            found.setdefault(row, first)
        return dict(sorted(found.items()))

    def _may_be_labels(self, block: Block, column: Field, last_rows: range) -> Mask:
        names = len(self._data_labels)
        is_labelled = np.zeros(block.rows, bool)
        if last_rows:
            is_labelled[last_rows] = are_labels(block[column][last_rows.start :], only_sure=False)
        if names < _MOST_NAMES:
            is_labelled |= are_labels(block[column], only_sure=names >= _MANY_NAMES)
        # A label such as `Total` may recur as that of subtotals, which only the file's end shows.
        is_full = len(self._suspects) > _MOST_SUSPECTS
        categories = [
            text
            for text, rows in self._data_labels.items()
            if rows >= _ROWS_OF_A_CATEGORY and (is_full or Label.of(text) is Label.LOOSE)
        ]
        if not (categories and is_labelled.any()):
            return is_labelled
        is_category = pc.is_in(block[column], arrays.from_strings(categories))
        return np.asarray(is_labelled & ~arrays.to_numpy(is_category))

    def _is_worth_testing(self, text: str, is_near_end: bool) -> bool:
        """Tell whether a label may yet be a summary's, after all those that were data."""
        if text and self._data_labels[text] >= _ROWS_OF_A_CATEGORY:
            return False
        names = len(self._data_labels)
        if is_near_end or names < _MANY_NAMES:
            return True
        return names < _MOST_NAMES and Label.of(text) is not Label.LOOSE

    def _below_their_rows(
        self, block: Block, parts: Sequence[Floats], labelled: dict[int, Field], last_rows: range
    ) -> dict[int, Place]:
        """Return the rows that summarise a run just above them, and add the rest to the totals."""
        found, added = {}, 0
        for row, column in labelled.items():
            text = arrays.text_at(block[column], row)
            if not self._is_worth_testing(text, is_near_end=row in last_rows):
                continue
            self._data += ColumnTotals.of([part[added:row] for part in parts])
            values = _row_of(parts, row)
            groups = self._groups_above(block, parts, row, labelled)
            if self._is_summary(values, text, groups):
                found[row] = block.place(column, row)
                self._summaries += ColumnTotals.of([values[None]])
                self._starts.add(self._data)
                added = row + 1
            else:
                self._data_labels[text] += 1
                added = row
        self._data += ColumnTotals.of([part[added:] for part in parts])
        return found

    def _groups_above(
        self, block: Block, parts: Sequence[Floats], row: int, labelled: dict[int, Field]
    ) -> Iterator[ColumnTotals]:
        """Yield the totals of the rows above that share a row's group, as `North,Average` has."""
        for column in self._test.labels:
            group = arrays.text_at(block[column], row)
            if group and column != labelled[row]:
                shares = arrays.to_numpy(pc.equal(block[column][:row], arrays.text_scalar(group)))
                rows = [each for each in np.flatnonzero(shares).tolist() if each not in labelled]
                yield ColumnTotals.of([part[rows] for part in parts])

    def _is_summary(self, values: Floats, text: str, groups: Iterable[ColumnTotals]) -> bool:
        """Tell whether a row's values are the sums or means of a run or a group above it."""
        label, follows_summary = Label.of(text), bool(self._summaries.counts.any())
        # A subtotal may be of a single row. Any other row that repeats the one above is data.
        may_repeat = is_of_a_subtotal(text) or (follows_summary and bool(text))
        runs = self._starts.runs_like(values, self._data)
        if any(summarises(values, run, label, may_repeat) for run in runs):
            return True
        if any(summarises(values, group, label) for group in groups):
            return True
        # An average that was added after a total is often taken over that row too.
        return follows_summary and summarises(values, self._data + self._summaries, label)

    def _add_suspects(self, block: Block, parts: Sequence[Floats], kept: dict[int, Field]) -> None:
        for above, (row, column) in enumerate(kept.items()):
            if len(self._suspects) > _MOST_SUSPECTS:
                return
            text, place = arrays.text_at(block[column], row), block.place(column, row)
            if (
                text
                and Label.of(text) is not Label.LOOSE
                and not self._test.is_chosen(column, text)
            ):
                is_on_top = self._rows + row == self._rows_before_file + above
                values, at = _row_of(parts, row), self._rows + row
                self._suspects.append(_Suspect(place, column, text, values, at, is_on_top))

    def _add_more_suspects(
        self, block: Block, parts: Sequence[Floats], left_out: Collection[int]
    ) -> None:
        """Total the labelled rows that follow the last suspect which is kept."""
        last = self._suspects[-1]
        rows = np.flatnonzero(are_labels(block[last.column], only_sure=False))
        rows = rows[(self._rows + rows > last.row) & ~np.isin(rows, list(left_out))]
        self._more_suspects += ColumnTotals.of([part[rows] for part in parts])

    def _refuse_many_subtotals(self) -> None:
        """Refuse more suspects than are kept, if together they add up to the other rows."""
        kept = ColumnTotals.of([np.array([each.values for each in self._suspects])])
        every = kept + self._more_suspects
        rows = int(every.counts.max())
        if add_up_to(rows, every.sums, self._data - every):
            problem = f"this row and {rows - 1:,} like it add up to the others, as subtotals do."
            raise _refusal(problem, self._suspects)

    def _apart_from_their_rows(self) -> dict[int, Place]:
        """At a file's end, return the suspects that summarise the rest of it, or of the table."""
        if len(self._suspects) > _MOST_SUSPECTS:
            self._refuse_many_subtotals()
        in_file = [each for each in self._suspects if each.row >= self._rows_before_file]
        found = _summaries_of(in_file, self._data - self._before_file)
        if not found and self._rows_before_file:
            found = _summaries_of(self._suspects, self._data)
        if not found:
            return {}
        if found[0].row < self._rows:
            raise _refusal(
                "this row is a total or mean of other rows, which showed only once it was scored.",
                found,
            )
        totals = ColumnTotals.of([np.array([each.values for each in found])])
        self._data, self._summaries = self._data - totals, self._summaries + totals
        rows = {each.row for each in found}
        self._suspects = [each for each in self._suspects if each.row not in rows]
        return {each.row - self._rows: each.place for each in found}

    def _doubt_last_row(self, block: Block, parts: Sequence[Floats], column: Field) -> None:
        """Record a last row that only its label marks, or refuse it as a weighted mean."""
        row = block.rows - 1
        text, place = arrays.text_at(block[column], row), block.place(column, row)
        is_only_one = self._data_labels[text] == 1 and not self._test.is_chosen(column, text)
        if (
            text == _MARGIN
            and is_only_one
            and may_be_weighted_mean(_row_of(parts, row), np.hstack(parts))
        ):
            raise Fault.MALFORMED(
                f"the last row, {quoted(text)}, may be a weighted mean of the others, as pandas' "
                "margins are.",
                "If it is, leave it out with --where. If it is data, give it another label.",
                place,
                [_without(column, text)],
            )
        if text and self._data_labels[text] < _ROWS_OF_A_CATEGORY:
            self.found.doubted.append(place)


def _summaries_of(suspects: Sequence[_Suspect], rows: ColumnTotals) -> list[_Suspect]:
    """Return the suspects that summarise the others of these rows."""
    if not suspects:
        return []
    values = np.array([each.values for each in suspects])
    are_on_top = np.array([each.is_on_top for each in suspects])
    return list(
        compress(suspects, summaries_among(values, are_on_top, rows - ColumnTotals.of([values])))
    )


def _refusal(problem: str, summaries: Sequence[_Suspect]) -> InputError:
    """Offer to leave out all of these rows, or none: some alone no longer show as summaries."""
    labels = dict.fromkeys((each.column, each.label) for each in summaries)
    fixes = []
    if len(labels) <= _MOST_LABELS_OFFERED:
        fixes.append(reduce(add, starmap(_without, labels)))
    hint = "Delete the summary rows, or leave them out with --where."
    return Fault.MALFORMED(problem, hint, summaries[0].place, fixes)


def _without(column: Field, label: str) -> Fix:
    return Fix.of("--where", f"{column.columns[0].option}!={label}")


def _row_of(parts: Sequence[Floats], row: int) -> Floats:
    return np.concatenate([part[row] for part in parts])


def _numbers(block: Block, values: Field) -> Floats:
    if values.numeric:
        return np.asarray(block[values])
    codes, distinct = arrays.encode(block[values])
    return numbers_in(distinct, values.columns[0])[codes, None]


def _first_spacer_above(block: Block, row: int) -> int:
    """Return where the blank rows just above a row begin. No block of text ends with one."""

    def is_blank(each: Field, at: int) -> bool:
        cells = block[each]
        return bool(np.isnan(cells[at]).all()) if each.is_matrix else not arrays.text_at(cells, at)

    plain = [each for each in block.cells if each.is_matrix or not each.numeric]
    while row and all(is_blank(each, row - 1) for each in plain):
        row -= 1
    return row
