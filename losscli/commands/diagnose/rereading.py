"""Read the same rows once more in another way: as probabilities, distributions or intervals."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from losscli.commands.diagnose.rows import HeldRows, Piece, has_raw_scores
from losscli.core import kinds
from losscli.core.errors import InputError
from losscli.core.inputs import Floats, Inputs
from losscli.core.notes import Note, Remark
from losscli.losses.base import Loss
from losscli.losses.classes.logarithmic import CrossEntropy
from losscli.losses.forecasts.quantiles import QuantileLoss
from losscli.losses.measure import Measure
from losscli.losses.steps import Step
from losscli.scoring.job import Job
from losscli.scoring.run import execute
from losscli.tasks.forecasts import Forecast
from losscli.tasks.matching import forecasts_in
from losscli.tasks.options import Options


class _Reader(Loss):
    """No loss, but a way to have the rows read as its kind."""

    name = "coverage"
    formula = "0"
    ideal_is_between = True

    def evaluate(self, inputs: Inputs) -> Floats:
        return np.zeros(len(inputs.targets))

    def steps(self, sample: Inputs) -> Iterator[Step]:
        return iter(())


class _Intervals(_Reader, QuantileLoss):
    """Reads any quantiles. Of a distribution, it asks for the usual ones."""

    levels_needed = (0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975)


class _Distributions(_Reader):
    kind = kinds.DISTRIBUTIONS


def job_for_distributions(job: Job) -> Job | None:
    """Plan to read a distribution whole, as the usual scores take both its mean and its median."""
    is_in_part = job.measures[0].loss.kind in (kinds.NUMBERS, kinds.QUANTILES)
    if not (job.plan.main.has_spread and is_in_part):
        return None
    return _planned(job, _Distributions(), _with_same_columns(job))


def _with_same_columns(job: Job) -> Options:
    """Return the options that hold another pass to this one's columns."""
    task = job.plan.main
    assert task.targets is not None
    pred, target = (tuple(c.option for c in x.columns) for x in (task.predictions, task.targets))
    return replace(job.request.options, pred=pred, target=target)


def job_for_chances(job: Job) -> Job | None:
    """Plan to read raw scores as cross-entropy would, since calibration needs probabilities."""
    first = job.plan.main
    again = _planned(job, CrossEntropy(), job.request.options) if has_raw_scores(first) else None
    if again is None:
        return None
    own = again.plan.main
    is_same = (own.predictions.positions, own.names) == (first.predictions.positions, first.names)
    return again if is_same else None


def jobs_for_intervals(job: Job) -> list[Job]:
    """Plan to read the model's own distribution, and any interval that the loss skips."""
    task = job.plan.main
    if job.measures[0].loss.kind.has_classes or task.has_positions or task.targets is None:
        return []
    if task.repeats_targets or len(task.targets.names) > 1:
        return []
    options = _with_same_columns(job)
    ways = [options] if task.has_spread else []
    for forecast in _forecasts_of(job):
        columns = tuple(column.option for column in forecast.columns)
        ways.append(replace(options, pred=columns, from_=None, levels=None))
    return list(filter(None, (_planned(job, _Intervals(), each) for each in ways)))


def _forecasts_of(job: Job) -> list[Forecast]:
    """Return the forecasts that hold the model's prediction, or else an interval of no other's."""
    task = job.plan.main
    assert task.targets is not None
    read = set(task.predictions.columns)
    every = forecasts_in(job.plan.head_of(0).data, task.targets.columns)
    unread = [each for each in every if each.spreads and not read >= set(each.columns)]
    own = [each for each in unread if not read.isdisjoint(each.columns)]
    if any(each.ends for each in every if not read.isdisjoint(each.columns)):
        return own
    others = [each for each in unread if each.ends and each.is_plausible and not each.point]
    enclosing = [each for each in others if each.encloses(task.predictions.columns[0])]
    likely = enclosing or others
    return own + likely if len(likely) == 1 else own


def _planned(job: Job, loss: Loss, options: Options) -> Job | None:
    """Plan another pass over a job's tables, unless it would be refused."""
    measure = Measure(loss, loss.name, loss.name)
    # The rows must be those of the first pass, so any old model is read again too.
    with suppress(InputError):
        again = Job.on(replace(job.request, measures=[measure], options=options), job.tables, [])
        for table in job.tables:
            table.keep()
        return again
    return None


def reread(job: Job, notes: list[Note]) -> HeldRows | None:
    """Hold the rows of another pass. If it is refused, a note says why."""
    try:
        _, pieces = execute(job, lambda scored: [Piece.of(scored)])
    except InputError as error:
        if not job.measures[0].loss.kind.has_classes:
            notes.append(
                Remark.NO_COVERAGE(f"An interval's coverage is not shown. {error.headline}")
            )
        return None
    notes += job.plan.notes if job.measures[0].loss.kind.has_classes else ()
    return HeldRows.of(job.measures[0].loss, job.plan.main, pieces)
