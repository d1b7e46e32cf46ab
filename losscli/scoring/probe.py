"""A sample of rows from all over the file, on which an inferred reading is put to the test."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.hashing import mixed
from losscli.core.inputs import Floats, Inputs, Integers, joined
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.losses import registry
from losscli.losses.base import Loss
from losscli.losses.metric import Metric
from losscli.losses.sample_loss import SampleLoss
from losscli.roles.evidence import MANY_ROWS
from losscli.roles.guard import Rival, guard
from losscli.scoring.accumulators import Accumulator
from losscli.scoring.constant import constant_for, outputs_of, value_of
from losscli.scoring.job import Job
from losscli.scoring.plan import LossKey
from losscli.scoring.scored import Losses, Scored
from losscli.stats.moments import Groups
from losscli.tasks.base import Task

SAMPLED_ROWS = 2000
_SAMPLED_CELLS = 120_000
_PRIME = 31
_ABOVE_ANY_SHUFFLED = 1 << 62
_ROUNDING = 1e-9
_ADVICE = "Check how rows pair, and name other columns with --pred and --target if need be."


@record
class Probe(Accumulator[Mapping[LossKey, Inputs]]):
    """Some rows, the same ones however the file is cut into blocks."""

    size: int
    rows: int  # that it was drawn from
    priority: Integers
    weights: Floats
    inputs: Mapping[LossKey, Inputs]  # of each distinct task, unless they are too wide to keep
    with_loss: set[LossKey]  # on any row, sampled or not

    @classmethod
    def of(cls, scored: Scored, keys: Collection[LossKey]) -> Self:
        """Draw from a batch of plain rows, for the tasks at these keys."""
        batch = scored.batch
        every = {key: inputs for key, inputs in batch.inputs.items() if key in keys}
        width = max(inputs.predictions[0].size for inputs in every.values())
        size = min(SAMPLED_ROWS, _SAMPLED_CELLS // width)
        rows, priority = _first_by_priority(batch.rows, max(size, MANY_ROWS))
        kept = {key: inputs.take(rows) for key, inputs in every.items()}
        return cls(
            size=max(size, MANY_ROWS),
            rows=len(batch.rows),
            priority=priority,
            weights=np.ones(len(rows)) if batch.weights is None else batch.weights[rows],
            inputs={key: x for key, x in kept.items() if size >= MANY_ROWS and x.can_be_joined},
            with_loss={key for key, losses in scored.losses.items() if _has_loss(losses, rows)},
        )

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        priority = np.concatenate([part.priority for part in parts])
        rows = _highest(priority, parts[0].size)
        keys = [key for key in parts[0].inputs if all(key in part.inputs for part in parts)]
        return cls(
            size=parts[0].size,
            rows=sum(part.rows for part in parts),
            priority=priority[rows],
            weights=np.concatenate([part.weights for part in parts])[rows],
            inputs={key: joined([part.inputs[key] for part in parts]).take(rows) for key in keys},
            with_loss={key for part in parts for key in part.with_loss},
        )

    def finish(self) -> Mapping[LossKey, Inputs]:
        """Return the inputs of the rows that have any weight."""
        return {
            key: inputs.take(np.flatnonzero(self.weights)) for key, inputs in self.inputs.items()
        }


def _first_by_priority(numbers: Integers, count: int) -> tuple[Integers, Integers]:
    """Return the rows that come first in a fixed shuffle of their numbers, and their priorities.

    Multiples of a prime come first, so that a long run of rows need not all be looked at.
    """
    rows = np.arange(-int(numbers[0]) % _PRIME, len(numbers), _PRIME)
    if len(rows) < count or numbers[-1] - numbers[0] >= len(numbers):
        rows = np.arange(len(numbers))
    shuffled = (mixed(numbers[rows].astype(np.uint64)) >> np.uint64(2)).view(np.int64)
    is_multiple = numbers[rows] % _PRIME == 0
    priority = shuffled + is_multiple * _ABOVE_ANY_SHUFFLED
    chosen = _highest(priority, count)
    return rows[chosen], priority[chosen]


def _highest(priority: Integers, count: int) -> Integers:
    return np.argpartition(priority, max(len(priority) - count, 0))[-count:]


def _has_loss(losses: Losses, likely_rows: Integers) -> bool:
    return bool(losses.take(likely_rows).badness.any() or losses.badness.any())


@np.errstate(all="ignore")
def examine(job: Job, probe: Probe) -> list[Note]:
    """Refuse a reading that a rival fits clearly better, and note a suspicious score."""
    notes: list[Note] = []
    samples = probe.finish()
    for key, task in job.plan.distinct_tasks.items():
        if task.targets is None:
            continue
        sample = samples.get(key)
        if sample is not None and len(sample.targets):
            guard(task.rivals(sample))
        if not task.roles.are_stated:
            notes += _beside_constant(job, probe, key, sample)
    return notes


def _beside_constant(job: Job, probe: Probe, key: LossKey, sample: Inputs | None) -> Iterator[Note]:
    """Judge inferred columns by their loss: perfect, no better than a constant's, or far worse."""
    task = job.plan.tasks[key]
    sharing = [each for each, first in job.plan.first_use.items() if first == key]
    judged = next((each for each in sharing if _ranks_rows(job.measures[each[1]].loss)), None)
    loss = job.measures[judged[1]].loss if judged else _stand_in(job.measures[key[1]].loss, sample)
    if loss is None and sample is not None and sample.levels is not None:
        # No constant is best for a coverage, so the interval's middle stands in for it.
        middles = sample.predictions.mean(axis=1, keepdims=True)
        loss, sample = registry.parse("mae"), Inputs(middles, sample.targets, ("",))
    if loss is None:
        return
    subject = _subject(task, loss)
    is_noted = judged is not None and probe.rows >= MANY_ROWS
    if is_noted and judged not in probe.with_loss:
        yield Remark.PERFECT_SCORE(f"{subject} perfectly. {_ADVICE}")
        return
    is_guessed = any(role.is_guessed for role in task.roles)
    if sample is None or not (is_noted or is_guessed) or not _varies(sample, probe):
        return
    weights = probe.weights[probe.weights > 0]
    constant = constant_for(loss, sample, weights)
    if constant is None:
        return
    own = Losses.of(loss, outputs_of(loss, sample), weights)
    if is_guessed:
        guard([Rival(own.badness, constant.losses.badness, _not_a_role(task, subject))])
    lead = constant.value - value_of(own)
    if is_noted and (-lead if loss.higher_is_better else lead) <= _ROUNDING * abs(constant.value):
        where = f" on a sample of {probe.size:,} rows" if probe.rows > probe.size else ""
        yield Remark.NO_SKILL(f"{subject} no better than a constant{where}. {_ADVICE}")


def _ranks_rows(loss: Loss) -> bool:
    return not (isinstance(loss, Metric | SampleLoss) or loss.ideal_is_between)


def _stand_in(loss: Loss, sample: Inputs | None) -> Loss | None:
    """Return a loss on rows for a score of all rows, if it can take the same inputs."""
    if not isinstance(loss, Metric) or sample is None:
        return None
    are_raw_scores = loss.kind == kinds.RANKS and sample.logits
    return None if are_raw_scores else registry.parse(loss.instead)


def _varies(sample: Inputs, probe: Probe) -> bool:
    """Tell whether enough targets differ. A sample short of a rare class flatters the constant."""
    if not len(sample.targets):
        return False
    middle = np.sort(sample.targets, axis=0)[len(sample.targets) // 2]
    return bool((sample.targets != middle).sum() >= (MANY_ROWS if probe.rows > probe.size else 1))


def _subject(task: Task, loss: Loss) -> str:
    assert task.targets is not None
    predicted, true = (
        listed((c.title for c in x.columns), 3) for x in (task.predictions, task.targets)
    )
    return f"By {loss.name}, {predicted} in {task.file} predicts {true}"


def _not_a_role(task: Task, subject: str) -> InputError:
    """Return the refusal of columns whose role was a guess."""
    names = zip(("prediction", "target"), task.roles, strict=True)
    guessed = {name: role.option for name, role in names if role.is_guessed}
    return Fault.UNCLEAR_COLUMN(
        f"no usual name shows the {' or the '.join(guessed)}, and the guess may be wrong.",
        f"{subject} far worse than a constant does. Say which with "
        f"{' and '.join(guessed.values())}, even if it is that one.",
        Place(task.file),
    )
