"""Rules make claims about which columns play a role, and one function decides."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from losscli.core.errors import Fault, Place, listed
from losscli.roles.evidence import Candidates
from losscli.tables.head import Column
from losscli.tables.selection import choosing, require_distinct_names, undecided

MOST_TRIES = 20


class Veto(IntEnum):
    NONE = 0
    DOUBTFUL = 1  # a word of its name, which may have another meaning
    SURE = 2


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


def decide(
    role: str, candidates: Candidates, claims: Iterable[Claim], veto: Callable[[Column], Veto]
) -> Claim:
    """Return the strongest claim, or refuse with the choices that there is evidence for.

    Weaker claims only put the choices of a tie in order. A veto removes a single column, unless
    it has the role's name or is all that is left.
    """
    if candidates.chosen:
        return Claim(candidates.chosen, Strength.OPTION, f"{candidates.option} names it")
    cases: defaultdict[frozenset[Column], list[Claim]] = defaultdict(list)
    doubts, doubtful = {}, []
    for claim in sorted(claims, key=lambda claim: -claim.strength):
        columns = frozenset(claim.columns)
        is_immune = claim.strength >= Strength.NAME or claim.strength is Strength.LEFTOVER
        if claim.against:
            doubts[columns] = claim.why
        elif is_immune or columns in cases or len(columns) > 1 or not veto(claim.columns[0]):
            cases[columns].append(claim)
        elif veto(claim.columns[0]) is Veto.DOUBTFUL:
            doubtful.append(replace(claim, strength=min(claim.strength, Strength.LEFTOVER)))
    if not cases and len({claim.columns[0] for claim in doubtful}) == 1:
        cases[frozenset(doubtful[0].columns)] = doubtful
    if all(case[0].strength is Strength.SUSPECTED for case in cases.values()):
        _refuse_unusable(role, candidates, veto)
    if not cases:
        likely = [column for column in candidates.columns if veto(column) is not Veto.SURE]
        raise undecided(candidates.head, role, candidates.option, likely or candidates.columns)
    ranked = sorted(cases, key=lambda c: [claim.strength for claim in cases[c]], reverse=True)
    best, others = cases[ranked[0]][0], [cases[c] for c in ranked if c not in doubts]
    choices = [case[0].columns for case in others if case[0].strength is best.strength]
    if ranked[0] in doubts:
        problem = f"{_titles(best.columns)} may not be the {role}, as {doubts[ranked[0]]}."
        choices = [case[0].columns for case in others if case[-1].strength is Strength.SUSPECTED]
    elif len(choices) > 1:
        problem = f"the {role} could be any of: {listed(map(_titles, choices))}."
    elif best.strength is Strength.SUSPECTED:
        problem = f"the {role} may be {_titles(best.columns)}, as {best.why}, but that is no proof."
    else:
        return best
    require_distinct_names(list({column: None for columns in choices for column in columns}))
    tries = [choosing(candidates.option, columns) for columns in choices[:MOST_TRIES]]
    hint = f"Say which with {candidates.option} COLUMN."
    raise Fault.UNCLEAR_COLUMN(problem, hint, Place(candidates.head.file), tries)


def _refuse_unusable(role: str, candidates: Candidates, veto: Callable[[Column], Veto]) -> None:
    """Values are no reason to offer a column, where a rival's values cannot be seen."""
    for column in candidates.columns:
        if column.why_missing and not column.present and veto(column) is not Veto.SURE:
            raise Fault.MISSING_VALUE(
                f"it may be the {role}, but has no values ({column.why_missing}).",
                f"Fill it in or, if it is not the {role}, name that with {candidates.option}.",
                Place(column.file, column=column.title),
            )


def _titles(columns: Sequence[Column]) -> str:
    shown = listed((column.option for column in columns), 3)
    return shown if len(columns) == 1 else f"({shown})"
