"""Which columns are one model's quantiles, and at which levels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.names import is_id_name
from losscli.core.notes import Remark
from losscli.roles.assignment import Assignment
from losscli.roles.evidence import Evidence
from losscli.tables.block import Field
from losscli.tables.head import Column
from losscli.tables.selection import choosing, named, select_one
from losscli.tasks import points
from losscli.tasks.base import Task
from losscli.tasks.forecasts import Forecast, rise_together
from losscli.tasks.matching import Finder, Query
from losscli.tasks.options import typed_levels
from losscli.tasks.point_forecasts import are_outputs, is_named_point
from losscli.tasks.quantiles.levels import LevelSet, as_meant, level_sets
from losscli.tasks.quantiles.long_tables import at_one_level, likely_level_column
from losscli.tasks.quantiles.task import LongQuantiles, Quantiles


def match(query: Query) -> Task | None:
    """Match a loss on quantiles, pinball where it has levels to read, or one level of a table."""
    if query.kind not in (kinds.NUMBERS, kinds.QUANTILES):
        return None
    typed, column = _given_levels(query)
    is_pinball = query.measure.is_of_one_quantile
    if query.kind == kinds.NUMBERS and not (is_pinball and (typed or column or _has_levels(query))):
        return at_one_level(query, column)
    if column:
        return _long_table(query, column)
    if typed:
        return _with_typed_levels(query, typed)
    evidence, own = query.evidence, query.evidence.predictions
    likely = likely_level_column(own.head, evidence.named_targets, own.chosen)
    if likely:
        raise Fault.UNCLEAR_COLUMN(
            f"{likely.title} seems to give each row's level.",
            "If so, name it with --levels. If not, give the level itself, as in --levels 0.5.",
            Place(likely.file),
            [choosing("--levels", [likely])],
        )
    if not are_outputs(evidence, own.chosen or own.columns):
        return _with_named_levels(query)
    if is_pinball:
        return None
    raise Fault.BAD_LOSS(
        f"{query.measure.loss.name} needs the quantiles of one target, not of several."
    )


def forecasts(columns: Sequence[Column], targets: Sequence[Column]) -> list[Forecast]:
    """Return each model's set of quantile columns."""
    beside = [target for target in targets if columns and target.file == columns[0].file]
    found = []
    for name, each in _sets_beside(columns, targets).items():
        medians = [c for c in each.columns if c not in each.bounds and c is not each.point]
        losses = (
            "pinball, coverage or interval-score"
            if each.has_levels
            else "coverage or interval-score:level=..."
        )
        forecast = Forecast(
            name=name,
            columns=each.columns,
            spreads=each.bounds,
            serves=[kinds.QUANTILES],
            is_plausible=each.is_near(beside),
            point=each.point,
            median=medians[0] if each.bounds and medians else None,
            ends=each.ends if each.bounds else None,
            levels=list(each.read().values()) if each.is_clear and each.has_levels else (),
            losses=losses,
        )
        found.append(forecast)
    return found


def _given_levels(query: Query) -> tuple[list[float], Column | None]:
    """Return the numbers that --levels gives, or else the column that it names."""
    text = query.options.levels
    typed = as_meant(np.array(typed_levels(text))).tolist()
    if typed or not text:
        return typed, None
    return [], select_one([query.evidence.predictions.head], text, "--levels")


def _sets_beside(columns: Sequence[Column], targets: Sequence[Column]) -> dict[str, LevelSet]:
    """Return the sets of quantiles, less those named like a target such as `latency_p99`."""

    def levels_of(sets: Iterable[LevelSet]) -> set[float]:
        return {level for each in sets if each.is_clear for level in each.read().values()}

    measured = levels_of(level_sets(targets).values())
    return {
        name: each
        for name, each in level_sets(columns).items()
        if set(each.columns).isdisjoint(targets)
        if not (each.is_clear and each.has_levels and levels_of([each]) <= measured)
    }


def _has_levels(query: Query) -> bool:
    """Tell whether pinball has levels to read in a model's file.

    A name may be a feature's, so it displaces a column such as `pred` only if the values agree.
    """
    evidence, stated = query.evidence, query.measure.stated_level
    head, chosen, true = (
        evidence.predictions.head,
        evidence.predictions.chosen,
        evidence.named_targets,
    )
    if stated is None and likely_level_column(head, true, chosen):
        return True
    every = list(_sets_beside(head.data, true).values())
    members = {column for each in every for column in each.columns}
    found = list(_sets_beside(chosen, true).values()) if chosen and members >= {*chosen} else every
    found = [each for each in found if each.has_levels]
    if chosen:
        found = [each for each in found if not set(chosen).isdisjoint(each.columns)]
    elif not evidence.is_one_file:  # where a column under the target's name is a prediction
        twins = [
            c for c in head.data if c.has_fractions and named(evidence.targets.head.data, c.name)
        ]
        found = [each for each in found if each.is_marked or each.is_near(twins)]
    quantiles = members - {each.point for each in every}
    others = [] if chosen else [c for c in head.data if c not in quantiles and is_named_point(c)]
    if not others:
        return any(each.is_clear or stated is None for each in found)
    found = [
        each for each in found if each.is_clear and each.rises and each.is_near([*others, *true])
    ]
    return _displace(query, found, others)


def _displace(query: Query, found: Sequence[LevelSet], predictions: Sequence[Column]) -> bool:
    """Tell whether quantiles take the place of the columns that are named as predictions."""
    stated = query.measure.stated_level
    if stated is not None:
        held = [c for each in found for c, level in each.read().items() if level == stated]
        if held and held[0] not in predictions and not _is_beside(held[0], predictions[0], found):
            raise _point_or_quantiles(query, predictions[0], held[:1])
        return bool(held)
    found = [each for each in found if each.bounds]
    if found and not any(each.encloses(column) for each in found for column in predictions):
        raise _point_or_quantiles(query, predictions[0], found[0].columns)
    return bool(found)


def _is_beside(quantile: Column, point: Column, sets: Sequence[LevelSet]) -> bool:
    """Tell whether a column lies where the point forecast of a quantile's model would."""
    [own] = (each for each in sets if quantile in each.columns)
    level = own.read()[quantile]
    if point.parts or level == 0.5:
        return own.encloses(point)
    return rise_together(point, quantile) if level > 0.5 else rise_together(quantile, point)


def _point_or_quantiles(query: Query, point: Column, quantiles: Sequence[Column]) -> InputError:
    own = query.evidence.predictions
    return Fault.UNCLEAR_COLUMN(
        f"the prediction could be {point.title}, or the quantiles "
        f"{listed(column.title for column in quantiles)}.",
        f"Say which with {own.option}.",
        Place(own.head.file),
        [choosing(own.option, each) for each in ([point], quantiles)],
    )


def _long_table(query: Query, level: Column) -> LongQuantiles:
    found = _assigned(query, query.evidence.without([level]), count=1)
    ids = tuple(
        Field.text(column)
        for column in query.evidence.predictions.head.data
        if is_id_name(column.name) and column is not level
        if len(set(zip(column.cells, level.cells, strict=True))) > len(set(column.cells))
    )
    heads, weight = (
        (query.evidence.predictions.head, query.evidence.targets.head),
        query.options.weight,
    )
    if weight:  # which wis needs to be the same at every level
        ids += (Field.text(select_one(heads, weight, "--weight")),)
    used = {level, *found.predictions.columns, *found.targets.columns}
    keys = tuple(
        Field.text(column)
        for column in query.evidence.predictions.head.columns
        if column not in used and _describes_forecast(column)
    )
    return LongQuantiles.of(found, names=("",), level=Field.numbers(level), ids=ids, keys=keys)


def _describes_forecast(column: Column) -> bool:
    """Tell a place, a date or a fold from a row's index and another model's predictions."""
    is_row_label = (column.is_index or column.is_keys) and column.is_numeric
    is_strange = column.is_unread or column.parts or column.shape
    return not (is_row_label or is_strange or is_named_point(column))


def _with_typed_levels(query: Query, typed: Sequence[float]) -> Quantiles:
    """Find a column for each level that --levels gives."""
    evidence, own = query.evidence, query.evidence.predictions
    if not own.chosen and len(typed) > 1:
        columns = [
            c for c in own.numeric if (c.parts or not c.name) and c not in evidence.named_targets
        ]
        if len(Field.numbers(*columns).names) != len(typed):  # as they are in an array
            forecast = _only_set(evidence)
            is_read = forecast.is_clear and len(forecast.read()) == len(typed)
            columns = list(forecast.read()) if is_read else forecast.columns
        evidence = evidence.choosing(columns)
    return _quantiles(_assigned(query, evidence, len(typed)), typed)


def _with_named_levels(query: Query) -> Quantiles:
    """Take the one set of columns whose names give their levels."""
    own = query.evidence.predictions
    forecast = _only_set(query.evidence)
    levels = forecast.read()
    outside = [column for column, level in levels.items() if level <= 0 or level >= 1]
    if outside:
        raise Fault.UNCLEAR_COLUMN(
            f"the level of {listed(column.title for column in outside)} is not between 0 and 1.",
            f"Name the other columns with {own.option}.",
            Place(own.head.file),
            [choosing(own.option, [column for column in levels if column not in outside])],
        )
    if forecast.point in levels:
        message = "A point forecast X beside X-lo and X-hi was taken as the median."
        query.notes.append(Remark.POINT_AS_MEDIAN(message))
    evidence = query.evidence.without(forecast.columns).choosing(list(levels))
    return _quantiles(_assigned(query, evidence, len(levels)), list(levels.values()))


def _only_set(evidence: Evidence) -> LevelSet:
    """Return the one model's quantile columns, or refuse and say why there is not just one."""
    own, targets = evidence.predictions, evidence.named_targets
    found = list(_sets_beside(own.chosen or own.columns, targets).values())
    beside = targets if evidence.is_one_file else []
    # The swapped ends of an interval are refused once all its rows are in.
    likely = [
        each
        for each in found
        if own.chosen or ((each.rises or not each.has_levels) and each.is_near(beside))
    ]
    if len(likely) == 1 and set(own.chosen) <= set(likely[0].columns):
        return likely[0]
    lacking = [c for c in own.chosen if not any(c in each.columns for each in found)]
    if found and not likely:
        why = "are not on the target's scale" if found[0].rises else "do not rise with their levels"
        problem = f"{listed(c.title for c in found[0].columns)} {why}, unlike quantiles."
    elif lacking:
        problem = f"no name gives a level or an interval for {listed(c.title for c in lacking)}."
    else:
        problem = "there are several forecasts." if likely else "the columns' names give no levels."
    raise Fault.UNCLEAR_COLUMN(
        problem,
        f"Name one model's columns with {own.option}, and if need be their levels with --levels.",
        Place(own.head.file),
        [choosing(own.option, each.columns) for each in likely if len(likely) > 1],
    )


def _assigned(query: Query, evidence: Evidence, count: int) -> Assignment:
    """Give the roles, and require one target and so many prediction columns."""
    found = points.numbers_in_columns(replace(query, evidence=evidence))
    if len(found.predictions.names) != count or len(found.targets.names) > 1:
        raise Fault.BAD_OPTION(
            "--levels needs one target, and a level for each of "
            f"{len(found.predictions.names)} columns.",
            "Name the columns with --pred, in the order of the levels.",
        )
    return found


def _quantiles(found: Assignment, levels: Sequence[float]) -> Quantiles:
    """Put the columns in the order of their levels."""
    columns, rising = found.predictions.columns, list(levels)
    if len(columns) > 1:
        order = np.argsort(levels, kind="stable")
        columns, rising = tuple(columns[i] for i in order), [levels[i] for i in order]
    is_repeated = len(set(rising)) < len(rising) and not math.isnan(rising[0])
    if is_repeated or rising != sorted(rising):
        problem = "each level needs a column of its own, and a vector's must be in rising order."
        raise Fault.UNCLEAR_COLUMN(problem, "See --pred and --levels.", Place(columns[0].file))
    return Quantiles.of(
        found,
        predictions=Field.numbers(*columns),
        names=tuple(f"{level:g}" for level in rising),
        column_levels=tuple(rising),
    )


FINDER = Finder(match, forecasts=forecasts)
