"""A loss's gradient by the predictions as the file gives them, which a task may have converted."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist
from typing import Protocol, Self, runtime_checkable

import numpy as np

from losscli.core import arrays
from losscli.core.errors import Fault, InputError, Place
from losscli.core.inputs import Floats, Inputs
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.losses import gradients
from losscli.losses.forecasts.predictive import Distributions
from losscli.losses.measure import Measure
from losscli.losses.steps import GRADIENT, Step, listing
from losscli.roles.score_sets import ROUNDING
from losscli.scoring.batch import Batch
from losscli.scoring.job import Job
from losscli.tasks.base import PlainRows, Samples, Task


@runtime_checkable
class _HoldsNormals(Protocol):
    """A task whose two columns are a mean and a spread."""

    spread_at: int
    is_variance: bool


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
        is_samples = task.has_spread and not isinstance(task, _HoldsNormals)
        if is_samples or len(task.predicted) > 1 or not task.predictions.is_matrix:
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
        values = gradients.gradient_of(self.measure.loss, inputs)
        if isinstance(self.task, _HoldsNormals):
            values = _by_normal(values, inputs, cells, self.task)
        elif self._is_normalized:
            mean = (values * inputs.predictions).sum(axis=1, keepdims=True)
            values = (values - mean) / cells.sum(axis=1, keepdims=True)
        elif not np.allclose(cells, inputs.predictions, rtol=0, atol=2 * ROUNDING):
            raise self._not_offered()  # by a task that converts in some other way
        return values[:, self._order] + 0.0

    @property
    def _is_normalized(self) -> bool:
        return "normalize" in self.task.options_used(self.measure)

    def steps(self, sample: Inputs, cells: Floats) -> Iterator[Step]:
        """Work out one row's gradient by hand."""
        *earlier, last = gradients.gradient_steps(self.measure.loss, sample)
        rule = self._chain_rule(sample)
        if not rule:
            yield from (*earlier, last)
            return
        yield from (*earlier, replace(last, name="gradient before the chain rule"))
        yield listing(GRADIENT, self.columns, self.of_rows(sample, cells)[0], rule)

    def _chain_rule(self, sample: Inputs) -> str:
        """Say how the gradient by the inputs becomes that by the cells, if they differ."""
        if self._is_normalized:
            return "through --normalize, each less the sum of p * gradient, over the row's sum"
        if not isinstance(self.task, _HoldsNormals):
            return ""
        rules = []
        if sample.levels is not None:
            rules.append(
                "a quantile is mean + std * z, so sum them for the mean, and times z for std"
            )
        elif not isinstance(sample, Distributions):
            rules.append("the loss takes the mean alone")
        if self.task.is_variance:
            rules.append("the variance gets that of std, over 2 * std")
        return "; ".join(rules)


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


def _by_normal(values: Floats, inputs: Inputs, cells: Floats, task: _HoldsNormals) -> Floats:
    """Go from the gradient by a normal, its quantiles or its mean to that by its two columns."""
    if isinstance(inputs, Distributions):
        by_mean, by_spread = values.T
    elif inputs.levels is None:
        by_mean, by_spread = values[:, 0], np.zeros(len(values))
    else:
        standard = np.array([NormalDist().inv_cdf(level) for level in inputs.levels[0]])
        by_mean, by_spread = values.sum(axis=1), values @ standard
    if task.is_variance:
        deviations = np.sqrt(cells[:, task.spread_at])
        by_spread = np.where(by_spread == 0, 0, by_spread / (2 * deviations))
    return np.column_stack([by_mean, by_spread] if task.spread_at else [by_spread, by_mean])
