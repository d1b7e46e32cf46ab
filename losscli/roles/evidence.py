"""What rules may look at: the candidates for each role, and how their first rows compare."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from losscli.core.inputs import Floats, Integers
from losscli.core.kinds import Kind
from losscli.core.names import POSITIVES, PREDICTIONS, TARGETS, folded, label_key, usual_form
from losscli.core.records import record
from losscli.roles.classes import classes_of, likely_positive
from losscli.roles.options import RoleOptions
from losscli.roles.words import name_of
from losscli.rows.alignment import Alignment
from losscli.stats.agreement import concordance, correlation, kappa, ranks
from losscli.tables.block import Field
from losscli.tables.head import Column, Head
from losscli.tables.selection import Names, named, with_usual_name
from losscli.tables.values import tags_of

FEW_ROWS = 10  # below this, a column that fails to follow another shows nothing
MANY_ROWS = 30

# Agreement is clear at three standard errors, within bounds. On many rows it must still be worth
# something, and on a few it must still be possible.
_STANDARD_ERRORS, _LEAST_CLEAR, _ALWAYS_CLEAR = 3, 0.15, 0.45
_WIDEST_SPREAD = 10  # times the target's, for a column on its scale


@record
class Candidates:
    """The columns of one file that are free for a role, and any that are already chosen for it."""

    head: Head
    columns: Sequence[Column]
    chosen: tuple[Column, ...]
    option: str  # that names the role's columns
    asked: Names = ()  # as that option gave them

    def without(self, columns: Iterable[Column]) -> Self:
        """Return these candidates less some columns."""
        taken = set(columns)
        return replace(self, columns=[column for column in self.columns if column not in taken])

    def twins(self, others: Iterable[Column]) -> dict[Column, Column]:
        """Map each candidate that is named like one of the others to that one."""
        alike = defaultdict(list)
        for column in self.columns:
            alike[folded(column.name)].append(column)
        return {
            twin: other for other in others for twin in named(alike[folded(other.name)], other.name)
        }

    @cached_property
    def numeric(self) -> list[Column]:
        """The candidates that hold numbers."""
        return [column for column in self.columns if column.is_numeric]


class Fit(IntEnum):
    """How far the first rows bear out that some columns predict another."""

    UNLIKE = 0  # on another scale, or of other classes
    ALIKE = 1
    POSSIBLE = 2  # alike, on too few rows to tell more
    FOLLOWS = 3


@record
class Evidence:
    """One model's file and the targets'. Once the target is decided, it is `targets.chosen`."""

    kind: Kind
    options: RoleOptions
    alignment: Alignment
    predictions: Candidates
    targets: Candidates
    reserved: Collection[Column] = ()  # read by --by or --weight
    earlier: Sequence[Column] = ()  # the targets of the first model, if this is a later one

    def without(self, columns: Collection[Column]) -> Self:
        """Return the evidence with these columns free for neither role."""
        predictions, targets = self.predictions.without(columns), self.targets.without(columns)
        return replace(self, predictions=predictions, targets=targets)

    def choosing(self, columns: Sequence[Column]) -> Self:
        """Return the evidence with these columns as the predictions, as a task has found them."""
        rest = self.without(columns)
        return replace(rest, predictions=replace(rest.predictions, chosen=tuple(columns)))

    @property
    def is_one_file(self) -> bool:
        """Whether the model's file holds the targets."""
        return self.predictions.head is self.targets.head

    @property
    def target(self) -> Column | None:
        """The target, if it is decided and is one plain column."""
        chosen = self.targets.chosen
        return chosen[0] if len(chosen) == 1 and (chosen[0].tags or not chosen[0].parts) else None

    @cached_property
    def named_targets(self) -> Sequence[Column]:
        """The numeric targets that an option or their names show, before any role is decided."""
        if self.targets.chosen:
            return self.targets.chosen
        columns = self.targets.head.data
        worded = [column for column in columns if name_of(column.name).says_truth]
        return [c for c in with_usual_name(columns, TARGETS) or worded if c.is_numeric]

    @cached_property
    def labels(self) -> list[str]:
        """The target's distinct labels, in the order met."""
        target = self.target
        if target is None:
            return []
        whole = target.unfiltered
        if whole and len(whole.classes) == 2 and target.classes < whole.classes:
            target = whole  # a filter that leaves one class must not change the positive one
        ignored = set(map(label_key, self.options.ignore_label))
        cells = dict.fromkeys(self.tags(target) or target.cells)
        return [cell for cell in cells if cell and label_key(cell) not in ignored]

    def tags(self, column: Column) -> list[str]:
        """Return the distinct tags in a column's cells, if they are sets of those."""
        separator = self.options.tag_separator
        if column.tags or not separator:
            return column.tags
        lists = (tags_of(cell, separator) or () for cell in column.present)
        return list(dict.fromkeys(chain.from_iterable(lists)))

    def holds_tags(self, column: Column) -> bool:
        """Tell whether a column's cells list names, even if the first ones are all empty."""
        if self.tags(column):
            return True
        are_lists = all(tags_of(cell) is not None for cell in column.present)
        return bool(column.present) and are_lists and not column.parts

    def is_named_prediction(self, column: Column) -> bool:
        """Tell whether its name shows a column to be a model's: `price_pred`, or `p_late`."""
        name = name_of(column.name)
        is_score = name.says_score and self.kind.has_classes and column.has_fractions
        is_usual = usual_form(column.name) in PREDICTIONS
        return name.says_prediction or is_usual or (is_score and not name.says_truth)

    def fit(self, predicted: Sequence[Column], target: Column | None = None) -> Fit:
        """Judge columns against a target: by default, the one that was decided."""
        target = target or self.target
        if target is None:
            return Fit.POSSIBLE
        if self.is_clear(self.agreement(predicted, target), predicted[0], target):
            return Fit.FOLLOWS
        if not self._is_alike(predicted, target):
            return Fit.UNLIKE
        is_few = self.alignment.rows(predicted[0], target).shape[1] < FEW_ROWS
        return Fit.POSSIBLE if is_few else Fit.ALIKE

    def is_clear(self, agreement: float, first: Column, second: Column) -> bool:
        """Tell whether chance is unlikely to explain so much agreement between two columns."""
        rows = max(self.alignment.rows(first, second).shape[1], 1)
        by_chance = _STANDARD_ERRORS / math.sqrt(rows)
        return agreement > min(max(by_chance, _LEAST_CLEAR), _ALWAYS_CLEAR)

    def agreement(self, predicted: Sequence[Column], target: Column) -> float:
        """Measure how columns follow a target: 1 if perfectly, about 0 by chance, NaN if unknown.

        That is Lin's concordance for numbers, Cohen's kappa for classes, and correlation for one
        score.
        """
        first = predicted[0]
        are_several = len(predicted) > 1 or first.parts
        if target.parts or (are_several and not self.kind.has_classes):
            return math.nan
        if are_several:
            left, right = self.alignment.rows(first, target)
            top = np.fmax(Field.numbers(*predicted).sample, -np.inf).argmax(axis=1)
            return kappa(top[left], self._positions(predicted, target)[right])
        if not self.kind.has_classes:
            return concordance(*self.alignment.numbers(first, target))
        if holds_labels(first, target):
            return kappa(*self.alignment.labels(first, target))
        rise = self.rise(first, target)
        has_known_positive = target.has_fractions or not target.classes.isdisjoint(POSITIVES)
        return rise if has_known_positive else abs(rise)

    def errors(self, predicted: Column, target: Column) -> Floats:
        """Return how wrong one column is on each of the target's first rows, NaN where unknown."""
        rows, own = self.alignment.rows(target, predicted)
        errors = np.full(len(target.cells), np.nan)
        if not self.kind.has_classes:
            errors[rows] = np.abs(predicted.numbers[own, 0] - target.numbers[rows, 0])
        elif holds_labels(predicted, target):
            errors[rows] = predicted.labels[own] != target.labels[rows]
        else:  # a score may be on any scale, so only its rank counts
            score = predicted.numbers[own, 0]
            if self.agreement([predicted], target) != self.rise(predicted, target):
                score = -score
            errors[rows] = np.abs(ranks(score) / len(score) - _as_outcome(target)[rows])
        return errors

    def rise(self, score: Column, target: Column) -> float:
        """Return a score's correlation with a soft target, or with the positive of two classes."""
        return correlation(*self.outcomes(score, target))

    def outcomes(self, score: Column, target: Column) -> tuple[Floats, Floats]:
        """Return a score beside a target as 0 and 1: nothing, if it has not two classes."""
        left, right = self.alignment.rows(score, target)
        scores, outcomes = score.numbers[left, 0], _as_outcome(target)[right]
        is_present = np.isfinite(scores + outcomes)
        return scores[is_present], outcomes[is_present]

    def _positions(self, scores: Sequence[Column], labels: Column) -> Integers:
        """Return the score that each label names or counts, or else -1."""
        classes = classes_of(Field.numbers(*scores), set(labels.present), self.options.classes)
        indexes = map(classes.index, labels.cells)
        return np.array([-1 if index is None else index for index in indexes])

    def _is_alike(self, predicted: Sequence[Column], target: Column) -> bool:
        """Tell whether columns have the shape, and the scale or the classes, of a target."""
        first = predicted[0]
        if target.parts or (first.parts and not self.kind.has_classes):
            return len(Field.numbers(*predicted).names) == len(Field.numbers(target).names)
        if not self.kind.has_classes:
            return is_on_scale(Field.numbers(*predicted).sample, target.numbers)
        if len(predicted) > 1 or first.parts:
            return bool(2 * (self._positions(predicted, target) >= 0).sum() > len(target.present))
        if holds_labels(first, target):
            return share_classes(first, target)
        return target.is_probability or len(target.classes) <= 2


def _as_outcome(target: Column) -> Floats:
    """Return a soft target as it is, and two classes as 0 and 1. Anything else is NaN."""
    if target.has_fractions:
        return target.numbers[:, 0]
    if len(target.classes) != 2:
        return np.full(len(target.cells), np.nan)
    return np.where(target.labels == "", np.nan, target.labels == likely_positive(target.classes))


def is_on_scale(values: Floats, targets: Floats) -> bool:
    """Tell whether numbers lie about where the targets do, and spread not far more widely."""
    own, true = (np.sort(each[np.isfinite(each)]) for each in (values, targets))
    if not (len(own) and len(true)):
        return False
    reach = np.ptp(true) or abs(true[0]) / 2
    gap = abs(own[len(own) // 2] - true[len(true) // 2])
    return bool(gap <= reach and np.ptp(own) <= _WIDEST_SPREAD * reach)


def share_classes(first: Column, second: Column) -> bool:
    """Tell whether, on average, most of each column's cells hold labels that the other has."""

    def share_known(column: Column, other: Column) -> float:
        return sum(key in other.classes for key in column.labels) / max(len(column.present), 1)

    return share_known(first, second) + share_known(second, first) > 1


def separates(score: Column, labels: Column) -> bool:
    """Tell whether thresholds of a score give the labels beside it, on every first row."""
    is_known = (labels.labels != "") & ~np.isnan(score.numbers[:, 0])
    in_order = labels.labels[is_known][np.argsort(score.numbers[is_known, 0])]
    changes = int((in_order[1:] != in_order[:-1]).sum())
    return 0 < changes == len(set(in_order)) - 1 and not labels.is_mostly_distinct


def holds_labels(predicted: Column, target: Column) -> bool:
    """Tell labels from scores. Fractions are labels where the target's are such, or are answers."""
    if predicted.parts or not predicted.has_fractions:
        return not predicted.parts
    is_answer = not predicted.is_probability and len(target.classes) > 2
    return predicted.classes <= target.classes or (is_answer and share_classes(predicted, target))
