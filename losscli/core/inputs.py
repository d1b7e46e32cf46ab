"""What a loss is given: validated arrays, and the kinds that a loss can ask for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]


class Kind(Enum):
    """What a loss takes the predictions to be."""

    VALUES = "numbers"
    QUANTILES = "quantiles of one number, or an interval"
    SCORES = "class scores"
    PROBABILITIES = "logits or probabilities"
    MULTILABEL = "one logit or probability a label"
    RANKS = "class scores, of which one column may be on any scale"
    LABELS = "predicted labels or class scores"


@dataclass(frozen=True)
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

    def take(self, rows: Integers) -> Self:
        return replace(
            self,
            predictions=self.predictions[rows],
            targets=self.targets[rows],
            levels=None if self.levels is None else self.levels[rows],
            scales={season: scales[rows] for season, scales in self.scales.items()},
        )
