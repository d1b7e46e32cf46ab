"""Which columns are one model's scores, a column a class."""

from collections.abc import Collection, Iterator
from string import digits
from typing import NamedTuple

import numpy as np

from losscli.core import kinds
from losscli.core.names import BOOKKEEPING, PREDICTIONS, SCORES, TARGETS, label_key, usual_form
from losscli.roles.affixes import Affix, stems
from losscli.roles.claims import Basis, Claim, Columns
from losscli.roles.evidence import FEW_ROWS, MANY_ROWS, Evidence, Fit
from losscli.roles.score_sets import (
    complete_rows,
    distributions,
    families,
    is_distribution,
    sum_to_one,
)
from losscli.roles.vetoes import is_bookkeeping
from losscli.roles.words import MEASUREMENTS, name_of
from losscli.stats.agreement import correlation
from losscli.tables.block import Field
from losscli.tables.head import Column

_NOT_CLASSES = PREDICTIONS | SCORES | TARGETS | BOOKKEEPING
_MOST_COMPARED = 50
_FAR_LARGER = 5  # than any score of a class that the labels name
_OFTEN = 0.25


class ScoreSet(NamedTuple):
    """Columns that may be a score for each class. Unless it `is_sure`, it is only offered."""

    claim: Claim
    is_sure: bool = True


def score_sets(evidence: Evidence, spare: Columns, normalizes: bool) -> Iterator[ScoreSet]:
    """Yield the columns that the labels name, and those that sum to 1."""
    own, target = evidence.predictions, evidence.target
    labels = evidence.labels or stems(Field.numbers(*evidence.targets.chosen).names)
    keys = set(map(label_key, labels))
    free = {*own.columns, *(c for c in own.head.data if c.has_fractions and c.name in keys)}
    columns = [column for column in own.head.data if column in free]  # a class may be called id
    runs = list(distributions([column for column in columns if not is_bookkeeping(column)]))
    has_fractions = any(column.has_fractions for column in columns)
    claimed: set[Column] = set()
    for affix, members in families(columns, labels):
        named = {column for column in members if label_key(affix.stem(column.name)) in keys}
        strays: Collection[Column] = ()
        if affix == Affix():  # then any number may be a class that no label has named yet
            others = {column for column in spare if column.is_numeric}
            members = [column for column in columns if column in named or column in others]
            strays = _strays(members, named)
        scores: Columns = [column for column in members if column not in strays]
        is_whole = sum_to_one(scores)
        if not is_whole:
            scores = next((run for run in runs if named <= set(run)), scores)
        is_proven = is_whole or scores in runs
        rounds = [c for c in strays if not is_proven and _may_be_round_score(c, scores)]
        if rounds:
            wider = [column for column in members if column in scores or column in rounds]
            yield ScoreSet(_claim(evidence, wider, "the labels name them"), is_sure=False)
        are_counts = has_fractions and not any(column.has_fractions for column in scores)
        if len(scores) > 1 and not (are_counts or _are_models(evidence, scores, normalizes)):
            is_sure = is_proven or not (rounds or any(c.has_fractions for c in strays))
            claimed |= set(scores)
            yield ScoreSet(_claim(evidence, scores, "the labels name them"), is_sure)
    needed = len(labels)
    if target:
        needed = 0 if target.has_fractions else len(target.classes)
    for run in runs:
        if len(run) >= needed and claimed.isdisjoint(run):
            yield ScoreSet(_claim(evidence, run, "they sum to 1"))


def _claim(evidence: Evidence, scores: Columns, why: str) -> Claim:
    fractional = (column for column in scores[:_MOST_COMPARED] if column.has_fractions)
    is_named = all(map(evidence.is_named_prediction, fractional))
    return Claim(scores, Basis.NAME_AND_STRUCTURE if is_named else Basis.STRUCTURE, why)


def all_numbers(evidence: Evidence, spare: Columns, normalizes: bool) -> Iterator[ScoreSet]:
    """Take every number that is left as a class, unless some look like something else."""
    numeric, target = [column for column in spare if column.is_numeric], evidence.target
    if (
        len(numeric) < 2
        or any(c.parts for c in numeric)
        or _are_models(evidence, numeric, normalizes)
    ):
        return
    strays = _strays(numeric, ())
    scores = [column for column in numeric if column not in strays]
    if len(scores) < 2 or (target and _stand_alone(evidence, scores)):
        return
    if not strays and not _are_features(evidence, scores):
        has_each = target is None or len(scores) == len(target.classes)
        is_named = has_each and all(map(evidence.is_named_prediction, scores))
        basis = Basis.STRUCTURE if is_named else Basis.LEFTOVER
        yield ScoreSet(Claim(scores, basis, "no other is left"))
    elif target and len(scores) == len(target.classes) and evidence.fit(scores) is Fit.FOLLOWS:
        rounds = [c for c in strays if not sum_to_one(scores) and _may_be_round_score(c, scores)]
        if rounds:
            wider = [column for column in numeric if column in scores or column in rounds]
            yield ScoreSet(Claim(wider, Basis.LEFTOVER, "no other is left"), is_sure=False)
        yield ScoreSet(Claim(scores, Basis.LEFTOVER, "no other is like a class"), is_sure=False)


def _are_features(evidence: Evidence, columns: Columns) -> bool:
    """Tell whether columns with unrelated names outnumber the classes, or only some are scores."""
    target = evidence.target
    are_named = [evidence.is_named_prediction(column) for column in columns]
    if any(are_named):
        return not all(are_named)
    prefixes = {column.name.rstrip(digits) for column in columns}
    are_many = target is not None and len(columns) > len(target.classes) > 1
    return are_many and len(prefixes) > 1 and len(columns[0].cells) >= MANY_ROWS


def _stand_alone(evidence: Evidence, columns: Columns) -> bool:
    """Tell whether one of the columns is a probability or a label by itself, beside features."""
    is_mixed = len(columns) == 2 and columns[0].is_probability != columns[1].is_probability
    if is_mixed and len(columns[0].cells) >= FEW_ROWS:
        return True
    are_whole = evidence.kind == kinds.LABELS and not any(c.has_fractions for c in columns)
    if not are_whole or is_distribution(complete_rows(columns)).all():
        return False
    has_each = len(columns) == len(evidence.labels) > 2
    return not has_each and any(evidence.fit([c]) >= Fit.POSSIBLE for c in columns[:_MOST_COMPARED])


def _are_models(evidence: Evidence, columns: Columns, normalizes: bool) -> bool:
    """Tell several models from one's classes: models all rise with the target, and classes part."""
    target, compared = evidence.target, columns[:_MOST_COMPARED]
    if not target or normalizes or sum_to_one(columns):
        return False
    if len(target.classes) == 2:
        rises = np.array([evidence.rise(column, target) for column in compared])
        is_shown = len(target.cells) >= FEW_ROWS or all(c.is_probability for c in columns)
    elif target.is_numeric:
        rises = np.array([correlation(*evidence.alignment.numbers(c, target)) for c in compared])
        is_shown = len(target.cells) >= FEW_ROWS
    else:
        return False
    weakest = max(rises.min(), -rises.max())
    return is_shown and evidence.is_clear(2 * weakest, columns[0], target)


def _strays(columns: Columns, named: Collection[Column]) -> set[Column]:
    """Return the columns that no label names, and that look like something other than a class."""
    has_fractions = any(column.has_fractions for column in columns)
    has_names = any(column.name for column in columns)
    largest = max(map(_size, named), default=np.inf)
    are_signed = bool(named) and (Field.numbers(*named).sample < 0).mean() > _OFTEN

    def is_stray(column: Column) -> bool:
        name = name_of(column.name)
        if usual_form(column.name) in _NOT_CLASSES or (len(columns) == 2 and name.words == {"p"}):
            return True
        is_record = is_bookkeeping(column) or (has_fractions and _is_count(column, has_names))
        if is_record and not column.has_fractions:
            return True
        if name.words & MEASUREMENTS or (named and name.says_score):
            return True
        # A class that never occurs has low scores, and is not the only one never to be negative.
        is_apart = _size(column) > _FAR_LARGER * largest or (
            are_signed and not (column.numbers < 0).any()
        )
        return is_apart and len(column.cells) >= FEW_ROWS

    # An empty column stays, so that its gaps are reported.
    return {c for c in columns if c not in named and c.present and is_stray(c)}


def _may_be_round_score(column: Column, scores: Columns) -> bool:
    """Tell whether a column of whole numbers may be a class's scores, by its name and its size.

    In many rows it is rather a count, unless it is never positive or has a sign, or the other
    scores are often whole too.
    """
    is_named_otherwise = is_bookkeeping(column) or usual_form(column.name) in _NOT_CLASSES
    if is_named_otherwise or column.has_fractions or not scores:
        return False
    if _size(column) > _FAR_LARGER * max(map(_size, scores)):
        return False
    is_unlike_count = (column.numbers < 0).any() or not (column.numbers > 0).any()
    are_rounded = (Field.numbers(*scores).sample % 1 == 0).mean() > _OFTEN
    return bool(len(column.cells) < FEW_ROWS or is_unlike_count or are_rounded)


def _size(column: Column) -> float:
    return float(np.abs(column.numbers[np.isfinite(column.numbers)]).max(initial=0))


def _is_count(column: Column, has_names: bool) -> bool:
    """Tell whole numbers from a class that is masked out, or written as 2.0 in a tiny file."""
    is_written_whole = all(cell.lstrip("+-").isdigit() for cell in column.present)
    if not has_names:
        return is_written_whole and len(set(column.cells)) == len(column.cells) > 2
    return bool(_size(column)) or is_written_whole
