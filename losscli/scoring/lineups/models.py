"""Which of one file's columns are the models to rank."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.fixes import NO_FIX, Fix
from losscli.core.kinds import Kind
from losscli.core.names import (
    MODELS,
    PREDICTIONS,
    SCORES,
    TARGETS,
    is_id_name,
    label_key,
    usual_form,
)
from losscli.core.notes import Doubt, Note
from losscli.losses.measure import Measure
from losscli.roles.affixes import stems
from losscli.roles.evidence import is_on_scale, share_classes
from losscli.roles.score_sets import sum_to_one
from losscli.roles.vetoes import is_bookkeeping
from losscli.roles.words import ASIDES, BOUNDS, name_of
from losscli.scoring.lineups.doubtful_models import is_model_too
from losscli.scoring.lineups.runs import HOW_TO_NAME, Lineup, opened, require_count
from losscli.scoring.request import Model
from losscli.stats.agreement import correlation
from losscli.tables.head import Column, Head
from losscli.tables.selection import (
    Names,
    choosing,
    matching,
    named,
    select,
    with_usual_name,
)
from losscli.tasks.forecasts import Forecast
from losscli.tasks.matching import forecasts_in
from losscli.tasks.options import Options

_FORECAST_KEYS = ("unique_id", "ds", "y", "cutoff")  # the last is only in cross-validation
_FORECAST_BOUND = re.compile(r"-(lo|hi)-|_(lower|upper)$")
# What neuralforecast saves beside a model `X`: `X-scale`, or `X_ql0.9`.
_FORECAST_PART = re.compile(
    r"(.+?)(?:_ql0?\.\d+|-(?:median|loc|scale|df|mu|log_mu|std|sigma|lambda|rate|logits|probs"
    r"|total_count|weight)(?:-\d+)?)"
)
_FAINT_RISE = 0.1  # the correlation with the target that even a weak model has
_OUTPUTS = (
    BOUNDS | PREDICTIONS | SCORES - {"logit"} | TARGETS | {"err", "error", "residual", "true"}
)


def of_columns(
    source: Any,
    asked: Sequence[str] | Mapping[str, Names],
    targets: Any,
    options: Options,
    measures: Sequence[Measure],
) -> Lineup:
    """Find the models among one file's columns, each with the spreads that its losses need."""
    tables, notes = opened({"models": source}, targets, options)
    table = tables[0].with_keys(tables[0].later_keys())
    needed = _kinds_with_spread(measures)
    if options.from_ and not any(each.loss.kind.has_classes for each in measures):
        needed.add(kinds.DISTRIBUTIONS)  # whose points come from all their columns
    forecasts = _forecasts(table.head, needed, options.from_)
    found: list[tuple[str, Names]]
    if isinstance(asked, Mapping):
        found = list(asked.items())
    elif asked:
        found = [model for text in asked for model in _asked_for(table.head, text)]
    else:
        found = _unasked(table.head, tables[-1].head, options, forecasts, bool(needed), notes)
    require_count(len(found))
    if len({name for name, _ in found}) < len(found):
        raise Fault.BAD_OPTION("--pred must name each model once.")
    whole = {each.point.option: _names_in(each) for each in forecasts if each.point and needed}
    models = [
        Model(
            name, source, whole.get(name, own) if own == [name] else own, shares_file=position > 0
        )
        for position, (name, own) in enumerate(found)
    ]
    return Lineup(models, [table, *tables[1:]], notes, options)


def _kinds_with_spread(measures: Sequence[Measure]) -> set[Kind]:
    """Return the kinds of the losses on numbers that need more than a point forecast."""
    every = {kinds.QUANTILES if each.is_of_one_quantile else each.loss.kind for each in measures}
    return {kind for kind in every if not kind.has_classes} - {kinds.NUMBERS}


def _forecasts(head: Head, needed: Collection[Kind], said: str | None) -> list[Forecast]:
    """Return for each name one forecast that serves the losses, if possible with bounds."""
    targets = [column for column in with_usual_name(head.data, TARGETS) if column.is_numeric]
    every = forecasts_in(head.data, targets, said)
    serving = [each for each in every if all(kind in each.serves for kind in needed)]
    by_name: dict[str, Forecast] = {}
    for each in sorted(serving, key=lambda each: each.ends is None):
        by_name.setdefault(each.name, each)
    return sorted(by_name.values(), key=lambda each: each.columns[0].position)


def _names_in(forecast: Forecast) -> list[str]:
    return [column.option for column in forecast.columns]


def _unasked(
    head: Head,
    targets: Head,
    options: Options,
    forecasts: Sequence[Forecast],
    need_spreads: bool,
    notes: list[Note],
) -> list[tuple[str, Names]]:
    """Return the models that the columns' names show: forecasts, or else single columns."""
    plausible = [each for each in forecasts if each.is_plausible]
    named_forecasts: list[tuple[str, Names]] = [(each.name, _names_in(each)) for each in plausible]
    is_column = any(each.point and each.point.name == each.name for each in plausible)
    if need_spreads and len(plausible) > 1 and not is_column:
        return named_forecasts
    columns = _by_name(head, targets, options, notes)
    have_points = len(plausible) > 1 and all(each.spreads and each.centre for each in plausible)
    taken = {*columns, *(column for each in plausible for column in each.columns)}
    is_any_left = any(
        column.has_fractions and column not in taken and _is_named_as_model(column, taken)
        for column in _free_columns(head, targets, options)
    )
    if is_any_left or not (columns or have_points):
        raise _undecided(head, _likely_models(head, targets, options))
    return [(column.name, [column.name]) for column in columns] or named_forecasts


def _is_named_as_model(column: Column, taken: Collection[Column]) -> bool:
    """Tell whether a column such as `xgb` is a model's, and not another output of one taken."""
    name = name_of(column.name)
    is_new = all(name.words.isdisjoint(name_of(other.name).subject) for other in taken)
    return name.names_a_model and is_new and not is_bookkeeping(column)


def _asked_for(head: Head, text: str) -> list[tuple[str, Names]]:
    name, equals, columns = text.partition("=")
    if equals and not matching(head, text):
        return [(name.strip() or columns, columns)]
    return [(column.option, [column.option]) for column in select(head, text, "--pred")]


def _free_columns(head: Head, targets: Head, options: Options) -> list[Column]:
    """Return the columns that are no id, no forecast's spread, and not named by an option."""
    others = filter(None, [options.weight, *options.by, options.cluster])
    taken = {column for name in others for column in named(head.columns, name)}
    if options.target and head is targets:
        taken |= {*select(head, options.target, "--target")}
    free = [column for column in head.data if column not in taken and not is_id_name(column.name)]
    spreads = {column for each in forecasts_in(free, ()) for column in each.spreads}
    return [column for column in free if column not in spreads or _may_be_var_model(column)]


def _may_be_var_model(column: Column) -> bool:
    """Tell whether a name such as `pred_var` may be a vector autoregression's, beside a mean's."""
    return name_of(column.name).subject == {"var"}


def _by_name(head: Head, targets: Head, options: Options, notes: list[Note]) -> list[Column]:
    """Return the columns of a forecast table, or those that share a prediction's word, if any."""
    free = _free_columns(head, targets, options)
    if all(named([*head.columns, *targets.columns], key) for key in _FORECAST_KEYS[:3]):
        if _model_columns(head):
            raise _undecided(head, [])
        keys = {column for key in _FORECAST_KEYS for column in named(head.columns, key)}
        numeric = [c for c in free if c not in keys and (c.is_numeric or not c.present)]
        return _points_of_table(numeric)
    families: dict[str, dict[Column, list[str]]] = {}
    for column in free:
        for affix, rest in _affixes(column.name):
            families.setdefault(affix, {})[column] = rest
    subjects = {name_of(c.name).subject for c in targets.data if not _affixes(c.name)}
    choices = {}
    for family in families.values():
        sure = [c for c, rest in family.items() if _names_a_model(rest, subjects)]
        models = tuple(c for c, rest in family.items() if c in sure or is_model_too(c, rest, sure))
        if len(models) > 1 and not _are_classes(models, targets.data):
            choices[models] = family
    if len(choices) > 1:
        raise _undecided(head, [choosing("--pred", models) for models in choices])
    if not choices:
        return []
    [(models, family)] = choices.items()
    _refuse_class_scores(head, models, targets)
    unranked = listed(column.title for column in family if column not in models)
    if unranked:
        notes.append(Doubt.NOT_A_MODEL(f"Did not rank {unranked}; --pred names the models."))
    return list(models)


def _points_of_table(columns: Sequence[Column]) -> list[Column]:
    """Return a forecast table's models. One that has no point forecast is ranked by its median."""
    points = {column.name for column in columns}

    def is_part(column: Column) -> bool:
        part = _FORECAST_PART.fullmatch(column.name)
        return bool(part and points & {part[1], f"{part[1]}-median"} - {column.name})

    found = [c for c in columns if not (is_part(c) or _FORECAST_BOUND.search(c.name))]
    spreads = {column for each in forecasts_in(found, ()) for column in each.spreads}
    sure = [column for column in found if column not in spreads]
    return [c for c in found if c in sure or is_model_too(c, ["var"], sure)]


def _affixes(name: str) -> list[tuple[str, list[str]]]:
    """Return the patterns that a name fits, as `pred_*` or `*_oof`, each with its other words."""
    words = usual_form(name).split("_")
    marks = [i for i, w in enumerate(words) if name_of(w).says_prediction or name_of(w).says_score]
    found = []
    if marks:
        cut = marks[0] + 1
        found.append(("_".join([*words[:cut], "*"]), words[cut:]))
    if len(words) - 1 in marks:
        found.append((f"*_{words[-1]}", words[:-1]))
    return [(affix, rest) for affix, rest in found if rest]


def _names_a_model(words: Sequence[str], subjects: Collection[frozenset[str]]) -> bool:
    """Tell a model's name from words that say which of one model's outputs a column is."""
    subject = name_of("_".join(words)).subject
    return not (set(words) <= _OUTPUTS or (subject and subject in subjects))


def _refuse_class_scores(head: Head, columns: Sequence[Column], targets: Head) -> None:
    """Refuse to rank each of `p_rf_0`, `p_rf_1`, `p_gb_0` and `p_gb_1`, which are two models."""
    sets: dict[str, list[Column]] = {}
    for column in columns:
        sets.setdefault(column.name.rpartition("_")[0], []).append(column)
    if all(len(each) > 1 and _are_classes(each, targets.data) for each in sets.values()):
        options = tuple(("--pred", f"{prefix}={prefix}_*") for prefix in sets)
        raise _undecided(head, [Fix(options)])


def _are_classes(columns: Sequence[Column], others: Collection[Column]) -> bool:
    """Tell whether columns are one model's classes, as `p_cat` and `p_dog` are."""
    names = set(map(label_key, stems([column.name for column in columns])))
    labels = (c.classes for c in others if c not in columns and name_of(c.name).hints_at_target)
    return sum_to_one(columns) or any(own <= names and 2 * len(own) > len(names) for own in labels)


@np.errstate(all="ignore")
def _likely_models(head: Head, targets: Head, options: Options) -> list[Fix]:
    """Offer the columns that look like models, and their target if no name shows it."""
    if options.target:
        true = select(targets, options.target, "--target")
    else:
        true = with_usual_name(targets.data, TARGETS)
    naming_target = NO_FIX
    if not true:
        free = _free_columns(targets, targets, options)
        true = [c for c in free if head is not targets or not name_of(c.name).names_a_model]
        if head is targets:
            true = [column for column in true if column.is_numeric] or true
            naming_target = choosing("--target", true)
    if len(true) != 1 or true[0].parts:
        return []
    [target] = true
    alike = [
        column
        for column in _free_columns(head, targets, options)
        if column is not target and _could_predict(column, target)
        if not (is_bookkeeping(column) or name_of(column.name).words & (BOUNDS | ASIDES))
    ]

    def is_likely(column: Column) -> bool:
        if name_of(column.name).names_a_model or head is not targets or not target.is_numeric:
            return True
        is_known = np.isfinite(column.numbers + target.numbers)
        return correlation(column.numbers[is_known], target.numbers[is_known]) > _FAINT_RISE

    models = list(filter(is_likely, alike))
    if len(models) < 2 or _are_classes(models, true):
        return []
    return [choosing("--pred", models) + naming_target]


def _could_predict(column: Column, target: Column) -> bool:
    """Tell whether a column has a target's scale, its classes, or a score of its two."""
    if column.parts or len(column.classes) < 2:
        return False
    has_classes = not target.has_fractions and not target.is_mostly_distinct
    if has_classes and not column.has_fractions:
        return share_classes(column, target)
    if has_classes and len(target.classes) == 2:
        return column.is_probability or name_of(column.name).names_a_model
    return column.has_fractions and is_on_scale(column.numbers, target.numbers)


def _model_columns(head: Head) -> list[Column]:
    return [column for column in head.columns if usual_form(column.name) in MODELS]


def _undecided(head: Head, tries: Sequence[Fix]) -> InputError:
    long = [choosing("--model", [c]) for c in _model_columns(head) if len(c.classes) > 1]
    return Fault.UNCLEAR_COLUMN(
        "nothing shows which models to rank.",
        f"{HOW_TO_NAME} The columns are: {listed((column.option for column in head.columns), 30)}.",
        Place(head.file),
        long or tries,
    )
