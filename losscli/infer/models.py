"""Models can be compared only on the same targets, read in the same way."""

from collections.abc import Collection
from dataclasses import replace

from losscli.core.errors import Fault, Place, listed
from losscli.core.names import TARGETS, label_key
from losscli.infer.classes import ClassList
from losscli.infer.evidence import Evidence
from losscli.infer.readings import Reading, Scores
from losscli.infer.selection import matching, with_usual_name
from losscli.tables.block import Field
from losscli.tables.head import Head


def for_later_model(evidence: Evidence, first: Reading) -> Evidence:
    """Where the first model's file holds the targets, a later one's may repeat its layout."""
    own, targets = evidence.predictions, evidence.targets
    true = first.targets.columns if first.targets else ()
    if first.predictions.columns[0] not in targets.head.columns:
        return replace(evidence, earlier=true)
    rest = targets.without(column for field in first.predicted for column in field.columns)
    twins = own.twins(true)
    if len(twins) == len(true) and not any(t.has_fractions > twins[t].has_fractions for t in twins):
        # The twins are the predictions, unless other columns could be. Reading checks them.
        others = own.without([*twins, *own.twins(rest.columns)])
        candidates = others.numeric if first.predictions.numeric else others.columns
        if len(Field.numbers(*candidates).names) >= len(twins):
            evidence = replace(evidence, reserved={*evidence.reserved, *twins})
    return replace(evidence, targets=replace(rest, chosen=true))


def require_same_task(first: Reading, second: Reading) -> None:
    if first.targets is None or second.targets is None:
        return
    earlier, later = first.predictions.columns[0].file, second.predictions.columns[0].file
    if set(first.targets.columns) != set(second.targets.columns):
        raise Fault.WRONG_SHAPE(
            f"it predicts {listed(second.targets.names)}, unlike {earlier}.",
            "Both models must be scored on the same targets: see --target, --pred and --pred-b.",
            Place(later),
        )
    orders = [list(map(label_key, reading.names)) for reading in (first, second)]
    if _counts_classes(first) and orders[0] != orders[1] and set(orders[0]) == set(orders[1]):
        raise Fault.UNCLEAR_CLASS(
            f"labels count the columns, which are in another order than in {earlier}.",
            "List them in the labels' order with --pred COLUMNS.",
            Place(later),
        )


def _counts_classes(reading: Reading) -> bool:
    classes = reading.classes if isinstance(reading, Scores) else None
    return isinstance(classes, ClassList) and classes.by_position


def repeated_targets(readings: Collection[Reading], second: Head) -> list[tuple[Field, Field]]:
    """Find the first model's targets again in the second model's file."""
    predictions = {
        column for reading in readings for field in reading.predicted for column in field.columns
    }
    usual = with_usual_name(second.data, TARGETS)
    pairs = []
    for targets in filter(None, dict.fromkeys(reading.targets for reading in readings)):
        twins = [matching(second, column.option) for column in targets.columns]
        twins = [usual] if twins == [[]] and len(usual) == 1 else twins
        if all(twin and twin[0] not in predictions for twin in twins):
            pairs.append((targets, Field(tuple(twin[0] for twin in twins), targets.numeric)))
    return pairs
