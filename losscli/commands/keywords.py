"""A keyword is declared once, in its annotation: what it takes, its help, and whether it is read.

`verb` checks calls against those declarations, and the command line makes its options of them.
"""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import wraps
from numbers import Real
from typing import Any, ParamSpec, TypeVar, get_args

import numpy as np

from losscli.commands.strict import refuse_doubts
from losscli.core.errors import Fault, quoted
from losscli.output.files import all_or_nothing, require_safe_outputs

Keywords = ParamSpec("Keywords")
Returned = TypeVar("Returned")


@dataclass(frozen=True)
class Form:
    """What a keyword takes. A value may be of the wrong type, or of the right one but invalid."""

    description: str
    has_type: Callable[[Any], bool]
    is_valid: Callable[[Any], bool] = lambda value: True
    parse: type = str  # from the command line's text
    choices: tuple[str, ...] = ()
    repeats: bool = False
    is_path: bool = False


@dataclass(frozen=True)
class Keyword:
    form: Form
    metavar: str
    help: str
    is_input: bool = False  # a file that is read, which no output may replace

    @property
    def names_files(self) -> bool:
        return self.is_input or self.form.is_path


def _is_list(value: Any) -> bool:
    is_text = isinstance(value, str | bytes)
    return isinstance(value, Iterable) and not is_text and getattr(value, "ndim", 1) > 0


def _is_scalar(value: Any) -> bool:
    """A label or a name may be anything that is written as one value: a date, a UUID, an enum."""
    is_written = repr(value) != object.__repr__(value)
    return is_written and not (_is_list(value) or callable(value))


def _is_flag(value: Any) -> bool:
    return isinstance(value, Real | np.bool_) and value in (0, 1)


def several(value: Any) -> tuple[Any, ...]:
    """Take one value, several, or None for none."""
    return () if value is None else tuple(value) if _is_list(value) else (value,)


def comma_separated(value: Any) -> tuple[str, ...]:
    items = value.split(",") if isinstance(value, str) else several(value)
    return tuple(str(item).strip() for item in items)


def number(text: Any, option: str) -> float:
    try:
        return float(text)
    except (TypeError, ValueError):
        raise Fault.BAD_OPTION(f"{option} needs a number, not {quoted(str(text))}.") from None


def of_type(description: str, *types: type) -> Form:
    return Form(description, lambda value: isinstance(value, types))


def one_of(*choices: str) -> Form:
    description = f"one of {', '.join(choices)}"
    return Form(description, TEXT.has_type, choices.__contains__, choices=choices)


def whole(least: int) -> Form:
    def is_whole(value: Any) -> bool:
        return isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0

    return Form(f"a whole number from {least}", is_whole, lambda value: value >= least, int)


def one_or_more(form: Form, repeats: bool = False) -> Form:
    def has_type(value: Any) -> bool:
        # An iterator cannot be looked into without being used up. A column's name may be a tuple.
        items = value if _is_list(value) and isinstance(value, Collection) else ()
        fit = (form.has_type(item) or (form is SCALAR and type(item) is tuple) for item in items)
        return form.has_type(value) or (_is_list(value) and all(fit))

    description = f"{form.description}, or a list"
    return Form(description, has_type, parse=form.parse, repeats=repeats, is_path=form.is_path)


TEXT = Form("text", lambda value: isinstance(value, str), bool)
NAME = Form("a name", TEXT.has_type, bool)
SCALAR = Form("text or a number", _is_scalar)
PATH = replace(of_type("a path", str, os.PathLike), is_path=True)
FLAG = Form("True or False", _is_flag, parse=bool)
DATA = Form("data", lambda value: True)  # whoever opens it says what is wrong with it


def option_name(keyword: str) -> str:
    return "--" + keyword.rstrip("_").replace("_", "-")


def declared(function: Callable[..., Any]) -> dict[str, tuple[Keyword, Any]]:
    """Return each keyword's declaration and default, those behind `**keywords` included."""
    found = {}
    for name, parameter in inspect.signature(inspect.unwrap(function)).parameters.items():
        if parameter.kind is not parameter.VAR_KEYWORD:
            found[name] = parameter.annotation.__metadata__[0], parameter.default
            continue
        for key, annotation in get_args(parameter.annotation)[0].__annotations__.items():
            keyword = annotation.__metadata__[0]
            found[key] = keyword, False if keyword.form is FLAG else None
    return found


def inputs_among(function: Callable[..., Any], given: Mapping[str, Any]) -> list[Any]:
    keywords = [(given.get(name), each) for name, (each, _) in declared(function).items()]
    return [
        source
        for value, keyword in keywords
        if keyword.is_input
        for source in (_sources(value) if keyword.form.repeats else [value])
    ]


def _sources(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, Mapping) else several(value)


def verb(function: Callable[Keywords, Returned]) -> Callable[Keywords, Returned]:
    """Check a command's keywords on every call, and list them in its signature and docstring."""
    keywords = declared(function)

    @wraps(function)
    def checked(*positional: Any, **given: Any) -> Returned:
        for name, value in list(given.items()):
            if name not in keywords:
                raise TypeError(f"{function.__name__}() got an unexpected keyword {name!r}")
            keyword, default = keywords[name]
            if value is None and default is not inspect.Parameter.empty:
                del given[name]
            elif not keyword.form.has_type(value):
                problem = f"{name} takes {keyword.form.description}, not {quoted(repr(value))}."
                raise Fault.BAD_OPTION(problem, keyword.help)
            elif not keyword.form.is_valid(value):
                raise Fault.BAD_OPTION(f"{option_name(name)} takes {keyword.form.description}.")
        if "per_sample" in given:
            require_safe_outputs([str(given["per_sample"])], inputs_among(function, given))
        with all_or_nothing():
            result = function(*positional, **given)
            if given.get("strict"):
                refuse_doubts(result, given)
        return result

    checked.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, (_, default) in keywords.items()
        ]
    )
    entries = [
        f"{name} : {keyword.form.description}\n    {keyword.help}\n"
        for name, (keyword, _) in keywords.items()
    ]
    summary, _, example = inspect.cleandoc(function.__doc__ or "").partition("\n\n>>>")
    examples = example and f"\nExamples\n--------\n>>>{example}"
    checked.__doc__ = f"{summary}\n\nParameters\n----------\n{''.join(entries)}{examples}"
    return checked
