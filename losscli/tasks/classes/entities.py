"""The entities that BIO tags and their relatives mark, found as CoNLL's script finds them."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from losscli.core.errors import Fault
from losscli.core.inputs import Entities, Integers, Mask

OUTSIDE = "O"
# BILOU writes U for S and L for E, and BMES writes M for I.
_TAG = re.compile(r"O|([BIESLUM])[-_](.+)|([BIES])")
_OPENING, _CLOSING = "BSU", "ESLU"
_NO_KIND = "entity"


def is_tag(label: str) -> bool:
    """Tell whether a label is O, or says where in an entity its position is."""
    return bool(_TAG.fullmatch(label))


def mark_entities(labels: Collection[str]) -> bool:
    """Tell whether distinct labels are such tags, allowing for a few others such as PAD."""
    with_kind = [label for label in labels if is_tag(label) and len(label) > 1]
    if not with_kind:
        return OUTSIDE in labels and all(map(is_tag, labels))
    has_scheme = OUTSIDE in labels or any(f"B{x[1:]}" in labels for x in with_kind if x[0] != "B")
    return has_scheme and 2 * sum(map(is_tag, labels)) > len(labels)


def require_whole_entities(score: str, ignores_outside: bool, goes_by_class: bool) -> None:
    """Refuse options that treat a position by its tag, as an entity spans several tags."""
    if ignores_outside:
        raise Fault.BAD_OPTION(
            f"--ignore-label O would hide false entities from {score}.",
            "Leave it out: O is no entity, and so earns no credit.",
        )
    if goes_by_class:
        raise Fault.BAD_OPTION(
            f"{score} counts whole entities, so it takes neither --by target nor --class-weight.",
            "Leave that out: the report lists each kind of entity.",
        )


def entities_of(
    tags: Sequence[str], true: Integers, predicted: Integers, starts: Integers
) -> Entities:
    """Find the entities in both sides' positions among `tags`. Rows begin at `starts`."""
    kind_of = {tag: tag[2:] or _NO_KIND for tag in tags if tag != OUTSIDE}
    kinds = sorted(set(kind_of.values()))
    codes = np.array([kinds.index(kind_of[tag]) if tag in kind_of else -1 for tag in tags])
    opens = np.array([tag[0] in _OPENING for tag in tags])
    closes = np.array([tag[0] in _CLOSING for tag in tags])
    (true_kinds, true_ends), (predicted_kinds, predicted_ends) = (
        _spans(codes[side], opens[side], closes[side], starts) for side in (true, predicted)
    )
    is_hit = (true_kinds >= 0) & (true_kinds == predicted_kinds) & (true_ends == predicted_ends)
    return Entities(tuple(kinds), true_kinds, predicted_kinds, is_hit)


def _spans(
    kinds: Integers, opens: Mask, closes: Mask, starts: Integers
) -> tuple[Integers, Integers]:
    """Return the kind of any entity that begins at each position, and where that one ends."""
    is_break = opens | np.append(True, closes[:-1] | (kinds[1:] != kinds[:-1]))
    is_break[starts] = True
    breaks = np.flatnonzero(is_break)
    ends = np.zeros(len(kinds), np.intp)
    ends[breaks] = np.append(breaks[1:], len(kinds))
    return np.where(is_break, kinds, -1), ends
