"""Search for groups of rows that stand out, without false alarms.

The chance of a false alarm is shared out beforehand among all the subgroups that could be tried,
which is Bonferroni's rule with weights. So it holds however the search picks among them.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb, prod
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from losscli.core.inputs import Floats, Integers, Mask
from losscli.stats.design import totals
from losscli.stats.judges import FEWEST_ROWS, Judge
from losscli.stats.paired import ALPHA

FALSE_ALARMS = 0.025
_SEARCHED_ROWS = 200_000  # more would only slow the search; every test is on all the rows
_PAIRED_FEATURES = 12
_FINALISTS = 4  # of one condition, and as many of two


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


def weak_subgroups(judge: Judge, features: Sequence[Feature], most: int) -> list[Subgroup]:
    """Take the clearest subgroup, set its rows aside, and search again.

    So a later one is never weak only through the rows that it shares with an earlier one.
    """
    found: dict[Subgroup, Mask] = {}
    left = judge.design.weights > 0
    most_rows = judge.largest_share * left.sum()
    for _ in range(2 * most if features else 0):
        if len(found) == most or left.sum() < 2 * FEWEST_ROWS:
            break
        search = _Search(judge.take(left), [each.take(left) for each in features])
        subgroup = search.clearest(most_rows)
        if subgroup is None:
            break
        rows = rows_of(subgroup, features)
        is_copy = any(_is_near_copy(subgroup, rows, *earlier) for earlier in found.items())
        if not is_copy and rows.sum() <= most_rows and judge.confirms(rows):
            found[subgroup] = rows
        left &= ~rows
    return list(found)


def _is_near_copy(subgroup: Subgroup, rows: Mask, earlier: Subgroup, earlier_rows: Mask) -> bool:
    shared = np.count_nonzero(rows & earlier_rows)
    if {choice.feature for choice in subgroup} == {choice.feature for choice in earlier}:
        return bool(shared)  # the same conditions with other limits
    return bool(2 * shared > np.count_nonzero(rows | earlier_rows))


class _Search:
    def __init__(self, judge: Judge, features: Sequence[Feature]) -> None:
        self.judge, self.features = judge, features
        self.rows = len(judge.design.weights)

    def clearest(self, most_rows: float) -> Subgroup | None:
        weak = map(self._simplified, filter(self._is_weak, self._finalists()))
        small = (each for each in weak if rows_of(each, self.features).sum() <= most_rows)
        return next(filter(self._all_add, small), None)

    def _finalists(self) -> list[Subgroup]:
        terms, features = self.judge.terms, self.features
        if self.rows > _SEARCHED_ROWS:
            draws = np.random.default_rng(0).random(self.rows)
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
        deviates = self.judge.deviates(inside.reshape(len(terms), -1), sums.sum(axis=1))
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
        everywhere = np.ones(self.rows, bool)
        return self.judge.is_higher(rows_of(subgroup, self.features), everywhere, level)

    def _simplified(self, subgroup: Subgroup) -> Subgroup:
        """Drop a range's second limit, unless the rows beyond it are significantly better."""
        rows = rows_of(subgroup, self.features)
        for position, (i, condition) in enumerate(subgroup):
            level = ALPHA / self.features[i].members.shape[1]  # any bin could have been the limit
            for simpler in self.features[i].simpler_than(condition):
                wider = (*subgroup[:position], Choice(i, simpler), *subgroup[position + 1 :])
                is_needed = self.judge.is_higher(rows, rows_of(wider, self.features), level)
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
            if not self.judge.is_higher(rows, rows_of((first,), self.features), ALPHA * share):
                return False
        return True
