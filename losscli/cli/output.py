"""Turn a function that returns a result into a command that delivers it."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from typing import Any

import click

from losscli.cli.commands import Command
from losscli.cli.messages import say
from losscli.cli.options import parameters
from losscli.cli.progress import progress_bar
from losscli.commands.keywords import inputs_among, several
from losscli.core.errors import Fault
from losscli.output import formats
from losscli.output.files import (
    all_or_nothing,
    require_safe_outputs,
    staged,
    tolerating_closed_stdout,
)
from losscli.output.text import DEFAULT_PRECISION

FORMATS = ("table", "json", "csv", "markdown")


def click_command(name: str, command: Command) -> click.Command:
    """What it returns when it runs is False if a verdict in its report is a failure."""
    module, _, function = command.function.rpartition(".")
    verb = getattr(import_module(f"losscli.commands.{module}"), function)
    suffixes = (*formats.TEXT_SUFFIXES, *command.suffixes)

    def deliver(
        format: str, output: Sequence[str], precision: int, quiet: bool, **keywords: Any
    ) -> bool:
        for path in output:
            formats.require_writable_as(path, suffixes)
            if formats.is_image(path) and "histogram" in keywords:
                keywords["histogram"] = True
        written = [*output, *several(keywords.get("per_sample"))]
        require_safe_outputs(written, inputs_among(verb, keywords))
        with all_or_nothing(), nullcontext() if quiet else progress_bar():
            report = verb(**keywords)._report()
            for path in output:
                with staged(path) as file:
                    file.write(formats.as_file(report, path, precision))
        for note in () if quiet else report.result.notes:
            say(f"Note: {note.message}")
        if keywords.get("per_sample") != "-":
            _print(formats.as_text(report, format, precision), format)
        return all(case.passed for case in report.cases)

    choices = (*FORMATS, "value") if command.has_value else FORMATS
    return click.Command(
        name,
        callback=deliver,
        params=[*parameters(verb, command.arguments), *_options(choices, suffixes)],
        help=f"\b\nExample: losscli {name} {command.example}\n\n{command.help}",
        short_help=command.question,
    )


def _options(choices: Sequence[str], suffixes: Sequence[str]) -> list[click.Option]:
    also = f"Also write {', '.join(suffixes)}. Repeatable."
    return [
        click.Option(
            ["--format", "-f"],
            type=click.Choice(choices),
            default="table",
            help="What stdout gets.",
        ),
        click.Option(["--output", "-o"], metavar="FILE", multiple=True, help=also),
        click.Option(
            ["--precision"],
            metavar="N",
            type=click.IntRange(1, 17),
            default=DEFAULT_PRECISION,
            help=f"Significant digits in tables.  [default: {DEFAULT_PRECISION}]",
        ),
        click.Option(["--quiet", "-q"], is_flag=True, help="No notes and no progress bar."),
    ]


def _print(text: str, format: str) -> None:
    encoding = sys.stdout.encoding if format == "table" else "utf-8"
    try:
        with tolerating_closed_stdout() as stdout:
            stdout.write(text.encode(encoding, "backslashreplace"))
    except OSError as error:
        raise Fault.UNWRITABLE(f"standard output cannot be written: {error.strerror}.") from error
