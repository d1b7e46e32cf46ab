"""pandas Series whose indexes hold the same values in another order are aligned on them."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from losscli.core.errors import Fault
from losscli.core.given import GivenColumn
from losscli.core.names import is_id_name
from losscli.core.notes import Note, Remark

_HOW = "Align them with reindex, or pair them by position with by_order=True."


def aligned(sources: Mapping[str, Any], by_order: bool, notes: list[Note]) -> Mapping[str, Any]:
    """Put every Series, in a dict too, in the order of the first."""
    dicts = {name: each for name, each in sources.items() if isinstance(each, Mapping)}
    if len(sources) > 1 and any(is_id_name(str(key)) for each in dicts.values() for key in each):
        return {
            name: aligned({name: each}, by_order, notes)[name] for name, each in sources.items()
        }
    columns = [
        c for name, each in sources.items() for c in (each.values() if name in dicts else [each])
    ]
    indexed = [column for column in columns if isinstance(column, pd.Series | pd.DataFrame)]
    others = [x for x in indexed[1:] if not (by_order or x.index.equals(indexed[0].index))]
    permuted = [each for each in others if _is_permutation(indexed[0].index, each.index)]
    kept = [x for x in (*indexed[:1], *others) if not any(x is each for each in permuted)]
    labelled = [each.index for each in kept if not _is_fresh(each.index)]
    if dicts and any(not index.equals(labelled[0]) for index in labelled):
        raise Fault.UNPAIRED("the indexes differ, so the rows may not belong together.", _HOW)
    are_series = all(isinstance(column, pd.Series) for column in columns)
    if not permuted or not (are_series or dicts):
        return sources  # pairing checks the indexes of whole tables
    if not are_series or any(_is_renumbered(indexed[0], each) for each in permuted):
        raise Fault.UNPAIRED(
            "an index holds the same values in another order, but the rows may pair by position.",
            _HOW,
        )
    notes.append(Remark.INDEX_ALIGNED("Series were aligned on their index."))

    def in_order(source: Any) -> Any:
        if isinstance(source, Mapping):
            return {key: in_order(column) for key, column in source.items()}
        return source.reindex(indexed[0].index) if any(source is x for x in permuted) else source

    return {name: in_order(source) for name, source in sources.items()}


def require_in_step(column: GivenColumn, targets: Any, as_aligned: Any) -> None:
    """Refuse an option's array where pandas' indexes show that it may be in another order."""
    before, after = _indexes(targets), _indexes(as_aligned)
    if not all(old.equals(new) for old, new in zip(before, after, strict=True)):
        raise Fault.UNPAIRED(
            f"the Series are in different orders, so the {column} cannot follow them all.", _HOW
        )
    for own, index in product(_indexes(column.values), before):
        are_labelled = not (_is_fresh(own) or _is_fresh(index))
        if not own.equals(index) and (are_labelled or _is_permutation(index, own)):
            raise Fault.UNPAIRED(
                f"the {column} has another index than the targets.",
                "Align it with reindex or, if it is in the targets' order, use to_numpy().",
            )


def _indexes(source: Any) -> list[Any]:
    columns = source.values() if isinstance(source, Mapping) else [source]
    return [each.index for each in columns if isinstance(each, pd.Series | pd.DataFrame)]


def _is_fresh(index: Any) -> bool:
    """Tell whether an index merely counts the rows, from 0 or from 1."""
    return any(index.equals(pd.RangeIndex(start, start + len(index))) for start in (0, 1))


def _is_permutation(first: Any, other: Any) -> bool:
    is_unique = first.is_unique and other.is_unique
    return bool(is_unique and len(first) == len(other) and first.isin(other).all())


def _is_renumbered(first: Any, other: Any) -> bool:
    """Spot `Series(model.predict(shuffled))`, whose fresh index 0, 1, 2... identifies nothing."""
    counter = pd.RangeIndex(len(first))
    fresh = [x for x in (first, other) if x.index.name is None and x.index.equals(counter)]
    numeric = [each for each in (first, other) if pd.api.types.is_numeric_dtype(each)]
    if not fresh or len(numeric) == 1:  # scores cannot be held against labels here
        return bool(fresh) and fresh[0] is numeric[0]
    kind = float if numeric else str
    a, *ways = (each.astype(kind).to_numpy() for each in (first, other, other.reindex(first.index)))
    by_position, by_index = (np.nansum(abs(a - b) if numeric else a != b) for b in ways)
    return bool(by_position < by_index)
