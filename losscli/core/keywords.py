"""An option is declared once: what it takes, its help, and how its value is tidied.

Python's keywords, the command line and a file of checks are all made from that declaration.
"""

import errno
import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import field, fields, replace
from enum import Enum
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from losscli.core.errors import Fault, quoted, shortened
from losscli.core.records import record

Declared = TypeVar("Declared")

_MOST = 10**15  # of anything that is counted: exact as a float, and far from overflowing an index


class Section(Enum):
    """The headings of a command's help, in their order."""

    LOSS = "Loss"
    GATES = "Gates"
    CHECKS = "Checks in a file"
    OWN = "Options"
    COLUMNS = "Columns"
    ROWS = "Rows"
    POSITIONS = "Tokens, arrays and tags"
    FORECASTS = "Forecasts"
    FILES = "File format"
    OUTPUT = "Output"


@record
class Form:
    """What a keyword takes. A value may be of the wrong type, or of the right one but invalid."""

    description: str
    has_type: Callable[[Any], bool]
    is_valid: Callable[[Any], bool] = lambda value: True
    tidy: Callable[[Any], Any] = lambda value: value  # to the one type that the code works with
    parse: type = str  # from the command line's text
    choices: tuple[str, ...] = ()
    repeats: bool = False
    is_path: bool = False


@record
class Keyword:
    """The declaration of one option."""

    form: Form
    metavar: str
    help: str
    section: Section = Section.OWN
    is_input: bool = False  # a file that is read, which no output may replace
    why_idle: str = ""  # set if some runs have no use for it: those note this reason
    takes_array: bool = False  # from Python, with a value for each row, in place of a column

    @property
    def names_files(self) -> bool:
        """Whether its value is a file, to read or to write."""
        return self.is_input or self.form.is_path

    def check(self, name: str, value: Any) -> None:
        """Refuse a value that this keyword does not take."""
        is_data = self.form is DATA  # whose entries are rows, and not the option's
        for item in [value] if is_data else _entries(value):
            _require_ordinary(option_name(name), item)
            if self.names_files and isinstance(item, str | os.PathLike):
                _require_file_name(option_name(name), item)
        if not self.form.has_type(value):
            problem = f"{name} takes {self.form.description}, not {shortened(repr(value), 60)}."
            raise Fault.BAD_OPTION(problem, self.help)
        if not self.form.is_valid(value):
            raise Fault.BAD_OPTION(f"{option_name(name)} takes {self.form.description}.")


def _entries(value: Any) -> Iterable[Any]:
    """Return what an option's value lists or maps, or else the value itself."""
    if isinstance(value, Mapping):
        return [*value, *value.values()]
    return value if _is_list(value) and isinstance(value, Collection) else [value]


def _require_ordinary(option: str, value: Any) -> None:
    """Refuse a value that no option takes, and on which the system or numpy would fail."""
    if isinstance(value, str | os.PathLike) and "\0" in str(value):
        raise Fault.BAD_OPTION(f"{option} cannot hold a NUL character.")
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise Fault.BAD_OPTION(f"{option} is beyond the range of numbers.")


def _require_file_name(option: str, path: str | os.PathLike[str]) -> None:
    try:
        Path(path).stat()
    except OSError as error:  # any other fault is for whoever opens the file to report
        if error.errno == errno.ENAMETOOLONG:
            raise Fault.BAD_OPTION(f"{option} is too long for a file's name.") from None


def option(keyword: Keyword, default: Any = None) -> Any:
    """Declare a field of a dataclass as an option that users can give."""
    return field(default=default, metadata={Keyword: keyword})


def flag(help: str, section: Section = Section.OWN, why_idle: str = "") -> Keyword:
    """Declare a keyword that is either given or not."""
    return Keyword(FLAG, "", help, section, why_idle=why_idle)


def keywords_of(options: Any) -> dict[str, Keyword]:
    """Return the options that a dataclass declares, by name."""
    return {each.name: each.metadata[Keyword] for each in fields(options) if each.metadata}


def build(options: type[Declared], given: Mapping[str, Any], **more: Any) -> Declared:
    """Make a dataclass of options from those of the `given` keywords that it declares."""
    known = keywords_of(options)
    tidied = {
        name: known[name].form.tidy(value)
        for name, value in given.items()
        if name in known and value is not None
    }
    return options(**tidied, **more)


def option_name(keyword: str) -> str:
    """Spell a keyword as the command line does: `from_` is `--from`."""
    return "--" + keyword.rstrip("_").replace("_", "-")


def several(value: Any) -> tuple[Any, ...]:
    """Take one value, several, or None for none."""
    if value is None:
        return ()
    return tuple(value) if _is_list(value) else (value,)


def texts(value: Any) -> tuple[str, ...]:
    """Take one value or several, each as text."""
    return tuple(map(str, several(value)))


def comma_separated(value: Any) -> tuple[str, ...]:
    """Take a list, or one text with commas between its items."""
    items = value.split(",") if isinstance(value, str) else texts(value)
    return tuple(item.strip() for item in items)


def column_names(value: Any) -> str | tuple[str, ...] | None:
    """Take columns. One text stays whole, as only the file shows whether its comma separates."""
    return value if value is None or isinstance(value, str) else texts(value)


def number(text: Any, option: str) -> float:
    """Read a number that an option gave as text."""
    try:
        return float(text)
    except (TypeError, ValueError):
        raise Fault.BAD_OPTION(f"{option} needs a number, not {quoted(str(text))}.") from None


def of_type(description: str, *types: type) -> Form:
    """Return the form that takes any value of these types."""
    return Form(description, lambda value: isinstance(value, types), _is_filled)


def one_of(*choices: str) -> Form:
    """Return the form that takes one of these words."""
    return Form(
        f"one of {', '.join(choices)}", TEXT.has_type, choices.__contains__, choices=choices
    )


def whole(least: int) -> Form:
    """Return the form that takes a whole number of at least `least`."""

    def is_whole(value: Any) -> bool:
        return isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0

    description = f"a whole number from {least} to 1e15"
    return Form(description, is_whole, lambda value: least <= value <= _MOST, tidy=int, parse=int)


def one_or_more(form: Form, repeats: bool = False) -> Form:
    """Return the form that takes a list of `form`, or one alone."""

    def items(value: Any) -> Iterable[Any]:
        is_iterator = _is_list(value) and not isinstance(value, Collection)
        return () if is_iterator else several(value)  # a look into an iterator would use it up

    return replace(
        form,
        description=f"{form.description}, or a list",
        has_type=lambda value: all(map(form.has_type, items(value))),
        is_valid=lambda value: all(map(form.is_valid, items(value))),
        tidy=lambda value: tuple(map(form.tidy, several(value))),
        repeats=repeats,
    )


def _is_list(value: Any) -> bool:
    is_one_value = isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_one_value


def _is_label(value: Any) -> bool:
    return isinstance(value, str | Real | np.generic)


def _is_scalar(value: Any) -> bool:
    return _is_label(value) and not FLAG.has_type(value)


def _is_filled(value: Any) -> bool:
    return not isinstance(value, str) or bool(value)


FLAG = Form("true or false", lambda value: isinstance(value, bool | np.bool_), parse=bool)
TEXT = of_type("text", str)
NAME = of_type("a name", str)
PATH = replace(of_type("a path", str, os.PathLike), is_path=True)
LABEL = Form("a label, as text or a number", _is_label, _is_filled, tidy=str)
SCALAR = Form("text or a number", _is_scalar, _is_filled, tidy=str)
LIST = replace(one_or_more(SCALAR), tidy=comma_separated)
REPEATED = one_or_more(SCALAR, repeats=True)
COLUMNS = replace(LIST, description="a column's name, or a list", tidy=column_names)
DATA = Form(  # whoever opens it says what is wrong with it
    "a path, a list, a dict, an array, a tensor or a data frame", lambda value: True
)
