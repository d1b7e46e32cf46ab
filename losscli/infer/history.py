"""What came before the forecasts: for each series, the size of its changes, which scales MASE."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from losscli.core import arrays
from losscli.core.errors import Fault, Place, counted, quoted
from losscli.core.inputs import Floats, Integers
from losscli.core.names import TARGETS, is_id_name
from losscli.infer.opening import open_tables
from losscli.infer.options import ReadOptions
from losscli.infer.readings import refuse_infinity
from losscli.infer.selection import named, select_one, with_usual_name
from losscli.tables.block import Block, Field
from losscli.tables.cells import numbers_in
from losscli.tables.head import Column, Head
from losscli.tables.times import Times


@dataclass(frozen=True)
class History:
    file: str
    series: Column | None  # in the forecasts, as `cutoff` is
    cutoff: Column | None
    seasons: Collection[int]
    past: Mapping[str, tuple[Floats, Floats]]  # each series' times and values, in order

    @classmethod
    def of(
        cls, heads: Sequence[Head], target: Column, seasons: Collection[int], options: ReadOptions
    ) -> Self:
        if options.history is None:
            problem = "mase needs the targets that came before the forecasts."
            raise Fault.BAD_OPTION(problem, "Give them with --history FILE.")
        files = ReadOptions(
            delimiter=options.delimiter, decimal=options.decimal, encoding=options.encoding
        )
        [table], _ = open_tables({"history": options.history}, files)
        head, name = table.head, options.series or "unique_id"
        series = own = None
        if options.series or any(named(each.columns, name) for each in (*heads, head)):
            series, own = (select_one(each, name, "--series") for each in (heads, [head]))
        times = named(head.columns, "ds")[:1]
        rest = [c for c in head.data if c.is_numeric and c not in (own, *times)]
        found = named(rest, target.name) or with_usual_name(rest, TARGETS) or rest
        if len(found) != 1 or not head.rows:
            hint = f"Call it {target.option}, as in the targets."
            raise Fault.UNCLEAR_COLUMN("no one column holds the history.", hint, Place(head.file))
        cutoffs = [column for each in heads for column in named(each.columns, "cutoff")]
        if cutoffs and not times:
            problem = "the forecasts have a cutoff, but the history has no column ds to hold it to."
            raise Fault.NO_COLUMN(problem, "Call its column of times ds.", Place(head.file))
        if cutoffs and cutoffs[0].is_numeric != times[0].is_numeric:
            problem = "one of cutoff and the history's ds holds numbers, and the other dates."
            raise Fault.MALFORMED(problem, "Save them alike.", Place(head.file))
        if not own and (
            ids := [c for c in head.data if is_id_name(c.name) and 1 < len(c.classes) < head.rows]
        ):
            problem = f"{ids[0].title} suggests that the history holds several series."
            raise Fault.UNCLEAR_COLUMN(
                problem, "Name their column with --series.", Place(head.file)
            )
        values, texts = Field.numbers(found[0]), [Field.text(c) for c in (own, *times) if c]
        block = Block.concatenate(list(table.blocks([values, *texts])))
        block = block.take(np.arange(block.rows))
        when = _times(block, times[0], bool(cutoffs)) if times else None
        past = _by_series(block, values, own, when)
        return cls(head.file, series, cutoffs[0] if cutoffs else None, seasons, past)

    @property
    def fields(self) -> list[Field]:
        return [Field.text(column) for column in (self.series, self.cutoff) if column]

    def scales(self, block: Block, beside: Field) -> dict[int, Floats]:
        """Return each row's mean change over a season, in its series up to its cutoff."""
        cutoffs = _times(block, self.cutoff, True) if self.cutoff else None
        scales = {season: np.empty(block.rows) for season in self.seasons}
        for name, rows in _rows_by_series(block, self.series).items():
            subject = f"the series {quoted(name)}" if self.series else "the series"
            if name not in self.past:
                problem = f"{subject} is not in {self.file}."
                raise Fault.UNPAIRED(
                    problem, "mase needs its history.", block.place(beside, rows[0])
                )
            times, values = self.past[name]
            known = (
                np.full(len(rows), len(values))
                if cutoffs is None
                else times.searchsorted(cutoffs[rows], "right")
            )
            for season, own in scales.items():
                changes = np.append(0, np.abs(values[season:] - values[:-season]).cumsum())
                counts = np.maximum(known - season, 0)
                if not (totals := changes[counts]).all():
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


def _times(block: Block, column: Column, is_needed: bool) -> Floats | None:
    """Return ISO times, or numbers. Others will do only where the file's order is enough."""
    codes, texts = arrays.encode(block[field := Field.text(column)])
    times = numbers_in(texts, column) if column.is_numeric else Times(texts, column).instants
    if not (is_unknown := np.isnan(times)[codes]).any():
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
    block: Block, values: Field, series: Column | None, when: Floats | None
) -> dict[str, tuple[Floats, Floats]]:
    if (gaps := np.isnan(block[values][:, 0])).any():
        place = block.place(values, arrays.first(gaps))
        raise Fault.MISSING_VALUE("a value of the history is missing.", "Fill it in.", place)
    refuse_infinity(block, values)
    past, times = {}, np.arange(block.rows, dtype=float) if when is None else when
    for name, own in _rows_by_series(block, series).items():
        rows = own[np.argsort(times[own], kind="stable")]
        if (repeats := np.diff(times[rows]) == 0).any():
            raise Fault.DUPLICATE_ID(
                "a series has this time twice.",
                "If the history holds several series, name their column with --series.",
                block.place(values, rows[1:][repeats][0]),
            )
        past[name] = times[rows], block[values][rows, 0]
    return past
