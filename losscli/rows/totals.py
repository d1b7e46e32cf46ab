"""The row of totals that a spreadsheet ends with, and any that it has further up."""

from collections.abc import Iterator

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import quoted
from losscli.core.notes import Doubt, Note, Remark
from losscli.tables.block import Block, Field
from losscli.tables.head import Column

_TOTALS = ("grand total", "sum", "total", "totals")
_INNER_TOTAL = r"^(sum|(sub-?|.+ )?totals?):*$"  # a spreadsheet's own say "North Total"
_IS_LAST_LETTER = np.array([byte in b"lmsLMS:" for byte in range(256)])


def is_total(label: str) -> bool:
    return label.lower().rstrip(":") in _TOTALS


def _is_average(label: str) -> bool:
    """Unlike a total, this is also an ordinary category, as in poor, good and average."""
    return label.lower().rstrip(":") in ("average", "avg", "mean")


def without_totals(
    blocks: Iterator[Block], column: Column | None, notes: list[Note]
) -> Iterator[Block]:
    """Leave out empty blocks, and a file's last row if it is a spreadsheet's total."""
    blocks = (block for block in blocks if block.rows)
    if column is None:
        yield from blocks
        return
    label, has_inner = Field.text(column), False
    block = next(blocks, None)
    while block is not None:
        following = next(blocks, None)
        last = block.rows - 1
        text, place = arrays.text_at(block[label], last), block.place(label, last)
        if following is None or following.place(label, 0).file != place.file:
            if is_total(text):
                notes.append(Remark.TOTALS_ROW(f"Left out a row of totals: {place}."))
                while last and _is_spacer(block, last - 1):
                    last -= 1
                block = block.slice(0, last)
            elif _is_average(text):
                notes.append(_counted(Doubt.AVERAGE_ROW, block, label, last))
        if not has_inner and (row := _first_total(block[label])) is not None:
            has_inner = True
            notes.append(_counted(Doubt.INNER_TOTAL, block, label, row))
        if block.rows:
            yield block
        block = following


def _is_spacer(block: Block, row: int) -> bool:
    """A block of text never ends with one, so those above a total are in the total's block."""
    return all(
        np.isnan(cells[row]).all() if field.numeric else not arrays.text_at(cells, row)
        for field, cells in block.cells.items()
    )


def _first_total(labels: Texts) -> int | None:
    # Both tests are far quicker than the pattern.
    data = np.frombuffer(labels.buffers()[2] or b"", np.uint8)
    if not (len(data) and _IS_LAST_LETTER[data[arrays.offsets(labels)[1:] - 1]].any()):
        return None
    text = data.tobytes().lower()
    if b"total" not in text and b"sum" not in text:
        return None
    found = pc.match_substring_regex(labels, _INNER_TOTAL, ignore_case=True)
    return arrays.first(arrays.to_numpy(found)) if found.true_count else None


def _counted(doubt: Doubt, block: Block, label: Field, row: int) -> Note:
    text, place = quoted(arrays.text_at(block[label], row)), block.place(label, row)
    return doubt(f"Counted the row labelled {text}: {place}. Delete it if it is a summary.")
