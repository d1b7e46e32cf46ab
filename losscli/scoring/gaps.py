"""Whose fault it is that a row is left out: a model's, or the test set's."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from losscli.core.inputs import Mask
from losscli.scoring.plan import Plan
from losscli.tables.block import Block, Field


class Unpredicted(NamedTuple):
    """Rows that could have been scored, had every model predicted them."""

    by_any: Mask
    by_first_alone: Mask  # so another model has a prediction there

    @classmethod
    def of(cls, plan: Plan, block: Block, gaps: Sequence[tuple[Field, Mask]]) -> Self:
        """Find them, given the rows in which each field lacks a value."""
        tasks = plan.distinct_tasks
        lacks = np.zeros((len(plan.models), block.rows), bool)
        lacks_target = np.zeros(block.rows, bool)  # or a weight
        for field, rows in gaps:
            owners = [model for (model, _), task in tasks.items() if field in task.predicted]
            lacks[owners] |= rows
            if not owners:
                lacks_target |= rows
        # A row that is empty under every model has nothing to predict.
        is_empty = np.zeros_like(lacks)
        for (model, _), task in tasks.items():
            is_empty[model] |= task.empty_rows(block)
        lacks = (lacks | is_empty) & ~is_empty.all(axis=0) & ~lacks_target
        return cls(np.asarray(lacks.any(axis=0)), lacks[0] & ~lacks.all(axis=0))
