"""The chart of values by groups in time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np

from losscli.output.report import Chart, Series
from losscli.scoring.describe import Read

_FEWEST_STEPS = 3


class _Keyed(Protocol):
    @property
    def column(self) -> str: ...

    @property
    def key(self) -> str: ...


def trends(
    read: Read, label: str, lines: Mapping[str, Sequence[tuple[_Keyed, float | None]]]
) -> Iterator[Chart]:
    """Draw a chart for each --by in time. A line has a name, and a value for each group."""
    for column in read.in_time:
        by_key = {
            name: {group.key: value for group, value in line if group.column == column}
            for name, line in lines.items()
        }
        keys = sorted(filter(None, next(iter(by_key.values()))))  # ISO's text is in time's order
        if len(keys) >= _FEWEST_STEPS:
            x = np.arange(len(keys), dtype=float)
            series = [
                Series(name, x, np.array([values[key] for key in keys], float))
                for name, values in by_key.items()
            ]
            yield Chart(f"Trend of {label}", column, label, series, x_names=keys)
