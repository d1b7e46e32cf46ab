"""pandas Series whose indexes hold the same values in another order are aligned on them."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from losscli.core.errors import Fault, Note


def aligned(sources: Mapping[str, Any], by_order: bool, notes: list[Note]) -> Mapping[str, Any]:
    """Put every Series, in a dict too, in the order of the first."""
    nested = [
        dict(source) if isinstance(source, Mapping) else {0: source} for source in sources.values()
    ]
    columns = [column for own in nested for column in own.values()]
    series = [column for column in columns if isinstance(column, pd.Series)]
    others = [each for each in series[1:] if not (by_order or each.index.equals(series[0].index))]
    is_in_dict = any(isinstance(source, Mapping) for source in sources.values())
    permuted = [each for each in others if _is_permutation(series[0], each)]
    if is_in_dict and len(permuted) < len(others):
        notes.append(
            Note("index-differs", "Series were paired by position, though their indexes differ.")
        )
    if not permuted or (len(series) < len(columns) and not is_in_dict):
        return sources  # pairing checks the indexes of whole tables
    if len(series) < len(columns) or any(_is_renumbered(series[0], each) for each in permuted):
        raise Fault.UNPAIRED(
            "an index holds the same values in another order, but the rows may pair by position.",
            "Align them with reindex, or pair them by position with by_order=True.",
        )
    notes.append(Note("index-aligned", "Series were aligned on their index."))

    def in_order(source: Any) -> Any:
        if isinstance(source, Mapping):
            return {key: in_order(column) for key, column in source.items()}
        return source.reindex(series[0].index) if any(source is x for x in permuted) else source

    return {name: in_order(source) for name, source in sources.items()}


def _is_permutation(first: "pd.Series[Any]", other: "pd.Series[Any]") -> bool:
    is_unique = first.index.is_unique and other.index.is_unique
    return is_unique and len(first) == len(other) and bool(first.index.isin(other.index).all())


def _is_renumbered(first: "pd.Series[Any]", other: "pd.Series[Any]") -> bool:
    """Spot `Series(model.predict(shuffled))`, whose fresh index 0, 1, 2... identifies nothing."""
    if not any(each.index.equals(pd.RangeIndex(len(each))) for each in (first, other)):
        return False
    pair = first.reset_index(drop=True), other.reset_index(drop=True)
    by_index = other.reindex(first.index).reset_index(drop=True)
    if all(pd.api.types.is_numeric_dtype(each) for each in pair):
        a, b, c = (each.astype(float) for each in (*pair, by_index))
        return bool((a - b).abs().sum() < (a - c).abs().sum())
    return bool(
        (pair[0].astype(str) == pair[1].astype(str)).sum()
        > (pair[0].astype(str) == by_index.astype(str)).sum()
    )
