"""Read, pair, score and summarise, a block at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol

import numpy as np
import pyarrow as pa

from losscli.core import arrays, progress
from losscli.core.inputs import Floats
from losscli.core.parallel import ordered_map
from losscli.losses.numbers.numeric import is_automatic
from losscli.rows.groupings import Grouping, Key
from losscli.rows.pairing import Pairing, paired
from losscli.scoring.accumulators import Kept, merged
from losscli.scoring.batch import make_batch
from losscli.scoring.evaluation import score
from losscli.scoring.job import Job
from losscli.scoring.probe import Probe
from losscli.scoring.scored import Scored
from losscli.scoring.tally import Tally
from losscli.scoring.thresholds import with_thresholds
from losscli.tables.block import Block

# Merging looks up every group's key again, so it waits for several parts.
MERGED_AT_ONCE = 16
# A shard on a cluster cannot know how many rows came before it, so it numbers from a multiple.
SHARD_STRIDE = 1 << 40


class RowSink(Protocol):
    """Where every row's figures go. `encode` runs in parallel, and `write` in order."""

    def encode(self, rows: pa.RecordBatch) -> Any: ...

    def write(self, encoded: Any) -> None: ...


@dataclass
class Summary(Generic[Kept]):
    """What is left of some rows. `kept` is the command's accumulators, if any row was scored."""

    tally: Tally = field(default_factory=Tally)
    pairing: Pairing = field(default_factory=Pairing)
    probe: Probe | None = None
    kept: Kept | None = None


def combined(summaries: Iterable[Summary[Kept]]) -> Summary[Kept]:
    """Merge summaries as they come."""
    parts: list[Summary[Kept]] = [Summary()]
    for summary in summaries:
        parts.append(summary)
        if len(parts) > MERGED_AT_ONCE:
            parts = [merged(parts)]
    return merged(parts)


def fold(
    job: Job, keep: Callable[[Scored], Kept], sink: RowSink | None = None, first_row: int = 1
) -> Summary[Kept]:
    """Score every block in threads, and return the total of what `keep` makes of each."""

    def summarise(numbered: tuple[int, Block]) -> tuple[Summary[Kept], Any]:
        summary: Summary[Kept] = Summary()
        with np.errstate(all="ignore"):
            batch = make_batch(job.plan, *numbered, summary.tally)
            if batch is None:
                return summary, None
            scored = score(job.measures, batch, summary.tally)
            if not job.plan.has_positions:
                summary.probe = Probe.of(scored, job.plan.distinct_tasks)
            summary.kept = keep(scored)
        return summary, sink and sink.encode(per_sample_rows(job, scored))

    def in_order(results: Iterable[tuple[Summary[Kept], Any]]) -> Iterator[Summary[Kept]]:
        for summary, encoded in results:
            if sink and encoded is not None:
                sink.write(encoded)
            yield summary

    pairing = Pairing()
    total = combined(in_order(ordered_map(summarise, _numbered(job, pairing, first_row))))
    return replace(total, pairing=pairing)


def _numbered(job: Job, pairing: Pairing, first_row: int = 1) -> Iterator[tuple[int, Block]]:
    rows = 0
    for block in paired(job.plan.matching, job.tables, job.plan.fields, pairing):
        if block.rows:
            yield first_row + (0 if job.plan.matching.sieves else rows), block
        rows += block.rows
        progress.advance(rows + pairing.filtered, job.tables[0].progress)


def resolve(job: Job) -> Job:
    """Settle what depends on all the rows, each in a first pass of its own."""
    job = _with_edges(job)
    if not any(is_automatic(measure.loss) for measure in job.measures):
        return job
    for table in job.tables:
        table.keep()
    return replace(job, measures=with_thresholds(job, _numbered(job, Pairing())))


def _with_edges(job: Job) -> Job:
    """Cut bins such as `age:q4` at the quantiles of the rows that are scored."""
    plan = job.plan
    wanted = [bins for grouping in plan.groupings for bins in grouping.unresolved]
    if not wanted:
        return job

    def values_of(numbered: tuple[int, Block]) -> list[Floats]:
        with np.errstate(all="ignore"):
            batch = make_batch(plan, *numbered, Tally())
        if batch is None:
            return [np.empty(0) for _ in wanted]
        return [batch.samples[0, 0].block[bins.field][:, 0] for bins in wanted]

    for table in job.tables:
        table.keep()
    columns = zip(*ordered_map(values_of, _numbered(job, Pairing())), strict=True)
    resolved: dict[Key, Key] = {
        bins: bins.resolved(np.concatenate(parts))
        for bins, parts in zip(wanted, columns, strict=False)
    }

    def cut(grouping: Grouping) -> Grouping:
        return replace(grouping, parts=tuple(resolved.get(part, part) for part in grouping.parts))

    relations = tuple(each._replace(key=cut(each.key)) for each in plan.relations)
    groups = tuple(map(cut, plan.groups))
    return replace(job, plan=replace(plan, groups=groups, relations=relations))


def per_sample_rows(job: Job, scored: Scored) -> pa.RecordBatch:
    """Return what --per-sample writes of a batch."""
    batch = scored.batch
    columns = {"row": arrays.from_numpy(batch.rows)}
    if batch.ids is not None:
        columns["id"] = batch.ids
    counts = batch.samples[job.plan.main_key].counts
    if counts is not None:
        columns["positions"] = arrays.from_numpy(counts)
    elif job.plan.main.shows_labels:
        columns["target"] = batch.labels
    elif job.plan.main.targets:
        inputs = batch.inputs[job.plan.main_key]
        is_one = inputs.targets.shape[1] == 1
        names = ["target"] if is_one else [f"target_{name}" for name in inputs.names]
        columns |= zip(names, map(arrays.from_numpy, inputs.targets.T), strict=True)
    for number, measure in enumerate(job.measures):
        for model, suffix in enumerate(job.request.suffixes if measure.has_rows else ()):
            columns[measure.label + suffix] = arrays.from_numpy(scored.losses[model, number].rows)
    if job.request.has_gradients:
        from losscli.scoring.gradients import gradient_columns

        columns |= {name: arrays.from_numpy(x) for name, x in gradient_columns(job, batch)}
    for name, texts in batch.shown.items():
        columns[f"{name}_shown" if name in columns else name] = texts
    return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
