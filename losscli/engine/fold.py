"""Read, pair, score and summarise, a block at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from losscli.core import arrays, progress
from losscli.core.errors import InputError
from losscli.core.inputs import Floats, Kind
from losscli.core.parallel import ordered_map
from losscli.engine.batch import Batch, make_batch, new_tally
from losscli.engine.id_index import hashes_of, ids_of
from losscli.engine.job import Job, Measure
from losscli.engine.pairing import Ledger, paired
from losscli.engine.plan import Plan
from losscli.engine.summary import Scored, Summary
from losscli.losses.numeric import MEstimator, is_automatic
from losscli.sources.block import Block
from losscli.sources.table import Table

# Merging looks up every group's key again, so it waits for several blocks.
MERGED_AT_ONCE = 16


class RowSink(Protocol):
    """Where every row's figures go. `encode` runs in parallel, and `write` in order."""

    def encode(self, rows: pa.RecordBatch) -> Any: ...

    def write(self, encoded: Any) -> None: ...


def fold(job: Job, tables: Sequence[Table], sink: RowSink | None = None) -> Summary:
    plan, ledger = job.plan, Ledger()

    def summarise(numbered: tuple[int, Block]) -> tuple[Summary, Any]:
        first_row, block = numbered
        summary = Summary(rows_read=block.rows)
        if plan.join:
            summary.kept["ids"] = [hashes_of(ids_of(block, plan.join.columns[0]))]
        with np.errstate(all="ignore"):
            if (made := make_batch(plan, block, first_row, summary.tallies)) is None:
                return summary, None
            batch, cells = made
            scored = job.score(batch, cells, summary.tallies[None])
            summary.add(job, batch, scored)
        return summary, sink and sink.encode(_per_sample(job, batch, scored))

    parts: list[Summary] = []
    for summary, encoded in ordered_map(summarise, _numbered(plan, tables, ledger)):
        if sink and encoded is not None:
            sink.write(encoded)
        parts.append(summary)
        if len(parts) > MERGED_AT_ONCE:
            parts = [Summary.merge(job, parts)]
    total = Summary.merge(job, parts)
    total.kept.setdefault("ids", []).extend(ledger.unused)
    tally = total.tallies[None]
    tally["notes"].update(ledger.notes)
    tally["pairing"].update(shuffled=ledger.is_shuffled, unused=sum(map(len, ledger.unused)))
    return total


def _numbered(plan: Plan, tables: Sequence[Table], ledger: Ledger) -> Iterator[tuple[int, Block]]:
    rows = 0
    for block in paired(plan, tables, ledger):
        yield rows + 1, block
        rows += block.rows
        progress.advance(rows, tables[0].progress)


def resolve(job: Job, tables: Sequence[Table]) -> Job:
    """Give each `k=auto` its number, from a first pass that keeps the earlier model's residuals."""
    if not any(is_automatic(measure.loss) for measure in job.measures):
        return job
    reference, other = job.wanted.contrast or (0, 0)

    def residuals_of(numbered: tuple[int, Block]) -> tuple[Floats, bool]:
        with np.errstate(all="ignore"):
            made = make_batch(job.plan, numbered[1], numbered[0], defaultdict(new_tally))
            if made is None:
                return np.empty(0), False
            ours, theirs = (made[0].inputs[model, Kind.VALUES] for model in (reference, other))
            is_off = bool((theirs.predictions != theirs.targets).any())
            residuals, weights = ours.predictions - ours.targets, made[0].weights
            return (residuals if weights is None else residuals[weights > 0]).ravel(), is_off

    for table in tables:
        table.keep()
    kept = bytearray()  # grows in place, where a list of arrays would be copied
    is_other_off = False
    for part, is_off in ordered_map(residuals_of, _numbered(job.plan, tables, Ledger())):
        kept += part.data
        is_other_off |= is_off
    residuals = np.frombuffer(kept)

    def resolved(measure: Measure) -> Measure:
        loss = measure.loss
        if not (isinstance(loss, MEstimator) and is_automatic(loss)):
            return measure
        if is_other_off and not residuals.any():
            raise InputError(
                f"{loss.name} cannot choose k, as the model that it is taken from is perfect.",
                f"Give k in the residuals' units, as in {loss.name}:k=1.",
            )
        with np.errstate(all="ignore"):
            return replace(measure, loss=loss.resolved(residuals))

    return replace(job, measures=list(map(resolved, job.measures)))


def _per_sample(job: Job, batch: Batch, scored: Scored) -> pa.RecordBatch:
    columns = {"row": arrays.from_numpy(batch.rows)}
    if batch.ids is not None:
        columns["id"] = batch.ids
    inputs = batch.inputs[job.plan.main_key]
    if job.plan.shows_labels:
        columns["target"] = batch.labels
    elif job.plan.main.targets:
        names = (
            ["target"] if inputs.targets.shape[1] == 1 else [f"target_{n}" for n in inputs.names]
        )
        columns |= zip(names, map(arrays.from_numpy, inputs.targets.T), strict=True)
    suffixes = ("_a", "_b") if job.wanted.contrast == (0, 1) else ("",)
    for number, measure in enumerate(job.measures):
        for model, suffix in enumerate(suffixes):
            columns[measure.label + suffix] = arrays.from_numpy(scored[model, number].rows)
    return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
