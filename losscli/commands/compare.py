"""`compare`: is model B better than model A on the same rows, and how surely?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Annotated, Any, NamedTuple

import numpy as np

from losscli.commands import shared
from losscli.commands.contrasts import (
    Contrast,
    brief,
    cluster_count,
    contrasts_within,
    interval_notes,
    mean_in_place_of,
    require_direction,
    require_weight,
)
from losscli.commands.parts import (
    SHOWN_GROUPS,
    described,
    group_name,
    hidden_groups,
    how_read,
    more_groups,
    rows_kept,
    rows_shown,
)
from losscli.commands.shared import InputKeywords, measures, per_sample_sink, read_options
from losscli.commands.verbs import verb
from losscli.core.errors import Fault, listed
from losscli.core.keywords import column_names
from losscli.output.report import Cell, Part, Report, Table, Text, Tone
from losscli.output.result import Result
from losscli.scoring.accumulators import Entry, Grouped, Top
from losscli.scoring.describe import Read
from losscli.scoring.differences import Pair, worsening
from losscli.scoring.job import Job
from losscli.scoring.request import Model, Request
from losscli.scoring.run import Run, execute
from losscli.scoring.scored import Scored
from losscli.stats.moments import Groups
from losscli.tables.selection import Names

_TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "unclear": "plain"}


@dataclass(frozen=True)
class Change:
    row: int
    id: str | None
    target: str | float | None
    a: float
    b: float
    show: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class GroupContrast(Contrast):
    column: str
    key: str
    rows: int


@dataclass(frozen=True)
class LossContrast(Contrast):
    name: str
    spec: str
    label: str
    params: Mapping[str, float | str]
    per_sample: str
    regressed: tuple[Change, ...]
    improved: tuple[Change, ...]
    groups: tuple[GroupContrast, ...]
    higher_is_better: bool = False


@dataclass(frozen=True)
class CompareResult(Result):
    """Has `rows`, `dropped`, `losses` and `notes`, as the JSON does."""

    command = "compare"

    rows: int
    dropped: int
    read: Read
    losses: tuple[LossContrast, ...]
    filtered: int = 0
    clusters: int | None = None
    positions: int | None = None

    def _report(self) -> Report:
        return _report(self)


@verb
def compare(
    *,
    a: Annotated[Any, shared.table("A", "The first model's predictions.")],
    b: Annotated[
        Any, shared.table("B", "The second model's predictions, unless A has both.")
    ] = None,
    targets: shared.Targets = None,
    loss: shared.Specs,
    pred_b: Annotated[
        Names | None, shared.columns("B's prediction columns, where they differ from A's.")
    ] = None,
    cluster: shared.Cluster = None,
    worst: shared.Worst = None,
    per_sample: shared.PerSample = None,
    scheduler: shared.Scheduler = None,
    **keywords: InputKeywords,
) -> CompareResult:
    """Score two models on the same rows, with A's parameters, and test the difference b - a.

    >>> losscli.compare(a=[3, 5], b=[1, 3], targets=[1, 2], loss="mae").losses[0].difference
    -2.0
    """
    options, comparison = read_options(keywords, cluster=cluster), Comparison(0, 1, worst)
    if b is None and not pred_b:
        hint = "Give B's file or, if A holds both models, name B's columns with --pred-b."
        raise Fault.BAD_OPTION("there is no model B.", hint)
    models = [Model("a", a), Model("b", b, column_names(pred_b), "--pred-b", shares_file=b is None)]
    request = Request(models, targets, measures(loss), options, scheduler, suffixes=("_a", "_b"))
    with per_sample_sink(per_sample) as sink:
        job = Job.of(request)
        require_intervals(job)
        return comparison.result(*execute(job, comparison.keep, sink))


def require_intervals(job: Job) -> None:
    """Refuse any measure or grouping that has no paired interval."""
    for number, measure in enumerate(job.measures):
        loss = measure.loss
        require_direction(loss)
        mean = mean_in_place_of(loss, job.plan.tasks[0, number])
        if mean:
            raise Fault.NO_INTERVAL(
                f"{loss.name} is not a mean over rows here, so it has no paired interval.",
                f"Compare the models with --loss {mean}.",
            )
    if job.plan.has_positions and not all(grouping.parts for grouping in job.plan.groups):
        problem = "an interval is over rows, and a row holds positions of several classes."
        raise Fault.NO_INTERVAL(problem, "rank --by target shows each class's values.")


class Compared(NamedTuple):
    pairs: tuple[Grouped[tuple[Pair, ...]], ...]  # of each loss: in all, then by each --by
    regressed: tuple[Top, ...]
    improved: tuple[Top, ...]


@dataclass(frozen=True)
class Comparison:
    """`a` and `b` are positions among a run's models."""

    a: int
    b: int
    worst: int | None

    def keep(self, scored: Scored) -> Compared:
        both = list(zip(scored.of(self.a).values(), scored.of(self.b).values(), strict=True))
        changes = [worsening(a, b) for a, b in both]

        def pairs(groups: Groups) -> tuple[Pair, ...]:
            return tuple(Pair.of(a, b, groups) for a, b in both)

        most = rows_kept(self.worst)
        return Compared(
            Grouped.each(scored.batch, pairs),
            tuple(Top.of(scored, each, most, above=0) for each in changes),
            tuple(Top.of(scored, -each, most, above=0) for each in changes),
        )

    @np.errstate(all="ignore")
    def result(self, run: Run, kept: Compared) -> CompareResult:
        whole, *grouped = (each.kept[0].difference for each in kept.pairs)
        require_weight(whole)
        losses = tuple(self._loss(run, kept, i) for i in range(len(run.job.measures)))
        notes = (
            *run.notes,
            *interval_notes(run, whole, grouped),
            *hidden_groups(run.job.plan, kept.pairs[1:]),
        )
        facts = run.rows, run.dropped, run.read, losses, run.filtered, cluster_count(whole)
        return CompareResult(*facts, run.positions, notes=notes)

    def _changes(self, run: Run, rows: Sequence[Entry], position: int) -> tuple[Change, ...]:
        return tuple(
            Change(
                *run.identify(r), r.loss(self.a, position), r.loss(self.b, position), run.shown(r)
            )
            for r in rows
        )

    def _loss(self, run: Run, kept: Compared, position: int) -> LossContrast:
        def changes(top: Top) -> tuple[Change, ...]:
            return self._changes(run, top.finish()[: rows_shown(self.worst, run.rows)], position)

        plan, measure, groups = run.job.plan, run.job.measures[position], []
        for grouping, grouped in zip(plan.groups, kept.pairs[1:], strict=False):
            contrasts = contrasts_within(grouped.kept[position], measure.sign)
            badness = measure.sign * np.array([each.difference for each in contrasts], float)
            groups += [
                GroupContrast(**vars(contrasts[i]), column=grouping.option, key=key, rows=rows)
                for i, key, rows in grouped.arranged(grouping, badness, plan.options)
            ]
        return LossContrast(
            **vars(contrasts_within(kept.pairs[0].kept[position], measure.sign)[0]),
            name=measure.loss.name,
            spec=measure.spec,
            label=measure.label,
            params=measure.params,
            per_sample=measure.figure,
            regressed=changes(kept.regressed[position]),
            improved=changes(kept.improved[position]),
            groups=tuple(groups),
            higher_is_better=measure.loss.higher_is_better,
        )


def _report(result: CompareResult) -> Report:
    parts: list[Part] = [
        *how_read(
            result.read,
            result.rows,
            result.dropped,
            result.filtered,
            result.clusters,
            result.positions,
        )
    ]
    parts.append(_who_is_who(result.read))
    for loss in result.losses:
        for title, changes in (("regressed", loss.regressed), ("improved", loss.improved)):
            if changes:
                title = f"Most {title} in {loss.per_sample}"
                parts.append(changes_table(title, ("A", "B"), changes))
        parts += _groups(loss)
    cells = [
        (described(loss.label, loss.params), *_cells(loss), brief(loss.p)) for loss in result.losses
    ]
    parts.append(Table("B against A", ("loss", "A", "B", "B - A", "95% interval", "p"), cells))
    parts += [
        Text(_in_words(loss, result.clusters), _TONES[loss.verdict]) for loss in result.losses
    ]
    return Report(result, parts, _main(result), [loss.difference for loss in result.losses])


def _who_is_who(read: Read) -> Text:
    a, b = read.predictions[0], read.predictions[-1]
    names = (listed(a.columns, 4), listed(b.columns, 4)) if a.file == b.file else (a.file, b.file)
    return Text("A is {}, and B is {}".format(*names), "muted")


def changes_table(title: str, names: tuple[str, str], changes: Sequence[Change]) -> Table:
    cells = [(c.row, c.id, *c.show.values(), c.target, c.a, c.b, c.b - c.a) for c in changes]
    columns = ("row", "id", *changes[0].show, "target", *names, "change")
    return Table(title, columns, cells).without_empty_columns()


def _cells(contrast: Contrast) -> tuple[Cell, ...]:
    interval = contrast.interval and (contrast.interval[0], " to ", contrast.interval[1])
    return contrast.a, contrast.b, contrast.difference, interval


def _groups(loss: LossContrast) -> Iterator[Table]:
    for column, found in groupby(loss.groups, lambda group: group.column):
        every = list(found)
        shown = every[:SHOWN_GROUPS]
        yield Table(
            f"{loss.label} by {column}",
            (column, "rows", "A", "B", "95% interval of B - A", "B is"),
            [(group_name(g.key), g.rows, g.a, g.b, _cells(g)[-1], g.verdict) for g in shown],
            more_groups(len(every)),
            [_TONES[group.verdict] for group in shown],
        )


def _in_words(loss: LossContrast, clusters: int | None) -> str:
    if loss.verdict != "unclear":
        share = abs(loss.difference / loss.a) if loss.a and loss.difference and loss.interval else 0
        by = f", by {100 * share:.3g}%" if 0.001 <= share < 9.99 else ""
        return f"B is {loss.verdict} than A on {loss.label}{by}."
    if loss.difference is None:
        return f"Unclear on {loss.label}: it is infinite for both."
    if loss.interval is None:
        return (
            f"Unclear on {loss.label}: one {'cluster' if clusters else 'row'} is too few to tell."
        )
    if loss.interval == (0, 0):
        return f"Unclear on {loss.label}: every row has the same loss under both."
    return f"Unclear on {loss.label}: the difference may be noise."


def _figures(each: Contrast) -> tuple[Cell, ...]:
    low, high = each.interval or (None, None)
    return each.a, each.b, each.difference, low, high, each.p, each.verdict


def _main(result: CompareResult) -> Table:
    columns = ["loss", "rows", "a", "b", "difference", "low", "high", "p", "verdict"]
    columns += ["column", "key"] if result.losses[0].groups else []
    cells: list[Sequence[Cell]] = []
    for loss in result.losses:
        cells.append((loss.label, result.rows, *_figures(loss), None, None)[: len(columns)])
        cells += [(loss.label, g.rows, *_figures(g), g.column, g.key) for g in loss.groups]
    return Table(None, columns, cells)
