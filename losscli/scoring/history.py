"""What came before the forecasts: for each series, the size of its changes, which scales MASE."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault, InputError, Place, counted, quoted
from losscli.core.fixes import Fix
from losscli.core.hashing import hashes_of, mixed
from losscli.core.inputs import Floats, Integers
from losscli.core.names import label_key
from losscli.core.records import record
from losscli.roles.opening import open_tables
from losscli.scoring.history_columns import ForecastColumns, HistoryColumns
from losscli.tables.block import Block, Field
from losscli.tables.checks import finite_numbers
from losscli.tables.clock import Clock, counts_steps, follows_gap
from losscli.tables.head import Column, Head
from losscli.tables.selection import choosing
from losscli.tasks.options import Options


@record
class Past:
    """The rows of a history, one series after another, and each in the order of its times."""

    names: Texts  # of the series
    starts: Integers  # the first row of each
    times: Floats  # or, without any, each row's position in its series
    values: Floats  # NaN where one is empty

    @cached_property
    def sizes(self) -> Integers:
        """How many rows each series has."""
        return np.diff(self.starts, append=len(self.times))

    def rows_until(self, series: Integers, cutoffs: Floats) -> Integers:
        """Count the rows of each of these series up to its cutoff."""
        distinct, keys = self._sorted_keys
        wanted = series * len(distinct) + distinct.searchsorted(cutoffs, "right")
        return keys.searchsorted(wanted) - self.starts[series]

    @cached_property
    def _sorted_keys(self) -> tuple[Floats, Integers]:
        """The distinct times, and a rising number for each row, made of its series and time."""
        distinct, ranks = np.unique(self.times, return_inverse=True)
        return distinct, np.arange(len(self.starts)).repeat(self.sizes) * len(distinct) + ranks

    def mean_changes(self, season: int) -> Floats:
        """Return for each row its series' mean change over a season so far, or NaN for none."""
        changes = np.full(len(self.values), np.nan)
        changes[season:] = np.abs(self.values[season:] - self.values[:-season])
        positions = np.arange(len(changes)) - self.starts.repeat(self.sizes)
        is_known = ~np.isnan(changes) & (positions >= season)
        sums = np.column_stack([np.where(is_known, changes, 0), is_known])
        # One running sum over all series would lose a small series to the rounding of large ones.
        for start, stop in pairwise([*self.starts.tolist(), len(sums)]):
            np.add.accumulate(sums[start:stop], out=sums[start:stop])
        with np.errstate(invalid="ignore"):
            return np.asarray(sums[:, 0] / sums[:, 1])


@record
class History:
    """The targets before the forecasts, and the forecasts' columns that look them up."""

    file: str
    past: Past
    columns: ForecastColumns
    clock: Clock
    mean_changes: Mapping[int, Floats]  # by season
    # For a series that skips a step: how many of its rows come before, and where the next one is.
    gaps: Mapping[int, tuple[int, Place]]

    @classmethod
    def of(
        cls, heads: Sequence[Head], target: Column, seasons: Collection[int], options: Options
    ) -> Self:
        """Read --history whole, for the forecasts whose first rows are in `heads`."""
        if options.history is None:
            problem = "mase needs the targets that came before the forecasts."
            raise Fault.BAD_OPTION(problem, "Give them with --history FILE.")
        files = Options(
            delimiter=options.delimiter, decimal=options.decimal, encoding=options.encoding
        )
        [table], _ = open_tables({"history": options.history}, files)
        table.head.require_rows()
        own = HistoryColumns.of(table.head, heads, target, options.series)
        ahead = ForecastColumns.of(heads, own, options.series)
        texts = map(Field.text, filter(None, [own.series, own.time, own.period, *own.suspects]))
        fields = [Field.numbers(own.values), *dict.fromkeys(texts)]
        block = Block.concatenate(list(table.blocks(fields)))
        block = block.take(np.arange(block.rows))
        _refuse_pooled_series(block, own.suspects)
        _require_values(block, fields[0], options.drop_missing)
        clock = _clock(block, own.time, ahead.cutoff or ahead.time)
        past, rows = _in_order(block, own, clock)
        gaps = _gaps(block, own.time, clock, past, rows, seasons) if own.time else {}
        changes = {season: past.mean_changes(season) for season in seasons}
        return cls(table.head.file, past, ahead, clock, changes, gaps)

    @property
    def fields(self) -> list[Field]:
        """What is to be read of the forecasts."""
        return list(map(Field.text, self.columns.every))

    @property
    def empty_values(self) -> int:
        """How many values --drop-missing has left out."""
        return int(np.isnan(self.past.values).sum())

    @cached_property
    def fingerprint(self) -> str:
        """A text that depends on each series' name, times and values, and on nothing else.

        Baselines store it, so the same history must give the same text in every release. Values
        are rounded to float32, as one format may store what another spells out.
        """
        past = self.past
        names = arrays.from_strings(list(map(label_key, past.names.to_pylist())))
        with np.errstate(over="ignore"):
            values = past.values.astype(np.float32).astype(np.float64)
        hashes = hashes_of(names).repeat(past.sizes)
        for numbers in (past.times, np.where(np.isnan(values), np.inf, values)):
            hashes = mixed(mixed(hashes ^ (numbers + 0.0).view(np.uint64)))  # -0 becomes 0
        return f"{int(hashes.sum()):016x}"

    def scales(self, block: Block, beside: Field) -> dict[int, Floats]:
        """Return each row's mean change over a season, in its series up to its cutoff."""
        series = self._series_of(block, beside)
        known = self._rows_known(block, beside, series)
        if self.gaps:
            self._refuse_gaps(series, known)
        last = self.past.starts[series] + np.maximum(known - 1, 0)
        scales = {season: changes[last] for season, changes in self.mean_changes.items()}
        for season, own in scales.items():
            if not (own > 0).all():
                row = arrays.first(~(own > 0))
                why = f"has {counted(int(known[row]), 'value')}"
                if known[row] > season:
                    why = "never changes" if own[row] == 0 else "has too many empty values"
                raise Fault.NO_SCORE(
                    f"{self._subject(series[row])} {why} in its history, so it has no scale at "
                    f"season={season}.",
                    "Give a longer history, or leave the series out with --where.",
                    block.place(beside, row),
                )
        return scales

    def _series_of(self, block: Block, beside: Field) -> Integers:
        """Return the position of each row's series among the history's."""
        if self.columns.series is None:
            return np.zeros(block.rows, np.intp)
        names = block[Field.text(self.columns.series)]
        found = pc.index_in(names, value_set=self.past.names)
        if found.null_count:
            row = arrays.first(arrays.to_numpy(found.is_null()))
            problem = f"the series {quoted(arrays.text_at(names, row))} is not in {self.file}."
            raise Fault.UNPAIRED(problem, "mase needs its history.", block.place(beside, row))
        return arrays.to_numpy(found).astype(np.intp)

    def _rows_known(self, block: Block, beside: Field, series: Integers) -> Integers:
        """Count the rows of history that each forecast could see."""
        past, cutoff, time = self.past, self.columns.cutoff, self.columns.time
        if cutoff:
            return past.rows_until(series, _whole_times(block, cutoff, self.clock))
        known = past.sizes[series]
        if time:
            is_past = self.clock.read(block, time) <= past.times[past.starts[series] + known - 1]
            if is_past.any():
                row = arrays.first(is_past)
                raise Fault.BAD_OPTION(
                    f"{self._subject(series[row])} does not end before this forecast in "
                    f"{self.file}.",
                    "Cut the history short of the forecasts, or give those a column cutoff with "
                    "the last time that each could see.",
                    block.place(beside, row),
                )
        return known

    def _refuse_gaps(self, series: Integers, known: Integers) -> None:
        """Refuse a gap in the part of a history that some forecast uses."""
        for row in np.flatnonzero(np.isin(series, list(self.gaps))):
            rows_before, place = self.gaps[series[row]]
            if known[row] > rows_before:
                raise Fault.MISSING_VALUE(
                    f"{self._subject(series[row])} skips a step before this time, which would "
                    "shift its seasons.",
                    "A season is counted in rows. If the series skips the same times in every "
                    "season, as Sundays, add no rows for those, and give the rows that a season "
                    "has, as in season=6. For any other step that is lacking, add a row; if its "
                    "value is unknown, leave that empty and add --drop-missing.",
                    place,
                )

    def _subject(self, series: int) -> str:
        name = arrays.text_at(self.past.names, int(series))
        return f"the series {quoted(name)}" if self.columns.series else "the series"


def _refuse_pooled_series(block: Block, suspects: Sequence[Column]) -> None:
    splits = [c for c in suspects if 1 < len(block[Field.text(c)].unique()) < block.rows]
    if splits:
        raise Fault.UNCLEAR_COLUMN(
            f"{splits[0].title} suggests that the history holds several series.",
            "Name their column with --series. If it is one series, save it without that.",
            Place(splits[0].file),
            [choosing("--series", splits)] if len(splits) == 1 else [],
        )


def _require_values(block: Block, values: Field, may_be_empty: bool) -> None:
    is_empty = np.isnan(block[values][:, 0])
    if is_empty.any() and not may_be_empty:
        raise Fault.MISSING_VALUE(
            "a value of the history is missing.",
            "Fill it in, or leave out the differences that touch it with --drop-missing.",
            block.place(values, arrays.first(is_empty)),
            [] if is_empty.all() else [Fix.of("--drop-missing")],
        )
    finite_numbers(block, values)


def _clock(block: Block, time: Column | None, ahead: Column | None) -> Clock:
    """Settle how dates are spelt, from all the history's and the forecasts' first."""
    if time is None or counts_steps(time):
        return Clock(None)
    texts = [*block[Field.text(time)].unique().to_pylist(), *(ahead.present if ahead else ())]
    return Clock.of(texts, Field.text(time if not ahead or time.holds_dates else ahead).place)


def _whole_times(block: Block, column: Column, clock: Clock) -> Floats:
    times = clock.read(block, column)
    if np.isnan(times).any():
        place = block.place(Field.text(column), arrays.first(np.isnan(times)))
        raise Fault.MISSING_VALUE("the time is missing.", "Fill it in, or remove the row.", place)
    return times


def _in_order(block: Block, columns: HistoryColumns, clock: Clock) -> tuple[Past, Integers]:
    """Sort the history by series and time. Return also the row that each came from."""
    if columns.series:
        codes, names = arrays.encode(block[Field.text(columns.series)])
    else:
        codes, names = np.zeros(block.rows, np.intp), arrays.from_strings([""])
    sizes = np.bincount(codes)
    starts = sizes.cumsum() - sizes
    if columns.time:
        times = _whole_times(block, columns.time, clock)
        rows = np.lexsort((times, codes))
        is_repeat = (np.diff(times[rows]) == 0) & (np.diff(codes[rows]) == 0)
        if is_repeat.any():
            raise _time_twice(block.place(Field.text(columns.time), rows[1:][is_repeat][0]))
        times = times[rows]
    else:
        rows = np.argsort(codes, kind="stable")
        times = np.arange(block.rows, dtype=float) - starts.repeat(sizes)
        if columns.period:
            _require_rising(block, columns.period, codes, rows)
    return Past(names, starts, times, block[Field.numbers(columns.values)][rows, 0]), rows


def _time_twice(place: Place) -> InputError:
    return Fault.DUPLICATE_ID(
        "a series has this time twice.",
        "If the history holds several series, name their column with --series. "
        "If it has several rows a day, save their whole times.",
        place,
    )


def _require_rising(block: Block, period: Column, codes: Integers, rows: Integers) -> None:
    """Refuse a column such as `week` that could be the time, but has the rows in another order."""
    numbers = Clock(None).read(block, period)
    by_period = np.lexsort((numbers, codes))
    starts_again = ((np.diff(numbers[by_period]) == 0) & (np.diff(codes[by_period]) == 0)).any()
    if not starts_again and (by_period != rows).any():
        raise Fault.UNCLEAR_COLUMN(
            f"the history is not in the order of {period.title}.",
            "If that is its time, call it ds. If not, save the history without it.",
            Place(period.file),
        )


def _gaps(
    block: Block, time: Column, clock: Clock, past: Past, rows: Integers, seasons: Collection[int]
) -> dict[int, tuple[int, Place]]:
    """Find each series' first gap. `rows` are the block's, in the order of `past`."""
    if max(seasons) == 1:
        return {}
    local = None if counts_steps(time) else clock.read(block, time, is_local=True)[rows]
    by_season = [follows_gap(past.times, past.starts, local, each) for each in seasons if each > 1]
    late = np.flatnonzero(np.any(by_season, axis=0))
    series, firsts = np.unique(past.starts.searchsorted(late, "right") - 1, return_index=True)
    return {
        each: (row - int(past.starts[each]), block.place(Field.text(time), rows[row]))
        for each, row in zip(series.tolist(), late[firsts].tolist(), strict=True)
    }
