"""The kinds of prediction. A task owns all that is particular to one of them.

This list imports none of the tasks, so that a run loads only those that its files may hold.
"""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from losscli.core.kinds import Kind
from losscli.tables.head import Column


class Listed(NamedTuple):
    """A module with a `FINDER`, and each of the reasons to try it."""

    module: str
    kinds: Collection[str] = ()  # a loss takes one of these
    said_by: Collection[str] = ()  # --from is one of these
    options: Collection[str] = ()  # one of these is given
    sign: Callable[[Column, Kind], bool] | None = None  # some column looks like the task's


def _named(*names: str) -> Callable[[Column, Kind], bool]:
    """Return the sign that a column has one of these names."""
    return lambda column, _: column.name.lower() in names


def _numbers_named(pattern: str) -> Callable[[Column, Kind], bool]:
    """Return the sign that a name holds this pattern, under a loss that is not on classes."""
    return lambda column, kind: not kind.has_classes and bool(re.search(pattern, column.name, re.I))


def _has_log_probabilities(column: Column, kind: Kind) -> bool:
    """Tell whether a column holds lists with nothing above 0, or speaks of log-probabilities."""
    if kind.has_classes and column.parts and not (column.numbers > 0).any():
        return True
    return any("logprob" in text.lower() for text in (column.name, *column.cells[:_FIRST_CELLS]))


GRADES = ("acc", "correct", "exact_match", "grade", "is_correct", "passed", "reward", "score")
_FIRST_CELLS = 20
_CLASS_KINDS = ("raw-scores", "probabilities", "multilabel", "ranks", "labels")
_LEVEL = r"[qpe][-_ =]?\.?\d|\d ?%|\.\d|(lo|hi)[-_. ]?\d|median|lower|upper|lwr|upr"
_SPREAD = r"std|sd|sigma|scale|var|deviation"
_LEVEL_COLUMN = r"quantile|percentile|level|output.?type|^\W*(q|tau|alphas?)\W*$"

# The first that matches is taken, so the general ones come last.
TASKS = (
    Listed("arrays.masks", ["masks"]),
    Listed("harness.choices", sign=_named("filtered_resps")),
    Listed("harness.continuations", sign=_named("filtered_resps")),
    Listed("tokens.task", said_by=["token-logprobs"], sign=_has_log_probabilities),
    Listed("grades", ["grades"], sign=_named(*GRADES)),
    Listed("relevance", ["relevance"], sign=_named("relevance")),
    Listed("normals", ["normals"], said_by=["normal"], sign=_numbers_named(_SPREAD)),
    Listed("ensembles", ["distributions"], said_by=["samples"]),
    Listed("arrays.finding", sign=lambda column, _: bool(column.shape)),
    Listed(
        "quantiles.finding",
        ["quantiles"],
        options=["levels"],
        sign=_numbers_named(f"{_LEVEL}|{_LEVEL_COLUMN}"),
    ),
    Listed("sequences.finding", ["labels"], said_by=["sequences"]),
    Listed(
        "multilabel.finding", ["labels", "ranks", "probabilities", "raw-scores"], said_by=["tags"]
    ),
    Listed("points", ["numbers"]),
    Listed("classes.finding", _CLASS_KINDS, said_by=["logits", "probs", "confidence"]),
)
FROM_CHOICES = tuple(word for task in reversed(TASKS) for word in task.said_by)
