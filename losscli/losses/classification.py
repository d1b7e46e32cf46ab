"""The losses on class scores that take no logarithm."""

from collections.abc import Iterator

import numpy as np

from losscli.core.inputs import Floats, Inputs
from losscli.losses.base import NON_NEGATIVE, POSITIVE, mean_of, param
from losscli.losses.categorical import ProbabilityLoss, ScoreLoss
from losscli.losses.distributions import Classes, Probabilities
from losscli.losses.registry import register
from losscli.losses.steps import Step, Term, averaged, derived, fill, given, joined, probability


@register
class Hinge(ScoreLoss):
    """The SVM loss. It charges every wrong class within the margin of the true one."""

    name = "hinge"
    aliases = ("svm",)
    formula = "sum over wrong classes j of max(0, z[j] - z[true] + margin)^power"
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
        if scores.shape[1] == 1:
            lead = np.where(target.index[:, None] == 1, scores, -scores)
        else:
            lead = target.pick(scores)[:, None] - scores
            lead[np.arange(len(lead)), target.index] = np.inf
        # fmax: a class masked with -inf is no rival, even to a true class that is masked too.
        return np.fmax(0, self.margin - lead) ** self.power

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


@register
class Brier(ProbabilityLoss):
    """Squared probability error."""

    name = "brier"
    formula = "sum over classes of (p - t)^2, halved for two classes"
    equivalents = {"sklearn.metrics.brier_score_loss": "brier"}

    def per_sample(self, predicted: Probabilities, target: Classes) -> Floats:
        total: Floats = self._squares(predicted, target).sum(axis=1)
        return total / 2 if target.count == 2 else total

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        return mean_of(targets, weights)

    def _squares(self, predicted: Probabilities, target: Classes) -> Floats:
        t = target.distribution
        # p - 1 comes from ln p, which still has digits where p has rounded to 1.
        return np.where(t == 1, np.expm1(predicted.log()), predicted.p - t) ** 2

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
