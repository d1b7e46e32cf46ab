"""Look ids up, a whole array at a time."""

from collections.abc import Sequence

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.hashing import Hashes, hashes_of
from losscli.core.inputs import Integers
from losscli.tables.block import Block, Field
from losscli.tables.head import Column

SEPARATOR = "\x1f"  # between the parts of an id of several columns


def ids_of(block: Block, columns: Sequence[Column], separator: str = SEPARATOR) -> Texts:
    parts = [block[Field.text(column)] for column in columns]
    if len(parts) == 1:
        return parts[0]
    return pc.binary_join_element_wise(*parts, arrays.text_scalar(separator))


class IdIndex:
    """Ids sorted by hash, with a directory from a hash's first bits to where such hashes start.

    Each entry holds its row in the hash's last bits, as a plain sort is several times faster
    than an argsort.
    """

    def __init__(self, ids: Texts, hashes: Hashes) -> None:
        self._ids = ids
        bits = max(len(ids).bit_length(), 1)
        self._row_mask, self._shift = np.uint64((1 << bits) - 1), np.uint64(64 - bits)
        entries = np.empty(len(ids) + 1, np.uint64)
        np.bitwise_and(hashes, ~self._row_mask, out=entries[:-1])
        entries[:-1] |= np.arange(len(ids), dtype=np.uint64)
        entries[-1] = ~np.uint64(0)  # a last entry that ends every search
        entries.sort()
        sizes = np.bincount((entries >> self._shift).view(np.int64))
        self._starts = np.zeros(len(sizes) + 1, np.min_scalar_type(len(entries)))
        self._starts[1:] = np.cumsum(sizes, out=sizes)
        self._entries = entries

    def find(self, ids: Texts) -> Integers:
        """Return the row of each id, or -1."""
        wanted = hashes_of(ids) & ~self._row_mask
        positions = self._starts[(wanted >> self._shift).view(np.int64)].astype(np.intp)
        found = np.full(len(ids), -1, np.intp)
        pending = np.arange(len(ids))
        while len(pending):
            entries = self._advanced(positions, pending, wanted)
            rows = (entries & self._row_mask).view(np.int64)
            alike = ((entries & ~self._row_mask) == wanted[pending]) & (rows < len(self._ids))
            pending, rows = pending[alike], rows[alike]
            sought = ids if len(pending) == len(ids) else arrays.take(ids, pending)
            same = arrays.to_numpy(pc.equal(arrays.take(self._ids, rows).cast(ids.type), sought))
            found[pending[same]] = rows[same]
            pending = pending[~same]
            positions[pending] += 1
        return found

    def _advanced(self, positions: Integers, pending: Integers, wanted: Hashes) -> Hashes:
        """Move each pending search past the smaller hashes, and return the entries reached."""
        behind = pending
        while len(behind := behind[self._entries[positions[behind]] < wanted[behind]]):
            positions[behind] += 1
        return self._entries[positions[pending]]
