"""`losscli fit`."""

from typing import Any

import click

from losscli.api.fit import FitResult, fit
from losscli.cli import options
from losscli.cli.output import reporting
from losscli.engine.fit import MAX_ITERATIONS
from losscli.render.formats import IMAGE_SUFFIXES


@click.command("fit", short_help="Which linear coefficients minimise this loss?")
@click.argument("data")
@options.text("--target", "COL", "The column to predict.  [default: y, target or the like]")
@options.text("--features", "COLS", "Names, globs or positions.  [default: other numeric columns]")
@click.option(
    "--loss",
    "-l",
    metavar="SPEC",
    multiple=True,  # so that a second one is refused, where click would drop the first
    default=["huber"],
    help="A loss of the residual; see losscli list.  [default: huber]",
)
@options.plugin
@options.flag("--no-intercept", "Fit through the origin.")
@options.text("--max-iter", "N", "Give up after this many steps.", default=MAX_ITERATIONS, type=int)
@options.flag("--trace", "Show every iteration.")
@options.drop_missing
@options.files
@options.per_sample
@reporting(suffixes=IMAGE_SUFFIXES)
def command(**keywords: Any) -> FitResult:
    """\b
    Example: losscli fit samples/line.csv --target y --loss bisquare

    Fit a linear model by iteratively reweighted least squares. Show it beside ordinary least
    squares, with the rows that it down-weighted and, for one feature, a chart.
    """
    return fit(**keywords)
