"""How names and labels compare, and the names that people usually give to columns."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

TARGETS = frozenset({
    "actual", "actual_class", "actual_label", "actual_value", "actuals", "class", "expected",
    "gold", "gold_label", "ground_truth", "groundtruth", "gt", "label", "labels", "obs",
    "observed", "reference", "target", "targets", "true", "true_class", "true_label",
    "true_labels", "true_value", "true_y", "truth", "y", "y_actual", "y_obs", "y_test", "y_true",
    "y_val", "ytrue",
})  # fmt: skip
PREDICTIONS = frozenset({
    "estimate", "fitted", "forecast", "pred", "pred_class", "pred_label", "pred_y", "predict",
    "predicted", "predicted_class", "predicted_label", "predicted_labels", "predicted_value",
    "prediction", "prediction_label", "predictions", "preds", "y_hat", "y_pred", "y_predicted",
    "yhat", "ypred",
})  # fmt: skip
SCORES = frozenset({
    "confidence", "logit", "logits", "pred_prob", "pred_proba", "prediction_score", "prob",
    "proba", "probabilities", "probability", "probs", "score", "scores", "y_prob", "y_proba",
    "y_score",
})  # fmt: skip
BOOKKEEPING = frozenset({
    "cross_entropy", "entropy", "epoch", "fold", "log_loss", "loss", "sample_weight", "weight",
})  # fmt: skip
IDS = frozenset({"id", "idx", "index"})
MODELS = frozenset({"model", "model_id", "model_name"})  # of the column that names a row's model
INDEXES = frozenset({"index_level_0", "row_ids", "row_names", "rownames", "unnamed:_0"})
USUAL = TARGETS | PREDICTIONS | SCORES | IDS | INDEXES

MISSING = frozenset({"", "#n/a", "<na>", "?", "n/a", "na", "nan", "none", "null"})
BOOLEANS = {"false": "0", "true": "1"}
POSITIVES = ("1", "yes")  # `label_key` has turned true and false into 1 and 0
NEGATIVES = ("0", "-1", "no")

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d{1,2})?", re.ASCII | re.IGNORECASE)


def folded(name: str) -> str:
    """Drop what does not tell two names apart: case, padding and Unicode normal form."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


@lru_cache(maxsize=1 << 16)
def usual_form(name: str) -> str:
    """Spell a name as the sets above do: `Y-True`, `y.true` and `yTrue` are `y_true`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"[-_. ]+", "_", folded(words)).strip("_")


def is_id_name(name: str) -> bool:
    return usual_form(name) in IDS or usual_form(name).endswith("_id")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def whole_number(text: str) -> int | None:
    """Return the whole number that `text` spells (`1`, `1.0`, `1e+00`), if it spells one."""
    if len(text) > 100 or not _NUMBER.fullmatch(text):
        return None
    number = Decimal(text.replace(",", "."))
    return int(number) if number == number.to_integral_value() else None


@lru_cache(maxsize=1 << 16)
def label_key(label: str) -> str:
    """Return one spelling for all that mean the same class: `1.0` and `True` are `1`."""
    text = re.sub(r"^tensor\((.*)\)$", r"\1", folded(label))
    number = whole_number(text)
    return BOOLEANS.get(text, text) if number is None else str(number)


def usual_positive(labels: Iterable[str]) -> str | None:
    """Return the positive class of labels such as 0 and 1, or no and yes, even if it is absent."""
    by_key = {label_key(label): label for label in labels}
    if not by_key.keys() <= {*POSITIVES, *NEGATIVES}:
        return None
    absent = "yes" if "no" in by_key else "1"
    return next((by_key[key] for key in POSITIVES if key in by_key), absent)
