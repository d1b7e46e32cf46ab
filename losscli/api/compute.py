"""`compute` and `per_sample`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

import pyarrow as pa

from losscli.api.keywords import (
    Data,
    FilePath,
    InputKeywords,
    Losses,
    measures,
    read_options,
    wanted,
)
from losscli.api.result import Presentable, per_sample_sink
from losscli.engine.compute import Computed, computed
from losscli.engine.job import Wanted
from losscli.engine.run import Request, execute
from losscli.report.compute import report
from losscli.report.model import Report

if TYPE_CHECKING:
    import pandas as pd


class ComputeResult(Computed, Presentable):
    """Has `value`, `rows`, `dropped`, `losses` and `notes`, as the JSON does."""

    def _report(self) -> Report:
        return report(self)


def compute(
    *,
    predictions: Data,
    targets: Data = None,
    loss: Losses,
    worst: int | None = None,
    quantiles: str | Sequence[float] | None = None,
    histogram: bool = False,
    per_sample: FilePath | None = None,
    scheduler: str | None = None,
    **keywords: Unpack[InputKeywords],
) -> ComputeResult:
    """Score predictions against targets, under one loss or several.

    Either may be a path, a list, a dict, a numpy array or a pandas object. Without `targets`,
    `predictions` holds both. Raises `InputError` where no right number can be given.
    """
    options = read_options(keywords)
    request = Request({"predictions": predictions}, targets, measures(loss), options, scheduler)
    with per_sample_sink(per_sample, predictions, targets) as sink:
        result = computed(execute(request, wanted(worst, quantiles, histogram), sink))
    return ComputeResult(**vars(result))


def per_sample(
    *, predictions: Data, targets: Data = None, loss: Losses, **keywords: Unpack[InputKeywords]
) -> "pd.DataFrame":
    """Return every row's loss, in the order of `predictions`. `attrs["notes"]` has the notes."""
    from losscli.render.samples import Collected

    options, sink = read_options(keywords), Collected()
    request = Request({"predictions": predictions}, targets, measures(loss), options)
    run = execute(request, Wanted(worst=0), sink)
    frame: pd.DataFrame = pa.Table.from_batches(sink.batches).to_pandas()
    frame.attrs["notes"] = [vars(note) for note in run.notes]
    return frame
