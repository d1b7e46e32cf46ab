"""Say how the files were read, and what a row held."""

from dataclasses import dataclass, field
from typing import TypeAlias

from losscli.core import arrays
from losscli.scoring.accumulators import Entry
from losscli.scoring.plan import Plan, ReadingKey
from losscli.tables.block import Field
from losscli.tables.head import Head
from losscli.tasks.base import Labels, Scores
from losscli.tasks.choices import Choices

Cell: TypeAlias = str | float | None


@dataclass(frozen=True)
class Columns:
    """Where predictions or targets came from, and what they were taken for."""

    file: str
    format: str
    columns: tuple[str, ...]
    read_as: str
    why: str = field(compare=False)


@dataclass(frozen=True)
class Read:
    predictions: tuple[Columns, ...]
    targets: tuple[Columns, ...]
    pairing: str  # "id", "position", or "one file"
    id: tuple[str, ...]
    classes: tuple[str, ...]
    weight: str | None
    class_weight: dict[str, float]
    where: tuple[str, ...] = ()
    levels: tuple[float, ...] = ()  # of the first model's quantiles


def describe(plan: Plan) -> Read:
    predictions, targets = [], []
    for (model, _), reading in plan.readings.items():
        read_as, (why, why_targets) = reading.read_as, reading.reasons
        head = plan.heads[plan.model_files[model]]
        predictions.append(_columns(head, reading.predicted, read_as, why))
        if true := reading.targets:
            read_as = reading.targets_as
            targets.append(_columns(plan.heads[plan.target_file], [true], read_as, why_targets))
    return Read(
        predictions=tuple(dict.fromkeys(predictions)),
        targets=tuple(dict.fromkeys(targets)),
        pairing="id" if plan.join else "position" if len(plan.heads) > 1 else "one file",
        id=tuple(column.option for column in plan.shown_id),
        classes=plan.main.names if isinstance(plan.main, Scores) else (),
        weight=plan.weight.option if plan.weight else None,
        class_weight=dict(plan.options.class_weight or {}),
        where=plan.options.where,
    )


def _columns(head: Head, fields: list[Field], read_as: str, why: str) -> Columns:
    names = tuple(column.option for each in fields for column in each.columns)
    return Columns(head.file, head.format, names, read_as, why)


def target_of(entry: Entry, plan: Plan) -> Cell:
    """Return the row's class, or its number if it has just one."""
    if plan.has_positions:
        return None
    if plan.shows_labels:
        return arrays.text_at(entry.batch.labels, entry.position)
    targets = entry.batch.inputs[plan.main_key].targets
    return float(targets[entry.position, 0]) if targets.shape[1:] == (1,) else None


def prediction_of(entry: Entry, plan: Plan, key: ReadingKey) -> Cell:
    """Return the row's top class, or its number if it has just one."""
    if plan.has_positions:
        return None
    inputs, reading = entry.batch.inputs[key], plan.readings[key]
    predicted = inputs.predictions[entry.position]
    if isinstance(reading, Labels):
        return inputs.names[int(predicted)]
    if len(predicted) == 1:
        return float(predicted[0])
    is_one_class = isinstance(reading, Choices) or (
        isinstance(reading, Scores) and not reading.independent
    )
    return inputs.names[int(predicted.argmax())] if is_one_class else None
