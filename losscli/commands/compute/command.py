"""Score the predictions, in all or row by row."""

from dataclasses import replace
from itertools import starmap
from typing import TYPE_CHECKING, Annotated

import pyarrow as pa

from losscli.commands.common import shared
from losscli.commands.common.shared import InputKeywords, measures, per_sample_sink, read_options
from losscli.commands.common.verbs import stated_options, verb
from losscli.commands.compute.detail import Detail
from losscli.commands.compute.result import ComputeResult, LossResult
from losscli.core.errors import Fault
from losscli.core.keywords import (
    Section,
    flag,
)
from losscli.core.notes import refuse_doubts
from losscli.output.demand import wants_json, wants_picture, wants_rows
from losscli.scoring.fold import RowSink
from losscli.scoring.job import Job
from losscli.scoring.request import Model, Request
from losscli.scoring.run import execute

if TYPE_CHECKING:
    import pandas as pd

_Gradient = Annotated[
    bool, flag("Add each row's gradient to the per-sample columns.", Section.OUTPUT)
]


@verb
def compute(
    *,
    predictions: shared.Predictions,
    targets: shared.Targets = None,
    loss: shared.DefaultSpecs = (),
    interval: Annotated[bool, flag("Show each value's 95% CI.", Section.OUTPUT)] = False,
    cluster: shared.Cluster = None,
    worst: shared.Worst = None,
    quantiles: shared.Levels = None,
    histogram: shared.Charted = False,
    per_sample: shared.PerSample = None,
    gradient: _Gradient = False,
    scheduler: shared.Scheduler = None,
    **keywords: InputKeywords,
) -> ComputeResult:
    """Score predictions against targets. Raises `InputError` where no right number can be given.

    >>> losscli.compute(predictions=[1, 5], targets=[1, 2], loss="mse").value
    4.5
    """
    options = read_options(keywords, cluster=cluster)
    detail = Detail.of(worst if wants_rows() else 0, quantiles, histogram)
    if cluster and not interval:
        raise Fault.BAD_OPTION("--cluster applies to --interval, which is not given.")
    if gradient and per_sample is None:
        raise Fault.BAD_OPTION(
            "--gradient adds columns to --per-sample, which is not given.",
            "Add --per-sample - to print them, or see one row's with losscli explain --gradient.",
        )
    models, asked = [Model("predictions", predictions)], measures(loss, has_default=True)
    request = Request(models, targets, asked, options, scheduler, has_intervals=interval)
    with per_sample_sink(per_sample) as sink:
        job = _job(request, gradient)
        if detail.levels or detail.histogram:
            job.require_rows("distribution to show")
        if wants_picture():
            detail = replace(detail, histogram=True)
        if wants_json():
            detail = replace(detail, fingerprinted_ids=job.plan.matching.shown_id)
        if interval:
            return _with_intervals(job, detail, sink)
        return detail.result(*execute(job, detail.keep, sink))


def _job(request: Request, has_gradients: bool) -> Job:
    job = Job.of(request)
    if not has_gradients:
        return job
    from losscli.scoring.gradients import with_gradients

    return with_gradients(job)


def _with_intervals(job: Job, detail: Detail, sink: RowSink | None) -> ComputeResult:
    from losscli.commands.common.contrasts import cluster_count, with_clustering
    from losscli.commands.common.intervals import Intervals

    intervals = Intervals.of(job)
    run, (totals, kept) = execute(job, lambda x: (detail.keep(x), intervals.keep(x)), sink)
    result, found = detail.result(run, totals), intervals.finish(run, totals.values, kept)

    def completed(position: int, loss: LossResult) -> LossResult:
        own = found.intervals.get(position, {})
        groups = (replace(each, interval=own.get((each.column, each.key))) for each in loss.groups)
        return replace(loss, interval=own.get(None), groups=tuple(groups))

    return replace(
        result,
        losses=tuple(starmap(completed, enumerate(result.losses))),
        read=with_clustering(result.read, found.estimates),
        clusters=cluster_count(found.estimates),
        notes=(*result.notes, *found.notes),
    )


@verb
def per_sample(
    *,
    predictions: shared.Predictions,
    targets: shared.Targets = None,
    loss: shared.DefaultSpecs = (),
    gradient: _Gradient = False,
    **keywords: InputKeywords,
) -> "pd.DataFrame":
    """Return every row's loss, in the order of `predictions`. `attrs["notes"]` has the notes.

    >>> losscli.per_sample(predictions=[1, 5], targets=[1, 2], loss="mse")["mse"].tolist()
    [0.0, 9.0]
    """
    from losscli.output.samples import Collected

    options, sink = read_options(keywords), Collected()
    models = [Model("predictions", predictions)]
    request = Request(models, targets, measures(loss, has_default=True), options, aggregates=False)
    run, _ = execute(_job(request, gradient), lambda scored: (), sink)
    if keywords.get("strict"):
        refuse_doubts(run.notes, stated_options(keywords))
    frame: pd.DataFrame = pa.Table.from_batches(sink.batches).to_pandas()
    frame.attrs["notes"] = [{"code": note.code, "message": note.message} for note in run.notes]
    return frame
