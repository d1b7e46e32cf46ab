"""What ties the rows of a run together, and the widest error that those ties call for."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.hashing import hashes_of, mixed
from losscli.core.inputs import Integers, Mask
from losscli.core.names import MISSING
from losscli.core.records import record
from losscli.rows.groupings import Grouping
from losscli.scoring.uncertainty.chronology import in_order
from losscli.scoring.uncertainty.relations import Relation, Tie
from losscli.stats.dependence import Pulls, is_wider_than_chance
from losscli.stats.estimates import Estimate

BLOCKS_OF = "blocks of "  # before the name of a time
_FEWEST_VALUES = 5  # of an id that is clustered on unasked. With fewer, it names groups


class Clustering(NamedTuple):
    """One relation on all the rows. Its codes count its values in order."""

    name: str
    tie: Tie
    codes: Integers
    ties_rows: bool  # some rows share a value, and there are enough values


@record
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
            if (ties_rows and is_needed) or tie.is_time:
                found.append(Clustering(key.option, tie, codes, ties_rows))
        return found

    def widened(self, of_rows: Estimate, pulls: Pulls) -> Estimate:
        """Return the estimate that allows for these ties, given the one that does not."""
        by_id: list[Estimate] = []
        for each in self.clusterings:
            if each.tie is Tie.STATED:
                return _in_place_of(of_rows, pulls.clustered(each.codes, each.name))
            if not each.tie.is_time:
                by_id.append(_clustered(each, pulls))
        has_ids = np.any([~np.isnan(each.error) for each in by_id], axis=0)
        times = (each for each in self.clusterings if each.tie.is_time)
        by_time = [x for time in times for x in _in_time(time, of_rows, pulls, has_ids)]
        if not (by_id or by_time):
            return of_rows
        widest = reduce(Estimate.or_wider, [*by_id, *by_time])
        return of_rows.where(~np.isnan(widest.error), _in_place_of(of_rows, widest))


NO_LINKS = Links((), ())


def _clustered(clustering: Clustering, pulls: Pulls) -> Estimate:
    """Cluster the groups in which some rows share a value. The others get no error."""
    estimate = pulls.clustered(clustering.codes, clustering.name)
    return _only_where(estimate.clusters < pulls.rows, estimate)


def _in_time(time: Clustering, of_rows: Estimate, pulls: Pulls, has_ids: Mask) -> list[Estimate]:
    """Return the estimates over blocks of time and over the times, in the groups that need them."""
    in_blocks = pulls.in_blocks(time.codes, BLOCKS_OF + time.name)
    if not time.ties_rows:
        return [in_blocks]
    by_time = _clustered(time, pulls)
    is_one_series, is_shared = np.isnan(by_time.error), is_wider_than_chance(by_time, of_rows)
    # The clusters of an id hold what persists within each, but not what they all share.
    return [
        _only_where(is_shared | (time.tie is Tie.TIME_OF_SERIES), by_time),
        _only_where(is_shared | is_one_series | ~has_ids, in_blocks),
    ]


def _in_place_of(of_rows: Estimate, clustered: Estimate) -> Estimate:
    return clustered._replace(mean=of_rows.mean, disagreements=of_rows.disagreements)


def _only_where(condition: Mask, estimate: Estimate) -> Estimate:
    return estimate._replace(error=np.where(condition, estimate.error, np.nan))


def _keys(relation: Relation, texts: Texts, rows: Integers) -> NDArray[Any]:
    if relation.tie.is_time:
        return in_order(texts, relation.key.parts[0].column)
    hashes = hashes_of(texts)
    if relation.tie is Tie.ID:  # rows without an id have nothing in common
        missing = pc.is_in(pc.ascii_lower(texts), arrays.from_strings([*MISSING]))
        is_missing = arrays.to_numpy(missing)
        hashes[is_missing] = mixed(rows[is_missing].astype(np.uint64))
    return hashes
