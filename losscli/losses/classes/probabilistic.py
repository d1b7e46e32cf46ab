"""The scores of how well class probabilities rank the rows, and how far they can be believed."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from losscli.core import kinds
from losscli.core.inputs import Floats, Inputs, Mask
from losscli.losses.base import Domain, param
from losscli.losses.classes.categorical import HARD_TARGETS
from losscli.losses.classes.distributions import Classes, Probabilities, log_odds
from losscli.losses.metric import Figures, Metric, Retained
from losscli.losses.registry import register
from losscli.stats.moments import Groups
from losscli.stats.ranking import RankingFigures
from losscli.stats.ranking_influences import Levels
from losscli.stats.sums import Rows, Sums


class _OfProbabilities(Metric):
    instead = "cross-entropy"
    target_domain = HARD_TARGETS
    is_symmetric = True  # so that either of two classes will do as the positive one

    def positive(self, inputs: Inputs) -> int:
        """Return the position of the positive one of two classes."""
        if inputs.positive in inputs.names:
            return inputs.names.index(inputs.positive)
        if inputs.positive or not self.is_symmetric:
            raise self.unclear_positive(inputs.positive, inputs.names)
        return 1


class _OfRanks(_OfProbabilities):
    kind = kinds.RANKS

    @abstractmethod
    def of_ranking(self, ranking: RankingFigures) -> Floats: ...

    @abstractmethod
    def of_levels(self, levels: Levels) -> Floats:
        """Return each row's influence on one class's score."""

    def retain(self, inputs: Inputs) -> None:
        """Keep nothing more, as the summary has every row."""

    def influences(self, summary: Rows, like: Inputs, rows: Sequence[Retained]) -> Floats:
        (scores, true, weights), groups = summary.joined()
        total, classes = np.zeros(len(true)), np.zeros(len(true), np.int32)
        for i, is_positive in _each_class(true, like):
            own = self.of_levels(Levels(scores[:, i], is_positive, weights, groups))
            exists = np.isfinite(own)  # in the row's group
            np.add(total, own, out=total, where=exists)
            classes += exists
        return total / classes

    def summarise(self, inputs: Inputs, weights: Floats | None, groups: Groups) -> Rows:
        if inputs.is_multilabel:
            return Rows.of((inputs.predictions, inputs.targets > 0, weights), groups)
        scores, true = inputs.predictions, Classes.of(inputs).index
        if scores.shape[1] > 1 and inputs.logits:
            scores = log_odds(scores)  # as probabilities, and even their logarithms, round to ties
        if len(inputs.names) == 2:
            positive = self.positive(inputs)
            scores, true = scores[:, [min(positive, scores.shape[1] - 1)]], true != positive
        # So a row's class is the position of its column, or else has none.
        return Rows.of(
            (scores, true.astype(np.min_scalar_type(len(inputs.names))), weights), groups
        )

    def figures(self, summary: Rows, like: Inputs) -> Figures:
        (scores, true, weights), groups = summary.joined()
        by_class = {
            like.names[i]: self.of_ranking(
                RankingFigures(scores[:, i], is_positive, weights, groups)
            )
            for i, is_positive in _each_class(true, like)
        }
        values = np.array(list(by_class.values()))
        mean = np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)
        if len(like.names) == 2 and not like.is_multilabel:
            positive = like.names[self.positive(like)]
            return Figures(mean, positive=None if self.is_symmetric else positive)
        outputs = {name: float(x[0]) for name, x in by_class.items() if not np.isnan(x[0])}
        left_out = [name for name, x in by_class.items() if np.isnan(x[~np.isnan(mean)]).any()]
        return Figures(mean, outputs, left_out=left_out if like.is_multilabel else ())


def _each_class(true: NDArray[Any], like: Inputs) -> Iterator[tuple[int, Mask]]:
    """Yield each score column that is ranked, with the rows that are of its class."""
    if like.is_multilabel:
        return enumerate(true.T)
    return ((i, true == i) for i in ([0] if len(like.names) == 2 else np.unique(true).tolist()))


@register
class RocAuc(_OfRanks):
    """The area under the ROC curve. Several classes are each ranked against the rest."""

    name = "roc-auc"
    aliases = ("auc", "auroc")
    formula = "the share of (positive, negative) pairs in the right order, a tie counting half"
    needs = "targets of at least two classes"
    equivalents = {"sklearn.metrics.roc_auc_score": "roc-auc"}

    def of_ranking(self, ranking: RankingFigures) -> Floats:
        return ranking.roc_auc()

    def of_levels(self, levels: Levels) -> Floats:
        return levels.roc_auc()


@register
class AveragePrecision(_OfRanks):
    """Precision over all thresholds. It is not interpolated."""

    name = "average-precision"
    formula = "mean over the positive rows of the precision at their score"
    needs = "a target of the positive class"
    is_symmetric = False
    equivalents = {"sklearn.metrics.average_precision_score": "average-precision"}

    def of_ranking(self, ranking: RankingFigures) -> Floats:
        return ranking.average_precision()

    def of_levels(self, levels: Levels) -> Floats:
        return levels.average_precision()


@register
class CalibrationError(_OfProbabilities):
    """Expected calibration error. It is of the positive class, or of the top one among more."""

    name = "ece"
    kind = kinds.PROBABILITIES
    formula = "sum over bins (low, high] of their share of the rows * |mean p - share that is so|"
    higher_is_better = False
    has_interval = False  # as its gaps are biased upwards, and have a kink at 0

    bins: float = param(
        15.0,
        "The number of bins, of equal width.",
        Domain("a whole number from 1 to 10,000", lambda x: 1 <= x <= 10_000 and x % 1 == 0),
    )

    def summarise(self, inputs: Inputs, weights: Floats | None, groups: Groups) -> Sums:
        p, true = Probabilities(inputs.predictions, inputs.logits).p, Classes.of(inputs).index
        judged = self.positive(inputs) if p.shape[1] == 2 else p.argmax(axis=1)
        confidence = p[np.arange(len(p)), judged]
        edges = np.arange(self.bins) / self.bins
        bins = np.searchsorted(edges[1:], confidence)
        bins -= (bins > 0) & (
            confidence == edges.astype(np.float32)[bins]
        )  # an edge, as it is saved
        columns = np.stack([confidence - (true == judged), np.ones(len(p))])
        columns *= 1 if weights is None else weights
        return Sums.of(range(int(self.bins)), bins, columns.T, groups)

    def figures(self, summary: Sums, like: Inputs) -> Figures:
        gap, weight = map(summary.by_group, np.abs(summary.totals).T)
        is_guess = len(like.names) == 2 and not like.positive
        return Figures(gap / weight, positive=like.names[1] if is_guess else None)
