"""Every row's inputs and loss, held in memory, as each part of a diagnosis needs them all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from losscli.core import kinds
from losscli.core.inputs import Inputs, Mask, joined
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.losses.classes.categorical import HARD_TARGETS
from losscli.losses.classes.distributions import Classes
from losscli.scoring.accumulators import UNGROUPED
from losscli.scoring.scored import Losses, Scored
from losscli.scoring.uncertainty.links import Links
from losscli.scoring.uncertainty.relations import Tie
from losscli.scoring.uncertainty.trials import beside_zero, estimate_of
from losscli.stats.design import Design
from losscli.stats.estimates import Estimate
from losscli.tasks.base import Task

_ROUNDING = 1e-6
_SAMPLED_ROWS = 1000
_FALSE_ALARMS = 0.001


class Piece(NamedTuple):
    """What is held of one batch. Of positions, tags, grades or samples, it is only losses."""

    inputs: Inputs | None
    losses: Losses
    links: Links

    @classmethod
    def of(cls, scored: Scored) -> Self:
        """Keep the one model's inputs and losses."""
        inputs = scored.batch.inputs.get((0, 0))
        has_targets = scored.batch.samples[0, 0].task.targets is not None
        kept = inputs if inputs and has_targets and inputs.can_be_joined else None
        return cls(kept, scored.losses[0, 0].bare(), scored.batch.links)


@record
class HeldRows:
    """All the rows of one model under one loss."""

    loss: Loss
    task: Task
    inputs: Inputs  # without columns, unless it `has_inputs`
    losses: Losses
    links: Links  # of the rows that have weight
    chances: Inputs | None  # the inputs, where they are one class's or all classes' probabilities
    is_chosen_by_target: bool = False

    @classmethod
    def of(cls, loss: Loss, task: Task, pieces: Sequence[Piece]) -> Self:
        """Join what was kept of every batch."""
        losses = Losses.joined([piece.losses for piece in pieces])
        links = Links.joined([piece.links for piece in pieces])
        if losses.weights is not None:
            links = links.take(losses.weights > 0)
        parts = [piece.inputs for piece in pieces if piece.inputs]
        nothing = np.empty((len(losses.rows), 0))
        inputs = joined(parts) if len(parts) == len(pieces) else Inputs(nothing, nothing, ())
        held = cls(loss, task, inputs, losses, links, chances=None)
        has_scale = task.scale_name is not None and not has_raw_scores(task)
        return replace(held, chances=inputs) if has_scale and held.has_one_class else held

    @cached_property
    def estimate(self) -> Estimate:
        """The mean of the rows' losses, with its error."""
        return estimate_of(beside_zero(self.losses), self.links, UNGROUPED)

    @cached_property
    def design(self) -> Design:
        """The rows' weights, and their clusters: of several, those of the widest interval."""
        given = self.losses.weights
        weights = np.ones(len(self.losses.rows)) if given is None else given / given.max()
        tied = [each for each in self.links.clusterings if each.ties_rows]
        widest = [each for each in tied if each.name == self.estimate.clustered_by[0]]
        widest = widest or [each for each in tied if each.tie is not Tie.TIME]
        if not widest:
            return Design(weights)
        clusters = np.zeros(len(weights), np.intp)
        clusters[slice(None) if given is None else given > 0] = widest[0].codes
        return Design(weights, clusters, is_inferred=widest[0].tie is not Tie.STATED)

    @property
    def has_numbers(self) -> bool:
        """Whether the targets are numbers, and not classes."""
        return not self.loss.kind.has_classes

    @property
    def has_inputs(self) -> bool:
        """Whether a row is one prediction, unlike one of tokens, tags or differing choices."""
        return bool(self.inputs.predictions.size)

    @property
    def has_one_class(self) -> bool:
        """Whether a row is of one class, if only in shares, and not of several at once."""
        is_multilabel = self.loss.kind == kinds.MULTILABEL and self.inputs.predictions.shape[1] > 1
        return self.has_inputs and not (
            self.has_numbers or is_multilabel or self.inputs.is_multilabel
        )

    @cached_property
    def has_labels(self) -> bool:
        """Whether every row is wholly of one class."""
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
        """Whether, of two classes, the scores are significantly higher on the other one's rows."""
        if not (self.has_labels and len(self.inputs.names) == 2):
            return False
        scores = self.inputs.predictions.reshape(len(self.losses.rows), -1).astype(float)
        leads = scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores[:, 0]
        is_other = Classes.of(self.inputs).index == 0
        return self.design.p_of_higher_mean(leads, is_other) < _FALSE_ALARMS

    def value(self, among: Mask, losses: Losses | None = None) -> float:
        """Return the loss's value on some of the rows: this model's, unless another's is given."""
        mean = np.array(self.design.mean((losses or self.losses).rows, among))
        return float(self.losses.reduction.of_means(mean))


def has_raw_scores(task: Task) -> bool:
    """Tell whether class scores were read without asking if they are logits, as by hinge."""
    return task.scale_name == "scores" and not task.has_positions
