"""What every loss declares: its name, formula, parameters, input kind and domain."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from typing import Any, ClassVar

import numpy as np

from losscli.core.errors import Fault
from losscli.core.inputs import Floats, Functional, Inputs, Mask
from losscli.core.kinds import Kind
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.steps import GRADIENT, Step, listing
from losscli.stats.order import least_quantile


@record
class Domain:
    """A set of numbers: how to say it, and an elementwise test."""

    description: str
    contains: Callable[[Any], Any]


ANY_NUMBER = Domain("a number", np.isfinite)
POSITIVE = Domain("above 0", lambda x: x > 0)
NON_NEGATIVE = Domain("0 or more", lambda x: x >= 0)
UNIT = Domain("from 0 to 1", lambda x: (x >= 0) & (x <= 1))
TENTHS = np.linspace(0, 1, 11)


class Reduction(Enum):
    """How per-sample figures become the loss's value."""

    MEAN = "mean"
    ROOT = "root of the mean"
    EXPONENTIAL = "exponential of the mean"
    MEDIAN = "median"
    WHOLE = "whole"  # no row has a figure of its own

    def of_means(self, means: Floats) -> Floats:
        if self is Reduction.EXPONENTIAL:
            return np.exp(means)
        return np.sqrt(np.maximum(means, 0)) if self is Reduction.ROOT else means


@record
class Parameter:
    """One parameter of a loss. It takes a number in `domain`, or one of `words`."""

    default: float | str
    help: str
    domain: Domain | None = ANY_NUMBER
    words: tuple[str, ...] = ()
    alias: str | None = None

    @property
    def accepted(self) -> str:
        *others, last = [*self.words, *([self.domain.description] if self.domain else [])]
        return f"{', '.join(others)} or {last}" if others else last

    def accepts(self, value: float | str) -> bool:
        if isinstance(value, str):
            return value in self.words
        return bool(self.domain and math.isfinite(value) and self.domain.contains(value))


def param(
    default: float | str,
    help: str,
    domain: Domain | None = ANY_NUMBER,
    *,
    words: tuple[str, ...] = (),
    alias: str | None = None,
) -> Any:
    """Declare a parameter of a loss: a number in `domain`, or one of `words`."""
    parameter = Parameter(default, help, domain, words, alias)
    return field(default=default, metadata={Parameter: parameter})


def spelled(value: float | str) -> str:
    """Write a parameter's value so that it reads back exactly."""
    return value if isinstance(value, str) else repr(float(value)).removesuffix(".0")


def read_only(values: Floats) -> Floats:
    """Lend an array to a formula. Other losses share it, so writing to it must fail."""
    view = values.view()
    view.flags.writeable = False
    return view


def labels_of(sample: Inputs) -> tuple[str, ...]:
    """Return what the steps call each prediction. A lone one needs no label."""
    return sample.names if sample.predictions.shape[1] > 1 else ("",)


def mean_of(targets: Floats, weights: Floats) -> Floats:
    """Shifted, so that equal targets give exactly that value."""
    first = targets[weights.argmax()]
    mean: Floats = first + np.average(targets - first, axis=0, weights=weights)
    return mean


@dataclass(frozen=True)
class Loss(ABC):
    """A loss with its parameters set. Declare one by subclassing a family, not this."""

    name: ClassVar[str]
    formula: ClassVar[str]  # of one row
    gradient_formula: ClassVar[str] = ""  # its derivative by one prediction
    kind: ClassVar[Kind]
    aliases: ClassVar[tuple[str, ...]] = ()
    equivalents: ClassVar[Mapping[str, str]] = {}  # a framework's function: the spec that equals it
    differences: ClassVar[Mapping[str, str]] = {}  # one of those functions: where it does not
    reduction: ClassVar[Reduction] = Reduction.MEAN
    higher_is_better: ClassVar[bool] = False
    ideal_is_between: ClassVar[bool] = False  # so that neither direction is better
    per_sample_name: ClassVar[str | None] = None  # where a row's figure is not the loss itself
    functional: ClassVar[Functional | None] = None  # that minimises it, if one is known to
    bounds: ClassVar[tuple[float, float]] = (0, math.inf)  # of a row's figure, or of a score
    counts_errors: ClassVar[bool] = False  # every row's figure is 0 or 1
    is_per_byte: ClassVar[bool] = False  # a row's tokens are divided by the bytes of its text

    def __post_init__(self) -> None:
        for key, parameter in self.parameters().items():
            value = getattr(self, key)
            if not parameter.accepts(value):
                raise Fault.BAD_LOSS(
                    f"{self.name} cannot take {key}={spelled(value)}.", self.usage()
                )

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        return {f.name: f.metadata.get(Parameter) or _plain(f.default) for f in fields(cls)}

    @classmethod
    def usage(cls) -> str:
        choices = [f"{key} ({each.accepted})" for key, each in cls.parameters().items()]
        return f"Its parameters are: {'; '.join(choices)}." if choices else "It has no parameters."

    @classmethod
    def description(cls) -> str:
        return " ".join(inspect.cleandoc(cls.__doc__ or "").split())

    @property
    def params(self) -> dict[str, float | str]:
        return {key: getattr(self, key) for key in self.parameters()}

    @property
    def spec(self) -> str:
        """The shortest spec that names this loss."""
        changed = [
            f"{key}={spelled(getattr(self, key))}"
            for key, parameter in self.parameters().items()
            if getattr(self, key) != parameter.default
        ]
        return f"{self.name}:{','.join(changed)}" if changed else self.name

    @property
    def prediction_domain(self) -> Domain | None:
        return None

    @property
    def target_domain(self) -> Domain | None:
        return None

    @abstractmethod
    def evaluate(self, inputs: Inputs) -> Floats:
        """Return each row's loss: a vector, or a matrix with a column for each output."""

    @abstractmethod
    def steps(self, sample: Inputs) -> Iterator[Step]:
        """Work out the loss of one row by hand. The last step ends in that loss."""

    def gradient(self, inputs: Inputs) -> Floats:
        """Return the derivative of each row's figure by each of its predictions.

        It is called only where a loss declares one: see `losses/gradients.py`.
        """
        raise NotImplementedError

    def kinks(self, inputs: Inputs) -> Mask:
        """Tell which rows have no single derivative, so that `gradient` had to choose."""
        return np.zeros(len(inputs.targets), bool)

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        """Work out the gradient of one row by hand. The last step has a term a prediction."""
        values = self.gradient(sample)[0]
        yield listing(GRADIENT, labels_of(sample), values, self.gradient_formula)

    @property
    def ignores_absent_classes(self) -> bool:
        """Whether a class that is neither the target nor possible leaves a row's loss as it is."""
        return False

    def of_tokens(self, log_p: Floats) -> Floats:
        """Return the loss of each token, given only the log-probability of the true one."""
        raise Fault.BAD_LOSS(
            f"{self.spec} needs more than the log-probability of each true token.",
            "Use cross-entropy, perplexity or bits-per-byte.",
        )

    def best_constant(self, targets: Floats, weights: Floats) -> Floats | None:
        """Return the one prediction with the least loss on all these rows, if that is known.

        Class targets come as distributions, and the result is probabilities.
        """
        return None

    def good_constants(self, sample: Inputs, weights: Floats) -> Iterator[Floats]:
        """Yield the constants to try where the best one is unknown. These are for numbers."""
        yield mean_of(sample.targets, weights)
        for level in TENTHS:
            yield np.array([least_quantile(column, weights, level) for column in sample.targets.T])

    def with_constant(self, inputs: Inputs, constant: Floats) -> Inputs:
        """Return the inputs of a model that predicts this constant on every row."""
        predictions = np.broadcast_to(constant, (len(inputs.targets), len(constant)))
        return replace(inputs, predictions=predictions, logits=False)

    @property
    def levels_needed(self) -> tuple[float, ...]:
        """The quantiles that it scores, where its parameters say which."""
        return ()

    def levels_of(self, inputs: Inputs) -> Floats | None:
        """Return the level of each prediction, if this loss takes them for quantiles."""
        return None

    @property
    def history_lag(self) -> int | None:
        """The steps over which a series' past changes scale this loss, if they do."""
        return None

    def caveats(self, inputs: Inputs) -> Mapping[Note, int]:
        """Count the rows that the formula could not take as they were, by what it did instead."""
        return {}


def _plain(default: Any) -> Parameter:
    """Describe a field that was declared without `param`."""
    return Parameter(default, "")
