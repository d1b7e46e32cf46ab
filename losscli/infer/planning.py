"""Make a plan from the files' first rows, the options and the losses' input kinds."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from losscli.core.errors import Fault, Note, Place
from losscli.core.inputs import Kind
from losscli.core.names import is_id_name, label_key
from losscli.infer.cross_checks import find_cross_checks, totals_column
from losscli.infer.evidence import Alignment, Candidates, Evidence
from losscli.infer.ids import Ids, chosen_ids, infer_ids, own_id
from losscli.infer.models import for_later_model, repeated_targets, require_same_task
from losscli.infer.options import Model, Names, ReadOptions
from losscli.infer.plan import Plan, ReadingKey
from losscli.infer.readings import Reading
from losscli.infer.roles import find_reading
from losscli.infer.selection import named, select, select_one
from losscli.infer.targets import find_targets
from losscli.infer.words import name_of
from losscli.tables.head import Column, Head


@np.errstate(all="ignore")
def make_plan(
    heads: Sequence[Head],
    models: Sequence[Model],
    kinds: Collection[Kind],
    options: ReadOptions,
    has_targets: bool = True,
) -> Plan:
    if empty := [head for head in heads if not head.rows]:
        raise Fault.NO_ROWS("there are no rows of data.", "", Place(empty[0].file))
    if options.ignore_label and has_targets:
        heads = _without_ignored_rows(_Files(heads, models, options), next(iter(kinds)))
    files = _Files(heads, models, options)
    notes: list[Note] = []
    readings: dict[ReadingKey, Reading] = {}
    for model, kind in product(range(len(models)), kinds):
        evidence = files.evidence(model, kind)
        evidence = for_later_model(evidence, readings[0, kind]) if model else evidence
        readings[model, kind] = find_reading(evidence, has_targets, notes)
        require_same_task(readings[0, kind], readings[model, kind])
    later = heads[1:] if len(heads) == len(models) else ()
    repeated = [pair for head in later for pair in repeated_targets(readings.values(), head)]
    fields = [field for reading in readings.values() for field in reading.fields]
    used = {column for field in (*fields, *(p[1] for p in repeated)) for column in field.columns}
    own_ids = files.ids.columns if files.ids else [own_id(head, used) for head in heads]
    labels = [
        r.targets.columns[0] for r in readings.values() if r.targets and len(r.targets.names) == 1
    ]
    checks = () if options.by_order else find_cross_checks(heads, used, files.join, labels[:1])
    return Plan(
        heads=tuple(heads),
        target_file=files.target_file,
        options=options,
        readings=readings,
        join=files.join,
        cross_checks=checks,
        repeated_targets=tuple(repeated),
        totals=tuple(totals_column(h, own, used) for h, own in zip(heads, own_ids, strict=True)),
        shown_id=next(filter(None, own_ids), ()),
        weight=files.weight,
        groups=files.groups,
        notes=tuple(dict.fromkeys(notes)),
    )


class _Files:
    """What is settled before any role: the columns that options name, and how rows pair."""

    def __init__(
        self, heads: Sequence[Head], models: Sequence[Model], options: ReadOptions
    ) -> None:
        self.heads, self.options = heads, options
        self.target_file = len(heads) - 1 if len(heads) > len(models) else 0
        searched = list(dict.fromkeys([heads[self.target_file], *heads]))
        self.weight = select_one(searched, options.weight, "--weight") if options.weight else None
        self.groups = tuple(dict.fromkeys(select_one(searched, by, "--by") for by in options.by))
        asked: list[tuple[Head, Names | None, str]] = [
            (head, options.pred, "--pred")
            if options.pred and not model.columns
            else (head, model.columns, model.option)
            for head, model in zip(heads, models, strict=False)
        ]
        asked.append((heads[self.target_file], options.target, "--target"))
        self._roles = [
            Candidates(head, head.data, tuple(select(head, names, option) if names else ()), option)
            for head, names, option in asked
        ]
        self._taken = {column for role in self._roles for column in role.chosen}
        self.ids: Ids | None = chosen_ids(heads, options.id) if options.id else None
        if self.ids is None and len(heads) > 1:
            self.ids = infer_ids(heads, self._taken)
        self._taken |= {column for own in (self.ids.columns if self.ids else ()) for column in own}
        self.join = self.ids if len(heads) > 1 and not options.by_order else None
        self.alignment = Alignment(heads, self.join)

    def evidence(self, model: int, kind: Kind) -> Evidence:
        def is_free(column: Column) -> bool:
            if column in self._taken or not is_id_name(column.name):
                return column not in self._taken
            name = name_of(column.name)  # `label_id` numbers a class, and not a row
            is_class = name.words & {"class", "label"} or name.says_prediction or name.says_truth
            return (
                kind is not Kind.VALUES
                and bool(is_class)
                and (len(column.cells) < 10 or not column.is_mostly_distinct)
            )

        roles = (self._roles[model], self._roles[-1])
        own, targets = (
            replace(role, columns=list(filter(is_free, role.columns))) for role in roles
        )
        read = [*self.groups, *filter(None, [self.weight])]
        twins = {twin for c in read for head in self.heads for twin in named(head.columns, c.name)}
        return Evidence(kind, self.options, self.alignment, own, targets, {*read, *twins})


def _without_ignored_rows(files: _Files, kind: Kind) -> list[Head]:
    """Such rows are often padding, whose scores say nothing about the others'."""
    target, *others = find_targets(files.evidence(0, kind)).columns
    if others:
        return list(files.heads)
    keys = set(map(label_key, files.options.ignore_label))
    is_ignored = np.array([label_key(cell) in keys for cell in target.cells])
    pairs = [files.alignment.rows(head.columns[0], target) for head in files.heads]
    return [
        head.without_rows(set(own[is_ignored[rows]].tolist()))
        for head, (own, rows) in zip(files.heads, pairs, strict=True)
    ]
