"""The weak slices: where the loss is surely higher than on the other rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from losscli.commands.diagnose.columns import (
    Cells,
    FeatureColumn,
    Scale,
    follows_outcome,
    is_prediction,
    repeats_classes,
)
from losscli.commands.diagnose.conditions import Conditions, of_categories, of_ranges
from losscli.commands.diagnose.rows import HeldRows
from losscli.core import arrays
from losscli.core.notes import Note, Remark
from losscli.core.parallel import ordered_map
from losscli.stats.subgroups import rows_of, weak_subgroups

_MOST_SLICES = 5


@dataclass(frozen=True)
class Slice:
    """`rest` is the loss on the other rows, and `share` the part of the whole that is excess."""

    where: tuple[str, ...]
    rows: int
    value: float
    rest: float
    share: float = field(repr=False)
    has_low_score: bool = field(repr=False)  # some prediction is below 0.5


def conditions_by_column(
    held: HeldRows, cells: Mapping[FeatureColumn, list[Cells]], are_asked: bool, notes: list[Note]
) -> tuple[dict[str, Conditions], list[str]]:
    """Return the columns that can be searched by name, and those whose values show an outcome."""

    @np.errstate(all="ignore")
    def conditions_of(source: FeatureColumn) -> Conditions | None:
        parts = [part.values for part in cells[source]]
        if source.scale is Scale.CATEGORIES:
            own = of_categories(source.column, arrays.concatenate_large(parts))
            is_outcome = held.has_one_class and repeats_classes(own.feature.codes, held.inputs)
        else:
            own = of_ranges(source, values := np.concatenate(parts))
            is_outcome = source.scale is Scale.NUMBERS and (
                is_prediction(values, held.inputs)
                or follows_outcome(values, held.inputs, held.losses.rows)
            )
        return None if is_outcome and not are_asked else own

    readable = [source for source in cells if all(part.is_readable for part in cells[source])]
    for source in (source for source in cells if source not in readable):
        kind = "ISO dates" if source.scale is Scale.DAYS else "numbers"
        message = f"{source.column.title} was not searched, as it has text among its {kind}."
        notes.append(Remark.UNSEARCHED_COLUMN(message))
    names = (source.column.option for source in readable)
    found = dict(zip(names, ordered_map(conditions_of, readable), strict=True))
    skipped = [name for name, own in found.items() if own is None]
    return {name: own for name, own in found.items() if own and own.texts}, skipped


def weak_slices(held: HeldRows, columns: Sequence[Conditions]) -> tuple[Slice, ...] | None:
    losses, design = held.losses.badness, held.design
    if not columns or not np.isfinite(overall := design.mean(losses)):
        return None
    if held.is_exact:
        return ()
    features, slices = [column.feature for column in columns], []
    for subgroup in weak_subgroups(losses, design, features, _MOST_SLICES):
        rows = rows_of(subgroup, features)
        where = tuple(text for i, condition in subgroup for text in columns[i].texts[condition])
        share = design.mean(rows * (losses - overall)) / (abs(overall) or 1)
        scores = held.inputs.predictions
        has_low = scores.shape[1:] != (1,) or bool(((scores[:, 0] < 0.5) & rows).any())
        values = held.value(rows), held.value(~rows)
        slices.append(Slice(where, int(rows.sum()), *values, share, has_low))
    return tuple(sorted(slices, key=lambda each: -each.share))
