"""A command's help: examples first, and then its options in groups."""

import textwrap
from collections.abc import Mapping
from typing import Any

import click

from losscli.commands.keywords import Keyword
from losscli.commands.shared import FileKeywords, InputKeywords

OUTPUT = "Output"
_OWN = "Options"
_ORDER = (
    "Loss",
    "Gates",
    "Checks in a file",
    _OWN,
    "Columns",
    "Rows",
    "Tokens, arrays and tags",
    "Forecasts",
    "File format",
    OUTPUT,
)
# Only those whose declaration does not already tell where they belong.
_MEMBERS = {
    "Loss": {"plugin"},
    "Gates": {"expect_rows", "baseline", "against", "tolerance"},
    "Checks in a file": {"config", "only", "update_baselines"},
    _OWN: {"strict"},
    "Columns": {"classes", "positive", "from_", "normalize"},
    "Tokens, arrays and tags": {"text", "class_axis", "shift", "no_shift", "tag_separator"},
    "Forecasts": {"levels", "repeat_ids", "history", "series"},
    "Rows": {"by", "cluster", "weight"},
    OUTPUT: {"worst", "quantiles", "histogram", "show"},
}
_BY_METAVAR = {"SPEC": "Loss", "LIMIT": "Gates", "COL": "Columns", "COLS": "Columns"}


def group_of(name: str, keyword: Keyword) -> str:
    """Place a keyword by its name, or else by where it is declared and what it takes."""
    if group := next((group for group, names in _MEMBERS.items() if name in names), None):
        return group
    if name in FileKeywords.__annotations__:
        return "File format"
    if keyword.names_files and not keyword.is_input:
        return OUTPUT
    return _BY_METAVAR.get(
        keyword.metavar, "Rows" if name in InputKeywords.__annotations__ else _OWN
    )


class GroupedCommand(click.Command):
    """`groups` is by keyword. An option that is no keyword is about the output."""

    def __init__(
        self, name: str, groups: Mapping[str, str], examples: str, **settings: Any
    ) -> None:
        super().__init__(name, **settings)
        self._groups, self._examples = groups, examples

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The examples are one a line, without the command. A long one goes on as in a shell."""
        formatter.write_paragraph()
        for number, example in enumerate(self._examples.splitlines()):
            lines = textwrap.wrap(
                f"losscli {self.name} {example}",
                formatter.width,
                initial_indent=" " * 11 if number else "  Example: ",
                subsequent_indent=" " * 13,
                break_long_words=False,
                break_on_hyphens=False,
            )
            formatter.write(" \\\n".join(lines) + "\n")
        super().format_help_text(ctx, formatter)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records: dict[str, list[tuple[str, str]]] = {group: [] for group in _ORDER}
        for option in sorted(self.get_params(ctx), key=lambda each: each.name != "loss"):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                records[self._groups.get(option.name or "", OUTPUT)].append(record)
        for group, rows in records.items():
            if rows:
                with formatter.section(group):
                    formatter.write_dl(rows, col_max=22)
