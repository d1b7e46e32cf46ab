"""The gradient of a loss that declares none, by central differences."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from losscli.core.inputs import Floats, Inputs, Mask
from losscli.losses.base import Loss

# No one step suits every loss, so they are tried in turn until two neighbours agree.
_STEPS = 10.0 ** np.arange(-4, -15, -1)
_AGREEMENT = 1e-5  # as a share of the steepest slope that was seen
_ROUNDING = 1e-14  # as a share of the loss
_LEAST_BEND = 1e-3  # of a kink, as a share of the steepest slope


class Differences(NamedTuple):
    """Derivatives, which are NaN where no two steps agree, and where they are at a kink."""

    slopes: Floats
    is_kink: Mask


def central_differences(loss: Loss, inputs: Inputs) -> Differences:
    """Differentiate each row's figure by each of its predictions."""
    scales = np.ones(inputs.predictions.shape)
    if not loss.kind.has_classes:  # numbers come in any unit, which the residual hints at
        sizes = np.minimum(np.abs(inputs.predictions), 1)
        sizes = np.maximum(sizes, np.abs(inputs.predictions - inputs.targets))
        scales = np.where(sizes > 0, sizes, 1)

    def along(column: int) -> Differences:
        def figures(values: Floats) -> Floats:
            predictions = inputs.predictions.copy()
            predictions[:, column] = values
            outputs = np.asarray(loss.evaluate(replace(inputs, predictions=predictions)), float)
            return np.asarray(outputs.reshape(len(values), -1).mean(axis=1))

        return _differentiated(figures, inputs.predictions[:, column], scales[:, column])

    slopes, is_kink = zip(*map(along, range(inputs.predictions.shape[1])), strict=True)
    return Differences(np.column_stack(slopes), np.column_stack(is_kink))


def _differentiated(function: Callable[[Floats], Floats], x: Floats, scale: Floats) -> Differences:
    """Differentiate an elementwise function. A class that is masked with -inf has no slope."""
    centre = function(x)
    slopes, is_kink = np.where(x == -np.inf, 0, np.nan), np.zeros(len(x), bool)
    last_slope = last_bend = steepest = np.full(len(x), np.nan)
    for share in _STEPS:
        step = (x + np.maximum(share * scale, np.spacing(np.abs(x)))) - x  # as it is after rounding
        ahead, behind = (function(x + step) - centre) / step, (centre - function(x - step)) / step
        slope, bend = (ahead + behind) / 2, np.abs(ahead - behind)
        steepness = np.abs(ahead) + np.abs(behind)
        steepest = np.fmax(steepest, np.where(np.isfinite(steepness), steepness, np.nan))
        noise = _ROUNDING * np.abs(centre) / step
        agrees = np.isnan(slopes) & (np.abs(slope - last_slope) <= _AGREEMENT * steepest + noise)
        slopes[agrees] = slope[agrees]
        # On a smooth curve, the slopes of the two sides draw together as the step shrinks.
        is_kink |= agrees & (bend > last_bend / 2) & (bend > _LEAST_BEND * steepest + noise)
        if not np.isnan(slopes).any():
            break
        last_slope, last_bend = slope, bend
    return Differences(slopes, is_kink)
