"""Run `check`: refuse gates that could pass by accident, score the rows, and judge the rest."""

from collections.abc import Iterator
from dataclasses import replace

from losscli.core.errors import InputError, Note, Place, counted
from losscli.engine import gates
from losscli.engine.baseline import Baseline, require_same_reading
from losscli.engine.compare import compared
from losscli.engine.compute import Computed, LossResult, computed
from losscli.engine.fold import RowSink
from losscli.engine.gates import Checked, Gate, with_rounding
from losscli.engine.job import Wanted
from losscli.engine.limits import Limits, Tolerance
from losscli.engine.run import Request, Run, execute
from losscli.losses.numeric import is_automatic


def run_check(
    request: Request,
    limits: Limits,
    baseline: Baseline | None,
    worst: int | None,
    sink: RowSink | None,
) -> Checked:
    has_old_model = len(request.models) > 1
    has_reference = has_old_model or baseline is not None
    _refuse_idle(limits, has_reference, request)
    row_limits = tuple((number, with_rounding(limit)) for number, limit in limits.rows)
    # The new model stays first, so that rows are numbered as in its file.
    wanted = Wanted(worst, row_limits=row_limits, contrast=(1, 0) if has_old_model else None)
    run = execute(
        replace(request, measures=baseline.measures) if baseline else request, wanted, sink
    )
    result = computed(run)
    if baseline:
        _require_comparable(baseline, result, limits)
    for number, loss in enumerate(result.losses):
        if _is_unanchored(number, request, limits, baseline):
            raise _automatic_limit(loss)
    judged = list(_gates(run, result, limits, baseline))
    if all(gate.passed for gate in judged):
        judged += gates.infinity_gates(result.losses)
    passed = all(gate.passed for gate in judged)
    notes = (*result.notes, *_remarks(result, limits, baseline, has_reference))
    return Checked(
        passed, tuple(judged), result.rows, result.dropped, result.read, result.losses, notes=notes
    )


def _require_comparable(baseline: Baseline, result: Computed, limits: Limits) -> None:
    require_same_reading(baseline, result.read)
    if result.rows < baseline.rows and limits.expect_rows is None:
        raise InputError(
            f"it scored {counted(baseline.rows, 'row')}, but this run only {result.rows:,}.",
            f"If that is as it should be, add --expect-rows {result.rows}.",
            Place(baseline.file),
        )


def _gates(run: Run, result: Computed, limits: Limits, baseline: Baseline | None) -> Iterator[Gate]:
    losses, tolerance = result.losses, limits.tolerance or Tolerance()
    above = run.summary.tallies[None]["rows above"]
    for number, limit in limits.values:
        yield gates.value_gate(losses[number], limit)
    for number, limit in limits.rows:
        yield gates.row_gate(losses[number], limit, above[number, with_rounding(limit)])
    for number, limit in limits.groups:
        yield gates.group_gate(losses[number], limit, limits.min_group)
    if baseline:
        for loss, saved in zip(losses, baseline.values, strict=True):
            yield gates.baseline_gate(loss, saved, baseline.file, tolerance)
    if run.job.wanted.contrast:
        for contrast in compared(run).losses:
            yield gates.paired_gate(contrast, tolerance)
    if limits.expect_rows is not None:
        yield gates.count_gate(result, limits.expect_rows)


def _remarks(
    result: Computed, limits: Limits, baseline: Baseline | None, has_reference: bool
) -> Iterator[Note]:
    if baseline and baseline.rows != result.rows:
        message = (
            f"The baseline scored {counted(baseline.rows, 'row')}, and this run {result.rows:,}."
        )
        yield Note("baseline-rows", message)
    idle = [loss.label for number, loss in enumerate(result.losses) if number not in limits.limited]
    if idle and not has_reference:
        yield Note("no-gate", f"No limit was given for {', '.join(idle)}.")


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
    if request.options.pred_b is not None and len(request.models) == 1:
        raise InputError("--pred-b names the old model's columns.", "Add --against OLD.")
    if not (limits.limited or has_reference or limits.expect_rows is not None):
        raise InputError(
            "there is no gate to check.",
            "Add --max, --max-row, --max-group, --expect-rows, --baseline or --against.",
        )
    if limits.groups and not request.options.by:
        raise InputError("--max-group has no groups to judge.", "Name their column with --by.")
    if limits.tolerance and not has_reference:
        raise InputError("--tolerance applies to --baseline and --against, and neither is given.")


def _automatic_limit(loss: LossResult) -> InputError:
    k = loss.params["k"]
    return InputError(
        f"a fixed limit on {loss.label} needs a fixed k, as k=auto rescales itself to a bad model.",
        f"This run has k={k}. Write the k of the run that the limit came from, "
        f"as in --loss {loss.name}:k={k or 1:.6g}.",
    )
