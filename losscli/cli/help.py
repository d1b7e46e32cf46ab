"""A command's help: examples first, and then its options in groups."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

import click

from losscli.core.keywords import Section

# -h shows these, and a command's own options unless they are rare. A refusal names any other.
_COMMON = frozenset({
    "against", "baseline", "by", "features", "format", "from_", "loss", "max", "min", "model",
    "output", "per_sample", "pred", "target", "tolerance", "update_baselines", "weight", "where",
})  # fmt: skip
_RARE = frozenset({"scheduler", "strict"})


class GroupedCommand(click.Command):
    """A command whose help has sections. `sections` is by keyword.

    An option that is no keyword is about the output.
    """

    def __init__(
        self, name: str, sections: Mapping[str, Section], examples: str, **settings: Any
    ) -> None:
        super().__init__(name, add_help_option=False, **settings)
        self.params += [
            _help_option("-h", "brief", "Show the common options."),
            _help_option("--help", "whole", "Show every option."),
        ]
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
        options = [each for each in self.params if isinstance(each, click.Option)]
        common = sorted(filter(self._is_common, options), key=lambda each: each.name != "loss")
        with formatter.section("Common options"):
            formatter.write_dl(list(map(_brief_record, common)), col_max=22)
        formatter.write_paragraph()
        formatter.write_text(f"losscli {self.name} --help shows every option.")

    def _is_common(self, option: click.Option) -> bool:
        is_own = self._sections.get(option.name or "") is Section.OWN
        return option.name in _COMMON or (is_own and option.name not in _RARE)


def _brief_record(option: click.Option) -> tuple[str, str]:
    """Return an option's usual spellings, and the first sentence of its help."""
    names = ", ".join(reversed(option.opts[:2]))
    help = re.split(r"(?<=\.) ", option.help or "")[0]
    if isinstance(option.type, click.Choice):
        unnamed = ", ".join(choice for choice in option.type.choices if choice not in help)
        return f"{names} WORD", f"{help.removesuffix('.')}: {unnamed}." if unnamed else help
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
