"""The options that were given, and had no effect."""

from collections.abc import Iterator

from losscli.core.errors import Fault, listed
from losscli.core.keywords import keywords_of, option_name
from losscli.core.notes import Note, idle_option
from losscli.scoring.plan import Plan
from losscli.tasks.options import NO_MASK


def idle_options(plan: Plan, aggregates: bool) -> Iterator[Note]:
    """Refuse those that show the files to be other than the user thinks, and note the rest."""
    options, used = plan.options, _options_used(plan, aggregates)
    if options.subset and plan.matching.join is None:
        raise Fault.BAD_OPTION("--subset needs two files that share an id.", "Name it with --id.")
    if options.normalize and "normalize" not in used:
        raise Fault.BAD_OPTION(
            "--normalize has nothing to rescale here.",
            "It is for several columns of class probabilities, under a loss such as cross-entropy.",
        )
    if not any(measure.loss.kind.has_classes for measure in plan.measures):
        _refuse_options_on_classes(plan)
    if options.shift and "shift" not in used:
        raise Fault.BAD_OPTION("--shift is for class scores along one sequence, as in [N, T, C].")
    if options.mask not in (None, NO_MASK) and "mask" not in used:
        raise Fault.BAD_OPTION(
            "--mask is for tokens, sequences of labels, and arrays of three axes or more.",
            "To choose whole rows, use --where. Of a matrix, save x[mask == 1].",
        )
    for name, keyword in keywords_of(options).items():
        value = getattr(options, name)
        is_given = value is not None and (keyword.is_input or bool(value))
        if keyword.why_idle and is_given and name not in used:
            yield idle_option(option_name(name), keyword.why_idle)


def _refuse_options_on_classes(plan: Plan) -> None:
    """Refuse an option that speaks of class scores, which a loss on numbers would take as given."""
    options = plan.options
    is_of_scores = options.from_ in ("logits", "probs", "confidence")
    if is_of_scores or options.positive is not None:
        option = f"--from {options.from_}" if is_of_scores else "--positive"
        labels = listed(measure.label for measure in plan.measures)
        raise Fault.BAD_OPTION(
            f"{option} is for class scores, but {labels} would take the numbers as they are.",
            "Use a loss on classes, such as brier or cross-entropy, or leave the option out.",
        )


def _options_used(plan: Plan, aggregates: bool) -> set[str]:
    """Return those that the tasks used, and those that any run can use in the right setting."""
    used: set[str] = set()
    for (_, number), task in plan.tasks.items():
        used |= task.options_used(plan.measures[number])
    if len(plan.heads) > 1:
        used |= {"by_order"}
    if plan.matching.join or len(plan.heads) == 1:
        used |= {"repeat_ids"}
    if plan.history:
        used |= {"history", "series"}
    if plan.options.by:
        used |= {"sort", "min_rows"}
    if aggregates:
        used |= {"by", "weight", "class_weight"}
    return used
