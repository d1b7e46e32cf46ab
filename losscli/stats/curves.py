"""Smooth a loss curve, and find where it diverged, levelled off or began to overfit."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from losscli.core.inputs import Floats, Mask

PLATEAU_GAIN = 0.02  # of the whole fall
REBOUND = 0.1  # of the best loss

_WINDOW = 1 / 20  # of the points
_FEWEST_SMOOTHED = 12
_FEWEST_FOR_PLATEAU = 6
_MOST_SMOOTH_POINTS = 1000
_HIDDEN_GAIN = 0.07  # of the whole fall: as much as noise may hide in a plateau
_ABOVE_START = 0.02
_LARGEST = 1e150  # so that sums of squares are finite
_MAD_TO_STD = 1.4826
_MEDIAN_ERROR = math.sqrt(math.pi / 2)  # relative to that of a mean


@dataclass(frozen=True, eq=False)
class Curve:
    """Points in the order they were logged. `y` may hold NaN and infinities."""

    x: Floats
    y: Floats

    @cached_property
    def finite(self) -> "Curve":
        kept = np.isfinite(self.y)
        return Curve(self.x[kept], self.y[kept].clip(-_LARGEST, _LARGEST))

    @cached_property
    def smooth(self) -> "Curve":
        """The running median, which ignores a spike and leaves a sudden step where it is."""
        x, y = self.finite.x, self.finite.y
        size = len(y) // _MOST_SMOOTH_POINTS
        if size > 1:
            whole = len(y) // size * size
            x, y = x[size // 2 : whole : size], np.median(y[:whole].reshape(-1, size), axis=1)
        reach = _reach(len(y))
        if not reach:
            return Curve(x, y)
        windows = sliding_window_view(np.pad(y, reach, constant_values=np.nan), 2 * reach + 1)
        return Curve(x, np.nanmedian(windows, axis=1))

    @cached_property
    def noise(self) -> float:
        """The scatter of single points, late in the run."""
        y = self.finite.y
        return _scatter(y[-max(len(y) // 2, _FEWEST_SMOOTHED) :])


def diverged_at(curve: Curve) -> float | None:
    """Return where the loss turns NaN, or rises above its start, never to come back."""
    is_broken = ~np.isfinite(curve.y)
    broken = _final_stretch(is_broken)
    edges = np.flatnonzero(np.diff(is_broken[: len(is_broken) - broken], prepend=False))
    # A loss that came back from as long a gap only skips steps, or is logged sparsely.
    has_turned = broken > np.max(edges[1::2] - edges[::2], initial=0)
    risen = _risen_at(curve, fewest=1 if has_turned else 3)
    return float(curve.x[-broken]) if has_turned and risen is None else risen


def plateau_at(curve: Curve) -> float | None:
    """Return where the loss has made nearly all its fall, if a third of the run is still ahead."""
    x, y = curve.smooth.x, curve.smooth.y
    if len(y) < _FEWEST_FOR_PLATEAU:
        return None
    floor = min(float(np.mean(tenth)) for tenth in np.array_split(y, min(10, len(y))))
    fall = float(y[: len(y) // 3].max()) - floor
    gain, doubt = _gain(curve, 0)
    slight = PLATEAU_GAIN * abs(floor)
    if gain <= doubt <= slight and np.ptp(y) <= slight + 3 * curve.noise:
        return float(curve.finite.x[0])  # it never fell at all
    peak = int(y[: len(y) // 3].argmax())
    start = peak + int(np.argmax(y[peak:] <= floor + PLATEAU_GAIN * fall))
    if start == peak or len(y) - start < 3 or 3 * (x[-1] - x[start]) < x[-1] - x[0]:
        return None
    # Noise alone can dip that low: the rest must show no trend, and be quiet enough to show one.
    gain, doubt = _gain(curve, start)
    if gain - doubt / 2 > PLATEAU_GAIN * fall or max(gain, 0) + doubt > _HIDDEN_GAIN * fall:
        return None
    return float(x[start])


def overfit_at(training: Curve, validation: Curve) -> float | None:
    """Return where validation loss was best, if it then rose clearly while training loss fell."""
    if not has_rebounded(validation):
        return None
    at = float(validation.finite.x[validation.finite.y.argmin()])
    then = training.smooth.y[np.abs(training.smooth.x - at).argmin()]
    return at if training.smooth.y[-1] < then else None


def has_rebounded(curve: Curve) -> bool:
    """Tell whether the curve ends well above its best, and by more than noise explains."""
    y = curve.smooth.y
    error = curve.noise * _MEDIAN_ERROR / math.sqrt(_reach(len(curve.finite.y)) + 1)
    return bool(y[-1] - y.min() > max(REBOUND * abs(y.min()), 5 * error))


def _risen_at(curve: Curve, fewest: int) -> float | None:
    """A rise counts if it lasts for the `fewest` last points, or shows in the smoothed curve."""
    x, y = curve.finite.x, curve.finite.y
    # The margin for noise is capped, as an early explosion looks like noise too.
    limit = y[0] + np.clip(5 * _scatter(y[:50]), _ABOVE_START * abs(y[0]), abs(y[0]))
    is_above = y > limit
    length = _final_stretch(is_above)
    smoothed = _final_stretch(curve.smooth.y > limit)
    if smoothed > 1:
        length = max(length, round(smoothed / len(curve.smooth.y) * len(y)))
    elif length < fewest:
        return None
    return float(x[-length:][is_above[-length:].argmax()])


def _gain(curve: Curve, start: int) -> tuple[float, float]:
    """Return the fall of a line through the smoothed points from `start`, and what noise could do.

    The latter is 2 standard errors; a line through n points rises by sqrt(12 / n) of their noise.
    """
    y = curve.smooth.y[start:]
    along = np.linspace(-0.5, 0.5, len(y))
    points = len(curve.finite.y) * len(y) / len(curve.smooth.y)
    doubt = 2 * _MEDIAN_ERROR * curve.noise * math.sqrt(12 / points)
    return float(along @ (y[0] - y) / (along @ along)), doubt


def _scatter(y: Floats) -> float:
    """Estimate the noise's standard deviation from second differences, which a trend leaves out."""
    if len(y) < 3:
        return 0.0
    bends = np.diff(y[-10_000:], 2)
    return _MAD_TO_STD * float(np.median(np.abs(bends - np.median(bends)))) / math.sqrt(6)


def _reach(points: int) -> int:
    """Return how many neighbours on each side a smoothed point takes in."""
    return 0 if points < _FEWEST_SMOOTHED else max(1, round(points * _WINDOW / 2))


def _final_stretch(mask: Mask) -> int:
    """Count the true values at the end."""
    return len(mask) if mask.all() else int(mask[::-1].argmin())
