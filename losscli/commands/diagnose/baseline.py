"""Is it good? The loss with its interval, beside that of the best constant."""

from dataclasses import field

from losscli.commands.common.contrasts import ROUNDING
from losscli.commands.common.intervals import own_intervals
from losscli.commands.compute.result import LossResult
from losscli.commands.diagnose.rows import HeldRows
from losscli.core.inputs import Floats
from losscli.core.records import record
from losscli.scoring.accumulators import UNGROUPED
from losscli.scoring.constant import constant_for, skill
from losscli.scoring.uncertainty.trials import estimate_of


@record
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


def diagnosed_loss(held: HeldRows, loss: LossResult) -> DiagnosedLoss:
    """Set the model's loss beside a constant's, and test whether it is better."""
    rival = constant_for(held.loss, held.inputs, held.design.weights) if held.has_inputs else None
    constant = rival.value if rival and rival.is_best else None
    beats = _beats_significantly(held, rival.losses.rows) if rival else None
    return DiagnosedLoss(
        name=loss.name,
        spec=held.loss.spec,
        value=loss.value,
        interval=own_intervals(held.estimate, held.loss)[0],
        constant=constant,
        skill=skill(held.loss, loss.value, constant),
        beats_constant=None if held.is_chosen_by_target else beats,
        rival=rival.value if rival else None,
    )


def _beats_significantly(held: HeldRows, rows: Floats) -> bool:
    baseline, constant = held.losses._replace(rows=rows), held.design.mean(rows)
    test = estimate_of([held.losses, baseline], held.links, UNGROUPED).test()
    least_gain = -test.high[0] if held.loss.higher_is_better else test.low[0]
    return bool(least_gain > 0 and abs(test.mean[0]) > ROUNDING * abs(constant))
