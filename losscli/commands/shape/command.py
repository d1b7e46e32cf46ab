"""`shape`: what does this loss do to a residual, or to a margin?"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, field
from typing import Annotated

import numpy as np

from losscli.commands.common import shared
from losscli.commands.common.parts import described
from losscli.commands.common.profile import Profile
from losscli.commands.common.verbs import verb
from losscli.commands.shape.margins import MarginProfile, MarginProperties
from losscli.core.errors import Fault
from losscli.core.inputs import Floats
from losscli.core.keywords import (
    LIST,
    Keyword,
    comma_separated,
    number,
    one_of,
    several,
)
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.losses import plugins
from losscli.losses.measure import Measure
from losscli.losses.numbers.numeric import is_automatic
from losscli.output.report import Cell, Chart, Report, Series, Table
from losscli.output.result import Result
from losscli.stats.properties import Properties

_TITLES = {
    "loss": "What a {} costs",
    "slope": "How hard a {} pulls on a fit",
    "weight": "The weight that a residual gets: slope / r",
}
_AXES = {
    "residual": "residual r = prediction - target",
    "margin": "margin m, the true class's score or logit",
}
_PROPERTIES = {
    "residual": ("non-negative", "0 at 0", "symmetric", "monotonic", "smooth"),
    "margin": ("non-negative", "monotonic", "convex", "smooth"),
}
POINTS = 241


@record
class Point:
    residual: float
    value: float


@record
class MarginPoint:
    margin: float
    value: float


@record
class LossShape:
    name: str
    label: str
    spec: str
    params: dict[str, float | str]
    properties: Properties | MarginProperties
    points: tuple[Point, ...] | tuple[MarginPoint, ...]
    title: Cell = field(repr=False)


@record
class ShapeResult(Result):
    command = "shape"

    of: str
    against: str  # "residual" or "margin"
    losses: tuple[LossShape, ...]

    def _report(self) -> Report:
        return _report(self)


@verb
def shape(
    *,
    loss: shared.Specs,
    of: Annotated[str, Keyword(one_of(*_TITLES), "", "What to draw.")] = "loss",
    range: Annotated[
        str | Sequence[float], Keyword(LIST, "LOW,HIGH", "The residuals or margins to draw.")
    ] = "-3,3",
    plugin: shared.Plugins = (),
) -> ShapeResult:
    """Trace each loss, its slope or its weight over residuals or margins, and test it."""
    plugins.load_files(several(plugin))
    measures = shared.measures(loss)
    limits = [number(limit, "--range") for limit in comma_separated(range)]
    if len(limits) != 2 or not -1e100 < limits[0] < limits[1] < 1e100:
        raise Fault.BAD_OPTION("--range takes a lower and a higher number, as in --range=-3,3.")
    # Weighted ends, where adding up steps would miss 0 and the round numbers by a hair.
    steps = np.arange(POINTS)
    x = (limits[0] * steps[::-1] + limits[1] * steps) / (POINTS - 1)
    x[np.abs(x) < 1e-12 * (limits[1] - limits[0])] = 0
    against = _axis_of(measures)
    trace = _against_margin if against == "margin" else _against_residual
    with np.errstate(all="ignore"):
        losses = tuple(trace(measure, of, x) for measure in measures)
    return ShapeResult(of, against, losses, notes=tuple(_notes(measures)))


def _axis_of(measures: Sequence[Measure]) -> str:
    """Return what the losses are drawn against, or refuse a mix of the two families."""
    on_classes = [each.label for each in measures if each.loss.kind.has_classes]
    on_numbers = [each.label for each in measures if not each.loss.kind.has_classes]
    if on_classes and on_numbers:
        raise Fault.BAD_LOSS(
            f"{on_classes[0]} is drawn against the margin and {on_numbers[0]} against the "
            "residual, so they cannot share a chart.",
            "Draw the losses on classes in one run, and those on numbers in another.",
        )
    return "margin" if on_classes else "residual"


def _against_margin(measure: Measure, of: str, margins: Floats) -> LossShape:
    if of == "weight":
        problem = f"--of weight is for losses of the residual, and {measure.label} is not one."
        raise Fault.BAD_OPTION(problem, "Use --of slope to see how hard each margin pulls.")
    loss, profile = measure.loss, MarginProfile(measure.loss)
    values = (profile.slope(margins) if of == "slope" else profile.value(margins)) + 0.0
    points = tuple(map(MarginPoint, margins.tolist(), values.tolist()))
    properties, title = profile.properties(), described(measure, loss.params)
    return LossShape(loss.name, measure.label, measure.spec, loss.params, properties, points, title)


def _against_residual(measure: Measure, of: str, residuals: Floats) -> LossShape:
    profile = Profile.of(measure.loss, "shape")
    functions: dict[str, Callable[[Floats], Floats]] = {
        "loss": profile.value,
        "slope": lambda r: profile.slope(r, profile.unit),
        "weight": lambda r: np.where(r, profile.weight(r, profile.unit), profile.weight_at_zero()),
    }
    properties = profile.properties()
    values = profile.require_numbers(functions[of], residuals) + 0.0
    points = tuple(map(Point, residuals.tolist(), values.tolist()))
    params = measure.loss.params | ({"k": profile.unit} if is_automatic(measure.loss) else {})
    name, title = measure.loss.name, described(measure, params)
    return LossShape(name, measure.label, measure.spec, params, properties, points, title)


def _notes(measures: Sequence[Measure]) -> Iterator[Note]:
    for measure in measures:
        figure = measure.loss.per_sample_name
        if figure:
            message = f"{measure.label} is shown by what it takes from each row: the {figure}."
            yield Remark.PER_SAMPLE_FIGURE(message)


def _report(result: ShapeResult) -> Report:
    against = result.against
    x = [getattr(point, against) for point in result.losses[0].points]
    values = {loss.label: [point.value for point in loss.points] for loss in result.losses}
    series = [Series(name, np.array(x), np.array(y)) for name, y in values.items()]
    y_label = result.of
    if result.of == "weight" and any(np.isinf(each.y).any() for each in series):
        series, y_label = _without_peaks(series), "weight, cut off where it soars"
    chart = Chart(_TITLES[result.of].format(against), _AXES[against], y_label, series)
    cells = [
        (
            loss.title,
            *("yes" if holds else "no" for holds in astuple(loss.properties)),
        )
        for loss in result.losses
    ]
    properties = Table("Properties", ("loss", *_PROPERTIES[against]), cells)
    main = Table(None, (against, *values), list(zip(x, *values.values(), strict=True)))
    return Report(result, [chart, properties], main)


def _without_peaks(series: Sequence[Series]) -> list[Series]:
    """Cut off a weight that grows without bound, as it would flatten the other lines."""
    tops = (np.quantile(s.y, 0.8 if np.isinf(s.y).any() else 1, method="lower") for s in series)
    ceiling = 2 * max(tops)
    kept = [(each.y <= ceiling) | np.isinf(each.y) for each in series]  # infinity breaks the line
    return [Series(s.name, s.x[k], s.y[k]) for s, k in zip(series, kept, strict=True)]
