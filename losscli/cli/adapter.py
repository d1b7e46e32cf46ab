"""From a verb to a click command: options made of its keywords, and delivery of its report."""

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from importlib import import_module
from inspect import Parameter
from typing import Any

import click

from losscli.cli.commands import Command
from losscli.cli.stderr import progress_bar, say
from losscli.commands.keywords import Keyword, declared, inputs_among, option_name, several
from losscli.core.errors import Fault
from losscli.output import formats
from losscli.output.files import (
    all_or_nothing,
    require_safe_outputs,
    staged,
    tolerating_closed_stdout,
)
from losscli.output.report import DEFAULT_PRECISION

FORMATS = ("table", "json", "csv", "markdown")
_SHORT = {"loss": ["-l", "--metric", "-m"]}


def click_command(name: str, command: Command) -> click.Command:
    """What it returns when it runs is False if a verdict in its report is a failure."""
    module, _, function = command.function.rpartition(".")
    verb = getattr(import_module(f"losscli.commands.{module}"), function)
    suffixes = (*formats.TEXT_SUFFIXES, *command.suffixes)

    def deliver(
        format: str, output: Sequence[str], precision: int, quiet: bool, **keywords: Any
    ) -> bool:
        if sys.stdout is None:
            raise Fault.UNWRITABLE("standard output is closed.", "To discard it, use >/dev/null.")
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
        params=[*_parameters(verb, command.arguments), *_output_options(choices, suffixes)],
        help=f"\b\nExample: losscli {name} {command.example}\n\n{command.help}",
        short_help=command.question,
    )


def _output_options(choices: Sequence[str], suffixes: Sequence[str]) -> list[click.Option]:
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


def _parameters(verb: Callable[..., Any], arguments: Collection[str]) -> Iterator[click.Parameter]:
    for name, (keyword, default) in declared(verb).items():
        if name in arguments:
            yield _argument(name, keyword, is_required=default is Parameter.empty)
        elif keyword.form.parse is bool:
            yield click.Option([option_name(name)], is_flag=True, help=keyword.help)
        else:
            yield _option(name, keyword, default)


def _argument(name: str, keyword: Keyword, is_required: bool) -> click.Argument:
    repeats = keyword.form.repeats
    metavar = keyword.metavar + "..." * repeats if is_required else f"[{keyword.metavar}]"
    return click.Argument([name], is_required, metavar=metavar, nargs=-1 if repeats else 1)


def _option(name: str, keyword: Keyword, default: Any) -> click.Option:
    """Declare an option with a value, which may be neither empty nor, as a rule, given twice."""
    option, form, is_required = option_name(name), keyword.form, default is Parameter.empty

    def checked(context: click.Context, _: click.Parameter, values: tuple[Any, ...]) -> Any:
        if "" in values:
            context.fail(f"{option} is empty. Is a variable unset?")
        if len(values) > 1 and not (form.repeats or form.choices):  # the first would be lost
            context.fail(f"{option} is given twice. Give it once; a list takes commas.")
        if form.repeats and (values or is_required):
            return values
        return next(reversed(values), None)

    remark = "  [required]" if is_required else f"  [default: {default}]" if default else ""
    return click.Option(
        [option, *_SHORT.get(name, []), name],
        type=click.Choice(form.choices) if form.choices else form.parse,
        metavar=keyword.metavar or None,
        help=keyword.help + " Repeatable." * form.repeats + remark,
        multiple=True,
        callback=checked,
    )
