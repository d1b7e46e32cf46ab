"""Forecasts of one target as samples: a column for each, or a list in a cell."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault, InputError, Place
from losscli.core.fixes import NO_FIX, Fix
from losscli.core.inputs import Floats
from losscli.core.notes import Doubt
from losscli.core.records import record
from losscli.losses.forecasts.ensemble import Ensembles
from losscli.roles.assignment import with_targets
from losscli.roles.claims import any_of, titles, unclear
from losscli.roles.evidence import FEW_ROWS, Evidence, Fit, is_on_scale
from losscli.roles.predictions import PredictionSearch
from losscli.roles.score_sets import complete_rows
from losscli.roles.vetoes import is_counter
from losscli.roles.words import ASIDES, BOUNDS, name_of
from losscli.tables.block import Block, Field
from losscli.tables.checks import finite_numbers
from losscli.tables.head import Column
from losscli.tables.selection import choosing
from losscli.tasks.distributions import DistributionTask, assigned, of_one_number, require_numbers
from losscli.tasks.forecasts import Forecast
from losscli.tasks.matching import Finder, Query

_SERVED = (kinds.DISTRIBUTIONS, kinds.QUANTILES)
_NUMBER = re.compile(r"[-_. ]?\[?\d+\]?(?=\D*$)")  # the last in a name
_SAMPLES = frozenset({
    "draw", "draws", "ens", "ensemble", "m", "member", "members", "path", "s", "sample", "samples",
    "seed", "sim",
})  # fmt: skip
# Numbered columns with one of these are steps in time, quantiles or features.
_NO_SAMPLES = ASIDES | BOUNDS | {"day", "f", "feature", "h", "q", "step", "t", "x"}
_CONTROLS = frozenset({"control", "ctrl"})  # the unperturbed member of a weather ensemble


@record
class EnsembleForecasts(DistributionTask):
    """The same number of samples for each target."""

    @property
    def description(self) -> str:
        return f"{len(self.predictions.names):,} samples"

    def distributions(self, block: Block, targets: Floats) -> Ensembles:
        return Ensembles(np.sort(finite_numbers(block, self.predictions)), targets, self.names)


def match(query: Query) -> EnsembleForecasts | None:
    """Match --from samples. No name proves that numbers are samples, so a refusal offers it."""
    evidence, own = query.evidence, query.evidence.predictions
    if query.options.from_ != "samples":
        if query.kind == kinds.DISTRIBUTIONS:
            raise _needs_from(query)
        return None
    require_numbers(query)
    if query.kind not in (kinds.NUMBERS, *_SERVED):
        problem = f"{query.measure.label} needs {query.kind.description}, and not samples."
        raise Fault.BAD_LOSS(problem, "Use crps.")
    found = assigned(evidence.choosing(own.chosen or _samples(query)), query.notes)
    if len(found.predictions.names) < 2:
        raise Fault.WRONG_SHAPE(
            "--from samples needs at least two samples a row.",
            f"Name all their columns with {own.option}.",
            found.predictions.place,
        )
    return EnsembleForecasts.for_loss(found, query)


def forecasts(columns: Sequence[Column], targets: Sequence[Column]) -> list[Forecast]:
    """Return each list, and each family of numbered columns such as `member_1` and `member_2`."""
    sets: defaultdict[str, list[Column]] = defaultdict(list)
    for column in columns:
        if column in targets or not (column.is_numeric or column.is_empty):
            continue
        if column.parts:
            sets[column.name].append(column)
        elif _NUMBER.search(column.name) and not _is_no_sample(column):
            sets[_NUMBER.sub("", column.name).strip("-_. ")].append(column)
    return [
        Forecast(
            name=name,
            columns=members,
            spreads=members,
            serves=_SERVED,
            is_plausible=_are_near(members, targets),
        )
        for name, members in sets.items()
        if len(Field.numbers(*members).names) > 1
    ]


def _is_no_sample(column: Column) -> bool:
    words = name_of(column.name).words
    return len(column.name) > 1 and bool(words & _NO_SAMPLES) and not words & _SAMPLES


def _are_near(columns: Sequence[Column], targets: Sequence[Column]) -> bool:
    """Tell whether columns are on the targets' scale, as far as the first rows show."""
    if len(targets) != 1 or len(columns[0].cells) < FEW_ROWS:
        return True
    return is_on_scale(np.median(complete_rows(columns), axis=1), targets[0].numbers)


def _likely_sets(evidence: Evidence) -> list[Sequence[Column]]:
    every = forecasts(evidence.predictions.columns, evidence.named_targets)
    return [each.columns for each in every if each.is_plausible]


def _samples(query: Query) -> Sequence[Column]:
    """Return the one list or family, or else every number beside the target."""
    own, sets = query.evidence.predictions, _likely_sets(query.evidence)
    if len(sets) > 1:
        raise any_of("prediction", own, sets)
    search = PredictionSearch(with_targets(of_one_number(query.evidence))[0])
    numeric = [column for column in search.spare if column.is_numeric or column.is_empty]
    if sets:
        _refuse_other_samples(search, sets[0], [c for c in numeric if c not in sets[0]])
        return sets[0]
    if not any(column.name or is_counter(column) for column in numeric):
        return numeric

    def is_suspect(column: Column) -> bool:
        return bool(search.veto(column)) or _is_no_sample(column)

    # Samples are alike, so either all follow the target or none does.
    fits = {search.evidence.fit([column]) for column in numeric}
    if len(fits) != 1 or Fit.UNLIKE in fits or any(map(is_suspect, numeric)):
        followers = [column for column in search.followers(numeric) if not is_suspect(column)]
        offers = [[c for c in numeric if c in followers]] if len(followers) > 2 else []
        raise unclear(own, "nothing shows which columns are the samples.", offers)
    message = f"Took {titles(numeric)} as the samples; {own.option} chooses others."
    query.notes.append(Doubt.COLUMN_ASSUMED(message, choosing(own.option, numeric)))
    return numeric


def _refuse_other_samples(
    search: PredictionSearch, family: Sequence[Column], others: Sequence[Column]
) -> None:
    """Refuse numbered columns beside others that may be the samples, or one more of them."""
    own = search.evidence.predictions
    controls = [column for column in others if name_of(column.name).words & _CONTROLS]
    if controls:
        problem = f"{controls[0].title} may be one more sample."
        raise unclear(own, problem, [[*controls, *family], family])
    is_named = bool(family[0].parts) or bool(name_of(family[0].name).words & _SAMPLES)
    followers = search.followers(others)
    if len(followers) > 1 and not is_named:
        raise unclear(own, f"the samples could be {titles(family)} or {titles(followers)}.", [])


def _needs_from(query: Query) -> InputError:
    """Return the refusal of columns that no name shows to be a distribution."""
    own = query.evidence.predictions
    unnamed = [column for column in own.numeric if not column.name]
    sets: Sequence[Sequence[Column]] = [own.chosen] if own.chosen else _likely_sets(query.evidence)
    if not (sets or query.evidence.is_one_file):
        sets = [unnamed]
    fixes = [
        (choosing(own.option, each) if len(sets) > 1 else NO_FIX) + Fix.of("--from", "samples")
        for each in sets
        if _look_like_samples(each)
    ]
    return Fault.BAD_LOSS(
        f"{query.measure.label} needs a distribution, and no names show one.",
        f"For samples, add --from samples. For a normal, add {own.option} MEAN,STD --from normal. "
        "Score quantiles with wis or pinball, and a point forecast with mae.",
        Place(own.head.file),
        fixes,
    )


def _look_like_samples(columns: Sequence[Column]) -> bool:
    """Tell samples from a mean and its spread, from quantiles and from the steps of a forecast."""
    if len(Field.numbers(*columns).names) <= 2:
        return False
    if any(map(_is_no_sample, columns)):
        return False
    values = Field.numbers(*columns).sample
    steps = np.diff(values, axis=1)
    # Which of two samples is the larger is a matter of chance.
    return bool(((steps > 0).any(axis=0) & (steps < 0).any(axis=0)).mean() > 0.5)


FINDER = Finder(match, lambda query: "mse" if query.options.from_ == "samples" else None, forecasts)
