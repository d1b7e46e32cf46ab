"""What ties the rows of a run together, and the widest error that those ties call for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.hashing import hashes_of, mixed
from losscli.core.inputs import Integers, Mask
from losscli.rows.groupings import Grouping
from losscli.scoring.relations import Relation, Tie
from losscli.stats.dependence import Pulls
from losscli.stats.estimates import Estimate
from losscli.tables.cells import numbers_in
from losscli.tables.times import Times

_FEWEST_VALUES = 5  # of an id that is clustered on unasked. With fewer, it names groups


class Clustering(NamedTuple):
    """One relation on all the rows. Its codes count its values in order."""

    name: str
    tie: Tie
    codes: Integers
    ties_rows: bool  # some rows share a value, and there are enough values


@dataclass(frozen=True)
class Links:
    """For each relation of a plan, every row's time or the hash of its key."""

    relations: Sequence[Relation]
    keys: Sequence[NDArray[Any]]

    @classmethod
    def of(
        cls, relations: Sequence[Relation], texts_of: Callable[[Grouping], Texts], rows: Integers
    ) -> Self:
        """Read the keys of a batch, whose rows have these numbers."""
        return cls(relations, [_keys(each, texts_of(each.key), rows) for each in relations])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Join the links of several batches."""
        each = zip(*(part.keys for part in parts), strict=True)
        return cls(parts[0].relations, list(map(np.concatenate, each)))

    def take(self, rows: Mask | Integers) -> Self:
        """Return the links of some rows."""
        return type(self)(self.relations, [keys[rows] for keys in self.keys])

    @cached_property
    def clusterings(self) -> list[Clustering]:
        """The relations that are of use. Shared targets are so only for want of another."""
        found: list[Clustering] = []
        for (key, tie), keys in zip(self.relations, self.keys, strict=True):
            distinct, codes = np.unique(keys, return_inverse=True)
            is_enough = len(distinct) >= _FEWEST_VALUES or tie is Tie.TARGET
            ties_rows = tie is Tie.STATED or (is_enough and len(distinct) < len(keys))
            is_needed = tie is not Tie.TARGET or not any(each.ties_rows for each in found)
            if (ties_rows and is_needed) or tie is Tie.TIME:
                found.append(Clustering(key.option, tie, codes, ties_rows))
        return found

    def widened(self, of_rows: Estimate, pulls: Pulls) -> Estimate:
        """Return the estimate that allows for these ties, given the one that does not."""
        by_id: list[Estimate] = []
        by_time: list[Estimate] = []
        for name, tie, codes, ties_rows in self.clusterings:
            if tie is Tie.STATED:
                return _in_place_of(of_rows, pulls.clustered(codes, name))
            if ties_rows:
                estimate = pulls.clustered(codes, name)
                estimate = _only_where(estimate.clusters < pulls.rows, estimate)
                (by_time if tie is Tie.TIME else by_id).append(estimate)
        # The clusters of an id hold whatever persists within them.
        has_ids = np.any([~np.isnan(each.error) for each in by_id], axis=0)
        for name, tie, codes, _ in self.clusterings:
            if tie is Tie.TIME and not has_ids.all():
                by_time.append(_only_where(~has_ids, pulls.in_blocks(codes, f"blocks of {name}")))
        if not (by_id or by_time):
            return of_rows
        widest = reduce(Estimate.or_wider, [*by_id, *by_time])
        return of_rows.where(~np.isnan(widest.error), _in_place_of(of_rows, widest))


NO_LINKS = Links((), ())


def _in_place_of(of_rows: Estimate, clustered: Estimate) -> Estimate:
    return clustered._replace(mean=of_rows.mean, disagreements=of_rows.disagreements)


def _only_where(condition: Mask, estimate: Estimate) -> Estimate:
    return estimate._replace(error=np.where(condition, estimate.error, np.nan))


def _keys(relation: Relation, texts: Texts, rows: Integers) -> NDArray[Any]:
    if relation.tie is Tie.TIME:
        column = relation.key.parts[0].column
        if column.holds_iso_dates:
            codes, distinct = arrays.encode(texts)
            return Times(distinct, column).instants[codes]
        return rows if column.holds_dates else numbers_in(texts, column)  # so, in the file's order
    hashes = hashes_of(texts)
    if relation.tie is Tie.ID:  # rows without an id have nothing in common
        is_blank = np.diff(arrays.offsets(texts)) == 0
        hashes[is_blank] = mixed(rows[is_blank].astype(np.uint64))
    return hashes
