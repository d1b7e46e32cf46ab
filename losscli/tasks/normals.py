"""Forecasts of one target as a normal distribution: a mean, and a deviation or a variance."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.fixes import Fix
from losscli.core.inputs import Floats, Inputs
from losscli.core.names import usual_form
from losscli.core.records import record
from losscli.losses.forecasts.normal import NORMALS, Normals
from losscli.losses.forecasts.predictive import Distributions
from losscli.roles.affixes import common, has_names
from losscli.roles.assignment import with_targets
from losscli.roles.evidence import FEW_ROWS, Evidence, is_on_scale
from losscli.roles.words import ASIDES, name_of
from losscli.tables.block import Block, Field
from losscli.tables.checks import Cells, finite_numbers
from losscli.tables.head import Column
from losscli.tables.selection import choosing
from losscli.tasks.distributions import DistributionTask, assigned, of_one_number, require_numbers
from losscli.tasks.forecasts import Forecast
from losscli.tasks.matching import Finder, Query, forecasts_in
from losscli.tasks.point_forecasts import are_outputs, is_named_point

_FROM_NORMAL = Fix.of("--from", "normal")
_ROUNDED = 0.05  # of the samples' deviation, by which their saved mean may be off
_MEANS = frozenset({"loc", "mean", "means", "mu"})
_SPREADS = frozenset({
    "scale", "sd", "sigma", "sigma2", "std", "stddev", "stdev", "stds", "var", "variance",
    "variances", "vars",
})  # fmt: skip
_VARIANCE = re.compile(r"var(iances?|s)?(?![a-z])|sq(uared?)?(?![a-z])|\^2|²|sigma2")
# A parameter with such a name is on another scale than a deviation or a variance.
_TRANSFORMED = re.compile(r"(?<![a-z])(inv|ln|prec|sqrt)|log(?![a-z])|log(s|var)")
_SHAPES = frozenset({"df", "dof", "nu", "shape", "skew"})  # which a normal does not have
_OTHER_FAMILY = re.compile(r"beta|cauchy|gamma|gumbel|laplace|logistic|log_?norm|student|weibull")


@record
class NormalForecasts(DistributionTask):
    """A mean and a spread for each target."""

    _: KW_ONLY
    spread_at: int  # 0 or 1, among the two numbers of a row
    is_variance: bool
    needs_density: bool

    @property
    def description(self) -> str:
        return "a normal by mean and variance" if self.is_variance else "a normal"

    def distributions(self, block: Block, targets: Floats) -> Normals:
        values, at = finite_numbers(block, self.predictions), self.spread_at
        spreads = Cells(values[:, [at]], lambda row, _: block.place(self.predictions, row, at))
        name = "variance" if self.is_variance else "standard deviation"
        spreads.refuse(
            spreads.values < 0,
            f"a {name} cannot be negative, but this one is {{}}.",
            "If the column holds logarithms, save their exponentials.",
        )
        if self.needs_density:
            problem = f"a normal whose {name} is 0 has no likelihood."
            spreads.refuse(spreads.values == 0, problem, "Use crps, which allows it.")
        deviations = np.sqrt(spreads.values) if self.is_variance else spreads.values
        return Normals(np.column_stack([values[:, 1 - at], deviations]), targets, self.names)

    @property
    def has_gradient(self) -> bool:
        return self.predictions.is_matrix

    def by_cells(self, gradient: Floats, inputs: Inputs, cells: Floats) -> Floats:
        """Go from the gradient by a normal, its quantiles or its mean to that by its columns."""
        if isinstance(inputs, Distributions):
            by_mean, by_spread = gradient.T
        elif inputs.levels is None:
            by_mean, by_spread = gradient[:, 0], np.zeros(len(gradient))
        else:
            standard = np.array([NormalDist().inv_cdf(level) for level in inputs.levels[0]])
            by_mean, by_spread = gradient.sum(axis=1), gradient @ standard
        if self.is_variance:
            deviations = np.sqrt(cells[:, self.spread_at])
            by_spread = np.where(by_spread == 0, 0, by_spread / (2 * deviations))
        return np.column_stack([by_mean, by_spread] if self.spread_at else [by_spread, by_mean])

    def chain_rule(self, sample: Inputs) -> str:
        rules = []
        if sample.levels is not None:
            rules.append(
                "a quantile is mean + std * z, so sum them for the mean, and times z for std"
            )
        elif not isinstance(sample, Distributions):
            rules.append("the loss takes the mean alone")
        if self.is_variance:
            rules.append("the variance gets that of std, over 2 * std")
        return "; ".join(rules)


class _Pair(NamedTuple):
    """Two columns whose names make them a mean and its spread."""

    mean: Column
    spread: Column
    is_called_mean: bool = True  # unlike `pred` beside `pred_std`
    point: Column | None = None  # `DeepAR`, beside `DeepAR-loc` and `DeepAR-scale`
    other_parameter: Column | None = None  # which makes it no normal

    @property
    def name(self) -> str:
        return "".join(common([self.mean.name, self.spread.name])).strip("-_. ")

    @property
    def columns(self) -> list[Column]:
        return list(filter(None, [self.point, self.mean, self.spread, self.other_parameter]))

    @property
    def may_be_features(self) -> bool:
        """Whether it is named after some subject, as `rain_mean` is, and not as a model's."""
        name = name_of(self.name)
        is_models = name.hints_at_prediction or "loc" in _words(self.mean.name)
        return name.is_of_something_else and not is_models

    def is_near(self, targets: Sequence[Column]) -> bool:
        """Tell whether the mean is on the targets' scale, as far as the first rows show."""
        if len(targets) != 1 or len(self.mean.cells) < FEW_ROWS:
            return True
        return is_on_scale(self.mean.numbers, targets[0].numbers)


def match(query: Query) -> NormalForecasts | None:
    """Match --from normal, and named columns under a loss that needs more than their mean."""
    if query.options.from_ == "normal":
        require_numbers(query)
        return _task(query, _stated(query.evidence))
    needs_spread = query.kind != kinds.NUMBERS or query.measure.is_of_one_quantile
    if query.options.from_ or query.kind.has_classes or not needs_spread:
        return None
    pairs = _likely_pairs(query.evidence)
    if query.kind in (kinds.NUMBERS, kinds.QUANTILES) and not _gives_quantiles(query, pairs):
        return None
    if not pairs:
        refusal = _no_normal(query.evidence)
        if query.kind == NORMALS or refusal.fixes:
            raise refusal
        return None
    columns = _only(query.evidence, pairs)
    if query.kind != NORMALS and not query.evidence.predictions.chosen:
        _refuse_summary_of_samples(query.evidence, columns)
    return _task(query, columns)


def _refuse_summary_of_samples(evidence: Evidence, pair: Sequence[Column]) -> None:
    """Refuse a mean and a spread beside the samples that they sum up, which may be no normal."""
    own, [mean, spread] = evidence.predictions, pair
    for each in forecasts_in(own.without(pair).columns, evidence.named_targets, "samples"):
        samples = Field.numbers(*each.columns).sample
        gaps = np.abs(samples.mean(axis=1) - mean.numbers[:, 0])
        is_their_mean = np.mean(gaps <= _ROUNDED * samples.std(axis=1)) > 0.9
        if samples.shape[1] > 2 and is_their_mean and not each.levels:
            raise Fault.UNCLEAR_COLUMN(
                f"{mean.title} and {spread.title} seem to sum up samples that the file has too.",
                "Say which to score with --from samples or --from normal.",
                Place(own.head.file),
                [choosing(own.option, each.columns) + Fix.of("--from", "samples"), _FROM_NORMAL],
            )


def forecasts(columns: Sequence[Column], targets: Sequence[Column]) -> list[Forecast]:
    """Return each mean with its spread."""
    return [
        Forecast(
            name=pair.name if pair.is_called_mean else pair.mean.name,
            columns=pair.columns,
            spreads=[column for column in pair.columns if column is not (pair.point or pair.mean)],
            serves=[NORMALS, kinds.DISTRIBUTIONS, kinds.QUANTILES],
            is_plausible=pair.is_near(targets),
            point=pair.point or pair.mean,
        )
        for pair in _pairs(columns, targets)
    ]


def _words(name: str) -> list[str]:
    form = re.sub("std_dev|standard_deviation", "std", usual_form(name))
    return form.replace("degrees_of_freedom", "df").split("_")


def _rest(column: Column, words: frozenset[str]) -> tuple[str, ...] | None:
    """Return a name less one of these words, if it has one: `wide`, for `wide_std`."""
    own = _words(column.name)
    if words.isdisjoint(own):
        return None
    own.remove(next(word for word in reversed(own) if word in words))
    return tuple(own)


def _pairs(columns: Sequence[Column], targets: Sequence[Column]) -> Iterator[_Pair]:
    """Yield each spread that is named after a mean, or after a prediction."""
    plain = [c for c in columns if (c.is_numeric or c.is_empty) and not (c.parts or c in targets)]
    means = {_rest(column, _MEANS): column for column in plain}
    shapes = {_rest(column, _SHAPES): column for column in plain}
    by_name = {tuple(_words(column.name)): column for column in plain}
    points = list(filter(is_named_point, plain))
    for spread in plain:
        rest = _rest(spread, _SPREADS)
        if rest is None or not _may_be_models(spread):
            continue
        mean, namesake = means.get(rest), by_name.get(rest)
        if "scale" in _words(spread.name):  # a common word, except beside `loc`
            if mean and "loc" in _words(mean.name):
                yield _Pair(mean, spread, point=namesake, other_parameter=shapes.get(rest))
        elif mean:
            yield _Pair(mean, spread, other_parameter=shapes.get(rest))
        elif namesake and (namesake in points or name_of(namesake.name).names_a_model):
            yield _Pair(namesake, spread, is_called_mean=False)
        elif not rest and len(points) == 1:
            yield _Pair(points[0], spread, is_called_mean=False)


def _may_be_models(spread: Column) -> bool:
    """Tell whether a spread could be a model's deviation or variance, and not the target's."""
    name = name_of(spread.name)
    is_transformed = _TRANSFORMED.search(usual_form(spread.name))
    return not (name.says_truth or name.words & ASIDES or is_transformed)


def _is_other_model(column: Column) -> bool:
    return is_named_point(column) or (column.is_numeric and name_of(column.name).names_a_model)


def _likely_pairs(evidence: Evidence) -> list[_Pair]:
    """Return the pairs that --pred points to, or else those on the targets' scale."""
    own, targets = evidence.predictions, evidence.named_targets
    if own.chosen:
        return [
            each
            for each in _pairs(own.head.data, targets)
            if {*own.chosen} <= {*each.columns} and own.chosen != (each.spread,)
        ]
    every = list(_pairs(own.columns, targets))
    if are_outputs(evidence, [column for each in every for column in each.columns]):
        return []
    near = [each for each in every if each.is_near(targets)]
    return [each for each in near if not each.may_be_features] or near


def _gives_quantiles(query: Query, pairs: Sequence[_Pair]) -> bool:
    """Tell whether a loss on quantiles is to take a normal's, and not some other columns."""
    own, measure = query.evidence.predictions, query.measure
    if not pairs or len(own.chosen) > 1:
        return bool(pairs)
    for each in forecasts_in(own.columns, query.evidence.named_targets):
        has_bare_ends = each.ends and not each.levels
        if has_bare_ends or (each.levels and {*measure.stated_levels} <= {*each.levels}):
            return False  # the file's own interval or quantiles come first
    if not measure.is_of_one_quantile:
        return True
    members = {column for each in pairs for column in each.columns}
    has_other_point = any(map(_is_other_model, own.without(members).columns))
    if own.chosen or has_other_point or not (measure.stated_level or query.options.levels):
        return False
    [pair, *others] = pairs
    if not (pair.is_called_mean or others):
        raise Fault.UNCLEAR_COLUMN(
            f"{pair.mean.title} could be the quantile, or a mean with {pair.spread.title}.",
            f"Say which with {own.option}.",
            Place(own.head.file),
            [choosing(own.option, pair.columns) + _FROM_NORMAL, choosing(own.option, [pair.mean])],
        )
    return True


def _only(evidence: Evidence, pairs: Sequence[_Pair]) -> list[Column]:
    """Return the mean and the spread of the one pair, or refuse if it may not be the model's."""
    own, [pair, *others] = evidence.predictions, pairs
    place, hint = Place(own.head.file), f"Name the model's mean and its spread with {own.option}."
    if others:
        offers = [choosing(own.option, [x.mean, x.spread]) for x in _closest_first(evidence, pairs)]
        raise Fault.UNCLEAR_COLUMN("there are several means with a spread.", hint, place, offers)
    rivals = list(filter(_is_other_model, own.without(pair.columns).columns))
    if rivals and pair.may_be_features and not own.chosen:
        problem = f"{pair.mean.title} may be a feature, as {rivals[0].title} is a prediction."
        raise Fault.UNCLEAR_COLUMN(problem, hint, place)
    is_named_otherwise = _OTHER_FAMILY.search(usual_form(pair.name))
    if pair.other_parameter or is_named_otherwise:
        raise Fault.BAD_LOSS(
            f"{(pair.other_parameter or pair.mean).title} shows that this is no normal.",
            "Score its quantiles, or draw from it and score that with --from samples.",
            place,
        )
    return [pair.mean, pair.spread]


def _closest_first(evidence: Evidence, pairs: Sequence[_Pair]) -> list[_Pair]:
    def distance(pair: _Pair) -> float:
        agreements = [evidence.agreement([pair.mean], each) for each in evidence.named_targets]
        return -float(np.nansum(agreements))

    return sorted(pairs, key=distance)


def _stated(evidence: Evidence) -> Sequence[Column]:
    """Return the columns that --from normal speaks of."""
    own = evidence.predictions
    if len(Field.numbers(*own.chosen).names) == 2:
        return own.chosen
    pairs = _likely_pairs(evidence)
    if pairs:
        return _only(evidence, pairs)
    if not own.chosen:
        rest = with_targets(of_one_number(evidence))[0].predictions
        columns = rest.without(evidence.reserved).numeric
        names = Field.numbers(*columns).names
        are_unnamed = len(columns) == 1 or not has_names(names)
        if len(names) == 2 and are_unnamed:  # so only their order can tell
            return columns
    raise _no_normal(evidence)


def _no_normal(evidence: Evidence) -> InputError:
    """Return the refusal of a file without a named pair. It offers a prediction and its spread."""
    own = evidence.predictions
    free = [] if own.chosen else own.without(evidence.named_targets).numeric
    points = list(filter(is_named_point, free))
    subjects = {frozenset[str](), *(name_of(column.name).subject for column in points)}
    spreads = [
        column
        for column in filter(_may_be_models, free)
        if name_of(column.name).subject - _SPREADS in subjects and _is_spread(column.name)
    ]
    is_shown = len(points) == len(spreads) == 1
    return Fault.NO_COLUMN(
        "no two columns are named as a mean and its standard deviation.",
        f"Name them with {own.option} MEAN,STD --from normal.",
        Place(own.head.file),
        [choosing(own.option, [*points, *spreads]) + _FROM_NORMAL] if is_shown else [],
    )


def _is_spread(name: str) -> bool:
    return not _SPREADS.isdisjoint(_words(name))


def _task(query: Query, columns: Sequence[Column]) -> NormalForecasts:
    """Make the task. The mean comes first, unless only the first number is named as a spread."""
    found = assigned(query.evidence.choosing(columns), query.notes)
    names = found.predictions.names
    spread_at = 0 if _is_spread(names[0]) and not _is_spread(names[1]) else 1
    form = usual_form(names[spread_at])
    if _TRANSFORMED.search(form):
        raise Fault.UNCLEAR_SCALE(
            f"by its name, {listed([names[spread_at]])} is no standard deviation or variance.",
            "Save one of those: of a logarithm, the exponential.",
            Place(columns[0].file),
        )
    return NormalForecasts.for_loss(
        found,
        query,
        spread_at=spread_at,
        is_variance=bool(_VARIANCE.search(form)),
        needs_density=query.kind == NORMALS,
    )


FINDER = Finder(match, lambda query: "mse" if query.options.from_ == "normal" else None, forecasts)
