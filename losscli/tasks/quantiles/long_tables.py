"""A long table of quantiles, in which one column gives each row's level."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from losscli.core.errors import Fault, InputError, Place
from losscli.core.fixes import Fix
from losscli.core.names import is_id_name, usual_form
from losscli.core.notes import Doubt, Note
from losscli.losses.base import Loss
from losscli.losses.measure import Measure
from losscli.tables.block import Block, Field
from losscli.tables.checks import distinct_labels
from losscli.tables.head import Column, Head
from losscli.tables.values import number_of
from losscli.tasks import points
from losscli.tasks.base import PlainRows
from losscli.tasks.matching import Query
from losscli.tasks.points import Points

_SURE_NAMES = {"output_type_id", "quantile", "quantile_level", "quantile_levels", "quantiles"}
_LIKELY_NAMES = {*_SURE_NAMES, "q", "tau"}
_FAINT_NAMES = {"level", "levels", "percentile"}


def likely_level_column(
    head: Head, targets: Sequence[Column], chosen: Sequence[Column]
) -> Column | None:
    """Return the column that seems to give each row's level, by its name and its values."""
    found = (
        column
        for column in head.data
        if usual_form(column.name) in _LIKELY_NAMES | _FAINT_NAMES
        and column not in (*targets, *chosen)
        if column.has_fractions and column.is_probability and len(column.classes) < 100
        if usual_form(column.name) in _LIKELY_NAMES or repeats_targets(column, head, targets)
    )
    return next(found, None)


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
    evidence, own = query.evidence, query.evidence.predictions
    if given:
        if set(given.numbers[:, 0]) != {0.5}:
            raise _several_levels(given, 0.5)
        found = points.match(replace(query, evidence=evidence.without([given])))
        return OneLevel(**vars(found), level=Field.text(given), wanted=_wanted_level(query))
    column = likely_level_column(own.head, evidence.named_targets, own.chosen)
    if column is None:
        return None
    if repeats_targets(column, own.head, evidence.named_targets):
        raise _several_levels(column, _wanted_level(query))
    if len(set(column.labels)) > 1:
        message = f"Every row was scored, whatever its {column.title}."
        query.notes.append(Doubt.LEVELS_IGNORED(message))
    elif _has_sure_name(column):
        found = points.match(query)
        return OneLevel(**vars(found), level=Field.text(column), wanted=_wanted_level(query))
    return None


def _wanted_level(query: Query) -> float | None:
    """Return the level that all the run's losses are for, if they agree."""
    stated = (measure.stated_level for measure in (query.measure, *query.run_measures))
    levels = {0.5 if level is None else level for level in stated}
    return levels.pop() if len(levels) == 1 else None


def _several_levels(column: Column, wanted: float | None, is_met: bool = False) -> InputError:
    is_held = wanted is not None and (is_met or wanted in column.numbers)
    return Fault.BAD_LOSS(
        f"this loss is for one forecast a target, but {column.title} has several levels.",
        "Choose one with --where (a point forecast is 0.5), or score all with --loss pinball.",
        Place(column.file),
        [Fix.of("--where", f"{column.option}={wanted}")] if is_held else [],
    )


@dataclass(frozen=True, kw_only=True)
class OneLevel(Points):
    """Rows that begin at one level. A table that is sorted by level shows the others later."""

    level: Field
    wanted: float | None

    @property
    def fields(self) -> list[Field]:
        return [*super().fields, self.level]

    def options_used(self, measure: Measure) -> set[str]:
        return {"levels"}

    def is_missing(self, label: str) -> bool:
        return False

    def read(self, block: Block) -> PlainRows:
        levels: Counter[str] = Counter()
        distinct_labels(block, self.level, levels)
        rows = super().read(block)
        return replace(rows, seen=(rows.seen, levels))

    def audit(self, seen: Any, losses: Sequence[Loss]) -> Iterator[Note]:
        of_points, texts = seen
        [column] = self.level.columns
        levels = {str(number_of(text, column.decimal)) for text in texts}
        if len(levels) > 1:
            raise _several_levels(column, self.wanted, is_met=str(self.wanted) in levels)
        return super().audit(of_points, losses)
