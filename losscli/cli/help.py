"""A command's help: examples first, and then its options in groups."""

import textwrap
from collections.abc import Mapping
from typing import Any

import click

from losscli.core.keywords import Section


class GroupedCommand(click.Command):
    """A command whose help has sections. `sections` is by keyword.

    An option that is no keyword is about the output.
    """

    def __init__(
        self, name: str, sections: Mapping[str, Section], examples: str, **settings: Any
    ) -> None:
        super().__init__(name, **settings)
        self._sections, self._examples = sections, examples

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
        records: dict[Section, list[tuple[str, str]]] = {section: [] for section in Section}
        for option in sorted(self.get_params(ctx), key=lambda each: each.name != "loss"):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                records[self._sections.get(option.name or "", Section.OUTPUT)].append(record)
        for section, rows in records.items():
            if rows:
                with formatter.section(section.value):
                    formatter.write_dl(rows, col_max=22)
