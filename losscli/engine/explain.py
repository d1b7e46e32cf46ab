"""How did this sample get its number?"""

from dataclasses import dataclass

import numpy as np

from losscli.core.errors import InputError, counted, quoted
from losscli.engine.describe import Cell, Read, describe, id_of, target_of
from losscli.engine.plan import Plan
from losscli.engine.readings import Scores
from losscli.engine.results import Result
from losscli.engine.run import Run
from losscli.engine.summary import Entry
from losscli.losses import plugins
from losscli.losses.steps import Step

EXPLAINED_IN_FULL = 5  # up to this many rows, all are explained


@dataclass(frozen=True)
class ExplainedStep:
    """Parallel lists, with an entry for each line of arithmetic."""

    name: str
    rule: str
    values: tuple[float, ...]
    labels: tuple[str, ...]
    working: tuple[str, ...]
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Sample:
    name: str  # of the loss
    row: int
    id: str | None
    target: Cell
    loss: float
    per_sample: str
    steps: tuple[ExplainedStep, ...]


@dataclass(frozen=True)
class Explained(Result):
    command = "explain"

    read: Read
    samples: tuple[Sample, ...]


def explained(run: Run) -> Explained:
    samples = [
        _sample(run, number, entry)
        for number in range(len(run.job.measures))
        for entry in _entries(run, number)
    ]
    return Explained(describe(run.job.plan), tuple(samples), notes=run.notes)


def _entries(run: Run, number: int) -> list[Entry]:
    wanted, summary = run.job.wanted, run.summary
    if not (wanted.rows or wanted.ids):
        worst = summary.rankings["worst", number]
        return (
            sorted(worst, key=lambda e: e.row) if summary.rows <= EXPLAINED_IN_FULL else worst[:1]
        )
    picked = summary.rankings["picked"]
    absent = [f"row {row}" for row in wanted.rows if all(entry.row != row for entry in picked)]
    absent += [f"the id {quoted(id)}" for id in wanted.ids if id not in map(id_of, picked)]
    if absent:
        dropped = f", and {run.dropped:,} of them were dropped" if run.dropped else ""
        raise InputError(
            f"{absent[0]} is not among the rows scored.",
            f"The file has {counted(summary.rows_read, 'row')}, counted from 1{dropped}.",
        )
    return picked


def _sample(run: Run, number: int, entry: Entry) -> Sample:
    measure = run.job.measures[number]
    inputs = entry.batch.inputs[0, measure.loss.kind].take(np.array([entry.position]))
    with np.errstate(all="ignore"), plugins.running(measure.loss):
        steps = tuple(map(_step, measure.loss.steps(inputs)))
    return Sample(
        name=measure.label,
        row=entry.row,
        id=id_of(entry),
        target=_target(entry, run.job.plan),
        loss=float(entry.losses[0, number][entry.position]),
        per_sample=measure.loss.per_sample_name or measure.label,
        steps=steps,
    )


def _target(entry: Entry, plan: Plan) -> Cell:
    """Call a class what the steps call it, though its label may be a position."""
    target = target_of(entry, plan)
    if isinstance(target, str) and isinstance(plan.main, Scores):
        return plan.main.class_of(target) or target
    return target


def _step(step: Step) -> ExplainedStep:
    return ExplainedStep(
        step.name,
        step.rule,
        tuple(term.value + 0.0 for term in step.terms),
        tuple(term.label for term in step.terms),
        tuple(term.working for term in step.terms),
        tuple(term.reason for term in step.terms),
    )
