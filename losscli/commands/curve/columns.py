"""Which of a log's columns are the x axis and the curves, and what each curve measures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from losscli.core.names import usual_form
from losscli.infer.selection import (
    require_distinct_names,
    select,
    select_one,
    undecided,
)
from losscli.tables.head import Column, Head

Role: TypeAlias = Literal["training", "validation", "score", "other"]

_X_NAMES = ("global_step", "step", "steps", "iteration", "iter", "epoch", "epochs")  # best first
_DIVIDERS = {"fold", "key", "metric", "mode", "model", "phase", "run", "run_id", "split", "tag"}
_VALIDATION = {"dev", "eval", "test", "val", "valid", "validation"}
_QUALIFIERS = _VALIDATION | {"batch", "epoch", "step", "total", "train", "training"}
_SETTINGS = {"lr", "norm", "rate", "runtime", "scale", "time", "timestamp", "weight"}
_SCORE = re.compile(r"acc|accuracy|auc|bleu|dice|f1|m?iou|m?ap\d*|precision|r2|recall|reward|score")
_WANDB_RANGE = ("__MIN", "__MAX")
_WANDB_RUN = " - "  # as in "brisk-sun-7 - train/loss"


@dataclass(frozen=True)
class Metric:
    column: Column
    run: str  # empty unless the file holds several
    name: str
    words: frozenset[str]

    @property
    def is_named_loss(self) -> bool:
        has_word = any(
            word.rstrip("0123456789").endswith(("loss", "losses")) for word in self.words
        )
        return has_word and not self.words & {"scale", "weight"}

    @property
    def is_assumed_loss(self) -> bool:
        return not self.is_named_loss and self.role in ("training", "validation")

    @property
    def role(self) -> Role:
        if not self.is_named_loss and any(map(_SCORE.fullmatch, self.words)):
            return "score"
        if not self.is_named_loss and self.words & _SETTINGS:
            return "other"
        return "validation" if self.words & _VALIDATION else "training"

    @property
    def stem(self) -> frozenset[str]:
        """What a training loss and its validation twin have in common."""
        return self.words - _QUALIFIERS


def x_column(head: Head, given: str | None) -> Column | None:
    if given is not None:
        return select_one([head], given, "--x")
    found = [c for c in head.data if _x_name(c.name) in _X_NAMES and c.is_numeric]
    require_distinct_names(found)
    return min(found, key=lambda column: _X_NAMES.index(_x_name(column.name)), default=None)


def metrics(head: Head, given: str | None, x: Column | None) -> list[Metric]:
    """Return the columns asked for; else the losses; else the only values."""
    others = [c for c in head.data if c is not x and not c.name.endswith(_WANDB_RANGE)]
    others = [c for c in others if _x_name(c.name.rpartition(_WANDB_RUN)[2]) not in _X_NAMES]
    has_runs = all(_WANDB_RUN in column.name for column in others)
    if given is not None:
        chosen = select(head, given, "--y")
        chosen = [c for c in chosen if not c.name.endswith(_WANDB_RANGE)] or chosen
        return [_metric(column, has_runs) for column in chosen]
    # A sparse column may be empty in all of the first rows.
    numeric = [c for c in others if (c.is_numeric or not c.present) and c.parts is None]
    found = [_metric(column, has_runs) for column in numeric]
    if losses := [each for each in found if each.is_named_loss and not _is_summary(each, head)]:
        require_distinct_names([each.column for each in losses])
        return losses
    values = [each for each in found if each.role != "other" and not each.is_named_loss]
    if len({each.name for each in values}) != 1:
        raise undecided(head, "loss", "--y", [each.column for each in values])
    return values


def dividers(head: Head, used: Sequence[Column | None]) -> list[Column]:
    """Return the columns that may say which of several curves a row belongs to."""
    return [c for c in head.data if usual_form(c.name) in _DIVIDERS and c not in used]


def _x_name(name: str) -> str:
    return usual_form(name.rpartition("/")[2])


def _metric(column: Column, has_runs: bool) -> Metric:
    run, _, name = column.option.rpartition(_WANDB_RUN) if has_runs else ("", "", column.option)
    # TensorBoard calls every column Value, and puts the run and the tag in the file's name.
    telling = Path(column.file).name if name == "Value" else name
    words = re.split(r"[\W_]+", usual_form(telling.replace("mAP", "map").replace("IoU", "iou")))
    return Metric(column, run, name, frozenset(filter(None, words)))


def _is_summary(metric: Metric, head: Head) -> bool:
    """Hugging Face ends a log with the mean loss of the whole run, which is no point of a curve."""
    return metric.name == "train_loss" and any(c.name == "train_runtime" for c in head.columns)
