"""One run from sources to a summary that has passed every check: plan, resolve, fold, audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from losscli.core.errors import InputError, Note, Place, counted
from losscli.engine.batch import audit
from losscli.engine.fold import RowSink, fold, resolve
from losscli.engine.id_errors import Keyed, refuse_duplicates
from losscli.engine.id_index import repeated
from losscli.engine.job import Job, Measure, Wanted
from losscli.engine.opening import open_tables
from losscli.engine.options import ReadOptions
from losscli.engine.planning import make_plan
from losscli.engine.summary import Summary
from losscli.losses.base import Reduction
from losscli.losses.numeric import is_automatic
from losscli.sources.shards import Shards
from losscli.sources.table import Table


@dataclass(frozen=True)
class Request:
    """`models` maps what messages call in-memory predictions to each model's source."""

    models: Mapping[str, Any]
    targets: Any
    measures: Sequence[Measure]
    options: ReadOptions = field(default_factory=ReadOptions)
    scheduler: str | None = None
    has_targets: bool = True


@dataclass(frozen=True)
class Run:
    job: Job
    summary: Summary
    notes: tuple[Note, ...]

    @property
    def dropped(self) -> int:
        return self.summary.rows_read - self.summary.rows


def execute(request: Request, wanted: Wanted, sink: RowSink | None = None) -> Run:
    has_target_file = request.targets is not None
    sources = {**request.models, **({"targets": request.targets} if has_target_file else {})}
    tables, notes = open_tables(sources, request.options, has_target_file)
    kinds = dict.fromkeys(measure.loss.kind for measure in request.measures)
    heads = [table.head for table in tables]
    plan = make_plan(heads, len(request.models), kinds, request.options, request.has_targets)
    job = Job(plan, request.measures, wanted)
    _refuse_impossible(job)
    notes += _shard_order(tables) if len(tables) > 1 and not plan.join else []
    if plan.join:
        for table in tables:
            table.keep()  # to name a bad id, should there be one
    if request.scheduler is None:
        job = resolve(job, tables)
        summary = fold(job, tables, sink)
    elif sink:
        raise InputError("--per-sample writes rows in order from one process, unlike --scheduler.")
    else:
        from losscli.engine.cluster import fold_on_cluster

        summary = fold_on_cluster(job, tables, request.scheduler)
    _refuse_duplicate_ids(job, tables, summary)
    _refuse_emptiness(job, summary)
    notes += [*plan.notes, *audit(plan, summary.tallies), *_remarks(job, request, summary)]
    for measure in job.measures if sink else ():
        if figure := measure.loss.per_sample_name:
            notes.append(Note("per-sample", f"A row's {measure.label} column is its {figure}."))
    return Run(job, summary, tuple(dict.fromkeys(notes)))


def _shard_order(tables: Sequence[Table]) -> list[Note]:
    return [
        Note(
            "shard-order", f"The shards of {table.head.file} were read in name order: 10 before 2."
        )
        for table in tables
        if isinstance(table, Shards) and not table.is_in_numeric_order
    ]


def _refuse_impossible(job: Job) -> None:
    if job.wanted.ids and not job.plan.shown_id:
        raise InputError("--sample needs an id, and none was found.", "Use --id, or --row.")
    for measure in job.measures if job.wanted.contrast else ():
        loss = measure.loss
        has_outputs = len(job.plan.readings[0, loss.kind].names) > 1
        if loss.reduction is Reduction.MEDIAN or (loss.reduction is Reduction.ROOT and has_outputs):
            mean = next(
                base.name
                for base in type(loss).__mro__
                if getattr(base, "reduction", None) is Reduction.MEAN and hasattr(base, "name")
            )
            raise InputError(
                f"{loss.name} is not a mean over rows here, so it has no paired interval.",
                f"Compare the models with --loss {mean}.",
            )


def _refuse_duplicate_ids(job: Job, tables: Sequence[Table], summary: Summary) -> None:
    join, hashes = job.plan.join, summary.kept.pop("ids", None)
    if (
        not join
        or not hashes
        or (join.may_repeat and not summary.tallies[None]["pairing"]["shuffled"])
    ):
        return
    if len(suspects := repeated(hashes)):
        for table, columns in zip(tables, join.columns, strict=True):
            refuse_duplicates(Keyed(table, columns), suspects)


def _refuse_emptiness(job: Job, summary: Summary) -> None:
    if not summary.rows:
        dropped = (
            f": all {summary.rows_read:,} were dropped or ignored" if summary.rows_read else ""
        )
        raise InputError(f"no rows are left to score{dropped}.", "", Place(job.plan.heads[0].file))
    if not summary.breakdowns[0].counts[0, 1]:
        raise InputError("the weights sum to 0, so there is no mean.", "Give some row a weight.")


def _remarks(job: Job, request: Request, summary: Summary) -> list[Note]:
    tally = summary.tallies[None]
    notes = list(tally["notes"])
    if unused := tally["pairing"]["unused"]:
        notes.append(Note("subset", f"Left out {counted(unused, 'target')} without a prediction."))
    for (model, label, note), rows in tally["caveats"].items():
        where = f" of {job.plan.heads[model].file}" if job.wanted.contrast else ""
        if rows:
            notes.append(
                Note(note.code, f"{label}: in {counted(rows, 'row')}{where}, {note.message}")
            )
    for asked, measure in zip(request.measures, job.measures, strict=True):
        if is_automatic(asked.loss) and not is_automatic(measure.loss):
            message = (
                f"{measure.label} took k={measure.loss.params['k']:.6g} from the residuals. "
                "Values with different k cannot be compared."
            )
            notes.append(Note("automatic-k", message))
    return notes
