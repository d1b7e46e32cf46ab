"""A loss calculator: a right number, or a refusal that says what to do.

The names in `__all__` are the whole public surface. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from losscli.commands.check.command import CheckResult, check
    from losscli.commands.check.suite import SuiteResult
    from losscli.commands.check.update import UpdateResult
    from losscli.commands.compare import CompareResult, compare
    from losscli.commands.compute.command import compute, per_sample
    from losscli.commands.compute.result import ComputeResult
    from losscli.commands.diagnose.command import diagnose
    from losscli.commands.diagnose.result import DiagnoseResult
    from losscli.commands.explain import ExplainResult, explain
    from losscli.commands.fit.command import fit
    from losscli.commands.fit.result import FitResult
    from losscli.commands.rank.command import rank
    from losscli.commands.rank.result import RankResult
    from losscli.commands.threshold.command import threshold
    from losscli.commands.threshold.result import ThresholdResult
    from losscli.core.errors import InputError
    from losscli.losses.base import NON_NEGATIVE, POSITIVE, UNIT, Domain, param
    from losscli.losses.classes.categorical import ProbabilityLoss, ScoreLoss
    from losscli.losses.classes.distributions import Classes, Probabilities
    from losscli.losses.numbers.numeric import MEstimator, RegressionLoss, ResidualLoss
    from losscli.losses.registry import register

__all__ = [
    "NON_NEGATIVE", "POSITIVE", "UNIT", "CheckResult", "Classes", "CompareResult", "ComputeResult",
    "DiagnoseResult", "Domain", "ExplainResult", "FitResult", "InputError", "MEstimator",
    "Probabilities", "ProbabilityLoss", "RankResult", "RegressionLoss", "ResidualLoss", "ScoreLoss",
    "SuiteResult", "ThresholdResult", "UpdateResult", "check", "compare", "compute", "diagnose",
    "explain", "fit", "param", "per_sample", "rank", "register", "threshold",
]  # fmt: skip

# Searched in this order, cheapest first, so that `import losscli` itself loads nothing.
_MODULES = (
    "core.errors", "losses.base", "losses.registry", "losses.numbers.numeric",
    "losses.classes.categorical", "commands.compute.command",
    "commands.explain", "commands.compare", "commands.check.command",
    "commands.rank.command", "commands.diagnose.command", "commands.fit.command",
    "commands.check.suite", "commands.check.update", "commands.threshold.command",
)  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
