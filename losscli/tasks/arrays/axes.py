"""How to read arrays of three axes or more: which they are, the classes' axis, scale and shift."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from losscli.core.errors import Fault, Place, listed
from losscli.core.fixes import Fix
from losscli.core.inputs import Kind
from losscli.core.names import PREDICTIONS, SCORES, TARGETS
from losscli.core.notes import Doubt, Note
from losscli.roles.evidence import Evidence
from losscli.roles.score_sets import is_distribution
from losscli.roles.words import name_of
from losscli.tables.block import Field, Form
from losscli.tables.head import ArrayCell, Column
from losscli.tables.selection import named, undecided, with_usual_name
from losscli.tables.values import number_of
from losscli.tasks.arrays.task import Arrays, misfit, side_by_side, squeezed

_SAMPLED_POSITIONS, _FEW_POSITIONS = 200, 8


def array_reading(evidence: Evidence, notes: list[Note]) -> Arrays | None:
    if (found := _columns(evidence)) is None:
        return None
    (scores, true), options, kind = found, evidence.options, evidence.kind
    targets = Field((true[0],), True, form=Form.ARRAY) if _is_array(true) else Field.numbers(*true)
    place, rows = Place(scores.file), scores.shape[:1]
    shape = true[0].shape or (*rows, len(targets.names))
    sample, labels = _first_rows(evidence, scores, targets)
    axis, is_soft = _class_axis(scores.shape, shape, kind, options.class_axis, sample, place)
    if options.shift and (axis is None or len(scores.shape) != 3):
        raise Fault.BAD_OPTION("--shift is for class scores along one sequence, as in [N, T, C].")
    width = max(2, scores.shape[axis]) if axis else 0
    if options.classes and len(set(options.classes)) != width:
        raise Fault.BAD_OPTION(f"--classes needs a name for each of {width:,} classes.", "", place)
    names = options.classes or tuple(map(str, range(width))) or ("",)
    if all(name.isdigit() for name in names) and names != tuple(map(str, range(width))):
        raise Fault.BAD_OPTION(
            "an array's labels count its classes from 0, whatever --classes says."
        )
    allowed = names[1:] if axis and scores.shape[axis] == 1 else names  # one score is of the second
    if options.positive and axis and options.positive not in allowed:
        raise Fault.UNCLEAR_CLASS(f"--positive must be one of: {listed(allowed)}.", "", place)
    ignored = [names.index(x) if x in names else number_of(x) for x in options.ignore_label]
    if None in ignored or (ignored and is_soft):
        raise Fault.BAD_OPTION("--ignore-label needs a number, and one class a position.")
    reading = Arrays(
        predictions=Field((scores,), True, form=Form.ARRAY),
        names=names,
        targets=targets,
        kind=kind,
        axis=axis,
        is_soft=is_soft,
        scale=_scale(evidence, scores, sample, axis),
        normalize=options.normalize and scores.shape[axis or 0] > 1 and axis is not None,
        shift=options.shift,
        ignored=tuple(float(label) for label in ignored if label is not None),
        positive=options.positive,
        reasons=("it has three axes or more", "its shape fits"),
        is_settled=True,
    )
    _refuse_padding(evidence, reading)
    if axis and len(scores.shape) == 3 and not (is_soft or options.no_shift):
        notes += _judge_shift(reading, *side_by_side(sample, labels, axis, False, False), scores)
    return reading


def _is_array(columns: Sequence[Column]) -> bool:
    """Unlike a vector, its length may differ from shard to shard."""
    return len(columns) == 1 and bool(
        columns[0].shape or isinstance(columns[0].cells[0], ArrayCell)
    )


def _refuse_padding(evidence: Evidence, reading: Arrays) -> None:
    """A mask beside the targets shows positions that would be scored, though they are padding."""
    for mask in named(evidence.targets.head.columns, "attention_mask"):
        if mask.parts and (labels := reading.targets.sample).shape == mask.numbers.shape:
            is_scored = (labels >= 0) & ~np.isin(labels, reading.ignored)
            if (is_scored & (mask.numbers == 0)).any():
                raise Fault.OUT_OF_RANGE(
                    "some targets are padding, as attention_mask is 0 there.",
                    "Set those to -100, and add --ignore-label=-100.",
                    Place(mask.file),
                )


def _columns(evidence: Evidence) -> tuple[Column, Sequence[Column]] | None:
    """An array among other columns is the predictions only where nothing else is named so."""
    own, targets = evidence.predictions, evidence.targets
    free = own.chosen or [c for c in own.head.columns if c not in targets.chosen]
    worded = with_usual_name(free, PREDICTIONS | SCORES) or [
        column for column in free if name_of(column.name).says_prediction
    ]
    unnamed = [c for c in free if c.shape and not with_usual_name([c], TARGETS)]
    candidates = own.chosen or worded or unnamed
    if not any(column.shape for column in candidates):
        return None
    if len(candidates) > 1:
        raise undecided(own.head, "prediction", own.option, candidates)
    rest = [
        c
        for c in targets.head.columns
        if c is not candidates[0] and (c.shape or c in targets.columns)
    ]
    rest = [column for column in rest if column.name != "attention_mask"]
    true = targets.chosen or with_usual_name(rest, TARGETS) or rest
    if not true or (len(true) > 1 and not targets.chosen and any(c.name for c in true)):
        raise undecided(targets.head, "target", "--target", true)
    return candidates[0], true


def _first_rows(
    evidence: Evidence, scores: Column, targets: Field
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return a few rows of both. Under --where, they are the files' first."""

    def rows_of(column: Column) -> NDArray[Any]:
        cells = (column.unfiltered or column).cells
        return np.array([cell.values for cell in cells if isinstance(cell, ArrayCell)])

    whole = Field.numbers(*(column.unfiltered or column for column in targets.columns))
    left, right = (
        rows_of(scores),
        rows_of(targets.columns[0]) if targets.columns[0].shape else whole.sample,
    )
    pairs = evidence.alignment.rows(scores, targets.columns[0])
    pairs = pairs[:, (pairs[0] < len(left)) & (pairs[1] < len(right))]
    if scores.unfiltered or not pairs.size:
        return left[: len(right)], right[: len(left)]
    return left[pairs[0]], right[pairs[1]]


def _class_axis(
    scores: tuple[int, ...],
    targets: tuple[int, ...],
    kind: Kind,
    given: int | None,
    sample: NDArray[Any],
    place: Place,
) -> tuple[int | None, bool]:
    """Return the axis of the classes, if there is one, and whether the targets have it too."""
    wanted, rank = squeezed(targets[1:]), len(scores)
    is_equal = squeezed(scores[1:]) == wanted
    fitting = [i for i in range(1, rank) if squeezed(scores[1:i] + scores[i + 1 :]) == wanted]
    holds_labels = kind is Kind.LABELS and sample.dtype.kind in "biu" and given is None
    if is_equal and (kind in (Kind.VALUES, Kind.MULTILABEL) or holds_labels):
        return None, False
    if kind is Kind.VALUES or not (fitting or scores[1:] == targets[1:]):
        raise misfit(scores, targets, place)
    if given is None and len(fitting) == 1 and scores[1:] != targets[1:]:
        return fitting[0], False
    if given is None:
        problem = (
            f"the predictions {scores} and the targets {targets} do not show the classes' axis."
        )
        options = listed(map(str, fitting or range(1, rank)))
        hint = f"Give it with --class-axis N, one of: {options}. The rows' is 0."
        hint += " One score for each element needs --loss bce, or an axis of length 1." * is_equal
        raise Fault.WRONG_SHAPE(problem, hint, place)
    if not -rank < given < rank or not (given % rank in fitting or scores[1:] == targets[1:]):
        problem = (
            f"--class-axis {given} does not fit the predictions {scores} and the targets {targets}."
        )
        raise Fault.BAD_OPTION(problem, "", place)
    return given % rank, given % rank not in fitting


def _scale(evidence: Evidence, column: Column, sample: NDArray[Any], axis: int | None) -> str:
    kind, options = evidence.kind, evidence.options
    if kind is Kind.VALUES or (kind is Kind.LABELS and axis is None):
        return "numbers" if kind is Kind.VALUES else "labels"
    is_alone = axis is None or sample.shape[axis] == 1
    if kind is Kind.SCORES or (
        kind is (Kind.RANKS if is_alone else Kind.LABELS) and options.from_ != "probs"
    ):
        return "scores"
    if options.from_ or options.normalize:
        return "logits" if options.from_ == "logits" else "probabilities"
    if axis is None or is_alone or kind is Kind.MULTILABEL:
        return "logits" if name_of(column.name).says_logit else "probabilities"
    rows = np.moveaxis(sample, axis, -1).reshape(-1, sample.shape[axis])
    rows = rows[:: max(1, len(rows) // _SAMPLED_POSITIONS)].astype(np.float64)
    rows = rows[~np.isnan(rows).any(axis=1) & rows.any(axis=1)]  # padding is often NaN or 0
    if len(rows) and (rows.min() < 0 or rows.max() > 1):
        return "logits"
    if len(rows) and is_distribution(rows).all():
        return "probabilities"
    raise Fault.UNCLEAR_SCALE(
        f"the first scores lie between 0 and 1, but do not sum to 1 along axis {axis}.",
        "Say what they are with --from logits, --from probs or --normalize.",
        Place(column.file),
    )


def _judge_shift(
    reading: Arrays, scores: NDArray[Any], labels: NDArray[Any], column: Column
) -> list[Note]:
    """Compare each position's loss on its own target with that on the next one."""
    is_class = (labels >= 0) & (labels < scores.shape[-1]) & ~np.isin(labels, reading.ignored)
    rows, steps = np.argwhere(is_class[:, :-1, 0] & is_class[:, 1:, 0])[:_SAMPLED_POSITIONS].T
    place, hint = Place(column.file), "Add --shift for a causal model's logits, or else --no-shift."
    if len(rows) < _FEW_POSITIONS and len(scores) < column.shape[0] and not reading.shift:
        problem = "the first rows have too few targets to show whether they need a shift."
        raise Fault.UNPAIRED(problem, hint, place)
    if len(rows) < 3:
        return []
    losses = []
    for row, step in zip(rows, steps, strict=True):
        own = scores[row, step].astype(np.float64)
        logits = np.log(own.clip(1e-12)) if reading.scale == "probabilities" else own - own.max()
        losses.append(
            np.log(np.exp(logits).sum()) - logits[labels[row, step : step + 2, 0].astype(int)]
        )
    asked, other = np.minimum(losses, 100).T[:: -1 if reading.shift else 1]
    gain = asked - other
    if not (
        other.mean() < 0.85 * asked.mean() and gain.mean() > 1.5 * gain.std() / len(gain) ** 0.5
    ):
        return []
    figures = f"{other.mean():.3g} against {asked.mean():.3g}"
    if reading.shift:
        message = f"The first rows score far better without --shift: {figures}."
        return [Doubt.SHIFT_DOUBTED(message)]
    raise Fault.UNPAIRED(
        f"the first rows score far better against the next target: {figures}.",
        hint,
        place,
        [Fix.of("--shift")],
    )
