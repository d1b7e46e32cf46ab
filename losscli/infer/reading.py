"""Put the rules together: how one model's file is read for one kind of loss."""

from collections.abc import Sequence
from dataclasses import replace

from losscli.core.errors import Fault, Note, Place, counted, listed
from losscli.core.inputs import Kind
from losscli.core.names import PREDICTIONS, TARGETS, label_key
from losscli.infer import columns, scores
from losscli.infer.affixes import match_names, stems
from losscli.infer.classes import class_names, find_classes, find_positive
from losscli.infer.columns import Side
from losscli.infer.options import ReadOptions
from losscli.infer.readings import Labels, Reading, Scores, Values, has_case_twins
from losscli.infer.selection import named, pasted, require_distinct_names, with_usual_name
from losscli.tables.block import Field
from losscli.tables.head import Column


def find_reading(
    kind: Kind, predictions: Side, targets: Side | None, options: ReadOptions, notes: list[Note]
) -> Reading:
    """Without `targets`, the predictions are class scores that stand alone."""
    if targets is None:
        own = predictions.without(with_usual_name(predictions.free, TARGETS))
        found = list(own.chosen or scores.find_scores(own, ()))
        return _scores(kind, _numbers(found, own), None, [], options, notes)

    true = _numbers(columns.find_targets(targets, predictions, kind, notes), targets)
    own = columns.own_columns(predictions, targets, true.columns, kind)
    if set(true.columns) & set(own.chosen):
        raise Fault.BAD_OPTION(
            "--pred and --target name the same column.", "", Place(own.head.file)
        )
    labels = _first_labels(true, options)
    if own.chosen:
        found = list(own.chosen)
    elif len(true.names) > 1:
        found = columns.find_outputs(own, true.names) if kind in _INDEPENDENT else []
        found = found or scores.find_scores(own, stems(true.names))
    elif kind is Kind.VALUES or (kind is Kind.LABELS and _has_predicted_labels(own, true)):
        twins = named(own.head.data, true.columns[0].name)
        holds_targets = own.head is targets.head or not set(twins) <= set(own.free)
        found = [columns.find_prediction(own, kind, holds_targets, notes)]
    else:
        found = scores.find_scores(own, labels)
    predicted = _numbers(found, own)

    if kind is Kind.VALUES:
        order = _order(predicted, true, own, targets, notes)
        if not own.chosen:
            columns.refuse_disguised_outputs(own.head, found, [true.owners[i] for i in order])
        pairs = enumerate(zip(order, predicted.names, strict=True))
        names = tuple(true.names[i] or name or str(position) for position, (i, name) in pairs)
        unused = tuple(own.without(found).numeric)
        return Values(predicted, true, names, order, is_inferred=not own.chosen, unused=unused)
    if kind is Kind.LABELS and _are_labels(predicted, true, options):
        return _labels(predicted.columns[0], true.columns[0], options)
    reading = _scores(kind, predicted, true, labels, options, notes)
    if reading.classes is None:
        return replace(reading, order=_order(predicted, true, own, targets, notes, reading.names))
    return reading


_INDEPENDENT = (Kind.VALUES, Kind.MULTILABEL)


def _numbers(found: Sequence[Column], side: Side) -> Field:
    if not side.chosen:
        require_distinct_names(found)
    return Field.numbers(*found)


def _first_labels(targets: Field, options: ReadOptions) -> list[str]:
    """Return the distinct labels of the first rows, in the order met."""
    ignored = set(map(label_key, options.ignore_label))
    cells = dict.fromkeys(targets.columns[0].cells if len(targets.names) == 1 else ())
    return [cell for cell in cells if cell and label_key(cell) not in ignored]


def _has_predicted_labels(predictions: Side, true: Field) -> bool:
    twins = [c for c in named(predictions.free, true.columns[0].name) if not c.has_fractions]
    usual = with_usual_name(predictions.free, PREDICTIONS) or twins
    return bool(usual) or len(predictions.free) == 1 or not predictions.numeric


def _are_labels(predicted: Field, true: Field, options: ReadOptions) -> bool:
    """Tell one column of predicted labels from one of scores."""
    column, target = predicted.columns[0], true.columns[0]
    if len(predicted.names) > 1 or len(true.names) > 1 or column.parts or options.from_:
        return False
    shares_values = set(map(label_key, column.present)) <= set(map(label_key, target.present))
    return not column.has_fractions or (target.has_fractions and shares_values)


def _labels(predicted: Column, true: Column, options: ReadOptions) -> Labels:
    return Labels(
        Field.text(predicted),
        Field.text(true),
        options.classes or (),
        is_case_sensitive=has_case_twins(true.cells) or has_case_twins(predicted.cells),
        allows_fractions=true.has_fractions or not predicted.is_numeric,
    )


def _scores(
    kind: Kind,
    predicted: Field,
    true: Field | None,
    labels: Sequence[str],
    options: ReadOptions,
    notes: list[Note],
) -> Scores:
    is_binary = len(predicted.names) == 1
    independent = is_binary or kind is Kind.MULTILABEL
    scale = "scores"
    if kind is Kind.SCORES:
        if options.from_ == "probs" or scores.look_like_probabilities(predicted, independent):
            message = "The scores look like probabilities, but this loss is meant for raw scores."
            notes.append(Note("scores-are-probabilities", message))
    elif kind is not Kind.LABELS or is_binary:
        is_logits = scores.are_logits(predicted, independent, options, notes)
        scale = "logits" if is_logits else "probabilities"
    reading = Scores(
        predicted,
        true,
        ("0", "1") if is_binary else class_names(predicted, labels, options),
        scale,
        independent,
        normalize=options.normalize and scale == "probabilities" and not independent,
        may_be_confidence=is_binary and scale == "probabilities" and not options.from_,
    )
    if true is None or len(true.names) > 1 or true.columns[0].parts:
        return reading
    target = true.columns[0]
    if is_binary and target.has_fractions and options.positive is None:
        return reading
    classes = (
        find_positive(predicted.columns[0], labels, target, options)
        if is_binary
        else find_classes(predicted, labels, options, notes)
    )
    return replace(reading, targets=Field.text(target), names=classes.names, classes=classes)


def _order(
    predicted: Field,
    true: Field,
    own: Side,
    targets: Side,
    notes: list[Note],
    classes: Sequence[str] = (),
) -> tuple[int, ...]:
    """Return, for each prediction column, the position of its target column."""
    width = len(predicted.names)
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
    is_chosen = own.chosen and targets.chosen
    if _has_names(predicted) and _has_names(true) and (pairs or not is_chosen):
        raise Fault.UNCLEAR_COLUMN(
            f"the predictions ({listed(predicted.names)}) and the targets ({listed(true.names)}) "
            "do not match by name.",
            "Rename them or, if no name is shared, list both in the same order: "
            f"{pasted(own.option, predicted.columns)} {pasted('--target', true.columns)}.",
        )
    sides = [[name or f"@{i + 1}" for i, name in enumerate(f.names)] for f in (predicted, true)]
    mapping = listed(map("=".join, zip(*sides, strict=True)))
    notes.append(Note("columns-by-position", f"Columns were paired in order: {mapping}."))
    return in_order


def _has_names(field: Field) -> bool:
    return all(field.names) and list(field.names) != [str(i) for i in range(len(field.names))]
