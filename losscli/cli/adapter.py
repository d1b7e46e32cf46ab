"""From a verb to a click command: options made of its keywords, and delivery of its report."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext
from importlib import import_module
from inspect import Parameter
from typing import Any

import click

from losscli.cli import completion
from losscli.cli.commands import Command
from losscli.cli.destinations import Destination
from losscli.cli.help import GroupedCommand
from losscli.cli.inline import data_or_path, models_or_paths
from losscli.cli.stderr import progress_bar, say
from losscli.commands.common.reasons import reasons
from losscli.commands.common.verbs import declared, inputs_among
from losscli.core.errors import Fault, InputError
from losscli.core.keywords import (
    DATA,
    Keyword,
    option_name,
    several,
)
from losscli.output import formats
from losscli.output.demand import shown_as
from losscli.output.files import (
    all_or_nothing,
    promising,
    require_safe_outputs,
    tolerating_closed_stdout,
)
from losscli.output.report import DEFAULT_PRECISION
from losscli.output.result import Result

FORMATS = ("table", "json", "csv", "markdown")
_SHORT = {"loss": ["-l", "--metric", "-m"]}


def click_command(name: str, command: Command) -> click.Command:
    """What it returns when it runs is False if a verdict in its report is a failure."""
    module, _, function = command.function.rpartition(".")
    verb = getattr(import_module(f"losscli.commands.{module}"), function)
    suffixes = (*formats.TEXT_SUFFIXES, *command.suffixes)

    def deliver(
        format: str,
        output: Sequence[str],
        precision: int,
        quiet: bool,
        verbose: bool = False,
        **keywords: Any,
    ) -> bool:
        if sys.stdout is None:
            raise Fault.UNWRITABLE("standard output is closed.", "To discard it, use >/dev/null.")
        destinations = [Destination.parse(text, suffixes) for text in output]
        for key, (keyword, _) in declared(verb).items():
            if keyword.form is DATA and keywords[key]:
                keywords[key] = data_or_path(keywords[key], key)
        if "models" in keywords:
            keywords["models"] = models_or_paths(keywords["models"])
        with promising(each.path for each in destinations), all_or_nothing():
            require_safe_outputs(several(keywords.get("per_sample")), inputs_among(verb, keywords))
            with nullcontext() if quiet else progress_bar():
                with shown_as(format, *(each.suffix.removeprefix(".") for each in destinations)):
                    result, refusal = _outcome(verb, keywords)
                report = result._report()
                for destination in destinations:
                    destination.write(report, precision)
        for line in reasons(result, keywords) if verbose else ():
            say(line)
        for note in () if quiet else result.notes:
            say(f"Note: {note.message}")
        if refusal:
            raise refusal
        if keywords.get("per_sample") != "-":
            _print(formats.as_text(report, format, precision), format)
        return all(case.passed for case in report.cases)

    choices = (*FORMATS, "value") if command.has_value else FORMATS
    keywords = declared(verb)
    options = _output_options(choices, suffixes)
    if "strict" in keywords:  # as every command that reads predictions has
        why = "Say why each column got its role."
        options.append(click.Option(["--verbose", "-v"], is_flag=True, help=why))
    return GroupedCommand(
        name,
        {key: keyword.section for key, (keyword, _) in keywords.items()},
        command.example,
        command.common,
        callback=deliver,
        params=[*_parameters(verb, command.arguments), *options],
        help=command.help,
        short_help=command.question,
    )


def _outcome(
    verb: Callable[..., Result], keywords: Mapping[str, Any]
) -> tuple[Result, InputError | None]:
    """A refusal that has a result all the same is held back until its files are written."""
    try:
        return verb(**keywords), None
    except InputError as error:
        if error.result is None:
            raise
        return error.result, error


def _output_options(choices: Sequence[str], suffixes: Sequence[str]) -> list[click.Option]:
    also = f"Also write {', '.join(suffixes)}; markdown:FILE names the format. Repeatable."
    return [
        click.Option(
            ["--format", "-f"],
            type=click.Choice(choices),
            default="table",
            help="What stdout gets.",
        ),
        click.Option(
            ["--output", "-o"],
            metavar="FILE",
            multiple=True,
            help=also,
            shell_complete=completion.files,
        ),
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
    if not is_required:
        metavar = f"[{keyword.metavar}]"
    else:
        metavar = f"{keyword.metavar}..." if repeats else keyword.metavar
    is_loss = name == "name"  # of `list`
    return click.Argument(
        [name],
        is_required,
        metavar=metavar,
        nargs=-1 if repeats else 1,
        shell_complete=completion.losses if is_loss else completion.completer(keyword),
    )


def _option(name: str, keyword: Keyword, default: Any) -> click.Option:
    """Declare an option with a value, which may be neither empty nor, as a rule, given twice."""
    option, form, is_required = option_name(name), keyword.form, default is Parameter.empty

    def checked(context: click.Context, _: click.Parameter, values: tuple[Any, ...]) -> Any:
        if "" in values:
            context.fail(f"{option} is empty. Is a variable unset?")
        if len(values) > 1 and not form.repeats:  # the first would be lost
            context.fail(f"{option} is given twice. Give it once; a list takes commas.")
        if form.repeats and (values or is_required):
            return values
        return next(iter(values), None)

    remark = " Repeatable." if form.repeats else ""
    if is_required:
        remark += "  [required]"
    elif default:
        remark += f"  [default: {default}]"
    return click.Option(
        [option, *_SHORT.get(name, []), name],
        type=click.Choice(form.choices) if form.choices else form.parse,
        metavar=keyword.metavar or None,
        help=keyword.help + remark,
        multiple=True,
        callback=checked,
        shell_complete=completion.completer(keyword),
    )
