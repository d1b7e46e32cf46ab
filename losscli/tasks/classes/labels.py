"""Predicted labels against true ones."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import compress

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, InputError, Place, listed, quoted, shortened
from losscli.core.fixes import Fix
from losscli.core.inputs import Inputs, Integers
from losscli.core.names import is_missing, label_key
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.core.system import shell_quoted
from losscli.losses.base import Loss, Reduction
from losscli.losses.measure import Measure
from losscli.roles.classes import ClassList
from losscli.tables.block import Block, Field
from losscli.tables.cells import repeated_header
from losscli.tables.checks import distinct_labels
from losscli.tables.head import Column, is_meant_as_number
from losscli.tables.values import number_of
from losscli.tasks.base import PlainRows, Task
from losscli.tasks.classes.entities import mark_entities


@dataclass
class SeenLabels:
    """The labels that some rows held."""

    true: Counter[str] = field(default_factory=Counter)
    predicted: Counter[str] = field(default_factory=Counter)


@record
class Labels(Task):
    """A label on each side. `names` are those of --classes, if it was given."""

    _: KW_ONLY
    targets: Field
    positive: str | None
    is_case_sensitive: bool  # where classes differ by case alone, as a and A do
    allows_fractions: bool
    is_named_as_class: bool  # a row that spells the header is then only a row
    has_confidence: bool = False  # beside the labels, which is not read

    @property
    def read_as(self) -> str:
        return "labels"

    def options_used(self, measure: Measure) -> set[str]:
        is_used = {"classes": True, "from_": self.has_confidence, "positive": not measure.has_rows}
        return set(compress(is_used, is_used.values()))

    def is_missing(self, label: str) -> bool:
        return is_missing(label) and label.lower() != "none" and label not in self.names

    def class_of(self, label: str) -> str | None:
        """Return the one spelling that all the labels of a class share."""
        if not self.names:
            is_word = self.is_case_sensitive and label_key(label) == label.casefold()
            return label if is_word else label_key(label)
        index = ClassList(self.names, by_position=False).index(label)
        if index is None and not any(name.isdigit() for name in self.names):
            index = ClassList(self.names, by_position=True).index(label)
        return None if index is None else self.names[index]

    def decides(self, column: Column) -> bool:
        [own] = self.predictions.columns
        return column.file == own.file and column.labels.tolist() == own.labels.tolist()

    def prediction_of(self, inputs: Inputs, row: int) -> str:
        return inputs.names[int(inputs.predictions[row])]

    def read(self, block: Block) -> PlainRows:
        if not self.is_named_as_class:
            self._refuse_header(block)
        seen = SeenLabels()
        positions: dict[str, int] = {}  # of each class, by its one spelling
        names: list[str] = []

        def numbered(labels: Field, met: Counter[str]) -> Integers:
            codes, distinct = distinct_labels(block, labels, met)
            indexes = []
            for code, label in enumerate(distinct):
                key = self.class_of(label)
                if key is None or self._is_score(label):
                    raise self._unknown(label, block.place(labels, arrays.first(codes == code)))
                if key not in positions:
                    positions[key] = len(names)
                    names.append(key if self.names else label)
                indexes.append(positions[key])
            return np.array(indexes, np.intp)[codes]

        targets = numbered(self.targets, seen.true)
        predictions = numbered(self.predictions, seen.predicted)
        positive = self.positive and (self.class_of(self.positive) or self.positive)
        inputs = Inputs(
            predictions, targets, tuple(names), keys=tuple(positions), positive=positive
        )
        return PlainRows(self, block, inputs, seen=seen)

    def _refuse_header(self, block: Block) -> None:
        is_header = np.ones(block.rows, bool)
        for labels in (self.predictions, self.targets):
            name = arrays.text_scalar(labels.columns[0].name)
            is_header &= arrays.to_numpy(pc.equal(block[labels], name))
            if not is_header.any():
                return
        raise repeated_header(block.place(self.predictions, arrays.first(is_header)))

    def _is_score(self, label: str) -> bool:
        number = None if self.allows_fractions else number_of(label)
        return number is not None and number % 1 > 0

    def _unknown(self, label: str, place: Place) -> InputError:
        if self.names:
            return ClassList(self.names, by_position=False).unknown(label, place)
        problem = f"{quoted(label)} is a score, but the first rows hold labels."
        return Fault.UNCLEAR_SCALE(problem, "For scores, add --from probs or --from logits.", place)

    def audit(self, seen: SeenLabels, losses: Sequence[Loss]) -> Iterator[Note]:
        if not self.names:
            _refuse_joined_sequences(seen.true, self.targets.place)
            _refuse_joined_tags([*seen.true, *seen.predicted], self.targets.place)
            if any(loss.reduction is Reduction.WHOLE for loss in losses):
                _refuse_joined_labels({*seen.true, *seen.predicted}, self.targets.place)
        true = {self.class_of(label): label for label in seen.true}
        predicted = {self.class_of(label): label for label in seen.predicted}
        if len(true) > 1 and true.keys().isdisjoint(predicted):
            raise Fault.UNCLEAR_CLASS(
                f"the predicted labels ({listed(predicted.values(), 4)}) "
                f"share no value with the targets ({listed(true.values(), 4)}).",
                "If one side counts the classes from 0, name them in that order with --classes.",
                self.predictions.place,
            )
        if not self.names and not self.is_case_sensitive and has_case_twins(seen.true):
            problem = "some labels differ only by case, which the first rows did not show."
            hint = "Spell each class one way, or list the classes with --classes."
            raise Fault.UNCLEAR_CLASS(problem, hint, self.targets.place)
        strangers = sorted(label for key, label in predicted.items() if key not in true)
        if strangers:
            yield Remark.UNUSED_CLASS(f"Predicted, but never a target: {listed(strangers)}.")


def _refuse_joined_sequences(labels: Collection[str], place: Place) -> None:
    """Refuse labels that each join a sentence's entity tags, as every sentence would be a class."""
    for separator in " |;,":
        joined = [label for label in labels if separator in label]
        parts = {part for label in joined for part in label.split(separator)}
        if mark_entities(parts):
            raise Fault.UNCLEAR_CLASS(
                f"{quoted(shortened(min(joined), 40))} looks like a sequence of entity tags.",
                "If it is, give what joins them with --tag-separator. If not, use --classes.",
                place,
                [Fix.of("--tag-separator", separator)],
            )


def _refuse_joined_tags(labels: Collection[str], place: Place) -> None:
    """Refuse two labels that list the same parts in another order, as sets of tags would."""
    for separator in "|;,":
        met: dict[frozenset[str], str] = {}
        for label in labels:
            if separator not in label or is_meant_as_number(label):
                continue
            parts = [part.strip() for part in label.split(separator)]
            other = met.setdefault(frozenset(parts), label)
            if [part.strip() for part in other.split(separator)] != parts and label[0] not in "[(":
                raise Fault.UNCLEAR_CLASS(
                    f"{quoted(other)} and {quoted(label)} look like one set of tags.",
                    f"If they are, add --tag-separator {shell_quoted(separator)}. "
                    "If not, use --classes.",
                    place,
                )


def _refuse_joined_labels(labels: Collection[str], place: Place) -> None:
    """Refuse labels that join other labels, as a score would take each combination for a class."""
    for separator in "|;, ":
        several = [x for x in labels if separator in x and not is_meant_as_number(x)]
        joined = [x for x in several if all(y.strip() in labels for y in x.split(separator))]
        may_be_phrases = separator == " " and (len(joined) < 2 or 2 * len(joined) < len(several))
        if joined and not may_be_phrases:
            raise Fault.UNCLEAR_CLASS(
                f"{quoted(min(joined))} joins other labels, as a set of tags would.",
                "If it is one, give what joins them with --tag-separator. If not, use --classes.",
                place,
                [Fix.of("--tag-separator", separator)],
            )


def has_case_twins(labels: Iterable[str]) -> bool:
    """Tell whether any two labels differ only by case."""
    words = {label for label in labels if label_key(label) == label.casefold()}
    return len({word.casefold() for word in words}) < len(words)
