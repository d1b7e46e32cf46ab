"""The continuous ranked probability score of any distribution."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from losscli.core import kinds
from losscli.core.inputs import Floats, Inputs, Mask
from losscli.losses.base import Loss, param
from losscli.losses.forecasts.normal import CRPS_GRADIENT, Normals, by_mean_and_std
from losscli.losses.forecasts.predictive import Distances, Distributions
from losscli.losses.registry import register
from losscli.losses.steps import Step, Term, derived


@register
class Crps(Loss):
    """Continuous ranked probability score. It is in the target's units, and is mae for a point."""

    name = "crps"
    kind = kinds.DISTRIBUTIONS
    formula = "E|X - target| - E|X - X'| / 2, for independent draws X and X' of the prediction"
    gradient_formula = (
        f"{by_mean_and_std(CRPS_GRADIENT)}; for a normal, with z = (target - mean) / std"
    )

    estimator: Literal["plain", "fair"] = param(
        "plain",
        "For samples. plain scores them as they are; fair, the distribution that they came from.",
        None,
        words=("plain", "fair"),
    )

    def evaluate(self, inputs: Inputs) -> Floats:
        to_target, between_draws = self._distances(inputs)
        return np.maximum(to_target - between_draws / 2, 0)  # which only rounding could go below

    def steps(self, sample: Inputs) -> Iterator[Step]:
        assert isinstance(sample, Distributions)
        yield from sample.distance_steps(self.estimator == "fair")
        to_target, between_draws = (derived(each[0]) for each in self._distances(sample))
        term = Term("", float(self.evaluate(sample)[0]), f"{to_target} - {between_draws} / 2")
        yield Step("loss", [term], "E|X - target| - E|X - X'| / 2")

    def gradient(self, inputs: Inputs) -> Floats:
        assert isinstance(inputs, Normals)
        return inputs.crps_gradient()

    def kinks(self, inputs: Inputs) -> Mask:
        assert isinstance(inputs, Normals)
        return inputs.are_exact_points()

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        assert isinstance(sample, Normals)
        yield sample.gradient_step(CRPS_GRADIENT, self.gradient(sample)[0])

    def _distances(self, inputs: Inputs) -> Distances:
        if isinstance(inputs, Distributions):
            return inputs.distances(self.estimator == "fair")
        return Distances(*inputs.predictions.T)  # as `with_constant` gives them

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        """Return the targets' own distribution: their values in order, above their shares."""
        order = np.argsort(targets[:, 0])
        return np.vstack([targets[order, 0], weights[order] / weights.sum()])

    def with_constant(self, inputs: Inputs, constant: Floats) -> Inputs:
        values, shares = constant
        centre = values[len(values) // 2]  # which keeps the sums small
        values, targets = values - centre, inputs.targets[:, 0] - centre
        shares_below, sums_below = (np.append(0, x.cumsum()) for x in (shares, shares * values))

        def distances_to(points: Floats) -> Floats:
            below = np.searchsorted(values, points)
            to_lower = points * shares_below[below] - sums_below[below]
            to_higher = sums_below[-1] - sums_below[below] - points * (1 - shares_below[below])
            return np.asarray(to_lower + to_higher)

        between_draws = np.full(len(targets), shares @ distances_to(values))
        distances = np.column_stack([distances_to(targets), between_draws])
        return Inputs(distances, inputs.targets, inputs.names)
