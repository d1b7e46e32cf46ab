"""The ROC and precision-recall curves of two classes."""

import numpy as np

from losscli.core.inputs import Floats, Mask
from losscli.output.report import Chart, Series
from losscli.stats.cutoffs import Confusions

_POINTS = 200  # for each class


def tradeoff_charts(
    scores: Floats,
    is_positive: Mask,
    weights: Floats | None,
    positive: str,
    chosen: Confusions | None = None,
) -> list[Chart]:
    """Draw both curves beside those of chance, with any chosen threshold marked."""
    every = _along_scores(scores, is_positive, weights)
    ends, share = np.arange(2.0), every.tp[-1] / every.total[-1]
    roc = [Series("model", *_roc(every)), Series("chance", ends, ends, is_guide=True)]
    precisions = [
        Series("model", *_precisions(every)),
        Series("chance", ends, np.full(2, share), is_guide=True),
    ]
    if chosen:
        roc.append(Series("chosen", *_roc(chosen), is_line=False))
        precisions.append(Series("chosen", *_precisions(chosen), is_line=False))
    return [
        Chart(f"ROC curve of class {positive}", "false positive rate", "true positive rate", roc),
        Chart(f"Precision-recall curve of class {positive}", "recall", "precision", precisions),
    ]


def _along_scores(scores: Floats, is_positive: Mask, weights: Floats | None) -> Confusions:
    """Count at thresholds that are spread over each class's rows, from the highest down."""
    classes = scores[is_positive], scores[~is_positive]
    spread = [own[:: len(own) // _POINTS + 1] for own in classes]
    thresholds = np.unique(np.concatenate([*spread, [scores.min(), scores.max()]]))
    steps = len(thresholds) - thresholds.searchsorted(scores, "right")
    counts = np.bincount(2 * steps + is_positive, weights, 2 * len(thresholds)).reshape(-1, 2)
    fp, tp = np.vstack([np.zeros(2), counts.cumsum(axis=0)]).T
    return Confusions(tp, fp, tp[-1] - tp, fp[-1] - fp)


def _roc(counts: Confusions) -> tuple[Floats, Floats]:
    return counts.fp / (counts.fp + counts.tn), counts.tp / (counts.tp + counts.fn)


def _precisions(counts: Confusions) -> tuple[Floats, Floats]:
    """Return the recalls and the precisions, where any row is called positive."""
    tp, fp, fn, _ = counts.take(np.flatnonzero(counts.tp + counts.fp))
    return tp / (tp + fn), tp / (tp + fp)
