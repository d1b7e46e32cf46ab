"""Targets that are sets of class names: against a score for each class, or against other sets."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from losscli.core import arrays
from losscli.core.errors import Fault, quoted
from losscli.core.inputs import Floats, Inputs, Integers
from losscli.core.names import is_missing
from losscli.core.notes import Note
from losscli.roles.classes import ClassList
from losscli.tables.block import Block, Field
from losscli.tables.values import tags_of
from losscli.tasks.base import Labels, Scores, Seen, place_of


def _sets(
    block: Block, field: Field, separator: str | None
) -> tuple[Integers, list[frozenset[str]]]:
    """Return each row's position among the distinct cells, and the tags of those."""
    codes, cells = arrays.encode(block[field])
    sets = []
    for code, cell in enumerate(cells.to_pylist()):
        if (tags := tags_of(cell, separator)) is None:
            raise Fault.MALFORMED(
                f"{quoted(cell)} is not a list of tags, as the first rows are.",
                'Write one as ["a", "b"], or give what joins them with --tag-separator.',
                block.place(field, arrays.first(codes == code)),
            )
        sets.append(frozenset(tags))
    return codes, sets


def _is_gap(cell: str, separator: str | None) -> bool:
    """With a separator, an empty cell is the empty set."""
    return is_missing(cell) and not (separator and cell.lower() in ("", "none"))


@dataclass(frozen=True, kw_only=True)
class TagScores(Scores):
    targets: Field
    known: ClassList
    separator: str | None

    @property
    def targets_as(self) -> str:
        return "tags"

    def is_missing(self, label: str) -> bool:
        return _is_gap(label, self.separator)

    def _targets(self, block: Block, seen: Seen) -> Floats:
        codes, sets = _sets(block, self.targets, self.separator)
        is_tagged = np.zeros((len(sets), len(self.known.names)))
        for code, tags in enumerate(sets):
            for tag in sorted(tags):
                if (index := self.known.index(tag)) is None:
                    place = block.place(self.targets, arrays.first(codes == code))
                    raise self.known.unknown(tag, place)
                is_tagged[code, index] = 1
                seen.labels[tag] += 1
        return is_tagged[codes]

    def audit(self, seen: Seen) -> Iterator[Note]:
        yield from super().audit(seen)
        yield from self.known.audit(seen.labels, place_of(self.targets), self.naming)


@dataclass(frozen=True, kw_only=True)
class TagSets(Labels):
    """Each distinct set is a class, so a prediction is right where the sets are equal."""

    separator: str | None

    @property
    def read_as(self) -> str:
        return "tags"

    @property
    def targets_as(self) -> str:
        return "tags"

    def is_missing(self, label: str) -> bool:
        return _is_gap(label, self.separator)

    def inputs(self, block: Block, seen: Seen) -> Inputs:
        positions: dict[frozenset[str], int] = {}
        columns = []
        for field, met in ((self.predictions, seen.predicted), (self.targets, seen.labels)):
            codes, sets = _sets(block, field, self.separator)
            met.update(frozenset().union(*sets))
            columns.append(np.array([positions.setdefault(s, len(positions)) for s in sets])[codes])
        names = tuple(json.dumps(sorted(tags), ensure_ascii=False) for tags in positions)
        return Inputs(columns[0], columns[1], names, keys=names, tags=tuple(positions))

    def audit(self, seen: Seen) -> Iterator[Note]:
        """A model may well predict no tag at all."""
        return super().audit(seen) if seen.predicted else iter(())

    def class_of(self, label: str) -> str:
        return label
