"""Masks as wholes, for a loss that gives each image one figure."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from losscli.core.errors import Fault, Place
from losscli.core.inputs import Inputs
from losscli.core.records import record
from losscli.losses.classes.distributions import Classes, Probabilities
from losscli.tables.block import Block
from losscli.tasks.arrays import finding
from losscli.tasks.arrays.task import Arrays
from losscli.tasks.base import Positions, Samples
from losscli.tasks.matching import Finder, Query


@record
class Masks(Arrays):
    """Arrays whose pixels are added up, so that each row is one position, and all weigh alike."""

    def read(self, block: Block) -> Samples:
        pixels = self.positions(block)
        # Of two classes, only the foreground counts.
        foreground = self.names.index(self.positive) if self.positive in self.names else 1
        every = [number for number in range(len(self.names)) if number not in self.ignored]
        classes = [foreground] if len(self.names) == 2 else every
        sums = np.zeros((block.rows, 3, len(classes)))
        for chunk, inputs in pixels.chunks():
            p = Probabilities(inputs.predictions, inputs.logits).p[:, classes]
            t = Classes.of(inputs).distribution[:, classes]
            rows = pixels.ends.searchsorted(chunk.start + np.arange(len(p)), "right")
            starts = np.flatnonzero(np.diff(rows, prepend=-1))
            sums[rows[starts]] += np.add.reduceat(np.stack([p * t, p, t], axis=1), starts)
        inputs = Inputs(sums[:, :2], sums[:, 2], tuple(self.names[i] for i in classes))
        sizes, index = np.ones(block.rows, np.intp), np.arange(block.rows)
        return _Images(self, block, sizes, index, inputs, pixels.targets, seen=pixels.seen)


@record
class _Images(Positions):
    """For each image and class, the sums of p * t and of p against the sum of t."""

    inputs: Inputs
    targets: NDArray[Any]

    def chunks(self) -> Iterator[tuple[slice, Inputs]]:
        yield slice(0, None), self.inputs

    def truth(self) -> NDArray[Any]:
        return self.targets.ravel()

    def names_in(self, row: int) -> Sequence[str]:
        return ["the whole image"]


def match(query: Query) -> Masks:
    """Match an array of probabilities or logits, with a mask for each row."""
    arrays, label = finding.match(query), query.measure.label
    if arrays is None:
        raise Fault.BAD_LOSS(
            f"{label} needs {query.kind.description}, and the file has none.",
            "Save them as [N, H, W] or [N, C, H, W]. For plain rows, use dice.",
            Place(query.evidence.predictions.head.file),
        )
    if query.goes_by_class(arrays.targets.columns):
        raise Fault.BAD_OPTION(
            f"{label} is of whole images, so it takes neither --by target nor --class-weight.",
            "dice and iou list each class.",
        )
    return Masks(**vars(arrays))


FINDER = Finder(match)
