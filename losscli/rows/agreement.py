"""Evidence that paired rows belong together, from what both files hold."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, Place, quoted
from losscli.core.fixes import Fix
from losscli.core.hashing import hashes_of
from losscli.core.names import is_missing, label_key
from losscli.core.notes import Doubt, Note
from losscli.rows.matching import Matching
from losscli.tables.block import Block, Field
from losscli.tables.selection import choosing
from losscli.tables.spelling import UNUSABLE

_HOW = "Pair rows on what identifies them with --id COLUMN, or by position with --by-order."
_REGROUPED = (
    "Folders regroup the rows, so save a column that identifies them in both inputs, "
    "and name it with --id COLUMN."
)
_SAME_ROWS = (
    "The models must be scored on the same rows; --id pairs them by a column. "
    "If these are predictions, name them with --pred or, for compare's B, --pred-b."
)


def check_agreement(matching: Matching, block: Block, balances: Counter[int]) -> None:
    with_usable_keys(matching, block)
    for number, check in enumerate(matching.cross_checks):
        left, right = Field.text(check.first), Field.text(check.second)
        if not check.is_weak:
            found = _difference(block, left, right)
            if found:
                problem = f"the rows may not belong together: {found[0]}."
                raise Fault.UNPAIRED(problem, _how(matching), found[1], _as_id(matching))
        elif not block[left].equals(block[right]):
            # The sums of the hashes cancel in the end only if both hold the same values.
            sums = [int(hashes_of(block[field]).sum()) for field in (left, right)]
            balances[number] += sums[0] - sums[1]
    for left, right in matching.repeated_targets:
        found = _difference(block, left, right)
        if found:
            raise Fault.UNPAIRED(f"the targets differ: {found[0]}.", _SAME_ROWS, found[1])


def with_usable_keys(matching: Matching, block: Block) -> Block:
    """Refuse a workbook's unusable cell as an id or a group, where all such would be one key."""
    ids = matching.id_columns or (matching.shown_id if matching.options.id else ())
    sheets = [head for head in matching.heads if head.format.startswith("sheet")]
    for column in (*ids, *matching.group_keys):
        field = Field.text(column)
        if field in block.cells and any(column in head.columns for head in sheets):
            is_unusable = arrays.to_numpy(pc.equal(block[field], arrays.text_scalar(UNUSABLE)))
            if is_unusable.any():
                why = column.why_missing or "an error, or a formula that was never calculated"
                place = block.place(field, arrays.first(is_unusable))
                hint = "Fill it in: an id or a group needs a value."
                raise Fault.MISSING_VALUE(f"the value is missing ({why}).", hint, place)
    return block


def audit_agreement(matching: Matching, balances: Counter[int]) -> Iterator[Note]:
    for number, balance in balances.items():
        first, second = matching.cross_checks[number].first, matching.cross_checks[number].second
        is_index = any(column.is_index or column.is_keys for column in (first, second))
        subject = "the index" if is_index else f"column {first.title}"
        if balance % 2**64 == 0:
            problem = f"{subject} holds the same values as in {second.file}, in another order."
            raise Fault.UNPAIRED(problem, _how(matching), Place(first.file))
        files = f"{first.file} and {second.file}"
        message = f"Rows were paired by position, though {subject} differs between {files}."
        doubt = Doubt.INDEX_DIFFERS if is_index else Doubt.COPY_DIFFERS
        yield doubt(message, Fix.of("--by-order"))


def _how(matching: Matching) -> str:
    """Regrouped rows that disagree with the other input are surely not in its order."""
    return _REGROUPED if any(head.regrouped_by for head in matching.heads) else _HOW


def _as_id(matching: Matching) -> list[Fix]:
    """Offer a column whose values tell the first rows apart, and occur in both files."""
    for check in matching.cross_checks:
        first, second = check.first, check.second
        are_distinct = all(len(set(each.cells)) == len(each.cells) for each in (first, second))
        if matching.options.id or check.is_weak or not are_distinct:
            continue
        if first.name == second.name:
            return [choosing("--id", [first])]
        if set(first.cells) == set(second.cells):
            return [Fix.of("--id", f"{first.option}={second.option}")]
    return []


def _difference(block: Block, left: Field, right: Field) -> tuple[str, Place] | None:
    """Say how and where two fields first differ, if they do."""
    a, b = block[left], block[right]
    if left.numeric:
        if a.shape != b.shape:
            return "they have another length here", block.place(right, 0)
        a, b = a.reshape(block.rows, -1), b.reshape(block.rows, -1)
        differs = ~np.isclose(a, b, rtol=1e-12, atol=0, equal_nan=True)
        cells = ((row, f"{a[row, i]:.15g}", f"{b[row, i]:.15g}") for row, i in np.argwhere(differs))
    else:
        rows = np.flatnonzero(arrays.to_numpy(pc.not_equal(a, b))).tolist()
        cells = ((row, arrays.text_at(a, row), arrays.text_at(b, row)) for row in rows)
    for row, first, second in cells:
        if label_key(first) != label_key(second) and not (is_missing(first) and is_missing(second)):
            there = block.place(right, row)
            return f"{quoted(first)} here, but {quoted(second)} in {there}", block.place(left, row)
    return None
