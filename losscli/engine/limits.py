"""The gates that the user asked for, checked for sense before any row is read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

from losscli.core.errors import InputError, listed, quoted
from losscli.engine.job import Measure
from losscli.losses import registry

# One limit, `NAME=LIMIT` texts, or a mapping from a loss's name to its limit.
LimitSpec: TypeAlias = float | str | Sequence[float | str] | Mapping[str, float]
Limit: TypeAlias = tuple[int, float]  # a measure's position, and its limit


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
            raise InputError(f"--tolerance cannot be negative, but is {text}.")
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


def parse_limits(given: LimitSpec | None, measures: Sequence[Measure], option: str) -> list[Limit]:
    if isinstance(given, Mapping):
        given = [f"{name}={limit}" for name, limit in given.items()]
    items = [] if given is None else given if isinstance(given, list | tuple) else [given]
    limits = []
    for item in items:
        name, _, text = str(item).rpartition("=")
        limits.append((_position(name.strip(), measures, option, text), _number(text, option)))
    return list(dict.fromkeys(limits))


def _number(text: str, option: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{option} needs a finite number, not {quoted(text)}.")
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
    raise InputError(f"{option} {problem}.", hint)
