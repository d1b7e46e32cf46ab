"""Wide, unquoted text as one Arrow array of cells.

Arrow's CSV reader converts a column at a time, striding through the whole block for each. With a
thousand classes, one cast of all the cells in the order of the text is much faster.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.inputs import Floats, Integers
from losscli.core.records import record
from losscli.tables.formats.cutter import NEWLINE, TextPiece


@record
class CellGrid:
    """Its entries alternate between a cell and the delimiter or newline after it."""

    _text: pa.Buffer
    _offsets: Integers
    _shape: tuple[int, int, int]

    @classmethod
    def of(cls, piece: TextPiece, delimiter: str, width: int) -> Self | None:
        """Return None unless every line has `width` cells."""
        text = np.frombuffer(piece.data, np.uint8)
        ends = np.flatnonzero((text == ord(delimiter)) | (text == NEWLINE))
        last_ends = ends[width - 1 :: width]
        if len(ends) != piece.line_count * width or (text[last_ends] != NEWLINE).any():
            return None
        offsets = np.zeros(2 * len(ends) + 1, np.int32)
        offsets[1::2], offsets[2::2] = ends, ends + 1
        return cls(pa.py_buffer(piece.data), offsets, (piece.line_count, width, 2))

    def numbers(self, positions: Sequence[int]) -> Floats:
        """Raise `pa.ArrowInvalid` unless each of these cells is a bare number."""
        is_wanted = np.zeros(self._shape, bool)
        is_wanted[:, positions, 0] = True
        floats = self._entries(np.packbits(is_wanted, bitorder="little")).cast(pa.float64())
        values = np.frombuffer(floats.buffers()[1], count=len(floats)).reshape(self._shape)
        return values[:, :, 0].take(positions, axis=1)

    def texts(self, position: int) -> Texts:
        rows, width, _ = self._shape
        return arrays.take(self._entries(), 2 * (np.arange(rows) * width + position))

    def _entries(self, validity: Integers | None = None) -> pa.Array:
        """A cast passes over the entries that `validity` leaves null."""
        bitmap = None if validity is None else pa.py_buffer(validity)
        buffers = [bitmap, pa.py_buffer(self._offsets), self._text]
        return pa.Array.from_buffers(pa.string(), len(self._offsets) - 1, buffers)
