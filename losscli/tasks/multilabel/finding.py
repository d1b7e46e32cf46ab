"""Tell several labels a row from one class a row, and find the labels' columns."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault, InputError, Place
from losscli.core.notes import Note
from losscli.losses.measure import Measure
from losscli.roles.affixes import match_names
from losscli.roles.assignment import with_targets
from losscli.roles.evidence import Evidence
from losscli.roles.score_sets import complete_rows
from losscli.tables.block import Field
from losscli.tables.head import Column
from losscli.tasks.base import Task
from losscli.tasks.classes import finding
from losscli.tasks.classes.scale import RAW, needs_scores
from losscli.tasks.classes.scores import Scores
from losscli.tasks.classes.tags import TagScores, TagSets
from losscli.tasks.matching import Finder, Query

_MOST_CELLS = 0.8  # of the targets are 0 or 1. Reading then names any other, such as -1


def match(query: Query) -> Task | None:
    """Match scores or decisions for targets that are not one class a row."""
    is_stated = query.options.from_ == "tags"
    if is_stated:
        query = replace(query, options=replace(query.options, from_=None))
    if query.kind not in (kinds.LABELS, kinds.RANKS) or not query.has_targets:
        return _of_other_loss(query, is_stated)
    if not _has_several_labels(query, is_stated):
        return _of_stated_sets(query) if is_stated else None
    try:
        task = _as_for_bce(query)
    except InputError:
        if not is_stated and _predicts_one_target(query):
            return None
        raise
    if query.kind == kinds.RANKS and query.options.from_ is None:
        are_probabilities = all(column.is_probability for column in task.predictions.columns)
        name = task.scale.name if are_probabilities else RAW
        task = replace(task, scale=replace(task.scale, name=name, is_ranked=True))
    return _as_several(task, is_stated)


def _as_several(task: Scores, is_stated: bool) -> Task:
    from losscli.tasks.multilabel.task import SeveralLabels, SeveralTags

    several = SeveralTags if isinstance(task, TagScores) else SeveralLabels
    return several(**vars(task), is_stated=is_stated)


def _as_for_bce(query: Query) -> Scores:
    """Find a column for each label, as bce does, unless the model's decisions stand beside them."""
    evidence = replace(query.evidence, kind=kinds.MULTILABEL)
    if _takes_decisions(query):
        evidence = _with_decisions_alone(evidence)
    [bce] = Measure.each_of(["bce"])
    notes: list[Note] = []  # of no use, should it fail
    task = finding.match(replace(query, evidence=evidence, measure=bce, notes=notes))
    assert isinstance(task, Scores)
    query.notes.extend(notes)
    return task


def _predicts_one_target(query: Query) -> bool:
    """Tell whether the model is of just one of the columns that looked like labels."""
    with suppress(InputError):
        task = finding.match(replace(query, notes=[]))
        return bool(task and task.targets and len(task.targets.names) == 1)
    return False


def _has_several_labels(query: Query, is_stated: bool) -> bool:
    """Tell whether several columns stand against tags, or against rows that are not one-hot."""
    try:
        found, claim = with_targets(replace(query.evidence, kind=kinds.MULTILABEL))
    except InputError:  # for the task of one class a row to word
        return False
    own = found.predictions
    if len(Field.numbers(*(own.chosen or own.numeric)).names) < 2:
        return False
    if found.target and found.holds_tags(found.target):
        predicts_tags = any(map(found.holds_tags, own.chosen or _named_predictions(found)))
        return not (predicts_tags and _takes_decisions(query))
    if any(column.has_fractions or not column.is_numeric for column in claim.columns):
        return False
    rows = complete_rows([column.unfiltered or column for column in claim.columns])
    if rows.shape[1] < 2 or np.isin(rows, (0, 1)).sum() < _MOST_CELLS * rows.size:
        return False
    return is_stated or bool(np.any(rows.sum(axis=1) != 1))


def _takes_decisions(query: Query) -> bool:
    return query.kind == kinds.LABELS and not needs_scores(query.measure.loss)


def _named_predictions(evidence: Evidence) -> list[Column]:
    return list(filter(evidence.is_named_prediction, evidence.predictions.columns))


def _with_decisions_alone(evidence: Evidence) -> Evidence:
    """Leave out the scores where the model's own decisions stand beside them, as `owl_pred`."""
    found, claim = with_targets(evidence)
    decisions = [c.name for c in _named_predictions(found) if not c.has_fractions]
    labels = found.labels or Field.numbers(*claim.columns).names
    if not decisions or len(match_names(labels, decisions)) < len(labels):
        return evidence
    return evidence.without([c for c in found.predictions.columns if c.has_fractions])


def _of_stated_sets(query: Query) -> Task:
    """Read lists on both sides as sets, whatever they repeat."""
    task = finding.match(query)
    if not isinstance(task, TagSets):
        raise _no_tags(query)
    return replace(task, is_stated=True)


def _of_other_loss(query: Query, is_stated: bool) -> Task | None:
    """Refuse a loss of one class a row, where a hint to name one target would drop the others."""
    if query.kind == kinds.MULTILABEL or not query.has_targets:
        return finding.match(query) if is_stated else None
    evidence = query.evidence
    is_open = evidence.is_one_file and not (evidence.predictions.chosen or evidence.targets.chosen)
    has_several = is_open and _has_several_labels(query, is_stated=False)
    if is_stated or (has_several and not _predicts_one_target(query)):
        raise Fault.BAD_LOSS(
            f"a row has several labels here, which {query.measure.label} cannot score.",
            "Use --loss bce, f1, roc-auc or hamming.",
            Place(evidence.targets.head.file),
        )
    return None


def _no_tags(query: Query) -> InputError:
    return Fault.BAD_OPTION(
        "--from tags needs targets that are lists of names, or a column of 0 and 1 for each label.",
        "If a cell joins its tags, give what joins them with --tag-separator.",
        Place(query.evidence.targets.head.file),
    )


FINDER = Finder(match)
