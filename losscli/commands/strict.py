"""`--strict`: which notes become a refusal, and the options that settle them."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, TypeAlias

from losscli.core.errors import Fault, Note

if TYPE_CHECKING:
    from losscli.scoring.describe import Columns, Read

# From how a run read its files, and the keywords that it was given, to the options that say so.
# There are none where options cannot say it.
_Statement: TypeAlias = Callable[["Read", Set[str]], dict[str, str]]


def _columns(read: "Read", stated: Set[str]) -> dict[str, str]:
    predicted = list(dict.fromkeys(each.columns for each in read.predictions))
    true = list(dict.fromkeys(each.columns for each in read.targets))
    options = ["--pred", "--pred-b"] if stated & {"b", "against", "pred_b"} else ["--pred"]
    if len(predicted) > len(options) or len(true) > 1:
        return {}
    named = [*zip(options, predicted, strict=False), *(("--target", each) for each in true)]
    return _pasted(dict(named))


def _classes(read: "Read", _: Set[str]) -> dict[str, str]:
    return _pasted({"--classes": read.classes})


def _pasted(lists: Mapping[str, Sequence[str]]) -> dict[str, str]:
    if any("," in name or not name.isprintable() for names in lists.values() for name in names):
        return {}
    return {option: ",".join(names) for option, names in lists.items()}


def _header(read: "Read", _: Set[str]) -> dict[str, str]:
    def are_named(sources: Sequence["Columns"]) -> set[bool]:
        return {not all(re.fullmatch(r"@\d+", name) for name in x.columns) for x in sources}

    predictions, targets = are_named(read.predictions), are_named(read.targets or read.predictions)
    if len(predictions) > 1 or len(targets) > 1:
        return {}
    return {"--header": (("none", "target"), ("pred", "both"))[predictions.pop()][targets.pop()]}


def _by_order(*_: object) -> dict[str, str]:
    return {"--by-order": ""}


_RENAME = "Where options cannot settle it, give the columns usual names, as prediction and target."
_SAVE_AGAIN = "If that is meant, save the baseline again: check --update-baselines, or compute -o."

# By the code of a note: the options that settle it, or else what to do, unless the note says that.
_DOUBTS: dict[str, _Statement | str] = {
    "column-assumed": _columns,
    "columns-by-position": _columns,
    "unused-class": _columns,
    "labels-as-positions": _classes,
    "header-assumed": _header,
    "index-differs": _by_order,
    "copy-differs": _by_order,
    "point-forecast": _columns,
    "level-named": _columns,
    "same-as-targets": "",
    "not-a-model": "Name the models with --pred.",
    "positive-doubted": "",
    "shift-doubted": "",
    "levels-ignored": "Choose one level with --where, or name the column with --levels.",
    "level-overridden": "Leave q out, or give the column's level with --levels.",
    "other-length": "",
    "rows-assumed": "",
    "average-row": "",
    "inner-total": "",
    "formula-zero": "",
    "idle-option": "Leave that option out.",
    "unmatched-value": "Leave that value out of --where.",
    "no-gate": "Give it a limit, or leave out its --loss.",
    "baseline-rows": _SAVE_AGAIN,
    "baseline-targets": _SAVE_AGAIN,
    "baseline-reading": _SAVE_AGAIN,
}


def refuse_doubts(result: Any, given: Mapping[str, Any]) -> None:
    """Refuse a result, or the frame of `per_sample`, that has a note of these kinds."""
    stated = {name for name, value in given.items() if value is not False}
    is_frame = hasattr(type(result), "attrs")
    notes = [Note(**note) for note in result.attrs["notes"]] if is_frame else result.notes
    if not (doubts := [note for note in notes if _is_doubt(note, stated)]):
        return
    read = None if is_frame else getattr(result, "read", None)
    advice: list[str] = []
    options: dict[str, str] = {}
    for remedy in (_DOUBTS[note.code] for note in doubts):
        if isinstance(remedy, str):
            advice.append(remedy)
        elif read and (found := remedy(read, stated)):
            options |= found
        else:
            advice.append(_RENAME)
    unsaid = [pair for pair in options.items() if pair[0][2:].replace("-", "_") not in stated]
    is_copy = any(note.code == "same-as-targets" for note in doubts)  # options would confirm its 0
    words = [word for pair in unsaid for word in pair if word and not is_copy]
    raise Fault.STRICT(
        "--strict refuses what would be a note.",
        " ".join(dict.fromkeys([*(note.message for note in doubts), *filter(None, advice)])),
        tries=[shlex.join(words)] if words else [],
    )


def _is_doubt(note: Note, stated: Set[str]) -> bool:
    if note.code == "unused-class":  # a class may simply be rare, once its column is known for one
        return "--pred" in note.message and not stated & {"pred", "classes"}
    if note.code == "point-forecast":
        return "pred" not in stated
    if note.code == "columns-by-position":
        return not stated >= {"pred", "target"}
    return note.code in _DOUBTS
