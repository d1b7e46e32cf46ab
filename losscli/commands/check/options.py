"""What one check takes beside its predictions and the input options, in a call or in a file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from losscli.commands.check.gates import NamedLimit, Tolerance, named_limits
from losscli.commands.common import shared
from losscli.core.keywords import REPEATED, SCALAR, Form, Keyword, Section, of_type, option, whole
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.tables.selection import Names

_SAVED = replace(
    of_type("a path, or a saved result as a dict", str, os.PathLike, Mapping),
    tidy=lambda saved: saved if isinstance(saved, Mapping) else os.fspath(saved),
    is_path=True,
)
_TOLERANCE = replace(SCALAR, tidy=Tolerance.parse)


def _limit(name: str, help: str) -> Any:
    """Declare a gate that takes one limit, `NAME=LIMIT` texts, or a dict of those."""
    form = Form(
        "a finite number, or a dict of one for each loss",
        lambda value: isinstance(value, Mapping) or REPEATED.has_type(value),
        tidy=partial(named_limits, option=name),
        repeats=True,
    )
    return option(Keyword(form, "LIMIT", help, Section.GATES), ())


@record
class CheckOptions:
    """The gates of one check, and what they judge."""

    targets: Any = option(shared.TARGETS)
    loss: Sequence[str | Loss] = option(
        shared.specs("NAME or NAME:KEY=VALUE,... By default, the baseline's."), ()
    )
    max: Sequence[NamedLimit] = _limit(
        "--max", "The most that the value may be; NAME=LIMIT with several losses."
    )
    min: Sequence[NamedLimit] = _limit(
        "--min", "The least that a score may be. With --max, a band on any loss."
    )
    max_row: Sequence[NamedLimit] = _limit("--max-row", "Limit on every row.")
    max_group: Sequence[NamedLimit] = _limit("--max-group", "Limit on every --by group.")
    min_per_group: Sequence[NamedLimit] = _limit(
        "--min-per-group", "The least that a score may be in any --by group."
    )
    expect_rows: int | None = option(
        Keyword(whole(0), "N", "Fail unless exactly N rows are scored.", Section.GATES)
    )
    baseline: str | Mapping[str, Any] | None = option(
        Keyword(
            _SAVED,
            "FILE",
            "Fail if worse than this, which --update-baselines saves.",
            Section.GATES,
            is_input=True,
        )
    )
    against: Any = option(
        shared.table(
            "OLD", "Fail if worse than this model, in all or in a --by group.", Section.GATES
        )
    )
    pred_b: Names | None = option(
        shared.columns("The old model's columns, where they differ from the new.")
    )
    cluster: str | None = option(shared.CLUSTER)
    tolerance: Tolerance | None = option(
        Keyword(
            _TOLERANCE,
            "0.01|2%",
            "How much worse than --baseline or --against may pass.",
            Section.GATES,
        )
    )
    worst: int | None = option(shared.WORST)
    per_sample: shared.FilePath | None = option(shared.PER_SAMPLE)
    scheduler: str | None = option(shared.SCHEDULER)


GROUP_LIMITS = ("max_group", "min_per_group")
LIMITS = ("max", "min", "max_row", *GROUP_LIMITS)  # the keywords that name their losses
