"""The report of `shape`."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from losscli.engine.shape import Shapes
from losscli.report import common
from losscli.report.model import Chart, Report, Series, Table

_TITLES = {
    "loss": "What a residual costs",
    "slope": "How hard a residual pulls on a fit",
    "weight": "The weight that a residual gets: slope / r",
}
_PROPERTIES = ("non-negative", "0 at 0", "symmetric", "monotonic", "smooth")


def report(result: Shapes) -> Report:
    residuals = [point.residual for point in result.losses[0].points]
    values = {loss.label: [point.value for point in loss.points] for loss in result.losses}
    series = [Series(name, np.array(residuals), np.array(y)) for name, y in values.items()]
    y_label = result.of
    if result.of == "weight" and any(np.isinf(each.y).any() for each in series):
        series, y_label = _without_peaks(series), "weight, cut off where it soars"
    chart = Chart(_TITLES[result.of], "residual r = prediction - target", y_label, series)
    cells = [
        (
            common.named_with_k(loss.label, loss.params),
            *("yes" if holds else "no" for holds in astuple(loss.properties)),
        )
        for loss in result.losses
    ]
    properties = Table("Properties", ("loss", *_PROPERTIES), cells)
    main = Table(None, ("residual", *values), list(zip(residuals, *values.values(), strict=True)))
    return Report(result, [chart, properties], main)


def _without_peaks(series: Sequence[Series]) -> list[Series]:
    """Cut off a weight that grows without bound, as it would flatten the other lines."""
    tops = (np.quantile(s.y, 0.8 if np.isinf(s.y).any() else 1, method="lower") for s in series)
    ceiling = 2 * max(tops)
    kept = [(each.y <= ceiling) | np.isinf(each.y) for each in series]  # infinity breaks the line
    return [Series(s.name, s.x[k], s.y[k]) for s, k in zip(series, kept, strict=True)]
