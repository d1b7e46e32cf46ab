"""`losscli check`."""

from typing import Any

import click

from losscli.api.check import CheckResult, check
from losscli.cli import options
from losscli.cli.output import reporting


@click.command("check", short_help="Pass or fail?")
@options.predictions_and_targets
@options.losses
@options.text(
    "--max", "LIMIT", "Limit on the value; NAME=LIMIT with several losses.", multiple=True
)
@options.text("--max-row", "LIMIT", "Limit on every row.", multiple=True)
@options.text("--max-group", "LIMIT", "Limit on every --by group.", multiple=True)
@options.text(
    "--min-group", "N", "Judge only groups of N rows or more.", type=click.IntRange(1), default=1
)
@options.text(
    "--expect-rows", "N", "Fail unless exactly N rows are scored.", type=click.IntRange(0)
)
@options.text("--baseline", "FILE", "Fail if worse than this saved compute JSON.")
@options.text("--against", "OLD", "Fail if surely worse than these predictions.")
@options.text("--pred-b", "COLS", "OLD's prediction columns, where they differ from --pred.")
@options.text("--tolerance", "0.01|2%", "How much worse than --baseline or --against may pass.")
@options.inputs
@options.rows
@options.scheduler
@reporting(suffixes=[".xml"])
def command(**keywords: Any) -> CheckResult:
    """\b
    Example: losscli check --loss hinge preds.csv labels.csv --max 4

    Judge every gate. Exit 0 if all pass, 1 if one fails, and 2 if they cannot be judged.
    """
    return check(**keywords)
