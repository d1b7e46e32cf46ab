"""The options that make `compute` read a slice as the whole file was read."""

from collections.abc import Iterator, Sequence

from losscli.core.names import SCORES, usual_form
from losscli.roles.classes import TwoClasses
from losscli.scoring.plan import Plan
from losscli.tables.head import Column
from losscli.tables.selection import choosing
from losscli.tasks.base import Labels, Scores, Values
from losscli.tasks.quantiles.task import Quantiles


def inferred_options(plan: Plan, has_low_score: bool) -> Iterator[str]:
    """Yield those that rest on the rows' values, as a slice's may say something else."""
    reading, options = plan.main, plan.options
    if type(reading) not in (Values, Scores, Labels, Quantiles) or reading.targets is None:
        return
    predicted, true = reading.predictions.columns, reading.targets.columns
    has_named_levels = isinstance(reading, Quantiles) and len(predicted) > 1
    if not (options.pred or has_named_levels or _is_plain(plan, predicted, reading.reasons[0])):
        yield from choosing("--pred", predicted).words
    if not (options.target or _is_plain(plan, true, reading.reasons[1])):
        yield from choosing("--target", true).words
    if not isinstance(reading, Scores):
        return
    if not (options.from_ or options.normalize):
        if reading.scale == "logits":
            yield from ("--from", "logits")
        elif reading.scale == "probabilities" and not has_low_score:  # like a label's confidence
            yield from ("--from", "probs")
    two = reading.classes
    if isinstance(two, TwoClasses) and not two.is_conventional and options.positive is None:
        yield from ("--positive", two.positive)


def _is_plain(plan: Plan, columns: Sequence[Column], why: str) -> bool:
    """Tell whether the name alone gives the role, or no other column could take it."""
    head = next(head for head in plan.heads if columns[0] in head.columns)
    ids = [column for own in (plan.join.columns if plan.join else ()) for column in own]
    others = [column for column in head.data if column not in (*columns, *ids)]
    is_score = len(columns) == 1 and usual_form(columns[0].name) in SCORES
    is_sole_score = is_score and not any(column.has_fractions for column in others)
    return "usual name" in why or is_sole_score or not others
