"""Which of the tasks on classes a model's columns hold."""

from dataclasses import replace
from functools import partial
from itertools import chain

from losscli.core import kinds
from losscli.core.errors import Fault, Place, listed
from losscli.core.fixes import NO_FIX, Fix
from losscli.core.names import label_key
from losscli.core.notes import Doubt
from losscli.roles.assignment import Assignment, assign
from losscli.roles.classes import (
    classes_of,
    find_positive,
    likely_positive,
    refuse_other_positive,
    require_fitting_classes,
)
from losscli.roles.evidence import FEW_ROWS, Evidence, holds_labels
from losscli.roles.outputs import pair_outputs
from losscli.roles.words import name_of
from losscli.tables.block import Field
from losscli.tables.head import Column
from losscli.tasks.base import Task
from losscli.tasks.classes.columns import shapes_for
from losscli.tasks.classes.disguises import (
    label_and_confidence,
    refuse_complement_of_logit,
    refuse_sorted_scores,
)
from losscli.tasks.classes.labels import Labels, has_case_twins
from losscli.tasks.classes.remedies import remedies
from losscli.tasks.classes.scale import PROBABILITIES, Scale, needs_scores
from losscli.tasks.classes.scores import Confidence, Scores, needs_two_classes
from losscli.tasks.classes.tags import TagScores, TagSets
from losscli.tasks.matching import Finder, Query
from losscli.tasks.options import Options


def match(query: Query) -> Task | None:
    """Find the columns for a loss on classes. Without targets, they are scores that stand alone."""
    if not query.kind.has_classes:
        return None
    found = assign(query.evidence, partial(shapes_for, query), query.notes, query.has_targets)
    query = replace(query, evidence=found.evidence)
    task = _task_of(found, query)
    return replace(task, remedies=dict(remedies(task, query)))


def _task_of(found: Assignment, query: Query) -> Task:
    evidence, predicted, stated = query.evidence, found.predictions, query.options.from_
    target, own = evidence.target, evidence.predictions
    if target and evidence.holds_tags(target):
        return _of_tags(found, target, query)
    pair = label_and_confidence(evidence, stated)
    if pair == predicted.columns and not query.has_targets and len(pair[0].classes) <= 2:
        alone = found._replace(predictions=Field.numbers(pair[1]))
        return _scores(alone, query)  # the entropy is the same whichever class it is of
    if stated == "confidence" or pair == predicted.columns:
        return _of_confidence(found, pair, query)
    is_one_column = len(predicted.names) == 1 and not stated
    first = predicted.columns[0]
    if query.kind == kinds.LABELS and target and is_one_column and holds_labels(first, target):
        return _labels(found, first, target, query)
    if not any(column.is_numeric for column in predicted.columns):
        raise Fault.NO_COLUMN(
            f"this loss needs class scores, and {first.title} holds no numbers.",
            f"Name them with {own.option}, or score predicted labels with --loss zero-one.",
            Place(own.head.file),
        )
    scores = _scores(found, query)
    if not query.has_targets:
        return scores
    is_soft = target is None or (
        scores.is_binary and target.has_fractions and query.options.positive is None
    )
    if target is None or is_soft:
        return replace(scores, order=pair_outputs(found, query.notes, scores.names))
    if scores.is_binary:
        return _against_two_classes(scores, target, query)
    return _against_labels(scores, target, query)


def _of_tags(found: Assignment, target: Column, query: Query) -> Task:
    options, predicted = query.options, found.predictions
    if options.positive or options.class_weight:
        raise Fault.BAD_OPTION("--positive and --class-weight need one class a row, and not tags.")
    first = predicted.columns[0]
    if query.kind == kinds.LABELS and len(predicted.columns) == 1 and not first.has_fractions:
        if options.classes:
            raise Fault.BAD_OPTION("predicted tags name themselves, so they take no --classes.")
        return TagSets(
            **vars(_labels(found, first, target, query)), separator=options.tag_separator
        )
    if query.kind != kinds.MULTILABEL:
        raise Fault.BAD_LOSS(
            f"{target.title} holds sets of tags, but this loss needs one class a row.",
            "Score them with --loss bce, f1 or roc-auc against a score for each tag, or with f1 "
            "against predicted tags.",
            Place(target.file),
        )
    scores = replace(_scores(found, query), targets=Field.text(target))
    known = classes_of(predicted, query.evidence.labels, options.classes)
    return TagScores(**vars(scores), known=known, separator=options.tag_separator)


def _labels(found: Assignment, predicted: Column, true: Column, query: Query) -> Labels:
    header = label_key(predicted.name), label_key(true.name)
    rows = set(zip(*query.evidence.alignment.labels(predicted, true), strict=True))
    classes = {*map(label_key, query.options.classes or ()), *chain(*rows - {header})}
    letters = [cell for cell in predicted.cells if len(cell) == 1]  # a and A may be two classes
    return Labels(
        predictions=Field.text(predicted),
        targets=Field.text(true),
        roles=found.roles,
        names=query.options.classes or (),
        positive=query.options.positive,
        is_case_sensitive=has_case_twins(true.cells) or has_case_twins(letters),
        allows_fractions=true.has_fractions or predicted.has_fractions or not predicted.is_numeric,
        is_named_as_class=classes >= set(header),
    )


def _of_confidence(found: Assignment, pair: tuple[Column, Column] | None, query: Query) -> Task:
    """Read a predicted label and its probability: as that label, or as a score of two classes."""
    evidence, target = query.evidence, query.evidence.target
    is_usable = pair and pair[1].is_numeric and not pair[0].has_fractions
    if not (is_usable and pair and target) or query.kind == kinds.RAW_SCORES:
        raise Fault.UNCLEAR_SCALE(
            "a label and its confidence serve zero-one and the losses on probabilities.",
            "They need a column of target labels, and --pred LABEL,CONFIDENCE in that order.",
            Place(evidence.predictions.head.file),
        )
    label, score = pair
    if query.kind == kinds.LABELS and not needs_scores(query.measure.loss):
        return replace(_labels(found, label, target, query), has_confidence=True)
    if len(target.classes | label.classes) > 2 or not label.present:
        raise needs_two_classes(Place(label.file, column=label.title))
    stated = _stated_positive(query.options) or likely_positive([*target.present, *label.present])
    labels = [*evidence.labels, *dict.fromkeys(label.present)]
    classes = find_positive(score, labels, target, stated, favoured=None)
    return Confidence(
        predictions=Field.numbers(score),
        targets=Field.text(target),
        roles=found.roles,
        names=classes.names,
        scale=Scale(PROBABILITIES, is_independent=True),
        coding=classes,
        label=Field.text(label),
    )


def _scores(found: Assignment, query: Query) -> Scores:
    """Settle all about class scores that does not depend on how the targets are written."""
    predicted, options = found.predictions, query.options
    is_binary = len(predicted.names) == 1
    if not (is_binary or query.kind == kinds.MULTILABEL):
        refuse_complement_of_logit(predicted, query)
        refuse_sorted_scores(predicted, query.evidence)
    scale = Scale.of(predicted.sample, predicted.columns, query)
    if options.classes and not is_binary:
        require_fitting_classes(predicted, options.classes)
    classes = classes_of(predicted, query.evidence.labels, options.classes)
    whole = predicted.columns[0].unfiltered  # `--where 'p>0.8'` does not make p a confidence
    is_known = options.from_ or (whole and (whole.numbers < 0.5).any())
    return Scores.of(
        found,
        names=("0", "1") if is_binary else classes.names,
        scale=scale,
        positive=classes.positive(options.positive),
        are_classes_stated=bool(options.classes),
        may_be_confidence=is_binary and scale.name == PROBABILITIES and not is_known,
        may_be_decisions=query.kind == kinds.LABELS and not is_binary,
    )


def _stated_positive(options: Options) -> str | None:
    """Return the class of a single score column, if --positive or --classes gives it."""
    if options.positive is not None or not options.classes:
        return options.positive
    if len(options.classes) > 1:
        problem = "--classes names several classes, but there is one score column."
        raise Fault.BAD_OPTION(problem, f"Use --positive {options.classes[-1]} instead.")
    return options.classes[0]


def _against_two_classes(scores: Scores, target: Column, query: Query) -> Scores:
    """Find the class that one score column speaks of."""
    [score] = scores.predictions.columns
    favoured = _favoured(score, target, query.evidence)
    two = find_positive(
        score, query.evidence.labels, target, _stated_positive(query.options), favoured
    )
    if query.options.positive:
        refuse_other_positive(score, target, two, favoured)
    return replace(scores, targets=Field.text(target), names=two.names, coding=two)


def _favoured(score: Column, target: Column, evidence: Evidence) -> str | None:
    """Return the class that a score clearly rises with."""
    rise = evidence.rise(score, target)
    if len(target.cells) < FEW_ROWS or not evidence.is_clear(abs(rise), score, target):
        return None
    positive = likely_positive(target.classes)
    return next(cell for cell in target.present if (label_key(cell) == positive) == (rise > 0))


def _against_labels(scores: Scores, target: Column, query: Query) -> Scores:
    """Find the column that each label names or counts."""
    predicted, given = scores.predictions, query.options.classes
    classes = classes_of(predicted, query.evidence.labels, given)
    whole = (
        target.unfiltered
    )  # --where may have left out the last class, which shows a count from 1
    last = str(len(classes.names))
    if classes.by_position and whole and "0" not in whole.classes and last in whole.classes:
        raise classes.unknown(last, Place(target.file, column=target.title))
    if classes.by_position and any(predicted.names) and not given:
        _refuse_positive_first(predicted, target, query.evidence)
        mapping = listed(f"{position}={name}" for position, name in enumerate(classes.names))
        message = f"Labels were read as column positions: {mapping}. See --classes."
        can_be_listed = not any("," in name for name in classes.names)
        fix = Fix.of("--classes", ",".join(classes.names)) if can_be_listed else NO_FIX
        query.notes.append(Doubt.LABELS_AS_POSITIONS(message, fix))
    return replace(scores, targets=Field.text(target), coding=classes)


def _refuse_positive_first(scores: Field, target: Column, evidence: Evidence) -> None:
    """Refuse two columns whose names put the positive class first, where labels count from 0."""
    if len(scores.names) != 2:
        return
    first, second = map(name_of, scores.names)
    is_positive = first.words & {"pos", "positive", "yes"}
    is_negative = second.words & {"neg", "negative", "no", "not"}
    is_namesake = first.subject and first.subject == name_of(target.name).subject
    rise = evidence.rise(scores.columns[1], target) if len(scores.columns) == 2 else 0
    if (is_positive or is_negative or is_namesake) and not rise > 0:
        is_shown = evidence.is_clear(-rise, scores.columns[0], target) and target.classes == {
            "0",
            "1",
        }
        raise Fault.UNCLEAR_CLASS(
            f"labels would count {listed(scores.names)} as 0, 1, but the first seems to be 1.",
            "Name the class of each column, in order, with --classes.",
            Place(scores.columns[0].file),
            [Fix.of("--classes", "1,0")] if is_shown else [],
        )


FINDER = Finder(match)
