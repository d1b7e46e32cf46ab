"""What does this loss do to a residual?"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from losscli.core.errors import InputError, Note, listed
from losscli.core.inputs import Floats
from losscli.engine.job import Measure
from losscli.engine.results import Result
from losscli.losses import plugins, registry
from losscli.losses.base import Loss
from losscli.losses.numeric import MEstimator, ResidualLoss, is_automatic
from losscli.stats.properties import SIZES, Properties, derivative, properties_of

QUANTITIES = ("loss", "slope", "weight")
POINTS = 241


@dataclass(frozen=True)
class Point:
    residual: float
    value: float


@dataclass(frozen=True)
class LossShape:
    name: str
    label: str
    spec: str
    params: dict[str, float | str]
    properties: Properties
    points: tuple[Point, ...]


@dataclass(frozen=True)
class Shapes(Result):
    command = "shape"

    of: str
    losses: tuple[LossShape, ...]


@dataclass(frozen=True)
class Profile:
    """A residual loss as plain functions, which hold a plug-in to account for its faults."""

    loss: ResidualLoss

    @classmethod
    def of(cls, loss: Loss, command: str) -> Self:
        if not isinstance(loss, ResidualLoss):
            names = [d.name for d in registry.declarations() if issubclass(d, ResidualLoss)]
            raise InputError(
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
        if (is_nan := np.isnan(values := function(r))).any():
            raise InputError(f"the loss {self.loss.name} gave NaN at r = {r[is_nan][0]:g}.")
        return values

    def _call(self, function: Callable[[Floats], Floats], r: Floats) -> Floats:
        with plugins.running(self.loss):
            values = np.asarray(function(r.copy()), np.float64)
        if values.shape != r.shape:
            problem = f"returned the shape {values.shape}, not {r.shape}"
            raise InputError(f"the loss {self.loss.name} {problem}.")
        return values


def shapes(measures: Sequence[Measure], of: str, limits: Sequence[float]) -> Shapes:
    if of not in QUANTITIES:
        raise InputError(f"--of takes one of: {', '.join(QUANTITIES)}.")
    if len(limits) != 2 or not -1e100 < limits[0] < limits[1] < 1e100:
        raise InputError("--range takes a lower and a higher number, as in --range=-3,3.")
    # Weighted ends, where adding up steps would miss 0 and the round numbers by a hair.
    steps = np.arange(POINTS)
    residuals = (limits[0] * steps[::-1] + limits[1] * steps) / (POINTS - 1)
    residuals[np.abs(residuals) < 1e-12 * (limits[1] - limits[0])] = 0
    with np.errstate(all="ignore"):
        losses = tuple(_shape(measure, of, residuals) for measure in measures)
    return Shapes(of, losses, notes=tuple(_notes(measures)))


def _shape(measure: Measure, of: str, residuals: Floats) -> LossShape:
    profile = Profile.of(measure.loss, "shape")
    functions: dict[str, Callable[[Floats], Floats]] = {
        "loss": profile.value,
        "slope": lambda r: profile.slope(r, profile.unit),
        "weight": lambda r: np.where(r, profile.weight(r, profile.unit), profile.weight_at_zero()),
    }
    properties = profile.properties()
    values = profile.require_numbers(functions[of], residuals) + 0.0
    points = tuple(map(Point, residuals.tolist(), values.tolist()))
    params = measure.loss.params | ({"k": profile.unit} if is_automatic(measure.loss) else {})
    return LossShape(measure.loss.name, measure.label, measure.spec, params, properties, points)


def _notes(measures: Sequence[Measure]) -> Iterator[Note]:
    for measure in measures:
        if figure := measure.loss.per_sample_name:
            message = f"{measure.label} is shown by what it takes from each row: the {figure}."
            yield Note("per-sample-figure", message)
