"""Whether a curve's course bears out which end of it its name, or the lack of one, makes best."""

import numpy as np

from losscli.commands.curve.columns import Metric
from losscli.core.errors import Fault, Place
from losscli.stats.curves import Curve

_CLEAR_FALL = 0.1  # of the first value
_HOW = (
    "Name the column, or the file of a TensorBoard export, for what it holds, such as loss or "
    "val_accuracy."
)


def require_direction(metric: Metric, curve: Curve) -> None:
    """Refuse a series whose name does not say which end is best, if it goes the other way."""
    values, meaning = curve.smooth.y, metric.meaning
    first, last = values[0], values[-1]
    clearly_lower = first - _CLEAR_FALL * abs(first)
    if meaning.is_assumed_loss and last > first:
        # A loss that diverges falls first and then leaves a score's range, or ends in NaN.
        has_exploded = 0 < values.min() < clearly_lower and last > max(2 * first, 1)
        if not has_exploded and np.isfinite(curve.y[-1]):
            problem = "it rises, and no name says whether it is a score or a loss that diverged."
            raise Fault.UNCLEAR_COLUMN(problem, _HOW, _place(metric))
    if meaning.is_assumed_score and last < clearly_lower:
        problem = "it falls as a loss does, so acc in its name may not stand for accuracy."
        raise Fault.UNCLEAR_COLUMN(problem, _HOW, _place(metric))


def _place(metric: Metric) -> Place:
    return Place(metric.column.file, column=metric.column.title)
