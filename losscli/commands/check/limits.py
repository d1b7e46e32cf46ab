"""The gates that the user asked for, checked for sense before any row is read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

from losscli.commands.keywords import SCALAR, Form, one_or_more, several
from losscli.core.errors import Fault, listed, quoted
from losscli.losses import registry
from losscli.scoring.job import Measure

# One limit, `NAME=LIMIT` texts, or a mapping from a loss's name to its limit.
LimitSpec: TypeAlias = float | str | Sequence[float | str] | Mapping[str, float] | None
Limit: TypeAlias = tuple[int, float]  # a measure's position, and its limit
LIMITS = Form(
    "a number, or a dict of one for each loss",
    lambda value: isinstance(value, Mapping) or one_or_more(SCALAR).has_type(value),
    repeats=True,
)


@dataclass(frozen=True)
class Tolerance:
    """How much worse than a reference is allowed: an amount, or a share of the reference."""

    amount: float = 0.0
    is_share: bool = False

    @classmethod
    def parse(cls, given: float | str) -> Self:
        text = str(given).strip()
        amount = _number(text.removesuffix("%"), "--tolerance")
        if amount < 0:
            raise Fault.BAD_GATE(f"--tolerance cannot be negative, but is {text}.")
        return cls(amount / 100, is_share=True) if text.endswith("%") else cls(amount)

    def limit(self, reference: float) -> float:
        is_scaled = self.is_share and self.amount
        return reference + (self.amount * abs(reference) if is_scaled else self.amount)


@dataclass(frozen=True)
class Limits:
    values: Sequence[Limit] = ()
    rows: Sequence[Limit] = ()
    groups: Sequence[Limit] = ()
    min_group: int = 1
    expect_rows: int | None = None
    tolerance: Tolerance | None = None

    @property
    def limited(self) -> set[int]:
        """The measures that have a fixed limit."""
        return {number for number, _ in (*self.values, *self.rows, *self.groups)}


def parse_limits(given: LimitSpec, measures: Sequence[Measure], option: str) -> list[Limit]:
    if isinstance(given, Mapping):
        given = [f"{name}={limit}" for name, limit in given.items()]
    limits = []
    for item in several(given):
        name, _, text = str(item).rpartition("=")
        limits.append((_position(name.strip(), measures, option, text), _number(text, option)))
    return list(dict.fromkeys(limits))


def _number(text: str, option: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise Fault.BAD_GATE(f"{option} needs a finite number, not {quoted(text)}.")
    return number


def _position(name: str, measures: Sequence[Measure], option: str, limit: str) -> int:
    labels = [measure.label for measure in measures]
    if not name:
        found = list(range(len(measures)))
    elif name in labels:
        found = [labels.index(name)]
    elif not registry.is_known(name):
        found = []
    elif ":" in name:
        found = [i for i, each in enumerate(measures) if each.loss == registry.parse(name)]
    else:
        found = [i for i, each in enumerate(measures) if type(each.loss) is registry.find(name)]
    if len(found) == 1:
        return found[0]
    problem = "must say which loss it limits" if found else f"names {name}, which is not a --loss"
    hint = f"The losses are {listed(labels)}: write, say, {option} {labels[0]}={limit}."
    raise Fault.BAD_GATE(f"{option} {problem}.", hint)
