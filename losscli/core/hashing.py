"""Hash texts and numbers, a whole array at a time."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.inputs import Integers

Hashes: TypeAlias = NDArray[np.uint64]

NO_HASHES: Hashes = np.empty(0, np.uint64)

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_LONG = 256  # bytes, beyond which one call a text is quicker than a pass for each word
_BYTE_MASKS = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def hashes_of(texts: Texts) -> Hashes:
    """Return 64 bits a text, the same in every process. Equal hashes are never taken as proof."""
    offsets = arrays.offsets(texts)
    padded = np.zeros(offsets[-1] - offsets[0] + 8, np.uint8)
    padded[:-8] = arrays.bytes_of(texts)
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=1)  # 8 bytes from every position
    starts, left = (offsets[:-1] - offsets[0]).astype(np.intp), np.diff(offsets).astype(np.intp)
    hashes = mixed(left.astype(np.uint64))
    for row in np.flatnonzero(left > _LONG):
        from hashlib import blake2b

        text = padded[starts[row] : starts[row] + left[row]]
        hashes[row], left[row] = int.from_bytes(blake2b(text.data, digest_size=8).digest()), 0
    rows: slice | Integers = slice(None)
    while len(left):
        word = words[starts]
        if left.min() < 8:
            word &= _BYTE_MASKS.take(left, mode="clip")
        hashes[rows] = mixed(hashes[rows] ^ word)
        starts, left = starts + 8, left - 8
        has_more = left > 0
        if not has_more.all():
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
