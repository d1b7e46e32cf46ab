"""What the user can say about the predictions. With its bases, these are all input options."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from losscli.core.errors import Fault
from losscli.core.keywords import (
    LABEL,
    LIST,
    NAME,
    Keyword,
    Section,
    comma_separated,
    flag,
    of_type,
    one_of,
    option,
    whole,
)
from losscli.core.records import record
from losscli.roles.options import RoleOptions
from losscli.tables.values import number_of
from losscli.tasks import FROM_CHOICES

NO_MASK = "none"  # as --mask

_AXIS = replace(whole(1), description="an axis other than 0", is_valid=bool)
_LEVELS = replace(LIST, tidy=lambda levels: ",".join(comma_separated(levels)))
_HISTORY = of_type("a path, a list, a dict, an array or a pandas object", os.PathLike, Iterable)


@record
class Options(RoleOptions):
    """Each task says which of these it used, and one that none did is noted with its `why_idle`."""

    from_: str | None = option(
        Keyword(
            one_of(*FROM_CHOICES),
            "WHAT",
            f"What the predictions are: {', '.join(FROM_CHOICES)}.",
            Section.COLUMNS,
            why_idle="no loss here takes scores as probabilities",
        )
    )
    positive: str | None = option(
        Keyword(
            LABEL,
            "LABEL",
            "The class that a single score column speaks of.",
            Section.COLUMNS,
            why_idle="it is for a single column of class scores",
        )
    )
    normalize: bool = option(flag("Rescale probability rows to sum to 1.", Section.COLUMNS), False)
    per: str | None = option(
        Keyword(NAME, "COL", "Rows that share this, or a+b, are one sample.", Section.ROWS)
    )
    fill_missing: str | None = option(
        Keyword(LABEL, "VALUE", "Put this where a prediction or grade is missing.", Section.ROWS)
    )
    text: str | None = option(
        Keyword(
            NAME,
            "COL",
            "The text whose bytes bits-per-byte counts.",
            Section.POSITIONS,
            why_idle="it is for bits-per-byte",
        )
    )
    class_axis: int | None = option(
        Keyword(
            _AXIS,
            "N",
            "The classes' axis of an array. The rows' is 0.",
            Section.POSITIONS,
            why_idle="it is for class scores in an array of three axes or more",
        )
    )
    mask: str | None = option(
        Keyword(
            NAME,
            "COLS|none",
            "Flags with a 1 for each position to score.",
            Section.POSITIONS,
        )
    )
    shift: bool = option(
        flag("Score position t against target t + 1, as a causal model does.", Section.POSITIONS),
        False,
    )
    no_shift: bool = option(
        flag("Score each position against its own target.", Section.POSITIONS), False
    )
    levels: str | None = option(
        Keyword(
            _LEVELS,
            "0.1,0.9|COL",
            "The quantile of each prediction column, or a column of them.",
            Section.FORECASTS,
            why_idle="no loss here is on quantiles",
        )
    )
    history: Any = option(
        Keyword(
            _HISTORY,
            "FILE",
            "The targets before the forecasts, for mase.",
            Section.FORECASTS,
            is_input=True,
            why_idle="it is for mase",
        )
    )
    series: str | None = option(
        Keyword(
            NAME,
            "COL",
            "The series' name there, and in PREDS.",
            Section.FORECASTS,
            why_idle="it is for mase",
        )
    )
    compares_models: bool = False  # set by the plan of a run with several
    shows_positions: bool = False  # set by a command that names each token of a row

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.normalize and self.from_ == "logits":
            raise Fault.BAD_OPTION(
                "--normalize rescales probabilities, so it excludes --from logits."
            )
        if self.shift and self.no_shift:
            raise Fault.BAD_OPTION("--shift and --no-shift exclude each other.")


def typed_levels(text: str | None) -> list[float]:
    """Return the numbers that --levels gives: none, if it names a column."""
    items = text.split(",") if text else []
    levels = [level for level in map(number_of, items) if level is not None]
    if len(levels) < len(items):
        return []
    if not all(0 < level < 1 for level in levels) or len(set(levels)) < len(levels):
        raise Fault.BAD_OPTION(
            "--levels takes different numbers between 0 and 1, as in 0.1,0.5,0.9."
        )
    return levels
