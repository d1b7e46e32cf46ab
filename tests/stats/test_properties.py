import numpy as np
import pytest

from losscli.stats.properties import properties_of

CASES = {
    "pseudo-huber, which cancels near 0": (lambda r: np.sqrt(1 + r * r) - 1, ""),
    "cosh, which overflows": (lambda r: np.cosh(r) - 1, ""),
    "welsch": (lambda r: 1 - np.exp(-r * r), ""),
    "a power just above 1": (lambda r: abs(r) ** 1.1, ""),
    "a narrow round tip": (lambda r: np.sqrt(r * r + 1e-6) - 1e-3, ""),
    "a tiny multiple": (lambda r: 1e-20 * abs(r), "smooth"),
    "squared beyond a margin": (lambda r: np.maximum(abs(r) - 1.5, 0) ** 2, ""),
    "straight beyond a margin": (lambda r: np.maximum(abs(r) - 0.1, 0), "smooth"),
    "a cusp": (lambda r: np.sqrt(abs(r)), "smooth"),
    "a slight corner at 0": (lambda r: r * r + abs(r) / 1000, "smooth"),
    "capped far out": (lambda r: np.minimum(r * r, 777**2), "smooth"),
    "a slight corner": (lambda r: r * r + np.maximum(abs(r) - 0.73, 0) / 20, "smooth"),
    "a step": (lambda r: 1.0 * (abs(r) > 0.37), "smooth"),
    "pieces that do not meet": (lambda r: np.where(abs(r) < 2, r * r / 2, 2 * abs(r)), "smooth"),
    "raised": (lambda r: r * r + 1e-6, "zero_at_zero"),
    "negative": (lambda r: -r * r, "non_negative monotonic"),
    "lopsided": (lambda r: np.exp(r) - r - 1, "symmetric"),
    "a wave": (lambda r: 1 - np.cos(r), "monotonic"),
    "the residual itself": (lambda r: r, "non_negative symmetric monotonic"),
}


@pytest.mark.parametrize(("loss", "lacking"), CASES.values(), ids=CASES)
def test_properties_known_by_hand(loss, lacking):
    with np.errstate(all="ignore"):
        found = vars(properties_of(loss, 1.0))
    assert [name for name, holds in found.items() if not holds] == lacking.split()
