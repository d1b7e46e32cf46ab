"""Read, pair, score and summarise, a block at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol

import numpy as np
import pyarrow as pa

from losscli.core import arrays, progress
from losscli.core.errors import Fault
from losscli.core.inputs import Floats
from losscli.core.parallel import ordered_map
from losscli.losses.measure import Measure
from losscli.losses.numeric import MEstimator, is_automatic
from losscli.rows.groupings import Grouping, Key
from losscli.rows.pairing import Pairing, paired
from losscli.scoring.accumulators import Kept, merged
from losscli.scoring.batch import make_batch
from losscli.scoring.evaluation import score
from losscli.scoring.job import Job
from losscli.scoring.probe import Probe
from losscli.scoring.scored import Scored
from losscli.scoring.tally import Tally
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
        return summary, sink and sink.encode(_per_sample(job, scored))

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
    return _with_thresholds(_with_edges(job))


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

    groups, cluster = tuple(map(cut, plan.groups)), plan.cluster and cut(plan.cluster)
    return replace(job, plan=replace(plan, groups=groups, cluster=cluster))


def _with_thresholds(job: Job) -> Job:
    """Give each `k=auto` its number, from a first pass that keeps one model's residuals."""
    automatic = [i for i, measure in enumerate(job.measures) if is_automatic(measure.loss)]
    if not automatic:
        return job
    keys = [(model, automatic[0]) for model in range(len(job.request.models))]
    reference = keys[job.request.reference]

    def residuals_of(numbered: tuple[int, Block]) -> tuple[Floats, bool]:
        with np.errstate(all="ignore"):
            batch = make_batch(job.plan, *numbered, Tally())
            if batch is None:
                return np.empty(0), False
            models = {
                key: np.concatenate([x.predictions - x.targets for _, x, _ in batch.chunks(key)])
                for key in keys
            }
            residuals, weights = models[reference], batch.position_weights(reference)
            weighed = residuals if weights is None else residuals[weights > 0]
            return weighed.ravel(), any(each.any() for each in models.values())

    for table in job.tables:
        table.keep()
    kept = bytearray()  # grows in place, where a list of arrays would be copied
    is_any_off = False
    for part, is_off in ordered_map(residuals_of, _numbered(job, Pairing())):
        kept += part.data
        is_any_off |= is_off
    residuals = np.frombuffer(kept)

    def resolved(measure: Measure) -> Measure:
        loss = measure.loss
        if not (isinstance(loss, MEstimator) and is_automatic(loss)):
            return measure
        if is_any_off and not residuals.any():
            raise Fault.BAD_LOSS(
                f"{loss.name} cannot choose k, as the model that it is taken from is perfect.",
                f"Give k in the residuals' units, as in {loss.name}:k=1.",
            )
        with np.errstate(all="ignore"):
            return replace(measure, loss=loss.resolved(residuals))

    return replace(job, measures=list(map(resolved, job.measures)))


def _per_sample(job: Job, scored: Scored) -> pa.RecordBatch:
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
    for name, texts in batch.shown.items():
        columns[f"{name}_shown" if name in columns else name] = texts
    return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
