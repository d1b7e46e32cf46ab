"""Make a plan from the files' first rows and the request."""

import operator
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault, InputError, Place
from losscli.core.kinds import Kind
from losscli.core.names import label_key
from losscli.core.notes import Note, Remark
from losscli.losses.measure import Measure
from losscli.losses.sample_loss import SampleLoss
from losscli.roles.evidence import Evidence
from losscli.roles.targets import find_targets
from losscli.rows.groupings import Grouping
from losscli.scoring.files import Files, FirstRows, keeping_places
from losscli.scoring.plan import LossKey, Plan, source_of
from losscli.scoring.request import Request
from losscli.scoring.row_checks import matching_of, poolings_of
from losscli.scoring.uncertainty.relations import relations_of
from losscli.tables.block import Field
from losscli.tables.head import Head
from losscli.tables.late import with_late_rows
from losscli.tables.selection import select_among
from losscli.tables.table import Table
from losscli.tasks.base import Task
from losscli.tasks.matching import Query, task_for


def plan_tables(tables: Sequence[Table], request: Request) -> tuple[list[Table], Plan]:
    """Plan from the first rows and, unless those leave no doubt, from what columns begin later."""
    first_rows, plan = None, None
    with suppress(InputError):  # to be raised again, unless the later rows mend it
        first_rows = FirstRows(tables, request)
        plan = _plan(first_rows.heads, first_rows)
    if plan is None or not _is_settled(plan):
        whole = [table.with_keys(table.later_keys()) for table in tables]
        has_new_keys = any(map(operator.is_not, whole, tables))
        rows = FirstRows(whole, request) if first_rows is None or has_new_keys else first_rows
        heads = list(map(with_late_rows, rows.views))
        if plan is None or has_new_keys or heads != rows.heads:
            tables, plan = whole, _plan(heads, rows)
    return keeping_places(tables, plan.matching.join), plan


def _is_settled(plan: Plan) -> bool:
    return all(role.is_settled for task in plan.distinct_tasks.values() for role in task.roles)


@np.errstate(all="ignore")
def _plan(heads: Sequence[Head], rows: FirstRows) -> Plan:
    request, options = rows.request, rows.request.options
    files = Files(heads, rows)
    if options.ignore_label and request.has_targets and not any(map(_has_positions, heads)):
        kind = request.measures[0].loss.kind if request.measures else kinds.LABELS
        files = Files(_without_ignored_rows(files, kind), rows)
    notes: list[Note] = []
    measures = request.measures or [_default_measure(files, request, notes)]
    if options.per or any(isinstance(measure.loss, SampleLoss) for measure in measures):
        from losscli.scoring.samples.plan import require_suitable

        require_suitable(measures, request, heads[0])
    asked = replace(options, compares_models=len(request.models) > 1)
    tasks = _tasks(files, replace(request, measures=measures, options=asked), notes)
    settled = [_settled(measure, i, tasks, request, notes) for i, measure in enumerate(measures)]
    return Plan(
        matching=matching_of(files, rows.sieves, list(tasks.values())),
        options=options,
        models=request.models,
        measures=settled,
        tasks=tasks,
        weight=files.weight,
        groups=tuple(_by_class(grouping, tasks[0, 0]) for grouping in files.groups),
        relations=relations_of(files, list(tasks.values())) if request.has_intervals else (),
        shown=select_among(files.searched, options.show or (), "--show"),
        notes=tuple(dict.fromkeys(notes)),
        per=files.per,
        poolings=poolings_of(files, rows.sieves, list(tasks.values())),
    )


def _has_positions(head: Head) -> bool:
    return any(column.shape or column.name == "token_logprobs" for column in head.columns)


def _without_ignored_rows(files: Files, kind: Kind) -> list[Head]:
    """Drop the rows that --ignore-label names: often padding, which says nothing of the others."""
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


def _default_measure(files: Files, request: Request, notes: list[Note]) -> Measure:
    """Return the loss that suits the first model, unless the files leave it unclear for any."""
    from losscli.tasks.defaults import OF_NUMBERS, SUBJECTS, default_loss

    def query_for(model: int, spec: str) -> Query:
        [measure] = Measure.each_of([spec])
        return Query(files.evidence(model, measure.loss.kind), measure, request.options)

    spec = default_loss(partial(query_for, 0))
    if spec != OF_NUMBERS:  # one model's probabilities may stand beside another's logits
        for model in range(1, len(request.models)):
            default_loss(partial(query_for, model))
    [measure] = Measure.each_of([spec])
    subject = SUBJECTS.get(spec, measure.loss.kind.description)
    message = f"Used {measure.label}, the default for {subject}. See --loss."
    notes.append(Remark.DEFAULT_LOSS(message))
    return measure


def _tasks(files: Files, request: Request, notes: list[Note]) -> dict[LossKey, Task]:
    """Find how each model is read for each measure."""
    tasks: dict[LossKey, Task] = {}
    for model, (number, measure) in product(
        range(len(request.models)), enumerate(request.measures)
    ):
        evidence = files.evidence(model, measure.loss.kind)
        if model:
            evidence = _for_later_model(evidence, tasks[0, number])
        query = Query(
            evidence, measure, request.options, request.measures, request.has_targets, notes
        )
        task = task_for(query)
        if model:
            task.require_like(tasks[0, number])
        earlier = (tasks[model, each] for each in range(number))
        tasks[model, number] = next((each for each in earlier if each == task), task)
    if len({task.has_positions for task in tasks.values()}) > 1:
        raise Fault.BAD_LOSS("these losses read different columns.", "Score them one at a time.")
    return tasks


def _for_later_model(evidence: Evidence, first: Task) -> Evidence:
    """Give a later model the first one's targets. Its file may repeat the first one's layout."""
    own, targets = evidence.predictions, evidence.targets
    true = first.targets.columns if first.targets else ()
    if first.predictions.columns[0] not in targets.head.columns:
        return replace(evidence, earlier=true)
    rest = targets.without(column for each in first.predicted for column in each.columns)
    twins = own.twins(true)
    may_be_copies = not any(twin.has_fractions and not twins[twin].has_fractions for twin in twins)
    if len(twins) == len(true) and may_be_copies:
        # The twins are the predictions, unless other columns could be. Reading checks them.
        others = own.without([*twins, *own.twins(rest.columns)])
        candidates = others.numeric if first.predictions.numeric else others.columns
        if len(Field.numbers(*candidates).names) >= len(twins):
            evidence = replace(evidence, reserved={*evidence.reserved, *twins})
    return replace(evidence, targets=replace(rest, chosen=true))


def _settled(
    measure: Measure,
    number: int,
    tasks: Mapping[LossKey, Task],
    request: Request,
    notes: list[Note],
) -> Measure:
    """Let each model's columns settle a loss's parameters. They must come out the same for all."""
    models, first = request.models, tasks[0, number]
    losses = []
    for model in range(len(models)):
        task = tasks[model, number]
        place = Place(source_of(task, models, model))
        try:
            losses.append(task.settled(measure, notes))
        except InputError as error:
            error.place = error.place or (place if len(models) > 1 else None)
            raise
        takes_every_level = losses[-1].kind == kinds.QUANTILES and not losses[-1].params
        if losses[-1].params != losses[0].params or (
            takes_every_level and task.names != first.names
        ):
            hint = "Name the same levels of each with --pred"
            for parameter in measure.loss.params:
                hint += (
                    f" or, if one level suits all, write it as {measure.loss.name}:{parameter}=..."
                )
            other = source_of(first, models, 0)
            raise Fault.WRONG_SHAPE(
                f"it holds {task.read_as}, but {other} holds {first.read_as}.",
                hint if hint.endswith(".") else f"{hint}.",
                place,
            )
    return replace(measure, loss=next((x for x in losses if x is not measure.loss), measure.loss))


def _by_class(grouping: Grouping, task: Task) -> Grouping:
    """Turn --by on targets that are several to a row into a grouping of the positions."""
    targets = task.targets.columns if task.targets and task.has_positions else ()
    if not any(part.column in targets or part.column.shape for part in grouping.parts):
        return grouping
    if len(grouping.parts) > 1 or grouping.parts[0].column not in targets:
        raise Fault.BAD_OPTION(
            f"{grouping.title} has several values a row, so --by can only take the targets, alone."
        )
    return replace(grouping, parts=())
