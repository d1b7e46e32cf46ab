"""Distributions that are given by samples, such as the members of an ensemble."""

from collections.abc import Iterator, Sequence

import numpy as np

from losscli.core.inputs import Floats
from losscli.losses.forecasts.predictive import Distances, Distributions
from losscli.losses.steps import Step, Term, abridged, derived, fill, given


class Ensembles(Distributions):
    """Each row of `predictions` has two samples or more, in rising order."""

    def means(self) -> Floats:
        return np.asarray(self.predictions.mean(axis=1))

    def quantiles(self, levels: Sequence[float]) -> Floats:
        return np.asarray(np.quantile(self.predictions, levels, axis=1).T)

    def distances(self, is_fair: bool) -> Distances:
        to_target = np.abs(self.predictions - self.targets).mean(axis=1)
        return Distances(to_target, self._sums_over_pairs() / self._pairs(is_fair))

    def distance_steps(self, is_fair: bool) -> Iterator[Step]:
        to_target, between_draws = (float(each[0]) for each in self.distances(is_fair))
        samples, target = self.predictions[0], given(self.targets[0, 0])
        errors = [fill("|x - target|", {"x": given(x), "target": target}) for x in samples]
        term = Term("", to_target, f"({abridged(errors)}) / {len(samples)}")
        yield Step("E|X - target|", [term], "the mean over the samples")
        working = f"{derived(self._sums_over_pairs()[0])} / {self._pairs(is_fair)}"
        rule = f"the mean over all pairs of {'different ' if is_fair else ''}samples"
        yield Step("E|X - X'|", [Term("", between_draws, working)], rule)

    def _sums_over_pairs(self) -> Floats:
        """Sum |x - x'| over all ordered pairs, without going through them.

        The gap between two neighbours lies between every sample below it and every one above.
        """
        count = self.predictions.shape[1]
        below = np.arange(1.0, count)
        return np.asarray(2 * np.diff(self.predictions, axis=1) @ (below * (count - below)))

    def _pairs(self, is_fair: bool) -> int:
        """Count the ordered pairs. The fair estimate pairs no sample with itself."""
        count = int(self.predictions.shape[1])
        return count * (count - 1) if is_fair else count * count
