"""What a function of the residual is like, judged from its values alone."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from losscli.core.inputs import Floats
from losscli.core.records import record

Function: TypeAlias = Callable[[Floats], Floats]

SIZES = np.geomspace(1e-4, 1e4, 1850)  # of the residuals that are tried, 1% apart

_RELATIVE, _ABSOLUTE = 1e-9, 1e-12  # what counts as rounding
_HALVINGS = 5


@record
class Properties:
    non_negative: bool
    zero_at_zero: bool
    symmetric: bool
    monotonic: bool
    smooth: bool


def properties_of(loss: Function, unit: float) -> Properties:
    """Test `loss` on residuals around `unit`. Where it overflows, nothing is held against it."""
    height = float(np.abs(loss(np.array([-unit, unit]))).max())
    height = height if 0 < height < np.inf else 1.0

    def scaled(r: Floats) -> Floats:
        return loss(r * unit) / height

    outwards = np.concatenate([[0.0], SIZES])
    values = np.stack([scaled(-outwards), scaled(outwards)])
    noise = _ABSOLUTE + _RELATIVE * np.abs(values).min(axis=0)
    return Properties(
        non_negative=not (values < -_ABSOLUTE).any(),
        zero_at_zero=bool(abs(values[0, 0]) <= _ABSOLUTE),
        symmetric=not (np.abs(values[0] - values[1]) > noise).any(),
        monotonic=not (np.diff(values) < -_ABSOLUTE - _RELATIVE * np.abs(values[:, 1:])).any(),
        smooth=not _has_corner_at_zero(scaled) and not _breaks_elsewhere(scaled),
    )


def derivative(function: Function, r: Floats, step: Floats) -> Floats:
    return (function(r + step) - function(r - step)) / (2 * step)


def _has_corner_at_zero(loss: Function) -> bool:
    """The slopes on the two sides of a smooth point draw together as it is approached."""
    steps = np.array([1e-5, 1e-7])
    far, near = np.abs(loss(steps) + loss(-steps) - 2 * loss(0 * steps)) / steps
    return bool(near > max(0.9 * far, 1e-6))


def _breaks_elsewhere(loss: Function) -> bool:
    def slope(r: Floats) -> Floats:
        return derivative(loss, r, 1e-7 * np.abs(r))

    starts, ends = (np.concatenate([-sizes, sizes]) for sizes in (SIZES[:-1], SIZES[1:]))
    noise = _ABSOLUTE * (1 + np.abs(loss(ends)))
    slope_noise = 1e-2 * noise / (1e-7 * np.abs(ends))
    return _jumps(loss, starts, ends, 1e3 * noise) or _jumps(slope, starts, ends, slope_noise)


def _jumps(function: Function, starts: Floats, ends: Floats, noise: Floats) -> bool:
    """Halve each interval towards its greater change. Only a jump does not shrink with it."""
    changes = []
    for _ in range(2 * _HALVINGS + 1):
        middles = (starts + ends) / 2
        first, second = np.abs(np.diff([function(r) for r in (starts, middles, ends)], axis=0))
        starts, ends = np.where(first > second, (starts, middles), (middles, ends))
        changes.append(np.maximum(first, second))
    return bool((changes[-1] > np.maximum(changes[_HALVINGS] / 4, noise)).any())
