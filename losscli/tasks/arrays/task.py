"""Arrays of three axes or more: class scores for each position, or one value for each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from losscli.core import arrays
from losscli.core.errors import Fault, InputError, Place
from losscli.core.fixes import Fix
from losscli.core.inputs import Floats, Inputs, Integers, Kind, Mask
from losscli.roles.score_sets import is_distribution
from losscli.tables.block import Block, Field
from losscli.tasks.positions import Positional, Positions, missing

_CHUNK_CELLS = 1 << 17  # as floats, these and a formula's copies stay in the processor's cache
_PADDING = (-100, -1, 255)


@dataclass(frozen=True, kw_only=True)
class Arrays(Positional):
    """Without `axis`, each element is a position. With it, `names` are the classes along it."""

    targets: Field
    kind: Kind
    axis: int | None  # of the predictions' array
    is_soft: bool  # the targets have that axis too
    scale: str  # "logits", "probabilities", "scores", "labels" or "numbers"
    normalize: bool
    shift: bool
    ignored: tuple[float, ...]

    @property
    def read_as(self) -> str:
        shifted = ", each of the next target" * self.shift
        return f"{self.scale} along axis {self.axis}{shifted}" if self.axis else self.scale

    @property
    def targets_as(self) -> str:
        return "labels" if self._has_labels else "probabilities" if self.is_soft else "numbers"

    @property
    def _has_labels(self) -> bool:
        return self.scale == "labels" or (len(self.names) > 1 and not self.is_soft)

    def incomplete(self, block: Block) -> Mask:
        (scores, targets), is_scored = self._paired(block), self._is_scored(block)
        gaps = np.isnan(scores).any(axis=-1) | np.isnan(targets).any(axis=-1)
        return np.asarray((gaps & is_scored).reshape(block.rows, -1).any(axis=1))

    def counts(self, block: Block) -> Integers:
        return np.asarray(self._is_scored(block).reshape(block.rows, -1).sum(axis=1))

    def positions(self, block: Block) -> Positions:
        is_scored = self._is_scored(block)
        found = Positions(self, block, self.counts(block), np.flatnonzero(is_scored))
        if not self._has_labels:
            return found
        return replace(found, labels=self._labels(found, self._paired(block)[1][is_scored][:, 0]))

    def chunks(self, positions: Positions) -> Iterator[tuple[slice, Inputs]]:
        if self.kind is Kind.LABELS and positions.labels is not None and len(self.names) != 2:
            yield slice(None), self._decisions(positions, positions.labels)
            return
        targets = self._paired(positions.block)[1]
        for chunk, scores in self._scores(positions):
            true: NDArray[Any]
            if positions.labels is None:
                true = self._checked(positions, chunk, self.targets, targets)
            elif scores.shape[1] == 1:
                true = positions.labels[chunk, None].astype(float)
            else:
                true = positions.labels[chunk]
            names = ("0", "1") if self.kind is Kind.MULTILABEL and not self.axis else self.names
            positive = self.positive or (names[1] if len(names) == 2 else None)
            yield (
                chunk,
                Inputs(scores, true, names, self.scale in ("logits", "scores"), (), positive),
            )

    def truth(self, positions: Positions) -> NDArray[Any]:
        targets = self._paired(positions.block)[1]
        return targets.reshape(-1, targets.shape[-1])[positions.index].ravel()

    def named(self, positions: Positions, row: int) -> Sequence[str]:
        own, shape = positions.of_row(row), self._paired(positions.block)[0].shape[:-1]
        places = np.transpose(np.unravel_index(positions.index[own], shape)[1:]).tolist()
        if positions.labels is None:
            return list(map(str, places))
        labels = map(self.name_of, positions.labels[own].tolist())
        return [f"{place} {label}" for place, label in zip(places, labels, strict=True)]

    def name_of(self, label: int) -> str:
        return self.names[label] if self.axis else str(label)

    def _paired(self, block: Block) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return views of one shape, but for a last axis with each position's values."""
        scores, targets = block[self.predictions], block[self.targets]
        try:
            return side_by_side(scores, targets, self.axis, self.is_soft, self.shift)
        except ValueError:
            raise misfit(scores.shape, targets.shape, block.place(self.predictions, 0)) from None

    def _is_scored(self, block: Block) -> Mask:
        targets = self._paired(block)[1][..., 0]
        return ~np.isin(targets, self.ignored) if self.ignored else np.ones(targets.shape, bool)

    def _labels(
        self, positions: Positions, values: NDArray[Any], field: Field | None = None
    ) -> Integers:
        limit = len(self.names) if self.axis else math.inf
        if (is_bad := ~((values >= 0) & (values < limit) & (values == np.floor(values)))).any():
            position = arrays.first(is_bad)
            place, value = positions.place(field or self.targets, position), float(values[position])
            if math.isnan(value):
                raise missing(place)
            raise Fault.UNKNOWN_CLASS(
                f"{value:.15g} is not one of the classes, which count from 0.",
                "If the labels count from 1, subtract 1."
                if value == limit
                else "If it marks positions to leave out, name it with --ignore-label.",
                place,
                [Fix.of("--ignore-label", f"{value:g}")] * (value in _PADDING and not field),
            )
        return values.astype(np.intp)

    def _decisions(self, positions: Positions, true: Integers) -> Inputs:
        """Only the classes that occur are named, so a wide vocabulary costs nothing."""
        parts = [x.argmax(axis=1) if self.axis else x[:, 0] for _, x in self._scores(positions)]
        predicted = self._labels(positions, np.concatenate(parts), self.predictions)
        classes, codes = np.unique(np.concatenate([predicted, true]), return_inverse=True)
        names = tuple(map(self.name_of, classes.tolist()))
        return Inputs(codes[: len(true)], codes[len(true) :], names, False, names, self.positive)

    def _scores(self, positions: Positions) -> Iterator[tuple[slice, Floats]]:
        scores = self._paired(positions.block)[0]
        if self.axis and scores.shape[-1] not in (1, len(self.names)):
            problem = (
                f"there are {scores.shape[-1]:,} classes here, but {len(self.names):,} at first."
            )
            raise Fault.WRONG_SHAPE(problem, "", positions.place(self.predictions, 0))
        size = max(1, _CHUNK_CELLS // scores.shape[-1])
        for chunk in (slice(i, i + size) for i in range(0, len(positions.index), size)):
            yield chunk, self._checked(positions, chunk, self.predictions, scores)

    def _checked(
        self, positions: Positions, chunk: slice, field: Field, every: NDArray[Any]
    ) -> Floats:
        index, is_target = positions.index[chunk], field is self.targets
        if every.flags.c_contiguous:
            values = every.reshape(-1, every.shape[-1]).take(index, axis=0).astype(np.float64)
        else:
            values = every[np.unravel_index(index, every.shape[:-1])].astype(np.float64)

        def refuse(is_bad: Mask, problem: str, hint: str = "") -> None:
            if is_bad.any():
                position, part = np.argwhere(is_bad)[0].tolist()
                place = positions.place(field, chunk.start + position)
                if np.isnan(value := values[position, part]):
                    raise missing(place)
                raise Fault.OUT_OF_RANGE(problem.replace("{}", f"{value:.15g}"), hint, place)

        if self.scale == "probabilities" if not is_target else self.scale != "numbers":
            hint = (
                "If 255 stands for 1, divide by 255. If it marks a gap, use --ignore-label."
                if is_target
                else "For logits, add --from logits."
            )
            if self.normalize and not is_target:
                refuse(~(values >= 0), "{} is negative, so it cannot be normalised.")
                values /= values.sum(axis=1, keepdims=True)
            refuse(~((values >= 0) & (values <= 1)), "{} is not a probability.", hint)
            if values.shape[1] > 1 and self.kind is not Kind.MULTILABEL:
                problem = "a position's probabilities do not sum to 1."
                refuse(~is_distribution(values)[:, None], problem, "Check --class-axis and --from.")
        elif not math.isfinite(values.sum()):
            is_masked = (values == -np.inf) & np.isfinite(values).any(axis=1, keepdims=True)
            refuse(~(np.isfinite(values) | is_masked), "{} is not a finite number.")
        return np.asarray(values)


def side_by_side(
    scores: NDArray[Any], targets: NDArray[Any], axis: int | None, is_soft: bool, shift: bool
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Raise ValueError unless the shapes agree, apart from axes of length 1."""
    scores = scores[..., None] if axis is None else np.moveaxis(scores, axis, -1)
    targets = np.moveaxis(targets, axis, -1) if is_soft and axis else targets[..., None]
    if squeezed(scores.shape[1:-1]) != squeezed(targets.shape[1:-1]):
        raise ValueError
    targets = targets.reshape(*scores.shape[:-1], targets.shape[-1])
    return (scores[:, :-1], targets[:, 1:]) if shift else (scores, targets)


def squeezed(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def misfit(scores: Sequence[int], targets: Sequence[int], place: Place) -> InputError:
    return Fault.WRONG_SHAPE(
        f"the predictions have the shape {tuple(scores)}, and the targets {tuple(targets)}.",
        "They must be equal or, for class scores, the predictions have one more axis. The first "
        "axis is the rows, and shapes are never broadcast.",
        place,
    )
