"""Which quantile a column holds, as its name says: `q0.9`, `p90`, `90%` or `Naive-hi-80`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from losscli.core.errors import Fault, Place, listed
from losscli.core.names import usual_form
from losscli.tables.head import Column

_SIDE = re.compile(r"(.+)-(lo|hi)-(\d\d?(?:\.\d+)?)")
_LEVEL = re.compile(
    r"(?P<prefix>.*?)[-_. ]?(?:"
    r"(?<![a-z])(?:q|p|quantile|percentile)[-_ =]?(?P<marked>0_\d+|\d*\.?\d+)"
    r"|(?<![\d.])(?P<percent>\d*\.?\d+) ?%"
    r"|(?<![a-z\d.])(?P<share>0?\.\d+)"
    r"|(?<![a-z])(?P<median>median))",
    re.IGNORECASE,
)
_END = re.compile(r"(.*?)_?(?<![a-z])(?:(lower|lwr)|upper|upr)(?:_bound)?")


@dataclass
class Forecast:
    """One model's quantile columns. A level is NaN for the end of an unknown interval."""

    levels: dict[Column, float] = field(default_factory=dict)
    numbered: dict[Column, str] = field(default_factory=dict)  # as in q90: yet to be read
    point: Column | None = None  # `Naive`, beside `Naive-lo-80`

    @property
    def columns(self) -> list[Column]:
        return [*self.levels, *self.numbered, *filter(None, [self.point])]

    @property
    def is_clear(self) -> bool:
        return _shares(list(self.numbered.values())) is not None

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


def _shares(numbers: Sequence[str]) -> list[float] | None:
    """`q1` may be a quartile, a decile or a percentile, except beside the likes of `q95`."""
    values = [float(number.replace("_", ".")) for number in numbers]
    are_shares = [value < 1 for value in values]
    if all(are_shares):
        return values if all(values) else None
    is_long = [number.isdigit() and len(number) > 2 for number in numbers]  # as q025 and q975 are
    is_small = any(len(number) == 1 for number in numbers) and max(values) < 50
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
            forecast.levels[column] = round(
                0.5 + float(side[3]) / (200 if side[2] == "hi" else -200), 12
            )
        elif level := _LEVEL.fullmatch(name):
            forecast = found.setdefault(level["prefix"], Forecast())
            if level["marked"]:
                forecast.numbered[column] = level["marked"]
            else:
                percent = level["percent"] and round(float(level["percent"]) / 100, 12)
                forecast.levels[column] = float(percent or level["share"] or 0.5)
        elif end := _END.fullmatch(usual_form(name)):
            ends.setdefault(end[1], {})[bool(end[2])] = column
    for prefix, pair in ends.items():
        if len(pair) == 2:
            found[prefix] = Forecast({pair[True]: math.nan, pair[False]: math.nan})
    return {name: each for name, each in found.items() if not _is_lone_median(each)}


def _is_lone_median(forecast: Forecast) -> bool:
    return [column.name.lower().endswith("median") for column in forecast.columns] == [True]
