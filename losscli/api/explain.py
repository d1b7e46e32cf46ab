"""`explain`."""

from collections.abc import Sequence
from typing import Unpack

from losscli.api.keywords import Data, InputKeywords, Label, Losses, measures, read_options, several
from losscli.api.result import Presentable
from losscli.engine.explain import EXPLAINED_IN_FULL, Explained, explained
from losscli.engine.job import Wanted
from losscli.engine.run import Request, execute
from losscli.report.explain import report
from losscli.report.model import Report


class ExplainResult(Explained, Presentable):
    """Has `samples` and `notes`, as the JSON does."""

    def _report(self) -> Report:
        return report(self)


def explain(
    *,
    predictions: Data,
    targets: Data = None,
    loss: Losses,
    row: int | Sequence[int] = (),
    sample: Label | Sequence[Label] = (),
    **keywords: Unpack[InputKeywords],
) -> ExplainResult:
    """Work out the loss of some rows step by step: by `row` (from 1), or by id with `sample`.

    By default that is every row up to five, and else the worst one.
    """
    options = read_options(keywords)
    request = Request({"predictions": predictions}, targets, measures(loss), options)
    wanted = Wanted(EXPLAINED_IN_FULL, rows=several(row), ids=tuple(map(str, several(sample))))
    return ExplainResult(**vars(explained(execute(request, wanted))))
