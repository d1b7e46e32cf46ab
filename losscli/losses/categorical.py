"""The families of losses on classes. Each does its shared work, so a member is one formula."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from losscli.core.inputs import Floats, Inputs, Kind
from losscli.losses.base import Domain, Loss
from losscli.losses.distributions import Classes, Probabilities
from losscli.losses.steps import Step, Term, derived, fill, given, joined, listing

HARD_TARGETS = Domain("0 or 1", lambda t: (t == 0) | (t == 1))
LARGEST_SAFE_EXPONENT = 700


class ScoreLoss(Loss):
    """A loss of raw class scores and the true class. One column of scores is the binary case."""

    kind = Kind.SCORES
    target_domain = HARD_TARGETS

    @abstractmethod
    def per_sample(self, scores: Floats, target: Classes) -> Floats:
        """Return the loss of each row of scores."""

    def evaluate(self, inputs: Inputs) -> Floats:
        return self.per_sample(inputs.predictions, Classes.of(inputs))

    def steps(self, sample: Inputs) -> Iterator[Step]:
        scores = sample.predictions[0]
        yield listing("scores", sample.names[-len(scores) :], scores)
        yield from self.working(sample)

    def working(self, sample: Inputs) -> Iterator[Step]:
        """Go from the scores to the loss."""
        yield _by_formula(self, sample)


class ProbabilityLoss(Loss):
    """A loss of class probabilities. Logits are converted first, exactly once."""

    kind = Kind.PROBABILITIES

    @abstractmethod
    def per_sample(self, predicted: Probabilities, target: Classes) -> Floats:
        """Return the loss of each row of probabilities."""

    def evaluate(self, inputs: Inputs) -> Floats:
        return self.per_sample(Probabilities(inputs.predictions, inputs.logits), Classes.of(inputs))

    def steps(self, sample: Inputs) -> Iterator[Step]:
        predicted = Probabilities(sample.predictions, sample.logits)
        if sample.logits:
            yield from _softmax_steps(sample.names, predicted.scores[0])
        else:
            yield listing("probabilities", sample.names, predicted.p[0])
        yield from self.working(sample, predicted, Classes.of(sample))

    def working(self, sample: Inputs, predicted: Probabilities, target: Classes) -> Iterator[Step]:
        """Go from the probabilities to the loss."""
        yield _by_formula(self, sample)


def _by_formula(loss: Loss, sample: Inputs) -> Step:
    return Step("loss", [Term("", float(loss.evaluate(sample)[0]), loss.formula)])


def _softmax_steps(names: tuple[str, ...], scores: Floats) -> Iterator[Step]:
    yield listing("scores", names, scores)
    top = scores.max()
    if abs(top) > LARGEST_SAFE_EXPONENT:
        shifted = np.where(scores == top, 0, scores - top)
        yield Step(
            "less the largest score, which keeps exp in range and changes no probability",
            [
                Term(name, float(value), fill("z - top", {"z": given(z), "top": given(top)}))
                for name, z, value in zip(names, scores, shifted, strict=True)
            ],
        )
        scores = shifted
    powers = np.exp(scores)
    total = float(powers.sum())
    exponentials = [
        Term(name, float(power), f"exp({given(z)})")
        for name, z, power in zip(names, scores, powers, strict=True)
    ]
    yield Step("exponentiated", exponentials)
    yield Step(
        f"normalised by their sum, {joined(powers)} = {derived(total)}",
        [
            Term(term.label, term.value / total, f"{derived(term.value)} / {derived(total)}")
            for term in exponentials
        ],
    )
