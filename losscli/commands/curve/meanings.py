"""What the name of a logged metric says about it."""

import re
from pathlib import Path
from typing import Literal, Self, TypeAlias

from losscli.core.names import usual_form
from losscli.core.records import record

Role: TypeAlias = Literal["training", "validation", "score", "other"]

_VALIDATION = {"dev", "eval", "test", "val", "valid", "validation"}
_QUALIFIERS = _VALIDATION | {"batch", "epoch", "step", "total", "train", "training"}
_VARIANTS = {
    "absolute", "at", "average", "avg", "balanced", "binary", "categorical", "coef", "cohen",
    "cosine", "grad", "hot", "learning", "macro", "mean", "metrics", "micro", "multiclass",
    "one", "roc", "root", "sparse", "squared", "top", "weighted",
}  # fmt: skip

# These match words with spaces between. Splitting at capitals makes `io u` of IoU, as Keras does.
_LOSS = re.compile(r"\w*loss(es)?\d*\b")
_ERROR = re.compile(
    r"\b(err|errors?|distance|divergence|brier|crps|fid|hinge|huber|log ?cosh|cross ?entropy|b?ce"
    r"|nll|kld?|perplexity|ppl|[cw]er|mae|s?mape|r?msl?e|false (posi|nega)tives)\b"
)
_SCORE = re.compile(
    r"\b(acc\d*|accuracy|top ?\d+|exact match|precision|recall|sensitivity|specificity"
    r"|true (posi|nega)tives|f1|f ?beta|f ?measure|(f1?|bert)?score|au(c|cpr|prc|roc)|kappa|mcc"
    r"|(m ?)?io ?u|(m ?)?ap\d*( 95)?|dice|jaccard|ndcg|mrr|r2|explained variance|similarity"
    r"|matthews|pearsonr?|spearmanr?|corr|corrcoef|correlation|(sacre)?bleu\d*|rouge\w*|meteor"
    r"|psnr|ssim|rewards?|(hit|success|win) rate)\b"
)
_FLIPPED = re.compile(
    r"\b(d2 .*score|neg .*(error|log loss|brier score|deviance))$"
)  # scikit-learn's
_SETTING = re.compile(r"\b(lr|norm|rate|runtime|scale|time|timestamp|weight)\b")

_ACC = re.compile(r"\bacc\d*\b")
_ACCUMULATION = re.compile(r"\bgrad(ient)? acc\d*\b")

_TAG = re.compile(r".*(?:-tag-|,tag_)(.*)")  # TensorBoard's run-RUN-tag-TAG, and its older form
_COPY = re.compile(r" ?\(\d+\)$")  # a browser's mark on a second download


@record
class Meaning:
    text: str  # lower-case words with a space between

    @classmethod
    def of(cls, name: str) -> Self:
        text = re.sub(r"[\W_]+", " ", usual_form(name)).strip()
        return cls(_ACCUMULATION.sub("accumulation", text))

    @classmethod
    def of_download(cls, file: str) -> Self:
        """Read the name of a TensorBoard export, less its run, which may be called anything."""
        name = _COPY.sub("", Path(file).stem.removesuffix(".csv"))
        tagged = _TAG.fullmatch(name)
        if tagged:
            return cls.of(tagged[1])
        whole = cls.of(name)
        return whole if whole._is_only_a_metric else cls("")

    @property
    def words(self) -> frozenset[str]:
        return frozenset(self.text.split())

    @property
    def is_validation(self) -> bool:
        return bool(self.words & _VALIDATION)

    @property
    def is_named_loss(self) -> bool:
        return bool(_LOSS.search(self.text)) and not self.words & {"scale", "weight"}

    @property
    def is_assumed_loss(self) -> bool:
        is_known = self.is_named_loss or _ERROR.search(self.text)
        return not is_known and self.role in ("training", "validation")

    @property
    def is_assumed_score(self) -> bool:
        """Whether only `acc` makes it a score, in what may be a run's name, as `acc_4` may."""
        is_plain = self._is_only_a_metric and self.words & (_VALIDATION | {"train", "training"})
        has_other_score = _SCORE.search(_ACC.sub("", self.text)) or _FLIPPED.search(self.text)
        return self.role == "score" and not (is_plain or has_other_score)

    @property
    def role(self) -> Role:
        if _FLIPPED.search(self.text):
            return "score"
        if not self.is_named_loss:
            # The last word decides, as in top1_error and ce_acc. But brier_score is an error.
            *errors, rest = _ERROR.split(self.text)
            if _SCORE.search(rest.removesuffix(" score") if errors else rest):
                return "score"
            if _SETTING.search(self.text):
                return "other"
        return "validation" if self.is_validation else "training"

    @property
    def stem(self) -> frozenset[str]:
        """What a training loss and its validation twin have in common."""
        return self.words - _QUALIFIERS

    @property
    def _is_only_a_metric(self) -> bool:
        rest = self.text
        for metric in (_LOSS, _ERROR, _SCORE, _SETTING):
            rest = metric.sub("", rest)
        words = {word for word in rest.split() if len(word) > 1}  # as in mAP50(B) and auc_1
        return rest != self.text and words <= _QUALIFIERS | _VARIANTS
