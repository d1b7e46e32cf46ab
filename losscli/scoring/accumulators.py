"""All that is kept of the rows. Blocks, groups and shards merge by this one mechanism.

An accumulator is made `of` one batch, merges with others of its kind, and is finished once. A
command lists those it needs in tuples, named tuples or dataclasses, which merge entry by entry.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault
from losscli.core.inputs import Floats, Inputs
from losscli.core.records import record
from losscli.losses.base import Reduction
from losscli.losses.metric import Figures, Metric
from losscli.rows.groupings import Grouping
from losscli.scoring.batch import Batch, Excerpt
from losscli.scoring.plan import LossKey
from losscli.scoring.scored import Losses, Scored
from losscli.stats.histogram import Bin, bins, fine_counts
from losscli.stats.moments import Groups, Moments
from losscli.stats.order import largest, medians, quantiles
from losscli.stats.sums import Rows
from losscli.tasks.options import Options

MAX_GROUPS = 100_000
UNGROUPED = Groups()

Kept = TypeVar("Kept")
Result = TypeVar("Result")


def merged(parts: Sequence[Kept], groups: Groups = UNGROUPED) -> Kept:
    """Combine what was kept of different rows. Counts add up, lists join, and None is nothing."""
    present: list[Any] = [part for part in parts if part is not None]
    first = next(iter(present), None)
    total: Any
    if first is None:
        total = None
    elif hasattr(first, "merge"):
        total = first.merge(present, groups)
    elif is_dataclass(first):
        total = _fieldwise(present, groups)
    elif isinstance(first, tuple):
        entries = (merged(same, groups) for same in zip(*present, strict=True))
        total = getattr(first, "_make", tuple)(entries)
    elif isinstance(first, Counter):
        total = Counter()
        for part in present:
            total.update(part)
    elif isinstance(first, dict):
        keys = dict.fromkeys(chain(*present))
        total = {key: merged([part.get(key) for part in present], groups) for key in keys}
    else:
        total = list(chain(*present)) if isinstance(first, list) else sum(present)
    return total  # type: ignore[no-any-return]


def _fieldwise(parts: Sequence[Kept], groups: Groups) -> Kept:
    fields = zip(*(vars(part).values() for part in parts), strict=True)
    return type(parts[0])(*(merged(same, groups) for same in fields))


class Accumulator(ABC, Generic[Result]):
    """One that takes `groups` in `of` keeps a figure for each, and can be wrapped in `Grouped`."""

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        """`groups` says where each of the parts' groups goes, one part after another."""
        return _fieldwise(parts, groups)

    @abstractmethod
    def finish(self) -> Result: ...


@record
class Grouped(Generic[Kept]):
    """Accumulators with a figure for each of `keys`. Without keys, all rows are one group."""

    keys: Texts | None
    rows: Floats
    kept: Kept

    @classmethod
    def each(cls, batch: Batch, keep: Callable[[Groups], Kept]) -> tuple[Self, ...]:
        """Return one for the whole batch, and then one for each --by column."""
        every = []
        for texts in (None, *batch.groups):
            keys, groups = _grouping(texts)
            # With as many keys as rows, each row has one position, and either reading will do.
            groups = replace(
                groups, of_positions=texts is not None and len(texts) > len(batch.rows)
            )
            every.append(cls(keys, groups.sizes(len(batch.rows)), keep(groups)))
        return tuple(every)

    @classmethod
    def merge(cls, parts: Sequence[Self], _: Groups) -> Self:
        texts = None if parts[0].keys is None else pa.concat_arrays([part.keys for part in parts])
        keys, groups = _grouping(texts)
        rows = groups.sum(np.concatenate([part.rows for part in parts]))
        return cls(keys, rows, merged([part.kept for part in parts], groups))

    def arranged(
        self, grouping: Grouping, badness: Floats, options: Options
    ) -> list[tuple[int, str, int]]:
        """Return each group's position, key and rows: worst first and NaN last, or else by key."""
        assert self.keys is not None
        keys, rows = self.keys.to_pylist(), self.rows[:, 0].astype(int).tolist()
        if options.sort == "key" or (grouping.has_own_order and not options.sort):
            order = sorted(range(len(keys)), key=lambda i: grouping.rank(keys[i]))
        else:
            by_key = arrays.to_numpy(pc.sort_indices(self.keys)).astype(np.intp)
            order = by_key[np.argsort(-badness[by_key], kind="stable")].tolist()
        return [(i, grouping.shown(keys[i]), rows[i]) for i in order if rows[i] >= options.min_rows]


def _grouping(texts: Texts | None) -> tuple[Texts | None, Groups]:
    if texts is None:
        return None, UNGROUPED
    codes, keys = arrays.encode(texts)
    if len(keys) > MAX_GROUPS:
        problem = f"--by makes more groups than the limit of {MAX_GROUPS:,}."
        raise Fault.OVER_LIMIT(problem, "For a figure on every row, use --per-sample.")
    return keys, Groups(codes.astype(np.intp), len(keys))


@record
class Value(Accumulator[Floats]):
    """A loss's value for each group and output, and the moments of its rows."""

    reduction: Reduction
    rows: Moments
    outputs: Moments | Rows | None  # None where the rows' mean is the only output's

    @classmethod
    def of(cls, losses: Losses, groups: Groups) -> Self:
        losses = losses.within if losses.within and groups.of_positions else losses
        outputs: Moments | Rows | None = None
        if losses.reduction is Reduction.MEDIAN:
            units = losses.within or losses
            own = groups if losses.counts is None else groups.repeated(losses.counts)
            outputs = Rows.of((units.outputs, units.weights), own)
        elif losses.outputs.shape[1] > 1:
            outputs = Moments.of(losses.outputs, losses.weights, groups)
        rows = Moments.of(losses.rows[:, None], losses.weights, groups)
        return cls(losses.reduction, rows, outputs)

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        return cls(parts[0].reduction, *merged([(p.rows, p.outputs) for p in parts], groups))

    def finish(self) -> Floats:
        if isinstance(self.outputs, Rows):
            (outputs, weights), groups = self.outputs.joined()
            return np.stack([medians(column, weights, groups) for column in outputs.T], axis=1)
        means = (self.outputs or self.rows).mean
        return self.reduction.of_means(means)


@record
class Pooled(Accumulator[Figures]):
    """What a metric keeps of the rows."""

    metric: Metric
    summary: Any
    like: Inputs  # of no rows

    @classmethod
    def of(cls, metric: Metric, inputs: Inputs, weights: Floats | None, groups: Groups) -> Self:
        return cls(metric, metric.summarise(inputs, weights, groups), inputs.take(np.arange(0)))

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        return replace(parts[0], summary=merged([part.summary for part in parts], groups))

    def finish(self) -> Figures:
        return self._figures

    @cached_property
    def _figures(self) -> Figures:
        return self.metric.figures(self.summary, self.like)


def values_of(scored: Scored, model: int, groups: Groups) -> tuple[Value | Pooled, ...]:
    """Return what gives a model's value under each measure."""
    return tuple(
        _pooled(measure.loss, scored.batch, (model, number), groups)
        if isinstance(measure.loss, Metric)
        else Value.of(scored.losses[model, number], groups)
        for number, measure in enumerate(scored.measures)
    )


def _pooled(metric: Metric, batch: Batch, key: LossKey, groups: Groups) -> Pooled:
    """Summarise each chunk of a batch, and merge those."""
    counts = batch.samples[key].counts
    groups = groups if counts is None else groups.repeated(counts)
    parts = [
        Pooled.of(metric, inputs, weights, groups.within(chunk))
        for chunk, inputs, weights in batch.chunks(key)
    ]
    if len(parts) == 1:
        return parts[0]
    places = None if groups.codes is None else np.tile(np.arange(groups.count), len(parts))
    return merged(parts, Groups(places, groups.count))


def figures_of(value: Value | Pooled, names: Sequence[str]) -> Figures:
    """Return a value for each group and, if `names` are given, one for each output."""
    if isinstance(value, Pooled):
        return value.finish()
    values = value.finish()
    has_outputs = names and values.shape[1] > 1
    outputs = dict(zip(names, values[0].tolist(), strict=True)) if has_outputs else {}
    return Figures(values.mean(axis=1), outputs)


@record
class Extremes(Accumulator[tuple[float, float]]):
    candidates: list[float]

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls([float(values.min()), float(values.max())])

    def finish(self) -> tuple[float, float]:
        return min(self.candidates), max(self.candidates)


@record
class ExactQuantiles(Accumulator[list[float]]):
    """The quantiles of the rows' figures, for which it keeps every one."""

    levels: Sequence[float]
    batches: list[Floats]

    @classmethod
    def of(cls, values: Floats, levels: Sequence[float]) -> Self:
        return cls(levels, [values] if levels else [])

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        return cls(parts[0].levels, merged([part.batches for part in parts]))

    def finish(self) -> list[float]:
        return quantiles(np.concatenate(self.batches), self.levels) if self.levels else []


@record
class Histogram(Accumulator[list[Bin]]):
    counts: Counter[float]

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(fine_counts(values))

    def finish(self) -> list[Bin]:
        return bins(self.counts)


class Entry(NamedTuple):
    """A row that may be shown. Entries sort by their first two fields."""

    rank: float
    row: int
    excerpt: Excerpt
    position: int
    losses: Mapping[LossKey, Losses]  # of the same rows as `excerpt`

    def loss(self, model: int, measure: int) -> float:
        return float(self.losses[model, measure].rows[self.position])


@record
class Top(Accumulator[list[Entry]]):
    """The rows with the largest values. Of equal ones the earlier wins, whatever the blocks."""

    most: int
    entries: list[Entry]

    @classmethod
    def of(cls, scored: Scored, values: Floats, most: int, above: float = -np.inf) -> Self:
        positions = largest(values, most)
        positions = positions[values[positions] > above]
        excerpt = scored.batch.excerpt(positions)
        losses = {key: each.take(positions) for key, each in scored.losses.items()}
        pairs = enumerate(zip((-values[positions]).tolist(), excerpt.rows.tolist(), strict=True))
        return cls(most, [Entry(rank, row, excerpt, i, losses) for i, (rank, row) in pairs])

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        every = cls(parts[0].most, merged([part.entries for part in parts]))
        return cls(every.most, every.finish())

    def finish(self) -> list[Entry]:
        return sorted(self.entries, key=lambda entry: entry[:2])[: self.most]
