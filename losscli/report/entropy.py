"""The report of `entropy`."""

from losscli.core.errors import counted
from losscli.engine.entropy import Uncertainty
from losscli.report import common
from losscli.report.model import Part, Report, Table, Text

_UNITS = {"e": "nats", 2: "bits", 10: "hartleys"}


def report(result: Uncertainty) -> Report:
    parts: list[Part] = []
    if result.read is None:
        columns = ("outcome", "probability", "surprise", "probability x surprise")
        cells = [
            (
                each.name,
                each.probability,
                each.surprise,
                each.probability and each.probability * each.surprise,
            )
            for each in result.outcomes
        ]
        main = Table(None, columns, cells)
        shown, more = cells[: common.SHOWN_GROUPS], common.more_groups(len(cells))
        log = "ln" if result.base == "e" else f"log{result.base}"
        parts += [Text(f"Counted {counted(result.rows, 'label')}", "muted")] if result.rows else []
        parts.append(Table(f"Surprise is {log}(1 / probability)", columns, shown, more))
    else:
        main = Table(None, ("entropy", "base", "rows"), [(result.value, result.base, result.rows)])
        parts += common.how_read(result.read, result.rows, result.dropped)
        if result.worst:
            title = f"Most uncertain {counted(len(result.worst), 'row')}"
            parts.append(common.rows_table(title, "entropy", result.worst))
        parts += common.groups_tables("entropy", result.groups)
        if result.quantiles:
            parts.append(Table("Quantiles", ("level", "entropy"), list(result.quantiles.items())))
        if result.histogram:
            parts.append(common.histogram("entropy", result.histogram))
    subject = "Entropy, the expected surprise: " if result.read is None else "Mean entropy: "
    conclusion = (subject, result.value, f" {_UNITS[result.base]}, of at most ", result.maximum)
    return Report(result, [*parts, Text(conclusion, "strong")], main, values=[result.value])
