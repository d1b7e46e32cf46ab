"""Which kind of loss suits the files, where none is named."""

from collections.abc import Callable
from contextlib import suppress

from losscli.core.errors import Fault, InputError, Place
from losscli.core.inputs import Kind
from losscli.roles.evidence import Evidence
from losscli.roles.score_sets import sum_to_one
from losscli.roles.targets import find_targets
from losscli.roles.words import name_of
from losscli.tables.head import Column
from losscli.tasks.base import Labels, Reading, Scores
from losscli.tasks.choices import choices_reading
from losscli.tasks.matching import find_reading
from losscli.tasks.tags import TagScores
from losscli.tasks.tokens import token_reading

DEFAULTS = {
    Kind.VALUES: "mse",
    Kind.PROBABILITIES: "cross-entropy",
    Kind.MULTILABEL: "bce",
    Kind.LABELS: "zero-one",
}
_MOST_CLASSES = 20  # whole numbers with more values are quantities, as a rule


def default_kind(evidence_for: Callable[[Kind], Evidence]) -> Kind:
    """Where no kind can read the files, return the one whose refusal will say most."""

    def reading(kind: Kind) -> Reading | None:
        with suppress(InputError):
            return find_reading(evidence_for(kind), True, [])
        return None

    evidence = evidence_for(Kind.PROBABILITIES)
    if token_reading(evidence) or choices_reading(evidence):
        return Kind.PROBABILITIES
    if any(column.shape for column in evidence.predictions.head.columns):
        are_values = evidence.options.class_axis is None and reading(Kind.VALUES)
        return Kind.VALUES if are_values else Kind.PROBABILITIES
    if _are_class_scores(reading(Kind.PROBABILITIES)):
        return Kind.PROBABILITIES
    if any(map(evidence.tags, evidence.targets.columns)) and isinstance(
        reading(Kind.MULTILABEL), TagScores
    ):
        return Kind.MULTILABEL
    values, labels = reading(Kind.VALUES), reading(Kind.LABELS)
    if values and values.targets:
        predicted, true = values.predictions.columns, values.targets.columns
        are_chances = all(c.is_probability and c.has_fractions for c in predicted)
        if are_chances and all(len(c.classes) <= 2 and not c.has_fractions for c in true):
            return Kind.PROBABILITIES if len(values.names) == 1 else Kind.MULTILABEL
    if isinstance(labels, Labels):
        evidence = evidence_for(Kind.LABELS)
        options, columns = evidence.options, [field.columns[0] for field in labels.fields]
        is_said = options.classes or options.positive or options.class_weight
        return Kind.LABELS if is_said else _of_labels(evidence, *columns)
    if values and all(column.is_numeric for f in values.fields for column in f.columns):
        return Kind.VALUES
    true = tuple(find_targets(evidence_for(Kind.VALUES if values else Kind.LABELS)).columns)
    return Kind.PROBABILITIES if labels or _are_classes(true[0]) else Kind.VALUES


def _are_classes(column: Column) -> bool:
    is_few = not column.has_fractions and len(column.classes) <= _MOST_CLASSES
    return not column.is_numeric or (is_few and not column.is_mostly_distinct)


def _are_class_scores(reading: Reading | None) -> bool:
    if not isinstance(reading, Scores) or reading.targets is None:
        return False
    scores, true = reading.predictions, reading.targets
    if true.numeric:  # one-hot or soft
        is_soft = any(column.has_fractions for column in true.columns)
        is_alike = not is_soft or sum_to_one(scores.columns)
        return len(true.names) > 1 and sum_to_one(true.columns) and is_alike
    if len(scores.names) > 1:
        return all(reading.class_of(label) for label in true.columns[0].present[:_MOST_CLASSES])
    [score] = scores.columns
    return score.has_fractions and (score.is_probability or reading.scale == "logits")


def _of_labels(evidence: Evidence, predicted: Column, true: Column) -> Kind:
    columns = predicted, true
    if not all(c.is_numeric and not "".join(c.present[:1]).isalpha() for c in columns):
        return Kind.LABELS  # words, True and False among them
    if predicted.has_fractions or true.has_fractions:
        return Kind.VALUES
    if len(predicted.classes | true.classes) > _MOST_CLASSES:
        # A quantity with so many values is seldom predicted exactly.
        left, right = evidence.alignment.values(predicted, true, as_labels=True)
        is_often_exact = 5 * (left == right).sum() > len(left)
        is_named = name_of(predicted.name).words & {"class", "label"}
        if is_named or not is_often_exact:
            return Kind.LABELS if is_named else Kind.VALUES
    raise Fault.BAD_LOSS(
        "no loss is named, and these whole numbers could be classes or ratings.",
        "For classes, add --loss zero-one. For ratings or counts, add --loss mse.",
        Place(predicted.file),
    )
