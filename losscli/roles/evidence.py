"""What rules may look at: the candidates for each role, and how their first rows compare."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from losscli.core import arrays
from losscli.core.inputs import Floats, Integers, Kind
from losscli.core.names import POSITIVES, PREDICTIONS, folded, label_key, usual_form
from losscli.roles.classes import classes_of, likely_positive
from losscli.roles.words import name_of
from losscli.rows.ids import Ids, types_to_take
from losscli.stats.agreement import concordance, correlation, kappa
from losscli.tables.block import Field
from losscli.tables.head import Column, Head
from losscli.tables.selection import Names, named
from losscli.tables.spelling import respelled
from losscli.tables.values import tags_of
from losscli.tasks.options import Options

FEW_ROWS = 10  # below this, a column that fails to follow another shows nothing
MANY_ROWS = 30


@dataclass(frozen=True)
class Candidates:
    """The columns of one file that are free for a role, or those that an option chose."""

    head: Head
    columns: Sequence[Column]
    chosen: tuple[Column, ...]
    option: str
    asked: Names = ()

    def without(self, columns: Iterable[Column]) -> Self:
        taken = set(columns)
        return replace(self, columns=[column for column in self.columns if column not in taken])

    def twins(self, others: Iterable[Column]) -> dict[Column, Column]:
        """Map each candidate that is named like one of the others to that one."""
        alike = defaultdict(list)
        for column in self.columns:
            alike[folded(column.name)].append(column)
        return {twin: x for x in others for twin in named(alike[folded(x.name)], x.name)}

    @cached_property
    def numeric(self) -> list[Column]:
        return [column for column in self.columns if column.is_numeric]


class Relation(Enum):
    SAME = auto()
    PERMUTED = auto()
    DIFFERENT = auto()
    UNKNOWN = auto()  # the files' first rows have too few ids in common


class Alignment:
    """Which of the files' first rows belong together: by id if there is one, else by position."""

    def __init__(self, heads: Sequence[Head], ids: Ids | None) -> None:
        self._files = {column: i for i, head in enumerate(heads) for column in head.columns}
        self._rows: list[dict[Any, int]] = []
        types = types_to_take(zip(*ids.columns, strict=True) if ids else ())
        for file, head in enumerate(heads):
            own = (
                [_as_id(column, types.get(column, column.type)) for column in ids.columns[file]]
                if ids
                else []
            )
            keys = zip(*own, strict=True) if ids else head.row_places
            seen: Counter[Any] = Counter()
            rows = {}
            for row, key in enumerate(keys):
                rows[key, seen[key]] = row  # an id that repeats pairs in order
                seen[key] += 1
            self._rows.append(rows)
        self._pairs: dict[tuple[int, int], Integers] = {}

    def rows(self, first: Column, second: Column) -> Integers:
        """Return the rows of the first column's file, above those that they pair with."""
        files = self._files[first], self._files[second]
        if files not in self._pairs:
            left, right = (self._rows[file] for file in files)
            pairs = [(row, right[key]) for key, row in left.items() if key in right]
            self._pairs[files] = np.array(pairs, np.intp).reshape(-1, 2).T
        return self._pairs[files]

    def beside(self, first: Column, columns: Sequence[Column]) -> Floats:
        """Return the numbers of one file's columns in the order of `first`, NaN where unknown."""
        left, right = self.rows(first, columns[0])
        numbers = np.full((len(first.cells), len(Field.numbers(*columns).names)), np.nan)
        numbers[left] = Field.numbers(*columns).sample[right]
        return numbers

    def values(self, first: Column, second: Column, as_labels: bool) -> list[NDArray[Any]]:
        """Return both columns' labels or numbers, on the rows where neither is missing."""
        pairs = zip((first, second), self.rows(first, second), strict=True)
        a, b = ((c.labels if as_labels else c.numbers[:, 0])[rows] for c, rows in pairs)
        present = (a != "") & (b != "") if as_labels else np.isfinite(a + b)
        return [a[present], b[present]]

    def relation(self, first: Column, second: Column) -> Relation:
        """Tell whether two columns hold the same data, up to the rounding of a saved number."""
        as_labels = not (first.has_fractions or second.has_fractions) or not all(
            column.is_numeric and not column.parts for column in (first, second)
        )

        def equal(a: NDArray[Any], b: NDArray[Any]) -> bool:
            if as_labels or not len(a):
                return bool((a == b).all())
            return bool((np.abs(a - b) <= 1e-4 * b.std() + 1e-7 * np.abs(b)).all())

        a, b = self.values(first, second, as_labels)
        if equal(a, b):
            is_enough = len(a) >= min(3, len(first.present), len(second.present))
            return Relation.SAME if is_enough and len(a) else Relation.UNKNOWN
        return Relation.PERMUTED if equal(np.sort(a), np.sort(b)) else Relation.DIFFERENT


def _as_id(column: Column, type: pa.DataType | None) -> Sequence[str]:
    if type is None:
        return column.cells
    return list(respelled(arrays.from_strings(column.cells), type, column.decimal).to_pylist())


class Fit(IntEnum):
    """How far the first rows bear out that some columns predict another."""

    UNLIKE = 0  # on another scale, or of other classes
    ALIKE = 1
    POSSIBLE = 2  # alike, on too few rows to tell more
    FOLLOWS = 3


@dataclass(frozen=True)
class Evidence:
    """Once the target is decided, it is `targets.chosen`."""

    kind: Kind
    options: Options
    alignment: Alignment
    predictions: Candidates
    targets: Candidates
    reserved: Collection[Column] = ()  # read by --by or --weight
    earlier: Sequence[Column] = ()  # the targets of the first model, if this is a later one

    @property
    def is_one_file(self) -> bool:
        return self.predictions.head is self.targets.head

    @property
    def has_classes(self) -> bool:
        return self.kind is not Kind.VALUES

    @property
    def has_outputs(self) -> bool:
        return self.kind in (Kind.VALUES, Kind.MULTILABEL)

    @property
    def wants_raw_scores(self) -> bool:
        return self.kind is Kind.SCORES or self.options.from_ == "logits"

    @property
    def target(self) -> Column | None:
        """The target, if it is decided and is one plain column."""
        chosen = self.targets.chosen
        return chosen[0] if len(chosen) == 1 and (chosen[0].tags or not chosen[0].parts) else None

    @cached_property
    def labels(self) -> list[str]:
        """The target's distinct labels, in the order met."""
        ignored = set(map(label_key, self.options.ignore_label))
        target = self.target
        if target and target.unfiltered and len(target.unfiltered.classes) == 2:
            # A filter that leaves one of two classes must not change which is the positive one.
            target = target.unfiltered if target.classes < target.unfiltered.classes else target
        cells = dict.fromkeys((self.tags(target) or target.cells) if target else ())
        return [cell for cell in cells if cell and label_key(cell) not in ignored]

    def tags(self, column: Column) -> list[str]:
        """Return the distinct tags in a column's cells, if they are sets of those."""
        if column.tags or not (separator := self.options.tag_separator):
            return column.tags
        lists = (tags_of(cell, separator) or () for cell in column.present)
        return list(dict.fromkeys(tag for each in lists for tag in each))

    def is_named_prediction(self, column: Column) -> bool:
        """Tell whether its name shows a column to be a model's: `price_pred`, or `p_late`."""
        name = name_of(column.name)
        is_score = name.says_score and self.has_classes and column.has_fractions
        is_usual = usual_form(column.name) in PREDICTIONS
        return name.says_prediction or is_usual or (is_score and not name.says_truth)

    def fit(self, predicted: Sequence[Column], target: Column | None = None) -> Fit:
        """Judge columns against a target: by default, the one that was decided."""
        if not (target := target or self.target):
            return Fit.POSSIBLE
        if self.is_clear(self.agreement(predicted, target), predicted[0], target):
            return Fit.FOLLOWS
        if not self._is_alike(predicted, target):
            return Fit.UNLIKE
        is_few = self.alignment.rows(predicted[0], target).shape[1] < FEW_ROWS
        return Fit.POSSIBLE if is_few else Fit.ALIKE

    def is_clear(self, agreement: float, a: Column, b: Column) -> bool:
        """Tell whether chance is unlikely to explain so much agreement, on so many rows."""
        rows = self.alignment.rows(a, b).shape[1]
        return agreement > min(0.45, max(0.15, 3 / math.sqrt(rows or 1)))

    def agreement(self, predicted: Sequence[Column], target: Column) -> float:
        first = predicted[0]
        if target.parts or (first.parts and not self.has_classes):
            return math.nan
        if len(predicted) > 1 or first.parts:
            left, right = self.alignment.rows(first, target)
            top = np.fmax(Field.numbers(*predicted).sample, -np.inf).argmax(axis=1)
            return kappa(top[left], self._positions(predicted, target)[right])
        if not self.has_classes:
            return concordance(*self.alignment.values(first, target, as_labels=False))
        if holds_labels(first, target):
            return kappa(*self.alignment.values(first, target, as_labels=True))
        rise = self.rise(first, target)
        return rise if target.has_fractions or target.classes & {*POSITIVES} else abs(rise)

    def rise(self, score: Column, target: Column) -> float:
        """Return a score's correlation with a soft target, or with the positive of two classes."""
        return correlation(*self.outcomes(score, target))

    def outcomes(self, score: Column, target: Column) -> tuple[Floats, Floats]:
        """Return a score beside a target as 0 and 1: nothing, if it has not two classes."""
        if not target.has_fractions and len(target.classes) != 2:
            return np.empty(0), np.empty(0)
        is_positive = target.labels == likely_positive(target.classes)
        truth = target.numbers[:, 0] if target.has_fractions else is_positive
        left, right = self.alignment.rows(score, target)
        x, y = score.numbers[left, 0], np.where(target.labels == "", np.nan, truth)[right]
        return x[present := np.isfinite(x + y)], y[present]

    def _positions(self, scores: Sequence[Column], labels: Column) -> Integers:
        """Return the score that each label names or counts, or else -1."""
        classes = classes_of(Field.numbers(*scores), set(labels.present), self.options.classes)
        return np.array([-1 if (i := classes.index(cell)) is None else i for cell in labels.cells])

    def _is_alike(self, predicted: Sequence[Column], target: Column) -> bool:
        first = predicted[0]
        if target.parts or (first.parts and not self.has_classes):
            return len(Field.numbers(*predicted).names) == len(Field.numbers(target).names)
        if len(predicted) > 1 or first.parts:
            return bool(2 * (self._positions(predicted, target) >= 0).sum() > len(target.present))
        if self.has_classes:
            is_binary = target.is_probability or len(target.classes) <= 2
            return share_classes(first, target) if holds_labels(first, target) else is_binary
        a, b = (np.sort(column.numbers[np.isfinite(column.numbers)]) for column in (first, target))
        if not (len(a) and len(b)):
            return False
        reach = np.ptp(b) or abs(b[0]) / 2
        return bool(abs(a[len(a) // 2] - b[len(b) // 2]) <= reach and np.ptp(a) <= 10 * reach)


def share_classes(a: Column, b: Column) -> bool:
    """Tell whether, on average, most of each column's cells hold labels that the other has."""
    shared = (sum(key in y.classes for key in x.labels) for x, y in ((a, b), (b, a)))
    return next(shared) / max(len(a.present), 1) + next(shared) / max(len(b.present), 1) > 1


def separates(score: Column, labels: Column) -> bool:
    """Tell whether some threshold of a score gives two labels, in the same file, on every row."""
    known = (labels.labels != "") & ~np.isnan(score.numbers[:, 0])
    in_order = labels.labels[known][np.argsort(score.numbers[known, 0])]
    return int((in_order[1:] != in_order[:-1]).sum()) == 1


def holds_labels(predicted: Column, target: Column) -> bool:
    """Tell labels from scores. Fractions are labels where the target's are such, or are answers."""
    if predicted.parts or not predicted.has_fractions:
        return not predicted.parts
    is_answer = not predicted.is_probability and len(target.classes) > 2
    return predicted.classes <= target.classes or (is_answer and share_classes(predicted, target))
