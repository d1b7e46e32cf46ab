"""What losscli says instead of a number, and the phrases that its messages share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from typing import Any

from losscli.core.fixes import Fix
from losscli.core.records import record

# Control characters, the marks that reorder or break a line, and what no encoding can hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SLIP = 0.75  # the likeness of a word to one with a slip, as tset has to test


@record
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

    `problem` says what is wrong, `hint` what to do, and `place` where, if anywhere. Programs match
    on `code`. `fixes` has the options that there is evidence for, best first, and `tries` has
    the same as text to paste.

    A run of several checks goes on after an error. It raises the first, with the name of its
    `check`, the `others` that followed, and the `result` of the whole run. The `tries` of a check
    are lines of TOML.
    """

    code = "bad-input"
    details: Sequence[str] = ()
    fixes: Sequence[Fix] = ()
    tries: Sequence[str] = ()
    check = ""
    others: Sequence["InputError"] = ()
    result: Any = None

    def __init__(self, problem: str, hint: str = "", place: Place | None = None) -> None:
        super().__init__(problem, hint, place)
        self.problem = problem
        self.hint = hint
        self.place = place

    def offer(self, fixes: Iterable[Fix]) -> None:
        """Set the fixes to try, leaving out any that is empty or repeated."""
        self.fixes = tuple(dict.fromkeys(fix for fix in fixes if fix))
        self.tries = tuple(map(str, self.fixes))

    @property
    def headline(self) -> str:
        check = self.check and f"check {quoted(self.check)}"
        return ": ".join(str(part) for part in (check, self.place, self.problem) if part)

    @property
    def to_paste(self) -> list[str]:
        if not self.check:
            return [f"Try: {options}" for options in self.tries]
        return [line for keys in self.tries for line in ("Try, in this check:", *keys.split("\n"))]

    @property
    def advice(self) -> list[str]:
        return [*filter(None, [self.hint]), *self.details, *self.to_paste]

    def __str__(self) -> str:
        return "\n".join(["\n  ".join([self.headline, *self.advice]), *map(str, self.others)])


class Fault(Enum):
    """Why a run is refused. Calling one makes the error, with its value as the stable code."""

    BAD_OPTION = "bad-option"
    BAD_LOSS = "bad-loss"
    BAD_PLUGIN = "bad-plugin"
    BAD_GATE = "bad-gate"
    BAD_BASELINE = "bad-baseline"
    BAD_CONFIG = "bad-config"
    STRICT = "strict"
    NEEDS_EXTRA = "needs-extra"
    UNREADABLE = "unreadable"
    UNWRITABLE = "unwritable"
    MALFORMED = "malformed"
    OVER_LIMIT = "over-limit"
    NO_ROWS = "no-rows"
    NO_COLUMN = "no-column"
    UNCLEAR_HEADER = "unclear-header"
    UNCLEAR_COLUMN = "unclear-column"
    UNCLEAR_CLASS = "unclear-class"
    UNCLEAR_SCALE = "unclear-scale"
    WRONG_SHAPE = "wrong-shape"
    UNPAIRED = "unpaired"
    DUPLICATE_ID = "duplicate-id"
    NOT_A_NUMBER = "not-a-number"
    MISSING_VALUE = "missing-value"
    OUT_OF_RANGE = "out-of-range"
    UNKNOWN_CLASS = "unknown-class"
    NO_SCORE = "no-score"
    NO_INTERVAL = "no-interval"
    NO_FIT = "no-fit"
    CLUSTER_FAILED = "cluster-failed"

    def __call__(
        self, problem: str, hint: str = "", place: Place | None = None, fixes: Iterable[Fix] = ()
    ) -> InputError:
        error = InputError(problem, hint, place)
        error.code = self.value
        error.offer(fixes)
        return error


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise Fault.NEEDS_EXTRA(
            f'{purpose} needs the {extra} extra: in the losscli folder, pip install ".[{extra}]"'
        ) from error


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def quoted(text: str) -> str:
    """Show a user's text in a message, however long it is."""
    return f'"{shortened(text, 60)}"'


def listed(items: Iterable[str], most: int = 8) -> str:
    """Join the first few items, and count the rest."""
    every = [shortened(item, 80) for item in items]
    shown = ", ".join(every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(word: str, choices: Iterable[str], likeness: float = 0.6) -> str:
    """Return a question that offers the nearest choice, or nothing if none is near."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, 1, likeness)
    return f" Did you mean {quoted(by_folded[nearest[0]])}?" if nearest else ""


def misspelt(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that a word is most likely a slip for. Other digits are another value."""
    from difflib import get_close_matches

    digits = re.findall(r"\d+", word)
    by_folded = {x.casefold(): x for x in choices if re.findall(r"\d+", x) == digits}
    nearest = get_close_matches(word.casefold(), by_folded, 1, _SLIP)
    return by_folded[nearest[0]] if nearest else None


def printable(text: str) -> str:
    """Spell out what a terminal or a parser would act on: an escape becomes `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
