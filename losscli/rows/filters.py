"""From the texts of --where to what is asked of each file's rows. They are never evaluated."""

import re
from collections.abc import Sequence
from dataclasses import replace

from losscli.core.errors import Fault, InputError, Place, listed, quoted
from losscli.core.names import IDS, USUAL, usual_form
from losscli.rows.alignment import Alignment, Relation
from losscli.rows.ids import Ids, types_to_take
from losscli.tables.conditions import Condition
from losscli.tables.filtered import Sieve
from losscli.tables.head import Column, Head
from losscli.tables.selection import matching, named, no_such_column, select_plain

_OPERATOR = re.compile(r"[<>!=]=|[<>=]")


def condition_of(text: str, heads: Sequence[Head]) -> Condition:
    """Split at the first operator that follows a column's name, which may hold one itself."""
    operators = list(_OPERATOR.finditer(text))
    if not operators:
        raise Fault.BAD_OPTION(
            f"--where {quoted(text)} has no operator.",
            "Write COLUMN OP VALUE with =, !=, <, <=, > or >=, in quotes so that the shell "
            "leaves < and > alone: --where 'age>=18'.",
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
        if are_distinct and (relation := alignment.relation(column, original)) != Relation.UNKNOWN:
            return relation is Relation.SAME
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
    error = Fault.NO_ROWS(f"no row meets {where}.", "", place)
    error.details = [
        f"The first rows of {c.title} hold: {listed(dict.fromkeys(c.present)) or 'nothing'}."
        for c in dict.fromkeys(each.column for each in conditions)
    ]
    return error
