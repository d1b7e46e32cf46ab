"""The families of losses on classes. Each does its shared work, so a member is one formula."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from losscli.core import kinds
from losscli.core.inputs import Floats, Inputs
from losscli.losses.base import TENTHS, Domain, Loss, labels_of, mean_of, read_only
from losscli.losses.classes.distributions import Classes, Probabilities
from losscli.losses.steps import GRADIENT, Step, Term, derived, fill, given, joined, listing

HARD_TARGETS = Domain("class labels or one-hot, not soft", lambda t: (t == 0) | (t == 1))
LARGEST_SAFE_EXPONENT = 600  # exp overflows at 709, and a sum of many sooner


class ScoreLoss(Loss):
    """A loss of raw class scores and the true class. One column of scores is the binary case."""

    kind = kinds.RAW_SCORES
    target_domain = HARD_TARGETS

    @abstractmethod
    def per_sample(self, scores: Floats, target: Classes) -> Floats:
        """Return the loss of each row of scores."""

    def evaluate(self, inputs: Inputs) -> Floats:
        return self.per_sample(read_only(inputs.predictions), Classes.of(inputs))

    def derivative(self, scores: Floats, target: Classes) -> Floats:
        """Return the derivative of each row's loss by each of its scores."""
        raise NotImplementedError

    def gradient(self, inputs: Inputs) -> Floats:
        return self.derivative(read_only(inputs.predictions), Classes.of(inputs))

    def good_constants(self, sample: Inputs, weights: Floats) -> Iterator[Floats]:
        """Yield scores that favour the commonest class by up to the margin."""
        shares = mean_of(Classes.of(sample).distribution, weights)
        lead = np.asarray(np.arange(len(shares)) == shares.argmax(), np.float64)
        if sample.predictions.shape[1] == 1:
            lead = np.diff(lead)
        margin = float(self.params.get("margin", 1))
        yield from (step * margin * lead for step in TENTHS)

    def with_constant(self, inputs: Inputs, constant: Floats) -> Inputs:
        return replace(super().with_constant(inputs, constant), logits=True)

    def steps(self, sample: Inputs) -> Iterator[Step]:
        scores = sample.predictions[0]
        yield listing("scores", sample.names[-len(scores) :], scores)
        yield from self.working(sample)

    def working(self, sample: Inputs) -> Iterator[Step]:
        """Go from the scores to the loss."""
        yield _by_formula(self, sample)


class ProbabilityLoss(Loss):
    """A loss of class probabilities. Logits are converted first, exactly once."""

    kind = kinds.PROBABILITIES

    @abstractmethod
    def per_sample(self, predicted: Probabilities, target: Classes) -> Floats:
        """Return the loss of each row of probabilities."""

    def evaluate(self, inputs: Inputs) -> Floats:
        predicted = Probabilities(read_only(inputs.predictions), inputs.logits)
        return self.per_sample(predicted, Classes.of(inputs))

    def derivative(self, predicted: Probabilities, target: Classes) -> Floats:
        """Return the derivative of each row's loss by each class's probability."""
        raise NotImplementedError

    def derivative_by_log(self, predicted: Probabilities, target: Classes) -> Floats:
        """Return the derivative by each ln p, which may be finite where that by p overflows."""
        return predicted.p * self.derivative(predicted, target)

    def gradient(self, inputs: Inputs) -> Floats:
        predicted = Probabilities(read_only(inputs.predictions), inputs.logits)
        target, is_binary = Classes.of(inputs), inputs.predictions.shape[1] == 1
        if inputs.logits:
            by_logit = _through_softmax(self.derivative_by_log(predicted, target), predicted.p)
            return by_logit[:, 1:] if is_binary else by_logit
        by_probability = self.derivative(predicted, target)
        return np.diff(by_probability) if is_binary else by_probability

    def good_constants(self, sample: Inputs, weights: Floats) -> Iterator[Floats]:
        """Yield probabilities between even ones and the classes' shares."""
        shares = mean_of(Classes.of(sample).distribution, weights)
        even = 1 / len(shares)
        shares = shares[-sample.predictions.shape[1] :]  # one column is of the second class
        yield from (even + step * (shares - even) for step in TENTHS)

    def steps(self, sample: Inputs) -> Iterator[Step]:
        predicted = Probabilities(sample.predictions, sample.logits)
        yield class_scores(sample)
        if sample.logits:
            yield from _softmax_steps(sample.names, predicted.scores[0])
        yield from self.working(sample, predicted, Classes.of(sample))

    def working(self, sample: Inputs, predicted: Probabilities, target: Classes) -> Iterator[Step]:
        """Go from the probabilities to the loss."""
        yield _by_formula(self, sample)

    def derivative_step(self, sample: Inputs, predicted: Probabilities, target: Classes) -> Step:
        """Work out the derivative by each class's probability."""
        slopes = self.derivative(predicted, target)[0]
        return listing(GRADIENT, sample.names, slopes, self.gradient_formula)

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        predicted = Probabilities(sample.predictions, sample.logits)
        step = self.derivative_step(sample, predicted, Classes.of(sample))
        values = self.gradient(sample)[0].tolist()
        if len(values) > 1 and not sample.logits:
            yield step
            return
        yield replace(step, name="slope by each probability")
        p, slopes = predicted.p[0], np.array([term.value for term in step.terms])
        if sample.logits:
            mean = derived(p @ slopes)
            formula = "p * (slope - mean)"
            rule = f"{formula} through the softmax, where mean = sum of p * slope = {mean}"
            workings = [
                fill(formula, {"p": derived(share), "slope": derived(slope), "mean": mean})
                for share, slope in zip(p, slopes, strict=True)
            ]
        else:
            rule = "the other class loses what this one gains"
            workings = [fill("yes - no", {"yes": derived(slopes[1]), "no": derived(slopes[0])})]
        terms = map(Term, labels_of(sample), values, workings[-len(values) :])
        yield Step(GRADIENT, list(terms), rule)


def _through_softmax(by_log: Floats, p: Floats) -> Floats:
    """Turn derivatives by each ln p into those by each logit."""
    by_logit: Floats = by_log - p * by_log.sum(axis=1, keepdims=True)
    # They sum to 0, which gives the top class the digits that it loses where its p is near 1.
    top = np.arange(len(p)), p.argmax(axis=1)
    by_logit[top] = 0
    by_logit[top] = -by_logit.sum(axis=1)
    return by_logit


def _by_formula(loss: Loss, sample: Inputs) -> Step:
    return Step("loss", [Term("", float(loss.evaluate(sample)[0]), loss.formula)])


def class_scores(sample: Inputs) -> Step:
    """Show a score for every class, and where the other one comes from if the file has one."""
    name = "scores" if sample.logits else "probabilities"
    other = "a score of 0" if sample.logits else "the rest"
    is_binary = sample.predictions.shape[1] == 1
    rule = f"the file has one, so the other class gets {other}" if is_binary else ""
    scores = Probabilities(sample.predictions, sample.logits).scores[0]
    return listing(name, sample.names, scores, rule)


def _softmax_steps(names: tuple[str, ...], scores: Floats) -> Iterator[Step]:
    top, written = scores.max(), list(map(given, scores))
    lowest = scores[np.isfinite(scores)].min(initial=0)
    if top > LARGEST_SAFE_EXPONENT or (top < 0 and lowest < -LARGEST_SAFE_EXPONENT):
        scores = np.where(scores == top, 0, scores - top)
        workings = [fill("z - top", {"z": z, "top": given(top)}) for z in written]
        terms = list(map(Term, names, scores.tolist(), workings))
        yield Step("less the largest score", terms, "this avoids overflow, and changes nothing")
        written = [f"{z:.10g}" for z in scores]  # without the subtraction's rounding
    powers = np.exp(scores)
    total = float(powers.sum())
    yield Step(
        "exponentiated", list(map(Term, names, powers.tolist(), map("exp({})".format, written)))
    )
    shares = [f"{derived(power)} / {derived(total)}" for power in powers]
    yield Step(
        "normalised",
        list(map(Term, names, (powers / total).tolist(), shares)),
        f"divide by their sum, {joined(powers)} = {derived(total)}",
    )
