"""Sums by group and key, and whole rows by group. Both merge as `Moments` do."""

from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from losscli.core.inputs import Floats, Integers
from losscli.core.records import record
from losscli.stats.moments import Groups

Keys: TypeAlias = Sequence[Any] | NDArray[Any]  # a few in their order, or an array of many


@record
class Sums:
    """A row of `totals` for each pair of a group and a key that occurs, as most pairs may not."""

    keys: Keys
    groups: Groups  # of each row of `totals`
    codes: Integers  # its position among `keys`
    totals: Floats

    @classmethod
    def of(cls, keys: Keys, codes: Integers, values: Floats, groups: Groups) -> Self:
        pairs = groups.each(len(codes)) * len(keys) + codes
        size = groups.count * len(keys)
        if size <= len(pairs):
            distinct = np.arange(size)
        else:
            distinct, pairs = np.unique(pairs, return_inverse=True)
        totals = Groups(pairs, len(distinct)).sum(values)
        occurs = totals.any(axis=1)
        owners, codes = np.divmod(distinct[occurs], len(keys) or 1)
        return cls(keys, Groups(owners, groups.count), codes, totals[occurs])

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        keys, codes = _recoded(parts)
        owners = [
            places[part.groups.each(len(part.codes))]
            for part, places in zip(parts, groups.split(p.groups.count for p in parts), strict=True)
        ]
        totals = np.concatenate([part.totals for part in parts])
        merged = Groups(np.concatenate(owners), groups.count)
        return cls.of(keys, codes, totals, merged)

    def values_at(self, values: Floats, groups: Integers, codes: Integers) -> Floats:
        """Look up pairs of a group and a key in a matrix like `totals`. An absent pair gives 0."""
        pairs = self.groups.each(len(self.codes)) * len(self.keys) + self.codes
        wanted = np.where(codes < 0, -1, groups * len(self.keys) + codes)
        rows = pairs.searchsorted(wanted)
        rows[np.append(pairs, -2)[rows] != wanted] = len(pairs)
        return np.vstack([values, np.zeros(values.shape[1])])[rows]

    def by_group(self, values: NDArray[Any]) -> Floats:
        """Add up a value for each row of `totals`."""
        return self.groups.sum(values[:, None])[:, 0]


def _recoded(parts: Sequence[Sums]) -> tuple[Keys, Integers]:
    if isinstance(parts[0].keys, np.ndarray):
        every = np.concatenate([np.take(part.keys, part.codes) for part in parts])
        return np.unique(every, return_inverse=True)
    keys = list(dict.fromkeys(key for part in parts for key in part.keys))
    positions = {key: position for position, key in enumerate(keys)}
    codes = [np.array([positions[key] for key in part.keys], np.intp)[part.codes] for part in parts]
    return keys, np.concatenate(codes)


@record
class Rows:
    """Every row of some arrays, for what cannot be summarised. An array may be None throughout."""

    batches: list[tuple[Any, ...]]  # the last of each is its rows' groups, as it numbered them
    places: list[Integers]  # for each batch, which of all the groups its own are
    count: int

    @classmethod
    def of(cls, arrays: Sequence[Any], groups: Groups) -> Self:
        return cls([(*arrays, groups.codes)], [np.arange(groups.count)], groups.count)

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        pairs = zip(parts, groups.split(part.count for part in parts), strict=True)
        places = [new[own] for part, new in pairs for own in part.places]
        return cls([batch for part in parts for batch in part.batches], places, groups.count)

    def each(self) -> Iterator[tuple[list[Any], Integers | None]]:
        """Yield each batch's arrays, with its rows' groups as they are numbered now."""
        for (*arrays, codes), places in zip(self.batches, self.places, strict=True):
            yield arrays, None if codes is None else places[codes]

    def joined(self) -> tuple[list[Any], Groups]:
        *arrays, codes = zip(*self.batches, strict=True)
        groups = Groups()
        if codes[0] is not None:
            groups = Groups(np.concatenate(list(map(np.take, self.places, codes))), self.count)
        return [None if each[0] is None else np.concatenate(each) for each in arrays], groups
