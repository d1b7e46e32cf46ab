"""A residual loss as plain functions, for `shape` to draw and `fit` to minimise."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np

from losscli.core.errors import Fault, listed
from losscli.core.inputs import Floats
from losscli.core.records import record
from losscli.losses import plugins, registry
from losscli.losses.base import Loss
from losscli.losses.numbers.numeric import MEstimator, ResidualLoss
from losscli.stats.properties import SIZES, Properties, derivative, properties_of


@record
class Profile:
    """Its functions hold a plug-in to account for its faults."""

    loss: ResidualLoss

    @classmethod
    def of(cls, loss: Loss, command: str) -> Self:
        if not isinstance(loss, ResidualLoss):
            names = [d.name for d in registry.declarations() if issubclass(d, ResidualLoss)]
            raise Fault.BAD_LOSS(
                f"{command} needs a loss of the residual alone, and {loss.name} is not one.",
                f"These are: {listed(names, 30)}.",
            )
        return cls(loss)

    @property
    def unit(self) -> float:
        """The size of residual around which the loss is likely to change its ways."""
        if isinstance(self.loss, MEstimator):
            return self.loss.threshold
        with plugins.running(self.loss):
            return next((knot for knot in self.loss.knots if knot > 0), 1.0)

    @property
    def has_own_slope(self) -> bool:
        return type(self.loss).slope is not ResidualLoss.slope

    def value(self, r: Floats) -> Floats:
        return self._call(self.loss.of_residual, r)

    def slope(self, r: Floats, spread: float) -> Floats:
        if self.has_own_slope:
            return self._call(self.loss.slope, r)
        # A step in proportion to a tiny residual would drown in the formula's rounding.
        return derivative(self.value, r, 1e-5 * np.maximum(np.abs(r), spread))

    def weight(self, r: Floats, spread: float) -> Floats:
        """Return slope / r, for residuals that are not 0."""
        return self.slope(r, spread) / r

    def weight_at_zero(self) -> float:
        """Return the weight's limit, which is infinite if it keeps growing on the way there."""
        sides = np.array([-self.unit, self.unit])
        far, near, nearest = (self.weight(sides * x, self.unit).mean() for x in (1e-3, 1e-4, 1e-12))
        if near > 1.01 * far > 0:
            return math.inf
        return float(nearest if self.has_own_slope else near)

    def properties(self) -> Properties:
        near = self.unit * SIZES[SIZES < 10]
        self.require_numbers(self.value, np.concatenate([[0.0], -near, near]))
        return properties_of(self.value, self.unit)

    def require_numbers(self, function: Callable[[Floats], Floats], r: Floats) -> Floats:
        is_nan = np.isnan(values := function(r))
        if is_nan.any():
            raise Fault.BAD_PLUGIN(f"the loss {self.loss.name} gave NaN at r = {r[is_nan][0]:g}.")
        return values

    def _call(self, function: Callable[[Floats], Floats], r: Floats) -> Floats:
        with plugins.running(self.loss):
            values = np.asarray(function(r.copy()), np.float64)
        if values.shape != r.shape:
            problem = f"returned the shape {values.shape}, not {r.shape}"
            raise Fault.BAD_PLUGIN(f"the loss {self.loss.name} {problem}.")
        return values
