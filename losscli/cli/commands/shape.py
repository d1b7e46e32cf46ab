"""`losscli shape`."""

from typing import Any

import click

from losscli.api.shape import ShapeResult, shape
from losscli.cli import options
from losscli.cli.output import reporting
from losscli.engine.shape import QUANTITIES
from losscli.render.formats import IMAGE_SUFFIXES


@click.command("shape", short_help="What does this loss do to a residual?")
@click.argument("loss", metavar="SPEC...", nargs=-1, required=True)
@click.option("--of", type=click.Choice(QUANTITIES), default="loss", help="What to draw.")
@options.text("--range", "LOW,HIGH", "The residuals to draw.", default="-3,3")
@options.plugin
@reporting(suffixes=IMAGE_SUFFIXES)
def command(**keywords: Any) -> ShapeResult:
    """\b
    Example: losscli shape mse mae huber

    Draw losses against the residual, and test each for the five properties of a good loss. An
    automatic k uses a scale of 1.
    """
    return shape(**keywords)
