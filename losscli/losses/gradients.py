"""The gradient of any loss: as it declares it, by central differences, or a refusal."""

from collections.abc import Iterator

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault
from losscli.core.inputs import Floats, Inputs
from losscli.losses import plugins, registry
from losscli.losses.base import Loss, Reduction, labels_of
from losscli.losses.differences import central_differences
from losscli.losses.steps import GRADIENT, Step, listing

# What a plug-in writes, in one family or another.
_DERIVATIVES = frozenset({"derivative", "slope", "psi"})
_FORMULAS = frozenset({"per_sample", "of_residual", "rho"})


def has_gradient(loss: Loss) -> bool:
    """Tell whether a row's figure changes gradually with its predictions."""
    return _why_none(loss) is None


def require_gradient(loss: Loss) -> None:
    """Refuse a loss that has no gradient."""
    why = _why_none(loss)
    if why:
        instead = "cross-entropy or hinge" if loss.kind.has_classes else "mse or pinball"
        raise Fault.BAD_LOSS(
            f"{loss.name} has no gradient, as {why}.",
            f"Use a loss that models are trained on, such as {instead}.",
        )


def _why_none(loss: Loss) -> str | None:
    if loss.reduction is Reduction.WHOLE:
        return "it is a score of all the rows together"
    if loss.is_per_byte:
        return "it is a loss of many tokens a row"
    if loss.kind == kinds.GRADES:
        return "its figures were given, and not worked out from predictions"
    if loss.kind == kinds.MASKS:
        return "it is a loss of many positions a row"
    if loss.kind == kinds.LABELS or loss.counts_errors or loss.higher_is_better:
        return "it is flat, except where it jumps"
    return None


def is_declared(loss: Loss) -> bool:
    """Tell whether a loss gives its own gradient. One that rewrites a formula inherits none."""
    for ancestor in type(loss).__mro__:
        if registry.is_built_in(ancestor):
            return bool(getattr(ancestor, "gradient_formula", ""))
        if _DERIVATIVES & vars(ancestor).keys():
            return True
        if _FORMULAS & vars(ancestor).keys():
            break
    return False


def gradient_of(loss: Loss, inputs: Inputs) -> Floats:
    """Return the derivative of each row's figure by each of its predictions."""
    with plugins.running(loss):
        if not is_declared(loss):
            return central_differences(loss, inputs).slopes
        gradient = np.asarray(loss.gradient(inputs), float)
    if gradient.shape != inputs.predictions.shape:
        shapes = f"{gradient.shape}, not {inputs.predictions.shape}"
        raise Fault.BAD_PLUGIN(f"the gradient of {loss.name} has the shape {shapes}.")
    return gradient


def is_at_kink(loss: Loss, sample: Inputs) -> bool:
    """Tell whether one row's loss has no single derivative. Of a plug-in, only its values tell."""
    if is_declared(loss) and registry.is_built_in(type(loss)):
        return bool(loss.kinks(sample)[0])
    with plugins.running(loss):
        return bool(central_differences(loss, sample).is_kink.any())


def choice_at_kink(loss: Loss) -> str:
    """Say which of the derivatives at a kink the gradient is."""
    if not is_declared(loss):
        return "the mean of its two sides"
    return "torch's choice" if registry.is_built_in(type(loss)) else "the plug-in's choice"


def gradient_steps(loss: Loss, sample: Inputs) -> Iterator[Step]:
    """Work out one row's gradient by hand."""
    if is_declared(loss):
        with plugins.running(loss):
            yield from loss.gradient_steps(sample)
    else:
        values = gradient_of(loss, sample)[0]
        yield listing(GRADIENT, labels_of(sample), values, "by central differences")
