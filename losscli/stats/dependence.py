"""Standard errors of a weighted mean over rows that go together: in clusters, or in time."""

import numpy as np

from losscli.core.inputs import Floats, Integers, Mask
from losscli.stats.design import totals
from losscli.stats.estimates import Estimate
from losscli.stats.moments import Groups
from losscli.stats.paired import ALPHA
from losscli.stats.sums import Sums

_SIGNIFICANT = 1.645  # standard errors of an autocorrelation, one-sided at 5%
# A block holds this many times the rows that tell as much as one independent row.
_BLOCK_LENGTH, _FEWEST_BLOCKS = 8, 4


class Pulls:
    """How far each row pulls its group's weighted mean. Every row has some weight."""

    def __init__(self, values: Floats, weights: Floats, groups: Groups, is_score: bool) -> None:
        """A score's influences may rest on a few rows, which then sets the degrees of freedom."""
        self._weights, self._groups, self._is_score = weights, groups, is_score
        self._total = self._by_group(weights)
        self._mean = self._by_group(weights * values) / self._total
        self._pulls = weights * (values - groups.spread(self._mean))

    @property
    def row_freedom(self) -> Floats:
        """The degrees of freedom that the rows' own pulls allow."""
        return _freedom(self._pulls, self._groups)

    @property
    def rows(self) -> Floats:
        """How many rows each group has."""
        return self._groups.sizes(len(self._pulls))[:, 0]

    def clustered(self, codes: Integers, name: str) -> Estimate:
        """Return the jackknife's estimate, which leaves out one cluster at a time."""
        terms = np.column_stack([self._weights, self._pulls])
        sums = Sums.of(range(int(codes.max(initial=0)) + 1), codes, terms, self._groups)
        weights, pulls = sums.totals.T
        clusters = sums.by_group(np.ones(len(pulls)))
        count = np.where(clusters > 1, clusters, np.nan)
        moves = sums.by_group((pulls / rest(sums.groups.spread(self._total), weights)) ** 2)
        freedom = count - 1
        if self._is_score:
            freedom = np.minimum(freedom, _freedom(pulls, sums.groups))
        estimate = Estimate.of(self._mean, np.sqrt((count - 1) / count * moves), freedom)
        return estimate._replace(clusters=clusters, clustered_by=np.full(len(count), name, object))

    def in_blocks(self, times: Integers, name: str) -> Estimate:
        """Cluster each group in equal blocks of time, where its pulls persist from time to time.

        `times` count the distinct times in order. Other groups get no error.
        """
        owners = self._groups.each(len(times))
        span = int(times.max(initial=0)) + 1
        keys, steps = np.unique(owners * span + times, return_inverse=True)
        groups = Groups(keys // span, self._groups.count)
        lengths = groups.sizes(len(keys))[:, 0]
        r = _autocorrelation(totals(steps, self._pulls), groups)
        persists = (r > _SIGNIFICANT / np.sqrt(lengths)) & (lengths >= 2 * _FEWEST_BLOCKS)
        if not persists.any():
            return Estimate.of(self._mean, *np.full((2, len(r)), np.nan))
        independent = np.nan_to_num(lengths * (1 - r) / (1 + r))
        blocks = np.where(persists, np.maximum(independent // _BLOCK_LENGTH, _FEWEST_BLOCKS), 1)
        places = steps - (lengths.cumsum() - lengths)[owners]
        codes = (places * blocks[owners] // lengths[owners]).astype(np.intp)
        return self.clustered(codes, name)

    def _by_group(self, values: Floats) -> Floats:
        return self._groups.sum(values[:, None])[:, 0]


def is_wider_than_chance(clustered: Estimate, of_rows: Estimate) -> Mask:
    """Tell where clusters show significantly more variance than independent rows would."""
    from scipy.special import chdtrc

    freedom = clustered.clusters - 1
    return np.asarray(chdtrc(freedom, freedom * (clustered.error / of_rows.error) ** 2) < ALPHA)


def rest(total: Floats, own: Floats) -> Floats:
    """Return the others' weight; NaN, and so no test, where it is lost in rounding."""
    return np.where(total - own > 1e-13 * total, total - own, np.nan)


def _freedom(pulls: Floats, groups: Groups) -> Floats:
    """Return (Σx²)² / Σx⁴ - 1, which is small where a few pulls make up most of the variance."""
    squares = (pulls / np.nanmax(np.abs(pulls), initial=1e-300)) ** 2
    second, fourth = (groups.sum(terms[:, None])[:, 0] for terms in (squares, squares**2))
    return np.asarray(np.maximum(second**2 / fourth - 1, 1))


def _autocorrelation(series: Floats, groups: Groups) -> Floats:
    """Return each group's autocorrelation at lag 1. Each group's values are in order of time."""
    codes = groups.each(len(series))
    has_next: Mask = codes[1:] == codes[:-1]
    products = totals(codes[1:], has_next * series[1:] * series[:-1], groups.count)
    return products / totals(codes, series**2, groups.count)
