"""The weak slices: where the loss is significantly higher than on the other rows."""

from collections.abc import Mapping, Sequence
from dataclasses import field

import numpy as np

from losscli.commands.diagnose.columns import (
    FeatureCells,
    FeatureColumn,
    Values,
)
from losscli.commands.diagnose.conditions import Conditions, of_categories, of_ranges
from losscli.commands.diagnose.derived import Outcomes
from losscli.commands.diagnose.rows import HeldRows
from losscli.core import arrays
from losscli.core.fixes import Fix
from losscli.core.notes import Note, Remark
from losscli.core.parallel import ordered_map
from losscli.core.records import record
from losscli.scoring.scored import Losses
from losscli.stats.judges import Weakness, Worsening
from losscli.stats.subgroups import rows_of, weak_subgroups

_MOST_SLICES = 5


@record
class Slice:
    """`rest` is the loss on the other rows, and `share` the part of the whole that is excess."""

    where: tuple[str, ...]
    rows: int
    value: float
    rest: float
    old: float | None  # the loss there under the model of --against
    share: float = field(repr=False)
    settings: Fix = field(repr=False)  # that make a run on just these rows read them alike


def conditions_by_column(
    outcomes: Outcomes,
    cells: Mapping[FeatureColumn, list[FeatureCells]],
    are_asked: bool,
    notes: list[Note],
) -> tuple[dict[str, Conditions], list[str]]:
    """Return the columns that can be searched by name, and those whose values show an outcome."""

    @np.errstate(all="ignore")
    def conditions_of(source: FeatureColumn) -> Conditions | None:
        parts = [part.values for part in cells[source]]
        if source.holds is Values.CATEGORIES:
            texts = arrays.concatenate_large(parts)
            own = of_categories(source.column, texts)
            is_outcome = outcomes.determine_categories(texts)
        else:
            values = np.concatenate(parts)
            own = of_ranges(source, values)
            is_outcome = source.holds is Values.NUMBERS and outcomes.determine_numbers(values)
        return None if is_outcome and not are_asked else own

    readable = [source for source in cells if all(part.is_readable for part in cells[source])]
    for source in (source for source in cells if source not in readable):
        kind = "ISO dates" if source.holds is Values.DAYS else "numbers"
        message = f"{source.column.title} was not searched, as it has text among its {kind}."
        notes.append(Remark.UNSEARCHED_COLUMN(message))
    names = (source.column.option for source in readable)
    found = dict(zip(names, ordered_map(conditions_of, readable), strict=True))
    skipped = [name for name, own in found.items() if own is None]
    return {name: own for name, own in found.items() if own and own.texts}, skipped


def weak_slices(
    held: HeldRows, columns: Sequence[Conditions], old: Losses | None
) -> tuple[Slice, ...] | None:
    """Return the slices with most excess loss first, or None if none can be sought.

    Beside an old model's losses, those are the slices that regressed.
    """
    losses, design = held.losses.badness, held.design
    overall = design.mean(losses)
    usual = overall if old is None else old.badness
    if not columns or not np.isfinite(design.mean(losses - usual)):
        return None
    if held.is_exact:
        return ()
    features, slices = [column.feature for column in columns], []
    judge = Weakness(losses, design) if old is None else Worsening(losses, old.badness, design)
    for subgroup in weak_subgroups(judge, features, _MOST_SLICES):
        rows = rows_of(subgroup, features)
        slices.append(
            Slice(
                where=tuple(text for i, choice in subgroup for text in columns[i].texts[choice]),
                rows=int(rows.sum()),
                value=held.value(rows),
                rest=held.value(~rows),
                old=None if old is None else held.value(rows, old),
                share=design.mean(rows * (losses - usual)) / (abs(overall) or 1),
                settings=held.task.settings(held.inputs.take(np.flatnonzero(rows))),
            )
        )
    return tuple(sorted(slices, key=lambda each: -each.share))
