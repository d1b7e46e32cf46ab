"""Once every role is known, decide what the spare columns can show about the rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from losscli.core.names import MODELS, TARGETS, is_id_name, usual_form
from losscli.roles.words import MEASUREMENTS, METRICS, name_of
from losscli.rows.cross_checks import CrossCheck, Rule, copies_of, find_cross_checks
from losscli.rows.ids import own_id
from losscli.rows.matching import Matching
from losscli.rows.repeats import Identity
from losscli.rows.summaries.fields import SummaryTest
from losscli.scoring.files import Files
from losscli.tables.block import Field
from losscli.tables.filtered import Sieve
from losscli.tables.head import Column, Head
from losscli.tables.selection import matching, with_usual_name
from losscli.tasks.base import Task

if TYPE_CHECKING:
    from losscli.scoring.pooling import Pooling

_DOCUMENTS = frozenset({"doc", "docid", "docno", "document", "item", "pid"})
_ROUNDING = 1e-3  # of a number, that a copy of it may have lost


def matching_of(files: Files, sieves: tuple[Sieve, ...], tasks: Sequence[Task]) -> Matching:
    """Decide what identifies a row, and which columns show that rows are paired rightly."""
    heads = files.heads
    later = () if files.target_file else heads[1:]
    repeated = [pair for head in later for pair in _repeated_targets(tasks, head)]
    used = {column for task in tasks for column in (*task.spoken_for, *task.incidental)}
    used |= {column for _, twin in repeated for column in twin.columns}
    ids = files.ids.columns if files.ids else [own_id(head, used) for head in heads]
    scored = list(dict.fromkeys(each for task in tasks for each in (*task.predicted, task.targets)))
    conditions = [each for sieve in sieves for each in sieve.conditions]
    return Matching(
        heads=tuple(heads),
        target_file=files.target_file,
        options=files.options,
        join=files.join,
        identity=_identity(files, tasks, ids[0], used),
        shown_id=next(filter(None, ids), ()),
        cross_checks=tuple(_cross_checks(files, tasks, used)),
        repeated_targets=tuple(repeated),
        summary_tests=tuple(
            SummaryTest.of(head, own, list(filter(None, scored)), conditions)
            for head, own in zip(heads, ids, strict=True)
        ),
        sieves=sieves,
        group_keys=tuple(files.group_keys),
    )


def poolings_of(
    files: Files, sieves: Sequence[Sieve], tasks: Sequence[Task]
) -> tuple["Pooling", ...]:
    """Return a check for each column that may name several models, unless an option reads it."""
    heads = files.heads[: files.target_file or None]
    used = {c for task in tasks for each in task.fields for c in each.columns}
    chosen = [each.column for sieve in sieves for each in sieve.conditions if each.operator == "="]
    # A sample must lie in one group, so --per with --by on the models is refused in its own way.
    keys = [part.column for each in filter(None, [*files.groups, files.per]) for part in each.parts]
    if any(usual_form(column.name) in MODELS for column in (*chosen, *keys)):
        return ()
    found = [
        (head, column)
        for head in heads
        for column in (*head.data, *head.folders)
        if usual_form(column.name) in MODELS and column not in used
        if not (column.has_fractions or column.parts or column.shape or column.is_unread)
    ]
    if not found or files.options.shows_positions:  # one row is explained
        return ()
    from losscli.scoring.pooling import Pooling

    targets = tasks[0].targets.columns if tasks[0].targets else ()
    target = next((column for column in targets if not (column.parts or column.shape)), None)
    every = (
        Pooling.of(column, [c for c in head.data if c not in used], target, files.per)
        for head, column in found
    )
    return tuple(filter(None, every))


def _identity(
    files: Files, tasks: Sequence[Task], ids: Sequence[Column], used: Collection[Column]
) -> Identity | None:
    """Return what no two rows may share, where one file holds everything."""
    [head, *others], options = files.heads, files.options
    if others or options.repeat_ids or tasks[0].repeats_targets:
        return None
    if files.per:
        samples = [part.column for part in files.per.parts]
        return _identity_in_samples(head, samples, tasks[0]) if tasks[0].has_distinct_rows else None
    # A row that was scored again takes another time, and may be right where it was wrong.
    spare = [
        column
        for column in (*head.data, *head.folders)
        if column not in used
        if column.holds_dates or not name_of(column.name).words & (MEASUREMENTS | METRICS)
    ]
    return Identity.of(
        head,
        ids,
        is_stated=bool(options.id),
        is_grouped=any(column in files.group_keys for column in ids),
        targets=list(filter(None, [tasks[0].targets])),
        predictions=list(dict.fromkeys(each for task in tasks for each in task.predicted)),
        spare=spare,
    )


def _identity_in_samples(head: Head, samples: Sequence[Column], task: Task) -> Identity | None:
    """Return what no two rows may share, if a column such as `doc_id` names a sample's rows."""
    spare = [c for c in (*head.data, *head.folders) if c not in (*samples, *task.spoken_for)]
    ids = [c for c in spare if is_id_name(c.name) or usual_form(c.name) in _DOCUMENTS]
    others = [c for c in spare if not (c in ids or c.is_unread or c.shape or c.parts)]
    values = tuple(filter(None, [task.targets, task.predictions]))
    return Identity((*samples, *ids), values, tuple(others), may_name_rows=True) if ids else None


def _cross_checks(
    files: Files, tasks: Sequence[Task], used: Collection[Column]
) -> list[CrossCheck]:
    heads, options, join = files.heads, files.options, files.join
    if options.by_order:
        return []
    models = heads[: files.target_file or None]
    checks = find_cross_checks(heads, used, join)
    if options.repeat_ids and join:  # the models then pair by their order
        checks += find_cross_checks(models, used, None)
    checks = [check for check in checks if not _is_of_outputs(check, models)]
    targets = [t.targets.columns[0] for t in tasks if t.targets and len(t.targets.names) == 1]
    if targets and not (options.id and options.target):
        checks += copies_of(targets[0], heads, used, lambda c: any(t.decides(c) for t in tasks))
    return checks


def _is_of_outputs(check: CrossCheck, models: Sequence[Head]) -> bool:
    """Tell two models' own fractions, such as a confidence or a latency, from a time or a feature.

    A time rises, and a feature has mostly the same values in both files.
    """
    pair = check.first, check.second
    are_of_models = all(any(column in head.columns for head in models) for column in pair)
    if check.rule is not Rule.ROUNDED or not are_of_models:
        return False
    name = name_of(check.first.name)
    if name.says_score or name.says_prediction or name.words & METRICS:
        return True
    first, second = (column.numbers[:, 0] for column in pair)
    rises = any((np.diff(numbers) >= 0).all() for numbers in (first, second))
    rows = min(len(first), len(second))
    first, second = first[:rows], second[:rows]
    mostly_agree = 2 * np.isclose(first, second, rtol=_ROUNDING).sum() > rows
    is_shuffled = np.allclose(np.sort(first), np.sort(second), rtol=_ROUNDING)
    return not (rises or mostly_agree or is_shuffled)


def _repeated_targets(tasks: Sequence[Task], later: Head) -> list[tuple[Field, Field]]:
    """Find the first model's targets again in a later model's file."""
    predictions = {column for task in tasks for each in task.predicted for column in each.columns}
    usual = with_usual_name(later.data, TARGETS)
    pairs = []
    for targets in filter(None, dict.fromkeys(task.targets for task in tasks)):
        twins = [matching(later, column.option) for column in targets.columns]
        if twins == [[]] and len(usual) == 1:
            twins = [usual]
        if all(twin and twin[0] not in predictions for twin in twins):
            pairs.append((targets, replace(targets, columns=tuple(twin[0] for twin in twins))))
    return pairs
