"""`entropy`."""

from typing import Unpack

from losscli.api.keywords import (
    Data,
    FilePath,
    InputKeywords,
    comma_separated,
    read_options,
    wanted,
)
from losscli.api.result import Presentable, per_sample_sink
from losscli.core.errors import InputError
from losscli.engine import entropy as engine
from losscli.engine.job import Measure
from losscli.engine.run import Request, execute
from losscli.losses.entropy import Entropy
from losscli.report.entropy import report
from losscli.report.model import Report


class EntropyResult(engine.Uncertainty, Presentable):
    def _report(self) -> Report:
        return report(self)


def entropy(
    *,
    data: Data = None,
    probs: str | None = None,
    base: str = "e",
    worst: int | None = None,
    quantiles: str | None = None,
    histogram: bool = False,
    per_sample: FilePath | None = None,
    **keywords: Unpack[InputKeywords],
) -> EntropyResult:
    """Measure a typed distribution, the balance of a `target` column, or a model's rows."""
    options = read_options(keywords)
    if (data is None) == (probs is None):
        raise InputError("entropy takes either a file or --probs, as in --probs 1/2,1/4,1/4.")
    if (probs is not None or options.target) and (quantiles or histogram or per_sample):
        raise InputError("one distribution has no rows for --per-sample, --quantiles or a chart.")
    if probs is not None and (options.pred or options.target or options.weight or options.by):
        raise InputError("--probs has no columns for --pred, --target, --weight or --by.")
    if probs is not None:
        result = engine.of_typed(comma_separated(probs), base, options)
    elif options.target:
        result = engine.of_labels(data, base, options)
    else:
        measure = Measure(Entropy(engine.NATS_PER_UNIT[base]), Entropy.name, Entropy.name)
        request = Request({"data": data}, None, [measure], options, has_targets=False)
        with per_sample_sink(per_sample, data) as sink:
            result = engine.of_rows(
                execute(request, wanted(worst, quantiles, histogram), sink), base
            )
    return EntropyResult(**vars(result))
