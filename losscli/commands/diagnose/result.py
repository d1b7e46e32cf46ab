"""A diagnosis, and its report: the findings first, and then what they rest on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace

import numpy as np

from losscli.commands.common.parts import (
    Group,
    Row,
    brief,
    brief_interval,
    brief_score,
    groups_tables,
    how_read,
    rows_table,
    subject_of,
    unit_of,
    value_in_words,
)
from losscli.commands.common.trends import trends
from losscli.commands.diagnose.baseline import DiagnosedLoss
from losscli.commands.diagnose.calibration import ReliabilityBin, Split, Temperature
from losscli.commands.diagnose.concentration import Concentration
from losscli.commands.diagnose.findings import Finding, percent
from losscli.commands.diagnose.scores import Confusion
from losscli.commands.diagnose.slices import Slice
from losscli.core.errors import counted, listed
from losscli.core.records import record
from losscli.output.report import (
    Cell,
    Chart,
    Code,
    Heatmap,
    Part,
    Picture,
    Report,
    Series,
    Table,
    Text,
)
from losscli.output.result import Result
from losscli.output.widths import without_middle
from losscli.scoring.describe import Columns, Read

_TABULATED_CLASSES = 10
_DRAWN_CLASSES = 40
_FEW_ROWS = 100
_SCREEN_LINES = 30
_PATH_WIDTH = 44
_NAMED_COLUMNS = 20


@record
class DiagnoseResult(Result):
    """Has `findings`, `loss`, `scores`, `slices` and `notes`, as the JSON does.

    A part that does not apply is None.
    """

    command = "diagnose"

    rows: int
    dropped: int
    filtered: int
    samples: int | None  # that --per made of the rows
    clusters: int | None
    read: Read
    findings: tuple[Finding, ...]
    untested: tuple[str, ...]
    loss: DiagnosedLoss
    scores: Mapping[str, float | None]
    confusion: Confusion | None
    split: Split | None
    reliability: tuple[ReliabilityBin, ...] | None
    temperature: Temperature | None
    chance_ece: float | None
    worst_share: float | None
    worst: tuple[Row, ...]
    features: tuple[str, ...]
    skipped: tuple[str, ...]
    slices: tuple[Slice, ...] | None
    groups: tuple[Group, ...]
    concentration: Concentration | None = field(repr=False)
    axes: tuple[str, str] = field(repr=False)  # what `predicted` and `observed` are
    figure: str = field(repr=False)  # what a row's number is called
    old_value: float | None = field(repr=False)  # the loss of the model of --against
    title: Cell = field(repr=False)  # of the loss
    is_miscalibrated: bool = field(repr=False)  # significantly, if too little for a finding
    curves: Sequence[Chart] = field(repr=False)
    is_full: bool = field(default=False, repr=False)
    asks_for_rows: bool = field(default=False, repr=False)

    def _report(self) -> Report:
        parts: list[Part] = [*_findings(self), _loss(self), *_scores(self.scores), *_slices(self)]
        parts += [*_groups(self), *_split(self), *_calibration(self), *_confusions(self.confusion)]
        parts += [*map(Picture, self.curves), *_worst(self), *_concentration(self)]
        parts += [*_reading(self, self.read), *_searched(self)]
        return Report(
            self,
            parts,
            _main(self),
            [self.loss.value],
            subject=subject_of(self.read),
            screen=None if self.is_full else _screen(self),
            most_lines=None if self.is_full else _SCREEN_LINES,
            figures=list(_in_lines(self)),
        )


def _screen(result: DiagnoseResult) -> list[Part]:
    """Return the findings and the figures in words, and any table that was asked for."""
    read = result.read
    read = replace(read, predictions=_short(read.predictions), targets=_short(read.targets))
    asked = [*_groups(result), *(_worst(result) if result.asks_for_rows else ())]
    hint = Text("Add --full for the tables and charts behind this.", "muted")
    return [*_findings(result), Text(""), *_in_lines(result), *asked, *_reading(result, read), hint]


def _short(readings: Sequence[Columns]) -> tuple[Columns, ...]:
    return tuple(replace(each, file=without_middle(each.file, _PATH_WIDTH)) for each in readings)


def _reading(result: DiagnoseResult, read: Read) -> list[Text]:
    counts = result.rows, result.dropped, result.filtered, result.clusters
    return [Text(""), *how_read(read, *counts, samples=result.samples)]


def _findings(result: DiagnoseResult) -> Iterator[Text | Code]:
    untested = " or ".join(result.untested)
    if not result.findings:
        doubts = []
        if untested:
            doubts.append(f"there was no test of {untested}")
        count = result.samples or result.rows
        if count < _FEW_ROWS:
            doubts.append(f"{counted(count, unit_of(result.read))} can show little")
        doubt = f", but {', and '.join(doubts)}" if doubts else ""
        is_reassuring = not doubt and result.old_value is None
        yield Text(f"Nothing stands out{doubt}.", "good" if is_reassuring else "strong")
    for finding in result.findings:
        yield Text(finding.message, "strong")
        yield Code(finding.command)
    if result.findings and untested:
        yield Text(f"There was no test of {untested}.")
    if result.old_value is not None:
        change = result.old_value, " to ", result.loss.value
        yield Text((f"On all the rows, {result.loss.name} went from ", *change, "."))
        if result.slices == ():
            yield Text("No slice has regressed significantly more than the other rows.")


def _in_lines(result: DiagnoseResult) -> Iterator[Text]:
    """Give the loss and the usual scores in less room than their tables take."""
    loss = result.loss
    yield value_in_words(result.title, loss.value, loss.interval)
    if loss.constant is not None:
        skill = () if loss.skill is None else (", so the skill is ", brief(loss.skill))
        yield Text(("The best constant gets ", loss.constant, *skill, "."))
    usual, coverages = _usual_and_coverages(result.scores)
    if usual:
        yield Text(", ".join(f"{name} {_rounded(value)}" for name, value in usual.items()))
    if coverages:
        levels = [name.partition("=")[2] or "an unknown level" for name in coverages]
        shares = map("{} at {}".format, map(_rounded, coverages.values()), levels)
        yield Text(f"coverage {', '.join(shares)}")


def _rounded(score: float) -> str:
    return f"{brief_score(score):g}"


def _loss(result: DiagnoseResult) -> Table:
    loss = result.loss
    columns = ("loss", "value", "95% CI", "best constant", "skill")
    interval = brief_interval(loss.interval)
    cells = (result.title, loss.value, interval, loss.constant, brief(loss.skill))
    return Table("Is it good?", columns, [cells]).without_empty_columns()


def _usual_and_coverages(scores: Mapping[str, float | None]) -> list[dict[str, float]]:
    known = {name: value for name, value in scores.items() if value is not None}
    coverages = {name: value for name, value in known.items() if name.startswith("coverage")}
    return [{name: value for name, value in known.items() if name not in coverages}, coverages]


def _groups(result: DiagnoseResult) -> Iterator[Part]:
    name, line = result.loss.name, [(group, group.value) for group in result.groups]
    yield from groups_tables({name: result.groups}, result.read)
    yield from trends(result.read, name, {name: line})


def _scores(scores: Mapping[str, float | None]) -> Iterator[Table]:
    usual, coverages = _usual_and_coverages(scores)
    if usual:
        yield Table("Usual scores", list(usual), [list(usual.values())])
    if coverages:
        yield Table("Intervals", ("score", "share of targets within"), list(coverages.items()))


def _slices(result: DiagnoseResult) -> Iterator[Table]:
    units = f"{unit_of(result.read)}s"
    if result.slices and result.old_value is not None:
        changes = [(" and ".join(s.where), s.rows, s.old, s.value) for s in result.slices]
        yield Table("Regressed slices", ("where", units, "old", "new"), changes)
    elif result.slices:
        cells = [(" and ".join(s.where), s.rows, s.value, s.rest) for s in result.slices]
        yield Table("Weak slices", ("where", units, result.loss.name, "elsewhere"), cells)


def _searched(result: DiagnoseResult) -> Iterator[Text]:
    if result.slices is None:
        yield Text("No column was searched for weak slices", "muted")
    else:
        yield Text(f"Searched for weak slices: {listed(result.features)}", "muted")
    names = listed(result.skipped, _NAMED_COLUMNS)
    if names:
        why = "Skipped as a likely id, target, prediction or error"
        yield Text(f"{why}: {names}. To search one, name it in --features.", "muted")


def _split(result: DiagnoseResult) -> Iterator[Table]:
    split = result.split
    if split:
        cells = [
            ("uncertainty", split.uncertainty, "the best constant's loss"),
            ("less discrimination", split.discrimination, "saved by telling rows apart"),
            ("plus miscalibration", split.miscalibration, "lost by values that are off"),
        ]
        is_doubted = split.miscalibration and not result.is_miscalibrated
        caption = "The miscalibration is not significant." if is_doubted else None
        yield Table("What it is made of", ("part", result.loss.name, "meaning"), cells, caption)


def _calibration(result: DiagnoseResult) -> Iterator[Part]:
    if not result.reliability:
        return
    x, y = np.array([(each.predicted, each.observed) for each in result.reliability]).T
    ends = np.array([min(x.min(), y.min()), max(x.max(), y.max())])
    series = [
        Series("observed", x, y, is_line=False),
        Series("calibrated", ends, ends, is_guide=True),
    ]
    yield Chart("Calibration", *result.axes, series)
    if result.scores.get("ece") is not None:
        rows = counted(result.rows, "row")
        yield Text(f"On {rows}, a calibrated model has an ece of about {result.chance_ece:.2g}.")
    best = result.temperature
    if best:
        change = "takes cross-entropy from ", best.before, " to ", best.loss, "."
        yield Text((f"The best temperature, {best.value:.3g}, ", *change))


def _confusions(confusion: Confusion | None) -> Iterator[Part]:
    if confusion is None:
        return
    classes, counts = confusion.classes, confusion.counts
    matrix = None
    if counts and len(classes) <= _TABULATED_CLASSES:
        cells: list[Sequence[Cell]] = [
            (name, *row) for name, row in zip(classes, counts, strict=True)
        ]
        matrix = Table("Confusions: true classes down, predicted across", ("", *classes), cells)
    elif confusion.commonest:
        mistakes = [(each.target, each.predicted, each.count) for each in confusion.commonest]
        yield Table("Commonest confusions", ("target", "predicted", "count"), mistakes)
    if counts and len(classes) <= _DRAWN_CLASSES:
        heatmap = Heatmap("Confusions", "predicted class", "true class", classes, counts)
        yield Picture(heatmap, matrix)


def _worst(result: DiagnoseResult) -> Iterator[Table]:
    if result.worst:
        title = f"Worst {counted(len(result.worst), unit_of(result.read))}"
        yield rows_table(title, result.figure, result.worst)


def _concentration(result: DiagnoseResult) -> Iterator[Part]:
    worst, units = result.concentration, f"{unit_of(result.read)}s"
    if worst:
        figure = "loss" if result.figure in (result.loss.name, result.loss.spec) else result.figure
        if not worst.is_excessive:  # which is a finding
            share = percent(worst.share)
            yield Text(f"The worst 1% of {units} ({worst.rows:,}) hold {share} of the {figure}.")
        (x, y), even = np.array(worst.curve).T, np.array([0.0, 100.0])
        series = [Series(f"these {units}", x, y), Series("equal losses", even, even, is_guide=True)]
        x_label = f"% of {units}, worst first"
        yield Picture(Chart("Concentration", x_label, f"% of {figure}", series))


def _main(result: DiagnoseResult) -> Table:
    """One row a finding or a figure. `part` is its key in the JSON."""
    loss, rows = result.loss, result.rows
    low, high = loss.interval or (None, None)
    against = {"low": low, "high": high, "constant": loss.constant, "skill": loss.skill}
    figures: dict[str, Mapping[str, float | None]] = {
        "loss": {loss.name: loss.value, **against},
        "scores": result.scores,
        "split": vars(result.split) if result.split else {},
        "temperature": vars(result.temperature) if result.temperature else {},
        "worst_share": {"worst 1%": result.worst_share},
    }
    cells: list[Sequence[Cell]] = [
        ("findings", each.kind, None, None, None, each.message) for each in result.findings
    ]
    cells += [
        (part, name, value, rows, None, None)
        for part, own in figures.items()
        for name, value in own.items()
        if value is not None
    ]
    cells += [
        ("slices", " and ".join(each.where), each.value, each.rows, each.rest, None)
        for each in result.slices or ()
    ]
    cells += [("groups", f"{g.column}={g.key}", g.value, g.rows, None, None) for g in result.groups]
    return Table(None, ("part", "name", "value", "rows", "rest", "message"), cells)
