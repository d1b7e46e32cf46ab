"""From a command's keywords to click's arguments and options."""

from collections.abc import Callable, Collection, Iterator
from inspect import Parameter
from typing import Any

import click

from losscli.commands.keywords import Keyword, declared, option_name

_SHORT = {"loss": ["-l"]}


def parameters(verb: Callable[..., Any], arguments: Collection[str]) -> Iterator[click.Parameter]:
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
        if len(values) > 1 and not form.repeats:  # click would keep only the last
            context.fail(f"{option} is given twice. Lists are separated by commas.")
        if form.repeats and (values or is_required):
            return values
        return next(iter(values), None)

    remark = "  [required]" if is_required else f"  [default: {default}]" if default else ""
    return click.Option(
        [option, *_SHORT.get(name, []), name],
        type=click.Choice(form.choices) if form.choices else form.parse,
        metavar=keyword.metavar or None,
        help=keyword.help + " Repeatable." * form.repeats + remark,
        multiple=True,
        callback=checked,
    )
