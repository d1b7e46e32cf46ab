"""Open the files of one run, and settle what each can only tell with the others' help."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from losscli.core.errors import Fault, Note
from losscli.core.names import TARGETS, usual_form
from losscli.infer.headers import Verdict, decide_header
from losscli.infer.idle import idle_file_options
from losscli.infer.options import ReadOptions
from losscli.tables.opening import open_table
from losscli.tables.table import Table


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
                decide_header(head, others if has_target_file else [], options.classes or ())
            )
        else:
            is_targets = (
                position == len(heads) - 1 if has_target_file else options.header == "target"
            )
            verdicts.append(Verdict(options.header in ("both", "target" if is_targets else "pred")))
    settled = [table.with_header(v.header) for table, v in zip(tables, verdicts, strict=True)]
    notes += [verdict.note for verdict in verdicts if verdict.note]
    return settled, [*notes, *idle_file_options(heads, options)]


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
