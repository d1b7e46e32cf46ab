"""Which columns hold the targets."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from losscli.core.inputs import Kind
from losscli.core.names import PREDICTIONS, SCORES, TARGETS, label_key
from losscli.roles.affixes import match_names, stems
from losscli.roles.claims import Claim, Strength, Veto, decide
from losscli.roles.evidence import MANY_ROWS, Evidence, Fit, Relation, separates, share_classes
from losscli.roles.score_sets import complete_rows, distributions, families, is_distribution
from losscli.roles.vetoes import is_bookkeeping, residuals, sole_survivor, veto_of
from losscli.roles.words import BOUNDS, name_of
from losscli.stats.agreement import is_calibrated
from losscli.tables.block import Field
from losscli.tables.head import Column
from losscli.tables.selection import with_usual_name

_MOST_COMPARED = 100


class Search:
    """The evidence, and what several of the rules below work out from it."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, own, columns = evidence, evidence.predictions, evidence.targets.columns
        self.named = [
            column
            for column in filter(evidence.is_named_prediction, (*own.chosen, *own.columns))
            if column.is_numeric or evidence.has_classes
        ]
        central = [
            c for c in self.named if not (is_bookkeeping(c) or name_of(c.name).words & BOUNDS)
        ]
        only = [] if evidence.is_one_file or len(own.numeric) > 1 else own.numeric
        self.predictions = list(own.chosen) or central or self.named or only
        usual, taken = with_usual_name(columns, TARGETS), set()
        # A file of targets may call them Predicted, as Kaggle's do, if nothing has a better name.
        if evidence.is_one_file or usual:
            taken = {*self.named, *(c for c in columns if name_of(c.name).says_prediction)}
        if evidence.has_classes:  # a class may be called y
            labels = {key for c in columns if not c.has_fractions for key in c.classes}
            taken |= {c for c in columns if c.has_fractions and label_key(c.name) in labels}
        self.free = [column for column in columns if column not in taken]
        self.serving = list(filter(self._serves, self.free))
        self.hot = self._hot() if evidence.has_classes else []
        self.usual = [c for c in usual if c not in taken and c not in self.hot]
        # Comparing every column with every other is too slow where they are hundreds.
        most = _MOST_COMPARED if self.predictions else _MOST_COMPARED // 3
        self.compared = self.serving if len(self.serving) <= most else []
        self.errors = list(residuals(evidence, self.predictions, self.serving))
        self.score_sets, self.fit = cache(self._score_sets), cache(self._fit)

    def _hot(self) -> list[Column]:
        """`true_a` and `true_b` beside `prob_a` and `prob_b` are one target, and not two."""
        stems = {name_of(column.name).stem for column in self.named} - {frozenset()}

        def is_label(column: Column) -> bool:
            name = name_of(column.name)
            is_worded = name.says_truth or (name.hints_at_target and name.subject)
            return name.stem in stems or bool(
                is_worded and not (name.says_score and column.has_fractions)
            )

        hot = [c for c in self.serving if c.is_probability and is_label(c)]
        if len(hot) > 1 and (
            self.evidence.has_outputs or is_distribution(complete_rows(hot)).all()
        ):
            return hot
        return []

    def _serves(self, column: Column) -> bool:
        if not self.evidence.has_classes:
            return column.is_numeric
        return bool(column.present) and (column.is_probability or not column.has_fractions)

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
        found = (column for column in self.compared if self.fit(column) is Fit.FOLLOWS)
        return [c for c in found if self.veto(c) is not Veto.SURE and not self.is_decision(c)]

    def is_decision(self, column: Column) -> bool:
        """Tell whether a column is the top class of the scores beside it, or a threshold of one."""
        evidence = self.evidence
        if not (evidence.is_one_file and evidence.has_classes) or name_of(column.name).says_truth:
            return False
        scores = [c for c in self.predictions[:3] if c.has_fractions and not c.parts]
        is_split = len(column.cells) >= MANY_ROWS and any(separates(c, column) for c in scores)
        return is_split or any(evidence.agreement(s, column) == 1 for s in self.score_sets(column))

    def veto(self, column: Column) -> Veto:
        veto = veto_of(column, self.predictions, self.errors, self.evidence)
        return veto or Veto(bool(self.compared) and self.is_decision(column))


def usual_name(search: Search) -> Iterator[Claim]:
    """One that cannot serve stays as a last resort, so that reading names its bad cell."""
    serving = [column for column in search.usual if column in search.serving]
    if search.evidence.kind is Kind.LABELS and len(serving) > 1:
        serving = list(filter(search.fit, serving)) or serving
    has_partner = any(not name_of(column.name).subject for column in search.named)
    strength = Strength.CONFIRMED if has_partner else Strength.NAME
    for column in serving or search.usual:
        yield Claim([column], strength if serving else Strength.LEFTOVER, "it has a usual name")


def named_like_predictions(search: Search) -> Iterator[Claim]:
    """Find several outputs, or one-hot or soft targets, by the names in the other file."""
    evidence, own = search.evidence, search.evidence.predictions
    if evidence.is_one_file or (not own.chosen and with_usual_name(own.columns, PREDICTIONS)):
        return
    scores = own.chosen or _with_empty_outputs(evidence) or own.numeric or own.columns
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


def _with_empty_outputs(evidence: Evidence) -> list[Column]:
    """Beside other outputs, an empty column is one too where the targets' of that name is not."""
    own = [c for c in evidence.predictions.columns if c.name and (c.is_numeric or c.is_empty)]
    if all(column.is_numeric for column in own):
        return []
    true = [column.name for column in evidence.targets.numeric if column.name and column.present]
    matched = {own[i] for i in match_names([column.name for column in own], true)}
    is_beside_others = any(column.is_numeric for column in matched)
    return [c for c in own if c.is_numeric or c in matched] if is_beside_others else []


def beside_an_empty_output(search: Search) -> Iterator[Claim]:
    """An empty `b_pred` makes `b` a target beside `a`, or a model would gain by giving nothing."""
    evidence = search.evidence
    if not evidence.is_one_file or evidence.predictions.chosen or search.usual:
        return
    is_filled: dict[frozenset[str], bool] = {}
    for column in evidence.predictions.columns:
        name = name_of(column.name)
        if name.hints_at_prediction or (name.says_score and evidence.has_classes):
            is_filled[name.subject] = is_filled.get(name.subject) or bool(column.present)
    subjects = {
        column: name.subject
        for column in search.serving
        if (name := name_of(column.name)).subject and name.subject in is_filled
        if not (name.hints_at_prediction or (name.says_score and evidence.has_classes))
    }
    if len({is_filled[subject] for subject in subjects.values()}) > 1:
        choices = [list(subjects)] if evidence.has_outputs else [[column] for column in subjects]
        for columns in choices:
            yield Claim(columns, Strength.CONFIRMED, "predictions are named after them")


def _one_twin(search: Search, predicted: Column, twin: Column) -> Iterator[Claim]:
    """Beside a usual target, a twin may be a class, a feature, or another model's predictions."""
    evidence, rivals = search.evidence, [column for column in search.usual if column is not twin]
    is_copy = evidence.alignment.relation(predicted, twin) in (Relation.SAME, Relation.PERMUTED)
    is_score = evidence.has_classes or with_usual_name([predicted], SCORES)
    is_model = name_of(twin.name).hints_at_prediction or name_of(twin.name).names_a_model
    if twin not in search.free or (rivals and (is_copy or is_score or is_model)):
        return
    if is_model and set(search.followed) - {twin}:
        return
    yield Claim([twin], Strength.CONFIRMED, "the predictions have the same name")
    for rival in rivals:
        fit = evidence.fit([predicted], rival)
        if fit is Fit.FOLLOWS or (fit and rival.has_fractions):
            yield Claim([twin], Strength.NAME, f"{rival.option} has a usual name", against=True)


def predicted_under_its_name(search: Search) -> Iterator[Claim]:
    """Of the columns that both files have, features are the same and a prediction is close."""
    evidence = search.evidence
    if evidence.is_one_file or search.usual:
        return
    for predicted, column in evidence.predictions.twins(search.compared).items():
        differs = evidence.alignment.relation(predicted, column) is Relation.DIFFERENT
        is_model = predicted in search.named
        if differs and not is_model and evidence.fit([predicted], column) is Fit.FOLLOWS:
            yield Claim([column], Strength.WORD, "the predictions' file has its name")


def named_in_a_prediction(search: Search) -> Iterator[Claim]:
    """`price` beside `predicted_price`, or `late` beside `P(late=1)`."""
    named, why = [name_of(c.name) for c in search.named], "a prediction is named after it"
    central = [name_of(column.name) for column in search.predictions if column in search.named]
    if search.hot and not search.usual:
        yield Claim(search.hot, Strength.CONFIRMED, "scores are named after them")
    for column in (c for c in search.compared if c not in search.hot and c not in search.usual):
        name = name_of(column.name)
        is_namesake = name.subject or name.says_target
        partners = [other for other in central if is_namesake and other.subject == name.subject]
        partners += [other for other in named if name.stem and other.stem == name.stem]
        is_sure = name.hints_at_target or any(other.says_prediction for other in partners)
        if partners and is_sure and not (search.evidence.has_classes and column.has_fractions):
            yield Claim([column], Strength.NAME, why)
        elif any(map(str.isalpha, name.subject)):
            scores = [name_of(each[0].name) for each in search.score_sets(column)]
            is_inside = any(name.subject <= other.subject for other in (*central, *scores))
            if is_inside and search.fit(column) >= Fit.POSSIBLE:
                yield Claim([column], Strength.WORD, why)


def target_word(search: Search) -> Iterator[Claim]:
    """`actual_distance` may be a feature, so the predictions must bear the word out."""
    has_model = search.predictions or any(name_of(c.name).hints_at_prediction for c in search.free)
    worded = [c for c in search.serving if name_of(c.name).hints_at_target and c not in search.hot]
    for column in worded[:_MOST_COMPARED]:
        name, why = name_of(column.name), "of a word in its name"
        is_score = name.says_score and column.has_fractions and search.evidence.has_classes
        if column in search.usual:
            yield from [Claim([column], Strength.SUSPECTED, why)] * name.says_truth
        elif not is_score and (fit := search.fit(column)):
            is_alone = not search.predictions or search.followed in ([], [column])
            if fit >= Fit.POSSIBLE and (name.says_target or (is_alone and has_model)):
                yield Claim([column], Strength.WORD, why)
            elif fit >= Fit.POSSIBLE or (is_alone and (name.says_target or search.predictions)):
                yield Claim([column], Strength.SUSPECTED, why)


def error_column(search: Search) -> Iterator[Claim]:
    yield from (claim for each in search.errors for claim in each.claims())


def holds_the_classes(search: Search) -> Iterator[Claim]:
    """Find the one column whose values name the score columns, or are the predicted labels."""
    if not search.evidence.has_classes or search.serving == search.usual:
        return
    predicted = [column for column in search.predictions[:3] if not column.has_fractions]
    found = [
        column
        for column in search.compared or [c for c in search.serving if not c.is_numeric]
        if search.score_sets(column) or any(share_classes(each, column) for each in predicted)
    ]
    # Names of classes are hardly a feature, while 0 and 1 may well be.
    likely = [column for column in found if not search.veto(column)]
    if any(column.is_numeric for column in likely):
        likely = sole_survivor(found, search.veto, search.fit, at_least=Fit.POSSIBLE)
    if len(likely) == 1:
        yield Claim(likely, Strength.CONTENT, "its values are the classes")
    elif len(found) == 1 and not found[0].is_numeric:
        yield Claim(found, Strength.LEFTOVER, "its values are the classes")


def lists_the_classes(search: Search) -> Iterator[Claim]:
    evidence = search.evidence
    if evidence.kind is Kind.MULTILABEL:
        names = {label_key(stem) for stem in stems([c.name for c in evidence.predictions.numeric])}
        for column in (c for c in search.free if not c.is_numeric):
            if names & set(map(label_key, evidence.tags(column))):
                yield Claim([column], Strength.CONTENT, "it lists the classes")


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


def _digits(column: Column) -> int:
    """Return how many significant digits its numbers usually have."""
    digits = (re.sub(r"[eE].*|\D", "", cell).strip("0") for cell in column.present)
    return sorted(map(len, digits))[len(column.present) // 2]


def usual_name_on_a_feature(search: Search) -> Iterator[Claim]:
    """`class` or `Obs` may be one, where the predictions plainly belong to another column."""
    evidence = search.evidence
    for column in search.usual if search.predictions and len(search.compared) > 1 else ():
        if evidence.has_classes:
            is_unlike = search.fit(column) <= Fit.ALIKE and len(column.cells) >= MANY_ROWS
            rivals = (c for c in search.followed if is_unlike and c is not column)
            is_feature = any(
                name_of(c.name).hints_at_target or _is_calibrated_to(search, c) for c in rivals
            )
        else:
            is_unlike = search.fit(column) <= (Fit.POSSIBLE if column.counts_rows else Fit.UNLIKE)
            is_feature = is_unlike and bool(search.followed)
        if is_feature:
            yield Claim([column], Strength.NAME, "the predictions follow another", against=True)


def usual_name_on_a_decision(search: Search) -> Iterator[Claim]:
    """`label` may be the model's own decision, as PyCaret 2's `Label` beside `Score` is."""
    evidence, head = search.evidence, search.evidence.targets.head
    for column in search.usual if evidence.has_classes and len(search.compared) > 1 else ():
        scores = [c for c in head.columns[column.position + 1 :][:1] if c.name == "Score"]
        is_pycaret = column.name == "Label" and any(score.is_confidence for score in scores)
        if not (is_pycaret or (head.rows >= MANY_ROWS and search.is_decision(column))):
            continue
        others = [c for c in search.compared if c is not column and share_classes(c, column)]
        rivals = [
            c for c in others if 0.3 < evidence.agreement([c], column) < 1 and not search.veto(c)
        ]
        why = "it looks like the model's own decision"
        if rivals or (is_pycaret and others):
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
    # Where nothing else is named as a prediction, a column called model or score is one.
    is_unnamed = evidence.is_one_file and not search.predictions
    faint = [column for column in search.serving if name_of(column.name).hints_at_prediction]
    scores = (faint or with_usual_name(search.free, SCORES)) if is_unnamed else []
    free = [column for column in search.free if column not in scores]
    rest = [column for column in free if column not in evidence.reserved] or free
    able = set(search.serving)
    serving = [column for column in rest if column in able]
    if len(serving) == 1 and is_bookkeeping(serving[0]) and not search.fit(serving[0]):
        return
    if len(rest) == 1 and len(evidence.targets.columns) + len(evidence.predictions.chosen) > 1:
        yield Claim(rest, Strength.LEFTOVER, why)
    elif evidence.has_classes:
        fitting = [c for c in serving if search.compared and not c.has_fractions and search.fit(c)]
        if likely := sole_survivor(fitting, search.veto, search.fit, at_least=Fit.POSSIBLE):
            yield Claim(likely, Strength.LEFTOVER, why)
    elif (scores or not is_unnamed) and search.compared:
        likely = sole_survivor(serving, search.veto, search.fit, at_least=Fit.ALIKE)
        if likely or len(serving) == 1:
            yield Claim(likely or serving, Strength.LEFTOVER, why)


RULES = (
    usual_name, named_like_predictions, predicted_under_its_name, named_in_a_prediction,
    target_word, error_column, holds_the_classes, lists_the_classes, followed_alone,
    usual_name_on_a_feature, usual_name_on_a_decision, earlier_model, beside_an_empty_output,
    only_one_left,
)  # fmt: skip


def find_targets(evidence: Evidence) -> Claim:
    search = Search(evidence)
    claims = (claim for rule in RULES for claim in rule(search))
    return decide("target", evidence.targets, claims, search.veto)
