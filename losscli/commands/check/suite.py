"""Several checks, with one verdict. Each runs, whatever became of those before it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import field, replace
from typing import Any

from losscli.commands.check.config import CheckEntry, as_keys
from losscli.commands.check.options import LIMITS
from losscli.commands.check.result import (
    GATE_COLUMNS,
    CheckResult,
    details,
    ending_with_failures,
    gate_cells,
    tone_of,
    without_repeats,
)
from losscli.core.errors import Fault, InputError, Place, counted, listed, quoted
from losscli.core.keywords import several, texts
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses import plugins
from losscli.output.files import require_safe_outputs
from losscli.output.report import Cell, Part, Report, Table, Text
from losscli.output.result import Result
from losscli.output.suites import Suite, Suites


@record
class CheckOutcome:
    """A check's `result`, or else the `error` that kept it from having one."""

    name: str
    result: CheckResult | None = None
    error: InputError | None = None
    keywords: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def passed(self) -> bool:
        return bool(self.result)

    def to_dict(self) -> dict[str, Any]:
        if self.result is not None:
            return {"name": self.name, **self.result.to_dict()}
        assert self.error is not None
        error = {"code": self.error.code, "message": self.error.headline}
        return {"name": self.name, "passed": False, "error": error | {"advice": self.error.advice}}


@record
class SuiteResult(Result):
    """Has `passed`, `checks` and `notes`, as the JSON does. It is true if every check passed."""

    command = "check"

    passed: bool
    checks: tuple[CheckOutcome, ...] = field(repr=False)  # each makes its own JSON
    verdict: str = field(default="", repr=False)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        """Name the checks that failed, in the one line that pytest shows of a failed assert."""
        failed = [
            f"{each.name}: {each.error if each.result is None else each.result._summary()}"
            for each in self.checks
            if not each.passed
        ]
        return f"<SuiteResult: {'; '.join(failed) or _verdict(self.checks)}>"

    def to_dict(self) -> dict[str, Any]:
        document = super().to_dict()
        checks = [each.to_dict() for each in self.checks]
        return document | {"checks": checks}

    def _report(self) -> Report:
        cells = [row for outcome in self.checks for row in _cells(outcome)]
        main = Table(None, ("check", *GATE_COLUMNS), cells)
        # Without the margin, a gate and its result stay on one line of a narrow terminal.
        shown: list[Any] = [(*row[:-2], row[-1]) for row in (main.columns, *cells)]
        parts = [
            Text(self.verdict or _verdict(self.checks), tone_of(self.passed)),
            Table(None, shown[0], shown[1:], tones=[tone_of(row[-1] == "pass") for row in cells]),
            *without_repeats(part for outcome in self.checks for part in _details(outcome)),
        ]
        suites = [Suite(each.name, _report_or_error(each)) for each in self.checks]
        reports = [each.outcome for each in suites if isinstance(each.outcome, Report)]
        subject = listed(dict.fromkeys(report.subject for report in reports), 3)
        cases = [case for report in reports for case in report.cases]
        screen = ending_with_failures(parts, [each.name for each in self.checks if not each.passed])
        return Suites(self, parts, main, cases=cases, subject=subject, screen=screen, suites=suites)


def run_checks(
    entries: Sequence[CheckEntry], check: Callable[..., CheckResult], inputs: Sequence[Any]
) -> SuiteResult:
    """No check may write over the `inputs` of any."""
    outcomes = []
    written: list[str] = []
    for entry in entries:
        keywords = dict(entry.keywords)
        try:
            _require_gate(keywords)
            rows = several(keywords.get("per_sample"))
            if rows:
                require_safe_outputs([*written, *rows], inputs, is_rerun=True)
                written += rows
            with plugins.confined(several(keywords.pop("plugin", None))):
                outcomes.append(
                    CheckOutcome(entry.name, check(**keywords), keywords=entry.keywords)
                )
        except (InputError, OSError) as error:
            outcomes.append(unreadable(entry, error))
    if any(outcome.error for outcome in outcomes):
        raise refusal(outcomes)
    return _result(outcomes)


def _require_gate(keywords: Mapping[str, Any]) -> None:
    """Refuse a check that any model would pass. A count of rows says nothing of the model."""
    has_limit = any(keywords.get(key) not in (None, [], {}) for key in LIMITS)
    if not (has_limit or "baseline" in keywords or "against" in keywords):
        raise Fault.BAD_GATE(
            f"there is no gate on {listed(texts(keywords.get('loss'))) or 'any loss'}.",
            "Add max, min, max-row, max-group, min-per-group, baseline or against.",
        )


def unreadable(entry: CheckEntry, error: InputError | OSError) -> CheckOutcome:
    if not isinstance(error, InputError):
        place = Place(str(error.filename)) if error.filename else None
        error = Fault.UNREADABLE(f"{error.strerror or error}.", "", place)
    error.check = entry.name
    error.tries = [as_keys(fix, entry) for fix in error.fixes]
    return CheckOutcome(entry.name, error=error)


def refusal(outcomes: Sequence[CheckOutcome], verdict: str = "") -> InputError:
    """Return a copy of the first error, which carries the others and the run's result.

    A `verdict` leads the reports in place of the count of checks, and follows the last error.
    """
    first, *others = (copy(outcome.error) for outcome in outcomes if outcome.error)
    last = (first, *others)[-1]
    last.details = [*last.details, *filter(None, [verdict])]
    first.others, first.result = others, replace(_result(outcomes), verdict=verdict)
    return first


def named_notes(name: str, result: Result) -> Iterator[Note]:
    return (replace(note, message=f"{quoted(name)}: {note.message}") for note in result.notes)


def _result(outcomes: Sequence[CheckOutcome]) -> SuiteResult:
    notes = [n for o in outcomes if o.result is not None for n in named_notes(o.name, o.result)]
    return SuiteResult(all(each.passed for each in outcomes), tuple(outcomes), notes=tuple(notes))


def _verdict(outcomes: Sequence[CheckOutcome]) -> str:
    checks, unread = counted(len(outcomes), "check"), sum(bool(each.error) for each in outcomes)
    failed = sum(not each.passed for each in outcomes) - unread
    if unread:
        return f"Could not judge {unread} of {checks}{f', and {failed} failed' if failed else ''}."
    return f"Failed {failed} of {checks}." if failed else f"Passed {checks}."


def _cells(outcome: CheckOutcome) -> list[tuple[Cell, ...]]:
    if outcome.result is None:
        return [(outcome.name, None, None, None, None, "ERROR")]
    return [(outcome.name, *gate_cells(gate)) for gate in outcome.result.gates]


def _details(outcome: CheckOutcome) -> Iterator[Part]:
    if outcome.error:
        yield from (Text(""), Text(f"Error: {outcome.error.headline}", "bad"))
        yield from map(Text, outcome.error.advice)
    elif outcome.result is not None and not outcome.passed:
        yield from (Text(""), Text(f"Failed: {outcome.name}", "bad"))
        yield from details(outcome.result, [g for g in outcome.result.gates if not g.passed])


def _report_or_error(outcome: CheckOutcome) -> Report | InputError:
    if outcome.error:
        return outcome.error
    assert outcome.result is not None
    return outcome.result._report()
