"""The limits that the user asked for, and the verdict on each: a pure function of the results."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from losscli.commands.common.contrasts import ROUNDING
from losscli.commands.common.parts import Group, Row
from losscli.commands.compare import Change
from losscli.commands.compute.result import ComputeResult, LossResult
from losscli.core.errors import Fault, counted, listed, quoted
from losscli.core.keywords import several
from losscli.core.records import record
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


@record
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


@record
class Limits:
    values: Sequence[Limit] = ()
    rows: Sequence[Limit] = ()
    groups: Sequence[Limit] = ()
    min_rows: int | None = None  # each kind of gate on groups has its own default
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
    return list(dict.fromkeys(limits))


def row_limits(measures: Sequence[Measure], given: Sequence[NamedLimit]) -> list[Limit]:
    """Return the limits of --max-row, which only a loss with a figure for each row can take."""
    limits = limits_on(measures, given, "--max-row")
    for measure in (measures[limit.position] for limit in limits):
        if isinstance(measure.loss, Metric):
            raise measure.loss.lacks_rows("figure for a row")
        if measure.loss.higher_is_better:
            problem = f"{measure.label} should be high, so --max-row cannot limit it."
            raise Fault.BAD_GATE(problem, "Use --min.")
    return limits


def band_limits(
    measures: Sequence[Measure],
    ceilings: Sequence[NamedLimit],
    floors: Sequence[NamedLimit],
    options: tuple[str, str],
) -> list[Limit]:
    """Return the limits of two `options`: one that gives ceilings, and one that gives floors.

    A limit on the good side needs its partner, as alone it would pass the worst of models.
    """
    option_of = {1: options[0], -1: options[1]}
    limits = limits_on(measures, ceilings, options[0]) + limits_on(measures, floors, options[1])
    for position, value, sign in limits:
        measure = measures[position]
        partners = [x.value for x in limits if x.position == position and x.sign != sign]
        if any(sign * partner > sign * value for partner in partners):
            problem = f"no {measure.label} can pass, as {options[1]} is above {options[0]}."
            raise Fault.BAD_GATE(problem, "Swap them.")
        if sign != measure.sign and not (partners or measure.loss.ideal_is_between):
            wanted = "high" if measure.loss.higher_is_better else "low"
            raise Fault.BAD_GATE(
                f"{measure.label} should be {wanted}, so {option_of[sign]} alone cannot limit it.",
                f"Use {option_of[-sign]}. The two together are a band.",
            )
    return limits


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
    elif ":" in name or "@" in name:
        found = [i for i, each in enumerate(measures) if each.loss == registry.parse(name)]
    else:
        found = [i for i, each in enumerate(measures) if type(each.loss) is registry.find(name)]
    if len(found) == 1:
        return found[0]
    problem = "must say which loss it limits" if found else f"names {name}, which is not a --loss"
    suited = [m.label for m in measures if m.loss.higher_is_better == option.startswith("--min")]
    hint = f"The losses are {listed(labels)}: write, say, {option} {(suited or labels)[0]}={limit}."
    raise Fault.BAD_GATE(f"{option} {problem}.", hint)


@record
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


def _sign(loss: LossResult) -> int:
    return -1 if loss.higher_is_better else 1


def passes(value: float, limit: float, sign: int = 1) -> bool:
    """Tell whether a value is within a ceiling or, with a `sign` of -1, a floor."""
    return math.isfinite(value) and sign * value <= with_rounding(sign * limit)


def gate_of(
    name: str, value: float, limit: float, sign: int, detail: str = "", **culprits: Any
) -> Gate:
    """Judge a value by a limit. The `culprits` are kept only if it fails."""
    margin = -math.inf if math.isinf(value) else sign * (limit - value)
    if passes(value, limit, sign):
        return Gate(name, value, limit, max(0.0, margin), True, detail)
    return Gate(name, value, limit, margin, False, detail, **culprits)


def value_gate(loss: LossResult, limit: float, sign: int, name: str = "", detail: str = "") -> Gate:
    name = f"{loss.label} {name or ('max' if sign > 0 else 'min')}"
    is_good_side = loss.higher_is_better is not None and sign != _sign(loss)
    if is_good_side and not passes(loss.value, limit, sign):
        detail = "this is too good for the band. Look for a target that leaked into the features"
        return gate_of(name, loss.value, limit, sign, detail if math.isfinite(loss.value) else "")
    return gate_of(name, loss.value, limit, sign, detail, figure=loss.per_sample, rows=loss.worst)


def row_gate(loss: LossResult, limit: float, count: int) -> Gate:
    assert loss.max is not None
    above = tuple(row for row in loss.worst if not passes(row.loss, limit))
    figure = "" if loss.per_sample == loss.label else f" in {loss.per_sample}"
    detail = f"{counted(count, 'row')} over the limit{figure}" if count or figure else ""
    return gate_of(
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
    failed = tuple(g for g in judged if g.value is None or not passes(g.value, limit, sign))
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
    return gate_of(name, worst, limit, sign, detail, figure=loss.label, groups=failed)


def baseline_gate(loss: LossResult, saved: float, file: str, tolerance: Tolerance) -> Gate:
    limit = tolerance.limit(saved, _sign(loss))
    return value_gate(loss, limit, _sign(loss), "baseline", f"{file} has {saved:.6g}")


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
