"""Aligned, validated rows, ready for a loss."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.errors import InputError, Note, counted, listed, quoted, suggestion
from losscli.core.inputs import Floats, Inputs, Integers, Mask
from losscli.core.names import label_key, whole_number
from losscli.engine.agreement import audit_agreement, check_agreement
from losscli.engine.id_index import ids_of
from losscli.engine.plan import Plan, ReadingKey
from losscli.engine.readings import (
    Reading,
    Scores,
    Tally,
    dropped_note,
    refuse_cells,
    refuse_missing,
)
from losscli.sources.block import Block, Field

Tallies: TypeAlias = defaultdict[Hashable, Tally]  # by reading, and by None for the rest

_LARGEST_WEIGHT = 1e150  # its square is still finite


def new_tally() -> Tally:
    return defaultdict(Counter)


@dataclass(frozen=True)
class Batch:
    rows: Integers  # numbered from 1, as in the first file
    inputs: Mapping[ReadingKey, Inputs]
    ids: Texts | None
    labels: Texts | None  # the targets, where they are classes
    weights: Floats | None = None
    groups: Sequence[Texts] = ()

    def excerpt(self, rows: Integers) -> "Batch":
        """Copy what it takes to show and explain these rows."""
        return Batch(
            self.rows[rows],
            {key: inputs.take(rows) for key, inputs in self.inputs.items()},
            None if self.ids is None else arrays.take(self.ids, rows),
            None if self.labels is None else arrays.take(self.labels, rows),
        )


def make_batch(
    plan: Plan, block: Block, first_row: int, tallies: Tallies
) -> tuple[Batch, Block] | None:
    """Return the rows that count, and their cells for locating a fault; None if none are left."""
    check_agreement(plan, block, tallies[None])
    rows = np.arange(first_row, first_row + block.rows)
    if (dropped := _dropped(plan, block, tallies[None])).any():
        kept = np.flatnonzero(~dropped)
        block, rows = block.take(kept), rows[kept]
    if not block.rows:
        return None
    inputs = {key: reading.inputs(block, tallies[key]) for key, reading in plan.readings.items()}
    labels = _labels(plan, block)
    target = plan.label and plan.label.columns[0]
    batch = Batch(
        rows,
        inputs,
        ids_of(block, plan.shown_id, ",") if plan.shown_id else None,
        labels,
        _weights(plan, block, labels, tallies[None]),
        [
            _one_spelling(labels, plan.main) if column is target else block[Field.text(column)]
            for column in plan.groups
        ],
    )
    return batch, block


def audit(plan: Plan, tallies: Tallies) -> Iterator[Note]:
    """Refuse or remark on what only the whole of the files shows."""
    tally = tallies[None]
    yield from audit_agreement(plan, tally)
    for key, reading in plan.readings.items():
        yield from reading.audit(tallies[key])
    if rows := tally["dropped"]["missing"]:
        yield dropped_note(rows)
    if plan.options.ignore_label:
        rows, ignored = tally["dropped"]["ignored"], listed(plan.options.ignore_label)
        yield Note("ignored-label", f"Ignored {counted(rows, 'row')} labelled {ignored}.")
    known = [*plan.main.names, *tally["weighed"]]
    keys = set(map(label_key, known))
    for label in plan.options.class_weight:
        if label_key(label) not in keys and not (
            isinstance(plan.main, Scores) and plan.main.class_of(label)
        ):
            raise InputError(
                f"--class-weight names {quoted(label)}, which is not a class.",
                f"The classes are: {listed(dict.fromkeys(known))}.{suggestion(label, known)}",
            )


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
        raise InputError(f"{option} needs one class a row, but the targets have several columns.")
    if plan.label is None and (field := plan.main.targets):
        is_soft = (block[field] > 0) & (block[field] < 1)
        refuse_cells(block, field, is_soft, f"{option} needs one class a row, but {{}} is a share.")
    return labels


def _dropped(plan: Plan, block: Block, tally: Tally) -> Mask:
    dropped = np.zeros(block.rows, bool)
    if ignored := set(map(label_key, plan.options.ignore_label)):
        labels = _require_one_class(plan, block, _labels(plan, block), "--ignore-label")
        dropped = _by_label(
            labels, lambda label: not ignored.isdisjoint(_spellings(label, plan.main))
        )
        tally["dropped"]["ignored"] += int(dropped.sum())
    needed = {field: reading for reading in plan.readings.values() for field in reading.fields}
    if plan.weight:
        needed[Field.numbers(plan.weight)] = plan.main
    for field, reading in needed.items():
        if field.numeric and block.is_finite(field):
            continue
        cells = block[field]
        gaps = np.isnan(cells) if field.numeric else _by_label(cells, reading.is_missing)[:, None]
        if not gaps.any() or not (incomplete := gaps.any(axis=1) & ~dropped).any():
            continue
        if not plan.options.drop_missing:
            refuse_missing(block, field, gaps & incomplete[:, None])
        tally["dropped"]["missing"] += int(incomplete.sum())
        dropped |= incomplete
    return dropped


def _weights(plan: Plan, block: Block, labels: Texts | None, tally: Tally) -> Floats | None:
    weights = None
    if plan.weight:
        field = Field.numbers(plan.weight)
        if len(field.names) > 1:
            raise InputError("--weight takes one number a row.", "", block.place(field, 0))
        cells = block[field]
        refuse_cells(block, field, cells < 0, "weights cannot be negative, but this one is {}.")
        refuse_cells(block, field, cells > _LARGEST_WEIGHT, "the weight {} is too large.")
        weights = cells[:, 0]
    if given := plan.options.class_weight:
        by_key = {label_key(label): weight for label, weight in given.items()}

        def weight_of(label: str) -> float:
            keys = [key for key in _spellings(label, plan.main) if key in by_key]
            tally["weighed"].update(keys[:1])
            return float(given.get(label, by_key[keys[0]] if keys else 1))

        factors = _by_label(_require_one_class(plan, block, labels, "--class-weight"), weight_of)
        weights = factors if weights is None else weights * factors
    return weights


def _one_spelling(labels: pa.Array, reading: Reading) -> Texts:
    """Make one group of `1` and `1.0`, and of `Dog` and `dog`, where they are one class."""

    def spelling(label: str) -> str:
        if (number := whole_number(label)) is not None:
            return str(number)
        name = reading.class_of(label) if isinstance(reading, Scores) else None
        return name if name and label_key(name) == label_key(label) else label

    codes, distinct = arrays.encode(labels)
    return arrays.take(arrays.from_strings(list(map(spelling, distinct.to_pylist()))), codes)
