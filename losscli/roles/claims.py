"""Rules make claims about which columns play a role, and the best founded claim is taken."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import chain
from typing import NamedTuple, TypeAlias

from losscli.core.errors import Fault, InputError, Place, listed
from losscli.roles.evidence import Candidates
from losscli.tables.head import Column
from losscli.tables.selection import choosing, require_distinct_names, undecided

MOST_FIXES = 20

Columns: TypeAlias = Sequence[Column]


class Basis(IntEnum):
    """What a claim rests on, weakest first. Values are no basis: they can only object."""

    LEFTOVER = 1  # no other candidate is left
    WORD = 2  # of a name
    STRUCTURE = 3  # as labels that name the columns, or rows that sum to 1
    NAME = 4  # a usual one, or one made from the other role's
    NAME_AND_STRUCTURE = 5
    OPTION = 6


class Claim(NamedTuple):
    """That some columns play a role. `why` completes "because"."""

    columns: Columns
    basis: Basis
    why: str


def strongest(claims: Iterable[Claim]) -> list[Claim]:
    """Return the claims with the best basis, one for each set of columns. Several are a tie."""
    every = list(claims)
    best = max((claim.basis for claim in every), default=None)
    distinct: dict[frozenset[Column], Claim] = {}
    for claim in every:
        if claim.basis is best:
            distinct.setdefault(frozenset(claim.columns), claim)
    return list(distinct.values())


def unclear(candidates: Candidates, problem: str, offers: Sequence[Columns]) -> InputError:
    """Return the refusal to choose a role's columns, with a fix for each of the `offers`."""
    require_distinct_names(list(dict.fromkeys(chain(*offers))))
    return Fault.UNCLEAR_COLUMN(
        problem,
        f"Say which with {candidates.option} COLUMN.",
        Place(candidates.head.file),
        [choosing(candidates.option, columns) for columns in offers[:MOST_FIXES]],
    )


def any_of(role: str, candidates: Candidates, offers: Sequence[Columns]) -> InputError:
    """Return the refusal to choose between columns that could each play a role."""
    if len(offers) == 1:
        problem = f"the {role} may be {titles(offers[0])}, but no name or structure proves it."
        others = [column.option for column in candidates.numeric if column not in offers[0]]
        if others:
            problem += f" The file also has {listed(others, 5)}."
    else:
        problem = f"the {role} could be any of: {listed(map(titles, offers))}."
    return unclear(candidates, problem, offers)


def unclaimed(
    role: str, candidates: Candidates, likely: Columns, offers: Sequence[Columns]
) -> InputError:
    """Return the refusal where no rule claims a role. `likely` are the columns to mention."""
    for column in likely:  # values are no reason to offer a column if a rival's cannot be seen
        if column.why_missing and not column.present:
            return Fault.MISSING_VALUE(
                f"it may be the {role}, but has no values ({column.why_missing}).",
                f"Fill it in or, if it is not the {role}, name that with {candidates.option}.",
                Place(column.file, column=column.title),
            )
    if offers:
        return any_of(role, candidates, offers)
    return undecided(candidates.head, role, candidates.option, likely or candidates.columns)


def titles(columns: Columns) -> str:
    """Name one column, or a set of them in brackets."""
    shown = listed((column.title for column in columns), 3)
    return shown if len(columns) == 1 else f"({shown})"
