"""Every row's inputs and loss, held in memory, as each part of a diagnosis needs them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from losscli.core.inputs import Floats, Inputs, Kind, Mask
from losscli.losses.base import Loss
from losscli.losses.categorical import HARD_TARGETS
from losscli.losses.distributions import Classes
from losscli.scoring.job import Losses, Scored
from losscli.stats.design import Design
from losscli.tasks.base import Reading, Scores

_ROUNDING = 1e-6
_SAMPLED_ROWS = 1000
_FALSE_ALARMS = 0.001


class Piece(NamedTuple):
    """What is held of one batch."""

    inputs: Inputs
    losses: Losses

    @classmethod
    def of(cls, scored: Scored) -> Self:
        [inputs] = scored.batch.inputs.values()
        return cls(inputs, scored.losses[0, 0]._replace(within=None, counts=None))


@dataclass(frozen=True)
class HeldRows:
    loss: Loss
    reading: Reading
    inputs: Inputs
    losses: Losses
    chances: Inputs | None  # the inputs, where they are one class's or all classes' probabilities
    is_dependent: bool = False  # rows go together, and nothing says which
    is_chosen_by_target: bool = False

    @classmethod
    def of(cls, loss: Loss, reading: Reading, pieces: Sequence[Piece]) -> Self:
        inputs, each = joined([piece.inputs for piece in pieces]), [p.losses for p in pieces]
        rows, weights = np.concatenate([x.rows for x in each]), _all([x.weights for x in each])
        if weights is not None:
            rows[weights == 0] = 0  # or an infinite loss would count although its row does not
        clusters = _all([x.clusters for x in each])
        losses = each[0]._replace(
            rows=rows, outputs=rows[:, None], weights=weights, clusters=clusters
        )
        held = cls(loss, reading, inputs, losses, None)
        has_scale = isinstance(reading, Scores) and reading.scale != "scores"
        return replace(held, chances=inputs) if has_scale and held.has_one_class else held

    @cached_property
    def design(self) -> Design:
        weights, clusters = self.losses.weights, self.losses.clusters
        return Design(
            np.ones(len(self.losses.rows)) if weights is None else weights / weights.max(),
            None if clusters is None else np.unique(clusters, return_inverse=True)[1],
        )

    @property
    def has_numbers(self) -> bool:
        return self.loss.kind in (Kind.VALUES, Kind.QUANTILES)

    @property
    def has_inputs(self) -> bool:
        """Rows of several positions, of tags, or of differing choices have only their losses."""
        return bool(self.inputs.predictions.size)

    @property
    def has_one_class(self) -> bool:
        """Whether a row is of one class, if only in shares, and not of several at once."""
        is_multilabel = self.loss.kind is Kind.MULTILABEL and self.inputs.predictions.shape[1] > 1
        return self.has_inputs and not (self.has_numbers or is_multilabel)

    @cached_property
    def has_labels(self) -> bool:
        targets = self.inputs.targets
        return self.has_one_class and (targets.ndim == 1 or HARD_TARGETS.contains(targets).all())

    @cached_property
    def is_exact(self) -> bool:
        """Whether every error is mere rounding, beside how much the targets vary."""
        if not (self.has_numbers and self.has_inputs):
            return False
        predictions, targets = self.inputs.predictions, self.inputs.targets
        some = slice(None, None, len(targets) // _SAMPLED_ROWS + 1)
        limit = _ROUNDING * np.median(np.abs(targets[some] - np.median(targets[some], 0)), 0)
        return all(
            (np.abs(predictions[rows] - targets[rows]) <= limit).all() for rows in (some, ...)
        )

    @cached_property
    def is_backwards(self) -> bool:
        """Whether, of two classes, the scores are surely higher on the rows of the other one."""
        if not (self.has_labels and len(self.inputs.names) == 2):
            return False
        scores = self.inputs.predictions.reshape(len(self.losses.rows), -1).astype(float)
        leads = scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores[:, 0]
        is_other = Classes.of(self.inputs).index == 0
        return self.design.p_of_higher_mean(leads, is_other) < _FALSE_ALARMS

    def value(self, among: Mask) -> float:
        mean = np.array(self.design.mean(self.losses.rows, among))
        return float(self.losses.reduction.of_means(mean))


def _all(parts: Sequence[NDArray[Any] | None]) -> NDArray[Any] | None:
    present = [part for part in parts if part is not None]
    return np.concatenate(present) if present else None


def joined(parts: Sequence[Inputs]) -> Inputs:
    if any(part.tags or part.is_padded for part in parts):
        none = np.empty((sum(len(part.targets) for part in parts), 0))
        return Inputs(none, none, ())
    parts = _numbered_alike(parts) if parts[0].keys and parts[0].predictions.ndim == 1 else parts
    predictions: Floats = np.concatenate([part.predictions for part in parts])
    targets: Floats = np.concatenate([part.targets for part in parts])
    levels = _all([part.levels for part in parts])
    scales = {key: np.concatenate([part.scales[key] for part in parts]) for key in parts[0].scales}
    return replace(parts[0], predictions=predictions, targets=targets, levels=levels, scales=scales)


def _numbered_alike(parts: Sequence[Inputs]) -> list[Inputs]:
    """Each batch of predicted labels numbers the classes as it met them."""
    spellings = {pair for part in parts for pair in zip(part.keys, part.names, strict=True)}
    name_of = dict(sorted(spellings, reverse=True))
    keys = tuple(sorted(name_of, key=lambda key: (len(key) * key.isdigit(), key)))
    names, positions = tuple(name_of[key] for key in keys), {k: i for i, k in enumerate(keys)}

    def renumbered(part: Inputs) -> Inputs:
        new = np.array([positions[key] for key in part.keys])
        return Inputs(new[part.predictions], new[part.targets], names, False, keys, part.positive)

    return list(map(renumbered, parts))
