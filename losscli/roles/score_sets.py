"""Sets of columns that may be one model's scores, a column a class."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from losscli.core.inputs import Floats, Mask
from losscli.core.names import PREDICTIONS, label_key, usual_form
from losscli.roles.affixes import Affix, revealing, splits
from losscli.tables.block import Field
from losscli.tables.head import Column

SUM_TOLERANCE = 0.02 + 1e-9  # text rounds probabilities, often to two places
ROUNDING = 1e-6  # by which arithmetic in float32 may take a probability past 0 or 1
_MOST_SEARCHED = 2000


def is_distribution(rows: Floats) -> Mask:
    """Tell which rows are probabilities that sum to 1."""
    inside = (rows.min(axis=1) >= -ROUNDING) & (rows.max(axis=1) <= 1 + ROUNDING)
    fits: Mask = inside & (np.abs(rows.sum(axis=1) - 1) <= SUM_TOLERANCE)
    return fits


def complete_rows(columns: Sequence[Column]) -> Floats:
    """Return the first rows of some columns, less those that lack a number."""
    sample = Field.numbers(*columns).sample
    complete: Floats = sample[~np.isnan(sample).any(axis=1)]
    return complete


def sum_to_one(columns: Sequence[Column]) -> bool:
    """Tell whether most of the first rows are probabilities of classes."""
    rows = complete_rows(columns)
    return rows.shape[1] > 1 and bool(2 * is_distribution(rows).sum() > len(rows))


def are_surely_logits(columns: Sequence[Column]) -> bool:
    """Tell logits from log-probabilities and from a regression, which leaves 0 to 1 by little."""
    rows = complete_rows(columns)
    return bool(len(rows) and rows.min() < -1 and rows.max() > 0)


def distributions(columns: Sequence[Column]) -> Iterator[tuple[Column, ...]]:
    """Yield each run of probabilities that sum to 1, passing over other columns among them."""
    shares = [c for c in columns if c.has_fractions and c.is_probability and not c.parts]
    if not 1 < len(shares) <= _MOST_SEARCHED:
        return
    sample, start = complete_rows(shares), 0
    while len(sample) and start < len(shares) - 1:
        misses = np.abs(sample[:, start:].cumsum(axis=1) - 1).mean(axis=0)
        # Rounding may hide the last few classes, so a sum that is about as good has them too.
        end = start + 1 + int(np.flatnonzero(misses <= 2 * misses.min() + 1e-6)[-1])
        is_run = end > start + 1 and misses.min() < SUM_TOLERANCE / 2
        if is_run and not _borders_zeros(shares[start:end], columns):
            yield tuple(shares[start:end])
        start = end if is_run else start + 1


def _borders_zeros(run: Sequence[Column], columns: Sequence[Column]) -> bool:
    """Tell whether a run touches a column of zeros, which may be a class never predicted."""
    near = (c for c in columns if run[0].position - 1 <= c.position <= run[-1].position + 1)
    return any(column.classes == {"0"} for column in near)


def families(
    columns: Sequence[Column], labels: Collection[str]
) -> Iterator[tuple[Affix, list[Column]]]:
    """Yield the columns that labels name: as they are, or with all that share their affix."""
    keys = {label_key(label) for label in labels}
    fractional = [column for column in columns if column.has_fractions]
    plain = [column for column in columns if column.name and label_key(column.name) in keys]
    others = [column.name for column in fractional or columns if label_key(column.name) not in keys]
    if plain:
        yield Affix(), plain
    for affix in revealing(others, labels):
        # `p0` and `p1`, but not `price` or `pred_class`. A spoilt one stays, to be reported.
        members = [
            column
            for column in columns
            if affix.fits(column.name)
            and (label_key(affix.stem(column.name)) in keys or _is_member(column, affix))
        ]
        if sum(label_key(affix.stem(column.name)) in keys for column in members) >= len(plain):
            yield affix, members


def _is_member(column: Column, affix: Affix) -> bool:
    is_cut_there = any(affix == each for each, _ in splits(column.name))
    return column.is_numeric and is_cut_there and usual_form(column.name) not in PREDICTIONS
