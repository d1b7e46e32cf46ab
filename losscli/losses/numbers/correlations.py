"""The scores of how closely numbers rise with their targets, on whatever scale."""

from collections.abc import Iterator, Sequence

import numpy as np

from losscli.core import kinds
from losscli.core.inputs import Floats, Inputs
from losscli.losses.metric import Figures, Metric, Retained
from losscli.losses.registry import register
from losscli.stats.correlation import Correlation, RankCorrelation
from losscli.stats.moments import Groups
from losscli.stats.sums import Rows


class _Correlation(Metric):
    """Several outputs are scored one by one, and averaged."""

    kind = kinds.NUMBERS
    instead = "mse"
    needs = "targets and predictions that vary"
    bounds = (-1, 1)


@register
class Pearson(_Correlation):
    """Linear correlation. It overlooks any shift or scaling of the predictions."""

    name = "pearson"
    formula = "the covariance of predictions and targets / the product of their deviations"

    def summarise(self, inputs: Inputs, weights: Floats | None, groups: Groups) -> Correlation:
        return Correlation.of(inputs.predictions, inputs.targets, weights, groups)

    def figures(self, summary: Correlation, like: Inputs) -> Figures:
        return Figures.of_outputs(summary.values, like.names)

    def influences(self, summary: Correlation, like: Inputs, rows: Sequence[Retained]) -> Floats:
        each = (summary.influences(x.kept.predictions, x.kept.targets, x.groups) for x in rows)
        return np.concatenate([by_output.mean(axis=1) for by_output in each])


@register
class Spearman(_Correlation):
    """Rank correlation. Tied values share the middle of their ranks."""

    name = "spearman"
    formula = "the pearson correlation of the predictions' ranks with the targets' ranks"

    def summarise(self, inputs: Inputs, weights: Floats | None, groups: Groups) -> Rows:
        return Rows.of((inputs.predictions, inputs.targets, weights), groups)

    def figures(self, summary: Rows, like: Inputs) -> Figures:
        values = np.column_stack([each.values for each in self._by_output(summary)])
        return Figures.of_outputs(values, like.names)

    def retain(self, inputs: Inputs) -> None:
        """Keep nothing more, as the summary has every row."""

    def influences(self, summary: Rows, like: Inputs, rows: Sequence[Retained]) -> Floats:
        return np.asarray(np.mean([each.influences() for each in self._by_output(summary)], axis=0))

    def _by_output(self, summary: Rows) -> Iterator[RankCorrelation]:
        (predictions, targets, weights), groups = summary.joined()
        for x, y in zip(predictions.T, targets.T, strict=True):
            yield RankCorrelation(x, y, weights, groups)
