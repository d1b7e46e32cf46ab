"""Point predictions of numbers: one output a row, or several."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from losscli.core.errors import Fault, Place
from losscli.core.hashing import mixed
from losscli.core.inputs import Floats, Inputs, Integers
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.roles.assignment import Assignment, assign
from losscli.roles.evidence import FEW_ROWS
from losscli.roles.outputs import pair_outputs
from losscli.roles.predictions import PredictionSearch, Shapes
from losscli.tables.block import Block, Field
from losscli.tables.checks import finite_numbers
from losscli.tables.head import Column, Head
from losscli.tables.selection import choosing
from losscli.tasks import point_forecasts
from losscli.tasks.base import PlainRows, Task
from losscli.tasks.forecasts import Forecast
from losscli.tasks.matching import Finder, Query


@dataclass
class _Seen:
    """How each of several outputs compares with its target."""

    rows: int
    differences: Integers  # the rows where it is not its target
    balances: Integers  # 0 where it has its target's values, in any order


@record
class Points(Task):
    """A number for each target."""

    _: KW_ONLY
    targets: Field
    has_other_numbers: bool  # in the predictions' file
    may_hold_keys: bool  # among its columns, such as an id or a time

    def read(self, block: Block) -> PlainRows:
        predictions = finite_numbers(block, self.predictions)
        targets = finite_numbers(block, self.targets)
        seen = None
        if len(self.names) > 1:
            targets = targets[:, self.order.positions]
            if self.may_hold_keys:
                balances = _fingerprints(predictions) - _fingerprints(targets)
                seen = _Seen(block.rows, (predictions != targets).sum(axis=0), balances)
        return PlainRows(self, block, Inputs(predictions, targets, self.names), seen=seen)

    def audit(self, seen: Any, losses: Sequence[Loss]) -> Iterator[Note]:
        """Refuse an output that holds the same values in both files, in whatever order."""
        columns = self.predictions.columns
        if seen is None or len(columns) != len(self.names):
            return iter(())
        is_output = (seen.differences > 0) & ((seen.balances != 0) | (seen.rows <= 2))
        outputs = list(compress(columns, is_output))
        may_be_perfect = not (outputs or self.has_other_numbers)
        if len(outputs) == len(columns) or may_be_perfect:
            return iter(())
        same = next(column for column in columns if column not in outputs)
        are_keys = not is_output[: len(columns) - len(outputs)].any()  # as those come first
        raise Fault.UNCLEAR_COLUMN(
            f"column {same.title} holds the same values in both files, unlike an output.",
            "Name the outputs with --pred COLUMNS, and any id with --id COLUMN.",
            Place(same.file),
            [choosing("--pred", outputs)] if outputs and are_keys else [],
        )


def _fingerprints(matrix: Floats) -> Integers:
    """Return a number for each column that depends on its values, but not on their order."""
    sums: Integers = mixed(mixed((matrix + 0.0).view(np.uint64).byteswap())).sum(axis=0)
    return sums


def match(query: Query) -> Points:
    """Find a column of numbers for each target. Of a forecast, that is its point or median."""
    forecasts = point_forecasts.among(query.evidence)
    evidence = point_forecasts.without_spreads(query, forecasts)
    found = assign(evidence, partial(_shapes, query, forecasts), query.notes)
    query.notes.extend(point_forecasts.notes_on(found, forecasts))
    return points_of(found, query.notes)


def numbers_in_columns(query: Query) -> Assignment:
    """Give the roles for a loss on numbers, whatever forecasts the columns may make up."""
    return assign(query.evidence, partial(_shapes, query, ()), query.notes)


def points_of(found: Assignment, notes: list[Note]) -> Points:
    """Pair the columns that were found, each output with its target."""
    own, predicted, true = found.evidence.predictions, found.predictions, found.targets
    order = pair_outputs(found, notes)
    if not own.chosen:
        _refuse_disguised_outputs(
            own.head, predicted.columns, true.owners[order.positions[0]], true
        )
    names = tuple(
        true.names[target] or name or str(position)
        for position, (target, name) in enumerate(
            zip(order.positions, predicted.names, strict=True)
        )
    )
    has_others = bool(own.without(predicted.columns).numeric)
    may_hold_keys = not (found.roles.prediction.is_stated or _is_typed_matrix(own.head))
    return Points.of(
        found, names=names, order=order, has_other_numbers=has_others, may_hold_keys=may_hold_keys
    )


def _is_typed_matrix(head: Head) -> bool:
    """Tell a few bare rows in memory, whose columns may be equal by chance, from numbered rows."""
    is_bare = head.is_in_memory and not any(column.name for column in head.columns)
    is_numbered = head.rows > 1 and head.columns[0].counts_rows
    return is_bare and head.rows < FEW_ROWS and not is_numbered


def _shapes(query: Query, forecasts: Sequence[Forecast], search: PredictionSearch) -> Shapes:
    """Any column of numbers can serve one target, and a vector as many as it has entries."""
    width = len(Field.numbers(*search.evidence.targets.chosen).names)
    singles = [column for column in search.free if column.parts and len(column.parts) == width]
    if not search.evidence.target:
        return Shapes(singles, singles)
    singles += [column for column in search.free if column.is_numeric and not column.parts]
    functional = query.measure.loss.functional
    claims = list(point_forecasts.claims(search, singles, forecasts, functional))
    return Shapes(singles, singles, claims)


def _refuse_disguised_outputs(
    head: Head, predictions: Sequence[Column], first_target: Column, targets: Field
) -> None:
    """Refuse inferred outputs that are more likely a row number, or the halves of 1,5."""
    first = predictions[0]
    if len(predictions) < 2 or first.has_fractions or first_target.has_fractions:
        return
    is_distinct = len(set(first.cells)) == len(first.cells) > 2
    if is_distinct and any(column.has_fractions for column in predictions):
        raise Fault.UNCLEAR_COLUMN(
            f"column {first.title} could be an id, or one of several outputs.",
            "Name the id with --id COLUMN, or all the outputs with --pred COLUMNS.",
            Place(first.file),
        )
    columns = [*predictions, *targets.owners]
    is_bare = head.format == "CSV" and not any(c.name or c.has_fractions for c in columns)
    if is_bare and len(columns) == 4 and all(map(str.isdigit, predictions[1].cells)):
        raise Fault.UNCLEAR_COLUMN(
            "rows such as 1,5 could be two outputs, or one number with a decimal comma.",
            "Say which, with --decimal MARK or with --pred COLUMNS.",
            Place(first.file),
        )


FINDER = Finder(match)
