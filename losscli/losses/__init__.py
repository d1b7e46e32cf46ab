"""The formulas. Importing a module of them registers its losses."""

from losscli.losses import (
    classification,
    decisions,
    deviances,
    forecasts,
    logarithmic,
    probabilistic,
    ratios,
    regression,
    robust,
)

__all__ = [
    "classification",
    "decisions",
    "deviances",
    "forecasts",
    "logarithmic",
    "probabilistic",
    "ratios",
    "regression",
    "robust",
]
