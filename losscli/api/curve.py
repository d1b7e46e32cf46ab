"""`curve`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Unpack

from losscli.api.keywords import FileKeywords, FilePath, read_options
from losscli.api.result import Presentable
from losscli.engine.curve import Training, review
from losscli.report.curve import report
from losscli.report.model import Report


@dataclass(frozen=True)
class CurveResult(Training, Presentable):
    log: bool = field(repr=False)
    smooth: bool = field(repr=False)

    def _report(self) -> Report:
        return report(self, self.log, self.smooth)


def curve(
    *,
    logs: Sequence[FilePath],
    x: str | None = None,
    y: str | None = None,
    log: bool = False,
    smooth: bool = False,
    **keywords: Unpack[FileKeywords],
) -> CurveResult:
    """Summarise and judge training logs. `log` and `smooth` change only the chart."""
    result = review([os.fspath(path) for path in logs], x, y, read_options(keywords))
    return CurveResult(**vars(result), log=log, smooth=smooth)
