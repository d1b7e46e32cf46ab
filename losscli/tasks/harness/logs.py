"""What every log of lm-evaluation-harness has, whichever kind of task wrote it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Any, NamedTuple, Self

import numpy as np

from losscli.core import arrays
from losscli.core.errors import Fault, InputError, Place, listed, quoted
from losscli.core.fixes import Fix
from losscli.core.inputs import Floats, Mask
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.roles.assignment import Role, Roles
from losscli.tables.block import Block, Field
from losscli.tables.cells import numbers_in
from losscli.tables.head import Column, Head
from losscli.tables.selection import named
from losscli.tables.tokens import is_boolean
from losscli.tables.values import literal_of, number_of
from losscli.tasks.base import Task, by_label, needs_one_distribution
from losscli.tasks.matching import Query

RESPONSES = "filtered_resps"
# These depend on the model or on its prompt, and so do the metrics.
_OF_THE_RUN = (RESPONSES, "resps", "arguments", "prompt_hash", "target_hash", "metrics")
_GRADES = ("acc", "exact_match")


@record
class Log:
    """The columns of a log that stand beside its responses and its targets."""

    outputs: tuple[Column, ...]  # which differ between two logs of one task
    filters: Field | None  # each document is logged once under each
    grades: Field | None  # the harness's own verdict on each row

    @classmethod
    def of(cls, query: Query, is_regraded: bool = False) -> Self:
        """Describe a model's log. Its grades are read only if the task grades the rows again."""
        head, options = query.evidence.predictions.head, query.options
        metrics = [literal_of(cell) for c in named(head.data, "metrics") for cell in c.present[:1]]
        names = {*_OF_THE_RUN, *(str(n) for own in metrics if isinstance(own, list) for n in own)}
        is_output = [
            c.name in names or (c.is_probability and c.name != "target") for c in head.data
        ]
        outputs = tuple(c for c, is_so in zip(head.data, is_output, strict=True) if is_so)
        is_by_filter = any("filter" in grouping.split("+") for grouping in options.by)
        grades = next(filter(None, (text_field(head, name) for name in _GRADES)), None)
        return cls(
            outputs=outputs,
            filters=None if is_by_filter else text_field(head, "filter"),
            grades=grades if is_regraded else None,
        )

    @property
    def fields(self) -> list[Field]:
        """All that its checks read."""
        return list(filter(None, [self.filters, self.grades]))

    def filters_in(self, block: Block) -> Counter[str]:
        """Return the filters that a block's rows were logged under."""
        return Counter(arrays.encode(block[self.filters])[1].to_pylist() if self.filters else ())

    def require_one_filter(self, filters: Counter[str]) -> None:
        """Refuse to pool the rows of several filters, which the harness reports apart."""
        if self.filters and len(filters) > 1:
            raise Fault.DUPLICATE_ID(
                f"each document is logged under several filters: {listed(filters)}.",
                "Choose one with --where, or see them all with --by filter.",
                self.filters.place,
                [Fix.of("--where", f"filter={name}") for name in filters],
            )

    def grades_in(self, block: Block) -> Floats:
        """Return the harness's grade of each row, or NaN where it gave none."""
        if self.grades is None:
            return np.full(block.rows, np.nan)
        return numbers_in(block[self.grades], self.grades.columns[0])

    def require_same_grades(self, block: Block, is_right: Mask) -> None:
        """Refuse the first row that the harness graded otherwise."""
        grades = self.grades_in(block)
        differs = (grades != is_right) & ~np.isnan(grades)
        if self.grades and differs.any():
            row = arrays.first(differs)
            raise Fault.UNCLEAR_CLASS(
                f"the log's own {self.grades.names[0]} is {grades[row]:.6g}, but by its target "
                f"this row is {'right' if is_right[row] else 'wrong'}.",
                f"The task grades its answers in a way of its own. {self.instead}",
                block.place(self.grades, row),
            )

    @property
    def instead(self) -> str:
        """How to score a log whose answers cannot be graded again."""
        name = self.grades.names[0] if self.grades else "acc"
        return f"Score the harness's own grades with -m mean --pred {name}."


@record
class LoggedTask(Task):
    """A task whose `predictions` are a log's responses."""

    _: KW_ONLY
    log: Log

    @property
    def fields(self) -> list[Field]:
        return [*super().fields, *self.log.fields]

    @property
    def spoken_for(self) -> list[Column]:
        true = self.targets.columns if self.targets else ()
        return [*self.predictions.columns, *true, *self.log.outputs]

    def gaps(
        self, block: Block, is_gap: Callable[[str], bool], drops: bool
    ) -> Iterator[tuple[Field, Mask]]:
        yield self.predictions, by_label(block[self.predictions], is_gap)[:, None]
        if self.targets:  # a word such as None is an answer like any other
            yield self.targets, by_label(block[self.targets], lambda label: not label)[:, None]

    def audit(self, seen: Counter[str], losses: Sequence[Loss]) -> Iterator[Note]:
        self.log.require_one_filter(seen)
        return iter(())


class Logged(NamedTuple):
    """A log's responses, and their targets."""

    responses: Column
    targets: Column
    roles: Roles
    log: Log


def responses_of(query: Query) -> tuple[Column, list[Any]] | None:
    """Return the column of responses with its first cell, if the loss could take them."""
    own = query.evidence.predictions
    found = named(own.chosen or own.head.columns, RESPONSES)
    if found and not query.has_targets:
        raise needs_one_distribution(found[0])
    if not (found and found[0].present) or query.kind.has_outputs or not query.kind.has_classes:
        return None
    first = literal_of(found[0].present[0])
    return (found[0], first) if isinstance(first, list) and first else None


def logged(query: Query, responses: Column) -> Logged:
    """Find the targets of a log. Its own grades say nothing of targets from elsewhere."""
    own, targets = query.evidence.predictions, query.evidence.targets
    true = targets.chosen or named(targets.head.columns, "target")
    if not true:
        problem = f"no column is called target, beside {RESPONSES}."
        raise Fault.NO_COLUMN(problem, "Name it with --target.", Place(targets.head.file))
    are_its_own = true[0].name == "target" and bool(named(targets.head.columns, RESPONSES))
    why = "lm-evaluation-harness names them so"
    roles = Roles(Role(why, own.option), Role(why, targets.option))
    return Logged(responses, true[0], roles, Log.of(query, is_regraded=are_its_own))


def text_field(head: Head, name: str) -> Field | None:
    """Return the column with this name as text, if there is one."""
    found = named(head.columns, name)
    return Field.text(found[0]) if found else None


def requests_of(cell: str) -> list[list[Any]]:
    """Return each request in a cell of `arguments`: a context, and the text that follows it."""

    def entries(node: Any) -> list[Any]:
        if isinstance(node, dict):
            # By the numbers in `gen_args_10`, whatever order a tool has saved them in.
            node = [node[key] for key in sorted(node, key=lambda key: (len(key), key))]
        return [each for each in node if each is not None] if isinstance(node, list | tuple) else []

    return [entries(request) for request in entries(literal_of(cell))]


def accepted(target: str) -> list[str]:
    """Return the answers that a target stands for: itself, or those that it lists."""
    answers = literal_of(target) if target.startswith("[") else None
    return [str(each).strip() for each in answers] if isinstance(answers, list) else [target]


def not_a_response(cell: str, wanted: str, place: Place) -> InputError:
    """Return the refusal of a response that is unlike the first row's."""
    hint = "Score the logs of different kinds of task one at a time."
    return Fault.NOT_A_NUMBER(f"{quoted(cell)} is not {wanted}.", hint, place)


def log_probability_of(response: Any) -> float | None:
    """Return the number in a `[log-probability, flag]`, or None if the response is not one."""
    if not (isinstance(response, list | tuple) and len(response) == 2):
        return None
    value, flag = response
    number = None if is_boolean(value) else number_of(value)
    is_valid = number is not None and number <= 0 and number_of(flag) in (0, 1)
    return number if is_valid else None
