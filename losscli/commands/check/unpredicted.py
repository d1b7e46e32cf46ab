"""Rows that lack a prediction. They may be the ones that the model failed on."""

from collections.abc import Iterator
from contextlib import contextmanager

from losscli.commands.check.gates import Gate, gate_of
from losscli.core.errors import Fault, InputError, counted, listed, quoted
from losscli.scoring.plan import Plan
from losscli.scoring.run import Run

_PREDICT_EVERY_ROW = "Predict every row: those that are left out may be where the model fails."


def unpredicted_gates(run: Run) -> Iterator[Gate]:
    """Fail a run that dropped a whole group, or rows that only the old model predicted."""
    if run.lost_groups:
        detail = f"no row of {listed(map(quoted, run.lost_groups))} has a prediction to score"
        yield gate_of("groups lost", len(run.lost_groups), 0, 1, detail)
    if run.unpredicted:
        detail = f"the new model lacks {counted(run.unpredicted, 'prediction')} that the old has"
        yield gate_of("rows unpredicted", run.unpredicted, 0, 1, detail)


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
