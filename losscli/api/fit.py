"""`fit`."""

from typing import Unpack

import numpy as np

from losscli.api.keywords import Data, FileKeywords, FilePath, read_options, several
from losscli.api.result import Presentable, per_sample_sink
from losscli.core.errors import InputError
from losscli.engine.fit import MAX_ITERATIONS, Fitted, fitted
from losscli.engine.fit_data import observations
from losscli.engine.fit_norm import LossNorm
from losscli.engine.options import Names
from losscli.losses import plugins
from losscli.losses.base import Loss
from losscli.report.fit import report
from losscli.report.model import Report


class FitResult(Fitted, Presentable):
    """Has `coefficients`, `scale`, `converged`, `downweighted` and `notes`, as the JSON does."""

    def _report(self) -> Report:
        return report(self)


def fit(
    *,
    data: Data,
    target: str | None = None,
    features: Names | None = None,
    loss: str | Loss = "huber",
    no_intercept: bool = False,
    max_iter: int = MAX_ITERATIONS,
    trace: bool = False,
    drop_missing: bool = False,
    per_sample: FilePath | None = None,
    **keywords: Unpack[FileKeywords],
) -> FitResult:
    """Find the linear coefficients that minimise a loss, beside those of least squares.

    `data` is a path, a list, a dict, a numpy array or a DataFrame. `target` and `features` name
    its columns; `"@3"` is the third. Raises `InputError` where no right number can be given.
    """
    if unknown := keywords.keys() - FileKeywords.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if not isinstance(target, str | None):
        raise InputError("target takes the name of a column of data.", 'The third is also "@3".')
    if max_iter < 1:
        raise InputError("--max-iter must be 1 or more.")
    options = read_options(keywords, target=target, drop_missing=drop_missing)
    if len(losses := several(loss)) != 1:
        raise InputError("fit takes one loss.", "Run it once for each.")
    if not isinstance(features, str | None):
        features = tuple(map(str, features))
    with np.errstate(all="ignore"), per_sample_sink(per_sample, data) as sink:
        norm = LossNorm.of(plugins.loss_of(losses[0]))
        rows = observations(data, features, not no_intercept, options)
        return FitResult(**vars(fitted(rows, norm, max_iter, trace, sink)))
