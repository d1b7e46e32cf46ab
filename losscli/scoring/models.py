"""Which models there are to rank: files, columns of one file, or the rows of a long table."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.fixes import Fix
from losscli.core.names import PREDICTIONS, SCORES, TARGETS, is_id_name, label_key, usual_form
from losscli.core.notes import Doubt, Note
from losscli.roles.affixes import stems
from losscli.roles.opening import open_tables
from losscli.roles.score_sets import sum_to_one
from losscli.roles.words import BOUNDS, METRICS, name_of
from losscli.rows.filters import condition_of
from losscli.scoring.request import Model
from losscli.stats.agreement import concordance
from losscli.tables.filtered import Filtered, Sieve
from losscli.tables.folders import matches
from losscli.tables.head import Column, Head
from losscli.tables.long import split_by
from losscli.tables.selection import (
    Names,
    choosing,
    matching,
    named,
    select,
    select_plain,
    with_usual_name,
)
from losscli.tables.stream import COMPRESSIONS
from losscli.tables.table import Table
from losscli.tasks.options import Options
from losscli.tasks.quantiles.levels import forecasts_among

MAX_MODELS = 200
_FORECAST_KEYS = ("unique_id", "ds", "y", "cutoff")  # the last is only in cross-validation
_FORECAST_BOUND = re.compile(r"-(lo|hi)-|_(lower|upper)$")
_OUTPUTS = (
    BOUNDS | PREDICTIONS | SCORES - {"logit"} | TARGETS | {"err", "error", "residual", "true"}
)
_HOW = (
    "Give a file for each, name their columns with --pred COLS or --pred NAME=COLS, or their rows "
    "with --model COLUMN."
)


@dataclass(frozen=True)
class Rivals:
    models: list[Model]
    tables: list[Table]  # the models', and then any of the targets
    notes: list[Note]
    options: Options  # that are left to apply


def of_files(sources: Mapping[str, Any], targets: Any, options: Options) -> Rivals:
    _require_count(len(sources))
    inputs = {f"model {name}": source for name, source in sources.items()}
    return Rivals(
        [Model(*each) for each in sources.items()], *_opened(inputs, targets, options), options
    )


def of_rows(source: Any, column: str, targets: Any, options: Options) -> Rivals:
    """A --where on the column chooses among the models."""
    tables, notes = _opened({"models": source}, targets, options)
    table = tables[0].with_keys(tables[0].later_keys())
    key, heads = (
        select_plain([table.head], column, "--model"),
        [table.head, *(t.head for t in tables[1:])],
    )
    own = [c for c in (condition_of(text, heads) for text in options.where) if c.column is key]
    if own:
        table = Filtered(table, Sieve(own))
        options = replace(
            options, where=tuple(t for t in options.where if t not in [c.text for c in own])
        )
    parts = split_by(table, table.head.columns[key.position], MAX_MODELS)
    _require_count(len(parts))
    return Rivals(
        [Model(name, source) for name in parts], [*parts.values(), *tables[1:]], notes, options
    )


def of_columns(
    source: Any,
    asked: Sequence[str] | Mapping[str, Names],
    targets: Any,
    options: Options,
    takes_levels: bool,
) -> Rivals:
    """With `takes_levels`, a model comes with its quantile columns."""
    tables, notes = _opened({"models": source}, targets, options)
    table = tables[0].with_keys(tables[0].later_keys())
    forecasts = forecasts_among(table.head.data) if takes_levels else {}
    found: list[tuple[str, Names]] = []
    if isinstance(asked, Mapping):
        found += asked.items()
    elif asked:
        found += [model for text in asked for model in _asked_for(table.head, text)]
    elif len(forecasts) > 1 and not any(f.point for f in forecasts.values()):
        found += [(name, [name]) for name in forecasts]
    else:
        columns = _by_name(table.head, tables[-1].head, options, notes)
        found += [(column.name, [column.name]) for column in columns]
    _require_count(len(found))
    found = [
        (
            name,
            [c.option for c in forecasts[name].columns]
            if name in forecasts and own == [name]
            else own,
        )
        for name, own in found
    ]
    if len({name for name, _ in found}) < len(found):
        raise Fault.BAD_OPTION("--pred must name each model once.")
    models = [Model(name, source, own, shares_file=i > 0) for i, (name, own) in enumerate(found)]
    return Rivals(models, [table, *tables[1:]], notes, options)


def _opened(
    sources: dict[str, Any], targets: Any, options: Options
) -> tuple[list[Table], list[Note]]:
    has_targets = targets is not None
    tables, notes = open_tables(
        sources | ({"targets": targets} if has_targets else {}), options, has_targets
    )
    for table in tables:
        table.head.require_rows()
    return tables, notes


def _require_count(count: int) -> None:
    if count > MAX_MODELS:
        raise Fault.OVER_LIMIT(f"there are more models than the limit of {MAX_MODELS}.")
    if count < 2:
        raise Fault.BAD_OPTION("rank needs at least two models.", _HOW)


def paths_of(given: Sequence[str], targets: Any, notes: list[Note]) -> dict[str, str]:
    """Name each by the part of its path that differs. A glob is a model for each match."""
    paths = [
        path for each in given for path in (not Path(each).exists() and matches(each)) or [each]
    ]
    if isinstance(targets, str | os.PathLike) and len(paths) > 1:
        for path in [p for p in paths if os.path.realpath(p) == os.path.realpath(targets)]:
            paths.remove(path)
            notes.append(Doubt.NOT_A_MODEL(f"{path} holds the targets, so it is not ranked."))
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise Fault.BAD_OPTION("the same model is given twice.")
    for spell in (_without_suffix, Path):
        parts = [spell(path).parts for path in paths]
        start, end = _shared_length(parts), _shared_length([each[::-1] for each in parts])
        names = [str(Path(*(each[start : len(each) - end] or each[-1:]))) for each in parts]
        if len(set(names)) == len(names):
            return dict(zip(names, paths, strict=True))
    return {path: path for path in paths}


def _shared_length(paths: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def _without_suffix(given: str) -> Path:
    path = Path(given)
    if not path.is_file():
        return path
    path = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    return path.with_suffix("") if path.suffix[1:].isalpha() else path


def _asked_for(head: Head, text: str) -> list[tuple[str, Names]]:
    name, equals, columns = text.partition("=")
    if equals and not matching(head, text):
        return [(name.strip() or columns, columns)]
    return [(column.option, [column.option]) for column in select(head, text, "--pred")]


def _by_name(head: Head, targets: Head, options: Options, notes: list[Note]) -> list[Column]:
    """Return the columns of a forecast table, or those that share a prediction's word."""
    others = filter(None, [options.weight, *options.by, options.cluster])
    taken = {column for name in others for column in named(head.columns, name)}
    if options.target and head is targets:
        taken |= {*select(head, options.target, "--target")}
    free = [column for column in head.data if column not in taken and not is_id_name(column.name)]
    bounds = {column for each in forecasts_among(free).values() for column in each.bounds}
    free = [column for column in free if column not in bounds]
    if all(named([*head.columns, *targets.columns], key) for key in _FORECAST_KEYS[:3]):
        if _model_columns(head):
            raise _undecided(head, [])
        keys = {column for key in _FORECAST_KEYS for column in named(head.columns, key)}
        numeric = (c for c in free if c not in keys and (c.is_numeric or not c.present))
        return [column for column in numeric if not _FORECAST_BOUND.search(column.name)]
    families: dict[str, dict[Column, list[str]]] = {}
    for column in free:
        for affix, rest in _affixes(column.name):
            families.setdefault(affix, {})[column] = rest
    subjects = {name_of(c.name).subject for c in targets.data if not _affixes(c.name)} - {
        frozenset()
    }
    choices = {
        models: family
        for family in families.values()
        if len(models := tuple(c for c, rest in family.items() if _names_a_model(rest, subjects)))
        > 1
        if not _are_classes(models, targets.data)
    }
    if len(choices) != 1:
        tries = [
            choosing("--pred", each) for each in choices or [_followers(free)] if len(each) > 1
        ]
        raise _undecided(head, tries)
    [(models, family)] = choices.items()
    _refuse_class_scores(head, models, targets)
    if unranked := listed(column.title for column in family if column not in models):
        notes.append(Doubt.NOT_A_MODEL(f"Did not rank {unranked}; --pred names the models."))
    return list(models)


def _affixes(name: str) -> list[tuple[str, list[str]]]:
    """Return a name up to its first prediction's word, or its last word if that is one."""
    words = usual_form(name).split("_")
    marks = [i for i, w in enumerate(words) if name_of(w).says_prediction or name_of(w).says_score]
    found = [(f"{words[: i + 1]}*", words[i + 1 :]) for i in marks[:1]]
    found += [(f"*{words[i]}", words[:i]) for i in marks if i == len(words) - 1]
    return [(affix, rest) for affix, rest in found if rest]


def _names_a_model(words: Sequence[str], subjects: Collection[frozenset[str]]) -> bool:
    """It does not, if it says which of one model's outputs the column is."""
    return not (set(words) <= _OUTPUTS or name_of("_".join(words)).subject in subjects)


def _refuse_class_scores(head: Head, columns: Sequence[Column], targets: Head) -> None:
    """`p_rf_0`, `p_rf_1`, `p_gb_0` and `p_gb_1` are two models."""
    sets: dict[str, list[Column]] = {}
    for column in columns:
        sets.setdefault(column.name.rpartition("_")[0], []).append(column)
    if all(len(each) > 1 and _are_classes(each, targets.data) for each in sets.values()):
        options = tuple(("--pred", f"{prefix}={prefix}_*") for prefix in sets)
        raise _undecided(head, [Fix(options)])


def _are_classes(columns: Sequence[Column], others: Collection[Column]) -> bool:
    """`p_cat` and `p_dog` are one model's, as are `logit_0` and `logit_1`."""
    names = set(map(label_key, stems([column.name for column in columns])))
    labels = (c.classes for c in others if c not in columns and name_of(c.name).hints_at_target)
    return sum_to_one(columns) or any(own <= names and 2 * len(own) > len(names) for own in labels)


@np.errstate(all="ignore")
def _followers(free: Sequence[Column]) -> list[Column]:
    """Return the columns that agree closely with a target under a usual name."""
    if len(targets := with_usual_name(free, TARGETS)) != 1 or targets[0].parts:
        return []
    return [
        column
        for column in free
        if column is not targets[0] and column.has_fractions and not column.parts
        if not name_of(column.name).words & (BOUNDS | METRICS)
        if concordance(column.numbers[:, 0], targets[0].numbers[:, 0]) > 0.5
    ]


def _model_columns(head: Head) -> list[Column]:
    return [column for column in head.columns if usual_form(column.name) in ("model", "model_name")]


def _undecided(head: Head, tries: Sequence[Fix]) -> InputError:
    long = [choosing("--model", [c]) for c in _model_columns(head) if len(c.classes) > 1]
    return Fault.UNCLEAR_COLUMN(
        "nothing shows which models to rank.",
        f"{_HOW} The columns are: {listed((column.option for column in head.columns), 30)}.",
        Place(head.file),
        long or tries,
    )
