"""`losscli compare`."""

from typing import Any

import click

from losscli.api.compare import CompareResult, compare
from losscli.cli import options
from losscli.cli.output import reporting


@click.command("compare", short_help="Is model B better than A on the same rows, and how surely?")
@click.argument("a")
@click.argument("b")
@click.argument("targets", required=False)
@options.losses
@options.text("--pred-b", "COLS", "B's prediction columns, where they differ from --pred.")
@options.inputs
@options.rows
@options.scheduler
@reporting()
def command(**keywords: Any) -> CompareResult:
    """\b
    Example: losscli compare --loss mse old.csv new.csv targets.csv

    Score two models on the same rows, and give the difference with its paired 95% interval.
    Without TARGETS, A holds them.
    """
    return compare(**keywords)
