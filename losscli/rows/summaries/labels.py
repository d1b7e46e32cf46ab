"""The labels that a summary row may have, in any case and with any separator."""

import re
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.inputs import Mask

# Python's `re` and Arrow's RE2 both read these patterns.
_GAP = r"[\W_]"
_WORD = r"((sub|grand)?totals?|sum|average|avg|mean|overall)"
_SURE_FORMS = (
    "all(?-i: [a-z]+s)?",  # All, All stores
    rf"(.{{0,40}}{_GAP})?{_WORD}",  # Total, Grand_Total, North average
    r".{1,40}(?-i:[a-z](Total|Average))",  # NorthTotal
    rf"{_WORD}{_GAP}+(all|of|for|over|across)({_GAP}.{{0,30}})?",  # Total for North
    rf"{_WORD} ?\(.{{1,30}}\)",  # Mean (n=40)
)
_LOOSE_FORMS = (
    rf"({_WORD}|all)({_GAP}|(?-i:[A-Z][a-z])).{{0,30}}",  # All Stores, but also Mean Girls
    rf".{{1,40}}{_GAP}all",
)
_SURE = rf"(?i)^{_GAP}*({'|'.join(_SURE_FORMS)}){_GAP}*$"
_ANY = rf"(?i)^{_GAP}*({'|'.join(_SURE_FORMS + _LOOSE_FORMS)}){_GAP}*$"
_WORD_PARTS = (b"total", b"sum", b"av", b"mean", b"all")
_LOWER_CASE_BIT = np.uint8(0x20)


class Label(Enum):
    """How strongly a label speaks for a summary."""

    SURE = auto()  # it names one, or is blank
    OF_A_TOTAL = auto()  # `Total North` or `Total Recall`, which is sure only beside a sum
    LOOSE = auto()  # it may as well be a name or a title

    @classmethod
    def of(cls, text: str) -> "Label":
        """Judge a text that is blank, or for which `is_label` holds."""
        if not text or re.match(_SURE, text):
            return cls.SURE
        return cls.OF_A_TOTAL if "total" in text.lower() else cls.LOOSE


def is_label(text: str) -> bool:
    """Tell whether a text may be a summary's label."""
    return bool(re.match(_ANY, text))


def is_of_a_subtotal(text: str) -> bool:
    """Tell whether a label is that of one group's total, as `Subtotal` and `North Total` are."""
    letters = re.sub(_GAP, "", text.lower())
    return "total" in letters and letters not in ("total", "totals")


def are_labels(texts: Texts, only_sure: bool) -> Mask:
    """Tell which texts may be a summary's label."""
    # A search of the bytes is far quicker than the pattern, and spares most blocks that.
    lower_case = arrays.bytes_of(texts) | _LOWER_CASE_BIT
    if not any(_holds(lower_case, part) for part in _WORD_PARTS):
        return np.zeros(len(texts), bool)
    return arrays.to_numpy(pc.match_substring_regex(texts, _SURE if only_sure else _ANY))


def _holds(characters: NDArray[np.uint8], word: bytes) -> bool:
    """Search for a word, several times faster than `in` does, and without the GIL."""
    starts = max(len(characters) - len(word) + 1, 0)
    may_start = characters[:starts] == word[0]
    for offset in range(1, len(word)):
        if may_start.any():
            may_start &= characters[offset : offset + starts] == word[offset]
    return bool(may_start.any())
