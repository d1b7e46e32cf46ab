"""Columns that are neither target nor prediction, and the arithmetic that error columns reveal."""

from collections.abc import Iterator, Sequence
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from losscli.infer.claims import Claim, Strength
from losscli.infer.evidence import Evidence, Relation
from losscli.infer.words import ASIDES, BOUNDS, FOLDS, METRICS, name_of
from losscli.tables.head import Column

_MOST_SEARCHED = 30  # columns that may be an error without being called one


class Residual(NamedTuple):
    """`error` is the difference of the other two, or its size, or its square."""

    error: Column
    known: Column
    other: Column

    @property
    def claim(self) -> Claim:
        """A difference that is not called an error may be between other things, and proves less."""
        strength = Strength.CONTENT if is_bookkeeping(self.error) else Strength.LEFTOVER
        why = f"{self.error.option} is its difference from {self.known.option}"
        return Claim([self.other], strength, why)


def is_bookkeeping(column: Column) -> bool:
    """Recognise a fold or a per-row metric by name. `pred_fold2` and `correct_answer` are none."""
    name = name_of(column.name)
    is_fold = bool(name.words & FOLDS) and not column.has_fractions and not name.says_prediction
    is_answer = name.words & METRICS == {"correct"} and name.words & {"answer", "class", "label"}
    return is_fold or (bool(name.words & METRICS) and not is_answer)


def residuals(
    evidence: Evidence, known: Sequence[Column], others: Sequence[Column]
) -> Iterator[Residual]:
    """Find the columns that are the error between one of `known` and one of `others`."""
    plain = [] if evidence.has_classes else [c for c in evidence.predictions.numeric if not c.parts]
    errors = [c for c in plain if len(plain) <= _MOST_SEARCHED or is_bookkeeping(c)]
    others = [c for c in others if c.is_numeric and not c.parts and not is_bookkeeping(c)]
    for first, error in product(known[:_MOST_SEARCHED], errors[:_MOST_SEARCHED]):
        rest = [column for column in others if column not in (first, error)]
        if error in known or first.parts or not rest:
            continue
        e, a = np.abs(error.numbers), evidence.alignment.beside(error, [first])
        b = evidence.alignment.beside(error, rest)
        gaps, slack = np.abs(a - b), 0.01 * np.nansum(e) / len(e) + 0.002 * e  # for rounding
        fits = [~(np.abs(size - e) > slack).any(axis=0) for size in (gaps, gaps**2)]
        is_shown = (np.isfinite(gaps + e).sum(axis=0) > 2) & (len(np.unique(e[e > 0])) > 1)
        # In a = b + c, either of b and c is a difference. The error is the smaller one.
        is_error = is_bookkeeping(error) | (np.nansum(gaps - np.abs(b), axis=0) < 0)
        found = compress(rest, np.any(fits, axis=0) & is_shown & is_error)
        yield from (Residual(error, first, other) for other in found)


def is_vetoed(
    column: Column, opposite: Sequence[Column], errors: Sequence[Residual], evidence: Evidence
) -> bool:
    """Tell whether a column is plainly something else than the partner of those `opposite`."""
    # `pred_high` may well predict `high`.
    words = name_of(column.name).words.difference(*(name_of(c.name).words for c in opposite))
    relations = (evidence.alignment.relation(column, other) for other in opposite[:3])
    return (
        (is_bookkeeping(column) and bool(words & (FOLDS | METRICS)))
        or bool(words & (BOUNDS | ASIDES))
        or any(column is each.error for each in errors)
        or (len(column.present) > 2 and (len(column.classes) == 1 or Relation.SAME in relations))
        or (len(column.present) > 3 and column.counts_rows)
    )
