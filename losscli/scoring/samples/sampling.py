"""`--per`: the step that makes samples of the scored rows, before a command's `keep`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, Place, counted, listed
from losscli.core.inputs import Floats, Inputs, Integers, Mask
from losscli.core.notes import Note, Remark
from losscli.losses.measure import Measure
from losscli.losses.numbers.numeric import is_automatic
from losscli.losses.sample_loss import SampleLoss
from losscli.scoring.batch import Batch
from losscli.scoring.job import Job
from losscli.scoring.plan import LossKey, Plan
from losscli.scoring.request import files_of
from losscli.scoring.run import Run
from losscli.scoring.samples.members import Members, Piece
from losscli.scoring.scored import Losses, Scored
from losscli.tables.block import SEPARATOR, Block, Field
from losscli.tables.selection import named
from losscli.tasks.base import PlainRows

_FLOAT32_BITS = 24  # a fingerprint rounds its numbers to as many


class _Part(NamedTuple):
    """Some models whose rows were read together."""

    run: Run
    members: Members


def sampled(
    job: Job, execute: Callable[[Job, Callable[[Scored], list[Piece]]], tuple[Run, list[Piece]]]
) -> tuple[Run, Scored]:
    """Score the rows with `execute`, and return their samples as one batch."""
    runs = [execute(each, lambda scored: [Piece.of(scored)]) for each in _jobs_of_rows(job)]
    parts = [_Part(run, Members(run.job.plan, pieces)) for run, pieces in runs]
    first, members = parts[0]
    measures = first.job.measures
    places = [_places_in(part.members, members, job.plan) for part in parts]
    is_shared = np.all([own >= 0 for own in places], axis=0)
    figures: dict[LossKey, Floats] = {}
    for part, own in zip(parts, places, strict=True):
        earlier = len(figures) // len(measures)
        for model, number in part.run.job.plan.tasks:
            values = part.members.figures((model, number), measures[number])
            figures[earlier + model, number] = values[own]
    has_score = _have_scores(figures, measures, members)
    kept = np.flatnonzero(is_shared & has_score)
    plan = replace(job.plan, groups=first.job.plan.groups)
    batch = _batch(plan, members, kept)
    weight = len(kept) if batch.weights is None else float(batch.weights.sum())
    if not weight:
        lacking = listed(_lacking(measures)) or "a weight, and rows of every model"
        problem = f"no sample is left to score, as none has {lacking}."
        raise Fault.NO_ROWS(problem, "", Place(plan.heads[0].file))
    losses = {
        key: Losses.of(measures[key[1]].loss, values[kept], batch.weights).as_graded()
        for key, values in figures.items()
    }
    rows = int(members.sizes[kept].sum())
    # Rows of other models in the samples that the first one lacks.
    unpredicted = max(
        int(part.members.sizes.sum() - part.members.sizes[own[own >= 0]].sum())
        for part, own in zip(parts, places, strict=True)
    )
    notes = [*job.notes, *(note for part in parts for note in part.run.notes)]
    notes += _remarks(plan, parts, len(kept), is_shared & ~has_score)
    run = replace(
        first,
        job=replace(job, plan=plan, measures=measures),
        rows=rows,
        samples=len(kept),
        varying=members.varying,
        dropped=first.dropped + first.rows - rows,
        weight=weight,
        notes=tuple(dict.fromkeys(notes)),
    )
    return _with_later_files(run, parts, unpredicted), Scored(batch, losses, measures)


def _jobs_of_rows(job: Job) -> Iterator[Job]:
    """Yield the job of the rows or, where the models' rows need not pair, one for each file."""
    assert job.of_rows is not None
    plan, request = replace(job.of_rows.plan, shown=job.plan.shown), job.request
    if not _stand_alone(plan):
        yield replace(job.of_rows, plan=plan, notes=())
        return
    targets = plan.main.targets.columns if plan.main.targets else ()
    shown = tuple(column.option for column in plan.shown)
    options = replace(request.options, subset=False, show=shown)
    for file, table in enumerate(job.tables):
        every = zip(request.models, files_of(request.models), strict=True)
        models = [model for model, own in every if own == file]
        own_request = replace(
            request,
            models=models,
            measures=job.measures,
            options=options,
            has_intervals=request.has_intervals and not file,
        )
        yield replace(Job.on_rows(own_request, [table], ()), notes=())
        # The first file alone has a say in how its samples are weighed, grouped and shown.
        options = replace(options, weight=None, class_weight=None, by=(), cluster=None, show=None)
        options = replace(options, target=tuple(column.option for column in targets) or None)


def _stand_alone(plan: Plan) -> bool:
    """Tell whether each model's file has all that its samples need, so that its rows may differ."""
    assert plan.per is not None
    files = files_of(plan.models)[-1] + 1
    if files == 1 or len(plan.heads) > files or plan.has_positions or plan.history:
        return False
    if any(is_automatic(measure.loss) for measure in plan.measures):
        return False
    targets = {task.targets for task in plan.tasks.values()}
    shared = [part.column for part in plan.per.parts]
    shared += [condition.column for condition in plan.matching.conditions]
    shared += [column for each in targets if each for column in each.columns]
    firsts = [*plan.shown, *filter(None, [plan.weight])]
    firsts += [part.column for grouping in plan.groupings for part in grouping.parts]
    return (
        all(named(head.columns, column.name) for head in plan.heads for column in shared)
        and all(column in plan.heads[0].columns for column in firsts)
        and not any(
            named(task.predictions.columns, column.name)
            for task in plan.tasks.values()
            for column in shared
        )
    )


def _places_in(other: Members, first: Members, plan: Plan) -> Integers:
    """Return where another model has each of the first one's samples, or -1 if it may lack one."""
    if other is first:
        return np.arange(len(first.keys))

    def find(wanted: Members, among: Members) -> Integers:
        found = pc.index_in(wanted.keys, value_set=among.keys).cast("float64")
        places = np.nan_to_num(arrays.filled(found), nan=-1).astype(np.intp)
        if (places < 0).any() and not plan.options.drop_missing:
            problem = f"is not in {among.plan.heads[0].file}."
            hint = "Score the models on the same samples, or leave such out with --drop-missing."
            raise wanted.refusal(arrays.first(places < 0), problem, hint)
        return places

    places = find(first, other)
    find(other, first)
    differs = (places >= 0) & (other.truth[places] != first.truth)
    if differs.any():
        problem = f"has other targets, or other rows, in {other.plan.heads[0].file}."
        raise first.refusal(arrays.first(differs), problem, "Score the models on the same rows.")
    return places


def _have_scores(
    figures: Mapping[LossKey, Floats], measures: Sequence[Measure], members: Members
) -> Mask:
    """Tell which samples have a score. One measure must not take samples away from another."""
    lacks = np.isnan([figures[0, number][:, 0] for number in range(len(measures))])
    is_mixed = np.asarray(lacks.any(axis=0) & ~lacks.all(axis=0))
    if is_mixed.any():
        problem = f"lacks {listed(_lacking(measures))}, which only some of these losses need."
        raise members.refusal(arrays.first(is_mixed), problem, "Score them one at a time.")
    return np.asarray(~lacks.any(axis=0))


def _lacking(measures: Sequence[Measure]) -> set[str]:
    """Return what a sample must have under these measures."""
    return {each.loss.lacking for each in measures if isinstance(each.loss, SampleLoss)} - {""}


def _batch(plan: Plan, members: Members, kept: Integers) -> Batch:
    """Make a batch with a row for each of these samples."""
    keys, weights = arrays.take(members.keys, kept), members.weights()
    parts = pc.split_pattern(keys, SEPARATOR)
    cells = {
        Field.text(column): pc.list_element(parts, arrays.from_numpy(np.array([number]))[0])
        for number, column in enumerate(plan.matching.shown_id)
    }
    block = Block(len(kept), cells, {})
    # A hash stands in for a sample's targets, so that a baseline can tell other ones.
    truth = (members.truth[kept] % np.uint64(1 << _FLOAT32_BITS)).astype(float)
    inputs = Inputs(np.empty((len(kept), 0)), truth, ())
    return Batch(
        members.first_rows()[kept],
        {key: PlainRows(task, block, inputs) for key, task in plan.tasks.items()},
        ids=pc.replace_substring(keys, SEPARATOR, ","),
        weights=None if weights is None else weights[kept],
        groups=[arrays.take(texts, kept) for texts in members.groups()],
        shown={name: arrays.take(texts, kept) for name, texts in members.shown()},
        links=members.links().take(kept),
    )


def _remarks(plan: Plan, parts: Sequence[_Part], kept: int, is_unscored: Mask) -> Iterator[Note]:
    unscored = int(is_unscored.sum())
    if unscored:
        lacking = listed(_lacking(plan.measures))
        yield Remark.NO_SCORE(f"Left out {counted(unscored, 'sample')} without {lacking}.")
    every = len(pa.concat_arrays([part.members.keys for part in parts]).unique())
    if every > kept + unscored:
        absent = counted(every - kept - unscored, "sample")
        yield Remark.DROPPED_ABSENT(f"Dropped {absent} that a model lacks.")


def _with_later_files(run: Run, parts: Sequence[_Part], unpredicted: int) -> Run:
    """Complete the first file's run with how the others were read, and what they alone have."""
    if len(parts) == 1:
        return run
    ids = tuple(column.option for column in run.job.plan.matching.shown_id)
    predictions = tuple(each for part in parts for each in part.run.read.predictions)
    read = replace(run.read, predictions=predictions, pairing="id", id=ids)
    dropped_alone = parts[0].run.dropped - min(part.run.dropped for part in parts)
    return replace(run, read=read, unpredicted=max(unpredicted, dropped_alone))
