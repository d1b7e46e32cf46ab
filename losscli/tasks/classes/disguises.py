"""Columns that look like a score for each class, but are something else."""

import numpy as np

from losscli.core.errors import Fault, Place
from losscli.core.fixes import Fix
from losscli.core.names import folded, usual_form
from losscli.roles.affixes import match_names
from losscli.roles.evidence import Evidence, Fit, separates, share_classes
from losscli.roles.score_sets import SUM_TOLERANCE, complete_rows
from losscli.rows.alignment import Sameness
from losscli.tables.block import Field
from losscli.tables.head import Column
from losscli.tables.selection import choosing
from losscli.tables.values import vector_of
from losscli.tasks.matching import Query

# The names of a predicted label and of its confidence, in Weka and in PyCaret.
_LAYOUTS = (("predicted", "prediction"), ("prediction_label", "prediction_score"))
_LISTED_ROWS = 100


def refuse_complement_of_logit(scores: Field, query: Query) -> None:
    """Refuse two columns 1 - z and z, for a z that is no probability."""
    own, sample = query.evidence.predictions, complete_rows(scores.columns)
    if sample.shape[1] != 2 or query.options.from_ or len(set(sample[:, 0])) <= 2:
        return
    if sample.min() < -SUM_TOLERANCE and np.allclose(sample.sum(axis=1), 1, atol=1e-3):
        is_shown = len(scores.columns) == 2 and not own.chosen and sample.min() < -0.5
        fix = choosing(own.option, scores.columns[1:]) + Fix.of("--from", "logits")
        raise Fault.UNCLEAR_SCALE(
            "the two scores are 1 - z and z, for a z that is no probability.",
            "If z is a logit, name it alone with --pred, and add --from logits.",
            Place(own.head.file),
            [fix] if is_shown else [],
        )


def refuse_sorted_scores(scores: Field, evidence: Evidence) -> None:
    """Refuse scores that are sorted by size, beside each row's own order of classes."""
    head, sample, width = (
        evidence.predictions.head,
        complete_rows(scores.columns),
        len(scores.names),
    )
    if len(sample) < 2 or (np.diff(sample, axis=1) > 0).any():
        return
    rest = [column for column in head.data if not column.has_fractions]
    # The classes of each row may be listed in one cell, or in a column for each rank.
    lists = {column: list(map(vector_of, column.present[:_LISTED_ROWS])) for column in rest}
    pairs = match_names(scores.names, [column.name for column in rest]) if rest else {}
    if len(pairs) == width > 2:
        ranks = [rest[position] for position in pairs.values()]
        lists[ranks[0]] = list(map(list, zip(*(column.cells for column in ranks), strict=True)))
    for column, rows in lists.items():
        orders = {tuple(map(str, each)) for each in rows if isinstance(each, list)}
        if len(orders) > 1 and all(len(set(order)) == width for order in orders):
            raise Fault.UNCLEAR_CLASS(
                f"the scores are sorted by size, and {column.title} seems to give their classes.",
                "Save the scores in one order of classes, or as an object of class: score.",
                Place(head.file),
            )


def label_and_confidence(evidence: Evidence, stated: str | None) -> tuple[Column, Column] | None:
    """Return a predicted label and its probability, where --from or their names say so."""
    own = evidence.predictions
    if stated == "confidence":
        return (own.chosen[0], own.chosen[1]) if len(own.chosen) == 2 else likely_pair(evidence)
    if stated:
        return None
    by_form = {usual_form(column.name): column for column in own.chosen or own.columns}
    for label_name, score_name in _LAYOUTS:
        label, score = by_form.get(label_name), by_form.get(score_name)
        if label and score and not label.has_fractions and score.is_probability:
            return None if _is_threshold(label, score) else (label, score)
    return None


def _is_threshold(label: Column, score: Column) -> bool:
    """Tell whether one label goes with all the low scores, which are then those of the other."""
    return not score.is_confidence and (len(label.classes) == 1 or separates(score, label))


def likely_pair(evidence: Evidence) -> tuple[Column, Column] | None:
    """Find the one column of predicted labels and the one of probabilities, if --pred has not."""
    own, target = evidence.predictions, evidence.target

    def only(columns: list[Column]) -> Column | None:
        named = [c for c in columns if evidence.is_named_prediction(c) or folded(c.name) == "label"]
        close = [column for column in columns if evidence.fit([column]) is Fit.FOLLOWS]
        found = [column for column in columns if column in own.chosen] or named or close or columns
        return found[0] if len(found) == 1 else None

    def is_label(column: Column) -> bool:
        if target is None or column.has_fractions or not share_classes(column, target):
            return False
        is_copy = evidence.alignment.relation(column, target) is not Sameness.DIFFERENT
        return evidence.is_named_prediction(column) or not is_copy

    every = [column for column in dict.fromkeys([*own.chosen, *own.columns]) if not column.parts]
    label = only(list(filter(is_label, every)))
    score = only([column for column in every if column.has_fractions and column.is_probability])
    return (label, score) if label and score and set(own.chosen) <= {label, score} else None
