"""Which columns may show that rows go together: an id that repeats, or a time."""

from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from losscli.core.names import folded, is_id_name
from losscli.roles.words import TIMES, name_of
from losscli.rows.groupings import Grouping, Key
from losscli.rows.ids import is_key_like
from losscli.scoring.files import Files
from losscli.tables.head import Column, Head
from losscli.tasks.base import Task

_NO_UNITS = frozenset({"class", "experiment", "label", "model", "run", "seed", "target"})


class Tie(Enum):
    """Why rows that share a key may go together."""

    STATED = auto()  # by --cluster
    ID = auto()
    TIME = auto()
    TARGET = auto()  # several rows are scored against one; a last resort


class Relation(NamedTuple):
    """A key that may tie rows together. Only all the rows show whether it does."""

    key: Grouping
    tie: Tie


def relations_of(files: Files, tasks: Sequence[Task]) -> tuple[Relation, ...]:
    """Return the keys to cluster on: that of --cluster, or else all that the files suggest."""
    if files.options.cluster:
        return (Relation(files.cluster, Tie.STATED),) if files.cluster else ()
    taken = {column for task in tasks for column in task.spoken_for}
    join = files.join
    if join and not (join.may_repeat or files.options.repeat_ids) and len(join.columns[0]) == 1:
        taken |= {own[0] for own in join.columns}  # as a repeat of it is refused
    heads = list(dict.fromkeys([files.heads[files.target_file], files.heads[0]]))
    spare = _by_name(c for head in heads for c in (*head.data, *head.folders) if c not in taken)
    ids = [c for c in spare if is_id_name(c.name) and name_of(c.name).words.isdisjoint(_NO_UNITS)]
    found = [_relation([column], Tie.ID) for column in ids]
    found += _of_time(spare, ids, heads)
    return tuple(dict.fromkeys([*found, *_of_shared_targets(files, tasks[0])]))


def _relation(columns: Sequence[Column], tie: Tie) -> Relation:
    name = "+".join(column.option for column in columns)
    return Relation(Grouping(name, tuple(map(Key, columns))), tie)


def _by_name(columns: Iterator[Column]) -> list[Column]:
    """Return the first plain column of each name, as two files may both have one."""
    firsts: dict[str, Column] = {}
    for column in columns:
        if not (column.is_unread or column.is_empty or column.parts or column.shape):
            firsts.setdefault(folded(column.name), column)
    return list(firsts.values())


def _of_time(
    spare: Sequence[Column], ids: Collection[Column], heads: Sequence[Head]
) -> list[Relation]:
    """Find the time of one series, or that of a table of several with the key of its series.

    A date that is merely a feature, such as a customer's birthday, ties no rows.
    """
    firsts = [column for head in heads for column in head.data[:1] if column.holds_dates]
    for time in spare:
        words = name_of(time.name).words
        is_named = words & TIMES if time.holds_dates else time.is_numeric and words <= TIMES
        if not (words and is_named) and time not in firsts:
            continue
        found = [_relation([time], Tie.TIME)]
        if time.holds_dates and not time.holds_iso_dates:
            found.append(_relation([time], Tie.ID))
        is_forecast_table = folded(time.name) == "ds"
        if _are_distinct(time) and (time.holds_dates or is_forecast_table or _rises(time)):
            return found
        keys = [c for c in spare if c is not time and c.file == time.file and _may_name_series(c)]
        series = [c for c in (*ids, *keys) if c in keys and _are_distinct(time, c)]
        if series or is_forecast_table:
            return [*found, *(_relation([column], Tie.ID) for column in series[:1])]
    return []


def _may_name_series(column: Column) -> bool:
    is_name = is_id_name(column.name) or not (column.is_numeric or column.holds_dates)
    is_unit = name_of(column.name).words.isdisjoint(_NO_UNITS)
    return is_key_like(column) and is_name and is_unit and not column.is_mostly_distinct


def _are_distinct(*columns: Column) -> bool:
    return len(set(zip(*(c.cells for c in columns), strict=True))) == len(columns[0].cells)


def _rises(column: Column) -> bool:
    """Tell a count of steps from a duration, which may also be called time."""
    numbers = column.numbers[:, 0]
    return bool((numbers[1:] > numbers[:-1]).all())


def _of_shared_targets(files: Files, task: Task) -> list[Relation]:
    """Find what the rows of one target share, where a target is meant to have several."""
    if files.options.repeat_ids and files.join:
        return [_relation(files.join.columns[0], Tie.TARGET)]
    if task.repeats_targets and task.targets:
        return [_relation(task.targets.columns, Tie.TARGET)]
    return []
