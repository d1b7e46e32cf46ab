"""pass@k, of several attempts at each problem."""

from math import comb

import numpy as np

from losscli.core import kinds
from losscli.core.inputs import Floats, Integers
from losscli.losses.base import Domain, param
from losscli.losses.registry import register
from losscli.losses.sample_loss import COUNT, SampleLoss


@register
class PassAtK(SampleLoss):
    """The chance that one of k attempts is right. It needs --per, and is written as pass@10."""

    name = "pass"
    formula = "1 - C(n - c, k) / C(n, k), where c of a sample's n rows are right"
    kind = kinds.GRADES
    prediction_domain = Domain("0 or 1", lambda x: (x == 0) | (x == 1))
    sample = "question"

    k: float = param(1.0, "How many attempts are allowed.", COUNT)

    @property
    def fewest_rows(self) -> int:
        return int(self.k)

    def of_samples(self, predictions: Floats, targets: Floats, sizes: Integers) -> Floats:
        k, right = int(self.k), np.add.reduceat(predictions, sizes.cumsum() - sizes)
        counts = list(zip(sizes.tolist(), right.astype(int).tolist(), strict=True))
        # In whole numbers, which neither overflow nor cancel.
        chances = {(n, c): (comb(n, k) - comb(n - c, k)) / comb(n, k) for n, c in set(counts)}
        return np.array([chances[each] for each in counts])
