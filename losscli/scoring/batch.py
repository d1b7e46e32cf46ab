"""Paired, validated rows, ready for a loss."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.errors import Fault, InputError
from losscli.core.hashing import hashes_of
from losscli.core.inputs import Floats, Inputs, Integers, Mask
from losscli.core.names import label_key, whole_number
from losscli.core.records import record
from losscli.rows.agreement import check_agreement
from losscli.rows.groupings import Grouping
from losscli.scoring.filling import filled, offer_filling
from losscli.scoring.gaps import Unpredicted
from losscli.scoring.plan import LossKey, Plan
from losscli.scoring.tally import Keys, Tally
from losscli.scoring.uncertainty.links import NO_LINKS, Links
from losscli.tables.block import ID_HASHES, ROW_NUMBERS, Block, Field, ids_of
from losscli.tables.checks import Cells, refuse_missing
from losscli.tasks.base import PlainRows, Positions, Samples, Task, by_label

_LARGEST_WEIGHT = 1e150  # its square is still finite


class Excerpt(NamedTuple):
    """What it takes to show and explain a few rows, without the block that they came from."""

    rows: Integers
    inputs: Mapping[LossKey, Inputs]  # empty where a row holds several positions
    ids: Texts | None
    labels: Texts | None
    shown: Mapping[str, Texts]
    indexes: Texts | None


@record
class Batch:
    """The rows of one block that count."""

    rows: Integers  # numbered from 1, as in the first file
    samples: Mapping[LossKey, Samples]
    ids: Texts | None = None
    labels: Texts | None = None  # the targets, where they are classes
    weights: Floats | None = None  # of the rows, however many positions they hold
    groups: Sequence[Texts] = ()
    shown: Mapping[str, Texts] = field(default_factory=dict)
    links: Links = NO_LINKS
    factors: Floats | None = None  # of --class-weight, where rows hold several positions
    sample_keys: Texts | None = None  # under --per
    indexes: Texts | None = None

    def position_weights(self, key: LossKey) -> Floats | None:
        """Return the weight of each position."""
        counts = self.samples[key].counts
        if self.weights is None:
            return self.factors
        weights = self.weights if counts is None else self.weights.repeat(counts)
        return weights if self.factors is None else weights * self.factors

    def chunks(self, key: LossKey) -> Iterator[tuple[slice, Inputs, Floats | None]]:
        """Yield a few positions at a time, with their inputs and their weights."""
        weights = self.position_weights(key)
        for chunk, inputs in self.samples[key].chunks():
            yield chunk, inputs, None if weights is None else weights[chunk]

    @property
    def inputs(self) -> dict[LossKey, Inputs]:
        """The inputs of whole rows. There are none where a row holds several positions."""
        return {key: x.inputs for key, x in self.samples.items() if isinstance(x, PlainRows)}

    def excerpt(self, rows: Integers) -> Excerpt:
        """Copy these rows."""
        return Excerpt(
            self.rows[rows],
            {key: inputs.take(rows) for key, inputs in self.inputs.items()},
            None if self.ids is None else arrays.take(self.ids, rows),
            None if self.labels is None else arrays.take(self.labels, rows),
            {name: arrays.take(texts, rows) for name, texts in self.shown.items()},
            None if self.indexes is None else arrays.take(self.indexes, rows),
        )


def make_batch(plan: Plan, first_row: int, block: Block, tally: Tally) -> Batch | None:
    """Return the rows of a block that count, or None if none are left."""
    matching = plan.matching
    tally.rows_read = block.rows
    if matching.identity:
        tally.id_hashes = [matching.identity.hashes(block)]
    elif ID_HASHES in block.cells and matching.unique:
        tally.id_hashes = [block[ID_HASHES]]
    elif matching.unique:
        tally.id_hashes = [hashes_of(ids_of(block, matching.unique.columns[0]))]
    check_agreement(matching, block)
    if matching.sieves:
        rows = block[ROW_NUMBERS][:, 0] + first_row
    else:
        rows = np.arange(first_row, first_row + block.rows)
    is_filled = np.zeros(block.rows, bool)
    if plan.options.fill_missing is not None:
        block, is_filled = filled(plan, block, _gaps(plan, block))
    is_left_out = _left_out(plan, block, tally)
    tally.filled = int(np.count_nonzero(is_filled & ~is_left_out))
    if is_left_out.any():
        kept = np.flatnonzero(~is_left_out)
        block, rows = block.take(kept), rows[kept]
    if not block.rows:
        return None
    samples = _read(plan, block, tally)
    tally.answers = {number: each.answers(block) for number, each in enumerate(plan.poolings)}
    main, labels = samples[plan.main_key], _labels(plan, block)
    classes = labels  # of each position
    if isinstance(main, Positions):
        tally.positions = len(main.index)
        is_needed = plan.options.class_weight or not all(each.parts for each in plan.groups)
        classes = main.classes() if is_needed else None
    weights, factors = _row_weights(plan, block), _class_factors(plan, block, classes, tally)
    if factors is not None and main.counts is None:
        weights, factors = factors if weights is None else weights * factors, None
    batch = Batch(
        rows,
        samples,
        ids=ids_of(block, matching.shown_id, ",") if matching.shown_id else None,
        labels=labels,
        weights=weights,
        groups=_group_keys(plan, block, classes),
        shown={column.option: block[Field.text(column)] for column in plan.shown},
        links=Links.of(plan.relations, partial(_keys, plan, block), rows),
        factors=factors,
        sample_keys=_sample_keys(plan.per, block) if plan.per else None,
        indexes=block[Field.text(plan.index)] if plan.index else None,
    )
    tally.scored_keys = Keys.each(batch.groups) if plan.options.drop_missing else None
    every_weight = batch.position_weights(plan.main_key)
    tally.weight = len(rows) if every_weight is None else float(every_weight.sum())
    return batch


def _read(plan: Plan, block: Block, tally: Tally) -> dict[LossKey, Samples]:
    """Have each task validate the block, and return the samples of every model and measure."""
    read = {key: task.read(block) for key, task in plan.distinct_tasks.items()}
    tally.seen = {key: samples.seen for key, samples in read.items()}
    if plan.history:
        scales = plan.history.scales(block, plan.main.predictions)
        for key, samples in read.items():
            assert isinstance(samples, PlainRows)
            read[key] = replace(samples, inputs=replace(samples.inputs, scales=scales))
    return {key: read[first] for key, first in plan.first_use.items()}


def _left_out(plan: Plan, block: Block, tally: Tally) -> Mask:
    """Return the rows that are ignored or, with --drop-missing, lack a value."""
    is_ignored, is_dropped = _ignored(plan, block, tally), np.zeros(block.rows, bool)
    rows_by_field = []
    for cells, gaps in _gaps(plan, block):
        gaps = gaps & ~is_ignored[:, None]
        if not plan.options.drop_missing:
            try:
                refuse_missing(block, cells, gaps)
            except InputError as error:
                offer_filling(error, plan, cells)
                raise
        rows = np.asarray(gaps.any(axis=1))
        rows_by_field.append((cells, rows))
        is_dropped |= rows
    tally.ignored, tally.missing = (
        int(np.count_nonzero(is_ignored)),
        int(np.count_nonzero(is_dropped)),
    )
    if tally.missing or tally.ignored:
        unpredicted = Unpredicted.of(plan, block, rows_by_field)
        tally.unpredicted = int(np.count_nonzero(unpredicted.by_first_alone))
        tally.dropped_keys = _keys_among(plan, block, is_dropped)
        tally.unpredicted_keys = _keys_among(plan, block, unpredicted.by_any)
    return is_ignored | is_dropped


def _keys_among(plan: Plan, block: Block, is_wanted: Mask) -> tuple[Keys, ...] | None:
    """Return the groups that some unread rows are in."""
    if not (plan.groups and is_wanted.any()):
        return None
    rows = block.take(np.flatnonzero(is_wanted))
    classes = plan.main.true_classes(rows) if plan.has_positions else _labels(plan, rows)
    return Keys.each(_group_keys(plan, rows, classes))


def _ignored(plan: Plan, block: Block, tally: Tally) -> Mask:
    """Return the rows that have nothing to score: by their label, or as no position is left."""
    if plan.has_positions:
        empty = [task.empty_rows(block) for task in plan.distinct_tasks.values()]
        return np.asarray(np.any(empty, axis=0))
    keys = set(map(label_key, plan.options.ignore_label))
    if not keys:
        return np.zeros(block.rows, bool)
    labels = _require_one_class(plan, block, _labels(plan, block), "--ignore-label")
    if plan.main.shows_labels:
        tally.labels.update(labels.unique().to_pylist())
    return by_label(labels, lambda label: not keys.isdisjoint(_spellings(label, plan.main)))


def _gaps(plan: Plan, block: Block) -> Iterator[tuple[Field, Mask]]:
    """Yield each field that may lack values, with the cells that do."""

    def is_gap(task: Task, label: str) -> bool:
        # A class may be called NA. If one loss's scores say so, that holds for every loss.
        return task.is_missing(label) and not plan.main.score_column_of(label)

    for task in plan.distinct_tasks.values():
        yield from task.gaps(block, partial(is_gap, task), plan.options.drop_missing)
    weight = plan.weight and Field.numbers(plan.weight)
    if weight and not block.is_finite(weight):
        yield weight, np.isnan(block[weight])


def _labels(plan: Plan, block: Block) -> Texts | None:
    """Return the target labels; for one-hot or soft targets, the name of the largest."""
    return block[plan.label] if plan.label else plan.main.top_labels(block)


def _spellings(label: str, task: Task) -> list[str]:
    """Return the keys by which an option may name a label: its own, and its class's."""
    return [label_key(name) for name in (label, task.class_of(label)) if name is not None]


def _require_one_class(plan: Plan, block: Block, labels: Texts | None, option: str) -> Texts:
    if labels is None:
        raise Fault.BAD_OPTION(
            f"{option} needs one class a row, but the targets have several columns."
        )
    if plan.label is None and plan.main.targets and not plan.has_positions:
        shares = Cells.of(block, plan.main.targets)
        is_soft = (shares.values > 0) & (shares.values < 1)
        shares.refuse(is_soft, f"{option} needs one class a row, but {{}} is a share.")
    return labels


def _row_weights(plan: Plan, block: Block) -> Floats | None:
    if not plan.weight:
        return None
    weights = Cells.of(block, Field.numbers(plan.weight))
    if weights.values.shape[1] > 1 or plan.weight.shape:
        raise Fault.BAD_OPTION("--weight takes one number a row.", "", weights.place(0, None))
    weights.refuse(weights.values < 0, "weights cannot be negative, but this one is {}.")
    weights.refuse(weights.values > _LARGEST_WEIGHT, "the weight {} is too large.")
    return weights.values[:, 0]


def _class_factors(plan: Plan, block: Block, labels: Texts | None, tally: Tally) -> Floats | None:
    """Return what --class-weight gives each of these labels."""
    given = plan.options.class_weight
    if not given:
        return None
    by_key = {label_key(label): weight for label, weight in given.items()}

    def weight_of(label: str) -> float:
        keys = [key for key in _spellings(label, plan.main) if key in by_key]
        tally.weighed_classes.update(keys[:1])
        return float(given.get(label, by_key[keys[0]] if keys else 1))

    return by_label(_require_one_class(plan, block, labels, "--class-weight"), weight_of)


def _group_keys(plan: Plan, block: Block, classes: Texts | None) -> list[Texts]:
    """Return each row's key under each --by; under --by target, each position's."""
    if classes is None and not all(grouping.parts for grouping in plan.groups):
        raise Fault.BAD_OPTION("--by target needs targets that are classes.", "Name a column.")
    return [
        _keys(plan, block, grouping) if grouping.parts else _one_spelling(classes, plan.main)
        for grouping in plan.groups
    ]


def _sample_keys(per: Grouping, block: Block) -> Texts:
    """Return what names each row's sample. Rows without a name would all make one."""
    for part in per.parts:
        is_blank = np.diff(arrays.offsets(part.texts(block))) == 0
        if is_blank.any():
            place = block.place(part.field, arrays.first(is_blank))
            hint = "Fill it in: --per needs each row's sample."
            raise Fault.MISSING_VALUE("the value is missing.", hint, place)
    return per.keys(block, lambda _, texts: texts)


def _keys(plan: Plan, block: Block, grouping: Grouping) -> Texts:
    def respell(key: Field, texts: Texts) -> Texts:
        return _one_spelling(texts, plan.main) if key == plan.label else texts

    return grouping.keys(block, respell)


def _one_spelling(labels: Texts, task: Task) -> Texts:
    """Make one group of `1` and `1.0`, and of `Dog` and `dog`, where they are one class."""

    def spelling(label: str) -> str:
        number, name = whole_number(label), task.score_column_of(label)
        if number is not None:
            return str(number)
        return name if name and label_key(name) == label_key(label) else label

    codes, distinct = arrays.encode(labels)
    return arrays.take(arrays.from_strings(list(map(spelling, distinct.to_pylist()))), codes)
