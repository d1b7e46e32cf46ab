"""Entropy in the shape of a loss, so that it streams like one. It needs no target."""

from dataclasses import dataclass

import numpy as np

from losscli.core.inputs import Floats
from losscli.losses.categorical import ProbabilityLoss
from losscli.losses.distributions import Classes, Probabilities


@dataclass(frozen=True)
class Entropy(ProbabilityLoss):
    """The surprise that the model expects."""

    name = "entropy"
    formula = "-sum over classes of p * ln(p)"

    nats_per_unit: float = 1.0

    def per_sample(self, predicted: Probabilities, target: Classes) -> Floats:
        log = predicted.log()
        return -Classes(np.exp(log), target.count).expect(log) / self.nats_per_unit
