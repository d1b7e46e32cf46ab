"""The 95% interval of one model's own value."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from losscli.commands.common.contrasts import (
    interval_notes,
    require_groups_of_rows,
    require_weight,
    why_no_interval,
)
from losscli.core.inputs import Floats
from losscli.core.notes import Note, Remark
from losscli.losses import registry
from losscli.losses.base import Loss, Reduction
from losscli.scoring.accumulators import Grouped, Pooled, Value
from losscli.scoring.job import Job
from losscli.scoring.run import Run
from losscli.scoring.scored import Scored
from losscli.scoring.uncertainty.trials import Kept, Trial, keep_for_trial
from losscli.stats.estimates import Estimate

Interval: TypeAlias = tuple[float, float] | None


class FoundIntervals(NamedTuple):
    """The intervals of a run."""

    # By the position of a measure, and then by a group's column and key, or None for all the rows.
    intervals: dict[int, dict[tuple[str, str] | None, Interval]]
    estimates: list[Estimate]  # of each of those measures, on all the rows
    notes: list[Note]


class Intervals(NamedTuple):
    """The measures of a job that have an interval, and the notes on those that have none."""

    positions: list[int]
    notes: list[Note]

    @classmethod
    def of(cls, job: Job) -> Self:
        """Tell which of a job's measures have an interval."""
        require_groups_of_rows(job.plan)
        tasks = job.plan.tasks
        refusals = [why_no_interval(x.loss, tasks[0, i]) for i, x in enumerate(job.measures)]
        positions = [i for i, refusal in enumerate(refusals) if refusal is None]
        return cls(positions, [Remark.NO_INTERVAL(each.problem) for each in refusals if each])

    def keep(self, scored: Scored) -> tuple[Grouped[dict[int, Kept]], ...]:
        """Return the accumulators of one batch: in all, then by each --by."""
        return Grouped.each(
            scored.batch,
            lambda groups: {i: keep_for_trial(scored, i, [0], groups) for i in self.positions},
        )

    @np.errstate(all="ignore")
    def finish(
        self,
        run: Run,
        values: Sequence[Grouped[tuple[Value | Pooled, ...]]],
        kept: Sequence[Grouped[dict[int, Kept]]],
    ) -> FoundIntervals:
        """Work out every interval."""
        require_weight(run)
        intervals, estimates = {}, {}
        for i in self.positions:
            measure, pairs = run.job.measures[i], zip(kept, values, strict=True)
            whole, *grouped = (Trial(own.kept[i], [value.kept[i]]).own() for own, value in pairs)
            found: dict[tuple[str, str] | None, Interval] = {}
            [found[None]] = own_intervals(whole, measure.loss)
            for grouping, own, estimate in zip(run.job.plan.groups, kept[1:], grouped, strict=True):
                assert own.keys is not None
                keys = ((grouping.option, grouping.shown(key)) for key in own.keys.to_pylist())
                found |= zip(keys, own_intervals(estimate, measure.loss), strict=True)
            intervals[i], estimates[measure.label] = found, [whole, *grouped]
        notes = list(dict.fromkeys([*self.notes, *interval_notes(run, estimates)]))
        return FoundIntervals(intervals, [each[0] for each in estimates.values()], notes)


@np.errstate(all="ignore")
def own_intervals(estimate: Estimate, loss: Loss) -> list[Interval]:
    """Return each group's interval, within the range that the loss has."""
    mean, low, high, _ = estimate.test()
    # A plug-in inherits its bounds, and may not keep to them.
    least, most = loss.bounds if registry.is_built_in(type(loss)) else (-math.inf, math.inf)
    if loss.reduction is Reduction.WHOLE and math.isfinite(most - least):
        shares = _on_logit_scale((mean - least) / (most - least), (high - mean) / (most - least))
        low, high = least + (most - least) * shares
    # Rows that are all right do not show that no row can be wrong.
    is_known = np.isfinite(high - low) & ~(loss.counts_errors & (low == high))
    ends = loss.reduction.of_means(np.clip([low, high], least, most)).T.tolist()
    return [(a, b) if known else None for (a, b), known in zip(ends, is_known, strict=True)]


def _on_logit_scale(shares: Floats, half_widths: Floats) -> Floats:
    """Return the ends of intervals that are symmetric in the logit, and so keep their coverage."""
    logits, reach = np.log(shares / (1 - shares)), half_widths / (shares * (1 - shares))
    return np.asarray(1 / (1 + np.exp(-np.array([logits - reach, logits + reach]))))
