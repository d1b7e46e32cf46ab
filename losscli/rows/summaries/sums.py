"""The arithmetic that tells a summary row from data."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from losscli.core.inputs import Floats, Mask
from losscli.core.records import record
from losscli.rows.rounding import Precision
from losscli.rows.summaries.labels import Label

# Rounding may move a summary by these shares: its own to a whole number, and that of its rows.
_WHOLE_ROUNDING, _ROWS_ROUNDING = 0.01, 0.002
# A row with fewer digits than these, as one of ratings has, may equal a sum or a mean by chance.
_DIGITS_OF_A_SUM, _DIGITS_OF_A_MEAN = 4, 6
_LEVELS = (1, 2, 3)  # of subtotals, each of which adds up to the whole


@record
class ColumnTotals:
    """Of some rows, each column's count, sum and sum of squares."""

    counts: Floats
    sums: Floats
    squares: Floats

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, parts: Sequence[Floats]) -> Self:
        """Total matrices that lie side by side, leaving out what is no finite number."""
        totals = []
        for part in parts:
            counts, sums = np.full(part.shape[1], len(part)), np.einsum("ij->j", part)
            if not np.isfinite(sums).all():
                is_known = np.isfinite(part)
                part = np.where(is_known, part, 0)
                counts, sums = is_known.sum(axis=0), part.sum(axis=0)
            totals.append([counts, sums, np.einsum("ij,ij->j", part, part)])
        return cls(*np.hstack(totals))

    @np.errstate(all="ignore")
    def __add__(self, other: "ColumnTotals") -> "ColumnTotals":
        return ColumnTotals(
            self.counts + other.counts, self.sums + other.sums, self.squares + other.squares
        )

    def __sub__(self, other: "ColumnTotals") -> "ColumnTotals":
        return self + ColumnTotals(-other.counts, -other.sums, -other.squares)

    @property
    def has_two_terms(self) -> Mask:
        """Which columns have two values other than 0. With one, its square is the sum's."""
        return np.asarray(~np.isclose(self.squares, self.sums**2, rtol=1e-12, atol=0))

    @property
    def varies(self) -> Mask:
        """Which columns have two different values, and so a variance."""
        return np.asarray(~np.isclose(self.squares * self.counts, self.sums**2, rtol=1e-12, atol=0))


class Starts:
    """The running totals at each place where a run of rows may start."""

    def __init__(self, first: ColumnTotals) -> None:
        self._stack, self._size = np.empty((3, 1, len(first.sums))), 0
        self.add(first)

    def add(self, totals: ColumnTotals) -> None:
        """Let a run start here."""
        if self._size == self._stack.shape[1]:
            self._stack = np.hstack([self._stack, np.empty_like(self._stack)])
        self._stack[:, self._size] = totals.counts, totals.sums, totals.squares
        self._size += 1

    def runs_like(self, values: Floats, end: ColumnTotals) -> Iterator[ColumnTotals]:
        """Yield the latest run, and then those longer ones whose sums or means a row may give."""
        yield end - ColumnTotals(*self._stack[:, self._size - 1])
        runs = end - ColumnTotals(*self._stack[:, : self._size - 1])
        is_sum, is_mean = _are_sums_and_means(values, runs)
        for start in np.flatnonzero((is_sum | is_mean)[:, np.isfinite(values)].all(axis=1)):
            yield end - ColumnTotals(*self._stack[:, start])


@np.errstate(all="ignore")
def _are_sums_and_means(values: Floats, run: ColumnTotals) -> tuple[Mask, Mask]:
    return _are_near(values, run.sums, run.counts), _are_near(values, run.sums / run.counts, 1)


@np.errstate(all="ignore")
def summarises(values: Floats, run: ColumnTotals, label: Label, may_repeat: bool = False) -> bool:
    """Tell whether each value that a row gives is a run's sum or mean, and not by chance.

    A row that merely repeats the run's only value is data, unless it `may_repeat`.
    """
    is_given = np.isfinite(values)
    is_sum, is_mean = _are_sums_and_means(values, run)
    if not (is_given.any() and run.counts.any() and (is_sum | is_mean)[is_given].all()):
        return False
    if (is_sum & run.has_two_terms).any():
        return label is not Label.LOOSE or _digits(values) >= _DIGITS_OF_A_SUM
    if may_repeat and label is Label.OF_A_TOTAL and is_sum[is_given].all():
        return _digits(values) >= _DIGITS_OF_A_SUM
    is_telling = label is Label.SURE or _digits(values) >= _DIGITS_OF_A_MEAN
    return is_telling and (may_repeat or bool((is_mean & run.varies).any()))


@np.errstate(all="ignore")
def summaries_among(rows: Floats, are_on_top: Mask, data: ColumnTotals) -> Mask:
    """Tell which labelled rows summarise all the others, though they do not stand below them.

    One may be the sum or, on top of the file, the mean. The rest may add up to the sum together,
    as subtotals do. A mean elsewhere is data: the grade `average` lies between the other grades.
    """
    every = data + ColumnTotals.of([rows])
    are_summaries = np.zeros(len(rows), bool)
    for number, values in enumerate(rows):
        is_on_top = bool(are_on_top[number])
        # The other labelled rows may be data, as a company called Acme Total is.
        others = every - ColumnTotals.of([values[None]])
        is_of_data = _summarises_all(values, data, is_on_top)
        is_first = is_on_top and number == 0
        are_summaries[number] = is_of_data or _summarises_all(values, others, is_first)
    rest = rows[~are_summaries]
    if add_up_to(len(rest), rest.sum(axis=0), data):
        are_summaries[:] = True
    return are_summaries


def _summarises_all(values: Floats, data: ColumnTotals, is_on_top: bool) -> bool:
    """Tell whether a row is the sum of the data or, on top of the file, its mean."""
    is_sum = bool((np.abs(values - data.sums) < np.abs(values - data.sums / data.counts)).any())
    if not (is_sum or is_on_top):
        return False
    is_telling = (is_sum and is_on_top) or _digits(values) >= _DIGITS_OF_A_SUM
    return is_telling and summarises(values, data, Label.SURE)


@np.errstate(all="ignore")
def add_up_to(rows: int, sums: Floats, data: ColumnTotals) -> bool:
    """Tell whether so many rows, with these sums, are subtotals of the data."""
    # A category called `total` may have as many rows as the others, and so as large a sum.
    if not 1 < rows < data.counts.max():
        return False
    is_whole = any(_are_near(sums, n * data.sums, n * data.counts).all() for n in _LEVELS)
    return is_whole and _digits(sums) >= _DIGITS_OF_A_SUM


def may_be_weighted_mean(values: Floats, rows: Floats) -> bool:
    """Tell whether each value has a fraction, as a mean has, and lies among those of the rows."""
    is_within = (rows < values).any(axis=0) & (rows > values).any(axis=0)
    return bool((is_within & (np.floor(values) < values)).all())


def _digits(values: Floats) -> int:
    """Count the significant digits of all the values that are given."""
    return sum(Precision.of(value).digits for value in values[np.isfinite(values), None])


def _are_near(values: Floats, exact: Floats, terms: Floats | int) -> Mask:
    """Tell which values are the exact ones, but for their own rounding and that of their terms."""
    sizes = np.abs(values)
    halves = np.array([Precision.of(value).unit / 2 for value in values[:, None]])
    own = np.where(values % 1 == 0, np.minimum(halves, _WHOLE_ROUNDING * sizes), halves)
    of_terms = np.minimum(terms * halves, _ROWS_ROUNDING * sizes)
    return np.asarray(np.abs(values - exact) <= own + of_terms + 1e-9 * sizes)
