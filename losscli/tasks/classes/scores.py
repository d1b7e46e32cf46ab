"""Class scores: a column for each class, or one column for the positive one of two."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import compress

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.fixes import Fix
from losscli.core.inputs import Floats, Inputs, Integers
from losscli.core.names import label_key
from losscli.core.notes import Doubt, Note, Remark
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.losses.measure import Measure
from losscli.roles.classes import ClassList, TwoClasses
from losscli.roles.evidence import FEW_ROWS
from losscli.roles.guard import Rival
from losscli.tables.block import Block, Field
from losscli.tables.checks import Cells, distinct_labels
from losscli.tables.head import Column
from losscli.tables.selection import choosing
from losscli.tasks.base import PlainRows, Task
from losscli.tasks.classes import rivals
from losscli.tasks.classes.scale import (
    LOGITS,
    PROBABILITIES,
    RAW,
    Scale,
    SeenScores,
    look_like_probabilities,
)

_SEVERAL_LABELS = "For several labels a row, use --loss bce or, under f1 and its kind, --from tags."


@dataclass
class Seen(SeenScores):
    """What the scores and the labels of some rows showed."""

    labels: Counter[str] = field(default_factory=Counter)
    has_tied_decisions: bool = False
    has_low_score: bool = False
    has_positive: bool = False
    has_negative: bool = False


@record
class Scores(Task):
    """Scores against labels, which `coding` looks up, or against a matrix of targets."""

    _: KW_ONLY
    scale: Scale
    coding: ClassList | TwoClasses | None = None
    positive: str | None = None  # where --positive, or the names of the classes, tell it
    are_classes_stated: bool = False  # by --classes
    may_be_confidence: bool = False  # of the predicted class, whichever that is
    may_be_decisions: bool = False  # of which only the top one counts

    @property
    def is_binary(self) -> bool:
        """Whether there is one column, which is of the second of two classes."""
        return len(self.predictions.names) == 1

    def decides(self, column: Column) -> bool:
        if column.file != self.file or self.coding is None or not column.present:
            return False
        classes = np.array(list(map(self.coding.index, column.cells)), float)
        scores = self.predictions.sample
        is_known = ~np.isnan(classes + scores.sum(axis=1))
        classes, scores = classes[is_known].astype(int), scores[is_known]
        if not self.is_binary:
            return bool((scores[np.arange(len(scores)), classes] == scores.max(axis=1)).all())
        # The threshold is unknown, except that it is the usual one where there is a single class.
        usual = 0.5 if self.scale.name == PROBABILITIES else 0
        negative, positive = (scores[classes == each] for each in (0, 1))
        highest = negative.max() if len(negative) else usual
        return bool(highest <= (positive.min() if len(positive) else usual))

    def options_used(self, measure: Measure) -> set[str]:
        is_used = {
            "classes": True,
            "from_": self.scale.name != RAW,
            "normalize": self.scale.normalizes,
            "positive": isinstance(self.coding, TwoClasses) or not measure.has_rows,
        }
        return set(compress(is_used, is_used.values()))

    def by_cells(self, gradient: Floats, inputs: Inputs, cells: Floats) -> Floats | None:
        if not self.scale.normalizes:
            return super().by_cells(gradient, inputs, cells)
        mean = (gradient * inputs.predictions).sum(axis=1, keepdims=True)
        return np.asarray((gradient - mean) / cells.sum(axis=1, keepdims=True))

    def chain_rule(self, sample: Inputs) -> str:
        if not self.scale.normalizes:
            return ""
        return "through --normalize, each less the sum of p * gradient, over the row's sum"

    def require_like(self, first: Task) -> None:
        if not isinstance(first, Scores):
            return super().require_like(first)
        if {self._hides_probabilities(), first._hides_probabilities()} == {True, False}:
            raise Fault.UNCLEAR_SCALE(
                "one model's scores look like probabilities and another's like logits, but --from "
                "speaks of all.",
                "Save them alike, or call the logits' column logit and leave --from out.",
                Place(self.file),
            )
        super().require_like(first)
        own, other = (list(map(label_key, task.names)) for task in (self, first))
        are_counted = isinstance(first.coding, ClassList) and first.coding.by_position
        if are_counted and own != other and set(own) == set(other):
            raise Fault.UNCLEAR_CLASS(
                f"labels count the columns, which are in another order than in {first.file}.",
                "List them in the labels' order with --pred COLUMNS.",
                Place(self.file),
            )
        return None

    def _hides_probabilities(self) -> bool | None:
        """Tell whether logits look like probabilities. None if they are no logits, or too few."""
        if self.scale.name != LOGITS or len(self.predictions.columns[0].present) < FEW_ROWS:
            return None
        return look_like_probabilities(self.predictions.sample, self.scale.is_independent)

    def read(self, block: Block) -> PlainRows:
        seen = Seen()
        scores, targets = self._scores(block, seen), self._targets(block, seen)
        if self.may_be_decisions:
            seen.has_tied_decisions = not seen.has_soft_score and bool(
                (scores.sum(axis=1) != 1).any()
            )
        if self.may_be_confidence:
            seen.has_low_score = bool(scores.min() < 0.5 or scores.max() > 1)
            seen.has_positive = bool((targets > 0.5).any())
            seen.has_negative = bool((targets < 0.5).any())
        inputs = Inputs(
            scores,
            targets,
            self.names,
            logits=self.scale.name != PROBABILITIES,
            positive=self.positive_class or self.positive,
        )
        return PlainRows(self, block, inputs, seen=seen)

    def _scores(self, block: Block, seen: Seen) -> Floats:
        return self.scale.checked(Cells.of(block, self.predictions), seen)

    def _targets(self, block: Block, seen: Seen) -> Floats | Integers:
        if self.targets is None:
            return np.zeros(block.rows, np.intp)
        if self.coding is None:
            hint = "" if self.scale.is_independent else _SEVERAL_LABELS
            shares = self.scale.probabilities(Cells.of(block, self.targets), hint)
            return shares[:, self.order.positions]
        indexes = self._indexes(block, self.targets, seen)
        return indexes.astype(float)[:, None] if self.is_binary else indexes

    def _indexes(self, block: Block, labels: Field, seen: Seen) -> Integers:
        """Return the position of each row's class."""
        assert self.coding is not None
        codes, distinct = distinct_labels(block, labels, seen.labels)
        indexes = list(map(self.coding.index, distinct))
        if None in indexes:
            code = indexes.index(None)
            raise self._unknown(distinct[code], block.place(labels, arrays.first(codes == code)))
        return np.array(indexes, np.intp)[codes]

    def _unknown(self, label: str, place: Place) -> InputError:
        assert self.coding is not None
        return self.coding.unknown(label, place)

    def audit(self, seen: Seen, losses: Sequence[Loss]) -> Iterator[Note]:
        if isinstance(self.coding, ClassList):
            yield from self._unused_classes(self.coding, seen)
        elif self.coding and self.targets:
            yield from self.coding.audit(seen.labels, self.targets.place)
        if seen.has_positive and seen.has_negative and not seen.has_low_score:
            raise Fault.UNCLEAR_SCALE(
                "no score is below 0.5, so these may be the confidence of the predicted class.",
                f"If they are the probability of {self.names[1]}, add --from probs. If not, name "
                "the predicted labels too: --pred LABEL,CONFIDENCE --from confidence.",
                self.predictions.place,
            )
        if seen.has_tied_decisions and not seen.has_soft_score:
            raise Fault.UNCLEAR_CLASS(
                "the columns are decisions of 0 or 1, and some rows choose no class or several.",
                "Give the scores before the threshold. If a row may have several labels, add "
                "--from tags.",
                self.predictions.place,
            )
        yield from self.scale.audit(seen)

    def _unused_classes(self, classes: ClassList, seen: Seen) -> Iterator[Note]:
        """Note the columns that no label names. Once an option names them, they are just rare."""
        unused = listed(classes.unused(seen.labels))
        if not unused:
            return
        message = f"No label names these classes: {unused}."
        role = self.roles.prediction
        if role.is_stated or self.are_classes_stated:
            yield Remark.UNUSED_CLASS(message)
        else:
            message += f" If a column is not a class, name the scores with {role.option}."
            yield Doubt.UNUSED_CLASS(message, choosing(role.option, self.predictions.columns))

    def rivals(self, sample: Inputs) -> Iterator[Rival]:
        yield from super().rivals(sample)
        if self.scale.name == LOGITS and self.scale.is_independent:
            yield from rivals.as_probabilities(sample, self.predictions)
        if isinstance(self.coding, ClassList) and not self.are_classes_stated:
            yield from rivals.other_numberings(sample, self.coding, self.predictions)
            if not self.roles.prediction.is_stated:
                yield from rivals.fewer_classes(
                    sample, self.coding, self.predictions, self.roles.prediction.option
                )

    @property
    def read_as(self) -> str:
        scale = f"{self.scale.name}, normalised" if self.scale.normalizes else self.scale.name
        return f"{scale} of class {self.positive_class}" if self.is_binary else scale

    @property
    def targets_as(self) -> str:
        return "probabilities" if self.targets and self.targets.numeric else "labels"

    @property
    def scale_name(self) -> str:
        return self.scale.name

    @property
    def classes(self) -> tuple[str, ...]:
        return self.names

    @property
    def positive_class(self) -> str | None:
        return self.names[1] if self.is_binary else None

    def settings(self, rows: Inputs) -> Fix:
        fix = super().settings(rows)
        is_like_confidence = self.is_binary and not (rows.predictions < 0.5).any()
        if self.scale.name == LOGITS:
            fix += Fix.of("--from", "logits")
        elif self.scale.name == PROBABILITIES and is_like_confidence:
            fix += Fix.of("--from", "probs")
        if isinstance(self.coding, TwoClasses) and not self.coding.is_conventional:
            fix += Fix.of("--positive", self.coding.positive)
        return fix

    @property
    def shows_labels(self) -> bool:
        return super().shows_labels or (self.targets is not None and not self.scale.is_independent)

    def top_labels(self, block: Block) -> Texts | None:
        if not (self.targets and self.shows_labels):
            return None
        top = block[self.targets][:, self.order.positions].argmax(axis=1)
        return arrays.take(arrays.from_strings(self.names), top)

    def class_of(self, label: str) -> str | None:
        index = self.coding.index(label) if self.coding else None
        return None if index is None else self.names[index]

    def prediction_of(self, inputs: Inputs, row: int) -> str | float | None:
        if self.scale.is_independent:
            return super().prediction_of(inputs, row)
        return inputs.names[int(inputs.predictions[row].argmax())]


@record
class Confidence(Scores):
    """`predictions` is the probability of the class in `label`, which is one of two."""

    _: KW_ONLY
    label: Field

    @property
    def predicted(self) -> list[Field]:
        return [self.label, self.predictions]

    @property
    def read_as(self) -> str:
        return f"a label and its confidence (positive class: {self.positive_class})"

    @property
    def scale_name(self) -> str:
        return "confidence"

    def settings(self, rows: Inputs) -> Fix:
        stated = choosing(
            self.roles.prediction.option, [*self.label.columns, *self.predictions.columns]
        )
        own = Task.settings(self, rows).without([self.roles.prediction.option])
        return stated + own + Fix.of("--from", "confidence") + Fix.of("--positive", self.names[1])

    def _scores(self, block: Block, seen: Seen) -> Floats:
        confidence = super()._scores(block, seen)
        is_positive = self._indexes(block, self.label, seen)[:, None]
        return np.where(is_positive, confidence, 1 - confidence)

    def _unknown(self, label: str, place: Place) -> InputError:
        return needs_two_classes(place)


def needs_two_classes(place: Place) -> InputError:
    """Return the refusal of a label and its confidence among more than two classes."""
    return Fault.UNKNOWN_CLASS(
        "a label and its confidence give the probabilities of two classes, and no more.",
        "Save a probability for every class, or use --loss zero-one.",
        place,
    )
