"""The scores against the threshold, and the ROC and precision-recall curves."""

from collections.abc import Sequence

import numpy as np

from losscli.commands.threshold.purpose import Cost, Score
from losscli.commands.threshold.search import Search
from losscli.core.inputs import Floats
from losscli.output.report import Chart, Series
from losscli.stats.cutoffs import Confusions

_POINTS = 200  # at even thresholds, and as many again at even shares of the rows


def charts_of(search: Search, scores: Sequence[Score | Cost], threshold: float) -> list[Chart]:
    """Draw some scores, with the chosen threshold marked."""
    ranked = search.cuts.probabilities
    by_share = ranked[np.linspace(0, len(ranked) - 1, _POINTS).astype(int)]
    thresholds = np.union1d(np.linspace(0, 1, _POINTS + 1), [*by_share, threshold])
    thresholds = thresholds[(thresholds < ranked[0]) | (thresholds == threshold)]
    every, chosen = search.along(thresholds), search.along(np.array([threshold]))
    lines = [Series(score.label, thresholds, score.values(every)) for score in scores]
    heights = np.concatenate([line.y for line in lines])
    ends = np.array([np.nanmin(heights), np.nanmax(heights)])
    guide = Series("chosen", np.full(2, threshold), ends, is_guide=True)
    roc, diagonal = np.pad(_roc(every), ((0, 0), (1, 1)), constant_values=(1, 0)), np.arange(2.0)
    return [
        Chart("By threshold", "threshold", "value", [*lines, guide]),
        Chart(
            "ROC curve",
            "false positive rate",
            "recall",
            [
                Series("model", roc[0, :], roc[1, :]),
                _point(_roc(chosen)),
                Series("chance", diagonal, diagonal, is_guide=True),
            ],
        ),
        Chart(
            "Precision-recall curve",
            "recall",
            "precision",
            [Series("model", *_precisions(every)), _point(_precisions(chosen))],
        ),
    ]


def _roc(counts: Confusions) -> tuple[Floats, Floats]:
    return counts.fp / (counts.fp + counts.tn), counts.tp / (counts.tp + counts.fn)


def _precisions(counts: Confusions) -> tuple[Floats, Floats]:
    return counts.tp / (counts.tp + counts.fn), counts.tp / (counts.tp + counts.fp)


def _point(place: tuple[Floats, Floats]) -> Series:
    return Series("chosen", *place, is_line=False)
