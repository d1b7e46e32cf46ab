"""The point forecast of a model that also gives its uncertainty, for a loss on numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.inputs import Functional
from losscli.core.names import PREDICTIONS, usual_form
from losscli.core.notes import Doubt, Note, Remark
from losscli.roles.assignment import Assignment
from losscli.roles.claims import Basis, Claim
from losscli.roles.evidence import Evidence, Fit
from losscli.roles.guard import guard
from losscli.roles.predictions import PredictionSearch, other_columns
from losscli.roles.words import ASIDES, BOUNDS, METRICS, name_of
from losscli.tables.block import Field
from losscli.tables.head import Column
from losscli.tables.selection import choosing, named
from losscli.tasks.forecasts import Forecast
from losscli.tasks.matching import Query, forecasts_in

_MEANS = frozenset({"average", "avg", "mean", "mu", "point"})


def among(evidence: Evidence) -> list[Forecast]:
    """Return the forecasts whose spreads stand among the candidates for the prediction."""
    own = evidence.predictions
    every = forecasts_in(own.chosen or own.columns, evidence.named_targets)
    found = [each for each in every if each.spreads and (own.chosen or each.is_plausible)]
    members = [column for each in found for column in each.columns]
    return [] if are_outputs(evidence, list(dict.fromkeys(members))) else found


def are_outputs(evidence: Evidence, columns: Sequence[Column]) -> bool:
    """Tell whether columns predict several targets. A forecast is of one."""
    targets = evidence.targets
    if targets.chosen:
        return len(Field.numbers(*targets.chosen).names) > 1
    twins = [column for column in columns if named(targets.columns, column.name)]
    return len(twins) > 1 and not evidence.is_one_file


def without_spreads(query: Query, forecasts: Sequence[Forecast]) -> Evidence:
    """Set the forecasts' spreads aside, or refuse if that leaves no point forecast."""
    evidence, own = query.evidence, query.evidence.predictions
    if not forecasts:
        return evidence
    spreads = [column for each in forecasts for column in each.spreads]
    members = [column for each in forecasts for column in each.columns]
    others = own.without([*members, *evidence.named_targets]).numeric
    if own.chosen:
        unwanted = {*members} - {each.centre for each in forecasts}
        chosen = tuple(column for column in own.chosen if column not in unwanted)
        if not chosen:
            raise _lacks_point(evidence, forecasts)
        return replace(evidence, predictions=replace(own, chosen=chosen)).without(members)
    points = list(filter(is_named_point, others))
    enclosed = [column for column in others if any(each.encloses(column) for each in forecasts)]
    twins = not evidence.is_one_file and own.without(members).twins(evidence.targets.columns)
    if not (any(each.centre for each in forecasts) or points or enclosed or twins):
        # Beside words such as lower and upper, another column may still be the prediction.
        are_vague = all(_is_worded_as_bound(column) for column in spreads)
        if not (are_vague and any(column.has_fractions for column in others)):
            raise _lacks_point(evidence, forecasts)
        return evidence
    # In `latency_p50,latency_p99,pred`, the target is one of the first two.
    are_points_enclosed, has_other_column = {*points} <= {*enclosed}, bool({*others} - {*points})
    has_target = evidence.named_targets or (are_points_enclosed and has_other_column)
    targets = evidence.targets.without(members if has_target else [])
    return replace(evidence, predictions=own.without(spreads), targets=targets)


def claims(
    search: PredictionSearch,
    columns: Sequence[Column],
    forecasts: Sequence[Forecast],
    functional: Functional | None,
) -> Iterator[Claim]:
    """Claim each forecast's centre, unless another column is named as the model's prediction."""
    if not forecasts:
        return
    followers = search.followers(columns)
    for forecast in forecasts:
        free = [c for c in columns if c not in forecast.columns and not search.veto(c)]
        centre = _centre(forecast, free, functional)
        if centre not in columns or centre is None:
            continue
        models = [c for c in free if c is not centre and _is_named_as_model(c, search)]
        rivals = [column for column in followers if column in models]
        if any(is_named_point(c) and forecast.encloses(c) for c in models):
            continue
        has_bounds = len(forecast.spreads) > 1
        if forecast.name:  # which may as well be a feature's, as in `price_mean` and `price_std`
            follows = search.evidence.fit([centre]) is Fit.FOLLOWS
            stands_out = has_bounds or {*followers} <= {centre}
            if not (follows and stands_out) or any(map(is_named_point, rivals)):
                continue
        elif not has_bounds:  # so may a bare `mean` and `std`
            guard(other_columns(search, free, centre))
        basis = Basis.STRUCTURE if has_bounds or not forecast.name else Basis.WORD
        for column in (centre, *rivals):
            yield Claim([column], basis, "it is the centre of a forecast")


def notes_on(found: Assignment, forecasts: Sequence[Forecast]) -> Iterator[Note]:
    """Note a median or an unnamed column that stands for the point forecast."""
    [column, *others] = found.predictions.columns
    role = found.roles.prediction
    is_named = is_named_point(column) or any(column is each.point for each in forecasts)
    is_within = any(column is each.median or each.encloses(column) for each in forecasts)
    if is_within and not (others or is_named):
        message = f"Took {column.title} as the point forecast."
        if role.is_stated:
            yield Remark.POINT_FORECAST(message)
        else:
            yield Doubt.POINT_FORECAST(message, choosing(role.option, [column]))


def is_named_point(column: Column) -> bool:
    """Tell whether a name is a point prediction's: `price_pred`, but not `pred_std`."""
    name = name_of(column.name)
    is_aside = name.words & (ASIDES | BOUNDS | METRICS)
    is_worded = name.says_prediction and column.has_fractions and not is_aside
    return column.is_numeric and (is_worded or usual_form(column.name) in PREDICTIONS)


def _centre(
    forecast: Forecast, free: Sequence[Column], functional: Functional | None
) -> Column | None:
    """Return a forecast's point, else the median or mean for the loss, else what it encloses."""
    enclosed = [column for column in free if forecast.encloses(column)]
    means = [column for column in enclosed if usual_form(column.name) in _MEANS]
    mean = means[0] if len(means) == 1 else None
    wanted = forecast.median if functional is Functional.MEDIAN else mean
    only = enclosed[0] if len(enclosed) == 1 else None
    return forecast.point or wanted or forecast.median or mean or only


def _is_named_as_model(column: Column, search: PredictionSearch) -> bool:
    """Tell `xgb` and `sales_forecast` from `rain_forecast`, where the target is `sales`."""
    name, targets = name_of(column.name), search.evidence.targets.chosen
    is_of_target = any(name.subject == name_of(target.name).subject for target in targets)
    is_feature = name.is_of_something_else and not is_of_target
    return (name.hints_at_prediction or name.names_a_model) and not is_feature


def _is_worded_as_bound(column: Column) -> bool:
    return not any(map(str.isdigit, column.name))


def _lacks_point(evidence: Evidence, forecasts: Sequence[Forecast]) -> InputError:
    own = evidence.predictions
    spreads = listed(column.title for each in forecasts for column in each.spreads)
    return Fault.NO_COLUMN(
        f"{spreads} are bounds, with no point forecast or median.",
        f"Score them with {forecasts[0].losses}, or name a point forecast with {own.option}.",
        Place(own.head.file),
    )
