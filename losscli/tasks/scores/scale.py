"""What scores are: logits, probabilities, a label's confidence, or a disguise."""

import numpy as np

from losscli.core.errors import Fault, Place
from losscli.core.fixes import Fix
from losscli.core.inputs import Floats
from losscli.core.names import folded, usual_form
from losscli.core.notes import Note, Remark
from losscli.roles.affixes import match_names
from losscli.roles.evidence import MANY_ROWS, Evidence, Fit, Relation, separates, share_classes
from losscli.roles.score_sets import SUM_TOLERANCE, complete_rows, is_distribution, sum_to_one
from losscli.roles.words import name_of
from losscli.tables.block import Field
from losscli.tables.head import Column
from losscli.tables.selection import choosing
from losscli.tables.values import vector_of

_LAYOUTS = (("predicted", "prediction"), ("prediction_label", "prediction_score"))


def look_like_probabilities(scores: Field, independent: bool) -> bool:
    if independent:
        return all(column.is_probability for column in scores.columns)
    return sum_to_one(scores.columns)


def are_logits(scores: Field, independent: bool, evidence: Evidence, notes: list[Note]) -> bool:
    """Decide what scores are. `independent` columns are each a yes/no question of their own."""
    options, place = evidence.options, Place(scores.columns[0].file)
    looks_like = look_like_probabilities(scores, independent)
    if options.from_ == "logits" and looks_like:
        message = f"The scores in {place} look like probabilities, but were read as logits."
        notes.append(Remark.FROM_LOGITS(message))
    if options.from_ or options.normalize:
        return options.from_ == "logits"
    sample = complete_rows(scores.columns)
    if not independent:
        if not looks_like:
            _refuse_other_scales(sample, place, bool(options.ignore_label))
        return not looks_like
    is_named = all(name_of(column.name).says_logit for column in scores.columns)
    if is_named and looks_like:
        is_spread = len(sample) >= MANY_ROWS and sample.min() < 0.05 and sample.max() > 0.95
        is_shown = is_spread and evidence.fit(scores.columns[:1]) is Fit.FOLLOWS
        problem = "the scores are called logits, but lie between 0 and 1 like probabilities."
        hint = "Say which with --from logits or --from probs."
        raise Fault.UNCLEAR_SCALE(
            problem, hint, place, [Fix.of("--from", "probs")] * bool(is_shown)
        )
    return is_named


def _refuse_other_scales(sample: Floats, place: Place, may_be_padding: bool) -> None:
    hint = "Use --normalize to rescale each row to probabilities, or --from logits."
    if not len(sample) or (may_be_padding and sample.min() == sample.max()):
        problem = "the first rows are all missing a score, so their kind is unknown."
        hint = "Add --from logits or --from probs, and --drop-missing."
        raise Fault.UNCLEAR_SCALE(problem, hint, place)
    if sample.min() >= 0 and sample.max() <= 1:
        problem = "the scores lie between 0 and 1, but rows do not sum to 1."
        hint += " If each column is a yes or no of its own, use --loss bce."
        raise Fault.UNCLEAR_SCALE(problem, hint, place)
    if is_distribution(sample).mean() == 0.5:
        problem = "half of the rows are probabilities, and half are not."
        raise Fault.UNCLEAR_SCALE(problem, "Say which with --from logits or --from probs.", place)
    if len(sample) > 1 and sample.min() >= 0:
        usual = np.median(sums := sample.sum(axis=1))
        if (np.abs(sums / usual - 1) <= SUM_TOLERANCE).mean() > 0.8:
            problem = f"the rows each sum to {usual:.4g}, like percentages or votes."
            raise Fault.UNCLEAR_SCALE(
                problem, hint, place, [Fix.of("--normalize")] * (round(usual) == 100)
            )


def refuse_disguised_scores(scores: Field, evidence: Evidence) -> None:
    """Refuse columns that look like a score for each class, but are not."""
    own, sample = evidence.predictions, complete_rows(scores.columns)
    place, width = Place(own.head.file), len(scores.names)
    if width < 2 or len(sample) < 2:
        return
    is_pair = width == 2 and np.allclose(sample.sum(axis=1), 1, atol=1e-3)
    is_shown = len(set(sample[:, 0])) > 2
    if is_pair and is_shown and sample.min() < -SUM_TOLERANCE and not evidence.options.from_:
        raise Fault.UNCLEAR_SCALE(
            "the two scores are 1 - z and z, for a z that is no probability.",
            "If z is a logit, name it alone with --pred, and add --from logits.",
            place,
            [choosing(own.option, scores.columns[1:]) + Fix.of("--from", "logits")]
            * bool(len(scores.columns) == 2 and not own.chosen and sample.min() < -0.5),
        )
    if (np.diff(sample, axis=1) > 0).any():
        return
    rest = [column for column in own.head.data if not column.has_fractions]
    # The classes of each row may be listed in one cell, or in a column for each rank.
    lists = {c: list(map(vector_of, c.present[:100])) for c in rest}
    ranks = (
        [rest[i] for i in match_names(scores.names, [c.name for c in rest]).values()]
        if rest
        else []
    )
    if len(ranks) == width:
        lists[ranks[0]] = list(map(list, zip(*(column.cells for column in ranks), strict=True)))
    for column, rows in lists.items():
        orders = {tuple(map(str, each)) for each in rows if isinstance(each, list)}
        if (
            len(orders) > 1
            and all(len(set(order)) == width for order in orders)
            and (width > 2 or column not in ranks)
        ):
            raise Fault.UNCLEAR_CLASS(
                f"the scores are sorted by size, and {column.title} seems to give their classes.",
                "Save the scores in one order of classes, or as an object of class: score.",
                place,
            )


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
    return not score.is_confidence and (len(label.classes) == 1 or separates(score, label))


def likely_pair(evidence: Evidence) -> tuple[Column, Column] | None:
    """Find the one column of predicted labels and the one of probabilities, if --pred has not."""
    own, target = evidence.predictions, evidence.target

    def only(columns: list[Column]) -> Column | None:
        named = [c for c in columns if evidence.is_named_prediction(c) or folded(c.name) == "label"]
        close = [column for column in columns if evidence.fit([column]) is Fit.FOLLOWS]
        found = [column for column in columns if column in own.chosen] or named or close or columns
        return found[0] if len(found) == 1 else None

    def is_label(column: Column) -> bool:
        if target is None or column.has_fractions or not share_classes(column, target):
            return False
        is_copy = evidence.alignment.relation(column, target) is not Relation.DIFFERENT
        return evidence.is_named_prediction(column) or not is_copy

    every = [column for column in dict.fromkeys([*own.chosen, *own.columns]) if not column.parts]
    label = only(list(filter(is_label, every)))
    score = only([c for c in every if c.has_fractions and c.is_probability])
    return (label, score) if label and score and set(own.chosen) <= {label, score} else None
