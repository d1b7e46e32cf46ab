"""Say how the files were read, and what a row held."""

from dataclasses import field, replace
from typing import NamedTuple, TypeAlias

from losscli.core import arrays
from losscli.core.records import record
from losscli.scoring.accumulators import Entry
from losscli.scoring.plan import LossKey, Plan
from losscli.scoring.tally import Tally
from losscli.tables.block import Field
from losscli.tables.head import Head

Cell: TypeAlias = str | float | None


@record
class Columns:
    """Where predictions or targets came from, and what they were taken for."""

    file: str
    format: str
    columns: tuple[str, ...]
    read_as: str
    why: str = field(compare=False)
    scale: str | None = None  # of class scores
    positive: str | None = None  # the class that one score column is of


@record
class Read:
    """How a run read its files."""

    predictions: tuple[Columns, ...]
    targets: tuple[Columns, ...]
    pairing: str  # "id", "position", or "one file"
    id: tuple[str, ...]
    classes: tuple[str, ...]
    weight: str | None
    class_weight: dict[str, float]
    where: tuple[str, ...] = ()
    levels: tuple[float, ...] = ()  # of the first model's quantiles
    per: str | None = None  # what the rows of one sample share
    clustered_by: str | None = None  # in the intervals: a column, or blocks of one
    in_time: tuple[str, ...] = field(default=(), repr=False)  # each --by of dates or periods


def describe(plan: Plan, tally: Tally) -> Read:
    """Return how a run read its files."""
    predictions, targets = [], []
    levels: set[float] = set()
    for key, task in plan.distinct_tasks.items():
        own = _columns(
            plan.head_of(key[0]), task.predicted, task.read_as, task.roles.prediction.why
        )
        predictions.append(replace(own, scale=task.scale_name, positive=task.positive_class))
        if task.targets:
            why = task.roles.target.why
            targets.append(_columns(plan.target_head, [task.targets], task.targets_as, why))
        if key[0] == 0:
            levels.update(task.levels(tally.seen[key]))
    pairing = "position" if len(plan.heads) > 1 else "one file"
    return Read(
        predictions=tuple(dict.fromkeys(predictions)),
        targets=tuple(dict.fromkeys(targets)),
        pairing="id" if plan.matching.join else pairing,
        id=tuple(column.option for column in plan.matching.shown_id),
        classes=plan.main.classes,
        weight=plan.weight.option if plan.weight else None,
        class_weight=dict(plan.options.class_weight or {}),
        where=plan.options.where,
        per=plan.per.option if plan.per else None,
        levels=tuple(sorted(levels)),
        in_time=tuple(grouping.option for grouping in plan.groups if grouping.is_in_time),
    )


def _columns(head: Head, fields: list[Field], read_as: str, why: str) -> Columns:
    names = tuple(column.option for each in fields for column in each.columns)
    return Columns(head.file, head.format, names, read_as, why)


class KnownAs(NamedTuple):
    """What a report shows of a row, beyond its JSON."""

    saved_index: str | None = None  # of pandas
    target: str | None = None  # its class, by the name that a prediction of it has


def known_as(entry: Entry, plan: Plan) -> KnownAs:
    """Return a row's index, and the name of its class where predictions are shown as classes."""
    indexes, target = entry.excerpt.indexes, target_of(entry, plan)
    index = None if indexes is None else arrays.text_at(indexes, entry.position)
    if isinstance(target, str) and isinstance(prediction_of(entry, plan, plan.main_key), str):
        return KnownAs(index, plan.main.class_of(target))
    return KnownAs(index)


def target_of(entry: Entry, plan: Plan) -> Cell:
    """Return the row's class, or its number if it has just one."""
    if plan.has_positions:
        return None
    if plan.main.shows_labels:
        return arrays.text_at(entry.excerpt.labels, entry.position)
    targets = entry.excerpt.inputs[plan.main_key].targets
    return float(targets[entry.position, 0]) if targets.shape[1:] == (1,) else None


def prediction_of(entry: Entry, plan: Plan, key: LossKey) -> Cell:
    """Return the row's top class, or its number if it has just one."""
    if plan.has_positions:
        return None
    return plan.tasks[key].prediction_of(entry.excerpt.inputs[key], entry.position)
