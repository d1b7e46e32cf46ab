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
from losscli.engine.roles.ids import Witness
from losscli.sources.block import Block, Field


def check_agreement(plan: Plan, block: Block, tally: Tally) -> None:
    for number, witness in enumerate(plan.witnesses):
        ours, theirs = Field.text(witness.first), Field.text(witness.second)
        if not witness.is_index:
            _require_equal(block, ours, theirs, "the rows may not belong together", _how(witness))
        elif not block[ours].equals(block[theirs]):
            # The sums of the hashes cancel in the end only if both hold the same values.
            sums = [int(hashes_of(block[field]).sum()) for field in (ours, theirs)]
            tally["index balance"][number] += sums[0] - sums[1]
    for ours, theirs in plan.repeated_targets:
        hint = "Both models must be scored on the same rows; --id pairs them by a column."
        _require_equal(block, ours, theirs, "the targets differ", hint)


def audit_agreement(plan: Plan, tally: Tally) -> Iterator[Note]:
    for number, balance in tally["index balance"].items():
        witness = plan.witnesses[number]
        if balance % 2**64 == 0:
            problem = (
                f"its index holds the same values as {witness.second.file}'s, in another order."
            )
            raise InputError(problem, _how(witness), Place(witness.first.file))
        files = f"{witness.first.file} and {witness.second.file}"
        yield Note("index-differs", f"The indexes of {files} differ; rows were paired by position.")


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
