"""Padding in lists of log-probabilities: what a mask leaves out, and what zeros give away."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, InputError, Place
from losscli.core.inputs import Floats, Integers, Mask
from losscli.tables.block import Locator
from losscli.tables.head import ArrayCell, Column
from losscli.tables.values import number_of, vector_of

_PADDING_ZEROS = 3  # at one end of a list; fewer may well be tokens that were certain
_UNPADDED = "Save a list for each row, without its padding"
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


def starts_at_second_token(lists: Column, mask: Column) -> bool | None:
    """Tell whether the first rows' lists are padded but lack the first token, if they show it."""
    for cells in zip(lists.cells, mask.cells, strict=True):
        own, flags = (vector_of(c.values if isinstance(c, ArrayCell) else c) for c in cells)
        if own and flags:
            pads = list(map(number_of, flags)).count(0)
            if pads != 1 and len(own) == len(flags) - 1:
                return True
            if pads != 1 and len(own) == len(flags) - pads:
                return False
    return None


def unmasked(
    lists: Lists, mask: Lists, starts_at_second: bool | None, locate: Locator
) -> tuple[Mask, Mask]:
    """Return the entries that a mask leaves in, and the rows that it accounts for.

    A padded list is as long as its mask or, without the first token, one shorter. An entry that
    was predicted from padding is left out too.
    """
    is_token = mask.values != 0
    tokens, has_null_first = mask.totals(is_token), np.isnan(lists.entry(0))
    is_whole = lists.lengths == mask.lengths
    is_shifted = lists.lengths == mask.lengths - 1
    # Beside one pad, a list without the pad is as long as one without the first token.
    is_either = is_shifted & (lists.lengths == tokens) & (tokens > 0)
    if starts_at_second is None and (is_either & ~has_null_first).any():
        raise _unclear(locate(arrays.first(is_either & ~has_null_first)))
    if not starts_at_second:
        is_shifted &= ~is_either

    rows = np.arange(len(tokens)).repeat(lists.lengths)
    entries = np.flatnonzero((is_whole | is_shifted)[rows])
    own = rows[entries]
    offsets = entries - lists.starts[own] + is_shifted[own]
    flags = mask.starts[own] + offsets
    needs_source = (is_shifted | has_null_first)[own] & (offsets > 0)
    is_kept = np.ones(len(rows), bool)
    is_kept[entries] = is_token[flags] & (is_token[flags - 1] | ~needs_source)

    # Nulls on the left may all be padding, or begin with the token that has no context.
    first_token = mask.first_where(is_token)
    is_unclear = is_whole & (first_token > 0) & (first_token < lists.lengths)
    is_unclear &= lists.first_where(~np.isnan(lists.values)) == first_token
    if is_unclear.any():
        raise _unclear(locate(arrays.first(is_unclear)))
    return is_kept, is_whole | is_shifted | np.isin(tokens - lists.lengths, (0, 1))


def _unclear(place: Place) -> InputError:
    problem = "attention_mask does not show which of these log-probabilities are padding."
    return Fault.OUT_OF_RANGE(problem, f"{_UNPADDED}, and no mask.", place)


class _Edge(NamedTuple):
    """A row whose neighbour may be in another block."""

    length: int
    has_zeros: bool
    place: Place


@dataclass(frozen=True)
class Zeros:
    """Where consecutive rows have zeros that may stand for no token."""

    first: _Edge
    last: _Edge
    padded: Place | None  # the first list with zeros at an end that is as long as its neighbour
    all_start_with_zero: bool  # once any padding is left out
    first_entries_are_zero: set[bool]  # of the rows without padding on the left

    @classmethod
    def of(cls, lists: Lists, is_kept: Mask, is_masked: Mask, locate: Locator) -> Self:
        """Look at a block's rows. `is_masked` are those that a mask accounts for."""
        start = np.isnan(lists.entry(0)).astype(np.intp)
        ends = (start, lists.lengths - _PADDING_ZEROS)
        runs = [[lists.entry(end + i) == 0 for i in range(_PADDING_ZEROS)] for end in ends]
        has_zeros = np.all(runs, axis=1).any(axis=0) & ~is_masked
        is_as_long = np.diff(lists.lengths) == 0
        is_padded = has_zeros & (np.append(is_as_long, False) | np.append(False, is_as_long))
        first, last = (
            _Edge(int(lists.lengths[row]), bool(has_zeros[row]), locate(row))
            for row in (0, len(start) - 1)
        )
        offsets = lists.first_where(is_kept) if is_masked.any() else np.zeros_like(start)
        is_zero = lists.entry(offsets) == 0
        padded = locate(arrays.first(is_padded)) if is_padded.any() else None
        return cls(first, last, padded, bool(is_zero.all()), set(is_zero[offsets == 0].tolist()))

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
            all(part.all_start_with_zero for part in parts),
            set().union(*(part.first_entries_are_zero for part in parts)),
        )

    def refuse(self) -> None:
        """Refuse zeros that are padding, or that stand for each row's first token."""
        if self.padded:
            raise padding_at(self.padded, _IF_TRUE)
        if self.all_start_with_zero or self.first_entries_are_zero == {True}:
            raise Fault.OUT_OF_RANGE(
                "every row begins with 0, which seems to stand for a token without context.",
                f"Save null in its place. {_IF_TRUE}",
                self.first.place,
            )


def padding_at(place: Place, otherwise: str = "") -> InputError:
    """Return the refusal of a padded list."""
    hint = f"{_UNPADDED}, or add its attention_mask. {otherwise}".strip()
    return Fault.OUT_OF_RANGE("the log-probabilities seem to be padded to one length.", hint, place)
