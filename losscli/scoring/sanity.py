"""A last net: inferred columns that score perfectly, or no better than a constant, may be wrong."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from losscli.core import arrays
from losscli.core.errors import InputError, listed
from losscli.core.hashing import mixed
from losscli.core.inputs import Floats, Inputs, Integers, Kind
from losscli.core.names import label_key
from losscli.core.notes import Note, Remark
from losscli.losses import plugins
from losscli.losses.base import Loss, Reduction
from losscli.losses.forecasts import ScaledError
from losscli.roles.evidence import MANY_ROWS
from losscli.scoring.accumulators import Accumulator
from losscli.scoring.job import Job, LossKey, Scored
from losscli.scoring.plan import ReadingKey
from losscli.stats.moments import Groups
from losscli.stats.order import medians

SAMPLED_ROWS = 2000
_SAMPLED_CELLS = 400_000
_PRIME = 31
_ADVICE = "Check how rows pair, and name other columns with --pred and --target if need be."


@dataclass(frozen=True)
class Sample(Accumulator[dict[Any, NDArray[Any]]]):
    """Some rows from all over the file, the same ones however it is cut into blocks."""

    size: int
    columns: dict[Any, NDArray[Any]]  # each loss and each kind's targets, "weight" and "priority"
    rows: int
    signs: set[LossKey | ReadingKey]  # on any row: losses that are not 0, and targets not -1

    @classmethod
    def of(cls, scored: Scored) -> Self:
        batch = scored.batch
        width = max(inputs.predictions[0].size for inputs in batch.inputs.values())
        size = max(MANY_ROWS, min(SAMPLED_ROWS, _SAMPLED_CELLS // width))
        rows, priority = _first_by_priority(batch.rows, size)
        weights = np.ones(len(rows)) if batch.weights is None else batch.weights[rows]
        columns: dict[Any, NDArray[Any]] = {"priority": priority, "weight": weights}
        signs: set[LossKey | ReadingKey] = set()
        for loss, losses in scored.losses.items():
            columns[loss] = (errors := losses.badness)[rows]
            signs |= {loss} if columns[loss].any() or errors.any() else set()
        for key, inputs in batch.inputs.items():
            columns[key] = _targets(inputs, rows)
            if not (_are_hidden(inputs, rows) and _are_hidden(inputs, slice(None))):
                signs.add(key)
        return cls(size, columns, len(batch.rows), signs)

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        columns = {key: np.concatenate([p.columns[key] for p in parts]) for key in parts[0].columns}
        rows = _highest(columns["priority"], parts[0].size)
        kept = {key: column[rows] for key, column in columns.items()}
        signs = {key for part in parts for key in part.signs}
        return cls(parts[0].size, kept, sum(part.rows for part in parts), signs)

    def finish(self) -> dict[Any, NDArray[Any]]:
        return self.columns


def _first_by_priority(numbers: Integers, count: int) -> tuple[Integers, Integers]:
    """Multiples of a prime come first, so that a long run of rows need not all be looked at."""
    rows = np.arange(-int(numbers[0]) % _PRIME, len(numbers), _PRIME)
    if len(rows) < count or numbers[-1] - numbers[0] >= len(numbers):
        rows = np.arange(len(numbers))
    spread = mixed(numbers[rows].astype(np.uint64)) >> np.uint64(2)
    priority = spread.view(np.int64) | (numbers[rows] % _PRIME == 0) << 62
    chosen = _highest(priority, count)
    return rows[chosen], priority[chosen]


def _highest(priority: Integers, count: int) -> Integers:
    return np.argpartition(priority, max(len(priority) - count, 0))[-count:]


def _targets(inputs: Inputs, rows: Integers | slice) -> NDArray[Any]:
    """Beside predicted labels, classes are numbered anew in each batch, so their names are kept."""
    targets: NDArray[Any] = inputs.targets[rows]
    return np.array(inputs.names, object)[targets] if inputs.predictions.ndim == 1 else targets


def _are_hidden(inputs: Inputs, rows: Integers | slice) -> bool:
    if inputs.predictions.ndim == 1:
        return all(label_key(name) == "-1" for name in set(_targets(inputs, rows)))
    is_negative_class = len(inputs.names) == 2 and label_key(inputs.names[0]) == "-1"
    return bool((inputs.targets[rows] == (0 if is_negative_class else -1)).all())


def doubts(job: Job, sample: Sample | None) -> Iterator[Note]:
    for (model, kind), reading in job.plan.readings.items():
        if sample is None or reading.targets is None:
            return
        if (model, kind) not in sample.signs:
            yield Remark.HIDDEN_LABELS("Every target is -1, as a test split's hidden labels are.")
        judges = [
            (i, m)
            for i, m in enumerate(job.measures)
            if m.loss.kind is kind and m.has_rows and not isinstance(m.loss, ScaledError)
        ]
        if not (reading.is_inferred and judges) or sample.rows < MANY_ROWS:
            continue
        position, measure = judges[0]
        predicted = listed((column.title for column in reading.predictions.columns), 3)
        true = listed((column.title for column in reading.targets.columns), 3)
        file = job.plan.heads[job.plan.model_files[model]].file
        subject = f"By {measure.label}, {predicted} in {file} predicts {true}"
        where = f" on a sample of {sample.size:,} rows" * (sample.rows > sample.size)
        if (model, position) not in sample.signs:
            yield Remark.PERFECT_SCORE(f"{subject} perfectly. {_ADVICE}")
        elif _lacks_skill(measure.loss, sample, (model, position), reading.names):
            yield Remark.NO_SKILL(f"{subject} no better than a constant{where}. {_ADVICE}")


@np.errstate(all="ignore")
def _lacks_skill(loss: Loss, sample: Sample, key: LossKey, names: tuple[str, ...]) -> bool:
    columns = sample.finish()
    weighed = columns["weight"] > 0
    losses, targets, weights = (columns[k][weighed] for k in (key, (key[0], loss.kind), "weight"))

    def value(rows: Floats) -> float:
        if loss.reduction is Reduction.MEDIAN:
            return float(medians(rows, weights, Groups())[0])
        return float(np.average(rows, weights=weights))

    # A sample with few rows of a rare class would flatter the constant.
    ordered = np.sort(targets, axis=0)
    middle = ordered[len(ordered) // 2 :][:1]
    if (targets != middle).sum() < (MANY_ROWS if sample.rows > sample.size else 1):
        return False
    if targets.dtype == object:
        codes, _ = arrays.encode(arrays.from_strings(targets.tolist()))
        return value(losses) >= value(codes != np.bincount(codes, weights).argmax())
    for constant in _constants(loss.kind, targets, weights, len(names)):
        predictions = np.broadcast_to(constant, (len(targets), len(constant)))
        with suppress(InputError), plugins.running(loss):  # it may lie outside a plug-in's domain
            rows = loss.evaluate(Inputs(predictions, targets, names, loss.kind is Kind.SCORES))
            rows = 1 - rows if loss.higher_is_better else rows
            best = value(np.reshape(rows, (len(targets), -1)).mean(axis=1))
            if value(losses) >= best - 1e-9 * abs(best):
                return True
    return False


def _constants(kind: Kind, targets: NDArray[Any], weights: Floats, classes: int) -> list[Floats]:
    """Return the targets' mean and some quantiles or, as raw scores, their commonest class."""
    if targets.ndim == 1:
        mean = np.bincount(targets, weights, classes) / weights.sum()
    else:
        mean = np.average(targets, axis=0, weights=weights)
    if kind is Kind.SCORES:
        return [np.sign(mean - 0.5) if len(mean) == 1 else 1.0 * (mean == mean.max()), 0 * mean]
    tenths = [1, 3, 5, 7, 9] if kind is Kind.VALUES else []
    return [mean, *(np.sort(targets, axis=0)[len(targets) * tenth // 10] for tenth in tenths)]
