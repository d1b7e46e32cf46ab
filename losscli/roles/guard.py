"""The one guard on an unproven reading: refuse it where a rival reading fits clearly better.

The guard never chooses the rival, as the model may simply be bad.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from losscli.core.errors import InputError
from losscli.core.inputs import Floats

_FEWEST_ROWS = 4
# A paired t statistic is clear above the first, and on few rows above more: about 1 in 100.
_CLEAR_T, _FEW_ROWS_ALLOWANCE = 2.5, 6
_FAR = 1.5
# Errors of rank average a half by chance and never reach 0, so a small factor is a large gain.
FAR_IN_RANK = 1.2


class Rival(NamedTuple):
    """Another reading of the same rows. An error is NaN where a row has none."""

    own_errors: Floats  # of each row, as it is read now
    errors: Floats  # of each row, under the rival
    refusal: InputError  # says what both readings are
    factor: float = _FAR  # by which the errors must fall


def guard(rivals: Iterable[Rival]) -> None:
    """Raise the refusal of the first rival that fits clearly better."""
    for rival in rivals:
        if _is_clearly_better(rival):
            raise rival.refusal


def _is_clearly_better(rival: Rival) -> bool:
    """Tell whether a rival's errors are smaller by its factor, and not by chance."""
    is_known = np.isfinite(rival.own_errors - rival.errors)
    own, other = rival.own_errors[is_known], rival.errors[is_known]
    if len(own) < _FEWEST_ROWS:
        return False
    gains = own - other
    standard_error = gains.std(ddof=1) / math.sqrt(len(gains))
    clear_t = _CLEAR_T + _FEW_ROWS_ALLOWANCE / (len(gains) - 1)
    is_large = gains.mean() > (rival.factor - 1) * abs(other.mean())
    return bool(is_large and gains.mean() > clear_t * standard_error)
