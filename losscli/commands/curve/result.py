"""The result of `curve`, and its report."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from losscli.output.report import Chart, Report, Series, Table, Text
from losscli.output.result import Result
from losscli.stats.curves import PLATEAU_GAIN, REBOUND, Curve

_WORDING = {
    "diverged": ("diverged at", "From there on, {} is NaN or above where it began."),
    "plateau": ("plateau from", f"After that, {{}} makes under {PLATEAU_GAIN:.0%} of its fall."),
    "overfit": (
        "overfitting after",
        f"{{}} is best there and ends over {REBOUND:.0%} higher, while training loss fell.",
    ),
}


@dataclass(frozen=True)
class CurveSummary:
    run: str
    name: str
    points: int
    last: float | None
    best: float
    best_at: float
    x: str  # what `best_at` counts
    curve: Curve = field(repr=False)


@dataclass(frozen=True)
class Finding:
    run: str
    kind: Literal["plateau", "overfit", "diverged"]
    at: float
    name: str  # of the series that shows it


@dataclass(frozen=True)
class CurveResult(Result):
    command = "curve"

    series: tuple[CurveSummary, ...]
    findings: tuple[Finding, ...]
    judged: tuple[str, ...] = field(repr=False)  # the runs that have a training loss
    log: bool = field(repr=False)
    smooth: bool = field(repr=False)

    def _report(self) -> Report:
        return _report(self)


def _report(result: CurveResult) -> Report:
    every, smooth = result.series, result.smooth
    runs = _without_shared_folders([each.run for each in every])
    labels = _labels(every, runs)
    x_label = " or ".join(dict.fromkeys(each.x for each in every))
    curves = [each.curve.smooth if smooth else each.curve for each in every]
    chart = Chart(
        f"Training curves of {every[0].run if len(runs) == 1 else f'{len(runs)} runs'}"
        + ", smoothed" * smooth,
        x_label,
        _y_label(every),
        [Series(label, curve.x, curve.y) for label, curve in zip(labels, curves, strict=True)],
        result.log,
    )
    shown = [
        (label, each.points, math.nan if each.last is None else each.last, each.best, each.best_at)
        for label, each in zip(labels, every, strict=True)
    ]
    table = Table(None, ("series", "points", "last", "best", f"at {x_label}"), shown)
    columns = ("run", "name", "points", "last", "best", "best_at")
    main = Table(None, columns, [[getattr(each, name) for name in columns] for each in every])
    return Report(result, [chart, table, *_verdicts(result, runs)], main)


def _labels(every: Sequence[CurveSummary], runs: Mapping[str, str]) -> list[str]:
    """Name each series by no more than tells it from the others."""
    if len(runs) == 1:
        return [each.name for each in every]
    if len({each.name for each in every}) == 1:
        return [runs[each.run] for each in every]
    return [f"{runs[each.run]}: {each.name}" for each in every]


def _y_label(every: Sequence[CurveSummary]) -> str:
    names = {each.name for each in every}
    if len(names) == 1:
        return every[0].name
    return "loss" if all("loss" in name.lower() for name in names) else "value"


def _verdicts(result: CurveResult, runs: Mapping[str, str]) -> Iterator[Text]:
    axes = {each.run: each.x for each in result.series}
    for run, short in runs.items():
        findings = [finding for finding in result.findings if finding.run == run]
        for finding in findings:
            what, why = _WORDING[finding.kind]
            sentence = (f"{short}: {what} {axes[run]} ", finding.at, ". ", why.format(finding.name))
            yield Text(sentence, "bad" if finding.kind == "diverged" else "strong")
        if run not in result.judged:
            yield Text(f"{short}: not judged, as no series is a training loss.", "muted")
        elif not findings:
            yield Text(f"{short}: no plateau, overfitting or divergence found.")


def _without_shared_folders(runs: Sequence[str]) -> dict[str, str]:
    folders = [run.split("/")[:-1] for run in runs]
    shared = min(map(len, folders))
    while any(each[:shared] != folders[0][:shared] for each in folders):
        shared -= 1
    return {run: run.split("/", shared)[-1] or run for run in runs}
