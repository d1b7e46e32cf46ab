"""`losscli compute`."""

from typing import Any

import click

from losscli.api.compute import ComputeResult, compute
from losscli.cli import options
from losscli.cli.output import reporting
from losscli.render.formats import IMAGE_SUFFIXES


@click.command("compute", short_help="How large is the loss, and where?")
@options.predictions_and_targets
@options.losses
@options.inputs
@options.rows
@options.distribution
@options.scheduler
@reporting(value=True, suffixes=IMAGE_SUFFIXES)
def command(**keywords: Any) -> ComputeResult:
    """\b
    Example: losscli compute --loss hinge preds.csv labels.csv

    Score PREDS against TARGETS. Without TARGETS, PREDS holds both. Either may be - for standard
    input, or a folder or quoted glob of shards.
    """
    return compute(**keywords)
