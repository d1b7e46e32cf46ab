"""Frozen dataclasses that are quick to declare.

`dataclass(frozen=True)` compiles six methods for each class, which for the classes of one run
takes longer than a small run's work. All records share one set of methods.
"""

from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: _Class) -> _Class:
    """Make a class a dataclass that cannot be changed, and compares and hashes by its fields."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` makes one of its signature, slowly
    for name, method in _METHODS.items():
        if name not in vars(cls):
            setattr(cls, name, method)
    dataclass(cls, init=False, eq=False, repr=False)
    cls._record_fields = fields(cls)  # type: ignore[attr-defined]
    return cls


def _init(self: Any, /, *positional: Any, **named: Any) -> None:
    """Set the fields, in their order. mypy checks each call against their names and types."""
    given = dict(zip(self.__match_args__[: len(positional)], positional, strict=True), **named)
    for each in self._record_fields:
        self.__dict__[each.name] = given.pop(each.name) if each.name in given else _default(each)
    if given:
        raise TypeError(f"{type(self).__name__} has no field {next(iter(given))!r}")
    if hasattr(self, "__post_init__"):
        self.__post_init__()


def _default(declared: Field[Any]) -> Any:
    if declared.default is not MISSING:
        return declared.default
    if declared.default_factory is not MISSING:
        return declared.default_factory()
    raise TypeError(f"the field {declared.name!r} needs a value")


def _values(self: Any) -> list[Any]:
    return [getattr(self, each.name) for each in self._record_fields if each.compare]


def _equals(self: Any, other: Any) -> Any:
    return _values(self) == _values(other) if type(other) is type(self) else NotImplemented


def _hash(self: Any) -> int:
    return hash(tuple(_values(self)))


def _repr(self: Any) -> str:
    names = (each.name for each in self._record_fields if each.repr)
    shown = (f"{name}={getattr(self, name)!r}" for name in names)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _refuse_change(self: Any, name: str, *_: Any) -> None:
    raise FrozenInstanceError(f"cannot change the field {name!r}")


_METHODS = {
    "__init__": _init,
    "__eq__": _equals,
    "__hash__": _hash,
    "__repr__": _repr,
    "__setattr__": _refuse_change,
    "__delattr__": _refuse_change,
}
