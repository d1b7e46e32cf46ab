"""`losscli entropy`."""

from typing import Any

import click

from losscli.api.entropy import EntropyResult, entropy
from losscli.cli import options
from losscli.cli.output import reporting
from losscli.render.formats import IMAGE_SUFFIXES


@click.command("entropy", short_help="How uncertain is this distribution?")
@click.argument("data", metavar="[FILE]", required=False)
@options.text("--probs", "P,P,...", "One distribution, as numbers or fractions.")
@click.option("--base", type=click.Choice(["2", "e", "10"]), default="e", help="2 gives bits.")
@options.inputs
@options.rows
@options.distribution
@reporting(value=True, suffixes=IMAGE_SUFFIXES)
def command(**keywords: Any) -> EntropyResult:
    """\b
    Example: losscli entropy --probs 1/6,1/6,1/6,1/6,1/6,1/6 --base 2

    Show each outcome's surprise and their expectation. With FILE, measure each row of a model's
    scores; with FILE and --target, the balance of a column of labels.
    """
    return entropy(**keywords)
