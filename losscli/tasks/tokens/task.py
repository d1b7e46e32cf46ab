"""Token log-probabilities, which need no targets: each is that of the token that came."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY
from functools import partial

import numpy as np

from losscli.core import arrays, kinds
from losscli.core.errors import Fault, InputError, Place
from losscli.core.inputs import Floats, Inputs, Mask
from losscli.core.names import TARGETS
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.losses.measure import Measure
from losscli.roles.assignment import Role, Roles
from losscli.roles.score_sets import SUM_TOLERANCE
from losscli.roles.words import name_of
from losscli.tables.block import Block, Field, Form
from losscli.tables.checks import Cells
from losscli.tables.head import ArrayCell, Column
from losscli.tables.responses import completion_of
from losscli.tables.selection import named, no_such_column, undecided, with_usual_name
from losscli.tables.tokens import is_mask
from losscli.tables.values import literal_of, number_of, tags_of, vector_of
from losscli.tasks.base import Positions, Samples, Task, missing_at
from losscli.tasks.matching import Finder, Query, task_for
from losscli.tasks.same_texts import require_same_texts
from losscli.tasks.tokens.masks import TokenMask, masks_beside, unmasked
from losscli.tasks.tokens.padding import Lists, Zeros, padding_at

_FIRST_CELLS = 20  # a few responses may be tool calls or failures
_LOG_PROBABILITIES = re.compile(r"log[-_ ]?p(rob|s?$)", re.IGNORECASE)
_PADDING = -100
_UNKNOWN = -9999  # what OpenAI's API returns for a token that is not among the likeliest


@record
class Tokens(Task):
    """A list of log-probabilities in each row. A null in first place is a token without context."""

    has_positions = True

    _: KW_ONLY
    text: Field | None  # its bytes, where a loss counts them
    tokens: Field | None  # where they are to be shown
    wording: Field | None  # the text or else the tokens, where models are compared
    masks: tuple[TokenMask, ...]
    has_true_zeros: bool  # as an API's response has, or as --from says
    companions: tuple[Column, ...]  # which may differ between models

    @property
    def fields(self) -> list[Field]:
        texts = filter(None, [self.text, self.tokens, self.wording])
        return [self.predictions, *texts, *(mask.field for mask in self.masks)]

    @property
    def spoken_for(self) -> list[Column]:
        lists = (c for c in self.companions if c.parts or c.name == "tokens")
        return [*self.predictions.columns, *lists]

    @property
    def incidental(self) -> list[Column]:
        return list(self.companions)

    @property
    def read_as(self) -> str:
        return "token log-probabilities"

    @property
    def wording_is_tokens(self) -> bool:
        """Whether only an API's response shows the text."""
        return self.wording is not None and self.wording.columns == self.predictions.columns

    def options_used(self, measure: Measure) -> set[str]:
        return {"from_", "mask", "text"} if self.text else {"from_", "mask"}

    def settled(self, measure: Measure, notes: list[Note]) -> Loss:
        measure.loss.of_tokens(np.empty(0))  # refuses a loss that needs the other classes too
        return measure.loss

    def gaps(
        self, block: Block, is_gap: Callable[[str], bool], drops: bool
    ) -> Iterator[tuple[Field, Mask]]:
        is_missing = Lists.of(block[self.predictions]).lengths == 0
        if drops:
            positions = self._positions(block)
            gaps = np.flatnonzero(np.isnan(positions.log_probabilities))
            is_missing[positions.ends.searchsorted(gaps, "right")] = True
        yield self.predictions, is_missing[:, None]
        if self.text:
            yield self.text, np.isnan(block[self.text])

    def empty_rows(self, block: Block) -> Mask:
        has_entries = Lists.of(block[self.predictions]).lengths > 0
        return np.asarray((self._positions(block).sizes == 0) & has_entries)

    def read(self, block: Block) -> "_TokenPositions":
        return self._positions(block, looks_for_zeros=not self.has_true_zeros)

    def audit(self, seen: Zeros | None, losses: Sequence[Loss]) -> Iterator[Note]:
        if seen:
            seen.refuse()
        return iter(())

    def _positions(self, block: Block, looks_for_zeros: bool = False) -> "_TokenPositions":
        """Return the entries that are scored: not masked, and not a null in first place."""
        lists, locate = Lists.of(block[self.predictions]), partial(block.place, self.predictions)
        is_kept, is_masked, firsts = unmasked(self.masks, lists, block, locate)
        sizes = lists.totals(is_kept) if self.masks else lists.lengths
        zeros = Zeros.of(lists, is_kept, is_masked, locate) if looks_for_zeros else None
        lacks_first = np.isnan(lists.entry(firsts))
        lacks_first[lacks_first] = is_kept[(lists.starts + firsts)[lacks_first]]
        is_kept[(lists.starts + firsts)[lacks_first]] = False
        index = np.flatnonzero(is_kept)
        scored = lists.values if len(index) == len(is_kept) else lists.values[index]
        return _TokenPositions(self, block, sizes - lacks_first, index, scored, seen=zeros)


@record
class _TokenPositions(Positions):
    task: Tokens
    log_probabilities: Floats  # of the tokens that are scored

    def chunks(self) -> Iterator[tuple[slice, Inputs]]:
        values = self.log_probabilities
        if not (values.max() <= 0 and values.min() > _PADDING):
            self._refuse_stand_ins()
        yield slice(0, None), Inputs(values, values, (), logits=True)

    def losses(self, loss: Loss, inputs: Inputs) -> Floats:
        return loss.of_tokens(inputs.predictions)

    def text_bytes(self) -> Floats:
        assert self.task.text is not None
        sizes = Cells.of(self.block, self.task.text)
        sizes.refuse(sizes.values == 0, "the text is empty, though it has tokens.")
        return sizes.values[:, 0]

    def require_like(self, first: Samples, measure: Measure) -> None:
        assert isinstance(first, _TokenPositions)
        if self.task.text and measure.loss.is_per_byte:
            Cells.of(self.block, self.task.text).refuse(
                (self.text_bytes() != first.text_bytes())[:, None],
                "this text has {} bytes, unlike the first model's.",
                "Score the models on the same texts.",
            )
        elif (self.sizes != first.sizes).any():
            row = arrays.first(self.sizes != first.sizes)
            raise Fault.WRONG_SHAPE(
                f"this row has {self.sizes[row]:,} tokens, but {first.sizes[row]:,} under the "
                f"first model. The tokenizers differ, so their {measure.label} cannot be compared.",
                "Use --loss bits-per-byte.",
                self.block.place(self.task.predictions, row),
            )
        own, other = self.task.wording, first.task.wording
        if own is None or other is None:
            return
        are_tokens = [each.wording_is_tokens for each in (self.task, first.task)]
        if not any(are_tokens):
            require_same_texts(self.block, own, other)
        elif all(are_tokens) and not measure.loss.is_per_byte:
            require_same_texts(self.block, own, other, _spelled_out)

    def truth(self) -> Floats:
        """Return the texts' lengths: in bytes where those count, as any tokenizer will then do."""
        return self.text_bytes() if self.task.text else self.sizes.astype(float)

    def names_in(self, row: int) -> Sequence[str]:
        lists = Lists.of(self.block[self.task.predictions])
        length = int(lists.lengths[row])
        cell = arrays.text_at(self.block[self.task.tokens], row) if self.task.tokens else ""
        completion = completion_of(cell)
        found = completion.tokens if completion else literal_of(cell)
        if not isinstance(found, list) or len(found) != length:
            found = tags_of(cell) or []
        names = found if len(found) == length else range(1, length + 1)
        return [str(names[i]) for i in self.index[self.of_row(row)] - lists.starts[row]]

    def _refuse_stand_ins(self) -> None:
        """Refuse the first value that is no real log-probability, if any is."""
        values = self.log_probabilities
        is_bad = ~(values <= 0) | np.isin(values, (_PADDING, _UNKNOWN))
        if not is_bad.any():
            return
        position = arrays.first(is_bad)
        place, value = self.place(self.task.predictions, position), values[position]
        if np.isnan(value):
            raise missing_at(place)
        if value == _PADDING:
            raise padding_at(place)
        if value > 0:
            problem = f"{value:.15g} is above 0, so it is no log-probability."
            raise Fault.OUT_OF_RANGE(problem, "If these are losses, save their negatives.", place)
        problem = f"{_UNKNOWN} is an API's stand-in for an unknown log-probability."
        raise Fault.OUT_OF_RANGE(problem, "Save the true value, or null for a missing one.", place)


def _spelled_out(response: str) -> str:
    """Return the text of a response's tokens, less a first one that has no context."""
    completion = completion_of(response)
    if completion is None:
        return ""
    pairs = zip(completion.tokens, completion.log_probabilities, strict=False)
    return "".join(str(token or "") for token, value in pairs if value is not None)


def match(query: Query) -> Task | None:
    """Match a column of log-probabilities, unless the file also has a classifier's scores."""
    column = _column(query) if query.has_targets else None
    if column is None:
        return None
    tokens = _tokens_in(column, query)
    if with_usual_name(query.evidence.targets.columns, TARGETS) and not query.options.from_:
        with suppress(InputError):
            other = task_for(query, without=FINDER)
            return tokens if _takes_for_classes(other, column) else other
    return tokens


def _takes_for_classes(other: Task, column: Column) -> bool:
    """Tell whether another reading mistakes a text's tokens for the classes of its label."""
    has_one_label = other.targets is not None and len(other.targets.names) == 1
    return has_one_label and column in other.predictions.columns and _cannot_be_classes(column)


def _column(query: Query) -> Column | None:
    """Return the column of log-probabilities, if --from or its name or layout shows one."""
    own, options = query.evidence.predictions, query.options
    is_said, columns = options.from_ == "token-logprobs", own.chosen or own.head.data
    if not is_said and (options.from_ or options.target or query.kind != kinds.PROBABILITIES):
        return None
    found = named(columns, "token_logprobs") or list(filter(_holds_completions, columns))
    if not (found or is_said):
        found = _unnamed_tokens(query)
    if is_said and not found:
        found = list(own.chosen) or [c for c in columns if c.parts and not is_mask(c)]
    if len(found) > 1 or (is_said and not found):
        raise undecided(own.head, "log-probabilities", own.option, found)
    return found[0] if found else None


def _unnamed_tokens(query: Query) -> list[Column]:
    """Return lists such as `logprobs`, or that of --pred, where they cannot be of classes.

    They then need no --from, which would also take their zeros for true.
    """
    evidence, own = query.evidence, query.evidence.predictions
    has_target = any(name_of(c.name).hints_at_target for c in own.columns if not is_mask(c))
    if has_target or not evidence.is_one_file or len(own.chosen) > 1:
        return []
    columns = own.chosen or [c for c in own.columns if _LOG_PROBABILITIES.search(c.name)]
    return [column for column in columns if column.parts and _cannot_be_classes(column)]


def _cannot_be_classes(column: Column) -> bool:
    """Tell whether no entry is above 0, and some list's probabilities add up to well over 1."""
    if name_of(column.name).says_logit or any(column.parts or ()):
        return False
    cells = column.present[:_FIRST_CELLS]
    lists = [cell.values if isinstance(cell, ArrayCell) else vector_of(cell) for cell in cells]
    rows = [np.array(list(map(number_of, each)), float) for each in lists if each is not None]
    if any((row > 0).any() for row in rows):
        return False
    return any(np.nansum(np.exp(row)) > 1 + SUM_TOLERANCE for row in rows)


def _tokens_in(column: Column, query: Query) -> Tokens:
    own, options, head = query.evidence.predictions, query.options, query.evidence.predictions.head
    if options.ignore_label:
        raise Fault.BAD_OPTION("token log-probabilities have no labels for --ignore-label.")
    counts_bytes = any(each.loss.is_per_byte for each in (query.measure, *query.run_measures))
    texts = _texts(query, counts_bytes)
    responses = [column] if _holds_completions(column) else []
    if counts_bytes and responses:
        _require_one_text(column)
    tokens = responses or named(head.columns, "tokens")
    wording = texts or responses
    companions = (
        other
        for other in head.data
        if other not in texts
        and (other in tokens or other.is_numeric or not other.is_mostly_distinct)
    )
    why = "an option names it" if own.chosen else "it has a usual name or layout"
    return Tokens(
        predictions=Field((column,), numeric=True, form=Form.LOG_PROBABILITIES),
        targets=None,
        roles=Roles(Role(why, own.option, is_settled=bool(column.present))),
        text=Field((texts[0],), numeric=True, form=Form.BYTES) if counts_bytes else None,
        tokens=Field.text(tokens[0]) if tokens and options.shows_positions else None,
        wording=Field.text(wording[0]) if wording and options.compares_models else None,
        masks=masks_beside(column, query),
        has_true_zeros=bool(options.from_) or bool(responses),
        companions=tuple(companions),
    )


def _texts(query: Query, is_needed: bool) -> list[Column]:
    """Return the column with the text that the tokens spell, if either file has one."""
    heads = query.evidence.predictions.head, query.evidence.targets.head
    name = query.options.text or "text"
    texts = named(heads[0].columns, name) or named(heads[1].columns, name)
    # In a response of the Responses API, `text` holds the request's settings.
    texts = [c for c in texts if not any(cell.startswith('{"format"') for cell in c.present[:1])]
    if texts or not is_needed:
        return texts
    if query.options.text:
        raise no_such_column(heads, name, "--text")
    problem = "bits-per-byte needs the text that the tokens spell, and no column is called text."
    raise Fault.NO_COLUMN(problem, "Name it with --text COLUMN.", Place(heads[0].file))


def _require_one_text(responses: Column) -> None:
    """Refuse to divide the tokens of several choices by the bytes of one text."""
    if any(each and each.texts > 1 for each in map(completion_of, responses.present)):
        raise Fault.BAD_LOSS(
            "bits-per-byte needs one text a row, but a response has several choices.",
            "Save a row for each choice, or use cross-entropy.",
            Place(responses.file, column=responses.title),
        )


def _holds_completions(column: Column) -> bool:
    if column.name == "top_logprobs":  # the rivals of one token, in the same form as a text's
        return False
    found = (completion_of(cell) for cell in column.present[:_FIRST_CELLS] if "logprob" in cell)
    return any(each and each.log_probabilities for each in found)


FINDER = Finder(match, default_loss=lambda query: "cross-entropy" if _column(query) else None)
