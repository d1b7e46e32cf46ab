"""Each curve's best and last value, each run's findings, and their report."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from typing import Annotated, Literal, TypeAlias

import numpy as np

from losscli.commands.common.shared import PATHS, FileKeywords, FilePath, read_options
from losscli.commands.common.verbs import verb
from losscli.commands.curve.columns import Metric
from losscli.commands.curve.logs import Log, read_log
from losscli.core.errors import Fault, listed
from losscli.core.keywords import NAME, Keyword, Section, flag
from losscli.core.names import usual_form
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.output.report import Chart, Report, Series, Table, Text, optional
from losscli.output.result import Result
from losscli.stats.curves import (
    PLATEAU_GAIN,
    REBOUND,
    Curve,
    diverged_at,
    has_rebounded,
    overfit_at,
    plateau_at,
)

_WORDING = {
    "diverged": ("diverged at", "From there on, {} is NaN or above where it began."),
    "plateau": ("plateau from", f"After that, {{}} makes under {PLATEAU_GAIN:.0%} of its fall."),
    "overfit": (
        "overfitting after",
        f"{{}} is best there and ends over {REBOUND:.0%} higher, while training loss fell.",
    ),
}
_OWN_COUNTER = "validation"
Run: TypeAlias = Mapping[Metric, Curve]


@record
class CurveSummary:
    run: str
    name: str
    points: int
    last: float | None
    best: float
    best_at: float
    x: str  # what `best_at` counts
    curve: Curve = field(repr=False)


@record
class Finding:
    run: str
    kind: Literal["plateau", "overfit", "diverged"]
    at: float
    name: str  # of the series that shows it


@record
class CurveResult(Result):
    command = "curve"

    series: tuple[CurveSummary, ...]
    findings: tuple[Finding, ...]
    judged: tuple[str, ...] = field(repr=False)  # the runs that have a training loss
    log: bool = field(repr=False)
    smooth: bool = field(repr=False)

    def _report(self) -> Report:
        return _report(self)


@verb
def curve(
    *,
    logs: Annotated[Sequence[FilePath], Keyword(PATHS, "LOG", "Training logs.", is_input=True)],
    x: Annotated[
        str | None,
        Keyword(NAME, "COL", "The x axis.  [default: the step or epoch]", Section.COLUMNS),
    ] = None,
    y: Annotated[
        str | None,
        Keyword(
            NAME,
            "COLS",
            "The curves: names, globs or positions.  [default: the losses]",
            Section.COLUMNS,
        ),
    ] = None,
    log: Annotated[bool, flag("Draw the y axis on a log scale.")] = False,
    smooth: Annotated[bool, flag("Draw the smoothed curves that the findings rest on.")] = False,
    **keywords: FileKeywords,
) -> CurveResult:
    """Summarise and judge training logs. `log` and `smooth` change only the chart."""
    options, paths = read_options(keywords), [os.fspath(path) for path in logs]
    if len(set(paths)) < len(paths):
        raise Fault.BAD_OPTION("the same log is given twice.")
    return _review([read_log(path, x, y, options) for path in paths], log, smooth)


def _review(logs: Sequence[Log], log_y: bool, smooth: bool) -> CurveResult:
    notes = [note for log in logs for note in log.notes]
    if len({usual_form(log.x_name) for log in logs}) > 1:
        axes = listed(f"{log.x_name} in {log.file}" for log in logs)
        notes.append(Remark.X_DIFFERS(f"The chart's x axis is not one thing: {axes}. See --x."))
    series: list[CurveSummary] = []
    findings: list[Finding] = []
    judged = []
    for log in logs:
        for name, run in _runs(log, is_alone=len(logs) == 1).items():
            series += [_summary(name, metric, curve, log.x_name) for metric, curve in run.items()]
            if log.is_timeline and (training := _training_losses(run)):
                findings += _findings(name, run, training)
                notes += _rebounds(name, run, training)
                judged.append(name)
    figures = tuple(series), tuple(findings), tuple(judged)
    return CurveResult(*figures, log_y, smooth, notes=tuple(notes))


def _runs(log: Log, is_alone: bool) -> dict[str, dict[Metric, Curve]]:
    runs: dict[str, dict[Metric, Curve]] = {}
    for metric, curve in log.curves.items():
        name = metric.run if is_alone else metric.run and f"{log.file}: {metric.run}"
        runs.setdefault(name or log.file, {})[metric] = curve
    return runs


def _summary(run: str, metric: Metric, curve: Curve, x_name: str) -> CurveSummary:
    finite = np.flatnonzero(np.isfinite(curve.y))
    best = finite[(np.argmax if metric.meaning.role == "score" else np.argmin)(curve.y[finite])]
    last, at = optional(curve.y[-1]), _position(curve.x[best])
    if metric.has_own_counter:
        x_name = _OWN_COUNTER
    return CurveSummary(
        run, metric.name, len(curve.y), last, float(curve.y[best]), at, x_name, curve
    )


def _training_losses(run: Run) -> list[Metric]:
    """Return the total, at its most detailed, or all the parts where no total is logged."""
    training = [metric for metric in run if metric.meaning.role == "training"]
    totals = [metric for metric in training if metric.meaning.stem == {"loss"}]
    return [max(totals, key=lambda metric: len(run[metric].y))] if totals else training


def _findings(name: str, run: Run, training: Sequence[Metric]) -> list[Finding]:
    """One part of a loss is enough to diverge or overfit, but a plateau takes all of them."""
    diverged = [(at, each.name) for each in training if (at := diverged_at(run[each])) is not None]
    if diverged:
        at, series = min(diverged)
        return [Finding(name, "diverged", _position(at), series)]
    findings = []
    level = [(at, each.name) for each in training if (at := plateau_at(run[each])) is not None]
    if len(level) == len(training):
        at, series = max(level)
        findings.append(Finding(name, "plateau", _position(at), series))
    overfit = [
        (at, twin.name)
        for each in training
        for twin in _validating(each, run, is_only=len(training) == 1)
        if (at := overfit_at(run[each], run[twin])) is not None
    ]
    if overfit:
        at, series = min(overfit)
        findings.append(Finding(name, "overfit", _position(at), series))
    return findings


def _rebounds(name: str, run: Run, training: Sequence[Metric]) -> list[Note]:
    """Point out a loss that climbs again, which is no divergence until it passes its start."""
    return [
        Remark.LOSS_ROSE(f"{each.name} of {name} ends over {REBOUND:.0%} above its best.")
        for each in training
        if has_rebounded(run[each]) and diverged_at(run[each]) is None
    ]


def _validating(training: Metric, run: Run, is_only: bool) -> list[Metric]:
    comparable = [metric for metric in run if not metric.has_own_counter]
    validation = [metric for metric in comparable if metric.meaning.role == "validation"]
    twins = [metric for metric in validation if metric.meaning.stem == training.meaning.stem]
    return twins or (validation if is_only else [])


def _position(x: float) -> float:
    """Return a whole step as an integer, which no table or JSON reader rounds."""
    return int(x) if float(x).is_integer() and abs(x) < 2**53 else float(x)


def _report(result: CurveResult) -> Report:
    every, smooth = result.series, result.smooth
    runs = _without_shared_folders([each.run for each in every])
    labels = _labels(every, runs)
    x_label = " or ".join(dict.fromkeys(each.x for each in every))
    curves = [each.curve.smooth if smooth else each.curve for each in every]
    chart = Chart(
        f"Training curves of {every[0].run if len(runs) == 1 else f'{len(runs)} runs'}"
        + (", smoothed" if smooth else ""),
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
    axes = {each.run: each.x for each in result.series if each.x != _OWN_COUNTER}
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
