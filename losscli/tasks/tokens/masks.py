"""The masks beside lists of log-probabilities, and which entries they leave in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from losscli.core import arrays
from losscli.core.errors import Fault
from losscli.core.inputs import Integers, Mask
from losscli.core.records import record
from losscli.tables.block import Block, Field, Form, Locator
from losscli.tables.head import ArrayCell, Column
from losscli.tables.values import number_of, vector_of
from losscli.tasks.masking import RENAME, Meaning, masks_in
from losscli.tasks.matching import Query
from losscli.tasks.tokens.padding import UNPADDED, Lists


class Unmasked(NamedTuple):
    """What some masks make of a block's lists."""

    is_kept: Mask  # of each entry
    is_masked: Mask  # of each row: whether a mask accounts for it
    firsts: Integers  # the offset of each row's first entry after any padding


@record
class TokenMask:
    """A list of flags in each row, with 0 for a token that is left out."""

    field: Field
    meaning: Meaning
    starts_at_second: bool | None  # whether the log-probabilities lack its first token

    def laid_on(self, lists: Lists, block: Block, locate: Locator) -> Unmasked:
        """Apply it to lists that are as long as it is or, without the first token, one shorter."""
        mask = Lists.of(block[self.field])
        is_token = mask.values != 0
        is_whole = lists.lengths == mask.lengths
        is_shifted, is_masked = self._fit(lists, mask, locate)

        rows = np.arange(block.rows).repeat(lists.lengths)
        entries = np.flatnonzero((is_whole | is_shifted)[rows])
        own = rows[entries]
        offsets = entries - lists.starts[own] + is_shifted[own]
        flags = mask.starts[own] + offsets
        is_kept = np.ones(len(rows), bool)
        is_kept[entries] = is_token[flags]
        if self.meaning is Meaning.UNSCORED:
            return Unmasked(is_kept, is_masked, np.zeros_like(lists.lengths))

        # Only lists that lack the first token, or have null for it, can hold what padding predicts.
        is_causal = is_shifted | np.isnan(lists.entry(0))
        follows_zero = is_causal[own] & (offsets > 0) & is_token[flags] & ~is_token[flags - 1]
        if self.meaning is Meaning.EITHER:
            is_in_doubt = np.zeros(len(rows), bool)
            is_in_doubt[entries] = follows_zero & ~np.isnan(lists.values[entries])
            problem = "does not show whether the first token after its 0s is to be scored."
            self._refuse(lists.totals(is_in_doubt) > 0, locate, problem, RENAME)
        is_kept[entries[follows_zero]] = False

        # Nulls on the left may all be padding, or begin with the token that has no context.
        firsts = np.where(is_whole, mask.first_where(is_token), 0)
        is_padded_on_left = (firsts > 0) & (firsts < lists.lengths)
        first_values = lists.first_where(~np.isnan(lists.values))
        self._refuse_unclear(is_padded_on_left & (first_values == firsts), locate)
        return Unmasked(is_kept, is_masked, firsts)

    def _fit(self, lists: Lists, mask: Lists, locate: Locator) -> tuple[Mask, Mask]:
        """Return the rows whose lists lack the first token, and those that the mask fits at all."""
        tokens = mask.totals(mask.values != 0)
        is_shifted = lists.lengths == mask.lengths - 1
        # Beside one 0, a list without that entry is as long as one without the first token.
        is_either = is_shifted & (lists.lengths == tokens) & (tokens > 0)
        if self.starts_at_second is None:
            is_alike = (mask.entry(0) == 0) & (self.meaning is Meaning.UNSCORED)
            self._refuse_unclear(is_either & ~is_alike & ~np.isnan(lists.entry(0)), locate)
        if not self.starts_at_second:
            is_shifted &= ~is_either
        is_trimmed = np.isin(tokens - lists.lengths, (0, 1))
        fits = (lists.lengths == mask.lengths) | is_shifted | is_trimmed
        # An attention mask may also be that of a prompt, or number the texts of a packed row.
        if self.meaning is not Meaning.PADDING:
            hint = "Save a 0 or a 1 for each log-probability, or no mask."
            has_others = mask.totals(~np.isin(mask.values, (0, 1))) > 0
            self._refuse(has_others, locate, "holds more than 0 and 1.", hint)
            problem = "is not as long as these log-probabilities."
            self._refuse(~fits & (lists.lengths > 0), locate, problem, hint)
        return is_shifted, fits

    def _refuse_unclear(self, is_unclear: Mask, locate: Locator) -> None:
        problem = "does not show which of these log-probabilities are padding."
        self._refuse(is_unclear, locate, problem, f"{UNPADDED}, and no mask.")

    def _refuse(self, is_bad: Mask, locate: Locator, problem: str, hint: str) -> None:
        if is_bad.any():
            name = self.field.columns[0].name
            raise Fault.OUT_OF_RANGE(f"{name} {problem}", hint, locate(arrays.first(is_bad)))


def unmasked(masks: Sequence[TokenMask], lists: Lists, block: Block, locate: Locator) -> Unmasked:
    """Return the entries that every mask leaves in."""
    is_kept, is_masked = np.ones(len(lists.values), bool), np.zeros(block.rows, bool)
    firsts = np.zeros_like(lists.lengths)
    for mask in masks:
        own = mask.laid_on(lists, block, locate)
        is_kept &= own.is_kept
        is_masked |= own.is_masked
        firsts = np.maximum(firsts, own.firsts)
    return Unmasked(is_kept, is_masked, firsts)


def masks_beside(lists: Column, query: Query) -> tuple[TokenMask, ...]:
    """Find the masks of a column of log-probabilities."""
    masks = []
    for column, meaning, _ in masks_in(query, [lists]):
        field = Field((column,), numeric=True, form=Form.LOG_PROBABILITIES)
        is_beside = column in query.evidence.predictions.head.columns
        starts_at_second = _starts_at_second_token(lists, column) if is_beside else None
        masks.append(TokenMask(field, meaning, starts_at_second))
    return tuple(masks)


def _starts_at_second_token(lists: Column, mask: Column) -> bool | None:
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
