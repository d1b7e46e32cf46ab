"""The ways in which two arrays of one shape mislead: one-hot channels, and 255 for 1."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.fixes import Fix
from losscli.roles.score_sets import SUM_TOLERANCE

WHITE = 255  # in an image of a mask, either the foreground or pixels to leave out
DIVIDE = "If 255 stands for 1, save the mask as mask > 127, or divide it by 255."
_MANY_PIXELS = 50  # which would hardly all miss each other along an axis by chance
_MANY_GREYS = 16  # more than the classes that a model would stray into from two


def refuse_channels(first_rows: Collection[NDArray[Any]], place: Place) -> None:
    """Refuse to score each element alone, where an axis of some array seems to hold classes."""
    for values in first_rows:
        if not (values.min() >= 0 and values.max() <= 1):
            continue
        axes = [axis for axis in range(1, values.ndim) if values.shape[axis] > 1]
        whole = [axis for axis in axes if _sums_to_one(values, axis)]
        found = whole or [axis for axis in axes if _is_exclusive(values, axis)]
        if found:
            raise Fault.WRONG_SHAPE(
                f"the arrays have one shape, and axis {found[0]} seems to hold one-hot classes.",
                "If it does, add --class-axis N, with a channel for the background too. If each "
                "element is a yes or no, save the predictions as predictions[:, None], and add "
                "--class-axis 1.",
                place,
                [Fix.of("--class-axis", str(whole[0]))] if len(whole) == 1 else [],
            )


def refuse_whole_numbers(predicted: NDArray[Any], place: Place) -> None:
    """Refuse labels or levels of grey where probabilities are due, lest they pass for logits."""
    if predicted.min() >= 0 and predicted.max() > 1 and not (predicted % 1 > 0).any():
        raise Fault.OUT_OF_RANGE(
            f"the predictions are whole numbers up to {predicted.max():g}, and not probabilities.",
            f"{DIVIDE} For predicted classes, use dice.",
            place,
        )


def _sums_to_one(values: NDArray[Any], axis: int) -> bool:
    return bool((np.abs(values.sum(axis=axis, dtype=np.float64) - 1) <= SUM_TOLERANCE).all())


def _is_exclusive(values: NDArray[Any], axis: int) -> bool:
    """Tell whether an axis is one-hot, except where the background or padding has no channel."""
    is_on = np.moveaxis(values == 1, axis, -1).reshape(-1, values.shape[axis])
    by_channel = is_on.sum(axis=0)
    return bool(by_channel.sum() - by_channel.max() >= _MANY_PIXELS and is_on.sum(axis=1).max() < 2)


def may_be_void(classes: Collection[float]) -> bool:
    """Tell whether these targets would still have two classes, were 255 left out."""
    others = set(classes) - {WHITE}
    return len(others) > 1 and max(others) < WHITE / 2


def ignored_foreground(place: Place) -> InputError:
    """Return the refusal of --ignore-label 255 on masks that hold only that and 0."""
    return Fault.BAD_OPTION(
        f"--ignore-label {WHITE} leaves only the class 0, so {WHITE} seems to be the foreground.",
        f"Leave the option out. {DIVIDE}",
        place,
    )


def refuse_other_white(true: Collection[int], predicted: Collection[int], place: Place) -> None:
    """Refuse labels where 255 means something on one side that it does not on the other."""
    is_black_and_white = [WHITE in side and set(side) <= {0, WHITE} for side in (true, predicted)]
    if any(is_black_and_white):
        is_unlike = not {*true, *predicted} <= {0, WHITE}
    elif set(true) <= {0, 1}:
        is_unlike = len(predicted) > _MANY_GREYS
    else:
        is_unlike = max(true, default=0) == WHITE and max(predicted, default=0) < WHITE / 2
    if not is_unlike:
        return
    is_void = WHITE in true and may_be_void(true)
    raise Fault.UNCLEAR_CLASS(
        f"the targets hold {listed(map(str, sorted(true)), 5)}, but the predictions hold "
        f"{listed(map(str, sorted(predicted)), 5)}.",
        "If 255 marks pixels to leave out, name it with --ignore-label." if is_void else DIVIDE,
        place,
        [Fix.of("--ignore-label", str(WHITE))] if is_void else [],
    )
