"""The losses of forecasts: of quantiles, of intervals, and scaled by a series' history."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault, listed
from losscli.core.inputs import Floats, Inputs, Mask
from losscli.losses.base import UNIT, Domain, Loss, param
from losscli.losses.measure import Measure
from losscli.losses.numbers.regression import Pinball, has_exact_prediction, pinball_slopes
from losscli.losses.registry import register
from losscli.losses.steps import GRADIENT, Step, Term, averaged, derived, divided_among, fill, given

_OPEN_UNIT = Domain("above 0 and below 1", lambda x: (x > 0) & (x < 1))
_CONSTANT_LEVELS = 1000


def partner(level: float) -> float:
    """Return the level at the other end of a central interval."""
    return round(1 - level, 12)


class QuantileLoss(Loss):
    """A loss of several quantiles of one target."""

    kind = kinds.QUANTILES

    def levels_of(self, inputs: Inputs) -> Floats | None:
        return None if inputs.levels is None else inputs.levels.round(12)

    def good_constants(self, sample: Inputs, weights: Floats) -> Iterator[Floats]:
        """Yield the targets' quantiles at many even levels, from which any level can be had."""
        levels = (np.arange(_CONSTANT_LEVELS) + 0.5) / _CONSTANT_LEVELS
        yield np.quantile(sample.targets[:, 0], levels, weights=weights, method="inverted_cdf")

    def with_constant(self, inputs: Inputs, constant: Floats) -> Inputs:
        levels = self.levels_of(inputs)
        assert levels is not None
        nearest = np.minimum(np.nan_to_num(levels) * len(constant), len(constant) - 1)
        return replace(inputs, predictions=constant[nearest.astype(np.intp)])

    def for_levels(self, counts: Mapping[float, int]) -> Self:
        """Settle what the levels decide, or refuse them. `counts` are of their predictions."""
        return self

    def _known(self, counts: Mapping[float, int]) -> list[float]:
        if any(map(math.isnan, counts)):
            raise Fault.BAD_LOSS(
                f"{self.name} needs quantiles, but these are an interval of unknown level.",
                "Give each column's level with --pred and --levels, or use coverage.",
            )
        return sorted(counts)


def _pinballs(inputs: Inputs, levels: Floats | float) -> Floats:
    r = inputs.predictions - inputs.targets
    return np.asarray(np.where(r < 0, -levels, 1 - levels) * r)


def _pinball_step(sample: Inputs, levels: Floats) -> Step:
    terms, losses = [], _pinballs(sample, levels)[0].tolist()
    for q, r, loss in zip(levels, (sample.predictions - sample.targets)[0], losses, strict=True):
        working = fill(Pinball.formula, {"q": given(q), "r": derived(r)})
        terms.append(Term(f"q={q:g}", loss, working))
    return Step("each quantile", terms, f"{Pinball.formula}, with r = prediction - target")


def _slopes_step(sample: Inputs, levels: Floats) -> Step:
    """Write out the derivative of each quantile's own pinball loss."""
    terms = []
    for q, prediction in zip(levels.tolist(), sample.predictions[0], strict=True):
        one = Inputs(np.array([[prediction]]), sample.targets, ("",))
        [step] = Pinball(q).gradient_steps(one)
        terms.append(replace(step.terms[0], label=f"q={q:g}"))
    return Step(GRADIENT, terms, Pinball.gradient_formula)


@dataclass(frozen=True)
class PinballOfLevels(QuantileLoss):
    """What `pinball` becomes where the columns have levels."""

    name = Pinball.name
    formula = Pinball.formula
    gradient_formula = Pinball.gradient_formula

    q: float | Literal["each"] = param("each", "", UNIT, words=("each",))

    @property
    def params(self) -> dict[str, float | str]:
        return {} if self.q == "each" else {"q": self.q}

    def for_levels(self, counts: Mapping[float, int]) -> Self:
        levels = self._known(counts)
        if self.q != "each" and len(levels) > 1 and self.q not in levels:
            problem = (
                f"no column holds q={self.q:g}. They hold {listed(map('{:g}'.format, levels))}."
            )
            raise Fault.BAD_LOSS(problem, "For the mean over those, leave q out.")
        return replace(self, q=levels[0]) if self.q == "each" and len(levels) == 1 else self

    def levels_of(self, inputs: Inputs) -> Floats | None:
        if self.q != "each" and inputs.predictions.shape[1] == 1:
            return np.full(inputs.predictions.shape, self.q)
        return super().levels_of(inputs)

    def evaluate(self, inputs: Inputs) -> Floats:
        return _pinballs(*self._chosen(inputs))

    def steps(self, sample: Inputs) -> Iterator[Step]:
        own, levels = self._chosen(sample)
        yield (step := _pinball_step(own, levels[0]))
        if len(step.terms) > 1:
            yield averaged("mean", [term.value for term in step.terms])

    def _chosen(self, inputs: Inputs) -> tuple[Inputs, Floats]:
        if self.q == "each":
            assert inputs.levels is not None
            return inputs, inputs.levels
        inputs = replace(inputs, predictions=inputs.predictions[:, self._is_scored(inputs)])
        return inputs, np.broadcast_to(self.q, inputs.predictions.shape)

    def _is_scored(self, inputs: Inputs) -> Mask:
        """Tell which columns the loss takes."""
        if self.q == "each" or inputs.levels is None or inputs.levels.shape[1] == 1:
            return np.ones(inputs.predictions.shape[1], bool)
        return np.asarray(inputs.levels[0] == self.q)

    def gradient(self, inputs: Inputs) -> Floats:
        own, levels = self._chosen(inputs)
        slopes = pinball_slopes(own.predictions - own.targets, levels)
        gradient = np.zeros(inputs.predictions.shape)
        gradient[:, self._is_scored(inputs)] = slopes / slopes.shape[1]
        return gradient

    def kinks(self, inputs: Inputs) -> Mask:
        return has_exact_prediction(self._chosen(inputs)[0])

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        own, levels = self._chosen(sample)
        yield from divided_among("levels", _slopes_step(own, levels[0]))


def as_quantile_loss(measure: Measure) -> QuantileLoss:
    """Return a measure's loss. Pinball then takes each level, unless it was given one."""
    if isinstance(measure.loss, QuantileLoss):
        return measure.loss
    return PinballOfLevels("each" if measure.stated_level is None else measure.stated_level)


@register
class WeightedIntervalScore(QuantileLoss):
    """Weighted interval score. It needs the median, and levels in pairs about it."""

    name = "wis"
    formula = "2 * mean over the levels q of q * max(-r, 0) + (1 - q) * max(r, 0)"
    gradient_formula = "-2 * q / levels if r < 0; 0 if r = 0; 2 * (1 - q) / levels if r > 0"
    equivalents = {"scoringutils::wis": "wis"}

    def for_levels(self, counts: Mapping[float, int]) -> Self:
        hint = "Add what is lacking, or use pinball."
        lone = [q for q in self._known(counts) if counts.get(partner(q), 0) < counts[q]]
        lacks = listed(f"{level:g} lacks {partner(level):g}" for level in lone)
        if lacks:
            raise Fault.BAD_LOSS(f"wis needs levels in pairs about the median, but {lacks}.", hint)
        if 0.5 not in counts:
            raise Fault.BAD_LOSS("wis needs the median, at the level 0.5.", hint)
        return self

    def evaluate(self, inputs: Inputs) -> Floats:
        assert inputs.levels is not None
        return np.asarray(2 * _pinballs(inputs, inputs.levels).mean(axis=1))

    def steps(self, sample: Inputs) -> Iterator[Step]:
        assert sample.levels is not None
        yield (step := _pinball_step(sample, sample.levels[0]))
        yield (mean := averaged("mean", [term.value for term in step.terms]))
        value = mean.terms[0].value
        yield Step("doubled", [Term("", 2 * value, f"2 * {derived(value)}")])

    def gradient(self, inputs: Inputs) -> Floats:
        return 2 * PinballOfLevels().gradient(inputs)

    def kinks(self, inputs: Inputs) -> Mask:
        return has_exact_prediction(inputs)

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        assert sample.levels is not None
        step = _slopes_step(sample, sample.levels[0])
        yield replace(step, name="slopes")
        count = len(step.terms)
        terms = [
            Term(term.label, 2 * term.value / count, f"{derived(term.value)} * 2 / {count}")
            for term in step.terms
        ]
        yield Step(GRADIENT, terms, "doubled, and divided by the number of levels")


@dataclass(frozen=True)
class IntervalLoss(QuantileLoss):
    level: float | Literal["auto"] = param(
        "auto",
        "The share of targets that the interval should hold; auto where there is just one.",
        _OPEN_UNIT,
        words=("auto",),
    )

    def for_levels(self, counts: Mapping[float, int]) -> Self:
        if any(map(math.isnan, counts)):
            return self
        held = [
            round(1 - 2 * q, 12) for q in sorted(counts)[::-1] if q < 0.5 and partner(q) in counts
        ]
        if self.level in held or (self.level == "auto" and len(held) == 1):
            return replace(self, level=held[0]) if self.level == "auto" else self
        if not held:
            problem = f"{self.name} needs two columns of opposite levels, such as 0.1 and 0.9."
            raise Fault.BAD_LOSS(problem, "Name them with --pred, and their levels with --levels.")
        problem = "several intervals" if self.level == "auto" else f"no interval of {self.level:g}"
        raise Fault.BAD_LOSS(
            f"the columns hold {problem}. Their levels are {listed(map('{:g}'.format, held))}.",
            f"Choose one, as in {self.name}:level={held[0]:g}.",
        )

    @property
    def levels_needed(self) -> tuple[float, ...]:
        if self.level == "auto":
            return ()
        lower = round((1 - self.level) / 2, 12)
        return lower, partner(lower)

    def levels_of(self, inputs: Inputs) -> Floats | None:
        levels = super().levels_of(inputs)
        if levels is not None and self.levels_needed and np.isnan(levels).any():
            return np.broadcast_to(self.levels_needed, levels.shape)
        return levels

    def ends(self, inputs: Inputs) -> tuple[Floats, Floats, Floats]:
        """Return the lower end, the target and the upper end."""
        lower, upper = inputs.predictions[:, self._columns(inputs)].T
        return lower, inputs.targets[:, 0], upper

    def _columns(self, inputs: Inputs) -> list[int]:
        """Return the positions of the lower and the upper end among the predictions."""
        assert inputs.levels is not None
        levels = inputs.levels[0]
        if self.level == "auto" or np.isnan(levels).any():
            return [0, 1]
        return [int(np.abs(levels - (1 + s * self.level) / 2).argmin()) for s in (-1, 1)]

    def _numbers(self, sample: Inputs) -> dict[str, str]:
        ends = (given(values[0]) for values in self.ends(sample))
        return dict(zip(("lower", "target", "upper"), ends, strict=True))


@register
class IntervalScore(IntervalLoss):
    """Winkler's score of an interval. It is the width, and a penalty for a miss."""

    name = "interval-score"
    aliases = ("winkler",)
    formula = "upper - lower + 2 / (1 - level) * (max(lower - target, 0) + max(target - upper, 0))"
    gradient_formula = (
        "-1 by lower, plus 2 / (1 - level) if lower > target; "
        "1 by upper, less 2 / (1 - level) if upper < target"
    )

    def for_levels(self, counts: Mapping[float, int]) -> Self:
        settled = super().for_levels(counts)
        if settled.level == "auto":
            problem = "the interval's level is unknown, and interval-score depends on it."
            raise Fault.BAD_LOSS(problem, "Give it, as in interval-score:level=0.8.")
        return settled

    def evaluate(self, inputs: Inputs) -> Floats:
        lower, target, upper = self.ends(inputs)
        outside = np.maximum(lower - target, 0) + np.maximum(target - upper, 0)
        return np.asarray(upper - lower + 2 / (1 - float(self.level)) * outside)

    def steps(self, sample: Inputs) -> Iterator[Step]:
        working = fill(self.formula, self._numbers(sample) | {"level": given(float(self.level))})
        yield Step("loss", [Term("", float(self.evaluate(sample)[0]), working)], self.formula)

    def gradient(self, inputs: Inputs) -> Floats:
        lower, target, upper = self.ends(inputs)
        penalty = 2 / (1 - float(self.level))
        by_end = [
            np.where(lower > target, penalty, 0) - 1,
            1 - np.where(upper < target, penalty, 0),
        ]
        gradient = np.zeros(inputs.predictions.shape)
        gradient[:, self._columns(inputs)] = np.column_stack(by_end)
        return gradient

    def kinks(self, inputs: Inputs) -> Mask:
        lower, target, upper = self.ends(inputs)
        return np.asarray((lower == target) | (upper == target))

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        lower, target, upper = (end[0] for end in self.ends(sample))
        by_lower, by_upper = self.gradient(sample)[0, self._columns(sample)].tolist()
        penalty = f"2 / (1 - {given(float(self.level))})"
        terms = [
            Term("lower", by_lower, f"-1 + {penalty}" if lower > target else ""),
            Term("upper", by_upper, f"1 - {penalty}" if upper < target else ""),
        ]
        yield Step(GRADIENT, terms, self.gradient_formula)


@register
class Coverage(IntervalLoss):
    """The share within an interval. It should be near the level, and neither high nor low."""

    name = "coverage"
    bounds = (0, 1)
    formula = "1 if lower <= target <= upper, else 0"
    higher_is_better = True  # for a row
    ideal_is_between = True
    equivalents = {
        "utilsforecast.losses.coverage": "coverage",
        "scoringutils::interval_coverage": "coverage:level=0.5",
    }

    def evaluate(self, inputs: Inputs) -> Floats:
        lower, target, upper = self.ends(inputs)
        return np.asarray((lower <= target) & (target <= upper), np.float64)

    def steps(self, sample: Inputs) -> Iterator[Step]:
        value = float(self.evaluate(sample)[0])
        reason = "as {target} is {0} {lower} to {upper}"
        reason = reason.format("within" if value else "outside", **self._numbers(sample))
        yield Step("covered", [Term("", value, reason=reason)])


@register
class ScaledError(Loss):
    """Mean absolute scaled error. Below 1, it beats repeating the last season on the history."""

    name = "mase"
    kind = kinds.NUMBERS
    formula = "|r| / mean of |y[t] - y[t - season]| over the series' history"
    gradient_formula = "sign(r) / that mean"
    equivalents = {"utilsforecast.losses.mase": "mase"}

    season: float = param(
        1.0,
        "The steps in one season.",
        Domain("a whole number from 1", lambda x: x >= 1 and x % 1 == 0),
    )

    @property
    def history_lag(self) -> int:
        return int(self.season)

    def evaluate(self, inputs: Inputs) -> Floats:
        scales = inputs.scales[int(self.season)][:, None]
        return np.asarray(np.abs(inputs.predictions - inputs.targets) / scales)

    def steps(self, sample: Inputs) -> Iterator[Step]:
        scale = float(sample.scales[int(self.season)][0])
        rule = f"the mean of |y[t] - y[t - {self.season:g}]| in the history"
        yield Step("scale", [Term("", scale)], rule)
        numbers = {
            "prediction": given(sample.predictions[0, 0]),
            "target": given(sample.targets[0, 0]),
        }
        working = fill("|prediction - target| / scale", numbers | {"scale": derived(scale)})
        yield Step("loss", [Term("", float(self.evaluate(sample)[0, 0]), working)], "|r| / scale")

    def gradient(self, inputs: Inputs) -> Floats:
        scales = inputs.scales[int(self.season)][:, None]
        return np.asarray(np.sign(inputs.predictions - inputs.targets) / scales)

    def kinks(self, inputs: Inputs) -> Mask:
        return has_exact_prediction(inputs)

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        r, scale = (sample.predictions - sample.targets)[0, 0], sample.scales[int(self.season)][0]
        term = Term(
            "", float(self.gradient(sample)[0, 0]), f"sign({derived(r)}) / {derived(scale)}"
        )
        yield Step(GRADIENT, [term], "sign(r) / scale")
