"""What every task offers: its columns, a block's validated samples, and its own audit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.fixes import NO_FIX, Fix
from losscli.core.inputs import Floats, Inputs, Integers, Mask
from losscli.core.names import is_missing
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.losses.measure import Measure
from losscli.roles.assignment import Assignment, Roles
from losscli.roles.guard import Rival
from losscli.roles.outputs import OutputOrder, swapped_outputs
from losscli.roles.score_sets import ROUNDING
from losscli.tables.block import Block, Field
from losscli.tables.head import Column
from losscli.tables.selection import choosing


@record
class Task(ABC):
    """One model's predictions and their targets, as one loss wants them.

    What the first rows suggested, `read` enforces on every row. A task must pickle, for a cluster.
    """

    has_positions: ClassVar[bool] = False  # several to a row, such as tokens or pixels
    has_spread: ClassVar[bool] = False  # its predictions can give any quantile
    has_distinct_rows: ClassVar[bool] = False  # even within a sample, as a list has a document once

    _: KW_ONLY
    predictions: Field
    targets: Field | None
    roles: Roles
    names: tuple[str, ...] = ()  # of the outputs or the classes
    order: OutputOrder = field(default_factory=OutputOrder)
    # The options that the first rows give evidence for, by the code of the error that they mend.
    remedies: Mapping[str, Fix] = field(default_factory=dict)

    @classmethod
    def of(cls, found: Assignment, **details: Any) -> Self:
        """Make the task of the columns that were found."""
        targets = found.targets if found.targets.columns else None
        details = {"predictions": found.predictions, "targets": targets} | details
        return cls(roles=found.roles, **details)

    # Its columns

    @property
    def predicted(self) -> list[Field]:
        """The fields that make up the predictions."""
        return [self.predictions]

    @property
    def fields(self) -> list[Field]:
        """All that `read` needs."""
        return [*self.predicted, *filter(None, [self.targets])]

    @property
    def spoken_for(self) -> list[Column]:
        """The columns that belong to this model or its targets, whether or not they are read."""
        return [column for each in self.fields for column in each.columns]

    @property
    def incidental(self) -> list[Column]:
        """The spare columns that may differ between models, and so show nothing of the pairing."""
        return []

    @property
    def repeats_targets(self) -> bool:
        """Whether one target has several rows, which are then not independent."""
        return False

    def decides(self, column: Column) -> bool:
        """Tell whether a column beside the predictions holds their labels, on the first rows."""
        return False

    # Fitting it to a run

    def settled(self, measure: Measure, notes: list[Note]) -> Loss:
        """Return the loss with whatever these columns decide about it, or refuse it."""
        return measure.loss

    def options_used(self, measure: Measure) -> set[str]:
        """Return the options that have an effect here, of those that only some runs can use."""
        return set()

    def require_like(self, first: "Task") -> None:
        """Refuse to be compared with the first model's task, if that reads its file otherwise."""
        if (self.has_positions or first.has_positions) and type(self) is not type(first):
            problem = f"it holds {self.read_as}, but {first.file} holds {first.read_as}."
            raise Fault.WRONG_SHAPE(problem, "Save both models alike.", Place(self.file))
        if self.targets and first.targets and {*self.targets.columns} != {*first.targets.columns}:
            raise Fault.WRONG_SHAPE(
                f"it predicts {listed(self.targets.names)}, unlike {first.file}.",
                "Both models must be scored on the same targets: see --target and --pred.",
                Place(self.file),
            )

    # Reading

    def gaps(
        self, block: Block, is_gap: Callable[[str], bool], drops: bool
    ) -> Iterator[tuple[Field, Mask]]:
        """Yield each field that may lack values, with a mask of the cells that do.

        Unless the run `drops` such rows, a task may leave them for `read` to refuse.
        """
        for each in self.fields:
            if not each.numeric:
                yield each, by_label(block[each], is_gap)[:, None]
            elif not block.is_finite(each):
                yield each, np.isnan(block[each])

    def is_missing(self, label: str) -> bool:
        """Tell whether a text stands for no value."""
        return is_missing(label)

    def empty_rows(self, block: Block) -> Mask:
        """Tell which rows have no position to score."""
        return np.zeros(block.rows, bool)

    def true_classes(self, block: Block) -> Texts | None:
        """Return the classes among the positions of rows that are left out, and so never read."""
        return None

    @abstractmethod
    def read(self, block: Block) -> "Samples":
        """Validate rows that lack no value."""

    # Judging the whole file

    def audit(self, seen: Any, losses: Sequence[Loss]) -> Iterator[Note]:
        """Refuse or note what only all the rows show. `seen` is the total of `Samples.seen`."""
        return iter(())

    def rivals(self, sample: Inputs) -> Iterator[Rival]:
        """Yield other readings of rows from all over the file, for the guard to try."""
        if self.order.is_assumed and self.targets:
            yield from swapped_outputs(sample, self.predictions, self.targets, self.roles)

    # Gradients

    @property
    def has_gradient(self) -> bool:
        """Whether a loss's gradient can be taken back to one matrix of predictions."""
        return len(self.predicted) == 1 and self.predictions.is_matrix and not self.has_spread

    def by_cells(self, gradient: Floats, inputs: Inputs, cells: Floats) -> Floats | None:
        """Turn a gradient by the inputs into that by the `cells` that `read` made them of.

        A task that converts its cells must override this, or else it returns None.
        """
        is_unchanged = np.allclose(cells, inputs.predictions, rtol=0, atol=2 * ROUNDING)
        return gradient if is_unchanged else None

    def chain_rule(self, sample: Inputs) -> str:
        """Say what `by_cells` does to one row's gradient, if it does anything."""
        return ""

    # Describing

    @property
    def file(self) -> str:
        """The file that holds the predictions."""
        return self.predictions.columns[0].file

    @property
    def read_as(self) -> str:
        """What the predictions were taken for, in words."""
        return "numbers"

    @property
    def targets_as(self) -> str:
        """What the targets were taken for."""
        return "numbers" if self.targets and self.targets.numeric else "labels"

    @property
    def scale_name(self) -> str | None:
        """For class scores: "logits", "probabilities", or "scores" where the loss need not know."""
        return None

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that its score columns stand for, if it has such columns."""
        return ()

    @property
    def positive_class(self) -> str | None:
        """The class that its one score column speaks of."""
        return None

    def levels(self, seen: Any) -> tuple[float, ...]:
        """Return the levels of the quantiles that were read."""
        return ()

    def settings(self, rows: Inputs) -> Fix:
        """Return the options that make a run on just these rows read them as this one did."""
        fix = NO_FIX
        predicted = [column for each in self.predicted for column in each.columns]
        true = self.targets.columns if self.targets else ()
        for role, columns in zip(self.roles, (predicted, true), strict=True):
            if not role.is_evident:
                fix += choosing(role.option, columns)
        return fix

    @property
    def shows_labels(self) -> bool:
        """Whether a row's target is shown as a class, and not as numbers."""
        return self.targets is not None and not self.targets.numeric

    def top_labels(self, block: Block) -> Texts | None:
        """Return each row's class, where its targets are one-hot or soft."""
        return None

    def class_of(self, label: str) -> str | None:
        """Return the name of the class that a label stands for, if classes have names."""
        return None

    def score_column_of(self, label: str) -> str | None:
        """Return the class of a label, if that is one of `classes`."""
        return self.class_of(label) if self.classes else None

    def prediction_of(self, inputs: Inputs, row: int) -> str | float | None:
        """Return a row's prediction as one cell of a report, if it fits in one."""
        predicted = inputs.predictions[row]
        return float(predicted[0]) if len(predicted) == 1 else None


def by_label(labels: Texts, value: Callable[[str], object]) -> NDArray[Any]:
    """Return a value for each row, working it out once for each distinct label."""
    codes, distinct = arrays.encode(labels)
    return np.array([value(label) for label in distinct.to_pylist()])[codes]


@record
class Samples(ABC):
    """What a task read of one block: the positions to score, one row's after another's."""

    task: Task
    block: Block
    seen: Any = field(default=None, kw_only=True)  # for `audit`; it must merge with others

    @property
    def counts(self) -> Integers | None:
        """How many positions each row has, or None where each has one."""
        return None

    @abstractmethod
    def chunks(self) -> Iterator[tuple[slice, Inputs]]:
        """Yield the validated inputs of a few positions at a time."""

    def losses(self, loss: Loss, inputs: Inputs) -> Floats:
        """Apply a loss to a chunk."""
        return loss.evaluate(inputs)

    def place(self, field: Field, position: int, part: int | None = None) -> Place:
        """Return where a position's value is in the file."""
        return self.block.place(field, position, part)

    def require_like(self, first: "Samples", measure: Measure) -> None:
        """Refuse rows whose losses cannot be set beside the first model's."""
        return


@record
class PlainRows(Samples):
    """The simplest samples: each row is one position, and the block is one chunk."""

    inputs: Inputs

    def chunks(self) -> Iterator[tuple[slice, Inputs]]:
        yield slice(0, None), self.inputs


@record
class Positions(Samples):
    """Samples whose rows hold several positions. A row's loss is their mean, and weighs as many."""

    sizes: Integers  # of each row, in positions that are scored
    index: Integers  # of each of those among all the block's positions

    @property
    def counts(self) -> Integers:
        return self.sizes

    @cached_property
    def ends(self) -> Integers:
        """Where each row's positions end."""
        return self.sizes.cumsum()

    def of_row(self, row: int) -> slice:
        """Return the positions of one row."""
        return slice(self.ends[row] - self.sizes[row], self.ends[row])

    def place(self, field: Field, position: int, part: int | None = None) -> Place:
        return self.block.place(field, int(np.searchsorted(self.ends, position, "right")))

    def classes(self) -> Texts | None:
        """Return each position's class, where the targets are classes."""
        return None

    def text_bytes(self) -> Floats:
        """Return the length in bytes of each row's text, for a loss that is per byte."""
        raise Fault.BAD_LOSS("only token log-probabilities have a text whose bytes can be counted.")

    @abstractmethod
    def truth(self) -> NDArray[Any]:
        """Return the numbers that tell these targets from others."""

    @abstractmethod
    def names_in(self, row: int) -> Sequence[str]:
        """Say what each of a row's positions is."""


def missing_at(place: Place) -> InputError:
    """Return the refusal of a position that has no value."""
    hint = "Fill it in, or leave such rows out with --drop-missing."
    return Fault.MISSING_VALUE("a value is missing (null or NaN).", hint, place)


def needs_one_distribution(column: Column) -> InputError:
    """Return the refusal to take the entropy of a column whose rows hold several distributions."""
    return Fault.WRONG_SHAPE(
        "this needs one distribution a row, over the same classes.",
        "Save a matrix: where classes come last, array.reshape(-1, array.shape[-1]).",
        Place(column.file, column=column.title),
    )
