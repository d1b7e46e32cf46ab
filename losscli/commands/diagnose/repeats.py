"""Rows that share a target, as in a long table of quantiles, are not independent."""

from dataclasses import replace

import numpy as np

from losscli.commands.diagnose.rows import HeldRows
from losscli.core.names import is_id_name
from losscli.rows.groupings import Grouping, Key
from losscli.scoring.plan import Plan


def clustered_by_id(plan: Plan) -> Plan:
    """Let the id stand in for --cluster where targets may repeat."""
    if plan.cluster or not (
        plan.main.repeats_targets or (plan.options.repeat_ids and plan.matching.join)
    ):
        return plan
    ids = (
        plan.matching.join.columns[0]
        if plan.matching.join
        else [c for c in plan.matching.shown_id if is_id_name(c.name)]
    )
    name = "+".join(column.option for column in ids)
    return replace(plan, cluster=Grouping(name, tuple(map(Key, ids)))) if ids else plan


def with_checked_clusters(held: HeldRows, plan: Plan) -> HeldRows:
    """Keep the id's clusters only if they repeat, and each has one target."""
    if plan.options.cluster:
        return held
    codes = held.design.clusters
    if codes is not None and (count := codes.max() + 1) < len(codes):
        members = np.empty(count, np.intp)
        members[codes] = np.arange(len(codes))
        if plan.matching.join or (held.inputs.targets[members[codes]] == held.inputs.targets).all():
            return held
    levels = held.inputs.levels
    is_dependent = (
        plan.main.repeats_targets and levels is not None and bool(levels.min() < levels.max())
    )
    if codes is None and not is_dependent:
        return held
    return replace(held, losses=held.losses._replace(clusters=None), is_dependent=is_dependent)
