"""Cross-entropy and its relatives."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault
from losscli.core.inputs import Floats, Inputs, Mask
from losscli.core.notes import Note, Remark
from losscli.losses.base import (
    UNIT,
    Domain,
    Loss,
    Reduction,
    labels_of,
    mean_of,
    param,
)
from losscli.losses.classes.categorical import LARGEST_SAFE_EXPONENT, ProbabilityLoss
from losscli.losses.classes.distributions import Classes, Probabilities
from losscli.losses.registry import register
from losscli.losses.steps import (
    GRADIENT,
    Step,
    Term,
    abridged,
    averaged,
    derived,
    divided_among,
    fill,
    given,
    joined,
    listing,
    probability,
)

EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class LogarithmicLoss(ProbabilityLoss):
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
        message = f"a probability was clipped to {self.clip:.3g}; clip=0 turns that off."
        return {Remark.CLIPPED(message): int(np.count_nonzero(self._clipped(inputs)))}

    @abstractmethod
    def derivative_by_log(self, predicted: Probabilities, target: Classes) -> Floats: ...

    def derivative(self, predicted: Probabilities, target: Classes) -> Floats:
        by_log, p = self.derivative_by_log(predicted, target), predicted.p
        # Below the clip the loss is flat, as it is behind torch.clamp.
        return np.where((by_log == 0) | (p < self.clip), 0, by_log / p)

    def kinks(self, inputs: Inputs) -> Mask:
        if inputs.logits:
            return super().kinks(inputs)
        is_at_clip = Probabilities(inputs.predictions, from_logits=False).p == self.clip
        return self._target(inputs).expect(is_at_clip) > 0

    def _over_p(self, name: str, slope: float, numerator: float, p: float, unit: str = "") -> Term:
        """Write out a derivative by a probability, from that by its log."""
        if not numerator:
            return Term(name, slope)
        if p < self.clip:
            return Term(name, slope, reason=f"as the loss is flat where {derived(p)} is clipped")
        return Term(name, slope, f"{derived(numerator)} / {derived(p)}{unit}")

    def _log_of(self, log_p: float, from_logits: bool, log: str = "ln") -> tuple[str, str]:
        """Write out the log of one probability, with the reason if it is not the one given."""
        if not from_logits and log_p < np.log(self.clip):
            return f"{log}({derived(self.clip)})", f"as {probability(log_p)} is clipped"
        if -math.inf < log_p < -LARGEST_SAFE_EXPONENT and from_logits:
            return f"{log}(exp({derived(log_p)}))", "as a tiny p is exp(score - ln(sum))"
        return f"{log}({probability(log_p)})", ""


@register
class CrossEntropy(LogarithmicLoss):
    """Surprise at the target. It takes labels, one-hot or soft targets."""

    name = "cross-entropy"
    aliases: ClassVar[tuple[str, ...]] = ("log-loss", "ce", "nll")
    formula = "-sum over classes of t * ln(p)"
    gradient_formula = "p - t by a logit; -t / p by a probability"
    equivalents = {
        "sklearn.metrics.log_loss": "cross-entropy",
        "torch.nn.functional.cross_entropy": "cross-entropy",
        "torch.nn.functional.nll_loss": "cross-entropy:clip=0",
        "keras.losses.CategoricalCrossentropy": "cross-entropy:clip=1e-7",
        "keras.losses.SparseCategoricalCrossentropy": "cross-entropy:clip=1e-7",
        "lightgbm multi_logloss": "cross-entropy:clip=1e-15",
    }
    differences = {
        "sklearn.metrics.log_loss": "It clips float32 at 1.19e-7: add clip=1.1920929e-7.",
        "torch.nn.functional.cross_entropy": (
            "It ignores the label -100: add --ignore-label=-100. With class weights and smoothing, "
            "it weighs each class's term by that class; losscli weighs the row by its true class."
        ),
        "torch.nn.functional.nll_loss": (
            "It ignores the label -100 too. It takes log-probabilities as they are, while "
            "--from logits renormalises them: they agree where a row's probabilities sum to 1."
        ),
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
    def ignores_absent_classes(self) -> bool:
        return not self.smoothing and self.kind == kinds.PROBABILITIES

    def of_tokens(self, log_p: Floats) -> Floats:
        return log_p / -self._unit if self.ignores_absent_classes else super().of_tokens(log_p)

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        classes = 2 if self.kind == kinds.MULTILABEL else max(2, targets.shape[1])
        return (1 - self.smoothing) * mean_of(targets, weights) + self.smoothing / classes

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
        logs, unclipped = predicted.log(self.clip)[0] / self._unit, predicted.log()[0]
        terms = []
        for column in np.flatnonzero(shares).tolist():
            log, reason = self._log_of(unclipped[column], sample.logits, self._log)
            factor = "" if shares[column] == 1 else f"{derived(shares[column])} * "
            value = float(-shares[column] * logs[column])
            terms.append(Term(sample.names[column], value, f"-{factor}{log}", reason))
        if len(terms) == 1:
            yield Step("negative log of the true class", terms)
            return
        values = [term.value for term in terms]
        rule = f"-t * {self._log}(p), where t is its share of the target"
        if self.smoothing:
            smoothing = given(self.smoothing)
            rule += f", smoothed to (1 - {smoothing}) * t + {smoothing} / {target.count}"
        yield Step("negative log of each class", terms, rule)
        yield Step("sum", [Term("", sum(values), joined(values))])

    def derivative_by_log(self, predicted: Probabilities, target: Classes) -> Floats:
        return -target.smoothed(self.smoothing).distribution / self._unit

    @property
    def _per_unit(self) -> str:
        return "" if self.base == "e" else f" / ln({given(self.base)})"

    def derivative_step(self, sample: Inputs, predicted: Probabilities, target: Classes) -> Step:
        slopes, shares = self.derivative(predicted, target)[0], self._target(sample).distribution[0]
        terms = [
            self._over_p(name, float(slope), -t, p, self._per_unit)
            for name, slope, t, p in zip(sample.names, slopes, shares, predicted.p[0], strict=True)
        ]
        return Step(GRADIENT, terms, f"-t / p{self._per_unit}, where t is its share of the target")

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        if not sample.logits:
            yield from super().gradient_steps(sample)
            return
        values, shares = self.gradient(sample)[0].tolist(), self._target(sample).distribution[0]
        logs = Probabilities(sample.predictions, from_logits=True).log()[0]
        total = derived(shares.sum())  # which rounded soft targets may leave short of 1
        formula = "p - t" if total == "1" else f"{total} * (p) - t"
        if self._per_unit:
            formula = f"({formula}){self._per_unit}"
        workings = [
            fill(formula, {"p": probability(log_p), "t": derived(t)})
            for log_p, t in zip(logs, shares, strict=True)
        ]
        terms = map(Term, labels_of(sample), values, workings[-len(values) :])
        squashing = "sigmoid" if len(values) == 1 else "softmax"
        yield Step(GRADIENT, list(terms), f"{formula}, the {squashing} less the target")


@register
class BinaryCrossEntropy(CrossEntropy):
    """Multi-label cross-entropy. Each column is its own yes/no question."""

    name = "binary-cross-entropy"
    aliases = ("bce",)
    kind = kinds.MULTILABEL
    formula = "mean over columns of -(t * ln(p) + (1 - t) * ln(1 - p))"
    gradient_formula = (
        "(p - t) / columns by a logit; ((1 - t) / (1 - p) - t / p) / columns by a probability"
    )
    equivalents = {
        "torch.nn.functional.binary_cross_entropy": "bce:clip=3.720075976e-44",
        "torch.nn.functional.binary_cross_entropy_with_logits": "bce",
        "keras.losses.BinaryCrossentropy": "bce:clip=1e-7",
    }

    def evaluate(self, inputs: Inputs) -> Floats:
        return super().evaluate(_questions(inputs)).reshape(inputs.predictions.shape)

    def gradient(self, inputs: Inputs) -> Floats:
        rows, columns = inputs.predictions.shape
        return super().gradient(_questions(inputs)).reshape(rows, columns) / int(columns)

    def kinks(self, inputs: Inputs) -> Mask:
        by_cell = super().kinks(_questions(inputs)).reshape(inputs.predictions.shape)
        return np.asarray(by_cell.any(axis=1))

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        questions, terms = _questions(sample), []
        for column, label in enumerate(labels_of(sample)):
            *earlier, step = super().gradient_steps(questions.take(slice(column, column + 1)))
            term = replace(step.terms[0], label=label)
            if earlier:  # the slopes by the probabilities of no and of yes
                no, yes = earlier[0].terms
                working = f"{yes.working or 0} + {no.working.removeprefix('-') or 0}"
                term = replace(term, working=working, reason=yes.reason or no.reason)
            terms.append(term)
        rule = step.rule
        if not sample.logits:
            rule = f"-t / p{self._per_unit} + (1 - t) / (1 - p){self._per_unit}"
        yield from divided_among("columns", Step(GRADIENT, terms, rule))

    def _clipped(self, inputs: Inputs) -> Floats:
        clipped = super()._clipped(_questions(inputs)).reshape(inputs.predictions.shape)
        by_row: Floats = clipped.sum(axis=1)
        return by_row

    def steps(self, sample: Inputs) -> Iterator[Step]:
        if sample.predictions.shape[1] == 1:
            yield from super().steps(sample)
            return
        questions = _questions(sample)
        predicted = Probabilities(questions.predictions, sample.logits)
        p, logs = predicted.p[:, 1], predicted.log()
        t = self._target(questions).distribution[:, 1]
        losses = self.evaluate(sample)[0].tolist()
        yield listing(
            "logits" if sample.logits else "probabilities", sample.names, *sample.predictions
        )
        if sample.logits:
            sigmoids = [fill("1 / (1 + exp(-z))", {"z": given(z)}) for z in sample.predictions[0]]
            yield Step("probabilities", list(map(Term, sample.names, p.tolist(), sigmoids)))
        terms = [
            Term(name, loss, *self._answer(share, log_p, sample.logits))
            for name, loss, share, log_p in zip(sample.names, losses, t, logs, strict=True)
        ]
        rule = f"-(t * {self._log}(p) + (1 - t) * {self._log}(1 - p)), where t is its target"
        yield Step("each column", terms, rule)
        yield averaged("mean over the columns", losses)

    def _answer(self, t: float, log_p: Floats, from_logits: bool) -> tuple[str, str]:
        """Write out one column's loss from the logs of its no and its yes, with the reason."""
        no, yes = (self._log_of(each, from_logits, self._log) for each in log_p)
        if log_p.min() > math.log(max(0.001, self.clip)):
            no = f"{self._log}(1 - {probability(log_p[1])})", ""
        parts = [(share, *written) for share, written in ((t, yes), (1 - t, no)) if share]
        working = " + ".join(f"{derived(share)} * {log}" for share, log, _ in parts)
        clipped = "" if from_logits else parts[0][2] or parts[-1][2]
        return f"-({working})", clipped or f"as t = {derived(t)}"


def _questions(inputs: Inputs) -> Inputs:
    """Lay every cell out as a binary sample of its own."""
    is_binary = inputs.predictions.shape[1] == 1
    answers = Classes.of(inputs).distribution[:, int(is_binary) :]
    return Inputs(
        inputs.predictions.reshape(-1, 1), answers.reshape(-1, 1), ("no", "yes"), inputs.logits
    )


@register
class KullbackLeibler(CrossEntropy):
    """KL divergence. Kullback-Leibler is cross-entropy less the target's own entropy."""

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
        working = f"-({abridged([f'{t} * {self._log}({t})' for t in shares])})"
        yield Step(
            "the target's entropy", [Term("", entropy, working)], f"-sum of t * {self._log}(t)"
        )
        working = f"{derived(cross_entropy.terms[0].value)} - {derived(entropy)}"
        yield Step("difference", [Term("", float(self.evaluate(sample)[0]), working)])


@register
class Perplexity(LogarithmicLoss):
    """exp of cross-entropy. A uniform guess among N classes scores N."""

    name = "perplexity"
    aliases = ("ppl",)
    formula = CrossEntropy.formula
    gradient_formula = CrossEntropy.gradient_formula
    reduction = Reduction.EXPONENTIAL
    per_sample_name = "cross-entropy"
    ignores_absent_classes = True

    def per_sample(self, predicted: Probabilities, target: Classes) -> Floats:
        return CrossEntropy(self.clip).per_sample(predicted, target)

    def of_tokens(self, log_p: Floats) -> Floats:
        return -log_p

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        return mean_of(targets, weights)

    def working(self, sample: Inputs, predicted: Probabilities, target: Classes) -> Iterator[Step]:
        return CrossEntropy(self.clip).working(sample, predicted, target)

    def derivative_by_log(self, predicted: Probabilities, target: Classes) -> Floats:
        return CrossEntropy(self.clip).derivative_by_log(predicted, target)

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        return CrossEntropy(self.clip).gradient_steps(sample)


@register
class BitsPerByte(Loss):
    """Bits for a byte of text. Unlike a loss for each token, it compares tokenizers."""

    name = "bits-per-byte"
    aliases = ("bpb",)
    kind = kinds.PROBABILITIES
    ignores_absent_classes = True
    is_per_byte = True
    formula = "-sum over tokens of log2(p[true]) / the text's bytes in UTF-8"

    def of_tokens(self, log_p: Floats) -> Floats:
        return log_p / -math.log(2)

    def evaluate(self, inputs: Inputs) -> Floats:
        raise Fault.BAD_LOSS(
            "bits-per-byte needs token log-probabilities and their text, not class scores.",
            "Save those as token_logprobs and text. For bits a position, use cross-entropy:base=2.",
        )

    def steps(self, sample: Inputs) -> Iterator[Step]:
        yield Step("loss", [Term("", float(self.evaluate(sample)[0]))])


@dataclass(frozen=True)
class Entropy(ProbabilityLoss):
    """The surprise that the model expects. It is shaped as a loss so that it streams like one."""

    name = "entropy"
    formula = "-sum over classes of p * ln(p)"

    nats_per_unit: float = 1.0

    def per_sample(self, predicted: Probabilities, target: Classes) -> Floats:
        log = predicted.log()
        return -Classes(np.exp(log), target.count).expect(log) / self.nats_per_unit
