"""Which target column each of several prediction columns is for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from losscli.core.errors import Fault, Place, counted, listed
from losscli.core.fixes import NO_FIX
from losscli.core.inputs import Inputs
from losscli.core.notes import Doubt, Note, Remark
from losscli.roles.affixes import has_names, match_names
from losscli.roles.assignment import Assignment, Roles
from losscli.roles.guard import Rival
from losscli.stats.agreement import cheapest_pairing
from losscli.tables.block import Field
from losscli.tables.selection import choosing

_MOST_SWAPPED = 50  # outputs, as each is compared with every other


class OutputOrder(NamedTuple):
    """For each prediction column, the position of its target column."""

    positions: tuple[int, ...] = ()
    is_assumed: bool = False  # from the columns' order, with no name or option to show it


def pair_outputs(found: Assignment, notes: list[Note], classes: Sequence[str] = ()) -> OutputOrder:
    """Pair the columns by name, or by the names of their `classes`, or else in order."""
    predicted, true, option = found.predictions, found.targets, found.roles.prediction.option
    width = len(predicted.names)
    if width != len(true.names):
        raise Fault.WRONG_SHAPE(
            f"there {'is' if width == 1 else 'are'} {counted(width, 'prediction')} a row, "
            f"but {counted(len(true.names), 'target')}.",
            f"Shapes are never broadcast. Choose the columns with {option} and --target.",
            Place(predicted.columns[0].file),
        )
    pairs = max((match_names(names, true.names) for names in (predicted.names, classes)), key=len)
    if len(pairs) == width:
        return OutputOrder(tuple(pairs.values()))
    is_stated = found.roles.are_stated
    in_order = OutputOrder(tuple(range(width)), is_assumed=width > 1 and not is_stated)
    if width == 1 or not (has_names(predicted.names) or has_names(true.names)):
        return in_order
    if has_names(predicted.names) and has_names(true.names) and (pairs or not is_stated):
        raise Fault.UNCLEAR_COLUMN(
            f"the predictions ({listed(predicted.names)}) and the targets ({listed(true.names)}) "
            "do not match by name.",
            f"Rename them or, if no name is shared, list both in the same order with {option} "
            "and --target.",
        )
    message = f"Columns were paired in order: {_mapping(predicted, true, in_order.positions)}."
    if is_stated:
        notes.append(Remark.COLUMNS_BY_POSITION(message))
    else:
        fix = choosing(option, predicted.columns) + choosing("--target", true.columns)
        notes.append(Doubt.COLUMNS_BY_POSITION(message, fix))
    return in_order


def swapped_outputs(sample: Inputs, predicted: Field, true: Field, roles: Roles) -> Iterator[Rival]:
    """Yield the pairing that fits best, as a rival to that by position."""
    option = roles.prediction.option
    predictions, targets = sample.predictions, sample.targets
    width = targets.shape[1]
    if width > _MOST_SWAPPED:
        return
    # In units of each target's spread, so that small outputs count as much as large ones.
    spreads = targets.std(axis=0)
    spreads[spreads == 0] = 1
    errors = np.abs(predictions[:, :, None] - targets[:, None, :]) / spreads
    own = np.arange(width)
    best = cheapest_pairing(errors.mean(axis=0))
    moved = own[best != own]
    if not len(moved):
        return
    if len(true.columns) == width and not roles.target.is_stated:
        fix = choosing("--target", [true.columns[i] for i in best])
    elif len(predicted.columns) == width and not roles.prediction.is_stated:
        fix = choosing(option, [predicted.columns[i] for i in best.argsort()])
    else:
        fix = NO_FIX  # a cell's entries cannot be listed, nor an option be given twice
    refusal = Fault.UNCLEAR_COLUMN(
        "no names pair the outputs, and they fit far better as "
        f"{_mapping(predicted, true, best.tolist())} than in order.",
        f"List them in the same order with {option} and --target.",
        Place(predicted.columns[0].file),
        [fix],
    )
    as_read, swapped = (errors[:, moved, order[moved]].mean(axis=1) for order in (own, best))
    yield Rival(as_read, swapped, refusal)


def _mapping(predicted: Field, true: Field, positions: Sequence[int]) -> str:
    left, right = (
        [name or f"@{i}" for i, name in enumerate(f.names, 1)] for f in (predicted, true)
    )
    return listed(f"{name}={right[i]}" for name, i in zip(left, positions, strict=True))
