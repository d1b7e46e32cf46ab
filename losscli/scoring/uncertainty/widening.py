"""The widest standard error that the ties among a run's rows call for."""

from functools import reduce

import numpy as np

from losscli.core.inputs import Mask
from losscli.scoring.uncertainty.links import Clustering, Links
from losscli.scoring.uncertainty.relations import Tie
from losscli.stats.dependence import Pulls, is_wider_than_chance
from losscli.stats.estimates import Estimate

BLOCKS_OF = "blocks of "  # before the name of a time


def widened(links: Links, of_rows: Estimate, pulls: Pulls) -> Estimate:
    """Return the estimate that allows for the ties among the rows, given the one that does not."""
    by_id: list[Estimate] = []
    for each in links.clusterings:
        if each.tie is Tie.STATED:
            return _in_place_of(of_rows, pulls.clustered(each.codes, each.name))
        if not each.tie.is_time:
            by_id.append(_clustered(each, pulls))
    has_ids = np.any([~np.isnan(each.error) for each in by_id], axis=0)
    times = (each for each in links.clusterings if each.tie.is_time)
    by_time = [x for time in times for x in _in_time(time, of_rows, pulls, has_ids)]
    if not (by_id or by_time):
        return of_rows
    widest = reduce(Estimate.or_wider, [*by_id, *by_time])
    return of_rows.where(~np.isnan(widest.error), _in_place_of(of_rows, widest))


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
