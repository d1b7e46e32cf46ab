"""The specs of losses that textbooks and frameworks call by other names."""

import re
from collections.abc import Iterable

from losscli.losses.base import Loss

_IN_TEXTBOOKS = {
    "softmax": "The softmax loss is cross-entropy: use --loss cross-entropy.",
    "squaredhinge": "For the squared hinge, use --loss hinge:power=2.",
}
# Patterns of names, each with what to write. A group of the pattern may stand in that.
_OTHERWISE_SPELT = {
    r"m(ean)?-?iou": "Use iou:average=macro, the mean over the classes.",
    r"iou-score|jaccard-(index|score)": "Use iou.",
    r"dice-(score|coef.*)": "Use dice.",
    r"top-?(\d+)(-acc.*)?": r"Use accuracy@\1.",
    r"acc@(\d+)": r"Use accuracy@\1.",
    r"top-?k(-acc.*)?": "Use accuracy@K, as in accuracy@5.",
    r"matthews.*|mcc-score": "Use mcc.",
    r"(cohens?-)?kappa-score|cohens-kappa": "Use kappa.",
    r"qwk|quadratic(-weighted)?-kappa": "Use kappa:weights=quadratic.",
    r"(pearson|spearman).+": r"Use \1.",
    r"sensitivity|tpr": "Use recall.",
    r"specificity|tnr": "It is the negative class's recall, which recall lists by class.",
    r"gini": "The Gini coefficient is 2 * roc-auc - 1.",
}


def spelling_of(name: str) -> str:
    """Say how to write a score that is offered in another form; nothing if it is not."""
    for pattern, advice in _OTHERWISE_SPELT.items():
        found = re.fullmatch(pattern, name)
        if found:
            return found.expand(advice)
    return ""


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
