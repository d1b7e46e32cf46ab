"""`check`."""

import os
from collections.abc import Mapping
from typing import Any, Unpack

from losscli.api.keywords import Data, FilePath, InputKeywords, Losses, measures, read_options
from losscli.api.result import Presentable, per_sample_sink
from losscli.engine.baseline import load_baseline
from losscli.engine.check import run_check
from losscli.engine.gates import Checked
from losscli.engine.limits import Limits, LimitSpec, Tolerance, parse_limits
from losscli.engine.options import Names
from losscli.engine.run import Request
from losscli.report.check import report
from losscli.report.model import Report


class CheckResult(Checked, Presentable):
    """Has `passed`, `gates` and `notes`, as the JSON does. It is true if every gate passed."""

    def __bool__(self) -> bool:
        return self.passed

    def _report(self) -> Report:
        return report(self)


def check(
    *,
    predictions: Data,
    targets: Data = None,
    loss: Losses,
    max: LimitSpec | None = None,
    max_row: LimitSpec | None = None,
    max_group: LimitSpec | None = None,
    min_group: int = 1,
    expect_rows: int | None = None,
    baseline: FilePath | Mapping[str, Any] | None = None,
    against: Data = None,
    pred_b: Names | None = None,
    tolerance: float | str | None = None,
    worst: int | None = None,
    per_sample: FilePath | None = None,
    scheduler: str | None = None,
    **keywords: Unpack[InputKeywords],
) -> CheckResult:
    """Judge every gate. A failed gate is a result; only bad input raises `InputError`.

    With several losses, a limit is a mapping such as `{"mse": 0.5}`. `baseline` is a saved
    `compute` result, as a file or a dict, and `against` is the old model's predictions.
    """
    options = read_options(keywords, pred_b=pred_b)
    asked = measures(loss)
    limits = Limits(
        parse_limits(max, asked, "--max"),
        parse_limits(max_row, asked, "--max-row"),
        parse_limits(max_group, asked, "--max-group"),
        min_group,
        expect_rows,
        None if tolerance is None else Tolerance.parse(tolerance),
    )
    source = os.fspath(baseline) if isinstance(baseline, os.PathLike) else baseline
    saved = None if source is None else load_baseline(source, asked)
    models = {"predictions": predictions} | ({} if against is None else {"against": against})
    request = Request(models, targets, asked, options, scheduler)
    with per_sample_sink(per_sample, predictions, targets, baseline, against) as sink:
        result = run_check(request, limits, saved, worst, sink)
    return CheckResult(**vars(result))
