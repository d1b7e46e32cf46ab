"""A mean difference with its standard error, and the interval and the tests that follow."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from losscli.core.inputs import Floats, Mask
from losscli.stats import paired
from losscli.stats.paired import PairedTest


class Estimate(NamedTuple):
    """Each field has a value for each group, which is NaN where it does not apply."""

    mean: Floats
    error: Floats  # NaN where there is no test
    freedom: Floats
    clusters: Floats  # that the error is over, unless it is over rows
    clustered_by: NDArray[Any]  # what those are, in words; else None
    effective_rows: Floats  # Kish's count, where a few heavy weights widen the error
    disagreements: Floats  # for losses of 0 or 1: the rows at 1, those at -1, and all the rows

    @classmethod
    def of(cls, mean: Floats, error: Floats, freedom: Floats) -> Self:
        """Return an estimate over independent rows."""
        unknown, nothing = np.full(len(mean), np.nan), np.full(len(mean), None)
        return cls(mean, error, freedom, unknown, nothing, unknown, np.stack([unknown] * 3))

    def negated(self) -> Self:
        """Return the estimate of the opposite difference."""
        return self._replace(mean=0 - self.mean, disagreements=self.disagreements[[1, 0, 2]])

    def where(self, condition: Mask, other: Self) -> Self:
        """Take the other estimate in the groups that meet a condition."""
        return type(self)(*(np.where(condition, b, a) for a, b in zip(self, other, strict=True)))

    def or_wider(self, other: Self) -> Self:
        """Take in each group the estimate with the wider interval, or the only one with any."""
        own, others = (x.high - x.low for x in (self._t_test(), other._t_test()))
        return self.where((others > own) | np.isnan(own), other)

    def test(self, comparisons: int = 1) -> PairedTest:
        """Test the mean against 0, as one of so many comparisons: by Bonferroni's rule."""
        alpha = paired.ALPHA / comparisons
        test = self._t_test(alpha)
        if self._has_few_disagreements.any():
            ups, downs, rows = self.disagreements
            exact = paired.mcnemar(ups, downs, rows, alpha)
            test = test.where(self._takes_exact(exact.p, test.p), exact)
        return test._replace(p=np.minimum(test.p * comparisons, 1))

    def p_above(self, bounds: Floats) -> Floats:
        """Return the one-sided p that the mean is above bounds of 0 or more."""
        p = paired.t_test_above(self.mean - bounds, self.error, self.freedom)
        ups, downs, rows = self.disagreements
        exact = paired.mcnemar_above(ups, downs, rows, bounds)
        return np.where(self._takes_exact(exact, p), exact, p)

    def _t_test(self, alpha: float = paired.ALPHA) -> PairedTest:
        return paired.t_test(self.mean, self.error, self.freedom, alpha)

    @property
    def _has_few_disagreements(self) -> Mask:
        return np.asarray(self.disagreements[:2].sum(axis=0) < paired.FEW_DISAGREEMENTS)

    def _takes_exact(self, exact_p: Floats, p: Floats) -> Mask:
        """Tell where McNemar's test stands. It knows no clusters, so it may only weaken theirs."""
        return self._has_few_disagreements & (np.isnan(self.clusters) | (exact_p > p))
