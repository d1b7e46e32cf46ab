"""Open the files of one run, and settle with the others' help whether each has a header."""

import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from losscli.core.errors import Fault, Note, Place, idle_option, quoted
from losscli.core.names import (
    BOOLEANS,
    TARGETS,
    USUAL,
    is_id_name,
    is_missing,
    label_key,
    usual_form,
)
from losscli.infer.affixes import splits
from losscli.infer.options import ReadOptions
from losscli.tables.head import Column, Head, is_meant_as_number
from losscli.tables.opening import open_table
from losscli.tables.table import Table

_HINT = "Say which files start with a header: --header both, pred, target or none."


def open_tables(
    sources: Mapping[str, Any], options: ReadOptions, has_target_file: bool = False
) -> tuple[list[Table], list[Note]]:
    """Open `sources`, keyed by what to call them if they are in memory. Any targets come last."""
    paths = [os.fspath(s) for s in sources.values() if isinstance(s, str | os.PathLike)]
    if paths.count("-") > 1:
        raise Fault.BAD_OPTION("only one file can come from standard input.")
    notes: list[Note] = []
    if "pandas" in sys.modules:  # whoever has a Series has imported it
        from losscli.infer.series import aligned

        sources = aligned(sources, options.by_order, notes)
    tables = [open_table(source, options, name) for name, source in sources.items()]
    tables = [_keyed(table, tables) for table in tables]
    heads = [table.head for table in tables]
    verdicts = []
    for position, head in enumerate(heads):
        if options.header is None:
            # Two models' files may well start alike; only the targets are evidence for them.
            others = heads[:-1] if position == len(heads) - 1 else heads[-1:]
            verdicts.append(
                _decide_header(head, others if has_target_file else [], options.classes or ())
            )
        else:
            is_targets = (
                position == len(heads) - 1 if has_target_file else options.header == "target"
            )
            verdicts.append(Verdict(options.header in ("both", "target" if is_targets else "pred")))
    settled = [table.with_header(v.header) for table, v in zip(tables, verdicts, strict=True)]
    notes += [verdict.note for verdict in verdicts if verdict.note]
    return settled, [*notes, *_idle_file_options(heads, options)]


def _keyed(table: Table, tables: Sequence[Table]) -> Table:
    """Read an object of lists as rows, where its keys are another file's ids."""
    if not table.may_be_keyed:
        return table
    for head in (other.head for other in tables if not other.may_be_keyed):
        keys = [column for column in head.columns if column.is_keys]
        for column in keys or (head.columns if len(head.columns) > 1 else ()):
            is_label = usual_form(column.name or "".join(column.cells[:1])) in TARGETS
            if not is_label and (keyed := table.keyed_by(column.cells)) is not table:
                return keyed
    return table


def _idle_file_options(heads: list[Head], options: ReadOptions) -> Iterator[Note]:
    formats = {head.format.split()[0].rstrip(",") for head in heads}
    typed = {"Parquet", "numpy", "array", "list", "dict", "DataFrame", "Series"}
    delimited = formats - typed - {"JSON"}
    for option, given, users in (
        ("--sheet", options.sheet, formats & {"sheet"}),
        ("--header", options.header, delimited),
        ("--decimal", options.decimal, delimited),
        ("--delimiter", options.delimiter, delimited - {"sheet"}),
        ("--encoding", options.encoding, formats - typed - {"sheet"}),
    ):
        if given and not users:
            yield idle_option(option, "it is for another format")


class Verdict(NamedTuple):
    header: bool
    note: Note | None = None


def _decide_header(head: Head, others: Sequence[Head], classes: Collection[str] = ()) -> Verdict:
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
    return _among_text(head, others, classes)


def _first_line(head: Head) -> list[str]:
    return [column.cells[0] for column in head.columns if not column.is_empty]


def _bodies(head: Head) -> list[Column]:
    """The columns that hold anything, without their first cell."""
    return [replace(c, cells=c.cells[1:20]) for c in head.columns if not c.is_empty]


def _has_names(head: Head) -> bool:
    """Recognise a header that needs no other file as evidence."""
    columns = [column for column in head.columns if not column.is_empty]
    tops = [replace(column, cells=column.cells[:1]) for column in columns]
    may_be_names = not any(top.has_fractions for top in tops)
    for column, top, body in zip(columns, tops, _bodies(head), strict=True):
        [name] = top.cells
        if body.is_numeric and not (is_missing(name) or top.is_numeric):
            return True
        is_usual = may_be_names and (usual_form(name) in USUAL or is_id_name(name))
        is_answer = {cell.lower() for cell in (name, *body.present)} <= {*BOOLEANS, "y", "n"}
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
    if body.has_fractions:
        problem = "the first line, 0, could be a value or the name that pandas gives a column."
        raise Fault.UNCLEAR_HEADER(problem, _HINT, Place(head.file))
    message = f"The 0 that starts {head.file} was read as data. If it is a name, use --header."
    return Verdict(False, Note("header-assumed", message))


def _among_text(head: Head, others: Sequence[Head], classes: Collection[str]) -> Verdict:
    """With no number to go by, a first line is data if it holds a class or a value seen again."""
    known = {label_key(name) for name in classes}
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
    if not columns or any(label_key(cell) in known for c in columns for cell in c.cells[1:]):
        return Verdict(True)
    first = quoted(", ".join(_first_line(head)))
    message = f"The first line of {head.file}, {first}, was read as a header. See --header."
    return Verdict(True, Note("header-assumed", message))


def _is_text(column: Column) -> bool:
    return not replace(column, cells=column.cells[-3:]).is_numeric
