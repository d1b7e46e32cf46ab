"""Whether quantiles and intervals hold the share of the targets that they promise."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from losscli.commands.diagnose.rows import HeldRows
from losscli.core.inputs import Floats, Integers
from losscli.core.records import record
from losscli.losses.forecasts.quantiles import partner
from losscli.losses.numbers.regression import Pinball
from losscli.stats.calibration import FALSE_ALARMS
from losscli.stats.design import Design


@record
class Promise:
    """That the share `level` of the targets is at or below a quantile, or within an interval."""

    level: float
    observed: float
    rows: int
    weight: float
    p: float


class _Level(NamedTuple):
    """The rows that have a prediction at one level."""

    predictions: Floats
    targets: Floats
    design: Design
    rows: Integers


@record
class Promises:
    """`share` is the part of the pinball loss that the best shift of each quantile would save."""

    quantiles: tuple[Promise, ...]
    intervals: tuple[Promise, ...]
    share: float
    is_long: bool  # a row has one level, so an interval's share is the difference of its ends'

    def broken(self, promises: tuple[Promise, ...]) -> list[Promise]:
        """Return those that fail their test, by Bonferroni's rule over them all."""
        limit = FALSE_ALARMS / (len(self.quantiles) + len(self.intervals))
        return [promise for promise in promises if promise.p < limit]


def promises_of(held: HeldRows) -> Promises | None:
    """Test each quantile and each central interval, if the predictions have known levels."""
    levels = held.loss.levels_of(held.inputs) if held.has_inputs else None
    if levels is None or np.isnan(levels).any():
        return None
    inputs, by_level = held.inputs, {}
    for level in np.unique(levels[held.design.weights > 0]).tolist():
        rows, columns = np.nonzero((levels == level) & (held.design.weights > 0)[:, None])
        own = inputs.predictions[rows, columns], inputs.targets[rows, 0]
        by_level[level] = _Level(*own, held.design.take(rows), rows)
    quantiles = (_promise(q, np.full(1, -np.inf), own) for q, own in by_level.items())
    is_long = levels.shape[1] == 1
    intervals = _intervals(by_level, held.design if is_long else None)
    return Promises(tuple(quantiles), tuple(intervals), _saved_by_shifts(by_level), is_long)


def _intervals(by_level: dict[float, _Level], long: Design | None) -> Iterator[Promise]:
    for q, lower in reversed(by_level.items()):
        if q >= 0.5 or (upper := by_level.get(partner(q))) is None:
            continue
        if long is None:
            yield _promise(round(1 - 2 * q, 12), lower.predictions, upper)
        elif len(lower.rows) == len(upper.rows):
            yield _by_tails(q, lower, upper, long.take(np.append(lower.rows, upper.rows)))


def _by_tails(q: float, lower: _Level, upper: _Level, both: Design) -> Promise:
    """An interval whose ends are on different rows holds what its two tails leave."""
    gaps = np.append(lower.predictions - lower.targets, upper.targets - upper.predictions)
    level, (beyond, reached) = round(1 - 2 * q, 12), np.array([gaps > 0, gaps >= 0], float)
    shares, p = both.weights / both.weights.sum(), 1.0
    least = both.mean(beyond)
    if not least <= q <= both.mean(reached):
        variance = q * (1 - q) * float(shares @ shares)
        p = both.p_of_zero_mean((beyond if least > q else reached) - q, variance)
    return Promise(
        level, max(1 - 2 * least, 0), len(upper.rows), float(upper.design.weights.sum()), p
    )


def _promise(level: float, lower: Floats, upper: _Level) -> Promise:
    """A target that equals an end, as counts often do, goes whichever way keeps the promise."""
    targets, design = upper.targets, upper.design
    within: Floats = ((lower <= targets) & (targets <= upper.predictions)).astype(float)
    inside: Floats = ((lower < targets) & (targets < upper.predictions)).astype(float)
    most, least = design.mean(within), design.mean(inside)
    shares = design.weights / design.weights.sum()
    variance, p = level * (1 - level) * float(shares @ shares), 1.0
    if not least <= level <= most:
        p = design.p_of_zero_mean((within if most < level else inside) - level, variance)
    return Promise(level, most, len(targets), float(design.weights.sum()), p)


def _saved_by_shifts(by_level: dict[float, _Level]) -> float:
    before = after = 0.0
    for q, (predictions, targets, design, _) in by_level.items():
        loss, residuals = Pinball(q), predictions - targets
        [shift] = loss.best_constant(-residuals[:, None], design.weights)
        before += design.mean(loss.of_residual(residuals))
        after += design.mean(loss.of_residual(residuals + shift))
    return 1 - after / before if before else 0.0
