"""The pieces that several commands' results and reports share."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import chain, groupby
from typing import Any

from losscli.core.errors import counted, listed
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.losses.base import Reduction
from losscli.losses.measure import Measure
from losscli.output.report import Bars, Cell, Table, Text, Value
from losscli.rows.groupings import NO_KEY
from losscli.scoring.accumulators import Grouped
from losscli.scoring.describe import Columns, KnownAs, Read
from losscli.scoring.plan import Plan
from losscli.stats.histogram import Bin

SHOWN_IN_FULL = 20  # up to this many rows, all are shown
SHOWN_OF_MANY = 10
SHOWN_GROUPS = 20
_ALWAYS_SHOWN = ("k", "q", "level")  # the parameters without which a value means little


@record
class Identified:
    """A row of the files, as a result lists it."""

    row: int
    id: str | None
    target: Value
    _: KW_ONLY
    show: Mapping[str, str] = field(default_factory=dict, hash=False)
    known_as: KnownAs = field(default=KnownAs(), repr=False)


@record
class Row(Identified):
    prediction: Value
    loss: float


@dataclass(frozen=True, slots=True)
class Group:
    column: str
    key: str
    rows: int
    value: float | None  # None where the group's weights sum to 0, or its score does not exist
    interval: tuple[float, float] | None = field(default=None, kw_only=True)


def rows_kept(worst: int | None) -> int:
    return SHOWN_IN_FULL if worst is None else int(worst)


def rows_shown(worst: int | None, rows: int) -> int:
    return SHOWN_OF_MANY if worst is None and rows > SHOWN_IN_FULL else rows_kept(worst)


def how_read(
    read: Read,
    rows: int | None = None,
    dropped: int = 0,
    filtered: int = 0,
    clusters: int | None = None,
    positions: int | None = None,
    samples: int | None = None,
) -> list[Text]:
    """Say which columns were read as what, and how many rows were scored."""
    lines = [f"Predictions: {source}" for source in _sources(read.predictions)]
    lines += [f"Targets: {source}" for source in _sources(read.targets)]
    facts = [] if rows is None else [counted(rows, "row")]
    if read.where:
        kept = f"where {' and '.join(read.where)}"
        facts = [kept] if rows is None else [f"{facts[0]} {kept}", f"{filtered:,} filtered out"]
    if positions:
        facts.append(counted(positions, "position"))
    if samples:
        facts.append(f"{counted(samples, 'sample')} by {read.per}")
    if dropped:
        facts.append(f"{dropped:,} dropped")
    if clusters:
        facts.append(f"{counted(clusters, 'cluster')} by {read.clustered_by}")
    pairings = {"id": f"paired on {listed(read.id)}", "position": "paired by position"}
    if read.pairing in pairings:
        facts.append(pairings[read.pairing])
    weights = [read.weight] if read.weight else []
    if read.class_weight:
        weights.append("class")
    if weights:
        facts.append(f"weighted by {' and '.join(weights)}")
    if facts:
        sentence = ", ".join(facts)
        lines.append(sentence[0].upper() + sentence[1:])
    return [Text(line, "muted") for line in lines]


def unit_of(read: Read) -> str:
    """Return what the worst rows are, and what a group counts."""
    return "sample" if read.per else "row"


def _sources(readings: Sequence[Columns]) -> Iterator[str]:
    """Name columns once, however many ways the losses read them."""
    ways: dict[tuple[str, str, tuple[str, ...]], list[str]] = {}
    for each in readings:
        ways.setdefault((each.file, each.format, each.columns), []).append(each.read_as)
    for (file, format, names), read_as in ways.items():
        yield f"{column_list(names)} in {file} ({format}), as {' and as '.join(read_as)}"


def column_list(names: Sequence[str]) -> str:
    """Count columns that have only positions, and say where they are unless they come first."""
    if len(names) < 2 or not _are_unnamed(names):
        return listed(names, 4)
    first, count = int(names[0][1:]), counted(len(names), "unnamed column")
    if list(names) != [f"@{first + i}" for i in range(len(names))]:
        return f"{count} ({listed(names, 4)})"
    return count if first == 1 else f"{count} ({names[0]}-{names[-1][1:]})"


def _are_unnamed(names: Iterable[str]) -> bool:
    return all(re.fullmatch(r"@\d+", name) for name in names)


def subject_of(read: Read) -> str:
    """Name a run's models and their files, for a title."""
    files: dict[str, dict[str, None]] = {}
    for each in read.predictions:
        files.setdefault(each.file, {}).update(dict.fromkeys(each.columns))
    models = (
        file if _are_unnamed(names) else f"{listed(names, 4)} in {file}"
        for file, names in files.items()
    )
    return listed(models, 3)


def described(
    measure: Measure, params: Mapping[str, float | str], positive: str | None = None
) -> Cell:
    """Name a loss, with the parameters that were set or settled, unless its label shows them."""
    declared = measure.loss.parameters()
    settings: list[Value] = []
    for key, value in params.items():
        is_set = key in measure.written or value != declared[key].default
        is_in_label = key in measure.written and measure.label == measure.spec
        is_implied = value == "auto" or (key == "average" and positive is not None)
        is_telling = key in _ALWAYS_SHOWN and not isinstance(value, str)
        if (is_set or is_telling) and not (is_in_label or is_implied):
            settings += [", ", value] if key == "average" else [", ", f"{key}=", value]
    if positive is not None:
        settings += [", ", f"class {positive}"]
    return (f"{measure.label} (", *settings[1:], ")") if settings else measure.label


def spread_in_units(
    reduction: str, std: float | None, least: float | None, greatest: float | None
) -> tuple[float | None, ...]:
    """Give the rows' spread in the value's units. The root of a std of squares means nothing."""
    if reduction != Reduction.ROOT.value:
        return std, least, greatest
    return None, *(None if x is None or x < 0 else math.sqrt(x) for x in (least, greatest))


def reduction_caption(label: str, reduction: str, figure: str) -> str:
    is_root = reduction == Reduction.ROOT.value
    spread = "and its min and max are roots too" if is_root else "which std, min and max describe"
    return f"{label} is the {reduction} {figure}, {spread}."


def rows_table(title: str, figure: str, rows: Sequence[Row]) -> Table:
    return table_of_rows(title, rows, ("predicted", figure), [(x.prediction, x.loss) for x in rows])


def table_of_rows(
    title: str, rows: Sequence[Identified], columns: Sequence[str], cells: Sequence[Sequence[Cell]]
) -> Table:
    """Put what identifies each row, and its target, before some cells of its own."""
    table: list[Sequence[Cell]] = [
        (x.row, x.id, x.known_as.saved_index, *x.show.values(), x.known_as.target or x.target, *own)
        for x, own in zip(rows, cells, strict=True)
    ]
    header = ("row", "id", "index", *rows[0].show, "target", *columns)
    return Table(title, header, table).without_empty_columns()


def groups_tables(groups: Mapping[str, Sequence[Group]], read: Read) -> Iterator[Table]:
    """Return a table for each --by, with a column for each label and in the order of the first."""
    first, *others = groups.values()
    by_key = {label: {(g.column, g.key): g for g in each} for label, each in groups.items()}
    with_intervals = {label for label, each in groups.items() if any(g.interval for g in each)}
    headings = [(label, "95% CI") if label in with_intervals else (label,) for label in groups]

    def figures(column: str, key: str) -> Iterator[Cell]:
        for label, own in by_key.items():
            yield own[column, key].value
            if label in with_intervals:
                yield brief_interval(own[column, key].interval)

    for column, found in groupby(first, lambda group: group.column):
        every = list(found)
        cells = [(group_name(g.key), g.rows, *figures(column, g.key)) for g in every[:SHOWN_GROUPS]]
        title = f"By {column}" if others else f"{next(iter(groups))} by {column}"
        columns = (column, f"{unit_of(read)}s", *chain(*headings))
        yield Table(title, columns, cells, more_groups(len(every)))


def brief_interval(interval: tuple[float, float] | None) -> tuple[Value, ...] | None:
    """Show an interval, with its ends rounded to about a hundredth of its width."""
    if interval is None:
        return None
    low, high = interval
    if 0 < high - low < math.inf:
        decimals = 2 - math.floor(math.log10(high - low))
        low, high = round(low, decimals), round(high, decimals)
    return low, " to ", high


def value_in_words(title: Cell, value: float, interval: tuple[float, float] | None) -> Text:
    """Give a loss's value, and any interval, as a sentence."""
    name = title if isinstance(title, tuple) else (title,)
    ends = brief_interval(interval)
    with_interval = (", with a 95% CI of ", *ends) if ends else ()
    return Text((*name, " is ", value, *with_interval, "."))


def brief(number: float | None) -> float | None:
    """Round what has no more than three telling digits, as a p-value has."""
    return None if number is None else float(f"{number:.3g}")


def brief_score(score: float | None) -> float | None:
    """Round to three digits, unless a score would then read as perfect or lose whole units."""
    if score is None:
        return None
    rounded = brief(score)
    return score if rounded == 1 or abs(score) >= 1000 else rounded


def group_name(key: str) -> str:
    return key or NO_KEY


def hidden_groups(plan: Plan, kept: Sequence[Grouped[Any]]) -> Iterator[Note]:
    least = plan.options.min_rows
    for grouping, grouped in zip(plan.groups, kept, strict=False):
        hidden = int((grouped.rows < least).sum())
        if hidden:
            groups = f"{counted(hidden, 'group')} of {grouping.title}"
            yield Remark.SMALL_GROUPS(f"Hid {groups} with fewer than {counted(least, 'row')}.")


def more_groups(count: int) -> str | None:
    hidden = count - SHOWN_GROUPS
    return f"{hidden:,} more in --format json" if hidden > 0 else None


def histogram_bars(figure: str, bins: Sequence[Bin]) -> Bars:
    names = [f"{b.low:g}" if b.low == b.high else f"{b.low:g} to {b.high:g}" for b in bins]
    return Bars(f"Rows by {figure}", figure, names, [each.rows for each in bins])
