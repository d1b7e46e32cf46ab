"""What losscli says instead of a number, or beside one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """Where in the input something is."""

    file: str
    line: int | None = None
    column: str | None = None
    unit: str = "line"  # formats without lines count rows

    def __str__(self) -> str:
        line = self.line and f"{self.unit} {self.line}"
        column = self.column and f"column {self.column}"
        return ", ".join(part for part in (self.file, line, column) if part)


class InputError(ValueError):
    """Input or options that losscli cannot turn into a right number.

    `problem` says what is wrong, `hint` what to try, and `place` where, if anywhere.
    """

    def __init__(self, problem: str, hint: str = "", place: Place | None = None) -> None:
        super().__init__(problem, hint, place)
        self.problem = problem
        self.hint = hint
        self.place = place

    def __str__(self) -> str:
        message = f"{self.place}: {self.problem}" if self.place else self.problem
        return f"{message}\n  {self.hint}" if self.hint else message


@dataclass(frozen=True)
class Note:
    """Something that the reader of a result should know. Programs match on `code`."""

    code: str
    message: str


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'{purpose} needs the {extra} extra: in the losscli folder, pip install ".[{extra}]"'
        ) from error


def quoted(text: str) -> str:
    """Show a user's text in a message, however long it is."""
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def listed(items: Iterable[str], most: int = 8) -> str:
    """Join the first few items, and count the rest."""
    every = [item if len(item) <= 80 else f"{item[:77]}..." for item in items]
    shown = ", ".join(every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return a question that offers the nearest choice, or nothing if none is near."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {quoted(by_folded[nearest[0]])}?" if nearest else ""
