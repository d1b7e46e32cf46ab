"""The scores that set the errors on numbers against the targets' own size or spread."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from losscli.core import kinds
from losscli.core.inputs import Floats, Inputs, Integers
from losscli.losses.metric import Figures, Metric, Retained
from losscli.losses.registry import register
from losscli.stats.moments import Groups, Moments


class _Relative(Metric):
    """Several outputs are scored one by one, and averaged."""

    kind = kinds.NUMBERS

    @abstractmethod
    def series(self, r: Floats, target: Floats) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def of_moments(self, errors: Moments, targets: Moments) -> Floats: ...

    @abstractmethod
    def slopes(self, inputs: Inputs, errors: Moments, targets: Moments, at: Integers) -> Floats:
        """Return each output's influences, times the group's weight. `at` has the rows' groups."""

    def influences(
        self, summary: tuple[Moments, Moments], like: Inputs, rows: Sequence[Retained]
    ) -> Floats:
        total = summary[0].weight[:, 0]
        return np.concatenate(
            [self.slopes(x.kept, *summary, x.groups).mean(axis=1) / total[x.groups] for x in rows]
        )

    def summarise(
        self, inputs: Inputs, weights: Floats | None, groups: Groups
    ) -> tuple[Moments, ...]:
        series = self.series(inputs.predictions - inputs.targets, inputs.targets)
        return tuple(Moments.of(values, weights, groups) for values in series)

    def figures(self, summary: tuple[Moments, Moments], like: Inputs) -> Figures:
        return Figures.of_outputs(self.of_moments(*summary), like.names)


def _divisor(values: Floats) -> Floats:
    return np.where((values > 0) & np.isfinite(values), values, np.nan)


@register
class Determination(_Relative):
    """The share of the targets' variance that is explained. Their mean scores 0."""

    name = "r2"
    formula = "1 - sum of r^2 / sum of (target - mean target)^2"
    instead = "mse"
    needs = "targets that vary"
    bounds = (-math.inf, 1)
    equivalents = {"sklearn.metrics.r2_score": "r2"}

    def series(self, r: Floats, target: Floats) -> tuple[Floats, Floats]:
        return r * r, target

    def of_moments(self, errors: Moments, targets: Moments) -> Floats:
        # Equal values have exactly no spread in `Moments`, even 0.1s.
        return 1 - errors.mean / _divisor(targets.squares / targets.weight)

    def slopes(self, inputs: Inputs, errors: Moments, targets: Moments, at: Integers) -> Floats:
        variance = _divisor(targets.squares / targets.weight)[at]
        squared_errors = (inputs.predictions - inputs.targets) ** 2
        squared_spreads = (inputs.targets - targets.mean[at]) ** 2
        unexplained = errors.mean[at] / variance
        return np.asarray((unexplained * squared_spreads - squared_errors) / variance)


@register
class WeightedRelativeError(_Relative):
    """Total error over total size. Unlike mape, it allows targets of 0."""

    name = "wape"
    aliases = ("wmape",)
    formula = "sum of |r| / sum of |target|"
    instead = "mae"
    needs = "a target other than 0"
    higher_is_better = False
    bounds = (0, math.inf)

    def series(self, r: Floats, target: Floats) -> tuple[Floats, Floats]:
        return np.abs(r), np.abs(target)

    def of_moments(self, errors: Moments, targets: Moments) -> Floats:
        return errors.mean / _divisor(targets.mean)

    def slopes(self, inputs: Inputs, errors: Moments, targets: Moments, at: Integers) -> Floats:
        own_errors, sizes = self.series(inputs.predictions - inputs.targets, inputs.targets)
        return (own_errors - self.of_moments(errors, targets)[at] * sizes) / targets.mean[at]
