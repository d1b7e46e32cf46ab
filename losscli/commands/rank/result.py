"""A ranking, and its report: the verdict in words first."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from itertools import groupby
from typing import Self

from losscli.commands.common.parts import (
    SHOWN_GROUPS,
    brief,
    group_name,
    how_read,
    more_groups,
    subject_of,
    unit_of,
)
from losscli.commands.common.trends import trends
from losscli.commands.compute.result import LossResult
from losscli.core.errors import listed
from losscli.core.records import record
from losscli.output.report import Cell, Intervals, Part, Report, Table, Text, Tone, written
from losscli.output.result import Result
from losscli.scoring.describe import Columns, Read
from losscli.stats.paired import ALPHA

_CHARTED = 20
_SHOWN_BY_GROUP = 4
_TONES: dict[str | None, Tone] = {"best": "good"}


@record
class RankedLoss:
    name: str
    label: str
    params: Mapping[str, float | str]
    higher_is_better: bool | None
    positive: str | None
    title: Cell = field(repr=False)

    @classmethod
    def of(cls, loss: LossResult) -> Self:
        return cls(
            loss.name, loss.label, loss.params, loss.higher_is_better, loss.positive, loss.title
        )


@record
class RankedModel:
    """`difference` is its value less the leader's. `verdict` is best, worse or unclear."""

    name: str
    rank: int
    value: float
    values: Mapping[str, float]
    difference: float | None
    interval: tuple[float, float] | None
    p: float | None
    verdict: str | None
    skill: float | None
    beats_constant: bool | None
    runs: int = 1
    sd: float | None = None  # of its runs' values


@record
class Constant:
    value: float | None
    values: Mapping[str, float | None]


@record
class RankedGroup:
    column: str
    key: str
    rows: int
    best: str | None
    values: Mapping[str, float | None]


@record
class RankResult(Result):
    """Has `models` (best first), `constant`, `groups` and `notes`, as the JSON does."""

    command = "rank"

    rows: int
    dropped: int
    filtered: int
    positions: int | None
    samples: int | None  # that --per made of the rows
    clusters: int | None
    read: Read
    losses: tuple[RankedLoss, ...]
    models: tuple[RankedModel, ...]
    constant: Constant
    groups: tuple[RankedGroup, ...]

    def _report(self) -> Report:
        parts: list[Part] = [*_in_words(self), _ranking(self), *_chart(self), *_groups(self)]
        names = [model.name for model in self.models[:_SHOWN_BY_GROUP]]
        lines = {name: [(group, group.values[name]) for group in self.groups] for name in names}
        parts += trends(self.read, self.losses[0].label, lines)
        read = replace(self.read, predictions=tuple(_together(self.read.predictions)))
        counts = self.rows, self.dropped, self.filtered, self.clusters, self.positions
        parts += [Text(""), *how_read(read, *counts, self.samples)]
        leader = self.models[0].name
        return Report(self, parts, _main(self), [leader], subject=subject_of(self.read))


def _together(predictions: Sequence[Columns]) -> Iterator[Columns]:
    """Models that are read alike need only one line to say how."""
    for how in dict.fromkeys((each.format, each.read_as) for each in predictions):
        alike = [each for each in predictions if (each.format, each.read_as) == how]
        files = listed(dict.fromkeys(each.file for each in alike), 2)
        columns = tuple(dict.fromkeys(name for each in alike for name in each.columns))
        yield replace(alike[0], file=files, columns=columns)


def _in_words(result: RankResult) -> Iterator[Text]:
    leader, *others = result.models
    close = [model.name for model in others if model.verdict == "unclear"]
    untested = [model.name for model in others if model.verdict is None]
    if leader.verdict is None:
        has_runs = any(model.runs > 1 for model in result.models)
        why = f"{result.losses[0].label} has no interval"
        if has_runs and 1 in (leader.runs, max(model.runs for model in others)):
            why = "one run does not show how a model's runs vary"
        yield Text(f"{leader.name} is first; {why}, so there is no test.", "strong")
    elif close:
        names = " and ".join(close) if len(close) == 2 else listed(close, 5)
        verb = "is" if len(close) == 1 else "are"
        yield Text(f"{leader.name} is best; {names} {verb} not significantly worse.", "strong")
    else:
        worse = [model.name for model in others if model.verdict == "worse"]
        rest = f"{listed(worse, 5)} are" if untested else "all the others are"
        rest = f"{worse[0]} is" if len(worse) == 1 else rest
        yield Text(f"{leader.name} is best; {rest} worse.", "strong")
    if leader.verdict and untested:
        yield Text(f"Not tested, as one run does not show how runs vary: {listed(untested, 5)}.")
    weak = [model.name for model in result.models if model.beats_constant is False]
    if weak:
        yield Text(f"No better than a constant: {listed(weak, 5)}.", "bad")


def _level(result: RankResult) -> str:
    """Show as many digits as tell the level from 100%."""
    share = 100 * ALPHA / math.comb(len(result.models), 2)
    return f"{100 - share:.{max(3, 3 - math.floor(math.log10(share)))}g}%"


def _ranking(result: RankResult) -> Table:
    names = [written(x.title, 3) for x in result.losses]
    has_runs = any(model.runs > 1 for model in result.models)
    cells: list[Sequence[Cell]] = [
        (
            model.name,
            *model.values.values(),
            model.runs if has_runs else None,
            brief(model.sd),
            None
            if model.rank == 1 or (model.interval and (len(names) > 1 or has_runs))
            else brief(model.difference),
            model.interval and (brief(model.interval[0]), " to ", brief(model.interval[1])),
            model.verdict,
            brief(model.skill),
        )
        for model in result.models
    ]
    tones = [_TONES.get(model.verdict, "plain") for model in result.models]
    if any(value is not None for value in result.constant.values.values()):
        cells.append(("(constant)", *result.constant.values.values(), *[None] * 6))
        tones.append("muted")
    columns = ("model", *names, "runs", "sd", "gap", "CI of the gap", "verdict", "skill")
    caption = None
    if any(model.interval for model in result.models):
        loss, leader = result.losses[0].label, result.models[0].name
        caption = f"Each gap in {loss} to {leader} has a {_level(result)} CI"
        caption += "." if len(result.models) == 2 else ", for 95% over all pairs."
    return Table(None, columns, cells, caption, tones).without_empty_columns()


def _chart(result: RankResult) -> Iterator[Intervals]:
    leader, label = result.models[0].name, result.losses[0].label
    rows = [
        (model.name, model.interval[0], model.difference or 0, model.interval[1])
        for model in result.models[:_CHARTED]
        if model.interval
    ]
    if rows:
        axis = f"{label} less that of {leader}, with its {_level(result)} CI"
        yield Intervals(f"Gap to {leader} in {label}", axis, [(leader, 0, 0, 0), *rows])


def _groups(result: RankResult) -> Iterator[Table]:
    names = [model.name for model in result.models[:_SHOWN_BY_GROUP]]
    for column, found in groupby(result.groups, lambda group: group.column):
        every = list(found)
        cells = [
            (group_name(group.key), group.rows, *map(group.values.get, names), group.best)
            for group in every[:SHOWN_GROUPS]
        ]
        caption = more_groups(len(every))
        if not caption and len(names) < len(result.models):
            caption = "The other models are in --format json"
        title = f"{result.losses[0].label} by {column}"
        columns = (column, f"{unit_of(result.read)}s", *names, "best")
        yield Table(title, columns, cells, caption or None)


def _main(result: RankResult) -> Table:
    """One row a model, one for the constant and, with --by, one for each model in each group."""
    labels = [loss.label for loss in result.losses]
    tests = ["difference", "low", "high", "p", "verdict", "skill"]
    columns = ["rank", "model", *labels, *tests, "rows"]
    if result.groups:
        columns += ["column", "key"]
    if any(model.runs > 1 for model in result.models):
        columns += ["runs", "sd"]
    rows: list[dict[str, Cell]] = []
    for model in result.models:
        low, high = model.interval or (None, None)
        figures = model.difference, low, high, model.p, model.verdict, model.skill
        rows.append({"rank": model.rank, "model": model.name, **model.values})
        rows[-1] |= zip(tests, figures, strict=True)
        rows[-1] |= {"runs": model.runs, "sd": model.sd}
    if any(value is not None for value in result.constant.values.values()):
        rows.append({"model": "(constant)", **result.constant.values})
    for group in result.groups:
        where: dict[str, Cell] = {"rows": group.rows, "column": group.column, "key": group.key}
        rows += [
            where
            | {"model": name, labels[0]: value, "verdict": "best" if name == group.best else None}
            for name, value in group.values.items()
        ]
    return Table(
        None, columns, [[({"rows": result.rows} | row).get(c) for c in columns] for row in rows]
    )
