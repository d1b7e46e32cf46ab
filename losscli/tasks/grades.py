"""Rows that were graded elsewhere: a column holds each row's grade, reward or loss."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY
from itertools import dropwhile

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault, InputError, Place
from losscli.core.inputs import Inputs, Mask
from losscli.core.names import TARGETS, usual_form
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.roles.assignment import Role, Roles
from losscli.roles.words import MEASUREMENTS, name_of
from losscli.tables.block import Block, Field
from losscli.tables.checks import finite_numbers
from losscli.tables.head import Column
from losscli.tables.selection import choosing, named, undecided, with_usual_name
from losscli.tasks import GRADES
from losscli.tasks.base import PlainRows, Task
from losscli.tasks.harness import logs
from losscli.tasks.matching import Finder, Query, finders_for

_SCALES = ("score", "reward")  # the other grades say only whether a row is right
# What numbers the attempts at one question.
_DRAWS = frozenset({"attempt", "completion", "draw", "generation", "rollout", "sample", "trial"})
# What a model or its grader writes beside a grade.
_WRITTEN = MEASUREMENTS | {
    "answer", "completion", "error", "explanation", "feedback", "generation", "judge", "rationale",
    "reason", "reasoning", "response", "result", "tokens",
}  # fmt: skip


@record
class Grades(Task):
    """A number for each row, and no target."""

    _: KW_ONLY
    log: logs.Log | None
    companions: tuple[Column, ...]  # which may differ between models, as their answers do

    @property
    def fields(self) -> list[Field]:
        return [self.predictions, *(self.log.fields if self.log else ())]

    @property
    def spoken_for(self) -> list[Column]:
        return [*self.predictions.columns, *self.companions]

    @property
    def read_as(self) -> str:
        return "grades"

    def prediction_of(self, inputs: Inputs, row: int) -> None:
        return None

    def gaps(
        self, block: Block, is_gap: Callable[[str], bool], drops: bool
    ) -> Iterator[tuple[Field, Mask]]:
        yield self.predictions, np.isnan(block[self.predictions])  # a log's filter may be "none"

    def read(self, block: Block) -> PlainRows:
        inputs = Inputs(finite_numbers(block, self.predictions), np.zeros(block.rows), ("",))
        return PlainRows(self, block, inputs, seen=self.log and self.log.filters_in(block))

    def audit(self, seen: Counter[str], losses: Sequence[Loss]) -> Iterator[Note]:
        if self.log:
            self.log.require_one_filter(seen)
        return iter(())


def match(query: Query) -> Task | None:
    """Match the grades under a loss on grades. Under another, keep them from a false target."""
    if query.kind == kinds.GRADES:
        return _grades(query)
    grades = [] if query.kind == kinds.RELEVANCE else _untargeted(query)
    return _other_task(query, grades) if grades else None


def _grades(query: Query) -> Grades:
    own, measures = query.evidence.predictions, query.run_measures
    if query.options.target and all(each.loss.kind == kinds.GRADES for each in measures):
        raise Fault.BAD_OPTION(
            f"{query.measure.label} takes grades as they are, so it has no use for --target.",
            "Name the grades with --pred. To grade predictions here, use a loss such as accuracy.",
        )
    free = [c for c in own.numeric if not c.parts and c not in query.evidence.reserved]
    usual = [
        c for c in own.columns if usual_form(c.name) in GRADES and (c in free or not c.present)
    ]
    in_words = [c for c in with_usual_name(own.columns, GRADES) if not c.is_numeric]
    # Words such as yes and no are a last resort, so that reading names the first.
    found = own.chosen or usual or in_words[:1] or (free if len(own.head.data) == 1 else ())
    if not found:
        raise undecided(own.head, "grade", own.option, free)
    if len(found) > 1 or found[0].parts or found[0].shape:
        raise Fault.UNCLEAR_COLUMN(
            f"{query.measure.label} takes one grade a row, and there are several.",
            f"Name one column of plain numbers with {own.option}.",
            Place(own.head.file),
            [choosing(own.option, [each]) for each in found if not (own.chosen or each.parts)],
        )
    log = logs.Log.of(query) if named(own.head.columns, logs.RESPONSES) else None
    outputs = filter(_is_output, own.head.data) if query.options.compares_models else ()
    why = f"{own.option} names it" if own.chosen else "it has a usual name, or is the only one"
    return Grades(
        predictions=Field.numbers(*found),
        targets=None,
        roles=Roles(Role(why, own.option, is_stated=bool(own.asked), is_settled=bool(own.chosen))),
        names=("",),
        log=log,
        companions=log.outputs if log else tuple(outputs),
    )


def _is_output(column: Column) -> bool:
    """Tell what a model or its grader wrote from what describes the question."""
    name = name_of(column.name)
    is_named = name.hints_at_prediction or (name.words & _WRITTEN and "id" not in name.words)
    return bool(is_named) or usual_form(column.name) in GRADES


def _untargeted(query: Query) -> list[Column]:
    """Return the columns that may hold grades, unless an option or a name shows a target."""
    evidence = query.evidence
    is_target_known = evidence.targets.chosen or with_usual_name(evidence.targets.columns, TARGETS)
    if is_target_known or not (query.has_targets and evidence.is_one_file):
        return []
    return [
        column
        for column in evidence.predictions.head.data
        if usual_form(column.name) in GRADES and column.is_numeric and not column.parts
        if column.is_probability or usual_form(column.name) in _SCALES
    ]


def _other_task(query: Query, grades: Sequence[Column]) -> Task | None:
    """Return the task that the later finders see, unless it sets the grades against a bystander."""
    advice = f"If {grades[0].title} already holds each row's grade, score it with -m mean."
    [_, *later] = dropwhile(lambda finder: finder is not FINDER, finders_for(query))
    try:
        task = next(filter(None, (finder.match(query) for finder in later)), None)
    except InputError as error:
        error.details = [*error.details, advice]
        raise
    if task is None or task.targets is None:
        return task
    predicted, true = task.predictions.columns[0], task.targets.columns[0]
    is_verdict = predicted in grades and usual_form(predicted.name) != "score"
    if (
        predicted in grades
        and (_numbers_draws(true) or is_verdict)
        and not task.roles.target.is_named
    ):
        problem, option = f"nothing shows that {true.title} is a target.", "--target"
    elif true in grades and _numbers_draws(predicted) and not task.roles.prediction.is_stated:
        problem, option = f"nothing shows that {predicted.title} is a prediction.", "--pred"
    else:
        return task
    hint = f"{advice} Otherwise name the column with {option}, even if it is that one."
    raise Fault.UNCLEAR_COLUMN(problem, hint, Place(task.file))


def _numbers_draws(column: Column) -> bool:
    return bool(name_of(column.name).words & _DRAWS) and not column.has_fractions


FINDER = Finder(match)
