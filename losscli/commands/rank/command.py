"""Find the models, and have them ranked."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from losscli.commands.common import shared
from losscli.commands.common.contrasts import require_direction
from losscli.commands.common.shared import InputKeywords, measures, per_sample_sink, read_options
from losscli.commands.common.verbs import verb
from losscli.commands.rank.ranking import Ranking
from losscli.commands.rank.result import RankResult
from losscli.core import kinds
from losscli.core.errors import Fault, InputError
from losscli.core.keywords import DATA, NAME, REPEATED, Keyword, Section, column_names, several
from losscli.core.notes import Note
from losscli.core.system import shell_quoted
from losscli.losses.measure import Measure
from losscli.scoring.job import Job
from losscli.scoring.lineups.models import of_columns
from losscli.scoring.lineups.runs import Lineup, at_paths, of_files, of_rows, require_count
from losscli.scoring.request import Model, Request
from losscli.scoring.run import execute
from losscli.tables.selection import Names
from losscli.tasks.options import Options

_MODELS = replace(DATA, description="paths, a dict of name: data, or one table", repeats=True)
_MODELS_HELP = "A file a model, NAME=GLOB for a model's runs, or one file with all."
_COLUMNS = replace(
    REPEATED,
    description="names, or a dict of name: columns",
    has_type=lambda value: isinstance(value, Mapping) or REPEATED.has_type(value),
)


@verb
def rank(
    *,
    models: Annotated[Any, Keyword(_MODELS, "PREDS", _MODELS_HELP, is_input=True)],
    targets: Annotated[Any, shared.table("FILE", "The targets, unless PREDS hold them.")] = None,
    loss: shared.DefaultSpecs = (),
    pred: Annotated[
        str | Sequence[str] | Mapping[str, Names],
        Keyword(
            _COLUMNS,
            "[NAME=]COLS",
            "In one file, a column a model; with NAME=, one model's.",
            Section.COLUMNS,
        ),
    ] = (),
    model: Annotated[
        str | None, Keyword(NAME, "COL", "Each row's model, as for --by.", Section.COLUMNS)
    ] = None,
    runs: Annotated[
        str | None,
        Keyword(NAME, "COL", "Each row's run; by default, seed or run.", Section.COLUMNS),
    ] = None,
    cluster: shared.Cluster = None,
    per_sample: shared.PerSample = None,
    scheduler: shared.Scheduler = None,
    **keywords: InputKeywords,
) -> RankResult:
    """Order models by the first loss, and test each against the leader on the same rows.

    >>> result = losscli.rank(models={"a": [2, 4], "b": [1, 3]}, targets=[1, 2], loss="mae")
    >>> [each.name for each in result.models]
    ['b', 'a']
    """
    options = read_options(
        keywords, cluster=cluster, drops_absent=bool(keywords.get("drop_missing"))
    )
    asked = measures(loss, has_default=True)
    for measure in asked[:1]:
        require_direction(measure.loss)
    if model and scheduler:
        problem = "--model holds a long table in one place, unlike --scheduler."
        raise Fault.BAD_OPTION(problem, "Give each model a folder, or a column.")
    if runs and not model:
        problem = "--runs tells apart the runs of the models that --model names."
        hint = f"For files, write NAME=GLOB, as in {shell_quoted('base=runs/base_*.csv')}."
        raise Fault.BAD_OPTION(problem, hint)
    found = _lineup(models, targets, pred, model, runs, options, asked)
    require_count(len(found.runs))
    suffixes = [f"_{each.name}" for each in found.models]
    request = Request(
        found.models,
        targets,
        asked,
        found.options,
        scheduler,
        has_intervals=True,
        suffixes=suffixes,
    )
    job = Job.on(request, found.tables, found.notes)
    with per_sample_sink(per_sample) as sink:
        ranking = Ranking.of(job, found.runs)
        try:
            kept = execute(job, ranking.keep, sink)
        except InputError as error:
            if (
                error.code == Fault.UNPAIRED.value
                and job.plan.matching.join
                and not options.drop_missing
            ):
                error.hint += (
                    " To leave out for all the rows that a model lacks, add --drop-missing."
                )
            raise
        return ranking.result(*kept)


def _lineup(
    models: Any,
    targets: Any,
    pred: Any,
    model: str | None,
    runs: str | None,
    options: Options,
    asked_measures: Sequence[Measure],
) -> Lineup:
    """Find the models. Where each has rows of its own, --pred names the same columns in all."""
    notes: list[Note] = []
    files = [Model("", models)]
    paths = [models] if isinstance(models, str | os.PathLike) else models
    has_columns = bool(pred or model) or targets is None
    if isinstance(paths, list | tuple) and all(isinstance(p, str | os.PathLike) for p in paths):
        files = at_paths(list(map(os.fspath, paths)), targets, notes)
    elif isinstance(models, Mapping) and not _is_table(models, has_columns):
        files = [Model(str(name), source) for name, source in models.items()]
    if len(files) == 1 and not model:
        asked = pred if isinstance(pred, Mapping) else list(map(str, several(pred)))
        found = of_columns(files[0].source, asked, targets, options, asked_measures)
    elif isinstance(pred, Mapping) or (model and len(files) != 1):
        raise Fault.BAD_OPTION("--model and --pred NAME=COLS tell apart the models of one file.")
    else:
        names = several(pred)
        columns = column_names(names[0] if len(names) == 1 else names)
        options = replace(options, pred=columns or None)
        if model:
            has_grades = any(each.loss.kind == kinds.GRADES for each in asked_measures)
            has_draws = has_grades and bool(options.per)
            found = of_rows(files[0].source, model, runs, targets, options, has_draws)
        else:
            found = of_files(files, targets, options)
    return replace(found, notes=[*notes, *found.notes])


def _is_table(data: Mapping[Any, Any], has_columns: bool) -> bool:
    """Tell a dict of columns from a dict of models, whose values may be tables themselves."""
    tables = (str, os.PathLike, Mapping)
    return has_columns and not any(
        isinstance(value, tables) or hasattr(value, "columns") for value in data.values()
    )
