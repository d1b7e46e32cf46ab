"""Linear regression under a loss, by iteratively reweighted least squares."""

import math
from enum import Enum, auto
from typing import Protocol

import numpy as np

from losscli.core.inputs import Floats
from losscli.core.records import record
from losscli.stats.linear import Regression, Solution
from losscli.stats.quantile import exact_step

TOLERANCE = 1e-8  # on the change of the fitted values, as a share of the residuals' spread
_HANDOVER = 1e-3  # the same, where a linear programme finishes the work
_COLLAPSE_SLACK = 1e3  # a scale that has just reached rounding leaves some rows a little above it


class Norm(Protocol):
    """What the solver needs of a loss. `spread` is the residuals' size, and never 0."""

    @property
    def follows_scale(self) -> bool:
        """Whether the loss takes its threshold from the residuals."""

    @property
    def quantile(self) -> float | None:
        """The quantile that the loss chooses, if it is straight on both sides of 0."""

    def scale(self, residuals: Floats) -> float: ...

    def weights(self, residuals: Floats, spread: float) -> Floats: ...


class Ending(Enum):
    SETTLED = auto()
    EXACT = auto()  # every row lies on the line
    COLLAPSED = auto()  # most rows do, which leaves the loss no threshold
    UNFINISHED = auto()


@record
class Iterate:
    coefficients: Floats
    scale: float
    spread: float  # the scale or, if that is 0, the mean absolute residual
    change: float | None  # from the iterate before, as a share of that one's spread


@record
class Path:
    """Every iterate, starting with least squares."""

    iterates: list[Iterate]
    ending: Ending


def least_squares(problem: Regression) -> Solution:
    return problem.solve(-problem.target, np.ones(problem.rows))


def minimise(problem: Regression, norm: Norm, start: Floats, max_iterations: int) -> Path:
    tolerance = TOLERANCE if norm.quantile is None else _HANDOVER
    last, residuals = _iterate(problem, norm, start, None)
    iterates, has_settled = [last], False
    while not (ending := _degenerate(problem, norm, last)):
        if has_settled or len(iterates) > max_iterations:
            ending = Ending.SETTLED if has_settled else Ending.UNFINISHED
            break
        solution = problem.solve(residuals, norm.weights(residuals, last.spread))
        least_change = problem.rounding(last.coefficients) / 64
        has_settled = solution.change <= max(tolerance * last.spread, least_change)
        change = solution.change / last.spread
        last, residuals = _iterate(problem, norm, last.coefficients + solution.step, change)
        iterates.append(last)
    if norm.quantile is None or ending is not Ending.SETTLED:
        return Path(iterates, ending)
    step = exact_step(problem, residuals, last.spread, norm.quantile)
    if step is None:
        return Path(iterates, Ending.UNFINISHED)
    change = _root_mean_square(step @ problem.terms) / last.spread
    last, _ = _iterate(problem, norm, last.coefficients + step, change)
    return Path([*iterates, last], ending)


def _iterate(
    problem: Regression, norm: Norm, coefficients: Floats, change: float | None
) -> tuple[Iterate, Floats]:
    residuals = problem.residuals(coefficients)
    scale = norm.scale(residuals)
    if scale > problem.rounding(coefficients):
        return Iterate(coefficients, scale, scale, change), residuals
    return Iterate(coefficients, 0.0, float(np.abs(residuals).mean()), change), residuals


def _degenerate(problem: Regression, norm: Norm, iterate: Iterate) -> Ending | None:
    if iterate.scale:
        return None
    if problem.on_line(iterate.coefficients).all():
        return Ending.EXACT
    return Ending.COLLAPSED if norm.follows_scale else None


def weights_at_zero_scale(problem: Regression, coefficients: Floats) -> Floats:
    """Return the weights' limit as the scale vanishes: 1 on the line, and 0 off it."""
    return problem.on_line(coefficients, _COLLAPSE_SLACK).astype(float)


def residual_deviation(residuals: Floats, terms: int) -> float:
    """Return least squares' estimate of the errors' standard deviation."""
    spare = len(residuals) - terms
    return _root_mean_square(residuals) * math.sqrt(len(residuals) / spare) if spare else math.nan


def robust_deviation(slopes: Floats, curvatures: Floats, terms: int) -> float:
    """Return what takes the place of `residual_deviation` in Huber's H1 standard errors."""
    mean = float(curvatures.mean())
    if not mean > 0:
        return math.nan
    correction = 1 + terms / len(slopes) * float((curvatures / mean).var())
    return correction * residual_deviation(slopes, terms) / mean


def _root_mean_square(values: Floats) -> float:
    largest = float(np.abs(values).max())  # divided out, so that no square overflows or vanishes
    return largest and largest * math.sqrt(np.square(values / largest).mean())
