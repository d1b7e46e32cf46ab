"""M-estimators. Each `tuning` but Hampel's gives 95% of least squares' efficiency."""

import numpy as np

from losscli.core.inputs import Floats
from losscli.losses.numbers.numeric import MEstimator
from losscli.losses.registry import register


@register
class Huber(MEstimator):
    """Squared, then linear. Beyond k, an outlier pulls with a bounded force."""

    name = "huber"
    formula = "r^2 / 2 if |r| <= k; k * |r| - k^2 / 2 if |r| > k"
    gradient_formula = "r if |r| <= k; k * sign(r) if |r| > k"
    tuning = 1.345
    knots_in_k = (1,)
    equivalents = {
        "torch.nn.functional.huber_loss": "huber:k=1",
        "keras.losses.Huber": "huber:k=1",
        "statsmodels.robust.norms.HuberT": "huber:k=1.345",
    }

    def rho(self, r: Floats, k: float) -> Floats:
        pull = self.psi(r, k)
        return pull * (r - pull / 2)

    def psi(self, r: Floats, k: float) -> Floats:
        return np.clip(r, -k, k)


@register
class Bisquare(MEstimator):
    """Squared, then flat. In Tukey's loss, an outlier beyond k does not pull at all."""

    name = "bisquare"
    aliases = ("tukey",)
    formula = "k^2 / 6 * (1 - (1 - (r / k)^2)^3) if |r| <= k; k^2 / 6 if |r| > k"
    gradient_formula = "r * (1 - (r / k)^2)^2 if |r| <= k; 0 if |r| > k"
    tuning = 4.685
    knots_in_k = (1,)
    equivalents = {"statsmodels.robust.norms.TukeyBiweight": "bisquare:k=4.685"}

    def rho(self, r: Floats, k: float) -> Floats:
        # Multiplied out, as 1 - (1 - u)^3 cancels to 0 for a small residual.
        inside = np.clip(r, -k, k)
        u = (inside / k) ** 2
        return inside**2 * (3 - 3 * u + u * u) / 6

    def psi(self, r: Floats, k: float) -> Floats:
        return r * (1 - (np.clip(r, -k, k) / k) ** 2) ** 2


@register
class Cauchy(MEstimator):
    """Squared, then logarithmic. Beyond k, an outlier's pull fades."""

    name = "cauchy"
    formula = "k^2 / 2 * ln(1 + (r / k)^2)"
    gradient_formula = "r / (1 + (r / k)^2)"
    tuning = 2.385

    def rho(self, r: Floats, k: float) -> Floats:
        # log1p keeps small residuals, and hypot keeps large ones from overflowing.
        u = np.abs(r / k)
        return k * k * np.where(u < 1, np.log1p(np.minimum(u, 1) ** 2) / 2, np.log(np.hypot(1, u)))

    def psi(self, r: Floats, k: float) -> Floats:
        return r / (1 + (r / k) ** 2)


@register
class Andrews(MEstimator):
    """A cosine wave, then flat. Beyond pi times k, an outlier does not pull at all."""

    name = "andrews"
    formula = "k^2 * (1 - cos(r / k)) if |r| <= pi * k; 2 * k^2 if |r| > pi * k"
    gradient_formula = "k * sin(r / k) if |r| <= pi * k; 0 if |r| > pi * k"
    tuning = 1.339
    knots_in_k = (np.pi,)
    equivalents = {"statsmodels.robust.norms.AndrewWave": "andrews:k=1.339"}

    def rho(self, r: Floats, k: float) -> Floats:
        return 2 * (k * np.sin(np.clip(r / k, -np.pi, np.pi) / 2)) ** 2

    def psi(self, r: Floats, k: float) -> Floats:
        return np.where(np.abs(r) <= np.pi * k, k * np.sin(r / k), 0)


@register
class Hampel(MEstimator):
    """Squared, linear, then flat. It turns linear at k, and levels off from 2k to 4k."""

    name = "hampel"
    formula = (
        "r^2 / 2 if |r| <= k; k * |r| - k^2 / 2 if k < |r| <= 2 * k; "
        "2.5 * k^2 - (4 * k - |r|)^2 / 4 if 2 * k < |r| <= 4 * k; 2.5 * k^2 if |r| > 4 * k"
    )
    gradient_formula = (
        "r if |r| <= k; k * sign(r) if k < |r| <= 2 * k; "
        "(4 * k - |r|) * sign(r) / 2 if 2 * k < |r| <= 4 * k; 0 if |r| > 4 * k"
    )
    tuning = 2.0
    knots_in_k = (1, 2, 4)
    equivalents = {"statsmodels.robust.norms.Hampel": "hampel:k=2"}

    def rho(self, r: Floats, k: float) -> Floats:
        size = np.minimum(np.abs(r), 4 * k)
        levelling = 2.5 * k * k - (4 * k - size) ** 2 / 4
        return np.where(size <= 2 * k, Huber().rho(size, k), levelling)

    def psi(self, r: Floats, k: float) -> Floats:
        size = np.abs(r)
        pull: Floats = np.copysign(np.clip(np.minimum(size, 2 * k - size / 2), 0, k), r)
        return pull
