"""Where to cut a column into ranges: near its quantiles, at limits that a person would write."""

import math
from collections.abc import Callable

import numpy as np

from losscli.core.inputs import Floats, Mask

MOST_BINS = 22
_EDGES = np.array([0.005, 0.015, *np.arange(0.025, 1, 0.05), 0.985, 0.995])
_WINDOWS = np.delete(np.column_stack([_EDGES[:-1], _EDGES[1:]]), [1, -2], axis=0)


def round_cuts(values: Floats, roundest: Callable[[float, float], float]) -> list[float]:
    """Cut near every twentieth of the sorted values, and near each end's hundredth."""
    lows, highs = values[(_WINDOWS.T * len(values)).astype(np.intp)]
    cuts = {roundest(low, high) for low, high in zip(lows.tolist(), highs.tolist(), strict=True)}
    # Cuts with no value between them make the same ranges.
    below = {int(values.searchsorted(cut)): cut for cut in sorted(cuts)}
    return [cut for rows, cut in below.items() if rows]


def roundest_number(low: float, high: float) -> float:
    """Return the number in (low, high] with the fewest digits, or `high` if they are equal."""
    if low < 0 <= high:
        return 0.0
    if low == high:
        return high
    top = math.floor(math.log10(max(-low, high)))
    for power in range(top, max(top - 15, -300), -1):
        for step in (5, 1):
            cut = float(f"{math.floor(high / (step * 10.0**power)) * step}e{power}")
            if low < cut <= high:
                return cut
    return high


def roundest_day(low: float, high: float) -> float:
    """Return the first of a year or of a month in (low, high], if any. Days count from 1970."""
    last = np.datetime64(int(high), "D")
    starts = (last.astype(f"M8[{unit}]").astype("M8[D]").astype(float) for unit in "YM")
    return next((float(start) for start in starts if start > low), high)


def ranges(bins: int) -> tuple[list[tuple[int, int]], Floats]:
    """Return the runs of bins to try, as start and stop, and their shares of the false alarms.

    Those that reach an end are fewer and likelier, so they get the larger shares.
    """
    step = 1 if bins <= MOST_BINS // 2 else 2
    ends = [run for cut in range(1, bins) for run in ((0, cut), (cut, bins))]
    inner = [(a, b) for a in range(1, bins, step) for b in range(a + step, bins, step)]
    shares = np.array([3 / len(ends) for _ in ends] + [1 / len(inner) for _ in inner])
    return ends + inner, shares / shares.sum()


def members_of(runs: list[tuple[int, int]], bins: int) -> Mask:
    starts, stops = np.array(runs, np.intp).reshape(-1, 2).T
    return np.asarray((starts[:, None] <= np.arange(bins)) & (np.arange(bins) < stops[:, None]))
