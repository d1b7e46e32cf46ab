"""Logs of lm-evaluation-harness with one response a row: an answer, or a text's likelihood."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from losscli.core import arrays, kinds
from losscli.core.errors import Fault, Place
from losscli.core.inputs import Floats, Inputs
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.losses.measure import Measure
from losscli.tables.block import Block, Field, Form
from losscli.tables.checks import Cells
from losscli.tables.head import Column, Head
from losscli.tables.selection import named, select_one
from losscli.tables.values import literal_of, number_of
from losscli.tasks.base import PlainRows, Positions, Samples, Task
from losscli.tasks.harness import logs
from losscli.tasks.matching import Finder, Query
from losscli.tasks.same_texts import require_same_texts

_ANOTHER_TEXT = "(another text)"
_WITH_BYTES = ("bits_per_byte", "byte_perplexity")  # each holds a log-probability and a size


@record
class Answers(logs.LoggedTask):
    """A generated answer, or a flag that says whether greedy decoding gives the target."""

    _: KW_ONLY
    targets: Field
    are_flags: bool

    @property
    def read_as(self) -> str:
        return "whether greedy decoding gives the target" if self.are_flags else "answers"

    def settled(self, measure: Measure, notes: list[Note]) -> Loss:
        if self.are_flags and not measure.has_rows:
            problem = f"{measure.label} needs each row's answer, and the log has only a flag."
            raise Fault.BAD_LOSS(problem, "Use accuracy or perplexity.")
        return measure.loss

    def prediction_of(self, inputs: Inputs, row: int) -> str:
        return inputs.names[int(inputs.predictions[row])]

    def read(self, block: Block) -> PlainRows:
        cells, labels = block[self.predictions].to_pylist(), block[self.targets].to_pylist()
        answers, targets = [], []
        for row, (cell, label) in enumerate(zip(cells, labels, strict=True)):
            answer = self._answer(_only_response(cell), label)
            if answer is None:
                wanted = "one [log-probability, flag]" if self.are_flags else "a list of one answer"
                raise logs.not_a_response(cell, wanted, block.place(self.predictions, row))
            answers.append(answer)
            targets.append(answer if answer in logs.accepted(label) else label)
        codes, distinct = arrays.encode(arrays.from_strings([*answers, *targets]))
        predicted, true = np.split(codes.astype(np.intp), 2)
        self.log.require_same_grades(block, predicted == true)
        names = tuple(distinct.to_pylist())
        inputs = Inputs(predicted, true, names, keys=names)
        return PlainRows(self, block, inputs, seen=self.log.filters_in(block))

    def _answer(self, response: Any, target: str) -> str | None:
        if not self.are_flags:
            return str(response).strip() if isinstance(response, str | int | float) else None
        if logs.log_probability_of(response) is None:
            return None
        return target if number_of(response[1]) else _ANOTHER_TEXT


@record
class Likelihoods(logs.LoggedTask):
    """The log-probability of each row's whole target, which counts as one token."""

    _: KW_ONLY
    text: Field

    @property
    def fields(self) -> list[Field]:
        return [*super().fields, self.text]

    @property
    def read_as(self) -> str:
        return "the log-probability of each target"

    def options_used(self, measure: Measure) -> set[str]:
        return {"from_"}

    def settled(self, measure: Measure, notes: list[Note]) -> Loss:
        measure.loss.of_tokens(np.empty(0))  # refuses a loss that needs the other texts too
        return measure.loss

    def prediction_of(self, inputs: Inputs, row: int) -> None:
        return None

    def log_probabilities(self, block: Block) -> Floats:
        """Return each row's number."""
        numbers = []
        for row, cell in enumerate(block[self.predictions].to_pylist()):
            number = _likelihood_of(_only_response(cell))
            if number is None:
                place = block.place(self.predictions, row)
                raise logs.not_a_response(cell, "one log-probability", place)
            numbers.append(number)
        return np.array(numbers)

    def read(self, block: Block) -> Samples:
        own = self.log_probabilities(block)
        # As two classes, which are padded in that the other texts are not told apart.
        scores = np.column_stack([own, np.log(-np.expm1(own))])
        names = ("the target", _ANOTHER_TEXT)
        inputs = Inputs(scores, np.zeros(block.rows, np.intp), names, logits=True, is_padded=True)
        return _LikelyRows(self, block, inputs, seen=self.log.filters_in(block))


@record
class _LikelyRows(PlainRows):
    task: Likelihoods

    def require_like(self, first: Samples, measure: Measure) -> None:
        _require_same_targets(self, first)


@record
class Documents(Likelihoods):
    """Likelihoods that are divided by the bytes of their texts."""

    has_positions = True

    _: KW_ONLY
    sizes: Field  # the text's bytes, or the harness's own pair of a likelihood and a size

    @property
    def fields(self) -> list[Field]:
        return [*super().fields, self.sizes]

    def options_used(self, measure: Measure) -> set[str]:
        return {"from_", "text"}

    def read(self, block: Block) -> Samples:
        sizes, index = np.ones(block.rows, np.intp), np.arange(block.rows)
        return _DocumentRows(self, block, sizes, index, seen=self.log.filters_in(block))


@record
class _DocumentRows(Positions):
    task: Documents

    def chunks(self) -> Iterator[tuple[slice, Inputs]]:
        values = self.task.log_probabilities(self.block)
        yield slice(0, None), Inputs(values, values, (), logits=True)

    def losses(self, loss: Loss, inputs: Inputs) -> Floats:
        return loss.of_tokens(inputs.predictions)

    def text_bytes(self) -> Floats:
        cells = Cells.of(self.block, self.task.sizes)
        sizes = cells._replace(values=cells.values[:, -1:])
        sizes.refuse(~(sizes.values > 0), "the text is empty, though it has a likelihood.")
        return sizes.values[:, 0]

    def require_like(self, first: Samples, measure: Measure) -> None:
        _require_same_targets(self, first)

    def truth(self) -> Floats:
        return self.text_bytes()

    def names_in(self, row: int) -> Sequence[str]:
        return [arrays.text_at(self.block[self.task.text], row)]


def _require_same_targets(own: Samples, first: Samples) -> None:
    if isinstance(own.task, Likelihoods) and isinstance(first.task, Likelihoods):
        require_same_texts(own.block, own.task.text, first.task.text)


def _only_response(cell: str) -> Any:
    responses = literal_of(cell)
    return responses[0] if isinstance(responses, list) and len(responses) == 1 else None


def _likelihood_of(response: Any) -> float | None:
    """Return the log-probability in a response. That of a rolling task has no flag."""
    return logs.log_probability_of(response if isinstance(response, list) else [response, 0])


def _is_rolling(responses: Column, head: Head) -> bool:
    """Tell documents' log-probabilities from generated answers that are negative numbers."""
    arguments = [cell for c in named(head.columns, "arguments") for cell in c.present[:1]]
    if arguments:
        return [len(request) for request in logs.requests_of(arguments[0])] == [1]
    every = [_only_response(cell) for cell in responses.present]
    return all("." in str(each) and _likelihood_of(each) is not None for each in every)


def _sizes(query: Query, targets: Column) -> Field:
    """Return the texts' sizes. The harness's own come first, as a task may count a rawer text."""
    head = query.evidence.predictions.head
    pairs = [c for name in _WITH_BYTES for c in named(head.columns, name) if c.parts == ("", "")]
    if query.options.text:
        targets = select_one([head, query.evidence.targets.head], query.options.text, "--text")
    elif pairs:
        return Field.numbers(pairs[0])
    return Field((targets,), numeric=True, form=Form.BYTES)


def match(query: Query) -> Task | None:
    """Match the column `filtered_resps`, if it holds one response a row."""
    found = logs.responses_of(query)
    if found is None or len(found[1]) != 1:
        return None
    head, loss = query.evidence.predictions.head, query.measure.loss
    responses, targets, roles, log = logs.logged(query, found[0])
    has_flags = logs.log_probability_of(found[1][0]) is not None
    is_rolling = not has_flags and _is_rolling(responses, head)
    if is_rolling and not loss.is_per_byte:
        raise Fault.BAD_LOSS(
            "each row has the log-probability of a whole document, and not of its tokens.",
            "Use --loss bits-per-byte.",
            Place(head.file, column=responses.title),
        )
    shared: dict[str, Any] = {"predictions": Field.text(responses), "roles": roles, "log": log}
    if query.kind == kinds.LABELS:
        return Answers(targets=Field.text(targets), are_flags=has_flags, **shared)
    if not (has_flags or is_rolling):
        raise Fault.BAD_LOSS(
            f"{query.measure.label} needs log-probabilities, and these are generated answers.",
            f"Use --loss accuracy. {log.instead}",
            Place(head.file, column=responses.title),
        )
    targets = next(iter(named(head.columns, targets.name)), targets)  # each model's own
    if loss.is_per_byte:
        return Documents(
            targets=None, text=Field.text(targets), sizes=_sizes(query, targets), **shared
        )
    return Likelihoods(targets=None, text=Field.text(targets), **shared)


def _default_loss(query: Query) -> str | None:
    found = logs.responses_of(query)
    if found is None or len(found[1]) != 1:
        return None
    is_likelihood = logs.log_probability_of(found[1][0]) is not None
    if is_likelihood or _is_rolling(found[0], query.evidence.predictions.head):
        return "cross-entropy"
    return "zero-one"


FINDER = Finder(match, default_loss=_default_loss)
