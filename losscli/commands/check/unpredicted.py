"""Rows that lack a prediction. They may be the ones that the model failed on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from losscli.commands.check.gates import Gate, gate_of
from losscli.core.errors import Fault, InputError, counted, listed, quoted
from losscli.core.inputs import Mask
from losscli.core.names import label_key
from losscli.rows.groupings import NO_KEY, Grouping, Key
from losscli.scoring.job import Job
from losscli.scoring.plan import Plan
from losscli.scoring.run import Run
from losscli.scoring.tally import Keys
from losscli.tables.block import SEPARATOR, Block, Field
from losscli.tasks.base import by_label

_PREDICT_EVERY_ROW = "Predict every row: those that are left out may be where the model fails."


def unpredicted_gates(run: Run, scored: Sequence[Keys]) -> Iterator[Gate]:
    """Fail a run that left out a whole group, or rows that only the old model predicted.

    `scored` has the keys that were scored under each --by, where --subset may leave some out.
    """
    lost = list(run.lost_groups)
    for grouping, keys in zip(run.job.plan.groups, scored, strict=False):
        lost += [key for key in _left_out_by_subset(run.job, grouping, keys) if key not in lost]
    if lost:
        detail = f"no row of {listed(map(quoted, lost))} has a prediction to score"
        yield gate_of("groups lost", len(lost), 0, 1, detail)
    if run.unpredicted:
        detail = f"the new model lacks {counted(run.unpredicted, 'prediction')} that the old has"
        yield gate_of("rows unpredicted", run.unpredicted, 0, 1, detail)


def _left_out_by_subset(job: Job, grouping: Grouping, scored: Keys) -> list[str]:
    """Read the targets again, and return the groups that have some but were not scored."""
    plan = job.plan
    parts = grouping.parts or ((Key(plan.label.columns[0]),) if plan.label else ())
    if not parts or not all(part.column in plan.target_head.columns for part in parts):
        return []  # the groups are the model's to give
    grouping = replace(grouping, parts=parts)
    targets = plan.label or (None if plan.has_positions else plan.main.targets)
    fields = dict.fromkeys([*(part.field for part in parts), *filter(None, [targets])])
    table = plan.matching.rows_in_use(job.tables)[plan.matching.target_file]
    keys: set[str] = set()
    for block in table.blocks(list(fields)):
        rows = block.take(np.flatnonzero(_has_target(plan, block, targets))) if targets else block
        keys.update(grouping.keys(rows, lambda _, texts: texts).unique().to_pylist())

    def meaning(key: str) -> tuple[str, ...]:
        """Let the spellings of one class, as `1` and `1.0`, be one group, as scoring does."""
        texts = zip(parts, key.split(SEPARATOR, len(parts) - 1), strict=True)
        return tuple(label_key(text) if part.field == plan.label else text for part, text in texts)

    known = set(map(meaning, scored.texts.to_pylist()))
    return sorted(grouping.shown(key) or NO_KEY for key in keys if meaning(key) not in known)


def _has_target(plan: Plan, block: Block, targets: Field) -> Mask:
    """Tell which rows have a target that is neither missing nor ignored."""
    if targets.numeric:
        return np.asarray(~np.isnan(block[targets]).any(axis=1))
    ignored = set(map(label_key, plan.options.ignore_label))

    def counts(label: str) -> bool:
        spellings = filter(None, (label, plan.main.class_of(label)))
        return not plan.main.is_missing(label) and ignored.isdisjoint(map(label_key, spellings))

    return by_label(block[targets], counts)


@contextmanager
def without_leaving_out(plan: Plan | None = None) -> Iterator[None]:
    """Keep any refusal within from advising to leave out rows that lack a prediction.

    Only a `plan` can show that a missing value is a target or a weight, whose row may be dropped.
    """
    try:
        yield
    except InputError as error:
        is_missing = error.code == Fault.MISSING_VALUE.value
        if is_missing and plan and _is_of_the_test_set(error, plan):
            raise
        kept = [fix for fix in error.fixes if not ("--subset" in fix or "--drop-missing" in fix)]
        if len(kept) < len(error.fixes) or (is_missing and plan):
            error.hint = _PREDICT_EVERY_ROW
            if is_missing:
                error.hint += " If it did, --fill-missing VALUE counts those rows."
            error.offer(kept)
        raise


def _is_of_the_test_set(error: InputError, plan: Plan) -> bool:
    """Tell whether an error is in a column of targets or weights."""
    if error.place is None:
        return False
    tasks, title = plan.tasks.values(), error.place.column
    given = [column for task in tasks if task.targets for column in task.targets.columns]
    if plan.weight:
        given.append(plan.weight)
    predicted = {c.title for task in tasks for field in task.predicted for c in field.columns}
    # A shard's errors have its own name, so the file counts only where the title cannot tell.
    return any(
        column.title == title and (title not in predicted or column.file == error.place.file)
        for column in given
    )
