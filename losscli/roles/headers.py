"""Whether a file's first line holds names or data, judged with the other files' help."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from losscli.core.errors import Fault, InputError, Place, quoted
from losscli.core.names import BOOLEANS, USUAL, folded, is_id_name, label_key, usual_form
from losscli.roles.affixes import splits
from losscli.roles.options import RoleOptions
from losscli.roles.words import name_of
from losscli.tables.head import MIN_HEAD_ROWS, Column, Head, is_meant_as_number

_HINT = "Say which files start with a header: --header both, pred, target or none."
_WORDS_OF_A_NAME = 3
_RARE = 0.02  # of the rows. Where fewer have a label of their own, so will hardly the first
_ANSWERS = frozenset({*BOOLEANS, "y", "n"})


class Verdict(NamedTuple):
    """Whether a file has a header. A guess is safe beside a sure one, as the rows are counted."""

    header: bool
    doubt: InputError | None = None  # to raise if every file's verdict is a guess


def decide_header(head: Head, others: Sequence[Head], options: RoleOptions) -> Verdict:
    """Judge a file's first line by the lines below it, and by the files that go with it."""
    if head.header is not None:
        return Verdict(head.header)
    if _has_names(head):
        return Verdict(True)
    line = _first_line(head)
    if line == ["0"]:
        return _lone_zero(head, others)
    if sum(map(is_meant_as_number, line)) > 1:
        for other in others:
            if other.header is None and _first_line(other) == line:
                problem = f"the first line is the same as in {other.file}: names, or numbers?"
                raise Fault.UNCLEAR_HEADER(problem, _HINT, Place(head.file))
    if any(map(is_meant_as_number, line)) or any(body.is_numeric for body in _bodies(head)):
        return Verdict(False)
    if _is_repeated_header([head, *others]):
        return Verdict(True)
    return _among_text(head, others, options)


def _first_line(head: Head) -> list[str]:
    return [column.cells[0] for column in head.columns if not column.is_empty]


def _top(column: Column) -> Column:
    return replace(column, cells=column.cells[:1])


def _bodies(head: Head) -> Iterator[Column]:
    """The columns that hold anything, without their first cell."""
    return (replace(c, cells=c.cells[1:20]) for c in head.columns if not c.is_empty)


def _has_names(head: Head) -> bool:
    """Recognise a header that needs no other file as evidence."""
    columns = [column for column in head.columns if not column.is_empty]
    for body, top in zip(_bodies(head), map(_top, columns), strict=True):
        if body.is_numeric and top.present and not top.is_numeric:
            return True
    may_be_names = not any(_top(column).has_fractions for column in columns)
    for column, body in zip(columns, _bodies(head), strict=True):
        name = column.cells[0]
        is_usual = may_be_names and (usual_form(name) in USUAL or is_id_name(name))
        is_answer = {cell.lower() for cell in (name, *body.present)} <= _ANSWERS
        if is_usual and name not in column.cells[1:] and not (is_answer and body.present):
            return True
    return _has_default_names(head) or (may_be_names and _is_above_index(columns))


def _is_above_index(columns: Sequence[Column]) -> bool:
    """Recognise `,1,2`: an empty corner above row numbers, with classes beside it."""
    corner, *rows = columns[0].cells if len(columns) > 1 else ["none"]
    return not corner and bool(rows) and rows == [str(number) for number in range(len(rows))]


def _has_default_names(head: Head) -> bool:
    """Recognise pandas' `0,1,...,n-1`, which only an index or fractions below tell from data."""
    line = _first_line(head)
    has_index = line[:1] == [""]
    names = line[1:] if has_index else line
    if not names or names != [str(position) for position in range(len(names))]:
        return False
    columns = [replace(column, cells=column.cells[1:]) for column in head.columns]
    is_unlike = any(c.has_fractions or (c.present and not c.is_numeric) for c in columns)
    return has_index or (len(names) > 1 and is_unlike)


def _lone_zero(head: Head, others: Sequence[Head]) -> Verdict:
    [column] = [column for column in head.columns if not column.is_empty]
    body = replace(column, cells=column.cells[1:])
    is_from_pandas = any(other.header is None and _has_default_names(other) for other in others)
    if is_from_pandas or (body.present and (body.parts or not body.is_numeric)):
        return Verdict(True)
    problem = "the first line, 0, could be a value or the name that pandas gives a column."
    doubt = Fault.UNCLEAR_HEADER(problem, _HINT, Place(head.file))
    if body.has_fractions:
        raise doubt
    suffixes = {suffix.lower() for suffix in PurePath(column.file).suffixes}
    may_be_from_pandas = not suffixes or not suffixes.isdisjoint({".csv", ".tsv"})
    return Verdict(False, doubt if may_be_from_pandas else None)


def _is_repeated_header(heads: Sequence[Head]) -> bool:
    """Recognise files that were joined whole: the first words recur, but only all together."""
    columns = [c for head in heads if head.header is None for c in head.columns if not c.is_empty]
    names = [column.cells[0] for column in columns]
    rows = list(zip(*(column.cells for column in columns), strict=False))
    found = [i for i, row in enumerate(rows) if not set(row).isdisjoint(names)]
    is_together = all(list(rows[i]) == names and i + 1 not in found for i in found)
    is_usual = any(usual_form(name) in USUAL - _ANSWERS for name in names)
    is_unlike_a_row = len(set(names)) > 1 and len(rows) >= MIN_HEAD_ROWS
    return len(columns) > 1 and len(found) > 1 and is_together and (is_usual or is_unlike_a_row)


def _among_text(head: Head, others: Sequence[Head], options: RoleOptions) -> Verdict:
    """With no number to go by, a first line is data if it holds a class or a value seen again."""
    known = {label_key(name) for name in options.classes or ()}
    for other in others:
        has_names = other.header if other.header is not None else _has_names(other)
        for column in other.columns:
            if has_names and len(other.columns) > 1:
                name = column.name if other.header else "".join(column.cells[:1])
                known.update(label_key(stem) for _, stem in splits(name) if not _is_text(column))
            known.update(map(label_key, column.parts or ()))
            if _is_text(column):
                known.update(map(label_key, column.cells[other.header is None :]))
    columns = [column for column in head.columns if not column.is_empty]
    if any(label_key(c.cells[0]) in known or c.cells[0] in c.cells[1:] for c in columns):
        return Verdict(False)
    asked = {folded(name) for name in options.column_names}
    if not columns or any(_is_named(column, asked) for column in columns):
        return Verdict(True)
    problem = f"the first line, {quoted(', '.join(_first_line(head)))}, could be names or data."
    return Verdict(True, Fault.UNCLEAR_HEADER(problem, _HINT, Place(head.file)))


def _is_named(column: Column, asked: Collection[str]) -> bool:
    """Tell whether a first cell is a name: by an option, by a word, or as it is unlike the rest."""
    first, *rest = column.cells
    name, counts = name_of(first), Counter(rest)
    is_worded = name.hints_at_prediction or name.hints_at_target
    if folded(first) in asked or (is_worded and len(name.words) <= _WORDS_OF_A_NAME):
        return True
    if rest and all(cell[:1] in "{[" for cell in rest) and first.isidentifier():
        return True
    singles = sum(count == 1 for count in counts.values())
    return singles < len(counts) and singles <= max(1, _RARE * len(rest))


def _is_text(column: Column) -> bool:
    return not replace(column, cells=column.cells[-3:]).is_numeric
