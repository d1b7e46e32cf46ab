"""The options that commands share. Their names are the API's keywords."""

from collections.abc import Callable
from typing import Any, TypeAlias

import click

from losscli.engine.options import HEADERS, SCALES
from losscli.sources.options import FORMATS

Decorator: TypeAlias = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def text(
    name: str, metavar: str, help: str, multiple: bool = False, default: Any = None, **settings: Any
) -> Decorator:
    """Declare an option with a value, which may be neither empty nor, by default, given twice."""

    def checked(context: click.Context, _: click.Parameter, values: tuple[Any, ...]) -> Any:
        if "" in values:
            context.fail(f"{name} is empty. Is a variable unset?")
        if len(values) > 1 and not multiple:  # click would keep only the last
            context.fail(f"{name} is given twice. Lists are separated by commas.")
        return values if multiple else next(iter(values), default)

    shown = help if default is None else f"{help}  [default: {default}]"
    return click.option(
        name, metavar=metavar, help=shown, multiple=True, callback=checked, **settings
    )


def flag(name: str, help: str) -> Decorator:
    return click.option(name, is_flag=True, help=help)


plugin = text("--plugin", "FILE.py", "Load losses of your own. Repeatable.", multiple=True)
losses = together(
    click.option(
        "--loss",
        "-l",
        metavar="SPEC",
        multiple=True,
        help="NAME or NAME:KEY=VALUE,...; see losscli list. Repeatable.  [required]",
    ),
    plugin,
)
predictions_and_targets = together(
    click.argument("predictions", metavar="PREDS"), click.argument("targets", required=False)
)
drop_missing = flag("--drop-missing", "Leave out rows with a missing value, and count them.")
files = together(
    click.option("--header", type=click.Choice(HEADERS), help="Which files start with a header."),
    text("--delimiter", "CHAR", "A character, or comma, semicolon, tab, pipe or space."),
    text("--decimal", "MARK", "The decimal mark: a point or a comma."),
    text("--encoding", "NAME", "The text encoding, if it is not UTF-8."),
    click.option("--input-format", type=click.Choice(FORMATS), help="Override the extension."),
    text("--sheet", "NAME", "The sheet of a workbook."),
)
inputs = together(
    text("--pred", "COLS", "Prediction columns: names, globs ('prob_*') or positions (@2-9)."),
    text("--target", "COLS", "Target columns."),
    text("--id", "COLS", "Pair rows on these columns; P=T if the files name one differently."),
    flag("--subset", "TARGETS may hold ids that PREDS lacks."),
    flag("--by-order", "Pair rows by position, whatever the ids say."),
    text("--classes", "A,B,C", "The class of each prediction column, in order."),
    text("--positive", "LABEL", "The class that a single score column speaks of."),
    click.option("--from", "from_", type=click.Choice(SCALES), help="What class scores are."),
    flag("--normalize", "Rescale probability rows to sum to 1."),
    text("--weight", "COL", "Weigh each row by this column."),
    text("--class-weight", "A=2,B=1", "Weigh each row by its class; others weigh 1."),
    text("--by", "COL", "Also report for each value of this column. Repeatable.", multiple=True),
    drop_missing,
    text("--ignore-label", "LABEL", "Leave out rows with this target. Repeatable.", multiple=True),
    files,
)
per_sample = text(
    "--per-sample", "FILE", "Write every row to .csv, .jsonl or .parquet; - prints only those."
)
rows = together(
    text("--worst", "N", "Rows to show.  [default: all up to 20, else 10]", type=click.IntRange(0)),
    per_sample,
)
distribution = together(
    text("--quantiles", "0.5,0.99", "Exact quantiles of the rows' figures; 8 bytes a row."),
    flag("--histogram", "Chart the distribution of the rows' figures."),
)
scheduler = text("--scheduler", "ADDRESS", "Score the shards on this Dask cluster.")
