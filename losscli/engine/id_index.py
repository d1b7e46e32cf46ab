"""Hash ids, and look them up, a whole array at a time."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.inputs import Integers
from losscli.sources.block import Block, Field
from losscli.sources.head import Column

Hashes: TypeAlias = NDArray[np.uint64]

SEPARATOR = "\x1f"  # between the parts of an id of several columns
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_BYTE_MASKS = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def ids_of(block: Block, columns: Sequence[Column], separator: str = SEPARATOR) -> Texts:
    parts = [block[Field.text(column)] for column in columns]
    if len(parts) == 1:
        return parts[0]
    return pc.binary_join_element_wise(*parts, arrays.text_scalar(separator))


def hashes_of(texts: Texts) -> Hashes:
    """Return 64 bits a text, the same in every process. Equal hashes are never taken as proof."""
    _, offset_buffer, data = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(texts) + 1, 4 * texts.offset)
    padded = np.zeros(offsets[-1] - offsets[0] + 8, np.uint8)
    padded[:-8] = np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]]
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=1)  # 8 bytes from every position
    starts, left = (offsets[:-1] - offsets[0]).astype(np.intp), np.diff(offsets).astype(np.intp)
    hashes = mixed(left.astype(np.uint64))
    rows: slice | Integers = slice(None)
    while len(left):
        hashes[rows] = mixed(hashes[rows] ^ (words[starts] & _BYTE_MASKS[np.minimum(left, 8)]))
        starts, left = starts + 8, left - 8
        if not (has_more := left > 0).all():
            rows = np.flatnonzero(has_more) if isinstance(rows, slice) else rows[has_more]
            starts, left = starts[has_more], left[has_more]
    return mixed(hashes)


def mixed(hashes: Hashes) -> Hashes:
    """Scramble the bits, in place."""
    hashes *= _MULTIPLIER
    hashes ^= hashes >> np.uint64(32)
    return hashes


def repeated(parts: Sequence[Hashes]) -> Hashes:
    """Return the hashes that occur more than once."""
    hashes = np.concatenate(parts)
    hashes.sort()
    return np.unique(hashes[1:][hashes[1:] == hashes[:-1]])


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
            ours = ids if len(pending) == len(ids) else arrays.take(ids, pending)
            same = arrays.to_numpy(pc.equal(arrays.take(self._ids, rows).cast(ids.type), ours))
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
