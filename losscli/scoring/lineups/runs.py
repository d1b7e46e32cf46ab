"""The models to rank, and their runs: as files, or as the rows of a long table."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from losscli.core.errors import Fault, quoted
from losscli.core.names import usual_form
from losscli.core.notes import Doubt, Note
from losscli.core.records import record
from losscli.roles.opening import open_tables
from losscli.rows.filters import condition_of
from losscli.rows.groupings import Grouping, Key
from losscli.scoring.request import Model
from losscli.tables.block import SEPARATOR
from losscli.tables.filtered import Filtered, Sieve
from losscli.tables.folders import matches
from losscli.tables.head import Head
from losscli.tables.long import split_by
from losscli.tables.stream import COMPRESSIONS
from losscli.tables.table import Table
from losscli.tasks.options import Options

MAX_MODELS = 200  # counting each run
HOW_TO_NAME = (
    "Give a file for each, name their columns with --pred COLS or --pred NAME=COLS, or their rows "
    "with --model COLUMN."
)
_RUNS = frozenset({"random_seed", "run", "run_id", "seed"})


@record
class Lineup:
    """The models to rank, with their files open. Each run is a model of its own here."""

    models: list[Model]
    tables: list[Table]  # the models', and then any of the targets
    notes: list[Note]
    options: Options  # that are left to apply

    @property
    def runs(self) -> dict[str, list[int]]:
        """The positions of each ranked model's runs, by its name."""
        found: dict[str, list[int]] = {}
        for position, model in enumerate(self.models):
            found.setdefault(model.run_of or model.name, []).append(position)
        return found


def of_files(models: Sequence[Model], targets: Any, options: Options) -> Lineup:
    """Open the file of each model."""
    require_count(len(models))
    inputs = {f"model {model.name}": model.source for model in models}
    return Lineup(list(models), *opened(inputs, targets, options), options)


def of_rows(
    source: Any, model: str, runs: str | None, targets: Any, options: Options, has_draws: bool
) -> Lineup:
    """Split a long table by its models and their runs. A --where on those chooses some.

    Where it `has_draws`, a column such as `seed` numbers the answers to a question, and no runs.
    """
    [table, *others], notes = opened({"models": source}, targets, options)
    table = table.with_keys(table.later_keys())
    naming = Grouping.of(model, [table.head], "--model")
    run_parts = () if has_draws and not runs else _run_parts(table.head, runs, naming)
    both = Grouping(model, (*naming.parts, *run_parts))
    if both.unresolved or any(part.column.parts or part.column.shape for part in both.parts):
        raise Fault.BAD_OPTION("--model and --runs need one value a row, and no bins at quantiles.")
    heads, columns = [each.head for each in (table, *others)], [x.column for x in both.parts]
    own = [c for c in (condition_of(text, heads) for text in options.where) if c.column in columns]
    if own:
        table = Filtered(table, Sieve(own))
        left = tuple(text for text in options.where if text not in [each.text for each in own])
        options = replace(options, where=left)
        parts = (replace(x, column=table.head.columns[x.column.position]) for x in both.parts)
        both = replace(both, parts=tuple(parts))
    fields = [part.field for part in both.parts]
    tables = split_by(table, fields, lambda block: both.keys(block, lambda _, x: x), MAX_MODELS)
    require_count(len(tables))
    names = [" + ".join(key.split(SEPARATOR)[: len(naming.parts)]) for key in tables]
    counts = Counter(names)
    models = [
        Model(both.shown(key) if counts[name] > 1 else name, source, run_of=name)
        for key, name in zip(tables, names, strict=True)
    ]
    return Lineup(models, [*tables.values(), *others], notes, options)


def _run_parts(head: Head, runs: str | None, naming: Grouping) -> tuple[Key, ...]:
    """Return what tells a model's runs apart: --runs, or else any column such as `seed`."""
    if runs:
        return Grouping.of(runs, [head], "--runs").parts
    named = {part.column for part in naming.parts}
    found = (c for c in (*head.data, *head.folders) if usual_form(c.name) in _RUNS and c.present)
    return tuple(Key(column) for column in found if column not in named)


def opened(
    sources: dict[str, Any], targets: Any, options: Options
) -> tuple[list[Table], list[Note]]:
    """Open the models' files and any of the targets, each of which must have rows."""
    has_targets = targets is not None
    tables, notes = open_tables(
        sources | ({"targets": targets} if has_targets else {}), options, has_targets
    )
    for table in tables:
        table.head.require_rows()
    return tables, notes


def require_count(count: int) -> None:
    """Refuse too few models, or too many."""
    if count > MAX_MODELS:
        raise Fault.OVER_LIMIT(f"there are more models than the limit of {MAX_MODELS}.")
    if count < 2:
        raise Fault.BAD_OPTION("rank needs at least two models.", HOW_TO_NAME)


def at_paths(given: Sequence[str], targets: Any, notes: list[Note]) -> list[Model]:
    """Return a model for each path and each match of a glob, and a run for each of NAME=GLOB."""
    found = [pair for each in given for pair in _paths_in(each)]
    if isinstance(targets, str | os.PathLike) and len(found) > 1:
        for name, path in [x for x in found if os.path.realpath(x[1]) == os.path.realpath(targets)]:
            found.remove((name, path))
            notes.append(Doubt.NOT_A_MODEL(f"{path} holds the targets, so it is not ranked."))
    paths = [path for _, path in found]
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise Fault.BAD_OPTION("the same model is given twice.")
    typed, models = {name for name, _ in found}, []
    for own, (name, path) in zip(_names_of(paths), found, strict=True):
        if name is None and own in typed:
            problem = f"two models are called {quoted(own)}."
            raise Fault.BAD_OPTION(problem, "Write another name before the =.")
        runs = _runs_in(path) if len(found) > 1 else [path]
        for run in runs:
            label = own if len(runs) == 1 else f"{own}/{Path(run).name}"
            models.append(Model(label, run, run_of=name or own))
    return models


def _paths_in(text: str) -> list[tuple[str | None, str]]:
    """Return the paths that an argument stands for, each with any name that it gives them."""
    paths = [text] if Path(text).exists() else matches(text)
    name, _, pattern = text.partition("=")
    if paths or not (name and pattern):
        return [(None, path) for path in paths or [text]]
    runs = [pattern] if Path(pattern).exists() else matches(pattern)
    return [(name, path) for path in runs] or [(None, text)]


def _runs_in(path: str) -> list[str]:
    """Return the folders of a model's runs, such as `seed=1`, or else the path itself."""
    folders = sorted(Path(path).glob("*=*")) if Path(path).is_dir() else []
    keys = {usual_form(folder.name.partition("=")[0]) for folder in folders}
    return list(map(str, folders)) if len(folders) > 1 and keys <= _RUNS else [path]


def _names_of(paths: Sequence[str]) -> list[str]:
    """Name each file by the part of its path that differs."""
    for spell in (_without_suffix, Path):
        parts = [spell(path).parts for path in paths]
        start, end = _shared_length(parts), _shared_length([each[::-1] for each in parts])
        names = [str(Path(*(each[start : len(each) - end] or each[-1:]))) for each in parts]
        if len(set(names)) == len(names):
            return names
    return list(paths)


def _shared_length(paths: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def _without_suffix(given: str) -> Path:
    path = Path(given)
    if not path.is_file():
        return path
    path = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    return path.with_suffix("") if path.suffix[1:].isalpha() else path
