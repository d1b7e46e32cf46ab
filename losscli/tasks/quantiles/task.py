"""Forecasts of one target as quantiles: a column for each level, or a row for each."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from losscli.core.errors import Fault, InputError, Place, counted, listed
from losscli.core.hashing import hashes_of, mixed
from losscli.core.inputs import Inputs, Kind
from losscli.core.names import PREDICTIONS, TARGETS, is_id_name, usual_form
from losscli.core.notes import Doubt, Note, Remark
from losscli.roles.evidence import Evidence
from losscli.roles.words import ASIDES, BOUNDS, METRICS, name_of
from losscli.tables.block import Block, Field
from losscli.tables.head import Column, Head
from losscli.tables.selection import Names, choosing, named, select, select_one, with_usual_name
from losscli.tables.values import number_of
from losscli.tasks.base import Reading, Seen, Values, refuse_cells, refuse_infinity
from losscli.tasks.options import Options
from losscli.tasks.quantiles.levels import Forecast, forecasts_among
from losscli.tasks.quantiles.long_tables import (
    OneLevel,
    has_sure_name,
    likely_level_column,
    repeats_targets,
    several_levels,
)


@dataclass(frozen=True)
class Quantiles(Reading):
    targets: Field
    levels: tuple[float, ...]  # of the columns, in rising order; NaN for an unknown interval's
    by_row: Field | None = None  # or else the column that has each row's
    ids: tuple[Field, ...] = ()  # that a forecast's rows share

    @property
    def fields(self) -> list[Field]:
        return [*super().fields, *filter(None, [self.by_row]), *self.ids]

    @property
    def spoken_for(self) -> list[Column]:
        return [column for field in self.fields if field.numeric for column in field.columns]

    def is_missing(self, label: str) -> bool:
        return False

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
            self._tally(block, seen)
        else:
            levels = np.broadcast_to(self.levels, predictions.shape)
            seen.crossed = int((np.diff(predictions, axis=1) < 0).any(axis=1).sum())
            swapped = [(predictions[:, i] > predictions[:, j]).sum() for i, j in self._intervals]
            seen.swapped = np.array(swapped, np.intp)
        return Inputs(predictions, block[self.targets], self.names, levels=levels)

    def _tally(self, block: Block, seen: Seen) -> None:
        """Levels whose sums of hashes differ were not given for the same targets."""
        assert self.by_row is not None
        levels, codes = np.unique(block[self.by_row][:, 0].round(12), return_inverse=True)
        hashes = mixed((block[self.targets][:, 0] + 0.0).view(np.uint64))
        for field in self.ids:
            hashes = mixed(hashes ^ hashes_of(block[field]))
        halves = (mixed(hashes) >> np.uint64(32)).astype(np.int64)  # whose sums do not overflow
        np.add.at(totals := np.zeros(len(levels), np.int64), codes, halves)
        for counter, figures in (
            (seen.levels, np.bincount(codes)),
            (seen.level_sums, np.bincount(codes, block[self.predictions][:, 0])),
            (seen.level_hashes, totals),
        ):
            counter.update(dict(zip(levels.tolist(), figures.tolist(), strict=True)))

    @property
    def _intervals(self) -> list[tuple[int, int]]:
        pairs = combinations(enumerate(self.levels), 2)
        return [(i, j) for (i, low), (j, high) in pairs if not abs(low + high - 1) > 1e-9]

    def audit(self, seen: Seen) -> Iterator[Note]:
        for ends, swapped in zip(
            self._intervals, [] if seen.swapped is None else seen.swapped, strict=True
        ):
            if 2 * swapped > seen.rows:
                lower, upper = (self.predictions.owners[i] for i in ends)
                raise Fault.UNCLEAR_COLUMN(
                    f"the lower end, {lower.title}, is above {upper.title} on most rows.",
                    "Are they swapped? Give each column's level with --pred and --levels.",
                    Place(lower.file),
                )
        for low, high in ((q, round(1 - q, 12)) for q in seen.levels if q < 0.5):
            sums, hashes = seen.level_sums, seen.level_hashes
            is_above = sums[low] - sums[high] > 1e-9 * abs(sums[low])
            if is_above and high in hashes and hashes[low] == hashes[high]:
                raise Fault.UNCLEAR_COLUMN(
                    f"the predictions at the level {low:g} are above those at {high:g} on average.",
                    "Are the levels swapped? Each is the share of targets expected below.",
                    Place(self.predictions.columns[0].file),
                )
        if seen.crossed:
            message = (
                f"The quantiles cross in {counted(seen.crossed, 'row')}, and were scored as given."
            )
            yield Remark.CROSSED_QUANTILES(message)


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


def _likely_targets(head: Head, names: Names | None) -> list[Column]:
    """Return those that names show, before any role is decided."""
    true = [column for column in head.data if name_of(column.name).says_truth]
    usual = with_usual_name(head.data, TARGETS) or true
    return _selected(head, names) if names else [c for c in usual if c.is_numeric]


def _selected(head: Head, names: Names | None) -> list[Column]:
    with suppress(InputError):  # to be raised by planning
        return select(head, names, "--pred") if names else []
    return []


def _targets_of(evidence: Evidence) -> list[Column]:
    return _likely_targets(evidence.targets.head, evidence.options.target)


def _forecasts(columns: Sequence[Column], targets: Sequence[Column]) -> list[Forecast]:
    """Where the target is `latency_p99`, such names say what was measured."""

    def levels(forecasts: Iterable[Forecast]) -> set[float]:
        return {level for each in forecasts if each.is_clear for level in each.read().values()}

    measured = levels(forecasts_among(targets).values())
    return [
        each
        for each in forecasts_among(columns).values()
        if set(each.columns).isdisjoint(targets)
        if not (each.is_clear and each.has_levels and levels([each]) <= measured)
    ]


def _points(columns: Sequence[Column], forecasts: Iterable[Forecast]) -> list[Column]:
    """Return the columns that are named as predictions, and not as quantiles."""
    taken = {column for each in forecasts for column in each.columns if column is not each.point}
    return [
        column
        for column in columns
        if column.is_numeric and column not in taken
        if usual_form(column.name) in PREDICTIONS or _says_point(column)
    ]


def _says_point(column: Column) -> bool:
    """`price_pred` does, unlike `pred_std` and `forecast_hour`."""
    name = name_of(column.name)
    is_aside = name.words & (ASIDES | BOUNDS | METRICS)
    return name.says_prediction and column.has_fractions and not is_aside


def speaks_of_levels(
    head: Head,
    targets: Head,
    names: Names | None,
    q: float | None,
    options: Options,
    notes: list[Note],
) -> bool:
    """Tell whether pinball has levels to read in a model's file. `q` is given if it is written.

    A name may be a feature's, so it displaces a column such as `pred` only if the values agree.
    """
    chosen, true = _selected(head, names), _likely_targets(targets, options.target)
    if q is None and likely_level_column(head, true, chosen):
        return True
    every = _forecasts(head.data, true)
    among = {column for each in every for column in each.columns}
    found = _forecasts(chosen, true) if among.issuperset(chosen) and chosen else every
    found = [f for f in found if f.has_levels and (not chosen or {*chosen} & {*f.columns})]
    points = [] if chosen else _points(head.data, every)
    twins = [c for c in head.data if c.has_fractions and named(targets.data, c.name)]
    if twins and not chosen and head is not targets:  # under the target's name, a prediction
        found = [each for each in found if each.is_marked or each.is_near(twins)]
    if not points:
        return any(each.is_clear or q is None for each in found)
    found = [f for f in found if f.is_clear and f.rises and f.is_near([*points, *true])]
    if q is not None:
        held = [column for each in found for column, level in each.read().items() if level == q]
        if held and held[0] not in points:
            message = f"Took {held[0].title} for q={q:g}, and not {points[0].title}."
            notes.append(
                Doubt.LEVEL_NAMED(
                    f"{message} --pred chooses another.", choosing("--pred", held[:1])
                )
            )
        return bool(held)
    found = [each for each in found if each.bounds]
    if found and not any(each.encloses(point) for each in found for point in points):
        raise Fault.UNCLEAR_COLUMN(
            f"the prediction could be {points[0].title}, or the quantiles "
            f"{listed(column.title for column in found[0].columns)}.",
            "Say which with --pred.",
            Place(head.file),
            [choosing("--pred", each) for each in (points[:1], found[0].columns)],
        )
    return bool(found)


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
    true = _targets_of(evidence)
    if column := None if typed else likely_level_column(own.head, true, own.chosen):
        raise Fault.UNCLEAR_COLUMN(
            f"{column.title} seems to give each row's level.",
            "If so, name it with --levels. If not, give the level itself, as in --levels 0.5.",
            Place(column.file),
            [choosing("--levels", [column])],
        )
    if _are_outputs(evidence, own.chosen or own.columns) and not typed:
        return plain, {}
    if typed and (own.chosen or len(typed) == 1):
        return plain, dict.fromkeys(own.chosen, 0.0)
    unnamed = [c for c in own.numeric if (c.parts or not c.name) and c not in true]
    if typed and len(Field.numbers(*unnamed).names) == len(typed):  # as in an array
        rest = _without(plain, unnamed)
        return _choosing(rest, unnamed), dict.fromkeys(unnamed, 0.0)
    forecast = _only_forecast(evidence, true)
    is_read = not typed or (forecast.is_clear and len(forecast.read()) == len(typed))
    levels = forecast.read() if is_read else dict.fromkeys(forecast.columns, 0.0)
    if not typed and (outer := [c for c, level in levels.items() if level <= 0 or level >= 1]):
        raise Fault.UNCLEAR_COLUMN(
            f"the level of {listed(column.title for column in outer)} is not between 0 and 1.",
            f"Name the other columns with {own.option}.",
            Place(own.head.file),
            [choosing(own.option, [column for column in levels if column not in outer])],
        )
    if forecast.point and forecast.point in levels and not typed:
        notes.append(
            Remark.POINT_AS_MEDIAN(
                "A point forecast X beside X-lo and X-hi was taken as the median.",
            )
        )
    return _choosing(_without(plain, forecast.columns), levels), levels


def _only_forecast(evidence: Evidence, targets: Sequence[Column]) -> Forecast:
    own = evidence.predictions
    found = _forecasts(own.chosen or own.columns, targets)
    beside = targets if evidence.is_one_file else []
    # The swapped ends of an interval are refused once all its rows are in.
    likely = [
        f for f in found if own.chosen or ((f.rises or not f.has_levels) and f.is_near(beside))
    ]
    if len(likely) == 1 and set(own.chosen) <= set(likely[0].columns):
        return likely[0]
    tries = [choosing(own.option, each.columns) for each in likely if len(likely) > 1]
    problem = "there are several forecasts." if tries else "the columns' names give no levels."
    if found and not likely:
        why = "are not on the target's scale" if found[0].rises else "do not rise with their levels"
        problem = f"{listed(c.title for c in found[0].columns)} {why}, unlike quantiles."
    elif lacking := [c for c in own.chosen if not any(c in each.columns for each in found)]:
        problem = f"no name gives a level or an interval for {listed(c.title for c in lacking)}."
    raise Fault.UNCLEAR_COLUMN(
        problem,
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
    quantiles = Quantiles(predicted, reading.targets, names, tuple(given), reasons=reading.reasons)
    if not by_row:
        return quantiles
    ids = tuple(
        Field.text(column)
        for column in evidence.predictions.head.data
        if is_id_name(column.name) and column is not by_row
        if len(set(zip(column.cells, by_row.cells, strict=True))) > len(set(column.cells))
    )
    return replace(quantiles, by_row=Field.numbers(by_row), ids=ids)


def at_one_level(evidence: Evidence, notes: list[Note]) -> tuple[Evidence, Column | None]:
    """A loss on numbers takes one level of a long table. Return the column to hold to that."""
    own, true = evidence.predictions, _targets_of(evidence)
    given = level_column(evidence)
    if given and set(given.numbers[:, 0]) != {0.5}:
        raise several_levels(given, 0.5)
    if given:
        return _without(evidence, [given]), given
    column = likely_level_column(own.head, true, own.chosen)
    if column and repeats_targets(column, own.head, true):
        raise several_levels(column, evidence.options.point_level)
    if column and len(set(column.labels)) > 1:
        notes.append(Doubt.LEVELS_IGNORED(f"Every row was scored, whatever its {column.title}."))
        return evidence, None
    return evidence, column if column and has_sure_name(column) else None


def held_to(reading: Reading, level: Column | None, wanted: float | None) -> Reading:
    if level is None or not isinstance(reading, Values):
        return reading
    return OneLevel(**vars(reading), level=Field.text(level), wanted=wanted)


def without_bounds(evidence: Evidence, notes: list[Note]) -> Evidence:
    """A loss on numbers takes a forecast's point or median, and never one of its bounds.

    Setting those aside must not leave a role to some other column, for being all that is left.
    """
    own, true = evidence.predictions, _targets_of(evidence)
    every = _forecasts(own.chosen or own.columns, true)
    beside = true if evidence.is_one_file and not own.chosen else []
    forecasts = [each for each in every if each.bounds and each.is_near(beside)]
    bounds = [column for each in forecasts for column in each.bounds]
    if not bounds or _are_outputs(evidence, bounds):
        return evidence
    members = [column for each in forecasts for column in each.columns]
    medians = [column for column in members if column not in bounds]
    others = own.without([*members, *true]).numeric
    points = _points(others, every)
    enclosed = [c for c in others if c.has_fractions and any(f.encloses(c) for f in forecasts)]
    twins = (
        {} if evidence.is_one_file else replace(own, columns=others).twins(evidence.targets.columns)
    )
    chosen = [column for column in own.chosen if column not in bounds]
    if not (chosen if own.chosen else medians or points or enclosed or twins):
        has_levels = all(each.has_levels for each in forecasts)
        if not (has_levels or own.chosen) and any(column.has_fractions for column in others):
            return evidence  # the words lower and upper speak against those columns anyway
        losses = (
            "pinball, coverage or interval-score"
            if has_levels
            else "coverage or interval-score:level=..."
        )
        raise Fault.NO_COLUMN(
            f"{listed(c.title for c in bounds)} are bounds, with no point forecast or median.",
            f"Score them with {losses}, or name a point forecast with {own.option}.",
            Place(own.head.file),
        )
    # In `latency_p50,latency_p99,pred`, the target is one of the two.
    has_target = true or (set(points) <= set(enclosed) and set(others) - set(points))
    rest = _without(evidence, members if has_target else [])
    rest = replace(rest, predictions=own.without(bounds))
    # Beside other models, the median is one more candidate.
    if len(medians) == 1 and not (own.chosen or points or any(c.has_fractions for c in others)):
        chosen = medians
    if len(chosen) == 1 and not any(each.point in chosen for each in forecasts):
        message = f"Took {chosen[0].title} as the point forecast."
        notes.append(
            Remark.POINT_FORECAST(message)
            if own.chosen
            else Doubt.POINT_FORECAST(message, choosing(own.option, chosen))
        )
        rest = _without(rest, chosen)
    return _choosing(rest, chosen)


def _choosing(evidence: Evidence, columns: Iterable[Column]) -> Evidence:
    return replace(evidence, predictions=replace(evidence.predictions, chosen=tuple(columns)))


def _without(evidence: Evidence, columns: Sequence[Column]) -> Evidence:
    own, targets = (each.without(columns) for each in (evidence.predictions, evidence.targets))
    return replace(evidence, predictions=own, targets=targets)
