"""Predictions and targets over classes, in whichever form a formula wants them."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from losscli.core.inputs import Floats, Inputs, Integers
from losscli.core.records import record
from losscli.losses.base import read_only


@record
class Classes:
    """The targets of a classification loss. In the binary case, class 1 is the positive one."""

    _given: NDArray[Any]  # positions, or a matrix of distributions
    count: int

    @classmethod
    def of(cls, inputs: Inputs) -> Self:
        targets = inputs.targets
        if targets.shape[1:] == (1,):
            return cls(np.hstack([1 - targets, targets]), 2)
        return cls(read_only(targets), len(inputs.names))

    @property
    def index(self) -> Integers:
        """The position of each row's true class."""
        return self._given if self._given.ndim == 1 else self._given.argmax(axis=1)

    @property
    def distribution(self) -> Floats:
        """Each row's target distribution: one-hot for a label."""
        if self._given.ndim == 2:
            return self._given
        return np.asarray(self._given[:, None] == np.arange(self.count), np.float64)

    def pick(self, values: Floats) -> Floats:
        """Return, from a value for every class, that of each row's true class."""
        return values[np.arange(len(values)), self.index]

    def expect(self, values: NDArray[Any]) -> Floats:
        """Return each row's sum of target times value. A class with target 0 adds nothing."""
        if self._given.ndim == 1:
            return self.pick(values)
        total: Floats = (self._given * np.where(self._given > 0, values, 0)).sum(axis=1)
        return total

    def smoothed(self, amount: float) -> "Classes":
        if not amount:
            return self
        return Classes((1 - amount) * self.distribution + amount / self.count, self.count)


@record
class Probabilities:
    """Predicted class probabilities, a column a class, however the file gave them."""

    _given: Floats
    from_logits: bool

    @property
    def p(self) -> Floats:
        if self.from_logits:
            return np.exp(self.log())
        return np.hstack([1 - self._given, self._given]) if self._is_binary else self._given

    def log(self, clip: float = 0.0) -> Floats:
        """Return ln p. Probabilities are raised to at least `clip`; logits never need that."""
        if self.from_logits:
            return log_softmax(self.scores)
        if self._is_binary:
            log = np.hstack([np.log1p(-self._given), np.log(self._given)])
        else:
            log = np.log(self._given)
        clipped: Floats = np.maximum(log, np.log(clip), out=log)
        return clipped

    @property
    def scores(self) -> Floats:
        """The logits or probabilities of every class. A lone logit is measured against 0."""
        if not self.from_logits:
            return self.p
        if self._is_binary:
            return np.hstack([np.zeros_like(self._given), self._given])
        return self._given

    @property
    def _is_binary(self) -> bool:
        return bool(self._given.shape[1] == 1)


def log_softmax(logits: Floats) -> Floats:
    """Return ln softmax of each row, right for logits of 1000 or infinity and losses of 1e-22."""
    top = logits.max(axis=1, keepdims=True)
    shifted: Floats = logits - top
    if np.isinf(top).any():
        shifted[logits == top] = 0
    # The top class's exp(0) stays out of the sum, where it would swallow the small terms.
    others, ties = np.exp(shifted), 0
    if shifted.flags.c_contiguous:  # where argmax is quick
        others[np.arange(len(others)), shifted.argmax(axis=1)] = 0
    else:
        others -= (is_top := shifted == 0)
        ties = is_top.sum(axis=1) - 1
    shifted -= np.log1p(others.sum(axis=1) + ties)[:, None]
    return shifted


def log_odds(logits: Floats) -> Floats:
    """Return ln(p / (1 - p)) of each class, which keeps the order of p however near 1 it is."""
    logs = log_softmax(logits)
    rows, top = np.arange(len(logits)), logits.argmax(axis=1)
    odds: Floats = logs - np.log1p(-np.exp(logs))
    others = logits.copy()
    others[rows, top] = -np.inf
    odds[rows, top] = logits[rows, top] - np.logaddexp.reduce(others, axis=1)
    return odds
