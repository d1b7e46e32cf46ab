"""The usual scores beside the loss, and which classes are taken for which."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from losscli.commands.common.tradeoffs import tradeoff_charts
from losscli.commands.diagnose.rows import HeldRows
from losscli.core import kinds
from losscli.core.errors import InputError
from losscli.core.inputs import Functional, Inputs
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.losses.classes.decisions import (
    F1,
    Accuracy,
    BalancedAccuracy,
    Decision,
    positive_scores,
)
from losscli.losses.classes.distributions import Classes
from losscli.losses.classes.probabilistic import CalibrationError, RocAuc
from losscli.losses.measure import Measure
from losscli.losses.metric import Metric
from losscli.losses.numbers.ratios import Determination
from losscli.losses.numbers.regression import AbsoluteError, RootSquaredError
from losscli.output.report import Chart, optional
from losscli.scoring.accumulators import UNGROUPED, Pooled
from losscli.scoring.constant import outputs_of, value_of
from losscli.scoring.scored import Losses
from losscli.stats.order import largest

_COMMONEST = 10
_MOST_CLASSES = 1000  # in a matrix


@record
class Mistake:
    target: str
    predicted: str
    count: float


@record
class Confusion:
    """`counts` has a row for each true class. With weights, a count is a sum of them."""

    classes: tuple[str, ...]
    counts: tuple[tuple[float, ...], ...] | None
    commonest: tuple[Mistake, ...]


def usual_scores(held: HeldRows) -> dict[str, float | None]:
    if held.has_numbers:
        return _of_numbers(held)
    chances = held.chances if held.has_labels else None
    decided, threshold = _decided(held), _threshold(held)
    asked: list[tuple[Loss, Inputs | None]] = [
        (Accuracy(threshold), decided),
        (BalancedAccuracy(threshold), decided),
        (F1(threshold), decided),
        (RocAuc(), _ranked(held)),
        (CalibrationError(), chances),
    ]
    return {loss.name: _score(loss, own, held) if own else None for loss, own in asked}


def _of_numbers(held: HeldRows) -> dict[str, float | None]:
    """Score the point forecasts that each loss would take, as `compute` does."""
    losses = RootSquaredError(), AbsoluteError(), Determination()
    scores: dict[str, float | None] = dict.fromkeys([*(loss.name for loss in losses), "bias"])
    means = held.inputs.points(Functional.MEAN) if held.has_inputs else None
    if means is None:
        return scores
    for loss in losses:
        scores[loss.name] = _score(loss, held.inputs.points(loss.functional) or means, held)
    errors = (means.predictions - means.targets).mean(axis=1)
    return scores | {"bias": optional(held.design.mean(errors))}


def _decided(held: HeldRows) -> Inputs | None:
    """Return the inputs that give each row a class. One raw score has no known place to cut."""
    if not held.has_labels:
        return None
    is_raw = held.loss.kind == kinds.RAW_SCORES and held.inputs.predictions.shape[1] == 1
    return held.chances if is_raw else held.inputs


def _ranked(held: HeldRows) -> Inputs | None:
    """Return the inputs that put the rows in order: probabilities, or one score of any kind."""
    if not held.has_labels:
        return None
    return held.inputs if held.inputs.predictions.shape[1:] == (1,) else held.chances


def _threshold(held: HeldRows) -> float:
    return held.loss.threshold if isinstance(held.loss, Decision) else Decision.threshold


def _score(loss: Loss, inputs: Inputs, held: HeldRows) -> float | None:
    """Return None where `compute` would refuse."""
    weights = held.losses.weights
    if not isinstance(loss, Metric):
        return value_of(Losses.of(loss, outputs_of(loss, inputs), weights))
    with suppress(InputError):
        if not held.has_numbers:
            held.task.settled(Measure(loss, loss.spec, loss.name), [])
        return optional(Pooled.of(loss, inputs, weights, UNGROUPED).finish().values[0])
    return None


def curves_of(held: HeldRows) -> list[Chart]:
    """Draw the ROC and precision-recall curves, where two classes have scores and rows."""
    inputs = _ranked(held)
    if inputs is None or len(inputs.names) != 2:
        return []
    if inputs.positive not in inputs.names:
        inputs = replace(inputs, positive=inputs.names[1])
    (scores, positive), weights = positive_scores(inputs), held.design.weights
    is_positive = Classes.of(inputs).index == positive
    if not (weights @ is_positive and weights @ ~is_positive):
        return []
    return tradeoff_charts(scores, is_positive, weights, inputs.names[positive])


def confusion_of(held: HeldRows) -> Confusion | None:
    inputs = _decided(held)
    if inputs is None:
        return None
    names, size = inputs.names, len(inputs.names)
    pairs = Classes.of(inputs).index * size + Accuracy(_threshold(held)).predicted(inputs)
    cells, codes = np.unique(pairs, return_inverse=True)
    counts, (true, predicted) = np.bincount(codes, held.losses.weights), np.divmod(cells, size)
    wrong = np.flatnonzero((true != predicted) & (counts > 0))
    top = wrong[largest(counts[wrong].astype(float), _COMMONEST)]
    commonest = tuple(
        Mistake(names[true[i]], names[predicted[i]], counts[i].item())
        for i in sorted(top, key=lambda i: (-counts[i], i))
    )
    if size > _MOST_CLASSES:
        return Confusion(names, None, commonest)
    matrix = np.zeros((size, size), counts.dtype)
    matrix[true, predicted] = counts
    return Confusion(names, tuple(map(tuple, matrix.tolist())), commonest)
