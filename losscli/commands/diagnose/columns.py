"""Which columns are searched for weak slices, and what is held of their cells."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple, Self

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault, InputError, Place
from losscli.core.inputs import Floats, Inputs, Integers, Mask
from losscli.core.names import IDS, MISSING, is_id_name, usual_form
from losscli.losses.decisions import ZeroOne
from losscli.losses.distributions import Classes
from losscli.roles.words import METRICS, name_of
from losscli.rows.filters import condition_of
from losscli.scoring.plan import Plan
from losscli.stats.agreement import concordance, correlation, ranks
from losscli.tables.cells import numbers_in
from losscli.tables.head import Column, Head
from losscli.tables.selection import Names, select_among
from losscli.tables.times import DAY, Times
from losscli.tasks.quantiles.levels import forecasts_among

_OUTCOMES = METRICS | {"loss"}
_AGREEMENT = 0.9
_RANK_AGREEMENT = 0.99
_COMPARED_ROWS, _RANKED_ROWS = 10_000, 2_000


class Scale(Enum):
    CATEGORIES = auto()
    NUMBERS = auto()
    DAYS = auto()


class Cells(NamedTuple):
    """One batch of a column: its texts, or its numbers with NaN for what is missing."""

    values: Texts | Floats
    is_readable: bool = True


class FeatureColumn(NamedTuple):
    column: Column
    scale: Scale

    @classmethod
    def of(cls, column: Column) -> Self:
        first = arrays.from_strings(column.present)
        if column.holds_dates and not np.isnan(Times(first, column).wall_clock).any():
            return cls(column, Scale.DAYS)
        is_name = is_id_name(column.name) or "".join(column.present[:1]).isalpha()  # or True
        if not column.present or is_name or np.isnan(numbers_in(first, column)).any():
            return cls(column, Scale.CATEGORIES)
        return cls(column, Scale.NUMBERS)

    def cells(self, texts: Texts) -> Cells:
        if self.scale is Scale.CATEGORIES:
            return Cells(texts)
        is_present = ~are_missing(texts)
        present = texts if is_present.all() else texts.filter(arrays.from_numpy(is_present))
        values = np.full(len(texts), np.nan)
        if len(present):
            values[is_present] = self._numbers(present)
        return Cells(values, not np.isnan(values[is_present]).any())

    def _numbers(self, texts: Texts) -> Floats:
        if self.scale is Scale.NUMBERS:
            return numbers_in(texts, self.column)
        codes, distinct = arrays.encode(texts)
        return np.asarray(np.floor(Times(distinct, self.column).wall_clock / DAY)[codes])


def are_missing(texts: Texts) -> Mask:
    return arrays.to_numpy(pc.is_in(pc.ascii_lower(texts), arrays.from_strings([*MISSING])))


def feature_columns(plan: Plan, asked: Names | None) -> tuple[list[FeatureColumn], list[str]]:
    """Return the columns to search, and the names of those that only --features would add."""
    heads = list(dict.fromkeys([plan.heads[plan.target_file], *plan.heads]))  # as --where looks
    taken = dict(_roles(plan))
    if asked is None:
        spare = (c for head in heads for c in (*head.data, *head.folders) if c not in taken)
        forecasts = (each for head in heads for each in forecasts_among(head.data).values())
        bounds = {c for each in forecasts if len(each.columns) > 1 for c in each.columns}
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
    """A name such as `store_id` that repeats identifies no row, and is a category."""
    ids = plan.unique.columns if plan.unique else ()
    yield from ((column, "the id") for own in ids for column in own)
    for field in plan.main.fields:
        role = "the target" if field == plan.main.targets else "a prediction"
        yield from ((column, role) for column in field.columns)


def _describes_rows(column: Column) -> bool:
    """Another model's prediction, or a row's error, would find where the loss is by definition."""
    name = name_of(column.name)
    is_score = name.says_logit or (name.says_score and column.is_probability)
    is_outcome = name.says_prediction or name.says_target or name.words & _OUTCOMES
    is_key = is_id_name(column.name) or (column.position == 0 and not column.has_fractions)
    is_ordered = column.holds_dates or (column.is_numeric and not is_key)
    is_unique = column.present and len(set(column.present)) == len(column.cells)
    return not (is_score or is_outcome or name.names_a_model or (is_unique and not is_ordered))


def _can_filter(column: Column, heads: Sequence[Head]) -> bool:
    """Tell whether --where would take this name for this column, and not for a namesake."""
    with suppress(InputError):
        condition = condition_of(f"{column.option}=", heads)
        is_plain = column.option.isprintable() and not column.is_unread
        return is_plain and condition.column is column and condition.operator == "="
    return False


def is_prediction(values: Floats, inputs: Inputs) -> bool:
    """Tell numbers that are so close to the targets or the predictions as to be a model's."""
    rows = np.flatnonzero(np.isfinite(values))
    rows = rows[:: len(rows) // _COMPARED_ROWS + 1]
    sides = (side for side in (inputs.predictions, inputs.targets) if side.size == len(values))
    return len(rows) > 1 and any(
        concordance(values[rows], side.ravel()[rows].astype(float)) > _AGREEMENT for side in sides
    )


def follows_outcome(values: Floats, inputs: Inputs, losses: Floats) -> bool:
    """Tell numbers that are the prediction, the target, the error or the loss on another scale."""
    rows = np.flatnonzero(np.isfinite(values))
    rows = rows[:: len(rows) // _RANKED_ROWS + 1]
    both = (side for side in (inputs.predictions, inputs.targets) if side.size == len(values))
    sides = [side[rows].ravel().astype(float) for side in both]
    if len(sides) == 2:
        sides += [residuals := sides[0] - sides[1], np.abs(residuals)]
    own = ranks(values[rows])
    return any(
        abs(correlation(own, ranks(side))) > _RANK_AGREEMENT for side in (losses[rows], *sides)
    )


def repeats_classes(codes: Integers, inputs: Inputs) -> bool:
    """Tell categories that are the true or the predicted classes under other names."""
    rows = np.arange(0, len(codes), len(codes) // _COMPARED_ROWS + 1)
    own, sample = codes[rows].astype(np.intp), inputs.take(rows)

    def is_one_to_one(classes: Integers) -> bool:
        pairs = own * len(inputs.names) + classes
        return len({len(np.unique(each)) for each in (own, classes, pairs)}) == 1

    return is_one_to_one(Classes.of(sample).index) or is_one_to_one(ZeroOne().predicted(sample))
