"""`compare`."""

from typing import Unpack

from losscli.api.keywords import Data, FilePath, InputKeywords, Losses, measures, read_options
from losscli.api.result import Presentable, per_sample_sink
from losscli.engine.compare import Compared, compared
from losscli.engine.job import Wanted
from losscli.engine.options import Names
from losscli.engine.run import Request, execute
from losscli.report.compare import report
from losscli.report.model import Report


class CompareResult(Compared, Presentable):
    """Has `rows`, `dropped`, `losses` and `notes`, as the JSON does."""

    def _report(self) -> Report:
        return report(self)


def compare(
    *,
    a: Data,
    b: Data,
    targets: Data = None,
    loss: Losses,
    pred_b: Names | None = None,
    worst: int | None = None,
    per_sample: FilePath | None = None,
    scheduler: str | None = None,
    **keywords: Unpack[InputKeywords],
) -> CompareResult:
    """Score two models on the same rows, with A's parameters, and test the difference b - a."""
    options = read_options(keywords, pred_b=pred_b)
    request = Request({"a": a, "b": b}, targets, measures(loss), options, scheduler)
    with per_sample_sink(per_sample, a, b, targets) as sink:
        result = compared(execute(request, Wanted(worst, contrast=(0, 1)), sink))
    return CompareResult(**vars(result))
