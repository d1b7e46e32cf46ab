"""What of a chart can be drawn, in no more points than a picture can show."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from losscli.core.errors import counted
from losscli.core.inputs import Floats
from losscli.output.report import Chart, Series

# Beyond this, the arithmetic of margins and ticks overflows.
_LARGEST = 1e200
_BETWEEN_NAMES = 5


def drawable(chart: Chart, columns: int) -> tuple[list[Series], str]:
    """Return the series with NaN for each point that has no place, and a caption on those points.

    Lines are thinned to what shows in a picture `columns` pixels wide.
    """
    masked, hidden = [], 0
    for series in chart.series:
        fits = (np.abs(series.x) < _LARGEST) & (np.abs(series.y) < _LARGEST)
        if chart.log_y:
            fits &= series.y > 1 / _LARGEST
        hidden += len(fits) - int(np.count_nonzero(fits))
        x, y = np.where(fits, series.x, np.nan), np.where(fits, series.y, np.nan)
        if series.is_line and np.count_nonzero(fits) > 4 * columns:
            x, y = _thinned(x, y, columns)
        masked.append(replace(series, x=x, y=y))
    reason = "not finite, or not above 0" if chart.log_y else "not finite"
    return masked, f"Not drawn: {counted(hidden, 'point')} ({reason})" if hidden else ""


def named_ticks(names: Sequence[str], width: int) -> dict[float, str]:
    """Return evenly spaced names by their positions, as many as fit so many characters."""
    fitting = max(width // (max(map(len, names)) + _BETWEEN_NAMES), 1)
    step = math.ceil(len(names) / fitting)
    return {position: names[position] for position in range(0, len(names), step)}


def _thinned(x: Floats, y: Floats, columns: int) -> tuple[Floats, Floats]:
    """Keep the first, lowest, highest and last value of each pixel column, so no spike is lost."""
    low, high = np.nanmin(x), np.nanmax(x)
    column = np.floor((x - low) / (high - low or 1) * columns)
    column[np.isnan(column)] = -1  # a gap stays a gap
    first = np.flatnonzero(np.diff(column, prepend=-2))
    last = np.append(first[1:], len(x)) - 1
    heights = [y[first], np.minimum.reduceat(y, first), np.maximum.reduceat(y, first), y[last]]
    return x[np.column_stack([first, first, last, last]).ravel()], np.column_stack(heights).ravel()
