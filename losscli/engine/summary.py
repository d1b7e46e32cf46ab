"""All that is kept of the rows. Blocks, groups and shards merge by this one mechanism."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import InputError
from losscli.core.inputs import Floats, Integers
from losscli.engine.batch import Batch, Tallies, new_tally
from losscli.engine.job import MOST_PICKED, Figures, Job
from losscli.losses.base import Reduction
from losscli.stats.histogram import fine_counts
from losscli.stats.moments import Groups, Moments
from losscli.stats.order import largest

MAX_GROUPS = 100_000

Scored: TypeAlias = Mapping[tuple[int, int], Figures]  # by model and measure
Series: TypeAlias = Mapping[Hashable, tuple[Floats, Floats | None]]  # values, and their weights


class Entry(NamedTuple):
    """A row that may be shown. Entries sort by their first two fields: worst, then earliest."""

    rank: float
    row: int
    batch: Batch
    position: int
    losses: Mapping[tuple[int, int], Floats]


@dataclass(frozen=True)
class Breakdown:
    """Moments by group. Without `keys`, all rows are one group."""

    keys: Texts | None
    counts: Floats  # a row for each group: its rows, and those of positive weight
    moments: Mapping[Hashable, Moments]

    @classmethod
    def of(cls, batch: Batch, texts: Texts | None, series: Series) -> Self:
        keys, groups = _grouped(texts)
        rows = groups.sizes(len(batch.rows))
        weighed = rows if batch.weights is None else groups.sum(np.sign(batch.weights)[:, None])
        moments = {key: Moments.of(*values, groups) for key, values in series.items()}
        return cls(keys, np.hstack([rows, weighed]), moments)

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        texts = None if parts[0].keys is None else pa.concat_arrays([part.keys for part in parts])
        keys, groups = _grouped(texts)
        moments = {
            key: Moments.merge([part.moments[key] for part in parts], groups)
            for key in parts[0].moments
        }
        return cls(keys, groups.sum(np.concatenate([part.counts for part in parts])), moments)


def _grouped(texts: Texts | None) -> tuple[Texts | None, Groups]:
    if texts is None:
        return None, Groups()
    codes, keys = arrays.encode(texts)
    if len(keys) > MAX_GROUPS:
        problem = f"--by makes more groups than the limit of {MAX_GROUPS:,}."
        raise InputError(problem, "For a figure on every row, use --per-sample.")
    return keys, Groups(codes.astype(np.intp), len(keys))


@dataclass
class Summary:
    """`breakdowns` has the whole, then one for each --by column; none if no row was scored."""

    rows_read: int = 0
    tallies: Tallies = field(default_factory=lambda: defaultdict(new_tally))
    breakdowns: list[Breakdown] = field(default_factory=list)
    ranges: dict[int, tuple[float, float]] = field(default_factory=dict)
    rankings: dict[Hashable, list[Entry]] = field(default_factory=dict)
    kept: dict[Hashable, list[Any]] = field(default_factory=dict)  # all that grows with the rows

    @property
    def rows(self) -> int:
        return int(self.breakdowns[0].counts[0, 0]) if self.breakdowns else 0

    def add(self, job: Job, batch: Batch, scored: Scored) -> None:
        """Fill an empty summary from one batch."""
        series = dict(_series(job, batch, scored))
        self.breakdowns = [Breakdown.of(batch, texts, series) for texts in (None, *batch.groups)]
        self.kept |= {key: [values] for key, values in _kept(job, batch, scored)}
        for key, (ranks, positions) in _rankings(job, batch, scored):
            excerpt = batch.excerpt(positions)
            losses = {key: figures.rows[positions] for key, figures in scored.items()}
            pairs = enumerate(zip((-ranks[positions]).tolist(), excerpt.rows.tolist(), strict=True))
            self.rankings[key] = [Entry(rank, row, excerpt, i, losses) for i, (rank, row) in pairs]
        tally = self.tallies[None]
        for number in range(len(job.measures)):
            losses_of_rows = scored[0, number].rows
            self.ranges[number] = (float(losses_of_rows.min()), float(losses_of_rows.max()))
            if job.wanted.histogram:
                tally[f"histogram {number}"] = fine_counts(losses_of_rows)
        for number, limit in dict.fromkeys(job.wanted.row_limits):
            tally["rows above"][number, limit] = int((scored[0, number].rows > limit).sum())

    @classmethod
    def merge(cls, job: Job, parts: Iterable[Self]) -> Self:
        """Combine the summaries of different rows."""
        merged = cls()
        breakdowns = []
        for part in parts:
            breakdowns += [part.breakdowns] if part.breakdowns else []
            for scope, tally in part.tallies.items():
                for topic, counts in tally.items():
                    merged.tallies[scope][topic].update(counts)
            for number, (low, high) in part.ranges.items():
                known = merged.ranges.get(number, (low, high))
                merged.ranges[number] = (min(low, known[0]), max(high, known[1]))
            for key, entries in part.rankings.items():
                merged.rankings.setdefault(key, []).extend(entries)
            for key, values in part.kept.items():
                merged.kept.setdefault(key, []).extend(values)
            merged.rows_read += part.rows_read
        for key, entries in merged.rankings.items():
            most = MOST_PICKED if key == "picked" else job.wanted.kept
            merged.rankings[key] = sorted(entries, key=lambda entry: entry[:2])[:most]
        merged.breakdowns = [Breakdown.merge(same) for same in zip(*breakdowns, strict=True)]
        return merged

    def shifted(self, rows: int) -> Self:
        """Renumber the rows, as if that many came before them."""
        rankings = {
            key: [entry._replace(row=entry.row + rows) for entry in entries]
            for key, entries in self.rankings.items()
        }
        return replace(self, rankings=rankings)


def _differences(job: Job, scored: Scored) -> Iterator[tuple[int, Floats]]:
    if job.wanted.contrast:
        before, after = job.wanted.contrast
        for number in range(len(job.measures)):
            old, new = scored[before, number].rows, scored[after, number].rows
            yield number, np.where(old == new, 0, new - old)  # two infinities do not differ


def _series(
    job: Job, batch: Batch, scored: Scored
) -> Iterator[tuple[Hashable, tuple[Floats, Floats | None]]]:
    weights = batch.weights
    for (model, number), figures in scored.items():
        yield ("loss", model, number), (figures.rows[:, None], weights)
        if figures.outputs.shape[1] > 1:
            yield ("outputs", model, number), (figures.outputs, weights)
    for number, differences in _differences(job, scored):
        yield ("difference", number), (differences[:, None], weights)
        if weights is not None:
            yield ("difference under w²", number), (differences[:, None], weights**2)


def _kept(job: Job, batch: Batch, scored: Scored) -> Iterator[tuple[Hashable, Any]]:
    for number, measure in enumerate(job.measures):
        if job.wanted.quantiles:
            yield ("rows", number), scored[0, number].rows
        if measure.loss.reduction is Reduction.MEDIAN:
            yield ("outputs", number), scored[0, number].outputs
            if batch.weights is not None:
                yield "weights", batch.weights
            for position, texts in enumerate(batch.groups, 1):
                yield ("groups", position), texts.dictionary_encode()


def _rankings(
    job: Job, batch: Batch, scored: Scored
) -> Iterator[tuple[Hashable, tuple[Floats, Integers]]]:
    wanted = job.wanted
    for number in range(len(job.measures)):
        losses = scored[0, number].rows
        yield ("worst", number), (losses, largest(losses, wanted.kept))
    for number, differences in _differences(job, scored):
        for name, changes in (("regressed", differences), ("improved", -differences)):
            positions = largest(changes, wanted.kept)
            yield (name, number), (changes, positions[changes[positions] > 0])
    if wanted.rows or wanted.ids:
        is_picked = np.isin(batch.rows, wanted.rows)
        if batch.ids is not None:
            is_picked |= arrays.to_numpy(pc.is_in(batch.ids, arrays.from_strings(wanted.ids)))
        yield "picked", (np.zeros(len(batch.rows)), np.flatnonzero(is_picked)[:MOST_PICKED])
