"""Which columns hold the targets, and which the predictions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from losscli.core.errors import Fault, Note, Place
from losscli.core.inputs import Kind
from losscli.core.names import PREDICTIONS, SCORES, TARGETS, folded, label_key
from losscli.infer.affixes import match_names, stems
from losscli.infer.selection import named, pasted, rival_sets, undecided, with_usual_name
from losscli.tables.head import Column, Head


@dataclass(frozen=True)
class Side:
    """One file's part in a role: the columns still free for it, and any that an option chose."""

    head: Head
    free: Sequence[Column]
    chosen: Sequence[Column]
    option: str  # the one for hints to suggest

    def without(self, columns: Iterable[Column]) -> "Side":
        taken = set(columns)
        return replace(self, free=[column for column in self.free if column not in taken])

    def twins(self, others: Iterable[Column]) -> dict[Column, Column]:
        """Map each free column that is named like one of the others to that one."""
        return {twin: other for other in others for twin in named(self.free, other.name)}

    @property
    def numeric(self) -> list[Column]:
        return [column for column in self.free if column.is_numeric]


def find_targets(targets: Side, predictions: Side, kind: Kind, notes: list[Note]) -> list[Column]:
    if targets.chosen:
        return list(targets.chosen)
    is_one_file = targets.head is predictions.head
    if not is_one_file and (twins := _named_like_predictions(targets, predictions, kind)):
        return twins
    free = list(targets.free)
    if is_one_file and not predictions.chosen:
        free = list(targets.without(with_usual_name(free, PREDICTIONS | SCORES)).free)
    if len(free) == 1 and (not is_one_file or predictions.chosen or len(targets.free) > 1):
        return free
    if usual := with_usual_name(free, TARGETS):
        if len(usual) > 1:
            raise undecided(targets.head, "target", "--target", usual)
        return usual
    scores = predictions.chosen or predictions.numeric
    is_unnamed = not any(column.name for column in free) or not any(c.name for c in scores)
    width = sum(len(column.parts or [""]) for column in scores)
    if not is_one_file and is_unnamed and len(targets.numeric) == len(free) == width > 1:
        return free
    fitting = [c for c in free if c.is_numeric] if kind is Kind.VALUES else _labels(free, scores)
    if len(fitting) != 1 or (is_one_file and kind is Kind.VALUES and len(targets.numeric) < 2):
        raise undecided(targets.head, "target", "--target", free if len(targets.free) > 1 else [])
    notes.append(_assumed(fitting[0], "target", "--target"))
    return fitting


def _named_like_predictions(targets: Side, predictions: Side, kind: Kind) -> list[Column]:
    """Find several outputs, or one-hot or soft targets, by the prediction columns' names."""
    if not predictions.chosen and with_usual_name(predictions.free, PREDICTIONS):
        return []
    scores = predictions.chosen or predictions.numeric or predictions.free
    names = [name for column in scores for name in column.parts or [column.name]]
    candidates = targets.numeric if len(names) > 1 else targets.free
    pairs = match_names(names, [column.name for column in candidates])
    if len(names) == 1 and pairs and with_usual_name(targets.free, TARGETS):
        # Beside a usual target, a single score may share its name with a class or a feature.
        is_copy = scores[0].cells == candidates[pairs[0]].cells
        if is_copy or kind is not Kind.VALUES or with_usual_name(scores, SCORES):
            return []
    is_independent = kind in (Kind.VALUES, Kind.MULTILABEL) and len(pairs) > 1
    if len(pairs) == len(names) or (is_independent and len(pairs) == len(candidates)):
        return [candidates[position] for position in pairs.values()]
    return []


def _labels(columns: Sequence[Column], scores: Sequence[Column]) -> list[Column]:
    """Return the text columns whose values are the names of score columns."""
    names = [name for column in scores for name in column.parts or [column.name]]
    classes = {label_key(name) for name in (*names, *stems(names))}
    return [
        column
        for column in columns
        if not column.is_numeric
        and 2 * sum(label_key(cell) in classes for cell in column.present) > len(column.present)
    ]


def own_columns(predictions: Side, targets: Side, true: Sequence[Column], kind: Kind) -> Side:
    """Set aside what a prediction file merely repeats: the target, and features."""
    own = predictions.without(true)
    if predictions.head is targets.head or predictions.chosen:
        return own
    features = {folded(column.name) for column in targets.without(true).free if column.name}
    usual = with_usual_name(own.free, PREDICTIONS)
    spare = [c for c in own.free if folded(c.name) in features and c not in usual]
    for twin in named(own.free, true[0].name) if len(true) == 1 else ():
        # Under the target's name there may also be a class, or the very prediction.
        others = own.without([*spare, twin]).numeric
        is_copy = twin.cells == true[0].cells and (kind is Kind.VALUES or len(others) > 1)
        is_label = kind not in (Kind.VALUES, Kind.LABELS) and not twin.has_fractions
        spare += [twin] * (is_copy or is_label)
    spare += _repeated_outputs(own.without(spare), true, kind) if len(true) > 1 else []
    if len(spare) == len(own.free) > 1:
        raise undecided(own.head, "prediction", own.option, own.free)
    return own if len(spare) == len(own.free) else own.without(spare)


def _repeated_outputs(own: Side, true: Sequence[Column], kind: Kind) -> list[Column]:
    """Return the columns that repeat several targets, where others could be the predictions."""
    twins = own.twins(true)
    if not (others := own.without(twins).numeric):
        return []
    is_hot = kind is not Kind.VALUES and not any(twin.has_fractions for twin in twins)
    is_repeat = are_copies(twins) or (is_hot and any(column.has_fractions for column in others))
    return list(twins) if is_repeat else []


def are_copies(twins: Mapping[Column, Column]) -> bool:
    """Tell whether each column's first rows hold the same cells as its twin's, in any order."""
    return all(sorted(twin.cells) == sorted(other.cells) for twin, other in twins.items())


def find_prediction(
    predictions: Side, kind: Kind, holds_targets: bool, notes: list[Note]
) -> Column:
    """Find the one column of predicted values or labels."""
    usual = with_usual_name(predictions.free, PREDICTIONS)
    candidates = usual or (kind is Kind.VALUES and predictions.numeric) or predictions.free
    if len(candidates) != 1:
        raise undecided(predictions.head, "prediction", predictions.option, candidates)
    if not usual and (holds_targets or len(predictions.free) > 1):
        notes.append(_assumed(candidates[0], "prediction", predictions.option))
    return candidates[0]


def find_outputs(predictions: Side, names: Sequence[str]) -> list[Column]:
    """Find the predictions for several targets: a vector, the columns so named, or all left."""
    vectors = [column for column in predictions.free if column.parts]
    if len(vectors) == 1:
        return vectors
    if found := _named_after(names, predictions.free):
        if rivals := _named_after(names, predictions.without(found).numeric):
            raise rival_sets(predictions.head, "outputs", predictions.option, [found, rivals])
        return found
    if not predictions.numeric:
        raise undecided(predictions.head, "prediction", predictions.option, predictions.free)
    return predictions.numeric


def _named_after(names: Sequence[str], columns: Sequence[Column]) -> list[Column]:
    """Return a column for every one of the names, or none."""
    pairs = match_names(names, [column.name for column in columns]) if columns else {}
    return [columns[i] for i in sorted(pairs.values())] if len(pairs) == len(names) else []


def refuse_disguised_outputs(
    head: Head, predictions: Sequence[Column], targets: Sequence[Column]
) -> None:
    """Refuse inferred outputs that are more likely a row number, or the halves of 1,5."""
    first, twin = predictions[0], targets[0]
    if len(predictions) < 2 or first.has_fractions or twin.has_fractions:
        return
    columns = [*predictions, *targets]
    is_distinct = len(set(first.cells)) == len(first.cells) > 2
    if is_distinct and any(column.has_fractions for column in predictions):
        raise Fault.UNCLEAR_COLUMN(
            f"column {first.title} could be an id, or one of several outputs.",
            f"Use {pasted('--id', [first])}, or {pasted('--pred', predictions)}.",
            Place(first.file),
        )
    is_bare = head.format == "CSV" and not any(c.name or c.has_fractions for c in columns)
    if is_bare and len(columns) == 4 and all(map(str.isdigit, predictions[1].cells)):
        raise Fault.UNCLEAR_COLUMN(
            "rows such as 1,5 could be two outputs, or one number with a decimal comma.",
            f"Use --decimal , or {pasted('--pred', predictions)}.",
            Place(first.file),
        )


def _assumed(column: Column, role: str, option: str) -> Note:
    message = f"Took {column.title} in {column.file} as the {role}; {option} chooses another."
    return Note("column-assumed", message)
