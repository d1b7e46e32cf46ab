"""`losscli curve`."""

from typing import Any

import click

from losscli.api.curve import CurveResult, curve
from losscli.cli import options
from losscli.cli.output import reporting
from losscli.render.formats import IMAGE_SUFFIXES


@click.command("curve", short_help="How did training go?")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@options.text("--x", "COL", "The x axis.  [default: the step or epoch]")
@options.text("--y", "COLS", "The curves: names, globs or positions.  [default: the losses]")
@options.flag("--log", "Draw the y axis on a log scale.")
@options.flag("--smooth", "Draw the smoothed curves that the findings rest on.")
@options.files
@reporting(suffixes=IMAGE_SUFFIXES)
def command(**keywords: Any) -> CurveResult:
    """\b
    Example: losscli curve samples/learning.csv samples/stalled.csv

    Chart the losses of training runs, and say where one levelled off, began to overfit or
    diverged. Reads the logs of Keras, Lightning, Hugging Face, TensorBoard, Weights & Biases and
    Ultralytics.
    """
    return curve(**keywords)
