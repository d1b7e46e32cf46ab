"""How did training go? Each curve's best and last value, and each run's findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from losscli.core.errors import InputError, Note, listed
from losscli.core.names import usual_form
from losscli.engine.logs.columns import Metric
from losscli.engine.logs.reading import Log, read_log
from losscli.engine.options import ReadOptions
from losscli.engine.results import Result, optional
from losscli.stats.curves import REBOUND, Curve, diverged_at, has_rebounded, overfit_at, plateau_at

Run: TypeAlias = Mapping[Metric, Curve]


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
class Training(Result):
    command = "curve"

    series: tuple[CurveSummary, ...]
    findings: tuple[Finding, ...]
    judged: tuple[str, ...] = field(repr=False)  # the runs that have a training loss


def review(paths: Sequence[str], x: str | None, y: str | None, options: ReadOptions) -> Training:
    if len(set(paths)) < len(paths):
        raise InputError("the same log is given twice.")
    logs = [read_log(path, x, y, options) for path in paths]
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
    return Training(tuple(series), tuple(findings), tuple(judged), notes=tuple(notes))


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
