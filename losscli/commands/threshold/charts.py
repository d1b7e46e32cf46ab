"""The chart of scores against the threshold."""

from collections.abc import Sequence

import numpy as np

from losscli.commands.threshold.purpose import Cost, Score
from losscli.commands.threshold.search import Search
from losscli.output.report import Chart, Series

_POINTS = 200  # at even thresholds, and as many again at even shares of the rows
_HEIGHT = 8  # so that the report fits a screen


def chart_of(search: Search, scores: Sequence[Score | Cost], threshold: float) -> Chart:
    """Draw some scores, with the chosen threshold marked."""
    ranked = search.cuts.probabilities
    by_share = ranked[np.linspace(0, len(ranked) - 1, _POINTS).astype(int)]
    thresholds = np.union1d(np.linspace(0, 1, _POINTS + 1), [*by_share, threshold])
    thresholds = thresholds[(thresholds < ranked[0]) | (thresholds == threshold)]
    every = search.along(thresholds)
    lines = [Series(score.label, thresholds, score.values(every)) for score in scores]
    heights = np.concatenate([line.y for line in lines])
    ends = np.array([np.nanmin(heights), np.nanmax(heights)])
    guide = Series("chosen", np.full(2, threshold), ends, is_guide=True)
    title = "Mean cost" if isinstance(scores[0], Cost) else "Scores"
    return Chart(f"{title} by threshold", "threshold", "", [*lines, guide], height=_HEIGHT)
