"""A loss as the user asked for it, with the label that it has in a report."""

from collections.abc import Mapping, Sequence
from typing import Self

from losscli.core.inputs import Functional
from losscli.core.records import record
from losscli.losses import plugins, registry
from losscli.losses.base import Loss, Reduction
from losscli.losses.numbers.numeric import is_automatic


@record
class Measure:
    """A loss of a run. Its `label` is the name, or the spec where that has @K or names repeat."""

    loss: Loss
    spec: str
    label: str
    written: frozenset[str] = frozenset()  # the parameters that the spec gives, default or not

    @classmethod
    def each_of(cls, specs: Sequence[str | Loss]) -> list[Self]:
        """Return a measure for each distinct spec."""
        losses = {}
        written: dict[str, frozenset[str]] = {}
        for given in specs:
            loss = plugins.loss_of(given)
            spec = given.strip() if isinstance(given, str) else loss.spec
            losses[spec] = loss
            written[spec] = frozenset(
                registry.written_params(spec) if isinstance(given, str) else ()
            )
        names = [loss.name for loss in losses.values()]

        def label(spec: str, loss: Loss) -> str:
            return spec if "@" in spec or names.count(loss.name) > 1 else loss.name

        return [cls(loss, spec, label(spec, loss), written[spec]) for spec, loss in losses.items()]

    @property
    def sign(self) -> int:
        """Times this, a larger value is a worse one."""
        return -1 if self.loss.higher_is_better else 1

    @property
    def is_of_one_quantile(self) -> bool:
        """Whether it is pinball, which takes a column's level unless it is given one."""
        return self.loss.functional is Functional.QUANTILE

    @property
    def stated_level(self) -> float | None:
        """The level that pinball was given, if it was given one."""
        if not self.is_of_one_quantile:
            return None
        [level] = self.loss.levels_needed
        return level if self.written or level != 0.5 else None

    @property
    def stated_levels(self) -> tuple[float, ...]:
        """The quantiles that its parameters ask for. Plain pinball asks for none."""
        is_plain_pinball = self.is_of_one_quantile and self.stated_level is None
        return () if is_plain_pinball else self.loss.levels_needed

    @property
    def has_rows(self) -> bool:
        """Whether each row has a figure of its own."""
        return self.loss.reduction is not Reduction.WHOLE

    @property
    def figure(self) -> str:
        """What a row's number is called."""
        return self.loss.per_sample_name or self.label

    @property
    def params(self) -> Mapping[str, float | str]:
        """The loss's parameters. A k still automatic after a run met no residual but 0."""
        return self.loss.params | ({"k": 0.0} if is_automatic(self.loss) else {})
