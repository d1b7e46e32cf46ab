"""Columns that are neither target nor prediction, and the arithmetic that error columns reveal."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from losscli.roles.claims import Claim, Strength, Veto
from losscli.roles.evidence import FEW_ROWS, Evidence, Fit, Relation
from losscli.roles.words import ASIDES, BOUNDS, FAINT_METRICS, FOLDS, METRICS, name_of
from losscli.tables.head import Column

_MOST_SEARCHED = 30  # columns that may be an error without being called one


class Residual(NamedTuple):
    """`error` is the difference of the other two, or its size, or its square."""

    error: Column
    known: Column
    other: Column

    def claims(self) -> Iterator[Claim]:
        """A difference that is not called an error may be one between other things."""
        why = f"{self.error.option} is its difference from {self.known.option}"
        words = name_of(self.error.name).words
        if words & METRICS:
            yield Claim([self.other], Strength.WORD, why)
        elif not words & FAINT_METRICS or words <= {*FAINT_METRICS, "abs", "absolute"}:
            yield from [Claim([self.other], Strength.SUSPECTED, why)] * 2  # to be offered first


def is_bookkeeping(column: Column) -> bool:
    """Recognise a fold or a per-row metric by its name. `correct_answer` is none."""
    name = name_of(column.name)
    if name.words & FOLDS and not column.has_fractions and not name.says_prediction:
        return True
    is_answer = "correct" in name.words and ("answer" in name.words or len(column.classes) > 2)
    return bool(name.words & (METRICS | FAINT_METRICS)) and not (is_answer or name.says_target)


def residuals(
    evidence: Evidence, known: Sequence[Column], others: Sequence[Column]
) -> Iterator[Residual]:
    """Find the columns that are the error between one of `known` and one of `others`."""
    plain = [] if evidence.has_classes else [c for c in evidence.predictions.numeric if not c.parts]
    errors = [c for c in plain if len(plain) <= _MOST_SEARCHED or is_bookkeeping(c)]
    others = [c for c in others if c.is_numeric and not c.parts]
    others = [column for column in others if not name_of(column.name).words & METRICS]
    for first, error in product(known[:_MOST_SEARCHED], errors[:_MOST_SEARCHED]):
        rest = [column for column in others if column not in (first, error)]
        if error in known or first.parts or not rest:
            continue
        e, a = np.abs(error.numbers), evidence.alignment.beside(error, [first])
        b = evidence.alignment.beside(error, rest)
        gaps, slack = np.abs(a - b), 0.01 * np.nansum(e) / len(e) + 0.002 * e  # for rounding
        fits = [~(np.abs(size - e) > slack).any(axis=0) for size in (gaps, gaps**2)]
        is_shown = (np.isfinite(gaps + e).sum(axis=0) > 2) & (len(set(e[e > 0])) > 1)
        # In a = b + c, either of b and c is a difference. The error is the smaller one.
        is_error = is_bookkeeping(error) | (np.nansum(gaps - np.abs(b), axis=0) < 0)
        found = compress(rest, np.any(fits, axis=0) & is_shown & is_error)
        yield from (Residual(error, first, other) for other in found)


def veto_of(
    column: Column, opposite: Sequence[Column], errors: Sequence[Residual], evidence: Evidence
) -> Veto:
    """Tell whether a column is something else than the partner of those `opposite`."""
    name, cells = name_of(column.name), len(column.present)
    # `pred_high` may well predict `high`.
    words = name.words.difference(*(name_of(other.name).words for other in opposite))
    is_trivial = (cells > 2 and len(column.classes) == 1) or (cells > 3 and column.counts_rows)
    is_error = any(column is each.error for each in errors)
    if is_trivial or is_error or (is_bookkeeping(column) and words & (FOLDS | METRICS)):
        return Veto.SURE
    if words & BOUNDS and column.has_fractions and cells >= FEW_ROWS and opposite:
        a, b = evidence.alignment.values(column, opposite[0], as_labels=False)
        if (a <= b).all() or (a >= b).all():
            return Veto.SURE
    if words & (BOUNDS | ASIDES | FAINT_METRICS):
        return Veto.DOUBTFUL
    # A copy of the target that is named as a prediction is a perfect model.
    targets = evidence.targets.chosen[:3] if cells > 2 and not name.says_prediction else ()
    is_copy = any(evidence.alignment.relation(column, c) is Relation.SAME for c in targets)
    return Veto.DOUBTFUL if is_copy else Veto.NONE


def sole_survivor(
    columns: Sequence[Column],
    veto: Callable[[Column], Veto],
    fit: Callable[[Column], Fit],
    at_least: Fit,
) -> list[Column]:
    """Return the one column without a veto, unless a doubtful one fits as well. Else nothing."""
    likely = [column for column in columns if not veto(column)]
    doubtful = (column for column in columns if veto(column) is Veto.DOUBTFUL)
    is_sole = len(likely) == 1 and all(fit(column) < fit(likely[0]) for column in doubtful)
    return likely if is_sole and fit(likely[0]) >= at_least else []
