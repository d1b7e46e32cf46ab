"""Multiple choice as lm-evaluation-harness logs it: a log-probability for each choice."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from losscli.core.errors import Fault, Place, quoted
from losscli.core.inputs import Inputs
from losscli.core.names import whole_number
from losscli.losses.measure import Measure
from losscli.roles.assignment import Role, Roles
from losscli.tables.block import Block, Field
from losscli.tables.head import Column
from losscli.tables.selection import named
from losscli.tables.values import literal_of, number_of
from losscli.tasks.base import PlainRows, Task, needs_one_distribution
from losscli.tasks.matching import Finder, Query


@dataclass(frozen=True, kw_only=True)
class Choices(Task):
    """`names` count the choices of the first row. Others may have more or fewer."""

    targets: Field
    outputs: tuple[Column, ...]  # the harness's other results, which differ between models

    @property
    def spoken_for(self) -> list[Column]:
        return [*super().spoken_for, *self.outputs]

    @property
    def read_as(self) -> str:
        return "the log-probability of each choice"

    def options_used(self, measure: Measure) -> set[str]:
        return {"classes"} if measure.has_rows else {"classes", "positive"}

    def prediction_of(self, inputs: Inputs, row: int) -> str:
        return inputs.names[int(inputs.predictions[row].argmax())]

    def read(self, block: Block) -> PlainRows:
        cells, labels = block[self.predictions].to_pylist(), block[self.targets].to_pylist()
        rows, targets = [], []
        for row, (cell, label) in enumerate(zip(cells, labels, strict=True)):
            scores, target = _scores_of(cell), whole_number(label)
            if scores is None:
                problem = (
                    f"{quoted(cell)} is not a [log-probability, flag] for each of some choices."
                )
                raise Fault.NOT_A_NUMBER(problem, "", block.place(self.predictions, row))
            if target is None or not 0 <= target < len(scores):
                raise Fault.UNKNOWN_CLASS(
                    f"{quoted(label)} is not the position of any of {len(scores)} choices.",
                    "Name the column with that position, from 0, with --target.",
                    block.place(self.targets, row),
                )
            rows.append(scores)
            targets.append(target)
        width = max(len(self.names), *map(len, rows))
        padded = np.array([scores + [-np.inf] * (width - len(scores)) for scores in rows])
        names = tuple(map(str, range(width)))
        is_padded = any(len(scores) != len(self.names) for scores in rows)
        inputs = Inputs(
            padded, np.array(targets), names, logits=True, keys=names, is_padded=is_padded
        )
        return PlainRows(self, block, inputs)


def _scores_of(cell: str) -> list[float] | None:
    """Return the log-probabilities in a cell, unless it is no list of choices."""
    choices: Any = literal_of(cell)
    if not isinstance(choices, list) or len(choices) < 2:
        return None
    numbers = [
        number_of(c[0]) if isinstance(c, list | tuple) and len(c) == 2 else None for c in choices
    ]
    scores = [number for number in numbers if number is not None and number <= 0]
    return scores if len(scores) == len(choices) and max(scores) > -np.inf else None


def match(query: Query) -> Choices | None:
    """Match the column `filtered_resps`, if it holds a log-probability for each choice."""
    own, targets = query.evidence.predictions, query.evidence.targets
    found = named(own.chosen or own.head.columns, "filtered_resps")
    if found and not query.has_targets:
        raise needs_one_distribution(found[0])
    first = _scores_of(found[0].present[0]) if found and found[0].present else None
    if first is None or query.kind.has_outputs or not query.kind.has_classes:
        return None
    true = targets.chosen or named(targets.head.columns, "target")
    if not true:
        problem = "no column is called target, beside filtered_resps."
        raise Fault.NO_COLUMN(problem, "Name it with --target.", Place(targets.head.file))
    why = "lm-evaluation-harness names them so"
    return Choices(
        predictions=Field.text(found[0]),
        targets=Field.text(true[0]),
        roles=Roles(Role(why, own.option), Role(why, targets.option)),
        names=tuple(map(str, range(len(first)))),
        outputs=tuple(c for c in own.head.data if c.name == "resps" or c.is_probability),
    )


FINDER = Finder(match, default_loss=lambda query: "cross-entropy" if match(query) else None)
