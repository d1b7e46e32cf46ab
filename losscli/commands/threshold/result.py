"""The result of `threshold`, and its report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from itertools import groupby

from losscli.commands.common.parts import (
    SHOWN_GROUPS,
    brief_score,
    group_name,
    how_read,
    more_groups,
    subject_of,
)
from losscli.core.records import record
from losscli.output.report import Cell, Chart, Picture, Report, Table, Text
from losscli.output.result import Result
from losscli.scoring.describe import Read

USUAL_THRESHOLD = 0.5


@record
class AtCut:
    """Some rows at one threshold. With weights, a count is a sum of them."""

    threshold: float
    value: float | None
    scores: Mapping[str, float | None]
    counts: Mapping[str, float]


@record
class GroupAtCut(AtCut):
    """One group at the threshold that all the rows chose."""

    column: str
    key: str
    rows: int


@record
class ThresholdResult(AtCut, Result):
    """Has `threshold`, `value`, `held_out`, `scores`, `counts` and `notes`, as the JSON does."""

    command = "threshold"

    held_out: float | None
    metric: str  # that `value` and `held_out` are of
    higher_is_better: bool
    cost: Mapping[str, float] | None
    min: Mapping[str, float]
    folds: int
    folds_met: int | None  # those in which the constraints held
    cluster: str | None  # the key whose rows were kept in one fold
    positive: str
    usual: AtCut  # at 0.5
    groups: tuple[GroupAtCut, ...]
    rows: int
    dropped: int
    filtered: int
    positions: int | None
    read: Read
    spelled: str = field(repr=False)  # the threshold, with enough digits to cut where it does
    charts: Sequence[Chart] = field(repr=False, compare=False)  # a terminal shows only the first

    def _report(self) -> Report:
        first, *others = self.charts
        held_out = list(_held_out(self))
        words = [Text(_verdict(self), "strong"), *held_out]
        counts = self.rows, self.dropped, self.filtered
        reading = how_read(self.read, *counts, positions=self.positions)
        table, groups = _beside_usual(self), list(_by_group(self))
        # A page is read from its top, and a terminal from its end.
        return Report(
            self,
            [*words, table, *groups, first, *map(Picture, others), Text(""), *reading],
            _main(self),
            [self.threshold],
            subject=subject_of(self.read),
            screen=[*reading, first, *groups, table, *words],
            figures=held_out,
        )


def _verdict(result: ThresholdResult) -> Cell:
    best = "highest" if result.higher_is_better else "least"
    goal = "mean cost" if result.cost else result.metric
    limits = " and ".join(f"{name} at least {least:.15g}" for name, least in result.min.items())
    within = f" with {limits}" if limits else ""
    cut = f"Predict class {result.positive} above {result.spelled}"
    return f"{cut}, for the {best} {goal}{within}: ", result.value, "."


def _held_out(result: ThresholdResult) -> Iterator[Text]:
    if result.held_out is None:
        return
    folds = f"{result.folds} folds"
    if result.cluster:
        folds += f" by {result.cluster}"
    met = ""
    if result.folds_met is not None:
        limits = "limit" if len(result.min) == 1 else "limits"
        met = f" The {limits} held in {result.folds_met} of them."
    yield Text(
        ("On rows that did not choose the cut, it is ", result.held_out, f" ({folds}).", met)
    )


def _beside_usual(result: ThresholdResult) -> Table:
    rows: list[Sequence[Cell]] = [
        (name, *map(brief_score, cut.scores.values()), *cut.counts.values())
        for name, cut in ((result.spelled, result), (f"{USUAL_THRESHOLD:g}", result.usual))
    ]
    return Table(None, ("threshold", *result.scores, *map(str.upper, result.counts)), rows)


def _by_group(result: ThresholdResult) -> Iterator[Table]:
    names = list(dict.fromkeys([result.metric, *result.min, "precision", "recall"]))
    for column, found in groupby(result.groups, lambda group: group.column):
        every = list(found)
        cells = [
            (group_name(group.key), group.rows, *(group.scores[name] for name in names))
            for group in every[:SHOWN_GROUPS]
        ]
        title = f"By {column}, at {result.spelled}"
        yield Table(title, (column, "rows", *names), cells, more_groups(len(every)))


def _main(result: ThresholdResult) -> Table:
    """One row for the cut, one for 0.5 and, with --by, one for each group."""

    def figures(cut: AtCut, held_out: float | None, rows: int) -> tuple[Cell, ...]:
        return cut.threshold, cut.value, held_out, rows, *cut.scores.values(), *cut.counts.values()

    columns = ("threshold", "value", "held_out", "rows", *result.scores, *result.counts)
    cells = [
        figures(result, result.held_out, result.rows),
        figures(result.usual, None, result.rows),
    ]
    if not result.groups:
        return Table(None, columns, cells)
    cells = [(*row, None, None) for row in cells]
    cells += [(*figures(g, None, g.rows), g.column, g.key) for g in result.groups]
    return Table(None, (*columns, "column", "key"), cells)
