"""Find the models, score them in one pass, and test each against the leader."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import comb, isfinite
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from losscli.commands import shared
from losscli.commands.compute import LossResult, loss_result
from losscli.commands.contrasts import (
    ROUNDING,
    Contrast,
    cluster_count,
    contrasts_of,
    interval_notes,
    mean_in_place_of,
    require_direction,
    require_weight,
)
from losscli.commands.parts import hidden_groups
from losscli.commands.rank.result import Constant, RankedGroup, RankedLoss, RankedModel, RankResult
from losscli.commands.shared import InputKeywords, measures, per_sample_sink, read_options
from losscli.commands.verbs import verb
from losscli.core.errors import Fault, InputError
from losscli.core.keywords import (
    DATA,
    NAME,
    REPEATED,
    Keyword,
    Section,
    column_names,
    several,
)
from losscli.core.notes import Note, Remark, idle_option
from losscli.losses.measure import Measure
from losscli.output.report import optional
from losscli.scoring import models as lineups
from losscli.scoring.accumulators import UNGROUPED, Grouped, Pooled, Value, figures_of, values_of
from losscli.scoring.constant import Targets, best_constant, has_constant, skill
from losscli.scoring.differences import Differences
from losscli.scoring.job import Job
from losscli.scoring.plan import LossKey
from losscli.scoring.request import Request
from losscli.scoring.run import Run, execute
from losscli.scoring.scored import Scored
from losscli.tables.selection import Names
from losscli.tasks.options import Options

_MOST_CLASSES = 5000
_MODELS = replace(DATA, description="paths, a dict of name: data, or one table", repeats=True)
_COLUMNS = replace(
    REPEATED,
    description="names, or a dict of name: columns",
    has_type=lambda value: isinstance(value, Mapping) or REPEATED.has_type(value),
)


@verb
def rank(
    *,
    models: Annotated[
        Any, Keyword(_MODELS, "PREDS", "A file a model, or one with all.", is_input=True)
    ],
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
        str | None, Keyword(NAME, "COL", "The column with each row's model.", Section.COLUMNS)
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
    found = _lineup(models, targets, pred, model, options, asked)
    suffixes = [f"_{each.name}" for each in found.models]
    request = Request(found.models, targets, asked, found.options, scheduler, suffixes=suffixes)
    job = Job.on(request, found.tables, found.notes)
    with per_sample_sink(per_sample) as sink:
        is_tested = not mean_in_place_of(job.measures[0].loss, job.plan.tasks[0, 0])
        # A vocabulary is too wide to score a constant on, and tokens come without their classes.
        has_constants = bool(job.plan.main.targets) and len(job.plan.main.names) <= _MOST_CLASSES
        with_constant = {
            job.plan.first_use[0, number]
            for number, measure in enumerate(job.measures)
            if has_constants and has_constant(measure.loss)
        }
        try:
            kept = execute(job, partial(_keep, len(found.models), is_tested, with_constant), sink)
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
        return _result(*kept)


def _lineup(
    models: Any,
    targets: Any,
    pred: Any,
    model: str | None,
    options: Options,
    asked_measures: Sequence[Measure],
) -> lineups.Lineup:
    """Find the models. Where each has rows of its own, --pred names the same columns in all."""
    notes: list[Note] = []
    sources = {"": models}
    paths = [models] if isinstance(models, str | os.PathLike) else models
    if isinstance(paths, list | tuple) and all(isinstance(p, str | os.PathLike) for p in paths):
        sources = lineups.paths_of(list(map(os.fspath, paths)), targets, notes)
    elif isinstance(models, Mapping) and not _is_table(
        models, bool(pred or model) or targets is None
    ):
        sources = {str(name): source for name, source in models.items()}
    if len(sources) == 1 and not model:
        [source] = sources.values()
        asked = pred if isinstance(pred, Mapping) else list(map(str, several(pred)))
        found = lineups.of_columns(source, asked, targets, options, asked_measures)
    elif isinstance(pred, Mapping) or (model and len(sources) != 1):
        raise Fault.BAD_OPTION("--model and --pred NAME=COLS tell apart the models of one file.")
    else:
        names = several(pred)
        options = replace(
            options, pred=column_names(names[0] if len(names) == 1 else names) or None
        )
        if model:
            [source] = sources.values()
            found = lineups.of_rows(source, model, targets, options)
        else:
            found = lineups.of_files(sources, targets, options)
    return replace(found, notes=[*notes, *found.notes])


def _is_table(data: Mapping[Any, Any], has_columns: bool) -> bool:
    """Tell a dict of columns from a dict of models, whose values may be tables themselves."""
    tables = (str, os.PathLike, Mapping)
    return has_columns and not any(
        isinstance(value, tables) or hasattr(value, "columns") for value in data.values()
    )


_Values: TypeAlias = tuple[Value | Pooled, ...]  # under each measure


class _Kept(NamedTuple):
    values: tuple[Grouped[tuple[_Values, ...]], ...]  # of each model: in all, then by each --by
    differences: Differences | None
    targets: dict[LossKey, Targets]  # of each distinct task that needs a constant


def _keep(
    models: int, is_tested: bool, with_constant: Collection[LossKey], scored: Scored
) -> _Kept:
    batch = scored.batch
    return _Kept(
        Grouped.each(batch, lambda g: tuple(values_of(scored, i, g) for i in range(models))),
        Differences.of([scored.losses[i, 0] for i in range(models)], UNGROUPED)
        if is_tested
        else None,
        {key: Targets.within(batch, key) for key in with_constant},
    )


@np.errstate(all="ignore")
def _result(run: Run, kept: _Kept) -> RankResult:
    job, first = run.job, run.job.measures[0]
    names = [model.name for model in job.request.models]
    # A model that is no better than a constant is flagged below, on all the rows.
    notes = [note for note in run.notes if note.code != Remark.NO_SKILL.value]
    notes += hidden_groups(job.plan, kept.values[1:])
    losses = [_losses(run, kept, model, notes) for model in range(len(names))]
    order = _best_first([first.sign * own[0].value for own in losses])
    constants = {each.label: _constant(job, kept, i) for i, each in enumerate(job.measures)}
    constant, contrasts = constants[first.label], _contrasts(kept, order, first.sign)
    ranked = []
    for place, model in enumerate(order, 1):
        value, contrast = losses[model][0].value, contrasts.get(model)
        own = {loss.label: loss.value for loss in losses[model]}
        gap = 0.0 if place == 1 else optional(value - losses[order[0]][0].value)
        verdict = "best" if place == 1 else "unclear"
        verdict = "worse" if contrast and contrast.verdict == "worse" else verdict
        ranked.append(
            RankedModel(
                name=names[model],
                rank=place,
                value=value,
                values=own,
                difference=contrast.difference if contrast else gap,
                interval=contrast.interval if contrast else None,
                p=contrast.p if contrast else None,
                verdict=verdict if kept.differences else None,
                skill=skill(first.loss, value, constant),
                beats_constant=None if constant is None else _beats(value, constant, first.sign),
            )
        )
    if kept.differences:
        notes += interval_notes(run, kept.differences, ())
    elif job.plan.cluster:
        notes.append(idle_option("--cluster", f"{first.label} has no interval"))
    return RankResult(
        rows=run.rows,
        dropped=run.dropped,
        filtered=run.filtered,
        positions=run.positions,
        clusters=cluster_count(kept.differences),
        read=run.read,
        losses=tuple(map(RankedLoss.of, losses[0])),
        models=tuple(ranked),
        constant=Constant(constant, constants),
        groups=tuple(_groups(run, kept, names, order)),
        notes=tuple(dict.fromkeys(notes)),
    )


def _constant(job: Job, kept: _Kept, number: int) -> float | None:
    """Return the value of the best constant under one measure, if that is known."""
    targets = kept.targets.get(job.plan.first_use[0, number])
    best = best_constant(job.measures[number].loss, *targets.finish()) if targets else None
    return best.value if best else None


def _losses(run: Run, kept: _Kept, model: int, notes: list[Note]) -> list[LossResult]:
    whole = [Grouped(None, kept.values[0].rows, kept.values[0].kept[model])]
    return [loss_result(run, whole, model, i, notes) for i in range(len(run.job.measures))]


def _best_first(badness: Sequence[float]) -> list[int]:
    """Values that differ only by rounding tie, and of those the first given wins."""
    least = min(badness)
    tied = least + ROUNDING * abs(least) if isfinite(least) else least
    return sorted(range(len(badness)), key=lambda model: max(badness[model], tied))


def _beats(value: float, constant: float, sign: int) -> bool:
    return sign * (constant - value) > ROUNDING * abs(constant)


def _contrasts(kept: _Kept, order: Sequence[int], sign: int) -> dict[int, Contrast]:
    """The leader was picked on these same rows, so every pair counts as a comparison."""
    if kept.differences is None:
        return {}
    require_weight(kept.differences)
    leader, *others = order
    values = [own[0] for own in kept.values[0].kept if isinstance(own[0], Value)]
    tests = {i: kept.differences.test(leader, i, comb(len(order), 2)) for i in others}
    return {i: contrasts_of(values[leader], values[i], test, sign)[0] for i, test in tests.items()}


def _groups(
    run: Run, kept: _Kept, names: Sequence[str], order: Sequence[int]
) -> Iterator[RankedGroup]:
    """Groups come by their best value, worst first."""
    plan, first = run.job.plan, run.job.measures[0]
    outputs = plan.tasks[0, 0].names
    for grouping, grouped in zip(plan.groups, kept.values[1:], strict=True):
        values = np.array([figures_of(own[0], outputs).values for own in grouped.kept])
        badness = first.sign * values
        for i, key, rows in grouped.arranged(grouping, badness.min(axis=0), plan.options):
            own = {names[model]: optional(values[model, i]) for model in order}
            best = None if None in own.values() else names[_best_first(badness[:, i].tolist())[0]]
            yield RankedGroup(grouping.option, key, rows, best, own)
