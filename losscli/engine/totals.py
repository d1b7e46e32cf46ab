"""The row of totals that a spreadsheet ends with."""

from collections.abc import Iterator

from losscli.core import arrays
from losscli.core.errors import Note
from losscli.sources.block import Block, Field
from losscli.sources.head import Column


def is_total(label: str) -> bool:
    return label.lower().rstrip(":") in ("grand total", "sum", "total", "totals")


def without_totals(
    blocks: Iterator[Block], column: Column | None, notes: list[Note]
) -> Iterator[Block]:
    """Leave out empty blocks, and a file's last row if it is a spreadsheet's total."""
    blocks = (block for block in blocks if block.rows)
    if column is None:
        yield from blocks
        return
    label = Field.text(column)
    block = next(blocks, None)
    while block is not None:
        following = next(blocks, None)
        last = block.rows - 1
        if is_total(arrays.text_at(block[label], last)):
            place = block.place(label, last)
            if following is None or following.place(label, 0).file != place.file:
                notes.append(Note("totals-row", f"Left out a row of totals: {place}."))
                block = block.slice(0, last)
        if block.rows:
            yield block
        block = following
