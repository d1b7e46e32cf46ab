"""Score the models in one pass, and test each against the leader."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from math import comb, isfinite
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from losscli.commands.common.contrasts import (
    ROUNDING,
    Gap,
    cluster_count,
    interval_notes,
    require_weight,
    why_no_interval,
    with_clustering,
)
from losscli.commands.common.parts import hidden_groups
from losscli.commands.compare import require_one_definition
from losscli.commands.compute.detail import loss_result
from losscli.commands.compute.result import LossResult
from losscli.commands.rank.result import Constant, RankedGroup, RankedLoss, RankedModel, RankResult
from losscli.core.inputs import Floats
from losscli.core.notes import Note, Remark, idle_option
from losscli.core.records import record
from losscli.losses.base import Reduction
from losscli.output.report import optional
from losscli.scoring.accumulators import UNGROUPED, Grouped, Pooled, Value, figures_of, values_of
from losscli.scoring.constant import Targets, best_constant, has_constant, skill
from losscli.scoring.job import Job
from losscli.scoring.plan import LossKey
from losscli.scoring.run import Run
from losscli.scoring.scored import Scored
from losscli.scoring.uncertainty.trials import HeldFigures, Kept, Trial, keep_for_trial

_MOST_CLASSES = 5000  # a vocabulary is too wide to score a constant on
_Values: TypeAlias = tuple[Value | Pooled, ...]  # under each measure


class _Kept(NamedTuple):
    values: tuple[Grouped[tuple[_Values, ...]], ...]  # of each run: in all, then by each --by
    trial: Kept | None  # under the first measure
    targets: dict[LossKey, Targets]  # of each distinct task that needs a constant


@record
class Ranking:
    """`runs` has, for each model's name, the positions of its runs among the job's models."""

    runs: Mapping[str, Sequence[int]]
    is_tested: bool
    with_constant: Collection[LossKey]

    @classmethod
    def of(cls, job: Job, runs: Mapping[str, Sequence[int]]) -> Self:
        """Plan the ranking of a job's models."""
        plan = job.plan
        has_constants = bool(plan.main.targets) and len(plan.main.names) <= _MOST_CLASSES
        with_constant = {
            plan.first_use[0, number]
            for number, measure in enumerate(job.measures)
            if has_constants and has_constant(measure.loss)
        }
        is_tested = why_no_interval(job.measures[0].loss, plan.tasks[0, 0]) is None
        return cls(runs, is_tested, with_constant)

    @property
    def _positions(self) -> range:
        return range(sum(map(len, self.runs.values())))

    @property
    def _has_runs(self) -> bool:
        return len(self._positions) > len(self.runs)

    def keep(self, scored: Scored) -> _Kept:
        """Return the accumulators of one batch."""
        batch, every = scored.batch, self._positions
        keep_trial = HeldFigures.of if self._has_runs else keep_for_trial
        return _Kept(
            Grouped.each(batch, lambda groups: tuple(values_of(scored, i, groups) for i in every)),
            keep_trial(scored, 0, every, UNGROUPED) if self.is_tested else None,
            {key: Targets.within(batch, key) for key in self.with_constant},
        )

    @np.errstate(all="ignore")
    def result(self, run: Run, kept: _Kept) -> RankResult:
        """Order the models, and test each against the leader."""
        job, first = run.job, run.job.measures[0]
        # A model that is no better than a constant is flagged below, on all the rows.
        notes = [note for note in run.notes if note.code != Remark.NO_SKILL.value]
        notes += hidden_groups(job.plan, kept.values[1:])
        losses = [_losses(run, kept, position, notes) for position in self._positions]
        for of_one_measure in zip(*losses, strict=True):
            require_one_definition(of_one_measure)
        table = np.array([[loss.value for loss in own] for own in losses])  # a row a run
        values = {name: table[list(runs)] for name, runs in self.runs.items()}
        order = _best_first({name: first.sign * own[:, 0].mean() for name, own in values.items()})
        constants = {each.label: _constant(job, kept, i) for i, each in enumerate(job.measures)}
        gaps = self._gaps(run, kept, order)
        estimates = [gap.estimate for gap in gaps.values()]
        notes += interval_notes(run, {name: [gap.estimate] for name, gap in gaps.items()})
        if job.plan.options.cluster and not self.is_tested:
            notes.append(idle_option("--cluster", f"{first.label} has no interval"))
        return RankResult(
            rows=run.rows,
            dropped=run.dropped,
            filtered=run.filtered,
            positions=run.positions,
            samples=run.samples,
            clusters=cluster_count(estimates),
            read=with_clustering(run.read, estimates),
            losses=tuple(map(RankedLoss.of, losses[0])),
            models=tuple(_ranked(job, order, values, gaps, constants[first.label])),
            constant=Constant(constants[first.label], constants),
            groups=tuple(self._groups(run, kept, order)),
            notes=tuple(dict.fromkeys(notes)),
        )

    def _gaps(self, run: Run, kept: _Kept, order: Sequence[str]) -> dict[str, Gap]:
        """Return each model's gap to the leader, where it can be tested."""
        if kept.trial is None:
            return {}
        require_weight(run)
        trial = Trial(kept.trial, [own[0] for own in kept.values[0].kept])
        leader, gaps = self.runs[order[0]], {}
        for name in order[1:]:
            own = self.runs[name]
            if not self._has_runs:
                gaps[name] = Gap.of(trial, leader[0], own[0])
            elif len(leader) > 1 and len(own) > 1:  # one run does not show how runs vary
                a, b = (trial.values[list(runs)].mean(axis=0) for runs in (leader, own))
                gaps[name] = Gap(a, b, trial.between_runs(leader, own), Reduction.WHOLE)
        return gaps

    def _groups(self, run: Run, kept: _Kept, order: Sequence[str]) -> Iterator[RankedGroup]:
        """Yield the groups by their best value, worst first."""
        plan, sign = run.job.plan, run.job.measures[0].sign
        for grouping, grouped in zip(plan.groups, kept.values[1:], strict=True):
            table = np.array([figures_of(own[0], ()).values for own in grouped.kept])
            values = {name: table[list(runs)].mean(axis=0) for name, runs in self.runs.items()}
            least = (sign * np.array(list(values.values()))).min(axis=0)
            for i, key, rows in grouped.arranged(grouping, least, plan.options):
                own = {name: optional(values[name][i]) for name in order}
                badness = {name: sign * each[i] for name, each in values.items()}
                best = None if None in own.values() else _best_first(badness)[0]
                yield RankedGroup(grouping.option, key, rows, best, own)


def _ranked(
    job: Job,
    order: Sequence[str],
    values: Mapping[str, Floats],
    gaps: Mapping[str, Gap],
    constant: float | None,
) -> Iterator[RankedModel]:
    """Yield the models, best first. Their values have a row a run, and a column a measure."""
    first, labels = job.measures[0], [measure.label for measure in job.measures]
    best = float(values[order[0]][:, 0].mean())
    for place, name in enumerate(order, 1):
        means, runs = values[name].mean(axis=0).tolist(), values[name][:, 0]
        value, contrast = means[0], None
        difference, verdict = optional(value - best), None
        if place == 1:
            difference, verdict = 0.0, "best" if gaps else None
        elif name in gaps:
            # The leader was picked on these same rows, so every pair counts as a comparison.
            [contrast] = gaps[name].contrasts(first.sign, comb(len(order), 2))
            difference = contrast.difference
            verdict = "worse" if contrast.verdict == "worse" else "unclear"
        yield RankedModel(
            name=name,
            rank=place,
            value=value,
            values=dict(zip(labels, means, strict=True)),
            difference=difference,
            interval=contrast.interval if contrast else None,
            p=contrast.p if contrast else None,
            verdict=verdict,
            skill=skill(first.loss, value, constant),
            beats_constant=None if constant is None else _beats(value, constant, first.sign),
            runs=len(runs),
            sd=optional(runs.std(ddof=1)) if len(runs) > 1 else None,
        )


def _constant(job: Job, kept: _Kept, number: int) -> float | None:
    """Return the value of the best constant under one measure, if that is known."""
    targets = kept.targets.get(job.plan.first_use[0, number])
    best = best_constant(job.measures[number].loss, *targets.finish()) if targets else None
    return best.value if best else None


def _losses(run: Run, kept: _Kept, model: int, notes: list[Note]) -> list[LossResult]:
    whole = [Grouped(None, kept.values[0].rows, kept.values[0].kept[model])]
    return [loss_result(run, whole, model, i, notes) for i in range(len(run.job.measures))]


def _best_first(badness: Mapping[str, float]) -> list[str]:
    """Order the models. Values that differ only by rounding tie, and the first given wins."""
    least = min(badness.values())
    tied = least + ROUNDING * abs(least) if isfinite(least) else least
    return sorted(badness, key=lambda name: max(badness[name], tied))


def _beats(value: float, constant: float, sign: int) -> bool:
    return sign * (constant - value) > ROUNDING * abs(constant)
