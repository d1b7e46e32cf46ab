"""Scores of a ranked list. Tied rows get the mean over all their orders."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from losscli.core import kinds
from losscli.core.inputs import Floats, Integers
from losscli.losses.base import param
from losscli.losses.registry import register
from losscli.losses.sample_loss import COUNT, SampleLoss


def _best_first(values: Floats, sizes: Integers) -> Integers:
    """Return the order that sorts each query's rows from the largest value down."""
    # A stable sort of small integers is a radix sort, and several times as fast as a lexsort.
    queries = np.arange(len(sizes), dtype=np.min_scalar_type(len(sizes))).repeat(sizes)
    order = np.argsort(-values)
    return order[np.argsort(queries[order], kind="stable")]


class _Places(NamedTuple):
    """The places that count in some queries' lists, each with the rows that tie for it."""

    query: Integers
    rank: Integers  # from 1
    offset: Integers  # among the tied places, from 0
    tied: Integers  # how many rows tie for it
    gain: Floats  # of all the tied rows
    relevant: Integers  # how many of those are
    relevant_before: Integers  # in the places above them

    @classmethod
    def of(cls, scores: Floats, gains: Floats, sizes: Integers, depth: float) -> Self:
        """Rank each query's rows by their scores, and keep the places down to a depth."""
        order, starts = _best_first(scores, sizes), sizes.cumsum() - sizes
        scores, gains = scores[order], gains[order]
        begins_tie = np.append(True, scores[1:] != scores[:-1])
        begins_tie[starts] = True
        edges = np.append(np.flatnonzero(begins_tie), len(scores))
        ranks = np.arange(1, len(scores) + 1) - starts.repeat(sizes)
        rows = np.flatnonzero(ranks <= depth)
        query, tie = starts.searchsorted(rows, "right") - 1, edges.searchsorted(rows, "right") - 1
        first, end = edges[tie], edges[tie + 1]
        relevant_above = np.append(0, (gains > 0).cumsum())
        return cls(
            query=query,
            rank=ranks[rows],
            offset=rows - first,
            tied=end - first,
            gain=np.add.reduceat(gains, edges[:-1])[tie],
            relevant=relevant_above[end] - relevant_above[first],
            relevant_before=relevant_above[first] - relevant_above[starts[query]],
        )

    def totals(self, terms: Floats) -> Floats:
        """Add up each query's terms."""
        return np.asarray(np.bincount(self.query, terms), float)


@dataclass(frozen=True)
class _OfRankedLists(SampleLoss):
    kind = kinds.RELEVANCE
    sample = "query"
    lacking = "a relevant row"

    k: float | Literal["all"] = param("all", "How many places count.", COUNT, words=("all",))

    @property
    def depth(self) -> float:
        return np.inf if self.k == "all" else self.k

    def of_samples(self, predictions: Floats, targets: Floats, sizes: Integers) -> Floats:
        gains = np.maximum(targets, 0)  # trec_eval gives a negative judgement no gain
        relevant = np.add.reduceat(gains > 0, sizes.cumsum() - sizes, dtype=np.intp)
        places = _Places.of(predictions, gains, sizes, self.depth)
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = self.of_places(places, gains, sizes, relevant)
        return np.where(relevant > 0, np.minimum(scores, 1), np.nan)

    @abstractmethod
    def of_places(
        self, places: _Places, gains: Floats, sizes: Integers, relevant: Integers
    ) -> Floats:
        """Return each query's score. `relevant` counts its relevant rows, at any depth."""


@register
class Ndcg(_OfRankedLists):
    """A list's discounted gain over the best possible. It needs --per."""

    name = "ndcg"
    formula = "sum of relevance / log2(1 + rank) down to k, over the same sum in the best order"

    def of_places(
        self, places: _Places, gains: Floats, sizes: Integers, relevant: Integers
    ) -> Floats:
        discounts, starts = 1 / np.log2(1 + places.rank), sizes.cumsum() - sizes
        best = gains[_best_first(gains, sizes)[starts[places.query] + places.rank - 1]]
        return places.totals(places.gain / places.tied * discounts) / places.totals(
            best * discounts
        )


@register
class Mrr(_OfRankedLists):
    """The mean reciprocal rank of ranked lists. It needs --per."""

    name = "mrr"
    formula = "1 / the rank of the first relevant row, or 0 if that is beyond k"

    def of_places(
        self, places: _Places, gains: Floats, sizes: Integers, relevant: Integers
    ) -> Floats:
        others = places.tied - places.relevant
        may_be_first = (places.relevant_before == 0) & (places.offset <= others)
        # The chance of a relevant row here, if no tied place above has one.
        hazards = np.where(may_be_first, places.relevant / (places.tied - places.offset), 0)
        log_misses = np.log1p(-np.where(hazards < 1, hazards, 0))
        above = log_misses.cumsum() - log_misses
        is_reached = np.exp(above - above[np.arange(len(above)) - places.offset])
        return places.totals(is_reached * hazards / places.rank)


@register
class Map(_OfRankedLists):
    """The mean average precision of ranked lists. It needs --per."""

    name = "map"
    formula = "sum of the precision at each relevant row down to k / all the relevant rows"
    confusable = (
        "For a classifier's one list of scores, use average-precision. "
        "For the mean absolute percentage error, use mape."
    )

    def of_places(
        self, places: _Places, gains: Floats, sizes: Integers, relevant: Integers
    ) -> Floats:
        # If this place has a relevant row, the other tied ones are spread over the other places.
        tied_above = places.offset * (places.relevant - 1) / np.maximum(places.tied - 1, 1)
        precisions = (places.relevant_before + tied_above + 1) / places.rank
        return places.totals(places.relevant / places.tied * precisions) / relevant
