"""Which loss suits the files, where none is named."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from losscli.core.errors import Fault, InputError, Place
from losscli.core.fixes import Fix
from losscli.core.names import usual_positive
from losscli.roles.claims import Basis
from losscli.roles.evidence import FEW_ROWS, Evidence, Fit
from losscli.roles.predictions import MOST_COMPARED
from losscli.roles.score_sets import are_surely_logits, sum_to_one
from losscli.roles.targets import find_targets
from losscli.roles.words import name_of
from losscli.tables.head import Column
from losscli.tasks.base import Task
from losscli.tasks.matching import Query, finders_for, task_for

OF_NUMBERS, OF_SCORES, OF_SEVERAL_LABELS, OF_LABELS = "mse", "cross-entropy", "bce", "zero-one"
SUBJECTS = {
    OF_NUMBERS: "numbers",
    OF_SCORES: "class scores",
    OF_SEVERAL_LABELS: "class scores",
    OF_LABELS: "predicted labels",
}

_MOST_CLASSES = 20  # whole numbers with more values are quantities, as a rule
_OFTEN_EXACT = 0.2  # of the rows; a quantity with many values is seldom predicted exactly


def default_loss(query_for: Callable[[str], Query]) -> str:
    """Return the loss to use. If none can read the files, it is the one whose refusal says most."""

    def task_under(loss: str) -> Task | None:
        with suppress(InputError):
            return task_for(query_for(loss))
        return None

    query = query_for(OF_SCORES)
    for finder in finders_for(query):
        loss = finder.default_loss(query)
        if loss:
            return loss
    if _has_class_scores(task_under(OF_SCORES)):
        return OF_SCORES
    if _has_several_labels(task_under(OF_SEVERAL_LABELS)):
        return OF_SEVERAL_LABELS
    numbers, labels = task_under(OF_NUMBERS), task_under(OF_LABELS)
    if numbers and _scores_two_classes(numbers, query):
        return OF_SCORES if len(numbers.names) == 1 else OF_SEVERAL_LABELS
    if labels and labels.targets and not (labels.predictions.numeric or _are_vectors(labels)):
        return _for_labels(query, labels.predictions.columns[0], labels.targets.columns[0])
    if numbers and all(column.is_numeric for each in numbers.fields for column in each.columns):
        return OF_NUMBERS
    return OF_SCORES if _seem_to_be_classes(query_for) else OF_NUMBERS


def _are_vectors(labels: Task) -> bool:
    """Tell whether sequences hold whole numbers, which may as well be several outputs."""
    return labels.has_positions and bool(labels.predictions.columns[0].parts)


def _has_class_scores(task: Task | None) -> bool:
    """Tell whether the columns that cross-entropy would take are class scores indeed."""
    if task is None or task.targets is None or not task.classes:
        return False
    scores, true = task.predictions, task.targets
    if true.numeric:  # one-hot or soft
        is_soft = any(column.has_fractions for column in true.columns)
        is_alike = not is_soft or sum_to_one(scores.columns)
        return len(true.names) > 1 and sum_to_one(true.columns) and is_alike
    if len(scores.names) > 1:
        return all(task.class_of(label) for label in true.columns[0].present[:_MOST_CLASSES])
    [score] = scores.columns
    return score.has_fractions and (score.is_probability or task.scale_name == "logits")


def _has_several_labels(task: Task | None) -> bool:
    """Tell whether bce would take scores against tags, or probabilities against 0s and 1s."""
    if task is None or task.targets is None:
        return False
    true, scores = task.targets.columns, task.predictions.columns
    are_labels = all(column.is_probability and not column.has_fractions for column in true)
    are_scores = all(column.is_probability and column.has_fractions for column in scores)
    return task.targets_as == "tags" or (len(task.targets.names) > 1 and are_labels and are_scores)


def _scores_two_classes(numbers: Task, query: Query) -> bool:
    """Tell whether numbers are scores of targets that have two values, or refuse if unclear."""
    assert numbers.targets is not None
    predicted, true = numbers.predictions.columns, numbers.targets.columns
    if any(column.has_fractions or len(_values_in(column)) > 2 for column in true):
        return False
    if not all(column.has_fractions for column in predicted):
        return False
    if query.options.from_ in ("logits", "probs") or all(c.is_probability for c in predicted):
        return True
    classes = frozenset().union(*map(_values_in, true))
    is_shown = len(classes) == 2 or len(true[0].cells) >= FEW_ROWS
    if is_shown and usual_positive(classes):
        raise Fault.BAD_LOSS(
            "no loss is named, and the targets are two classes, but the predictions are no "
            "probabilities.",
            "For logits, add --from logits. For other scores, name a loss such as --loss hinge, "
            "or --loss mse for a regression.",
            Place(predicted[0].file),
            [Fix.of("--from", "logits")] if are_surely_logits(predicted) else [],
        )
    return False


def _values_in(column: Column) -> frozenset[str]:
    """Return the distinct whole numbers or labels of a column, or of its vectors."""
    if not column.parts:
        return column.classes
    return frozenset(f"{number:g}" for number in set(column.numbers[np.isfinite(column.numbers)]))


def _for_labels(query: Query, predicted: Column, true: Column) -> str:
    """Tell predicted labels from numbers that happen to be whole, or refuse if unclear."""
    options, classes = query.options, predicted.classes | true.classes
    if options.classes or options.positive or options.class_weight:
        return OF_LABELS
    if _holds_words(predicted) or _holds_words(true):
        return OF_LABELS
    if predicted.has_fractions or true.has_fractions:
        return OF_NUMBERS
    if len(classes) <= 2 and usual_positive(classes):
        return OF_LABELS
    if len(classes) > _MOST_CLASSES:
        if name_of(predicted.name).words & {"class", "label"}:
            return OF_LABELS
        left, right = query.evidence.alignment.labels(predicted, true)
        if (left == right).sum() <= _OFTEN_EXACT * len(left):
            return OF_NUMBERS
    raise Fault.BAD_LOSS(
        "no loss is named, and these whole numbers could be classes or ratings.",
        "For classes, add --loss zero-one. For ratings or counts, add --loss mse.",
        Place(predicted.file),
    )


def _holds_words(column: Column) -> bool:
    """Tell whether a column holds words, True and False among them."""
    return not column.is_numeric or any(cell.isalpha() for cell in column.present[:1])


def _seem_to_be_classes(query_for: Callable[[str], Query]) -> bool:
    """Judge files that no loss can read yet by their target, or else by the model's file."""
    evidence = query_for(OF_NUMBERS).evidence
    for loss in (OF_LABELS, OF_NUMBERS):
        with suppress(InputError):
            claim = find_targets(query_for(loss).evidence)
            if claim.basis > Basis.LEFTOVER:
                return _holds_classes(claim.columns[0], evidence)
    own = evidence.predictions
    fractional = [column for column in own.chosen or own.columns if column.has_fractions]
    named = list(filter(evidence.is_named_prediction, fractional))
    return all(column.is_probability or column.parts for column in named or fractional)


def _holds_classes(target: Column, numbers: Evidence) -> bool:
    """Tell labels from counts or ratings, which some fractions follow as numbers."""
    if not target.is_numeric:
        return True
    if target.has_fractions or len(target.classes) > _MOST_CLASSES or target.is_mostly_distinct:
        return False
    fractional = (c for c in numbers.predictions.numeric[:MOST_COMPARED] if c.has_fractions)
    estimates = (column for column in fractional if not column.is_probability)
    return len(target.classes) <= 2 or all(
        numbers.fit([column], target) is not Fit.FOLLOWS for column in estimates
    )
