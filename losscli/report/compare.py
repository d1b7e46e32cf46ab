"""The report of `compare`."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from losscli.core.errors import listed
from losscli.engine.compare import Change, Compared, Contrast, LossContrast
from losscli.engine.describe import Read
from losscli.report import common
from losscli.report.model import Cell, Part, Report, Table, Text, Tone

_TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "unclear": "plain"}


def report(result: Compared) -> Report:
    parts: list[Part] = [*common.how_read(result.read, result.rows, result.dropped)]
    parts.append(_who_is_who(result.read))
    for loss in result.losses:
        for title, changes in (("regressed", loss.regressed), ("improved", loss.improved)):
            if changes:
                title = f"Most {title} in {loss.per_sample}"
                parts.append(changes_table(title, ("A", "B"), changes))
        parts += _groups(loss)
    cells = [
        (common.named_with_k(loss.label, loss.params), *_cells(loss), _rounded(loss.p))
        for loss in result.losses
    ]
    parts.append(Table("B against A", ("loss", "A", "B", "B - A", "95% interval", "p"), cells))
    parts += [Text(_in_words(loss), _TONES[loss.verdict]) for loss in result.losses]
    return Report(result, parts, _main(result))


def _who_is_who(read: Read) -> Text:
    a, b = read.predictions[0], read.predictions[-1]
    names = (listed(a.columns, 4), listed(b.columns, 4)) if a.file == b.file else (a.file, b.file)
    return Text("A is {}, and B is {}".format(*names), "muted")


def changes_table(title: str, names: tuple[str, str], changes: Sequence[Change]) -> Table:
    cells = [(each.row, each.id, each.target, each.a, each.b, each.b - each.a) for each in changes]
    return Table(title, ("row", "id", "target", *names, "change"), cells).without_empty_columns()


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
        by = f", by {100 * share:.3g}%" if 0.001 <= share < 9.99 else ""
        return f"B is {loss.verdict} than A on {loss.label}{by}."
    if loss.difference is None:
        return f"Unclear on {loss.label}: it is infinite for both."
    if loss.interval is None:
        return f"Unclear on {loss.label}: one row is too few to tell."
    if loss.interval == (0, 0):
        return f"Unclear on {loss.label}: every row has the same loss under both."
    return f"Unclear on {loss.label}: the difference may be noise."


def _figures(each: Contrast) -> tuple[Cell, ...]:
    low, high = each.interval or (None, None)
    return each.a, each.b, each.difference, low, high, each.p, each.verdict


def _main(result: Compared) -> Table:
    columns = ["loss", "rows", "a", "b", "difference", "low", "high", "p", "verdict"]
    columns += ["column", "key"] if result.losses[0].groups else []
    cells: list[Sequence[Cell]] = []
    for loss in result.losses:
        cells.append((loss.label, result.rows, *_figures(loss), None, None)[: len(columns)])
        cells += [(loss.label, g.rows, *_figures(g), g.column, g.key) for g in loss.groups]
    return Table(None, columns, cells)
