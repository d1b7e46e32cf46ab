"""Make a plan from the files' first rows, the options and the losses' input kinds."""

from collections.abc import Collection, Sequence

import numpy as np

from losscli.core.errors import Fault, Note, Place
from losscli.core.inputs import Kind
from losscli.core.names import TARGETS, is_id_name
from losscli.infer.columns import Side
from losscli.infer.cross_checks import find_cross_checks, totals_column
from losscli.infer.ids import Ids, chosen_ids, infer_ids, own_id
from losscli.infer.models import left_for_second, repeated_targets, require_same_task
from losscli.infer.options import Model, ReadOptions
from losscli.infer.plan import Plan
from losscli.infer.reading import find_reading
from losscli.infer.readings import Reading, Scores
from losscli.infer.selection import select, select_one, with_usual_name
from losscli.tables.head import Column, Head


@np.errstate(all="ignore")
def make_plan(
    heads: Sequence[Head],
    every: Sequence[Model],
    kinds: Collection[Kind],
    options: ReadOptions,
    has_targets: bool = True,
) -> Plan:
    models, kinds = len(every), [kind for kind in Kind if kind in kinds]
    if empty := [head for head in heads if not head.rows]:
        raise Fault.NO_ROWS("there are no rows of data.", "", Place(empty[0].file))
    target_file = len(heads) - 1 if len(heads) > models else 0
    searched = list(dict.fromkeys([heads[target_file], *heads]))
    weight = select_one(searched, options.weight, "--weight") if options.weight else None
    groups = tuple(dict.fromkeys(select_one(searched, name, "--by") for name in options.by))
    ids, sides, targets = _sides(
        heads, every, target_file, [*groups, *filter(None, [weight])], options
    )

    notes: list[Note] = []
    readings = {
        (0, kind): find_reading(kind, sides[0], targets if has_targets else None, options, notes)
        for kind in kinds
    }
    for kind in kinds if models == 2 else ():
        rest = left_for_second(readings[0, kind], sides[1], targets)
        readings[1, kind] = find_reading(kind, *rest, options, notes)
    join = ids if len(heads) > 1 and not options.by_order else None
    _refuse_idle_options(readings.values(), options, join)
    for kind in kinds if models == 2 else ():
        require_same_task(readings[0, kind], readings[1, kind])
    repeated = repeated_targets(readings.values(), heads[1]) if len(heads) == models == 2 else []

    fields = [field for reading in readings.values() for field in reading.fields]
    used = {
        column for field in (*fields, *(pair[1] for pair in repeated)) for column in field.columns
    }
    own_ids = ids.columns if ids else [own_id(head, used) for head in heads]
    labels = [
        r.targets.columns[0] for r in readings.values() if r.targets and len(r.targets.names) == 1
    ]
    return Plan(
        heads=tuple(heads),
        target_file=target_file,
        options=options,
        readings=readings,
        join=join,
        cross_checks=() if options.by_order else find_cross_checks(heads, used, join, labels[:1]),
        repeated_targets=tuple(repeated),
        totals=tuple(totals_column(h, own, used) for h, own in zip(heads, own_ids, strict=True)),
        shown_id=next(filter(None, own_ids), ()),
        weight=weight,
        groups=groups,
        notes=tuple(dict.fromkeys(notes)),
    )


def _sides(
    heads: Sequence[Head],
    models: Sequence[Model],
    target_file: int,
    extras: Sequence[Column],
    options: ReadOptions,
) -> tuple[Ids | None, list[Side], Side]:
    """Return the ids, and what is chosen or still free for each model and for the targets."""
    asked = [
        (
            head,
            model.columns or options.pred,
            "--pred" if options.pred and not model.columns else model.option,
        )
        for head, model in zip(heads, models, strict=False)
    ]
    asked.append((heads[target_file], options.target, "--target"))
    chosen = [select(head, names, option) if names else [] for head, names, option in asked]
    taken = {column for own in chosen for column in own}
    ids = chosen_ids(heads, options.id) if options.id else None
    if ids is None and len(heads) > 1:
        ids = infer_ids(heads, taken)
    taken |= {column for own in (ids.columns if ids else ()) for column in own}
    sides = [
        Side(head, [c for c in head.data if c not in taken and not is_id_name(c.name)], own, option)
        for (head, _, option), own in zip(asked, chosen, strict=True)
    ]
    *sides, targets = (_without_extras(s, extras, s.head is heads[target_file]) for s in sides)
    return ids, sides, targets


def _without_extras(side: Side, extras: Sequence[Column], holds_targets: bool) -> Side:
    """A column that groups or weighs rows plays no other role, except perhaps the target's."""
    own = [*extras, *side.twins(extras)]
    targets = with_usual_name(own, TARGETS) if holds_targets else []
    rest = side.without([column for column in own if column not in targets])
    return rest if rest.free else side


def _refuse_idle_options(
    readings: Collection[Reading], options: ReadOptions, ids: Ids | None
) -> None:
    if options.subset and ids is None:
        raise Fault.BAD_OPTION("--subset needs two files that share an id.", "Name it with --id.")
    if options.normalize and not any(isinstance(r, Scores) and r.normalize for r in readings):
        raise Fault.BAD_OPTION(
            "--normalize has nothing to rescale here.",
            "It is for several columns of class probabilities, under a loss such as cross-entropy.",
        )
