"""Which quantile a column holds, as its name says: `q0.9`, `p90`, `90%` or `Naive-hi-80`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from losscli.core.errors import Fault, Place, listed
from losscli.core.inputs import Floats
from losscli.core.names import usual_form
from losscli.roles.evidence import FEW_ROWS
from losscli.tables.head import Column

_SIDE = re.compile(r"(.+)-(lo|hi)-(\d\d?(?:\.\d+)?)")
_LEVEL = re.compile(
    r"(?P<prefix>.*?)[-_. ]?(?:"
    r"(?<![a-z])(?:q|p|quantile|percentile)[-_ =]?(?P<marked>0_\d+|\d*\.?\d+)"
    r"|(?<![\d.])(?P<percent>\d*\.?\d+) ?%"
    r"|(?<![a-z\d.])(?P<share>0?\.\d+|1\.0+)"
    r"|(?<![a-z])(?P<median>median))",
    re.IGNORECASE,
)
_END = re.compile(r"(.*?)_?(?<![a-z])(?:(lower|lwr)|upper|upr)(?:_bound)?")
_WIDTH = re.compile(r"(.*?)[-_. ]?(?<![\d.])(\d\d?(?:\.\d+)?)%.*")  # as in 80%_lower


@dataclass
class Forecast:
    """One model's quantile columns. A level is NaN for the end of an unknown interval."""

    levels: dict[Column, float] = field(default_factory=dict)
    numbered: dict[Column, str] = field(default_factory=dict)  # as in q90: yet to be read
    point: Column | None = None  # `Naive`, beside `Naive-lo-80`
    is_marked: bool = True  # unlike `lasso_0.1`, whose number could be anything

    @property
    def columns(self) -> list[Column]:
        every = [*self.levels, *self.numbered, *filter(None, [self.point])]
        return sorted(every, key=lambda column: column.position)

    @property
    def is_clear(self) -> bool:
        return _shares(list(self.numbered.values())) is not None

    @property
    def has_levels(self) -> bool:
        return not any(map(math.isnan, self.levels.values()))

    @property
    def bounds(self) -> list[Column]:
        is_set = self.is_clear and len(self.columns) > 1
        return [column for column, level in self.read().items() if level != 0.5] if is_set else []

    @property
    def rises(self) -> bool:
        return not self.is_clear or _in_order(*self._ends)

    def encloses(self, column: Column) -> bool:
        """Tell whether a column of the same file could be this forecast's point."""
        if not self.bounds or column.parts:
            return False
        return column is self.point or _in_order(self._ends[0], column, self._ends[1])

    def is_near(self, others: Sequence[Column]) -> bool:
        """Tell whether it is on the scale of these targets or predictions, as far as rows show."""
        known, own = (_numbers(each) for each in (others, self.columns))
        if len(known) < FEW_ROWS or not len(own) or not (reach := np.ptp(known)):
            return True
        are_shares = [all(c.is_probability for c in each) for each in (self.columns, others)]
        if are_shares == [True, False] and not self.is_marked:
            return False
        return bool(own.max() >= known.min() - reach and own.min() <= known.max() + reach)

    @property
    def _ends(self) -> tuple[Column, Column]:
        columns = list(self.read())
        return columns[0], columns[-1]

    def read(self) -> dict[Column, float]:
        """Return every column's level, in rising order."""
        if (shares := _shares(list(self.numbered.values()))) is None:
            raise Fault.UNCLEAR_COLUMN(
                f"{listed(column.title for column in self.numbered)} could mean several levels.",
                "Name the columns with --pred, and each one's level, as in --levels 0.25,0.5,0.75.",
                Place(self.columns[0].file),
            )
        levels = self.levels | dict(zip(self.numbered, shares, strict=True))
        if self.point and 0.5 not in levels.values():
            levels[self.point] = 0.5
        return dict(sorted(levels.items(), key=lambda pair: pair[1]))


def _in_order(*columns: Column) -> bool:
    """Quantiles that were fitted apart do cross, but on few rows."""
    falls = (np.diff(np.hstack([column.numbers for column in columns])) < 0).any(axis=1)
    return bool(falls.sum() <= max(1, falls.size / 5))


def _numbers(columns: Sequence[Column]) -> Floats:
    return np.concatenate([np.empty(0), *(c.numbers[np.isfinite(c.numbers)] for c in columns)])


def _shares(numbers: Sequence[str]) -> list[float] | None:
    """`q1` may be a quartile, a decile or a percentile, except beside the likes of `q95`.

    So may `q05` be 0.5 without its point.
    """
    values = [float(number.replace("_", ".")) for number in numbers]
    are_shares = [value < 1 for value in values]
    if all(are_shares):
        return values if all(values) else None
    is_long = [number.isdigit() and len(number) > 2 for number in numbers]  # as q025 and q975 are
    is_small = any(len(number) == 1 for number in numbers) and max(values) < 50
    is_small |= all(re.fullmatch(r"0\d", number) for number in numbers)
    is_padded = any(is_long) and max(values) <= 100
    shares = [
        float(f"0.{n}") if long else round(x / 100, 12)
        for n, x, long in zip(numbers, values, is_long, strict=True)
    ]
    return None if any(are_shares) or is_small or is_padded or max(shares) >= 1 else shares


def forecasts_among(columns: Sequence[Column]) -> dict[str, Forecast]:
    """Group the columns whose names give a level by their prefix, which names the model."""
    found: dict[str, Forecast] = {}
    ends: dict[str, dict[bool, Column]] = {}
    plain = {c.name: c for c in columns if not c.parts and (c.is_numeric or not c.present)}
    for name, column in plain.items():
        if side := _SIDE.fullmatch(name):
            forecast = found.setdefault(side[1], Forecast(point=plain.get(side[1])))
            forecast.levels[column] = _end(side[3], side[2] == "lo")
        elif level := _LEVEL.fullmatch(name):
            forecast = found.setdefault(level["prefix"], Forecast(is_marked=not level["prefix"]))
            forecast.is_marked |= bool(level["marked"])
            if level["marked"]:
                forecast.numbered[column] = level["marked"]
            else:
                share = float(level["percent"]) / 100 if level["percent"] else level["share"] or 0.5
                forecast.levels[column] = round(float(share), 12)
        elif end := _END.fullmatch(usual_form(name)):
            ends.setdefault(end[1], {})[bool(end[2])] = column
    for prefix, pair in ends.items():
        if len(pair) == 2 and (width := _WIDTH.fullmatch(pair[True].name)):
            levels = found.setdefault(width[1], Forecast()).levels
            levels |= {column: _end(width[2], is_lower) for is_lower, column in pair.items()}
        elif len(pair) == 2:
            found[prefix] = Forecast({pair[True]: math.nan, pair[False]: math.nan})
    return {name: each for name, each in found.items() if _could_be_quantiles(each)}


def _end(percent: str, is_lower: bool) -> float:
    return round(0.5 + float(percent) / (-200 if is_lower else 200), 12)


def _could_be_quantiles(forecast: Forecast) -> bool:
    """A lone median is not, nor are `v1.0` and `sales_150%`, nor penalties whose columns cross."""
    if [column.name.lower().endswith("median") for column in forecast.columns] == [True]:
        return False
    levels = forecast.levels.values()
    if not forecast.numbered and all(level <= 0 or level >= 1 for level in levels):
        return False
    return forecast.is_marked or forecast.rises
