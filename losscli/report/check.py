"""The report of `check`."""

from losscli.core.errors import counted
from losscli.engine.gates import Checked, Gate
from losscli.report import common
from losscli.report.compare import changes_table
from losscli.report.model import Case, Part, Report, Table, Text


def report(result: Checked) -> Report:
    gates = result.gates
    cases = [Case(gate.name, gate.passed, _message(gate), _culprits(gate)) for gate in gates]
    parts: list[Part] = [*common.how_read(result.read, result.rows, result.dropped)]
    parts += [table for case in cases for table in case.details]
    columns = ("gate", "value", "limit", "margin", "result")
    cells = [(g.name, g.value, g.limit, g.margin, "pass" if g.passed else "FAIL") for g in gates]
    parts.append(
        Table("Gates", columns, cells, tones=["good" if g.passed else "bad" for g in gates])
    )
    parts += [Text(f"{gate.name}: {gate.detail}.") for gate in gates if gate.detail]
    if failed := sum(not gate.passed for gate in gates):
        parts.append(Text(f"Failed {failed} of {counted(len(gates), 'gate')}.", "bad"))
    else:
        parts.append(Text(f"Passed {counted(len(gates), 'gate')}.", "good"))
    return Report(result, parts, Table(None, columns, cells), cases=cases)


def _message(gate: Gate) -> tuple[str | float, ...]:
    return "value ", gate.value, ", limit ", gate.limit, gate.detail and f": {gate.detail}"


def _culprits(gate: Gate) -> list[Table]:
    tables = list(common.groups_tables(gate.figure, gate.groups))
    if gate.rows:
        tables.append(common.rows_table(f"{gate.name}: rows to look at", gate.figure, gate.rows))
    if gate.regressed:
        title = f"{gate.name}: most regressed"
        tables.append(changes_table(title, ("old", "new"), gate.regressed))
    return tables
