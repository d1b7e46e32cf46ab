"""Search for groups of rows whose loss is surely higher than the others', without false alarms.

The chance of a false alarm is shared out beforehand among all the subgroups that could be tried,
which is Bonferroni's rule with weights. So it holds however the search picks among them.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb, prod
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from losscli.core.inputs import Floats, Integers, Mask
from losscli.stats.design import Design, totals
from losscli.stats.paired import ALPHA

FALSE_ALARMS = 0.025
FEWEST_ROWS = 10  # in a subgroup, and outside it
_CAP = 0.99  # the quantile at which losses are capped, so that a few huge ones hide nothing
_SEARCHED_ROWS = 200_000  # more would only slow the search; every test is on all the rows
_PAIRED_FEATURES = 12
_FINALISTS = 4  # of one condition, and as many of two
_LEVELS = 256
_TILTS = np.sinh(np.linspace(-5, 5, 101))  # in units of 1 / the standard deviation


class Feature(NamedTuple):
    """A column in bins, with the conditions that may be put on it."""

    codes: Integers  # each row's bin
    members: Mask  # a row a condition: the bins that meet it
    shares: Floats  # each condition's part of the feature's false alarms

    def take(self, rows: Integers | Mask) -> Self:
        return self._replace(codes=self.codes[rows])

    def simpler_than(self, condition: int) -> list[int]:
        """Return the narrowest wider conditions with a larger share: a range less one limit."""
        members = self.members
        is_wider = (members >= members[condition]).all(axis=1)
        wider = np.flatnonzero(is_wider & (self.shares > self.shares[condition])).tolist()
        return [i for i in wider if (members[wider] <= members[i]).all(axis=1).sum() == 1]


class Choice(NamedTuple):
    feature: int
    condition: int


Subgroup: TypeAlias = tuple[Choice, ...]


def rows_of(subgroup: Subgroup, features: Sequence[Feature]) -> Mask:
    each = [features[i].members[condition].take(features[i].codes) for i, condition in subgroup]
    return np.asarray(np.logical_and.reduce(each))


def weak_subgroups(
    losses: Floats, design: Design, features: Sequence[Feature], most: int
) -> list[Subgroup]:
    """Take the clearest subgroup, set its rows aside, and search again.

    So a later one is never weak only through the rows that it shares with an earlier one.
    """
    found: dict[Subgroup, Mask] = {}
    left = design.weights > 0
    for _ in range(2 * most if features else 0):
        if len(found) == most or left.sum() < 2 * FEWEST_ROWS:
            break
        search = _Search(losses[left], design.take(left), [each.take(left) for each in features])
        subgroup = search.clearest()
        if subgroup is None:
            break
        rows = rows_of(subgroup, features)
        is_copy = any(_is_near_copy(subgroup, rows, *earlier) for earlier in found.items())
        if not is_copy and design.p_of_higher_mean(losses, rows) < ALPHA:
            found[subgroup] = rows
        left &= ~rows
    return list(found)


def _is_near_copy(subgroup: Subgroup, rows: Mask, earlier: Subgroup, earlier_rows: Mask) -> bool:
    shared = np.count_nonzero(rows & earlier_rows)
    if {choice.feature for choice in subgroup} == {choice.feature for choice in earlier}:
        return bool(shared)  # the same conditions with other limits
    return bool(2 * shared > np.count_nonzero(rows | earlier_rows))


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


class _Search:
    def __init__(self, losses: Floats, design: Design, features: Sequence[Feature]) -> None:
        self.losses, self.design, self.features = losses, design, features
        least, cap = losses.min(), np.quantile(losses, _CAP, method="lower")
        cap = cap if cap > least else losses.max()
        self.capped = (np.minimum(losses, cap) - least) / (cap - least or 1)
        self.surprise = _Surprise(self.capped, design.weights)
        self.terms = np.stack([design.weights, design.weights**2, design.weights * self.capped])

    def clearest(self) -> Subgroup | None:
        weak = map(self._simplified, filter(self._is_weak, self._finalists()))
        return next(filter(self._all_add, weak), None)

    def _finalists(self) -> list[Subgroup]:
        terms, features = self.terms, self.features
        if len(self.losses) > _SEARCHED_ROWS:
            draws = np.random.default_rng(0).random(len(self.losses))
            rows = np.flatnonzero(draws < _SEARCHED_ROWS / len(draws))
            terms, features = terms.take(rows, axis=1), [each.take(rows) for each in features]

        def ranked(every: Iterator[tuple[int, ...]]) -> list[tuple[float, Subgroup]]:
            return sorted((self._best_of(own, features, terms) for own in every), reverse=True)

        singles = ranked(combinations(range(len(features)), 1))
        promising = sorted(subgroup[0].feature for _, subgroup in singles[:_PAIRED_FEATURES])
        pairs = ranked(combinations(promising, 2))
        best = sorted(singles[:_FINALISTS] + pairs[:_FINALISTS], reverse=True)
        return [subgroup for _, subgroup in best]

    def _best_of(
        self, positions: Sequence[int], features: Sequence[Feature], terms: Floats
    ) -> tuple[float, Subgroup]:
        """Try every condition on these features at once, from the sums in their crossed bins."""
        own = [features[i] for i in positions]
        shape = [each.members.shape[1] for each in own]
        cells = np.ravel_multi_index([each.codes for each in own], shape)
        sums = np.stack([totals(cells, term, prod(shape)) for term in terms])
        inside, shares = sums.reshape(-1, *shape), np.ones(())
        for each in own:
            inside = np.tensordot(inside, each.members, (1, 1))
            shares = np.multiply.outer(shares, each.shares)
        deviates = self.surprise.of(inside.reshape(len(terms), -1), sums.sum(axis=1))
        evidence = deviates**2 / 2 + np.log(shares.ravel() * self._level_of(len(own)))
        conditions = map(int, np.unravel_index(evidence.argmax(), shares.shape))
        return float(evidence.max()), tuple(map(Choice, positions, conditions))

    def _level_of(self, size: int) -> float:
        """Half of the false alarms go to single features, and half to pairs."""
        return FALSE_ALARMS / 2 / comb(len(self.features), size)

    def _share_of(self, choice: Choice) -> float:
        return float(self.features[choice.feature].shares[choice.condition])

    def _is_weak(self, subgroup: Subgroup) -> bool:
        level = self._level_of(len(subgroup)) * prod(map(self._share_of, subgroup))
        everywhere = np.ones(len(self.losses), bool)
        return self._is_higher(rows_of(subgroup, self.features), everywhere, level)

    def _simplified(self, subgroup: Subgroup) -> Subgroup:
        """Drop a range's second limit, unless the rows beyond it are surely better."""
        rows = rows_of(subgroup, self.features)
        for position, (i, condition) in enumerate(subgroup):
            level = ALPHA / self.features[i].members.shape[1]  # any bin could have been the limit
            for simpler in self.features[i].simpler_than(condition):
                wider = (*subgroup[:position], Choice(i, simpler), *subgroup[position + 1 :])
                is_needed = self._is_higher(rows, rows_of(wider, self.features), level)
                if not is_needed and self._is_weak(wider):
                    return self._simplified(wider)
        return subgroup

    def _all_add(self, subgroup: Subgroup) -> bool:
        """Tell whether each of two conditions picks out worse rows among those of the other."""
        if len(subgroup) == 1:
            return True
        rows = rows_of(subgroup, self.features)
        for first, second in (subgroup, subgroup[::-1]):
            # Where the first is weak alone, any of the many seconds could ride on it by luck.
            share = self._share_of(second) / len(self.features) if self._is_weak((first,)) else 1
            if not self._is_higher(rows, rows_of((first,), self.features), ALPHA * share):
                return False
        return True

    def _is_higher(self, rows: Mask, among: Mask, level: float) -> bool:
        from scipy.special import ndtr

        surprise = self.surprise
        if not among.all():
            surprise = _Surprise(self.capped[among], self.design.weights[among])
        [deviate] = surprise.of((self.terms @ rows)[:, None], self.terms @ among)
        if ndtr(-deviate) >= level:
            return False
        design, rows = self.design.take(among), rows[among]
        # The surprise takes rows to be alike and independent, and it speaks of capped losses.
        if not design.is_plain and design.p_of_higher_mean(self.capped[among], rows) >= level:
            return False
        return design.p_of_higher_mean(self.losses[among], rows) < ALPHA
