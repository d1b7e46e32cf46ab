"""A long table of quantiles, in which one column gives each row's level."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from losscli.core.errors import Fault, InputError, Place
from losscli.core.fixes import Fix
from losscli.core.inputs import Inputs
from losscli.core.names import is_id_name, usual_form
from losscli.core.notes import Note
from losscli.tables.block import Block, Field
from losscli.tables.head import Column, Head
from losscli.tables.values import number_of
from losscli.tasks.base import Seen, Values, distinct_labels

_SURE_NAMES = {"output_type_id", "quantile", "quantile_level", "quantile_levels", "quantiles"}
_LIKELY_NAMES = {*_SURE_NAMES, "q", "tau"}
_FAINT_NAMES = {"level", "levels", "percentile"}


def likely_level_column(
    head: Head, targets: Sequence[Column], chosen: Sequence[Column]
) -> Column | None:
    found = (
        column
        for column in head.data
        if usual_form(column.name) in _LIKELY_NAMES | _FAINT_NAMES
        and column not in (*targets, *chosen)
        if column.has_fractions and column.is_probability and len(column.classes) < 100
        if usual_form(column.name) in _LIKELY_NAMES or repeats_targets(column, head, targets)
    )
    return next(found, None)


def has_sure_name(column: Column) -> bool:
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
        if has_sure_name(level) or (is_telling and any((x * up > 0).mean() > 0.8 for x in steps)):
            return True
    return False


def several_levels(column: Column, wanted: float | None, is_met: bool = False) -> InputError:
    is_held = wanted is not None and (is_met or wanted in column.numbers)
    return Fault.BAD_LOSS(
        f"this loss is for one forecast a target, but {column.title} has several levels.",
        "Choose one with --where (a point forecast is 0.5), or score all with --loss pinball.",
        Place(column.file),
        [Fix.of("--where", f"{column.option}={wanted}")] if is_held else [],
    )


@dataclass(frozen=True)
class OneLevel(Values):
    """The first rows are of one level. A table that is sorted by level shows the others later."""

    level: Field
    wanted: float | None

    @property
    def fields(self) -> list[Field]:
        return [*super().fields, self.level]

    def is_missing(self, label: str) -> bool:
        return False

    def inputs(self, block: Block, seen: Seen) -> Inputs:
        distinct_labels(block, self.level, seen.labels)
        return super().inputs(block, seen)

    def audit(self, seen: Seen) -> Iterator[Note]:
        [column] = self.level.columns
        if len(levels := {str(number_of(text, column.decimal)) for text in seen.labels}) > 1:
            raise several_levels(column, self.wanted, str(self.wanted) in levels)
        return super().audit(seen)
