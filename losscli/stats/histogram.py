"""A histogram that merges, and so needs neither the range in advance nor the values afterwards.

Values are counted between neighbouring numbers of two significant digits. Any bins with such
round edges are then exact sums of those counts.
"""

import math
from collections import Counter
from functools import cache

import numpy as np

from losscli.core.inputs import Floats
from losscli.core.records import record

MOST_BINS = 12
_LOWEST_TOP = 1e-300  # far below it, neighbouring round numbers are one float


@record
class Bin:
    """The rows from `low` up to, but not including, `high`; or exactly there, if the two agree."""

    low: float
    high: float
    rows: int


@cache
def _fine_edges() -> Floats:
    rounded = [
        float(f"{digits}e{power}") for power in range(-325, 308) for digits in range(10, 100)
    ]
    return np.unique([*rounded, *(0 - each for each in rounded)])  # 0 and infinity among them


def fine_counts(values: Floats) -> Counter[float]:
    """Count values by the lower edge of their fine bin."""
    edges = _fine_edges()
    counts = np.bincount(np.searchsorted(edges, values.clip(edges[1]), side="right") - 1)
    filled = np.flatnonzero(counts)
    return Counter(dict(zip(edges[filled].tolist(), counts[filled].tolist(), strict=True)))


def bins(counts: Counter[float]) -> list[Bin]:
    """Choose even bins, or growing ones where most rows would share the first even one."""
    finite = {edge: rows for edge, rows in counts.items() if edge < math.inf}
    positive = {edge: rows for edge, rows in finite.items() if edge > 0}
    found = [Bin(0, 0, counts[0])] if counts[0] else []
    if min(finite, default=0) < 0:  # as a log-likelihood may be
        found = _binned(finite, _even_edges(min(finite), max(finite)))
    elif positive:
        low, high = min(positive), max(*positive, _LOWEST_TOP)
        chosen = _binned(positive, _even_edges(low, high))
        if chosen[0].low == 0 and chosen[0].rows > 0.6 * sum(positive.values()):
            chosen = _binned(positive, _growing_edges(low, high))
        found += chosen
    return found + ([Bin(math.inf, math.inf, counts[math.inf])] if counts[math.inf] else [])


def _binned(counts: dict[float, int], edges: list[float]) -> list[Bin]:
    totals = np.bincount(np.searchsorted(edges, list(counts), "right") - 1, list(counts.values()))
    return [Bin(edges[i], edges[i + 1], int(rows)) for i, rows in enumerate(totals)]


def _even_edges(low: float, high: float) -> list[float]:
    """Return edges at multiples of a round step, which are among the fine edges."""
    power = int(f"{max(-low, high, _LOWEST_TOP):.1e}".partition("e")[2]) - 1
    bottom, top = (
        max(n for n in range(-100, 100) if float(f"{n}e{power}") <= end) for end in (low, high)
    )
    step = next(step for step in (1, 2, 5, 10, 20) if top // step - bottom // step < MOST_BINS)
    return [float(f"{n * step}e{power}") for n in range(bottom // step, top // step + 2)]


def _growing_edges(low: float, high: float) -> list[float]:
    top = int(f"{high:.1e}".partition("e")[2])
    multiples = (1, 2, 5) if high < 1e4 * low else (1,)
    edges = [float(f"{m}e{power}") for power in range(top - MOST_BINS, top + 2) for m in multiples]
    last = next(i for i, edge in enumerate(edges) if edge > high)
    first = max((i for i, edge in enumerate(edges) if edge <= low), default=-1)
    if first >= 0 and last - first <= MOST_BINS:
        return edges[first : last + 1]
    return [0, *edges[last - MOST_BINS + 1 : last + 1]]
