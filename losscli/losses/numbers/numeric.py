"""The families of losses on numbers. Each does its shared work, so a member is one formula."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault
from losscli.core.inputs import Floats, Inputs
from losscli.losses.base import POSITIVE, Loss, labels_of, param, read_only
from losscli.losses.steps import (
    GRADIENT,
    Step,
    Term,
    averaged,
    derived,
    divided_among,
    fill,
    given,
    listing,
    symbols,
)

NORMAL_MAD = 0.6744897501960817  # the median of |x| for a standard normal x


class RegressionLoss(Loss):
    """A loss of each prediction and its target. Several outputs are scored one by one."""

    kind = kinds.NUMBERS

    @abstractmethod
    def per_sample(self, prediction: Floats, target: Floats) -> Floats:
        """Return the loss of each element."""

    def evaluate(self, inputs: Inputs) -> Floats:
        return self.per_sample(read_only(inputs.predictions), read_only(inputs.targets))

    def row_formula(self, prediction: float, target: float) -> str:
        """Return the piece of the formula that applies here, as `EXPRESSION [if CONDITION]`."""
        return self.formula

    def steps(self, sample: Inputs) -> Iterator[Step]:
        labels = sample.names if len(sample.names) > 1 else ("",)
        losses = self.evaluate(sample)[0].tolist()
        outputs = zip(labels, sample.predictions[0], sample.targets[0], losses, strict=True)
        params = self._written_params()
        residuals, terms, rules = [], [], []
        for label, prediction, target, loss in outputs:
            r = float(prediction - target)
            numbers = _written(prediction, target)
            expression, condition = _split(self.row_formula(prediction, target))
            reason = condition and f"as {fill(condition, params | numbers)}"
            residuals.append(Term(label, r, fill("prediction - target", numbers)))
            terms.append(Term(label, loss, fill(expression, params | numbers), reason))
            rules.append(expression)
        rule = ", or ".join(dict.fromkeys(rules))
        if "r" in symbols(rule) or "r" in symbols(self.formula):
            yield Step("residual", residuals, "r = prediction - target")
        else:
            yield listing("prediction", labels, sample.predictions[0])
            yield listing("target", labels, sample.targets[0])
        settings = " and ".join(f"{k} = {v}" for k, v in params.items() if k in symbols(rule))
        yield Step(
            self.per_sample_name or "loss", terms, rule + (settings and f", with {settings}")
        )
        if len(losses) > 1:
            yield averaged("mean over the outputs", losses)

    def derivative(self, prediction: Floats, target: Floats) -> Floats:
        """Return the derivative of each element's loss by its prediction."""
        raise NotImplementedError

    def gradient(self, inputs: Inputs) -> Floats:
        slopes = self.derivative(read_only(inputs.predictions), read_only(inputs.targets))
        return np.asarray(slopes) / int(inputs.predictions.shape[1])

    def row_gradient_formula(self, prediction: float, target: float) -> str:
        """Return the piece of the gradient's formula that applies here."""
        return self.gradient_formula

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        slopes = np.asarray(self.derivative(sample.predictions, sample.targets), float)[0].tolist()
        outputs = zip(labels_of(sample), *sample.predictions, *sample.targets, slopes, strict=True)
        terms, rules = [], []
        for label, prediction, target, slope in outputs:
            numbers = self._written_params() | _written(prediction, target)
            expression, condition = _split(self.row_gradient_formula(prediction, target))
            reason = f"as {fill(condition, numbers)}" if condition else ""
            working = fill(expression, numbers) if symbols(expression) else ""
            terms.append(Term(label, slope, working, reason))
            rules.append(expression)
        rule = ", or ".join(dict.fromkeys(rules))
        yield from divided_among("outputs", Step(GRADIENT, terms, rule))

    def _written_params(self) -> dict[str, str]:
        return {k: derived(v) for k, v in self.params.items() if not isinstance(v, str)}


def _written(prediction: float, target: float) -> dict[str, str]:
    """Write the numbers that a formula's symbols stand for."""
    r = derived(prediction - target)
    return {"prediction": given(prediction), "target": given(target), "r": r}


def _split(formula: str) -> tuple[str, str]:
    """Part an expression from its condition. A formula that still has a choice stays whole."""
    expression, _, condition = formula.partition(" if ")
    return (
        (formula, "") if ";" in formula or "else" in symbols(formula) else (expression, condition)
    )


class ResidualLoss(RegressionLoss):
    """A loss of r = prediction - target alone, which admits it to `shape` and `fit`.

    A formula in pieces separates them with `; `, and `knots` says where they meet.
    """

    @abstractmethod
    def of_residual(self, r: Floats) -> Floats:
        """Return the loss of each residual."""

    def slope(self, r: Floats) -> Floats:
        """Return the loss's derivative. Unless overridden, it is a central difference."""
        step = 1e-6 * np.where(r == 0, 1, np.abs(r))
        return (self.of_residual(r + step) - self.of_residual(r - step)) / (2 * step)

    @property
    def knots(self) -> tuple[float, ...]:
        """The values of |r| at which one piece of the formula ends, in rising order."""
        return ()

    def per_sample(self, prediction: Floats, target: Floats) -> Floats:
        return self.of_residual(prediction - target)

    def row_formula(self, prediction: float, target: float) -> str:
        return self._piece(self.formula, prediction - target)

    def derivative(self, prediction: Floats, target: Floats) -> Floats:
        return self.slope(prediction - target)

    def row_gradient_formula(self, prediction: float, target: float) -> str:
        return self._piece(self.gradient_formula, prediction - target)

    def _piece(self, formula: str, r: float) -> str:
        pieces = formula.split("; ")
        has_one_a_range = len(pieces) == len(self.knots) + 1
        return pieces[bisect_left(self.knots, abs(r))] if has_one_a_range else formula


@dataclass(frozen=True)
class MEstimator(ResidualLoss):
    """A residual loss that goes easy on residuals beyond a threshold k."""

    tuning: ClassVar[float]  # `k=auto`, in standard deviations of the residuals
    knots_in_k: ClassVar[tuple[float, ...]] = ()

    k: float | Literal["auto"] = param(
        "auto",
        "Threshold, in the residuals' units; auto derives it from their scale.",
        POSITIVE,
        words=("auto",),
        alias="delta",
    )
    scale: str = param(
        "mad",
        "How k=auto measures the residuals: robustly, or by their standard deviation.",
        None,
        words=("mad", "std"),
    )

    @abstractmethod
    def rho(self, r: Floats, k: float) -> Floats:
        """Return the loss of each residual."""

    @abstractmethod
    def psi(self, r: Floats, k: float) -> Floats:
        """Return the derivative of `rho`."""

    @property
    def threshold(self) -> float:
        """k as a number. Until it is resolved, `auto` assumes a scale of 1."""
        return self.tuning if self.k == "auto" else self.k

    @property
    def knots(self) -> tuple[float, ...]:
        return tuple(multiple * self.threshold for multiple in self.knots_in_k)

    def of_residual(self, r: Floats) -> Floats:
        return self.rho(r, self.threshold)

    def slope(self, r: Floats) -> Floats:
        return self.psi(r, self.threshold)

    def scale_of(self, residuals: Floats) -> float:
        """Estimate the residuals' standard deviation."""
        if self.scale == "std":
            # Shifted, so that equal residuals give exactly 0.
            return float((residuals - residuals[0]).std(ddof=1)) if residuals.size > 1 else 0.0
        return float(np.median(np.abs(residuals), overwrite_input=True)) / NORMAL_MAD

    def resolved(self, residuals: Floats) -> Self:
        """Return this loss with the k that `auto` means here; as it is, if every residual is 0."""
        if not residuals.any():
            return self
        k = self.tuning * self.scale_of(residuals)
        if not 0 < k < np.inf:
            raise Fault.BAD_LOSS(
                f"{self.name} cannot choose k, as the residuals' scale ({self.scale}) is {k:g}.",
                f"Give k in the residuals' units, as in {self.name}:k=1.",
            )
        return replace(self, k=k)


def is_automatic(loss: Loss) -> bool:
    """Tell whether a loss still has to take its threshold from the data."""
    return isinstance(loss, MEstimator) and loss.k == "auto"
