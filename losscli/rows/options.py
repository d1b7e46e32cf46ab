"""What the user can say about the rows: how they pair, which count, and how they are grouped."""

from collections.abc import Mapping
from dataclasses import replace

from losscli.core.errors import Fault
from losscli.core.given import GivenColumn
from losscli.core.keywords import (
    COLUMNS,
    LABEL,
    NAME,
    REPEATED,
    TEXT,
    Keyword,
    Section,
    flag,
    number,
    of_type,
    one_of,
    one_or_more,
    option,
    whole,
)
from losscli.core.records import record
from losscli.core.system import shell_quoted
from losscli.tables.options import FileOptions
from losscli.tables.selection import Names

_LEAST_WEIGHT, _GREATEST_WEIGHT = 1e-100, 1e100
_OF_GROUPS = "it applies to the groups of --by"
_OF_MEANS = "a row's own loss is neither grouped nor weighted"


def _class_weights(given: str | Mapping[object, float]) -> dict[str, float]:
    """Read `dog=2,cat=1`, or a dict, as a weight for each label."""
    if isinstance(given, Mapping):
        pairs = [(str(label), str(weight)) for label, weight in given.items()]
    else:
        parts = (item.rpartition("=") for item in given.split(","))
        pairs = [(label.strip(), weight) for label, _, weight in parts]
    if "" in dict(pairs) or len(dict(pairs)) < len(pairs):
        raise Fault.BAD_OPTION("--class-weight takes each class once, as in dog=2,cat=1.")
    weights = {label: number(weight, "--class-weight") for label, weight in pairs}
    for label, weight in weights.items():
        if not (weight == 0 or _LEAST_WEIGHT <= weight <= _GREATEST_WEIGHT):
            problem = f"--class-weight {label}={weight:g} is out of range."
            raise Fault.BAD_OPTION(problem, "Weights are 0, or from 1e-100 to 1e100.")
    return weights


_WEIGHTS = replace(
    of_type("a dict, or text such as dog=2,cat=1", str, Mapping), tidy=_class_weights
)


@record
class RowOptions(FileOptions):
    """The options on rows. The last two are set by the commands that have a use for them."""

    id: Names | None = option(
        Keyword(
            COLUMNS,
            "COLS",
            "Pair rows on these columns; P=T if the files name one differently.",
            Section.COLUMNS,
        )
    )
    subset: bool = option(
        flag("The targets may hold ids that the predictions lack.", Section.ROWS), False
    )
    by_order: bool = option(
        flag(
            "Pair rows by position, whatever the ids say.",
            Section.ROWS,
            why_idle="there is one file",
        ),
        False,
    )
    repeat_ids: bool = option(
        flag(
            "Count every row, even where it repeats another's id.",
            Section.ROWS,
            why_idle="the files pair by position",
        ),
        False,
    )
    weight: str | None = option(
        Keyword(
            NAME,
            "COL",
            "Weigh each row by this column.",
            Section.ROWS,
            why_idle=_OF_MEANS,
            takes_array=True,
        )
    )
    class_weight: Mapping[str, float] | None = option(
        Keyword(
            _WEIGHTS,
            "A=2,B=1",
            "Weigh each row by its class; others weigh 1.",
            Section.ROWS,
            why_idle=_OF_MEANS,
        )
    )
    drop_missing: bool = option(
        flag("Leave out rows with a missing value, and count them.", Section.ROWS), False
    )
    ignore_label: tuple[str, ...] = option(
        Keyword(
            one_or_more(LABEL, repeats=True),
            "LABEL",
            "Leave out rows with this target.",
            Section.ROWS,
        ),
        (),
    )
    where: tuple[str, ...] = option(
        Keyword(
            one_or_more(TEXT, repeats=True),
            "'COL OP VALUE'",
            f"Score only such rows: {shell_quoted('age>=18')}, split=val,test.",
            Section.ROWS,
        ),
        (),
    )
    by: tuple[str, ...] = option(
        Keyword(
            REPEATED,
            "COL",
            "Also report by group: COL, a+b, age:18,65, age:q4 or day:month.",
            Section.ROWS,
            why_idle=_OF_MEANS,
            takes_array=True,
        ),
        (),
    )
    sort: str | None = option(
        Keyword(
            one_of("loss", "key"), "", "The order of the groups.", Section.ROWS, why_idle=_OF_GROUPS
        )
    )
    min_rows: int = option(
        Keyword(
            whole(0),
            "N",
            "Leave out the groups with fewer rows.",
            Section.ROWS,
            why_idle=_OF_GROUPS,
        ),
        0,
    )
    show: Names | None = option(
        Keyword(
            COLUMNS, "COLS", "Carry these columns into the rows that are shown.", Section.OUTPUT
        )
    )
    cluster: str | None = None
    drops_absent: bool = False  # the ids that only some of the models have

    @property
    def given_columns(self) -> list[GivenColumn]:
        """The arrays that stand where a column's name would."""
        names = (self.weight, *self.by, self.cluster)
        return [name for name in names if isinstance(name, GivenColumn)]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.by_order and (self.id or self.subset or self.repeat_ids):
            raise Fault.BAD_OPTION(
                "--by-order pairs by position, so it excludes --id, --subset and --repeat-ids."
            )
