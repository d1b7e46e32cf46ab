"""One batch's losses."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from losscli.core.hashing import Hashes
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
    clusters: Hashes | None = None
    within: "Losses | None" = None  # of the rows' positions, if they have several
    counts: Integers | None = None  # of those, for each row

    @classmethod
    def of(cls, loss: Loss, outputs: Floats, weights: Floats | None) -> Self:
        """Describe what a loss gave, as a matrix with a column for each output."""
        rows = outputs[:, 0] if outputs.shape[1] == 1 else outputs.mean(axis=1)
        return cls(
            rows, outputs, weights, loss.reduction, loss.counts_errors, loss.higher_is_better
        )

    @property
    def badness(self) -> Floats:
        """0 for a perfect row, and the larger the worse. A row's score is at most 1."""
        return 1 - self.rows if self.higher_is_better else self.rows

    def take(self, positions: Integers) -> Self:
        """Return these rows' figures, with their outputs as one."""
        rows = self.rows[positions]
        return self._replace(
            rows=rows,
            outputs=rows[:, None],
            weights=None if self.weights is None else self.weights[positions],
            clusters=None if self.clusters is None else self.clusters[positions],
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
