"""Columns that are neither target nor prediction, and the arithmetic that error columns reveal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from losscli.core.inputs import Mask
from losscli.roles.claims import Basis, Claim
from losscli.roles.evidence import FEW_ROWS, Evidence, Fit
from losscli.roles.words import ASIDES, BOUNDS, FAINT_METRICS, FOLDS, METRICS, name_of
from losscli.rows.alignment import Sameness
from losscli.tables.head import Column

_MOST_SEARCHED = 30  # columns that may be an error without being called one
# An error column was rounded when saved: by these shares of its mean, and of its own size.
_MEAN_SLACK, _OWN_SLACK = 0.01, 0.002


class Veto(IntEnum):
    """How surely a column is something else than what a role needs."""

    NONE = 0
    DOUBTFUL = 1  # by a word of its name, which may have another meaning
    SURE = 2


class Residual(NamedTuple):
    """`error` is the difference of the other two, or its size, or its square."""

    error: Column
    known: Column
    other: Column

    @property
    def is_named_error(self) -> bool:
        """Whether it is called an error. A mere difference may be one between other things."""
        return bool(name_of(self.error.name).words & METRICS)

    @property
    def claim(self) -> Claim:
        """The claim that `other` is the partner of `known`."""
        why = f"{self.error.title} is its difference from {self.known.title}"
        return Claim([self.other], Basis.WORD, why)


def is_bookkeeping(column: Column) -> bool:
    """Recognise a fold or a per-row metric by its name. `correct_answer` is none."""
    name = name_of(column.name)
    if name.words & FOLDS and not column.has_fractions and not name.says_prediction:
        return True
    is_answer = "correct" in name.words and ("answer" in name.words or len(column.classes) > 2)
    return bool(name.words & (METRICS | FAINT_METRICS)) and not (is_answer or name.says_target)


def is_counter(column: Column) -> bool:
    """Tell whether a column counts the rows, on enough of them to be sure."""
    return len(column.present) > 3 and column.counts_rows


def residuals(
    evidence: Evidence, known: Sequence[Column], others: Sequence[Column]
) -> Iterator[Residual]:
    """Find the columns that are the error between one of `known` and one of `others`."""
    if evidence.kind.has_classes:
        return
    plain = [column for column in evidence.predictions.numeric if not column.parts]
    errors = plain if len(plain) <= _MOST_SEARCHED else list(filter(is_bookkeeping, plain))
    others = [
        c for c in others if c.is_numeric and not (c.parts or name_of(c.name).words & METRICS)
    ]
    for first, error in product(known[:_MOST_SEARCHED], errors[:_MOST_SEARCHED]):
        rest = [column for column in others if column not in (first, error)]
        if rest and error not in known and not first.parts:
            are_partners = _differ_by(evidence, error, first, rest)
            yield from (Residual(error, first, other) for other in compress(rest, are_partners))


def _differ_by(evidence: Evidence, error: Column, known: Column, others: Sequence[Column]) -> Mask:
    """Tell which of the others differ from `known` by `error`, or by its root."""
    sizes = np.abs(error.numbers)
    values = evidence.alignment.beside(error, others)
    gaps = np.abs(evidence.alignment.beside(error, [known]) - values)
    slack = _MEAN_SLACK * np.nansum(sizes) / len(sizes) + _OWN_SLACK * sizes
    is_size, is_square = (~(np.abs(each - sizes) > slack).any(axis=0) for each in (gaps, gaps**2))
    is_shown = (np.isfinite(gaps + sizes).sum(axis=0) > 2) & (len(set(sizes[sizes > 0])) > 1)
    # In a = b + c, either of b and c is a difference. The error is the smaller one.
    is_error = is_bookkeeping(error) | (np.nansum(gaps - np.abs(values), axis=0) < 0)
    return np.asarray((is_size | is_square) & is_shown & is_error)


def veto_of(
    column: Column, opposite: Sequence[Column], errors: Sequence[Residual], evidence: Evidence
) -> Veto:
    """Tell whether a column is something else than the partner of those `opposite`."""
    name, cells = name_of(column.name), len(column.present)
    # `pred_high` may well predict `high`.
    words = name.words.difference(*(name_of(other.name).words for other in opposite))
    is_constant = cells > 2 and len(column.classes) == 1
    is_error = any(column is each.error for each in errors)
    is_metric = is_bookkeeping(column) and words & (FOLDS | METRICS)
    if is_constant or is_counter(column) or is_error or is_metric:
        return Veto.SURE
    if words & BOUNDS and column.has_fractions and cells >= FEW_ROWS and opposite:
        own, other = evidence.alignment.numbers(column, opposite[0])
        if (own <= other).all() or (own >= other).all():
            return Veto.SURE
    if words & (BOUNDS | ASIDES | FAINT_METRICS):
        return Veto.DOUBTFUL
    if cells > 2 and not name.says_prediction:  # or else a copy of the target is a perfect model
        relations = (evidence.alignment.relation(column, c) for c in evidence.targets.chosen[:3])
        if Sameness.SAME in relations:
            return Veto.DOUBTFUL
    return Veto.NONE


def unvetoed(claims: Iterable[Claim], veto: Callable[[Column], Veto]) -> list[Claim]:
    """Drop the claims that rest on a word of a vetoed column.

    If that drops them all, a single doubtful column is taken as the one that is left.
    """
    kept, doubtful = [], {}
    for claim in claims:
        is_by_word = claim.basis is Basis.WORD and len(claim.columns) == 1
        verdict = veto(claim.columns[0]) if is_by_word else Veto.NONE
        if verdict is Veto.NONE:
            kept.append(claim)
        elif verdict is Veto.DOUBTFUL:
            doubtful[claim.columns[0]] = claim._replace(basis=Basis.LEFTOVER)
    return list(doubtful.values()) if not kept and len(doubtful) == 1 else kept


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
