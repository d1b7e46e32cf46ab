"""Frozen dataclasses that are quick to declare.

`dataclass(frozen=True)` compiles six methods for each class, which for the classes of one run
takes longer than a small run's work. A record compiles only its `__init__`, and shares the rest.
"""

from dataclasses import FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: _Class) -> _Class:
    """Make a class a dataclass that cannot be changed, and compares and hashes by its fields."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` makes one of its signature, slowly
    for name, method in _METHODS.items():
        if name not in vars(cls):
            setattr(cls, name, method)
    dataclass(cls, eq=False, repr=False)
    compared = tuple(each.name for each in fields(cls) if each.compare)
    cls.__compared__ = compared  # type: ignore[attr-defined]
    return cls


def _values(self: Any) -> list[Any]:
    return [getattr(self, name) for name in self.__compared__]


def _equals(self: Any, other: Any) -> Any:
    return _values(self) == _values(other) if type(other) is type(self) else NotImplemented


def _hash(self: Any) -> int:
    return hash(tuple(_values(self)))


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _set_once(self: Any, name: str, value: Any) -> None:
    if name in self.__dict__:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")
    self.__dict__[name] = value


_METHODS = {"__eq__": _equals, "__hash__": _hash, "__repr__": _repr, "__setattr__": _set_once}
