"""The coverage of every interval that a model gives, whatever the loss."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from losscli.commands.diagnose.findings import Compute, Finding, broken_promise
from losscli.commands.diagnose.quantiles import Promises, promises_of
from losscli.commands.diagnose.rows import HeldRows
from losscli.core.inputs import Floats
from losscli.losses.forecasts.quantiles import partner


class HeldQuantiles(NamedTuple):
    """One set of a model's quantiles. Where their levels are unknown, they promise nothing."""

    held: HeldRows
    promises: Promises | None

    @classmethod
    def of(cls, held: HeldRows) -> Self:
        """Test the quantiles that some rows hold."""
        return cls(held, promises_of(held))

    def hits(self) -> dict[float | None, Floats]:
        """Return whether each row's target is within each interval, by its level if known."""
        inputs, levels = self.held.inputs, self.held.loss.levels_of(self.held.inputs)
        if levels is None or levels.shape[1] == 1:
            return {}
        columns = {level: position for position, level in enumerate(levels[0].tolist())}
        ends: dict[float | None, tuple[int, int]] = {
            round(1 - 2 * level, 12): (position, columns[partner(level)])
            for level, position in reversed(columns.items())
            if level < 0.5 and partner(level) in columns
        }
        if self.promises is None:
            ends = {None: (0, 1)}
        predictions, targets = inputs.predictions, inputs.targets[:, 0]
        return {
            level: np.asarray(
                (predictions[:, low] <= targets) & (targets <= predictions[:, high]), float
            )
            for level, (low, high) in ends.items()
        }

    def coverages(self) -> dict[str, float]:
        """Return the share of targets within each interval, by the spec that computes it."""
        return {
            "coverage" if level is None else f"coverage:level={level:g}": self.held.design.mean(
                hits
            )
            for level, hits in self.hits().items()
        }

    def findings(self, command: Compute) -> Iterator[Finding]:
        """Report the promise that is furthest from being kept."""
        if self.promises:
            yield from broken_promise(self.held, self.promises, command)
