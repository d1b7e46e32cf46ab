"""Give one model's columns their roles: first the targets, and then the predictions."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from losscli.core.errors import Fault, Place, listed
from losscli.core.names import PREDICTIONS, SCORES, TARGETS, USUAL, folded, usual_form
from losscli.core.notes import Doubt, Note
from losscli.roles.claims import Basis, Claim
from losscli.roles.evidence import Candidates, Evidence
from losscli.roles.predictions import PredictionSearch, Shapes, find_predictions
from losscli.roles.targets import find_targets
from losscli.roles.words import name_of
from losscli.tables.block import Field
from losscli.tables.cells import require_whole_vector
from losscli.tables.selection import choosing, require_distinct_names, with_usual_name


class Role(NamedTuple):
    """How one role was given."""

    why: str  # completes "because"
    option: str  # that names its columns
    is_stated: bool = False  # by that option
    is_evident: bool = True  # by an option or a name, or as the file has nothing else
    is_guessed: bool = False  # it is merely left over, or has a word beside another subject
    is_named: bool = True  # by an option, or by a name that is one of this role's
    is_settled: bool = True  # no column that begins after the first rows could change it


class Roles(NamedTuple):
    """How the predictions and the targets of one model were found."""

    prediction: Role
    target: Role = Role("", "--target")

    @property
    def are_stated(self) -> bool:
        """Whether options name both."""
        return self.prediction.is_stated and self.target.is_stated


class Assignment(NamedTuple):
    """The roles of one model's columns. In `evidence`, the targets are chosen."""

    evidence: Evidence
    predictions: Field
    targets: Field
    roles: Roles


def with_targets(evidence: Evidence) -> tuple[Evidence, Claim]:
    """Find the targets, and return the evidence in which they are chosen."""
    own = evidence.predictions
    claim = find_targets(evidence)
    if not set(claim.columns).isdisjoint(own.chosen):
        problem = "--pred and --target name the same column."
        raise Fault.BAD_OPTION(problem, "", Place(own.head.file))
    targets = replace(evidence.targets, chosen=tuple(claim.columns))
    return replace(evidence, predictions=own.without(claim.columns), targets=targets), claim


def assign(
    evidence: Evidence,
    shapes_of: Callable[[PredictionSearch], Shapes],
    notes: list[Note],
    has_targets: bool = True,
) -> Assignment:
    """Find both roles. `shapes_of` says what the task makes of the columns beside the targets."""
    own, targets = evidence.predictions, evidence.targets
    true = None
    if has_targets:
        evidence, true = with_targets(evidence)
    else:
        rest = own.without(with_usual_name(own.columns, TARGETS))
        evidence = replace(evidence, predictions=rest, targets=replace(targets, chosen=()))
    if own.chosen:
        why = f"{own.option} names it" if own.asked else "the columns' names show one forecast"
        predicted = Claim(own.chosen, Basis.OPTION, why)
    else:
        search = PredictionSearch(evidence)
        predicted = find_predictions(search, shapes_of(search))
    for column in predicted.columns:
        if column.parts:
            require_whole_vector(column.present[0], Place(column.file, column=column.title))
    if true is None:
        roles = Roles(_role(predicted, own, "prediction", notes))
    else:
        target = _role(true, targets, "target", notes)
        roles = Roles(_role(predicted, own, "prediction", notes), target)
        if _are_namesakes(predicted, true):
            roles = roles._replace(prediction=roles.prediction._replace(is_guessed=False))
        elif predicted.basis <= Basis.WORD and _is_sole_named_column(true, targets):
            roles = roles._replace(target=target._replace(is_guessed=True))
    predictions = Field.numbers(*predicted.columns)
    return Assignment(evidence, predictions, Field.numbers(*evidence.targets.chosen), roles)


def _role(claim: Claim, candidates: Candidates, name: str, notes: list[Note]) -> Role:
    """Describe how a claim gave a role, and note one that was merely left over."""
    if not candidates.chosen:
        require_distinct_names(claim.columns)
    is_usual = len(claim.columns) == 1 and usual_form(claim.columns[0].name) in USUAL
    is_alone = len(candidates.columns) == len(claim.columns)
    is_guessed = claim.basis is Basis.LEFTOVER and _has_own_name(claim)
    is_guessed |= claim.basis <= Basis.WORD and _has_own_subject(claim)
    if claim.basis <= Basis.WORD and not (is_alone or _has_usual_name(name, claim)):
        taken = f"Took {listed(c.title for c in claim.columns)} in {candidates.head.file}"
        message = f"{taken} as the {name}; {candidates.option} chooses another."
        notes.append(Doubt.COLUMN_ASSUMED(message, choosing(candidates.option, claim.columns)))
    return Role(
        why=claim.why,
        option=candidates.option,
        is_stated=bool(candidates.asked),
        is_evident=bool(candidates.chosen) or is_alone or (is_usual and claim.basis >= Basis.NAME),
        is_guessed=is_guessed,
        is_named=bool(candidates.chosen) or _is_named_as(name, claim, candidates),
        is_settled=(is_usual or bool(candidates.chosen)) and not _may_change(claim, candidates),
    )


def _has_usual_name(role: str, claim: Claim) -> bool:
    usual = TARGETS if role == "target" else PREDICTIONS | SCORES
    return all(usual_form(column.name) in usual for column in claim.columns)


def _is_named_as(role: str, claim: Claim, candidates: Candidates) -> bool:
    """Tell whether the columns' own names, or their partners', say which role they have."""
    names = [name_of(column.name) for column in claim.columns]
    if _has_usual_name(role, claim) or candidates.head.is_in_memory:
        return True
    if role == "prediction":
        return all(name.hints_at_prediction or name.says_score for name in names)
    is_worded = all(name.says_target for name in names)
    return is_worded or (claim.basis >= Basis.NAME and not any(n.says_prediction for n in names))


def _has_own_name(claim: Claim) -> bool:
    """Tell whether a claim is on one column with a name that says nothing of any role."""
    [first, *others] = claim.columns
    name = name_of(first.name)
    is_worded = name.hints_at_prediction or name.hints_at_target or usual_form(first.name) in USUAL
    return not others and any(map(str.isalpha, first.name)) and not is_worded


def _has_own_subject(claim: Claim) -> bool:
    """Tell whether a claim is on a prediction of something named, as `rain_forecast` is."""
    [first, *others] = claim.columns
    name = name_of(first.name)
    return name.says_prediction and name.is_of_something_else and not others


def _is_sole_named_column(claim: Claim, candidates: Candidates) -> bool:
    return not candidates.chosen and len(candidates.columns) == 1 and _has_own_name(claim)


def _may_change(claim: Claim, candidates: Candidates) -> bool:
    """Tell whether an empty column or a later key could still take a role."""
    has_pattern = any(set("*?") & set(name) for name in candidates.asked)
    rivals = [] if candidates.chosen else with_usual_name(candidates.columns, USUAL)
    return has_pattern or any(not column.present for column in (*claim.columns, *rivals))


def _are_namesakes(predicted: Claim, true: Claim) -> bool:
    """Tell whether each prediction has a target's name. One without a name is its own namesake."""

    def names_of(claim: Claim) -> set[object]:
        return {folded(c.name) or (c.file, c.position) for c in claim.columns}

    return names_of(predicted) <= names_of(true)
