"""Find the best cut of all the rows, and see how such a cut does on rows that did not choose it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from losscli.commands.threshold.purpose import Purpose
from losscli.core.errors import Fault
from losscli.core.inputs import Floats, Integers, Mask
from losscli.core.records import record
from losscli.stats.cutoffs import Confusions, Cuts, is_above
from losscli.stats.moments import Groups

FOLDS = 5
_GREAT_LOGIT = 20  # beyond which probabilities begin to round to ties


class _Sorted(NamedTuple):
    """Rows from the highest probability down."""

    probabilities: Floats
    is_positive: Mask
    weights: Floats | None

    def take(self, rows: Mask | Integers) -> "_Sorted":
        weights = None if self.weights is None else self.weights[rows]
        return _Sorted(self.probabilities[rows], self.is_positive[rows], weights)


@record
class Search:
    """The rows that have weight, in the file's order."""

    scores: Floats  # of the positive class
    are_logits: bool
    is_positive: Mask
    weights: Floats | None
    units: Integers | None  # rows with one code go in one fold

    @property
    def ranked(self) -> _Sorted:
        """The rows from the highest probability down."""
        return self._sorted[0]

    @cached_property
    def cuts(self) -> Cuts:
        """Those of all the rows."""
        return Cuts.of(*self.ranked)

    def at(self, threshold: float) -> Confusions:
        """Count the rows at a threshold, as `compute` does."""
        is_chosen = is_above(self.scores, threshold, self.are_logits)
        return Confusions.of(is_chosen, self.is_positive, self.weights, Groups())

    def along(self, thresholds: Floats) -> Confusions:
        """Count the rows at each of many thresholds."""
        probabilities, is_positive, weights = self.ranked
        sizes = len(probabilities) - probabilities[::-1].searchsorted(thresholds, "right")
        return Confusions.of_first(sizes, is_positive, weights)

    def require_exact(self, purpose: Purpose) -> None:
        """Refuse logits whose best cut lies where no probability can express it."""
        if not self.are_logits or np.abs(self.scores).max() < _GREAT_LOGIT:
            return
        # Ranks keep every logit apart. Only minus infinity ranks 0, as nothing lies below it.
        ranks = np.unique(np.append(self.scores, -np.inf), return_inverse=True)[1][:-1]
        order = np.argsort(ranks)[::-1]
        exact = Cuts.of(*_Sorted(ranks.astype(float), self.is_positive, self.weights).take(order))
        size = exact.sizes[purpose.best(exact)]
        threshold = self.cuts.threshold(purpose.best(self.cuts))
        if np.count_nonzero(is_above(self.scores, threshold, are_logits=True)) != size:
            raise Fault.OUT_OF_RANGE(
                f"the best cut is near a logit of {self.scores[order[max(size - 1, 0)]]:.6g}, "
                "where probabilities are too close to 0 or 1 to tell the rows apart.",
                "Divide the logits by a constant, which keeps their order.",
            )

    def held_out(self, purpose: Purpose) -> Confusions | None:
        """Count each fold at the cut that the others choose, unless those ever lack a class."""
        rows, folds = self._sorted
        counted = []
        for fold in range(int(folds.max()) + 1):
            is_held = folds == fold
            held, others = rows.take(is_held), rows.take(~is_held)
            if others.is_positive.all() or not others.is_positive.any():
                return None
            cuts = Cuts.of(*others)
            is_chosen = held.probabilities > cuts.threshold(purpose.best(cuts))
            counted.append(Confusions.of(is_chosen, held.is_positive, held.weights, Groups()))
        return Confusions(*map(np.concatenate, zip(*counted, strict=True)))

    @cached_property
    def _sorted(self) -> tuple[_Sorted, Integers]:
        """The rows in order, with their folds."""
        probabilities = 1 / (1 + np.exp(-self.scores)) if self.are_logits else self.scores
        order = np.argsort(probabilities)[::-1]
        rows = _Sorted(probabilities, self.is_positive, self.weights)
        return rows.take(order), self._folds()[order]

    def _folds(self) -> Integers:
        """Deal the rows in turn within each class. A unit is positive if any of its rows is."""
        if self.units is None:
            return _dealt(self.is_positive)
        _, firsts, codes = np.unique(self.units, return_index=True, return_inverse=True)
        as_met, folds = np.argsort(firsts), np.empty(len(firsts), np.int8)
        folds[as_met] = _dealt(np.bincount(codes, self.is_positive)[as_met] > 0)
        return folds[codes]


def _dealt(is_positive: Mask) -> Integers:
    folds = np.empty(len(is_positive), np.int8)
    for is_own in (is_positive, ~is_positive):
        folds[is_own] = np.arange(np.count_nonzero(is_own)) % FOLDS
    return folds
