"""Rules make claims about which columns play a role, vetoes remove some, and `decide` chooses."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import compress, product
from typing import NamedTuple, TypeAlias

import numpy as np

from losscli.core.errors import Fault, Place, listed
from losscli.infer.evidence import Candidates, Evidence, Relation
from losscli.infer.selection import pasted, require_distinct_names, undecided
from losscli.infer.words import ASIDES, BOUNDS, FOLDS, METRICS, name_of
from losscli.tables.head import Column

Veto: TypeAlias = Callable[[Column], bool]

MOST_TRIES = 8
_MOST_SEARCHED = 30  # columns that may be an error without being called one


class Strength(IntEnum):
    SUSPECTED = 0  # enough to be offered, never to be taken
    LEFTOVER = 1  # taken with a note
    WORD = 2
    CONTENT = 3
    NAME = 4
    CONFIRMED = 5  # by its name, and by a second sign
    OPTION = 6


@dataclass(frozen=True)
class Claim:
    """One that is `against` its columns keeps them from being taken, whatever they are called."""

    columns: Sequence[Column]
    strength: Strength
    why: str
    against: bool = False


def decide(role: str, candidates: Candidates, claims: Iterable[Claim], veto: Veto) -> Claim:
    """Return the strongest claim, or refuse with the choices that there is evidence for.

    Weaker claims only put the choices of a tie in order. A veto removes a single column, unless
    it has the role's name or is all that is left.
    """
    if candidates.chosen:
        return Claim(candidates.chosen, Strength.OPTION, f"{candidates.option} names it")
    cases: defaultdict[tuple[Column, ...], list[Claim]] = defaultdict(list)
    doubts = {}
    for claim in sorted(claims, key=lambda claim: -claim.strength):
        columns = tuple(claim.columns)
        is_immune = claim.strength >= Strength.NAME or claim.strength is Strength.LEFTOVER
        if claim.against:
            doubts[columns] = claim.why
        elif is_immune or columns in cases or len(columns) > 1 or not veto(columns[0]):
            cases[columns].append(claim)
    if not cases:
        likely = [column for column in candidates.columns if not veto(column)]
        raise undecided(candidates.head, role, candidates.option, likely or candidates.columns)
    ranked = sorted(cases, key=lambda c: [claim.strength for claim in cases[c]], reverse=True)
    best = cases[ranked[0]][0]
    choices = [c for c in ranked if cases[c][0].strength is best.strength and c not in doubts]
    if ranked[0] in doubts:
        problem = f"{_titles(ranked[0])} may not be the {role}, as {doubts[ranked[0]]}."
        choices = [c for c in ranked if c not in doubts and not cases[c][-1].strength]
    elif len(choices) > 1:
        problem = f"the {role} could be any of: {listed(map(_titles, choices))}."
    elif best.strength is Strength.SUSPECTED:
        problem = f"the {role} may be {_titles(ranked[0])}, as {best.why}, but that is no proof."
    else:
        return best
    require_distinct_names(list({column: None for columns in choices for column in columns}))
    tries = [pasted(candidates.option, columns) for columns in choices[:MOST_TRIES]]
    hint = f"Say which with {candidates.option} COLUMN."
    raise Fault.UNCLEAR_COLUMN(problem, hint, Place(candidates.head.file), tries)


def _titles(columns: Sequence[Column]) -> str:
    shown = listed((column.option for column in columns), 3)
    return shown if len(columns) == 1 else f"({shown})"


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
    is_named = name_of(column.name).says_prediction  # then a copy is a perfect model
    relations = (evidence.alignment.relation(column, c) for c in opposite[:3] if not is_named)
    return (
        (is_bookkeeping(column) and bool(words & (FOLDS | METRICS)))
        or bool(words & (BOUNDS | ASIDES))
        or any(column is each.error for each in errors)
        or (len(column.present) > 2 and (len(column.classes) == 1 or Relation.SAME in relations))
        or (len(column.present) > 3 and column.counts_rows)
    )
