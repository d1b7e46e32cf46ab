"""The losses that take a row's outputs together, as one vector."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault
from losscli.core.inputs import Floats, Inputs
from losscli.losses.base import Domain, Loss, mean_of
from losscli.losses.registry import register
from losscli.losses.steps import GRADIENT, Step, Term, abridged, derived, fill, given

NON_ZERO_VECTORS = Domain(
    "non-zero vectors", lambda x: np.broadcast_to(x.any(axis=-1, keepdims=True), x.shape)
)


class _Polar(NamedTuple):
    """Vectors, a row each, as their lengths and as vectors of length 1."""

    lengths: Floats
    directions: Floats


def _polar(vectors: Floats) -> _Polar:
    """Split vectors. They are scaled first, so that no square overflows or vanishes."""
    largest = np.abs(vectors).max(axis=1, keepdims=True)
    scaled = vectors / largest
    lengths = np.linalg.norm(scaled, axis=1, keepdims=True)
    return _Polar(largest * lengths, scaled / lengths)


@register
class Cosine(Loss):
    """Cosine distance. It is 0 where two vectors point the same way, and 2 where opposite ways."""

    name = "cosine"
    kind = kinds.NUMBERS
    formula = "1 - cos; cos = sum of prediction * target / (|prediction| * |target|)"
    gradient_formula = "(cos * prediction / |prediction| - target / |target|) / |prediction|"
    prediction_domain = target_domain = NON_ZERO_VECTORS

    def evaluate(self, inputs: Inputs) -> Floats:
        if inputs.predictions.shape[1] == 1:
            raise Fault.WRONG_SHAPE(
                "cosine needs one vector a row, but got single numbers.",
                "Give a matrix, as in [[1, 2, 3]] for one vector, or name several columns with "
                "--pred and --target.",
            )
        # Half the squared distance between the directions keeps the digits of a small angle.
        gaps = _polar(inputs.predictions).directions - _polar(inputs.targets).directions
        return np.asarray((gaps * gaps).sum(axis=1) / 2)

    def gradient(self, inputs: Inputs) -> Floats:
        predicted, true = _polar(inputs.predictions), _polar(inputs.targets)
        gaps = predicted.directions - true.directions
        return (gaps - self.evaluate(inputs)[:, None] * predicted.directions) / predicted.lengths

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        return mean_of(_polar(targets).directions, weights)

    def steps(self, sample: Inputs) -> Iterator[Step]:
        pairs = zip(sample.predictions[0], sample.targets[0], strict=True)
        products = [fill("a * b", {"a": given(a), "b": given(b)}) for a, b in pairs]
        dot = float(sample.predictions[0] @ sample.targets[0])
        yield Step("dot product", [Term("", dot, abridged(products))], "sum of prediction * target")
        lengths = [_length("prediction", sample.predictions), _length("target", sample.targets)]
        yield Step("lengths", lengths)
        loss = float(self.evaluate(sample)[0])
        working = f"{derived(dot)} / ({' * '.join(derived(term.value) for term in lengths)})"
        yield Step("cosine", [Term("", 1 - loss, working)])
        yield Step("difference", [Term("", loss, fill("1 - cos", {"cos": derived(1 - loss)}))])

    def gradient_steps(self, sample: Inputs) -> Iterator[Step]:
        row = {
            "cos": derived(1 - self.evaluate(sample)[0]),
            "own": derived(_polar(sample.predictions).lengths[0, 0]),
            "true": derived(_polar(sample.targets).lengths[0, 0]),
        }
        workings = [
            fill("(cos * a / own - b / true) / own", row | {"a": given(a), "b": given(b)})
            for a, b in zip(sample.predictions[0], sample.targets[0], strict=True)
        ]
        terms = map(Term, sample.names, self.gradient(sample)[0].tolist(), workings)
        yield Step(GRADIENT, list(terms), self.gradient_formula)


def _length(label: str, vectors: Floats) -> Term:
    squares = [fill("x^2", {"x": given(x)}) for x in vectors[0]]
    return Term(label, float(_polar(vectors).lengths[0, 0]), f"sqrt({abridged(squares)})")
