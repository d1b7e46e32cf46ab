"""The formulas. Importing a module of them registers its losses."""

from losscli.losses import classification, deviances, logarithmic, regression, robust

__all__ = ["classification", "deviances", "logarithmic", "regression", "robust"]
