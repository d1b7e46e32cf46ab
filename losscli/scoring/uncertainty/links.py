"""What ties the rows of a run together: the ids that they share, and their times."""

from collections.abc import Callable, Sequence
from functools import cached_property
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
from losscli.scoring.uncertainty.relations import Relation, Tie
from losscli.tables.clock import in_order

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
            is_known = ~np.isnan(keys) if tie.is_time else np.ones(len(keys), bool)
            distinct, known_codes = np.unique(keys[is_known], return_inverse=True)
            codes = _with_undated_rows(known_codes, is_known, len(distinct))
            is_enough = len(distinct) >= _FEWEST_VALUES or tie is Tie.TARGET
            ties_rows = tie is Tie.STATED or (is_enough and len(distinct) < len(known_codes))
            is_needed = tie is not Tie.TARGET or not any(each.ties_rows for each in found)
            if (ties_rows and is_needed) or tie.is_time:
                found.append(Clustering(key.option, tie, codes, ties_rows))
        return found


NO_LINKS = Links((), ())


def _with_undated_rows(codes: Integers, is_known: Mask, times: int) -> Integers:
    """Spread the rows that lack a time evenly over the others' times.

    They have nothing in common. As one cluster, they would hide a regression on just those rows.
    """
    undated = len(is_known) - len(codes)
    if not undated:
        return codes
    every = np.empty(len(is_known), np.intp)
    every[is_known] = codes
    every[~is_known] = np.arange(undated) * times // undated
    return every


def _keys(relation: Relation, texts: Texts, rows: Integers) -> NDArray[Any]:
    if relation.tie.is_time:
        return in_order(texts, relation.key.parts[0].column)
    hashes = hashes_of(texts)
    if relation.tie is Tie.ID:  # rows without an id have nothing in common
        missing = pc.is_in(pc.ascii_lower(texts), arrays.from_strings([*MISSING]))
        is_missing = arrays.to_numpy(missing)
        hashes[is_missing] = mixed(rows[is_missing].astype(np.uint64))
    return hashes
