"""Cut the scores of two classes at a threshold, and find the thresholds worth trying."""

from typing import NamedTuple, Self

import numpy as np

from losscli.core.inputs import Floats, Integers, Mask
from losscli.stats.moments import Groups

_FEWEST_DIGITS, _MOST_DIGITS = 6, 17


def is_above(scores: Floats, threshold: float, are_logits: bool) -> Mask:
    """Tell which probabilities or logits lie above a threshold, which is a probability."""
    cut = np.log(threshold) - np.log(1 - threshold) if are_logits else threshold
    # 0.6 saved as a float32 is a little above 0.6.
    return np.asarray((scores > cut) & (scores != float(np.float32(cut))))


class Confusions(NamedTuple):
    """The weights of the true and false positives and negatives, in each of several cases."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @classmethod
    def of(cls, is_chosen: Mask, is_positive: Mask, weights: Floats | None, groups: Groups) -> Self:
        """Count some rows, with a case for each group."""
        cells = 4 * groups.each(len(is_chosen)) + 2 * is_chosen + is_positive
        totals = np.bincount(cells, weights, 4 * groups.count).astype(np.float64)
        tn, fn, fp, tp = totals.reshape(-1, 4).T
        return cls(tp, fp, fn, tn)

    @classmethod
    def of_first(cls, sizes: Integers, is_positive: Mask, weights: Floats | None) -> Self:
        """Count some rows, with a case for each number of the first that are chosen."""
        positives = _running(is_positive if weights is None else is_positive * weights)
        tp, fn = positives[sizes], positives[-1] - positives[sizes]
        if weights is None:
            return cls(tp, sizes - tp, fn, len(is_positive) - sizes - fn)
        negatives = _running(~is_positive * weights)
        return cls(tp, negatives[sizes], fn, negatives[-1] - negatives[sizes])

    @property
    def total(self) -> Floats:
        """The weight of all the rows."""
        return self.tp + self.fp + self.fn + self.tn

    def pooled(self) -> "Confusions":
        """Add the cases up to one."""
        return Confusions(*(counts.sum(keepdims=True) for counts in self))

    def take(self, cases: Integers | slice) -> "Confusions":
        """Return some of the cases."""
        return Confusions(*(counts[cases] for counts in self))


class Cuts(NamedTuple):
    """Places to cut rows, from the highest down. None lies between equal probabilities."""

    probabilities: Floats  # of the rows, from the highest down
    sizes: Integers  # of the rows above each cut
    confusions: Confusions

    @classmethod
    def of(cls, probabilities: Floats, is_positive: Mask, weights: Floats | None) -> Self:
        """Return the cuts of sorted rows that no neighbour beats on both kinds of mistake.

        Those follow some positive row and precede some negative one, or are the first or the last.
        """
        # No threshold lies below a probability of 0.
        is_cut = np.r_[True, probabilities[1:] != probabilities[:-1], probabilities[-1] > 0]
        sizes = np.flatnonzero(is_cut)
        has_positive, has_negative = (  # among the rows from one cut to the next
            np.logical_or.reduceat(own[: sizes[-1]], sizes[:-1])
            for own in (is_positive, ~is_positive)
        )
        is_worthy = np.ones(len(sizes), bool)
        is_worthy[1:-1] = has_positive[:-1] & has_negative[1:]
        sizes = sizes[is_worthy]
        return cls(probabilities, sizes, Confusions.of_first(sizes, is_positive, weights))

    def gap(self, cut: int) -> tuple[float, float]:
        """Return the probabilities just below and just above a cut, or else 0 and 1."""
        size, every = self.sizes[cut], self.probabilities
        return float(every[size] if size < len(every) else 0), float(every[size - 1] if size else 1)

    def threshold(self, cut: int) -> float:
        """Return the probability midway through a cut's gap."""
        low, high = self.gap(cut)
        middle = (low + high) / 2
        # Between neighbouring floats, it must not round to the higher one.
        return float(np.nextafter(middle, low)) if float(np.float32(middle)) >= high else middle

    def spelled(self, cut: int) -> str:
        """Write a cut's threshold with a few digits, but enough to stay within its gap."""
        gap, threshold = np.array(self.gap(cut)), self.threshold(cut)
        texts = (f"{threshold:.{digits}g}" for digits in range(_FEWEST_DIGITS, _MOST_DIGITS))
        fitting = (x for x in texts if is_above(gap, float(x), False).tolist() == [False, True])
        return next(fitting, repr(threshold))


def _running(values: Floats | Mask) -> Floats:
    """Return the sum before each value, and then the whole sum."""
    totals = np.append(0.0, values)
    return totals.cumsum(out=totals)
