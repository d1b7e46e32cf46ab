"""Which columns hold class scores, and whether those are logits or probabilities."""

from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np

from losscli.core.errors import Fault, Note, Place
from losscli.core.inputs import Floats, Mask
from losscli.core.names import BOOKKEEPING, PREDICTIONS, SCORES, TARGETS, label_key, usual_form
from losscli.infer.affixes import Affix, revealing, splits
from losscli.infer.columns import Side
from losscli.infer.options import ReadOptions
from losscli.infer.selection import pasted, rival_sets, undecided, with_usual_name
from losscli.tables.block import Field
from losscli.tables.head import Column

SUM_TOLERANCE = 0.02 + 1e-9  # text rounds probabilities, often to two places
_NOT_CLASSES = PREDICTIONS | SCORES | TARGETS | BOOKKEEPING


def find_scores(predictions: Side, labels: Collection[str]) -> list[Column]:
    """Find the class scores, given the labels that the first rows hold."""
    head, free, numeric = predictions.head, predictions.free, predictions.numeric
    if vectors := [column for column in numeric if column.parts]:
        usual = with_usual_name(vectors, PREDICTIONS | SCORES)
        rivals = usual or [c for c in numeric if c.parts or c.has_fractions]
        if len(rivals) > 1:
            raise undecided(head, "scores", predictions.option, rivals)
        return rivals
    if not numeric:
        raise Fault.NO_COLUMN(
            "this loss needs class scores, and no column of numbers is left for them.",
            f"Name them with {predictions.option}, or score predicted labels with --loss zero-one.",
            Place(head.file),
        )
    affixes = revealing([column.name for column in free], labels)
    families = [_family(free, affix) for affix in affixes]
    if len(families) > 1:
        raise rival_sets(head, "classes", predictions.option, families[:2])
    affix = affixes[0] if affixes else Affix()
    # A class column is one even where it is spoilt, so that reading reports the bad cell.
    keys = {label_key(label) for label in labels}
    members = families[0] if affix != Affix() else free
    named = {column for column in members if label_key(affix.stem(column.name)) in keys}
    scores = [column for column in members if column.is_numeric or column in named]
    _refuse_strays(scores, named, predictions.option)
    return scores


def _family(columns: Sequence[Column], affix: Affix) -> list[Column]:
    """Return the columns that share an affix: `p0` and `p1`, but not `price` or `pred_class`."""
    return [
        column
        for column in columns
        if affix in dict(splits(column.name)) and usual_form(column.name) not in PREDICTIONS
    ]


def _refuse_strays(scores: Sequence[Column], named: Collection[Column], option: str) -> None:
    """Refuse a column that no label names and that looks like something other than a class."""
    if len(scores) < 2:
        return
    has_fractions = any(column.has_fractions for column in scores)
    has_names = any(column.name for column in scores)
    spoilers = _spoilers(scores)
    strays = [
        column
        for column in scores
        if column not in named
        and (
            usual_form(column.name) in _NOT_CLASSES
            or (has_fractions and not column.has_fractions and _is_count(column, has_names))
            or (len(scores) == 2 and not named and usual_form(column.name) == "p")
            or column in spoilers
        )
    ]
    if strays:
        rest = _likeliest([column for column in scores if column not in strays], strays)
        stray = next(column for column in (*strays, *scores) if column not in rest)
        raise Fault.UNCLEAR_COLUMN(
            f"column {stray.title} is among the scores, but does not look like a class.",
            f"Name the scores, as in {pasted(option, rest)}.",
            Place(stray.file),
        )


def _likeliest(rest: list[Column], strays: Sequence[Column]) -> list[Column]:
    """Choose the columns to suggest: several classes, or else the best single score."""
    if len(rest) > 1:
        return rest

    def merit(column: Column) -> tuple[bool, ...]:
        is_usual = usual_form(column.name) in {*SCORES, "p"}
        is_probability = look_like_probabilities(Field.numbers(column), independent=True)
        return column.has_fractions, is_usual, column in rest, is_probability

    return [max([*rest, *strays], key=merit)]


def _is_count(column: Column, has_names: bool) -> bool:
    """Tell whole numbers from a class that is masked out, or written as 2.0 in a tiny file."""
    is_written_whole = all(cell.lstrip("+-").isdigit() for cell in column.present)
    if not has_names:
        return is_written_whole and len(set(column.cells)) == len(column.cells) > 2
    return bool(np.nan_to_num(column.numbers, neginf=0).any() or is_written_whole)


def _spoilers(scores: Sequence[Column]) -> list[Column]:
    """Return the columns without which the rest would be probabilities, if they are not now."""
    sample = _complete(Field.numbers(*scores).sample)
    if len(scores) < 3 or len(sample) < 2 or is_distribution(sample).mean() > 0.5:
        return []
    outside = (sample < 0) | (sample > 1)
    rest_inside = outside.sum(axis=1, keepdims=True) == outside
    rest_sums_to_one = np.abs(sample.sum(axis=1, keepdims=True) - sample - 1) <= SUM_TOLERANCE
    return list(compress(scores, (rest_inside & rest_sums_to_one).all(axis=0)))


def is_distribution(rows: Floats) -> Mask:
    inside = (rows.min(axis=1) >= 0) & (rows.max(axis=1) <= 1)
    fits: Mask = inside & (np.abs(rows.sum(axis=1) - 1) <= SUM_TOLERANCE)
    return fits


def _complete(sample: Floats) -> Floats:
    complete: Floats = sample[~np.isnan(sample).any(axis=1)]
    return complete


def look_like_probabilities(scores: Field, independent: bool) -> bool:
    sample = _complete(scores.sample)
    if not len(sample):
        return False
    if independent:
        return bool(sample.min() >= 0 and sample.max() <= 1)
    return bool(is_distribution(sample).mean() > 0.5)


def are_logits(scores: Field, independent: bool, options: ReadOptions, notes: list[Note]) -> bool:
    """Decide what scores are. `independent` columns are each a yes/no question of their own."""
    place = Place(scores.columns[0].file)
    looks_like = look_like_probabilities(scores, independent)
    if options.from_ == "logits" and looks_like:
        message = f"The scores in {place} look like probabilities, but were read as logits."
        notes.append(Note("from-logits", message))
    if options.from_ or options.normalize or independent or looks_like:
        return options.from_ == "logits"
    sample = _complete(scores.sample)
    hint = "Use --normalize to rescale each row to probabilities, or --from logits."
    if not len(sample):
        problem = "the first rows are all missing a score, so their kind is unknown."
        raise Fault.UNCLEAR_SCALE(
            problem, "Add --from logits or --from probs, and --drop-missing.", place
        )
    if sample.min() >= 0 and sample.max() <= 1:
        raise Fault.UNCLEAR_SCALE(
            "the scores lie between 0 and 1, but rows do not sum to 1.", hint, place
        )
    if is_distribution(sample).mean() == 0.5:
        problem = "half of the rows are probabilities, and half are not."
        raise Fault.UNCLEAR_SCALE(problem, "Say which with --from logits or --from probs.", place)
    if len(sample) > 1 and sample.min() >= 0:
        usual = np.median(sums := sample.sum(axis=1))
        if (np.abs(sums / usual - 1) <= SUM_TOLERANCE).mean() > 0.8:
            problem = f"the rows each sum to {usual:.4g}, like percentages or votes."
            raise Fault.UNCLEAR_SCALE(problem, hint, place)
    return True
