"""Each curve's best and last value, and each run's findings."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, TypeAlias, Unpack

import numpy as np

from losscli.commands.curve.columns import Metric
from losscli.commands.curve.reading import Log, read_log
from losscli.commands.curve.result import CurveResult, CurveSummary, Finding
from losscli.commands.keywords import NAME, Keyword, verb
from losscli.commands.shared import PATHS, FileKeywords, FilePath, flag, read_options
from losscli.core.errors import Fault, Note, listed
from losscli.core.names import usual_form
from losscli.output.result import optional
from losscli.stats.curves import REBOUND, Curve, diverged_at, has_rebounded, overfit_at, plateau_at

Run: TypeAlias = Mapping[Metric, Curve]


@verb
def curve(
    *,
    logs: Annotated[Sequence[FilePath], Keyword(PATHS, "LOG", "Training logs.", is_input=True)],
    x: Annotated[
        str | None, Keyword(NAME, "COL", "The x axis.  [default: the step or epoch]")
    ] = None,
    y: Annotated[
        str | None,
        Keyword(NAME, "COLS", "The curves: names, globs or positions.  [default: the losses]"),
    ] = None,
    log: Annotated[bool, flag("Draw the y axis on a log scale.")] = False,
    smooth: Annotated[bool, flag("Draw the smoothed curves that the findings rest on.")] = False,
    **keywords: Unpack[FileKeywords],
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
        notes.append(Note("x-differs", f"The chart's x axis is not one thing: {axes}. See --x."))
    series: list[CurveSummary] = []
    findings: list[Finding] = []
    judged = []
    for log in logs:
        for name, run in _runs(log, is_alone=len(logs) == 1).items():
            series += [_summary(name, metric, curve, log.x_name) for metric, curve in run.items()]
            if training := _training_losses(run):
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
    best = finite[(np.argmax if metric.role == "score" else np.argmin)(curve.y[finite])]
    last, at = optional(curve.y[-1]), _position(curve.x[best])
    return CurveSummary(
        run, metric.name, len(curve.y), last, float(curve.y[best]), at, x_name, curve
    )


def _training_losses(run: Run) -> list[Metric]:
    """Return the total, at its most detailed, or all the parts where no total is logged."""
    training = [metric for metric in run if metric.role == "training"]
    totals = [metric for metric in training if metric.stem == {"loss"}]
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
        Note("loss-rose", f"{each.name} of {name} ends over {REBOUND:.0%} above its best.")
        for each in training
        if has_rebounded(run[each]) and diverged_at(run[each]) is None
    ]


def _validating(training: Metric, run: Run, is_only: bool) -> list[Metric]:
    validation = [metric for metric in run if metric.role == "validation"]
    twins = [metric for metric in validation if metric.stem == training.stem]
    return twins or (validation if is_only else [])


def _position(x: float) -> float:
    """Return a whole step as an integer, which no table or JSON reader rounds."""
    return int(x) if float(x).is_integer() and abs(x) < 2**53 else float(x)
