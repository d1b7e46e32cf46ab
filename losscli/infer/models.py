"""Two models can be compared only on the same targets, read in the same way."""

from collections.abc import Collection

from losscli.core.errors import Fault, Place, listed
from losscli.core.names import TARGETS, label_key
from losscli.infer.classes import ClassList
from losscli.infer.columns import Side, are_copies
from losscli.infer.readings import Reading, Scores
from losscli.infer.selection import matching, pasted, with_usual_name
from losscli.tables.block import Field
from losscli.tables.head import Head


def left_for_second(first: Reading, second: Side, targets: Side) -> tuple[Side, Side]:
    """Where the first model's file holds the targets, the second's may repeat its layout."""
    rest = targets.without(first.predictions.columns)
    if first.targets is None or first.predictions.columns[0] not in targets.head.columns:
        return second, rest
    twins = second.twins(first.targets.columns)
    gains_fractions = any(twin.has_fractions and not twins[twin].has_fractions for twin in twins)
    if len(twins) < len(first.targets.columns) or gains_fractions:
        return second, rest
    # The twins are the predictions, unless they match the targets or other columns could be.
    own = second.without(twins)
    others = own.without(own.twins(rest.free))
    candidates = others.numeric if first.predictions.numeric else others.free
    needed = 1 if are_copies(twins) else len(twins)
    return (own if len(Field.numbers(*candidates).names) >= needed else second), rest


def require_same_task(first: Reading, second: Reading) -> None:
    if first.targets is None or second.targets is None:
        return
    ours, theirs = first.predictions.columns[0].file, second.predictions.columns[0].file
    if set(first.targets.columns) != set(second.targets.columns):
        raise Fault.WRONG_SHAPE(
            f"it predicts {listed(second.targets.names)}; {ours}, {listed(first.targets.names)}.",
            "Both models must be scored on the same targets: see --target, --pred and --pred-b.",
            Place(theirs),
        )
    orders = [list(map(label_key, reading.names)) for reading in (first, second)]
    if _counts_classes(first) and orders[0] != orders[1] and set(orders[0]) == set(orders[1]):
        raise Fault.UNCLEAR_CLASS(
            f"labels count the columns, which are in another order than in {ours}.",
            f"List them in the labels' order, as in {pasted('--pred', first.predictions.columns)}.",
            Place(theirs),
        )


def _counts_classes(reading: Reading) -> bool:
    classes = reading.classes if isinstance(reading, Scores) else None
    return isinstance(classes, ClassList) and classes.by_position


def repeated_targets(readings: Collection[Reading], second: Head) -> list[tuple[Field, Field]]:
    """Find the first model's targets again in the second model's file."""
    predictions = {column for reading in readings for column in reading.predictions.columns}
    usual = with_usual_name(second.data, TARGETS)
    pairs = []
    for targets in filter(None, dict.fromkeys(reading.targets for reading in readings)):
        twins = [matching(second, column.option) for column in targets.columns]
        twins = [usual] if twins == [[]] and len(usual) == 1 else twins
        if all(twin and twin[0] not in predictions for twin in twins):
            pairs.append((targets, Field(tuple(twin[0] for twin in twins), targets.numeric)))
    return pairs
