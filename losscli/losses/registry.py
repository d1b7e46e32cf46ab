"""Every known loss by name, and the specs that choose one."""

import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, fields
from typing import TypeVar, dataclass_transform

from losscli.core.errors import Fault, quoted, suggestion
from losscli.core.inputs import Kind
from losscli.losses.base import Loss, Reduction

Declaration = TypeVar("Declaration", bound=type[Loss])

_LOSSES: dict[str, type[Loss]] = {}
_BUILT_IN: set[str] = set()
# Those of release 0.1.0. A plug-in may have any other, as it may be older than the built-in loss.
RESERVED = frozenset({
    "andrews", "bce", "binary-cross-entropy", "bisquare", "brier", "cauchy", "ce", "cross-entropy",
    "focal", "gamma", "hampel", "hinge", "huber", "kl", "l1", "l2", "log-cosh", "log-loss", "mae",
    "mape", "median-ae", "mse", "msle", "pinball", "poisson", "rmse", "rmsle", "smooth-l1", "svm",
    "tukey", "tweedie", "zero-one",
})  # fmt: skip
_NOT_OFFERED = re.compile(
    r"(rmsse|crps|bleu|rouge.*|meteor|chrf|[cw]er|ndcg|mrr|m?iou|dice"
    r"|jaccard|mcc|matthews.*|(cohen-)?kappa|specificity|f[02-9][\d.]*|f-?beta|top-?(k|\d+).*|pearson.*"
    r"|spearman.*|kendall.*|cosine.*|triplet.*|ctc|psnr|ssim|fid|gini|map|explained-variance"
    r"|max-error|hamming|.*@.*)(-score|-loss)?"
)
_ACRONYM = re.compile(r"\w{1,3}|\w{,3}[aclps]e")  # one letter makes it another measure


@dataclass_transform(frozen_default=True)
def register(declaration: Declaration) -> Declaration:
    """Make a loss known to every command. Its annotated fields become its parameters."""
    if inspect.get_annotations(declaration) and "__dataclass_fields__" not in vars(declaration):
        description = declaration.__doc__
        dataclass(frozen=True)(declaration)
        declaration.__doc__ = description  # or else it would be the signature
    _require_complete(declaration)
    # A loss that builds on another does not thereby answer to its names, or equal its peers.
    declaration.aliases = vars(declaration).get("aliases", ())
    declaration.equivalents = vars(declaration).get("equivalents", {})
    declaration.differences = vars(declaration).get("differences", {})
    names = [_normal(name) for name in (declaration.name, *declaration.aliases)]
    for name in names:
        if not re.fullmatch(r"[\w.-]+", name):
            raise Fault.BAD_PLUGIN(
                f"{quoted(name)} cannot name a loss.", "Use letters, digits and -."
            )
        # The same class again is an edited file or a notebook cell that was run twice.
        if _origin(_LOSSES.get(name, declaration)) != _origin(declaration) and not is_open(name):
            raise Fault.BAD_PLUGIN(
                f"there already is a loss called {quoted(name)}.", "Rename yours."
            )
    _LOSSES.update(dict.fromkeys(names, declaration))
    _BUILT_IN.update(names if is_built_in(declaration) else ())
    return declaration


@contextmanager
def restoring() -> Iterator[None]:
    """Forget the losses that are registered within, and bring back any that they replaced."""
    before, imported = dict(_LOSSES), set(sys.modules)
    try:
        yield
    finally:
        for module in {loss.__module__ for loss in _LOSSES.values()} - imported:
            sys.modules.pop(module, None)  # so that importing it again registers again
        _LOSSES.clear()
        _LOSSES.update(before)


def _require_complete(declaration: type[Loss]) -> None:
    lacking = [key for key in ("name", "formula") if not hasattr(declaration, key)]
    lacking += sorted(declaration.__abstractmethods__)
    lacking += [f"a default for {f.name}" for f in fields(declaration) if f.default is MISSING]
    if lacking:
        raise Fault.BAD_PLUGIN(f"the loss {declaration.__name__} lacks {', '.join(lacking)}.")
    if reserved := declaration.parameters().keys() & inspect.get_annotations(Loss).keys():
        problem = f"{min(reserved)} has a type annotation, which makes it a parameter."
        raise Fault.BAD_PLUGIN(problem, "Remove the annotation.")
    declaration()  # refuses a default outside its own domain


def declarations() -> list[type[Loss]]:
    """Return every loss once: those on numbers, then those on classes; of each, scores last."""

    def place(loss: type[Loss]) -> tuple[bool, bool]:
        is_score = loss.higher_is_better or loss.reduction is Reduction.WHOLE
        return loss.kind not in (Kind.VALUES, Kind.QUANTILES), is_score

    return sorted(dict.fromkeys(_LOSSES.values()), key=place)


def is_known(spec: str) -> bool:
    return _normal(spec.partition(":")[0]) in _LOSSES


def is_built_in(declaration: type[Loss]) -> bool:
    return declaration.__module__.startswith(f"{__package__}.")


def is_open(spec: str) -> bool:
    """Tell whether a plug-in could still take this name."""
    name = _normal(spec.partition(":")[0])
    return name not in _LOSSES or (name not in RESERVED and is_built_in(_LOSSES[name]))


def is_taken_over(spec: str) -> bool:
    """Tell whether a plug-in has this name in place of a built-in loss."""
    name = _normal(spec.partition(":")[0])
    return name in _BUILT_IN and not is_built_in(_LOSSES[name])


def find(given: str) -> type[Loss]:
    if (name := _normal(given)) in _LOSSES:
        return _LOSSES[name]
    if re.fullmatch(r"ap|au-?prc?|pr-?auc|auc-?pr", name):
        problem = f"{name} is not offered. The area under the steps is average-precision."
    elif _NOT_OFFERED.fullmatch(name):
        problem = f"{name} is not offered."
    else:
        stem = re.sub("-(score|loss)$", "", name)
        slips = (each for each in _LOSSES if sorted(each) == sorted(stem))
        words = (each for each in _LOSSES if not _ACRONYM.fullmatch(each))
        nearest = suggestion(stem, slips, 0) or suggestion(stem, words, 0.8)
        problem = f"there is no loss called {quoted(given)}.{nearest}"
    raise Fault.BAD_LOSS(problem, "losscli list shows all that there are.")


def parse(spec: str) -> Loss:
    """Make the loss that `name` or `name:key=value,key=value` describes."""
    name, _, settings = spec.partition(":")
    declaration = find(name)
    keys = {
        _normal(spelling): key
        for key, parameter in declaration.parameters().items()
        for spelling in (key, parameter.alias or key)
    }
    values: dict[str, float | str] = {}
    for setting in filter(str.strip, settings.split(",")):
        spelling, _, text = setting.partition("=")
        key = keys.get(_normal(spelling))
        if key is None or key in values:
            problem = f"was given {key} twice" if key else f"has no parameter {quoted(spelling)}"
            raise Fault.BAD_LOSS(f"{declaration.name} {problem}.", declaration.usage())
        try:
            values[key] = float(text)
        except ValueError:
            values[key] = text.strip().lower()
    return declaration(**values)


def _normal(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def _origin(declaration: type[Loss]) -> tuple[str, str]:
    return declaration.__module__, declaration.__qualname__
