"""Cells as people read them."""

from losscli.core.text import printable
from losscli.output.report import Cell, Table

DEFAULT_PRECISION = 6


def written(cell: Cell, precision: int) -> str:
    if isinstance(cell, tuple):
        return "".join(written(part, precision) for part in cell)
    if isinstance(cell, float):
        return f"{cell:.{precision}g}"
    return "" if cell is None else printable(str(cell))


def numeric_columns(table: Table) -> list[bool]:
    """Tell which columns hold numbers, or ranges of them, and so align right and never wrap."""

    def is_number(cell: Cell) -> bool:
        return isinstance(cell[0] if isinstance(cell, tuple) else cell, int | float)

    return [any(map(is_number, cells)) for cells in zip(*table.rows, strict=True)]
