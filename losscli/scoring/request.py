"""What a command asks to have scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from losscli.tables.selection import Names


@dataclass(frozen=True)
class Model:
    """One set of predictions. Messages call it `name` if it is in memory."""

    name: str
    source: Any
    columns: Names | None = None  # where they are not those of --pred
    option: str = "--pred"  # the one that gives `columns`
    shares_file: bool = False  # with the model before it, so that the file is read once
    is_point: bool = False  # it has no levels, where pinball reads another model's


def files_of(models: Sequence[Model]) -> tuple[int, ...]:
    """Return the position of each model's file."""
    return tuple(count - 1 for count in accumulate(int(not model.shares_file) for model in models))
