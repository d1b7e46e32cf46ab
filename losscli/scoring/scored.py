"""One batch's losses."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from losscli.core.inputs import Floats, Integers
from losscli.losses.base import Loss, Reduction
from losscli.losses.measure import Measure
from losscli.scoring.batch import Batch
from losscli.scoring.plan import LossKey


class Losses(NamedTuple):
    """One loss of one model on a batch. Without several outputs, `outputs` has one column."""

    rows: Floats
    outputs: Floats
    weights: Floats | None
    reduction: Reduction
    counts_errors: bool = False  # every figure is 0 or 1
    higher_is_better: bool = False
    within: "Losses | None" = None  # of the rows' positions, if they have several
    counts: Integers | None = None  # of those, for each row

    @classmethod
    def of(cls, loss: Loss, outputs: Floats, weights: Floats | None) -> Self:
        """Describe what a loss gave, as a matrix with a column for each output."""
        rows = outputs[:, 0] if outputs.shape[1] == 1 else outputs.mean(axis=1)
        return cls(
            rows, outputs, weights, loss.reduction, loss.counts_errors, loss.higher_is_better
        )

    def as_graded(self) -> Self:
        """Say from the figures themselves whether each is 0 or 1, where no formula does."""
        return self._replace(counts_errors=bool(((self.rows == 0) | (self.rows == 1)).all()))

    @property
    def badness(self) -> Floats:
        """The larger the worse. It is 0 for a perfect row, unless the figures are any grades."""
        return 1 - self.rows if self.higher_is_better else self.rows

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Join the rows of several batches. An infinite loss without weight becomes 0."""
        rows = np.concatenate([part.rows for part in parts])
        every = [part.weights for part in parts if part.weights is not None]
        weights = np.concatenate(every) if every else None
        if weights is not None:
            rows[weights == 0] = 0
        first = parts[0]._replace(counts_errors=all(part.counts_errors for part in parts))
        return first._replace(rows=rows, outputs=rows[:, None], weights=weights)

    def bare(self) -> Self:
        """Return just the rows' figures and weights, to be held."""
        return self._replace(outputs=self.rows[:, None], within=None, counts=None)

    def take(self, positions: Integers) -> Self:
        """Return these rows' figures, with their outputs as one."""
        rows = self.rows[positions]
        return self._replace(
            rows=rows,
            outputs=rows[:, None],
            weights=None if self.weights is None else self.weights[positions],
            within=None,
            counts=None,
        )


class Scored(NamedTuple):
    """A batch, with the losses of each measure that has a figure for each row."""

    batch: Batch
    losses: Mapping[LossKey, Losses]
    measures: Sequence[Measure] = ()

    def of(self, model: int) -> dict[int, Losses]:
        """Return a model's losses, by the position of their measure."""
        return {key[1]: losses for key, losses in self.losses.items() if key[0] == model}
