"""Which columns hold the predictions, once the targets are known."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from losscli.core.errors import Fault, Place
from losscli.core.inputs import Kind
from losscli.core.names import PREDICTIONS, SCORES, folded, usual_form
from losscli.roles.affixes import common, match_names
from losscli.roles.claims import Claim, Strength, Veto, decide
from losscli.roles.class_scores import all_numbers, class_sets
from losscli.roles.evidence import FEW_ROWS, Evidence, Fit, Relation, holds_labels
from losscli.roles.score_sets import sum_to_one
from losscli.roles.vetoes import is_bookkeeping, residuals, sole_survivor, veto_of
from losscli.roles.words import BOUNDS, name_of
from losscli.tables.block import Field
from losscli.tables.head import Column
from losscli.tables.selection import with_usual_name
from losscli.tasks.scores.scale import label_and_confidence

_MOST_COMPARED = 200
_ROUNDING = 0.006  # of a score that was saved to two places


class Search:
    """The evidence, and what several of the rules below work out from it."""

    def __init__(self, evidence: Evidence) -> None:
        own, target = evidence.predictions, evidence.target
        originals = own.without(_copies(evidence)).columns or own.columns
        self.free = _set_aside(evidence, originals, _features(evidence))
        self.evidence = evidence = replace(evidence, predictions=replace(own, columns=self.free))
        self.has_one_column = len(own.columns) == 1
        self.had_copy = len(originals) < len(own.columns)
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
        if len(named) > 1 and sum_to_one(named) and not with_usual_name(named, PREDICTIONS):
            return [column for column in found if column not in named]  # which are one-hot
        # Beside more classes than two, 0 and 1 without a prediction's name are right and wrong.
        may_be_flags = len(target.classes) > 2 and len(found) > 1
        return [c for c in found if c in named or not (may_be_flags and c.is_probability)]

    @cached_property
    def singles(self) -> list[Column]:
        """The columns that could each be the whole prediction."""
        evidence, target = self.evidence, self.evidence.target
        width = len(Field.numbers(*evidence.targets.chosen).names)
        vectors = [column for column in self.free if column.parts]
        plain = [column for column in self.free if column.is_numeric and not column.parts]
        if not evidence.has_classes:
            return [c for c in vectors if len(c.parts or ()) == width] + (plain if target else [])
        if not self.wants_scores:
            return self.labels
        is_binary = not width or (target and (target.has_fractions or len(target.classes) <= 2))
        scores = [c for c in plain if is_binary and c.has_fractions and not self.repeats_a_set(c)]
        # Of a model's named outputs, hinge takes the raw one, and other losses the probability.
        named = {c for c in scores if evidence.is_named_prediction(c) and not self.veto(c)}
        is_raw = evidence.wants_raw_scores
        suited = {c for c in named if c.is_probability != is_raw and not c.is_confidence} or named
        scores = [column for column in scores if column in suited or column not in named]
        return [*self.labels, *([c for c in vectors if c.has_fractions] or vectors), *scores]

    def repeats_a_set(self, column: Column) -> bool:
        """Recognise one of a set of classes, their top score, or the true class's."""
        samples = (Field.numbers(*claim.columns).sample for claim in self.sets)
        gaps = (np.abs(sample - column.numbers[:, :1]).min(axis=1) for sample in samples)
        return any(not (gap > _ROUNDING).any() for gap in gaps)

    @cached_property
    def followers(self) -> list[Column]:
        """The columns that could be a model by their values, the closest first."""
        evidence, target = self.evidence, self.evidence.target
        if target is None:
            return []
        columns = self.singles[:_MOST_COMPARED]
        if evidence.has_classes and not evidence.wants_raw_scores:
            columns = [c for c in columns if c.is_probability or c.parts or c in self.labels]
        found = [c for c in columns if evidence.fit([c]) is Fit.FOLLOWS and not self.veto(c)]
        return sorted(found, key=lambda column: -evidence.agreement([column], target))

    def veto(self, column: Column) -> Veto:
        evidence, name = self.evidence, name_of(column.name)
        # `pred_tax` is for another target, where it follows `tax`.
        others = self._other_targets.get(name.subject, ()) if name.says_prediction else ()
        if name.says_truth or any(evidence.fit([column], c) >= Fit.POSSIBLE for c in others):
            return Veto.SURE
        return veto_of(column, evidence.targets.chosen, self.errors, evidence)

    @cached_property
    def _other_targets(self) -> dict[frozenset[str], list[Column]]:
        targets = self.evidence.targets
        own = {frozenset(), *(name_of(column.name).subject for column in targets.chosen)}
        names = {column: name_of(column.name) for column in targets.without(targets.chosen).numeric}
        return {
            name.subject: [column]
            for column, name in names.items()
            if not (name.subject in own or name.hints_at_prediction or name.says_score)
        }


def _copies(evidence: Evidence) -> Collection[Column]:
    """Return the columns under the targets' names that are no predictions, or not those wanted."""
    own, true = evidence.predictions, evidence.targets.chosen
    twins = {} if evidence.is_one_file else own.twins(true)
    relations = (evidence.alignment.relation(*pair) for pair in twins.items())
    is_label = evidence.kind is Kind.LABELS and len(true) == 1  # two labels may just be swapped
    copied = Relation.SAME, Relation.SAME if is_label else Relation.PERMUTED
    is_copy = all(relation in copied for relation in relations)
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
    vectors = [column for column in search.free if column.parts and search.wants_scores]
    usual = with_usual_name(search.free, PREDICTIONS)
    if serving := [c for c in usual + with_usual_name(vectors, SCORES) if c in search.singles]:
        yield from (Claim([column], Strength.NAME, why) for column in serving)
    elif evidence.target and evidence.kind in (Kind.VALUES, Kind.LABELS):
        yield from (Claim([column], Strength.LEFTOVER, why) for column in usual)


def named_after_target(search: Search) -> Iterator[Claim]:
    if target := search.evidence.target:
        true, why = name_of(target.name), "it is named after the target"
        for column in search.singles:
            name = name_of(column.name)
            is_namesake = name.subject == true.subject if true.subject else name.stem == true.stem
            if is_namesake and name.stem and search.evidence.is_named_prediction(column):
                yield Claim([column], Strength.NAME, why)
            elif folded(column.name) == folded(target.name) and column in search.followers:
                yield Claim([column], Strength.SUSPECTED, why)


def prediction_word(search: Search) -> Iterator[Claim]:
    """Named models tie, good or bad. But a name does not beat the only columns that follow."""
    evidence, target, why = search.evidence, search.evidence.target, "of a word in its name"
    clear, faint = [], []
    for column in search.singles[:_MOST_COMPARED]:
        name, is_score = name_of(column.name), column.parts or column.is_probability
        is_sometimes_right = target and not column.is_numeric and column.classes & target.classes
        if not (column.parts or is_sometimes_right or evidence.fit([column])):
            continue
        # Many a feature is some score, so a score's word is clear only where it suits the loss.
        is_suited = is_score or name.says_logit or evidence.wants_raw_scores
        if evidence.is_named_prediction(column) and (name.says_prediction or is_suited):
            clear.append(column)
        elif name.hints_at_prediction or name.names_a_model or usual_form(column.name) in SCORES:
            faint.append(column)
    faint, followers = [column for column in faint if not search.veto(column)], search.followers
    if not followers or set(followers) & set(clear):
        yield from (Claim([column], Strength.WORD, why) for column in clear)
    if not followers:
        yield from (Claim([column], Strength.SUSPECTED, why) for column in faint)
    elif faint == followers == followers[:1] and name_of(faint[0].name).hints_at_prediction:
        yield Claim(faint, Strength.SUSPECTED if clear else Strength.WORD, why)


def error_column(search: Search) -> Iterator[Claim]:
    yield from (claim for each in search.errors for claim in each.claims())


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
        if claim.strength < Strength.NAME and (named := _passed_over(search, claim.columns)):
            yield replace(claim, why=f"{named.option} is named as one", against=True)
    if search.wants_scores and not search.sets and (evidence.target or not evidence.has_outputs):
        yield from all_numbers(evidence, search.spare)


def _passed_over(search: Search, scores: Sequence[Column]) -> Column | None:
    """Return a column named as a prediction, or as a score that follows where these do not."""
    evidence = search.evidence
    closer = search.followers if evidence.fit(scores) < Fit.FOLLOWS else ()
    for column in filter(evidence.is_named_prediction, search.free):
        is_rival = name_of(column.name).says_prediction or column in closer
        is_own = is_rival and column.has_fractions and not search.repeats_a_set(column)
        if is_own and not veto_of(column, evidence.targets.chosen, (), evidence):
            return column
    return None


def outputs(search: Search) -> Iterator[Claim]:
    """Find a column for each of several targets, as `u_pred` and `v_pred` for `u` and `v`."""
    evidence, columns, why = search.evidence, search.free, "they are named after the targets"
    if evidence.target or not evidence.has_outputs:
        return
    has_scores = any(c.has_fractions and evidence.is_named_prediction(c) for c in columns)
    names = Field.numbers(*evidence.targets.chosen).names
    while columns and len(pairs := match_names(names, [c.name for c in columns])) == len(names):
        found = [columns[i] for i in sorted(pairs.values())]
        affix = name_of(" ".join(common([column.name for column in found])))
        is_hard = (
            evidence.has_classes
            and has_scores
            and not any(column.has_fractions for column in found)
        )
        if not (affix.words & BOUNDS or affix.says_truth or is_hard):
            yield Claim(found, Strength.NAME, why)
        if affix.says_prediction and not is_hard:
            yield Claim(found, Strength.SUSPECTED, why)  # so that it is offered first
        taken = set(found)
        columns = [column for column in columns if column.is_numeric and column not in taken]
    numeric = [column for column in search.spare if column.is_numeric]
    vectors = [column for column in numeric if column.parts]
    if len(vectors) == 1:
        yield Claim(vectors, Strength.LEFTOVER, "it is the only vector")
    elif len(numeric) > 1:
        yield Claim(numeric, Strength.LEFTOVER, "no other is left")


def only_one_left(search: Search) -> Iterator[Claim]:
    evidence, spare, why = search.evidence, search.spare, "no other is left"
    numeric = [column for column in spare if column.is_numeric]
    usual = with_usual_name(numeric if search.wants_scores else search.free, PREDICTIONS)
    if usual and (len(numeric) > 1 or not search.wants_scores):
        return
    if evidence.kind is Kind.LABELS and search.had_copy:
        return  # the copy of the labels may be a perfect model's, and the rest features
    serving = [c for c in search.singles if c in spare and (c.is_numeric or evidence.fit([c]))]
    if evidence.has_classes and len(numeric) > 1:
        serving = [c for c in serving if c.is_probability or c.parts or c in search.labels]
    only = spare if len(spare) == 1 else numeric if set(serving) <= set(numeric) else []
    is_metric = len(only) == 1 and is_bookkeeping(only[0]) and not search.has_one_column
    if len(only) == 1 and (
        not is_metric or (only[0].has_fractions and evidence.fit(only) is Fit.FOLLOWS)
    ):
        yield Claim(only, Strength.LEFTOVER, why)
        return
    likely = sole_survivor(serving, search.veto, lambda c: evidence.fit([c]), Fit.POSSIBLE)
    if likely and likely[0].name:  # the columns of a bare matrix belong together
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
