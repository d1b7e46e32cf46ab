"""Tell columns that were worked out from the predictions, such as an error or TP, FP, TN and FN.

A slice of such a column is weak by definition, and so is no finding.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from losscli.commands.diagnose.rows import HeldRows
from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.inputs import Floats, Integers
from losscli.losses.classes.decisions import ZeroOne
from losscli.losses.classes.distributions import Classes
from losscli.stats.agreement import concordance, correlation, ranks

_AGREEMENT, _RANK_AGREEMENT = 0.9, 0.99
_COMPARED_ROWS, _RANKED_ROWS = 10_000, 2_000
_MOST_OUTPUTS, _MOST_LEVELS = 50, 20
_ROWS_A_VALUE = 4  # with fewer, a column may be a function of another by chance
_NEIGHBOURS = 5


class Outcomes:
    """A sample of the rows, with what their predictions and targets determine."""

    def __init__(self, held: HeldRows, hits: Sequence[Floats] = ()) -> None:
        """`hits` has 0 or 1 on every row for each interval: whether it holds the target."""
        self._held = held
        self._rows = np.arange(
            0, len(held.losses.rows), len(held.losses.rows) // _COMPARED_ROWS + 1
        )
        sample = held.inputs.take(self._rows)
        self._inputs = sample.points(None) or sample if held.has_numbers else sample
        self._hits = [each[self._rows].astype(np.intp) for each in hits]

    def determine_numbers(self, values: Floats) -> bool:
        """Tell whether a column of numbers, with NaN for what is missing, is an outcome."""
        own = values[self._rows]
        known = np.flatnonzero(np.isfinite(own))
        if len(known) < 2:
            return False
        inputs = self._inputs
        both = (side for side in (inputs.predictions, inputs.targets) if side.size == len(own))
        sides = [side.ravel()[known].astype(float) for side in both]
        if any(concordance(own[known], side) > _AGREEMENT for side in sides):
            return True  # another model's prediction
        if len(sides) == 2:
            sides += [sides[0] - sides[1], np.abs(sides[0] - sides[1])]
        sides.append(self._held.losses.rows[self._rows][known])
        ranked = slice(None, None, len(known) // _RANKED_ROWS + 1)
        order = ranks(own[known][ranked])
        if any(abs(correlation(order, ranks(side[ranked]))) > _RANK_AGREEMENT for side in sides):
            return True  # the prediction, the target, the error or the loss on another scale
        return self._determine(np.unique(own, return_inverse=True)[1])

    def determine_categories(self, texts: Texts) -> bool:
        """Tell whether a column of categories is an outcome."""
        own = arrays.encode(arrays.take(texts, self._rows))[0].astype(np.intp)
        if self._held.has_one_class:
            classes = Classes.of(self._inputs).index, ZeroOne().predicted(self._inputs)
            if any(_is_function(own, each) and _is_function(each, own) for each in classes):
                return True  # the true or the predicted classes under other names
        return self._determine(own)

    def _determine(self, codes: Integers) -> bool:
        """Tell whether a few levels follow from a hit, from a pair of classes, or from a cut."""
        levels = len(np.unique(codes))
        if not (1 < levels <= _MOST_LEVELS and len(codes) >= _ROWS_A_VALUE * levels):
            return False
        if any(_is_function(codes, hits) for hits in self._hits):
            return True
        if not self._held.has_inputs:
            return False
        if self._held.has_labels and self._follows_from_classes(codes):
            return True
        return any(_is_cut(codes, values, within) for values, within in self._cuttable())

    def _follows_from_classes(self, codes: Integers) -> bool:
        true, predicted = Classes.of(self._inputs).index, ZeroOne().predicted(self._inputs)
        pairs = true * len(self._inputs.names) + predicted
        is_telling = _ROWS_A_VALUE * len(np.unique(pairs)) <= len(pairs)
        return is_telling and _is_function(codes, pairs) and not _is_function(codes, true)

    def _cuttable(self) -> Iterator[tuple[Floats, Integers]]:
        """Yield the numbers that a column may be cut from, each with the groups to cut within."""
        predictions, targets = self._inputs.predictions, self._inputs.targets
        whole = np.zeros(len(targets), np.intp)
        yield self._held.losses.rows[self._rows], whole
        if predictions.ndim == 1:
            return
        for output in range(min(predictions.shape[1], _MOST_OUTPUTS)):
            yield predictions[:, output], whole
            if predictions.shape != targets.shape:
                continue
            if self._held.has_numbers:
                yield predictions[:, output] - targets[:, output], whole
            else:  # TP and FN are cut from the positive rows' scores
                yield predictions[:, output], (targets[:, output] > 0.5).astype(np.intp)


def _is_function(values: Integers, of: Integers) -> bool:
    """Tell whether rows that agree in `of` always agree in `values`."""
    return len(np.unique(of * (values.max() + 1) + values)) == len(np.unique(of))


def _is_cut(codes: Integers, values: Floats, within: Integers) -> bool:
    """Tell whether thresholds of the values give the codes, within each group.

    A segment on which the model is broken stands apart too, but by a gap. A threshold goes through
    values that lie as close together as their neighbours do.
    """
    order = np.lexsort((values, within))
    codes, values, within = codes[order], values[order], within[order]
    cuts = np.flatnonzero((codes[1:] != codes[:-1]) & (within[1:] == within[:-1])) + 1
    runs = len(cuts) + len(np.unique(within))
    if not len(cuts) or runs > len(np.unique(within * (codes.max() + 1) + codes)):
        return False
    if within.any() and _is_function(within, codes):
        return True  # no segment tells every row's true class, as TP and FP do
    below = values[np.maximum(cuts - 1 - _NEIGHBOURS, 0)]
    above = values[np.minimum(cuts + _NEIGHBOURS, len(values) - 1)]
    gaps = values[cuts] - values[cuts - 1]
    return bool((2 * gaps < above - below).all())
