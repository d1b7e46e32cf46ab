"""Predictions that are a whole distribution of one number a row."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from losscli.core.inputs import Floats, Functional, Inputs
from losscli.losses.steps import Step


class Distances(NamedTuple):
    """Mean absolute differences on each row, for independent draws X and X' of its distribution."""

    to_target: Floats  # E|X - target|
    between_draws: Floats  # E|X - X'|


class Distributions(Inputs, ABC):
    """Inputs whose row of `predictions` describes a distribution. A subclass says how."""

    @abstractmethod
    def means(self) -> Floats:
        """Return each row's mean."""

    @abstractmethod
    def quantiles(self, levels: Sequence[float]) -> Floats:
        """Return each row's quantiles, a column a level."""

    @abstractmethod
    def distances(self, is_fair: bool) -> Distances:
        """Return the distances. If they are estimated, a fair estimate has no bias."""

    @abstractmethod
    def distance_steps(self, is_fair: bool) -> Iterator[Step]:
        """Work out the first row's distances by hand."""

    def points(self, functional: Functional | None) -> Inputs:
        """Return the medians for a loss that they minimise, and else the means."""
        is_median = functional is Functional.MEDIAN
        predictions = self.quantiles([0.5]) if is_median else self.means()[:, None]
        return Inputs(predictions, self.targets, self.names)
