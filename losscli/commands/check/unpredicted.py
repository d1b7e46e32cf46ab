"""Rows that lack a prediction. They may be the ones that the model failed on."""

from collections.abc import Iterator
from contextlib import contextmanager

from losscli.core.errors import Fault, InputError
from losscli.scoring.plan import Plan

_PREDICT_EVERY_ROW = "Predict every row: those that are left out may be where the model fails."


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
