"""The conditions to try on a column, each spelt so that --where selects exactly its rows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from losscli.commands.diagnose.columns import FeatureColumn, Values, are_missing
from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.inputs import Floats
from losscli.losses.base import spelled
from losscli.stats import cuts
from losscli.stats.judges import FEWEST_ROWS
from losscli.stats.order import largest
from losscli.stats.subgroups import Feature
from losscli.tables.head import DATE, Column
from losscli.tables.values import number_of

_MOST_CATEGORIES = 100
_SORTED_ROWS = 50_000
_LARGEST_EXACT = 2**53  # beyond it, --where refuses to compare
_MISSING_SHARE = 0.1
_PLAIN = re.compile(r"\w[\w .+/-]*")


class Conditions(NamedTuple):
    feature: Feature
    texts: Sequence[tuple[str, ...]]  # of each condition; a range with two ends takes two


def of_categories(column: Column, texts: Texts) -> Conditions:
    """Each common category is a bin, as is all that is missing. The last bin has the others."""
    codes, distinct = arrays.encode(texts)
    counts, is_missing = np.bincount(codes), are_missing(distinct)
    common = largest(np.where(is_missing, 0.0, counts), _MOST_CATEGORIES)
    common = common[(counts[common] >= FEWEST_ROWS) & ~is_missing[common]]
    values = {_as_value(arrays.text_at(distinct, i), distinct): [i] for i in common.tolist()}
    values |= {"": np.flatnonzero(is_missing).tolist()} if is_missing.any() else {}
    spelt = sorted(value for value in values if value is not None)
    bins = np.full(len(distinct), len(spelt), np.uint8)
    for position, value in enumerate(spelt):
        bins[values[value]] = position
    members, shares = np.eye(len(spelt), len(spelt) + 1, dtype=bool), np.ones(len(spelt))
    feature = Feature(bins[codes], members, shares / len(spelt))
    return Conditions(feature, [(f"{column.option}={value}",) for value in spelt])


def _as_value(text: str, every: Texts) -> str | None:
    """Quote what --where would split or read as a number. None if it would match other cells."""
    if DATE.match(text) or not text.isprintable():
        return None
    if _PLAIN.fullmatch(text) and number_of(text) is None:
        return text
    quoted = next((f"{mark}{text}{mark}" for mark in "\"'" if mark not in text), None)
    return quoted if quoted and every.index(arrays.text_scalar(quoted)).as_py() < 0 else None


def of_ranges(source: FeatureColumn, values: Floats) -> Conditions:
    """Each range between two limits is a bin. The last bin has what is missing."""
    column, is_day = source.column, source.holds is Values.DAYS
    usable = values[np.abs(values) < _LARGEST_EXACT]
    sample = np.sort(usable[:: len(usable) // _SORTED_ROWS + 1]) + 0.0
    distinct, is_missing = np.unique(sample), np.isnan(values)
    if len(distinct) <= cuts.MOST_BINS:
        limits = distinct[1:].tolist()
    else:
        limits = cuts.round_cuts(sample, cuts.roundest_day if is_day else cuts.roundest_number)
    bins = len(limits) + 1
    is_discrete = bins == len(distinct) and (np.isin(values, distinct) | is_missing).all()

    def condition(operator: str, limit: float) -> str:
        value = np.datetime64(int(limit), "D") if is_day else spelled(limit)
        return f"{column.option}{operator}{value}"

    def texts_of(start: int, stop: int) -> tuple[str, ...]:
        if is_discrete and stop == start + 1:
            return (condition("=", distinct[start]),)
        lower = [condition(">=", limits[start - 1])] if start else []
        return (*lower, *([condition("<", limits[stop - 1])] if stop < bins else []))

    stored = np.float32 if column.type == pa.float32() else np.float64  # as --where compares
    codes = np.array(limits, stored).searchsorted(values.astype(stored, copy=False), "right")
    codes[is_missing] = bins
    runs, shares = cuts.ranges(bins)
    texts = [texts_of(*run) for run in runs]
    if is_missing.any():
        runs, texts = [*runs, (bins, bins + 1)], [*texts, (f"{column.option}=",)]
        shares = np.append(shares * (1 - _MISSING_SHARE), _MISSING_SHARE)
    feature = Feature(codes.astype(np.uint8), cuts.members_of(runs, bins + 1), shares)
    return Conditions(feature, texts)
