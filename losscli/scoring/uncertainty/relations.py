"""Which columns may show that rows go together: an id that repeats, or a time."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from math import comb
from typing import NamedTuple

import numpy as np

from losscli.core import arrays
from losscli.core.names import folded, is_id_name
from losscli.roles.words import TIMES, name_of
from losscli.rows.groupings import Grouping, Key
from losscli.rows.ids import is_key_like
from losscli.scoring.files import Files
from losscli.tables.clock import holds_times, in_order
from losscli.tables.head import Column
from losscli.tasks.base import Task

_NO_UNITS = frozenset({
    "category", "class", "experiment", "label", "model", "pred", "predicted", "run", "seed",
    "target", "true",
})  # fmt: skip
_IDS = frozenset({"guid", "id", "pid", "qid", "uid", "uuid"})
_TRAITS = frozenset({"count", "kind", "length", "status", "type"})  # of an id, as in `id_type`
# What a test set is a sample of. Alone or with a word such as `no`, each names an id.
_UNITS = frozenset({
    "account", "client", "conversation", "customer", "doc", "document", "participant", "patient",
    "person", "query", "question", "series", "session", "speaker", "student", "subject", "user",
})  # fmt: skip
# Alone and without digits in their cells, these name kinds: a topic, or a savings account.
_KINDS = frozenset({"account", "client", "session", "subject"})
_NUMBERINGS = frozenset({"code", "idx", "index", "key", "name", "nbr", "no", "nr", "number"})
# These are mere features, unless each has one row for each time.
_SERIES = frozenset({"item", "product", "sensor", "shop", "site", "sku", "station", "store"})
_STEPS = TIMES | {"step", "timestep", "ts"}
_BIRTHS = frozenset({"birth", "birthdate", "birthday", "born", "dob"})
_TELLING_REPEATS = 5  # where chance would give so many, it gives none under 1% of the time


class Tie(Enum):
    """Why rows that share a key may go together."""

    STATED = auto()  # by --cluster
    ID = auto()
    TIME = auto()
    TIME_OF_SERIES = auto()  # in a table of several
    TARGET = auto()  # several rows are scored against one; a last resort

    @property
    def is_time(self) -> bool:
        """Whether the keys have an order."""
        return self in (Tie.TIME, Tie.TIME_OF_SERIES)


class Relation(NamedTuple):
    """A key that may tie rows together. Only all the rows show whether it does."""

    key: Grouping
    tie: Tie


def relations_of(files: Files, tasks: Sequence[Task]) -> tuple[Relation, ...]:
    """Return the keys to cluster on: that of --cluster, or else all that the files suggest."""
    if files.options.cluster:
        return (Relation(files.cluster, Tie.STATED),) if files.cluster else ()
    taken = {column for task in tasks for column in task.spoken_for}
    join, unique = files.join, set()
    if join and not (join.may_repeat or files.options.repeat_ids) and len(join.columns[0]) == 1:
        unique = {own[0] for own in join.columns}  # a repeat is refused, but it may be the time
    heads = list(dict.fromkeys([files.heads[files.target_file], files.heads[0]]))
    spare = _by_name(c for head in heads for c in head.columns if c not in taken)
    ids = [column for column in spare if _is_id(column) and column not in unique]
    found = [_relation([column], Tie.ID) for column in ids]
    found += _of_time([column for column in spare if column.present], ids)
    return tuple(dict.fromkeys([*found, *_of_shared_targets(files, tasks[0])]))


def _relation(columns: Sequence[Column], tie: Tie) -> Relation:
    name = "+".join(column.option for column in columns)
    return Relation(Grouping(name, tuple(map(Key, columns))), tie)


def _by_name(columns: Iterator[Column]) -> list[Column]:
    """Return the first plain column of each name, as two files may both have one."""
    firsts: dict[str, Column] = {}
    for column in columns:
        if not (column.is_unread or column.parts or column.shape):
            firsts.setdefault(folded(column.name), column)
    return list(firsts.values())


def _is_id(column: Column) -> bool:
    """Tell an id by its name, such as `user_id`, `userid`, `user` or `patient_no`."""
    words = name_of(column.name).words
    if words & _NO_UNITS:
        return False
    if is_id_name(column.name):
        return True
    if words <= _KINDS and not any(map(str.isdigit, "".join(column.present))):
        return False
    stems = {word.removesuffix("id") for word in words - _NUMBERINGS}
    is_named = (bool(words & _IDS) and words.isdisjoint(_TRAITS)) or (
        len(stems) == 1 and stems <= _UNITS
    )
    return is_named and not column.has_fractions


def _of_time(spare: Sequence[Column], ids: Collection[Column]) -> list[Relation]:
    """Find the rows' time and, in a table of several series, the key of those.

    A date that is merely a feature, such as a customer's birthday, ties no rows.
    """
    dates = [c for c in spare if holds_times(c) and name_of(c.name).words.isdisjoint(_BIRTHS)]
    steps = [column for column in spare if column.is_numeric and _is_named_as_time(column)]
    for time in (*sorted(dates, key=_is_named_as_time, reverse=True), *steps):
        # A duration may also be called time, but is neither in order nor a count without repeats.
        if _are_distinct(time) and (time in dates or not time.has_fractions):
            return [_relation([time], Tie.TIME)]
        keys = [c for c in (*ids, *spare) if c.file == time.file and c not in (*dates, *steps)]
        series = [c for c in keys if _may_name_series(c) and _are_series(time, c)]
        if series or folded(time.name) == "ds":
            found = [_relation([column], Tie.ID) for column in series[:1]]
            return [_relation([time], Tie.TIME_OF_SERIES), *found]
        if _is_sorted(time) or (time in dates and _is_named_as_time(time)):
            return [_relation([time], Tie.TIME)]
    return []


def _is_named_as_time(column: Column) -> bool:
    """Tell `date` and `time_idx` from `signup_date` and `response_time`."""
    words = name_of(column.name).words - _NUMBERINGS
    return bool(words) and words <= _STEPS


def _may_name_series(column: Column) -> bool:
    words = name_of(column.name).words
    is_name = _is_id(column) or bool(words & _SERIES) or not column.is_numeric
    is_unit = words.isdisjoint(_NO_UNITS)
    return is_key_like(column) and is_name and is_unit and not column.is_mostly_distinct


def _are_series(time: Column, key: Column) -> bool:
    """Tell whether each value of a key has each time only once, and not merely by chance."""
    if _are_distinct(time) or not _are_distinct(time, key):
        return False
    is_named = _is_id(key) or bool(name_of(key.name).words & _SERIES)
    if is_named and _is_named_as_time(time):
        return True
    repeats_by_chance = _equal_pairs(time) * _equal_pairs(key) / comb(len(time.cells), 2)
    return repeats_by_chance >= _TELLING_REPEATS


def _equal_pairs(column: Column) -> int:
    """Count the pairs of first rows that have the same cell."""
    return sum(comb(rows, 2) for rows in Counter(column.cells).values())


def _are_distinct(*columns: Column) -> bool:
    return len(set(zip(*(c.cells for c in columns), strict=True))) == len(columns[0].cells)


def _is_sorted(time: Column) -> bool:
    times = in_order(arrays.from_strings(time.present), time)
    changes = np.diff(times[np.isfinite(times)])
    return bool((changes >= 0).all() or (changes <= 0).all())


def _of_shared_targets(files: Files, task: Task) -> list[Relation]:
    """Find what the rows of one target share, where a target is meant to have several."""
    if files.options.repeat_ids and files.join:
        return [_relation(files.join.columns[0], Tie.TARGET)]
    if task.repeats_targets and task.targets:
        return [_relation(task.targets.columns, Tie.TARGET)]
    return []
