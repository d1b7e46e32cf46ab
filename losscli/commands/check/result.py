"""What one check found, and its report: the verdict, the gates, and then what to look at."""

from collections.abc import Iterable, Iterator, Sequence

from losscli.commands.check.against import GroupChange
from losscli.commands.check.gates import Gate
from losscli.commands.common.parts import (
    SHOWN_GROUPS,
    brief,
    group_name,
    groups_tables,
    how_read,
    more_groups,
    rows_table,
    subject_of,
    unit_of,
)
from losscli.commands.compare import changes_table
from losscli.commands.compute.result import LossResult
from losscli.core.errors import counted, listed
from losscli.core.records import record
from losscli.output.report import (
    DEFAULT_PRECISION,
    Case,
    Cell,
    Part,
    Report,
    Table,
    Text,
    Tone,
    written,
)
from losscli.output.result import Result
from losscli.scoring.describe import Read

GATE_COLUMNS = ("gate", "value", "limit", "margin", "result")


@record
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
    fingerprint: str | None = None
    positions: int | None = None
    samples: int | None = None  # that --per made of the rows

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        """Name the gates that failed, in the one line that pytest shows of a failed assert."""
        return f"<CheckResult: {self._summary()}>"

    def _summary(self) -> str:
        failed = [
            f"{gate.name} failed with {written(_message(gate), DEFAULT_PRECISION)}"
            for gate in self.gates
            if not gate.passed
        ]
        return "; ".join(failed) or f"passed {counted(len(self.gates), 'gate')}"

    def _report(self) -> Report:
        gates, failed = self.gates, sum(not gate.passed for gate in self.gates)
        verdict = f"Failed {failed} of" if failed else "Passed"
        cells = [gate_cells(gate) for gate in gates]
        parts = [
            Text(f"{verdict} {counted(len(gates), 'gate')}.", tone_of(self.passed)),
            Table(None, GATE_COLUMNS, cells, tones=[tone_of(gate.passed) for gate in gates]),
            *without_repeats(details(self, gates)),
        ]
        cases = [
            Case(gate.name, gate.passed, _message(gate), _culprits(gate, self.read))
            for gate in gates
        ]
        main = Table(None, GATE_COLUMNS, cells)
        screen = ending_with_failures(parts, [gate.name for gate in gates if not gate.passed])
        return Report(self, parts, main, cases=cases, subject=subject_of(self.read), screen=screen)


def ending_with_failures(parts: Sequence[Part], names: Sequence[str]) -> Sequence[Part]:
    """Name what failed at the end, as the rows to look at push the verdict off a screen."""
    if not names:
        return parts
    return [*parts, Text(""), Text(f"What failed: {listed(names)}.", "bad")]


def tone_of(passed: bool) -> Tone:
    return "good" if passed else "bad"


def gate_cells(gate: Gate) -> tuple[Cell, ...]:
    return gate.name, gate.value, gate.limit, gate.margin, "pass" if gate.passed else "FAIL"


def details(result: CheckResult, gates: Sequence[Gate]) -> Iterator[Part]:
    """Say more of these gates: what they were held to, what was read, and what to look at."""
    yield from (Text(f"{gate.name}: {gate.detail}.") for gate in gates if gate.detail)
    counts = result.rows, result.dropped, result.filtered, result.clusters, result.positions
    yield from how_read(result.read, *counts, result.samples)
    for gate in gates:
        yield from _culprits(gate, result.read)


def without_repeats(parts: Iterable[Part]) -> list[Part]:
    """Show a table of rows once, however many gates point to them."""
    kept: list[Part] = []
    shown = []
    for part in parts:
        if isinstance(part, Table):
            if (part.columns, part.rows) in shown:
                continue
            shown.append((part.columns, part.rows))
        kept.append(part)
    return kept


def _message(gate: Gate) -> tuple[str | float, ...]:
    return (
        "value ",
        "none" if gate.value is None else gate.value,
        ", limit ",
        gate.limit,
        gate.detail and f": {gate.detail}",
    )


def _culprits(gate: Gate, read: Read) -> list[Table]:
    changes = [group for group in gate.groups if isinstance(group, GroupChange)]
    if changes:
        return [_regressed_groups(gate.figure, changes, unit_of(read))]
    tables = list(groups_tables({gate.figure: gate.groups}, read))
    if gate.rows:
        title = f"{gate.name}: {unit_of(read)}s to look at"
        tables.append(rows_table(title, gate.figure, gate.rows))
    if gate.regressed:
        title = f"{gate.name}: most regressed"
        tables.append(changes_table(title, ("old", "new"), gate.regressed))
    return tables


def _regressed_groups(label: str, changes: Sequence[GroupChange], unit: str) -> Table:
    cells = [
        (each.column, group_name(each.key), each.rows, each.old, each.value, brief(each.p))
        for each in changes[:SHOWN_GROUPS]
    ]
    columns = ("by", "group", f"{unit}s", "old", "new", "Holm's p")
    return Table(f"Groups where {label} regressed", columns, cells, more_groups(len(changes)))
