"""One check: refuse gates that could pass by accident, score the rows, and judge the rest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from losscli.commands.check import against, gates
from losscli.commands.check.baseline import Baseline
from losscli.commands.check.comparable import require_comparable
from losscli.commands.check.gates import Gate, Limits, Tolerance, with_rounding
from losscli.commands.check.result import CheckResult
from losscli.commands.check.unpredicted import unpredicted_gates, without_leaving_out
from losscli.commands.common.contrasts import require_direction
from losscli.commands.compare import Compared, CompareResult, Comparison, require_intervals
from losscli.commands.compute.detail import Detail, Totals
from losscli.commands.compute.result import ComputeResult, LossResult
from losscli.core.errors import Fault, InputError
from losscli.core.notes import Doubt, Note, Remark, idle_option
from losscli.losses.numbers.numeric import is_automatic
from losscli.scoring.fold import RowSink
from losscli.scoring.job import Job
from losscli.scoring.request import Request
from losscli.scoring.run import Run, execute
from losscli.scoring.scored import Scored
from losscli.scoring.tally import Keys


class _Kept(NamedTuple):
    totals: Totals
    differences: Compared | None
    rows_above: tuple[int, ...]  # each of the limits on rows
    groups: tuple[Keys, ...]  # under each --by, where --subset may leave some out


def judge(
    request: Request,
    limits: Limits,
    baseline: Baseline | None,
    worst: int | None,
    sink: RowSink | None,
) -> CheckResult:
    """Score a request, and judge every gate on it."""
    has_old_model = len(request.models) > 1
    comparison = Comparison(against.OLD, against.NEW, worst) if has_old_model else None
    has_reference = bool(comparison or baseline)
    _refuse_idle(limits, has_reference, request)
    job = _job(request, baseline)
    detail = Detail(worst, fingerprinted_ids=job.plan.matching.shown_id if baseline else ())
    may_lose_groups = request.options.subset and job.plan.groups and job.plan.matching.target_file
    if may_lose_groups:
        for table in job.tables:
            table.keep()

    def keep(scored: Scored) -> _Kept:
        above = (scored.of(0)[i].rows > with_rounding(limit) for i, limit, _ in limits.rows)
        differences = comparison.keep(scored) if comparison else None
        groups = Keys.each(scored.batch.groups) if may_lose_groups else ()
        return _Kept(detail.keep(scored), differences, tuple(int(x.sum()) for x in above), groups)

    with without_leaving_out(job.plan):
        run, kept = execute(job, keep, sink)
    result = detail.result(run, kept.totals)
    notes, clusters, read = list(result.notes), None, run.read
    for position, loss in enumerate(result.losses):
        if _is_unanchored(position, request, limits, baseline):
            raise _automatic_limit(loss)
    judged = list(_fixed_gates(result, limits, kept))
    if baseline:
        notes += require_comparable(baseline, result, job.plan, limits.expect_rows)
        tolerance = limits.tolerance or Tolerance()
        for loss, saved in zip(result.losses, baseline.values, strict=True):
            judged.append(gates.baseline_gate(loss, saved, baseline.file, tolerance))
    if comparison and kept.differences:
        compared = comparison.result(run, kept.differences)
        notes += compared.notes
        clusters, read = compared.clusters, compared.read
        judged += _against_gates(run, compared, kept.differences, limits, notes)
    if limits.expect_rows is not None:
        judged.append(gates.count_gate(result, limits.expect_rows))
    judged += unpredicted_gates(run, kept.groups)
    if all(gate.passed for gate in judged):
        judged += gates.infinity_gates(result.losses)
    notes += _remarks(result, limits, request, has_reference)
    return CheckResult(
        passed=all(gate.passed for gate in judged),
        gates=tuple(judged),
        rows=run.rows,
        dropped=run.dropped,
        read=read,
        losses=result.losses,
        filtered=run.filtered,
        clusters=clusters,
        fingerprint=result.fingerprint,
        positions=run.positions,
        samples=run.samples,
        notes=tuple(dict.fromkeys(notes)),
    )


def _job(request: Request, baseline: Baseline | None) -> Job:
    """Open the files, and refuse what the baseline or the old model cannot be compared on."""
    if baseline:
        for measure in request.measures:
            require_direction(measure.loss)
        request = replace(request, measures=baseline.measures)
    with without_leaving_out():
        job = Job.of(request)
    if len(request.models) > 1:
        require_intervals(job)
        against.require_two_models(job)
    return job


def _fixed_gates(result: ComputeResult, limits: Limits, kept: _Kept) -> Iterator[Gate]:
    losses = result.losses
    for position, limit, sign in limits.values:
        yield gates.value_gate(losses[position], limit, sign)
    for (position, limit, _), count in zip(limits.rows, kept.rows_above, strict=True):
        yield gates.row_gate(losses[position], limit, count)
    for position, limit, sign in limits.groups:
        yield gates.group_gate(losses[position], limit, sign, limits.min_rows or 1)


def _against_gates(
    run: Run, compared: CompareResult, kept: Compared, limits: Limits, notes: list[Note]
) -> Iterator[Gate]:
    """Judge each loss against the old model, in all and by group, and note unjudged groups."""
    min_rows = against.DEFAULT_MIN_ROWS if limits.min_rows is None else limits.min_rows
    for position, contrast in enumerate(compared.losses):
        yield against.overall_gate(contrast, run.job.measures[position].loss, limits.tolerance)
        changes = against.group_changes(run, kept, contrast, limits.tolerance or Tolerance())
        gate = against.groups_gate(contrast.label, changes, min_rows)
        if gate:
            yield gate
        elif changes and not limits.groups:
            notes.append(idle_option("--by", "no group could be judged. See --min-rows"))
        unjudged = against.unjudged(changes, min_rows)
        if unjudged:
            notes.append(Remark.SMALL_GROUPS(f"Under --against, some groups were {unjudged}."))


def _remarks(
    result: ComputeResult, limits: Limits, request: Request, has_reference: bool
) -> Iterator[Note]:
    idle = [loss.label for number, loss in enumerate(result.losses) if number not in limits.limited]
    if idle and not has_reference:
        yield Doubt.NO_GATE(f"No limit was given for {', '.join(idle)}.")
    if limits.min_rows is not None and limits.min_rows > 1 and not request.options.by:
        yield idle_option("--min-rows", "it applies to the groups of --by")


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
    if request.options.by and not limits.groups and len(request.models) == 1:
        raise Fault.BAD_GATE(
            "no gate judges the groups of --by.",
            "Add --max-group, --min-per-group or --against, or leave out --by.",
        )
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
