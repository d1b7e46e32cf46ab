"""Plan a run under `--per`. Commands see samples that have a loss, and no targets."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace

from losscli.core.errors import Fault
from losscli.core.inputs import Inputs
from losscli.core.names import is_id_name
from losscli.core.records import record
from losscli.losses.base import Reduction
from losscli.losses.measure import Measure
from losscli.losses.sample_loss import SampleLoss
from losscli.roles.words import name_of
from losscli.scoring.plan import Plan
from losscli.scoring.request import Request
from losscli.tables.block import Block
from losscli.tables.head import Column, Head
from losscli.tables.selection import choosing
from losscli.tasks.base import Samples, Task

# What a sample may be called, from the likeliest.
_UNITS = ("query", "qid", "question", "problem", "task", "prompt", "topic", "user", "session")


@record
class SampleTask(Task):
    """What is left of a task once its rows have become samples."""

    _: KW_ONLY
    of_rows: Task

    @property
    def spoken_for(self) -> list[Column]:
        return self.of_rows.spoken_for

    def prediction_of(self, inputs: Inputs, row: int) -> None:
        return None

    def read(self, block: Block) -> Samples:
        raise TypeError("samples are made of scored rows, and never read")


def of_samples(plan: Plan) -> Plan:
    """Return the plan that a command sees, given that of the rows."""
    assert plan.per is not None
    firsts = {
        key: SampleTask(
            predictions=task.predictions,
            targets=None,
            roles=task.roles,
            names=task.names,
            of_rows=task,
        )
        for key, task in plan.distinct_tasks.items()
    }
    return replace(
        plan,
        tasks={key: firsts[first] for key, first in plan.first_use.items()},
        matching=replace(plan.matching, shown_id=tuple(part.column for part in plan.per.parts)),
    )


def require_suitable(measures: Sequence[Measure], request: Request, head: Head) -> None:
    """Refuse a score of samples without --per, and with it whatever is no mean."""
    if request.options.per and request.options.shows_positions:
        problem = "a single row is explained here, and --per makes a sample of several."
        raise Fault.BAD_OPTION(problem, "See a sample's rows with compute and --where.")
    for measure in measures:
        loss = measure.loss
        if isinstance(loss, SampleLoss) and not request.options.per:
            error = loss.needs_samples()
            error.offer(choosing("--per", [column]) for column in _likely_keys(head))
            raise error
        if request.options.per and loss.reduction in (Reduction.WHOLE, Reduction.MEDIAN):
            raise Fault.BAD_LOSS(
                f"{measure.label} is not a mean over rows, so a sample of --per has no mean.",
                "Use --by for its value in each sample, or --cluster to allow for them.",
            )


def _likely_keys(head: Head) -> list[Column]:
    """Return the column that is most likely to name the samples, if any is."""
    keys = [c for c in head.data if c.present and not (c.has_fractions or c.parts)]
    ids = [column for column in keys if is_id_name(column.name)]
    for unit in _UNITS:
        named = [c for c in ids if unit in name_of(c.name).words]
        named += [c for c in keys if name_of(c.name).words == {unit}]
        if named:
            return named[:1]
    repeated = [column for column in ids if not column.is_mostly_distinct]
    return repeated if len(repeated) == 1 else []
