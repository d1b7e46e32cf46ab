"""Which names may be a prediction's or a target's, for formats whose layout depends on that."""

from collections.abc import Collection

from losscli.core.names import PREDICTIONS, SCORES, TARGETS, usual_form

_OF_CLASSES = frozenset({"names", "weight", "weights"})  # as in `target_names` and `class_weight`


def suggests_role(name: str) -> bool:
    """Tell whether a name, or a word of it, is usual for a prediction or a target."""
    return _has_word(name, PREDICTIONS | SCORES | TARGETS)


def suggest_both_roles(names: Collection[str]) -> bool:
    """Tell whether one of these names suggests a prediction, and another a target."""
    predictions = {name for name in names if _has_word(name, PREDICTIONS | SCORES)}
    return bool(predictions) and any(_has_word(n, TARGETS) for n in names if n not in predictions)


def _has_word(name: str, usual: frozenset[str]) -> bool:
    form = usual_form(name)
    words = {form, *(word.rstrip("0123456789") for word in form.split("_"))}
    return bool(words & usual) and not words & _OF_CLASSES
