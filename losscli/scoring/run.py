"""One run, from a job to accumulators that have passed every check: resolve, fold, audit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from losscli.core import arrays, kinds
from losscli.core.errors import Fault, InputError, Place, counted, listed
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.losses.measure import Measure
from losscli.losses.numbers.numeric import is_automatic
from losscli.rows.filters import unmet_values
from losscli.rows.matching import Matching
from losscli.rows.pairing import Pairing, refuse_repeated_ids
from losscli.scoring.accumulators import Entry, Kept, merged
from losscli.scoring.describe import Cell, Read, describe, known_as, target_of
from losscli.scoring.fold import SHARD_STRIDE, RowSink, Summary, fold, per_sample_rows, resolve
from losscli.scoring.job import Job
from losscli.scoring.probe import examine
from losscli.scoring.scored import Scored
from losscli.scoring.tally import audit, unscored_groups

_ONE_WRITER = "--per-sample writes rows in order from one process, unlike --scheduler."


@record
class Run:
    """A job that is done: its counts of rows, how it read them, and its notes."""

    job: Job
    rows: int
    dropped: int
    filtered: int
    weight: float  # of all that was scored
    positions: int | None  # that were scored, where a row holds several
    read: Read
    notes: tuple[Note, ...]
    shard_starts: Sequence[int]
    unpredicted: int  # rows that the first model lacks, and another has
    lost_groups: Sequence[str]  # the keys of those that have targets, but no prediction to score
    samples: int | None = None  # that --per made of the rows
    varying: Sequence[str] = ()  # the shown columns that differ within some sample

    def identify(self, entry: Entry) -> tuple[int, str | None, Cell]:
        """Return a row's number, its id and its target."""
        shard, row = divmod(entry.row, SHARD_STRIDE)
        ids = entry.excerpt.ids
        id = None if ids is None else arrays.text_at(ids, entry.position)
        return self.shard_starts[shard] + row, id, target_of(entry, self.job.plan)

    def shown(self, entry: Entry) -> dict[str, str]:
        """Return the cells of a row that --show names."""
        return {name: arrays.text_at(x, entry.position) for name, x in entry.excerpt.shown.items()}

    def beside(self, entry: Entry) -> dict[str, Any]:
        """Return the keywords of what else a result holds of a row."""
        return {"show": self.shown(entry), "known_as": known_as(entry, self.job.plan)}


def execute(
    job: Job, keep: Callable[[Scored], Kept], sink: RowSink | None = None
) -> tuple[Run, Kept]:
    """Score every row. `keep` makes a batch's accumulators, and their total is returned."""
    if job.of_rows:
        return _execute_by_sample(job, keep, sink)
    try:
        return _execute(job, keep, sink)
    except InputError as error:
        remedies = (task.remedies.get(error.code) for task in job.plan.tasks.values())
        error.offer(error.fixes or filter(None, remedies))
        raise


def _execute_by_sample(
    job: Job, keep: Callable[[Scored], Kept], sink: RowSink | None
) -> tuple[Run, Kept]:
    """Under --per, `keep` gets one batch, whose rows are the samples."""
    from losscli.scoring.samples.sampling import sampled

    if sink and job.request.scheduler:
        raise Fault.BAD_OPTION(_ONE_WRITER)
    with np.errstate(all="ignore"):
        run, scored = sampled(job, execute)
        kept = keep(scored)
    if sink:
        sink.write(sink.encode(per_sample_rows(run.job, scored)))
        run = replace(run, notes=(*run.notes, *_per_sample_notes(job)))
    return run, kept


def _execute(job: Job, keep: Callable[[Scored], Kept], sink: RowSink | None) -> tuple[Run, Kept]:
    if sink:
        job.require_rows("figure for a row")
    if job.request.scheduler is None:
        job = resolve(job)
        summary, starts = fold(job, keep, sink), [0]
    elif sink:
        raise Fault.BAD_OPTION(_ONE_WRITER)
    else:
        from losscli.scoring.cluster import fold_on_cluster

        summary, starts = fold_on_cluster(job, keep, job.request.scheduler)
    plan, tally, pairing = job.plan, summary.tally, summary.pairing
    compared = _judge_comparisons(plan.matching, pairing)
    notes = [*job.notes, *compared, *unmet_values(plan.matching.sieves, job.tables, pairing.met)]
    if summary.kept is None:
        raise _no_rows(job, summary)
    if not tally.weight:
        raise Fault.NO_ROWS("the weights sum to 0, so there is no mean.", "Give some row a weight.")
    notes += [*audit(plan, tally), *_remarks(job, summary)]
    refuse_repeated_ids(plan.matching, job.tables, tally.id_hashes, pairing)
    notes += examine(job, summary.probe) if summary.probe else []
    notes += _per_sample_notes(job) if sink else []
    absent, left_out = pairing.absent_count, tally.missing + tally.ignored
    if absent:
        notes.append(Remark.DROPPED_ABSENT(f"Dropped {counted(absent, 'row')} that a model lacks."))
    lost = unscored_groups(plan, tally, tally.unpredicted_keys)
    measures = job.measures if tally.has_other_grades else list(map(_of_verdicts, job.measures))
    run = Run(
        replace(job, measures=measures),
        rows=tally.rows_read - left_out,
        dropped=left_out + absent,
        filtered=pairing.filtered,
        weight=tally.weight,
        positions=tally.positions or None,
        read=describe(plan, tally),
        notes=tuple(dict.fromkeys(map(plan.for_every_model, notes))),
        shard_starts=starts,
        unpredicted=tally.unpredicted,
        lost_groups=[key for _, keys in lost for key in keys],
    )
    return run, summary.kept


def _of_verdicts(measure: Measure) -> Measure:
    """Give a mean of grades the range that it has where every grade is 0 or 1."""
    if measure.loss.kind != kinds.GRADES:
        return measure
    from losscli.losses.samples.grades import Mean, MeanOfVerdicts

    loss = measure.loss
    return replace(measure, loss=MeanOfVerdicts(loss.better)) if type(loss) is Mean else measure


def _judge_comparisons(matching: Matching, pairing: Pairing) -> list[Note]:
    """Refuse rows that their spare columns show to be shuffled, and note a harmless difference."""
    notes: list[Note] = []
    for number, check in enumerate(matching.cross_checks):
        parts = [each for own, each in pairing.comparisons if own == number]
        if not parts:
            continue
        comparison = merged(parts)
        refusal = comparison.refusal(check, matching)
        if refusal:
            raise refusal
        notes += comparison.notes(check)
    return notes


def _no_rows(job: Job, summary: Summary[Kept]) -> InputError:
    read = summary.tally.rows_read
    why = f": all {read:,} were dropped or ignored" if read else ""
    hint = "No id is in every model: compare how they are spelt." if summary.pairing.absent else ""
    return Fault.NO_ROWS(f"no rows are left to score{why}.", hint, Place(job.plan.heads[0].file))


def _per_sample_notes(job: Job) -> Iterator[Note]:
    for measure in job.measures:
        if measure.loss.per_sample_name:
            yield Remark.PER_SAMPLE(f"A row's {measure.label} column is its {measure.figure}.")
    yield from without_rows(job)


def without_rows(job: Job) -> Iterator[Note]:
    """Note the measures that have no figure for a row."""
    labels = listed(measure.label for measure in job.measures if not measure.has_rows)
    if labels:
        yield Remark.PER_SAMPLE(f"A row has no figure of its own under {labels}.")


def _remarks(job: Job, summary: Summary[Kept]) -> Iterator[Note]:
    yield from summary.pairing.summaries.notes()
    unused = sum(map(len, summary.pairing.unused))
    if unused:
        yield Remark.SUBSET(f"Left out {counted(unused, 'target')} without a prediction.")
    unit = "position" if job.plan.has_positions else "row"
    for (model, label, note), rows in summary.tally.caveats.items():
        where = f" of {job.plan.source_of(model)}" if len(job.request.models) > 1 else ""
        if rows:
            yield replace(note, message=f"{label}: in {counted(rows, unit)}{where}, {note.message}")
    for asked, measure in zip(job.plan.measures, job.measures, strict=True):
        if is_automatic(asked.loss) and not is_automatic(measure.loss):
            message = f"{measure.label} took k={measure.loss.params['k']:.6g} from the residuals."
            yield Remark.AUTOMATIC_K(f"{message} Values with different k cannot be compared.")
