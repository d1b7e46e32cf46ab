"""The report of `compare`."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from losscli.engine.compare import Compared, Contrast, LossContrast
from losscli.report import common
from losscli.report.model import Cell, Part, Report, Table, Text, Tone

_TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "unclear": "plain"}


def report(result: Compared) -> Report:
    parts: list[Part] = [*common.how_read(result.read, result.rows, result.dropped)]
    for loss in result.losses:
        for title, changes in (("regressed", loss.regressed), ("improved", loss.improved)):
            if changes:
                title = f"Most {title} in {loss.per_sample}"
                parts.append(common.changes_table(title, ("A", "B"), changes))
        parts += _groups(loss)
    cells = [
        (common.named_with_k(loss.label, loss.params), *_cells(loss), _rounded(loss.p))
        for loss in result.losses
    ]
    parts.append(Table("B against A", ("loss", "A", "B", "B - A", "95% interval", "p"), cells))
    parts += [Text(_in_words(loss), _TONES[loss.verdict]) for loss in result.losses]
    return Report(result, parts, _main(result))


def _rounded(number: float | None) -> float | None:
    """A p-value has no more than three telling digits."""
    return None if number is None else float(f"{number:.3g}")


def _cells(contrast: Contrast) -> tuple[Cell, ...]:
    interval = contrast.interval and (contrast.interval[0], " to ", contrast.interval[1])
    return contrast.a, contrast.b, contrast.difference, interval


def _groups(loss: LossContrast) -> Iterator[Table]:
    for column, found in groupby(loss.groups, lambda group: group.column):
        every = list(found)
        shown = every[: common.SHOWN_GROUPS]
        yield Table(
            f"{loss.label} by {column}",
            (column, "rows", "B - A", "95% interval", "B is"),
            [(common.group_name(g.key), g.rows, *_cells(g)[2:], g.verdict) for g in shown],
            common.more_groups(len(every)),
            [_TONES[group.verdict] for group in shown],
        )


def _in_words(loss: LossContrast) -> str:
    if loss.verdict != "unclear":
        share = abs(loss.difference / loss.a) if loss.a and loss.difference and loss.interval else 0
        by = (
            f", by {100 * share:,.{max(0, 2 - len(str(int(100 * share))))}f}%"
            if share >= 0.001
            else ""
        )
        return f"B is {loss.verdict} than A on {loss.label}{by}."
    if loss.difference is None:
        return f"Unclear on {loss.label}: it is infinite for both."
    if loss.interval is None:
        return f"Unclear on {loss.label}: one row is too few to tell."
    return f"Unclear on {loss.label}: the difference may be noise."


def _main(result: Compared) -> Table:
    def figures(each: Contrast) -> tuple[Cell, ...]:
        return (
            each.a,
            each.b,
            each.difference,
            *(each.interval or (None, None)),
            each.p,
            each.verdict,
        )

    columns = [
        "loss",
        "rows",
        "a",
        "b",
        "difference",
        "low",
        "high",
        "p",
        "verdict",
        "column",
        "key",
    ]
    cells: list[Sequence[Cell]] = []
    for loss in result.losses:
        cells.append((loss.label, result.rows, *figures(loss), None, None))
        cells += [(loss.label, g.rows, *figures(g), g.column, g.key) for g in loss.groups]
    width = len(columns) if result.losses[0].groups else -2
    return Table(None, columns[:width], [row[:width] for row in cells])
