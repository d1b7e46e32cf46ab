"""`losscli list`."""

from typing import Any

import click

from losscli.api.catalogue import ListResult, list_losses
from losscli.cli import options
from losscli.cli.output import reporting


@click.command("list", short_help="Which losses exist, with what formula and parameters?")
@click.argument("name", required=False)
@options.plugin
@reporting()
def command(**keywords: Any) -> ListResult:
    """\b
    Example: losscli list hinge

    List the losses or, for one NAME, its formula, its parameters, and the spec that equals each
    framework's function.
    """
    return list_losses(**keywords)
