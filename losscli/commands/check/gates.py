"""The limits that the user asked for, and the verdict on each: a pure function of the results."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from losscli.commands.compare import Change, LossContrast
from losscli.commands.compute import ComputeResult, LossResult
from losscli.commands.contrasts import ROUNDING, Contrast
from losscli.commands.parts import Group, Row
from losscli.core.errors import Fault, counted, listed, quoted
from losscli.core.keywords import (
    several,
)
from losscli.losses import registry
from losscli.losses.base import spelled
from losscli.losses.measure import Measure
from losscli.losses.metric import Metric


class NamedLimit(NamedTuple):
    """A limit as it was given. `loss` is empty where it names none."""

    loss: str
    value: float


class Limit(NamedTuple):
    position: int  # of its measure
    value: float
    sign: int  # 1 for a ceiling, and -1 for a floor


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

    def limit(self, reference: float, sign: int = 1) -> float:
        is_scaled = self.is_share and self.amount
        return reference + sign * (self.amount * abs(reference) if is_scaled else self.amount)


@dataclass(frozen=True)
class Limits:
    values: Sequence[Limit] = ()
    rows: Sequence[Limit] = ()
    groups: Sequence[Limit] = ()
    min_rows: int = 1
    expect_rows: int | None = None
    tolerance: Tolerance | None = None

    @property
    def limited(self) -> set[int]:
        """The measures that have a fixed limit."""
        return {limit.position for limit in (*self.values, *self.rows, *self.groups)}


def named_limits(given: Any, option: str) -> list[NamedLimit]:
    """Read one limit, `NAME=LIMIT` texts, or a dict from a loss's name to its limit."""
    if isinstance(given, Mapping):
        given = [f"{name}={limit}" for name, limit in given.items()]
    parts = (str(item).rpartition("=") for item in several(given))
    return [NamedLimit(name.strip(), _number(text, option)) for name, _, text in parts]


def limits_on(measures: Sequence[Measure], given: Sequence[NamedLimit], option: str) -> list[Limit]:
    """Find the measure that each limit of an option is for."""
    sign = -1 if option.startswith("--min") else 1
    limits = [
        Limit(_position(name, measures, option, spelled(value)), value, sign)
        for name, value in given
    ]
    for limit in limits:
        _require_direction(measures[limit.position], option)
    return list(dict.fromkeys(limits))


def _require_direction(measure: Measure, option: str) -> None:
    """A ceiling on accuracy would fail the good models, and pass the bad."""
    if option == "--max-row" and isinstance(measure.loss, Metric):
        raise measure.loss.lacks_rows("figure for a row")
    if measure.loss.ideal_is_between and option != "--max-row":
        return
    if option.startswith("--min") != (is_high := measure.loss.higher_is_better):
        other = ("--max", "--min")[is_high]
        other = ("--max-group", "--min-per-group")[is_high] if "group" in option else other
        wanted = "high" if is_high else "low"
        problem = f"{measure.label} should be {wanted}, so {option} cannot limit it."
        raise Fault.BAD_GATE(problem, f"Use {other}.")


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
    suited = [m.label for m in measures if m.loss.higher_is_better == option.startswith("--min")]
    hint = f"The losses are {listed(labels)}: write, say, {option} {(suited or labels)[0]}={limit}."
    raise Fault.BAD_GATE(f"{option} {problem}.", hint)


@dataclass(frozen=True)
class Gate:
    """`margin` is the room left to the limit. A failure lists the rows or groups to look at."""

    name: str
    value: float | None  # None where no group has one
    limit: float
    margin: float | None
    passed: bool
    detail: str = ""
    figure: str = ""  # what the numbers in `rows` or `groups` are called
    rows: tuple[Row, ...] = ()
    groups: tuple[Group, ...] = ()
    regressed: tuple[Change, ...] = ()


def with_rounding(limit: float) -> float:
    """Return the largest value that passes a limit."""
    return limit + ROUNDING * abs(limit)


def _sign(loss: LossResult | LossContrast) -> int:
    return -1 if loss.higher_is_better else 1


def _passes(value: float, limit: float, sign: int = 1) -> bool:
    return math.isfinite(value) and sign * value <= with_rounding(sign * limit)


def _gate(
    name: str, value: float, limit: float, sign: int, detail: str = "", **culprits: Any
) -> Gate:
    margin = -math.inf if math.isinf(value) else sign * (limit - value)
    if _passes(value, limit, sign):
        return Gate(name, value, limit, max(0.0, margin), True, detail)
    return Gate(name, value, limit, margin, False, detail, **culprits)


def value_gate(loss: LossResult, limit: float, sign: int, name: str = "", detail: str = "") -> Gate:
    name = f"{loss.label} {name or ('max' if sign > 0 else 'min')}"
    return _gate(name, loss.value, limit, sign, detail, figure=loss.per_sample, rows=loss.worst)


def row_gate(loss: LossResult, limit: float, count: int) -> Gate:
    assert loss.max is not None
    above = tuple(row for row in loss.worst if not _passes(row.loss, limit))
    figure = "" if loss.per_sample == loss.label else f" in {loss.per_sample}"
    detail = f"{counted(count, 'row')} over the limit{figure}" if count or figure else ""
    return _gate(
        f"{loss.label} max-row", loss.max, limit, 1, detail, figure=loss.per_sample, rows=above
    )


def group_gate(loss: LossResult, limit: float, sign: int, min_rows: int) -> Gate:
    """A mean is lacking only in a group without weight. A score that is lacking fails."""
    is_mean = loss.max is not None
    option, beyond = ("max-group", "over") if sign > 0 else ("min-per-group", "under")
    judged = [g for g in loss.groups if g.rows >= min_rows and not (is_mean and g.value is None)]
    if not judged:
        least = counted(min_rows, "row")
        problem = f"--{option} has nothing to judge: no group with any weight has {least}."
        raise Fault.BAD_GATE(problem, "Lower --min-rows.")
    failed = tuple(g for g in judged if g.value is None or not _passes(g.value, limit, sign))
    lacking = [quoted(group.key) for group in judged if group.value is None]
    detail = f"{len(failed) - len(lacking):,} of {counted(len(judged), 'group')} {beyond} the limit"
    if lacking:
        detail += f"; it does not exist in {listed(lacking)}"
    skipped = len(loss.groups) - len(judged)
    if skipped:
        detail += f"; {skipped:,} too small to judge"
    name = f"{loss.label} {option}"
    worst = max(
        (g.value for g in judged if g.value is not None), key=lambda x: sign * x, default=None
    )
    if worst is None or lacking:
        return Gate(name, worst, limit, None, False, detail, loss.label, groups=failed)
    return _gate(name, worst, limit, sign, detail, figure=loss.label, groups=failed)


def baseline_gate(loss: LossResult, saved: float, file: str, tolerance: Tolerance) -> Gate:
    limit = tolerance.limit(saved, _sign(loss))
    return value_gate(loss, limit, _sign(loss), "baseline", f"{file} has {saved:.6g}")


def paired_gate(
    contrast: LossContrast, trimmed: Contrast, apart: Sequence[Change], tolerance: Tolerance
) -> Gate:
    """Fail only where the new model is over the limit, and is worse beyond doubt.

    A blunder widens the interval as much as it raises the mean, so `trimmed` lacks those `apart`.
    """
    name, old, new = f"{contrast.label} against", contrast.a, contrast.b
    assert old is not None and new is not None  # a run without weight was refused  # noqa: PT018
    sign = _sign(contrast)
    limit = tolerance.limit(old, sign)
    if contrast.interval is None:
        if math.isfinite(old) and math.isfinite(new):
            problem = "--against cannot judge: an interval needs at least 2 rows, and 2 clusters."
            raise Fault.BAD_GATE(problem, "Use --max or --baseline.")
        return _gate(name, new, limit, sign, "a loss is infinite", regressed=contrast.regressed)
    low, high = contrast.interval
    detail = f"was {old:.6g}; 95% interval of the change {low:+.3g} to {high:+.3g}"
    gate = _gate(name, new, limit, sign, detail, regressed=contrast.regressed)
    if gate.passed or contrast.verdict == "worse":
        return gate
    is_over = not _passes(trimmed.b or 0, tolerance.limit(trimmed.a or 0, sign), sign)
    if is_over and trimmed.verdict == "worse" and trimmed.interval:
        rows, (low, high) = listed(str(each.row) for each in apart), trimmed.interval
        detail += f", but {low:+.3g} to {high:+.3g} without the most regressed rows ({rows})"
        return replace(gate, detail=detail, regressed=max(gate.regressed, tuple(apart), key=len))
    return Gate(name, new, gate.limit, gate.margin, True, f"{detail}, so it may be noise")


def count_gate(result: ComputeResult, expected: int) -> Gate:
    detail = f"{counted(result.dropped, 'row')} dropped" if result.dropped else ""
    margin = -abs(result.rows - expected)
    return Gate("rows expected", result.rows, expected, margin, not margin, detail)


def infinity_gates(losses: Sequence[LossResult]) -> list[Gate]:
    """An infinite loss fails, even where no other gate looks at it."""
    infinite = (loss for loss in losses if math.isinf(loss.value))
    return [
        value_gate(loss, _sign(loss) * sys.float_info.max, _sign(loss), "finite")
        for loss in infinite
    ]
