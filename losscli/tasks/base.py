"""How a block's cells become a loss's inputs. What the first rows suggested is enforced here."""

import dataclasses
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import compress

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, InputError, Place, counted, listed, quoted
from losscli.core.fixes import NO_FIX, Fix
from losscli.core.hashing import mixed
from losscli.core.inputs import Floats, Inputs, Integers, Mask
from losscli.core.names import is_missing, label_key
from losscli.core.notes import Note, Remark
from losscli.roles.classes import ClassList, TwoClasses
from losscli.roles.score_sets import is_distribution
from losscli.tables.block import Block, Field
from losscli.tables.cells import repeated_header
from losscli.tables.head import Column, is_meant_as_number
from losscli.tables.selection import choosing
from losscli.tables.values import number_of

_LONG_RUN = 10
_GAPS = "empty, NaN, NA or the like"


@dataclass
class Seen:
    """What a reading met, for what can be judged only once every row is in. All of it adds up."""

    labels: Counter[str] = dataclasses.field(default_factory=Counter)
    predicted: Counter[str] = dataclasses.field(default_factory=Counter)
    rows: int = 0
    levels: Counter[float] = dataclasses.field(default_factory=Counter)
    level_sums: Counter[float] = dataclasses.field(default_factory=Counter)  # of the predictions
    level_hashes: Counter[float] = dataclasses.field(default_factory=Counter)  # of their targets
    crossed: int = 0
    swapped: Integers | None = None  # for each interval, the rows where its ends are
    differences: Integers | None = None  # for each output, the rows where it is not its target
    balances: Integers | None = None  # 0 for an output with its target's values, in any order
    has_soft_score: bool = False
    has_low_score: bool = False
    has_tied_decisions: bool = False
    has_positive: bool = False
    has_negative: bool = False


def refuse_cells(block: Block, field: Field, is_bad: Mask, problem: str, hint: str = "") -> None:
    """Raise for the first bad cell of a numeric field, whose value replaces `{}` in `problem`."""
    if is_bad.any():
        row, part = np.argwhere(is_bad)[0].tolist()
        value = f"{block[field][row, part]:.15g}"
        raise Fault.OUT_OF_RANGE(problem.replace("{}", value), hint, block.place(field, row, part))


def refuse_infinity(block: Block, field: Field) -> None:
    if not block.is_finite(field):
        refuse_cells(block, field, np.isinf(block[field]), "{} is not a finite number.")


def refuse_missing(block: Block, field: Field, gaps: Mask) -> None:
    if gaps.any():
        # A label such as NA may be a class, and a column that is mostly missing the wrong one.
        is_blank = field.numeric or not arrays.text_at(block[field], arrays.first(gaps[:, 0]))
        row, part = np.argwhere(gaps)[0].tolist()
        raise Fault.MISSING_VALUE(
            f"the value is missing ({field.owners[part].why_missing or _GAPS}).",
            "Fill it in, or leave such rows out with --drop-missing.",
            block.place(field, row, part),
            [Fix.of("--drop-missing")] if is_blank and gaps.any(axis=1).mean() < 0.5 else [],
        )


def dropped_note(rows: int) -> Note:
    return Remark.DROPPED_MISSING(f"Dropped {counted(rows, 'row')} with a missing value.")


def distinct_labels(block: Block, field: Field, seen: Counter[str]) -> tuple[Integers, list[str]]:
    codes, distinct = arrays.encode(block[field])
    labels = distinct.to_pylist()
    seen.update(labels)
    return codes, labels


def place_of(field: Field) -> Place:
    column = field.columns[0]
    return Place(column.file, column=column.title if len(field.columns) == 1 else None)


@dataclass(frozen=True)
class Reading(ABC):
    """One model's predictions and their targets, as one kind of loss wants them."""

    predictions: Field
    targets: Field | None
    names: tuple[str, ...]
    _: KW_ONLY
    positive: str | None = None  # where --positive, or the names of the scores' classes, tell it
    reasons: tuple[str, str] = ("", "")  # why these are the predictions, and those the targets
    is_inferred: bool = False
    naming: Fix = NO_FIX  # names the prediction columns, unless an option has
    is_settled: bool = False  # so that no other column could change it
    remedies: Mapping[str, Fix] = dataclasses.field(default_factory=dict)  # by error code

    @property
    def predicted(self) -> list[Field]:
        """All that is read from the model's file."""
        return [self.predictions]

    @property
    def fields(self) -> list[Field]:
        return [*self.predicted, *filter(None, [self.targets])]

    @property
    def spoken_for(self) -> list[Column]:
        """The columns that belong to this model or its targets, whether or not they are read."""
        return [column for field in self.fields for column in field.columns]

    @property
    def read_as(self) -> str:
        return "numbers"

    @property
    def targets_as(self) -> str:
        return "numbers" if self.targets and self.targets.numeric else "labels"

    @abstractmethod
    def inputs(self, block: Block, seen: Seen) -> Inputs:
        """Validate rows that have no missing cell."""

    def audit(self, seen: Seen) -> Iterator[Note]:
        """Judge what only the whole file shows."""
        return iter(())

    def is_missing(self, label: str) -> bool:
        return is_missing(label)

    def class_of(self, label: str) -> str | None:
        """Return the name of the class that a label stands for, if classes have names."""
        return None


@dataclass(frozen=True)
class Values(Reading):
    targets: Field
    order: tuple[int, ...]  # of the targets' columns, to match the predictions'
    may_hold_features: bool
    has_other_numbers: bool  # in the predictions' file

    def inputs(self, block: Block, seen: Seen) -> Inputs:
        refuse_infinity(block, self.predictions)
        refuse_infinity(block, self.targets)
        predictions, targets = block[self.predictions], block[self.targets]
        if len(self.names) > 1:
            targets = targets[:, self.order]
            if self.may_hold_features:
                seen.rows, seen.differences = block.rows, (predictions != targets).sum(axis=0)
                seen.balances = _fingerprints(predictions) - _fingerprints(targets)
        return Inputs(predictions, targets, self.names)

    def audit(self, seen: Seen) -> Iterator[Note]:
        """Refuse an output that holds the same values in both files, in whatever order."""
        if seen.differences is None or seen.balances is None:
            return iter(())
        columns = self.predictions.columns
        is_output = (seen.differences > 0) & ((seen.balances != 0) | (seen.rows <= 2))
        outputs = list(compress(columns, is_output))
        # With nothing else in the file, the model may simply be perfect.
        if (outputs or self.has_other_numbers) and len(outputs) < len(columns) == len(self.names):
            are_keys = not is_output[: len(columns) - len(outputs)].any()  # as those come first
            same = next(column for column in columns if column not in outputs)
            raise Fault.UNCLEAR_COLUMN(
                f"column {same.title} holds the same values in both files, unlike an output.",
                "Name the outputs with --pred COLUMNS, and any id with --id COLUMN.",
                Place(same.file),
                [choosing("--pred", outputs)] if outputs and are_keys else [],
            )
        return iter(())


def _fingerprints(matrix: Floats) -> Integers:
    """Return a number for each column that depends on its values, but not on their order."""
    sums: Integers = mixed(mixed((matrix + 0.0).view(np.uint64).byteswap())).sum(axis=0)
    return sums


@dataclass(frozen=True)
class Scores(Reading):
    """Class scores, against labels (with `classes`) or a matrix of targets (with `order`)."""

    scale: str  # "logits", "probabilities", or "scores" for a loss that need not know
    independent: bool  # each column is a yes/no question of its own
    normalize: bool = False
    may_be_confidence: bool = False
    may_be_mixed: bool = False  # logits that were inferred, and may turn into probabilities
    may_be_decisions: bool = False  # of which only the top one counts
    is_flipped: bool = (
        False  # by --positive, against the column's name, or its values and convention
    )
    classes: ClassList | TwoClasses | None = None
    order: tuple[int, ...] = ()

    @property
    def read_as(self) -> str:
        scale = f"{self.scale}, normalised" if self.normalize else self.scale
        return f"{scale} of class {self.names[1]}" if len(self.predictions.names) == 1 else scale

    @property
    def targets_as(self) -> str:
        return "probabilities" if self.targets and self.targets.numeric else "labels"

    def inputs(self, block: Block, seen: Seen) -> Inputs:
        scores = self._scores(block, seen)
        targets = self._targets(block, seen)
        if self.may_be_confidence:
            seen.has_low_score = bool((scores < 0.5).any())
            seen.has_positive = bool((targets > 0.5).any())
            seen.has_negative = bool((targets < 0.5).any())
        positive = self.names[1] if scores.shape[1] == 1 else self.positive
        return Inputs(scores, targets, self.names, self.scale != "probabilities", (), positive)

    def class_of(self, label: str) -> str | None:
        index = self.classes.index(label) if self.classes else None
        return None if index is None else self.names[index]

    def audit(self, seen: Seen) -> Iterator[Note]:
        if self.classes and self.targets:
            yield from self.classes.audit(seen.labels, place_of(self.targets), self.naming)
        if seen.has_positive and seen.has_negative and not seen.has_low_score:
            raise Fault.UNCLEAR_SCALE(
                "no score is below 0.5, so these may be the confidence of the predicted class.",
                f"If they are the probability of {self.names[1]}, add --from probs. If not, name "
                "the predicted labels too: --pred LABEL,CONFIDENCE --from confidence.",
                place_of(self.predictions),
            )
        if seen.has_tied_decisions and not seen.has_soft_score:
            raise Fault.UNCLEAR_CLASS(
                "the columns are decisions of 0 or 1, and some rows choose no class or several.",
                "Give the scores before the threshold. For the share of wrong cells, use mae.",
                place_of(self.predictions),
            )
        if self.scale == "probabilities" and not seen.has_soft_score:
            message = "The predictions are all 0 or 1, like decisions and not probabilities."
            yield Remark.HARD_PREDICTIONS(message)

    def _scores(self, block: Block, seen: Seen) -> Floats:
        field, scores = self.predictions, block[self.predictions]
        if self.scale != "probabilities":
            if self.may_be_mixed:
                _refuse_probabilities(block, field)
            if not self.independent and np.isinf(scores).any():
                ties = (scores == scores.max(axis=1, keepdims=True)) & np.isinf(scores)
                ties &= ties.sum(axis=1, keepdims=True) > 1
                refuse_cells(block, field, ties, "several classes tie at {}, so none is likelier.")
        elif self.normalize:
            refuse_infinity(block, field)
            refuse_cells(block, field, scores < 0, "{} is negative, so it cannot be normalised.")
            sums = scores.sum(axis=1, keepdims=True)
            refuse_cells(block, field, sums == 0, "the row sums to 0, so it cannot be normalised.")
            scores = scores / sums
        else:
            hint = "For logits, add --from logits."
            self._require_probabilities(
                block, field, hint + " To rescale rows, add --normalize." * (not self.independent)
            )
        if self.scale == "probabilities" or self.may_be_decisions:
            seen.has_soft_score = bool(((scores != 0) & (scores != 1)).any())
        if self.may_be_decisions and not seen.has_soft_score:
            seen.has_tied_decisions = bool((scores.sum(axis=1) != 1).any())
        return np.asarray(scores)

    def _require_probabilities(self, block: Block, field: Field, hint: str) -> None:
        rows = block[field]
        refuse_cells(block, field, (rows < 0) | (rows > 1), "{} is not a probability.", hint)
        if not self.independent and not (fits := is_distribution(rows)).all():
            row = arrays.first(~fits)
            problem = f"the row sums to {rows[row].sum():.6g}, but probabilities sum to 1."
            raise Fault.OUT_OF_RANGE(problem, hint, block.place(field, row))

    def _targets(self, block: Block, seen: Seen) -> Floats | Integers:
        if self.targets is None:
            return np.zeros(block.rows, np.intp)
        if self.classes is None:
            hint = "" if self.independent else "For several labels a row, use --loss bce."
            self._require_probabilities(block, self.targets, hint)
            return np.asarray(block[self.targets][:, self.order])
        indexes = self._indexes(block, self.targets, seen)
        return indexes.astype(float)[:, None] if isinstance(self.classes, TwoClasses) else indexes

    def _indexes(self, block: Block, field: Field, seen: Seen) -> Integers:
        assert self.classes is not None
        codes, labels = distinct_labels(block, field, seen.labels)
        indexes = [self.classes.index(label) for label in labels]
        if None in indexes:
            code = indexes.index(None)
            place = block.place(field, arrays.first(codes == code))
            raise self._unknown(self.classes, labels[code], place)
        return np.array(indexes, np.intp)[codes]

    def _unknown(self, classes: ClassList | TwoClasses, label: str, place: Place) -> InputError:
        return classes.unknown(label, place)


def _refuse_probabilities(block: Block, field: Field) -> None:
    """A row of logits may sum to 1 by chance, but not a long run of them or a whole shard."""
    scores, run = block[field], min(_LONG_RUN, max(block.rows, 2))
    if is_distribution(scores[::run]).any():
        counts = np.append(0, is_distribution(scores).cumsum())
        if (is_start := counts[run:] - counts[:-run] == run).any():
            raise Fault.UNCLEAR_SCALE(
                "from here the scores are probabilities, but the first rows are logits.",
                "Save all rows alike. If these are logits too, add --from logits.",
                block.place(field, arrays.first(is_start)),
            )


@dataclass(frozen=True, kw_only=True)
class Confidence(Scores):
    """`predictions` is the probability of the class in `label`, which is one of two."""

    label: Field

    @property
    def predicted(self) -> list[Field]:
        return [self.label, self.predictions]

    @property
    def read_as(self) -> str:
        return f"a label and its confidence (positive class: {self.names[1]})"

    @staticmethod
    def needs_two_classes(place: Place) -> InputError:
        return Fault.UNKNOWN_CLASS(
            "a label and its confidence give the probabilities of two classes, and no more.",
            "Save a probability for every class, or use --loss zero-one.",
            place,
        )

    def _scores(self, block: Block, seen: Seen) -> Floats:
        confidence = super()._scores(block, seen)
        is_positive = self._indexes(block, self.label, seen)[:, None]
        return np.where(is_positive, confidence, 1 - confidence)

    def _unknown(self, classes: ClassList | TwoClasses, label: str, place: Place) -> InputError:
        return self.needs_two_classes(place)


@dataclass(frozen=True)
class Labels(Reading):
    """Predicted labels against true ones. `names` are those of --classes, if it was given."""

    targets: Field
    is_case_sensitive: bool  # where classes differ by case alone, as a and A do
    allows_fractions: bool
    is_named_as_class: bool  # a row that spells the header is then only a row

    @property
    def read_as(self) -> str:
        return "labels"

    def is_missing(self, label: str) -> bool:
        return is_missing(label) and label.lower() != "none" and label not in self.names

    def class_of(self, label: str) -> str | None:
        """Return the one spelling that all the labels of a class share."""
        if not self.names:
            is_word = self.is_case_sensitive and label_key(label) == label.casefold()
            return label if is_word else label_key(label)
        for classes in (ClassList(self.names, False), ClassList(self.names, True)):
            if (index := classes.index(label)) is not None:
                return self.names[index]
            if any(name.isdigit() for name in self.names):
                break
        return None

    def inputs(self, block: Block, seen: Seen) -> Inputs:
        if not self.is_named_as_class:
            self._refuse_header(block)
        positions: dict[str, int] = {}
        names: list[str] = []
        columns = []
        for met, field in ((seen.labels, self.targets), (seen.predicted, self.predictions)):
            codes, labels = distinct_labels(block, field, met)
            indexes = []
            for code, label in enumerate(labels):
                if (name := self.class_of(label)) is None or self._is_score(label):
                    raise self._unknown(label, block.place(field, arrays.first(codes == code)))
                if name not in positions:
                    positions[name] = len(names)
                    names.append(name if self.names else label)
                indexes.append(positions[name])
            columns.append(np.array(indexes, np.intp)[codes])
        positive = self.positive and (self.class_of(self.positive) or self.positive)
        return Inputs(columns[1], columns[0], tuple(names), False, tuple(positions), positive)

    def _refuse_header(self, block: Block) -> None:
        is_header = np.ones(block.rows, bool)
        for field in (self.predictions, self.targets):
            name = arrays.text_scalar(field.columns[0].name)
            is_header &= arrays.to_numpy(pc.equal(block[field], name))
            if not is_header.any():
                return
        raise repeated_header(block.place(self.predictions, arrays.first(is_header)))

    def _is_score(self, label: str) -> bool:
        number = None if self.allows_fractions else number_of(label)
        return number is not None and number % 1 > 0

    def _unknown(self, label: str, place: Place) -> InputError:
        if self.names:
            return ClassList(self.names, False).unknown(label, place)
        problem = f"{quoted(label)} is a score, but the first rows hold labels."
        return Fault.UNCLEAR_SCALE(problem, "For scores, add --from probs or --from logits.", place)

    def audit(self, seen: Seen) -> Iterator[Note]:
        refuse_joined([] if self.names else [*seen.labels, *seen.predicted], place_of(self.targets))
        true = {self.class_of(label): label for label in seen.labels}
        predicted = {self.class_of(label): label for label in seen.predicted}
        if len(true) > 1 and true.keys().isdisjoint(predicted):
            raise Fault.UNCLEAR_CLASS(
                f"the predicted labels ({listed(predicted.values(), 4)}) "
                f"share no value with the targets ({listed(true.values(), 4)}).",
                "If one side counts the classes from 0, name them in that order with --classes.",
                place_of(self.predictions),
            )
        if not self.names and not self.is_case_sensitive and has_case_twins(seen.labels):
            problem = "some labels differ only by case, which the first rows did not show."
            hint = "Spell each class one way, or list the classes with --classes."
            raise Fault.UNCLEAR_CLASS(problem, hint, place_of(self.targets))
        if strangers := sorted(label for name, label in predicted.items() if name not in true):
            yield Remark.UNUSED_CLASS(f"Predicted, but never a target: {listed(strangers)}.")


def refuse_joined(labels: Collection[str], place: Place) -> None:
    for separator in "|;,":
        met: dict[frozenset[str], str] = {}
        for label in (
            each for each in labels if separator in each and not is_meant_as_number(each)
        ):
            parts = [part.strip() for part in label.split(separator)]
            other = met.setdefault(frozenset(parts), label)
            if [part.strip() for part in other.split(separator)] != parts and label[0] not in "[(":
                raise Fault.UNCLEAR_CLASS(
                    f"{quoted(other)} and {quoted(label)} look like one set of tags.",
                    f"If they are, add --tag-separator '{separator}'. If not, use --classes.",
                    place,
                )


def has_case_twins(labels: Iterable[str]) -> bool:
    words = {label for label in labels if label_key(label) == label.casefold()}
    return len({word.casefold() for word in words}) < len(words)
