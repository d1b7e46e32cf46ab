"""Forecasts of one target as quantiles: a column for each level, or a row for each."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from losscli.core.errors import Fault, InputError, Note, Place, counted, listed
from losscli.core.inputs import Inputs, Kind
from losscli.core.names import PREDICTIONS, TARGETS, usual_form
from losscli.infer.evidence import Evidence
from losscli.infer.levels import Forecast, forecasts_among
from losscli.infer.options import Names
from losscli.infer.readings import Reading, Seen, refuse_cells, refuse_infinity
from losscli.infer.selection import named, pasted, select, select_one, with_usual_name
from losscli.tables.block import Block, Field
from losscli.tables.head import Column, Head
from losscli.tables.values import number_of

_LEVEL_NAMES = {"output_type_id", "q", "quantile", "quantile_level", "quantiles", "tau"}


@dataclass(frozen=True)
class Quantiles(Reading):
    targets: Field
    levels: tuple[float, ...]  # of the columns, in rising order; NaN for an unknown interval's
    by_row: Field | None = None  # or else the column that has each row's

    @property
    def fields(self) -> list[Field]:
        return [*super().fields, *filter(None, [self.by_row])]

    @property
    def read_as(self) -> str:
        if self.by_row:
            return f"quantiles at the levels in {self.by_row.columns[0].option}"
        return "an interval" if math.isnan(self.levels[0]) else f"quantiles {listed(self.names)}"

    def inputs(self, block: Block, seen: Seen) -> Inputs:
        refuse_infinity(block, self.predictions)
        refuse_infinity(block, self.targets)
        predictions, seen.rows = block[self.predictions], block.rows
        if self.by_row:
            levels = block[self.by_row]
            problem, hint = "the level {} is not between 0 and 1.", "Write 0.9 for 90%."
            refuse_cells(block, self.by_row, (levels <= 0) | (levels >= 1), problem, hint)
            distinct, counts = np.unique(levels.round(12), return_counts=True)
            seen.levels.update(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
        else:
            levels = np.broadcast_to(self.levels, predictions.shape)
            seen.crossed = int((np.diff(predictions, axis=1) < 0).any(axis=1).sum())
            swapped = [(predictions[:, i] > predictions[:, j]).sum() for i, j in self._intervals]
            seen.differences = np.array(swapped, np.intp)
        return Inputs(predictions, block[self.targets], self.names, levels=levels)

    @property
    def _intervals(self) -> list[tuple[int, int]]:
        pairs = combinations(enumerate(self.levels), 2)
        return [(i, j) for (i, low), (j, high) in pairs if not abs(low + high - 1) > 1e-9]

    def audit(self, seen: Seen) -> Iterator[Note]:
        for ends, swapped in zip(
            self._intervals, [] if seen.differences is None else seen.differences, strict=True
        ):
            if 2 * swapped > seen.rows:
                lower, upper = (self.predictions.owners[i] for i in ends)
                raise Fault.UNCLEAR_COLUMN(
                    f"the lower end, {lower.title}, is above {upper.title} on most rows.",
                    "Are they swapped? Give each column's level with --pred and --levels.",
                    Place(lower.file),
                )
        if seen.crossed:
            message = (
                f"The quantiles cross in {counted(seen.crossed, 'row')}, and were scored as given."
            )
            yield Note("crossed-quantiles", message)


def typed_levels(text: str | None) -> list[float] | None:
    """Return the numbers that --levels gives, unless it names a column."""
    levels = [number_of(item) for item in (text or "").split(",")]
    if not text or None in levels:
        return None
    if not all(0 < (level or 0) < 1 for level in levels) or len(set(levels)) < len(levels):
        raise Fault.BAD_OPTION(
            "--levels takes different numbers between 0 and 1, as in 0.1,0.5,0.9."
        )
    return [float(level or 0) for level in levels]


def level_column(evidence: Evidence) -> Column | None:
    text = evidence.options.levels
    is_named = text and typed_levels(text) is None
    return select_one([evidence.predictions.head], text, "--levels") if text and is_named else None


def likely_level_column(columns: Sequence[Column]) -> Column | None:
    found = (c for c in columns if usual_form(c.name) in _LEVEL_NAMES and c.has_fractions)
    return next(
        (column for column in found if column.is_probability and len(column.classes) < 100), None
    )


def speaks_of_levels(head: Head, names: Names | None, is_q_written: bool) -> bool:
    """Tell whether pinball has levels to read. A lone or unclear name may be a feature's."""
    chosen: list[Column] = []
    with suppress(InputError):  # to be raised by planning
        chosen = select(head, names, "--pred") if names else []
    if likely_level_column(head.data) and not is_q_written:
        return True
    has_other = bool(not chosen and with_usual_name(head.data, PREDICTIONS))
    forecasts = forecasts_among(chosen or head.data).values()
    return any(
        (len(each.columns) > 1 and each.is_clear and not is_q_written)
        if has_other
        else each.is_clear or not is_q_written
        for each in forecasts
        if not any(map(math.isnan, each.levels.values()))
    )


def _are_outputs(evidence: Evidence, columns: Sequence[Column]) -> bool:
    """Levels are read only against one target column."""
    targets = evidence.targets
    twins = [] if evidence.is_one_file else [c for c in columns if named(targets.columns, c.name)]
    has_several = len(Field.numbers(*targets.chosen).names) > 1
    return has_several or (not targets.chosen and len(twins) > 1)


def with_levels(evidence: Evidence, notes: list[Note]) -> tuple[Evidence, dict[Column, float]]:
    """Choose one forecast's columns. Nothing is returned of outputs, or of a long table."""
    own, typed = evidence.predictions, typed_levels(evidence.options.levels)
    plain = replace(evidence, kind=Kind.VALUES)
    if column := level_column(evidence):
        return _without(plain, [column]), {}
    if column := None if typed else likely_level_column(own.columns):
        raise Fault.UNCLEAR_COLUMN(
            f"{column.title} seems to give each row's level.",
            "If so, name it with --levels. If not, give the level itself, as in --levels 0.5.",
            Place(column.file),
            [pasted("--levels", [column])],
        )
    if _are_outputs(evidence, own.chosen or own.columns) and not typed:
        return plain, {}
    if typed and (own.chosen or len(typed) == 1):
        return plain, dict.fromkeys(own.chosen, 0.0)
    forecast = _only_forecast(evidence)
    levels = dict.fromkeys(forecast.columns, 0.0) if typed else forecast.read()
    if forecast.point and forecast.point in levels and not typed:
        notes.append(
            Note(
                "point-as-median",
                "A point forecast X beside X-lo and X-hi was taken as the median.",
            )
        )
    rest = _without(plain, forecast.columns)
    return replace(rest, predictions=replace(rest.predictions, chosen=tuple(levels))), levels


def _only_forecast(evidence: Evidence) -> Forecast:
    own = evidence.predictions
    found = list(forecasts_among(own.chosen or own.columns).values())
    if len(found) == 1 and set(own.chosen) <= set(found[0].columns):
        return found[0]
    tries = [pasted(own.option, each.columns) for each in found if len(found) > 1]
    raise Fault.UNCLEAR_COLUMN(
        "there are several forecasts." if tries else "the columns' names do not give their levels.",
        f"Name one model's columns with {own.option}, and if need be their levels with --levels.",
        Place(own.head.file),
        tries,
    )


def as_quantiles(reading: Reading, levels: dict[Column, float], evidence: Evidence) -> Reading:
    """`reading` has the columns and the target, in the order in which they were named."""
    predicted, typed = reading.predictions, typed_levels(evidence.options.levels)
    by_row = level_column(evidence)
    if not (typed or levels or by_row):
        return reading
    assert reading.targets is not None
    given = typed or list(levels.values())
    if len(predicted.names) != (len(given) or 1) or len(reading.targets.names) > 1:
        raise Fault.BAD_OPTION(
            f"--levels needs one target, and a level for each of {len(predicted.names)} columns.",
            "Name the columns with --pred, in the order of the levels.",
        )
    if len(predicted.columns) > 1:
        order = np.argsort(given, kind="stable")
        predicted, given = (
            Field.numbers(*(predicted.columns[i] for i in order)),
            [given[i] for i in order],
        )
    if (len({*given}) < len(given) and not math.isnan(given[0])) or given != sorted(given):
        problem = "each level needs a column of its own, and a vector's must be in rising order."
        raise Fault.UNCLEAR_COLUMN(
            problem, "See --pred and --levels.", Place(predicted.columns[0].file)
        )
    names = tuple(f"{level:g}" for level in given) or ("",)
    field = Field.numbers(by_row) if by_row else None
    return Quantiles(
        predicted, reading.targets, names, tuple(given), field, reasons=reading.reasons
    )


def without_bounds(evidence: Evidence, notes: list[Note]) -> Evidence:
    """A loss on numbers takes a forecast's point or median, and never one of its bounds."""
    own = evidence.predictions
    if column := level_column(evidence):
        if set(column.numbers[:, 0]) != {0.5}:
            problem = f"this loss is for point forecasts, but {column.title} has other levels too."
            raise Fault.BAD_LOSS(
                problem, f"Score the medians alone: --where '{column.option}=0.5'."
            )
        return _without(evidence, [column])
    if (column := likely_level_column(own.columns)) and len(column.classes) > 1:
        notes.append(Note("levels-ignored", f"Every row was scored, whatever its {column.title}."))
    forecasts = forecasts_among(own.chosen or own.columns).values()
    every = [each.read() for each in forecasts if len(each.columns) > 1 and each.is_clear]
    bounds = [column for levels in every for column, level in levels.items() if level != 0.5]
    if not bounds or _are_outputs(evidence, bounds):
        return evidence
    rest = _without(evidence, bounds)
    chosen = tuple(column for column in own.chosen if column not in bounds)
    medians = [column for levels in every for column in levels if column not in bounds]
    if not (
        chosen
        if own.chosen
        else rest.predictions.without(with_usual_name(own.columns, TARGETS)).numeric
    ):
        raise Fault.NO_COLUMN(
            "these columns are bounds, with no point forecast or median among them.",
            "Score them with pinball, coverage or interval-score.",
            Place(own.head.file),
        )
    # Beside other models, the median is one more candidate.
    others = rest.predictions.without([*medians, *with_usual_name(own.columns, TARGETS)]).numeric
    has_rival = any(c.has_fractions or evidence.is_named_prediction(c) for c in others)
    if len(medians) == 1 and not (own.chosen or has_rival):
        chosen = tuple(medians)
    if len(chosen) == 1 and not any(each.point in chosen for each in forecasts):
        notes.append(Note("point-forecast", f"Took {chosen[0].title} as the point forecast."))
        rest = _without(rest, chosen)
    return replace(rest, predictions=replace(rest.predictions, chosen=chosen))


def _without(evidence: Evidence, columns: Sequence[Column]) -> Evidence:
    own, targets = (each.without(columns) for each in (evidence.predictions, evidence.targets))
    return replace(evidence, predictions=own, targets=targets)
