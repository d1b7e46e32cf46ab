"""One pass over the files: which losses to apply, and what to keep of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np

from losscli.core import arrays
from losscli.core.errors import InputError
from losscli.core.inputs import Floats, Inputs, Kind
from losscli.engine.batch import Batch
from losscli.engine.plan import Plan
from losscli.engine.readings import Reading, Tally, refuse_cells
from losscli.losses import plugins
from losscli.losses.base import Loss
from losscli.sources.block import Block

SHOWN_IN_FULL = 20  # up to this many rows, all are shown
SHOWN_OF_MANY = 10
MOST_PICKED = 1000


@dataclass(frozen=True)
class Measure:
    """A loss as the user asked for it."""

    loss: Loss
    spec: str
    label: str  # names its column and its limit: the loss's name, or the spec if that is not unique

    @classmethod
    def each_of(cls, specs: Sequence[str | Loss]) -> list[Self]:
        parsed = zip(specs, map(plugins.loss_of, specs), strict=True)
        losses = {
            spec.strip() if isinstance(spec, str) else loss.spec: loss for spec, loss in parsed
        }
        if not losses:
            raise InputError("no loss was given.", "Name one with --loss; losscli list shows them.")
        names = [loss.name for loss in losses.values()]
        return [
            cls(loss, spec, loss.name if names.count(loss.name) == 1 else spec)
            for spec, loss in losses.items()
        ]


@dataclass(frozen=True)
class Wanted:
    """What to keep beyond the totals."""

    worst: int | None = None
    quantiles: tuple[float, ...] = ()
    histogram: bool = False
    rows: tuple[int, ...] = ()
    ids: tuple[str, ...] = ()
    row_limits: tuple[tuple[int, float], ...] = ()  # a measure, and a loss to count the rows above
    contrast: tuple[int, int] | None = None  # the models before and after

    def __post_init__(self) -> None:
        if self.worst is not None and not (isinstance(self.worst, Integral) and self.worst >= 0):
            raise InputError("--worst takes a whole number, 0 or more.")
        if len(self.rows) + len(self.ids) > MOST_PICKED:
            raise InputError(f"at most {MOST_PICKED:,} rows can be explained at once.")
        if not all(0 <= level <= 1 for level in self.quantiles):
            raise InputError("--quantiles takes numbers from 0 to 1, as in 0.5,0.99.")

    @property
    def kept(self) -> int:
        return SHOWN_IN_FULL if self.worst is None else self.worst

    def shown(self, rows: int) -> int:
        return SHOWN_OF_MANY if self.worst is None and rows > SHOWN_IN_FULL else self.kept


class Figures(NamedTuple):
    """One loss of one model on a batch. Without several outputs, `outputs` has one column."""

    rows: Floats
    outputs: Floats


@dataclass(frozen=True)
class Job:
    plan: Plan
    measures: Sequence[Measure]
    wanted: Wanted = field(default_factory=Wanted)

    def score(self, batch: Batch, block: Block, tally: Tally) -> Mapping[tuple[int, int], Figures]:
        """Return the figures for each model and measure."""
        scored = {}
        for (model, kind), reading in self.plan.readings.items():
            inputs = batch.inputs[model, kind]
            for number, measure in enumerate(self.measures):
                if measure.loss.kind is kind:
                    scored[model, number] = _figures(measure.loss, inputs, reading, block)
                    for note, rows in measure.loss.caveats(inputs).items():
                        tally["caveats"][model, measure.label, note] += rows
        return scored


def _figures(loss: Loss, inputs: Inputs, reading: Reading, block: Block) -> Figures:
    sides = ((reading.predictions, loss.prediction_domain), (reading.targets, loss.target_domain))
    for (cells, domain), role in zip(sides, ("predictions", "targets"), strict=True):
        if domain and cells and cells.numeric:
            problem = f"{loss.name} needs {role} that are {domain.description}, but this is {{}}."
            hint = "losscli list shows the other losses."
            refuse_cells(block, cells, ~domain.contains(block[cells]), problem, hint)
    with plugins.running(loss):
        figures = np.asarray(loss.evaluate(inputs)).astype(float, casting="same_kind", copy=False)
    has_outputs = loss.kind in (Kind.VALUES, Kind.MULTILABEL)
    shape = inputs.predictions.shape if has_outputs else (block.rows,)
    if figures.shape != shape:
        raise InputError(f"the loss {loss.name} returned the shape {figures.shape}, not {shape}.")
    outputs = figures.reshape(block.rows, -1)
    if not (least := outputs.min()) > -np.inf:
        row = arrays.first(~(outputs.min(axis=1) > -np.inf))
        problem = f"the loss {loss.name} gave NaN or minus infinity for this row."
        raise InputError(problem, "", block.place(reading.predictions, row))
    if least <= 0:
        outputs = outputs + 0.0  # no -0 in any output
    return Figures(outputs[:, 0] if outputs.shape[1] == 1 else outputs.mean(axis=1), outputs)
