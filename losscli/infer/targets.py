"""Which columns hold the targets."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from losscli.core.inputs import Kind
from losscli.core.names import PREDICTIONS, SCORES, TARGETS, label_key
from losscli.infer.affixes import match_names
from losscli.infer.claims import Claim, Strength, decide, is_bookkeeping, is_vetoed, residuals
from losscli.infer.evidence import MANY_ROWS, Evidence, Fit, Relation, share_classes
from losscli.infer.score_sets import complete_rows, distributions, families, is_distribution
from losscli.infer.selection import with_usual_name
from losscli.infer.words import ASIDES, BOUNDS, name_of
from losscli.stats.agreement import is_calibrated
from losscli.tables.block import Field
from losscli.tables.head import Column

_MOST_COMPARED = 100


class Search:
    """The evidence, and what several of the rules below work out from it."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, own, columns = evidence, evidence.predictions, evidence.targets.columns
        named = [
            column
            for column in filter(evidence.is_named_prediction, own.columns)
            if not is_bookkeeping(column) and (column.is_numeric or evidence.has_classes)
        ]
        central = [column for column in named if not name_of(column.name).words & BOUNDS]
        only = [] if evidence.is_one_file or len(own.numeric) > 1 else own.numeric
        self.predictions = list(own.chosen) or central or named or only
        labels = {key for c in columns if not c.has_fractions for key in c.classes}
        taken = {*self.predictions, *(c for c in columns if name_of(c.name).says_prediction)}
        if evidence.has_classes:  # a class may be called y
            taken |= {c for c in columns if c.has_fractions and label_key(c.name) in labels}
        self.free = [column for column in columns if column not in taken]
        self.serving = list(filter(self._serves, self.free))
        self.usual = [c for c in with_usual_name(columns, TARGETS) if c not in taken]
        self.errors = list(residuals(evidence, self.predictions, self.serving))
        self.score_sets, self.fit = cache(self._score_sets), cache(self._fit)

    def _serves(self, column: Column) -> bool:
        is_class = bool(column.present) and (column.is_probability or not column.has_fractions)
        return is_class if self.evidence.has_classes else column.is_numeric

    def _score_sets(self, labels: Column) -> list[Sequence[Column]]:
        """Return the sets of class scores that a column's values name or count."""
        evidence, own = self.evidence, self.evidence.predictions
        if not evidence.has_classes or labels.has_fractions:
            return []
        numeric = own.chosen or own.numeric
        named = [members for _, members in families(numeric, labels.classes) if len(members) > 1]
        return [
            scores
            for scores in (*named, *distributions(numeric), *([c] for c in numeric if c.parts))
            if any(column.has_fractions for column in scores) and evidence.fit(scores, labels)
        ]

    def _fit(self, column: Column) -> Fit:
        """Return the best fit to a column of the predictions or, if none is named, of any other."""
        others = (self.predictions or self.evidence.predictions.columns)[:_MOST_COMPARED]
        every = self.score_sets(column) or [[other] for other in others if other is not column]
        return max((self.evidence.fit(each, column) for each in every), default=Fit.UNLIKE)

    @cached_property
    def followed(self) -> list[Column]:
        compared = self.serving if len(self.serving) <= _MOST_COMPARED else []
        return [c for c in compared if self.fit(c) is Fit.FOLLOWS and not self.veto(c)]

    def is_decision(self, column: Column) -> bool:
        """Tell whether a column is, on every row, the top class of the scores beside it."""
        evidence = self.evidence
        if not (evidence.is_one_file and evidence.has_classes):
            return False
        scores = [c for c in self.predictions[:3] if c.has_fractions and not c.parts]
        halves = [set(zip(c.numbers[:, 0] > 0.5, column.labels, strict=True)) for c in scores]
        is_split = len(column.classes) == 2 and any(len(p) == len(dict(p)) == 2 for p in halves)
        return is_split or any(evidence.agreement(s, column) == 1 for s in self.score_sets(column))

    def veto(self, column: Column) -> bool:
        if name_of(column.name).says_truth:  # a perfect model equals it
            return bool(name_of(column.name).words & (BOUNDS | ASIDES))
        opposite = self.predictions
        return is_vetoed(column, opposite, self.errors, self.evidence) or self.is_decision(column)


def usual_name(search: Search) -> Iterator[Claim]:
    """One that cannot serve stays as a last resort, so that reading names its bad cell."""
    serving = [column for column in search.usual if column in search.serving]
    if search.evidence.kind is Kind.LABELS and len(serving) > 1:
        serving = list(filter(search.fit, serving)) or serving
    has_partner = any(not name_of(column.name).subject for column in search.predictions)
    strength = Strength.CONFIRMED if has_partner else Strength.NAME
    for column in serving or search.usual:
        yield Claim([column], strength if serving else Strength.LEFTOVER, "it has a usual name")


def named_like_predictions(search: Search) -> Iterator[Claim]:
    """Find several outputs, or one-hot or soft targets, by the names in the other file."""
    evidence, own = search.evidence, search.evidence.predictions
    if evidence.is_one_file or (not own.chosen and with_usual_name(own.columns, PREDICTIONS)):
        return
    scores = own.chosen or own.numeric or own.columns
    names = Field.numbers(*scores).names
    columns = evidence.targets.numeric if len(names) > 1 else evidence.targets.columns
    twins = [columns[i] for i in match_names(names, [c.name for c in columns]).values()]
    is_unnamed = not all(any(column.name for column in side) for side in (scores, columns))
    if len(names) == 1 and twins:
        yield from _one_twin(search, scores[0], twins[0])
    elif len(twins) == len(names) > 1 or (evidence.has_outputs and len(twins) == len(columns) > 1):
        yield Claim(twins, Strength.CONFIRMED, "the predictions have the same names")
    elif is_unnamed and len(columns) == len(evidence.targets.columns) == len(names) > 1:
        yield Claim(columns, Strength.CONTENT, "there are as many as there are predictions")


def _one_twin(search: Search, predicted: Column, twin: Column) -> Iterator[Claim]:
    """Beside a usual target, a twin may be a class, a feature, or another model's predictions."""
    evidence, rivals = search.evidence, [column for column in search.usual if column is not twin]
    is_copy = evidence.alignment.relation(predicted, twin) in (Relation.SAME, Relation.PERMUTED)
    is_score = evidence.has_classes or with_usual_name([predicted], SCORES)
    if twin in search.free and not (rivals and (is_copy or is_score)):
        alike = [c for c in rivals if evidence.fit([predicted], c) and not _is_flag(c, twin)]
        yield Claim([twin], Strength.NAME if alike else Strength.CONFIRMED, "of its name")
        yield from (Claim([rival], Strength.SUSPECTED, "it has a usual name") for rival in alike)


def _is_flag(column: Column, twin: Column) -> bool:
    return twin.has_fractions and not column.has_fractions and len(column.classes) <= 2


def predicted_under_its_name(search: Search) -> Iterator[Claim]:
    """Of the columns that both files have, features are the same and a prediction is close."""
    evidence = search.evidence
    if evidence.is_one_file or search.usual:
        return
    for predicted, column in evidence.predictions.twins(search.serving[:_MOST_COMPARED]).items():
        differs = evidence.alignment.relation(predicted, column) is Relation.DIFFERENT
        if differs and evidence.fit([predicted], column) is Fit.FOLLOWS:
            yield Claim([column], Strength.WORD, "the predictions' file has its name")


def named_in_a_prediction(search: Search) -> Iterator[Claim]:
    """`price` beside `predicted_price`, or `late` beside `P(late=1)`."""
    named = [name_of(c.name) for c in search.predictions if search.evidence.is_named_prediction(c)]
    for column in search.serving[:_MOST_COMPARED]:
        name, why = name_of(column.name), "a prediction is named after it"
        partners = [other for other in named if other.subject == name.subject]
        is_sure = name.hints_at_target or any(other.says_prediction for other in partners)
        is_soft = search.evidence.has_classes and column.has_fractions
        if partners and is_sure and not is_soft and (name.subject or name.says_target):
            yield Claim([column], Strength.NAME, why)
        elif any(map(str.isalpha, name.subject)):
            scores = [name_of(each[0].name) for each in search.score_sets(column)]
            is_inside = any(name.subject <= other.subject for other in (*named, *scores))
            if is_inside and search.fit(column) >= Fit.POSSIBLE:
                yield Claim([column], Strength.WORD, why)


def one_hot(search: Search) -> Iterator[Claim]:
    """`true_a` and `true_b` beside `prob_a` and `prob_b` are one target, and not two."""
    evidence, subjects = search.evidence, {name_of(c.name).subject for c in search.predictions}
    hot = [
        column
        for column in (search.serving if evidence.has_classes and not search.usual else ())
        if column.is_probability and (name := name_of(column.name)).subject
        if name.hints_at_target or name.subject in subjects
    ]
    if len(hot) > 1 and (evidence.has_outputs or is_distribution(complete_rows(hot)).all()):
        yield Claim(hot, Strength.CONFIRMED, "they are named after the classes")


def target_word(search: Search) -> Iterator[Claim]:
    """`actual_distance` may be a feature, so the predictions must bear the word out."""
    has_model = search.predictions or any(name_of(c.name).hints_at_prediction for c in search.free)
    for column in search.serving:
        name, why = name_of(column.name), "of a word in its name"
        if name.says_truth and column in search.usual:
            yield Claim([column], Strength.SUSPECTED, why)
        is_score = search.evidence.has_classes and name.says_score and column.has_fractions
        if column in search.usual or is_score or not name.hints_at_target:
            continue
        is_alone = not search.predictions or search.followed in ([], [column])
        if search.fit(column) >= Fit.POSSIBLE:
            is_sure = name.says_target or (is_alone and has_model)
            yield Claim([column], Strength.WORD if is_sure else Strength.SUSPECTED, why)
        elif (name.says_target or search.predictions) and is_alone and search.fit(column):
            yield Claim([column], Strength.SUSPECTED, why)


def error_column(search: Search) -> Iterator[Claim]:
    yield from (each.claim for each in search.errors)


def holds_the_classes(search: Search) -> Iterator[Claim]:
    """Find the one column whose values name the score columns, or are the predicted labels."""
    if not search.evidence.has_classes or search.serving == search.usual:
        return
    labelled = [column for column in search.serving if not column.has_fractions]
    predicted = [column for column in search.predictions[:3] if not column.has_fractions]
    found = [
        c for c in labelled if search.score_sets(c) or any(share_classes(p, c) for p in predicted)
    ]
    likely = [column for column in found if not search.veto(column)]
    if len(likely or found) == 1:
        [column] = likely or found
        if not column.is_numeric or (likely and search.fit(column) >= Fit.POSSIBLE):
            strength = Strength.CONTENT if likely else Strength.LEFTOVER
            yield Claim([column], strength, "its values are the classes")


def followed_alone(search: Search) -> Iterator[Claim]:
    """Where the predictions follow several columns, the closest is often a rival or a feature."""
    evidence, found = search.evidence, search.followed if search.serving != search.usual else []
    if len(found) == 1 and (search.predictions or search.score_sets(found[0])):
        yield Claim(found, Strength.SUSPECTED, "the predictions follow only it")
    elif evidence.has_classes:
        fitting = [column for column in found if _is_calibrated_to(search, column)]
        if fitting and all(evidence.agreement([c], fitting[0]) == 1 for c in fitting):
            yield Claim(fitting[:1], Strength.SUSPECTED, "the probabilities match only its rate")
    elif not search.predictions and len(found) > 1:
        roundest, *others = sorted(found, key=_digits)
        if _digits(roundest) + 2 <= min(8, _digits(others[0])):
            yield Claim([roundest], Strength.SUSPECTED, "the others have a model's many digits")


def _is_calibrated_to(search: Search, column: Column) -> bool:
    scores = [each[-1] for each in search.score_sets(column)] or search.predictions[:3]
    return len(column.classes) == 2 and any(
        is_calibrated(*search.evidence.outcomes(score, column))
        for score in scores
        if score.has_fractions and score.is_probability
    )


def _digits(column: Column) -> float:
    """Return how many significant digits its numbers usually have."""
    return float(
        np.median([len(re.sub(r"[eE].*|\D", "", cell).strip("0")) for cell in column.present])
    )


def misleading_name(search: Search) -> Iterator[Claim]:
    """Doubt a usual name on a feature, or on the model's own decisions, as PyCaret 2's `Label`."""
    evidence, head = search.evidence, search.evidence.targets.head
    if len(search.serving) < 2 or head.rows < MANY_ROWS:
        return
    for column in search.usual:
        after = head.columns[column.position + 1 :][:1]
        is_pycaret = column.name == "Label" and any(
            c.name == "Score" and c.is_confidence for c in after
        )
        if not evidence.has_classes:
            if search.predictions and not search.fit(column) and search.followed:
                yield Claim([column], Strength.NAME, "it is unlike the predictions", against=True)
        elif is_pycaret or search.is_decision(column):
            labelled = (other for other in search.serving if not other.has_fractions)
            if rivals := [c for c in labelled if 0.4 < evidence.agreement([c], column) < 1]:
                why = "it looks like the model's own decision"
                yield Claim([column], Strength.NAME, why, against=True)
                if len(rivals) == 1:
                    yield Claim(rivals, Strength.SUSPECTED, why)


def earlier_model(search: Search) -> Iterator[Claim]:
    if search.evidence.earlier:
        yield Claim(search.evidence.earlier, Strength.CONTENT, "the first model predicts it")


def only_one_left(search: Search) -> Iterator[Claim]:
    evidence, why = search.evidence, "no other is left"
    if not evidence.is_one_file and len(evidence.targets.columns) == 1:
        yield Claim(evidence.targets.columns, Strength.CONFIRMED, "it is the only column")
    if search.usual:
        return
    # Where nothing else is named as a prediction, a column called score is one.
    is_unnamed = evidence.is_one_file and not search.predictions
    scores = with_usual_name(search.free, SCORES) if is_unnamed else []
    free = [column for column in search.free if column not in scores]
    rest = [column for column in free if column not in evidence.reserved] or free
    serving = [column for column in rest if column in search.serving]
    likely = [c for c in serving[:_MOST_COMPARED] if not search.veto(c) and search.fit(c)]
    if len(rest) == 1 and len(evidence.targets.columns) + len(evidence.predictions.chosen) > 1:
        yield Claim(rest, Strength.LEFTOVER, why)
    elif evidence.has_classes:
        likely = [column for column in likely if not column.has_fractions]
        if len(likely) == 1 and search.fit(likely[0]) >= Fit.POSSIBLE:
            yield Claim(likely, Strength.LEFTOVER, why)
    elif scores or not is_unnamed:
        if len(serving) == 1 and not is_bookkeeping(serving[0]):
            yield Claim(serving, Strength.LEFTOVER, why)
        elif len(likely) == 1 and all(search.veto(c) for c in serving if c not in likely):
            yield Claim(likely, Strength.LEFTOVER, why)


RULES = (
    usual_name, named_like_predictions, predicted_under_its_name, named_in_a_prediction, one_hot,
    target_word, error_column, holds_the_classes, followed_alone, misleading_name, earlier_model,
    only_one_left,
)  # fmt: skip


def find_targets(evidence: Evidence) -> Claim:
    search = Search(evidence)
    claims = (claim for rule in RULES for claim in rule(search))
    return decide("target", evidence.targets, claims, search.veto)
