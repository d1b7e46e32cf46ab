"""The best constant prediction, which a model must beat to have any skill."""

from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np

from losscli.core.errors import InputError
from losscli.core.inputs import Floats, Inputs
from losscli.core.records import record
from losscli.losses import plugins
from losscli.losses.base import Loss
from losscli.scoring.accumulators import UNGROUPED, Accumulator, Value, merged
from losscli.scoring.batch import Batch
from losscli.scoring.plan import LossKey
from losscli.scoring.scored import Losses
from losscli.stats.sums import Rows, Sums

_CELLS = 1 << 18  # scored at once
_TRIAL_ROWS = 5_000


class Constant(NamedTuple):
    """How a constant does on some rows."""

    losses: Losses
    is_best: bool  # or else only a good one. To lose to any is to lose to the best.

    @property
    def value(self) -> float:
        """Its loss on all the rows."""
        return value_of(self.losses)


def constant_for(loss: Loss, inputs: Inputs, weights: Floats) -> Constant | None:
    """Return the best constant where the loss knows it, and else the best of a few."""
    best = best_constant(loss, inputs, weights)
    if best:
        return best
    rows = np.flatnonzero(weights)
    rows = rows[:: len(rows) // _TRIAL_ROWS + 1]
    sample, sign = inputs.take(rows), -1 if loss.higher_is_better else 1
    least, winner = np.inf, None
    for constant in loss.good_constants(sample, weights[rows]):
        trial = _losses_of_constant(loss, constant, sample, weights[rows])
        if trial and sign * value_of(trial) < least:
            least, winner = sign * value_of(trial), constant
    losses = None if winner is None else _losses_of_constant(loss, winner, inputs, weights)
    return Constant(losses, is_best=False) if losses else None


def best_constant(loss: Loss, inputs: Inputs, weights: Floats) -> Constant | None:
    """Return the constant with the least loss, if the loss knows it. It needs only the targets."""
    if inputs.targets.ndim == 1:
        # With one class, a second keeps the scores from reading as the binary case.
        totals = np.bincount(inputs.targets, weights, max(len(inputs.names), 2))
        constant = loss.best_constant(totals[None] / weights.sum(), np.ones(1))
    else:
        constant = loss.best_constant(inputs.targets, weights)
    losses = None if constant is None else _losses_of_constant(loss, constant, inputs, weights)
    return Constant(losses, is_best=True) if losses else None


def _losses_of_constant(
    loss: Loss, constant: Floats, inputs: Inputs, weights: Floats
) -> Losses | None:
    """Return None where the constant lies outside the loss's domain."""
    if loss.prediction_domain and not loss.prediction_domain.contains(constant).all():
        return None
    size = max(1, _CELLS // len(constant))
    chunks = (inputs.take(slice(start, start + size)) for start in range(0, len(weights), size))
    with suppress(InputError):  # a plug-in may not declare its domain
        parts = [outputs_of(loss, loss.with_constant(chunk, constant)) for chunk in chunks]
        return Losses.of(loss, np.where(weights[:, None] > 0, np.concatenate(parts), 0), weights)
    return None


def outputs_of(loss: Loss, inputs: Inputs) -> Floats:
    """Apply a loss to inputs that are already valid, and return a column for each output."""
    with plugins.running(loss):
        return np.asarray(loss.evaluate(inputs), float).reshape(len(inputs.targets), -1)


def value_of(losses: Losses) -> float:
    """Return the one number that some rows' losses come to."""
    return float(Value.of(losses, UNGROUPED).finish().mean())


@record
class Targets(Accumulator[tuple[Inputs, Floats]]):
    """What `best_constant` needs: each target with its weight, or each class's total weight."""

    kept: Rows | Sums

    @classmethod
    def within(cls, batch: Batch, key: LossKey) -> Self:
        """Keep the targets of a batch."""
        return merged([cls.of(inputs, weights) for _, inputs, weights in batch.chunks(key)])

    @classmethod
    def of(cls, inputs: Inputs, weights: Floats | None) -> Self:
        """Keep the targets of some inputs."""
        if inputs.targets.ndim > 1:
            return cls(Rows.of((np.array(inputs.targets), weights), UNGROUPED))
        column = np.ones(len(inputs.targets)) if weights is None else weights
        return cls(Sums.of(inputs.keys or inputs.names, inputs.targets, column[:, None], UNGROUPED))

    def finish(self) -> tuple[Inputs, Floats]:
        """Return inputs without predictions, and their weights."""
        if isinstance(self.kept, Sums):
            targets, weights, width = self.kept.codes, self.kept.totals[:, 0], len(self.kept.keys)
        else:
            (targets, weights), _ = self.kept.joined()
            width = targets.shape[1]
        inputs = Inputs(np.empty((len(targets), 0)), targets, ("",) * max(width, 2))
        return inputs, np.ones(len(targets)) if weights is None else weights


def has_constant(loss: Loss) -> bool:
    """Tell whether a loss may know its best constant."""
    return type(loss).best_constant is not Loss.best_constant


def skill(loss: Loss, value: float, constant: float | None) -> float | None:
    """Return 1 less the ratio of the losses. For accuracy, those are the shares of errors."""
    if constant is None:
        return None
    own, least = (1 - x if loss.higher_is_better else x for x in (value, constant))
    return 1 - own / least if least > 0 else None
