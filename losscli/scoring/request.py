"""What a command asks to have scored."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from losscli.core.records import record
from losscli.losses.measure import Measure
from losscli.tables.selection import Names
from losscli.tasks.options import Options


@record
class Model:
    """One set of predictions. Messages call it `name` if it is in memory."""

    name: str
    source: Any
    columns: Names | None = None  # where they are not those of --pred
    option: str = "--pred"  # the one that gives `columns`
    shares_file: bool = False  # with the model before it, so that the file is read once
    run_of: str | None = None  # the model that is ranked, where this is one of its runs


def files_of(models: Sequence[Model]) -> tuple[int, ...]:
    """Return the position of each model's file."""
    return tuple(count - 1 for count in accumulate(int(not model.shares_file) for model in models))


@record
class Request:
    """Rows follow the first model's file, which holds the targets unless `targets` does."""

    models: Sequence[Model]
    targets: Any
    measures: Sequence[Measure]  # with none, the files choose a default
    options: Options
    scheduler: str | None = None
    has_targets: bool = True
    aggregates: bool = True  # or else weights and groups have no effect
    has_intervals: bool = False  # so it matters which rows go together
    has_gradients: bool = False  # among the per-sample columns
    reference: int | None = None  # the model that gives k=auto its number; else the least counts
    suffixes: Sequence[str] = ("",)  # of the per-sample columns, for as many models as are written
