"""`losscli explain`."""

from typing import Any

import click

from losscli.api.explain import ExplainResult, explain
from losscli.cli import options
from losscli.cli.output import reporting


@click.command("explain", short_help="How did this sample get its number?")
@options.predictions_and_targets
@options.losses
@options.text("--row", "N", "Explain this row, from 1. Repeatable.", type=int, multiple=True)
@options.text("--sample", "ID", "Explain the row with this id. Repeatable.", multiple=True)
@options.inputs
@reporting()
def command(**keywords: Any) -> ExplainResult:
    """\b
    Example: losscli explain --loss hinge preds.csv labels.csv --row 2

    Show the arithmetic of a sample's loss, with its own numbers. By default that is every row up
    to five, and else the worst one.
    """
    return explain(**keywords)
