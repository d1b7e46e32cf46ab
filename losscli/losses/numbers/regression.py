"""The everyday losses on numbers."""

from typing import ClassVar

import numpy as np

from losscli.core.inputs import Floats, Functional, Inputs, Mask
from losscli.losses.base import NON_NEGATIVE, UNIT, Domain, Reduction, mean_of, param
from losscli.losses.numbers.numeric import RegressionLoss, ResidualLoss
from losscli.losses.registry import register
from losscli.stats.order import least_quantile

NON_ZERO = Domain("other than 0", lambda x: x != 0)
ABOVE_MINUS_ONE = Domain("above -1", lambda x: x > -1)


def log_ratio(numerator: Floats, denominator: Floats, difference: Floats) -> Floats:
    """Return ln(numerator / denominator), with every digit even where the two nearly agree."""
    relative = difference / denominator
    far = np.log(numerator) - np.log(denominator)
    return np.where(np.abs(relative) < 0.5, np.log1p(relative), far)


def has_exact_prediction(inputs: Inputs) -> Mask:
    """Tell which rows have a residual of 0, where an absolute error has its kink."""
    return np.asarray((inputs.predictions == inputs.targets).any(axis=1))


def pinball_slopes(r: Floats, levels: Floats | float) -> Floats:
    """Return the derivative of the pinball loss. At the kink it is 0, as for torch's relu."""
    return np.select([r < 0, r > 0], [-levels, 1 - levels], 0.0)


@register
class SquaredError(ResidualLoss):
    """Mean squared error. Large errors dominate it."""

    name = "mse"
    aliases = ("l2",)
    formula = "r^2"
    gradient_formula = "2 * r"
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
    gradient_formula = "sign(r)"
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

    def kinks(self, inputs: Inputs) -> Mask:
        return has_exact_prediction(inputs)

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
    gradient_formula = "sign(r) / |target|"
    target_domain = NON_ZERO
    equivalents = {"sklearn.metrics.mean_absolute_percentage_error": "mape"}
    differences = {
        "sklearn.metrics.mean_absolute_percentage_error": "Keras gives 100 times this value."
    }

    def per_sample(self, prediction: Floats, target: Floats) -> Floats:
        return np.abs((prediction - target) / target)

    def derivative(self, prediction: Floats, target: Floats) -> Floats:
        return np.asarray(np.sign(prediction - target) / np.abs(target))

    def kinks(self, inputs: Inputs) -> Mask:
        return has_exact_prediction(inputs)


@register
class SymmetricRelativeError(RegressionLoss):
    """Symmetric relative error. It is a fraction from 0 to 2, and 0/0 is 0."""

    name = "smape"
    bounds = (0, 2)
    formula = "2 * |r| / (|target| + |prediction|)"
    gradient_formula = (
        "4 * sign(r) * |target| / (|target| + |prediction|)^2 if prediction * target > 0; "
        "0 if prediction * target < 0"
    )

    def per_sample(self, prediction: Floats, target: Floats) -> Floats:
        mean_size = np.abs(target) / 2 + np.abs(prediction) / 2
        return np.abs(prediction - target) / np.where(mean_size > 0, mean_size, 1)

    def row_formula(self, prediction: float, target: float) -> str:
        return self.formula if prediction or target else "|r|"

    def derivative(self, prediction: Floats, target: Floats) -> Floats:
        size = np.abs(target) + np.abs(prediction)
        size = np.where(size > 0, size, 1)
        # 2 where the signs agree, 0 where they differ, and 1 at the kink of a prediction of 0.
        agreement = 1 + np.sign(prediction) * np.sign(target)
        share = np.abs(target) / size
        return np.asarray(2 * agreement * np.sign(prediction - target) * share / size)

    def row_gradient_formula(self, prediction: float, target: float) -> str:
        if not target:
            return "0 if target = 0"
        if not prediction:
            return "2 * sign(r) / |target| if prediction = 0"
        return self.gradient_formula.split("; ")[0 if (prediction > 0) == (target > 0) else 1]

    def kinks(self, inputs: Inputs) -> Mask:
        return np.asarray(has_exact_prediction(inputs) | (inputs.predictions == 0).any(axis=1))


@register
class SquaredLogError(RegressionLoss):
    """Mean squared log error. It suits targets that span orders of magnitude."""

    name = "msle"
    formula = "(ln(1 + prediction) - ln(1 + target))^2"
    gradient_formula = "2 * (ln(1 + prediction) - ln(1 + target)) / (1 + prediction)"
    prediction_domain = target_domain = ABOVE_MINUS_ONE
    equivalents = {"sklearn.metrics.mean_squared_log_error": "msle"}

    def per_sample(self, prediction: Floats, target: Floats) -> Floats:
        return log_ratio(1 + prediction, 1 + target, prediction - target) ** 2

    def derivative(self, prediction: Floats, target: Floats) -> Floats:
        return 2 * log_ratio(1 + prediction, 1 + target, prediction - target) / (1 + prediction)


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
    gradient_formula = "tanh(r)"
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
    gradient_formula = "-q if r < 0; 0 if r = 0; 1 - q if r > 0"
    functional = Functional.QUANTILE
    equivalents = {
        "sklearn.metrics.mean_pinball_loss": "pinball",
        "utilsforecast.losses.mqloss": "pinball",
    }

    q: float = param(0.5, "The quantile that is predicted, unless the columns' names say.", UNIT)

    def of_residual(self, r: Floats) -> Floats:
        return np.where(r < 0, -self.q, 1 - self.q) * r

    def slope(self, r: Floats) -> Floats:
        return pinball_slopes(r, self.q)

    def row_gradient_formula(self, prediction: float, target: float) -> str:
        return self.gradient_formula.split("; ")[int(np.sign(prediction - target)) + 1]

    def kinks(self, inputs: Inputs) -> Mask:
        return has_exact_prediction(inputs)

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
    gradient_formula = "r / beta if |r| <= beta; sign(r) if |r| > beta"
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

    def row_gradient_formula(self, prediction: float, target: float) -> str:
        if not self.beta:
            return AbsoluteError.gradient_formula
        return super().row_gradient_formula(prediction, target)

    def kinks(self, inputs: Inputs) -> Mask:
        return super().kinks(inputs) if self.beta else has_exact_prediction(inputs)
