"""Every known loss by name, and the specs that choose one."""

import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, fields
from importlib import import_module
from typing import TypeVar, dataclass_transform

from losscli.core.errors import Fault, InputError, quoted, suggestion
from losscli.losses import BUILT_IN
from losscli.losses.base import Loss, Reduction

Declaration = TypeVar("Declaration", bound=type[Loss])

_MODULE_OF = {name: module for module, names in BUILT_IN.items() for name in names.split()}
_BUILT_IN: dict[str, type[Loss]] = {}  # those whose modules have been imported
_PLUGINS: dict[str, type[Loss]] = {}
_NOT_OFFERED = re.compile(
    r"(rmsse|bleu|rouge.*|meteor|chrf|[cw]er|f[02-9][\d.]*|f-?beta|kendall.*|triplet.*|ctc|psnr"
    r"|ssim|fid|explained-variance|max-error|.*@.*)(-score|-loss)?"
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
    if is_built_in(declaration):
        _BUILT_IN.update(dict.fromkeys(names, declaration))
        return declaration
    for name in names:
        _require_free(name, declaration)
    _PLUGINS.update(dict.fromkeys(names, declaration))
    return declaration


def _require_free(name: str, plugin: type[Loss]) -> None:
    """Refuse a plug-in's name if a spec could not spell it, or another loss has it."""
    if not re.fullmatch(r"[\w.-]+", name):
        raise Fault.BAD_PLUGIN(f"{quoted(name)} cannot name a loss.", "Use letters, digits and -.")
    # The same class again is an edited file, or a notebook cell that was run twice.
    is_another_plugins = _origin(_PLUGINS.get(name, plugin)) != _origin(plugin)
    if name in _MODULE_OF or is_another_plugins:
        raise Fault.BAD_PLUGIN(f"there already is a loss called {quoted(name)}.", "Rename yours.")


@contextmanager
def restoring() -> Iterator[None]:
    """Forget the plug-ins that are registered within."""
    before, imported = dict(_PLUGINS), set(sys.modules)
    try:
        yield
    finally:
        for module in plugin_modules() - imported:
            sys.modules.pop(module, None)  # so that importing it again registers again
        _PLUGINS.clear()
        _PLUGINS.update(before)


def plugin_modules() -> set[str]:
    """Return the names of the modules that have registered a plug-in."""
    return {loss.__module__ for loss in _PLUGINS.values()}


def _require_complete(declaration: type[Loss]) -> None:
    lacking = [key for key in ("name", "formula") if not hasattr(declaration, key)]
    lacking += sorted(declaration.__abstractmethods__)
    lacking += [f"a default for {f.name}" for f in fields(declaration) if f.default is MISSING]
    if lacking:
        raise Fault.BAD_PLUGIN(f"the loss {declaration.__name__} lacks {', '.join(lacking)}.")
    reserved = declaration.parameters().keys() & inspect.get_annotations(Loss).keys()
    if reserved:
        problem = f"{min(reserved)} has a type annotation, which makes it a parameter."
        raise Fault.BAD_PLUGIN(problem, "Remove the annotation.")
    declaration()  # refuses a default outside its own domain


def declarations() -> list[type[Loss]]:
    """Return every loss once: those on numbers, then those on classes; of each, scores last."""

    def place(loss: type[Loss]) -> tuple[bool, bool]:
        is_score = loss().higher_is_better or loss.reduction is Reduction.WHOLE
        return loss.kind.has_classes, is_score

    every = dict.fromkeys(find(name) for name in _names())
    return sorted(every, key=place)


def _names() -> list[str]:
    return [*_MODULE_OF, *_PLUGINS]


def is_known(spec: str) -> bool:
    """Tell whether a spec names a built-in loss, or a plug-in that has been loaded."""
    return _normal(re.split("[:@]", spec)[0]) in _names()


def is_built_in(declaration: type[Loss]) -> bool:
    return declaration.__module__.startswith(f"{__package__}.")


def find(given: str) -> type[Loss]:
    """Return the loss with this name or alias. One that has a parameter k may end in `@K`."""
    name = _normal(given)
    stem, at, _ = name.partition("@")
    if at and stem in _names() and "k" in find(stem).parameters():
        return find(stem)
    if name in _MODULE_OF:
        import_module(f"{__package__}.{_MODULE_OF[name]}")
        return _BUILT_IN[name]
    if name in _PLUGINS:
        return _PLUGINS[name]
    raise _unknown(given)


def _unknown(given: str) -> InputError:
    """Return the refusal of a name, with the spec that it stands for elsewhere, or the nearest."""
    from losscli.losses.other_names import advice_on, spelling_of

    name, advice = _normal(given), advice_on(given, declarations())
    stem = re.sub("-(score|loss)$", "", name)
    if advice:
        namesake = suggestion(stem, _names(), 1)
        return Fault.BAD_LOSS(f"there is no loss called {quoted(given)}.{namesake}", advice)
    if spelling := spelling_of(name):
        return Fault.BAD_LOSS(f"there is no loss called {quoted(given)}.", spelling)
    if name.startswith("cosine"):
        problem = f"{name} is not offered. The loss cosine is 1 less the cosine similarity."
    elif re.fullmatch(r"ap|au-?prc?|pr-?auc|auc-?pr", name):
        problem = f"{name} is not offered. The area under the steps is average-precision."
    elif _NOT_OFFERED.fullmatch(name):
        problem = f"{name} is not offered."
    else:
        slips = (each for each in _names() if sorted(each) == sorted(stem))
        words = (each for each in _names() if not _ACRONYM.fullmatch(each))
        nearest = suggestion(stem, slips, 0) or suggestion(stem, words, 0.8)
        problem = f"there is no loss called {quoted(given)}.{nearest}"
    return Fault.BAD_LOSS(problem, "losscli list shows all that there are.")


def parse(spec: str) -> Loss:
    """Make the loss that `name`, `name@k` or `name:key=value,key=value` describes."""
    return find(spec.partition(":")[0])(**written_params(spec))


def written_params(spec: str) -> dict[str, float | str]:
    """Return the parameters that a spec writes out."""
    name, _, settings = spec.partition(":")
    declaration = find(name)
    if "@" in name:
        settings = f"k={name.partition('@')[2]},{settings}"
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
    return values


def _normal(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def _origin(declaration: type[Loss]) -> tuple[str, str]:
    return declaration.__module__, declaration.__qualname__
