"""Which columns hold the targets. Names and structure claim them, and values may object."""

from collections.abc import Iterator

from losscli.core import kinds
from losscli.core.names import PREDICTIONS, SCORES, label_key
from losscli.roles.affixes import has_names, match_names, stems
from losscli.roles.claims import (
    Basis,
    Claim,
    Columns,
    any_of,
    strongest,
    titles,
    unclaimed,
    unclear,
)
from losscli.roles.evidence import Evidence, Fit, share_classes
from losscli.roles.objections import objection_to, offers
from losscli.roles.target_search import TargetSearch
from losscli.roles.vetoes import Veto, is_bookkeeping, sole_survivor, unvetoed
from losscli.roles.words import name_of
from losscli.rows.alignment import Sameness
from losscli.tables.block import Field
from losscli.tables.head import Column
from losscli.tables.selection import with_usual_name


def find_targets(evidence: Evidence) -> Claim:
    """Return the claim on the targets that stands, or refuse with the columns to try."""
    candidates = evidence.targets
    if candidates.chosen:
        return Claim(candidates.chosen, Basis.OPTION, f"{candidates.option} names it")
    search = TargetSearch(evidence)
    claims = (claim for rule in _RULES for claim in rule(search))
    best = strongest(unvetoed(claims, search.veto))
    if not best:
        likely = [column for column in candidates.columns if search.veto(column) is not Veto.SURE]
        raise unclaimed("target", candidates, likely, offers(search))
    if len(best) > 1:
        best.sort(key=lambda claim: -search.fit(claim.columns[0]))
        raise any_of("target", candidates, [claim.columns for claim in best])
    [claim] = best
    objection = objection_to(search, claim.columns[0]) if len(claim.columns) == 1 else None
    if objection:
        problem = f"{titles(claim.columns)} may not be the target, as {objection.why}."
        raise unclear(candidates, problem, objection.offers)
    return claim


def _usual_name(search: TargetSearch) -> Iterator[Claim]:
    """Claim the columns with a standard target name, such as `y_true`.

    One that cannot serve stays as a last resort, so that reading names its bad cell.
    """
    why = "it has a usual name"
    serving = [column for column in search.usual if column in search.serving]
    if search.evidence.kind == kinds.LABELS and len(serving) > 1:
        serving = list(filter(search.fit, serving)) or serving
    if not serving:
        yield from (Claim([column], Basis.LEFTOVER, why) for column in search.usual)
    has_partner = any(not name_of(column.name).subject for column in search.named)
    basis = Basis.NAME_AND_STRUCTURE if has_partner else Basis.NAME
    yield from (Claim([column], basis, why) for column in serving)


def _named_alike_in_both_files(search: TargetSearch) -> Iterator[Claim]:
    """Claim the columns that the predictions' file has too: outputs, or one-hot or soft targets."""
    evidence, own = search.evidence, search.evidence.predictions
    if evidence.is_one_file:
        return
    yield from _predicted_among_features(search)
    if not own.chosen and with_usual_name(own.columns, PREDICTIONS):
        return
    scores = own.chosen or _with_empty_outputs(evidence) or own.numeric or own.columns
    names = Field.numbers(*scores).names
    columns = evidence.targets.numeric if len(names) > 1 else evidence.targets.columns
    twins = [columns[i] for i in match_names(names, [c.name for c in columns]).values()]
    why = "the predictions have the same name"
    has_every_output = evidence.kind.has_outputs and len(twins) == len(columns)
    is_unnamed = not (has_names(names) and any(column.name for column in columns))
    if len(names) == 1:
        if twins and _may_be_target(search, scores[0], twins[0]):
            yield Claim(twins, Basis.NAME_AND_STRUCTURE, why)
    elif len(twins) > 1 and (len(twins) == len(names) or has_every_output):
        yield Claim(twins, Basis.NAME_AND_STRUCTURE, f"{why}s")
    elif is_unnamed and len(columns) == len(evidence.targets.columns) == len(names):
        yield Claim(columns, Basis.STRUCTURE, "there are as many as there are predictions")


def _predicted_among_features(search: TargetSearch) -> Iterator[Claim]:
    """Claim a column whose twin is close to it, where the twins of features are the same."""
    evidence = search.evidence
    if search.usual:
        return
    for predicted, column in evidence.predictions.twins(search.compared).items():
        differs = evidence.alignment.relation(predicted, column) is Sameness.DIFFERENT
        is_model = predicted in search.named
        if differs and not is_model and evidence.fit([predicted], column) is Fit.FOLLOWS:
            yield Claim([column], Basis.WORD, "the predictions' file has its name")


def _with_empty_outputs(evidence: Evidence) -> list[Column]:
    """Return the model's outputs, if one is an empty column whose namesake has targets."""
    own = [c for c in evidence.predictions.columns if c.name and (c.is_numeric or c.is_empty)]
    if all(column.is_numeric for column in own):
        return []
    true = [column.name for column in evidence.targets.numeric if column.name and column.present]
    matched = {own[i] for i in match_names([column.name for column in own], true)}
    if not any(column.is_numeric for column in matched):
        return []
    return [column for column in own if column.is_numeric or column in matched]


def _may_be_target(search: TargetSearch, predicted: Column, twin: Column) -> bool:
    """Tell whether a prediction's namesake is not a class, a feature or another model's column."""
    evidence, name = search.evidence, name_of(twin.name)
    is_model = name.hints_at_prediction or name.names_a_model
    if twin not in search.free or (is_model and set(search.followed) - {twin}):
        return False
    if set(search.usual) <= {twin}:
        return True
    is_copy = evidence.alignment.relation(predicted, twin) in (Sameness.SAME, Sameness.PERMUTED)
    return not (is_copy or is_model or search.has_classes or with_usual_name([predicted], SCORES))


def _named_in_a_prediction(search: TargetSearch) -> Iterator[Claim]:
    """Claim `price` beside `predicted_price`, or `late` beside `P(late=1)`."""
    why = "a prediction is named after it"
    if search.hot and not search.usual:
        yield Claim(search.hot, Basis.NAME_AND_STRUCTURE, "scores are named after them")
    named = [name_of(column.name) for column in search.named]
    central = [name_of(column.name) for column in search.predictions if column in search.named]
    for column in search.compared:
        if column in search.hot or column in search.usual:
            continue
        name = name_of(column.name)
        has_subject = name.subject or name.says_target
        partners = [other for other in central if has_subject and other.subject == name.subject]
        partners += [other for other in named if name.stem and other.stem == name.stem]
        is_sure = name.hints_at_target or any(other.says_prediction for other in partners)
        if partners and is_sure and not (search.has_classes and column.has_fractions):
            yield Claim([column], Basis.NAME, why)
        elif any(map(str.isalpha, name.subject)):
            scores = [name_of(each[0].name) for each in search.score_sets(column)]
            is_inside = any(name.subject <= other.subject for other in (*central, *scores))
            if is_inside and search.fit(column) >= Fit.POSSIBLE:
                yield Claim([column], Basis.WORD, why)


def _beside_an_empty_output(search: TargetSearch) -> Iterator[Claim]:
    """Claim `a` and `b` beside `a_pred` and an empty `b_pred`, or giving nothing would pay."""
    evidence = search.evidence
    if not evidence.is_one_file or evidence.predictions.chosen or search.usual:
        return

    def is_models(column: Column) -> bool:
        name = name_of(column.name)
        return name.hints_at_prediction or (name.says_score and search.has_classes)

    outputs = list(filter(is_models, evidence.predictions.columns))
    predicted = {name_of(column.name).subject for column in outputs} - {frozenset()}
    filled = {name_of(column.name).subject for column in outputs if column.present}
    found = [c for c in search.serving if name_of(c.name).subject in predicted and not is_models(c)]
    if len({name_of(column.name).subject in filled for column in found}) > 1:
        for columns in [found] if evidence.kind.has_outputs else [[column] for column in found]:
            yield Claim(columns, Basis.NAME_AND_STRUCTURE, "predictions are named after them")


def _holds_the_classes(search: TargetSearch) -> Iterator[Claim]:
    """Claim the one column whose values name the score columns, or are the predicted labels."""
    evidence, why = search.evidence, "its values are the classes"
    if evidence.kind == kinds.MULTILABEL:
        classes = set(map(label_key, stems([c.name for c in evidence.predictions.numeric])))
        for column in search.free:
            if not column.is_numeric and classes & set(map(label_key, evidence.tags(column))):
                yield Claim([column], Basis.STRUCTURE, "it lists the classes")
    if not search.has_classes or search.serving == search.usual:
        return
    predicted = [column for column in search.predictions[:3] if not column.has_fractions]
    found = [
        column
        for column in search.compared or [c for c in search.serving if not c.is_numeric]
        if search.score_sets(column) or any(share_classes(each, column) for each in predicted)
    ]
    likely = [column for column in found if not search.veto(column)]
    # Names of classes are hardly a feature, while 0 and 1 may well be.
    if any(column.is_numeric for column in likely):
        likely = sole_survivor(found, search.veto, search.fit, at_least=Fit.POSSIBLE)
    if len(likely) == 1:
        yield Claim(likely, Basis.STRUCTURE, why)
    elif len(found) == 1 and not found[0].is_numeric:
        yield Claim(found, Basis.LEFTOVER, why)


def _of_the_first_model(search: TargetSearch) -> Iterator[Claim]:
    """Claim for a later model what the first one predicts."""
    if search.evidence.earlier:
        yield Claim(search.evidence.earlier, Basis.STRUCTURE, "the first model predicts it")


def _word(search: TargetSearch) -> Iterator[Claim]:
    """Claim a column with a target's word, or the one that an error column is measured from.

    `actual_distance` may be a feature, so the predictions must not speak against the word.
    """
    has_model = search.predictions or any(name_of(c.name).hints_at_prediction for c in search.free)
    for column in search.worded:
        is_alone = not search.predictions or search.followed in ([], [column])
        is_clear = name_of(column.name).says_target or (is_alone and has_model)
        if is_clear and search.fit(column) >= Fit.POSSIBLE:
            yield Claim([column], Basis.WORD, "of a word in its name")
    yield from (each.claim for each in search.errors if each.is_named_error)


def _only_one_left(search: TargetSearch) -> Iterator[Claim]:
    """Claim the one column that could be a target."""
    evidence, why = search.evidence, "no other is left"
    if not evidence.is_one_file and len(evidence.targets.columns) == 1:
        yield Claim(evidence.targets.columns, Basis.NAME_AND_STRUCTURE, "it is the only column")
    if search.usual:
        return
    # Where nothing else is named as a prediction, a column called model or score is one.
    lacks_model = evidence.is_one_file and not search.predictions
    faint = [column for column in search.serving if name_of(column.name).hints_at_prediction]
    models = (faint or with_usual_name(search.free, SCORES)) if lacks_model else []
    free = [column for column in search.free if column not in models]
    rest = [column for column in free if column not in evidence.reserved] or free
    serving = list(filter(set(search.serving).__contains__, rest))
    if len(serving) == 1 and is_bookkeeping(serving[0]) and not search.fit(serving[0]):
        return
    left: Columns = []
    if len(rest) == 1 and len(evidence.targets.columns) + len(evidence.predictions.chosen) > 1:
        left = rest
    elif search.compared and search.has_classes:
        fitting = [column for column in serving if not column.has_fractions and search.fit(column)]
        left = sole_survivor(fitting, search.veto, search.fit, at_least=Fit.POSSIBLE)
    elif search.compared and (models or not lacks_model):
        is_alone = len(serving) == 1
        left = serving if is_alone else sole_survivor(serving, search.veto, search.fit, Fit.ALIKE)
    if left:
        yield Claim(left, Basis.LEFTOVER, why)


_RULES = (
    _usual_name,
    _named_alike_in_both_files,
    _named_in_a_prediction,
    _beside_an_empty_output,
    _holds_the_classes,
    _of_the_first_model,
    _word,
    _only_one_left,
)
