"""Evidence that paired rows belong together, from what both files hold."""

from collections.abc import Iterator

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import InputError, Note, Place, quoted
from losscli.core.names import is_missing, label_key
from losscli.engine.id_index import hashes_of
from losscli.engine.plan import Plan
from losscli.engine.readings import Tally
from losscli.engine.roles.selection import pasted
from losscli.engine.roles.witnesses import Witness
from losscli.sources.block import Block, Field


def check_agreement(plan: Plan, block: Block, tally: Tally) -> None:
    for number, witness in enumerate(plan.witnesses):
        ours, theirs = Field.text(witness.first), Field.text(witness.second)
        if not witness.is_weak:
            _require_equal(block, ours, theirs, "the rows may not belong together", _how(witness))
        elif not block[ours].equals(block[theirs]):
            # The sums of the hashes cancel in the end only if both hold the same values.
            sums = [int(hashes_of(block[field]).sum()) for field in (ours, theirs)]
            tally["balance"][number] += sums[0] - sums[1]
    for ours, theirs in plan.repeated_targets:
        hint = (
            "Both models must be scored on the same rows; --id pairs them by a column. "
            f"If these are predictions, add {pasted('--pred-b', theirs.columns)}."
        )
        _require_equal(block, ours, theirs, "the targets differ", hint)


def audit_agreement(plan: Plan, tally: Tally) -> Iterator[Note]:
    for number, balance in tally["balance"].items():
        first, second = plan.witnesses[number].first, plan.witnesses[number].second
        is_index = any(column.is_index or column.is_keys for column in (first, second))
        subject = "the index" if is_index else f"column {first.title}"
        if balance % 2**64 == 0:
            problem = f"{subject} holds the same values as in {second.file}, in another order."
            hint = (
                _how(plan.witnesses[number])
                if is_index
                else "Pair rows with --id, or by position with --by-order."
            )
            raise InputError(problem, hint, Place(first.file))
        files = f"{first.file} and {second.file}"
        message = f"Rows were paired by position, though {subject} differs between {files}."
        yield Note("index-differs" if is_index else "copy-differs", message)


def _how(witness: Witness) -> str:
    names = "=".join(dict.fromkeys([witness.first.option, witness.second.option]))
    return f"Pair rows on what identifies them, as in --id {names}, or by position with --by-order."


def _require_equal(block: Block, ours: Field, theirs: Field, meaning: str, hint: str) -> None:
    a, b = block[ours], block[theirs]
    if ours.numeric:
        if a.shape != b.shape:
            raise InputError(f"{meaning} in length.", hint, block.place(theirs, 0))
        differs = ~np.isclose(a, b, rtol=1e-12, atol=0, equal_nan=True)
        cells = ((row, f"{a[row, i]:.15g}", f"{b[row, i]:.15g}") for row, i in np.argwhere(differs))
    else:
        rows = np.flatnonzero(arrays.to_numpy(pc.not_equal(a, b))).tolist()
        cells = ((row, arrays.text_at(a, row), arrays.text_at(b, row)) for row in rows)
    for row, first, second in cells:
        if label_key(first) != label_key(second) and not (is_missing(first) and is_missing(second)):
            there = block.place(theirs, row)
            problem = f"{meaning}: {quoted(first)} here, but {quoted(second)} in {there}."
            raise InputError(problem, hint, block.place(ours, row))
