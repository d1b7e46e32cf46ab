"""What the loss is made of, and whether the predictions mean what they say."""

import math
from dataclasses import field

import numpy as np

from losscli.commands.diagnose.baseline import DiagnosedLoss
from losscli.commands.diagnose.quantiles import Promises
from losscli.commands.diagnose.rows import HeldRows
from losscli.core.inputs import Functional, Inputs, Integers
from losscli.core.records import record
from losscli.losses.classes.distributions import Classes, Probabilities, log_softmax
from losscli.losses.classes.logarithmic import CrossEntropy
from losscli.losses.classes.probabilistic import CalibrationError
from losscli.stats.calibration import Forecasts, best_temperature

_BINS, _FEWEST_IN_BIN = 10, 20
_SPLIT_FOR_CLASSES = ("cross-entropy", "binary-cross-entropy", "brier")


@record
class Split:
    """The loss is uncertainty - discrimination + miscalibration."""

    uncertainty: float
    discrimination: float
    miscalibration: float


@record
class ReliabilityBin:
    predicted: float
    observed: float
    rows: int
    weight: float = field(repr=False)


@record
class Temperature:
    """`loss` is the cross-entropy with the logits divided by `value`, and `before` without."""

    value: float
    loss: float
    before: float


@record
class Calibration:
    """The default is that of predictions which have none to speak of."""

    split: Split | None = None
    reliability: tuple[ReliabilityBin, ...] | None = None
    temperature: Temperature | None = None
    chance_ece: float | None = None
    is_off: bool = False
    judged_class: str | None = None  # of two; among more, each row's top class is judged
    promises: Promises | None = None  # of quantiles

    def axes(self, has_numbers: bool) -> tuple[str, str]:
        if self.promises:
            return "level of the quantile", "share of targets at or below it"
        if has_numbers:
            return "mean prediction", "mean target"
        name = self.judged_class
        if name is None:
            return "probability of the top class", "share that is right"
        return f"probability of class {name}", f"share of class {name}"


def calibration_of(held: HeldRows, loss: DiagnosedLoss, promises: Promises | None) -> Calibration:
    """Judge the predictions. `promises` are those of the quantiles that the loss scores, if any."""
    if promises:
        bins = (ReliabilityBin(q.level, q.observed, q.rows, q.weight) for q in promises.quantiles)
        return Calibration(reliability=tuple(bins), promises=promises)
    forecasts = _forecasts(held)
    if forecasts is None:
        return Calibration()
    chances = held.chances
    is_binary = chances is not None and len(chances.names) == 2
    has_ece = chances is not None and held.has_labels
    return Calibration(
        split=_split(held, forecasts, loss),
        reliability=_reliability(forecasts, by_rank=is_binary or held.has_numbers),
        temperature=_temperature(held, chances) if chances else None,
        chance_ece=forecasts.chance_error(int(CalibrationError.bins)) if has_ece else None,
        is_off=not held.is_exact and forecasts.are_miscalibrated(),
        judged_class=chances.names[_positive(chances)] if chances and is_binary else None,
    )


def _positive(chances: Inputs) -> int:
    return chances.names.index(chances.positive) if chances.positive in chances.names else 1


def _forecasts(held: HeldRows) -> Forecasts | None:
    rows = np.flatnonzero(held.design.weights)
    design = held.design.take(rows)
    if held.loss.functional is Functional.MEAN and held.inputs.predictions.shape[1:] == (1,):
        predicted = held.inputs.predictions[rows, 0]
        return Forecasts(predicted, held.inputs.targets[rows, 0], design, predicted, False)
    if held.chances is None:
        return None
    inputs = held.chances.take(rows)
    given, true = Probabilities(inputs.predictions, inputs.logits), Classes.of(inputs)
    p, is_binary = given.p, true.count == 2
    judged = np.full(len(p), _positive(inputs)) if is_binary else p.argmax(axis=1)
    cells = np.arange(len(p)), judged
    observed = (true.index == judged).astype(float) if held.has_labels else true.distribution[cells]
    predicted = order_by = p[cells]
    if is_binary and inputs.logits:
        order_by = given.scores[cells] - given.scores[cells[0], 1 - judged]
    return Forecasts(predicted, observed, design, order_by, held.has_labels)


def _split(held: HeldRows, forecasts: Forecasts, loss: DiagnosedLoss) -> Split | None:
    is_proper = loss.name in _SPLIT_FOR_CLASSES and not held.loss.params.get("smoothing")
    applies = loss.name == "mse" or (is_proper and len(held.inputs.names) == 2)
    if not applies or loss.constant is None or not math.isfinite(loss.value):
        return None
    best = Inputs(forecasts.recalibrated()[:, None], forecasts.observed[:, None], held.inputs.names)
    least = forecasts.design.mean(held.loss.evaluate(best).ravel())
    # Neither is below 0 but for rounding.
    return Split(loss.constant, max(loss.constant - least, 0.0), max(loss.value - least, 0.0))


def _reliability(forecasts: Forecasts, by_rank: bool) -> tuple[ReliabilityBin, ...]:
    """Bin by tenths of the rows or, as most top classes have nearly 1, of the probability."""
    places = forecasts.ranks if by_rank else forecasts.predicted
    codes = _without_small_bins(np.searchsorted(np.arange(1, _BINS) / _BINS, places))
    weights = forecasts.design.weights
    rows, totals = np.bincount(codes), np.bincount(codes, weights)
    predicted, observed = (
        (np.bincount(codes, weights * values) / totals).tolist()
        for values in (forecasts.predicted, forecasts.observed)
    )
    return tuple(
        ReliabilityBin(predicted[i], observed[i], int(rows[i]), float(totals[i]))
        for i in np.flatnonzero(rows).tolist()
    )


def _without_small_bins(codes: Integers) -> Integers:
    """A bin of a few rows would be a stray point on the chart, so it joins the next."""
    joined, number, rows = [], 0, 0
    for count in np.bincount(codes):
        joined.append(number)
        rows = rows + count
        if rows >= min(_FEWEST_IN_BIN, len(codes) // _BINS):
            number, rows = number + 1, 0
    return np.minimum(joined, number - 1)[codes]


def _temperature(held: HeldRows, chances: Inputs) -> Temperature | None:
    """There is none where a clip or smoothing would keep `compute` from giving these losses."""
    own = held.loss if isinstance(held.loss, CrossEntropy) else CrossEntropy()
    if not held.has_labels or own.smoothing:
        return None
    rows = np.flatnonzero(held.design.weights)
    inputs, design = chances.take(rows), held.design.take(rows)
    logits = Probabilities(inputs.predictions, inputs.logits).log()
    true = Classes.of(inputs)
    value = best_temperature(logits, true.index, design.weights)
    if value is None:
        return None
    after, before = -true.pick(log_softmax(logits / value)), -true.pick(logits)
    if not inputs.logits and max(after.max(), before.max()) > -np.log(own.clip):
        return None
    unit = 1.0 if own.base == "e" else math.log(own.base)
    return Temperature(value, design.mean(after) / unit, design.mean(before) / unit)
