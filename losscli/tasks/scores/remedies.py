"""The options that the first rows give evidence for, should reading fail as they foretell."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from losscli.core.errors import Fault
from losscli.core.fixes import Fix
from losscli.core.names import label_key, whole_number
from losscli.roles.classes import ClassList
from losscli.roles.evidence import MANY_ROWS, Evidence, Fit
from losscli.roles.score_sets import complete_rows
from losscli.stats.agreement import kappa
from losscli.tables.head import Column
from losscli.tables.selection import choosing
from losscli.tasks.base import Labels, Reading, Scores
from losscli.tasks.scores.scale import likely_pair

_CONVINCING = 0.3  # a wrong order of classes can still agree a little


def remedies(reading: Reading, evidence: Evidence) -> Iterator[tuple[Fault, Fix]]:
    target, options = evidence.target, evidence.options
    if isinstance(reading, Scores) and reading.independent and not options.from_:
        yield from _for_scale(reading, evidence)
    is_unnamed = isinstance(reading, Scores) and isinstance(reading.classes, ClassList)
    if target is None or options.classes or not (is_unnamed or isinstance(reading, Labels)):
        return
    first = reading.predictions.columns[0]
    names = _decided_classes(reading, evidence) or _sorted_classes(
        target if first.is_numeric else first
    )
    if isinstance(reading, Labels):
        positions = {label_key(name): str(i) for i, name in enumerate(names)}
        pair = evidence.alignment.values(first, target, as_labels=True)
        agreement = kappa(*(np.array([positions.get(key, key) for key in keys]) for keys in pair))
    else:
        given = replace(evidence, options=replace(options, classes=names))
        agreement = given.agreement(reading.predictions.columns, target)
    if evidence.is_clear(agreement - _CONVINCING, first, target) and "," not in "".join(names):
        fault = Fault.UNKNOWN_CLASS if is_unnamed else Fault.UNCLEAR_CLASS
        yield fault, Fix.of("--classes", ",".join(names))


def _decided_classes(reading: Reading, evidence: Evidence) -> tuple[str, ...]:
    """Return each score's class, where a column of predicted labels spells the top one out."""
    top = np.nan_to_num(reading.predictions.sample, nan=-np.inf).argmax(axis=1).tolist()
    for column in filter(evidence.is_named_prediction, evidence.predictions.columns):
        width = len(reading.predictions.names)
        usual = dict(Counter(zip(top, column.cells, strict=True)).most_common(width))
        names = dict(sorted(usual))
        if len(set(names.values())) == width > 1 and sum(usual.values()) > 0.9 * len(top):
            return tuple(names.values())
    return ()


def _sorted_classes(column: Column) -> tuple[str, ...]:
    """scikit-learn and most others number the classes in sorted order."""
    distinct = {label_key(cell): cell for cell in column.present}.values()
    return tuple(sorted(distinct, key=lambda label: (whole_number(label) or 0, label)))


def _for_scale(reading: Scores, evidence: Evidence) -> Iterator[tuple[Fault, Fix]]:
    sample, first = complete_rows(reading.predictions.columns), reading.predictions.columns[0]
    # A regression on 0 and 1 overshoots only a little, and log-probabilities are never positive.
    if len(sample) and sample.min() < -1 and sample.max() > 0:
        yield Fault.OUT_OF_RANGE, Fix.of("--from", "logits")
    if not (first.is_confidence and evidence.target and reading.classes):
        return
    own = evidence.predictions
    if pair := likely_pair(replace(evidence, predictions=replace(own, chosen=(first,)))):
        if len(pair[0].classes) > 1 and evidence.fit(pair[:1]) >= Fit.POSSIBLE:
            named = Fix() if own.chosen else choosing(own.option, pair)
            yield Fault.UNCLEAR_SCALE, named + Fix.of("--from", "confidence")
    elif len(first.cells) >= MANY_ROWS and evidence.fit([first]) is Fit.FOLLOWS:
        yield Fault.UNCLEAR_SCALE, Fix.of("--from", "probs")
