"""What makes some rows stand out: a higher loss than the others', or one that has grown more."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from losscli.core.inputs import Floats, Mask
from losscli.stats.design import Design
from losscli.stats.paired import ALPHA

FEWEST_ROWS = 10  # in a subgroup, and outside it
_CAP = 0.99  # the quantile at which losses are capped, so that a few huge ones hide nothing
_LEVELS = 256
_TILTS = np.sinh(np.linspace(-5, 5, 101))  # in units of 1 / the standard deviation
_ROUNDING = 1e-6  # of the old loss, by which the same predictions may differ once saved


class Judge(ABC):
    """Tells how far any of some rows stand out: roughly from sums, and then exactly."""

    design: Design
    largest_share: ClassVar[float]  # of the rows, that are still an exception and not the rule

    @abstractmethod
    def take(self, rows: Mask) -> Self:
        """Return the judge of just these rows."""

    @property
    @abstractmethod
    def terms(self) -> Floats:
        """What is summed for `deviates`, with a column for each row."""

    @abstractmethod
    def deviates(self, inside: Floats, whole: Floats) -> Floats:
        """Return a normal deviate for each column of sums, given the sums of all the rows."""

    @abstractmethod
    def is_higher(self, rows: Mask, among: Mask, level: float) -> bool:
        """Tell whether some rows stand out among others, at a level of significance."""

    @abstractmethod
    def confirms(self, rows: Mask) -> bool:
        """Tell whether rows that stood out among some also do among all."""


class Weakness(Judge):
    """Rows stand out where their loss is higher than the others'."""

    largest_share = 0.5

    def __init__(self, losses: Floats, design: Design) -> None:
        self._losses, self.design = losses, design

    def take(self, rows: Mask) -> Self:
        return type(self)(self._losses[rows], self.design.take(rows))

    @cached_property
    def terms(self) -> Floats:
        weights = self.design.weights
        return np.stack([weights, weights**2, weights * self._capped])

    def deviates(self, inside: Floats, whole: Floats) -> Floats:
        return self._surprise.of(inside, whole)

    def is_higher(self, rows: Mask, among: Mask, level: float) -> bool:
        from scipy.special import ndtr

        surprise = self._surprise
        if not among.all():
            surprise = _Surprise(self._capped[among], self.design.weights[among])
        [deviate] = surprise.of((self.terms @ rows)[:, None], self.terms @ among)
        if ndtr(-deviate) >= level:
            return False
        design, rows = self.design.take(among), rows[among]
        # The surprise takes rows to be alike and independent, and it speaks of capped losses.
        if not design.is_plain and design.p_of_higher_mean(self._capped[among], rows) >= level:
            return False
        return design.p_of_higher_mean(self._losses[among], rows) < ALPHA

    def confirms(self, rows: Mask) -> bool:
        return self.design.p_of_higher_mean(self._losses, rows) < ALPHA

    @cached_property
    def _capped(self) -> Floats:
        least, cap = self._losses.min(), np.quantile(self._losses, _CAP, method="lower")
        cap = cap if cap > least else self._losses.max()
        return np.asarray((np.minimum(self._losses, cap) - least) / (cap - least or 1))

    @cached_property
    def _surprise(self) -> "_Surprise":
        return _Surprise(self._capped, self.design.weights)


class Worsening(Judge):
    """Rows stand out where their loss has grown, and by a larger ratio than that of all the rows.

    They are judged by their own variance, since rows that are hard for both models vary most.
    """

    largest_share = 1.0

    def __init__(self, new: Floats, old: Floats, design: Design) -> None:
        self._new, self._old, self.design = new, old, design
        before, after = design.mean(old), design.mean(new)
        if before > 0 and old.min() >= 0:
            expected = old * max(after / before, 1)
        else:  # such losses have no ratio
            expected = old + max(after - before, 0)
        self._excess = new - expected - _ROUNDING * np.abs(old)

    def take(self, rows: Mask) -> Self:
        return type(self)(self._new[rows], self._old[rows], self.design.take(rows))

    @cached_property
    def terms(self) -> Floats:
        weights, pulls = self.design.weights, self.design.weights * self._excess
        return np.stack([weights, weights**2, pulls, pulls**2, weights * pulls])

    def deviates(self, inside: Floats, whole: Floats) -> Floats:
        weight, squared_weight, pull, squared_pull, cross = inside
        others = (whole[0] - weight) ** 2 / (whole[1] - squared_weight)
        rows, mean = weight**2 / squared_weight, pull / weight
        spread = np.maximum(squared_pull - 2 * mean * cross + mean**2 * squared_weight, 0)
        # This is Student's t as a normal deviate, kept finite where every row changed alike.
        deviates = np.sqrt((rows - 1) * np.log1p(pull**2 / (rows * spread + 1e-9 * pull**2)))
        is_tested = (pull > 0) & (np.minimum(rows, others) > FEWEST_ROWS - 0.5)
        return np.where(is_tested, deviates, 0)

    def is_higher(self, rows: Mask, among: Mask, level: float) -> bool:
        if not self.deviates((self.terms @ rows)[:, None], self.terms @ among)[0]:
            return False
        if among.all():
            return self.design.p_of_positive_mean(self._excess, rows) < level
        others = self.take(among)
        return others.design.p_of_higher_mean(others._excess, rows[among]) < level

    def confirms(self, rows: Mask) -> bool:
        return self.design.p_of_positive_mean(self._excess, rows) < ALPHA


class _Surprise:
    """How unlikely a mean is among rows drawn at random, as a normal deviate.

    This is the likelihood ratio under exponential tilting of the losses' own distribution. A
    z-score would not do: losses are skewed, and the search looks far into the tail.
    """

    def __init__(self, losses: Floats, weights: Floats) -> None:
        """The losses are from 0 to 1."""
        levels = (losses * _LEVELS).astype(np.intp)
        mass, sums = np.bincount(levels, weights), np.bincount(levels, weights * losses)
        values, mass = sums[mass > 0] / mass[mass > 0], mass[mass > 0] / mass.sum()
        centre = mass @ values
        tilts = _TILTS / (np.sqrt(mass @ (values - centre) ** 2) or 1)
        exponents = np.outer(tilts, values - centre)
        tops = exponents.max(axis=1)
        tilted = mass * np.exp(exponents - tops[:, None])
        scales = tilted.sum(axis=1)
        self._means = tilted @ values / scales
        rates = tilts * (self._means - centre) - tops - np.log(scales)
        self._roots = np.sign(tilts) * np.sqrt(2 * np.maximum(rates, 0))

    def of(self, inside: Floats, whole: Floats) -> Floats:
        """Both hold sums of weights, of their squares and of weighted losses, on the first axis."""
        sides = np.stack([inside, whole[:, None] - inside], axis=1)
        rows, means = sides[0] ** 2 / sides[1], sides[2] / sides[0]
        is_tested = (means[0] > means[1]) & (rows.min(axis=0) > FEWEST_ROWS - 0.5)
        roots = np.interp(means[:, is_tested], self._means, self._roots)
        deviates = np.zeros(len(is_tested))
        deviates[is_tested] = np.sqrt((rows[:, is_tested] * roots**2).sum(axis=0))
        return deviates
