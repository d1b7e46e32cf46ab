"""A loss's gradient by the predictions as the file gives them, which a task may have converted."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from losscli.core import arrays
from losscli.core.errors import Fault, InputError, Place
from losscli.core.inputs import Floats, Inputs
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.losses import gradients
from losscli.losses.measure import Measure
from losscli.losses.steps import GRADIENT, Step, listing
from losscli.scoring.batch import Batch
from losscli.scoring.job import Job
from losscli.tasks.base import PlainRows, Samples, Task


@record
class Gradient:
    """The gradient of one measure. It has a value for each of `columns`, in the file's order."""

    measure: Measure
    task: Task

    @classmethod
    def each_of(cls, job: Job) -> list[Self]:
        """Return the gradient of each measure, or refuse the first that has none here."""
        for measure in job.measures:
            gradients.require_gradient(measure.loss)
        every = [cls(each, job.plan.tasks[0, number]) for number, each in enumerate(job.measures)]
        for each in every:
            each._require_plain_numbers()
        return every

    def _require_plain_numbers(self) -> None:
        task = self.task
        if task.has_positions:
            raise Fault.WRONG_SHAPE(
                "--gradient needs one prediction a row, but these rows hold several positions.",
                "Save the predictions as a matrix, with a row for each position.",
                Place(task.file),
            )
        if not task.has_gradient:
            raise self._not_offered()

    def _not_offered(self) -> InputError:
        return Fault.BAD_OPTION(
            f"there is no gradient by {self.task.read_as}.",
            "--gradient takes columns of numbers, class scores, quantiles or normals.",
            Place(self.task.file),
        )

    @property
    def columns(self) -> list[str]:
        """The name of each prediction, or else of its class or output, or else its position."""
        count = len(self.task.predictions.names)
        for names in (self.task.predictions.names, self.task.names):
            if len(set(filter(None, names))) == len(names) == count:
                return [names[position] for position in self._order]
        return list(map(str, range(count)))

    @property
    def _order(self) -> list[int]:
        positions = [column.position for column in self.task.predictions.owners]
        return sorted(range(len(positions)), key=positions.__getitem__)

    def notes(self) -> Iterator[Note]:
        """Say where the numbers are estimates."""
        if not gradients.is_declared(self.measure.loss):
            yield Remark.NUMERICAL_GRADIENT(
                f"{self.measure.label} declares no gradient, so this one is numerical: it comes "
                "from central differences, and has about six right digits."
            )

    def of_block(self, samples: Samples) -> Floats:
        """Return the gradient of every row of a block."""
        assert isinstance(samples, PlainRows)
        values = self.of_rows(samples.inputs, samples.block[self.task.predictions])
        is_finite = np.asarray(np.isfinite(values).all(axis=1))
        if not is_finite.all():
            raise self.not_finite(samples.place(self.task.predictions, arrays.first(~is_finite)))
        return values

    def not_finite(self, place: Place, row: str = "this row") -> InputError:
        """Return the refusal of a row where the loss is infinitely steep, or jumps."""
        problem = f"{self.measure.label} has no finite gradient on {row}."
        return Fault.OUT_OF_RANGE(problem, "Leave that row out, or leave out --gradient.", place)

    @np.errstate(all="ignore")
    def of_rows(self, inputs: Inputs, cells: Floats) -> Floats:
        """Return the gradient by `cells`, from which the task made `inputs`."""
        values = self.task.by_cells(gradients.gradient_of(self.measure.loss, inputs), inputs, cells)
        if values is None:
            raise self._not_offered()
        return values[:, self._order] + 0.0

    def steps(self, sample: Inputs, cells: Floats) -> Iterator[Step]:
        """Work out one row's gradient by hand."""
        *earlier, last = gradients.gradient_steps(self.measure.loss, sample)
        rule = self.task.chain_rule(sample)
        if not rule:
            yield from (*earlier, last)
            return
        yield from (*earlier, replace(last, name="gradient before the chain rule"))
        yield listing(GRADIENT, self.columns, self.of_rows(sample, cells)[0], rule)


def gradient_columns(job: Job, batch: Batch) -> Iterator[tuple[str, Floats]]:
    """Yield the name and the values of each gradient column of the per-sample rows."""
    for number, gradient in enumerate(Gradient.each_of(job)):
        values, stem = gradient.of_block(batch.samples[0, number]), f"{gradient.measure.label}_grad"
        names = [f"{stem}_{column}" for column in gradient.columns]
        yield from zip(names if len(names) > 1 else [stem], values.T, strict=True)


def with_gradients(job: Job) -> Job:
    """Ask a job for the gradient columns, or refuse before any row is read."""
    if job.plan.per:
        problem = "--gradient is by each row's prediction, and --per writes samples, not rows."
        raise Fault.BAD_OPTION(problem, "Leave out one of them.")
    notes = [note for gradient in Gradient.each_of(job) for note in gradient.notes()]
    return replace(
        job, request=replace(job.request, has_gradients=True), notes=[*job.notes, *notes]
    )
