"""Runs that have no model or no truth in them, though every row can be scored."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from losscli.core.errors import Fault, Place, listed
from losscli.core.inputs import Floats, Inputs
from losscli.core.names import label_key
from losscli.core.notes import Note, Remark
from losscli.core.system import shell_quoted
from losscli.tasks.base import Task

_FEWEST_ROWS = 3  # fewer may well all be negative, or all be right


@dataclass
class Presence:
    """What some inputs of one task showed. It adds up over blocks."""

    rows: int
    has_model: bool  # some prediction is not its target
    has_truth: bool  # some target is not -1

    @classmethod
    def of(cls, inputs: Inputs) -> Self:
        """Look at the first rows, and at the others only if those show nothing."""
        both = inputs.take(slice(0, _FEWEST_ROWS)), inputs
        return cls(
            rows=len(inputs.targets),
            has_model=not all(map(_repeats_targets, both)),
            has_truth=not all(map(_are_hidden, both)),
        )

    def audit(self, task: Task, is_filtered: bool) -> Iterator[Note]:
        """Refuse the targets given as the predictions, and the hidden labels of a test split."""
        if task.targets is None or self.rows < _FEWEST_ROWS:
            return
        if not (self.has_model or all(role.is_named for role in task.roles)):
            columns = listed((column.title for column in task.predictions.columns), 3)
            raise Fault.UNCLEAR_COLUMN(
                f"the prediction ({columns}) equals the targets on every row, and no name shows "
                "it to be a model's.",
                "Is it the right file? If the model is that good, name the columns with "
                f"{task.roles.prediction.option} and --target.",
                Place(task.file),
            )
        if not self.has_truth and is_filtered:
            yield Remark.HIDDEN_LABELS("Every target that --where keeps is -1.")
        elif not self.has_truth:
            raise Fault.NO_ROWS(
                "every target is -1, as the hidden labels of a test split are.",
                "Give the real targets. If these are real, choose them with "
                f"--where {shell_quoted(task.targets.columns[0].option + '=-1')}.",
                task.targets.place,
            )


def _repeats_targets(inputs: Inputs) -> bool:
    """Tell whether the predictions are the targets, as they are, in float32 or one-hot."""
    predictions, targets = inputs.predictions, inputs.targets
    if np.array_equal(predictions, targets):
        return True
    if predictions.shape == targets.shape:
        return _is_float32_of(predictions, targets) or _is_float32_of(targets, predictions)
    if predictions.ndim == 2 and targets.ndim == 1:
        if predictions[0, 0] not in (0, 1):  # spares a pass over a whole vocabulary
            return False
        return np.array_equal(predictions, targets[:, None] == np.arange(predictions.shape[1]))
    return False


def _is_float32_of(copy: Floats, original: Floats) -> bool:
    """Tell whether some numbers are others in float32, stored as such or written as text."""
    rounded = original.astype(np.float32)
    if copy.dtype.kind != "f" or not np.array_equal(copy.astype(np.float32), rounded):
        return False
    return np.array_equal(copy, rounded) or np.array_equal(copy, rounded.astype(str).astype(float))


def _are_hidden(inputs: Inputs) -> bool:
    """Tell whether every target is -1."""
    if inputs.predictions.ndim == 1:
        return all(label_key(inputs.names[code]) == "-1" for code in np.unique(inputs.targets))
    is_negative_class = len(inputs.names) == 2 and label_key(inputs.names[0]) == "-1"
    return bool((inputs.targets == (0 if is_negative_class else -1)).all())
