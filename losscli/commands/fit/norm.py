"""Whether reweighting can minimise a loss, and that loss as the solver wants it."""

import math
from dataclasses import replace
from typing import Self

import numpy as np

from losscli.commands.common.profile import Profile
from losscli.core.errors import Fault
from losscli.core.inputs import Floats
from losscli.core.records import record
from losscli.losses import plugins
from losscli.losses.base import Loss, Reduction
from losscli.losses.numbers.numeric import NORMAL_MAD, MEstimator, is_automatic
from losscli.stats import irls
from losscli.stats.properties import SIZES, derivative

_PROBES = SIZES[SIZES > 1e-2]
# A residual below this share of the spread is weighed as if it were that large. That gives the
# limit at 0, and keeps a row with a huge weight from pinning the fit so that it looks settled.
_NEAR_ZERO = 1e-6


@record
class LossNorm:
    profile: Profile
    is_smooth: bool
    is_quadratic: bool
    quantile: float | None

    @classmethod
    def of(cls, loss: Loss) -> Self:
        profile = Profile.of(loss, "fit")
        is_smooth = profile.properties().smooth
        sides = [sign * profile.unit * _PROBES for sign in (-1, 1)]
        slopes = np.stack([profile.slope(r, profile.unit) for r in sides])
        reason = _obstacle(profile, np.stack(sides), slopes)
        if reason:
            raise Fault.BAD_LOSS(
                f"fit cannot minimise {loss.spec}: {reason}.",
                "huber, bisquare, mae and mse are some that it can.",
            )
        quantile = None
        if np.allclose(slopes, slopes[:, :1], rtol=1e-7, atol=0) and not is_smooth:
            quantile = float(slopes[0, 0] / (slopes[0, 0] - slopes[1, 0]))
        weights = slopes / sides
        is_quadratic = np.allclose(weights, weights[0, 0], rtol=1e-7, atol=0)
        return cls(profile, is_smooth, is_quadratic, quantile)

    @property
    def follows_scale(self) -> bool:
        return is_automatic(self.profile.loss)

    def scale(self, residuals: Floats) -> float:
        loss = self.profile.loss
        if isinstance(loss, MEstimator):
            with plugins.running(loss):
                return loss.scale_of(residuals)
        return float(np.median(np.abs(residuals), overwrite_input=True)) / NORMAL_MAD

    def at(self, scale: float) -> Profile:
        """Return the loss with the k that `auto` means at this scale."""
        loss = self.profile.loss
        if isinstance(loss, MEstimator) and self.follows_scale and scale:
            return Profile(replace(loss, k=loss.tuning * scale))
        return self.profile

    def weights(self, residuals: Floats, spread: float) -> Floats:
        profile = self.at(spread)
        sizes = np.maximum(np.abs(residuals), _NEAR_ZERO * spread)
        weights = profile.weight(np.copysign(sizes, residuals), self._detail(spread))
        if not np.isfinite(weights.max()):
            raise Fault.BAD_PLUGIN(
                f"the loss {profile.loss.name} has no finite slope at "
                f"r = {residuals[~np.isfinite(weights)][0]:g}."
            )
        return np.where(weights > 0, weights, 0)  # rounding can take one below 0

    def relative_weights(self, residuals: Floats, spread: float) -> Floats:
        """Compare each weight with that at 0 or, where that is infinite, at one spread."""
        is_bounded = self.at(spread).weight_at_zero() < math.inf
        below, above = self.weights(np.array([-spread, spread]) * (not is_bounded), spread)
        full = np.where(residuals < 0, below, above)
        shares: Floats = np.minimum(self.weights(residuals, spread) / full, 1)
        return shares

    def deviation(self, residuals: Floats, spread: float, terms: int) -> float:
        """Return the factor of the standard errors, or NaN where the loss gives none."""
        if self.is_quadratic:
            return irls.residual_deviation(residuals, terms)
        if not self.is_smooth:
            return math.nan
        profile, detail = self.at(spread), self._detail(spread)
        step = 1e-5 * np.maximum(np.abs(residuals), detail)
        curvatures = derivative(lambda r: profile.slope(r, detail), residuals, step)
        if np.count_nonzero(curvatures > 1e-6 * curvatures.max()) <= terms + 1:
            return math.nan  # at this scale the loss is all corner, like the absolute error
        return irls.robust_deviation(profile.slope(residuals, detail), curvatures, terms)

    def _detail(self, spread: float) -> float:
        """Return the size of the finest thing to resolve: the residuals, or the loss's tip."""
        return min(spread, self.at(spread).unit) if self.quantile is None else spread


def _obstacle(profile: Profile, r: Floats, slopes: Floats) -> str | None:
    """Say what keeps a reweighted step from lowering the loss. Each row of `r` leads from 0."""
    if profile.loss.reduction is Reduction.MEDIAN:
        return "it is a median over the rows, and reweighting minimises a sum"
    weights = slopes / r
    noise = 1e-4 * np.abs(weights[:, :1])
    if (weights < -noise).any():
        return "it falls as the residual grows, so a worse line can score better"
    if not (weights[:, 0] > 0).all():
        return "it is flat beside 0, so the rows that fit best would get no weight"
    if (weights > np.fmin.accumulate(weights, axis=1) + noise).any():
        return "it grows faster than r^2, and reweighting then overshoots"
    measured = np.stack([derivative(profile.value, side, 1e-5 * np.abs(side)) for side in r])
    # A multiple of the slope has the same minimum, and at a corner the two may differ.
    multiple = slopes[0, 0] / measured[0, 0]
    if (np.abs(slopes - multiple * measured) > 1e-3 * np.abs(slopes) + noise * abs(r)).sum() > 20:
        return "its slope is not the derivative of its formula"
    return None
