"""The mean of grades that were given elsewhere."""

import math
from collections.abc import Iterator
from typing import Literal

from losscli.core import kinds
from losscli.core.inputs import Floats, Inputs
from losscli.losses.base import Loss, param
from losscli.losses.registry import register
from losscli.losses.steps import Step, Term


@register
class Mean(Loss):
    """The mean of a column of grades, rewards or losses. It needs no target."""

    name = "mean"
    formula = "the row's own grade; true is 1, and false is 0"
    kind = kinds.GRADES
    bounds = (-math.inf, math.inf)

    better: Literal["higher", "lower"] = param(
        "higher", "Which grades are better.", None, words=("higher", "lower")
    )

    @property
    def higher_is_better(self) -> bool:  # type: ignore[override]
        return self.better == "higher"

    def evaluate(self, inputs: Inputs) -> Floats:
        return inputs.predictions[:, 0]

    def steps(self, sample: Inputs) -> Iterator[Step]:
        yield Step(
            "grade", [Term("", float(self.evaluate(sample)[0]), reason="as the file has it")]
        )


class MeanOfVerdicts(Mean):
    """What `mean` turns out to be where every grade is 0 or 1."""

    bounds = (0, 1)
    counts_errors = True
