"""How to read arrays of three axes or more: which they are, their classes, scale and shift."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from losscli.core import kinds
from losscli.core.errors import Fault, Place, listed
from losscli.core.fixes import Fix
from losscli.core.inputs import Mask
from losscli.core.names import PREDICTIONS, SCORES, TARGETS
from losscli.roles.assignment import Role, Roles
from losscli.roles.evidence import Candidates, Evidence
from losscli.roles.words import name_of
from losscli.tables.block import Field, Form
from losscli.tables.head import ArrayCell, Column
from losscli.tables.selection import undecided, with_usual_name
from losscli.tables.values import number_of
from losscli.tasks.arrays.flags import ArrayMask
from losscli.tasks.arrays.layout import Layout, layout_of, misfit, squeezed, unpadded
from losscli.tasks.arrays.pixels import refuse_channels, refuse_whole_numbers
from losscli.tasks.arrays.task import Arrays
from losscli.tasks.base import needs_one_distribution
from losscli.tasks.classes.entities import OUTSIDE, is_tag, mark_entities, require_whole_entities
from losscli.tasks.classes.scale import PROBABILITIES, RAW, Scale, needs_scores
from losscli.tasks.masking import marks_positions, masks_in
from losscli.tasks.matching import Finder, Query
from losscli.tasks.options import Options

_SAMPLED_POSITIONS, _SAMPLED_CELLS, _FEW_POSITIONS = 200, 1 << 20, 8
# A shift fits far better where its loss is below this share, by this many standard errors.
_FAR_LESS, _STANDARD_ERRORS = 0.85, 1.5
_ERRORS_AGAINST_OPTION = 3  # it takes more to refuse a --shift that was asked for
_GREATEST_LOSS = 100
_OF_MASKS = (kinds.LABELS, kinds.RANKS, kinds.MASKS)  # take an element for a pixel's class or score


def match(query: Query) -> Arrays | None:
    """Match an array of predictions, unless another column is named as the predictions."""
    evidence, options, own = query.evidence, query.options, query.evidence.predictions
    if not query.has_targets:
        shaped = [column for column in own.chosen or own.head.columns if column.shape]
        if shaped:
            raise needs_one_distribution(shaped[0])
        return None
    scores = _prediction_column(evidence)
    if scores is None:
        return None
    if not (query.kind.has_classes or query.kind == kinds.NUMBERS):
        problem = f"{query.measure.label} needs one forecast a row, and not an array of several."
        raise Fault.WRONG_SHAPE(problem, "Save a row for each target.", Place(scores.file))
    targets = _as_field(_target_columns(evidence, scores))
    first_scores, first_targets = _first_rows(evidence, scores, targets)
    layout = _layout(query, scores, targets)
    width = scores.shape[layout.axis] if layout.axis else 0  # of a position's class scores
    if query.kind in _OF_MASKS and not layout.axis:
        refuse_channels((first_targets, first_scores), Place(scores.file))
        if query.kind == kinds.MASKS and options.from_ is None:
            refuse_whole_numbers(first_scores, Place(scores.file))
        width = 0 if _are_labels(query, first_scores, first_targets) else 1
    names = _class_names(options, width, Place(scores.file))
    masks = masks_in(query, [scores, *targets.columns])
    task = Arrays(
        predictions=_as_field([scores]),
        targets=targets,
        roles=Roles(
            Role("it has three axes or more", own.option, is_named=_is_named(scores, own)),
            Role("its shape fits", "--target"),
        ),
        names=names,
        kind=query.kind,
        layout=layout,
        scale=None,
        ignored=_ignored(options, names, layout),
        positive=options.positive,
        masks=tuple(ArrayMask(_as_field([x.column]), x.meaning, x.is_doubtful) for x in masks),
        needs_scores=needs_scores(query.measure.loss),
    )
    if width > 1 and len(scores.shape) == 3:
        task = replace(task, has_entities=_counts_entities(query, task))
    unshifted = layout._replace(is_shifted=False)
    sample = unshifted.scores(first_scores)
    labels = unshifted.targets(first_targets, first_scores, Place(scores.file))
    is_real = np.ones(labels.shape[:-1], bool)
    for mask in task.masks:
        is_real &= _first_unpadded(evidence, scores, mask.field, is_real.shape)
    if query.kind.has_classes and (width or query.kind == kinds.MULTILABEL):
        is_scored = task.is_wanted(labels) & is_real
        if layout.is_shifted:
            is_scored = np.roll(is_scored, -1, axis=1) & is_real
        task = replace(task, scale=_scale(query, scores, sample, is_scored))
    if layout.axis and len(scores.shape) == 3 and not (layout.is_soft or options.no_shift):
        _require_right_shift(task, sample, labels, is_real, scores)
    return task


def default_loss(query: Query) -> str | None:
    """Return mse for two arrays of one shape, and cross-entropy for any others."""
    evidence = query.evidence
    scores = _prediction_column(evidence)
    if scores is None:
        return None
    shape = _shape_of(_as_field(_target_columns(evidence, scores)), scores)
    are_alike = squeezed(scores.shape[1:]) == squeezed(shape[1:])
    return "mse" if are_alike and query.options.class_axis is None else "cross-entropy"


def _prediction_column(evidence: Evidence) -> Column | None:
    own = evidence.predictions
    free = own.chosen or [c for c in own.head.columns if c not in evidence.targets.chosen]
    worded = [column for column in free if name_of(column.name).says_prediction]
    shaped = [column for column in free if column.shape and not marks_positions(column)]
    unnamed = [column for column in shaped if not with_usual_name([column], TARGETS)]
    candidates = own.chosen or with_usual_name(free, PREDICTIONS | SCORES) or worded or unnamed
    if not any(column.shape for column in candidates):
        return None
    if len(candidates) > 1:
        raise undecided(own.head, "prediction", own.option, candidates)
    return candidates[0]


def _is_named(scores: Column, own: Candidates) -> bool:
    name = name_of(scores.name)
    return bool(own.chosen) or own.head.is_in_memory or name.says_prediction or name.says_score


def _target_columns(evidence: Evidence, scores: Column) -> Sequence[Column]:
    targets = evidence.targets
    rest = [
        column
        for column in targets.head.columns
        if column.shape or column in targets.columns
        if column is not scores and not marks_positions(column)
    ]
    worded = [column for column in rest if name_of(column.name).says_truth]
    true = targets.chosen or with_usual_name(rest, TARGETS) or worded or rest
    is_one_matrix = len(true) == 1 or targets.chosen or not any(column.name for column in true)
    if not (true and is_one_matrix):
        raise undecided(targets.head, "target", "--target", true)
    return true


def _as_field(columns: Sequence[Column]) -> Field:
    """Return the field of an array, whose length may differ from shard to shard, or of a matrix."""
    [first, *others] = columns
    if not others and (first.shape or isinstance(first.cells[0], ArrayCell)):
        return Field((first,), numeric=True, form=Form.ARRAY)
    return Field.numbers(*columns)


def _shape_of(targets: Field, scores: Column) -> tuple[int, ...]:
    return targets.columns[0].shape or (scores.shape[0], len(targets.names))


def _first_rows(
    evidence: Evidence, scores: Column, targets: Field
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a few rows of both. Under --where, they are the files' first."""

    def rows_of(column: Column) -> NDArray[Any]:
        cells = (column.unfiltered or column).cells
        return np.array([cell.values for cell in cells if isinstance(cell, ArrayCell)])

    first = targets.columns[0]
    whole = Field.numbers(*(column.unfiltered or column for column in targets.columns))
    left, right = rows_of(scores), rows_of(first) if first.shape else whole.sample
    pairs = evidence.alignment.rows(scores, first)
    pairs = pairs[:, (pairs[0] < len(left)) & (pairs[1] < len(right))]
    if scores.unfiltered or not pairs.size:
        return left[: len(right)], right[: len(left)]
    return left[pairs[0]], right[pairs[1]]


def _first_unpadded(
    evidence: Evidence, scores: Column, mask: Field, positions: tuple[int, ...]
) -> Mask:
    """Tell which positions of the first rows are not padding, as far as a mask shows."""
    first = _first_rows(evidence, scores, mask)[1][: positions[0]]
    is_real = unpadded(first, positions) if len(first) == positions[0] else None
    return np.ones(positions, bool) if is_real is None else is_real


def _layout(query: Query, scores: Column, targets: Field) -> Layout:
    """Tell whether each element is a position, or else along which axis the classes lie."""
    options, place, shape = query.options, Place(scores.file), _shape_of(targets, scores)
    may_be_masks = query.kind in _OF_MASKS and options.class_axis is None
    if (query.kind.has_outputs or may_be_masks) and squeezed(scores.shape[1:]) == squeezed(
        shape[1:]
    ):
        layout = Layout()
    elif query.kind.has_classes:
        layout = layout_of(scores.shape, shape, options.class_axis, place)
    else:
        raise misfit(scores.shape, shape, place)
    if options.shift and (layout.axis is None or len(scores.shape) != 3):
        raise Fault.BAD_OPTION("--shift is for class scores along one sequence, as in [N, T, C].")
    return layout._replace(is_shifted=options.shift)


def _are_labels(query: Query, predicted: NDArray[Any], true: NDArray[Any]) -> bool:
    """Tell whether elements are predicted classes, and not the scores of the foreground."""
    if query.kind != kinds.LABELS or query.options.from_ in ("logits", "probs"):
        return False
    if predicted.dtype.kind in "biu":
        return True
    return bool(not (predicted % 1 > 0).any() and ((predicted > 1).any() or (true > 1).any()))


def _counts_entities(query: Query, task: Arrays) -> bool:
    """Tell whether --classes names entity tags, under a score that counts entities."""
    if query.kind != kinds.LABELS or task.needs_scores or not mark_entities(task.names):
        return False
    from losscli.losses.classes.decisions import Ratio  # which other losses need not load

    if not isinstance(query.measure.loss, Ratio):
        return False
    others = [name for name in task.names if not is_tag(name)]
    if others:
        raise Fault.UNKNOWN_CLASS(
            f"--classes names entity tags, but also {listed(others)}.",
            "Save the predicted tags as lists of names, with O in place of those.",
        )
    ignores_outside = OUTSIDE in task.names and task.names.index(OUTSIDE) in task.ignored
    goes_by_class = query.goes_by_class(task.targets.columns)
    require_whole_entities(query.measure.label, ignores_outside, goes_by_class)
    return True


def _class_names(options: Options, length: int, place: Place) -> tuple[str, ...]:
    """Return the classes of so many scores, and check the options that speak of them."""
    numbers = tuple(map(str, range(2 if length == 1 else length)))
    if options.classes and len(set(options.classes)) != len(numbers):
        problem = f"--classes needs a name for each of {len(numbers):,} classes."
        raise Fault.BAD_OPTION(problem, "", place)
    names = options.classes or numbers or ("",)
    if all(name.isdigit() for name in names) and names != numbers:
        raise Fault.BAD_OPTION(
            "an array's labels count its classes from 0, whatever --classes says."
        )
    allowed = names[1:] if length == 1 else names  # one score is of the second class
    if options.positive and length and options.positive not in allowed:
        raise Fault.UNCLEAR_CLASS(f"--positive must be one of: {listed(allowed)}.", "", place)
    return names


def _ignored(options: Options, names: Sequence[str], layout: Layout) -> tuple[float, ...]:
    """Return the numbers that --ignore-label stands for."""
    numbers = []
    for label in options.ignore_label:
        number = names.index(label) if label in names else number_of(label)
        if number is None or layout.is_soft:
            raise Fault.BAD_OPTION("--ignore-label needs a number, and one class a position.")
        numbers.append(float(number))
    return tuple(numbers)


def _scale(query: Query, column: Column, scores: NDArray[Any], is_scored: Mask) -> Scale:
    """Judge the scale by some of the first positions, leaving out padding."""
    if query.kind == kinds.RANKS and scores.shape[-1] == 1 and query.options.from_ != "probs":
        return Scale(RAW, is_independent=True)
    places = np.argwhere(is_scored if is_scored.any() else ~is_scored)
    wanted = max(_FEW_POSITIONS, min(_SAMPLED_POSITIONS, _SAMPLED_CELLS // scores.shape[-1]))
    sample = scores[tuple(places[:: max(1, len(places) // wanted)].T)].astype(np.float64)
    if scores.shape[-1] > 1:
        sample = sample[sample.any(axis=1)]  # padding is often 0
    return Scale.of(sample, [column], query)


def _require_right_shift(
    task: Arrays, scores: NDArray[Any], labels: NDArray[Any], is_real: Mask, column: Column
) -> None:
    """Refuse where the positions fit their own targets or the next far better than those asked."""
    is_shifted = task.layout.is_shifted
    is_class = (labels >= 0) & (labels < scores.shape[-1]) & ~np.isin(labels, task.ignored)
    is_class &= is_real[..., None]
    rows, steps = np.argwhere(is_class[:, :-1, 0] & is_class[:, 1:, 0])[:_SAMPLED_POSITIONS].T
    place, hint = Place(column.file), "Add --shift for a causal model's logits, or else --no-shift."
    if len(rows) < _FEW_POSITIONS and len(scores) < column.shape[0] and not is_shifted:
        problem = "the first rows have too few targets to show whether they need a shift."
        raise Fault.UNPAIRED(problem, hint, place)
    if len(rows) < 3:
        return
    losses = []
    for row, step in zip(rows, steps, strict=True):
        own = scores[row, step].astype(np.float64)
        logits = np.log(own.clip(1e-12)) if task.scale_name == PROBABILITIES else own - own.max()
        this_and_next = labels[row, step : step + 2, 0].astype(int)
        losses.append(np.log(np.exp(logits).sum()) - logits[this_and_next])
    on_own, on_next = np.minimum(losses, _GREATEST_LOSS).T
    asked, other = (on_next, on_own) if is_shifted else (on_own, on_next)
    gains = asked - other
    errors = _ERRORS_AGAINST_OPTION if is_shifted else _STANDARD_ERRORS
    is_clear = gains.mean() > errors * gains.std() / math.sqrt(len(gains))
    if not (is_clear and other.mean() < _FAR_LESS * asked.mean()):
        return
    figures = f"{other.mean():.3g} against {asked.mean():.3g}"
    if is_shifted:
        raise Fault.UNPAIRED(
            f"the first rows score far better without --shift: {figures}.",
            "If the targets are already shifted, give --no-shift in its place. If the model only "
            "repeats its input, save logits[:, :-1] and labels[:, 1:], and give --no-shift.",
            place,
        )
    problem = f"the first rows score far better against the next target: {figures}."
    raise Fault.UNPAIRED(problem, hint, place, [Fix.of("--shift")])


FINDER = Finder(match, default_loss)
