"""Read every row once, hold it, and put the parts of the diagnosis together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np

from losscli.commands.common import shared
from losscli.commands.common.contrasts import (
    cluster_count,
    interval_notes,
    mean_in_place_of,
    require_direction,
    require_weight,
    with_clustering,
)
from losscli.commands.common.parts import unit_of
from losscli.commands.common.shared import InputKeywords, measures, read_options
from losscli.commands.common.verbs import verb
from losscli.commands.compute.detail import Detail, Totals
from losscli.commands.diagnose import findings
from losscli.commands.diagnose.baseline import diagnosed_loss
from losscli.commands.diagnose.calibration import Calibration, calibration_of
from losscli.commands.diagnose.columns import FeatureCells, FeatureColumn, feature_columns
from losscli.commands.diagnose.concentration import concentration_of
from losscli.commands.diagnose.derived import Outcomes
from losscli.commands.diagnose.intervals import HeldQuantiles
from losscli.commands.diagnose.rereading import (
    job_for_chances,
    job_for_distributions,
    jobs_for_intervals,
    reread,
)
from losscli.commands.diagnose.result import DiagnoseResult
from losscli.commands.diagnose.rows import HeldRows, Piece
from losscli.commands.diagnose.scores import confusion_of, curves_of, usual_scores
from losscli.commands.diagnose.slices import conditions_by_column, weak_slices
from losscli.core import kinds
from losscli.core.errors import Fault, listed
from losscli.core.keywords import TEXT, Keyword, Section, column_names, flag, whole
from losscli.core.notes import Note, Remark
from losscli.losses.base import Loss
from losscli.scoring.job import Job
from losscli.scoring.request import Model, Request
from losscli.scoring.run import Run, execute
from losscli.scoring.scored import Losses, Scored
from losscli.tables.selection import Names, choosing

_WORST_ROWS = 5
_FEATURES = "Search only these columns for weak slices. By default, all the spare ones."


@verb
def diagnose(
    *,
    predictions: shared.Predictions,
    targets: shared.Targets = None,
    loss: Annotated[
        str | Loss | None,
        shared.specs("One loss; see losscli list. By default, as suits the files.", repeats=False),
    ] = None,
    against: Annotated[
        Any, shared.table("OLD", "Search for where this older model was better.")
    ] = None,
    pred_b: Annotated[
        Names | None, shared.columns("OLD's prediction columns, if they differ.")
    ] = None,
    features: Annotated[Names | None, shared.columns(_FEATURES)] = None,
    cluster: shared.Cluster = None,
    full: Annotated[bool, flag("Print all that the findings rest on.", Section.OUTPUT)] = False,
    worst: Annotated[int | None, Keyword(whole(0), "N", "Rows to show.", Section.OUTPUT)] = None,
    scheduler: Annotated[
        str | None, Keyword(TEXT, "ADDRESS", "Refused, as every row is held in one place.")
    ] = None,
    **keywords: InputKeywords,
) -> DiagnoseResult:
    """Say whether the loss is good, what it is made of, and where it is high.

    >>> losscli.diagnose(predictions=[1.5, 2.5, 6.5], targets=[1, 2, 6]).scores["bias"]
    0.5
    """
    if scheduler:
        problem = "diagnose holds every row in one place, unlike --scheduler."
        raise Fault.BAD_OPTION(problem, "Run it without, on some of the shards if need be.")
    options, asked = read_options(keywords, cluster=cluster), measures(loss or (), has_default=True)
    if pred_b and against is None:
        raise Fault.BAD_OPTION("--pred-b names the old model's columns.", "Add --against OLD.")
    if not pred_b and isinstance(against, str) and against == predictions:
        hint = "Give the old model's file or, if this one holds both, its columns with --pred-b."
        raise Fault.BAD_OPTION("--against names the predictions themselves.", hint)
    models = [Model("predictions", predictions)]
    if against is not None:
        models.append(Model("against", against, column_names(pred_b), "--pred-b"))
    job = Job.of(Request(models, targets, asked, options, has_intervals=True))
    _require_one_mean(job)
    again = _Again(job_for_chances(job), job_for_distributions(job), jobs_for_intervals(job))
    columns, skipped = feature_columns(job.plan, column_names(features))
    detail = Detail(_WORST_ROWS if worst is None else int(worst))
    carried = tuple(dict.fromkeys([*job.plan.shown, *(each.column for each in columns)]))
    plan = replace(job.plan, shown=carried)
    run, kept = execute(replace(job, plan=plan), partial(_keep, detail, columns))
    run, kept = _without_varying(run, kept)
    if any(map(_says_positive_is_idle, job.notes)):  # for the loss alone
        del keywords["positive"]
    command = findings.Compute.of(predictions, targets, run.job.measures[0].loss.spec, keywords)
    result = _result(run, kept, again, detail, command, features is not None)
    shown = [column.option for column in job.plan.shown]
    rows = (replace(row, show={name: row.show[name] for name in shown}) for row in result.worst)
    return replace(
        result,
        worst=tuple(rows),
        skipped=(*skipped, *result.skipped),
        is_full=full,
        asks_for_rows=worst is not None,
    )


def _require_one_mean(job: Job) -> None:
    first, *others = job.measures
    if others:
        raise Fault.BAD_OPTION("diagnose takes one loss.", "The usual scores come beside it.")
    require_direction(first.loss)
    instead = mean_in_place_of(first.loss, job.plan.main)
    if instead:
        problem = f"{first.label} is not a mean over rows, so it cannot be taken apart."
        raise Fault.BAD_LOSS(problem, f"Use --loss {instead}. The usual scores come beside it.")


class _Again(NamedTuple):
    """The further passes over the files."""

    chances: Job | None
    distributions: Job | None
    intervals: Sequence[Job]


class _Kept(NamedTuple):
    totals: Totals
    pieces: list[Piece]
    cells: dict[FeatureColumn, list[FeatureCells]]
    old: list[Losses]  # of the model of --against


def _keep(detail: Detail, columns: Sequence[FeatureColumn], scored: Scored) -> _Kept:
    cells = {each: [each.cells(scored.batch.shown[each.column.option])] for each in columns}
    old = [losses.bare() for losses in scored.of(1).values()]
    return _Kept(detail.keep(scored), [Piece.of(scored)], cells, old)


def _without_varying(run: Run, kept: _Kept) -> tuple[Run, _Kept]:
    """Pass over the columns that differ within a sample, as a slice is made of whole samples."""
    cells = {x: own for x, own in kept.cells.items() if x.column.option not in run.varying}
    titles = listed(each.column.title for each in kept.cells if each not in cells)
    if titles:
        note = Remark.UNSEARCHED_COLUMN(f"Did not search what differs within a sample: {titles}.")
        run = replace(run, notes=(*run.notes, note))
    return run, kept._replace(cells=cells)


def _says_positive_is_idle(note: Note) -> bool:
    return note.option == "--positive"


def _is_chosen_by_target(run: Run, held: HeldRows) -> bool:
    """Tell whether a filter on the target chose the rows, so that even a sound model is off."""
    plan, classes = run.job.plan, (*held.inputs.names, *held.inputs.keys)
    targets = plan.main.targets.columns if plan.main.targets else ()
    places = {(column.file, column.position) for column in targets}
    filtered = (each.column for sieve in plan.matching.sieves for each in sieve.conditions)
    if run.filtered and any((column.file, column.position) in places for column in filtered):
        return True
    ignored = plan.options.ignore_label  # one that is no class chooses no rows
    return any(held.has_numbers or plan.main.class_of(label) in classes for label in ignored)


def _held_rows(run: Run, kept: _Kept, chances: Job | None, notes: list[Note]) -> HeldRows:
    """Join the rows, and note what cannot be tested on them."""
    held = HeldRows.of(run.job.measures[0].loss, run.job.plan.main, kept.pieces)
    if _is_chosen_by_target(run, held):
        held = replace(held, is_chosen_by_target=True)
        message = "Rows were chosen by their target, so skill and calibration were not tested."
        notes.append(Remark.CHOSEN_BY_TARGET(message))
    if not held.has_inputs:
        message = "A row here is not one prediction, so skill and calibration were not tested."
        notes.append(Remark.LOSSES_ONLY(message))
        return held
    as_chances = reread(chances, notes) if chances else None
    return replace(held, chances=as_chances.inputs) if as_chances else held


def _quantiles(
    held: HeldRows, jobs: Sequence[Job], command: findings.Compute, notes: list[Note]
) -> list[tuple[HeldQuantiles, findings.Compute]]:
    """Return each set of the model's quantiles, with the command that reads that set."""
    found = [(HeldQuantiles.of(held), command)] if held.has_numbers and held.has_inputs else []
    for job in jobs:
        rows = reread(job, notes)
        if rows is None:
            continue
        own = command
        if not _reads_alike(rows, held):
            others = command.options.without(["--pred", "--from", "--levels"])
            own = replace(
                command, options=others + choosing("--pred", rows.task.predictions.columns)
            )
        found.append((HeldQuantiles.of(rows), own))
    return found


def _reads_alike(first: HeldRows, second: HeldRows) -> bool:
    return first.task.predictions.positions == second.task.predictions.positions


@np.errstate(all="ignore")
def _result(
    run: Run,
    kept: _Kept,
    again: _Again,
    detail: Detail,
    command: findings.Compute,
    has_features: bool,
) -> DiagnoseResult:
    computed = detail.result(run, kept.totals)
    [value] = computed.losses
    # Skill is judged below, on all the rows.
    notes = [note for note in computed.notes if note.code != Remark.NO_SKILL.value]
    held = _held_rows(run, kept, again.chances, notes)
    quantiles = _quantiles(held, again.intervals, command, notes)
    require_weight(run)
    notes += interval_notes(run, {value.label: [held.estimate]})
    hits = [x for each, _ in quantiles for x in each.hits().values() if len(x) == run.rows]
    columns, skipped = conditions_by_column(Outcomes(held, hits), kept.cells, has_features, notes)
    old = Losses.joined(kept.old) if kept.old else None
    slices = weak_slices(held, list(columns.values()), old)
    loss = diagnosed_loss(held, value)
    concentration = concentration_of(held)
    whole = reread(again.distributions, notes) if again.distributions else None
    scores = usual_scores(whole or held)
    for each, _ in quantiles:
        scores |= each.coverages()
    calibration, broken = Calibration(), []
    if not held.is_chosen_by_target:
        # The chart is of the quantiles, unless the loss is on a point forecast.
        charted = quantiles[:1] if held.loss.kind == kinds.NUMBERS else quantiles
        promises = next(filter(None, (each.promises for each, _ in charted)), None)
        calibration = calibration_of(held, loss, promises)
        broken = [finding for each, own in reversed(quantiles) for finding in each.findings(own)]
    if scores.get("f1") is not None and len(held.inputs.names) == 2:  # f1 is the positive class's
        notes = [note for note in notes if not _says_positive_is_idle(note)]
    unit = unit_of(run.read)
    found = [
        *findings.no_skill(held, loss, command),
        *broken[:1],
        *findings.miscalibrated(held, loss, calibration, command),
        *findings.outliers(held, concentration, command, unit),
    ]
    if old is None:
        found += findings.weak_slice(loss, slices or (), command, unit)
    found.sort(key=lambda finding: -finding.share)
    if old is not None:
        found[:0] = findings.regressed_slice(loss, slices or (), command, unit)
    untested = {
        "skill": loss.beats_constant is None,
        "calibration": held.is_chosen_by_target or not held.has_inputs,
        "weak slices": slices is None and bool(columns),
    }
    return DiagnoseResult(
        rows=run.rows,
        dropped=run.dropped,
        filtered=run.filtered,
        samples=run.samples,
        clusters=cluster_count([held.estimate]),
        read=with_clustering(run.read, [held.estimate]),
        findings=tuple(found),
        untested=tuple(name for name, is_so in untested.items() if is_so),
        loss=loss,
        scores=scores,
        confusion=confusion_of(held),
        split=calibration.split,
        reliability=calibration.reliability,
        temperature=calibration.temperature,
        chance_ece=calibration.chance_ece,
        worst_share=concentration.share if concentration else None,
        worst=value.worst,
        features=() if slices is None else tuple(columns),
        skipped=tuple(skipped),
        slices=slices,
        groups=value.groups,
        concentration=concentration,
        axes=calibration.axes(held.has_numbers),
        figure=value.per_sample,
        title=value.title,
        is_miscalibrated=calibration.is_off,
        curves=curves_of(held),
        old_value=None if old is None else held.value(np.ones(len(old.rows), bool), old),
        notes=tuple(dict.fromkeys(notes)),
    )
