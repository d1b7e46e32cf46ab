"""Run `check`: refuse gates that could pass by accident, score the rows, and judge the rest."""

from dataclasses import replace

from losscli.core.errors import InputError, Note, counted
from losscli.engine import gates
from losscli.engine.baseline import Baseline
from losscli.engine.compare import compared
from losscli.engine.compute import LossResult, computed
from losscli.engine.fold import RowSink
from losscli.engine.gates import Checked, with_rounding
from losscli.engine.job import Wanted
from losscli.engine.limits import Limits, Tolerance
from losscli.engine.run import Request, execute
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
    losses, tolerance = result.losses, limits.tolerance or Tolerance()
    for number in sorted(limits.limited):
        if is_automatic(request.measures[number].loss):
            raise _automatic_limit(losses[number])

    above = run.summary.tallies[None]["rows above"]
    judged = [gates.value_gate(losses[i], limit) for i, limit in limits.values]
    judged += [
        gates.row_gate(losses[i], limit, above[i, with_rounding(limit)]) for i, limit in limits.rows
    ]
    judged += [gates.group_gate(losses[i], limit, limits.min_group) for i, limit in limits.groups]
    if baseline:
        saved = zip(losses, baseline.values, strict=True)
        judged += [
            gates.baseline_gate(loss, value, baseline.file, tolerance) for loss, value in saved
        ]
    if has_old_model:
        judged += [gates.paired_gate(contrast, tolerance) for contrast in compared(run).losses]
    if limits.expect_rows is not None:
        judged.append(gates.count_gate(result, limits.expect_rows))
    if all(gate.passed for gate in judged):
        judged += gates.infinity_gates(losses)

    notes = list(result.notes)
    if baseline and baseline.rows != result.rows:
        message = (
            f"The baseline scored {counted(baseline.rows, 'row')}, and this run {result.rows:,}."
        )
        notes.append(Note("baseline-rows", f"{message} --expect-rows makes that a gate."))
    idle = [loss.label for number, loss in enumerate(losses) if number not in limits.limited]
    if idle and not has_reference:
        notes.append(Note("no-gate", f"No limit was given for {', '.join(idle)}."))
    passed = all(gate.passed for gate in judged)
    return Checked(
        passed, tuple(judged), result.rows, result.dropped, result.read, losses, notes=tuple(notes)
    )


def _refuse_idle(limits: Limits, has_reference: bool, request: Request) -> None:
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
