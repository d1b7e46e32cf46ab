"""A command's help: examples first, and then its options in groups."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

import click

from losscli.core.keywords import Section


class GroupedCommand(click.Command):
    """A command whose help has sections. `sections` is by keyword.

    An option that is no keyword is about the output. -h shows only the `common` ones.
    """

    def __init__(
        self,
        name: str,
        sections: Mapping[str, Section],
        examples: str,
        common: str,
        **settings: Any,
    ) -> None:
        super().__init__(name, add_help_option=False, **settings)
        self.params += [
            _help_option("-h", "brief", "Show the common options."),
            _help_option("--help", "whole", "Show every option."),
        ]
        self._sections, self._examples, self._common = sections, examples, common.split()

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
        if ctx.meta.get("help") == "brief":
            self._format_common_options(ctx, formatter)
            return
        records: dict[Section, list[tuple[str, str]]] = {section: [] for section in Section}
        for option in sorted(self.get_params(ctx), key=lambda each: each.name != "loss"):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                records[self._sections.get(option.name or "", Section.OUTPUT)].append(record)
        for section, rows in records.items():
            if rows:
                with formatter.section(section.value):
                    formatter.write_dl(rows, col_max=22)

    def _format_common_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = {each.name: each for each in self.params if isinstance(each, click.Option)}
        common = [options[name] for name in (*self._common, "format", "output")]
        with formatter.section("Common options"):
            formatter.write_dl(list(map(_brief_record, common)), col_max=22)
        formatter.write_paragraph()
        formatter.write_text(f"losscli {self.name} --help shows every option.")


def _brief_record(option: click.Option) -> tuple[str, str]:
    """Return an option's usual spellings, and the first sentence of its help."""
    short = [name for name in option.opts if not name.startswith("--")]
    names = ", ".join([*short, option.opts[0]])
    help = re.split(r"(?<=\.) ", option.help or "")[0]
    if isinstance(option.type, click.Choice):
        choices = ", ".join(option.type.choices)
        return f"{names} WORD", help if choices in help else f"{help.removesuffix('.')}: {choices}."
    return f"{names} {option.metavar or ''}".rstrip(), help


def _help_option(spelling: str, extent: str, help: str) -> click.Option:
    def show(ctx: click.Context, _: click.Parameter, is_given: bool) -> None:
        if is_given and not ctx.resilient_parsing:
            ctx.meta["help"] = extent
            click.echo(ctx.get_help())
            ctx.exit()

    return click.Option(
        [spelling], is_flag=True, is_eager=True, expose_value=False, callback=show, help=help
    )
