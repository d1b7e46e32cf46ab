"""What a loss takes the predictions to be. A new family of losses may declare a kind of its own."""

from typing import NamedTuple


class Kind(NamedTuple):
    """One way to take predictions. Compare kinds with `==`, as a cluster's workers get copies."""

    name: str  # by which the list of tasks knows it
    description: str
    has_classes: bool = False
    has_outputs: bool = False  # a row may hold several, which are scored one by one


NUMBERS = Kind("numbers", "numbers", has_outputs=True)
QUANTILES = Kind("quantiles", "quantiles of one number, or an interval")
DISTRIBUTIONS = Kind("distributions", "a distribution of one number, such as a normal or samples")
GRADES = Kind("grades", "a grade, reward or loss for each row, and no target")
RELEVANCE = Kind("relevance", "a score to rank by, and a relevance")
RAW_SCORES = Kind("raw-scores", "class scores", has_classes=True)
PROBABILITIES = Kind("probabilities", "logits or probabilities", has_classes=True)
MULTILABEL = Kind(
    "multilabel", "one logit or probability a label", has_classes=True, has_outputs=True
)
RANKS = Kind("ranks", "class scores, of which one column may be on any scale", has_classes=True)
LABELS = Kind("labels", "predicted labels or class scores", has_classes=True)
MASKS = Kind("masks", "masks, in an array of three axes or more", has_classes=True)
