"""Turn a function that returns a result into a command that delivers it."""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import wraps
from typing import Any

import click

from losscli.api.keywords import several
from losscli.api.result import Presentable
from losscli.cli.messages import say
from losscli.cli.options import Decorator, together
from losscli.cli.progress import progress_bar
from losscli.core.errors import InputError
from losscli.render import formats
from losscli.render.files import (
    all_or_nothing,
    require_safe_outputs,
    staged,
    tolerating_closed_stdout,
)
from losscli.render.text import DEFAULT_PRECISION

FORMATS = ("table", "json", "csv", "markdown")
_INPUTS = ("predictions", "targets", "a", "b", "data", "logs", "baseline", "against", "plugin")


def reporting(*, value: bool = False, suffixes: Sequence[str] = ()) -> Decorator:
    """Add the output options, with `--format value` and these `--output` suffixes if they apply.

    The command then returns False if a verdict in its report is a failure.
    """
    suffixes = (*formats.TEXT_SUFFIXES, *suffixes)

    def decorate(verb: Callable[..., Presentable]) -> Any:
        @wraps(verb)
        def command(
            format: str, output: Sequence[str], precision: int, quiet: bool, **keywords: Any
        ) -> bool:
            _prepare(output, suffixes, keywords)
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

        return _options((*FORMATS, "value") if value else FORMATS, suffixes)(command)

    return decorate


def _options(choices: Sequence[str], suffixes: Sequence[str]) -> Decorator:
    return together(
        click.option(
            "--format", "-f", type=click.Choice(choices), default="table", help="What stdout gets."
        ),
        click.option(
            "--output",
            "-o",
            metavar="FILE",
            multiple=True,
            help=f"Also write {', '.join(suffixes)}. Repeatable.",
        ),
        click.option(
            "--precision",
            metavar="N",
            type=click.IntRange(1, 17),
            default=DEFAULT_PRECISION,
            help=f"Significant digits in tables.  [default: {DEFAULT_PRECISION}]",
        ),
        click.option("--quiet", "-q", is_flag=True, help="No notes and no progress bar."),
    )


def _prepare(output: Sequence[str], suffixes: Sequence[str], keywords: dict[str, Any]) -> None:
    for path in output:
        formats.require_writable_as(path, suffixes)
        if formats.is_image(path) and "histogram" in keywords:
            keywords["histogram"] = True
    inputs = [path for key in _INPUTS for path in several(keywords.get(key))]
    require_safe_outputs([*output, *several(keywords.get("per_sample"))], inputs)


def _print(text: str, format: str) -> None:
    encoding = sys.stdout.encoding if format == "table" else "utf-8"
    try:
        with tolerating_closed_stdout() as stdout:
            stdout.write(text.encode(encoding, "backslashreplace"))
    except OSError as error:
        raise InputError(f"standard output cannot be written: {error.strerror}.") from error
