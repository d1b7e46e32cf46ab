"""Multiple choice as lm-evaluation-harness logs it: a log-probability for each choice."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from losscli.core.errors import Fault, Place, quoted
from losscli.core.inputs import Inputs, Kind
from losscli.core.names import whole_number
from losscli.roles.evidence import Evidence
from losscli.tables.block import Block, Field
from losscli.tables.head import Column
from losscli.tables.selection import named
from losscli.tables.values import literal_of, number_of
from losscli.tasks.base import Reading, Seen


@dataclass(frozen=True)
class Choices(Reading):
    """`names` count the choices of the first row. Others may have more or fewer."""

    targets: Field
    outputs: tuple[Column, ...]  # the harness's other results, which differ between models

    @property
    def spoken_for(self) -> list[Column]:
        return [*super().spoken_for, *self.outputs]

    @property
    def read_as(self) -> str:
        return "the log-probability of each choice"

    def inputs(self, block: Block, seen: Seen) -> Inputs:
        rows, targets = [], []
        cells = zip(
            block[self.predictions].to_pylist(), block[self.targets].to_pylist(), strict=True
        )
        for row, (cell, label) in enumerate(cells):
            if (scores := _scores_of(cell)) is None:
                problem = (
                    f"{quoted(cell)} is not a [log-probability, flag] for each of some choices."
                )
                raise Fault.NOT_A_NUMBER(problem, "", block.place(self.predictions, row))
            if (target := whole_number(label)) is None or not 0 <= target < len(scores):
                raise Fault.UNKNOWN_CLASS(
                    f"{quoted(label)} is not the position of any of {len(scores)} choices.",
                    "Name the column with that position, from 0, with --target.",
                    block.place(self.targets, row),
                )
            rows.append(scores)
            targets.append(target)
        width = max(len(self.names), *map(len, rows))
        padded = np.array([scores + [-np.inf] * (width - len(scores)) for scores in rows])
        names, is_padded = tuple(map(str, range(width))), {*map(len, rows)} != {len(self.names)}
        return Inputs(padded, np.array(targets), names, True, names, is_padded=is_padded)


def _scores_of(cell: str) -> list[float] | None:
    choices: Any = literal_of(cell)
    if not isinstance(choices, list) or len(choices) < 2:
        return None
    numbers = [
        number_of(c[0]) if isinstance(c, list | tuple) and len(c) == 2 else None for c in choices
    ]
    scores = [number for number in numbers if number is not None and number <= 0]
    return scores if len(scores) == len(choices) and max(scores) > -np.inf else None


def choices_reading(evidence: Evidence) -> Choices | None:
    own, targets = evidence.predictions, evidence.targets
    found = named(own.chosen or own.head.columns, "filtered_resps")
    first = _scores_of(found[0].present[0]) if found and found[0].present else None
    if first is None or evidence.kind in (Kind.VALUES, Kind.MULTILABEL):
        return None
    if not (true := targets.chosen or named(targets.head.columns, "target")):
        problem = "no column is called target, beside filtered_resps."
        raise Fault.NO_COLUMN(problem, "Name it with --target.", Place(targets.head.file))
    outputs = [c for c in own.head.data if c.name == "resps" or c.is_probability]
    return Choices(
        Field.text(found[0]),
        Field.text(true[0]),
        tuple(map(str, range(len(first)))),
        tuple(outputs),
        reasons=("lm-evaluation-harness names them so",) * 2,
        is_settled=True,
    )
