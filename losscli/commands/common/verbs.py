"""A command as a Python function, whose keywords are declared in its annotations."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

from losscli.core.given import naming_arrays
from losscli.core.keywords import FLAG, Keyword, option_name, several
from losscli.core.notes import refuse_doubts
from losscli.output.files import all_or_nothing, require_safe_outputs
from losscli.output.result import Result

Keywords = ParamSpec("Keywords")
Returned = TypeVar("Returned")


class Declared(NamedTuple):
    """One keyword of a command. A required one's default is `inspect.Parameter.empty`."""

    keyword: Keyword
    default: Any


def declared(function: Callable[..., Any]) -> dict[str, Declared]:
    """Return a command's keywords: its parameters, and those that annotate its `**keywords`."""
    found: dict[str, Declared] = {}
    for name, parameter in inspect.signature(inspect.unwrap(function)).parameters.items():
        [declaration] = parameter.annotation.__metadata__
        if parameter.kind is not parameter.VAR_KEYWORD:
            found[name] = Declared(declaration, parameter.default)
            continue
        for key, keyword in declaration.items():
            found.setdefault(key, Declared(keyword, False if keyword.form is FLAG else None))
    return found


def inputs_among(function: Callable[..., Any], given: Mapping[str, Any]) -> list[Any]:
    """Return the files and data that a call of a command reads."""
    sources: list[Any] = []
    for name, (keyword, _) in declared(function).items():
        if keyword.is_input:
            sources += _each_source(given.get(name)) if keyword.form.repeats else [given.get(name)]
    return sources


def _each_source(value: Any) -> Iterable[Any]:
    """Return the sources in a dict or a list, with the paths in any that is NAME=PATH."""
    sources = list(value.values() if isinstance(value, Mapping) else several(value))
    return [*sources, *(x.partition("=")[2] for x in sources if isinstance(x, str) and "=" in x)]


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
                continue
            if keyword.takes_array:
                given[name] = naming_arrays(name, value, keyword.form.repeats)
            keyword.check(name, given[name])
        if "per_sample" in given:
            require_safe_outputs([str(given["per_sample"])], inputs_among(function, given))
        with all_or_nothing():
            result = function(*positional, **given)
            if given.get("strict") and isinstance(result, Result):
                refuse_doubts(result.notes, stated_options(given))
        return result

    checked.__signature__ = _signature(keywords)  # type: ignore[attr-defined]
    checked.__doc__ = _documented(function.__doc__ or "", keywords)
    return checked


def stated_options(given: Mapping[str, Any]) -> list[str]:
    """Return the options that a call gave, as the command line spells them."""
    return [option_name(name) for name, value in given.items() if value is not False]


def _signature(keywords: Mapping[str, Declared]) -> inspect.Signature:
    parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=each.default)
        for name, each in keywords.items()
    ]
    return inspect.Signature(parameters)


def _accepted(keyword: Keyword) -> str:
    if keyword.takes_array:
        return f"{keyword.form.description}, or an array with a value for each row"
    return keyword.form.description


def _documented(docstring: str, keywords: Mapping[str, Declared]) -> str:
    """Put a section on the parameters between a docstring's summary and its example."""
    entries = [
        f"{name} : {_accepted(keyword)}\n    {keyword.help}\n"
        for name, (keyword, _) in keywords.items()
    ]
    summary, _, example = inspect.cleandoc(docstring).partition("\n\n>>>")
    examples = f"\nExamples\n--------\n>>>{example}" if example else ""
    return f"{summary}\n\nParameters\n----------\n{''.join(entries)}{examples}"
