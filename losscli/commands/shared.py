"""The keywords that several commands take, and how their loose values become options."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any, TypeAlias, TypedDict

from losscli.commands.keywords import (
    DATA,
    FLAG,
    NAME,
    PATH,
    SCALAR,
    TEXT,
    Keyword,
    comma_separated,
    number,
    of_type,
    one_of,
    one_or_more,
    several,
    whole,
)  # fmt: skip
from losscli.core.errors import Fault
from losscli.losses import plugins
from losscli.losses.base import Loss
from losscli.roles.options import HEADERS, SCALES, ReadOptions
from losscli.scoring.fold import RowSink
from losscli.scoring.job import Measure
from losscli.tables.options import FORMATS
from losscli.tables.selection import Names

FilePath: TypeAlias = str | os.PathLike[str]
Label: TypeAlias = str | int | bool

LIST = one_or_more(SCALAR)
REPEATED = one_or_more(SCALAR, repeats=True)
COLUMNS = replace(LIST, description="a column's name, or a list")
SPEC = one_or_more(of_type("a spec or a registered loss", str, Loss))
SPECS = replace(SPEC, repeats=True)
PATHS = one_or_more(PATH, repeats=True)


def table(metavar: str, help: str) -> Keyword:
    form = replace(DATA, description="a path, a list, a dict, a numpy array or a pandas object")
    return Keyword(form, metavar, help, is_input=True)


def flag(help: str) -> Keyword:
    return Keyword(FLAG, "", help)


def columns(help: str) -> Keyword:
    return Keyword(COLUMNS, "COLS", help)


Predictions = Annotated[Any, table("PREDS", "The predictions, and any targets beside them.")]
Targets = Annotated[Any, table("TARGETS", "The targets, where the predictions do not hold them.")]
Specs = Annotated[
    str | Loss | Sequence[str | Loss],
    Keyword(SPECS, "SPEC", "NAME or NAME:KEY=VALUE,...; see losscli list."),
]
DefaultSpecs = Annotated[
    str | Loss | Sequence[str | Loss],
    Keyword(
        SPECS,
        "SPEC",
        "NAME or NAME:KEY=VALUE,...; see losscli list. By default, as suits the files.",
    ),
]
Plugins = Annotated[
    FilePath | Sequence[FilePath], Keyword(PATHS, "FILE.py", "Load losses of your own.", True)
]
DropMissing = Annotated[bool, flag("Leave out rows with a missing value, and count them.")]
Worst = Annotated[
    int | None, Keyword(whole(0), "N", "Rows to show.  [default: all up to 20, else 10]")
]
Levels = Annotated[
    str | Sequence[float] | None,
    Keyword(LIST, "0.5,0.99", "Exact quantiles of the rows' figures; 8 bytes a row."),
]
Charted = Annotated[bool, flag("Chart the distribution of the rows' figures.")]
PerSample = Annotated[
    FilePath | None,
    Keyword(PATH, "FILE", "Write every row to .csv, .jsonl or .parquet; - prints only those."),
]
Scheduler = Annotated[
    str | None, Keyword(TEXT, "ADDRESS", "Score the shards on this Dask cluster.")
]
Cluster = Annotated[
    str | None,
    Keyword(NAME, "COL", "Rows that share this are not independent. Written as for --by."),
]
_DELIMITERS = "A character, or comma, semicolon, tab, pipe or space."
_AXIS = replace(whole(1), description="an axis other than 0", is_valid=bool)
_HISTORY = of_type("a path, a list, a dict, an array or a pandas object", os.PathLike, Iterable)
_CONDITIONS = one_or_more(TEXT, repeats=True)
_WEIGHTS = of_type("a dict, or text such as dog=2,cat=1", str, Mapping)


class FileKeywords(TypedDict, total=False):
    header: Annotated[str | None, Keyword(one_of(*HEADERS), "", "Which files start with a header.")]
    delimiter: Annotated[str | None, Keyword(TEXT, "CHAR", _DELIMITERS)]
    decimal: Annotated[str | None, Keyword(TEXT, "MARK", "The decimal mark: a point or a comma.")]
    encoding: Annotated[str | None, Keyword(NAME, "NAME", "The text encoding, if it is not UTF-8.")]
    input_format: Annotated[str | None, Keyword(one_of(*FORMATS), "", "Override the extension.")]
    sheet: Annotated[str | None, Keyword(NAME, "NAME", "The sheet of a workbook.")]
    skip: Annotated[int, Keyword(whole(0), "N", "Lines of details above the table.")]
    plugin: Plugins


class _PredictionKeyword(TypedDict, total=False):
    pred: Annotated[
        Names | None, columns("Prediction columns: names, globs ('prob_*') or positions (@2-9).")
    ]


class _RoleKeywords(TypedDict, total=False):
    target: Annotated[Names | None, columns("Target columns.")]
    id: Annotated[
        Names | None, columns("Pair rows on these columns; P=T if the files name one differently.")
    ]
    subset: Annotated[bool, flag("The targets may hold ids that the predictions lack.")]
    by_order: Annotated[bool, flag("Pair rows by position, whatever the ids say.")]
    classes: Annotated[
        str | Sequence[Label] | None,
        Keyword(LIST, "A,B,C", "The class of each prediction column, in order."),
    ]
    positive: Annotated[
        Label | None, Keyword(SCALAR, "LABEL", "The class that a single score column speaks of.")
    ]
    from_: Annotated[str | None, Keyword(one_of(*SCALES), "", "What class scores are.")]
    normalize: Annotated[bool, flag("Rescale probability rows to sum to 1.")]
    weight: Annotated[str | None, Keyword(NAME, "COL", "Weigh each row by this column.")]
    class_weight: Annotated[
        str | Mapping[Any, float] | None,
        Keyword(_WEIGHTS, "A=2,B=1", "Weigh each row by its class; others weigh 1."),
    ]
    drop_missing: DropMissing
    ignore_label: Annotated[
        Label | Sequence[Label], Keyword(REPEATED, "LABEL", "Leave out rows with this target.")
    ]
    strict: Annotated[bool, flag("Refuse an unproven reading, an unused option or other targets.")]


class _PositionKeywords(TypedDict, total=False):
    text: Annotated[str | None, Keyword(NAME, "COL", "The text whose bytes bits-per-byte counts.")]
    class_axis: Annotated[
        int | None, Keyword(_AXIS, "N", "The classes' axis of an array. The rows' is 0.")
    ]
    shift: Annotated[bool, flag("Score position t against target t + 1, as a causal model does.")]
    no_shift: Annotated[bool, flag("Score each position against its own target.")]
    tag_separator: Annotated[str | None, Keyword(TEXT, "TEXT", "What joins the tags in a cell.")]


class _ForecastKeywords(TypedDict, total=False):
    levels: Annotated[
        str | Sequence[float] | None,
        Keyword(
            LIST, "0.1,0.9|COL", "The quantile of each prediction column, or a column of them."
        ),
    ]
    repeat_ids: Annotated[bool, flag("Let many rows of predictions pair with one target.")]
    history: Annotated[
        Any, Keyword(_HISTORY, "FILE", "The targets before the forecasts, for mase.", True)
    ]
    series: Annotated[str | None, Keyword(NAME, "COL", "The series' name there, and in PREDS.")]


class _SliceKeywords(TypedDict, total=False):
    where: Annotated[
        str | Sequence[str],
        Keyword(_CONDITIONS, "'COL OP VALUE'", "Score only such rows: 'age>=18', split=val,test."),
    ]
    by: Annotated[
        str | Sequence[str],
        Keyword(REPEATED, "COL", "Also report by group: COL, a+b, age:18,65, age:q4 or day:month."),
    ]
    sort: Annotated[str | None, Keyword(one_of("loss", "key"), "", "The order of the groups.")]
    min_rows: Annotated[int, Keyword(whole(0), "N", "Hide the groups with fewer rows.")]
    show: Annotated[Names | None, columns("Carry these columns into the rows that are shown.")]


class RowKeywords(
    _RoleKeywords, _PositionKeywords, _ForecastKeywords, _SliceKeywords, FileKeywords, total=False
):
    """All of `InputKeywords` but the one that names a single model's columns."""


class InputKeywords(_PredictionKeyword, RowKeywords, total=False):
    """The command line's input options, with `_` for `-`, and `from_` for `--from`."""


def names(given: Any) -> Names | None:
    return given if given is None or isinstance(given, str) else tuple(map(str, several(given)))


def read_options(keywords: Mapping[str, Any], **more: Any) -> ReadOptions:
    """Load any plug-ins, and make options of the other keywords."""
    given = {**keywords, **more}
    given.pop("strict", None)  # `verb` applies it to the result
    plugins.load_files(several(given.pop("plugin", None)))
    for key in given.keys() & {"by", "where", "ignore_label"}:
        given[key] = tuple(map(str, several(given[key])))
    for key in given.keys() & {"pred", "target", "id", "show"}:
        given[key] = names(given[key])
    if "classes" in given:
        given["classes"] = comma_separated(given["classes"])
    if "levels" in given:
        given["levels"] = ",".join(comma_separated(given["levels"]))
    if "positive" in given:
        given["positive"] = str(given["positive"])
    given["class_weight"] = _class_weights(given.get("class_weight", {}))
    return ReadOptions(**given)


def _class_weights(given: str | Mapping[Any, float]) -> dict[str, float]:
    if isinstance(given, Mapping):
        return {str(label): number(weight, "--class-weight") for label, weight in given.items()}
    pairs = [item.rpartition("=") for item in given.split(",")]
    weights = {label.strip(): weight for label, _, weight in pairs}
    if "" in weights or len(weights) < len(pairs):
        raise Fault.BAD_OPTION("--class-weight takes each class once, as in dog=2,cat=1.")
    return {label: number(weight, "--class-weight") for label, weight in weights.items()}


def measures(loss: Specs, has_default: bool = False) -> list[Measure]:
    if not (specs := several(loss)) and not has_default:
        raise Fault.BAD_OPTION(
            "no loss was given.", "Name one with --loss; losscli list shows them."
        )
    return Measure.each_of(specs)


@contextmanager
def per_sample_sink(path: FilePath | None) -> Iterator[RowSink | None]:
    if path is None:
        yield None
        return
    from losscli.output.samples import sample_writer

    with sample_writer(str(path)) as sink:
        yield sink
