"""A mask beside arrays, and which of their positions it leaves in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from losscli.core import arrays
from losscli.core.errors import Fault, InputError, Place
from losscli.core.inputs import Mask
from losscli.core.records import record
from losscli.tables.block import Block, Field
from losscli.tasks.arrays.layout import in_each_row, unpadded
from losscli.tasks.masking import RENAME, Meaning, unclear_mask
from losscli.tasks.options import NO_MASK


@record
class ArrayMask:
    """An array of flags, with 0 for a position that is left out."""

    field: Field
    meaning: Meaning
    is_doubtful: bool  # so it is heeded only where it looks like padding on the right

    def left_in(self, block: Block, is_wanted: Mask, is_shifted: bool, ignores: bool) -> Mask:
        """Tell which positions it leaves in, after any shift.

        `is_wanted` has the targets that are not ignored, before the shift, and `ignores` says
        that --ignore-label was given.
        """
        flags, place = block[self.field], block.place(self.field, 0)
        is_real = unpadded(flags, is_wanted.shape)
        shape = is_wanted[:, 1:].shape if is_shifted else is_wanted.shape
        if self.meaning is not Meaning.PADDING:
            self._require_flags(block, flags)
        if is_real is None:
            if flags.all() or (ignores and self.meaning is Meaning.PADDING):
                return np.ones(shape, bool)
            raise _unlike_targets("its shape is not the targets'", place)
        hides_targets = in_each_row(~is_real & is_wanted)
        if self.meaning is Meaning.PADDING:
            # An encoder's may have the shape of a decoder's targets, but ends where they do not.
            is_mixed = hides_targets & in_each_row(~is_real & ~is_wanted)
            if is_mixed.any():
                why = "some targets under its padding are ignored, and some not"
                raise _unlike_targets(why, block.place(self.field, arrays.first(is_mixed)))
            return is_real[:, 1:] & is_real[:, :-1] if is_shifted else is_real
        if self.meaning is Meaning.EITHER and is_shifted:
            self._refuse_token_after_zero(block, is_real, is_wanted)
        if self.is_doubtful:
            is_unclear = hides_targets & ~_is_padded_on_right(flags)
            if is_unclear.any():
                place = block.place(self.field, arrays.first(is_unclear))
                raise unclear_mask(self.field.columns[0], place)
        return is_real[:, 1:] if is_shifted else is_real

    def _require_flags(self, block: Block, flags: NDArray[Any]) -> None:
        has_others = in_each_row((flags != 0) & (flags != 1))
        if has_others.any():
            raise Fault.OUT_OF_RANGE(
                "this mask holds more than 0 and 1.",
                f"Save a 1 for each position to score, or add --mask {NO_MASK}.",
                block.place(self.field, arrays.first(has_others)),
            )

    def _refuse_token_after_zero(self, block: Block, is_real: Mask, is_wanted: Mask) -> None:
        """Refuse a token that padding may have predicted, though it may as well follow a prompt."""
        is_unclear = in_each_row(~is_real[:, :-1] & is_real[:, 1:] & is_wanted[:, 1:])
        if is_unclear.any():
            raise Fault.UNCLEAR_COLUMN(
                "this mask does not show whether the first token after its 0s is to be scored.",
                RENAME,
                block.place(self.field, arrays.first(is_unclear)),
            )


def _is_padded_on_right(flags: NDArray[Any]) -> Mask:
    """Tell which rows are 1s and then 0s along one sequence. An image has no such padding."""
    if flags.ndim != 2:
        return np.zeros(len(flags), bool)
    return np.asarray((flags[:, 0] != 0) & (flags[:, 1:] <= flags[:, :-1]).all(axis=1))


def _unlike_targets(why: str, place: Place) -> InputError:
    return Fault.WRONG_SHAPE(
        f"this mask may not be that of the targets: {why}.",
        "Set the padding among the targets to -100, and add --ignore-label=-100 and "
        f"--mask {NO_MASK}.",
        place,
    )
