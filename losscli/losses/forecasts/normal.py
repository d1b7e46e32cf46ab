"""Normal distributions as predictions, and their negative log-likelihood."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from losscli.core.inputs import Floats, Inputs, Mask
from losscli.core.kinds import Kind
from losscli.losses.base import Loss, mean_of
from losscli.losses.forecasts.predictive import Distances, Distributions
from losscli.losses.registry import register
from losscli.losses.steps import GRADIENT, Step, Term, derived, fill, given

NORMALS = Kind("normals", "a normal's mean and standard deviation")

_Z = "(target - mean) / std"
_TO_TARGET = "std * (z * erf(z / sqrt(2)) + sqrt(2 / pi) * exp(-z^2 / 2))"
_BETWEEN_DRAWS = "2 * std / sqrt(pi)"
CRPS_GRADIENT = ("-erf(z / sqrt(2))", "sqrt(2 / pi) * exp(-z^2 / 2) - 1 / sqrt(pi)")
_NLL_GRADIENT = ("-z / std", "(1 - z^2) / std")


class Normals(Distributions):
    """The first column of `predictions` is the mean, and the second the standard deviation."""

    def means(self) -> Floats:
        return self.predictions[:, 0]

    def deviations(self) -> Floats:
        """Return each row's standard deviation."""
        return self.predictions[:, 1]

    def z_scores(self) -> Floats:
        """Return each target's distance from its mean, in standard deviations."""
        return np.asarray((self.targets[:, 0] - self.means()) / self.deviations())

    def quantiles(self, levels: Sequence[float]) -> Floats:
        standard = np.array([NormalDist().inv_cdf(level) for level in levels])
        return np.asarray(self.means()[:, None] + self.deviations()[:, None] * standard)

    def distances(self, is_fair: bool) -> Distances:
        from scipy.special import erf

        std, error = self.deviations(), np.abs(self.targets[:, 0] - self.means())
        # With no deviation z is infinite, which leaves the absolute error.
        z = np.divide(error, std, out=np.full(len(std), np.inf), where=std > 0)
        to_target = error * erf(z / math.sqrt(2)) + std * math.sqrt(2 / math.pi) * np.exp(
            -z * z / 2
        )
        return Distances(to_target, 2 * std / math.sqrt(math.pi))

    def distance_steps(self, is_fair: bool) -> Iterator[Step]:
        to_target, between_draws = (float(each[0]) for each in self.distances(is_fair))
        is_point = self.deviations()[0] == 0
        if not is_point:
            yield self.step("z", _Z, float(self.z_scores()[0]))
        yield self.step("E|X - target|", "|mean - target|" if is_point else _TO_TARGET, to_target)
        yield self.step("E|X - X'|", _BETWEEN_DRAWS, between_draws)

    def step(self, name: str, formula: str, value: float) -> Step:
        """Write out a formula with the first row's numbers."""
        numbers = {
            "mean": given(self.means()[0]),
            "std": given(self.deviations()[0]),
            "target": given(self.targets[0, 0]),
            "z": derived(self.z_scores()[0]),
        }
        return Step(name, [Term("", value, fill(formula, numbers))], formula)

    def gradient_step(self, formulas: tuple[str, str], values: Floats) -> Step:
        """Write out the first row's derivatives by its mean and by its deviation."""
        is_point = self.deviations()[0] == 0  # which has no z to write
        terms = []
        for name, formula, value in zip(("mean", "std"), formulas, values.tolist(), strict=True):
            [term] = self.step(name, formula, value).terms
            terms.append(Term(name, value) if is_point else replace(term, label=name))
        return Step(GRADIENT, terms, by_mean_and_std(formulas))

    def crps_gradient(self) -> Floats:
        """Return the derivatives of each row's CRPS by its mean and by its deviation."""
        from scipy.special import erf

        z = np.where(self.are_exact_points(), 0, self.z_scores())
        by_std = math.sqrt(2 / math.pi) * np.exp(-z * z / 2) - 1 / math.sqrt(math.pi)
        return np.column_stack([-erf(z / math.sqrt(2)), by_std])

    def are_exact_points(self) -> Mask:
        """Tell which rows have no deviation, and the target as their mean."""
        return np.asarray((self.deviations() == 0) & (self.means() == self.targets[:, 0]))


def by_mean_and_std(formulas: tuple[str, str]) -> str:
    """Join the formulas of a normal's two derivatives."""
    return "{} by the mean; {} by std".format(*formulas)


@register
class GaussianNll(Loss):
    """Negative log-likelihood of a normal. It includes its constant, and can be below 0."""

    name = "gaussian-nll"
    bounds = (-math.inf, math.inf)
    kind = NORMALS
    formula = f"ln(2 * pi) / 2 + ln(std) + z^2 / 2; z = {_Z}"
    gradient_formula = by_mean_and_std(_NLL_GRADIENT)

    def evaluate(self, inputs: Inputs) -> Floats:
        assert isinstance(inputs, Normals)
        constant = math.log(2 * math.pi) / 2
        return np.asarray(constant + np.log(inputs.deviations()) + inputs.z_scores() ** 2 / 2)

    def steps(self, sample: Inputs) -> Iterator[Step]:
        assert isinstance(sample, Normals)
        yield sample.step("z", _Z, float(sample.z_scores()[0]))
        yield sample.step("loss", self.formula.partition(";")[0], float(self.evaluate(sample)[0]))

    def gradient(self, inputs: Inputs) -> Floats:
        assert isinstance(inputs, Normals)
        z, std = inputs.z_scores(), inputs.deviations()
        return np.column_stack([-z / std, (1 - z * z) / std])

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        assert isinstance(sample, Normals)
        yield sample.gradient_step(_NLL_GRADIENT, self.gradient(sample)[0])

    def good_constants(self, sample: Inputs, weights: Floats) -> Iterator[Floats]:
        """Yield the targets' own normal.

        It is not given as the best constant, as skill is a ratio, and one of these losses would
        change with the target's units.
        """
        mean = mean_of(sample.targets, weights)
        variance = mean_of((sample.targets - mean) ** 2, weights)
        if variance[0] > 0:
            yield np.append(mean, np.sqrt(variance))
