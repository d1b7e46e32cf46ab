"""Evidence that paired rows belong together, from what both files hold."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, Note, Place, quoted
from losscli.core.hashing import hashes_of
from losscli.core.names import is_missing, label_key
from losscli.infer.cross_checks import CrossCheck
from losscli.infer.plan import Plan
from losscli.infer.selection import pasted
from losscli.tables.block import Block, Field


def check_agreement(plan: Plan, block: Block, balances: Counter[int]) -> None:
    for number, check in enumerate(plan.cross_checks):
        left, right = Field.text(check.first), Field.text(check.second)
        if not check.is_weak:
            _require_equal(block, left, right, "the rows may not belong together", _how(check))
        elif not block[left].equals(block[right]):
            # The sums of the hashes cancel in the end only if both hold the same values.
            sums = [int(hashes_of(block[field]).sum()) for field in (left, right)]
            balances[number] += sums[0] - sums[1]
    for left, right in plan.repeated_targets:
        hint = (
            "Both models must be scored on the same rows; --id pairs them by a column. "
            f"If these are predictions, add {pasted('--pred-b', right.columns)}."
        )
        _require_equal(block, left, right, "the targets differ", hint)


def audit_agreement(plan: Plan, balances: Counter[int]) -> Iterator[Note]:
    for number, balance in balances.items():
        first, second = plan.cross_checks[number].first, plan.cross_checks[number].second
        is_index = any(column.is_index or column.is_keys for column in (first, second))
        subject = "the index" if is_index else f"column {first.title}"
        if balance % 2**64 == 0:
            problem = f"{subject} holds the same values as in {second.file}, in another order."
            hint = (
                _how(plan.cross_checks[number])
                if is_index
                else "Pair rows with --id, or by position with --by-order."
            )
            raise Fault.UNPAIRED(problem, hint, Place(first.file))
        files = f"{first.file} and {second.file}"
        message = f"Rows were paired by position, though {subject} differs between {files}."
        yield Note("index-differs" if is_index else "copy-differs", message)


def _how(check: CrossCheck) -> str:
    names = "=".join(dict.fromkeys([check.first.option, check.second.option]))
    return f"Pair rows on what identifies them, as in --id {names}, or by position with --by-order."


def _require_equal(block: Block, left: Field, right: Field, meaning: str, hint: str) -> None:
    a, b = block[left], block[right]
    if left.numeric:
        if a.shape != b.shape:
            raise Fault.UNPAIRED(f"{meaning} in length.", hint, block.place(right, 0))
        differs = ~np.isclose(a, b, rtol=1e-12, atol=0, equal_nan=True)
        cells = ((row, f"{a[row, i]:.15g}", f"{b[row, i]:.15g}") for row, i in np.argwhere(differs))
    else:
        rows = np.flatnonzero(arrays.to_numpy(pc.not_equal(a, b))).tolist()
        cells = ((row, arrays.text_at(a, row), arrays.text_at(b, row)) for row in rows)
    for row, first, second in cells:
        if label_key(first) != label_key(second) and not (is_missing(first) and is_missing(second)):
            there = block.place(right, row)
            problem = f"{meaning}: {quoted(first)} here, but {quoted(second)} in {there}."
            raise Fault.UNPAIRED(problem, hint, block.place(left, row))
