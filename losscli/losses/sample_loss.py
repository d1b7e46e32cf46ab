"""A score of several rows together, such as the answers to one question."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from losscli.core.errors import Fault, InputError
from losscli.core.inputs import Floats, Inputs, Integers
from losscli.losses.base import Domain, Loss
from losscli.losses.steps import Step

COUNT = Domain("a whole number from 1", lambda x: (x >= 1) & (x % 1 == 0))


class SampleLoss(Loss):
    """Its value is the mean over the samples that --per makes of the rows."""

    higher_is_better = True
    bounds = (0, 1)
    sample: ClassVar[str]  # what its rows have in common
    lacking: ClassVar[str] = ""  # what a sample without a score lacks
    confusable: ClassVar[str] = ""  # a sentence on other losses that its name may mean

    @property
    def fewest_rows(self) -> int:
        """How many rows a sample must have."""
        return 1

    @abstractmethod
    def of_samples(self, predictions: Floats, targets: Floats, sizes: Integers) -> Floats:
        """Return each sample's score, or NaN where it has none. A sample's rows are consecutive."""

    def needs_samples(self) -> InputError:
        """Return the refusal to score single rows."""
        return Fault.BAD_LOSS(
            f"{self.name} scores the rows of each {self.sample} together.",
            f"Name the column with the {self.sample} with --per COLUMN. {self.confusable}".strip(),
        )

    def evaluate(self, inputs: Inputs) -> Floats:
        raise self.needs_samples()

    def steps(self, sample: Inputs) -> Iterator[Step]:
        raise self.needs_samples()
