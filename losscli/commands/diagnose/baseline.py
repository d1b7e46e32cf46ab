"""Is it good? The loss with its interval, beside that of the best constant."""

import math
from dataclasses import dataclass, field

import numpy as np

from losscli.commands.compute import LossResult
from losscli.commands.contrasts import ROUNDING
from losscli.commands.diagnose.rows import HeldRows
from losscli.core.inputs import Floats
from losscli.scoring.accumulators import UNGROUPED
from losscli.scoring.constant import constant_for, skill
from losscli.scoring.differences import Differences
from losscli.scoring.scored import Losses


@dataclass(frozen=True)
class DiagnosedLoss:
    """`beats_constant` is true only where a paired test shows it."""

    name: str
    spec: str
    value: float
    interval: tuple[float, float] | None
    constant: float | None
    skill: float | None
    beats_constant: bool | None
    rival: float | None = field(repr=False)  # the loss of the best constant, or else of a good one


def against_zero(losses: Losses) -> Differences:
    """Return a loss's differences from a model that has none, whose interval is its own."""
    own = losses._replace(counts_errors=False)  # McNemar's test is for two real models
    return Differences.of([own._replace(rows=np.zeros(len(own.rows))), own], UNGROUPED)


def diagnosed_loss(held: HeldRows, loss: LossResult, own: Differences) -> DiagnosedLoss:
    """Set the model's loss beside a constant's, and test whether it is better."""
    rival = constant_for(held.loss, held.inputs, held.design.weights) if held.has_inputs else None
    constant = rival.value if rival and rival.is_best else None
    beats = _surely_beats(held, rival.losses.rows) if rival else None
    # Taking rows as independent can only overstate a lead, so a failure to show one still holds.
    is_void = (beats and held.is_dependent) or held.is_chosen_by_target
    return DiagnosedLoss(
        name=loss.name,
        spec=held.loss.spec,
        value=loss.value,
        interval=_interval(own, held.losses),
        constant=constant,
        skill=skill(held.loss, loss.value, constant),
        beats_constant=None if is_void else beats,
        rival=rival.value if rival else None,
    )


def _interval(own: Differences, losses: Losses) -> tuple[float, float] | None:
    test = own.finish()
    low, high = float(test.low[0]), float(test.high[0])
    # Rows that are all right do not show that no row can be wrong.
    if not math.isfinite(high - low) or (losses.counts_errors and low == high):
        return None
    low, high = losses.reduction.of_means(np.array([low, high])).tolist()
    return low, high


def _surely_beats(held: HeldRows, rows: Floats) -> bool:
    baseline, constant = held.losses._replace(rows=rows), held.design.mean(rows)
    test = Differences.of([held.losses, baseline], UNGROUPED).finish()
    least_gain = -test.high[0] if held.loss.higher_is_better else test.low[0]
    return bool(least_gain > 0 and abs(test.mean[0]) > ROUNDING * abs(constant))
