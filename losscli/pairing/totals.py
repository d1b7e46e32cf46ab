"""The row of totals that a spreadsheet ends with."""

from collections.abc import Iterator

from losscli.core import arrays
from losscli.core.errors import Note
from losscli.tables.block import Block, Field
from losscli.tables.head import Column


def is_total(label: str) -> bool:
    return label.lower().rstrip(":") in ("grand total", "sum", "total", "totals")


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
    label = Field.text(column)
    block = next(blocks, None)
    while block is not None:
        following = next(blocks, None)
        last = block.rows - 1
        text, place = arrays.text_at(block[label], last), block.place(label, last)
        if following is None or following.place(label, 0).file != place.file:
            if is_total(text):
                notes.append(Note("totals-row", f"Left out a row of totals: {place}."))
                block = block.slice(0, last)
            elif _is_average(text):
                message = f"Counted the row labelled {text}: {place}. Delete it if it is a summary."
                notes.append(Note("average-row", message))
        if block.rows:
            yield block
        block = following
