"""Arrays that Python gives to an option in place of a column's name."""

from collections.abc import Iterable
from typing import Any, Self


class GivenColumn(str):
    """An array under the name of the column that it becomes. Commands see it as any other name."""

    name: str  # as plain text, for a result to hold
    values: Any

    @classmethod
    def of(cls, name: str, values: Any) -> Self:
        """Give an array a name."""
        column = cls(name)
        column.name, column.values = name, values
        return column

    def __str__(self) -> Self:
        return self  # or tidying an option to text would lose the values


def naming_arrays(keyword: str, value: Any, repeats: bool) -> Any:
    """Return an option's value, with a `GivenColumn` for each array in it."""
    name = "group array" if keyword == "by" else f"{keyword} array"
    if _is_array(value):
        return GivenColumn.of(name, value)
    if not (repeats and isinstance(value, list | tuple)):
        return value
    return [
        GivenColumn.of(f"{name} {number}", item) if _is_array(item) else item
        for number, item in enumerate(value, 1)
    ]


def _is_array(value: Any) -> bool:
    """Tell values from names. A list is of values unless it holds a string or further arrays."""
    if isinstance(value, list | tuple):
        return bool(value) and not any(map(_is_text_or_many, value))
    is_typed = hasattr(value, "__array__") or hasattr(value, "__arrow_c_stream__")
    return isinstance(value, range) or (is_typed and getattr(value, "ndim", 1) > 0)


def _is_text_or_many(item: Any) -> bool:
    return isinstance(item, str) or (isinstance(item, Iterable) and getattr(item, "ndim", 1) > 0)
