"""`--against`: hold a model to the old one on the same rows, in all and in each group."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from losscli.commands.check.gates import Gate, Tolerance, gate_of, passes
from losscli.commands.common.parts import Group, group_name
from losscli.commands.compare import Compared, LossContrast
from losscli.core.errors import Fault, Place, counted, listed, quoted
from losscli.losses.base import Loss
from losscli.output.report import optional
from losscli.scoring.job import Job
from losscli.scoring.run import Run
from losscli.stats.paired import ALPHA, holm
from losscli.tables.folders import are_same_files

NEW, OLD = 0, 1  # the new model stays first, so that rows are numbered as in its file
# Without a tolerance, a model that is worse by more than this share fails, significant or not.
LARGEST_UNPROVEN_SHARE = 0.05
_WHERE = "To see where, run losscli diagnose with the same --against"
DEFAULT_MIN_ROWS = 10  # on fewer, a t-test of skewed losses means little


@dataclass(frozen=True, slots=True)
class GroupChange(Group):
    """A group's value beside the old model's. `p` is one-sided, and None where there is no test.

    In a gate, `p` has Holm's correction.
    """

    old: float | None
    p: float | None

    @property
    def has_lost_its_score(self) -> bool:
        """Whether only the old model has one, as a constant prediction has no correlation."""
        return self.value is None and self.old is not None


def require_two_models(job: Job) -> None:
    """Refuse a file against itself, which no change to the model could fail."""

    def columns_of(model: int) -> set[int]:
        tasks = (task for key, task in job.plan.tasks.items() if key[0] == model)
        return {c.position for task in tasks for field in task.predicted for c in field.columns}

    new, old = (job.request.models[model].source for model in (NEW, OLD))
    if _is_same_source(new, old) and columns_of(NEW) == columns_of(OLD):
        raise Fault.BAD_GATE(
            "--against names the predictions themselves, so its gate could never fail.",
            "Give the old model's file or, if this one holds both, name its columns with --pred-b.",
            Place(job.plan.head_of(OLD).file),
        )


def _is_same_source(first: Any, second: Any) -> bool:
    if not (isinstance(first, str | os.PathLike) and isinstance(second, str | os.PathLike)):
        return first is second
    return are_same_files(os.fspath(first), os.fspath(second))


def overall_gate(contrast: LossContrast, loss: Loss, tolerance: Tolerance | None) -> Gate:
    """Fail a model that is beyond the tolerance or, without one, significantly or much worse."""
    old, new = contrast.a, contrast.b
    assert old is not None and new is not None  # a run without weight was refused  # noqa: PT018
    sign = -1 if contrast.higher_is_better else 1
    limit = tolerance.limit(old, sign) if tolerance else old
    gate = gate_of(f"{contrast.label} against", new, limit, sign, regressed=contrast.regressed)
    if math.isinf(old) or math.isinf(new):
        return replace(gate, detail="a loss is infinite")
    detail = f"was {old:.6g}"
    if contrast.interval:
        detail += "; 95% CI of the change {:+.3g} to {:+.3g}".format(*contrast.interval)
    elif not (tolerance or contrast.is_score):
        problem = "--against cannot judge: an interval needs at least 2 rows, and 2 clusters."
        raise Fault.BAD_GATE(problem, "Say how much worse may pass with --tolerance.")
    if gate.passed:
        return replace(gate, detail=detail)
    if tolerance or contrast.verdict == "worse":
        return replace(gate, detail=f"{detail}. {_WHERE}")
    # A share of errors is judged as the accuracy, so that the two spellings get one verdict.
    is_error_rate = loss.counts_errors and not loss.higher_is_better
    size, of_what = (1 - old, " in accuracy") if is_error_rate else (abs(old), "")
    share = f"{LARGEST_UNPROVEN_SHARE:.0%}{of_what}"
    if passes(new, old + sign * LARGEST_UNPROVEN_SHARE * size, sign):
        detail += f". It is not significantly worse, and is within {share}"
        return replace(gate, passed=True, detail=detail, regressed=())
    detail += (
        f". It is worse by more than {share}, though that may be noise. "
        f"Say how much worse may pass with --tolerance. {_WHERE}"
    )
    return replace(gate, detail=detail)


@np.errstate(all="ignore")
def group_changes(
    run: Run, compared: Compared, contrast: LossContrast, tolerance: Tolerance
) -> list[GroupChange]:
    """Test each group of each --by against its own old value plus the tolerance."""
    plan, sign = run.job.plan, -1 if contrast.higher_is_better else 1
    changes = []
    each_by = zip(plan.groups, compared.pairs[1:], contrast.gaps[1:], strict=True)
    for grouping, grouped, gap in each_by:
        old, new = gap.a, gap.b
        limits = np.array([tolerance.limit(value, sign) for value in old.tolist()])
        p = gap.p_worse_than(limits, sign)
        for i, key, rows in grouped.arranged(grouping, sign * (new - old), plan.options):
            figures = (optional(each[i]) for each in (new, old, p))
            changes.append(GroupChange(grouping.option, key, rows, *figures))
    return changes


def groups_gate(label: str, changes: Sequence[GroupChange], min_rows: int) -> Gate | None:
    """Count the groups that are significantly beyond their limits, or have lost their score.

    Return None if no group can be judged.
    """
    large = [each for each in changes if each.rows >= min_rows]
    tested = [each for each in large if each.p is not None]
    lost = [each for each in large if each.has_lost_its_score]
    if not (tested or lost):
        return None
    adjusted = holm(np.array([each.p for each in tested]))
    worse = [replace(tested[i], p=float(adjusted[i])) for i in np.flatnonzero(adjusted < ALPHA / 2)]
    failed = (*lost, *worse)
    detail = f"{len(worse):,} of {counted(len(tested), 'group')} significantly worse than allowed"
    if lost:
        detail += f"; only the old model has this score in {listed(map(_named, lost))}"
    skipped = unjudged(changes, min_rows)
    if skipped:
        detail += f"; {skipped}"
    return gate_of(f"{label} worse groups", len(failed), 0, 1, detail, figure=label, groups=failed)


def unjudged(changes: Sequence[GroupChange], min_rows: int) -> str:
    """Name the groups that are not judged, and say why."""
    small = [each for each in changes if each.rows < min_rows]
    untested = [each for each in changes if each.rows >= min_rows and each.p is None]
    untested = [each for each in untested if not each.has_lost_its_score]
    reasons = {f"for having under {min_rows:,} rows": small, "for want of an interval": untested}
    return "; ".join(
        f"not judged {reason}: {listed(map(_named, groups))}"
        for reason, groups in reasons.items()
        if groups
    )


def _named(group: Group) -> str:
    return quoted(group_name(group.key))
