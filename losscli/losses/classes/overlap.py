"""How far a predicted mask covers the true one."""

from collections.abc import Iterator, Sequence

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault
from losscli.core.inputs import Floats, Inputs
from losscli.losses.base import NON_NEGATIVE, Loss, param
from losscli.losses.classes.counts import Counts, Entries
from losscli.losses.classes.decisions import Ratio
from losscli.losses.registry import register
from losscli.losses.steps import Step, Term, averaged, derived, given


class _OfPixels(Ratio):
    """A ratio of the pixels of all the masks together."""

    def entries(self, decided: Inputs) -> Entries:
        """An ignored class is in no mean, though a pixel that is given it is a miss."""
        entries = super().entries(decided)
        if not decided.ignored:
            return entries
        is_kept = ~np.isin(entries.keys, decided.ignored)[entries.codes]
        keys, rows, codes, counts = entries
        return Entries(keys, rows[is_kept], codes[is_kept], counts[is_kept])

    def usual_positive(self, classes: Sequence[str]) -> str | None:
        """Of 0 and one other class, the other is the foreground."""
        others = [key for key in classes if key != "0"]
        return others[0] if len(others) == 1 < len(classes) else super().usual_positive(classes)

    def settled(self, summary: Counts, like: Inputs) -> tuple[str, str | None]:
        if like.is_multilabel and self.average == "auto":
            raise Fault.BAD_LOSS(
                f"{self.name} cannot tell whether the columns are labels, or a mask's pixels.",
                f"For the mean over labels, use {self.name}:average=macro. To pool pixels, use "
                f"{self.name}:average=micro.",
            )
        return super().settled(summary, like)


@register
class Dice(_OfPixels):
    """The Dice coefficient. It is the f1 of all the masks' pixels together."""

    name = "dice"
    formula = "2 * hits / (targets + predictions)"
    divisor = (0, 0.5, 0.5)


@register
class IntersectionOverUnion(_OfPixels):
    """Intersection over union. It is the Jaccard index of all the masks' pixels together."""

    name = "iou"
    aliases = ("jaccard",)
    formula = "hits / (targets + predictions - hits)"
    divisor = (-1, 1, 1)
    equivalents = {"sklearn.metrics.jaccard_score": "iou:average=binary"}


@register
class DiceLoss(Loss):
    """Soft Dice of each image. An empty prediction of an empty mask costs 0.

    It is of the foreground or, among more than two classes, the mean over all of them.
    """

    name = "dice-loss"
    kind = kinds.MASKS
    formula = "1 - (2 * sum of p * t + smooth) / (sum of p + sum of t + smooth)"
    bounds = (0, 1)

    smooth: float = param(0.0, "It is added above and below the line.", NON_NEGATIVE)

    def evaluate(self, inputs: Inputs) -> Floats:
        return np.asarray(self._by_class(inputs).mean(axis=1))

    def _by_class(self, inputs: Inputs) -> Floats:
        """The targets are each class's sum of t, and the predictions its sums of p * t and of p."""
        overlaps, predicted = inputs.predictions[:, 0], inputs.predictions[:, 1]
        sizes = predicted + inputs.targets
        divisor = np.where(sizes > 0, sizes + self.smooth, 1)
        return np.asarray((sizes - 2 * overlaps).clip(0) / divisor)

    def steps(self, sample: Inputs) -> Iterator[Step]:
        losses, smooth = self._by_class(sample)[0].tolist(), given(self.smooth)
        terms = []
        for name, loss, overlap, p, t in zip(
            sample.names, losses, *sample.predictions[0], sample.targets[0], strict=True
        ):
            above, below = f"2 * {derived(overlap)}", f"{derived(p)} + {derived(t)}"
            working = f"1 - ({above} + {smooth}) / ({below} + {smooth})"
            terms.append(Term(name, loss, working) if p + t else Term(name, loss, "", "both empty"))
        yield Step("each class", terms, self.formula)
        if len(terms) > 1:
            yield averaged("mean over the classes", losses)
