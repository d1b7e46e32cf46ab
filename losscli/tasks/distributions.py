"""What tasks share whose prediction is a distribution: it also serves as points or as quantiles."""

from abc import abstractmethod
from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar, Self

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault, Place, listed
from losscli.core.inputs import Floats, Functional, Inputs
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.losses.forecasts.predictive import Distributions
from losscli.losses.forecasts.quantiles import IntervalLoss, as_quantile_loss
from losscli.losses.measure import Measure
from losscli.roles.assignment import Assignment, assign
from losscli.roles.evidence import Evidence
from losscli.roles.predictions import Shapes
from losscli.tables.block import Block, Field
from losscli.tables.checks import finite_numbers
from losscli.tasks.base import PlainRows, Task
from losscli.tasks.matching import Query
from losscli.tasks.options import typed_levels


@record
class DistributionTask(Task):
    """A distribution for each target, which a loss takes whole, as a point or as quantiles."""

    has_spread: ClassVar[bool] = True

    _: KW_ONLY
    targets: Field
    point: Functional | None = None  # that is taken, if one is
    taken_levels: tuple[float, ...] = ()  # of the quantiles that are taken, if any are

    @classmethod
    def for_loss(cls, found: Assignment, query: Query, **details: Any) -> Self:
        """Make the task of the columns that were found, in the form that the loss takes."""
        if query.kind == kinds.QUANTILES or query.measure.is_of_one_quantile:
            levels = _levels_for(query)
            names = tuple(f"{level:g}" for level in levels)
            return cls.of(found, names=names, taken_levels=levels, **details)
        if query.kind == kinds.NUMBERS:
            is_median = query.measure.loss.functional is Functional.MEDIAN
            details["point"] = Functional.MEDIAN if is_median else Functional.MEAN
        return cls.of(found, names=found.targets.names, **details)

    @abstractmethod
    def distributions(self, block: Block, targets: Floats) -> Distributions:
        """Validate a block's predictions."""

    @property
    @abstractmethod
    def description(self) -> str:
        """What a row's prediction is, in words."""

    def read(self, block: Block) -> PlainRows:
        whole = self.distributions(block, finite_numbers(block, self.targets))
        if not self.taken_levels:
            return PlainRows(self, block, whole.points(self.point) if self.point else whole)
        quantiles = whole.quantiles(self.taken_levels)
        levels = np.broadcast_to(self.taken_levels, quantiles.shape)
        return PlainRows(self, block, Inputs(quantiles, whole.targets, self.names, levels=levels))

    def settled(self, measure: Measure, notes: list[Note]) -> Loss:
        if not self.taken_levels:
            return measure.loss
        return as_quantile_loss(measure).for_levels(dict.fromkeys(self.taken_levels, 1))

    def options_used(self, measure: Measure) -> set[str]:
        takes_levels = self.taken_levels and not measure.stated_levels
        return {"from_", "levels"} if takes_levels else {"from_"}

    def levels(self, seen: Any) -> tuple[float, ...]:
        return self.taken_levels

    @property
    def read_as(self) -> str:
        if self.taken_levels:
            return f"quantiles {listed(self.names)} of {self.description}"
        if self.point:
            return f"the {self.point.name.lower()} of {self.description}"
        return self.description

    def prediction_of(self, inputs: Inputs, row: int) -> str | float | None:
        if isinstance(inputs, Distributions):
            return float(inputs.take(slice(row, row + 1)).means()[0])
        return super().prediction_of(inputs, row)


def require_numbers(query: Query) -> None:
    """Refuse a loss on classes, or no targets, where --from says that these are distributions."""
    if query.kind.has_classes or not query.has_targets:
        raise Fault.BAD_OPTION(
            f"--from {query.options.from_} is for a forecast of a number, not of classes.",
            "Use a loss on numbers, such as crps or mse.",
        )


def of_one_number(evidence: Evidence) -> Evidence:
    """Return evidence that gives the same roles under every loss that a distribution serves."""
    return replace(evidence, kind=kinds.DISTRIBUTIONS)


def assigned(evidence: Evidence, notes: list[Note]) -> Assignment:
    """Find the one target of the predictions that are chosen."""
    found = assign(of_one_number(evidence), lambda _: Shapes((), ()), notes)
    if len(found.targets.names) > 1 or any(column.shape for column in found.predictions.columns):
        raise Fault.WRONG_SHAPE(
            "a distribution is of one number a row, but there are several.",
            "Name one target with --target, and its prediction's columns with --pred.",
            Place(found.predictions.columns[0].file),
        )
    return found


def _levels_for(query: Query) -> tuple[float, ...]:
    """Return the quantiles to take: those that the loss asks for, or else those of --levels."""
    loss, typed = query.measure.loss, typed_levels(query.options.levels)
    if query.options.levels and not typed:
        raise Fault.BAD_OPTION("for a distribution, --levels takes numbers, as in 0.1,0.5,0.9.")
    levels = query.measure.stated_levels or typed or loss.levels_needed
    if not levels:
        how = f"{loss.name}:level=0.9" if isinstance(loss, IntervalLoss) else "--levels 0.1,0.5,0.9"
        raise Fault.BAD_LOSS(
            f"a distribution has every quantile, and nothing says which {loss.name} is to take.",
            f"Say which, as in {how}.",
        )
    if not all(0 < level < 1 for level in levels):
        raise Fault.BAD_LOSS("a distribution's quantile needs a level above 0 and below 1.")
    return tuple(sorted(levels))
