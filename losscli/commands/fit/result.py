"""The result of `fit`, and its report."""

from collections.abc import Sequence
from dataclasses import field

import numpy as np

from losscli.commands.common.parts import SHOWN_OF_MANY
from losscli.core.errors import counted, listed
from losscli.core.inputs import Floats
from losscli.core.records import record
from losscli.output.report import Cell, Chart, Part, Report, Series, Table, Text
from losscli.output.result import Result

_LEAST_SQUARES = "least squares"
_TRACED_TERMS = 3  # as many as fit in 80 columns


@record
class Coefficient:
    name: str
    estimate: float
    std_error: float | None
    ols_estimate: float
    ols_std_error: float | None


@record
class WeightedRow:
    row: int
    id: str | None
    target: float
    residual: float
    weight: float


@record
class Iteration:
    """Iteration 0 is least squares."""

    iteration: int
    coefficients: tuple[float, ...]
    scale: float
    change: float | None


@record
class FitResult(Result):
    """Has `coefficients`, `scale`, `converged`, `downweighted` and `notes`, as the JSON does."""

    command = "fit"

    loss: str
    params: dict[str, float | str]
    file: str
    target: str
    features: tuple[str, ...]
    rows: int
    dropped: int
    coefficients: tuple[Coefficient, ...]
    scale: float
    iterations: int
    converged: bool
    downweighted_rows: int
    downweighted: tuple[WeightedRow, ...]  # the lowest of them
    trace: tuple[Iteration, ...]
    points: Floats | None = field(repr=False, compare=False)  # x and y, with one feature

    def _report(self) -> Report:
        return _report(self)


def _report(result: FitResult) -> Report:
    features = listed(result.features) or "a constant"
    facts = [counted(result.rows, "row")]
    if result.dropped:
        facts.append(f"{result.dropped:,} dropped")
    parts: list[Part] = [
        Text(f"{result.target} on {features} in {result.file}: {', '.join(facts)}", "muted")
    ]
    if result.points is not None:
        parts.append(_chart(result, result.points))
    if result.trace:
        parts.append(_trace(result))
    if result.downweighted:
        parts.append(_downweighted(result))
    cells = [
        (each.name, each.estimate, each.std_error, each.ols_estimate, each.ols_std_error)
        for each in result.coefficients
    ]
    columns = ("term", result.loss, "std error", _LEAST_SQUARES, "std error")
    parts += [Table("Coefficients", columns, cells).without_empty_columns(), _conclusion(result)]
    main = Table(None, ("name", "estimate", "std_error", "ols_estimate", "ols_std_error"), cells)
    return Report(result, parts, main, subject=f"{result.target} in {result.file}")


def _chart(result: FitResult, points: Floats) -> Chart:
    x, y = points
    across = np.array([x.min(), x.max()])

    def line(name: str, coefficients: Sequence[float]) -> Series:
        *intercept, slope = coefficients
        return Series(name, across, sum(intercept) + slope * across)

    rows = "rows" if len(x) == result.rows else f"{len(x):,} of the rows"
    series = [
        line(result.loss, [each.estimate for each in result.coefficients]),
        line(_LEAST_SQUARES, [each.ols_estimate for each in result.coefficients]),
        Series(rows, x, y, is_line=False),
    ]
    title = f"{result.target} against {result.features[0]}"
    return Chart(title, result.features[0], result.target, series)


def _trace(result: FitResult) -> Table:
    shown = slice(_TRACED_TERMS)
    columns = ("step", *(each.name for each in result.coefficients[shown]), "scale", "change")
    cells = [(i.iteration, *i.coefficients[shown], i.scale, i.change) for i in result.trace]
    caption = "Step 0 is least squares. The change is the fit's, as a share of the scale."
    if len(result.coefficients) > _TRACED_TERMS:
        caption += " The other coefficients are in --format json."
    return Table("Iterations", columns, cells, caption)


def _downweighted(result: FitResult) -> Table:
    shown = result.downweighted[:SHOWN_OF_MANY]
    cells = [(each.row, each.id, each.target, each.residual, each.weight) for each in shown]
    hidden = result.downweighted_rows - len(shown)
    caption = f"{hidden:,} more; --per-sample writes every row's weight" if hidden else None
    columns = ("row", "id", "target", "residual", "weight")
    return Table("Down-weighted rows", columns, cells, caption).without_empty_columns()


def _conclusion(result: FitResult) -> Text:
    k = result.params.get("k")
    threshold: tuple[str | float, ...] = (", k ", k) if isinstance(k, float) else ()
    verdict = "Converged" if result.converged else "Did not converge"
    iterations = counted(result.iterations, "iteration")
    content: Cell = (f"{verdict} in {iterations}: scale ", result.scale, *threshold)
    return Text(content, "strong" if result.converged else "bad")
