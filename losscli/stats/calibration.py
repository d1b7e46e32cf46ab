"""Whether predictions mean what they say: isotonic recalibration, a test, and a temperature."""

from functools import cached_property

import numpy as np

from losscli.core.inputs import Floats, Integers
from losscli.core.records import record
from losscli.stats.design import Design, totals

FALSE_ALARMS = 0.015
_DEGREES = 4  # a shift, a slope, a bend and an S
_DOUBLINGS = 200


@record
class Forecasts:
    """Predicted means beside what was observed, on rows of positive weight."""

    predicted: Floats
    observed: Floats
    design: Design
    order_by: Floats  # rises with `predicted`; logits stay apart where probabilities round to 1
    are_chances: bool

    @cached_property
    def _ties(self) -> Integers:
        """Each row's position among the distinct predictions."""
        return np.unique(self.order_by, return_inverse=True)[1]

    @cached_property
    def _tied_weights(self) -> Floats:
        return totals(self._ties, self.design.weights)

    @cached_property
    def ranks(self) -> Floats:
        """The share of the weight on lower predictions, a tie counting half."""
        weights = self._tied_weights
        return np.asarray((weights.cumsum() - weights / 2) / weights.sum())[self._ties]

    def recalibrated(self) -> Floats:
        """Return the isotonic regression of the observed on the predicted, with ties pooled."""
        from scipy.optimize import isotonic_regression

        weights = self._tied_weights
        means = np.bincount(self._ties, self.design.weights * self.observed) / weights
        return np.asarray(isotonic_regression(means, weights=weights).x[self._ties])

    def are_miscalibrated(self) -> bool:
        """Test whether the residuals follow any of the first Legendre polynomials of the rank."""
        residuals, weights = self.observed - self.predicted, self.design.weights
        # Rows that were all right show no spread, though their probabilities imply some.
        implied = self.predicted * (1 - self.predicted) * (weights / weights.sum()) ** 2
        for shape in np.polynomial.legendre.legvander(2 * self.ranks - 1, _DEGREES - 1).T:
            least = float(implied @ shape**2) if self.are_chances else 0.0
            if self.design.p_of_zero_mean(residuals * shape, least) < FALSE_ALARMS / _DEGREES:
                return True
        return False

    def chance_error(self, bins: int) -> float:
        """Return the mean calibration error, over equal bins, were the probabilities right."""
        codes = np.searchsorted(np.arange(1, bins) / bins, self.predicted)
        weights, p = self.design.weights, self.predicted
        variances = np.bincount(codes, weights**2 * p * (1 - p))
        # The normal curve overstates a bin that seldom holds a surprise; this bound does not.
        bounds = 2 * np.bincount(codes, weights * p * (1 - p))
        return float(np.minimum(np.sqrt(2 / np.pi * variances), bounds).sum() / weights.sum())


def best_temperature(logits: Floats, true: Integers, weights: Floats) -> float | None:
    """Return the divisor of the logits with the least cross-entropy, unless 0 or infinite."""
    from scipy.optimize import brentq

    gaps = logits - logits.max(axis=1, keepdims=True)
    own, is_possible = gaps[np.arange(len(gaps)), true], np.isfinite(gaps)
    if not np.isfinite(own).all() or not own.any():
        return None
    gaps = np.where(is_possible, gaps, 0)

    def slope(sharpness: float) -> float:
        """Of the loss, which is convex in 1 / temperature."""
        powers = np.exp(sharpness * gaps) * is_possible
        expected = np.einsum("ij,ij->i", powers, gaps) / np.einsum("ij->i", powers)
        return float(weights @ (expected - own))

    if slope(0) >= -1e-12 * abs(weights @ own):  # or only rounding would tell it from 0
        return None
    high = next((2.0**k for k in range(_DOUBLINGS) if slope(2.0**k) > 0), None)
    return high and 1 / float(brentq(slope, 0, high, xtol=1e-300, rtol=1e-10, maxiter=1000))
