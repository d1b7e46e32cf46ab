"""A short text that tells one set of targets from another, whatever their order or format.

Baselines store it, so the same targets must give the same text in every release.
"""

import math
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from losscli.core import arrays, kinds
from losscli.core.arrays import Texts
from losscli.core.hashing import Hashes, mixed
from losscli.core.inputs import Floats
from losscli.core.names import label_key
from losscli.scoring.accumulators import Accumulator
from losscli.scoring.scored import Scored
from losscli.tasks.base import Positions

_CACHED_CELLS = 1 << 15  # hashed at a time, so that the passes over them stay in the cache


@dataclass(frozen=True)
class Fingerprint(Accumulator[str]):
    """For each target column, the sum of its cells' hashes, modulo 2^64."""

    sums: Hashes

    @classmethod
    def of(cls, scored: Scored) -> Self:
        """Hash a batch's targets: as numbers if any loss takes them so, and else as labels."""
        batch = scored.batch
        first = batch.samples[0, 0]
        if isinstance(first, Positions):
            return cls.of_numbers(first.truth()[:, None])
        numeric = [i for i, each in enumerate(scored.measures) if each.loss.kind == kinds.NUMBERS]
        if batch.labels is not None and not numeric:
            return cls(_sum_of_labels(batch.labels))
        targets = batch.inputs[0, numeric[0] if numeric else 0].targets
        return cls.of_numbers(targets.reshape(len(batch.rows), -1))

    @classmethod
    def of_numbers(cls, targets: Floats) -> Self:
        step = max(_CACHED_CELLS // targets.shape[1], 1)
        parts = (targets[start : start + step] for start in range(0, len(targets), step))
        return cls(np.sum([_hashed(_bits(part)).sum(axis=0) for part in parts], axis=0))

    def finish(self) -> str:
        """The columns come in the order of the predictions', so that must not count either."""
        return f"{int(_hashed(self.sums.copy()).sum()):016x}"


def _sum_of_labels(labels: Texts) -> Hashes:
    codes, distinct = arrays.encode(labels)
    hashes = _hashed(np.array(list(map(_code, distinct.to_pylist())), np.uint64))
    total: Hashes = (hashes * np.bincount(codes).astype(np.uint64)).sum(keepdims=True)
    return total


@lru_cache(maxsize=1 << 16)
def _code(label: str) -> int:
    """A label that spells a number hashes as that number, as another loss would read it so."""
    key = label_key(label)
    with suppress(ValueError):
        number = float(key)
        if not math.isnan(number):
            return int(_bits(np.array([number]))[0])
    return 1 << 32 | zlib.crc32(key.encode())


def _bits(numbers: Floats) -> Hashes:
    """Round to float32, as one format may store what another spells out. Adding 0 turns -0 to 0."""
    with np.errstate(over="ignore"):
        return (numbers.astype(np.float32) + np.float32(0)).view(np.uint32).astype(np.uint64)


def _hashed(codes: Hashes) -> Hashes:
    codes += np.uint64(1)  # or a target of 0 would add nothing
    return mixed(mixed(codes))
