"""The everyday losses on numbers."""

from typing import ClassVar

import numpy as np

from losscli.core.inputs import Floats, Functional, Inputs
from losscli.losses.base import NON_NEGATIVE, UNIT, Domain, Reduction, mean_of, param
from losscli.losses.numeric import RegressionLoss, ResidualLoss
from losscli.losses.registry import register
from losscli.stats.order import least_quantile

NON_ZERO = Domain("other than 0", lambda x: x != 0)
ABOVE_MINUS_ONE = Domain("above -1", lambda x: x > -1)


def log_ratio(numerator: Floats, denominator: Floats, difference: Floats) -> Floats:
    """Return ln(numerator / denominator), with every digit even where the two nearly agree."""
    relative = difference / denominator
    far = np.log(numerator) - np.log(denominator)
    return np.where(np.abs(relative) < 0.5, np.log1p(relative), far)


@register
class SquaredError(ResidualLoss):
    """Mean squared error. Large errors dominate it."""

    name = "mse"
    aliases = ("l2",)
    formula = "r^2"
    functional = Functional.MEAN
    equivalents = {
        "sklearn.metrics.mean_squared_error": "mse",
        "torch.nn.functional.mse_loss": "mse",
        "keras.losses.MeanSquaredError": "mse",
    }

    def of_residual(self, r: Floats) -> Floats:
        return r * r

    def slope(self, r: Floats) -> Floats:
        return 2 * r

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        return mean_of(targets, weights)


@register
class RootSquaredError(SquaredError):
    """Root mean squared error. It is in the targets' units."""

    name = "rmse"
    reduction = Reduction.ROOT
    per_sample_name = "squared error"
    equivalents = {"sklearn.metrics.root_mean_squared_error": "rmse"}


@register
class AbsoluteError(ResidualLoss):
    """Mean absolute error. Every error counts by its size."""

    name = "mae"
    aliases = ("l1",)
    formula = "|r|"
    functional: ClassVar[Functional | None] = Functional.MEDIAN
    equivalents = {
        "sklearn.metrics.mean_absolute_error": "mae",
        "torch.nn.functional.l1_loss": "mae",
        "keras.losses.MeanAbsoluteError": "mae",
    }

    def of_residual(self, r: Floats) -> Floats:
        return np.abs(r)

    def slope(self, r: Floats) -> Floats:
        return np.sign(r)

    def best_constant(self, targets: Floats, weights: Floats) -> Floats | None:
        return Pinball().best_constant(targets, weights)


@register
class MedianAbsoluteError(AbsoluteError):
    """Median absolute error. It keeps every row's error in memory."""

    name = "median-ae"
    functional = None
    reduction = Reduction.MEDIAN
    per_sample_name = "absolute error"
    equivalents = {"sklearn.metrics.median_absolute_error": "median-ae"}

    def best_constant(self, targets: Floats, weights: Floats) -> None:
        """The targets' median does not minimise it."""


@register
class RelativeError(RegressionLoss):
    """Mean relative error. It is a fraction, where Keras reports a percentage."""

    name = "mape"
    formula = "|r| / |target|"
    target_domain = NON_ZERO
    equivalents = {"sklearn.metrics.mean_absolute_percentage_error": "mape"}

    def per_sample(self, prediction: Floats, target: Floats) -> Floats:
        return np.abs((prediction - target) / target)


@register
class SymmetricRelativeError(RegressionLoss):
    """Symmetric relative error. It is a fraction from 0 to 2, and 0/0 is 0."""

    name = "smape"
    bounds = (0, 2)
    formula = "2 * |r| / (|target| + |prediction|)"

    def per_sample(self, prediction: Floats, target: Floats) -> Floats:
        mean_size = np.abs(target) / 2 + np.abs(prediction) / 2
        return np.abs(prediction - target) / np.where(mean_size > 0, mean_size, 1)

    def row_formula(self, prediction: float, target: float) -> str:
        return self.formula if prediction or target else "|r|"


@register
class SquaredLogError(RegressionLoss):
    """Mean squared log error. It suits targets that span orders of magnitude."""

    name = "msle"
    formula = "(ln(1 + prediction) - ln(1 + target))^2"
    prediction_domain = target_domain = ABOVE_MINUS_ONE
    equivalents = {"sklearn.metrics.mean_squared_log_error": "msle"}

    def per_sample(self, prediction: Floats, target: Floats) -> Floats:
        return log_ratio(1 + prediction, 1 + target, prediction - target) ** 2


@register
class RootSquaredLogError(SquaredLogError):
    """Root mean squared log error."""

    name = "rmsle"
    reduction = Reduction.ROOT
    per_sample_name = "squared log error"
    equivalents = {"sklearn.metrics.root_mean_squared_log_error": "rmsle"}


@register
class LogCosh(ResidualLoss):
    """A smooth absolute error. Near 0, it is half the squared error."""

    name = "log-cosh"
    formula = "ln(cosh(r))"
    equivalents = {"keras.losses.LogCosh": "log-cosh"}

    def of_residual(self, r: Floats) -> Floats:
        # cosh r - 1 = 2 sinh(r/2)^2 keeps small residuals; beyond 20 the curve is a line.
        curved = np.minimum(np.abs(r), 20)
        loss: Floats = np.log1p(2 * np.sinh(curved / 2) ** 2) + (np.abs(r) - curved)
        return loss

    def slope(self, r: Floats) -> Floats:
        return np.tanh(r)


@register
class Pinball(ResidualLoss):
    """Quantile loss. The q-th quantile minimises it."""

    name = "pinball"
    formula = "q * max(-r, 0) + (1 - q) * max(r, 0)"
    functional = Functional.QUANTILE
    equivalents = {
        "sklearn.metrics.mean_pinball_loss": "pinball",
        "utilsforecast.losses.mqloss": "pinball",
    }

    q: float = param(0.5, "The quantile that is predicted, unless the columns' names say.", UNIT)

    def of_residual(self, r: Floats) -> Floats:
        return self.slope(r) * r

    def slope(self, r: Floats) -> Floats:
        return np.where(r < 0, -self.q, 1 - self.q)

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        return np.array([least_quantile(column, weights, self.q) for column in targets.T])

    @property
    def levels_needed(self) -> tuple[float, ...]:
        return (self.q,)

    def levels_of(self, inputs: Inputs) -> Floats | None:
        shape = inputs.predictions.shape
        return np.full(shape, self.q) if shape[1] == 1 else None


@register
class SmoothL1(ResidualLoss):
    """Absolute error, rounded at 0. It is Huber's loss with k = beta, divided by beta."""

    name = "smooth-l1"
    formula = "r^2 / (2 * beta) if |r| <= beta; |r| - beta / 2 if |r| > beta"
    equivalents = {"torch.nn.functional.smooth_l1_loss": "smooth-l1"}

    beta: float = param(1.0, "Half the width of the tip; 0 gives mae.", NON_NEGATIVE)

    @property
    def knots(self) -> tuple[float, ...]:
        return (self.beta,)

    def row_formula(self, prediction: float, target: float) -> str:
        return super().row_formula(prediction, target) if self.beta else AbsoluteError.formula

    def of_residual(self, r: Floats) -> Floats:
        size = np.abs(r)
        return self.slope(size) * (size - np.minimum(size, self.beta) / 2)

    def slope(self, r: Floats) -> Floats:
        return np.clip(r / self.beta, -1, 1) if self.beta else np.sign(r)
