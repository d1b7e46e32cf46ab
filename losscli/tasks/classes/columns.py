"""Which columns could serve a loss on classes: predicted labels, one score, or a set of scores."""

from collections.abc import Sequence

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault, Place
from losscli.core.names import PREDICTIONS
from losscli.roles.claims import Basis, Claim, Columns, strongest, titles, unclear
from losscli.roles.evidence import Fit, holds_labels
from losscli.roles.predictions import PredictionSearch, Shapes
from losscli.roles.score_sets import sum_to_one
from losscli.roles.vetoes import veto_of
from losscli.roles.words import name_of
from losscli.tables.block import Field
from losscli.tables.head import Column
from losscli.tables.selection import with_usual_name
from losscli.tasks.classes.disguises import label_and_confidence
from losscli.tasks.classes.scale import needs_scores
from losscli.tasks.classes.sets import ScoreSet, all_numbers, score_sets
from losscli.tasks.matching import Query

_ROUNDING = 0.006  # of a score that was saved to two places


def shapes_for(query: Query, search: PredictionSearch) -> Shapes:
    """Say which of the free columns could be the predictions, and which structure claims."""
    return _ClassColumns(query, search).shapes()


class _ClassColumns:
    """The free columns, sorted into labels, single scores and sets of scores."""

    def __init__(self, query: Query, search: PredictionSearch) -> None:
        self.search, self.evidence, self.options = search, search.evidence, query.options
        self.wants_raw_scores = query.kind == kinds.RAW_SCORES or query.options.from_ == "logits"
        target = self.evidence.target
        takes_scores = needs_scores(query.measure.loss) and any(
            c.has_fractions for c in search.free
        )
        takes_labels = query.kind == kinds.LABELS and not takes_scores
        self.labels = self._labels(target) if target and takes_labels else []

    def shapes(self) -> Shapes:
        evidence, stated = self.evidence, self.options.from_
        pair = label_and_confidence(evidence, stated)
        why = "they are a label and its confidence"
        paired = [Claim(pair, Basis.NAME_AND_STRUCTURE, why)] if pair else []
        if self._has_named_decisions():  # which zero-one counts, and not the scores beside them
            return Shapes(self.labels, self.labels, paired if stated == "confidence" else [])
        sets: list[ScoreSet] = []
        if evidence.target or not evidence.kind.has_outputs:
            spare, normalizes = self.search.spare, self.options.normalize
            sets = list(score_sets(evidence, spare, normalizes))
            sets.sort(key=lambda each: sum_to_one(each.claim.columns) == self.wants_raw_scores)
            found = sets or list(all_numbers(evidence, spare, normalizes))
        else:
            found = []
        singles = self._singles(sets)
        plausible = list(filter(self._suits_the_loss, singles))
        claims = [*paired, *(each.claim for each in found if each.is_sure)]
        offers = [each.claim.columns for each in found if not each.is_sure]
        if sets and not self._has_usual_name(singles):
            self._refuse_passing_over(strongest(claims), sets, plausible)
        if not (claims or offers or singles):
            self._refuse_lack_of_scores()
        return Shapes(singles, plausible, claims, offers)

    def _suits_the_loss(self, column: Column) -> bool:
        if self.wants_raw_scores or column.is_probability or column.parts or column in self.labels:
            return True
        return self.evidence.kind == kinds.RANKS and self.evidence.is_named_prediction(column)

    def _labels(self, target: Column) -> list[Column]:
        """Return the columns that could be predicted labels, coded as the targets are."""
        evidence = self.evidence
        if self.options.from_ not in (None, "confidence"):
            return []
        found = [
            column
            for column in self.search.free
            if holds_labels(column, target)
            if column.is_numeric == target.is_numeric
            or self.options.classes
            or evidence.fit([column])
        ]
        named = list(filter(evidence.is_named_prediction, found))
        if len(named) > 1 and sum_to_one(named) and not with_usual_name(named, PREDICTIONS):
            return [column for column in found if column not in named]  # which are one-hot
        # Beside more classes than two, 0 and 1 without a prediction's name are right and wrong.
        may_be_flags = len(target.classes) > 2 and len(found) > 1
        return [c for c in found if c in named or not (may_be_flags and c.is_probability)]

    def _has_named_decisions(self) -> bool:
        usual = with_usual_name(self.search.free, PREDICTIONS)
        return not set(self.labels).isdisjoint(
            usual or [c for c in self.labels if self._is_named(c)]
        )

    def _is_named(self, column: Column) -> bool:
        return self.evidence.is_named_prediction(column) and not self.search.veto(column)

    def _has_usual_name(self, singles: Columns) -> bool:
        return bool(with_usual_name(singles, PREDICTIONS))

    def _singles(self, sets: Sequence[ScoreSet]) -> list[Column]:
        """Return the columns that could each be the whole prediction."""
        evidence, target, free = self.evidence, self.evidence.target, self.search.free
        has_two_classes = target is not None and (target.has_fractions or len(target.classes) <= 2)
        scores = []
        if has_two_classes or not evidence.targets.chosen:
            fractional = (column for column in free if column.has_fractions and not column.parts)
            scores = [column for column in fractional if not _repeats_a_set(column, sets)]
        # Of a model's named outputs, hinge takes the raw one, and other losses the probability.
        named = set(filter(self._is_named, scores))
        suited = {
            c for c in named if c.is_probability != self.wants_raw_scores and not c.is_confidence
        }
        scores = [column for column in scores if column in (suited or named) or column not in named]
        vectors = [column for column in free if column.parts]
        return [*self.labels, *([c for c in vectors if c.has_fractions] or vectors), *scores]

    def _refuse_passing_over(
        self, best: Sequence[Claim], sets: Sequence[ScoreSet], plausible: Columns
    ) -> None:
        """Refuse a set without a prediction's name, such as votes, beside a column that has one."""
        evidence = self.evidence
        if len(best) != 1 or best[0].basis is not Basis.STRUCTURE:
            return
        scores, followers = best[0].columns, self.search.followers(plausible)
        closer = followers if evidence.fit(scores) < Fit.FOLLOWS else []
        for column in filter(evidence.is_named_prediction, self.search.free):
            is_rival = name_of(column.name).says_prediction or column in closer
            is_own = column.has_fractions and not _repeats_a_set(column, sets)
            if is_rival and is_own and not veto_of(column, evidence.targets.chosen, (), evidence):
                problem = (
                    f"{titles(scores)} may not be the prediction, "
                    f"as {column.option} is named as one."
                )
                raise unclear(evidence.predictions, problem, [[each] for each in followers])

    def _refuse_lack_of_scores(self) -> None:
        """Refuse a loss on scores where no columns stand for the target's many classes."""
        own, target = self.evidence.predictions, self.evidence.target
        has_many_classes = target and not target.has_fractions and len(target.classes) > 2
        if target and has_many_classes and self.evidence.kind != kinds.LABELS:
            raise Fault.NO_COLUMN(
                f"this loss needs a score for each class of {target.title}, and none were found.",
                f"Name them with {own.option} COLUMNS, "
                "or score predicted labels with --loss zero-one.",
                Place(own.head.file),
            )


def _repeats_a_set(column: Column, sets: Sequence[ScoreSet]) -> bool:
    """Recognise one of a set of classes, their top score, or the true class's."""
    samples = (Field.numbers(*each.claim.columns).sample for each in sets)
    gaps = (np.abs(sample - column.numbers[:, :1]).min(axis=1) for sample in samples)
    return any(not (gap > _ROUNDING).any() for gap in gaps)
