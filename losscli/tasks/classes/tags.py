"""Targets that are sets of class names: against a score for each class, or against other sets."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY

import numpy as np

from losscli.core import arrays
from losscli.core.errors import Fault, quoted
from losscli.core.inputs import Floats, Inputs, Integers
from losscli.core.names import is_missing
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.losses.measure import Measure
from losscli.roles.classes import ClassList
from losscli.tables.block import Block, Field
from losscli.tables.values import tags_of
from losscli.tasks.base import PlainRows
from losscli.tasks.classes.entities import mark_entities
from losscli.tasks.classes.labels import Labels, SeenLabels
from losscli.tasks.classes.scores import Scores, Seen


def _sets(
    block: Block, field: Field, separator: str | None, may_repeat: bool = True
) -> tuple[Integers, list[frozenset[str]]]:
    """Return each row's position among the distinct cells, and the tags of those."""
    codes, cells = arrays.encode(block[field])
    sets = []
    for code, cell in enumerate(cells.to_pylist()):
        tags = tags_of(cell, separator)
        if tags is None:
            raise Fault.MALFORMED(
                f"{quoted(cell)} is not a list of tags, as the first rows are.",
                'Write one as ["a", "b"], or give what joins them with --tag-separator.',
                block.place(field, arrays.first(codes == code)),
            )
        sets.append(frozenset(tags))
        if len(sets[-1]) < len(tags) and not may_repeat:
            raise Fault.UNCLEAR_CLASS(
                "this list repeats a name, as a sequence does, but the first ones seemed sets.",
                "Say which they are with --from sequences or --from tags.",
                block.place(field, arrays.first(codes == code)),
            )
    return codes, sets


def _is_gap(cell: str, separator: str | None) -> bool:
    """Tell whether a cell is missing. With a separator, an empty one is the empty set."""
    return is_missing(cell) and not (separator and cell.lower() in ("", "none"))


@record
class TagScores(Scores):
    """A score for each tag, against the set of tags that a row has."""

    _: KW_ONLY
    targets: Field
    known: ClassList
    separator: str | None

    @property
    def targets_as(self) -> str:
        return "tags"

    def options_used(self, measure: Measure) -> set[str]:
        return super().options_used(measure) | {"tag_separator"}

    def is_missing(self, label: str) -> bool:
        return _is_gap(label, self.separator)

    def _targets(self, block: Block, seen: Seen) -> Floats:
        codes, sets = _sets(block, self.targets, self.separator)
        is_tagged = np.zeros((len(sets), len(self.known.names)))
        for code, tags in enumerate(sets):
            for tag in sorted(tags):
                index = self.known.index(tag)
                if index is None:
                    place = block.place(self.targets, arrays.first(codes == code))
                    raise self.known.unknown(tag, place)
                is_tagged[code, index] = 1
                seen.labels[tag] += 1
        return is_tagged[codes]

    def audit(self, seen: Seen, losses: Sequence[Loss]) -> Iterator[Note]:
        yield from super().audit(seen, losses)
        yield from self._unused_classes(self.known, seen)


@record
class TagSets(Labels):
    """Each distinct set is a class, so a prediction is right where the sets are equal."""

    _: KW_ONLY
    separator: str | None
    is_stated: bool = False  # by --from tags

    @property
    def read_as(self) -> str:
        return "tags"

    @property
    def targets_as(self) -> str:
        return "tags"

    def options_used(self, measure: Measure) -> set[str]:
        return super().options_used(measure) | {"tag_separator", "from_"}

    def is_missing(self, label: str) -> bool:
        return _is_gap(label, self.separator)

    def read(self, block: Block) -> PlainRows:
        seen = SeenLabels()
        positions: dict[frozenset[str], int] = {}

        def numbered(tags: Field, met: Counter[str]) -> Integers:
            codes, sets = _sets(block, tags, self.separator, may_repeat=self.is_stated)
            met.update(frozenset().union(*sets))
            return np.array([positions.setdefault(each, len(positions)) for each in sets])[codes]

        predictions = numbered(self.predictions, seen.predicted)
        targets = numbered(self.targets, seen.true)
        names = tuple(json.dumps(sorted(tags), ensure_ascii=False) for tags in positions)
        inputs = Inputs(predictions, targets, names, keys=names, tags=tuple(positions))
        return PlainRows(self, block, inputs, seen=seen)

    def audit(self, seen: SeenLabels, losses: Sequence[Loss]) -> Iterator[Note]:
        """Judge the tags as labels, unless the model predicts none at all, as it well may."""
        if not self.is_stated and mark_entities(seen.true.keys() | seen.predicted.keys()):
            raise Fault.UNCLEAR_CLASS(
                "the lists hold entity tags, as sequences do, but the first ones seemed sets.",
                "Say which they are with --from sequences or --from tags.",
                self.targets.place,
            )
        return super().audit(seen, losses) if seen.predicted else iter(())

    def class_of(self, label: str) -> str:
        return label
