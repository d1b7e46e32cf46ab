"""A score of all the rows together, such as F1, which is no mean of figures for each row."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from typing import Any, ClassVar, NamedTuple

from losscli.core.errors import Fault, InputError, Place, listed, quoted
from losscli.core.inputs import Floats, Inputs, Integers
from losscli.core.records import record
from losscli.losses.base import Loss, Reduction
from losscli.losses.steps import Step
from losscli.stats.moments import Groups


@record
class Figures:
    values: Floats  # for each group; NaN where there is none
    outputs: Mapping[str, float] = field(default_factory=dict)  # of the first group
    params: Mapping[str, float | str] = field(default_factory=dict)  # that the data settled
    positive: str | None = None  # the one class that the values speak of
    taken_as_zero: Sequence[str] = ()  # the classes with a ratio of 0/0
    left_out: Sequence[str] = ()  # the labels that have no score, and so are not in the mean

    @classmethod
    def of_outputs(cls, values: Floats, names: Sequence[str]) -> "Figures":
        """Average a matrix with a row for each group and a column for each output."""
        outputs = dict(zip(names, values[0].tolist(), strict=True))
        return cls(values.mean(axis=1), outputs if len(outputs) > 1 else {})


class Retained(NamedTuple):
    """What a score held on to of a few rows, with their weights and their groups."""

    kept: Any
    weights: Floats
    groups: Integers


class Metric(Loss):
    """A score that summarises each batch, and is worked out from the merged summaries."""

    reduction = Reduction.WHOLE
    higher_is_better = True
    bounds = (0.0, 1.0)
    has_interval: ClassVar[bool] = True  # from `influences`
    instead: ClassVar[str]  # the loss to use where each row needs a figure
    needs: ClassVar[str] = "rows with some weight"  # to exist

    @abstractmethod
    def summarise(self, inputs: Inputs, weights: Floats | None, groups: Groups) -> Any:
        """Return what is kept of a batch. It must merge with that of any other."""

    @abstractmethod
    def figures(self, summary: Any, like: Inputs) -> Figures:
        """`like` is the inputs of some batch, without their rows."""

    def retain(self, inputs: Inputs) -> Any:
        """Return what `influences` will need of a batch's rows, beyond the summary."""
        return inputs

    def influences(self, summary: Any, like: Inputs, rows: Sequence[Retained]) -> Floats:
        """Return for every row, in order, the derivative of its group's score by its weight.

        Every interval and test of a score comes from these. NaN denies a group its interval.
        """
        raise Fault.NO_INTERVAL(f"{self.name} has no interval.", f"Use --loss {self.instead}.")

    def lacks_rows(self, purpose: str) -> InputError:
        return Fault.BAD_LOSS(
            f"{self.name} is not a mean over rows, so it has no {purpose}.",
            f"For that, use --loss {self.instead}.",
        )

    def does_not_exist(self, place: Place) -> InputError:
        problem = f"{self.name} does not exist here: it needs {self.needs}."
        return Fault.NO_SCORE(problem, f"Check the targets, or use --loss {self.instead}.", place)

    def evaluate(self, inputs: Inputs) -> Floats:
        raise self.lacks_rows("figure for a row")

    def steps(self, sample: Inputs) -> Iterator[Step]:
        raise self.lacks_rows("figure for a row")

    def unclear_positive(self, stated: str | None, classes: Sequence[str]) -> InputError:
        problem = f"{self.name} is of the positive class, and it is not clear which that is."
        return Fault.UNCLEAR_CLASS(
            f"--positive names {quoted(stated)}, which is not a class." if stated else problem,
            f"Say which with --positive LABEL. The classes are: {listed(classes)}.",
        )
