"""Say how the files were read, and what a row held."""

from dataclasses import dataclass
from typing import TypeAlias

from losscli.core import arrays
from losscli.infer.plan import Plan, ReadingKey
from losscli.infer.readings import Labels, Reading, Scores
from losscli.scoring.accumulators import Entry
from losscli.tables.block import Field

Cell: TypeAlias = str | float | None


@dataclass(frozen=True)
class Columns:
    """Where predictions or targets came from, and what they were taken for."""

    file: str
    format: str
    columns: tuple[str, ...]
    read_as: str


@dataclass(frozen=True)
class Read:
    predictions: tuple[Columns, ...]
    targets: tuple[Columns, ...]
    pairing: str  # "id", "position", or "one file"
    id: tuple[str, ...]
    classes: tuple[str, ...]
    weight: str | None
    class_weight: dict[str, float]


def describe(plan: Plan) -> Read:
    predictions, targets = [], []
    for (model, _), reading in plan.readings.items():
        predictions.append(_columns(plan, model, reading.predictions, _predictions_as(reading)))
        if reading.targets:
            read_as = "labels" if not reading.targets.numeric else _targets_as(reading)
            targets.append(_columns(plan, plan.target_file, reading.targets, read_as))
    return Read(
        predictions=tuple(dict.fromkeys(predictions)),
        targets=tuple(dict.fromkeys(targets)),
        pairing="id" if plan.join else "position" if len(plan.heads) > 1 else "one file",
        id=tuple(column.option for column in plan.shown_id),
        classes=plan.main.names if isinstance(plan.main, Scores) else (),
        weight=plan.weight.option if plan.weight else None,
        class_weight=dict(plan.options.class_weight),
    )


def _columns(plan: Plan, file: int, field: Field, read_as: str) -> Columns:
    head = plan.heads[file]
    return Columns(
        head.file, head.format, tuple(column.option for column in field.columns), read_as
    )


def _predictions_as(reading: Reading) -> str:
    if not isinstance(reading, Scores):
        return "labels" if isinstance(reading, Labels) else "numbers"
    scale = f"{reading.scale}, normalised" if reading.normalize else reading.scale
    return f"{scale} of class {reading.names[1]}" if len(reading.predictions.names) == 1 else scale


def _targets_as(reading: Reading) -> str:
    return "probabilities" if isinstance(reading, Scores) else "numbers"


def target_of(entry: Entry, plan: Plan) -> Cell:
    """Return the row's class, or its number if it has just one."""
    if plan.shows_labels:
        return arrays.text_at(entry.batch.labels, entry.position)
    targets = entry.batch.inputs[plan.main_key].targets
    return float(targets[entry.position, 0]) if targets.shape[1:] == (1,) else None


def prediction_of(entry: Entry, plan: Plan, key: ReadingKey) -> Cell:
    """Return the row's top class, or its number if it has just one."""
    inputs, reading = entry.batch.inputs[key], plan.readings[key]
    predicted = inputs.predictions[entry.position]
    if isinstance(reading, Labels):
        return inputs.names[int(predicted)]
    if len(predicted) == 1:
        return float(predicted[0])
    is_one_class = isinstance(reading, Scores) and not reading.independent
    return inputs.names[int(predicted.argmax())] if is_one_class else None
