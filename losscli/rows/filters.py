"""From the texts of --where to what is asked of each file's rows. They are never evaluated."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from losscli.core.errors import Fault, InputError, Place, listed, misspelt, quoted, suggestion
from losscli.core.names import IDS, USUAL, usual_form
from losscli.core.notes import Doubt, Note
from losscli.core.system import shell_quoted
from losscli.rows.alignment import Alignment, Sameness
from losscli.rows.ids import Ids, types_to_take
from losscli.tables.conditions import Condition
from losscli.tables.filtered import Sieve
from losscli.tables.head import Column, Head
from losscli.tables.selection import matching, named, no_such_column, select_plain
from losscli.tables.table import Table

_MOST_VALUES = 10_000  # that a misspelt one is held against
_OPERATOR = re.compile(r"[<>!=]=|[<>=]")


def condition_of(text: str, heads: Sequence[Head]) -> Condition:
    """Split at the first operator that follows a column's name, which may hold one itself."""
    operators = list(_OPERATOR.finditer(text))
    if not operators:
        raise Fault.BAD_OPTION(
            f"--where {quoted(text)} has no operator.",
            "Write COLUMN OP VALUE with =, !=, <, <=, > or >=, in quotes so that the shell "
            f"leaves < and > alone: --where {shell_quoted('age>=18')}.",
        )
    for found in operators:
        name, value = text[: found.start()].strip(), text[found.end() :].strip()
        if any(matching(head, name) for head in heads):
            return Condition.of(text, select_plain(heads, name, "--where"), found[0], value)
    raise no_such_column(heads, text[: operators[0].start()].strip(), "--where")


def sieves_of(
    conditions: Sequence[Condition], heads: Sequence[Head], ids: Ids | None
) -> tuple[Sieve, ...]:
    """Where rows pair on ids, a file with a copy of a condition's column judges by that copy."""
    alignment = Alignment(heads, ids)
    types = types_to_take(zip(*ids.columns, strict=True)) if ids else {}
    keys = [list(zip(*(c.cells for c in own), strict=True)) for own in (ids.columns if ids else ())]
    are_distinct = all(len(set(own)) == len(own) for own in keys)

    def asked_of(head: Head) -> list[Condition]:
        return [
            replace(each, column=column)
            for each in conditions
            for column in head.columns
            if column is each.column or (ids and is_copy(column, each.column, head))
        ]

    def is_copy(column: Column, original: Column, head: Head) -> bool:
        """If it is not one after all, the files keep different ids, which is refused."""
        if not named([column], original.name):
            return False
        if are_distinct and (relation := alignment.relation(column, original)) != Sameness.UNKNOWN:
            return relation is Sameness.SAME
        is_needed = len(head.data) < 3 or usual_form(column.name) in USUAL - IDS
        return not (is_needed or column.has_fractions)  # or it may be the prediction

    return tuple(
        Sieve(asked_of(head), ids.columns[file] if ids else (), types)
        for file, head in enumerate(heads)
    )


def nothing_left(conditions: Sequence[Condition], lacks_partners: bool) -> InputError:
    where = f"--where {' and '.join(quoted(each.text) for each in conditions)}"
    place = Place(conditions[0].column.file)
    if lacks_partners:
        problem = f"the rows that meet {where} have no partner that does in the other file."
        return Fault.UNPAIRED(
            problem, "Check that the files are as long, or share those ids.", place
        )
    slips = [
        suggestion(value, each.column.present).strip()
        for each in conditions
        for value in each.choices
        if value not in each.column.cells
    ]
    error = Fault.NO_ROWS(f"no row meets {where}.", " ".join(filter(None, slips)), place)
    error.details = [
        f"The first rows of {c.title} hold: {listed(dict.fromkeys(c.present)) or 'nothing'}."
        for c in dict.fromkeys(each.column for each in conditions)
    ]
    return error


def unmet_values(
    sieves: Sequence[Sieve], tables: Sequence[Table], met: Collection[tuple[str, str]]
) -> Iterator[Note]:
    """Refuse a value of --where that no row holds, unless it is left out and simply absent."""
    for sieve, table in zip(sieves, tables, strict=False):
        for condition in sieve.conditions:
            unmet = [each for each in condition.choices if (condition.text, each) not in met]
            held = _values_in(table, condition) if unmet else []
            for value in unmet:
                yield _unmet_value(value, condition, held)


def _unmet_value(value: str, condition: Condition, held: Sequence[str]) -> Note:
    column = condition.column
    nearest = misspelt(value, [each for each in held if each not in condition.choices])
    if not nearest and condition.operator == "!=":
        return Doubt.UNMATCHED_VALUE(f"No row of {column.title} holds {quoted(value)}.")
    hint = f"Did you mean {quoted(nearest)}?" if nearest else f"It holds: {listed(held)}."
    raise Fault.BAD_OPTION(
        f"no row holds {quoted(value)}, which --where names.",
        f"{hint} Correct it, or leave it out.",
        Place(column.file, column=column.title),
    )


def _values_in(table: Table, condition: Condition) -> list[str]:
    """Return the first distinct values of a condition's column."""
    values: dict[str, None] = {}
    for block in table.blocks([condition.field]):
        values |= dict.fromkeys(block[condition.field].unique()[:_MOST_VALUES].to_pylist())
        if len(values) >= _MOST_VALUES:
            break
    return list(values)
