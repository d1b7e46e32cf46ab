"""How an array of predictions lines up with its targets, position by position."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.inputs import Mask


class Layout(NamedTuple):
    """Without `axis`, each element is a position. With it, the classes lie along that axis."""

    axis: int | None = None
    is_soft: bool = False  # the targets have that axis too
    is_shifted: bool = False  # each position predicts the next target

    def scores(self, scores: NDArray[Any]) -> NDArray[Any]:
        """Return a view of the predictions with each position's values along the last axis."""
        moved = scores[..., None] if self.axis is None else np.moveaxis(scores, self.axis, -1)
        return moved[:, :-1] if self.is_shifted else moved

    def targets(self, targets: NDArray[Any], scores: NDArray[Any], place: Place) -> NDArray[Any]:
        """Return a view of the targets that is shaped as `scores` gives the predictions."""
        positions = self._replace(is_shifted=False).scores(scores).shape[:-1]
        moved = (
            np.moveaxis(targets, self.axis, -1)
            if self.is_soft and self.axis
            else targets[..., None]
        )
        if squeezed(positions[1:]) != squeezed(moved.shape[1:-1]):
            raise misfit(scores.shape, targets.shape, place)
        shaped = moved.reshape(*positions, moved.shape[-1])
        return shaped[:, 1:] if self.is_shifted else shaped


def unpadded(mask: NDArray[Any], positions: tuple[int, ...]) -> Mask | None:
    """Tell which positions a mask leaves in, or return None if it has another shape.

    A mask of [N, T] holds for all of a step's outputs in [N, T, D].
    """
    if mask.shape[1:] == positions[1 : mask.ndim]:
        shape = mask.shape + (1,) * (len(positions) - mask.ndim)
    elif squeezed(mask.shape[1:]) == squeezed(positions[1:]):
        shape = positions
    else:
        return None
    return np.broadcast_to(mask.reshape(shape) != 0, positions)


def in_each_row(positions: Mask) -> Mask:
    """Tell which rows have any of these positions."""
    return np.asarray(positions.reshape(len(positions), -1).any(axis=1))


def squeezed(shape: Sequence[int]) -> tuple[int, ...]:
    """Return a shape without its axes of length 1."""
    return tuple(length for length in shape if length != 1)


def misfit(scores: Sequence[int], targets: Sequence[int], place: Place) -> InputError:
    """Return the refusal of two shapes that do not go together."""
    return Fault.WRONG_SHAPE(
        f"the predictions have the shape {tuple(scores)}, and the targets {tuple(targets)}.",
        "They must be equal or, for class scores, the predictions have one more axis. The first "
        "axis is the rows, and shapes are never broadcast.",
        place,
    )


def layout_of(
    scores: tuple[int, ...], targets: tuple[int, ...], given: int | None, place: Place
) -> Layout:
    """Find the axis of the classes from the two shapes, or check the one that is `given`."""
    rank, wanted = len(scores), squeezed(targets[1:])
    fitting = [i for i in range(1, rank) if squeezed(scores[1:i] + scores[i + 1 :]) == wanted]
    are_equal = scores[1:] == targets[1:]
    if not (fitting or are_equal):
        raise misfit(scores, targets, place)
    if given is not None:
        if not -rank < given < rank or not (given % rank in fitting or are_equal):
            problem = (
                f"--class-axis {given} does not fit the predictions {scores} "
                f"and the targets {targets}."
            )
            raise Fault.BAD_OPTION(problem, "", place)
        return Layout(given % rank, is_soft=given % rank not in fitting)
    if len(fitting) == 1 and not are_equal:
        return Layout(fitting[0])
    problem = f"the predictions {scores} and the targets {targets} do not show the classes' axis."
    choices = listed(map(str, fitting or range(1, rank)))
    hint = f"Give it with --class-axis N, one of: {choices}. The rows' is 0."
    if squeezed(scores[1:]) == wanted:
        hint += " One score for each element needs --loss bce, or an axis of length 1."
    raise Fault.WRONG_SHAPE(problem, hint, place)
