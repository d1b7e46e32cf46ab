"""Cross-entropy and its relatives."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from losscli.core.errors import Note
from losscli.core.inputs import Floats, Inputs, Kind
from losscli.losses.base import NON_NEGATIVE, POSITIVE, UNIT, Domain, param
from losscli.losses.categorical import HARD_TARGETS, ProbabilityLoss
from losscli.losses.distributions import Classes, Probabilities
from losscli.losses.registry import register
from losscli.losses.steps import Step, Term, averaged, derived, fill, given, joined, listing

EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class _Logarithmic(ProbabilityLoss):
    """A loss that takes the log of a probability, and so must say what it does about 0."""

    clip: float = param(
        EPSILON,
        "Raise probabilities to at least this; 0 allows an infinite loss. Not for logits.",
        Domain("from 0 to 0.5", lambda x: (x >= 0) & (x <= 0.5)),
    )

    def _target(self, inputs: Inputs) -> Classes:
        return Classes.of(inputs)

    def _clipped(self, inputs: Inputs) -> Floats:
        too_small = Probabilities(inputs.predictions, from_logits=False).p < self.clip
        return self._target(inputs).expect(too_small)

    def caveats(self, inputs: Inputs) -> Mapping[Note, int]:
        if inputs.logits:
            return {}
        message = f"a probability was clipped, up to {self.clip:.3g}. With clip=0 it is not."
        return {Note("clipped", message): int(np.count_nonzero(self._clipped(inputs)))}

    def _log_of(self, predicted: Probabilities, column: int, log: str = "ln") -> tuple[str, str]:
        """Write out the log of one probability, with the reason if it is not the one given."""
        p = predicted.p[0, column]
        if predicted.from_logits and p == 0:
            return f"{log}(exp({derived(predicted.log()[0, column])}))", "as p is too small to show"
        if not predicted.from_logits and p < self.clip:
            return f"{log}({derived(self.clip)})", f"as {derived(p)} is clipped"
        if 0.999 < p <= 1 and (rest := -np.expm1(predicted.log()[0, column])):
            return f"{log}(1 - {derived(rest)})", ""
        return f"{log}({derived(p)})", ""


@register
class CrossEntropy(_Logarithmic):
    """How surprised the model is by the target. It takes labels, one-hot or soft targets."""

    name = "cross-entropy"
    aliases: ClassVar[tuple[str, ...]] = ("log-loss", "ce")
    formula = "-sum over classes of t * ln(p)"
    equivalents = {
        "sklearn.metrics.log_loss": "cross-entropy",
        "torch.nn.functional.cross_entropy": "cross-entropy",
        "torch.nn.functional.nll_loss": "cross-entropy:clip=0",
        "keras.losses.CategoricalCrossentropy": "cross-entropy:clip=1e-7",
        "lightgbm multi_logloss": "cross-entropy:clip=1e-15",
    }

    smoothing: float = param(0.0, "The share of the target that is spread over all classes.", UNIT)
    base: float | Literal["e"] = param(
        "e",
        "Base of the logarithm: e for nats, 2 for bits.",
        Domain("above 1", lambda x: x > 1),
        words=("e",),
    )

    def per_sample(self, predicted: Probabilities, target: Classes) -> Floats:
        return -target.smoothed(self.smoothing).expect(predicted.log(self.clip)) / self._unit

    @property
    def _unit(self) -> float:
        return 1.0 if self.base == "e" else math.log(self.base)

    @property
    def _log(self) -> str:
        return "ln" if self.base == "e" else f"log{given(self.base)}"

    def _target(self, inputs: Inputs) -> Classes:
        return Classes.of(inputs).smoothed(self.smoothing)

    def working(self, sample: Inputs, predicted: Probabilities, target: Classes) -> Iterator[Step]:
        shares = self._target(sample).distribution[0]
        logs = predicted.log(self.clip)[0] / self._unit
        terms = []
        for column in np.flatnonzero(shares).tolist():
            log, reason = self._log_of(predicted, column, self._log)
            factor = "" if shares[column] == 1 else f"{derived(shares[column])} * "
            value = float(-shares[column] * logs[column])
            terms.append(Term(sample.names[column], value, f"-{factor}{log}", reason))
        if len(terms) == 1:
            yield Step("negative log of the true class", terms)
            return
        values = [term.value for term in terms]
        yield Step("negative log of each class, times its share of the target", terms)
        yield Step("sum", [Term("", sum(values), joined(values))])


@register
class BinaryCrossEntropy(CrossEntropy):
    """Cross-entropy for multi-label data: each column is its own yes/no question."""

    name = "binary-cross-entropy"
    aliases = ("bce",)
    kind = Kind.MULTILABEL
    formula = "mean over columns of -(t * ln(p) + (1 - t) * ln(1 - p))"
    equivalents = {
        "torch.nn.functional.binary_cross_entropy": "bce:clip=3.720075976e-44",
        "torch.nn.functional.binary_cross_entropy_with_logits": "bce",
        "keras.losses.BinaryCrossentropy": "bce:clip=1e-7",
    }

    def evaluate(self, inputs: Inputs) -> Floats:
        return super().evaluate(_questions(inputs)).reshape(inputs.predictions.shape)

    def _clipped(self, inputs: Inputs) -> Floats:
        clipped = super()._clipped(_questions(inputs)).reshape(inputs.predictions.shape)
        by_row: Floats = clipped.sum(axis=1)
        return by_row

    def steps(self, sample: Inputs) -> Iterator[Step]:
        if sample.predictions.shape[1] == 1:
            yield from super().steps(sample)
            return
        questions = _questions(sample)
        p = Probabilities(questions.predictions, sample.logits).p[:, 1]
        t = self._target(questions).distribution[:, 1]
        losses = self.evaluate(sample)[0].tolist()
        yield listing(
            "logits" if sample.logits else "probabilities", sample.names, *sample.predictions
        )
        if sample.logits:
            sigmoids = [fill("1 / (1 + exp(-z))", {"z": given(z)}) for z in sample.predictions[0]]
            yield Step("probabilities", list(map(Term, sample.names, p.tolist(), sigmoids)))
        terms = []
        for column, name in enumerate(sample.names):
            predicted = Probabilities(questions.predictions[[column]], sample.logits)
            parts = [
                (derived(share), *self._log_of(predicted, answer, self._log))
                for answer, share in ((1, t[column]), (0, 1 - t[column]))
                if share
            ]
            working = " + ".join(f"{share} * {log}" for share, log, _ in parts)
            terms.append(Term(name, losses[column], f"-({working})", parts[0][2] or parts[-1][2]))
        yield Step("negative log of the right answer's probability", terms)
        yield averaged("mean over the columns", losses)


def _questions(inputs: Inputs) -> Inputs:
    """Lay every cell out as a binary sample of its own."""
    is_binary = inputs.predictions.shape[1] == 1
    answers = Classes.of(inputs).distribution[:, int(is_binary) :]
    return Inputs(
        inputs.predictions.reshape(-1, 1), answers.reshape(-1, 1), ("no", "yes"), inputs.logits
    )


@register
class KullbackLeibler(CrossEntropy):
    """Kullback-Leibler divergence: cross-entropy less the target's own entropy."""

    name = "kl"
    formula = "sum over classes of t * ln(t / p)"
    equivalents = {
        'torch.nn.functional.kl_div(reduction="batchmean")': "kl:clip=0",
    }

    def per_sample(self, predicted: Probabilities, target: Classes) -> Floats:
        target = target.smoothed(self.smoothing)
        divergence = target.expect(np.log(target.distribution) - predicted.log(self.clip))
        is_rounding = (divergence < 0) & (divergence > -8 * EPSILON)
        return np.where(is_rounding, 0, divergence) / self._unit

    def working(self, sample: Inputs, predicted: Probabilities, target: Classes) -> Iterator[Step]:
        *earlier, cross_entropy = super().working(sample, predicted, target)
        yield from (*earlier, cross_entropy)
        target = self._target(sample)
        entropy = float(-target.expect(np.log(target.distribution))[0] / self._unit)
        shares = [derived(t) for t in target.distribution[0] if t]
        parts = [f"{t} * {self._log}({t})" for t in shares]
        working = f"-({' + '.join(parts)})" if len(parts) <= 8 else f"-sum of t * {self._log}(t)"
        yield Step("the target's entropy", [Term("", entropy, working)])
        working = f"{derived(cross_entropy.terms[0].value)} - {derived(entropy)}"
        yield Step("difference", [Term("", float(self.evaluate(sample)[0]), working)])


@register
class Focal(_Logarithmic):
    """Cross-entropy that all but ignores the rows that the model already gets right."""

    name = "focal"
    formula = "-alpha * (1 - p[true])^gamma * ln(p[true])"
    target_domain = HARD_TARGETS
    equivalents = {"keras.losses.CategoricalFocalCrossentropy": "focal:clip=1e-7,alpha=0.25"}

    gamma: float = param(2.0, "How fast easy rows fade; 0 gives cross-entropy.", NON_NEGATIVE)
    alpha: float = param(1.0, "A factor on every row.", POSITIVE)

    def per_sample(self, predicted: Probabilities, target: Classes) -> Floats:
        log_p = target.pick(predicted.log(self.clip))
        return -self.alpha * (-np.expm1(log_p)) ** self.gamma * log_p

    def working(self, sample: Inputs, predicted: Probabilities, target: Classes) -> Iterator[Step]:
        true = int(target.index[0])
        log, reason = self._log_of(predicted, true)
        doubt = derived(-np.expm1(predicted.log(self.clip)[0, true]))
        working = f"-{given(self.alpha)} * {doubt}^{given(self.gamma)} * {log}"
        term = Term(sample.names[true], float(self.evaluate(sample)[0]), working, reason)
        yield Step(f"loss of the true class, where 1 - p = {doubt}", [term])
