"""What came before the forecasts: for each series, the size of its changes, which scales MASE."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from losscli.core import arrays
from losscli.core.errors import Fault, Place, counted, quoted
from losscli.core.inputs import Floats, Integers
from losscli.core.names import TARGETS, is_id_name
from losscli.roles.opening import open_tables
from losscli.tables.block import Block, Field
from losscli.tables.cells import numbers_in
from losscli.tables.checks import finite_numbers
from losscli.tables.head import Column, Head
from losscli.tables.selection import choosing, named, select_one, with_usual_name
from losscli.tables.times import Times
from losscli.tasks.options import Options


@dataclass(frozen=True)
class History:
    """The targets before the forecasts, and the forecasts' columns that look them up."""

    file: str
    series: Column | None  # in the forecasts, as the next two are
    cutoff: Column | None
    time: Column | None  # which the history must end before, for want of a cutoff
    seasons: Collection[int]
    past: Mapping[str, tuple[Floats, Floats]]  # each series' times and values, in order

    @classmethod
    def of(
        cls, heads: Sequence[Head], target: Column, seasons: Collection[int], options: Options
    ) -> Self:
        if options.history is None:
            problem = "mase needs the targets that came before the forecasts."
            raise Fault.BAD_OPTION(problem, "Give them with --history FILE.")
        files = Options(
            delimiter=options.delimiter, decimal=options.decimal, encoding=options.encoding
        )
        [table], _ = open_tables({"history": options.history}, files)
        head, name = table.head, options.series or "unique_id"
        head.require_rows()
        series = own = None
        if options.series or any(named(each.columns, name) for each in (*heads, head)):
            series, own = (select_one(each, name, "--series") for each in (heads, [head]))
        times = [column for column in _time_columns([head]) if column is not own][:1]
        rest = [column for column in head.data if column not in (own, *times)]
        numeric = [column for column in rest if column.is_numeric]
        found = named(rest, target.name) or with_usual_name(numeric, TARGETS) or numeric
        if len(found) != 1:
            hint = f"Call it {target.option}, as in the targets."
            raise Fault.UNCLEAR_COLUMN("no one column holds the history.", hint, Place(head.file))
        cutoffs = [column for each in heads for column in named(each.columns, "cutoff")]
        if cutoffs and not times:
            problem = "the forecasts have a cutoff, but the history has no column ds to hold it to."
            raise Fault.NO_COLUMN(problem, "Call its column of times ds.", Place(head.file))
        if cutoffs and cutoffs[0].is_numeric != times[0].is_numeric:
            problem = "one of cutoff and the history's ds holds numbers, and the other dates."
            raise Fault.MALFORMED(problem, "Save them alike.", Place(head.file))
        suspects = [] if own else _may_name_series(head, heads, [*found, *times])
        values = Field.numbers(found[0])
        texts = [Field.text(column) for column in (own, *times, *suspects) if column]
        block = Block.concatenate(list(table.blocks([values, *texts])))
        block = block.take(np.arange(block.rows))
        splits = [c for c in suspects if 1 < len(block[Field.text(c)].unique()) < block.rows]
        if splits:
            raise Fault.UNCLEAR_COLUMN(
                f"{splits[0].title} suggests that the history holds several series.",
                "Name their column with --series. If it is one series, save it without that.",
                Place(head.file),
                [choosing("--series", splits)] if len(splits) == 1 else [],
            )
        when = _times(block, times[0], bool(cutoffs)) if times else None
        past = _by_series(block, values, own, times[0] if times else None, when)
        ahead = [] if cutoffs or when is None else _time_columns(heads)
        time = next((c for c in ahead if c.is_numeric == times[0].is_numeric), None)
        return cls(head.file, series, cutoffs[0] if cutoffs else None, time, seasons, past)

    @property
    def fields(self) -> list[Field]:
        return [Field.text(column) for column in (self.series, self.cutoff, self.time) if column]

    def scales(self, block: Block, beside: Field) -> dict[int, Floats]:
        """Return each row's mean change over a season, in its series up to its cutoff."""
        cutoffs = _times(block, self.cutoff, True) if self.cutoff else None
        ahead = _times(block, self.time, False) if self.time else None
        scales = {season: np.empty(block.rows) for season in self.seasons}
        for name, rows in _rows_by_series(block, self.series).items():
            subject = f"the series {quoted(name)}" if self.series else "the series"
            if name not in self.past:
                problem = f"{subject} is not in {self.file}."
                raise Fault.UNPAIRED(
                    problem, "mase needs its history.", block.place(beside, rows[0])
                )
            times, values = self.past[name]
            if ahead is not None and (is_past := ahead[rows] <= times[-1]).any():
                raise Fault.BAD_OPTION(
                    f"{subject} does not end before this forecast in {self.file}.",
                    "Cut the history short of the forecasts, or give those a column cutoff with "
                    "the last time that each could see.",
                    block.place(beside, rows[is_past][0]),
                )
            known = (
                np.full(len(rows), len(values))
                if cutoffs is None
                else times.searchsorted(cutoffs[rows], "right")
            )
            for season, own in scales.items():
                changes = np.append(0, np.abs(values[season:] - values[:-season]).cumsum())
                counts = np.maximum(known - season, 0)
                totals = changes[counts]
                if not totals.all():
                    at = int(totals.argmin())
                    why = (
                        "never changes" if counts[at] else f"has {counted(int(known[at]), 'value')}"
                    )
                    raise Fault.NO_SCORE(
                        f"{subject} {why} in its history, so it has no scale at season={season}.",
                        "Give a longer history, or leave the series out with --where.",
                        block.place(beside, rows[at]),
                    )
                own[rows] = totals / counts
        return scales


def _time_columns(heads: Sequence[Head]) -> list[Column]:
    """Return the columns called ds, or else each file's only column of dates."""
    dates = ([c for c in head.columns if c.holds_dates and not c.is_numeric] for head in heads)
    called = [column for head in heads for column in named(head.columns, "ds")]
    return called or [each[0] for each in dates if len(each) == 1]


def _may_name_series(head: Head, others: Sequence[Head], taken: Sequence[Column]) -> list[Column]:
    """Return ids, and the labels that the forecasts have too. Beside times, a number is none."""
    has_times = bool(_time_columns([head]))
    return [
        column
        for column in (*head.data, *head.folders)
        if column not in taken and not (column.has_fractions or column.parts)
        if is_id_name(column.name)
        or (
            any(named(other.columns, column.name) for other in others)
            and not (has_times and column.is_numeric)
        )
    ]


def _times(block: Block, column: Column, is_needed: bool) -> Floats | None:
    """Return ISO times, or numbers. Others will do only where the file's order is enough."""
    field = Field.text(column)
    codes, texts = arrays.encode(block[field])
    times = numbers_in(texts, column) if column.is_numeric else Times(texts, column).instants
    is_unknown = np.isnan(times)[codes]
    if not is_unknown.any():
        return times[codes]
    if is_needed:
        problem = "this is neither an ISO date nor a number, so no cutoff can be held to it."
        raise Fault.MALFORMED(problem, "", block.place(field, arrays.first(is_unknown)))
    return None


def _rows_by_series(block: Block, series: Column | None) -> dict[str, Integers]:
    if series is None:
        return {"": np.arange(block.rows)}
    codes, names = arrays.encode(block[Field.text(series)])
    rows = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    return dict(zip(names.to_pylist(), rows, strict=True))


def _by_series(
    block: Block, values: Field, series: Column | None, time: Column | None, when: Floats | None
) -> dict[str, tuple[Floats, Floats]]:
    gaps = np.isnan(block[values][:, 0])
    if gaps.any():
        place = block.place(values, arrays.first(gaps))
        raise Fault.MISSING_VALUE("a value of the history is missing.", "Fill it in.", place)
    finite_numbers(block, values)
    past, times = {}, np.arange(block.rows, dtype=float) if when is None else when
    # Times that cannot be put in order can still be told apart.
    stamps = arrays.encode(block[Field.text(time)])[0] if time and when is None else times
    for name, own in _rows_by_series(block, series).items():
        rows = own[np.argsort(stamps[own], kind="stable")]
        repeats = np.diff(stamps[rows]) == 0
        if repeats.any():
            raise Fault.DUPLICATE_ID(
                "a series has this time twice.",
                "If the history holds several series, name their column with --series. "
                "If it has several rows a day, save their whole times.",
                block.place(values, rows[1:][repeats][0]),
            )
        rows = own if when is None else rows
        past[name] = times[rows], block[values][rows, 0]
    return past
