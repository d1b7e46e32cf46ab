"""The focal loss."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from losscli.core.errors import Fault
from losscli.core.inputs import Floats, Inputs
from losscli.losses.base import (
    NON_NEGATIVE,
    POSITIVE,
    Domain,
    labels_of,
    param,
)
from losscli.losses.classes.categorical import HARD_TARGETS
from losscli.losses.classes.distributions import Classes, Probabilities
from losscli.losses.classes.logarithmic import LogarithmicLoss
from losscli.losses.registry import register
from losscli.losses.steps import (
    GRADIENT,
    Step,
    Term,
    derived,
    given,
)


@register
class Focal(LogarithmicLoss):
    """Cross-entropy of hard rows. It all but ignores those that the model gets right."""

    name = "focal"
    formula = "-alpha * (1 - p[true])^gamma * ln(p[true])"
    gradient_formula = (
        "s * (t - p) by a logit; s * t / p by a probability; "
        "s = -alpha * (1 - p[true])^gamma * (1 - gamma * p[true] * ln(p[true]) / (1 - p[true]))"
    )
    target_domain = HARD_TARGETS
    equivalents = {"keras.losses.CategoricalFocalCrossentropy": "focal:clip=1e-7,alpha=0.25"}

    ignores_absent_classes = True

    gamma: float = param(2.0, "How fast easy rows fade; 0 gives cross-entropy.", NON_NEGATIVE)
    alpha: float = param(1.0, "A factor on every row.", POSITIVE)
    balance: float | Literal["none"] = param(
        "none",
        "The paper's alpha, for one score column: a factor on positive rows, and 1 - balance on "
        "negative ones.",
        Domain("above 0 and below 1", lambda x: (x > 0) & (x < 1)),
        words=("none",),
    )

    def evaluate(self, inputs: Inputs) -> Floats:
        columns = inputs.predictions.shape[1]
        if self.balance == "none" and self.alpha != 1 and columns == 1:
            raise Fault.BAD_LOSS(
                "on one score column, focal's alpha would scale both classes alike.",
                "The paper weighs positives by alpha and negatives by 1 - alpha: for that, write "
                f"balance={self.alpha:g}. For a plain factor, leave alpha out and multiply.",
            )
        if self.balance != "none" and columns > 1:
            raise Fault.BAD_LOSS(
                f"focal's balance needs one score column, the positive class's, but got {columns}.",
                "Of two classes' probabilities, name that column with --pred. Or weigh classes "
                "with --class-weight, which divides by the weights' sum.",
            )
        return super().evaluate(inputs)

    def per_sample(self, predicted: Probabilities, target: Classes) -> Floats:
        log_p = target.pick(predicted.log(self.clip))
        return self._balanced(-self.alpha * (-np.expm1(log_p)) ** self.gamma * log_p, target)

    def _balanced(self, values: Floats, target: Classes) -> Floats:
        if self.balance == "none":
            return values
        return values * np.where(target.index == 1, self.balance, 1 - self.balance)

    def working(self, sample: Inputs, predicted: Probabilities, target: Classes) -> Iterator[Step]:
        true = int(target.index[0])
        log, reason = self._log_of(predicted.log()[0, true], sample.logits)
        doubt = derived(-np.expm1(predicted.log(self.clip)[0, true]))
        working = f"-{given(self.alpha)} * {doubt}^{given(self.gamma)} * {log}"
        plain = float(replace(self, balance="none").per_sample(predicted, target)[0])
        rule = f"-alpha * (1 - p)^gamma * ln(p), where 1 - p = {doubt}"
        yield Step("loss", [Term(sample.names[true], plain, working, reason)], rule)
        if self.balance != "none":
            factor = given(self.balance) if true else f"(1 - {given(self.balance)})"
            reason = f"as it is the {'positive' if true else 'negative'} class"
            loss, working = float(self.evaluate(sample)[0]), f"{factor} * {derived(plain)}"
            yield Step("balanced", [Term(sample.names[true], loss, working, reason)])

    def derivative_by_log(self, predicted: Probabilities, target: Classes) -> Floats:
        return target.distribution * self._slope(predicted, target)[:, None]

    def _slope(self, predicted: Probabilities, target: Classes) -> Floats:
        """Return the derivative by the log of the true class's probability."""
        log_p = target.pick(predicted.log())
        p, doubt = np.exp(log_p), -np.expm1(log_p)
        ratio = np.select([p == 0, doubt == 0], [0, -1], p * log_p / doubt)  # with its two limits
        slopes: Floats = -self.alpha * doubt**self.gamma * (1 - self.gamma * ratio)
        return self._balanced(slopes, target)

    def derivative_step(self, sample: Inputs, predicted: Probabilities, target: Classes) -> Step:
        slopes = self.derivative(predicted, target)[0].tolist()
        by_log = self.derivative_by_log(predicted, target)[0]
        terms = list(map(self._over_p, sample.names, slopes, by_log, predicted.p[0]))
        return Step(GRADIENT, terms, "s / p for the true class, and 0 for the others")

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        predicted, target = Probabilities(sample.predictions, sample.logits), Classes.of(sample)
        step = self._slope_step(sample.names, predicted, target)
        yield step
        if not sample.logits:
            yield from super().gradient_steps(sample)
            return
        values, s = self.gradient(sample)[0].tolist(), derived(step.terms[0].value)
        workings = [
            f"{s} * {derived(-np.expm1(log_p))}" if t else f"{s} * (0 - {derived(np.exp(log_p))})"
            for log_p, t in zip(predicted.log()[0], target.distribution[0], strict=True)
        ]
        terms = map(Term, labels_of(sample), values, workings[-len(values) :])
        yield Step(GRADIENT, list(terms), "s * (t - p), where t is 1 for the true class, else 0")

    def _slope_step(
        self, names: tuple[str, ...], predicted: Probabilities, target: Classes
    ) -> Step:
        """Write out the derivative by the log of the true class's probability."""
        true = int(target.index[0])
        log_p = predicted.log()[0, true]
        p, doubt = derived(np.exp(log_p)), derived(-np.expm1(log_p))
        rule = "-alpha * (1 - p)^gamma * (1 - gamma * p * ln(p) / (1 - p))"
        alpha, gamma = given(self.alpha), given(self.gamma)
        working = f"-{alpha} * {doubt}^{gamma} * (1 - {gamma} * {p} * ({derived(log_p)}) / {doubt})"
        if self.balance != "none":
            rule += ", balanced"
            working += f" * {derived(self._balanced(np.ones(1), target)[0])}"
        is_a_limit = log_p in (0, -math.inf)
        slope = float(self._slope(predicted, target)[0])
        return Step(
            "s, the slope by ln(p)", [Term(names[true], slope, "" if is_a_limit else working)], rule
        )
