"""What the values have to say about the targets. They object and they offer, but never choose."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from losscli.core.errors import listed
from losscli.core.names import TARGETS
from losscli.roles.affixes import match_names
from losscli.roles.claims import Columns
from losscli.roles.evidence import FEW_ROWS, MANY_ROWS, Fit, share_classes
from losscli.roles.target_search import TargetSearch
from losscli.roles.words import name_of
from losscli.tables.head import Column, Head
from losscli.tables.selection import with_usual_name

_SOME_AGREEMENT = 0.3  # of a model's decisions with the real target


class Objection(NamedTuple):
    """Why a claimed column may not be the target, and the columns to try in its place."""

    why: str
    offers: Sequence[Columns] = ()


def objection_to(search: TargetSearch, column: Column) -> Objection | None:
    """Return the first reason to doubt that a column is the target."""
    tests = _is_a_prediction, _is_another_models, _is_derived, _is_feature
    found = (each(search, column) for each in tests)
    return next(filter(None, found), None)


def offers(search: TargetSearch) -> list[Columns]:
    """Return the columns that there is evidence for, short of a claim.

    Where the predictions follow several columns, the closest is often another model or a feature.
    So one that has no target's word is offered only if it stands alone.
    """
    followed = search.followed
    if len(followed) > 1 and search.has_classes:
        followed = list(filter(search.is_calibrated_to, followed))
        if all(search.evidence.agreement([each], followed[0]) == 1 for each in followed):
            followed = followed[:1]  # the same labels twice
    if len(followed) != 1 or not (search.predictions or search.score_sets(followed[0])):
        followed = []
    least = Fit.POSSIBLE if search.followed else Fit.ALIKE
    worded = [c for c in search.worded if search.fit(c) >= least and not search.veto(c)]
    by_errors = [each.other for each in search.errors]
    return [[column] for column in dict.fromkeys([*by_errors, *followed, *worded])]


def _is_a_prediction(search: TargetSearch, column: Column) -> Objection | None:
    """Object to a column with a prediction's name, where the model's own file has a target."""
    evidence = search.evidence
    usual = with_usual_name(evidence.predictions.head.data, TARGETS)
    if evidence.is_one_file or not usual or not evidence.is_named_prediction(column):
        return None
    return Objection(
        f"it is named as a prediction, and {usual[0].file} has {usual[0].title} (for two models, "
        "use losscli compare)"
    )


def _is_another_models(search: TargetSearch, column: Column) -> Objection | None:
    """Object to the prediction's namesake, where a column with a usual name fits too."""
    evidence = search.evidence
    if column in search.usual or evidence.is_one_file:
        return None
    for predicted, usual in product(search.predictions[:1], search.usual):
        fit = evidence.fit([predicted], usual)
        is_namesake = match_names([predicted.name], [column.name])
        if is_namesake and (fit is Fit.FOLLOWS or (fit and usual.has_fractions)):
            return Objection(f"{usual.title} has a usual name")
    return None


def _is_derived(search: TargetSearch, column: Column) -> Objection | None:
    """Object to a column that the predictions determine, as a group cut from a score."""
    evidence = search.evidence
    if not search.has_classes:
        return None
    others = [c for c in search.compared if c is not column and not search.veto(c)]
    rows = len(column.cells)
    if column not in search.usual and search.is_cut_from_score(column):
        # A perfect model separates a few rows as well, so then there must be another candidate.
        rivals = [c for c in others if len(c.classes) == 2]
        if rows >= MANY_ROWS or (rows >= FEW_ROWS and rivals):
            why = "the score alone determines it"
            if rivals:
                why += f", unlike {listed(each.title for each in rivals)}"
            return Objection(why, [rivals] if len(rivals) == 1 else [])
    is_pycarets = _is_label_beside_confidence(column, evidence.targets.head)
    if column in search.usual and (
        is_pycarets or (rows >= MANY_ROWS and search.is_decision(column))
    ):
        alike = [other for other in others if share_classes(other, column)]
        rivals = [c for c in alike if _SOME_AGREEMENT < evidence.agreement([c], column) < 1]
        if rivals or (is_pycarets and alike):
            why = "it looks like the model's own decision"
            return Objection(why, [rivals] if len(rivals) == 1 else [])
    return None


def _is_label_beside_confidence(column: Column, head: Head) -> bool:
    """Recognise PyCaret 2's decision, which is `Label` and is followed by `Score`."""
    following = head.columns[column.position + 1 :][:1]
    return column.name == "Label" and any(c.name == "Score" and c.is_confidence for c in following)


def _is_feature(search: TargetSearch, column: Column) -> Objection | None:
    """Object to a usual name, as `class` or `Obs`, where the predictions follow another column."""
    if column not in search.usual or not search.predictions or len(search.compared) < 2:
        return None
    if search.has_classes:
        is_unlike = search.fit(column) <= Fit.ALIKE and len(column.cells) >= MANY_ROWS
    else:
        is_unlike = search.fit(column) <= (Fit.POSSIBLE if column.counts_rows else Fit.UNLIKE)
    if not is_unlike:
        return None
    rivals = search.followed
    if search.has_classes:  # a model follows the flags among its features too
        rivals = [
            c for c in rivals if name_of(c.name).hints_at_target or search.is_calibrated_to(c)
        ]
    return Objection("the predictions follow another", offers(search)) if rivals else None
