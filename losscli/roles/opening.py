"""Open the files of one run, and settle with the others' help how each is laid out."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from losscli.core.errors import Fault, InputError
from losscli.core.names import (
    TARGETS,
    usual_form,
)
from losscli.core.notes import Note, idle_option
from losscli.roles.headers import Verdict, decide_header
from losscli.roles.options import RoleOptions
from losscli.tables.head import Head, head_rows
from losscli.tables.opening import open_table
from losscli.tables.stream import is_descriptor
from losscli.tables.table import Table
from losscli.tables.values import number_of


def open_tables(
    sources: Mapping[str, Any], options: RoleOptions, has_target_file: bool = False
) -> tuple[list[Table], list[Note]]:
    """Open `sources`, keyed by what to call them if they are in memory. Any targets come last."""
    paths = [os.fspath(s) for s in sources.values() if isinstance(s, str | os.PathLike)]
    if paths.count("-") > 1:
        raise Fault.BAD_OPTION("only one file can come from standard input.")
    notes: list[Note] = []
    owner = len(sources) - 1 if has_target_file else 0  # of the targets
    targets = list(sources.values())[owner]
    if "pandas" in sys.modules:  # whoever has a Series has imported it
        from losscli.rows.series import aligned

        sources = aligned(sources, options.by_order, notes)
    if has_target_file and not options.column_names:
        sources = _with_lists_as_cells(sources)
    tables = _opened(sources, options)
    if not options.selects_by_position:
        tables = [table.as_vectors() for table in tables]
    tables = [_keyed(table, tables, options) for table in tables]
    heads = [table.head for table in tables]
    verdicts = []
    for position, head in enumerate(heads):
        if options.header is None:
            # Two models' files may well start alike; only the targets are evidence for them.
            others = heads[:-1] if position == len(heads) - 1 else heads[-1:]
            verdicts.append(decide_header(head, others if has_target_file else [], options))
        else:
            is_targets = (
                position == len(heads) - 1 if has_target_file else options.header == "target"
            )
            verdicts.append(Verdict(options.header in ("both", "target" if is_targets else "pred")))
    doubts = [verdict.doubt for verdict in verdicts if verdict.doubt]
    if len(doubts) == len(verdicts):
        raise doubts[0]
    settled = [table.with_header(v.header) for table, v in zip(tables, verdicts, strict=True)]
    if options.given_columns:
        settled[owner] = _extended(settled[owner], targets, list(sources.values())[owner], options)
    return settled, [*notes, *_idle_file_options(heads, options)]


def _with_lists_as_cells(sources: Mapping[str, Any]) -> Mapping[str, Any]:
    """Make one cell of each row's list of names, unless the rows may be ids with their labels."""
    lists = {name: rows for name, rows in sources.items() if _lists_names(rows)}
    every = [row for rows in lists.values() for row in rows]
    are_ragged = any(len(set(map(len, rows))) > 1 for rows in lists.values())
    firsts = {row[0] for row in every if row}
    if not are_ragged and all(firsts.isdisjoint(row[1:]) for row in every):
        return sources
    return {**sources, **{name: {"": list(map(list, rows))} for name, rows in lists.items()}}


def _lists_names(source: Any) -> bool:
    """Tell whether data in memory is a list of lists that hold only words."""

    def is_word(entry: Any) -> bool:
        return isinstance(entry, str) and number_of(entry) is None

    return isinstance(source, list | tuple) and all(
        isinstance(row, list | tuple) and all(map(is_word, row)) for row in source
    )


def _extended(table: Table, targets: Any, as_aligned: Any, options: RoleOptions) -> Table:
    """Put the options' arrays beside the targets, whose order they have."""
    from losscli.tables.extended import Extended
    from losscli.tables.formats.memory import one_column

    arrays = {each.name: one_column(each.values, each.name) for each in options.given_columns}
    if "pandas" in sys.modules and not options.by_order:
        from losscli.rows.series import require_in_step

        for column in options.given_columns:
            require_in_step(column, targets, as_aligned)
    return Extended(table, arrays)


def _opened(sources: Mapping[str, Any], options: RoleOptions) -> list[Table]:
    """Of several files, --skip is for those that cannot be read without it, or else for all."""
    skips = dict.fromkeys(sources, options.skip)
    if options.skip and len(sources) > 1:
        misfits = [name for name, source in sources.items() if _is_misfit(source, options)]
        skips = {name: options.skip if name in misfits or not misfits else 0 for name in sources}
    return [open_table(s, replace(options, skip=skips[name]), name) for name, s in sources.items()]


def _is_misfit(source: Any, options: RoleOptions) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    if is_descriptor(os.fspath(source)) or Path(source).is_fifo():  # which cannot be tried first
        return True
    try:
        open_table(source, replace(options, skip=0))
    except InputError:
        return True
    return False


def _keyed(table: Table, tables: Sequence[Table], options: RoleOptions) -> Table:
    """Settle which keys of a JSON object are its rows: another file's ids, or not the columns."""
    if not table.may_be_keyed:
        return table
    names = options.column_names
    heads = [other.head for other in tables if not other.may_be_keyed]
    if not heads:
        return table.standing_alone(names)
    for head in heads:
        keys = [column for column in head.columns if column.is_keys]
        for column in keys or (head.columns if len(head.columns) > 1 else ()):
            is_label = usual_form(column.name or "".join(column.cells[:1])) in TARGETS
            if not is_label and (keyed := table.keyed_by(column.cells)) is not table:
                return keyed
    from losscli.tables.formats.json_document import Nested

    if not isinstance(table, Nested) or options.subset or options.id:  # no count need agree
        return table
    return table.beside(_possible_rows(heads[-1]), _names_and_labels(heads[-1]), names)


def _possible_rows(head: Head) -> range:
    """A first line may be a header, and a full head may not be the whole file."""
    longest = sum(max(map(len, column.cells), default=0) + 1 for column in head.columns)
    is_whole = head.rows < head_rows(len(head.columns), 2 * longest)
    most = head.row_places[-1] + 1 if is_whole and head.rows else sys.maxsize - 1
    return range(head.rows - (head.header is None), most + 1)


def _names_and_labels(head: Head) -> set[str]:
    known, columns = set(), head.data
    for column in columns:
        name = column.name or "".join(column.cells[:1])
        is_label = len(columns) == 1 or usual_form(name) in TARGETS
        known |= {name, *(column.cells if is_label else ())}
    return known


def _idle_file_options(heads: list[Head], options: RoleOptions) -> Iterator[Note]:
    formats = {head.format.split()[0].rstrip(",") for head in heads if not head.is_in_memory}
    typed = {"Parquet", "numpy"}
    delimited = formats - typed - {"JSON"}
    for option, given, users in (
        ("--sheet", options.sheet, formats & {"sheet"}),
        ("--header", options.header, delimited),
        ("--skip", options.skip, delimited),
        ("--decimal", options.decimal, delimited),
        ("--delimiter", options.delimiter, delimited - {"sheet"}),
        ("--encoding", options.encoding, formats - typed - {"sheet"}),
    ):
        if given and not users:
            yield idle_option(option, "it is for another format")
