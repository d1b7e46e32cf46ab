"""The specs of losses that textbooks and frameworks call by other names."""

import re
from collections.abc import Iterable

from losscli.losses.base import Loss

_IN_TEXTBOOKS = {
    "softmax": "The softmax loss is cross-entropy: use --loss cross-entropy.",
    "squaredhinge": "For the squared hinge, use --loss hinge:power=2.",
}


def advice_on(name: str, declarations: Iterable[type[Loss]]) -> str:
    """Say which spec equals the loss that goes by this name elsewhere; nothing if none does."""
    wanted = _essence(name)
    if wanted in _IN_TEXTBOOKS:
        return _IN_TEXTBOOKS[wanted]
    sentences, takes_classes = [], False
    for loss in declarations:
        for function, spec in loss.equivalents.items():
            if _essence(function) == wanted:
                sentences.append(f"To equal {function}, use --loss {spec}.")
                sentences += filter(None, [loss.differences.get(function)])
                takes_classes |= loss.kind.has_classes
    if takes_classes:
        sentences.append("Where the predictions are logits, add --from logits.")
    return " ".join(sentences)


def _essence(name: str) -> str:
    """Reduce a class and its function alike, as `nn.BCELoss` and `binary_cross_entropy`."""
    last = name.partition("(")[0].rpartition(".")[2]
    letters = re.sub(r"[\W_]", "", last.lower())
    return re.sub("^bce", "binarycrossentropy", letters).removesuffix("loss")
