"""Which columns mark the positions to score, and what a 0 in each stands for."""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import NamedTuple

from losscli.core.errors import Fault, InputError, Place
from losscli.core.names import usual_form
from losscli.roles.words import name_of
from losscli.tables.head import Column, Head
from losscli.tables.selection import select_among
from losscli.tables.tokens import is_mask
from losscli.tasks.matching import Query
from losscli.tasks.options import NO_MASK

_OF_PADDING = frozenset({"attention", "attn"})
_OF_TARGETS = frozenset({"label", "labels", "target"})
_OF_SCORED = _OF_TARGETS | {"action", "answer", "assistant", "completion", "loss", "response"}
_BARE = frozenset({"mask", "masks"})
_NEUTRAL = _BARE | {"token", "tokens", "valid"}
RENAME = (
    "Call it attention_mask if its 0s are padding, or loss_mask if its 1s are the tokens to score."
)


class Meaning(Enum):
    """What a 0 in a mask stands for, as far as its name shows."""

    PADDING = auto()  # so the token after it has no true context, and is left out too
    UNSCORED = auto()  # a real token, as of a prompt, so the one after it counts
    EITHER = auto()


class FoundMask(NamedTuple):
    """A column of flags, with 0 for a position that is left out."""

    column: Column
    meaning: Meaning
    is_doubtful: bool  # its name also suits a segmentation, or flags of the opposite sense


def masks_in(query: Query, taken: Collection[Column]) -> list[FoundMask]:
    """Return the masks that --mask names, or else those that their own names show.

    `taken` are the predictions and the targets. A mask such as `padding_mask`, whose 1s may mean
    the opposite, is refused unless another is known.
    """
    if query.options.mask:
        return _stated(query.options.mask, _heads(query), taken)
    found: dict[str, Column] = {}
    for column in _named_as_masks(query, taken):
        found.setdefault(usual_form(column.name), column)
    if "decoder_attention_mask" in found:
        found.pop("attention_mask", None)  # the encoder's
    masks = []
    for column in found.values():
        meaning = _meaning_of(column)
        if meaning:
            is_doubtful = _may_be_segmentation(column) if column.shape else _words(column) <= _BARE
            masks.append(FoundMask(column, meaning, is_doubtful))
    if found and not masks:
        column = next(iter(found.values()))
        raise unclear_mask(column, Place(column.file))
    return masks


def marks_positions(column: Column) -> bool:
    """Tell whether a name such as `loss_mask` shows a column to be no target, as `mask` may be."""
    return is_mask(column) and _meaning_of(column) is not None and not _may_be_segmentation(column)


def unclear_mask(column: Column, place: Place) -> InputError:
    """Return the refusal of a mask whose sense is unknown."""
    return Fault.UNCLEAR_COLUMN(
        f"nothing shows whether {column.title} marks the positions to score, or the others.",
        f"If its 1s are to be scored, add --mask {column.option}. If its 0s are, invert it first. "
        f"To score without it, add --mask {NO_MASK}.",
        place,
    )


def refuse_masked_outputs(query: Query, taken: Collection[Column], width: int) -> None:
    """Refuse a mask beside plain rows of `width` outputs, as every output would be scored."""
    for column in _named_as_masks(query, taken):
        if len(column.parts or ()) == width:
            raise Fault.WRONG_SHAPE(
                f"{column.title} may leave out some outputs, but a matrix is scored whole.",
                "To apply it, save only the entries that it leaves in, as x[mask == 1]. To score "
                f"without it, add --mask {NO_MASK}.",
                Place(column.file),
            )


def _heads(query: Query) -> tuple[Head, Head]:
    return query.evidence.predictions.head, query.evidence.targets.head


def _named_as_masks(query: Query, taken: Collection[Column]) -> list[Column]:
    columns = (column for head in _heads(query) for column in head.columns)
    return [column for column in columns if _may_be_mask(column) and column not in taken]


def _stated(names: str, heads: Sequence[Head], taken: Collection[Column]) -> list[FoundMask]:
    masks = []
    for column in () if names == NO_MASK else select_among(heads, names, "--mask"):
        if column in taken or not (column.parts or column.shape):
            raise Fault.BAD_OPTION(
                f"--mask needs a flag for each position, which {column.title} does not hold.",
                "To choose whole rows, use --where.",
                Place(column.file),
            )
        is_of_padding = _meaning_of(column) is Meaning.PADDING
        meaning = Meaning.PADDING if is_of_padding else Meaning.UNSCORED
        masks.append(FoundMask(column, meaning, is_doubtful=False))
    return masks


def _may_be_mask(column: Column) -> bool:
    """Tell a mask of positions from a single flag, and from `pred_mask` or `gt_mask`."""
    if not (is_mask(column) and (column.parts or column.shape)):
        return False
    name = name_of(column.name)
    return not (name.says_prediction or name.says_truth or name.says_score)


def _may_be_segmentation(column: Column) -> bool:
    return _words(column) <= _BARE | _OF_TARGETS


def _words(column: Column) -> set[str]:
    return set(usual_form(column.name).split("_"))


def _meaning_of(column: Column) -> Meaning | None:
    words = _words(column) - _NEUTRAL
    if not words:
        return Meaning.EITHER
    if words & _OF_PADDING and words <= _OF_PADDING | _OF_SCORED | {"decoder"}:
        return Meaning.PADDING
    return Meaning.UNSCORED if words <= _OF_SCORED else None
