"""Look through what column names share: `prob_dog`, `.pred_dog` and `probability(dog)` are dog."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from losscli.core.names import label_key

# A decimal such as 1.0 is one word, and a minus sign may belong to the number after it.
_WORD = re.compile(r"\d+(?:\.\d+)?|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+|\S")
_MOST_WORDS = 24
_REMEMBERED_NAMES = 2048  # as several rules cut each name of a wide file


class Affix(NamedTuple):
    prefix: str = ""
    suffix: str = ""

    def fits(self, name: str) -> bool:
        is_longer = len(name) > len(self.prefix) + len(self.suffix)
        return is_longer and name.startswith(self.prefix) and name.endswith(self.suffix)

    def stem(self, name: str) -> str:
        return name.removeprefix(self.prefix).removesuffix(self.suffix)


@lru_cache(maxsize=_REMEMBERED_NAMES)
def splits(name: str) -> tuple[tuple[Affix, str], ...]:
    """Return every way to cut a name, between words, into a stem and what surrounds it."""
    found = [(Affix(), name)]
    words = [word.span() for word in _WORD.finditer(name)]
    if len(words) <= _MOST_WORDS:
        for first, (start, _) in enumerate(words):
            for _, end in words[first:]:
                if (start, end) != (0, len(name)):
                    found.append((Affix(name[:start], name[end:]), name[start:end]))
    return tuple(found)


def revealing(names: Sequence[str], labels: Collection[str]) -> list[Affix]:
    """Return the affixes under which the most labels name a column; none, if no label does.

    An affix counts only if several names share it, and never ahead of the plain names.
    """
    keys = {label_key(label) for label in labels}
    named: defaultdict[Affix, set[str]] = defaultdict(set)
    for name in filter(None, names):
        for affix, stem in splits(name):
            if label_key(stem) in keys:
                named[affix].add(label_key(stem))
    most = max(map(len, named.values()), default=0)
    best = [
        affix
        for affix, found in named.items()
        if len(found) == most and (most > 1 or affix == Affix() or sum(map(affix.fits, names)) > 1)
    ]
    return [Affix()] if Affix() in best else best


def common(names: Sequence[str]) -> Affix:
    """Return the longest affix that all the names share."""
    if len(names) < 2:
        return Affix()
    candidates = [affix for affix, _ in splits(names[0]) if all(map(affix.fits, names))]
    for name in names[1:4]:  # so that the cut falls between words in the others too
        cuts = {affix for affix, _ in splits(name)}
        candidates = [affix for affix in candidates if affix in cuts]
    candidates = [a for a in candidates if all(any(map(str.isalnum, a.stem(n))) for n in names[:4])]
    return max(candidates, key=lambda affix: len("".join(affix)), default=Affix())


def stems(names: Sequence[str]) -> list[str]:
    return list(map(common(names).stem, names))


def has_names(names: Sequence[str]) -> bool:
    """Tell whether columns have names of their own, and not none or pandas' 0, 1, 2..."""
    return all(names) and set(names) != set(map(str, range(len(names))))


def match_names(left: Sequence[str], right: Sequence[str]) -> dict[int, int]:
    """Pair positions by name: as the names are, or through either side's shared affix."""
    if not all(left) or not all(right):
        return {}
    plain = _paired(left, right)
    if len(plain) == min(len(left), len(right)):
        return plain
    left_stems = stems(left)
    attempts: list[tuple[Sequence[str], Sequence[str]]]
    attempts = [(left_stems, right), (left_stems, stems(right))]
    attempts += [
        (names, [affix.stem(name) if affix.fits(name) else "" for name in right])
        for names in (left, left_stems)
        if len(left) > 1
        for affix in revealing(right, names)[:1]
    ]
    return max([plain, *(_paired(*attempt) for attempt in attempts)], key=len)


def _paired(left: Sequence[str], right: Sequence[str]) -> dict[int, int]:
    positions = positions_by_name(right)
    found = {i: positions.get(name, positions.get(label_key(name))) for i, name in enumerate(left)}
    pairs = {i: position for i, position in found.items() if position is not None}
    return pairs if len(set(pairs.values())) == len(pairs) else {}


def positions_by_name(names: Sequence[str]) -> dict[str, int]:
    """Map each name to its position, and so its `label_key` too unless another name shares that."""
    by_key: defaultdict[str, list[int]] = defaultdict(list)
    for position, name in enumerate(names):
        by_key[label_key(name)].append(position)
    unique = {key: positions[0] for key, positions in by_key.items() if len(positions) == 1}
    return unique | {name: position for position, name in enumerate(names)}
