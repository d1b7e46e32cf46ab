"""`shape`."""

from collections.abc import Sequence

from losscli.api.keywords import FilePath, Losses, comma_separated, measures, number, several
from losscli.api.result import Presentable
from losscli.engine.shape import Shapes, shapes
from losscli.losses import plugins
from losscli.report.model import Report
from losscli.report.shape import report


class ShapeResult(Shapes, Presentable):
    def _report(self) -> Report:
        return report(self)


def shape(
    *,
    loss: Losses,
    of: str = "loss",
    range: str | Sequence[float] = (-3, 3),
    plugin: FilePath | Sequence[FilePath] = (),
) -> ShapeResult:
    """Trace each loss, its slope or its weight over a range of residuals, and test it."""
    plugins.load_files(several(plugin))
    limits = [number(limit, "--range") for limit in comma_separated(range)]
    return ShapeResult(**vars(shapes(measures(loss), of, limits)))
