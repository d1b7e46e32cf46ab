"""Refuse gates that could pass by accident, score the rows, judge the rest, and report."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Annotated, Any, NamedTuple, Unpack

from losscli.commands import shared
from losscli.commands.check import gates
from losscli.commands.check.baseline import (
    Baseline,
    load_baseline,
    other_readings,
    require_same_reading,
)
from losscli.commands.check.gates import (
    LIMITS,
    Gate,
    Limits,
    LimitSpec,
    Tolerance,
    parse_limits,
    with_rounding,
)
from losscli.commands.compare import (
    Compared,
    Comparison,
    changes_table,
    require_means,
)
from losscli.commands.compute import ComputeResult, Detail, LossResult, Totals
from losscli.commands.contrasts import contrasts_within
from losscli.commands.keywords import SCALAR, Keyword, of_type, verb, whole
from losscli.commands.parts import groups_tables, how_read, rows_table
from losscli.commands.shared import FilePath, InputKeywords, per_sample_sink, read_options
from losscli.core.errors import Fault, InputError, Note, Place, counted, idle_option
from losscli.infer.options import Model, Names
from losscli.losses.numeric import is_automatic
from losscli.output.report import Case, Part, Report, Result, Table, Text
from losscli.scoring.describe import Read
from losscli.scoring.differences import Trimmed
from losscli.scoring.fold import RowSink
from losscli.scoring.job import Job, Request, Scored
from losscli.scoring.run import execute

_LEAST = replace(whole(0), has_type=lambda value: isinstance(value, Real))
_SAVED = of_type("a path, or a saved result as a dict", str, os.PathLike, Mapping)


@dataclass(frozen=True)
class CheckResult(Result):
    """Has `passed`, `gates` and `notes`, as the JSON does. It is true if every gate passed."""

    command = "check"

    passed: bool
    gates: tuple[Gate, ...]
    rows: int
    dropped: int
    read: Read
    losses: tuple[LossResult, ...]
    filtered: int = 0
    clusters: int | None = None

    def __bool__(self) -> bool:
        return self.passed

    def _report(self) -> Report:
        return _report(self)


@verb
def check(
    *,
    predictions: shared.Predictions,
    targets: shared.Targets = None,
    loss: shared.Specs,
    max: Annotated[
        LimitSpec, Keyword(LIMITS, "LIMIT", "Limit on the value; NAME=LIMIT with several losses.")
    ] = None,
    min: Annotated[LimitSpec, Keyword(LIMITS, "LIMIT", "The least that a score may be.")] = None,
    max_row: Annotated[LimitSpec, Keyword(LIMITS, "LIMIT", "Limit on every row.")] = None,
    max_group: Annotated[LimitSpec, Keyword(LIMITS, "LIMIT", "Limit on every --by group.")] = None,
    min_per_group: Annotated[
        LimitSpec, Keyword(LIMITS, "LIMIT", "The least that a score may be in any --by group.")
    ] = None,
    min_group: Annotated[
        int, Keyword(_LEAST, "N", "Judge only groups of N rows or more, as --min-rows does.")
    ] = 1,
    expect_rows: Annotated[
        int | None, Keyword(whole(0), "N", "Fail unless exactly N rows are scored.")
    ] = None,
    baseline: Annotated[
        FilePath | Mapping[str, Any] | None,
        Keyword(_SAVED, "FILE", "Fail if worse than this saved compute JSON.", is_input=True),
    ] = None,
    against: Annotated[Any, shared.table("OLD", "Fail if surely worse than this model.")] = None,
    pred_b: Annotated[
        Names | None, shared.columns("The old model's columns, where they differ from the new.")
    ] = None,
    cluster: shared.Cluster = None,
    tolerance: Annotated[
        float | str | None,
        Keyword(SCALAR, "0.01|2%", "How much worse than --baseline or --against may pass."),
    ] = None,
    worst: shared.Worst = None,
    per_sample: shared.PerSample = None,
    scheduler: shared.Scheduler = None,
    **keywords: Unpack[InputKeywords],
) -> CheckResult:
    """Judge every gate. A failed gate is a result; only bad input raises `InputError`.

    >>> limits = {"mse": 4, "mae": 2}
    >>> losscli.check(predictions=[1, 5], targets=[1, 2], loss=["mse", "mae"], max=limits).passed
    False
    """
    if "min_rows" in keywords and min_group not in (1, keywords["min_rows"]):
        raise Fault.BAD_OPTION("--min-rows is another name for --min-group here. Give one.")
    min_group = keywords.pop("min_rows", min_group)
    options, measures = read_options(keywords, cluster=cluster), shared.measures(loss)
    limits = Limits(
        parse_limits(max, measures, "--max") + parse_limits(min, measures, "--min"),
        parse_limits(max_row, measures, "--max-row"),
        parse_limits(max_group, measures, "--max-group")
        + parse_limits(min_per_group, measures, "--min-per-group"),
        min_group,
        expect_rows,
        None if tolerance is None else Tolerance.parse(tolerance),
    )
    source = os.fspath(baseline) if isinstance(baseline, os.PathLike) else baseline
    saved = None if source is None else load_baseline(source, measures)
    # The new model stays first, so that rows are numbered as in its file.
    models = [Model("predictions", predictions)]
    if against is not None:
        models.append(Model("against", against, shared.names(pred_b), "--pred-b"))
    elif pred_b is not None:
        raise Fault.BAD_OPTION("--pred-b names the old model's columns.", "Add --against OLD.")
    request = Request(models, targets, measures, options, scheduler, reference=len(models) - 1)
    with per_sample_sink(per_sample) as sink:
        return _judge(request, limits, saved, worst, sink)


class _Kept(NamedTuple):
    totals: Totals
    differences: Compared | None
    trimmed: tuple[Trimmed, ...]  # for each loss, if there is an old model
    rows_above: tuple[int, ...]  # each of the limits on rows


def _judge(
    request: Request,
    limits: Limits,
    baseline: Baseline | None,
    worst: int | None,
    sink: RowSink | None,
) -> CheckResult:
    detail = Detail(worst)
    comparison = Comparison(1, 0, worst, has_groups=False) if len(request.models) > 1 else None
    has_reference = bool(comparison or baseline)
    _refuse_idle(limits, has_reference, request)
    job = Job.of(replace(request, measures=baseline.measures) if baseline else request)
    if comparison:
        require_means(job)

    def keep(scored: Scored) -> _Kept:
        above = (scored.of(0)[i].rows > with_rounding(limit) for i, limit in limits.rows)
        differences = comparison.keep(scored) if comparison else None
        compared = range(len(request.measures) if comparison else 0)
        trimmed = tuple(Trimmed.of(scored, ((1, i), (0, i))) for i in compared)
        counts = tuple(int(rows.sum()) for rows in above)
        return _Kept(detail.keep(scored), differences, trimmed, counts)

    run, kept = execute(job, keep, sink)
    result, tolerance = detail.result(run, kept.totals), limits.tolerance or Tolerance()
    losses, notes, clusters = result.losses, result.notes, None
    if baseline:
        _require_comparable(baseline, result, limits)
    for position, loss in enumerate(losses):
        if _is_unanchored(position, request, limits, baseline):
            raise _automatic_limit(loss)
    judged = [gates.value_gate(losses[i], limit) for i, limit in limits.values]
    for (i, limit), count in zip(limits.rows, kept.rows_above, strict=True):
        judged.append(gates.row_gate(losses[i], limit, count))
    judged += [gates.group_gate(losses[i], limit, limits.min_group) for i, limit in limits.groups]
    if baseline:
        for loss, saved in zip(losses, baseline.values, strict=True):
            judged.append(gates.baseline_gate(loss, saved, baseline.file, tolerance))
    if comparison and kept.differences:
        compared = comparison.result(run, kept.differences)
        notes = tuple(dict.fromkeys([*notes, *compared.notes]))
        clusters = compared.clusters
        for i, (rest, apart) in enumerate(trimmed.finish() for trimmed in kept.trimmed):
            changes, [trimmed] = (
                comparison.changes(run, apart, i),
                contrasts_within(rest, job.measures[i].sign),
            )
            judged.append(gates.paired_gate(compared.losses[i], trimmed, changes, tolerance))
    if limits.expect_rows is not None:
        judged.append(gates.count_gate(result, limits.expect_rows))
    if all(gate.passed for gate in judged):
        judged += gates.infinity_gates(losses)
    passed = all(gate.passed for gate in judged)
    notes = (*notes, *_remarks(result, limits, baseline, has_reference))
    facts = run.rows, run.dropped, run.read
    return CheckResult(passed, tuple(judged), *facts, losses, run.filtered, clusters, notes=notes)


def _require_comparable(baseline: Baseline, result: ComputeResult, limits: Limits) -> None:
    require_same_reading(baseline, result.read)
    if result.rows < baseline.rows and limits.expect_rows is None:
        raise Fault.BAD_BASELINE(
            f"it scored {counted(baseline.rows, 'row')}, but this run only {result.rows:,}.",
            f"If that is as it should be, add --expect-rows {result.rows}.",
            Place(baseline.file),
        )


def _remarks(
    result: ComputeResult, limits: Limits, baseline: Baseline | None, has_reference: bool
) -> Iterator[Note]:
    if baseline and baseline.rows != result.rows:
        message = (
            f"The baseline scored {counted(baseline.rows, 'row')}, and this run {result.rows:,}."
        )
        yield Note("baseline-rows", message)
    yield from other_readings(baseline, result) if baseline else ()
    idle = [loss.label for number, loss in enumerate(result.losses) if number not in limits.limited]
    if idle and not has_reference:
        yield Note("no-gate", f"No limit was given for {', '.join(idle)}.")
    if limits.min_group > 1 and not limits.groups:
        yield idle_option("--min-group", "it applies to --max-group and --min-per-group")


def _is_unanchored(
    number: int, request: Request, limits: Limits, baseline: Baseline | None
) -> bool:
    """Tell whether a limit is a fixed number, while the loss's scale follows the model."""
    if number in limits.limited:
        return is_automatic(request.measures[number].loss)
    # A perfect baseline has no k to lend, so a tolerance above its 0 is such a number too.
    has_room = limits.tolerance is not None and limits.tolerance.limit(0) > 0
    return has_room and baseline is not None and is_automatic(baseline.measures[number].loss)


def _refuse_idle(limits: Limits, has_reference: bool, request: Request) -> None:
    if not (limits.limited or has_reference or limits.expect_rows is not None):
        raise Fault.BAD_GATE(
            "there is no gate to check.",
            "Add --max, --min, --max-row, --max-group, --min-per-group, "
            "--expect-rows, --baseline or --against.",
        )
    if limits.groups and not request.options.by:
        raise Fault.BAD_GATE("a limit on groups has none to judge.", "Name their column with --by.")
    if request.options.cluster and len(request.models) == 1:
        raise Fault.BAD_GATE("--cluster applies to --against, which is not given.")
    if limits.tolerance and not has_reference:
        raise Fault.BAD_GATE(
            "--tolerance applies to --baseline and --against, and neither is given."
        )


def _automatic_limit(loss: LossResult) -> InputError:
    k = loss.params["k"]
    return Fault.BAD_GATE(
        f"a fixed limit on {loss.label} needs a fixed k, as k=auto rescales itself to a bad model.",
        f"This run has k={k}. Write the k of the run that the limit came from, "
        f"as in --loss {loss.name}:k={k or 1:.6g}.",
    )


def _report(result: CheckResult) -> Report:
    judged = result.gates
    cases = [Case(gate.name, gate.passed, _message(gate), _culprits(gate)) for gate in judged]
    parts: list[Part] = [
        *how_read(result.read, result.rows, result.dropped, result.filtered, result.clusters)
    ]
    parts += [table for case in cases for table in case.details]
    columns = ("gate", "value", "limit", "margin", "result")
    cells = [(g.name, g.value, g.limit, g.margin, "pass" if g.passed else "FAIL") for g in judged]
    parts.append(
        Table("Gates", columns, cells, tones=["good" if g.passed else "bad" for g in judged])
    )
    parts += [Text(f"{gate.name}: {gate.detail}.") for gate in judged if gate.detail]
    if failed := sum(not gate.passed for gate in judged):
        parts.append(Text(f"Failed {failed} of {counted(len(judged), 'gate')}.", "bad"))
    else:
        parts.append(Text(f"Passed {counted(len(judged), 'gate')}.", "good"))
    return Report(result, parts, Table(None, columns, cells), cases=cases)


def _message(gate: Gate) -> tuple[str | float, ...]:
    return (
        "value ",
        "none" if gate.value is None else gate.value,
        ", limit ",
        gate.limit,
        gate.detail and f": {gate.detail}",
    )


def _culprits(gate: Gate) -> list[Table]:
    tables = list(groups_tables({gate.figure: gate.groups}))
    if gate.rows:
        tables.append(rows_table(f"{gate.name}: rows to look at", gate.figure, gate.rows))
    if gate.regressed:
        title = f"{gate.name}: most regressed"
        tables.append(changes_table(title, ("old", "new"), gate.regressed))
    return tables
