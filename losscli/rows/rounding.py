"""How far a saved number may lie from the one that it was rounded from."""

from decimal import Decimal
from typing import NamedTuple, Self

import numpy as np

from losscli.core.inputs import Floats, Mask

_SLACK = 1e-6  # of a unit, for the arithmetic's own rounding
_FLOAT32 = 2e-7  # of a number, which float32 may lose


class Precision(NamedTuple):
    """The most decimals, and the most significant digits, that some numbers are written with."""

    decimals: int
    digits: int

    @classmethod
    def of(cls, numbers: Floats) -> Self:
        """Return the precision that these numbers show."""
        written = [Decimal(f"{x:.15g}").as_tuple() for x in numbers[np.isfinite(numbers)]]
        decimals = max((-int(each.exponent) for each in written), default=0)
        return cls(max(decimals, 0), max((len(each.digits) for each in written), default=1))

    @property
    def unit(self) -> float:
        """The value of the last decimal place."""
        return 10.0**-self.decimals

    def rounds(self, exact: Floats, saved: Floats) -> Mask:
        """Tell which saved numbers are the exact ones, rounded to these decimals or digits."""
        gaps = np.abs(saved - exact)
        is_rounded = gaps <= _FLOAT32 * np.abs(exact)
        by_digits = 10.0 ** (np.floor(np.log10(np.abs(exact))) + 1 - self.digits)
        for unit in (self.unit, by_digits):
            is_multiple = np.abs(saved / unit - np.round(saved / unit)) <= _SLACK
            is_rounded |= is_multiple & (gaps <= (0.5 + _SLACK) * unit)
        return np.asarray(is_rounded)
