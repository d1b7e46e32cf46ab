"""`--fill-missing`: a value in the place of each missing prediction or grade."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, InputError, quoted
from losscli.core.fixes import Fix
from losscli.core.inputs import Mask
from losscli.scoring.plan import Plan
from losscli.tables.block import Block, Field
from losscli.tables.values import number_of


def filled(plan: Plan, block: Block, gaps: Iterable[tuple[Field, Mask]]) -> tuple[Block, Mask]:
    """Return the block with its predictions' gaps filled, and the rows that had any."""
    value, predicted = str(plan.options.fill_missing), _predicted(plan)
    cells, is_filled = dict(block.cells), np.zeros(block.rows, bool)
    for field, is_gap in gaps:
        if field in predicted and is_gap.any():
            if not _can_be_filled(plan, field):
                raise Fault.BAD_OPTION(
                    "--fill-missing gives one value, and a prediction here has several.",
                    "Fill it in, or leave such rows out with --drop-missing.",
                    block.place(field, int(np.argwhere(is_gap)[0, 0])),
                )
            cells[field] = _with_value(field, block[field], is_gap, value)
            is_filled |= is_gap.any(axis=1)
    return Block(block.rows, cells, block.locators), is_filled


def offer_filling(error: InputError, plan: Plan, field: Field) -> None:
    """Name --fill-missing in the refusal of a missing value, if it is a model's."""
    if field not in _predicted(plan) or not _can_be_filled(plan, field):
        return
    if plan.options.fill_missing is not None:
        error.hint = "--fill-missing needs a value that does not itself stand for a missing one."
        error.offer([])
        return
    error.hint += " If the model failed there, count those rows with --fill-missing VALUE."
    if plan.main.targets is None:  # dropping the grades of failed answers would flatter a model
        is_verdict = field.columns[0].classes <= {"0", "1"} and plan.measures[0].sign < 0
        error.offer([Fix.of("--fill-missing", "0")] if is_verdict else [])


def _predicted(plan: Plan) -> set[Field]:
    return {field for task in plan.distinct_tasks.values() for field in task.predicted}


def _can_be_filled(plan: Plan, field: Field) -> bool:
    return not plan.has_positions and (field.is_matrix or not field.numeric)


def _with_value(field: Field, cells: Any, is_gap: Mask, value: str) -> Any:
    if not field.numeric:
        return pc.if_else(arrays.from_numpy(is_gap[:, 0]), arrays.text_scalar(value), cells)
    number = number_of(value)
    if number is None or math.isnan(number):
        problem = f"--fill-missing needs a number here, and {quoted(value)} is not one."
        raise Fault.BAD_OPTION(problem, "", field.place)
    return np.where(is_gap, number, cells)
