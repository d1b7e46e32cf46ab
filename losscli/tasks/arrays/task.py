"""Arrays of three axes or more: class scores for each position, or one value for each."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from losscli.core import arrays, kinds
from losscli.core.arrays import Texts
from losscli.core.errors import Fault
from losscli.core.fixes import Fix
from losscli.core.inputs import Floats, Inputs, Integers, Mask
from losscli.core.kinds import Kind
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.losses.measure import Measure
from losscli.tables.block import Block, Field
from losscli.tables.checks import Cells
from losscli.tasks.arrays.flags import ArrayMask
from losscli.tasks.arrays.layout import Layout, in_each_row
from losscli.tasks.arrays.pixels import (
    DIVIDE,
    WHITE,
    ignored_foreground,
    may_be_void,
    refuse_other_white,
)
from losscli.tasks.base import Positions, Samples, Task, missing_at
from losscli.tasks.classes.entities import entities_of
from losscli.tasks.classes.scale import PROBABILITIES, Scale, SeenScores

_CHUNK_CELLS = 1 << 17  # as floats, these and a formula's copies stay in the processor's cache
_USUAL_PADDING = (-100, -1, WHITE)


@dataclass
class _Seen(SeenScores):
    """Beside what any scores show, the classes on each side where both are labels."""

    true: Counter[int] = field(default_factory=Counter)
    predicted: Counter[int] = field(default_factory=Counter)
    has_white: bool = False  # among the targets, where --ignore-label names it
    has_foreground: bool = False  # among the targets that this leaves


@record
class Arrays(Task):
    """Several positions to a row. With a class axis, `names` are the classes along it."""

    has_positions = True

    _: KW_ONLY
    targets: Field
    kind: Kind
    layout: Layout
    scale: Scale | None  # None where the predictions are numbers or labels
    ignored: tuple[float, ...]  # the targets that mark positions to leave out
    positive: str | None
    masks: tuple[ArrayMask, ...]
    needs_scores: bool  # though the loss is on labels
    has_entities: bool = False  # the classes are entity tags, which the loss counts as such

    @property
    def fields(self) -> list[Field]:
        return [*super().fields, *(mask.field for mask in self.masks)]

    @property
    def has_labels(self) -> bool:
        """Whether each target is one class."""
        predicts_labels = self.kind.has_classes and self.scale is None
        return predicts_labels or (len(self.names) > 1 and not self.layout.is_soft)

    @property
    def scale_name(self) -> str | None:
        return self.scale.name if self.scale else None

    @property
    def read_as(self) -> str:
        values = self.scale_name or ("labels" if self.kind.has_classes else "numbers")
        if not self.layout.axis:
            return values
        along = f"{values} along axis {self.layout.axis}"
        if self.has_entities:
            along += ", of entity tags"
        return f"{along}, each of the next target" if self.layout.is_shifted else along

    @property
    def targets_as(self) -> str:
        if self.has_labels:
            return "labels"
        return "probabilities" if self.layout.is_soft else "numbers"

    def options_used(self, measure: Measure) -> set[str]:
        is_used = {
            "class_axis": self.layout.axis is not None,
            "classes": True,
            "from_": True,
            "mask": True,
            "normalize": self.scale is not None and self.scale.normalizes,
            "positive": not measure.has_rows,
            "shift": True,
        }
        return set(compress(is_used, is_used.values()))

    def views(self, block: Block) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return both arrays in one shape, but for a last axis with each position's values."""
        scores, place = block[self.predictions], block.place(self.predictions, 0)
        return self.layout.scores(scores), self.layout.targets(block[self.targets], scores, place)

    def is_scored(self, block: Block) -> Mask:
        """Tell which positions are neither ignored nor left out by a mask."""
        is_scored = self.is_wanted(self.views(block)[1])
        if not self.masks:
            return is_scored
        whole, place = self.layout._replace(is_shifted=False), block.place(self.targets, 0)
        is_wanted = self.is_wanted(
            whole.targets(block[self.targets], block[self.predictions], place)
        )
        for mask in self.masks:
            is_scored &= mask.left_in(block, is_wanted, self.layout.is_shifted, bool(self.ignored))
        return is_scored

    def is_wanted(self, targets: NDArray[Any]) -> Mask:
        """Tell which positions of a view of the targets are not ignored."""
        first = targets[..., 0]
        return ~np.isin(first, self.ignored) if self.ignored else np.ones(first.shape, bool)

    def name_of(self, label: int) -> str:
        """Return the name of a class, by its number."""
        return self.names[label] if self.layout.axis else str(label)

    def gaps(
        self, block: Block, is_gap: Callable[[str], bool], drops: bool
    ) -> Iterator[tuple[Field, Mask]]:
        if drops:
            scores, targets = self.views(block)
            gaps = np.isnan(scores).any(axis=-1) | np.isnan(targets).any(axis=-1)
            gaps &= self.is_scored(block)
            yield self.predictions, in_each_row(gaps)[:, None]

    def empty_rows(self, block: Block) -> Mask:
        return ~in_each_row(self.is_scored(block))

    def true_classes(self, block: Block) -> Texts | None:
        if not self.has_labels:
            return None
        labels = np.unique(self.views(block)[1][..., 0][self.is_scored(block)])
        limit = len(self.names) if self.scale else math.inf
        known = labels[(labels >= 0) & (labels < limit)].astype(int).tolist()
        return arrays.from_strings(list(map(self.name_of, known)))

    def read(self, block: Block) -> Samples:
        return self.positions(block)

    def positions(self, block: Block) -> "_ArrayPositions":
        """Return the positions to score, which are validated as their chunks are taken."""
        scores, targets = self.views(block)
        if self.layout.axis and scores.shape[-1] not in (1, len(self.names)):
            problem = (
                f"there are {scores.shape[-1]:,} classes here, but {len(self.names):,} at first."
            )
            raise Fault.WRONG_SHAPE(problem, "", block.place(self.predictions, 0))
        is_scored = self.is_scored(block)
        sizes, index = is_scored.reshape(block.rows, -1).sum(axis=1), np.flatnonzero(is_scored)
        seen = _Seen()
        if WHITE in self.ignored and self.kind.has_classes and len(self.names) <= 2:
            seen.has_white = bool((targets == WHITE).any())
            seen.has_foreground = bool((targets[..., 0].astype(bool) & is_scored).any())
        return _ArrayPositions(self, block, sizes, index, scores, targets, seen=seen)

    def audit(self, seen: _Seen, losses: Sequence[Loss]) -> Iterator[Note]:
        if seen.has_white and not seen.has_foreground:
            raise ignored_foreground(self.targets.place)
        refuse_other_white(seen.true, seen.predicted, self.targets.place)
        return self.scale.audit(seen) if self.scale else iter(())


@record
class _ArrayPositions(Positions):
    """Validates a few positions at a time, as one row may be too large to score at once."""

    task: Arrays
    scores: NDArray[Any]
    targets: NDArray[Any]

    @cached_property
    def labels(self) -> Integers:
        """The class of each position, where the targets are classes."""
        return self._as_classes(self.truth(), self.task.targets)

    def chunks(self) -> Iterator[tuple[slice, Inputs]]:
        task = self.task
        may_be_cut = len(task.names) == 2 or task.needs_scores
        takes_top = task.scale is None or task.has_entities or not may_be_cut
        if task.kind == kinds.LABELS and task.has_labels and takes_top:
            yield slice(0, None), self._decisions()
            return
        is_elementwise = task.kind == kinds.MULTILABEL and not task.layout.axis
        names = ("0", "1") if is_elementwise else task.names
        positive = task.positive or (names[1] if len(names) == 2 else None)
        are_logits = task.scale is not None and task.scale.name != PROBABILITIES
        for chunk, scores in self._checked_scores():
            true = self._checked_targets(chunk, is_binary=scores.shape[1] == 1)
            yield chunk, Inputs(scores, true, names, logits=are_logits, positive=positive)

    def classes(self) -> Texts | None:
        if not self.task.has_labels:
            return None
        classes, codes = np.unique(self.labels, return_inverse=True)
        names = list(map(self.task.name_of, classes.tolist()))
        return arrays.take(arrays.from_strings(names), codes)

    def truth(self) -> NDArray[Any]:
        return self.targets.reshape(-1, self.targets.shape[-1])[self.index].ravel()

    def names_in(self, row: int) -> Sequence[str]:
        own = self.of_row(row)
        places = np.transpose(
            np.unravel_index(self.index[own], self.scores.shape[:-1])[1:]
        ).tolist()
        if not self.task.has_labels:
            return list(map(str, places))
        labels = map(self.task.name_of, self.labels[own].tolist())
        return [f"{place} {label}" for place, label in zip(places, labels, strict=True)]

    def _decisions(self) -> Inputs:
        """Return the predicted classes. Only those that occur are named: they may be many."""
        has_axis = self.task.layout.axis
        parts = [x.argmax(axis=1) if has_axis else x[:, 0] for _, x in self._checked_scores()]
        predicted = self._as_classes(np.concatenate(parts), self.task.predictions)
        classes, codes = np.unique(np.concatenate([predicted, self.labels]), return_inverse=True)
        names = tuple(map(self.task.name_of, classes.tolist()))
        predictions, targets = np.split(codes, 2)
        if not has_axis:
            self.seen.true.update(classes[np.flatnonzero(np.bincount(targets))].tolist())
            self.seen.predicted.update(classes[np.flatnonzero(np.bincount(predictions))].tolist())
        ignored = tuple(compress(names, np.isin(classes, self.task.ignored)))
        inputs = Inputs(
            predictions, targets, names, keys=names, positive=self.task.positive, ignored=ignored
        )
        if not self.task.has_entities:
            return inputs
        starts = self.ends - self.sizes
        return replace(inputs, entities=entities_of(names, targets, predictions, starts))

    def _checked_scores(self) -> Iterator[tuple[slice, Floats]]:
        size = max(1, _CHUNK_CELLS // self.scores.shape[-1])
        for start in range(0, len(self.index), size):
            chunk = slice(start, start + size)
            cells = self._cells(self.scores, self.task.predictions, chunk)
            yield (
                chunk,
                self.task.scale.checked(cells, self.seen) if self.task.scale else cells.values,
            )

    def _checked_targets(self, chunk: slice, is_binary: bool) -> NDArray[Any]:
        if self.task.has_labels:
            return self.labels[chunk, None].astype(float) if is_binary else self.labels[chunk]
        cells = self._cells(self.targets, self.task.targets, chunk)
        if self.task.scale is None:
            return cells.values
        hint = f"{DIVIDE} If it marks gaps beside both 0 and 1, use --ignore-label."
        return self.task.scale.probabilities(cells, hint)

    def _cells(self, view: NDArray[Any], source: Field, chunk: slice) -> Cells:
        """Return a chunk of a view as floats, unless one is missing, or is an infinite number."""
        index = self.index[chunk]
        if view.flags.c_contiguous:
            values = view.reshape(-1, view.shape[-1]).take(index, axis=0).astype(np.float64)
        else:
            values = view[np.unravel_index(index, view.shape[:-1])].astype(np.float64)
        cells = Cells(values, lambda row, _: self.place(source, chunk.start + row))
        if not math.isfinite(np.einsum("ij->", values)):
            is_missing = np.asarray(np.isnan(values).any(axis=1))
            if is_missing.any():
                raise missing_at(cells.place(arrays.first(is_missing), None))
            if self.task.scale is None:
                cells.refuse_infinity()
        return cells

    def _as_classes(self, values: NDArray[Any], source: Field) -> Integers:
        """Return numbers that count the classes from 0, or refuse the first that does not."""
        limit = len(self.task.names) if self.task.scale else math.inf
        is_bad = ~((values >= 0) & (values < limit) & (values == np.floor(values)))
        if not is_bad.any():
            return values.astype(np.intp)
        position = arrays.first(is_bad)
        place, value = self.place(source, position), float(values[position])
        if math.isnan(value):
            raise missing_at(place)
        hint = "If it marks positions to leave out, name it with --ignore-label."
        is_padding = value in _USUAL_PADDING and source is self.task.targets
        if value == WHITE and not may_be_void(np.unique(values).tolist()):
            hint, is_padding = DIVIDE, False
        raise Fault.UNKNOWN_CLASS(
            f"{value:.15g} is not one of the classes, which count from 0.",
            "If the labels count from 1, subtract 1." if value == limit else hint,
            place,
            [Fix.of("--ignore-label", f"{value:g}")] if is_padding else [],
        )
