"""The keywords that several commands take, and how they become options and measures."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any, TypeAlias

from losscli.core.errors import Fault
from losscli.core.keywords import (
    COLUMNS,
    DATA,
    LIST,
    NAME,
    PATH,
    TEXT,
    Keyword,
    Section,
    build,
    flag,
    keywords_of,
    of_type,
    one_or_more,
    several,
    whole,
)
from losscli.losses import plugins
from losscli.losses.base import Loss
from losscli.losses.measure import Measure
from losscli.scoring.fold import RowSink
from losscli.tables.options import FileOptions
from losscli.tasks.options import Options

FilePath: TypeAlias = str | os.PathLike[str]
Label: TypeAlias = str | int | bool

SPEC = one_or_more(of_type("a spec or a registered loss", str, Loss))
PATHS = one_or_more(PATH, repeats=True)


def table(metavar: str, help: str, section: Section = Section.OWN) -> Keyword:
    """Declare a keyword that takes a file, or data in memory."""
    return Keyword(DATA, metavar, help, section, is_input=True)


def columns(help: str) -> Keyword:
    """Declare a keyword that takes columns."""
    return Keyword(COLUMNS, "COLS", help, Section.COLUMNS)


def specs(help: str, repeats: bool = True) -> Keyword:
    """Declare a keyword that takes losses."""
    return Keyword(replace(SPEC, repeats=repeats), "SPEC", help, Section.LOSS)


PLUGIN = Keyword(PATHS, "FILE.py", "Load losses of your own.", Section.LOSS, is_input=True)
STRICT = flag("Refuse an unproven reading, an unused option or other targets.")
TARGETS = table("TARGETS", "The targets, where the predictions do not hold them.")
WORST = Keyword(whole(0), "N", "Rows to show.  [default: all up to 20, else 10]", Section.OUTPUT)
PER_SAMPLE = Keyword(
    PATH,
    "FILE",
    "Write every row to .csv, .jsonl or .parquet; - prints only those.",
    Section.OUTPUT,
)
SCHEDULER = Keyword(TEXT, "ADDRESS", "Score the shards on this Dask cluster.")
CLUSTER = Keyword(
    NAME,
    "COL",
    "Rows that share this go together; as for --by, or none. By default, a repeated id or time.",
    Section.ROWS,
    takes_array=True,
)
INPUT_OPTIONS = keywords_of(Options) | {"plugin": PLUGIN, "strict": STRICT}

Predictions = Annotated[Any, table("PREDS", "The predictions, and any targets beside them.")]
Targets = Annotated[Any, TARGETS]
Specs = Annotated[
    str | Loss | Sequence[str | Loss], specs("NAME or NAME:KEY=VALUE,...; see losscli list.")
]
DefaultSpecs = Annotated[
    str | Loss | Sequence[str | Loss],
    specs("NAME or NAME:KEY=VALUE,...; see losscli list. By default, as suits the files."),
]
Plugins = Annotated[FilePath | Sequence[FilePath], PLUGIN]
DropMissing = Annotated[bool, INPUT_OPTIONS["drop_missing"]]
Worst = Annotated[int | None, WORST]
Levels = Annotated[
    str | Sequence[float] | None,
    Keyword(
        LIST, "0.5,0.99", "Exact quantiles of the rows' figures; 8 bytes a row.", Section.OUTPUT
    ),
]
Charted = Annotated[bool, flag("Chart the distribution of the rows' figures.", Section.OUTPUT)]
PerSample = Annotated[FilePath | None, PER_SAMPLE]
Scheduler = Annotated[str | None, SCHEDULER]
Cluster = Annotated[Any, CLUSTER]
# These two annotate `**keywords`, with every option that it stands for.
InputKeywords = Annotated[Any, INPUT_OPTIONS]
FileKeywords = Annotated[Any, keywords_of(FileOptions) | {"plugin": PLUGIN}]


def read_options(keywords: Mapping[str, Any], **more: Any) -> Options:
    """Load any plug-ins, and make options of the other keywords."""
    plugins.load_files(several(keywords.get("plugin")))
    return build(Options, keywords, **more)


def measures(loss: Specs, has_default: bool = False) -> list[Measure]:
    """Return a measure for each loss that was asked for."""
    asked = several(loss)
    if not (asked or has_default):
        raise Fault.BAD_OPTION(
            "no loss was given.", "Name one with --loss; losscli list shows them."
        )
    return Measure.each_of(asked)


@contextmanager
def per_sample_sink(path: FilePath | None) -> Iterator[RowSink | None]:
    """Open the file that --per-sample names, if it names one."""
    if path is None:
        yield None
        return
    from losscli.output.samples import sample_writer

    with sample_writer(str(path)) as sink:
        yield sink
