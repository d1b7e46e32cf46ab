"""The loss of the best constant prediction, which a model must beat to have any skill."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from losscli.core.inputs import Floats, Inputs
from losscli.losses.base import Loss
from losscli.scoring.accumulators import UNGROUPED, Accumulator, Value, merged
from losscli.scoring.batch import Batch
from losscli.scoring.job import Losses
from losscli.scoring.plan import ReadingKey
from losscli.stats.sums import Rows, Sums

_CELLS = 1 << 18  # scored at once


@dataclass(frozen=True)
class Targets(Accumulator[tuple[np.ndarray, Floats]]):
    """Every target with its weight or, of labels, each class with its total."""

    kept: Rows | Sums

    @classmethod
    def within(cls, batch: Batch, key: ReadingKey) -> Self:
        weights = batch.unit_weights(key)
        return merged(
            [cls.of(x, None if weights is None else weights[i]) for i, x in batch.chunks(key)]
        )

    @classmethod
    def of(cls, inputs: Inputs, weights: Floats | None) -> Self:
        if inputs.targets.ndim > 1:
            return cls(Rows.of((np.array(inputs.targets), weights), UNGROUPED))
        column = np.ones(len(inputs.targets)) if weights is None else weights
        return cls(Sums.of(inputs.keys or inputs.names, inputs.targets, column[:, None], UNGROUPED))

    def finish(self) -> tuple[np.ndarray, Floats]:
        if isinstance(self.kept, Sums):
            return self.kept.codes, self.kept.totals[:, 0]
        (targets, weights), _ = self.kept.joined()
        return targets, np.ones(len(targets)) if weights is None else weights

    def value_of_constant(self, loss: Loss) -> float | None:
        targets, weights = self.finish()
        if isinstance(self.kept, Sums):
            # With one class, a second keeps the scores from reading as the binary case.
            shares = np.bincount(targets, weights, max(len(self.kept.keys), 2)) / weights.sum()
            constant = loss.best_constant(shares[None], np.ones(1))
        else:
            constant = loss.best_constant(targets, weights)
        domain = loss.prediction_domain
        if constant is None or (domain and not domain.contains(constant).all()):
            return None
        size, names = max(1, _CELLS // len(constant)), ("",) * max(len(constant), 2)
        parts = []
        for rows in (slice(start, start + size) for start in range(0, len(targets), size)):
            predictions = np.broadcast_to(constant, (len(weights[rows]), len(constant)))
            outputs = loss.evaluate(Inputs(predictions, targets[rows], names))
            outputs = outputs.reshape(len(predictions), -1)
            losses = Losses(outputs.mean(axis=1), outputs, weights[rows], loss.reduction)
            parts.append(Value.of(losses, UNGROUPED))
        return float(merged(parts).finish().mean())


def has_constant(loss: Loss) -> bool:
    return type(loss).best_constant is not Loss.best_constant


def skill(loss: Loss, value: float, constant: float | None) -> float | None:
    """Return 1 less the ratio of the losses. For accuracy, those are the shares of errors."""
    if constant is None:
        return None
    own, least = (1 - x if loss.higher_is_better else x for x in (value, constant))
    return 1 - own / least if least > 0 else None
