"""A predicted label beside the probability of that label, as Weka and PyCaret write."""

from losscli.core.names import usual_form
from losscli.infer.evidence import Evidence, share_classes
from losscli.tables.head import Column

_LAYOUTS = (("predicted", "prediction"), ("prediction_label", "prediction_score"))


def label_and_confidence(evidence: Evidence) -> tuple[Column, Column] | None:
    """Return the two columns where --from says that there are such, or their names do."""
    own, scale = evidence.predictions, evidence.options.from_
    if scale == "confidence":
        return (own.chosen[0], own.chosen[1]) if len(own.chosen) == 2 else likely_pair(evidence)
    by_form = {usual_form(column.name): column for column in own.chosen or own.columns}
    for label, score in (map(by_form.get, layout) for layout in _LAYOUTS if not scale):
        if label and score and not label.has_fractions and score.is_probability:
            return None if _is_threshold(label, score) else (label, score)
    return None


def _is_threshold(label: Column, score: Column) -> bool:
    """Tell whether one label goes with all the low scores, which are then those of the other."""
    is_low = score.numbers[:, 0] < 0.5
    low, high = set(label.labels[is_low]), set(label.labels[~is_low])
    return len(low) == 1 and len(label.classes) <= 2 and low.isdisjoint(high)


def likely_pair(evidence: Evidence) -> tuple[Column, Column] | None:
    """Find the one column of predicted labels and the one of probabilities, if --pred has not."""
    own, target = evidence.predictions, evidence.target

    def only(columns: list[Column]) -> Column | None:
        named = list(filter(evidence.is_named_prediction, columns))
        found = [column for column in columns if column in own.chosen] or named or columns
        return found[0] if len(found) == 1 else None

    every = [column for column in dict.fromkeys([*own.chosen, *own.columns]) if not column.parts]
    label = only([c for c in every if target and not c.has_fractions and share_classes(c, target)])
    score = only([c for c in every if c.has_fractions and c.is_probability])
    return (label, score) if label and score and set(own.chosen) <= {label, score} else None
