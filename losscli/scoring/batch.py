"""Aligned, validated rows, ready for a loss."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault, counted, listed, quoted, suggestion
from losscli.core.hashing import Hashes, hashes_of
from losscli.core.inputs import Floats, Inputs, Integers, Mask
from losscli.core.names import label_key, whole_number
from losscli.core.notes import Note, Remark
from losscli.rows.agreement import audit_agreement, check_agreement
from losscli.rows.groupings import NO_KEY, Grouping
from losscli.scoring.plan import Plan, ReadingKey
from losscli.tables.block import ID_HASHES, ROW_NUMBERS, Block, Field, ids_of
from losscli.tasks.arrays.task import Arrays
from losscli.tasks.base import (
    Reading,
    Scores,
    Seen,
    dropped_note,
    refuse_cells,
    refuse_missing,
)
from losscli.tasks.positions import Positional, Positions

_LARGEST_WEIGHT = 1e150  # its square is still finite


@dataclass(frozen=True)
class Keys:
    """The distinct keys under one --by."""

    texts: Texts

    @classmethod
    def each(cls, groups: Sequence[Texts]) -> tuple[Self, ...]:
        return tuple(cls(texts.unique()) for texts in groups)

    @classmethod
    def merge(cls, parts: Sequence[Self], _: object) -> Self:
        return cls(pa.concat_arrays([part.texts for part in parts]).unique())


@dataclass
class Tally:
    """What was met on the way, for what can be judged only once every row is in."""

    rows_read: int = 0
    missing: int = 0
    ignored: int = 0  # by their label, or for having no position to score
    positions: int = 0
    has_weight: bool = False
    id_hashes: list[Hashes] = dataclasses.field(default_factory=list)
    readings: dict[ReadingKey, Seen] = dataclasses.field(default_factory=dict)
    balances: Counter[int] = dataclasses.field(default_factory=Counter)  # by weak cross-check
    weighed_classes: Counter[str] = dataclasses.field(default_factory=Counter)
    caveats: Counter[tuple[int, str, Note]] = dataclasses.field(default_factory=Counter)
    dropped_keys: tuple[Keys, ...] | None = None
    scored_keys: tuple[Keys, ...] | None = None  # only where rows may be dropped


@dataclass(frozen=True)
class Batch:
    rows: Integers  # numbered from 1, as in the first file
    inputs: Mapping[ReadingKey, Inputs]
    ids: Texts | None
    labels: Texts | None  # the targets, where they are classes
    weights: Floats | None = None
    groups: Sequence[Texts] = ()
    shown: Mapping[str, Texts] = dataclasses.field(default_factory=dict)
    clusters: Hashes | None = None
    # Where rows hold several positions, `weights` are still the rows' own.
    positions: Mapping[ReadingKey, Positions] = dataclasses.field(default_factory=dict)
    factors: Floats | None = None  # of --class-weight, for each position

    def chunks(self, key: ReadingKey) -> Iterator[tuple[slice, Inputs]]:
        """Yield the inputs of the rows or, a few at a time, of their positions."""
        return (
            self.positions[key].chunks()
            if self.positions
            else iter([(slice(None), self.inputs[key])])
        )

    def unit_weights(self, key: ReadingKey) -> Floats | None:
        """Return the weights of what `chunks` yields."""
        if not self.positions or self.weights is None:
            return self.factors if self.positions else self.weights
        return self.weights.repeat(self.positions[key].counts) * (
            1 if self.factors is None else self.factors
        )

    def excerpt(self, rows: Integers) -> "Batch":
        """Copy what it takes to show and explain these rows."""
        return Batch(
            self.rows[rows],
            {key: inputs.take(rows) for key, inputs in self.inputs.items()},
            None if self.ids is None else arrays.take(self.ids, rows),
            None if self.labels is None else arrays.take(self.labels, rows),
            None if self.weights is None else self.weights[rows],
            shown={name: arrays.take(texts, rows) for name, texts in self.shown.items()},
            clusters=None if self.clusters is None else self.clusters[rows],
        )


def make_batch(
    plan: Plan, first_row: int, block: Block, tally: Tally
) -> tuple[Batch, Block] | None:
    """Return the rows that count, and their cells for locating a fault; None if none are left."""
    tally.rows_read = block.rows
    if ids := plan.unique:
        is_hashed = ID_HASHES in block.cells
        tally.id_hashes = [
            block[ID_HASHES] if is_hashed else hashes_of(ids_of(block, ids.columns[0]))
        ]
    check_agreement(plan, block, tally.balances)
    rows = (
        block[ROW_NUMBERS][:, 0] + first_row
        if plan.sieves
        else np.arange(first_row, first_row + block.rows)
    )
    if (dropped := (_unscored if plan.has_positions else _dropped)(plan, block, tally)).any():
        kept = np.flatnonzero(~dropped)
        block, rows = block.take(kept), rows[kept]
    if not block.rows:
        return None
    tally.readings = {key: Seen() for key in plan.readings}
    inputs = {key: each.inputs(block, tally.readings[key]) for key, each in plan.readings.items()}
    if plan.history:
        scales = plan.history.scales(block, plan.main.predictions)
        inputs = {key: dataclasses.replace(each, scales=scales) for key, each in inputs.items()}
    positions = {
        k: r.positions(block) for k, r in plan.readings.items() if isinstance(r, Positional)
    }
    main, labels = positions.get(plan.main_key), _labels(plan, block)
    tally.positions = len(main.index) if main else 0
    needs_classes = plan.options.class_weight or not all(each.parts for each in plan.groups)
    classes = _position_labels(main) if main and needs_classes else labels
    weights, factors = _row_weights(plan, block), _class_factors(plan, block, classes, tally)
    if factors is not None and not main:
        weights, factors = factors if weights is None else weights * factors, None
    batch = Batch(
        rows,
        inputs,
        ids_of(block, plan.shown_id, ",") if plan.shown_id else None,
        labels,
        weights,
        _group_keys(plan, block, classes),
        {column.option: block[Field.text(column)] for column in plan.shown},
        hashes_of(_keys(plan, block, plan.cluster)) if plan.cluster else None,
        positions,
        factors,
    )
    tally.scored_keys = Keys.each(batch.groups) if plan.options.drop_missing else None
    units = batch.unit_weights(plan.main_key)
    tally.has_weight = units is None or bool(units.any())
    return batch, block


def _group_keys(plan: Plan, block: Block, classes: Texts | None) -> list[Texts]:
    """Return each row's key under each --by; under --by target, each position's."""
    if classes is None and not all(grouping.parts for grouping in plan.groups):
        raise Fault.BAD_OPTION("--by target needs targets that are classes.", "Name a column.")
    return [
        _keys(plan, block, grouping) if grouping.parts else _one_spelling(classes, plan.main)
        for grouping in plan.groups
    ]


def _position_labels(positions: Positions) -> Texts | None:
    if positions.labels is None or not isinstance(reading := positions.reading, Arrays):
        return None
    classes, codes = np.unique(positions.labels, return_inverse=True)
    return arrays.take(arrays.from_strings(list(map(reading.name_of, classes.tolist()))), codes)


def _unscored(plan: Plan, block: Block, tally: Tally) -> Mask:
    """Return the rows that have no position, and with --drop-missing those that lack a value."""
    readings = [each for each in plan.readings.values() if isinstance(each, Positional)]
    missing, weight = np.zeros(block.rows, bool), plan.weight and Field.numbers(plan.weight)
    if weight and plan.options.drop_missing:
        missing = np.isnan(block[weight][:, 0])
    elif weight:
        refuse_missing(block, weight, np.isnan(block[weight]))
    for reading in readings:
        if plan.options.drop_missing:
            missing = missing | reading.incomplete(block)
        else:
            reading.require_cells(block)
    counts = np.array([reading.counts(block) for reading in readings])
    is_empty = (counts == 0).any(axis=0) & ~missing
    tally.missing, tally.ignored = int(missing.sum()), int(is_empty.sum())
    return np.asarray(missing | is_empty)


def _keys(plan: Plan, block: Block, grouping: Grouping) -> Texts:
    def respell(field: Field, texts: Texts) -> Texts:
        return _one_spelling(texts, plan.main) if field == plan.label else texts

    return grouping.keys(block, respell)


def audit(plan: Plan, tally: Tally) -> Iterator[Note]:
    """Refuse or remark on what only the whole of the files shows."""
    yield from audit_agreement(plan, tally.balances)
    for key, reading in plan.readings.items():
        yield from reading.audit(tally.readings[key])
    if tally.missing:
        yield dropped_note(tally.missing)
        yield from _lost_groups(plan, tally)
    if plan.has_positions:
        if tally.ignored:
            yield Remark.NO_POSITIONS(
                f"Dropped {counted(tally.ignored, 'row')} with no position to score.",
            )
    elif plan.options.ignore_label:
        rows, ignored = tally.ignored, listed(plan.options.ignore_label)
        yield Remark.IGNORED_LABEL(f"Ignored {counted(rows, 'row')} labelled {ignored}.")
    known = [*plan.main.names, *tally.weighed_classes]
    keys = set(map(label_key, known if plan.options.class_weight else ()))
    for label in plan.options.class_weight or ():
        if label_key(label) not in keys and not (
            isinstance(plan.main, Scores) and plan.main.class_of(label)
        ):
            raise Fault.UNKNOWN_CLASS(
                f"--class-weight names {quoted(label)}, which is not a class.",
                f"The classes are: {listed(dict.fromkeys(known))}.{suggestion(label, known)}",
            )


def _lost_groups(plan: Plan, tally: Tally) -> Iterator[Note]:
    each = zip(plan.groups, tally.dropped_keys or (), tally.scored_keys or (), strict=False)
    for grouping, dropped, scored in each:
        lost = dropped.texts.filter(pc.invert(pc.is_in(dropped.texts, value_set=scored.texts)))
        if keys := sorted(quoted(grouping.shown(key) or NO_KEY) for key in lost.to_pylist()):
            groups = f"{counted(len(keys), 'group')} of {grouping.title}"
            yield Remark.GROUP_DROPPED(f"Every row was dropped from {groups}: {listed(keys)}.")


def _labels(plan: Plan, block: Block) -> Texts | None:
    """Return the target labels; for one-hot or soft targets, the name of the largest."""
    reading = plan.main
    if plan.label:
        return block[plan.label]
    if plan.shows_labels and isinstance(reading, Scores) and reading.targets:
        top = block[reading.targets][:, reading.order].argmax(axis=1)
        return arrays.take(arrays.from_strings(reading.names), top)
    return None


def _by_label(labels: Texts, value: Callable[[str], object]) -> np.ndarray:
    codes, distinct = arrays.encode(labels)
    return np.array([value(label) for label in distinct.to_pylist()])[codes]


def _spellings(label: str, reading: Reading) -> list[str]:
    """Return the keys by which an option may name a label: its own, and its class's."""
    return [label_key(name) for name in (label, reading.class_of(label)) if name is not None]


def _require_one_class(plan: Plan, block: Block, labels: Texts | None, option: str) -> Texts:
    if labels is None:
        raise Fault.BAD_OPTION(
            f"{option} needs one class a row, but the targets have several columns."
        )
    if plan.label is None and not plan.has_positions and (field := plan.main.targets):
        is_soft = (block[field] > 0) & (block[field] < 1)
        refuse_cells(block, field, is_soft, f"{option} needs one class a row, but {{}} is a share.")
    return labels


def _is_gap(plan: Plan, reading: Reading, label: str) -> bool:
    """A class may be called NA. If one loss's scores say so, that holds for every loss."""
    main = plan.main
    return reading.is_missing(label) and not (isinstance(main, Scores) and main.class_of(label))


def _dropped(plan: Plan, block: Block, tally: Tally) -> Mask:
    dropped = np.zeros(block.rows, bool)
    if ignored := set(map(label_key, plan.options.ignore_label)):
        labels = _require_one_class(plan, block, _labels(plan, block), "--ignore-label")
        dropped = _by_label(
            labels, lambda label: not ignored.isdisjoint(_spellings(label, plan.main))
        )
        tally.ignored += int(dropped.sum())
    is_ignored = dropped.copy()
    needed = [(field, reading) for reading in plan.readings.values() for field in reading.fields]
    needed += [(Field.numbers(plan.weight), plan.main)] if plan.weight else []
    for field, reading in needed:
        if field.numeric and block.is_finite(field):
            continue
        cells, is_gap = block[field], partial(_is_gap, plan, reading)
        gaps = np.isnan(cells) if field.numeric else _by_label(cells, is_gap)[:, None]
        if not gaps.any() or not (incomplete := gaps.any(axis=1) & ~dropped).any():
            continue
        if not plan.options.drop_missing:
            refuse_missing(block, field, gaps & incomplete[:, None])
        tally.missing += int(incomplete.sum())
        dropped |= incomplete
    if tally.missing and plan.groups:
        missing = block.take(np.flatnonzero(dropped & ~is_ignored))
        tally.dropped_keys = Keys.each(_group_keys(plan, missing, _labels(plan, missing)))
    return dropped


def _row_weights(plan: Plan, block: Block) -> Floats | None:
    if not plan.weight:
        return None
    field = Field.numbers(plan.weight)
    if len(field.names) > 1 or plan.weight.shape:
        raise Fault.BAD_OPTION("--weight takes one number a row.", "", block.place(field, 0))
    cells = block[field]
    refuse_cells(block, field, cells < 0, "weights cannot be negative, but this one is {}.")
    refuse_cells(block, field, cells > _LARGEST_WEIGHT, "the weight {} is too large.")
    return np.asarray(cells[:, 0])


def _class_factors(plan: Plan, block: Block, labels: Texts | None, tally: Tally) -> Floats | None:
    if not (given := plan.options.class_weight):
        return None
    by_key = {label_key(label): weight for label, weight in given.items()}

    def weight_of(label: str) -> float:
        keys = [key for key in _spellings(label, plan.main) if key in by_key]
        tally.weighed_classes.update(keys[:1])
        return float(given.get(label, by_key[keys[0]] if keys else 1))

    return _by_label(_require_one_class(plan, block, labels, "--class-weight"), weight_of)


def _one_spelling(labels: Texts, reading: Reading) -> Texts:
    """Make one group of `1` and `1.0`, and of `Dog` and `dog`, where they are one class."""

    def spelling(label: str) -> str:
        if (number := whole_number(label)) is not None:
            return str(number)
        name = reading.class_of(label) if isinstance(reading, Scores) else None
        return name if name and label_key(name) == label_key(label) else label

    codes, distinct = arrays.encode(labels)
    return arrays.take(arrays.from_strings(list(map(spelling, distinct.to_pylist()))), codes)
