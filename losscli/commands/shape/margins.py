"""A loss on classes as a function of the margin, for `shape` to draw."""

import numpy as np

from losscli.core.errors import Fault
from losscli.core.inputs import Floats, Inputs
from losscli.core.records import record
from losscli.losses import gradients, plugins
from losscli.losses.base import Loss, Reduction
from losscli.stats.properties import properties_of

_TESTED = np.linspace(-20, 20, 4001)
_ROUNDING = 1e-9


@record
class MarginProperties:
    """What a loss is like as a function of the margin. A monotonic one never rises with it."""

    non_negative: bool
    monotonic: bool
    convex: bool
    smooth: bool


@record
class MarginProfile:
    """The margin is the one score or logit of a row whose class is the positive one."""

    loss: Loss

    def __post_init__(self) -> None:
        loss = self.loss
        if loss.higher_is_better or loss.reduction is Reduction.WHOLE or loss.is_per_byte:
            raise Fault.BAD_LOSS(
                f"shape needs a loss of one row's margin, and {loss.name} is not one.",
                "Use one such as hinge, cross-entropy, focal or zero-one.",
            )

    def value(self, margins: Floats) -> Floats:
        """Return the loss at each margin."""
        with plugins.running(self.loss):
            values = np.asarray(self.loss.evaluate(_inputs(margins)), float).reshape(margins.shape)
        return self._require_numbers(values, margins)

    def slope(self, margins: Floats) -> Floats:
        """Return the loss's derivative at each margin."""
        gradients.require_gradient(self.loss)
        slopes = gradients.gradient_of(self.loss, _inputs(margins))[:, 0]
        return self._require_numbers(slopes, margins)

    def properties(self) -> MarginProperties:
        """Judge the loss from its values."""
        values = self.value(_TESTED)
        noise = _ROUNDING * (1 + np.abs(values))
        return MarginProperties(
            non_negative=not (values < -noise).any(),
            monotonic=not (np.diff(values) > noise[1:]).any(),
            convex=not (np.diff(values, 2) < -noise[2:]).any(),
            smooth=properties_of(self.value, 1.0).smooth,
        )

    def _require_numbers(self, values: Floats, margins: Floats) -> Floats:
        is_nan = np.isnan(values)
        if is_nan.any():
            where = f"at a margin of {margins[is_nan][0]:g}"
            raise Fault.BAD_PLUGIN(f"the loss {self.loss.name} gave NaN {where}.")
        return values


def _inputs(margins: Floats) -> Inputs:
    return Inputs(margins[:, None], np.ones((len(margins), 1)), ("0", "1"), logits=True)
