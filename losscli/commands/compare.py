"""`compare`: is model B significantly better than model A on the same rows?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from itertools import groupby
from typing import Annotated, Any, NamedTuple

import numpy as np

from losscli.commands.common import shared
from losscli.commands.common.contrasts import (
    Contrast,
    Gap,
    cluster_count,
    interval_notes,
    require_direction,
    require_groups_of_rows,
    require_weight,
    why_no_interval,
    with_clustering,
)
from losscli.commands.common.parts import (
    SHOWN_GROUPS,
    Identified,
    brief,
    brief_interval,
    group_name,
    hidden_groups,
    how_read,
    more_groups,
    rows_kept,
    rows_shown,
    subject_of,
    table_of_rows,
    unit_of,
)
from losscli.commands.common.shared import InputKeywords, measures, per_sample_sink, read_options
from losscli.commands.common.trends import trends
from losscli.commands.common.verbs import verb
from losscli.commands.compute.detail import loss_result
from losscli.commands.compute.result import LossResult
from losscli.core.errors import Fault, listed
from losscli.core.keywords import column_names
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.output.report import Cell, Part, Report, Table, Text, Tone, written
from losscli.output.result import Result
from losscli.scoring.accumulators import Grouped, Pooled, Top, Value, values_of
from losscli.scoring.describe import Read
from losscli.scoring.job import Job
from losscli.scoring.request import Model, Request
from losscli.scoring.run import Run, execute
from losscli.scoring.scored import Scored
from losscli.scoring.uncertainty.differences import worsening
from losscli.scoring.uncertainty.trials import Kept, Trial, keep_for_trial
from losscli.stats.moments import Groups
from losscli.tables.selection import Names

_TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "unclear": "plain"}


@record
class Change(Identified):
    a: float
    b: float


@record
class GroupContrast(Contrast):
    column: str
    key: str
    rows: int


@record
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
    positive: str | None = None
    gaps: Sequence[Gap] = field(default=(), repr=False, compare=False)  # in all, then by each --by
    is_score: bool = field(default=False, repr=False)
    title: Cell = field(default=None, repr=False)


@record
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
    samples: int | None = None  # that --per made of the rows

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
    loss: shared.DefaultSpecs = (),
    pred_b: Annotated[
        Names | None, shared.columns("B's prediction columns, where they differ from A's.")
    ] = None,
    cluster: shared.Cluster = None,
    worst: shared.Worst = None,
    per_sample: shared.PerSample = None,
    scheduler: shared.Scheduler = None,
    **keywords: InputKeywords,
) -> CompareResult:
    """Score two models on the same rows, with the same parameters, and test the difference b - a.

    >>> losscli.compare(a=[3, 5], b=[1, 3], targets=[1, 2], loss="mae").losses[0].difference
    -2.0
    """
    options, comparison = read_options(keywords, cluster=cluster), Comparison(0, 1, worst)
    if b is None and not pred_b:
        hint = "Give B's file or, if A holds both models, name B's columns with --pred-b."
        raise Fault.BAD_OPTION("there is no model B.", hint)
    models = [Model("a", a), Model("b", b, column_names(pred_b), "--pred-b", shares_file=b is None)]
    asked = measures(loss, has_default=True)
    request = Request(
        models, targets, asked, options, scheduler, has_intervals=True, suffixes=("_a", "_b")
    )
    with per_sample_sink(per_sample) as sink:
        job = Job.of(request)
        require_intervals(job)
        return comparison.result(*execute(job, comparison.keep, sink))


def require_intervals(job: Job) -> None:
    """Refuse any measure or grouping that has no paired interval."""
    for number, measure in enumerate(job.measures):
        require_direction(measure.loss)
        refusal = why_no_interval(measure.loss, job.plan.tasks[0, number])
        if refusal:
            raise refusal
    require_groups_of_rows(job.plan)


class _Pair(NamedTuple):
    """What is kept of two models, each entry under every measure."""

    a: tuple[Value | Pooled, ...]
    b: tuple[Value | Pooled, ...]
    trials: tuple[Kept, ...]


class Compared(NamedTuple):
    pairs: tuple[Grouped[_Pair], ...]  # in all, then by each --by
    regressed: dict[int, Top]  # by the position of a measure that has rows
    improved: dict[int, Top]

    def gaps(self, position: int) -> list[Gap]:
        """Return the gaps under one measure: in all, then by each --by."""
        pairs = (grouped.kept for grouped in self.pairs)
        trials = (Trial(x.trials[position], [x.a[position], x.b[position]]) for x in pairs)
        return [Gap.of(trial, 0, 1) for trial in trials]


@record
class Comparison:
    """`a` and `b` are positions among a run's models."""

    a: int
    b: int
    worst: int | None

    def keep(self, scored: Scored) -> Compared:
        """Return the accumulators of one batch."""
        models, numbers = (self.a, self.b), range(len(scored.measures))

        def pair(groups: Groups) -> _Pair:
            trials = tuple(keep_for_trial(scored, number, models, groups) for number in numbers)
            a, b = (values_of(scored, model, groups) for model in models)
            return _Pair(a, b, trials)

        most, own = rows_kept(self.worst), scored.of(self.b)
        changes = {i: worsening(losses, own[i]) for i, losses in scored.of(self.a).items()}
        return Compared(
            Grouped.each(scored.batch, pair),
            {i: Top.of(scored, each, most, above=0) for i, each in changes.items()},
            {i: Top.of(scored, -each, most, above=0) for i, each in changes.items()},
        )

    @np.errstate(all="ignore")
    def result(self, run: Run, kept: Compared) -> CompareResult:
        """Test the difference under every measure."""
        require_weight(run)
        notes = [*run.notes, *hidden_groups(run.job.plan, kept.pairs[1:])]
        losses = [self._loss(run, kept, i, notes) for i in range(len(run.job.measures))]
        estimates = {loss.label: [gap.estimate for gap in loss.gaps] for loss in losses}
        wholes = [each[0] for each in estimates.values()]
        return CompareResult(
            rows=run.rows,
            dropped=run.dropped,
            read=with_clustering(run.read, wholes),
            losses=tuple(losses),
            filtered=run.filtered,
            clusters=cluster_count(wholes),
            positions=run.positions,
            samples=run.samples,
            notes=tuple(dict.fromkeys([*notes, *interval_notes(run, estimates)])),
        )

    def _changes(self, run: Run, top: Top | None, position: int) -> tuple[Change, ...]:
        rows = top.finish()[: rows_shown(self.worst, run.rows)] if top else []
        return tuple(
            Change(
                *run.identify(r),
                r.loss(self.a, position),
                r.loss(self.b, position),
                **run.beside(r),
            )
            for r in rows
        )

    def _loss(self, run: Run, kept: Compared, position: int, notes: list[Note]) -> LossContrast:
        plan, measure, whole = run.job.plan, run.job.measures[position], kept.pairs[0]
        a, b = (
            loss_result(run, [Grouped(None, whole.rows, values)], model, position, notes)
            for model, values in ((self.a, whole.kept.a), (self.b, whole.kept.b))
        )
        require_one_definition([a, b])
        gaps, groups = kept.gaps(position), []
        for grouping, grouped, gap in zip(plan.groups, kept.pairs[1:], gaps[1:], strict=True):
            contrasts = gap.contrasts(measure.sign)
            badness = measure.sign * np.array([each.difference for each in contrasts], float)
            groups += [
                GroupContrast(**vars(contrasts[i]), column=grouping.option, key=key, rows=rows)
                for i, key, rows in grouped.arranged(grouping, badness, plan.options)
            ]
        return LossContrast(
            **vars(gaps[0].contrasts(measure.sign)[0]),
            name=measure.loss.name,
            spec=measure.spec,
            label=measure.label,
            params=a.params,
            per_sample=measure.figure,
            regressed=self._changes(run, kept.regressed.get(position), position),
            improved=self._changes(run, kept.improved.get(position), position),
            groups=tuple(groups),
            higher_is_better=measure.loss.higher_is_better,
            positive=a.positive,
            gaps=gaps,
            title=a.title,
            is_score=not measure.has_rows,
        )


def require_one_definition(losses: Sequence[LossResult]) -> None:
    """Refuse to compare models for which the data settled a score in different ways."""
    ways = {written(loss.title, 3): None for loss in losses}
    if len(ways) > 1:
        raise Fault.BAD_LOSS(
            f"the models would be scored in different ways: {listed(ways)}.",
            f"Say which, as in {losses[0].name}:average=macro or with --positive.",
        )


def _report(result: CompareResult) -> Report:
    facts = result.rows, result.dropped, result.filtered, result.clusters, result.positions
    reading, names = how_read(result.read, *facts, result.samples), _who_is_who(result.read)
    unit = unit_of(result.read)
    rows: list[Part] = []
    groups: list[Part] = []
    for loss in result.losses:
        for title, changes in (("regressed", loss.regressed), ("improved", loss.improved)):
            if changes:
                columns = f"{loss.per_sample} of A", f"{loss.per_sample} of B"
                rows.append(changes_table(f"Most {title} {unit}s", columns, changes))
        groups += _groups(loss, unit)
        a, b = [(x, x.a) for x in loss.groups], [(x, x.b) for x in loss.groups]
        groups += trends(result.read, loss.label, {"A": a, "B": b})
    cells = [(loss.title, *_cells(loss), brief(loss.p)) for loss in result.losses]
    table = Table("B against A", ("loss", "A", "B", "B - A", "95% CI", "p"), cells)
    verdicts = [Text(_in_words(x, result.clusters), _TONES[x.verdict]) for x in result.losses]
    if any(loss.verdict == "worse" for loss in result.losses):
        verdicts.append(Text("To see where, run losscli diagnose on B with --against A.", "muted"))
    differences = [loss.difference for loss in result.losses]
    # A page is read from its top, and a terminal from its end.
    page: list[Part] = [names, *verdicts, table, *groups, *rows, Text(""), *reading]
    screen: list[Part] = [*reading, names, *rows, *groups, table, *verdicts]
    subject = subject_of(result.read)
    return Report(result, page, _main(result), differences, subject=subject, screen=screen)


def _who_is_who(read: Read) -> Text:
    a, b = read.predictions[0], read.predictions[-1]
    names = (listed(a.columns, 4), listed(b.columns, 4)) if a.file == b.file else (a.file, b.file)
    return Text("A is {}, and B is {}".format(*names), "muted")


def changes_table(title: str, names: tuple[str, str], changes: Sequence[Change]) -> Table:
    cells = [(change.a, change.b, change.b - change.a) for change in changes]
    return table_of_rows(title, changes, (*names, "change"), cells)


def _cells(contrast: Contrast) -> tuple[Cell, ...]:
    return contrast.a, contrast.b, contrast.difference, brief_interval(contrast.interval)


def _groups(loss: LossContrast, unit: str) -> Iterator[Table]:
    for column, found in groupby(loss.groups, lambda group: group.column):
        every = list(found)
        shown = every[:SHOWN_GROUPS]
        yield Table(
            f"{loss.label} by {column}",
            (column, f"{unit}s", "A", "B", "95% CI of B - A", "B is"),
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
    if loss.interval is None and loss.is_score and clusters != 1:
        why = "it is the same for both" if loss.a == loss.b else "too few rows bear on it"
        return f"Unclear on {loss.label}: {why}."
    if loss.interval is None:
        unit = "cluster" if clusters else "row"
        return f"Unclear on {loss.label}: one {unit} is too few to tell."
    if loss.interval == (0, 0):
        return f"Unclear on {loss.label}: every row has the same loss under both."
    return f"The difference in {loss.label} is not significant."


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
