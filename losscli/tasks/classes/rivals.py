"""Other readings of class scores: labels numbered otherwise, fewer classes, or another scale."""

from collections.abc import Iterator

import numpy as np

from losscli.core.errors import Fault, Place, listed
from losscli.core.fixes import Fix
from losscli.core.inputs import Floats, Inputs, Integers
from losscli.roles.classes import ClassList
from losscli.roles.evidence import FEW_ROWS, MANY_ROWS
from losscli.roles.guard import FAR_IN_RANK, Rival
from losscli.stats.agreement import cheapest_pairing, ranks
from losscli.tables.block import Field
from losscli.tables.selection import choosing

_ROWS_A_CLASS = 5  # with fewer, some order of the columns would fit by chance
_MOST_CLASSES = 200  # whose best order is looked for


def other_numberings(sample: Inputs, classes: ClassList, scores: Field) -> Iterator[Rival]:
    """Yield the ways in which numbers could name the columns, other than counting from 0."""
    predictions, labels = sample.predictions, sample.targets
    width = len(classes.names)
    counts_from_zero = classes.by_position or classes.names == tuple(map(str, range(width)))
    if not counts_from_zero or len(labels) < FEW_ROWS:
        return
    top, rows = predictions.argmax(axis=1), np.arange(len(labels))
    errors = _rank_errors(sample)
    for numbers in _numberings(errors, labels, classes):
        column_of = np.zeros(width + 1, np.intp)
        column_of[numbers] = np.arange(width)
        columns = column_of[labels]
        if (top == columns).sum() <= (top == labels).sum():
            continue
        mapping = listed(
            f"{number}={name}" for number, name in zip(numbers, _titles(scores), strict=True)
        )
        refusal = Fault.UNCLEAR_CLASS(
            "the labels would count the score columns from 0, "
            f"but they fit far better as {mapping}.",
            "Give each column's label, in order, with --classes. To count them from 0, give "
            f"{listed(map(str, range(width)), 4)}.",
            Place(scores.columns[0].file),
            [Fix.of("--classes", ",".join(map(str, numbers)))],
        )
        yield Rival(errors[rows, labels], errors[rows, columns], refusal, FAR_IN_RANK)


def _rank_errors(sample: Inputs) -> Floats:
    """Return the error that each row would have, were each column its class.

    That is the share of rows that score higher in the column, which holds on any scale. Every
    label weighs the same in all, so that a rare class counts.
    """
    scores, labels = sample.predictions, sample.targets
    if sample.logits:
        scores = scores - scores.max(axis=1, keepdims=True)
    higher = 1 - np.column_stack([ranks(column) for column in scores.T]) / len(scores)
    return np.asarray(higher / np.bincount(labels)[labels, None])


def _numberings(errors: Floats, labels: Integers, classes: ClassList) -> Iterator[Integers]:
    """Yield each column's label: in the best order, in the order of their names, and from 1."""
    width, counts = len(classes.names), np.bincount(labels, minlength=len(classes.names))
    if classes.by_position:
        has_rows_for_all = (counts == 0).sum() <= 1 and len(labels) >= _ROWS_A_CLASS * width
        if has_rows_for_all and counts[0] and width <= _MOST_CLASSES:
            costs = np.zeros((width, width))
            np.add.at(costs, labels, errors)
            costs[counts == 0] = np.nan  # an absent label takes the column that is left
            yield cheapest_pairing(costs).argsort()
    if not counts[0]:
        yield np.arange(1, width + 1)
    if classes.by_position:  # as scikit-learn's LabelEncoder numbers them
        yield np.argsort(classes.names).argsort()


def fewer_classes(
    sample: Inputs, classes: ClassList, scores: Field, option: str
) -> Iterator[Rival]:
    """Yield the reading without the columns that no label names, which may be no classes."""
    predictions, labels = sample.predictions, sample.targets
    named = np.flatnonzero(np.bincount(labels))
    is_plain = len(scores.columns) == predictions.shape[1] and all(scores.names)
    if not (is_plain and sample.logits and 1 < len(named) < predictions.shape[1]):
        return
    top = predictions.argmax(axis=1)
    # A class that is merely absent from these rows comes top now and then, but not as a rule.
    is_stray = np.bincount(top, minlength=predictions.shape[1]) > len(top) / (2 * len(named))
    is_stray[named] = False
    strays, kept = np.flatnonzero(is_stray), np.flatnonzero(~is_stray)
    if not len(strays):
        return
    # Without the strays, the labels may count other columns.
    is_renumbered = classes.by_position and kept[-1] >= len(kept)
    refusal = Fault.UNCLEAR_COLUMN(
        f"no label names {listed(scores.columns[i].title for i in strays)}, and the scores fit "
        "far better without that. It may be no class.",
        f"Name the classes' columns with {option}.",
        Place(scores.columns[0].file),
        [] if is_renumbered else [choosing(option, [scores.columns[i] for i in kept])],
    )
    top_of_kept = kept[predictions[:, kept].argmax(axis=1)]
    yield Rival(np.asarray(top != labels, float), np.asarray(top_of_kept != labels, float), refusal)


def as_probabilities(sample: Inputs, scores: Field) -> Iterator[Rival]:
    """Yield the reading of independent logits as probabilities, if they all could be."""
    values, targets = sample.predictions, sample.targets
    if len(values) < MANY_ROWS or values.min() < 0 or values.max() > 1:
        return
    refusal = Fault.UNCLEAR_SCALE(
        "--from logits would apply the sigmoid twice: the scores lie between 0 and 1, and fit "
        "better as probabilities.",
        "Give --from probs instead.",
        scores.place,
    )
    squashed = 1 / (1 + np.exp(-values))
    own, other = (((each - targets) ** 2).mean(axis=1) for each in (squashed, values))
    yield Rival(own, other, refusal, factor=1)


def _titles(scores: Field) -> list[str]:
    return [name or f"@{position}" for position, name in enumerate(scores.names, 1)]
