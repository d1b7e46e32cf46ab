"""The losses on class scores that take no logarithm."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from losscli.core.inputs import Floats, Inputs, Mask
from losscli.losses.base import NON_NEGATIVE, POSITIVE, mean_of, param
from losscli.losses.classes.categorical import ProbabilityLoss, ScoreLoss
from losscli.losses.classes.distributions import Classes, Probabilities
from losscli.losses.registry import register
from losscli.losses.steps import (
    GRADIENT,
    Step,
    Term,
    averaged,
    derived,
    fill,
    given,
    joined,
    probability,
)


@register
class Hinge(ScoreLoss):
    """The SVM loss. It charges every wrong class within the margin of the true one."""

    name = "hinge"
    aliases = ("svm",)
    formula = "sum over wrong classes j of max(0, z[j] - z[true] + margin)^power"
    gradient_formula = (
        "power * (z[j] - z[true] + margin)^(power - 1) for a wrong class j within the margin; "
        "0 for any other wrong class; minus the sum of those for the true class"
    )
    equivalents = {
        "sklearn.metrics.hinge_loss": "hinge:over=max",
        "torch.nn.functional.multi_margin_loss": "hinge:over=mean",
        "keras.losses.Hinge (one column)": "hinge",
        "keras.losses.SquaredHinge (one column)": "hinge:power=2",
    }

    margin: float = param(1.0, "The lead that the true class needs.", NON_NEGATIVE)
    over: str = param(
        "sum",
        "Add the wrong classes up, take the worst, or divide their sum by the number of classes.",
        None,
        words=("sum", "max", "mean"),
    )
    power: float = param(1.0, "2 gives the squared hinge.", POSITIVE)

    @property
    def ignores_absent_classes(self) -> bool:
        return self.over != "mean"

    def per_sample(self, scores: Floats, target: Classes) -> Floats:
        charges = self._charges(scores, target)
        combined: Floats = getattr(charges, self.over)(axis=1)
        return combined

    def _charges(self, scores: Floats, target: Classes) -> Floats:
        # fmax: a class masked with -inf is no rival, even to a true class that is masked too.
        return np.fmax(0, self._shortfalls(scores, target)) ** self.power

    def _shortfalls(self, scores: Floats, target: Classes) -> Floats:
        """Return how far the true class's lead over each other one falls short of the margin."""
        if scores.shape[1] == 1:
            lead = np.where(target.index[:, None] == 1, scores, -scores)
        else:
            lead = target.pick(scores)[:, None] - scores
            lead[np.arange(len(lead)), target.index] = np.inf
        return self.margin - lead

    def working(self, sample: Inputs) -> Iterator[Step]:
        target = Classes.of(sample)
        true, scores = int(target.index[0]), sample.predictions[0]
        charges = self._charges(sample.predictions, target)[0].tolist()
        power = "" if self.power == 1 else f"^{given(self.power)}"
        margin = {"margin": given(self.margin)}
        if len(scores) == 1:
            y = "1" if true else "-1"
            working = fill("max(0, margin - y * z)", margin | {"y": y, "z": given(scores[0])})
            rule = f"max(0, margin - y * score){power}, with y = {y} for class {sample.names[true]}"
            yield Step("loss", [Term("", charges[0], working + power)], rule)
            return
        numbers = margin | {"true": given(scores[true])}
        terms = [
            Term(name, charge, fill("max(0, z - true + margin)", numbers | {"z": given(z)}) + power)
            for name, z, charge in zip(sample.names, scores, charges, strict=True)
        ]
        del terms[true], charges[true]
        rule = f"max(0, its score - true score + margin){power}"
        yield Step("each wrong class", terms, rule)
        working = {
            "sum": joined(charges),
            "max": f"max({joined(charges, ', ')})",
            "mean": f"({joined(charges)}) / {len(scores)}",
        }[self.over]
        rule = "divide by the number of classes" if self.over == "mean" else ""
        yield Step(self.over, [Term("", float(self.evaluate(sample)[0]), working)], rule)

    def derivative(self, scores: Floats, target: Classes) -> Floats:
        shortfalls = np.fmax(0, self._shortfalls(scores, target))
        slopes = np.where(shortfalls > 0, self.power * shortfalls ** (self.power - 1), 0)
        slopes *= self._shares(shortfalls)
        if scores.shape[1] == 1:
            return np.where(target.index[:, None] == 1, -slopes, slopes)
        slopes[np.arange(len(slopes)), target.index] = -slopes.sum(axis=1)
        return slopes

    def _shares(self, shortfalls: Floats) -> Floats:
        """Return how much of each class's charge is in the loss. As in torch.amax, ties share."""
        if self.over == "max":
            is_worst = shortfalls == shortfalls.max(axis=1, keepdims=True)
            return np.asarray(is_worst / is_worst.sum(axis=1, keepdims=True))
        return np.full(shortfalls.shape, 1 / shortfalls.shape[1] if self.over == "mean" else 1)

    def kinks(self, inputs: Inputs) -> Mask:
        shortfalls = self._shortfalls(inputs.predictions, Classes.of(inputs))
        shares = self._shares(np.fmax(0, shortfalls))
        is_on_margin = (shortfalls == 0) & (shares > 0) & (self.power <= 1)
        is_tied = (shortfalls > 0) & (shares > 0) & (shares < 1) & (self.over == "max")
        return np.asarray((is_on_margin | is_tied).any(axis=1))

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        target, slopes = Classes.of(sample), self.gradient(sample)[0].tolist()
        true, shortfalls = int(target.index[0]), self._shortfalls(sample.predictions, target)
        shares = self._shares(np.fmax(0, shortfalls))[0]
        terms = list(map(self._slope_term, sample.names, slopes, shortfalls[0], shares))
        push = "1" if self.power == 1 else "power * shortfall^(power - 1)"
        if len(slopes) == 1:
            working = terms[0].working and f"{'-' if true else ''}{terms[0].working}"
            rule = "-y" if self.power == 1 else f"-y * {push}"
            term = replace(terms[0], label="", working=working)
            yield Step(GRADIENT, [term], f"{rule} if the score violates the margin, else 0")
            return
        others = joined(slopes[:true] + slopes[true + 1 :])
        terms[true] = Term(sample.names[true], slopes[true], f"-({others})", "as it is the target")
        which = "the worst class" if self.over == "max" else "each class"
        rule = f"{push} for {which} that violates the margin, and minus their sum for the true one"
        yield Step(GRADIENT, terms, rule)

    def _slope_term(self, name: str, slope: float, shortfall: float, share: float) -> Term:
        """Write out the derivative by one wrong class's score."""
        if shortfall == 0:
            return Term(name, slope, reason="as it lies exactly on the margin")
        if not shortfall > 0:
            return Term(name, slope, reason="as it keeps the margin")
        if not share:
            return Term(name, slope, reason="as another class is worse")
        working = ""
        if self.power != 1:
            numbers = {"power": given(self.power), "shortfall": derived(shortfall)}
            working = fill("power * shortfall^(power - 1)", numbers)
        if share < 1:
            working = f"{working or 1} / {round(1 / share)}"
        return Term(name, slope, working, f"as it violates the margin by {derived(shortfall)}")


@register
class Brier(ProbabilityLoss):
    """Squared probability error."""

    name = "brier"
    formula = "sum over classes of (p - t)^2, halved for two classes"
    gradient_formula = "2 * (p - t) by each probability, halved for two classes"
    equivalents = {"sklearn.metrics.brier_score_loss": "brier"}

    def per_sample(self, predicted: Probabilities, target: Classes) -> Floats:
        total: Floats = self._squares(predicted, target).sum(axis=1)
        return total / 2 if target.count == 2 else total

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        return mean_of(targets, weights)

    def derivative(self, predicted: Probabilities, target: Classes) -> Floats:
        errors = self._errors(predicted, target)
        return errors if target.count == 2 else 2 * errors

    def derivative_step(self, sample: Inputs, predicted: Probabilities, target: Classes) -> Step:
        formula = "p - t" if target.count == 2 else "2 * (p - t)"
        workings = [
            fill(formula, {"p": probability(log_p), "t": derived(t)})
            for log_p, t in zip(predicted.log()[0], target.distribution[0], strict=True)
        ]
        slopes = self.derivative(predicted, target)[0].tolist()
        return Step(GRADIENT, list(map(Term, sample.names, slopes, workings)), formula)

    def _squares(self, predicted: Probabilities, target: Classes) -> Floats:
        return self._errors(predicted, target) ** 2

    def _errors(self, predicted: Probabilities, target: Classes) -> Floats:
        t = target.distribution
        # p - 1 comes from ln p, which still has digits where p has rounded to 1.
        return np.where(t == 1, np.expm1(predicted.log()), predicted.p - t)

    def working(self, sample: Inputs, predicted: Probabilities, target: Classes) -> Iterator[Step]:
        squares = self._squares(predicted, target)[0].tolist()
        pairs = zip(predicted.log()[0], target.distribution[0], strict=True)
        workings = [f"({probability(log_p)} - {derived(t)})^2" for log_p, t in pairs]
        terms = list(map(Term, sample.names, squares, workings))
        yield Step("squared errors", terms, "(probability - target)^2")
        if target.count == 2:
            yield averaged("sum, halved for two classes", squares)
        else:
            yield Step("sum", [Term("", sum(squares), joined(squares))])
