"""Which of a log's columns are the x axis and the curves."""

from collections.abc import Sequence
from dataclasses import replace

from losscli.commands.curve.meanings import Meaning
from losscli.core.errors import Fault, Place
from losscli.core.names import usual_form
from losscli.core.records import record
from losscli.tables.head import Column, Head
from losscli.tables.selection import (
    require_distinct_names,
    select,
    select_one,
    undecided,
)

TRAINER_SUMMARY = "train_runtime"  # a key of the record that closes a Hugging Face log

_X_NAMES = ("global_step", "step", "steps", "iteration", "iter", "epoch", "epochs")  # best first
_DIVIDERS = {"fold", "key", "metric", "mode", "model", "phase", "run", "run_id", "split", "tag"}
_ULTRALYTICS_VALIDATION = ("val/", "metrics/")
_WANDB_RANGE = ("__MIN", "__MAX")
_WANDB_RUN = " - "  # as in "brisk-sun-7 - train/loss"


@record
class Metric:
    column: Column
    run: str  # empty unless the file holds several
    name: str
    meaning: Meaning
    has_own_counter: bool = False  # its x counts validations or their batches


def x_column(head: Head, given: str | None) -> Column | None:
    if given is not None:
        return select_one([head], given, "--x")
    axis = _wandb_axis(head)
    if axis and axis.is_numeric:
        return axis
    found = [c for c in head.data if _x_name(c.name) in _X_NAMES and c.is_numeric]
    require_distinct_names(found)
    return min(found, key=lambda column: _X_NAMES.index(_x_name(column.name)), default=None)


def metrics(head: Head, given: str | None, x: Column | None) -> list[Metric]:
    """Return the columns asked for; else the losses; else the only values."""
    axes = x, _wandb_axis(head)
    others = [c for c in head.data if c not in axes and not c.name.endswith(_WANDB_RANGE)]
    others = [c for c in others if _x_name(c.name.rpartition(_WANDB_RUN)[2]) not in _X_NAMES]
    has_runs = all(_WANDB_RUN in column.name for column in others)
    # A sparse column may be empty in all of the first rows.
    numeric = [c for c in others if (c.is_numeric or not c.present) and c.parts is None]
    found = [_metric(column, has_runs) for column in numeric]
    if given is None:
        return _marking_counters(_by_default(head, found), found)
    chosen = select(head, given, "--y")
    chosen = [c for c in chosen if not c.name.endswith(_WANDB_RANGE)] or chosen
    return _marking_counters([_metric(column, has_runs) for column in chosen], found)


def dividers(head: Head, used: Sequence[Column | None]) -> list[Column]:
    """Return the columns that may say which of several curves a row belongs to."""
    return [c for c in head.data if usual_form(c.name) in _DIVIDERS and c not in used]


def zero_filled(head: Head) -> list[Column]:
    """Return the columns in which Ultralytics writes 0 until it validates, if the log opens so."""
    found = [c for c in head.data if c.name.startswith(_ULTRALYTICS_VALIDATION)]
    has_loss = any(Meaning.of(c.name).is_named_loss for c in found)  # a score may really be 0
    return found if has_loss and not any(c.numbers[0].any() for c in found) else []


def _by_default(head: Head, found: Sequence[Metric]) -> list[Metric]:
    named = [each for each in found if each.meaning.is_named_loss]
    losses = [each for each in named if not _is_summary(each, head)]
    if losses:
        require_distinct_names([each.column for each in losses])
        return losses
    if named:
        raise Fault.NO_ROWS(
            "this Trainer run logged its loss only as a summary: the mean of the whole run.",
            "Train with logging_steps below the number of steps, and read trainer_state.json.",
            Place(head.file),
        )
    values = [each for each in found if each.meaning.role != "other"]
    if len({each.name for each in values}) != 1:
        raise undecided(head, "loss", "--y", [each.column for each in values])
    return values


def _marking_counters(chosen: Sequence[Metric], every: Sequence[Metric]) -> list[Metric]:
    """Lightning logs the `_step` twin of `val_loss_epoch` at the number of the validation batch."""
    twins = {
        (each.run, each.name.replace("_epoch", "_step"))
        for each in every
        if "_epoch" in each.name and each.meaning.is_validation
    }
    return [replace(each, has_own_counter=(each.run, each.name) in twins) for each in chosen]


def _wandb_axis(head: Head) -> Column | None:
    """Return the first column of a W&B export, which is whatever its chart had on the x axis."""
    names = [column.name for column in head.data]
    if len(names) < 2 or _WANDB_RUN in names[0] or Meaning.of(names[0]).is_named_loss:
        return None
    has_ranges = any(name.endswith(_WANDB_RANGE) for name in names)
    return head.data[0] if has_ranges or all(_WANDB_RUN in name for name in names[1:]) else None


def _x_name(name: str) -> str:
    return usual_form(name.rpartition("/")[2])


def _metric(column: Column, has_runs: bool) -> Metric:
    run, _, name = column.option.rpartition(_WANDB_RUN) if has_runs else ("", "", column.option)
    # TensorBoard calls every column Value, and puts the run and the tag in the file's name.
    if name == "Value":
        return Metric(column, run, name, Meaning.of_download(column.file))
    return Metric(column, run, name, Meaning.of(name.rpartition(_WANDB_RUN)[2]))


def _is_summary(metric: Metric, head: Head) -> bool:
    """Hugging Face ends a log with the mean loss of the whole run, which is no point of a curve."""
    return metric.name == "train_loss" and any(c.name == TRAINER_SUMMARY for c in head.columns)
