"""Unit deviances of the Tweedie family."""

import math

import numpy as np

from losscli.core.inputs import Floats, Functional
from losscli.losses.base import NON_NEGATIVE, POSITIVE, Domain, mean_of, param
from losscli.losses.numbers.numeric import RegressionLoss
from losscli.losses.numbers.regression import SquaredError, log_ratio
from losscli.losses.registry import register

TWEEDIE_POWERS = Domain("0 or less, or 1 or more", lambda p: (p <= 0) | (p >= 1))


def deviance(mu: Floats, y: Floats, power: float) -> Floats:
    """Return the Tweedie deviance of predicting mu > 0 for y.

    The textbook formula cancels to noise where mu is near y, and where the power is near 1 or 2.
    Written in a = 2 - power and u = ln(y / mu), it has forms that do neither.
    """
    a = np.float64(2 - power)  # whose powers overflow to infinity, where a float's raise
    u = log_ratio(y, mu, y - mu)
    if abs(a) < 0.5:
        closed = (_growth(mu, y, u, a) - mu ** (a - 1) * (y - mu)) / (a - 1)
    else:
        closed = (y * _growth(mu, y, u, a - 1) - mu ** (a - 1) * (y - mu)) / a
    coefficients = [sum(a**i for i in range(n - 1)) / math.factorial(n) for n in range(9, 1, -1)]
    series = mu**a * u * u * np.polyval(coefficients, u)
    half = np.where(np.abs(u) * max(1, abs(a)) < 0.01, series, closed)
    if a > 0:  # only these powers admit y <= 0, where u does not exist
        below = mu**a / a - (y * mu ** (a - 1) / (a - 1) if a > 1 else 0)
        half = np.where(y > 0, half, below)
    return 2 * half


def deviance_slope(mu: Floats, y: Floats, power: float) -> Floats:
    """Return the derivative of the Tweedie deviance by mu."""
    return 2 * (mu - y) / mu**power


def _growth(mu: Floats, y: Floats, u: Floats, exponent: float) -> Floats:
    """Return (y^exponent - mu^exponent) / exponent, which tends to u = ln(y / mu)."""
    if exponent == 0:
        return u
    near = mu**exponent * np.expm1(exponent * u)
    return np.where(np.abs(exponent * u) < 1, near, y**exponent - mu**exponent) / exponent


class _Deviance(RegressionLoss):
    functional = Functional.MEAN

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        return mean_of(targets, weights)


@register
class Poisson(_Deviance):
    """Poisson deviance. It suits counts; torch and Keras report a likelihood instead."""

    name = "poisson"
    formula = "2 * (target * ln(target / prediction) - target + prediction)"
    gradient_formula = "2 * r / prediction"
    prediction_domain = POSITIVE
    target_domain = NON_NEGATIVE
    equivalents = {"sklearn.metrics.mean_poisson_deviance": "poisson"}

    def per_sample(self, prediction: Floats, target: Floats) -> Floats:
        return deviance(prediction, target, 1)

    def derivative(self, prediction: Floats, target: Floats) -> Floats:
        return deviance_slope(prediction, target, 1)

    def row_formula(self, prediction: float, target: float) -> str:
        return self.formula if target else "2 * prediction if target = 0"


@register
class Gamma(_Deviance):
    """Gamma deviance. It suits positive amounts, and depends on relative errors alone."""

    name = "gamma"
    formula = "2 * (ln(prediction / target) + target / prediction - 1)"
    gradient_formula = "2 * r / prediction^2"
    prediction_domain = target_domain = POSITIVE
    equivalents = {"sklearn.metrics.mean_gamma_deviance": "gamma"}

    def per_sample(self, prediction: Floats, target: Floats) -> Floats:
        return deviance(prediction, target, 2)

    def derivative(self, prediction: Floats, target: Floats) -> Floats:
        return deviance_slope(prediction, target, 2)


@register
class Tweedie(_Deviance):
    """Tweedie deviance. Powers 0, 1 and 2 give mse, poisson and gamma."""

    name = "tweedie"
    formula = (
        "2 * (max(target, 0)^(2 - power) / ((1 - power) * (2 - power))"
        " - target * prediction^(1 - power) / (1 - power) + prediction^(2 - power) / (2 - power))"
    )
    gradient_formula = "2 * r / prediction^power"
    equivalents = {"sklearn.metrics.mean_tweedie_deviance": "tweedie:power=0"}

    power: float = param(1.5, "The variance grows as the mean to this power.", TWEEDIE_POWERS)

    @property
    def prediction_domain(self) -> Domain | None:
        return POSITIVE if self.power else None

    @property
    def target_domain(self) -> Domain | None:
        if self.power <= 0:
            return None
        return NON_NEGATIVE if self.power < 2 else POSITIVE

    def per_sample(self, prediction: Floats, target: Floats) -> Floats:
        if self.power == 0:
            return SquaredError().per_sample(prediction, target)
        return deviance(prediction, target, self.power)

    def derivative(self, prediction: Floats, target: Floats) -> Floats:
        return deviance_slope(prediction, target, self.power)

    def row_formula(self, prediction: float, target: float) -> str:
        limits = {0.0: SquaredError(), 1.0: Poisson(), 2.0: Gamma()}
        limit = limits.get(self.power)
        return limit.row_formula(prediction, target) if limit else self.formula
