"""Rows that one file has twice, as when a job appended its output again."""

import re
from collections.abc import Sequence
from typing import Self

import numpy as np

from losscli.core.errors import Fault, counted, listed
from losscli.core.hashing import Hashes, hashes_of, mixed, repeated
from losscli.core.names import IDS, PREDICTIONS, is_id_name, usual_form
from losscli.core.records import record
from losscli.rows.id_index import Keyed, first_repeat
from losscli.tables.block import Block, Field, ids_of
from losscli.tables.head import Column, Head
from losscli.tables.table import Table

_TIMES = frozenset({"ds", "t", "time"})
_STAMP = re.compile(
    r"(creat|updat|insert|ingest|logg|sav|scor|predict|process|generat|evaluat)ed_(at|on|time|ts)"
    r"|created|updated|written_at|(request|req|response|trace|span|call)_id|uuid"
)
_CODE = re.compile(r"[^\s\d]*\d\S*")
_FEW_ROWS = 10  # in fewer, a first column of distinct text may be a group as well as a name
_MOST_HASHED = 4  # of a row's numbers, which is enough to tell rows apart
_MANY_ROWS, _FEW_OUTCOMES = 100, 20  # so many rows with so few outcomes are bound to be alike
# Rows are alike by chance unless they are this many times as common as it explains. One or two
# such rows count only where chance would seldom give any.
_BEYOND_CHANCE, _FEW_PAIRS, _SELDOM = 10, 2, 0.01


@record
class Identity:
    """What no two rows of a file may share: the key, any values, and all the other columns.

    A plain id, or a series and its `ds`, needs no values. An id such as `user_id` repeats by
    nature, so its rows must have the same values too.
    """

    key: tuple[Column, ...]
    values: tuple[Field, ...]
    others: tuple[Column, ...]  # that can tell rows apart, as a fold or a cutoff does
    may_name_rows: bool = False  # as `image_id` does, if no two different rows share it

    @classmethod
    def of(
        cls,
        head: Head,
        ids: Sequence[Column],
        is_stated: bool,
        is_grouped: bool,
        targets: Sequence[Field],
        predictions: Sequence[Field],
        spare: Sequence[Column],
    ) -> Self | None:
        """Return a file's identity, if it has one.

        `spare` are the columns without a role. `is_grouped` says that --by or --cluster names
        the id, which is then meant to repeat.
        """
        ids = ids or _repeated_names(head, spare)
        spare = [c for c in spare if not (c in ids or c.is_unread or c.shape or c.parts)]
        stamps = _stamps(ids, spare)
        spare = [column for column in spare if column not in stamps]
        times = [c for c in spare if c.holds_dates or usual_form(c.name) == "ds"][:1]
        key = (*ids, *times)
        spare = [column for column in spare if column not in key]
        no_outputs = [c for c in spare if usual_form(c.name) not in PREDICTIONS]
        # Times that are not named as a log's may be those of events, which their values show.
        may_be_events = not all(map(_is_named_as_stamp, stamps))
        if (is_stated or any(map(_is_plain_id, key))) and not may_be_events:
            key = tuple(ids) if is_stated else key
            return cls(key, (), tuple(c for c in (*times, *no_outputs) if _is_a_setting(c)))
        is_dated = any(column.holds_dates for column in key)
        is_named = any(is_id_name(column.name) for column in key)
        if not (is_dated or is_named or (key and head.rows >= _FEW_ROWS)):
            return None
        if is_dated and targets and all(_is_quantity(each) for each in targets):
            return cls(key, tuple(targets), tuple(no_outputs))  # a forecast, whatever it says
        values = [each for each in (*targets, *predictions) if each.is_matrix or not each.numeric]
        if not values:
            return None
        outcomes = _columns_of(values)
        is_id = is_named or all(map(_holds_codes, ids or key))
        has_one_row_each = _distinct(key) == _distinct([*key, *outcomes, *spare])
        may_name_rows = bool(ids and targets) and is_id and has_one_row_each and not is_grouped
        are_bound_to_be_alike = head.rows >= _MANY_ROWS and _distinct(outcomes) <= _FEW_OUTCOMES
        if are_bound_to_be_alike and not may_name_rows:
            return None
        return cls(key, tuple(values), tuple(spare), may_name_rows)

    def hashes(self, block: Block) -> Hashes:
        """Hash each row's key and values. The other columns are read only if two are equal."""
        hashes = hashes_of(ids_of(block, self.key))
        for each in self.values:
            if each.numeric:
                parts = list((block[each][:, :_MOST_HASHED] + 0.0).view(np.uint64).T)
            else:
                parts = [hashes_of(block[each])]
            for part in parts:
                hashes = mixed(mixed(hashes ^ part))
        return hashes

    def refuse_repeats(self, table: Table, hashes: Sequence[Hashes]) -> None:
        """Refuse the first row that repeats another. `hashes` are those of every row."""
        if not len(repeated(hashes)):
            return
        columns = list(dict.fromkeys([*self.key, *self.others]))
        values = _columns_of(self.values)
        file = Keyed(table, [*columns, *values], {})
        wanted = [file.columns, self.key, columns, values or self.key]
        parts = [[hashes_of(ids_of(block, some)) for some in wanted] for block in file.blocks()]
        rows, keys, settings, outcomes = map(np.concatenate, zip(*parts, strict=True))
        suspects = repeated([rows])
        if not len(suspects):
            return
        names_rows = self.may_name_rows and _pairs(keys) == _pairs(rows)
        if values and not names_rows and _are_alike_by_chance(rows, settings, outcomes):
            return
        repeat = first_repeat(file, suspects, shown=self.key)
        if repeat is None:
            return
        names = listed(column.title for column in self.key)
        same = f" and {listed((column.title for column in values), 3)}" if values else ""
        raise Fault.DUPLICATE_ID(
            f"a duplicate of {repeat.earlier}, with the same {names} ({repeat.id}){same}; "
            f"{counted(repeat.rows, 'row')} in all would count twice.",
            "Delete the duplicates, or save a column that tells them apart, such as a fold or a "
            "cutoff. If each is meant to count, add --repeat-ids.",
            repeat.place,
        )


def _is_plain_id(column: Column) -> bool:
    return usual_form(column.name) in IDS | {"ds"} or column.is_keys


def _repeated_names(head: Head, spare: Sequence[Column]) -> list[Column]:
    """Return a first column of names that would be distinct, but for whole rows written again."""
    first = head.data[0]
    if first not in spare or first.is_numeric or first.holds_dates or not _holds_codes(first):
        return []
    return [first] if _FEW_ROWS <= _distinct([first]) == _distinct(head.data) else []


def _stamps(ids: Sequence[Column], spare: Sequence[Column]) -> list[Column]:
    """Return the columns that a job fills anew each time it writes a row, as `created_at`."""
    if not ids or any(column.holds_dates for column in ids):
        return []
    if any(usual_form(column.name) == "ds" for column in spare):
        return []  # beside a forecast's time, another time is its cutoff
    if 2 * _distinct(ids) >= len(ids[0].cells):
        return [c for c in spare if _is_named_as_stamp(c) or _holds_instants(c)]
    return list(filter(_is_named_as_stamp, spare)) if any(map(_is_plain_id, ids)) else []


def _is_named_as_stamp(column: Column) -> bool:
    return bool(_STAMP.fullmatch(usual_form(column.name)))


def _holds_instants(column: Column) -> bool:
    """Tell whether each row has a time of day of its own."""
    has_clock = column.holds_dates and ":" in column.present[0]
    return has_clock and _distinct([column]) == len(column.cells)


def _holds_codes(column: Column) -> bool:
    """Tell names such as `img_0042.png` from words and sentences, which may recur in a test set."""
    return all(_CODE.fullmatch(cell) for cell in column.present)


def _distinct(columns: Sequence[Column]) -> int:
    """Count the first rows that differ in these columns."""
    return len(set(zip(*(column.cells for column in columns), strict=True)))


def _is_a_setting(column: Column) -> bool:
    """Tell a fold, a date or a temperature from another model's output or a latency."""
    is_measured = column.has_fractions and len(column.classes) > max(len(column.cells) // 2, 1)
    return not is_measured or usual_form(column.name) in _TIMES


def _is_quantity(targets: Field) -> bool:
    return targets.is_matrix and len(targets.columns[0].classes) > 2


def _columns_of(fields: Sequence[Field]) -> list[Column]:
    return list(dict.fromkeys(c for each in fields for c in each.columns[:_MOST_HASHED]))


def _are_alike_by_chance(rows: Hashes, keys: Hashes, values: Hashes) -> bool:
    """Tell whether rows of one key share their values about as often as other rows do."""
    alike, of_one_key = _pairs(rows), _pairs(keys)
    of_two_keys = len(rows) * (len(rows) - 1) / 2 - of_one_key
    expected = of_one_key * (_pairs(values) - alike) / max(of_two_keys, 1)
    return alike <= _BEYOND_CHANCE * expected or (alike <= _FEW_PAIRS and expected >= _SELDOM)


def _pairs(hashes: Hashes) -> float:
    """Count the pairs of rows that have the same hash."""
    counts = np.unique(hashes, return_counts=True)[1].astype(float)
    return float((counts * (counts - 1)).sum() / 2)
