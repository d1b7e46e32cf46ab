"""A prediction with its uncertainty, as any task can describe one to the others."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from losscli.core.kinds import Kind
from losscli.tables.head import Column

_CROSSING_SHARE = 0.2  # of the rows, on which quantiles that were fitted apart may cross


class Forecast(NamedTuple):
    """Columns whose names show them to be one model's prediction with its uncertainty."""

    name: str  # what the columns' names share; empty if that is nothing
    columns: Sequence[Column]
    spreads: Sequence[Column]  # those that are no point forecast, such as bounds
    serves: Collection[Kind]  # the losses that need the spreads
    is_plausible: bool  # on the targets' scale, as far as the first rows show
    point: Column | None = None
    median: Column | None = None
    ends: tuple[Column, Column] | None = None  # of the widest interval among the columns
    levels: Collection[float] = ()  # of its quantiles, where they are known
    losses: str = ""  # to advise, where it has no point forecast

    @property
    def centre(self) -> Column | None:
        """Its point forecast, or else its median."""
        return self.point or self.median

    def encloses(self, column: Column) -> bool:
        """Tell whether a column lies within the bounds, as the forecast's point would."""
        if self.ends is None or column.parts or not column.has_fractions:
            return False
        return rise_together(self.ends[0], column, self.ends[1])


def rise_together(*columns: Column) -> bool:
    """Tell whether each column is at least the one before it, on all but a few first rows."""
    falls = (np.diff(np.hstack([column.numbers for column in columns])) < 0).any(axis=1)
    return bool(falls.sum() <= max(1, _CROSSING_SHARE * falls.size))
