"""Put the decisions together: how one model's file is read for one kind of loss."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from losscli.core.errors import Fault, InputError, Place, counted, listed
from losscli.core.fixes import Fix
from losscli.core.inputs import Kind
from losscli.core.names import (
    PREDICTIONS,
    TARGETS,
    USUAL,
    folded,
    label_key,
    usual_form,
    usual_positive,
)
from losscli.core.notes import Doubt, Note, Remark
from losscli.roles.affixes import match_names
from losscli.roles.claims import Claim, Strength
from losscli.roles.classes import (
    ClassList,
    classes_of,
    find_positive,
    likely_positive,
    require_fitting_classes,
    rival_positive,
)
from losscli.roles.evidence import FEW_ROWS, Candidates, Evidence, Relation, holds_labels
from losscli.roles.predictions import find_predictions
from losscli.roles.targets import find_targets
from losscli.roles.words import name_of
from losscli.tables.block import Field
from losscli.tables.cells import require_whole_vector
from losscli.tables.head import Column, Head
from losscli.tables.selection import choosing, require_distinct_names, with_usual_name
from losscli.tasks.arrays.axes import array_reading
from losscli.tasks.base import Confidence, Labels, Reading, Scores, Values, has_case_twins
from losscli.tasks.choices import choices_reading
from losscli.tasks.quantiles.task import (
    as_quantiles,
    at_one_level,
    held_to,
    with_levels,
    without_bounds,
)
from losscli.tasks.scores import scale
from losscli.tasks.scores.remedies import remedies
from losscli.tasks.scores.scale import label_and_confidence
from losscli.tasks.tags import TagScores, TagSets
from losscli.tasks.tokens import token_reading


def find_reading(evidence: Evidence, has_targets: bool, notes: list[Note]) -> Reading:
    """Without targets, the predictions are class scores that stand alone."""
    if not has_targets:
        _refuse_positions(evidence.predictions)
    elif tokens := token_reading(evidence):
        if with_usual_name(evidence.targets.columns, TARGETS) and not evidence.options.from_:
            with suppress(InputError):  # a classifier's labels and scores come first
                return _of_columns(evidence, has_targets, notes)
        return tokens
    elif special := array_reading(evidence, notes) or choices_reading(evidence):
        return special
    if evidence.kind is Kind.QUANTILES:
        plain, levels = with_levels(evidence, notes)
        reading = _of_columns(plain, has_targets, notes, bool(levels or evidence.options.levels))
        return as_quantiles(reading, levels, evidence)
    if evidence.kind is Kind.VALUES:
        plain, level = at_one_level(evidence, notes)
        reading = _of_columns(without_bounds(plain, notes), has_targets, notes)
        return held_to(reading, level, evidence.options.point_level)
    return _of_columns(evidence, has_targets, notes)


def _refuse_positions(own: Candidates) -> None:
    for column in own.chosen or own.head.columns:
        if column.shape or column.name == "filtered_resps":
            raise Fault.WRONG_SHAPE(
                "this needs one distribution a row, over the same classes.",
                "Save a matrix: where classes come last, array.reshape(-1, array.shape[-1]).",
                Place(column.file, column=column.title),
            )


def _of_columns(
    evidence: Evidence, has_targets: bool, notes: list[Note], are_levels: bool = False
) -> Reading:
    own, targets = evidence.predictions, evidence.targets
    true = find_targets(evidence) if has_targets else None
    if true and set(true.columns) & set(own.chosen):
        raise Fault.BAD_OPTION(
            "--pred and --target name the same column.", "", Place(own.head.file)
        )
    chosen = tuple(true.columns) if true else ()
    rest = own.without(chosen or with_usual_name(own.columns, TARGETS))
    evidence = replace(evidence, predictions=rest, targets=replace(targets, chosen=chosen))
    predicted = find_predictions(evidence)
    for claim, candidates, role in ((true, targets, "target"), (predicted, own, "prediction")):
        if claim:
            notes += _accept(claim, candidates, role)
    is_inferred = not (own.chosen and evidence.options.target)
    if is_inferred and _repeat_targets(predicted.columns, evidence):
        message = (
            f"The predictions, {listed((c.title for c in predicted.columns), 3)} in "
            f"{own.head.file}, are the targets by name and on all first rows. Is it the right "
            f"file? If the model is that good, name the columns with {own.option} and --target."
        )
        notes.append(Doubt.SAME_AS_TARGETS(message))
    for column in (column for column in predicted.columns if column.parts):
        require_whole_vector(column.present[0], Place(column.file, column=column.title))
    field = Field.numbers(*predicted.columns)
    if are_levels:  # which all predict the one target
        reading: Reading = Values(field, Field.numbers(*chosen), (), (), False, False)
    else:
        reading = _reading(field, evidence, notes)
    return replace(
        reading,
        reasons=(predicted.why, true.why if true else ""),
        is_inferred=is_inferred,
        naming=Fix()
        if own.asked or evidence.options.classes
        else choosing(own.option, predicted.columns),
        is_settled=_is_settled(predicted, own) and (not true or _is_settled(true, targets)),
        remedies={fault.value: option for fault, option in remedies(reading, evidence)},
    )


def _repeat_targets(predicted: Sequence[Column], evidence: Evidence) -> bool:
    """Recognise the targets' file, or a copy of it, given as the predictions."""
    true = {folded(c.name) or (c.file, c.position): c for c in evidence.targets.chosen}
    twins = ((c, true.get(folded(c.name) or (c.file, c.position))) for c in predicted)
    return all(b and evidence.alignment.relation(a, b) is Relation.SAME for a, b in twins)


def _is_settled(claim: Claim, candidates: Candidates) -> bool:
    """An option settles a role, as does a usual name, unless an empty column has one too."""
    columns = claim.columns if candidates.chosen else [*claim.columns, *candidates.columns]
    if any(not c.present and (c in claim.columns or usual_form(c.name) in USUAL) for c in columns):
        return False
    if any(set("*?") & set(name) for name in candidates.asked):
        return False  # a pattern may match a key that comes later
    is_usual = len(claim.columns) == 1 and usual_form(claim.columns[0].name) in USUAL
    return is_usual or bool(candidates.chosen)


def _accept(claim: Claim, candidates: Candidates, role: str) -> list[Note]:
    if not candidates.chosen:
        require_distinct_names(claim.columns)
    is_plain = len(candidates.columns) == len(claim.columns)
    if (
        claim.strength is not Strength.LEFTOVER
        or is_plain
        or usual_form(claim.columns[0].name) in PREDICTIONS
    ):
        return []
    taken = f"Took {listed(c.title for c in claim.columns)} in {candidates.head.file} as the {role}"
    return [
        Doubt.COLUMN_ASSUMED(
            f"{taken}; {candidates.option} chooses another.",
            choosing(candidates.option, claim.columns),
        )
    ]


def _reading(predicted: Field, evidence: Evidence, notes: list[Note]) -> Reading:
    kind, own, target = evidence.kind, evidence.predictions, evidence.target
    true = Field.numbers(*evidence.targets.chosen)
    if kind is Kind.VALUES:
        order = _order(predicted, true, evidence, notes)
        if not own.chosen:
            _refuse_disguised_outputs(own.head, predicted.columns, [true.owners[i] for i in order])
        pairs = enumerate(zip(order, predicted.names, strict=True))
        names = tuple(true.names[i] or name or str(position) for position, (i, name) in pairs)
        has_others = bool(own.without(predicted.columns).numeric)
        return Values(predicted, true, names, order, not own.chosen, has_others)
    if target and evidence.tags(target):
        return _tagged(predicted, target, evidence, notes)
    pair = label_and_confidence(evidence)
    if pair == predicted.columns and not true.columns and len(pair[0].classes) <= 2:
        return _scores(Field.numbers(pair[1]), None, evidence, notes)  # entropy is alike for both
    if evidence.options.from_ == "confidence" or pair == predicted.columns:
        is_usable = pair and pair[1].is_numeric and not pair[0].has_fractions
        if not (is_usable and pair and target) or kind is Kind.SCORES:
            raise Fault.UNCLEAR_SCALE(
                "a label and its confidence serve zero-one and the losses on probabilities.",
                "They need a column of target labels, and --pred LABEL,CONFIDENCE in that order.",
                Place(own.head.file),
            )
        if kind is Kind.LABELS:
            return _labels(pair[0], target, evidence)
        return _confidence(*pair, target, evidence)
    is_one = len(predicted.names) == 1 and not evidence.options.from_
    if kind is Kind.LABELS and target and is_one and holds_labels(predicted.columns[0], target):
        return _labels(predicted.columns[0], target, evidence)
    if not any(column.is_numeric for column in predicted.columns):
        raise Fault.NO_COLUMN(
            f"this loss needs class scores, and {predicted.columns[0].title} holds no numbers.",
            f"Name them with {own.option}, or score predicted labels with --loss zero-one.",
            Place(own.head.file),
        )
    return _scores(predicted, true if true.columns else None, evidence, notes)


def _tagged(predicted: Field, target: Column, evidence: Evidence, notes: list[Note]) -> Reading:
    first, separator = predicted.columns[0], evidence.options.tag_separator
    if evidence.options.positive or evidence.options.class_weight:
        raise Fault.BAD_OPTION("--positive and --class-weight need one class a row, and not tags.")
    is_listed = len(predicted.columns) == 1 and not first.has_fractions
    if evidence.kind is Kind.LABELS and is_listed:
        if evidence.options.classes:
            raise Fault.BAD_OPTION("predicted tags name themselves, so they take no --classes.")
        return TagSets(**vars(_labels(first, target, evidence)), separator=separator)
    if evidence.kind is not Kind.MULTILABEL:
        raise Fault.BAD_LOSS(
            f"{target.title} holds sets of tags, but this loss needs one class a row.",
            "Score them with --loss bce against a score for each tag, or with accuracy or f1 "
            "against predicted tags.",
            Place(target.file),
        )
    scores = replace(_scores(predicted, None, evidence, notes), targets=Field.text(target))
    known = classes_of(predicted, evidence.labels, evidence.options.classes)
    return TagScores(**vars(scores), known=known, separator=separator)


def _labels(predicted: Column, true: Column, evidence: Evidence) -> Labels:
    header = label_key(predicted.name), label_key(true.name)
    rows = set(zip(*evidence.alignment.values(predicted, true, as_labels=True), strict=True))
    classes = {*map(label_key, evidence.options.classes or ()), *chain(*rows - {header})}
    return Labels(
        Field.text(predicted),
        Field.text(true),
        evidence.options.classes or (),
        is_case_sensitive=has_case_twins(true.cells) or has_case_twins(predicted.cells),
        allows_fractions=true.has_fractions or predicted.has_fractions or not predicted.is_numeric,
        is_named_as_class=classes >= set(header),
        positive=evidence.options.positive,
    )


def _confidence(label: Column, score: Column, target: Column, evidence: Evidence) -> Confidence:
    options, labels = evidence.options, [*evidence.labels, *dict.fromkeys(label.present)]
    if len(target.classes | label.classes) > 2 or not label.present:
        raise Confidence.needs_two_classes(Place(label.file, column=label.title))
    if options.positive is None and not options.classes:
        options = replace(options, positive=likely_positive([*target.present, *label.present]))
    classes = find_positive(score, labels, target, options, None)
    fields = Field.numbers(score), Field.text(target)
    return Confidence(
        *fields, classes.names, "probabilities", True, classes=classes, label=Field.text(label)
    )


def _scores(predicted: Field, true: Field | None, evidence: Evidence, notes: list[Note]) -> Scores:
    kind, options, target = evidence.kind, evidence.options, evidence.target
    is_binary = len(predicted.names) == 1
    independent = is_binary or kind is Kind.MULTILABEL
    if not independent:
        scale.refuse_disguised_scores(predicted, evidence)
    read_as = "scores"
    if kind is Kind.SCORES:
        if options.from_ == "probs" or scale.look_like_probabilities(predicted, independent):
            message = "The scores look like probabilities, but this loss is meant for raw scores."
            notes.append(Remark.SCORES_ARE_PROBABILITIES(message))
    elif kind is Kind.RANKS and is_binary and options.from_ != "probs":
        is_probability = not options.from_ and scale.look_like_probabilities(predicted, True)
        read_as = "probabilities" if is_probability else read_as
    elif kind is not Kind.LABELS or is_binary:
        is_logits = scale.are_logits(predicted, independent, evidence, notes)
        read_as = "logits" if is_logits else "probabilities"
    if options.classes and not is_binary:
        require_fitting_classes(predicted, options.classes)
    classes = classes_of(predicted, evidence.labels, options.classes)
    whole = predicted.columns[0].unfiltered  # `--where 'p>0.8'` does not make p a confidence
    has_low = bool(whole and (whole.numbers < 0.5).any())
    reading = Scores(
        predicted,
        true,
        ("0", "1") if is_binary else classes.names,
        read_as,
        independent,
        normalize=options.normalize and read_as == "probabilities" and not independent,
        may_be_confidence=is_binary
        and read_as == "probabilities"
        and not (options.from_ or has_low),
        may_be_mixed=read_as == "logits" and not (independent or options.from_),
        may_be_decisions=kind is Kind.LABELS and not is_binary,
        positive=classes.positive(options.positive),
    )
    if true is None:
        return reading
    if target is None or (is_binary and target.has_fractions and options.positive is None):
        return replace(reading, order=_order(predicted, true, evidence, notes, reading.names))
    if is_binary:
        score = predicted.columns[0]
        favoured = _favoured(score, target, evidence)
        two = find_positive(score, evidence.labels, target, options, favoured)
        if options.positive and (rival := rival_positive(score, target, two, favoured)):
            message = (
                f"{score.title} was read as a score of class {two.positive}, as --positive says"
            )
            notes.append(Doubt.POSITIVE_DOUBTED(f"{message}, but it seems to be of {rival}."))
            reading = replace(
                reading, is_flipped=rival != favoured or usual_positive(two.names) == rival
            )
        return replace(reading, targets=Field.text(target), names=two.names, classes=two)
    if classes.by_position and (every := target.unfiltered) and "0" not in every.classes:
        _refuse_counting_from_one(classes, every)
    if classes.by_position and any(predicted.names) and not options.classes:
        _refuse_reversed(predicted, target, evidence)
        mapping = listed(f"{position}={name}" for position, name in enumerate(classes.names))
        message = f"Labels were read as column positions: {mapping}. See --classes."
        notes.append(
            Doubt.LABELS_AS_POSITIONS(message, Fix.of("--classes", ",".join(classes.names)))
        )
    return replace(reading, targets=Field.text(target), classes=classes)


def _refuse_counting_from_one(classes: ClassList, target: Column) -> None:
    """--where may have left out the last class, which alone would show it."""
    if (last := str(len(classes.names))) in target.classes:
        raise classes.unknown(last, Place(target.file, column=target.title))


def _refuse_reversed(scores: Field, target: Column, evidence: Evidence) -> None:
    """Two columns are often written with the positive class first, where labels count from 0."""
    if len(scores.names) != 2:
        return
    first, second = map(name_of, scores.names)
    is_positive = first.words & {"pos", "positive", "yes"}
    is_negative = second.words & {"neg", "negative", "no", "not"}
    is_named = is_positive or is_negative or first.subject == name_of(target.name).subject != set()
    rise = evidence.rise(scores.columns[-1], target) if len(scores.columns) == 2 else 0
    falls = evidence.is_clear(-rise, scores.columns[0], target)
    if (falls and len(target.cells) >= FEW_ROWS) or (is_named and not rise > 0):
        raise Fault.UNCLEAR_CLASS(
            f"labels would count {listed(scores.names)} as 0, 1, but the first seems to be 1.",
            "Name the class of each column, in order, with --classes.",
            Place(scores.columns[0].file),
            [Fix.of("--classes", "1,0")] if falls and target.classes == {"0", "1"} else [],
        )


def _favoured(score: Column, target: Column, evidence: Evidence) -> str | None:
    """Return the class that a score clearly rises with."""
    rise = evidence.rise(score, target)
    if len(target.cells) < FEW_ROWS or not evidence.is_clear(abs(rise), score, target):
        return None
    positive = likely_positive(target.classes)
    return next(cell for cell in target.present if (label_key(cell) == positive) == (rise > 0))


def _refuse_disguised_outputs(
    head: Head, predictions: Sequence[Column], targets: Sequence[Column]
) -> None:
    """Refuse inferred outputs that are more likely a row number, or the halves of 1,5."""
    first, twin = predictions[0], targets[0]
    if len(predictions) < 2 or first.has_fractions or twin.has_fractions:
        return
    columns = [*predictions, *targets]
    is_distinct = len(set(first.cells)) == len(first.cells) > 2
    if is_distinct and any(column.has_fractions for column in predictions):
        raise Fault.UNCLEAR_COLUMN(
            f"column {first.title} could be an id, or one of several outputs.",
            "Name the id with --id COLUMN, or all the outputs with --pred COLUMNS.",
            Place(first.file),
        )
    is_bare = head.format == "CSV" and not any(c.name or c.has_fractions for c in columns)
    if is_bare and len(columns) == 4 and all(map(str.isdigit, predictions[1].cells)):
        raise Fault.UNCLEAR_COLUMN(
            "rows such as 1,5 could be two outputs, or one number with a decimal comma.",
            "Say which, with --decimal MARK or with --pred COLUMNS.",
            Place(first.file),
        )


def _order(
    predicted: Field,
    true: Field,
    evidence: Evidence,
    notes: list[Note],
    classes: Sequence[str] = (),
) -> tuple[int, ...]:
    """Return, for each prediction column, the position of its target column."""
    own, width = evidence.predictions, len(predicted.names)
    if width != len(true.names):
        raise Fault.WRONG_SHAPE(
            f"there {'is' if width == 1 else 'are'} {counted(width, 'prediction')} a row, "
            f"but {counted(len(true.names), 'target')}.",
            f"Shapes are never broadcast. Choose the columns with {own.option} and --target.",
            Place(predicted.columns[0].file),
        )
    in_order = tuple(range(width))
    pairs = max((match_names(names, true.names) for names in (predicted.names, classes)), key=len)
    if len(pairs) == width:
        return tuple(pairs.values())
    if width == 1 or not (_has_names(predicted) or _has_names(true)):
        return in_order
    is_chosen = own.chosen and evidence.options.target
    if _has_names(predicted) and _has_names(true) and (pairs or not is_chosen):
        raise Fault.UNCLEAR_COLUMN(
            f"the predictions ({listed(predicted.names)}) and the targets ({listed(true.names)}) "
            "do not match by name.",
            f"Rename them or, if no name is shared, list both in the same order with {own.option} "
            "and --target.",
        )
    sides = [[name or f"@{i + 1}" for i, name in enumerate(f.names)] for f in (predicted, true)]
    mapping = listed(map("=".join, zip(*sides, strict=True)))
    message = f"Columns were paired in order: {mapping}."
    fix = choosing(own.option, predicted.columns) + choosing("--target", true.columns)
    notes.append(
        Remark.COLUMNS_BY_POSITION(message)
        if is_chosen
        else Doubt.COLUMNS_BY_POSITION(message, fix)
    )
    return in_order


def _has_names(field: Field) -> bool:
    return all(field.names) and list(field.names) != [str(i) for i in range(len(field.names))]
