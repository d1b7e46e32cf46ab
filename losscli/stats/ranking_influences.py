"""How each row's weight moves the area under the ROC curve, and the average precision."""

import numpy as np

from losscli.core.inputs import Floats, Mask
from losscli.stats.design import totals
from losscli.stats.moments import Groups


class Levels:
    """The distinct scores of each group, from the highest down, with the weight of each class."""

    def __init__(
        self, scores: Floats, is_positive: Mask, weights: Floats | None, groups: Groups
    ) -> None:
        order = np.argsort(-scores) if groups.codes is None else np.lexsort((-scores, groups.codes))
        ordered = scores[order]
        is_new = np.append(True, ordered[1:] != ordered[:-1])
        self._groups = Groups()
        if groups.codes is not None:
            is_new[1:] |= np.diff(groups.codes[order]) != 0
            self._groups = Groups(groups.codes[order[is_new]], groups.count)
        # The rows stay in this order until the end, as each shuffle of them is slow.
        self._order, self._level_of_row = order, is_new.cumsum() - 1
        self._is_positive = is_positive = is_positive[order]

        # As shares, so that a light group is not lost in the running sum of a heavy one.
        by_group = groups.sizes(len(scores)) if weights is None else groups.sum(weights[:, None])
        self._row_totals = groups.spread(np.where(by_group > 0, by_group, 1)[:, 0])
        shares = (1 if weights is None else weights) / self._row_totals
        shares = shares[order] if len(shares) > 1 else shares  # or all have one share
        self._positives = totals(self._level_of_row, shares * is_positive)
        self._negatives = totals(self._level_of_row, shares * ~is_positive)

    def roc_auc(self) -> Floats:
        """Return each row's influence, from its share of pairs in the right order (DeLong)."""
        positives, negatives = self._total(self._positives), self._total(self._negatives)
        of_positive = 1 - (self._down_to(self._negatives) - self._negatives / 2) / negatives
        of_negative = (self._down_to(self._positives) - self._positives / 2) / positives
        area = self._total(self._positives * of_positive) / positives
        return self._of_rows((of_positive - area) / positives, (of_negative - area) / negatives)

    def average_precision(self) -> Floats:
        """Return each row's influence: by its own precision, and on that of every row below."""
        hits = self._down_to(self._positives)
        above = hits + self._down_to(self._negatives)
        above[above <= 0] = 1
        precisions, positives = hits / above, self._total(self._positives)
        mean = self._total(self._positives * precisions) / positives
        gains = self._up_to(self._positives * (1 - precisions) / above)
        losses = self._up_to(self._positives * precisions / above)
        return self._of_rows((precisions - mean + gains) / positives, -losses / positives)

    def _total(self, values: Floats) -> Floats:
        """Return, for each level, the sum over its group."""
        return self._groups.spread(self._groups.sum(values[:, None])[:, 0])

    def _down_to(self, values: Floats) -> Floats:
        """Return, for each level, the sum over it and the higher ones of its group."""
        by_group = self._groups.sum(values[:, None])[:, 0]
        return np.asarray(values.cumsum() - self._groups.spread(by_group.cumsum() - by_group))

    def _up_to(self, values: Floats) -> Floats:
        """Return, for each level, the sum over it and the lower ones of its group."""
        return self._total(values) - self._down_to(values) + values

    def _of_rows(self, of_positive: Floats, of_negative: Floats) -> Floats:
        at, influences = self._level_of_row, np.empty(len(self._order))
        influences[self._order] = np.where(self._is_positive, of_positive[at], of_negative[at])
        return np.divide(influences, self._row_totals, out=influences)
