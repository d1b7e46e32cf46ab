"""A request whose files are open, and whose plan is made."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from losscli.core.errors import Fault, counted
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.losses.measure import Measure
from losscli.losses.metric import Metric
from losscli.roles.opening import open_tables
from losscli.scoring.idle import idle_options
from losscli.scoring.plan import Plan
from losscli.scoring.planning import plan_tables
from losscli.scoring.request import Request
from losscli.tables.table import Table


@record
class Job:
    """`measures` are the plan's, until each `k=auto` is given its number."""

    request: Request
    tables: Sequence[Table]
    plan: Plan
    measures: Sequence[Measure]
    notes: Sequence[Note]
    of_rows: "Job | None" = None  # under --per, where `plan` is that of the samples

    @classmethod
    def of(cls, request: Request) -> Self:
        """Open the files, and plan from their first rows."""
        sources = {model.name: model.source for model in request.models if not model.shares_file}
        has_target_file = request.targets is not None
        if has_target_file:
            sources["targets"] = request.targets
        return cls.on(request, *open_tables(sources, request.options, has_target_file))

    @classmethod
    def on(cls, request: Request, tables: Sequence[Table], notes: Sequence[Note]) -> Self:
        """Plan from tables that are already open. `notes` are those of opening them."""
        job = cls.on_rows(request, tables, notes)
        if job.plan.per is None:
            return job
        from losscli.scoring.samples.plan import of_samples

        return replace(job, plan=of_samples(job.plan), of_rows=job)

    @classmethod
    def on_rows(cls, request: Request, tables: Sequence[Table], notes: Sequence[Note]) -> Self:
        """Plan how the rows are scored, whether or not --per then makes samples of them."""
        tables, plan = plan_tables(tables, request)
        plan = _with_history(plan)
        if plan.matching.unique or plan.matching.identity:
            for table in tables:
                table.keep()  # to name a bad id, should there be one
        every = [*notes, *idle_options(plan, request.aggregates), *plan.notes]
        return cls(request, tables, plan, plan.measures, every)

    def require_rows(self, purpose: str) -> None:
        """Refuse what needs each row's figure, unless some measure has one."""
        metrics = [each.loss for each in self.measures if isinstance(each.loss, Metric)]
        if len(metrics) == len(self.measures):
            raise metrics[0].lacks_rows(purpose)


def _with_history(plan: Plan) -> Plan:
    """Read the history, if any loss is scaled by one."""
    lags = {number: each.loss.history_lag for number, each in enumerate(plan.measures)}
    seasons = {number: lag for number, lag in lags.items() if lag}
    if not seasons:
        return plan
    from losscli.scoring.history import History

    targets = plan.tasks[0, min(seasons)].targets
    if targets is None or len(targets.names) > 1 or plan.has_positions:
        raise Fault.BAD_LOSS("mase needs one target a row.", "Name it with --target.")
    heads = [plan.heads[0], plan.target_head]
    history = History.of(heads, targets.columns[0], set(seasons.values()), plan.options)
    notes = list(plan.notes)
    if history.empty_values:
        values = f"{counted(history.empty_values, 'empty value')} of {history.file}"
        notes.append(Remark.DROPPED_MISSING(f"Left out the differences that touch {values}."))
    return replace(plan, history=history, notes=tuple(notes))
