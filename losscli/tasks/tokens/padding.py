"""Padding in lists of log-probabilities: what zeros give away, where no mask shows it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, InputError, Place
from losscli.core.inputs import Floats, Integers, Mask
from losscli.core.records import record
from losscli.tables.block import Locator

_PADDING_ZEROS = 3  # at one end of a list; fewer may well be tokens that were certain
UNPADDED = "Save a list for each row, without its padding"
_IF_TRUE = "If the zeros are true, add --from token-logprobs."


class Lists(NamedTuple):
    """A list of numbers for each row, laid end to end. A null is NaN."""

    values: Floats
    lengths: Integers
    starts: Integers

    @classmethod
    def of(cls, lists: pa.Array) -> Self:
        """Flatten an Arrow array. A missing list is empty."""
        counts = arrays.filled(pc.list_value_length(lists).cast("float64"))
        lengths = np.nan_to_num(counts).astype(np.intp)
        return cls(arrays.filled(lists.flatten()), lengths, lengths.cumsum() - lengths)

    def totals(self, is_counted: Mask) -> Integers:
        """Count the true entries of each row."""
        totals = np.append(0, is_counted.cumsum())
        return np.asarray(totals[self.starts + self.lengths] - totals[self.starts])

    def entry(self, offsets: Integers | int) -> Floats:
        """Return the entry at an offset in each row, or infinity where the row has none."""
        has_entry = (offsets >= 0) & (offsets < self.lengths)
        entries = np.full(len(self.lengths), np.inf)
        entries[has_entry] = self.values[(self.starts + offsets)[has_entry]]
        return entries

    def first_where(self, is_wanted: Mask) -> Integers:
        """Return the offset of each row's first true entry. It is past the end if there is none."""
        wanted = np.append(np.flatnonzero(is_wanted), len(is_wanted))
        return np.asarray(wanted[wanted.searchsorted(self.starts)] - self.starts)


class _Edge(NamedTuple):
    """A row whose neighbour may be in another block."""

    length: int
    has_zeros: bool
    place: Place


class _Starts(NamedTuple):
    """How many of some rows begin with a log-probability of 0."""

    rows: int
    zeros: int

    @classmethod
    def of(cls, first_values: Floats) -> Self:
        return cls(len(first_values), int(np.count_nonzero(first_values == 0)))

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        return cls(sum(part.rows for part in parts), sum(part.zeros for part in parts))

    @property
    def are_all_zero(self) -> bool:
        return self.rows > 0 and self.zeros == self.rows


@record
class Zeros:
    """Where consecutive rows have zeros that may stand for no token."""

    first: _Edge
    last: _Edge
    padded: Place | None  # the first list with zeros at an end that is as long as its neighbour
    starts: _Starts  # of every row, once any padding is left out
    unpadded_starts: _Starts  # of the rows that have no padding on the left

    @classmethod
    def of(cls, lists: Lists, is_kept: Mask, is_masked: Mask, locate: Locator) -> Self:
        """Look at a block's rows. `is_masked` are those that a mask accounts for."""
        after_null = np.isnan(lists.entry(0)).astype(np.intp)
        begins_with_zeros = _has_run_of_zeros(lists, after_null)
        ends_with_zeros = _has_run_of_zeros(lists, lists.lengths - _PADDING_ZEROS)
        has_zeros = (begins_with_zeros | ends_with_zeros) & ~is_masked
        is_as_long = np.diff(lists.lengths) == 0
        is_padded = has_zeros & (np.append(is_as_long, False) | np.append(False, is_as_long))
        first, last = (
            _Edge(int(lists.lengths[row]), bool(has_zeros[row]), locate(row))
            for row in (0, len(has_zeros) - 1)
        )
        offsets = lists.first_where(is_kept) if is_masked.any() else np.zeros_like(after_null)
        first_values = lists.entry(offsets)
        padded = locate(arrays.first(is_padded)) if is_padded.any() else None
        unpadded_starts = _Starts.of(first_values[offsets == 0])
        return cls(first, last, padded, _Starts.of(first_values), unpadded_starts)

    @classmethod
    def merge(cls, parts: Sequence[Self], _: object) -> Self:
        """Join parts that follow each other, looking at the rows where they meet."""
        places = [parts[0].padded]
        for before, after in pairwise(parts):
            if before.last.length == after.first.length:
                places += [edge.place for edge in (before.last, after.first) if edge.has_zeros]
            places.append(after.padded)
        return cls(
            parts[0].first,
            parts[-1].last,
            next(filter(None, places), None),
            _Starts.total([part.starts for part in parts]),
            _Starts.total([part.unpadded_starts for part in parts]),
        )

    def refuse(self) -> None:
        """Refuse zeros that are padding, or that stand for each row's first token."""
        if self.padded:
            raise padding_at(self.padded, _IF_TRUE)
        # A script may put 0 for each text's first token, or only in each list's first place, which
        # padding on the left then hides. So the rows without such padding are also judged alone.
        if self.starts.are_all_zero or self.unpadded_starts.are_all_zero:
            raise Fault.OUT_OF_RANGE(
                "every row begins with 0, which seems to stand for a token without context.",
                f"Save null in its place. {_IF_TRUE}",
                self.first.place,
            )


def _has_run_of_zeros(lists: Lists, offsets: Integers) -> Mask:
    """Tell which rows have as many zeros as suggest padding, from these offsets on."""
    return np.asarray(
        np.all([lists.entry(offsets + i) == 0 for i in range(_PADDING_ZEROS)], axis=0)
    )


def padding_at(place: Place, otherwise: str = "") -> InputError:
    """Return the refusal of a padded list."""
    hint = f"{UNPADDED}, or add its attention_mask. {otherwise}".strip()
    return Fault.OUT_OF_RANGE("the log-probabilities seem to be padded to one length.", hint, place)
