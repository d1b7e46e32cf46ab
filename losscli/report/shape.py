"""The report of `shape`."""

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
    chart = Chart(_TITLES[result.of], "residual r = prediction - target", result.of, series)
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
