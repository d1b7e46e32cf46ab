"""Every known loss by name, and the specs that choose one."""

import inspect
import re
from dataclasses import MISSING, dataclass, fields
from typing import TypeVar, dataclass_transform

from losscli.core.errors import Fault, quoted, suggestion
from losscli.core.inputs import Kind
from losscli.losses.base import Loss

Declaration = TypeVar("Declaration", bound=type[Loss])

_LOSSES: dict[str, type[Loss]] = {}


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
        if _origin(_LOSSES.get(name, declaration)) != _origin(declaration):
            raise Fault.BAD_PLUGIN(
                f"there already is a loss called {quoted(name)}.", "Rename yours."
            )
    _LOSSES.update(dict.fromkeys(names, declaration))
    return declaration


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
    """Return every loss once, as declared: those on numbers, then those on classes."""
    return sorted(dict.fromkeys(_LOSSES.values()), key=lambda loss: loss.kind is not Kind.VALUES)


def is_known(spec: str) -> bool:
    return _normal(spec.partition(":")[0]) in _LOSSES


def find(name: str) -> type[Loss]:
    if _normal(name) not in _LOSSES:
        raise Fault.BAD_LOSS(
            f"there is no loss called {quoted(name)}.{suggestion(_normal(name), _LOSSES)}",
            "losscli list shows them all.",
        )
    return _LOSSES[_normal(name)]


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
