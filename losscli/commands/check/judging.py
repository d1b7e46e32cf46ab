"""One check: refuse gates that could pass by accident, score the rows, and judge the rest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from losscli.commands.check import gates
from losscli.commands.check.baseline import (
    Baseline,
    other_readings,
    other_targets,
    require_same_reading,
)
from losscli.commands.check.gates import Limits, Tolerance, with_rounding
from losscli.commands.check.result import CheckResult
from losscli.commands.compare import Compared, Comparison, require_means
from losscli.commands.compute import ComputeResult, Detail, LossResult, Totals
from losscli.commands.contrasts import contrasts_within, require_direction
from losscli.core.errors import Fault, InputError, Place, counted
from losscli.core.notes import Doubt, Note, idle_option
from losscli.losses.numeric import is_automatic
from losscli.scoring.differences import Trimmed
from losscli.scoring.fold import RowSink
from losscli.scoring.job import Job
from losscli.scoring.request import Request
from losscli.scoring.run import execute
from losscli.scoring.scored import Scored


class _Kept(NamedTuple):
    totals: Totals
    differences: Compared | None
    trimmed: tuple[Trimmed, ...]  # for each loss, if there is an old model
    rows_above: tuple[int, ...]  # each of the limits on rows


def judge(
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
    for measure in request.measures if baseline else ():
        require_direction(measure.loss)
    job = Job.of(replace(request, measures=baseline.measures) if baseline else request)
    if comparison:
        require_means(job)

    def keep(scored: Scored) -> _Kept:
        above = (scored.of(0)[i].rows > with_rounding(limit) for i, limit, _ in limits.rows)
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
    judged = [gates.value_gate(losses[i], limit, sign) for i, limit, sign in limits.values]
    for (i, limit, _), count in zip(limits.rows, kept.rows_above, strict=True):
        judged.append(gates.row_gate(losses[i], limit, count))
    judged += [
        gates.group_gate(losses[i], limit, sign, limits.min_rows)
        for i, limit, sign in limits.groups
    ]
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
    facts = run.rows, run.dropped, run.read, losses, run.filtered, clusters, result.fingerprint
    return CheckResult(passed, tuple(judged), *facts, run.positions, notes=notes)


def _require_comparable(baseline: Baseline, result: ComputeResult, limits: Limits) -> None:
    require_same_reading(baseline, result.read)
    has_tokens = not result.read.targets and result.rows == baseline.rows
    by_token = [each.label for each in baseline.measures if not each.loss.is_per_byte]
    if has_tokens and by_token and baseline.positions not in (None, result.positions):
        raise Fault.BAD_BASELINE(
            f"it scored {baseline.positions:,} tokens, but this run {result.positions:,} "
            f"on as many rows. With another tokenizer, {by_token[0]} cannot be compared.",
            "Use --loss bits-per-byte, or save the baseline again.",
            Place(baseline.file),
        )
    if result.rows < baseline.rows and limits.expect_rows is None:
        raise Fault.BAD_BASELINE(
            f"it scored {counted(baseline.rows, 'row')}, but this run only {result.rows:,}.",
            f"If that is as it should be, add --expect-rows {result.rows}.",
            Place(baseline.file),
        )


def _remarks(
    result: ComputeResult, limits: Limits, baseline: Baseline | None, has_reference: bool
) -> Iterator[Note]:
    if baseline:
        yield from other_targets(baseline, result)
        yield from other_readings(baseline, result)
    idle = [loss.label for number, loss in enumerate(result.losses) if number not in limits.limited]
    if idle and not has_reference:
        yield Doubt.NO_GATE(f"No limit was given for {', '.join(idle)}.")
    if limits.min_rows > 1 and not limits.groups:
        yield idle_option("--min-rows", "it applies to --max-group and --min-per-group")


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
