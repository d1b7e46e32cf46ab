"""Which columns hold the predictions, once the targets are known."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from losscli.core.errors import Fault, Place
from losscli.core.inputs import Kind
from losscli.core.names import PREDICTIONS, SCORES, folded
from losscli.infer.affixes import common, match_names
from losscli.infer.claims import Claim, Strength, decide, is_bookkeeping, is_vetoed, residuals
from losscli.infer.class_scores import all_numbers, class_sets
from losscli.infer.evidence import FEW_ROWS, Evidence, Fit, Relation, holds_labels
from losscli.infer.scale import label_and_confidence
from losscli.infer.score_sets import sum_to_one
from losscli.infer.selection import with_usual_name
from losscli.infer.words import BOUNDS, name_of
from losscli.tables.block import Field
from losscli.tables.head import Column

_MOST_COMPARED = 200


class Search:
    """The evidence, and what several of the rules below work out from it."""

    def __init__(self, evidence: Evidence) -> None:
        own, target = evidence.predictions, evidence.target
        originals = own.without(_copies(evidence)).columns or own.columns
        self.free = _set_aside(evidence, originals, _features(evidence))
        self.evidence = evidence = replace(evidence, predictions=replace(own, columns=self.free))
        self.has_one_column = len(own.columns) == 1
        self.spare = _set_aside(evidence, self.free, evidence.reserved)
        self.errors = list(residuals(evidence, [target], self.free)) if target else []
        self.labels = self._labels(target) if target and evidence.kind is Kind.LABELS else []
        named = [c for c in self.labels if evidence.is_named_prediction(c) and not self.veto(c)]
        decisions = {*self.labels} & {*(with_usual_name(self.free, PREDICTIONS) or named)}
        # Where a file names its decisions, zero-one counts those and not its scores.
        self.wants_scores = evidence.has_classes and not decisions
        has_classes = self.wants_scores and (target or not evidence.has_outputs)
        self.sets = list(class_sets(evidence, self.spare)) if has_classes else []

    def _labels(self, target: Column) -> list[Column]:
        """Return the columns that could be predicted labels, coded as the targets are."""
        evidence, options = self.evidence, self.evidence.options
        found = [
            c
            for c in self.free
            if holds_labels(c, target) and options.from_ in (None, "confidence")
            if c.is_numeric == target.is_numeric or options.classes or evidence.fit([c])
        ]
        named = list(filter(evidence.is_named_prediction, found))
        is_hot = len(named) > 1 and sum_to_one(named) and not with_usual_name(named, PREDICTIONS)
        return [column for column in found if not (is_hot and column in named)]

    @cached_property
    def singles(self) -> list[Column]:
        """The columns that could each be the whole prediction."""
        evidence, target = self.evidence, self.evidence.target
        width = len(Field.numbers(*evidence.targets.chosen).names)
        plain = [column for column in self.free if column.is_numeric and not column.parts]
        if not evidence.has_classes:
            return [c for c in self.free if c.parts and len(c.parts) == width] + plain * bool(
                target
            )
        if not self.wants_scores:
            return self.labels
        is_binary = not width or (target and (target.has_fractions or len(target.classes) <= 2))
        scores = [c for c in plain if is_binary and c.has_fractions and not self.repeats_a_set(c)]
        # Of a model's named outputs, hinge takes the raw one, and other losses the probability.
        named = {c for c in scores if evidence.is_named_prediction(c) and not self.veto(c)}
        unsuited = {
            c for c in named if c.is_probability == evidence.wants_raw_scores or c.is_confidence
        }
        suited = [column for column in scores if column not in unsuited or unsuited == named]
        return [*self.labels, *(column for column in self.free if column.parts), *suited]

    def repeats_a_set(self, column: Column) -> bool:
        """Recognise one of a set of classes, their top score, or the true class's."""
        samples = (Field.numbers(*claim.columns).sample for claim in self.sets)
        return any(
            np.isclose(s, column.numbers[:, :1], atol=0.006, equal_nan=True).any(axis=1).all()
            for s in samples
        )

    @cached_property
    def followers(self) -> list[Column]:
        """The columns that could be a model by their values, the closest first."""
        evidence, target = self.evidence, self.evidence.target
        takes_any = evidence.wants_raw_scores or not evidence.has_classes
        found = {
            column: evidence.agreement([column], target)
            for column in self.singles[:_MOST_COMPARED]
            if target
            and (takes_any or column.is_probability or column.parts or column in self.labels)
            if evidence.fit([column]) is Fit.FOLLOWS and not self.veto(column)
        }
        return sorted(found, key=lambda column: -found[column])

    def veto(self, column: Column) -> bool:
        evidence, name = self.evidence, name_of(column.name)
        is_for_another = name.says_prediction and name.subject in self._other_subjects
        is_misplaced = name.says_truth or is_for_another
        return is_misplaced or is_vetoed(column, evidence.targets.chosen, self.errors, evidence)

    @cached_property
    def _other_subjects(self) -> set[frozenset[str]]:
        """What else a model could predict here, as `pred_tax` does beside `tax` and `price`."""
        targets = self.evidence.targets
        names = [name_of(column.name) for column in targets.without(targets.chosen).numeric]
        own = {frozenset(), *(name_of(column.name).subject for column in targets.chosen)}
        return {n.subject for n in names if not (n.hints_at_prediction or n.says_score)} - own


def _copies(evidence: Evidence) -> Collection[Column]:
    """Return the columns under the targets' names that are no predictions, or not those wanted."""
    own, true = evidence.predictions, evidence.targets.chosen
    twins = {} if evidence.is_one_file else own.twins(true)
    relations = {evidence.alignment.relation(*pair) for pair in twins.items()}
    is_label = evidence.kind is Kind.LABELS and len(true) == 1  # two labels may just be swapped
    is_copy = relations <= {Relation.SAME, Relation.SAME if is_label else Relation.PERMUTED}
    is_hard = evidence.has_classes and not is_label and not any(t.has_fractions for t in twins)
    has_scores = any(column.has_fractions for column in own.columns)
    return twins if is_copy or (is_hard and has_scores) else ()


def _features(evidence: Evidence) -> set[Column]:
    """Return the columns that the targets' file has too, beside the targets."""
    others = evidence.targets.without(evidence.targets.chosen).columns
    names = {folded(column.name) for column in others if column.name and not evidence.is_one_file}
    shared = (column for column in evidence.predictions.columns if folded(column.name) in names)
    return {column for column in shared if not evidence.is_named_prediction(column)}


def _set_aside(
    evidence: Evidence, columns: Sequence[Column], aside: Collection[Column]
) -> Sequence[Column]:
    """Leave columns out, unless nothing else is left, or only they follow the target."""

    def follow(some: Sequence[Column]) -> bool:
        long = (column for column in some[:_MOST_COMPARED] if len(column.cells) >= FEW_ROWS)
        return any(evidence.fit([column]) is Fit.FOLLOWS for column in long)

    rest = [column for column in columns if column not in aside]
    is_needed = len(rest) <= 2 and follow([c for c in columns if c in aside]) and not follow(rest)
    return rest if rest and not is_needed else columns


def usual_name(search: Search) -> Iterator[Claim]:
    """One that cannot serve stays as a last resort, so that reading names its bad cell."""
    evidence, why = search.evidence, "it has a usual name"
    names = PREDICTIONS | SCORES if search.wants_scores else PREDICTIONS
    if serving := [c for c in with_usual_name(search.free, names) if c in search.singles]:
        yield from (Claim([column], Strength.NAME, why) for column in serving)
    elif evidence.target and evidence.kind in (Kind.VALUES, Kind.LABELS):
        spoilt = with_usual_name(search.free, PREDICTIONS)
        yield from (Claim([column], Strength.LEFTOVER, why) for column in spoilt)


def named_after_target(search: Search) -> Iterator[Claim]:
    if target := search.evidence.target:
        subject, why = name_of(target.name).subject, "it is named after the target"
        for column in search.singles:
            is_named = search.evidence.is_named_prediction(column)
            if is_named and subject and name_of(column.name).subject == subject:
                yield Claim([column], Strength.NAME, why)
            elif folded(column.name) == folded(target.name) and column in search.followers:
                yield Claim([column], Strength.SUSPECTED, why)


def prediction_word(search: Search) -> Iterator[Claim]:
    """How well a model does is no reason to prefer it, so a clear word asks for little more."""
    evidence, target, why = search.evidence, search.evidence.target, "of a word in its name"
    for column in search.singles:
        name, is_score = name_of(column.name), column.parts or column.is_probability
        # Many a feature is some score, so a score's word is clear only on a probability or logit.
        if evidence.is_named_prediction(column) and (
            name.says_prediction or name.says_logit or is_score
        ):
            is_sometimes_right = (
                target and not column.is_numeric and column.classes & target.classes
            )
            if column.parts or is_sometimes_right or evidence.fit([column]):
                yield Claim([column], Strength.WORD, why)
        elif name.hints_at_prediction and (fit := evidence.fit([column])):
            if (
                fit >= Fit.POSSIBLE
                and search.followers in ([], [column])
                and not _has_peers(search, column)
            ):
                yield Claim([column], Strength.WORD, why)
            elif not search.followers and (is_score or not evidence.has_classes):
                yield Claim([column], Strength.SUSPECTED, why)


def _has_peers(search: Search, column: Column) -> bool:
    others = (c for c in search.singles if c is not column and name_of(c.name).hints_at_prediction)
    return any(search.evidence.fit([other]) and not search.veto(other) for other in others)


def error_column(search: Search) -> Iterator[Claim]:
    yield from (each.claim for each in search.errors)


def follows_target(search: Search) -> Iterator[Claim]:
    yield from (Claim([c], Strength.SUSPECTED, "it follows the target") for c in search.followers)


def with_confidence(search: Search) -> Iterator[Claim]:
    is_wanted = search.wants_scores or search.evidence.options.from_ == "confidence"
    if is_wanted and (pair := label_and_confidence(search.evidence)):
        yield Claim(pair, Strength.CONFIRMED, "they are a label and its confidence")


def class_columns(search: Search) -> Iterator[Claim]:
    """Sets without a prediction's name, such as votes, never pass over a column that has one."""
    evidence = search.evidence
    yield from search.sets
    for claim in search.sets:
        if sum_to_one(claim.columns) != evidence.wants_raw_scores:
            yield replace(claim, strength=Strength.SUSPECTED)  # so that it is offered first
        named = [c for c in search.free if c.has_fractions and name_of(c.name).says_prediction]
        for column in named if claim.strength < Strength.NAME else ():
            is_aside = is_vetoed(column, evidence.targets.chosen, (), evidence)
            if not (is_aside or search.repeats_a_set(column)):
                yield replace(claim, why=f"{column.option} is named as one", against=True)
    if search.wants_scores and not search.sets and (evidence.target or not evidence.has_outputs):
        yield from all_numbers(evidence, search.spare)


def outputs(search: Search) -> Iterator[Claim]:
    """Find a column for each of several targets, as `u_pred` and `v_pred` for `u` and `v`."""
    evidence, columns, why = search.evidence, search.free, "they are named after the targets"
    if evidence.target or not evidence.has_outputs:
        return
    names = Field.numbers(*evidence.targets.chosen).names
    while columns and len(pairs := match_names(names, [c.name for c in columns])) == len(names):
        found = [columns[i] for i in sorted(pairs.values())]
        affix = name_of(" ".join(common([column.name for column in found])))
        if not (affix.words & BOUNDS or affix.says_truth):
            yield Claim(found, Strength.NAME, why)
        if affix.says_prediction:
            yield Claim(found, Strength.SUSPECTED, why)  # so that it is offered first
        taken = set(found)
        columns = [column for column in columns if column.is_numeric and column not in taken]
    numeric = [column for column in search.spare if column.is_numeric]
    vectors = [column for column in numeric if column.parts]
    if len(vectors) == 1 or len(numeric) > 1:
        yield Claim(
            vectors if len(vectors) == 1 else numeric, Strength.LEFTOVER, "no other is left"
        )


def only_one_left(search: Search) -> Iterator[Claim]:
    evidence, why = search.evidence, "no other is left"
    if not search.wants_scores and with_usual_name(search.free, PREDICTIONS):
        return
    numeric = [column for column in search.spare if column.is_numeric]
    serving = [
        c for c in search.singles if c in search.spare and (c.is_numeric or evidence.fit([c]))
    ]
    if evidence.has_classes and len(numeric) > 1:
        serving = [c for c in serving if c.is_probability or c.parts or c in search.labels]
    likely = [column for column in serving if not search.veto(column)]
    if len(search.spare) == 1 and (search.has_one_column or not is_bookkeeping(search.spare[0])):
        yield Claim(search.spare, Strength.LEFTOVER, why)
    elif len(numeric) == 1 and set(serving) <= set(numeric) and not is_bookkeeping(numeric[0]):
        yield Claim(numeric, Strength.LEFTOVER, why)
    elif len(likely) == 1 and likely[0].name and evidence.fit(likely) >= Fit.POSSIBLE:
        yield Claim(likely, Strength.LEFTOVER, why)


RULES = (
    usual_name, named_after_target, prediction_word, error_column, follows_target,
    with_confidence, class_columns, outputs, only_one_left,
)  # fmt: skip


def find_predictions(evidence: Evidence) -> Claim:
    search = Search(evidence)
    claims = [claim for rule in RULES for claim in rule(search)]
    own, target = evidence.predictions, evidence.target
    needs_scores = evidence.kind not in (Kind.VALUES, Kind.LABELS) and not (claims or own.chosen)
    if needs_scores and target and not target.has_fractions and len(target.classes) > 2:
        raise Fault.NO_COLUMN(
            f"this loss needs a score for each class of {target.title}, and none were found.",
            f"Name them with {own.option} COLUMNS, or score predicted labels with --loss zero-one.",
            Place(own.head.file),
        )
    return decide("prediction", evidence.predictions, claims, search.veto)
