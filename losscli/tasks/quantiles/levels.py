"""Which quantile a column holds, as its name says: `q0.9`, `p90`, `90%` or `Naive-hi-80`."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from losscli.core.errors import Fault, Place, listed
from losscli.core.inputs import Floats
from losscli.core.names import usual_form
from losscli.roles.evidence import FEW_ROWS
from losscli.tables.head import Column
from losscli.tasks.forecasts import rise_together

_SIDE = re.compile(r"(.+)-(lo|hi)-(\d\d?(?:\.\d+)?)")
_LEVEL = re.compile(
    r"(?P<prefix>.*?)[-_. ]?(?:"
    r"(?<![a-z])(?:ql?|p|quantile|percentile)[-_ =]?(?P<marked>0_\d+|\d*\.?\d+)"
    r"|(?<![\d.])(?P<percent>\d*\.?\d+) ?%"
    r"|(?<![a-z\d.])(?P<share>0?\.\d+|1\.0+)"
    r"|(?<![a-z])(?P<median>median))",
    re.IGNORECASE,
)
_END = re.compile(r"(?P<prefix>.*?)_?(?<![a-z])(?:(?P<lower>lower|lwr)|upper|upr)(?:_bound)?")
_WIDTH = re.compile(r"(.*?)[-_. ]?(?<![\d.])(\d\d?(?:\.\d+)?)%.*")  # as in 80%_lower
# As in lower_90 or "Hi 80". Under 50, the number is more likely the share left out.
_END_AND_WIDTH = re.compile(
    r"(?P<prefix>.*?)[-_. ]?(?<![a-z])(?:(?P<lower>lower|lwr|lo)|upper|upr|hi)(?:_bound)?"
    r"[-_. ]?(?P<width>[5-9]\d(?:\.\d+)?)%?",
    re.IGNORECASE,
)
# sktime's columns as Python prints them: ('sales', 0.9), and ('sales', 0.8, 'lower').
_TUPLE = re.compile(
    r"\((?P<prefix>.+?), (?:np\.float\d+\()?(?P<share>0\.\d+)\)?(?:, .(?P<end>lower|upper).)?\)"
)
_USUAL_DIGITS, _FLOAT32_ERROR = 5, 2e-7


def as_meant(levels: Floats | float) -> Floats:
    """Undo what storing levels as float32 did to them, so that 0.1 still pairs with 0.9."""
    short = np.round(levels, _USUAL_DIGITS)
    return np.where(
        (np.abs(levels - short) < _FLOAT32_ERROR) & (short > 0) & (short < 1), short, levels
    )


@dataclass
class LevelSet:
    """One model's quantile columns. A level is NaN for the end of an unknown interval."""

    levels: dict[Column, float] = field(default_factory=dict)
    numbered: dict[Column, str] = field(default_factory=dict)  # as in q90: yet to be read
    point: Column | None = None  # `Naive`, beside `Naive-lo-80`
    is_marked: bool = True  # unlike `lasso_0.1`, whose number could be anything

    def add(self, column: Column, name: re.Match[str]) -> None:
        """Add a column whose name matched `_LEVEL`."""
        if name["marked"]:
            self.is_marked = True
            self.numbered[column] = name["marked"]
        elif name["percent"]:
            self.levels[column] = round(float(name["percent"]) / 100, 12)
        else:
            self.levels[column] = round(float(name["share"] or 0.5), 12)

    @property
    def columns(self) -> list[Column]:
        """All its columns, in the file's order."""
        every = [*self.levels, *self.numbered, *filter(None, [self.point])]
        return sorted(every, key=lambda column: column.position)

    @property
    def is_clear(self) -> bool:
        """Whether each number in a name can mean only one level."""
        return _shares(list(self.numbered.values())) is not None

    @property
    def has_levels(self) -> bool:
        """Whether its levels are known, unlike those of `lower` and `upper`."""
        return not any(map(math.isnan, self.levels.values()))

    @property
    def bounds(self) -> list[Column]:
        """The columns of a set that are not its median."""
        is_set = self.is_clear and len(self.columns) > 1
        return [column for column, level in self.read().items() if level != 0.5] if is_set else []

    @property
    def rises(self) -> bool:
        """Whether the first rows bear out that the lowest level is below the highest."""
        return not self.is_clear or rise_together(*self.ends)

    def encloses(self, column: Column) -> bool:
        """Tell whether a column of the same file could be this forecast's point."""
        if not self.bounds or column.parts:
            return False
        return column is self.point or rise_together(self.ends[0], column, self.ends[1])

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
    def ends(self) -> tuple[Column, Column]:
        """The columns of the lowest and the highest level."""
        columns = list(self.read())
        return columns[0], columns[-1]

    def read(self) -> dict[Column, float]:
        """Return every column's level, in rising order."""
        shares = _shares(list(self.numbered.values()))
        if shares is None:
            raise Fault.UNCLEAR_COLUMN(
                f"{listed(column.title for column in self.numbered)} could mean several levels.",
                "Name the columns with --pred, and each one's level, as in --levels 0.25,0.5,0.75.",
                Place(self.columns[0].file),
            )
        levels = self.levels | dict(zip(self.numbered, shares, strict=True))
        if self.point and 0.5 not in levels.values():
            levels[self.point] = 0.5
        levels = {column: float(as_meant(level)) for column, level in levels.items()}
        return dict(sorted(levels.items(), key=lambda pair: pair[1]))


def _numbers(columns: Sequence[Column]) -> Floats:
    return np.concatenate([np.empty(0), *(c.numbers[np.isfinite(c.numbers)] for c in columns)])


def _shares(numbers: Sequence[str]) -> list[float] | None:
    """Read the numbers in names such as `q90` as levels, or return None if they are ambiguous.

    `q1` may be a quartile, a decile or a percentile, except beside the likes of `q95`. So may
    `q05` be 0.5 without its point.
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


def level_sets(columns: Sequence[Column]) -> dict[str, LevelSet]:
    """Group the columns whose names give a level by their prefix, which names the model."""
    found: dict[str, LevelSet] = {}
    plain = {c.name: c for c in columns if not c.parts and (c.is_numeric or not c.present)}
    intervals = list(_intervals(plain))
    for prefix, levels in intervals:
        found.setdefault(prefix, LevelSet()).levels |= levels
    taken = {column for _, levels in intervals for column in levels}
    for name, column in plain.items():
        side, level = _SIDE.fullmatch(name), _LEVEL.fullmatch(name)
        pair = _TUPLE.fullmatch(name)
        if pair:
            share = float(pair["share"])
            if pair["end"]:
                share = _end(str(100 * share), is_lower=pair["end"] == "lower")
            found.setdefault(pair["prefix"].strip("'\""), LevelSet()).levels[column] = share
        elif side:
            forecast = found.setdefault(side[1], LevelSet())
            forecast.point = plain.get(side[1])
            forecast.levels[column] = _end(side[3], is_lower=side[2] == "lo")
        elif level and column not in taken:
            forecast = found.setdefault(level["prefix"], LevelSet(is_marked=not level["prefix"]))
            forecast.add(column, level)
    for prefix, ends in _bare_ends(plain):  # these have no levels, so they share no set
        found[prefix] = LevelSet(dict.fromkeys(ends, math.nan))
    return {name: each for name, each in found.items() if _could_be_quantiles(each)}


def _intervals(plain: Mapping[str, Column]) -> Iterator[tuple[str, dict[Column, float]]]:
    """Yield the prefix and the levels of each pair of ends that are named with one width."""
    pairs: defaultdict[tuple[str, str], dict[Column, float]] = defaultdict(dict)
    for name, column in plain.items():
        end, width = _END.fullmatch(usual_form(name)), _WIDTH.fullmatch(name)
        named = None if _SIDE.fullmatch(name) else _END_AND_WIDTH.fullmatch(name)
        if named:
            level = _end(named["width"], is_lower=bool(named["lower"]))
            pairs[named["prefix"], named["width"]][column] = level
        elif end and width:
            pairs[width[1], width[2]][column] = _end(width[2], is_lower=bool(end["lower"]))
    for (prefix, _), levels in pairs.items():
        if len(set(levels.values())) == len(levels) == 2:
            yield prefix, levels


def _bare_ends(plain: Mapping[str, Column]) -> Iterator[tuple[str, tuple[Column, Column]]]:
    """Yield the prefix and both ends of each interval whose names give no width."""
    pairs: defaultdict[str, dict[bool, Column]] = defaultdict(dict)  # by whether it is the lower
    for name, column in plain.items():
        end = _END.fullmatch(usual_form(name))
        if end and not _WIDTH.fullmatch(name):
            pairs[end["prefix"]][bool(end["lower"])] = column
    return ((prefix, (pair[True], pair[False])) for prefix, pair in pairs.items() if len(pair) == 2)


def _end(percent: str, is_lower: bool) -> float:
    return round(0.5 + float(percent) / (-200 if is_lower else 200), 12)


def _could_be_quantiles(forecast: LevelSet) -> bool:
    """Rule out a lone median, names such as `v1.0` and `sales_150%`, and penalties that cross."""
    if [column.name.lower().endswith("median") for column in forecast.columns] == [True]:
        return False
    levels = forecast.levels.values()
    if not forecast.numbered and all(level <= 0 or level >= 1 for level in levels):
        return False
    return forecast.is_marked or forecast.rises
