"""Forecasts of one target as quantiles: a column for each level, or a row for each."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from losscli.core.errors import Fault, InputError, Place, counted, listed
from losscli.core.hashing import Hashes, hashes_of, mixed, repeated
from losscli.core.inputs import Floats, Inputs, Integers
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.losses.forecasts.quantiles import (
    IntervalLoss,
    QuantileLoss,
    WeightedIntervalScore,
    as_quantile_loss,
    partner,
)
from losscli.losses.measure import Measure
from losscli.tables.block import Block, Field
from losscli.tables.checks import Cells, finite_numbers
from losscli.tables.head import Column
from losscli.tasks.base import PlainRows, Samples, Task
from losscli.tasks.quantiles.levels import as_meant

_ROUNDING = 1e-9


@dataclass
class _Crossings:
    rows: int
    crossed: int  # the rows where any quantile is above the next
    swapped: Integers  # for each interval, the rows where its ends are


@record
class Quantiles(Task):
    """A column for each level."""

    _: KW_ONLY
    targets: Field
    column_levels: tuple[float, ...]  # in rising order; NaN for the ends of an unknown interval

    @property
    def read_as(self) -> str:
        is_unknown = math.isnan(self.column_levels[0])
        return "an interval" if is_unknown else f"quantiles {listed(self.names)}"

    def levels(self, seen: Any) -> tuple[float, ...]:
        return tuple(level for level in self.column_levels if not math.isnan(level))

    def options_used(self, measure: Measure) -> set[str]:
        return {"levels"}

    def settled(self, measure: Measure, notes: list[Note]) -> Loss:
        stated = measure.stated_level
        if len(self.column_levels) == 1 and stated not in (None, *self.column_levels):
            message = f"Used q={stated}, though the column's level is {self.names[0]}."
            notes.append(Remark.LEVEL_OVERRIDDEN(message))
        return as_quantile_loss(measure).for_levels(dict.fromkeys(self.column_levels, 1))

    def read(self, block: Block) -> PlainRows:
        predictions = finite_numbers(block, self.predictions)
        levels = np.broadcast_to(self.column_levels, predictions.shape)
        inputs = Inputs(predictions, finite_numbers(block, self.targets), self.names, levels=levels)
        crossed = (np.diff(predictions, axis=1) < 0).any(axis=1)
        swapped = [(predictions[:, i] > predictions[:, j]).sum() for i, j in self._intervals]
        seen = _Crossings(block.rows, int(crossed.sum()), np.array(swapped, np.intp))
        return PlainRows(self, block, inputs, seen=seen)

    @property
    def _intervals(self) -> list[tuple[int, int]]:
        """The positions of the ends of each central interval, one of unknown level included."""
        pairs = combinations(enumerate(self.column_levels), 2)
        return [(i, j) for (i, low), (j, high) in pairs if not abs(low + high - 1) > _ROUNDING]

    def audit(self, seen: _Crossings, losses: Sequence[Loss]) -> Iterator[Note]:
        for ends, swapped in zip(self._intervals, seen.swapped, strict=True):
            if 2 * swapped > seen.rows:
                lower, upper = (self.predictions.owners[i] for i in ends)
                raise Fault.UNCLEAR_COLUMN(
                    f"the lower end, {lower.title}, is above {upper.title} on most rows.",
                    "Are they swapped? Give each column's level with --pred and --levels.",
                    Place(lower.file),
                )
        if seen.crossed:
            rows = counted(seen.crossed, "row")
            yield Remark.CROSSED_QUANTILES(
                f"The quantiles cross in {rows}, and were scored as given."
            )


@dataclass
class _ByLevel:
    """Totals for each level of a long table."""

    rows: Counter[float]
    predictions: Counter[float]
    hashes: Counter[float]  # of the targets and ids; levels whose totals differ had other ones
    identities: list[Hashes]  # of each row's keys, target and level


@record
class LongQuantiles(Task):
    """A row for each level, which one column gives."""

    _: KW_ONLY
    targets: Field
    level: Field
    ids: tuple[Field, ...]  # that a forecast's rows share
    keys: tuple[Field, ...]  # all that can tell two forecasts apart

    @property
    def fields(self) -> list[Field]:
        return [*super().fields, self.level, *self.ids, *self.keys]

    @property
    def spoken_for(self) -> list[Column]:
        return [column for each in self.fields if each.numeric for column in each.columns]

    @property
    def repeats_targets(self) -> bool:
        return True

    @property
    def read_as(self) -> str:
        return f"quantiles at the levels in {self.level.columns[0].option}"

    def levels(self, seen: _ByLevel) -> tuple[float, ...]:
        return tuple(sorted(seen.rows))

    def options_used(self, measure: Measure) -> set[str]:
        return {"levels"}

    def is_missing(self, label: str) -> bool:
        return False

    def settled(self, measure: Measure, notes: list[Note]) -> Loss:
        """Return the loss as it is, as the levels are judged once they are all in."""
        loss = as_quantile_loss(measure)
        if measure.stated_level or isinstance(loss, IntervalLoss):
            problem = f"a row for each level serves wis and plain pinball, not {loss.spec}."
            raise Fault.BAD_LOSS(problem, "--by and --where on its column give single levels.")
        return loss

    def read(self, block: Block) -> PlainRows:
        predictions = finite_numbers(block, self.predictions)
        targets = finite_numbers(block, self.targets)
        levels = Cells.of(block, self.level)
        is_outside = (levels.values <= 0) | (levels.values >= 1)
        levels.refuse(is_outside, "the level {} is not between 0 and 1.", "Write 0.9 for 90%.")
        inputs = Inputs(predictions, targets, self.names, levels=as_meant(levels.values))
        assert inputs.levels is not None
        seen = self._totals(block, inputs.levels[:, 0].round(12))
        return _LevelRows(self, block, inputs, self.level, seen=seen)

    def _identities(self, block: Block, levels: Floats) -> list[Hashes]:
        """Hash what tells each row from the others, and refuse a repeat within the block.

        Without any key, two forecasts that have the same target may well be different ones.
        """
        if not self.keys:
            return []
        hashes = np.zeros(block.rows, np.uint64)
        numbers = (each.view(np.uint64) for each in (levels, block[self.targets][:, 0] + 0.0))
        for part in (*numbers, *(hashes_of(block[key]) for key in self.keys)):
            hashes = mixed(mixed(hashes ^ part))
        repeats = repeated([hashes])
        if len(repeats):
            first = hashes[np.isin(hashes, repeats)][0]
            raise self._twice(block.place(self.level, int(np.flatnonzero(hashes == first)[1])))
        return [hashes]

    def _twice(self, place: Place) -> InputError:
        keys = listed(key.columns[0].title for key in self.keys)
        return Fault.DUPLICATE_ID(
            f"a forecast is here twice: two rows have the same level, target and {keys}.",
            "Delete the duplicates, or save a column that tells them apart, such as a cutoff.",
            place,
        )

    def _totals(self, block: Block, row_levels: Floats) -> _ByLevel:
        levels, codes = np.unique(row_levels, return_inverse=True)
        hashes = mixed((block[self.targets][:, 0] + 0.0).view(np.uint64))
        for each in self.ids:
            hashes = mixed(hashes ^ hashes_of(block[each]))
        halves = (mixed(hashes) >> np.uint64(32)).astype(np.int64)  # whose sums do not overflow
        hash_sums = np.zeros(len(levels), np.int64)
        np.add.at(hash_sums, codes, halves)

        def by_level(totals: NDArray[Any]) -> Counter[float]:
            return Counter(dict(zip(levels.tolist(), totals.tolist(), strict=True)))

        prediction_sums = np.bincount(codes, block[self.predictions][:, 0])
        return _ByLevel(
            by_level(np.bincount(codes)),
            by_level(prediction_sums),
            by_level(hash_sums),
            self._identities(block, row_levels),
        )

    def audit(self, seen: _ByLevel, losses: Sequence[Loss]) -> Iterator[Note]:
        if seen.identities and len(repeated(seen.identities)):
            raise self._twice(Place(self.file))
        for loss in losses:
            if isinstance(loss, QuantileLoss):
                loss.for_levels(seen.rows)
            if isinstance(loss, WeightedIntervalScore):
                _require_every_level(seen)
        for low in (level for level in seen.rows if level < 0.5):
            high, sums = partner(low), seen.predictions
            is_above = sums[low] - sums[high] > _ROUNDING * abs(sums[low])
            if is_above and high in seen.hashes and seen.hashes[low] == seen.hashes[high]:
                raise Fault.UNCLEAR_COLUMN(
                    f"the predictions at the level {low:g} are above those at {high:g} on average.",
                    "Are the levels swapped? Each is the share of targets expected below.",
                    Place(self.file),
                )
        return iter(())


def _require_every_level(seen: _ByLevel) -> None:
    """Refuse a table in which some forecast lacks a level, as wis is of them all."""
    for level in sorted(seen.rows):
        if seen.hashes[level] != seen.hashes[0.5]:
            own, of_median = (counted(seen.rows[each], "row") for each in (level, 0.5))
            raise Fault.BAD_LOSS(
                f"wis needs every level for each forecast, but {level:g} ({own}) is not given "
                f"for the same ones as 0.5 ({of_median}).",
                "Add what is lacking, leave those forecasts out with --where, or use pinball. "
                "Any --weight must be the same on all of a forecast's rows.",
            )


@record
class _LevelRows(PlainRows):
    level: Field

    def require_like(self, first: Samples, measure: Measure) -> None:
        if isinstance(first, PlainRows):
            Cells.of(self.block, self.level).refuse(
                np.asarray(self.inputs.levels != first.inputs.levels),
                "the level {} is not the first model's.",
                "Save their rows in one order.",
            )
