"""What a loss is given: validated arrays of predictions and targets."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from enum import Enum, auto
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from losscli.core.records import record

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]


class Functional(Enum):
    """The summary of a distribution that minimises a loss on numbers."""

    MEAN = auto()
    MEDIAN = auto()
    QUANTILE = auto()


class Entities(NamedTuple):
    """The entities that tags mark in sequences, each at the position where it begins."""

    kinds: tuple[str, ...]
    true: Integers  # for each position, one of `kinds`, or -1 where no entity begins
    predicted: Integers
    is_hit: Mask  # the two are of one kind, and end together

    def take(self, rows: Integers | slice) -> "Entities":
        """Return the entities that begin at these positions."""
        return Entities(self.kinds, self.true[rows], self.predicted[rows], self.is_hit[rows])


@record
class Inputs:
    """One model's predictions beside their targets, a row a sample.

    Either array is a matrix with a column for each of `names`, or a vector of positions in
    `names`. One column of class scores is the binary case: it speaks of the second of two names.
    """

    predictions: NDArray[Any]
    targets: NDArray[Any]
    names: tuple[str, ...]
    logits: bool = False
    keys: tuple[str, ...] = ()  # of `names`, where another batch may spell them otherwise
    positive: str | None = None  # the key of the positive class, if it is known
    tags: tuple[frozenset[str], ...] = ()  # of `names`, where each class is a set of them
    is_padded: bool = False  # with scores of minus infinity, as some rows have fewer classes
    levels: Floats | None = None  # of each prediction, if it is a quantile; NaN where unknown
    scales: Mapping[int, Floats] = field(default_factory=dict)  # of each row's series, by season
    is_multilabel: bool = False  # each column is a yes or no of its own
    entities: Entities | None = None
    ignored: tuple[str, ...] = ()  # the keys of classes that are left out, yet may be predicted

    @property
    def can_be_joined(self) -> bool:
        """Whether other batches' inputs can follow these, unlike sets of tags or padded scores."""
        return not (self.tags or self.is_padded)

    def take(self, rows: Integers | slice) -> Self:
        """Return the inputs of these rows."""
        return replace(
            self,
            predictions=self.predictions[rows],
            targets=self.targets[rows],
            levels=None if self.levels is None else self.levels[rows],
            scales={season: scales[rows] for season, scales in self.scales.items()},
            entities=None if self.entities is None else self.entities.take(rows),
        )

    def points(self, functional: Functional | None) -> "Inputs | None":
        """Return predictions of numbers as point forecasts, if they have any."""
        if self.levels is None:
            return self
        is_median = (self.levels == 0.5).all(axis=0)
        return (
            Inputs(self.predictions[:, is_median], self.targets, ("",)) if is_median.any() else None
        )


def joined(parts: Sequence[Inputs]) -> Inputs:
    """Join the inputs of several batches, each of which `can_be_joined`."""
    if parts[0].predictions.ndim == 1:
        parts = _numbered_alike(parts)
    first = parts[0]
    levels = [part.levels for part in parts if part.levels is not None]
    return replace(
        first,
        predictions=np.concatenate([part.predictions for part in parts]),
        targets=np.concatenate([part.targets for part in parts]),
        levels=np.concatenate(levels) if levels else None,
        scales={key: np.concatenate([part.scales[key] for part in parts]) for key in first.scales},
    )


def _numbered_alike(parts: Sequence[Inputs]) -> list[Inputs]:
    """Give each class that occurs one number, as every batch of labels numbers its own."""
    occurring = [np.union1d(part.predictions, part.targets).tolist() for part in parts]
    spellings = {
        (part.keys[code], part.names[code])
        for part, codes in zip(parts, occurring, strict=True)
        for code in codes
    }
    name_of = dict(sorted(spellings, reverse=True))  # the first spelling in order wins
    keys = tuple(sorted(name_of, key=lambda key: (len(key) if key.isdigit() else 0, key)))
    names = tuple(name_of[key] for key in keys)
    positions = {key: position for position, key in enumerate(keys)}

    def renumbered(part: Inputs, codes: list[int]) -> Inputs:
        new = np.zeros(len(part.keys), np.intp)
        new[codes] = [positions[part.keys[code]] for code in codes]
        predictions, targets = new[part.predictions], new[part.targets]
        return Inputs(
            predictions, targets, names, keys=keys, positive=part.positive, ignored=part.ignored
        )

    return list(map(renumbered, parts, occurring))
