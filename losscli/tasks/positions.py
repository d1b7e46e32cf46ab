"""Readings in which a row holds several positions, such as tokens or pixels."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from losscli.core.errors import Fault, InputError, Place
from losscli.core.inputs import Inputs, Integers, Mask
from losscli.tables.block import Block, Field
from losscli.tasks.base import Reading, Seen


@dataclass(frozen=True)
class Positions:
    """Those that are scored in a block, one row's after another's."""

    reading: "Positional"
    block: Block
    counts: Integers  # for each row
    index: Integers  # of each among all the block's positions
    labels: Integers | None = None  # where the targets are classes

    @cached_property
    def ends(self) -> Integers:
        return self.counts.cumsum()

    @property
    def truth(self) -> NDArray[Any]:
        return self.reading.truth(self)

    def of_row(self, row: int) -> slice:
        return slice(self.ends[row] - self.counts[row], self.ends[row])

    def place(self, field: Field, position: int) -> Place:
        return self.block.place(field, int(np.searchsorted(self.ends, position, "right")))

    def chunks(self) -> Iterator[tuple[slice, Inputs]]:
        return self.reading.chunks(self)


def missing(place: Place) -> InputError:
    hint = "Fill it in, or leave such rows out with --drop-missing."
    return Fault.MISSING_VALUE("a value is missing (null or NaN).", hint, place)


class Positional(Reading):
    """A row's loss is the mean over its positions, and the row weighs as many as it has."""

    @abstractmethod
    def incomplete(self, block: Block) -> Mask:
        """Tell which rows lack a value that is needed."""

    @abstractmethod
    def counts(self, block: Block) -> Integers:
        """Return how many positions each row has to score."""

    @abstractmethod
    def positions(self, block: Block) -> Positions: ...

    @abstractmethod
    def chunks(self, positions: Positions) -> Iterator[tuple[slice, Inputs]]:
        """Validate a few positions at a time, as one row may be too large to score at once."""

    @abstractmethod
    def truth(self, positions: Positions) -> NDArray[Any]:
        """Return the numbers that tell these targets from others."""

    @abstractmethod
    def named(self, positions: Positions, row: int) -> Sequence[str]:
        """Say what each of a row's positions is."""

    def require_cells(self, block: Block) -> None:
        """Refuse a row whose whole cell is missing, which would pass for one with no position."""

    def inputs(self, block: Block, seen: Seen) -> Inputs:
        """No row has inputs of its own."""
        none = np.empty((block.rows, 0))
        return Inputs(none, none, self.names)
