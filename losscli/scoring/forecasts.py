"""Fit the losses of forecasts to what the files hold: their levels, and their history."""

from collections.abc import Sequence
from dataclasses import replace

from losscli.core.errors import Fault, Note
from losscli.core.inputs import Kind
from losscli.infer.history import History
from losscli.infer.plan import Plan
from losscli.infer.quantiles import Quantiles
from losscli.losses.base import Loss
from losscli.losses.forecasts import IntervalLoss, PinballOfLevels, QuantileLoss, ScaledError


def for_levels(loss: Loss, plan: Plan, notes: list[Note]) -> Loss:
    if not isinstance(loss, QuantileLoss):
        return loss
    reading = plan.readings[0, loss.kind]
    if not isinstance(reading, Quantiles):
        if not isinstance(loss, PinballOfLevels):
            raise Fault.BAD_LOSS(f"{loss.name} needs the quantiles of one target, not of several.")
        return loss.for_levels({})
    written = loss.params.get("q")
    if reading.by_row and (written or isinstance(loss, IntervalLoss)):
        problem = f"a row for each level serves wis and plain pinball, not {loss.spec}."
        raise Fault.BAD_LOSS(problem, "--by and --where on its column give single levels.")
    if len(reading.levels) == 1 and written not in (None, *reading.levels):
        message = f"Used q={written}, though the column's level is {reading.names[0]}."
        notes.append(Note("level-overridden", message))
    if reading.by_row:  # whose levels are judged once they are all in
        return loss
    return loss.for_levels(dict.fromkeys(reading.levels, 1))


def with_history(plan: Plan, losses: Sequence[Loss]) -> Plan:
    seasons = {int(loss.season) for loss in losses if isinstance(loss, ScaledError)}
    if not seasons:
        return plan
    targets = plan.readings[0, Kind.VALUES].targets
    if targets is None or len(targets.names) > 1 or plan.has_positions:
        raise Fault.BAD_LOSS("mase needs one target a row.", "Name it with --target.")
    heads = [plan.heads[0], plan.heads[plan.target_file]]
    history = History.of(heads, targets.columns[0], seasons, plan.options)
    return replace(plan, history=history)
