"""The rows of ranked lists: a score for each, and how relevant it is."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY

import numpy as np

from losscli.core import arrays, kinds
from losscli.core.errors import Fault, Place
from losscli.core.inputs import Inputs, Mask
from losscli.core.names import PREDICTIONS, SCORES, TARGETS
from losscli.core.records import record
from losscli.roles.assignment import Role, Roles
from losscli.roles.evidence import Candidates
from losscli.roles.words import name_of
from losscli.tables.block import Block, Field
from losscli.tables.checks import finite_numbers
from losscli.tables.head import Column
from losscli.tables.selection import choosing, undecided, with_usual_name
from losscli.tasks.base import PlainRows, Task
from losscli.tasks.matching import Finder, Query

_JUDGEMENTS = frozenset({"is_relevant", "rel", "relevance", "relevant"})
_SCORES = SCORES | PREDICTIONS | {"similarity"}
_LOWER_COMES_FIRST = frozenset({"distance", "position", "rank"})


@record
class Relevance(Task):
    """A higher score ranks a row earlier, and a relevance above 0 makes it relevant."""

    has_distinct_rows = True

    _: KW_ONLY
    targets: Field
    ranks: tuple[Column, ...]  # which differ between models
    fills: bool  # the scores that are missing

    @property
    def spoken_for(self) -> list[Column]:
        return [*super().spoken_for, *self.ranks]

    @property
    def read_as(self) -> str:
        return "scores to rank by"

    @property
    def targets_as(self) -> str:
        return "relevance"

    def gaps(
        self, block: Block, is_gap: Callable[[str], bool], drops: bool
    ) -> Iterator[tuple[Field, Mask]]:
        """Refuse a relevant row without a score, as the list would seem complete without it."""
        is_unranked = np.isnan(block[self.predictions]) & (block[self.targets] > 0)
        if is_unranked.any() and not self.fills:
            raise Fault.MISSING_VALUE(
                "a relevant row has no score, and leaving it out would flatter the model.",
                "Rank such rows last with --fill-missing VALUE, below all the other scores.",
                block.place(self.predictions, arrays.first(is_unranked[:, 0])),
            )
        return super().gaps(block, is_gap, drops)

    def read(self, block: Block) -> PlainRows:
        scores, judgements = (finite_numbers(block, x) for x in (self.predictions, self.targets))
        return PlainRows(self, block, Inputs(scores, judgements, ("",)))


def match(query: Query) -> Relevance | None:
    """Find the scores and the judgements, by an option or by their names."""
    if query.kind != kinds.RELEVANCE:
        return None
    own, targets = query.evidence.predictions, query.evidence.targets
    usual = with_usual_name(targets.without(own.chosen).columns, _JUDGEMENTS | TARGETS)
    true = _one_of(targets, usual, "relevance")
    own = own.without([true])
    worded = [
        c for c in own.numeric if name_of(c.name).says_score or name_of(c.name).says_prediction
    ]
    scores = _one_of(own, worded or with_usual_name(own.columns, _SCORES), "score")
    if scores is true:
        raise Fault.BAD_OPTION("--pred and --target name the same column.", "", Place(true.file))
    if _puts_lower_first(scores):
        raise Fault.UNCLEAR_SCALE(
            f"a higher score ranks a row earlier, which a higher {scores.title} would not.",
            "Save its negative, as a column called score.",
            Place(scores.file),
        )
    if not query.evidence.is_one_file and (query.options.subset or query.options.drops_absent):
        raise Fault.BAD_OPTION(
            f"leaving out judged rows that a model lacks would flatter its {query.measure.label}.",
            "Give each of them a score below all the others. To choose queries, use --where.",
        )
    return Relevance(
        predictions=Field.numbers(scores),
        targets=Field.numbers(true),
        roles=Roles(_role(own), _role(targets)),
        names=("",),
        ranks=tuple(filter(_puts_lower_first, own.head.data)),
        fills=query.options.fill_missing is not None,
    )


def _one_of(candidates: Candidates, by_name: Sequence[Column], role: str) -> Column:
    """Return the one column that an option or a name gives a role."""
    found = candidates.chosen or by_name
    if not found:
        raise undecided(candidates.head, role, candidates.option, candidates.numeric)
    if len(found) > 1 or found[0].parts or found[0].shape:
        raise Fault.UNCLEAR_COLUMN(
            f"a ranked row has one {role}, and there are several.",
            f"Name one column of plain numbers with {candidates.option}.",
            Place(candidates.head.file),
            [choosing(candidates.option, [c]) for c in found if not (candidates.chosen or c.parts)],
        )
    return found[0]


def _role(candidates: Candidates) -> Role:
    why = f"{candidates.option} names it" if candidates.chosen else "it has a usual name"
    return Role(why, candidates.option, is_stated=bool(candidates.asked))


def _puts_lower_first(column: Column) -> bool:
    name = name_of(column.name)
    return bool(name.words & _LOWER_COMES_FIRST) and not name.says_score


def _default_loss(query: Query) -> str | None:
    """Take a relevance beside a repeated query for ranked lists, whose scores have no scale."""
    columns = query.evidence.targets.head.data
    queries = [column for column in columns if name_of(column.name).words & {"qid", "query"}]
    has_lists = query.options.per or any(not column.is_mostly_distinct for column in queries)
    return "ndcg" if has_lists and with_usual_name(columns, _JUDGEMENTS) else None


FINDER = Finder(match, default_loss=_default_loss)
