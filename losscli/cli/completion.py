"""What Tab offers for a value: losses and their parameters, a file's columns, or file names."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import click
from click.shell_completion import CompletionItem

from losscli.core.errors import InputError
from losscli.core.keywords import (
    Keyword,
    build,
    keywords_of,
    several,
)
from losscli.losses import plugins, registry
from losscli.roles.opening import open_tables
from losscli.tables.options import FileOptions
from losscli.tasks.options import Options

Completer: TypeAlias = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


def completer(keyword: Keyword) -> Completer | None:
    if keyword.names_files:
        return files
    if keyword.metavar == "SPEC":
        return losses
    return columns if re.search(r"\bCOLS?\b", keyword.metavar) else None


def files(_: click.Context, __: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def losses(_: click.Context, __: click.Parameter, typed: str) -> list[CompletionItem]:
    """A --plugin file is not loaded, as Tab should run nobody's script."""
    with suppress(InputError):
        plugins.load_installed()
    offers = _settings(typed) if ":" in typed else _names()
    return [CompletionItem(text, help=help) for text, help in offers if text.startswith(typed)]


def _names() -> Iterator[tuple[str, str]]:
    for loss in registry.declarations():
        summary = loss.description().partition(". ")[0]
        yield from ((name, summary) for name in (loss.name, *loss.aliases))


def _settings(typed: str) -> Iterator[tuple[str, str]]:
    """Offer the parameters that are not yet set or, after one's `=`, the words that it takes."""
    if not registry.is_known(typed):
        return
    before, last = _split(typed, ":,")
    for key, parameter in registry.find(typed.partition(":")[0]).parameters().items():
        if not re.search(f"[:,]{key}=", before):
            words = parameter.words if "=" in last else ("",)
            yield from ((f"{before}{key}={word}", parameter.help) for word in words)


def columns(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    """In a list such as `a,b` or `a+b`, the last name is completed."""
    before, last = _split(typed, ",+=")
    names = dict.fromkeys(_column_names(context))
    return [CompletionItem(before + n) for n in names if n.startswith(last) and n.isprintable()]


def _split(typed: str, separators: str) -> tuple[str, str]:
    start = max(map(typed.rfind, separators)) + 1
    return typed[:start], typed[start:]


def _column_names(context: click.Context) -> Iterator[str]:
    """While an option lacks its value, click leaves the arguments in `args`."""
    given = {name: value for name, value in context.params.items() if value is not None}
    arguments = (each.name for each in context.command.params if isinstance(each, click.Argument))
    words = [word for name in (*arguments, "targets") for word in several(given.get(name or ""))]
    layout = {name: given.get(name) for name in keywords_of(FileOptions)}
    for word in dict.fromkeys([*context.args, *words]):
        with suppress(InputError, OSError, RuntimeError):
            path = Path(word).expanduser()
            if path.is_file() or path.is_dir():  # a pipe would be used up
                [table], _ = open_tables({word: path}, build(Options, layout))
                yield from (column.name for column in table.head.columns if column.name)
