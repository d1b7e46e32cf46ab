"""Fit the losses of forecasts to what the files hold: their levels, and their history."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from losscli.core.errors import Fault, InputError, Place, counted
from losscli.core.inputs import Kind
from losscli.core.notes import Doubt, Note
from losscli.losses.base import Loss
from losscli.losses.forecasts import (
    IntervalLoss,
    PinballOfLevels,
    QuantileLoss,
    ScaledError,
    WeightedIntervalScore,
)
from losscli.scoring.history import History
from losscli.scoring.plan import Plan, ReadingKey
from losscli.tasks.base import Reading, Seen
from losscli.tasks.quantiles.task import Quantiles


def for_levels(loss: Loss, plan: Plan, notes: list[Note]) -> Loss:
    """Models may hold different levels, as long as those that are scored are the same."""
    if not isinstance(loss, QuantileLoss):
        return loss
    readings = [plan.readings[model, loss.kind] for model in range(len(plan.model_files))]
    settled = []
    for model, reading in enumerate(readings):
        try:
            settled.append(_for_reading(loss, reading, notes))
        except InputError as error:
            error.place = error.place or (Place(plan.source_of(model)) if readings[1:] else None)
            raise
    for model, (own, reading) in enumerate(zip(settled, readings, strict=True)):
        takes_all = not (own.params or loss.params)
        if own != settled[0] or (takes_all and reading.names != readings[0].names):
            option = "level" if isinstance(loss, IntervalLoss) else "q"
            written = f" or, if one level suits all, write it as {loss.name}:{option}=..."
            raise Fault.WRONG_SHAPE(
                f"it holds {reading.read_as}, but {plan.source_of(0)} holds {readings[0].read_as}.",
                f"Name the same levels of each with --pred{'.' if loss.name == 'wis' else written}",
                Place(plan.source_of(model)),
            )
    return settled[0]


def _for_reading(loss: QuantileLoss, reading: Reading, notes: list[Note]) -> QuantileLoss:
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
        notes.append(Doubt.LEVEL_OVERRIDDEN(message))
    if reading.by_row:  # whose levels are judged once they are all in
        return loss
    return loss.for_levels(dict.fromkeys(reading.levels, 1))


def audit_levels(loss: Loss, seen: Seen) -> None:
    """Judge the levels of a long table. wis needs every one of them for each target."""
    if not (isinstance(loss, QuantileLoss) and seen.levels):
        return
    loss.for_levels(seen.levels)
    odd = [q for q in sorted(seen.levels) if seen.level_hashes[q] != seen.level_hashes[0.5]]
    if odd and isinstance(loss, WeightedIntervalScore):
        rows = (counted(seen.levels[level], "row") for level in (odd[0], 0.5))
        raise Fault.BAD_LOSS(
            f"wis needs every level for each forecast, but {odd[0]:g} ({next(rows)}) is not given "
            f"for the same ones as 0.5 ({next(rows)}).",
            "Add what is lacking, leave those forecasts out with --where, or use pinball.",
        )


def levels_read(plan: Plan, seen: Mapping[ReadingKey, Seen]) -> tuple[float, ...]:
    key = 0, Kind.QUANTILES
    if not isinstance(reading := plan.readings.get(key), Quantiles):
        return ()
    return tuple(sorted(q for q in seen[key].levels or reading.levels if not math.isnan(q)))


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
