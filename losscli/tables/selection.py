"""From an option's text to columns, and from columns to an option that can be pasted."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import TypeAlias

from losscli.core.errors import Fault, InputError, Place, listed, quoted, shortened, suggestion
from losscli.core.fixes import Fix
from losscli.core.names import folded, usual_form
from losscli.tables.head import Column, Head

# One string may list several columns, separated by commas. In a sequence, each item is one.
Names: TypeAlias = str | Sequence[str]

_MOST_SHOWN = 12
_MOST_NAMED = 8
_POSITIONS = re.compile(r"@(\d{1,9})(?:-@?(\d{1,9}))?")


def select(head: Head, names: Names, option: str) -> list[Column]:
    """Return the columns that names, globs or positions choose, in the order given."""
    if isinstance(names, str):
        names = [names] if named(head.columns, names) else names.split(",")
    chosen: list[Column] = []
    for name in names:
        found = matching(head, name, option.startswith("--pred"))
        if not found:
            raise no_such_column([head], name, option)
        chosen += found
    if len(set(chosen)) < len(chosen) or not chosen:
        raise Fault.BAD_OPTION(
            f"{option} must name each of its columns once.", "", Place(head.file)
        )
    return chosen


def select_one(heads: Sequence[Head], name: str, option: str) -> Column:
    """Return the column from the first file that has it."""
    for head in heads:
        found = matching(head, name)
        if len(found) > 1:
            raise Fault.BAD_OPTION(f"{option} takes one column.", "", Place(head.file))
        if found:
            return found[0]
    raise no_such_column(heads, name, option)


def select_plain(heads: Sequence[Head], name: str, option: str) -> Column:
    column = select_one(heads, name, option)
    if column.parts or column.shape:
        problem = f"{option} needs one value a row, but {column.title} holds several."
        raise Fault.BAD_OPTION(problem, "", Place(column.file))
    return column


def select_among(heads: Sequence[Head], names: Names, option: str) -> tuple[Column, ...]:
    """Return the columns of each name from the first file that has any."""
    if isinstance(names, str):
        names = [names] if any(named(head.columns, names) for head in heads) else names.split(",")
    chosen: list[Column] = []
    for name in names:
        found = next(filter(None, (matching(head, name) for head in heads)), None)
        if not found:
            raise no_such_column(heads, name, option)
        chosen += found
    return tuple(dict.fromkeys(chosen))


def matching(head: Head, name: str, is_for_scores: bool = False) -> list[Column]:
    found = named(head.columns, name)
    if found:
        require_distinct_names(found)
        return found
    positions = _POSITIONS.fullmatch(name.strip())
    if positions:
        first, last = int(positions[1]), int(positions[2] or positions[1])
        return (
            list(head.columns[first - 1 : last]) if 0 < first <= last <= len(head.columns) else []
        )
    pattern = folded(name).replace("[", "[[]")
    columns = [c for c in head.data if c.name and not (c.is_named_index and is_for_scores)]
    found = [column for column in columns if fnmatchcase(folded(column.name), pattern)]
    require_distinct_names(found)
    return found


def named(columns: Sequence[Column], name: str) -> list[Column]:
    """Return the columns with exactly this name or, if none, those that differ only in form."""
    if not name.strip():
        return []
    exact = [column for column in columns if column.name == name.strip()]
    return exact or [column for column in columns if folded(column.name) == folded(name)]


def with_usual_name(columns: Sequence[Column], usual: Collection[str]) -> list[Column]:
    """Return the columns with one of these names, less any `y` that is a coordinate."""
    forms = {usual_form(column.name) for column in columns}

    def is_coordinate(form: str) -> bool:
        twin = re.sub(r"(?<![a-z])y(?=_|$|hat|pred|true)", "x", form)
        return twin != form and twin in forms

    found = {form for form in forms if form in usual and not is_coordinate(form)}
    return [column for column in columns if usual_form(column.name) in found]


def require_distinct_names(columns: Sequence[Column]) -> None:
    for name, count in Counter(column.name for column in columns if column.name).items():
        if count > 1:
            positions = [f"@{column.position + 1}" for column in columns if column.name == name]
            raise Fault.UNCLEAR_COLUMN(
                f"{count} columns are called {quoted(name)}.",
                f"Choose by position: they are {listed(positions)}.",
                Place(columns[0].file),
            )


def no_such_column(heads: Sequence[Head], name: str, option: str) -> InputError:
    names = [column.option for head in heads for column in head.columns]
    return Fault.NO_COLUMN(
        f"there is no column {quoted(name)} for {option}.",
        f"The columns are: {listed(names, 30)}.{suggestion(name, names)}",
        Place(" and ".join(dict.fromkeys(head.file for head in heads))),
    )


def choosing(option: str, columns: Sequence[Column]) -> Fix:
    """Return the option that chooses these columns: by name where it can, else by position."""
    if len(columns) <= _MOST_NAMED:
        return Fix.of(option, ",".join(map(_in_a_list, columns)))
    runs: list[list[int]] = []  # of neighbouring positions
    for column in columns:
        if not runs or runs[-1][-1] != column.position:
            runs.append([])
        runs[-1].append(column.position + 1)
    return Fix.of(option, ",".join(f"@{run[0]}-{run[-1]}" for run in runs))


def _in_a_list(column: Column) -> str:
    is_plain = column.name and column.name.isprintable() and "," not in column.name
    return column.name if is_plain else f"@{column.position + 1}"


def undecided(head: Head, role: str, option: str, candidates: Sequence[Column]) -> InputError:
    """Refuse to guess where nothing speaks for any column, and show what each one holds."""
    require_distinct_names(candidates)
    hint, place = f"Name it with {option} COLUMN.", Place(head.file)
    if not candidates:
        columns = listed((column.option for column in head.columns), 30)
        return Fault.NO_COLUMN(
            f"no column is left for the {role}; the file has: {columns}.", hint, place
        )
    error = Fault.UNCLEAR_COLUMN(
        f"nothing shows which column is the {role}.", f"{hint} It could be:", place
    )
    error.details = [
        f"  {column.option}: {', '.join(shortened(cell, 20) for cell in column.present[:3])}"
        for column in candidates[:_MOST_SHOWN]
    ]
    rest = [column.option for column in candidates[_MOST_SHOWN:]]
    if rest:
        error.details = [*error.details, f"  or {listed(rest, 30)}"]
    return error
