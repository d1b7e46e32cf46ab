"""Which columns are one model's scores, a column a class."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from losscli.core.inputs import Kind
from losscli.core.names import BOOKKEEPING, PREDICTIONS, SCORES, TARGETS, label_key, usual_form
from losscli.roles.affixes import Affix, stems
from losscli.roles.claims import Claim, Strength
from losscli.roles.evidence import FEW_ROWS, Evidence, Fit
from losscli.roles.score_sets import (
    complete_rows,
    distributions,
    families,
    is_distribution,
    sum_to_one,
)
from losscli.roles.vetoes import is_bookkeeping
from losscli.roles.words import name_of
from losscli.tables.block import Field
from losscli.tables.head import Column

_NOT_CLASSES = PREDICTIONS | SCORES | TARGETS | BOOKKEEPING


def class_sets(evidence: Evidence, spare: Sequence[Column]) -> Iterator[Claim]:
    """Claim the columns that the labels name, and those that sum to 1."""
    own, target = evidence.predictions, evidence.target
    labels = evidence.labels or stems(Field.numbers(*evidence.targets.chosen).names)
    keys = set(map(label_key, labels))
    free = {*own.columns, *(c for c in own.head.data if c.has_fractions and c.name in keys)}
    columns = [column for column in own.head.data if column in free]  # a class may be called id
    runs = list(distributions([column for column in columns if not is_bookkeeping(column)]))
    has_fractions, claimed = any(column.has_fractions for column in columns), set()
    for affix, members in families(columns, labels):
        named = {column for column in members if label_key(affix.stem(column.name)) in keys}
        strays: Collection[Column] = ()
        if affix == Affix():  # then any number may be a class that no label has named yet
            others = {column for column in spare if column.is_numeric}
            members = [column for column in columns if column in named or column in others]
            strays = _strays(members, named)
        scores: Sequence[Column] = [column for column in members if column not in strays]
        if not (is_whole := sum_to_one(scores)):
            scores = next((run for run in runs if named <= set(run)), scores)
        is_counts = has_fractions and not any(column.has_fractions for column in scores)
        if len(scores) > 1 and not is_counts and not _are_rivals(evidence, scores):
            is_sure = is_whole or scores in runs or not any(c.has_fractions for c in strays)
            claimed |= set(scores)
            yield _claim(evidence, scores, "the labels name them", is_sure)
    needed = (
        len(target.classes) if target and not target.has_fractions else len(labels) * (not target)
    )
    for run in (run for run in runs if len(run) >= needed and claimed.isdisjoint(run)):
        yield _claim(evidence, run, "they sum to 1", True)


def _claim(evidence: Evidence, scores: Sequence[Column], why: str, is_sure: bool) -> Claim:
    is_named = all(evidence.is_named_prediction(c) for c in scores[:20] if c.has_fractions)
    strength = Strength.CONFIRMED if is_named else Strength.CONTENT
    return Claim(scores, strength if is_sure else Strength.SUSPECTED, why)


def all_numbers(evidence: Evidence, spare: Sequence[Column]) -> Iterator[Claim]:
    """Take every number that is left as a class, unless some look like something else."""
    numeric, target = [column for column in spare if column.is_numeric], evidence.target
    if len(numeric) < 2 or any(c.parts for c in numeric) or _are_rivals(evidence, numeric):
        return
    strays = _strays(numeric, ())
    scores = [column for column in numeric if column not in strays]
    if len(scores) < 2 or (target and _stand_alone(evidence, scores)):
        return
    if not strays:
        has_each = target is None or len(scores) == len(target.classes)
        is_named = has_each and all(map(evidence.is_named_prediction, scores))
        yield Claim(scores, Strength.CONTENT if is_named else Strength.LEFTOVER, "no other is left")
    elif target and len(scores) >= len(target.classes) and evidence.fit(scores) is Fit.FOLLOWS:
        yield Claim(scores, Strength.SUSPECTED, "their top class follows the target")


def _stand_alone(evidence: Evidence, columns: Sequence[Column]) -> bool:
    """Beside one probability, or beside predicted labels, another number is a feature."""
    is_mixed = len(columns) == 2 and columns[0].is_probability != columns[1].is_probability
    if is_mixed and len(columns[0].cells) >= FEW_ROWS:
        return True
    is_hard = evidence.kind is Kind.LABELS and not any(c.has_fractions for c in columns)
    if not is_hard or is_distribution(complete_rows(columns)).all():
        return False
    has_each = len(columns) == len(evidence.labels) > 2
    return not has_each and any(evidence.fit([c]) >= Fit.POSSIBLE for c in columns[:20])


def _are_rivals(evidence: Evidence, columns: Sequence[Column]) -> bool:
    """The scores of two classes move apart, while several models all rise with one class."""
    target = evidence.target
    if not target or len(target.classes) != 2 or evidence.options.normalize or sum_to_one(columns):
        return False
    rises = np.array([evidence.rise(column, target) for column in columns[:50]])
    is_shown = len(target.cells) >= FEW_ROWS or all(column.is_probability for column in columns)
    return is_shown and evidence.is_clear(2 * max(rises.min(), -rises.max()), columns[0], target)


def _strays(columns: Sequence[Column], named: Collection[Column]) -> set[Column]:
    """Return the columns that no label names, and that look like something other than a class."""
    has_fractions = any(column.has_fractions for column in columns)
    has_names = any(column.name for column in columns)

    def size(column: Column) -> float:
        return float(np.abs(column.numbers[np.isfinite(column.numbers)]).max(initial=0))

    def is_count(column: Column) -> bool:
        """Tell whole numbers from a class that is masked out, or written as 2.0 in a tiny file."""
        is_written_whole = all(cell.lstrip("+-").isdigit() for cell in column.present)
        if not has_names:
            return is_written_whole and len(set(column.cells)) == len(column.cells) > 2
        return bool(size(column)) or is_written_whole

    largest = 5 * max(map(size, named), default=np.inf)
    return {
        column
        for column in columns
        if column not in named and column.present  # or else its gaps are to be reported
        if usual_form(column.name) in _NOT_CLASSES
        or (len(columns) == 2 and name_of(column.name).words == {"p"})
        or (
            not column.has_fractions
            and (is_bookkeeping(column) or (has_fractions and is_count(column)))
        )
        or (named and len(column.cells) >= FEW_ROWS and size(column) > largest)
        or (named and name_of(column.name).says_score)
    }
