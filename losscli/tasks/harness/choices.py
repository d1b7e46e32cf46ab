"""Multiple choice as lm-evaluation-harness logs it: a log-probability for each choice."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from enum import Enum, auto
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

from losscli.core.errors import Fault, InputError, Place, listed, quoted
from losscli.core.fixes import Fix
from losscli.core.inputs import Inputs
from losscli.core.names import whole_number
from losscli.core.records import record
from losscli.losses.measure import Measure
from losscli.tables.block import Block, Field
from losscli.tables.head import Head
from losscli.tables.selection import named
from losscli.tables.values import literal_of, number_of
from losscli.tasks.base import PlainRows
from losscli.tasks.harness import logs
from losscli.tasks.matching import Finder, Query

_AROUND_A_LETTER = "()."  # as in (A) and A.


class _Target(Enum):
    """What a target may be. The harness writes a position as text too."""

    POSITION = auto()
    TEXT = auto()


class _Question(NamedTuple):
    """One row's choices."""

    scores: list[float]
    texts: list[str]  # empty where the log has no arguments
    are_contexts: bool  # the choices come before the one text that is scored

    def grade(self, target: int) -> bool:
        """Tell whether the likeliest choice is this one. Of equal ones, the first wins."""
        return self.scores.index(max(self.scores)) == target


@record
class Choices(logs.LoggedTask):
    """`names` are those of the first row's choices. Others may have more or fewer."""

    _: KW_ONLY
    targets: Field
    arguments: Field | None
    has_mutual_information: bool  # so each choice is scored again, without its context
    stated_classes: tuple[str, ...]
    positive: str | None
    readings: tuple[_Target, ...] = tuple(_Target)  # those that the first rows leave

    @property
    def fields(self) -> list[Field]:
        return [*super().fields, *filter(None, [self.arguments])]

    @property
    def read_as(self) -> str:
        return "the log-probability of each choice"

    def options_used(self, measure: Measure) -> set[str]:
        return {"classes"} if measure.has_rows else {"classes", "positive"}

    def prediction_of(self, inputs: Inputs, row: int) -> str:
        return inputs.names[int(inputs.predictions[row].argmax())]

    def read(self, block: Block) -> PlainRows:
        cells, labels = block[self.predictions].to_pylist(), block[self.targets].to_pylist()
        arguments = block[self.arguments].to_pylist() if self.arguments else [""] * block.rows
        grades = self.log.grades_in(block)
        rows, targets = [], []
        for row, (cell, label) in enumerate(zip(cells, labels, strict=True)):
            question = self.question(cell, arguments[row])
            if question is None:
                wanted = "a [log-probability, flag] for each of some choices"
                raise logs.not_a_response(cell, wanted, block.place(self.predictions, row))
            meant = {self.choice_of(label, question, each) for each in self.readings}
            fitting = [choice for choice in meant if choice is not None]
            if len(fitting) > 1:
                fitting = [c for c in fitting if question.grade(c) == grades[row]] or fitting
            if len(fitting) != 1:
                raise self._unclear(label, question, fitting, block.place(self.targets, row))
            rows.append(question.scores)
            targets.append(fitting[0])
        width = max(len(self.names), *map(len, rows))
        padded = np.array([scores + [-np.inf] * (width - len(scores)) for scores in rows])
        self.log.require_same_grades(block, padded.argmax(axis=1) == targets)
        names = _names(width, self.stated_classes)
        inputs = Inputs(
            padded,
            np.array(targets),
            names,
            logits=True,
            keys=names,
            positive=self.positive,
            is_padded=any(len(scores) != len(self.names) for scores in rows),
        )
        return PlainRows(self, block, inputs, seen=self.log.filters_in(block))

    def question(self, responses: str, arguments: str) -> _Question | None:
        """Read a row's choices, unless its responses are something else."""
        scores = _scores_of(literal_of(responses))
        if scores is None:
            return None
        requests = [each for each in logs.requests_of(arguments) if len(each) > 1]
        if len(requests) != len(scores):
            requests = []
        contexts, texts = [str(r[0]) for r in requests], [str(r[1]).strip() for r in requests]
        half = len(scores) // 2
        if requests:
            is_doubled = texts[:half] == texts[half:] and not any(contexts[half:])
        else:
            is_doubled = self.has_mutual_information and len(scores) % 2 == 0
        count = half if is_doubled and half > 1 else len(scores)
        are_contexts = len(set(texts)) == 1 and len(set(contexts[:count])) > 1
        return _Question(scores[:count], texts[:count], are_contexts)

    def choice_of(self, label: str, question: _Question, reading: _Target) -> int | None:
        """Return the position of the choice that a target names, under one reading of it."""
        if question.are_contexts and label == question.texts[0]:
            return None
        answers = [label] if label in question.texts else logs.accepted(label)
        if len(answers) != 1:
            return None
        if reading is _Target.POSITION:
            found = whole_number(answers[0])
        else:
            found = _position_among(question.texts, answers[0])
            if found is None:
                found = _position_among(self.stated_classes, answers[0])
        return found if found is not None and 0 <= found < len(question.scores) else None

    def _unclear(
        self, label: str, question: _Question, fitting: Sequence[int], place: Place
    ) -> InputError:
        """Return the refusal of a target that names no choice, or two."""
        count, fixes = len(question.scores), []
        if question.are_contexts:
            problem = "the choices are contexts, and the target is only the ending that they share."
            return Fault.UNKNOWN_CLASS(problem, self.log.instead, place)
        if fitting:
            problem = f"{quoted(label)} is the text of one choice, and the position of another."
            hint = "If the targets are the choices' texts, list those with --classes."
            return Fault.UNCLEAR_CLASS(problem, f"{hint} {self.log.instead}", place)
        if len(logs.accepted(label)) > 1:
            problem = f"{quoted(label)} names several choices as right."
            return Fault.UNKNOWN_CLASS(problem, self.log.instead, place)
        if label in list(ascii_uppercase[:count]) and not self.stated_classes:
            fixes = [Fix.of("--classes", ",".join(ascii_uppercase[:count]))]
        shown = f" ({listed(map(quoted, question.texts), 4)})" if question.texts else ""
        return Fault.UNKNOWN_CLASS(
            f"{quoted(label)} is not the position or the text of any of {count} choices{shown}.",
            "List the choices in order with --classes, or name another column with --target. "
            + self.log.instead,
            place,
            fixes,
        )


def _scores_of(choices: Any) -> list[float] | None:
    """Return the log-probabilities in a cell, unless it is no list of choices."""
    if not isinstance(choices, list) or len(choices) < 2:
        return None
    numbers = [logs.log_probability_of(choice) for choice in choices]
    scores = [number for number in numbers if number is not None]
    return scores if len(scores) == len(choices) and max(scores) > -np.inf else None


def _position_among(texts: Sequence[str], answer: str) -> int | None:
    """Return the position of the first text that is the answer, or else the same letter."""
    if answer in texts:
        return texts.index(answer)
    letter, letters = answer.strip(_AROUND_A_LETTER), [t.strip(_AROUND_A_LETTER) for t in texts]
    is_letter = len(letter) == 1 and letter.isalpha()
    return letters.index(letter) if is_letter and letter in letters else None


def _names(count: int, stated: Sequence[str]) -> tuple[str, ...]:
    return (*stated[:count], *map(str, range(len(stated), count)))


def _readings(task: Choices, head: Head) -> tuple[_Target, ...]:
    """Return the readings of the target that fit each of the first rows, and its own grade."""
    labels = logs.text_field(head, task.targets.names[0])
    responses, arguments, targets, grades = (
        each.columns[0].cells if each else [""] * head.rows
        for each in (task.predictions, task.arguments, labels, task.log.grades)
    )
    left = list(_Target)
    for cell, requests, label, text in zip(responses, arguments, targets, grades, strict=True):
        question, grade = task.question(cell, requests), number_of(text)
        if question is None or not label:
            continue
        for reading in list(left):
            choice = task.choice_of(label, question, reading)
            if choice is None or (grade in (0, 1) and question.grade(choice) != grade):
                left.remove(reading)
    if task.stated_classes and _Target.TEXT in left:
        return (_Target.TEXT,)
    return tuple(left or _Target)


def match(query: Query) -> Choices | None:
    """Match the column `filtered_resps`, if it holds a log-probability for each choice."""
    found = logs.responses_of(query)
    if found is None or _scores_of(found[1]) is None:
        return None
    head = query.evidence.predictions.head
    responses, targets, roles, log = logs.logged(query, found[0])
    task = Choices(
        predictions=Field.text(responses),
        targets=Field.text(targets),
        roles=roles,
        log=log,
        arguments=logs.text_field(head, "arguments"),
        has_mutual_information=bool(named(head.columns, "acc_mutual_info")),
        stated_classes=tuple(query.options.classes or ()),
        positive=query.options.positive,
    )
    row = list(responses.cells).index(responses.present[0])
    arguments = task.arguments.columns[0].cells[row] if task.arguments else ""
    first = task.question(responses.cells[row], arguments)
    assert first is not None
    names = _names(len(first.scores), task.stated_classes)
    return replace(task, names=names, readings=_readings(task, head))


FINDER = Finder(match, default_loss=lambda query: "cross-entropy" if match(query) else None)
