"""Which columns are searched for weak slices, and what is held of their cells."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple, Self

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault, InputError, Place
from losscli.core.inputs import Floats, Mask
from losscli.core.names import IDS, MISSING, is_id_name, usual_form
from losscli.roles.words import METRICS, TIMES, name_of
from losscli.rows.filters import condition_of
from losscli.scoring.plan import Plan
from losscli.tables.cells import numbers_in
from losscli.tables.head import Column, Head
from losscli.tables.selection import Names, select_among
from losscli.tables.times import DAY, Times
from losscli.tasks.forecasts import Forecast
from losscli.tasks.matching import forecasts_in

_OUTCOMES = METRICS | {"loss"}
_MOSTLY_DISTINCT = 0.9  # of the rows, for an id that is no category
_CODES = frozenset({"code", "id", "idx", "key", "postcode", "sku", "uid", "zip", "zipcode"})
_UNITS = frozenset({
    "account", "case", "client", "customer", "fold", "item", "order", "patient", "product",
    "record", "row", "sample", "serial", "session", "site", "store", "subject", "user",
})  # fmt: skip
_MANY_REPEATS = 5


class Values(Enum):
    CATEGORIES = auto()
    NUMBERS = auto()
    DAYS = auto()


class FeatureCells(NamedTuple):
    """One batch of a column: its texts, or its numbers with NaN for what is missing."""

    values: Texts | Floats
    is_readable: bool = True


class FeatureColumn(NamedTuple):
    column: Column
    holds: Values

    @classmethod
    def of(cls, column: Column) -> Self:
        first = arrays.from_strings(column.present)
        if column.holds_dates and not np.isnan(Times(first, column).wall_clock).any():
            return cls(column, Values.DAYS)
        is_name = _is_code(column) or "".join(column.present[:1]).isalpha()  # or True
        if not column.present or is_name or np.isnan(numbers_in(first, column)).any():
            return cls(column, Values.CATEGORIES)
        return cls(column, Values.NUMBERS)

    def cells(self, texts: Texts) -> FeatureCells:
        if self.holds is Values.CATEGORIES:
            return FeatureCells(texts)
        is_present = ~are_missing(texts)
        present = texts if is_present.all() else texts.filter(arrays.from_numpy(is_present))
        values = np.full(len(texts), np.nan)
        if len(present):
            values[is_present] = self._numbers(present)
        return FeatureCells(values, not np.isnan(values[is_present]).any())

    def _numbers(self, texts: Texts) -> Floats:
        if self.holds is Values.NUMBERS:
            return numbers_in(texts, self.column)
        codes, distinct = arrays.encode(texts)
        return np.asarray(np.floor(Times(distinct, self.column).wall_clock / DAY)[codes])


def are_missing(texts: Texts) -> Mask:
    return arrays.to_numpy(pc.is_in(pc.ascii_lower(texts), arrays.from_strings([*MISSING])))


def feature_columns(plan: Plan, asked: Names | None) -> tuple[list[FeatureColumn], list[str]]:
    """Return the columns to search, and the names of those that only --features would add."""
    heads = list(dict.fromkeys([plan.target_head, plan.heads[0]]))  # as --where looks
    taken = dict(_roles(plan))
    # The old model may be in these very files, which it has opened anew.
    olds = (task.predictions.columns for (model, _), task in plan.tasks.items() if model)
    names = {column.name for columns in olds for column in columns}
    namesakes = (c for head in heads for c in head.data if c.name in names)
    taken = dict.fromkeys(namesakes, "a prediction") | taken
    if asked is None:
        spare = (c for head in heads for c in (*head.data, *head.folders) if c not in taken)
        forecasts = (each for head in heads for each in forecasts_in(head.data, ()))
        bounds = {c for each in forecasts if _is_models(each, plan) for c in each.columns}
        named = (c for c in spare if c.name and usual_form(c.name) not in IDS)
        columns = [c for c in named if c not in (plan.weight, *bounds) and _can_filter(c, heads)]
        searched = list(filter(_describes_rows, columns))
        skipped = [column.option for column in columns if column not in searched]
        return list(map(FeatureColumn.of, searched)), skipped
    for column in (chosen := select_among(heads, asked, "--features")):
        if column in taken or not _can_filter(column, heads):
            why = f"is {taken[column]}" if column in taken else "is not one that --where can take"
            problem = f"--features names {column.title}, which {why}."
            hint = "For the loss by any column's values, use --by."
            raise Fault.BAD_OPTION(problem, hint, Place(column.file))
    return list(map(FeatureColumn.of, chosen)), []


def _roles(plan: Plan) -> Iterator[tuple[Column, str]]:
    """Yield the columns that have a role. One such as `store_id` that repeats is a category."""
    matching, own = plan.matching, plan.matching.shown_id
    distinct = set(zip(*(column.cells for column in own), strict=True))
    if matching.unique:
        yield from ((column, "the id") for column in matching.id_columns)
    elif plan.options.id or len(distinct) > _MOSTLY_DISTINCT * plan.heads[0].rows:
        yield from ((column, "the id") for column in own)
    targets = plan.main.targets.columns if plan.main.targets else ()
    for column in (c for task in plan.distinct_tasks.values() for c in task.spoken_for):
        yield column, "the target" if column in targets else "a prediction"


def _is_models(forecast: Forecast, plan: Plan) -> bool:
    """Tell a model's own uncertainty from features such as `age_mean` and `age_std`."""
    is_read = not set(forecast.columns).isdisjoint(plan.main.predictions.columns)
    return len(forecast.columns) > 1 and (forecast.ends is not None or is_read)


def _describes_rows(column: Column) -> bool:
    """Tell a feature from another prediction or an error, whose slices are weak by definition."""
    name = name_of(column.name)
    is_score = name.says_logit or (name.says_score and column.is_probability)
    is_outcome = name.says_prediction or name.says_target or name.words & _OUTCOMES
    is_key = _is_code(column) or (column.position == 0 and not column.has_fractions)
    is_ordered = column.holds_dates or (column.is_numeric and not is_key)
    is_unique = column.present and len(set(column.present)) == len(column.cells)
    return not (is_score or is_outcome or name.names_a_model or (is_unique and not is_ordered))


def _is_code(column: Column) -> bool:
    """Tell numbers that name things from those that measure them: only those have ranges."""
    if is_id_name(column.name):
        return True
    if not column.is_numeric or column.has_fractions or not column.present:
        return False
    words = name_of(column.name).words
    if words & _CODES or (words and words - {"no", "nr", "number"} <= _UNITS):
        return True
    # Whole measurements repeat by chance, about this many times.
    values = np.unique(column.numbers[~np.isnan(column.numbers)])
    repeats = len(values) ** 2 / (2 * np.ptp(values) + 2)
    is_distinct = len(values) == len(column.present)
    return bool(is_distinct and repeats > _MANY_REPEATS and words.isdisjoint(TIMES | {"step"}))


def _can_filter(column: Column, heads: Sequence[Head]) -> bool:
    """Tell whether --where would take this name for this column, and not for a namesake."""
    with suppress(InputError):
        condition = condition_of(f"{column.option}=", heads)
        is_plain = column.option.isprintable() and not column.is_unread
        return is_plain and condition.column is column and condition.operator == "="
    return False
