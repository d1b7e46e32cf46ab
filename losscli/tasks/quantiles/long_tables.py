"""A long table of quantiles, in which one column gives each row's level."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, replace
from typing import Any, NamedTuple

import numpy as np

from losscli.core import arrays
from losscli.core.errors import Fault, InputError, Place, listed, quoted
from losscli.core.fixes import Fix
from losscli.core.hashing import mixed
from losscli.core.inputs import Inputs
from losscli.core.names import is_id_name, is_missing, usual_form
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.losses.measure import Measure
from losscli.tables.block import Block, Field
from losscli.tables.head import Column, Head
from losscli.tables.selection import named
from losscli.tables.values import number_of
from losscli.tasks import points
from losscli.tasks.base import PlainRows
from losscli.tasks.matching import Query
from losscli.tasks.points import Points
from losscli.tasks.quantiles.levels import as_meant

_CERTAIN_NAMES = {"output_type_id", "quantile_level", "quantile_levels"}  # which no feature has
_SURE_NAMES = {*_CERTAIN_NAMES, "quantile", "quantiles"}
_LIKELY_NAMES = {*_SURE_NAMES, "q", "tau"}
_FAINT_NAMES = {"alpha", "alphas", "level", "levels", "percentile", "percentiles"}
_MOST_LEVELS = 100
# Predictions are quantiles if the share of targets below them is this near to the lowest and the
# highest level, and rises between those by so many standard errors.
_NEAR_LEVEL, _STANDARD_ERRORS = 0.3, 4


def likely_level_column(
    head: Head, targets: Sequence[Column], chosen: Sequence[Column]
) -> Column | None:
    """Return the column that seems to give each row's level, by its name and its values."""
    found = (
        column
        for column in _named_as_levels(head, [*targets, *chosen])
        if column.has_fractions and column.is_probability
        if usual_form(column.name) in _LIKELY_NAMES or repeats_targets(column, head, targets)
    )
    return next(found, None)


def _named_as_levels(head: Head, taken: Sequence[Column]) -> list[Column]:
    return [
        column
        for column in (*head.data, *head.folders)
        if usual_form(column.name) in _LIKELY_NAMES | _FAINT_NAMES and column not in taken
        if usual_form(column.name) in _CERTAIN_NAMES
        or (column.is_numeric and not column.parts and len(column.classes) < _MOST_LEVELS)
    ]


def _has_sure_name(column: Column) -> bool:
    return usual_form(column.name) in _SURE_NAMES


def repeats_targets(level: Column, head: Head, targets: Sequence[Column]) -> bool:
    """Tell whether two levels have the same targets or, for want of those, the same labels.

    So do two levels of noise. Unless the name is sure, some column must rise with the level.
    """
    counts = Counter(level.labels.tolist())
    common = sorted(counts, key=lambda label: (not label, -counts[label]))[:2]
    true = [column for column in targets if column in head.columns and column.is_numeric]
    labels = [c for c in head.data if not (c is level or c.has_fractions or c.is_empty)]
    for columns in filter(None, (true, true + labels) if len(common) == 2 else ()):
        keys = list(zip(*(column.cells for column in columns), strict=True))
        first, second = ({keys[i]: i for i in np.flatnonzero(level.labels == x)} for x in common)
        pairs = np.array([(first[key], row) for key, row in second.items() if key in first])
        if len(pairs) < 0.9 * len(second):
            continue
        others = [
            c for c in head.data if c.is_numeric and c is not level and not is_id_name(c.name)
        ]
        up, *steps = (np.diff(c.numbers[pairs, 0])[:, 0] for c in (level, *others))
        is_telling = 2 * len(second) > counts[common[1]]  # among few values, all rows are alike
        if _has_sure_name(level) or (is_telling and any((x * up > 0).mean() > 0.8 for x in steps)):
            return True
    return False


def at_one_level(query: Query, given: Column | None) -> Points | None:
    """Match a point loss to one level of a long table. `given` is the column of --levels."""
    evidence, own, wanted = query.evidence, query.evidence.predictions, _wanted_level(query)
    if given and set(as_meant(given.numbers[:, 0])) != {0.5}:
        raise _several_levels(given, 0.5)
    likely = None if given else likely_level_column(own.head, evidence.named_targets, own.chosen)
    if likely and repeats_targets(likely, own.head, evidence.named_targets):
        raise _several_levels(likely, wanted)
    levels = [given] if given else _named_as_levels(own.head, own.chosen)
    kinds = named(own.head.columns, "output_type")
    if not (levels or kinds):
        return None
    certain = [c for c in levels if c is given or usual_form(c.name) in _CERTAIN_NAMES]
    found = points.match(replace(query, evidence=evidence.without(certain)))
    if likely and _has_sure_name(likely) and len(set(likely.labels)) == 1:
        certain.append(likely)
    return OneLevel(
        **vars(found),
        kinds=tuple(kinds),
        level_columns=tuple(column for column in levels if column not in found.spoken_for),
        certain=tuple(certain),
        wanted=wanted,
    )


def _wanted_level(query: Query) -> float | None:
    """Return the level that all the run's losses are for, if they agree."""
    stated = (measure.stated_level for measure in (query.measure, *query.run_measures))
    levels = {0.5 if level is None else level for level in stated}
    return levels.pop() if len(levels) == 1 else None


def _several_levels(column: Column, wanted: float | None, is_met: bool = False) -> InputError:
    is_held = wanted is not None and (is_met or wanted in as_meant(column.numbers))
    return Fault.BAD_LOSS(
        f"this loss is for one forecast a target, but {column.title} has several levels.",
        "Choose one with --where (a point forecast is 0.5), or score all with --loss pinball. "
        "If the column is a feature, give it another name.",
        Place(column.file),
        [Fix.of("--where", f"{column.option}={wanted}")] if is_held else [],
    )


class _Rows(NamedTuple):
    """Totals of the rows that have one value in a column."""

    rows: int
    below: int  # whose target is below their prediction
    hashes: int  # of their targets


@record
class OneLevel(Points):
    """Points beside columns that may show them to be of several levels, as all rows will tell."""

    _: KW_ONLY
    kinds: tuple[Column, ...]  # hubverse's, which says whether a row is a mean or a median
    level_columns: tuple[Column, ...]
    certain: tuple[Column, ...]  # those of them that cannot be features
    wanted: float | None

    @property
    def fields(self) -> list[Field]:
        return [*super().fields, *map(Field.text, (*self.kinds, *self.level_columns))]

    @property
    def spoken_for(self) -> list[Column]:
        return [*self.predictions.columns, *self.targets.columns, *self.certain]

    def options_used(self, measure: Measure) -> set[str]:
        return {"levels"} if self.certain else set()

    def is_missing(self, label: str) -> bool:
        return False

    def read(self, block: Block) -> PlainRows:
        rows = super().read(block)
        kinds = tuple(Counter(block[Field.text(c)].unique().to_pylist()) for c in self.kinds)
        levels = tuple(_by_level(block, column, rows.inputs) for column in self.level_columns)
        return replace(rows, seen=(rows.seen, kinds, levels))

    def audit(self, seen: Any, losses: Sequence[Loss]) -> Iterator[Note]:
        of_points, kinds, levels = seen
        for column, found in zip(self.kinds, kinds, strict=True):
            if len(found) > 1:
                raise Fault.BAD_LOSS(
                    f"this loss is for one forecast a target, but {column.title} has several "
                    f"kinds: {listed(map(quoted, sorted(found)))}.",
                    "Choose one with --where.",
                    Place(column.file),
                    [
                        Fix.of("--where", f"{column.option}={kind}")
                        for kind in ("median", "mean")
                        if kind in found and self.wanted == 0.5
                    ],
                )
        for column, totals in zip(self.level_columns, levels, strict=True):
            if len(totals) > 1 and (column in self.certain or _are_quantiles(column, totals)):
                raise _several_levels(column, self.wanted, is_met=self.wanted in totals)
        return super().audit(of_points, losses)


def _by_level(block: Block, column: Column, inputs: Inputs) -> dict[float | str, _Rows]:
    """Total the rows by their level, or by their text where that is no number."""
    codes, texts = arrays.encode(block[Field.text(column)])
    levels: dict[float | str, int] = {}
    keys = (_level_in(text, column) for text in texts.to_pylist())
    codes = np.array([levels.setdefault(key, len(levels)) for key in keys])[codes]
    targets = inputs.targets[:, 0]
    hashes = mixed(mixed((targets + 0.0).view(np.uint64))) >> np.uint64(40)  # so sums are exact
    columns = (None, targets < inputs.predictions[:, 0], hashes)
    totals = np.array([np.bincount(codes, each) for each in columns], np.int64)
    return dict(zip(levels, map(_Rows._make, totals.T.tolist()), strict=True))


def _level_in(text: str, column: Column) -> float | str:
    if is_missing(text):
        return ""
    number = number_of(text, column.decimal)
    return text if number is None else float(as_meant(number))


def _are_quantiles(column: Column, totals: dict[float | str, _Rows]) -> bool:
    """Tell levels from a feature: they share their targets, or have that share of them below."""
    levels = sorted(level for level in totals if isinstance(level, float))
    if len(levels) < 2 or levels[0] <= 0 or levels[-1] >= 100:
        return False
    low, high = totals[levels[0]], totals[levels[-1]]
    rise = high.below / high.rows - low.below / low.rows
    has_same_targets = low.rows == high.rows and low.hashes == high.hashes
    if has_same_targets and (_has_sure_name(column) or rise > _NEAR_LEVEL) and low.rows > 1:
        return True
    unit = 1 if levels[-1] < 1 else 100
    misses = (totals[x].below / totals[x].rows - x / unit for x in (levels[0], levels[-1]))
    error = math.sqrt(1 / low.rows + 1 / high.rows) / 2  # at most
    return max(map(abs, misses)) < _NEAR_LEVEL and rise > _STANDARD_ERRORS * error
