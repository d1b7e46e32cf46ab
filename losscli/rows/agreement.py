"""Refuse paired rows whose files disagree on what they both hold."""

from collections.abc import Iterable, Sequence

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, InputError, Place, quoted
from losscli.core.fixes import NO_FIX, Fix
from losscli.core.inputs import Integers
from losscli.core.names import is_missing, label_key
from losscli.rows.cross_checks import CrossCheck, Rule
from losscli.rows.matching import Matching
from losscli.tables.block import Block, Field
from losscli.tables.cells import numbers_in
from losscli.tables.head import Column, Head
from losscli.tables.selection import choosing, named
from losscli.tables.spelling import UNUSABLE

_HOW = "Pair rows on what identifies them with --id COLUMN, or by position with --by-order."
_REGROUPED = (
    "Folders regroup the rows, so save a column that identifies them in both inputs, "
    "and name it with --id COLUMN."
)
_OTHER_IDS = (
    "Do the ids mean the same rows in both files? If they do, and only the targets were "
    "corrected, name both with --id and --target."
)
_SAME_ROWS = (
    "The models must be scored on the same rows; --id pairs them by a column. "
    "If these are predictions, name them with --pred or, for compare's B, --pred-b."
)


def check_agreement(matching: Matching, block: Block) -> None:
    """Refuse the first row of a block on which two columns that must agree do not."""
    with_usable_keys(matching, block)
    for check in matching.cross_checks:
        if check.rule in (Rule.SAME, Rule.ROUNDED):
            row = _first_difference(check, block)
            if row is not None:
                raise _disagreement(matching, check, block, row)
    for left, right in matching.repeated_targets:
        found = _other_target(block, left, right)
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


def how_to_pair(matching: Matching) -> str:
    """Return the advice on rows that disagree. Regrouped ones are surely not in the same order."""
    return _REGROUPED if any(head.regrouped_by for head in matching.heads) else _HOW


def difference_at(block: Block, left: Field, right: Field, row: int) -> tuple[str, Place]:
    """Say how two texts differ on a row, and where the first is."""
    first, second = (quoted(arrays.text_at(block[each], row)) for each in (left, right))
    return f"{first} here, but {second} in {block.place(right, row)}", block.place(left, row)


def _disagreement(matching: Matching, check: CrossCheck, block: Block, row: int) -> InputError:
    difference, place = difference_at(block, Field.text(check.first), Field.text(check.second), row)
    problem = f"the rows may not belong together: {difference}."
    if matching.join and check.rule is Rule.ROUNDED:
        return Fault.UNPAIRED(problem, _OTHER_IDS, place)
    return Fault.UNPAIRED(problem, how_to_pair(matching), place, [_as_id(matching)])


def _first_difference(check: CrossCheck, block: Block) -> int | None:
    left, right = Field.text(check.first), Field.text(check.second)
    rows = _unequal_rows(block, left, right)
    may_lack = check.rule is Rule.ROUNDED
    if len(rows) and check.first.is_numeric and may_lack:
        a, b = (numbers_in(block[x], x.columns[0])[rows] for x in (left, right))
        own, other = check.precisions
        rows = rows[~(own.rounds(b, a) | other.rounds(a, b))]
    return _first_unlike(block, left, right, rows.tolist(), may_lack)


def _unequal_rows(block: Block, left: Field, right: Field) -> Integers:
    return np.flatnonzero(arrays.to_numpy(pc.not_equal(block[left], block[right])))


def _first_unlike(
    block: Block, left: Field, right: Field, rows: Iterable[int], may_lack: bool = False
) -> int | None:
    """Return the first of these rows whose two texts are not two spellings of one value."""
    for row in rows:
        first, second = arrays.text_at(block[left], row), arrays.text_at(block[right], row)
        missing = [is_missing(first), is_missing(second)]
        is_excused = any(missing) if may_lack else all(missing)
        if label_key(first) != label_key(second) and not is_excused:
            return row
    return None


def _other_target(block: Block, left: Field, right: Field) -> tuple[str, Place] | None:
    """Say how and where two models' targets first differ, if they do."""
    if not left.numeric:
        row = _first_unlike(block, left, right, _unequal_rows(block, left, right).tolist())
        return None if row is None else difference_at(block, left, right, row)
    if block[left].shape != block[right].shape:
        return "they have another length here", block.place(right, 0)
    a, b = block[left].reshape(block.rows, -1), block[right].reshape(block.rows, -1)
    differing = np.argwhere(~np.isclose(a, b, rtol=1e-12, atol=0, equal_nan=True))
    if not len(differing):
        return None
    row, part = differing[0]
    here, there = block.place(left, row), block.place(right, row)
    return f'"{a[row, part]:.15g}" here, but "{b[row, part]:.15g}" in {there}', here


def _as_id(matching: Matching) -> Fix:
    """Offer a column whose values tell the first rows apart, and that every file has."""
    if matching.options.id:
        return NO_FIX
    *models, last = matching.heads
    for check in matching.cross_checks:
        own = check.first
        if check.rule is not Rule.SAME:
            continue
        # A lone model's column may have no name, as an index has none.
        in_models = [named(head.columns, own.name) for head in models] if models[1:] else [[own]]
        if not all(map(_are_distinct, in_models)):
            continue
        if _are_distinct(named(last.columns, own.name)):
            return choosing("--id", [own])
        twins = _with_same_values(last, own)
        if twins:
            return Fix.of("--id", f"{own.option}={twins[0].option}")
    return NO_FIX


def _are_distinct(columns: Sequence[Column]) -> bool:
    return len(columns) == 1 and len(set(columns[0].cells)) == len(columns[0].cells)


def _with_same_values(head: Head, column: Column) -> list[Column]:
    alike = [each for each in head.columns if set(each.cells) == set(column.cells)]
    return [each for each in alike if not each.is_index and _are_distinct([each])]
