"""The options that the first rows give evidence for, should reading fail as they foretell."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from losscli.core.errors import Fault
from losscli.core.fixes import NO_FIX, Fix
from losscli.core.names import label_key, whole_number
from losscli.roles.classes import ClassList
from losscli.roles.evidence import MANY_ROWS, Evidence, Fit
from losscli.roles.score_sets import are_surely_logits
from losscli.stats.agreement import kappa
from losscli.tables.head import Column
from losscli.tables.selection import choosing
from losscli.tasks.base import Task
from losscli.tasks.classes.disguises import likely_pair
from losscli.tasks.classes.labels import Labels
from losscli.tasks.classes.scores import Scores
from losscli.tasks.matching import Query

_CONVINCING = 0.3  # a wrong order of classes can still agree a little
_NEARLY_ALL = 0.9


def remedies(task: Task, query: Query) -> Iterator[tuple[str, Fix]]:
    """Yield the code of each error that the first rows foretell, with the options that mend it."""
    evidence, options = query.evidence, query.options
    if isinstance(task, Scores) and task.scale.is_independent and not options.from_:
        yield from _for_scale(task, evidence)
    if evidence.target is None or options.classes:
        return
    if isinstance(task, Labels):
        yield Fault.UNCLEAR_CLASS.value, _naming_classes(task, evidence.target, evidence)
    elif isinstance(task, Scores) and isinstance(task.coding, ClassList):
        yield Fault.UNKNOWN_CLASS.value, _naming_classes(task, evidence.target, evidence)


def _naming_classes(task: Task, target: Column, evidence: Evidence) -> Fix:
    """Return the --classes under which the predictions follow the target, if one is found."""
    first = task.predictions.columns[0]
    named_side = target if first.is_numeric else first
    names = _decided_classes(task, evidence) or _sorted_classes(named_side)
    if isinstance(task, Labels):
        positions = {label_key(name): str(i) for i, name in enumerate(names)}
        sides = evidence.alignment.labels(first, target)
        agreement = kappa(*(np.array([positions.get(key, key) for key in keys]) for keys in sides))
    else:
        given = replace(evidence, options=replace(evidence.options, classes=names))
        agreement = given.agreement(task.predictions.columns, target)
    is_shown = evidence.is_clear(agreement - _CONVINCING, first, target)
    return (
        Fix.of("--classes", ",".join(names)) if is_shown and "," not in "".join(names) else NO_FIX
    )


def _decided_classes(task: Task, evidence: Evidence) -> tuple[str, ...]:
    """Return each score's class, where a column of predicted labels spells the top one out."""
    top = np.nan_to_num(task.predictions.sample, nan=-np.inf).argmax(axis=1).tolist()
    width = len(task.predictions.names)
    for column in filter(evidence.is_named_prediction, evidence.predictions.columns):
        commonest = dict(Counter(zip(top, column.cells, strict=True)).most_common(width))
        names = dict(sorted(commonest))
        if len(set(names.values())) == width > 1 and sum(commonest.values()) > _NEARLY_ALL * len(
            top
        ):
            return tuple(names.values())
    return ()


def _sorted_classes(column: Column) -> tuple[str, ...]:
    """Return a column's labels in sorted order, as scikit-learn and most others number them."""
    distinct = {label_key(cell): cell for cell in column.present}.values()
    return tuple(sorted(distinct, key=lambda label: (whole_number(label) or 0, label)))


def _for_scale(task: Scores, evidence: Evidence) -> Iterator[tuple[str, Fix]]:
    """Yield the --from for independent scores that are logits, or are never below 0.5."""
    first, own = task.predictions.columns[0], evidence.predictions
    if are_surely_logits(task.predictions.columns):
        yield Fault.OUT_OF_RANGE.value, Fix.of("--from", "logits")
    if not (first.is_confidence and evidence.target and task.coding):
        return
    pair = likely_pair(replace(evidence, predictions=replace(own, chosen=(first,))))
    if pair is None:
        if len(first.cells) >= MANY_ROWS and evidence.fit([first]) is Fit.FOLLOWS:
            yield Fault.UNCLEAR_SCALE.value, Fix.of("--from", "probs")
    elif len(pair[0].classes) > 1 and evidence.fit(pair[:1]) >= Fit.POSSIBLE:
        columns = NO_FIX if own.chosen else choosing(own.option, pair)
        yield Fault.UNCLEAR_SCALE.value, columns + Fix.of("--from", "confidence")
