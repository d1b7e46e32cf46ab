"""Run the solver, and make coefficients, errors, weights and notes of its path."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
import pyarrow as pa

from losscli.commands.common import shared
from losscli.commands.common.verbs import verb
from losscli.commands.fit.data import Observations, observations
from losscli.commands.fit.norm import LossNorm
from losscli.commands.fit.result import Coefficient, FitResult, Iteration, WeightedRow
from losscli.core import arrays
from losscli.core.errors import Fault, InputError, Place, counted, listed, quoted
from losscli.core.inputs import Floats
from losscli.core.keywords import (
    NAME,
    Keyword,
    Section,
    column_names,
    flag,
    several,
    whole,
)
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.losses import plugins
from losscli.losses.base import Loss
from losscli.output.report import optional
from losscli.scoring.fold import RowSink
from losscli.stats import irls
from losscli.stats.irls import Ending
from losscli.stats.linear import Regression, Solution, UndeterminedError
from losscli.tables.selection import Names

INTERCEPT = "intercept"
LISTED_ROWS = 1000
FULL_WEIGHT = 0.999  # a row below this was down-weighted
_MOST_STEPS = 500
_DRAWN_ROWS = 2000
_WRITTEN_AT_ONCE = 1 << 16


@record
class _Outcome:
    """The last iterate, row by row."""

    residuals: Floats
    weights: Floats
    scale: float
    deviation: float  # the factor of the standard errors


@verb
def fit(
    *,
    data: Annotated[Any, shared.table("DATA", "The target and the features.")],
    target: Annotated[
        str | None,
        Keyword(
            NAME, "COL", "The column to predict.  [default: y, target or the like]", Section.COLUMNS
        ),
    ] = None,
    features: Annotated[
        Names | None, shared.columns("Names, globs or positions.  [default: other numeric columns]")
    ] = None,
    loss: Annotated[
        str | Loss, shared.specs("A loss of the residual; see losscli list.", repeats=False)
    ] = "huber",
    no_intercept: Annotated[bool, flag("Fit through the origin.")] = False,
    max_iter: Annotated[
        int | None,
        Keyword(whole(1), "N", f"Stop after N steps.  [default: refuse after {_MOST_STEPS}]"),
    ] = None,
    trace: Annotated[bool, flag("Show every iteration.")] = False,
    drop_missing: shared.DropMissing = False,
    per_sample: shared.PerSample = None,
    **keywords: shared.FileKeywords,
) -> FitResult:
    """Find the linear coefficients that minimise a loss, beside those of least squares.

    >>> result = losscli.fit(data={"x": [1, 2, 3, 4, 5], "y": [2, 4, 6, 8, 99]}, loss="mae")
    >>> round(result.coefficients[1].estimate, 6)
    2.0
    """
    options = shared.read_options(keywords, target=target, drop_missing=drop_missing)
    losses = several(loss)
    if len(losses) != 1:
        raise Fault.BAD_OPTION("fit takes one loss.", "Run it once for each.")
    with np.errstate(all="ignore"), shared.per_sample_sink(per_sample) as sink:
        norm = LossNorm.of(plugins.loss_of(losses[0]))
        rows = observations(data, column_names(features), not no_intercept, options)
        return _fitted(rows, norm, max_iter, trace, sink)


def _fitted(
    data: Observations,
    norm: LossNorm,
    max_iterations: int | None,
    trace: bool,
    sink: RowSink | None,
) -> FitResult:
    has_intercept = len(data.values) > len(data.feature_names) + 1
    names = (INTERCEPT,) * has_intercept + data.feature_names
    points = _points(data)
    problem = Regression(data.values[1:], data.values[0].copy(), has_intercept)
    start = _least_squares(problem, names, data.file)
    try:
        path = irls.minimise(problem, norm, start.step, int(max_iterations or _MOST_STEPS))
        outcome = _outcome(problem, norm, path)
    except UndeterminedError as error:
        raise _too_few_weighted(norm, [names[i] for i in error.positions], data.file) from None
    if path.ending is Ending.UNFINISHED and max_iterations is None:
        raise Fault.NO_FIT(
            f"the fit did not converge in {_MOST_STEPS} steps.",
            "Give a larger k, or another loss. --max-iter N reports step N, converged or not.",
            Place(data.file),
        )
    if sink:
        _write_rows(sink, data, problem.predictions(path.iterates[-1].coefficients), outcome)
    loss = norm.at(outcome.scale).loss
    return FitResult(
        loss=loss.name,
        params=loss.params,
        file=data.file,
        target=data.target_name,
        features=data.feature_names,
        rows=problem.rows,
        dropped=data.dropped,
        coefficients=_coefficients(problem, names, start, path, outcome.deviation),
        scale=outcome.scale,
        iterations=len(path.iterates) - 1,
        converged=path.ending is not Ending.UNFINISHED,
        downweighted_rows=int(np.count_nonzero(outcome.weights < FULL_WEIGHT)),
        downweighted=_downweighted(data, outcome),
        trace=_trace(problem, path) if trace else (),
        points=points,
        notes=(*data.notes, *_near_dependence(problem, start, names), *_notes(norm, path, outcome)),
    )


def _least_squares(problem: Regression, names: Sequence[str], file: str) -> Solution:
    if problem.rows < len(names):
        raise Fault.NO_FIT(
            f"{counted(problem.rows, 'row')} cannot determine {len(names):,} coefficients.",
            "Choose fewer columns with --features.",
            Place(file),
        )
    try:
        return irls.least_squares(problem)
    except UndeterminedError as error:
        involved = listed((quoted(names[i]) for i in error.positions), 100)
        if len(error.positions) == 1:
            message = f"the column {involved} is 0 in every row."
            raise Fault.NO_FIT(message, "Leave it out with --features.", Place(file)) from None
        message = f"these are linearly dependent, so no one fit is best: {involved}."
        hint = "Leave out those that repeat the others, with --features."
        if names[error.positions[0]] is INTERCEPT:
            hint = "A column, or a sum of them, is constant. Use --features or --no-intercept."
        raise Fault.NO_FIT(message, hint, Place(file)) from None


def _too_few_weighted(norm: LossNorm, names: Sequence[str], file: str) -> InputError:
    name = norm.profile.loss.name
    hint = "Try a larger threshold, or huber, which gives every row some weight."
    if norm.follows_scale:
        hint = f"Give k in the target's units, as in {name}:k=1, or try mae."
    problem = f"the rows that {name} leaves any weight do not determine: "
    return Fault.NO_FIT(f"{problem}{listed(map(quoted, names))}.", hint, Place(file))


def _outcome(problem: Regression, norm: LossNorm, path: irls.Path) -> _Outcome:
    last, terms = path.iterates[-1], len(problem.terms)
    residuals = problem.residuals(last.coefficients)
    if path.ending is Ending.EXACT:
        deviation = 0.0 if norm.is_smooth and problem.rows > terms else math.nan
        return _Outcome(np.zeros(problem.rows), np.ones(problem.rows), 0.0, deviation)
    if path.ending is Ending.COLLAPSED:
        weights = irls.weights_at_zero_scale(problem, last.coefficients)
        problem.solve(residuals, weights)  # refuses, unless the rows on the line determine it
        return _Outcome(np.where(weights, 0, residuals), weights, 0.0, math.nan)
    deviation = norm.deviation(residuals, last.spread, terms)
    scale = deviation if norm.is_quadratic else last.scale
    return _Outcome(residuals, norm.relative_weights(residuals, last.spread), scale, deviation)


def _coefficients(
    problem: Regression, names: Sequence[str], start: Solution, path: irls.Path, deviation: float
) -> tuple[Coefficient, ...]:
    first, last = path.iterates[0], path.iterates[-1]
    is_exact = path.ending is Ending.EXACT
    ols_residuals = problem.residuals(first.coefficients) * (not is_exact)
    errors = problem.unit_errors(start.triangle)
    columns = (
        problem.uncentred(last.coefficients, is_exact=not last.scale).tolist(),
        map(optional, errors * deviation),
        problem.uncentred(first.coefficients, is_exact).tolist(),
        map(optional, errors * irls.residual_deviation(ols_residuals, len(names))),
    )
    return tuple(map(Coefficient, names, *columns))


def _downweighted(data: Observations, outcome: _Outcome) -> tuple[WeightedRow, ...]:
    weights, residuals = outcome.weights, outcome.residuals
    found = np.flatnonzero(weights < FULL_WEIGHT)
    if len(found) > LISTED_ROWS:
        found = found[weights[found] <= np.partition(weights[found], LISTED_ROWS)[LISTED_ROWS]]
    lowest = found[np.lexsort((-np.abs(residuals[found]), weights[found]))][:LISTED_ROWS]
    ids = [None if data.ids is None else data.ids[i].as_py() for i in lowest.tolist()]
    figures = (values[lowest].tolist() for values in (data.values[0], residuals, weights))
    return tuple(map(WeightedRow, data.rows[lowest].tolist(), ids, *figures))


def _trace(problem: Regression, path: irls.Path) -> tuple[Iteration, ...]:
    return tuple(
        Iteration(i, tuple(problem.uncentred(each.coefficients).tolist()), each.scale, each.change)
        for i, each in enumerate(path.iterates)
    )


def _points(data: Observations) -> Floats | None:
    """Copy enough rows to draw, with the extremes of both axes, before centring moves them."""
    if len(data.feature_names) != 1:
        return None
    points = data.values[[-1, 0]]
    spaced = np.arange(0, len(data.rows), -(-len(data.rows) // _DRAWN_ROWS))
    return points[:, np.union1d(spaced, [points.argmin(axis=1), points.argmax(axis=1)])]


def _write_rows(sink: RowSink, data: Observations, predictions: Floats, outcome: _Outcome) -> None:
    columns = {"row": arrays.from_numpy(data.rows)}
    columns |= {} if data.ids is None else {"id": data.ids}
    figures = {
        "target": data.values[0],
        "fitted": predictions,
        "residual": outcome.residuals,
        "weight": outcome.weights,
    }
    columns |= {name: arrays.from_numpy(values) for name, values in figures.items()}
    table = pa.Table.from_arrays(list(columns.values()), list(columns))
    for batch in table.to_batches(_WRITTEN_AT_ONCE):
        sink.write(sink.encode(batch))


def _near_dependence(problem: Regression, start: Solution, names: Sequence[str]) -> Iterator[Note]:
    positions = problem.nearly_dependent(start.triangle)
    if positions:
        involved = listed(quoted(names[i]) for i in positions)
        message = f"These are nearly dependent, so their coefficients are unstable: {involved}."
        yield Remark.NEARLY_DEPENDENT(message)


def _notes(norm: LossNorm, path: irls.Path, outcome: _Outcome) -> Iterator[Note]:
    if path.ending is Ending.EXACT:
        yield Remark.EXACT_FIT("The fit is exact: every row lies on it.")
    elif path.ending is Ending.COLLAPSED:
        share = f"{int(outcome.weights.sum()):,} of {len(outcome.weights):,} rows"
        message = f"{share} lie exactly on the fit, so the scale is 0 and the rest have no weight."
        yield Remark.ZERO_SCALE(f"{message} There are no standard errors.")
    elif not norm.is_smooth:
        message = f"{norm.profile.loss.name} is not smooth, so it has no standard errors."
        yield Remark.NO_STANDARD_ERRORS(message)
    elif math.isnan(outcome.deviation):
        message = "The loss does not curve upwards at these residuals, so there are no standard"
        yield Remark.NO_STANDARD_ERRORS(f"{message} errors.")
    if path.ending is Ending.UNFINISHED:
        message = f"The fit did not converge in {counted(len(path.iterates) - 1, 'iteration')}."
        yield Remark.NOT_CONVERGED(f"{message} Raise --max-iter; --trace shows its course.")
