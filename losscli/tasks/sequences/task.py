"""A sequence of labels on each side, scored position by position or entity by entity."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from losscli.core import arrays
from losscli.core.arrays import Texts
from losscli.core.errors import Fault, InputError, Place, counted, listed, quoted, shortened
from losscli.core.fixes import Fix
from losscli.core.inputs import Inputs, Integers, Mask
from losscli.core.names import whole_number
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.losses.classes.decisions import Ratio
from losscli.losses.measure import Measure
from losscli.tables.block import Block, Field
from losscli.tables.head import Column
from losscli.tables.values import number_of
from losscli.tasks.arrays.pixels import WHITE, ignored_foreground, refuse_other_white
from losscli.tasks.base import Positions, Task
from losscli.tasks.classes.entities import (
    OUTSIDE,
    entities_of,
    is_tag,
    mark_entities,
    require_whole_entities,
)
from losscli.tasks.classes.labels import SeenLabels
from losscli.tasks.masking import Meaning, unclear_mask
from losscli.tasks.options import NO_MASK
from losscli.tasks.sequences.lists import Lists, class_named

_PADDING = frozenset({"-100", "<pad>", "[pad]"})


class SequenceMask(NamedTuple):
    """A list of flags in each row, with 0 for a position that is left out."""

    field: Field
    meaning: Meaning
    is_doubtful: bool  # so it is heeded only where it looks like padding on the right


@record
class Sequences(Task):
    """Two equally long lists of labels a row. `names` are those of --classes, if it was given."""

    has_positions = True

    _: KW_ONLY
    targets: Field
    has_entities: bool  # the labels are BIO tags or their like
    is_stated: bool  # by --from sequences
    goes_by_class: bool  # the options slice or weigh the positions by their targets
    separator: str | None
    ignored: tuple[str, ...]  # the targets that mark positions to leave out
    positive: str | None
    masks: tuple[SequenceMask, ...]
    words: tuple[Column, ...]  # other lists, which are no ids though they may all differ

    @property
    def fields(self) -> list[Field]:
        return [*super().fields, *(mask.field for mask in self.masks)]

    @property
    def spoken_for(self) -> list[Column]:
        return [*super().spoken_for, *self.words]

    @property
    def read_as(self) -> str:
        return "sequences of entity tags" if self.has_entities else "sequences of labels"

    @property
    def targets_as(self) -> str:
        return "labels"

    def options_used(self, measure: Measure) -> set[str]:
        used = {"classes", "from_", "mask", "tag_separator"}
        return used if measure.has_rows or self.has_entities else used | {"positive"}

    def settled(self, measure: Measure, notes: list[Note]) -> Loss:
        if self.has_entities and isinstance(measure.loss, Ratio):
            require_whole_entities(measure.label, OUTSIDE in self.ignored, self.goes_by_class)
        return measure.loss

    def require_like(self, first: Task) -> None:
        super().require_like(first)
        if self.read_as != first.read_as:
            problem = f"it holds {self.read_as}, but {first.file} holds {first.read_as}."
            raise Fault.WRONG_SHAPE(problem, "Save both models alike.", Place(self.file))

    def settings(self, rows: Inputs) -> Fix:
        return super().settings(rows) + Fix.of("--from", "sequences")

    def empty_rows(self, block: Block) -> Mask:
        true = self._lists(block, self.targets)
        is_empty = np.bincount(true.rows, self._is_scored(block, true), block.rows) == 0
        if not is_empty.any():
            return np.asarray(is_empty)
        # Any other row is for `read` to refuse.
        is_sound = (true.sizes >= 0) & (true.sizes == self._lists(block, self.predictions).sizes)
        return np.asarray(is_empty & is_sound)

    def true_classes(self, block: Block) -> Texts:
        true = self._lists(block, self.targets)
        codes = np.unique(true.codes[self._is_scored(block, true)])
        return arrays.from_strings([true.labels[code] for code in codes if true.labels[code]])

    def read(self, block: Block) -> "_SequencePositions":
        true, predicted = (self._whole_lists(block, x) for x in (self.targets, self.predictions))
        self._require_equal_lengths(block, true, predicted)
        is_scored, seen = self._is_scored(block, true), SeenLabels()
        positions: dict[str, int] = {}

        def numbered(field: Field, lists: Lists, met: Counter[str]) -> Integers:
            codes, numbers = lists.codes[is_scored], np.zeros(len(lists.labels), np.intp)
            for code in np.flatnonzero(np.bincount(codes)):
                label = lists.labels[code]
                refusal = self._refusal_of(label, is_target=field is self.targets)
                if refusal:
                    row = lists.rows[is_scored][arrays.first(codes == code)]
                    refusal.place = block.place(field, int(row))
                    raise refusal
                numbers[code] = positions.setdefault(label, len(positions))
                met[label] += 1
            return numbers[codes]

        targets = numbered(self.targets, true, seen.true)
        predictions = numbered(self.predictions, predicted, seen.predicted)
        names, sizes = tuple(positions), np.bincount(true.rows[is_scored], minlength=block.rows)
        starts = sizes.cumsum() - sizes
        entities = entities_of(names, targets, predictions, starts) if self.has_entities else None
        inputs = Inputs(
            predictions,
            targets,
            names,
            keys=names,
            positive=self.positive,
            entities=entities,
            ignored=self.ignored,
        )
        return _SequencePositions(self, block, sizes, np.flatnonzero(is_scored), inputs, seen=seen)

    def _lists(self, block: Block, field: Field) -> Lists:
        lists = self._lists_as_written(block, field)
        return lists._replace(labels=[class_named(label, self.names) for label in lists.labels])

    def _lists_as_written(self, block: Block, field: Field) -> Lists:
        if field.numeric:
            return Lists.of_matrix(block[field])
        return Lists.of_cells(block[field].to_pylist(), self.separator)

    def _whole_lists(self, block: Block, field: Field) -> Lists:
        lists = self._lists(block, field)
        if (lists.sizes >= 0).all():
            return lists
        row = arrays.first(lists.sizes < 0)
        raise Fault.MALFORMED(
            f"{quoted(shortened(arrays.text_at(block[field], row), 40))} is not a list of labels.",
            'Write one as ["a", "b"], or give what joins them with --tag-separator.',
            block.place(field, row),
        )

    def _require_equal_lengths(self, block: Block, true: Lists, predicted: Lists) -> None:
        if (true.sizes == predicted.sizes).all():
            return
        row = arrays.first(true.sizes != predicted.sizes)
        hint = "Save a prediction for every position, and pad or cut both sides alike."
        if not (self.is_stated or self.has_entities):
            if all(whole_number(label) is not None for label in true.labels):
                hint += " If the lists are sets of labels, save names in place of the numbers."
            else:
                hint += " If the lists are sets, whose order does not count, add --from tags."
        raise Fault.WRONG_SHAPE(
            f"this sequence has {counted(int(predicted.sizes[row]), 'label')}, and its target has "
            f"{true.sizes[row]:,}.",
            hint,
            block.place(self.predictions, row),
        )

    def _is_scored(self, block: Block, true: Lists) -> Mask:
        """Tell which positions are neither ignored nor left out by a mask."""
        is_wanted = ~true.is_among(self.ignored)
        is_scored = is_wanted.copy()
        for mask in self.masks:
            is_scored &= self._left_in(block, mask, true, is_wanted)
        return is_scored

    def _left_in(self, block: Block, mask: SequenceMask, true: Lists, is_wanted: Mask) -> Mask:
        """Tell which positions one mask leaves in."""
        flags = self._lists_as_written(block, mask.field)
        is_zero, fits = flags.is_among(["0", "false", "False"]), flags.sizes == true.sizes
        has_zeros = np.bincount(flags.rows, is_zero, block.rows) > 0
        is_unlike = ~fits & (true.sizes >= 0) & has_zeros
        if is_unlike.any() and not (self.ignored and mask.meaning is Meaning.PADDING):
            raise Fault.WRONG_SHAPE(
                "this mask may not be that of the targets: its length is not theirs.",
                f"Add --mask {NO_MASK}, and name any padding with --ignore-label.",
                block.place(mask.field, arrays.first(is_unlike)),
            )
        is_kept = np.ones(len(is_wanted), bool)
        is_kept[fits[true.rows]] = ~is_zero[fits[flags.rows]]
        if mask.is_doubtful:
            is_first = np.diff(true.rows, prepend=-1) > 0
            is_no_padding = np.where(is_first, ~is_kept, is_kept & ~np.roll(is_kept, 1))
            unclear = np.intersect1d(true.rows[is_no_padding], true.rows[is_wanted & ~is_kept])
            if len(unclear):
                raise unclear_mask(mask.field.columns[0], block.place(mask.field, int(unclear[0])))
        return is_kept

    def _refusal_of(self, label: str, is_target: bool) -> InputError | None:
        """Return the refusal of a label that cannot be a position's class."""
        number = number_of(label) if label[:1] in "+-.0123456789" else None
        is_padding = label.lower() in _PADDING
        if not label:
            return Fault.MISSING_VALUE("a label in this sequence is missing.", "Fill it in.")
        if number is not None and number % 1:
            problem = f"{label} is a score, but the first rows hold sequences of labels."
            return Fault.UNCLEAR_SCALE(problem, "Save each position's predicted class.")
        if self.names and label not in self.names and not (is_target and is_padding):
            problem = f"{quoted(label)} is not among --classes, which count from 0."
            return Fault.UNKNOWN_CLASS(problem, "Name every class, or use --ignore-label.")
        if self.has_entities and not is_tag(label):
            problem = f"{quoted(label)} is no entity tag, such as O, B-PER or I-PER."
            hint = "If it marks positions to leave out, name it with --ignore-label."
            is_padding |= label.lower() == "pad"
        elif is_target and (is_padding or (label == "-1" and not self.is_stated)):
            problem = f"the target {quoted(label)} may be padding, and no class."
            hint = "If it marks positions to leave out, name it with --ignore-label."
            if not is_padding:
                hint += " If it is a class, and each row a sequence, add --from sequences."
        else:
            return None
        if not is_target:
            return Fault.UNKNOWN_CLASS(problem, "Where the model predicts no entity, write O.")
        fixes = [Fix.of("--ignore-label", label)] if is_padding else []
        return Fault.UNKNOWN_CLASS(problem, hint, fixes=fixes)

    def audit(self, seen: SeenLabels, losses: Sequence[Loss]) -> Iterator[Note]:
        if str(WHITE) in self.ignored and seen.true.keys() == {"0"}:
            raise ignored_foreground(self.targets.place)
        if self.targets.numeric and all(map(str.isdecimal, [*seen.true, *seen.predicted])):
            true, predicted = (set(map(int, labels)) for labels in (seen.true, seen.predicted))
            refuse_other_white(true, predicted, self.targets.place)  # a matrix may be one image
        if len(seen.true) > 1 and seen.true.keys().isdisjoint(seen.predicted):
            raise Fault.UNCLEAR_CLASS(
                f"the predicted labels ({listed(seen.predicted, 4)}) share no value with the "
                f"targets ({listed(seen.true, 4)}).",
                "Save both sides as names, or both as numbers.",
                self.predictions.place,
            )
        counts_entities = any(isinstance(loss, Ratio) for loss in losses)
        if counts_entities and not self.has_entities and mark_entities(seen.true.keys()):
            raise Fault.UNCLEAR_CLASS(
                "the targets are entity tags, which the first rows did not show.",
                "Put some rows with each kind of tag first.",
                self.targets.place,
            )
        return iter(())


@record
class _SequencePositions(Positions):
    """A block's sequences are one chunk, so no entity is cut in two."""

    inputs: Inputs

    def chunks(self) -> Iterator[tuple[slice, Inputs]]:
        yield slice(0, None), self.inputs

    def classes(self) -> Texts:
        return arrays.take(arrays.from_strings(self.inputs.names), self.inputs.targets)

    def truth(self) -> NDArray[Any]:
        return np.take(list(map(_number_for, self.inputs.names)), self.inputs.targets)

    def names_in(self, row: int) -> Sequence[str]:
        names, own = self.inputs.names, self.inputs.take(self.of_row(row))
        pairs = zip(own.targets.tolist(), own.predictions.tolist(), strict=True)
        return [names[a] if a == b else f"{names[a]} as {names[b]}" for a, b in pairs]


def _number_for(label: str) -> int:
    number = whole_number(label)
    return zlib.crc32(label.encode(errors="backslashreplace")) if number is None else number
