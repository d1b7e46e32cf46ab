"""Which columns hold the predictions, once the targets are known.

The rules here are about names, and serve every task. A task says which columns could serve it,
and what its own structure shows.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from losscli.core import kinds
from losscli.core.names import PREDICTIONS, SCORES, folded, usual_form
from losscli.roles.affixes import common, match_names
from losscli.roles.claims import Basis, Claim, Columns, any_of, strongest, unclaimed, unclear
from losscli.roles.evidence import FEW_ROWS, Evidence, Fit, holds_labels
from losscli.roles.guard import FAR_IN_RANK, Rival, guard
from losscli.roles.vetoes import Veto, is_bookkeeping, residuals, sole_survivor, unvetoed, veto_of
from losscli.roles.words import BOUNDS, Name, name_of
from losscli.rows.alignment import Sameness
from losscli.tables.block import Field
from losscli.tables.head import Column
from losscli.tables.selection import with_usual_name

MOST_COMPARED = 200


class Shapes(NamedTuple):
    """What a task makes of the free columns."""

    singles: Columns  # each could be the whole prediction
    plausible: Columns  # those of them that are on the scale that the loss wants
    claims: Sequence[Claim] = ()  # that its own structure makes, the preferred first
    offers: Sequence[Columns] = ()  # sets that its structure suggests, short of a claim


class PredictionSearch:
    """The evidence, less the columns that copy the targets' file."""

    def __init__(self, evidence: Evidence) -> None:
        own, target = evidence.predictions, evidence.target
        originals = own.without(_copies_of_targets(evidence)).columns or own.columns
        self.free = _set_aside(evidence, originals, _shared_features(evidence))
        self.spare = _set_aside(evidence, self.free, evidence.reserved)
        self.evidence = replace(evidence, predictions=replace(own, columns=self.free))
        self.has_one_column = len(own.columns) == 1
        self.had_copy = len(originals) < len(own.columns)
        self.errors = list(residuals(self.evidence, [target], self.free)) if target else []

    def veto(self, column: Column) -> Veto:
        """Tell whether a column is something else than a prediction of the target."""
        evidence, name = self.evidence, name_of(column.name)
        # `pred_tax` is for another target, where it follows `tax`.
        other = self._other_targets.get(name.subject) if name.says_prediction else None
        if name.says_truth or (other and evidence.fit([column], other) >= Fit.POSSIBLE):
            return Veto.SURE
        return veto_of(column, evidence.targets.chosen, self.errors, evidence)

    @cached_property
    def _other_targets(self) -> dict[frozenset[str], Column]:
        targets = self.evidence.targets
        own = {frozenset(), *(name_of(column.name).subject for column in targets.chosen)}
        names = {column: name_of(column.name) for column in targets.without(targets.chosen).numeric}
        return {
            name.subject: column
            for column, name in names.items()
            if not (name.subject in own or name.hints_at_prediction or name.says_score)
        }

    def followers(self, columns: Columns) -> list[Column]:
        """Return the columns that could be a model by their values, the closest first."""
        if self.evidence.target is None:
            return []
        found = [
            [column]
            for column in columns[:MOST_COMPARED]
            if self.evidence.fit([column]) is Fit.FOLLOWS and not self.veto(column)
        ]
        return [column for [column] in self.closest_first(found)]

    def closest_first(self, choices: Sequence[Columns]) -> list[Columns]:
        """Order choices by their agreement with the target. Equal ones keep their order."""
        evidence, target = self.evidence, self.evidence.target
        if target is None:
            return list(choices)
        return sorted(choices, key=lambda each: -np.nan_to_num(evidence.agreement(each, target)))


def find_predictions(search: PredictionSearch, shapes: Shapes) -> Claim:
    """Return the claim on the predictions that stands, or refuse with the columns to try."""
    candidates = search.evidence.predictions
    claims = [*_by_name(search, shapes), *shapes.claims, *_outputs(search)]
    if not any(claim.basis > Basis.WORD for claim in unvetoed(claims, search.veto)):
        claims += [*_by_word(search, shapes), *_only_one_left(search, shapes)]
    best = strongest(unvetoed(claims, search.veto))
    if not best:
        likely = [column for column in candidates.columns if search.veto(column) is not Veto.SURE]
        raise unclaimed("prediction", candidates, likely, _offers(search, shapes))
    if len(best) > 1:
        choices = search.closest_first([claim.columns for claim in best])
        raise any_of("prediction", candidates, choices)
    [claim] = best
    if claim.basis <= Basis.WORD and len(claim.columns) == 1:
        guard(other_columns(search, shapes.plausible, claim.columns[0]))
    return claim


def _by_name(search: PredictionSearch, shapes: Shapes) -> Iterator[Claim]:
    """Claim a column with a standard name such as `y_pred`, or one named after the target."""
    evidence, target, why = search.evidence, search.evidence.target, "it has a usual name"
    usual = with_usual_name(search.free, PREDICTIONS)
    vectors = [column for column in search.free if column.parts and evidence.kind.has_classes]
    serving = [c for c in usual + with_usual_name(vectors, SCORES) if c in shapes.singles]
    yield from (Claim([column], Basis.NAME, why) for column in serving)
    if target is None:
        return
    if not serving and evidence.kind in (kinds.NUMBERS, kinds.LABELS):
        # As a last resort, so that reading names its bad cell.
        yield from (Claim([column], Basis.LEFTOVER, why) for column in usual)
    true = name_of(target.name)
    for column in shapes.singles:
        name = name_of(column.name)
        is_namesake = name.subject == true.subject if true.subject else name.stem == true.stem
        if is_namesake and name.stem and evidence.is_named_prediction(column):
            yield Claim([column], Basis.NAME, "it is named after the target")


def _outputs(search: PredictionSearch) -> Iterator[Claim]:
    """Claim a column for each of several targets, as `u_pred` and `v_pred` for `u` and `v`."""
    evidence = search.evidence
    if evidence.target or not evidence.kind.has_outputs:
        return
    named = sorted(_named_outputs(search), key=lambda each: not _affix_of(each).says_prediction)
    yield from (Claim(each, Basis.NAME, "they are named after the targets") for each in named)
    numeric = [column for column in search.spare if column.is_numeric]
    vectors = [column for column in numeric if column.parts]
    if len(vectors) == 1:
        yield Claim(vectors, Basis.LEFTOVER, "it is the only vector")
    elif len(numeric) > 1:
        yield Claim(numeric, Basis.LEFTOVER, "no other is left")


def _named_outputs(search: PredictionSearch) -> Iterator[Columns]:
    """Yield each set of columns that has the targets' names, unless it is no model's."""
    evidence, columns = search.evidence, search.free
    names = Field.numbers(*evidence.targets.chosen).names
    has_scores = evidence.kind.has_classes and any(
        column.has_fractions and evidence.is_named_prediction(column) for column in columns
    )
    while columns:
        pairs = match_names(names, [column.name for column in columns])
        if len(pairs) < len(names):
            return
        found = [columns[i] for i in sorted(pairs.values())]
        affix = _affix_of(found)
        are_decisions = has_scores and not any(column.has_fractions for column in found)
        if not (affix.words & BOUNDS or affix.says_truth or are_decisions):
            yield found
        taken = set(found)
        columns = [column for column in columns if column.is_numeric and column not in taken]


def _affix_of(columns: Columns) -> Name:
    return name_of(" ".join(common([column.name for column in columns])))


def _by_word(search: PredictionSearch, shapes: Shapes) -> Iterator[Claim]:
    """Claim the columns with a prediction's word, and the one that an error is measured to.

    Named models tie, good or bad. A faint word, as in `calc`, counts only on the one column that
    follows the target. `rain_forecast` may be a feature, so it ties with a model such as `xgb`.
    """
    clear, faint = _worded(search, shapes)
    if not clear and len(faint) == 1 and name_of(faint[0].name).hints_at_prediction:
        clear = faint if search.followers(shapes.plausible) == faint else []
    elif clear and all(name_of(column.name).is_of_something_else for column in clear):
        clear += search.followers([c for c in faint if name_of(c.name).names_a_model])
    yield from (Claim([column], Basis.WORD, "of a word in its name") for column in clear)
    yield from (each.claim for each in search.errors if each.is_named_error)


def _worded(search: PredictionSearch, shapes: Shapes) -> tuple[list[Column], list[Column]]:
    """Return the columns with a clear word of a prediction, and those with a faint one."""
    evidence, target = search.evidence, search.evidence.target
    clear, faint = [], []
    for column in shapes.singles[:MOST_COMPARED]:
        name = name_of(column.name)
        is_sometimes_right = target and not column.is_numeric and column.classes & target.classes
        if not (column.parts or is_sometimes_right or evidence.fit([column])):
            continue
        # Many a feature is some score, so a score's word is clear only where it suits the loss.
        is_clear = name.says_prediction or name.says_logit or column in shapes.plausible
        is_faint = name.hints_at_prediction or name.names_a_model
        if evidence.is_named_prediction(column) and is_clear:
            clear.append(column)
        elif (is_faint or usual_form(column.name) in SCORES) and not search.veto(column):
            faint.append(column)
    return clear, faint


def _only_one_left(search: PredictionSearch, shapes: Shapes) -> Iterator[Claim]:
    """Claim the one column that could be a prediction."""
    evidence, spare = search.evidence, search.spare
    if evidence.kind == kinds.LABELS and search.had_copy:
        return  # the copy of the labels may be a perfect model's, and the rest features
    numeric = [column for column in spare if column.is_numeric]
    takes_any_column = evidence.kind in (kinds.NUMBERS, kinds.LABELS)
    if takes_any_column and with_usual_name(search.free, PREDICTIONS):
        return
    if len(numeric) > 1 and with_usual_name(numeric, PREDICTIONS):
        return
    able = shapes.plausible if len(numeric) > 1 else shapes.singles
    serving = [c for c in able if c in spare and (c.is_numeric or evidence.fit([c]))]
    has_labels = any(not column.is_numeric for column in serving)
    left = spare if len(spare) == 1 or has_labels else numeric
    if len(left) != 1 or _is_row_metric(search, left[0]):
        left = sole_survivor(serving, search.veto, lambda c: evidence.fit([c]), Fit.POSSIBLE)
        left = [column for column in left if column.name]  # a bare matrix belongs together
    if left:
        yield Claim(left, Basis.LEFTOVER, "no other is left")


def _is_row_metric(search: PredictionSearch, column: Column) -> bool:
    """Tell whether a column is named as a row's metric, and nothing speaks against that."""
    if search.has_one_column or not is_bookkeeping(column):
        return False
    return not (column.has_fractions and search.evidence.fit([column]) is Fit.FOLLOWS)


def _offers(search: PredictionSearch, shapes: Shapes) -> list[Columns]:
    """Return the columns that there is evidence for, short of a claim."""
    singles = search.followers(shapes.plausible) or _worded(search, shapes)[1]
    by_errors = [each.other for each in search.errors if not search.veto(each.other)]
    return [*shapes.offers, *([column] for column in dict.fromkeys([*by_errors, *singles]))]


def other_columns(search: PredictionSearch, columns: Columns, taken: Column) -> Iterator[Rival]:
    """Yield each other column that follows the target, as a rival to the one that was taken."""
    evidence, target = search.evidence, search.evidence.target
    if target is None or taken.parts:
        return
    is_score = evidence.kind.has_classes and not holds_labels(taken, target)
    for column in search.followers([c for c in columns if c is not taken and not c.parts]):
        if evidence.kind.has_classes and holds_labels(column, target) == is_score:
            continue  # the errors of labels and of scores are not on one scale
        problem = (
            f"the prediction could be {taken.title}, but {column.title} fits the target far better."
        )
        refusal = unclear(evidence.predictions, problem, [[column], [taken]])
        rival = Rival(evidence.errors(taken, target), evidence.errors(column, target), refusal)
        yield rival._replace(factor=FAR_IN_RANK) if is_score else rival


def _copies_of_targets(evidence: Evidence) -> Collection[Column]:
    """Return the columns under the targets' names that are no predictions, or not those wanted."""
    own, true = evidence.predictions, evidence.targets.chosen
    twins = {} if evidence.is_one_file else own.twins(true)
    takes_labels = evidence.kind == kinds.LABELS and len(true) == 1
    # Predicted labels are a permutation of the targets wherever two mistakes cancel.
    copied = [Sameness.SAME] if takes_labels else [Sameness.SAME, Sameness.PERMUTED]
    is_copy = all(evidence.alignment.relation(*pair) in copied for pair in twins.items())
    needs_scores = evidence.kind.has_classes and not takes_labels
    are_decisions = needs_scores and not any(twin.has_fractions for twin in twins)
    has_scores = any(column.has_fractions for column in own.columns)
    return twins if is_copy or (are_decisions and has_scores) else ()


def _shared_features(evidence: Evidence) -> set[Column]:
    """Return the columns that the targets' file has too, beside the targets."""
    if evidence.is_one_file:
        return set()
    others = evidence.targets.without(evidence.targets.chosen).columns
    names = {folded(column.name) for column in others if column.name}
    shared = (column for column in evidence.predictions.columns if folded(column.name) in names)
    return {column for column in shared if not evidence.is_named_prediction(column)}


def _set_aside(evidence: Evidence, columns: Columns, aside: Collection[Column]) -> Columns:
    """Leave columns out, unless nothing else is left, or only they follow the target."""

    def any_follows(some: Columns) -> bool:
        long = (column for column in some[:MOST_COMPARED] if len(column.cells) >= FEW_ROWS)
        return any(evidence.fit([column]) is Fit.FOLLOWS for column in long)

    rest = [column for column in columns if column not in aside]
    if len(rest) <= 2 and any_follows([c for c in columns if c in aside]) and not any_follows(rest):
        return columns
    return rest or columns
