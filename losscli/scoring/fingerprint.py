"""Short texts that tell one test set from another, whatever its order, format or spelling.

Baselines store them, so the same rows must give the same texts in every release.
"""

import math
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Self

import numpy as np
import pyarrow as pa

from losscli.core import arrays, kinds
from losscli.core.arrays import Texts, pc
from losscli.core.hashing import Hashes, hashes_of, mixed
from losscli.core.inputs import Floats
from losscli.core.names import label_key
from losscli.core.records import record
from losscli.losses.measure import Measure
from losscli.scoring.accumulators import Accumulator
from losscli.scoring.scored import Scored
from losscli.tables.block import Field
from losscli.tables.head import Column
from losscli.tables.spelling import respelled
from losscli.tasks.base import Positions

_CACHED_CELLS = 1 << 15  # hashed at a time, so that the passes over them stay in the cache
_DASHES_IN_A_DATE = 2
_ONE = np.uint64(1)


@record
class Fingerprints:
    """What a test set is known by. They are apart so that a refusal can say what changed."""

    targets: str
    weights: str | None = None  # of each row's weight and target together
    ids: tuple[str, ...] = ()  # for each id column, of each row's id, weight and target together
    history: str | None = None


@record
class Fingerprint(Accumulator[Fingerprints]):
    """For each target column, sums of its cells' hashes, modulo 2^64.

    Multiplying a cell's hash by that of its row's weight or id ties the two together.
    """

    targets: Hashes
    weights: Hashes | None
    ids: tuple[Hashes, ...]
    id_extremes: tuple[list[int], ...]  # of each id column's hashes, to tell whether it varies

    @classmethod
    def of(cls, scored: Scored, id_columns: Sequence[Column] = ()) -> Self:
        """Hash a batch's targets alone, with its weights, and with each of these ids too."""
        batch = scored.batch
        block = batch.samples[0, 0].block
        ids = [hashes_of(_spelled_alike(block[Field.text(each)], each)) for each in id_columns]
        extremes = tuple([int(each.min()), int(each.max())] for each in ids)
        # An odd factor loses none of the bits of what it multiplies.
        factors = [each | _ONE for each in ids]
        if batch.weights is None:
            targets, *with_ids = _sums(scored, factors)
            return cls(targets, None, tuple(with_ids), extremes)
        weights = mixed(_hashed(_bits(batch.weights))) | _ONE
        targets, weighted, *with_ids = _sums(scored, [weights, *(x * weights for x in factors)])
        return cls(targets, weighted, tuple(with_ids), extremes)

    def finish(self) -> Fingerprints:
        """An id with one value, such as a run's, tells no row from another and is left out."""
        each = zip(self.ids, self.id_extremes, strict=True)
        ids = sorted(_text(sums) for sums, extremes in each if min(extremes) < max(extremes))
        weights = None if self.weights is None else _text(self.weights)
        return Fingerprints(_text(self.targets), weights, tuple(ids))


def target_hashes(scored: Scored) -> Hashes:
    """Return a hash of each row's targets."""
    batch = scored.batch
    first = batch.samples[0, 0]
    if isinstance(first, Positions):
        hashes = _hashed(_bits(first.truth()))
        if len(hashes) == len(batch.rows):
            return hashes
        starts = (first.ends - first.sizes) * (len(hashes) // len(first.index))
        return np.asarray(np.add.reduceat(hashes, starts))
    targets = _targets(scored)
    if isinstance(targets, np.ndarray):
        hashes = _hashed(_bits(targets))
        if are_of_ranked_lists(scored.measures):
            hashes[targets <= 0] = 0  # as each model may retrieve other irrelevant rows
        return np.asarray(hashes.sum(axis=1))
    return _label_hashes(targets)


def are_of_ranked_lists(measures: Sequence[Measure]) -> bool:
    """Tell whether the targets are nothing but the relevance of ranked rows."""
    return all(each.loss.kind == kinds.RELEVANCE for each in measures)


def _targets(scored: Scored) -> Floats | Texts:
    """Return plain rows' targets: as numbers if any loss takes them so, and else as labels."""
    batch = scored.batch
    takes_numbers = (kinds.NUMBERS, kinds.RELEVANCE)
    numeric = [i for i, each in enumerate(scored.measures) if each.loss.kind in takes_numbers]
    if batch.labels is not None and not numeric:
        return batch.labels
    return batch.inputs[0, numeric[0] if numeric else 0].targets.reshape(len(batch.rows), -1)


def _label_hashes(labels: Texts) -> Hashes:
    codes, distinct = arrays.encode(labels)
    return _hashed(np.array(list(map(_code, distinct.to_pylist())), np.uint64))[codes]


def _text(sums: Hashes) -> str:
    """Join the columns' sums. They come in the predictions' order, so that must not count."""
    return f"{int(_hashed(sums.copy()).sum()):016x}"


def _sums(scored: Scored, factors: Sequence[Hashes]) -> list[Hashes]:
    """Sum the targets' hashes as they are, and then times each of these factors of the rows."""
    batch = scored.batch
    first = batch.samples[0, 0]
    if isinstance(first, Positions):
        truth = first.truth()
        if len(truth) > len(batch.rows):
            cells = first.counts * (len(truth) // len(first.index))
            factors = [each.repeat(cells) for each in factors]
        return _sums_of_numbers(truth[:, None], factors)
    targets = _targets(scored)
    if isinstance(targets, np.ndarray):
        return _sums_of_numbers(targets, factors)
    return _column_sums(_label_hashes(targets)[:, None], factors)


def _sums_of_numbers(targets: Floats, factors: Sequence[Hashes]) -> list[Hashes]:
    step = max(_CACHED_CELLS // targets.shape[1], 1)
    slices = (slice(start, start + step) for start in range(0, len(targets), step))
    parts = [_column_sums(_hashed(_bits(targets[s])), [x[s] for x in factors]) for s in slices]
    return list(np.sum(parts, axis=0))


def _column_sums(hashes: Hashes, factors: Sequence[Hashes]) -> list[Hashes]:
    return [hashes.sum(axis=0), *(np.einsum("r,rc->c", each, hashes) for each in factors)]


def _spelled_alike(ids: Texts, column: Column) -> Texts:
    """Give each id one spelling, so that 7.0 is 7. Parsing is slow, so it is kept for those few."""
    if column.holds_dates:
        times = _trimmed_times(ids)
        characters = arrays.bytes_of(times)
        signs = np.count_nonzero((characters == ord("+")) | (characters == ord("-")))
        has_zones = signs > _DASHES_IN_A_DATE * len(ids)
        return _trimmed_times(respelled(ids, pa.timestamp("us"))) if has_zones else times
    if column.is_numeric and (arrays.bytes_of(ids) < ord("0")).any():  # a point, or a sign
        has_mark = pc.match_substring_regex(ids, "[.,+]")
        return pc.if_else(has_mark, respelled(ids, pa.float64(), column.decimal), ids)
    return ids


def _trimmed_times(times: Texts) -> Texts:
    """Drop final zeros and the zone of UTC, so that a date is the same as its midnight."""
    trimmed = pc.ascii_rtrim(times, "0.: TZ+")
    has_t = (arrays.bytes_of(trimmed) == ord("T")).any()
    return pc.replace_substring(trimmed, "T", " ") if has_t else trimmed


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
    codes += _ONE  # or a target of 0 would add nothing
    return mixed(mixed(codes))
