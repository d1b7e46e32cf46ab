"""Everything that is decided before the first block is read, from the files' first rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from losscli.core.errors import InputError, Note, Place
from losscli.core.inputs import Kind
from losscli.core.names import TARGETS, is_id_name
from losscli.engine.options import ReadOptions
from losscli.engine.readings import Reading, Scores
from losscli.engine.roles import ids as id_rules
from losscli.engine.roles.columns import Side
from losscli.engine.roles.ids import Ids, Witness
from losscli.engine.roles.reading import find_reading
from losscli.engine.roles.selection import matching, select, select_one, with_usual_name
from losscli.sources.block import Field
from losscli.sources.head import Column, Head

ReadingKey: TypeAlias = tuple[int, Kind]  # a model, and what a loss takes its predictions to be


@dataclass(frozen=True)
class Plan:
    """`heads` has a file for each model, then the targets' if they have one of their own."""

    heads: tuple[Head, ...]
    target_file: int
    options: ReadOptions
    readings: Mapping[ReadingKey, Reading]
    join: Ids | None  # None where rows pair by position
    witnesses: tuple[Witness, ...]
    repeated_targets: tuple[tuple[Field, Field], ...]  # in two models' files, which must agree
    totals: tuple[Column | None, ...]
    shown_id: tuple[Column, ...]
    weight: Column | None
    groups: tuple[Column, ...]
    notes: tuple[Note, ...]

    @property
    def main_key(self) -> ReadingKey:
        """The reading whose targets are shown: the first model's, and with classes if any has."""
        keys = [key for key in self.readings if key[0] == 0]
        return max(
            keys,
            key=lambda key: (isinstance(self.readings[key], Scores), key[1] is not Kind.VALUES),
        )

    @property
    def main(self) -> Reading:
        return self.readings[self.main_key]

    @property
    def shows_labels(self) -> bool:
        """Whether a row's target is shown as a class, and not as numbers."""
        main = self.main
        is_distribution = isinstance(main, Scores) and not main.independent
        return main.targets is not None and (is_distribution or not main.targets.numeric)

    @property
    def label(self) -> Field | None:
        """The target as text, where it is one column and something needs it so."""
        targets = self.main.targets
        if targets is None or len(targets.names) > 1:
            return None
        is_needed = not targets.numeric or self.options.ignore_label or self.options.class_weight
        return Field.text(targets.columns[0]) if is_needed else None

    def fields(self, file: int) -> list[Field]:
        """Return all that is to be read from one file."""
        texts = [*self.shown_id, *self.groups, *filter(None, self.totals)]
        texts += [column for own in (self.join.columns if self.join else ()) for column in own]
        texts += [
            column for witness in self.witnesses for column in (witness.first, witness.second)
        ]
        wanted = [
            f for reading in self.readings.values() for f in (reading.predictions, reading.targets)
        ]
        wanted += [
            self.label,
            Field.numbers(self.weight) if self.weight else None,
            *map(Field.text, texts),
        ]
        wanted += [field for pair in self.repeated_targets for field in pair]
        own = set(self.heads[file].columns)
        return [field for field in dict.fromkeys(wanted) if field and field.columns[0] in own]


def make_plan(
    heads: Sequence[Head],
    models: int,
    kinds: Collection[Kind],
    options: ReadOptions,
    has_targets: bool = True,
) -> Plan:
    for head in heads:
        if not head.rows:
            raise InputError("there are no rows of data.", "", Place(head.file))
    target_head = heads[-1] if len(heads) > models else heads[0]
    chosen = [
        select(head, names, option) if names else []
        for head, names, option in (
            (heads[0], options.pred, "--pred"),
            (
                heads[models - 1],
                options.pred_b or options.pred,
                "--pred-b" if options.pred_b else "--pred",
            ),
            (target_head, options.target, "--target"),
        )
    ]
    searched = list(dict.fromkeys([target_head, *heads]))
    weight = select_one(searched, options.weight, "--weight") if options.weight else None
    groups = tuple(dict.fromkeys(select_one(searched, name, "--by") for name in options.by))
    taken = {*(column for own in chosen for column in own), *filter(None, [weight])}
    ids = id_rules.chosen_ids(heads, options.id) if options.id else None
    if ids is None and len(heads) > 1:
        ids = id_rules.infer_ids(heads, taken)
    spoken_for = taken | {column for own in (ids.columns if ids else ()) for column in own}

    def side(head: Head, own: list[Column]) -> Side:
        free = [c for c in head.data if c not in spoken_for and not is_id_name(c.name)]
        return _without_groups(Side(head, free, own), options, head is target_head)

    notes: list[Note] = []
    targets = side(target_head, chosen[2]) if has_targets else None
    with np.errstate(all="ignore"):
        readings = {
            (model, kind): find_reading(
                kind, side(heads[model], chosen[model]), targets, options, notes
            )
            for model in range(models)
            for kind in kinds
        }
    _refuse_idle_options(readings.values(), options, ids if len(heads) > 1 else None)

    repeated = _repeated_targets(readings, heads[1]) if len(heads) == models == 2 else []
    fields = [f for reading in readings.values() for f in (reading.predictions, reading.targets)]
    used = {
        column
        for field in (*fields, *(pair[1] for pair in repeated))
        if field
        for column in field.columns
    }
    join = ids if len(heads) > 1 and not options.by_order else None
    own_ids = ids.columns if ids else [id_rules.own_id(head, used) for head in heads]
    return Plan(
        heads=tuple(heads),
        target_file=heads.index(target_head),
        options=options,
        readings=readings,
        join=join,
        witnesses=() if join or options.by_order else tuple(id_rules.find_witnesses(heads, used)),
        repeated_targets=tuple(repeated),
        totals=tuple(
            id_rules.totals_column(h, own, used) for h, own in zip(heads, own_ids, strict=True)
        ),
        shown_id=next(filter(None, own_ids), ()),
        weight=weight,
        groups=groups,
        notes=tuple(dict.fromkeys(notes)),
    )


def _without_groups(side: Side, options: ReadOptions, holds_targets: bool) -> Side:
    """A column that groups or weighs rows plays no other role, except perhaps the target's."""
    names = [name for name in (*options.by, options.weight) if name and not name.startswith("@")]
    groups = [column for name in names for column in matching(side.head, name)]
    rest = side.without(groups)
    if holds_targets and (not rest.free or with_usual_name(groups, TARGETS)):
        return side.without([c for c in groups if rest.free and not with_usual_name([c], TARGETS)])
    return rest if rest.free else side


def _refuse_idle_options(
    readings: Collection[Reading], options: ReadOptions, ids: Ids | None
) -> None:
    if options.subset and ids is None:
        raise InputError("--subset needs two files that share an id.", "Name it with --id.")
    if options.normalize and not any(isinstance(r, Scores) and r.normalize for r in readings):
        raise InputError(
            "--normalize has nothing to rescale here.",
            "It is for several columns of class probabilities, under a loss such as cross-entropy.",
        )


def _repeated_targets(
    readings: Mapping[ReadingKey, Reading], second: Head
) -> list[tuple[Field, Field]]:
    """Find the first model's target columns again in the second model's file."""
    predictions = {
        column for reading in readings.values() for column in reading.predictions.columns
    }
    pairs = []
    for targets in dict.fromkeys(reading.targets for reading in readings.values()):
        twins = [matching(second, column.option) for column in targets.columns] if targets else []
        if targets and all(twin and twin[0] not in predictions for twin in twins):
            pairs.append((targets, Field(tuple(twin[0] for twin in twins), targets.numeric)))
    return pairs
