"""Token log-probabilities, which need no targets: each is that of the token that came."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, InputError, Place
from losscli.core.inputs import Floats, Inputs, Integers, Kind, Mask
from losscli.roles.evidence import Evidence
from losscli.tables.block import Block, Field, Form
from losscli.tables.head import Column
from losscli.tables.selection import named, select_one, undecided
from losscli.tables.tokens import completion_of
from losscli.tables.values import literal_of, tags_of
from losscli.tasks.positions import Positional, Positions, missing

_PADDING = -100
_UNKNOWN = -9999  # what OpenAI's API returns for a token that is not among the likeliest


@dataclass(frozen=True)
class Tokens(Positional):
    text: Field | None  # its bytes, where a loss counts them
    tokens: Field | None  # where they are to be shown
    companions: tuple[Column, ...]  # which differ between models

    @property
    def fields(self) -> list[Field]:
        return [self.predictions, *filter(None, [self.text, self.tokens])]

    @property
    def spoken_for(self) -> list[Column]:
        return [*self.predictions.columns, *self.companions]

    @property
    def read_as(self) -> str:
        return "token log-probabilities"

    def incomplete(self, block: Block) -> Mask:
        positions = self.positions(block)
        gaps = np.flatnonzero(np.isnan(self._values(block)[positions.index]))
        rows = arrays.to_numpy(block[self.predictions].is_null()).copy()
        rows[positions.ends.searchsorted(gaps, "right")] = True
        return rows | np.isnan(block[self.text][:, 0]) if self.text else rows

    def positions(self, block: Block) -> Positions:
        """A null in first place is the token that had no context."""
        lengths, values = self._lengths(block), self._values(block)
        starts, is_scored = lengths.cumsum() - lengths, np.ones(len(values), bool)
        lacks_first = lengths > 0
        lacks_first[lacks_first] = np.isnan(values[starts[lacks_first]])
        is_scored[starts[lacks_first]] = False
        return Positions(self, block, lengths - lacks_first, np.flatnonzero(is_scored))

    def counts(self, block: Block) -> Integers:
        return self.positions(block).counts

    def require_cells(self, block: Block) -> None:
        if (cells := block[self.predictions]).null_count:
            row = arrays.first(arrays.to_numpy(cells.is_null()))
            raise missing(block.place(self.predictions, row))

    def chunks(self, positions: Positions) -> Iterator[tuple[slice, Inputs]]:
        values = self._values(positions.block)
        values = values if len(values) == len(positions.index) else values[positions.index]
        if not (values.max() <= 0 and values.min() > _PADDING):
            self._refuse(positions, values)
        yield slice(None), Inputs(values, values, ())

    def truth(self, positions: Positions) -> Floats:
        """The texts' lengths: in bytes where those count, as any tokenizer will then do."""
        return np.asarray(
            positions.block[self.text][:, 0] if self.text else positions.counts, float
        )

    def named(self, positions: Positions, row: int) -> Sequence[str]:
        count, length = int(positions.counts[row]), int(self._lengths(positions.block)[row])
        cell = arrays.text_at(positions.block[self.tokens], row) if self.tokens else ""
        found = completion.tokens if (completion := completion_of(cell)) else literal_of(cell)
        if not isinstance(found, list) or len(found) != length:
            found = tags_of(cell) or []
        names = found if len(found) == length else range(1, length + 1)
        return list(map(str, names))[length - count :]

    def _lengths(self, block: Block) -> Integers:
        lengths = pc.list_value_length(block[self.predictions]).cast("float64")
        return np.nan_to_num(arrays.filled(lengths)).astype(np.intp)

    def _values(self, block: Block) -> Floats:
        return arrays.filled(block[self.predictions].flatten())

    def _refuse(self, positions: Positions, values: Floats) -> None:
        for position in np.flatnonzero(~(values <= 0) | np.isin(values, (_PADDING, _UNKNOWN)))[
            :1
        ].tolist():
            place, value = positions.place(self.predictions, position), values[position]
            if np.isnan(value):
                raise missing(place)
            if value > 0:
                hint = "If these are losses, save their negatives."
                raise Fault.OUT_OF_RANGE(
                    f"{value:.15g} is above 0, so it is no log-probability.", hint, place
                )
            if value == _PADDING:
                raise _padded(place)
            problem = f"{_UNKNOWN} is an API's stand-in for an unknown log-probability."
            raise Fault.OUT_OF_RANGE(
                problem, "Save the true value, or null for a missing one.", place
            )


def _padded(place: Place) -> InputError:
    problem = "the log-probabilities seem to be padded to one length."
    return Fault.OUT_OF_RANGE(problem, "Save a list for each row, without its padding.", place)


def token_reading(evidence: Evidence) -> Tokens | None:
    own, options = evidence.predictions, evidence.options
    is_said, columns = options.from_ == "token-logprobs", own.chosen or own.head.data
    if not is_said and (options.from_ or options.target or evidence.kind is not Kind.PROBABILITIES):
        return None
    found = named(columns, "token_logprobs") or list(filter(_holds_completions, columns))
    if is_said and not found:
        found = list(own.chosen) or [column for column in columns if column.parts]
    if len(found) != 1:
        if is_said or found:
            raise undecided(own.head, "log-probabilities", own.option, found)
        return None
    [column], head = found, own.head
    masks = [c.numbers for c in named(head.columns, "attention_mask") if c.parts]
    is_matrix = column.parts and head.rows > 1 and not np.isnan(column.numbers[:, -1]).any()
    ends_in_zeros = (
        is_matrix and len(column.parts or ()) > 2 and not column.numbers[:, -2:].any(axis=1).all()
    )
    if ends_in_zeros or (is_matrix and any((mask == 0).any() for mask in masks)):
        raise _padded(Place(head.file, column=column.title))
    if options.ignore_label:
        raise Fault.BAD_OPTION("token log-probabilities have no labels for --ignore-label.")
    texts = named(head.columns, options.text or "text") or named(
        evidence.targets.head.columns, options.text or "text"
    )
    if options.counts_bytes and not texts:
        if options.text:
            select_one([head, evidence.targets.head], options.text, "--text")
        problem = (
            "bits-per-byte needs the text that the tokens spell, and no column is called text."
        )
        raise Fault.NO_COLUMN(problem, "Name it with --text COLUMN.", Place(head.file))
    tokens = [column] if _holds_completions(column) else named(head.columns, "tokens")
    return Tokens(
        Field((column,), numeric=True, form=Form.LOG_PROBABILITIES),
        None,
        (),
        Field((texts[0],), numeric=True, form=Form.BYTES) if options.counts_bytes else None,
        Field.text(tokens[0]) if tokens and options.shows_positions else None,
        tuple(
            c
            for c in head.data
            if c not in texts and (c in tokens or not c.is_mostly_distinct or c.is_numeric)
        ),
        reasons=("an option names it" if own.chosen else "it has a usual name or layout", ""),
        is_settled=bool(column.present),
    )


def _holds_completions(column: Column) -> bool:
    return any("logprob" in cell and completion_of(cell) for cell in column.present[:3])
