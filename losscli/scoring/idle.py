"""The options that were given, and had no effect."""

from collections.abc import Iterator

from losscli.core.errors import Fault
from losscli.core.keywords import keywords_of, option_name
from losscli.core.notes import Note, idle_option
from losscli.scoring.plan import Plan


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
    if options.shift and "shift" not in used:
        raise Fault.BAD_OPTION("--shift is for class scores along one sequence, as in [N, T, C].")
    for name, keyword in keywords_of(options).items():
        value = getattr(options, name)
        is_given = value is not None and (keyword.is_input or bool(value))
        if keyword.why_idle and is_given and name not in used:
            yield idle_option(option_name(name), keyword.why_idle)


def _options_used(plan: Plan, aggregates: bool) -> set[str]:
    """Return those that the tasks used, and those that any run can use in the right setting."""
    used: set[str] = set()
    for (_, number), task in plan.tasks.items():
        used |= task.options_used(plan.measures[number])
    if len(plan.heads) > 1:
        used |= {"by_order"}
    if plan.matching.join:
        used |= {"repeat_ids"}
    if plan.history:
        used |= {"history", "series"}
    if plan.options.by:
        used |= {"sort", "min_rows"}
    if aggregates:
        used |= {"by", "weight", "class_weight"}
    return used
