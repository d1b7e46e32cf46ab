"""A last net: inferred columns that score perfectly, or no better than a constant, may be wrong."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from losscli.core.errors import InputError, Note, listed
from losscli.core.inputs import Floats, Inputs, Kind
from losscli.core.names import label_key
from losscli.infer.evidence import MANY_ROWS
from losscli.losses import plugins
from losscli.losses.base import Loss, Reduction
from losscli.scoring.accumulators import Accumulator
from losscli.scoring.job import Job, LossKey, Scored
from losscli.stats.moments import Groups
from losscli.stats.order import largest

SAMPLED_ROWS = 2000
_GOLDEN = np.uint32(0x9E3779B1)  # its multiples spread the row numbers evenly


@dataclass(frozen=True)
class Sample(Accumulator[dict[Any, NDArray[Any]]]):
    """Some rows from all over the file, the same ones however it is cut into blocks."""

    columns: dict[Any, NDArray[Any]]  # each loss and each kind's targets, "weight" and "priority"
    rows: int
    imperfect: set[LossKey]

    @classmethod
    def of(cls, scored: Scored) -> Self:
        batch = scored.batch
        priority = (batch.rows.astype(np.uint32) * _GOLDEN).view(np.int32)
        rows = largest(priority, SAMPLED_ROWS)
        weights = np.ones(len(rows)) if batch.weights is None else batch.weights[rows]
        columns: dict[Any, NDArray[Any]] = {"priority": priority[rows], "weight": weights}
        columns |= {key: losses.rows[rows] for key, losses in scored.losses.items()}
        for key, inputs in batch.inputs.items():
            columns[key] = inputs.targets[rows]
            if inputs.predictions.ndim == 1:  # predicted labels are numbered anew in each batch
                columns[key] = np.array([label_key(name) for name in inputs.names], object)[
                    columns[key]
                ]
        imperfect = {
            key
            for key, x in scored.losses.items()
            if columns[key].max() > 1e-9 or x.rows.max() > 1e-9
        }
        return cls(columns, len(batch.rows), imperfect)

    @classmethod
    def merge(cls, parts: Sequence[Self], groups: Groups) -> Self:
        columns = {key: np.concatenate([p.columns[key] for p in parts]) for key in parts[0].columns}
        rows = largest(columns["priority"], SAMPLED_ROWS)
        imperfect = {key for part in parts for key in part.imperfect}
        return cls(
            {key: each[rows] for key, each in columns.items()},
            sum(p.rows for p in parts),
            imperfect,
        )

    def finish(self) -> dict[Any, NDArray[Any]]:
        return self.columns


def doubts(job: Job, sample: Sample | None) -> Iterator[Note]:
    if sample is None or not job.request.has_targets:
        return
    columns, weights = sample.finish(), sample.columns["weight"]
    where = f" on a sample of {SAMPLED_ROWS:,} rows" * (sample.rows > SAMPLED_ROWS)
    for (model, kind), reading in job.plan.readings.items():
        targets = columns[model, kind]
        if _are_hidden(targets, reading.names) and reading.targets:
            message = f"Every target{where} is -1, as a test split's hidden labels are."
            yield Note("hidden-labels", message)
        if not (
            reading.is_inferred and reading.targets and sample.rows >= MANY_ROWS and weights.any()
        ):
            continue
        position, measure = next((i, m) for i, m in enumerate(job.measures) if m.loss.kind is kind)
        names = [
            listed((c.title for f in side for c in f.columns), 3)
            for side in (reading.predicted, [reading.targets])
        ]
        subject = f"In {measure.label}, {names[0]} predicts {names[1]}"
        advice = "If these are the wrong columns, name others with --pred and --target."
        if (model, position) not in sample.imperfect:
            yield Note("perfect-score", f"{subject} perfectly. {advice}")
        elif _value(measure.loss, columns[model, position], weights) >= (1 - 1e-9) * _best_constant(
            measure.loss, targets, reading.names, weights
        ):
            yield Note("no-skill", f"{subject} no better than a constant{where}. {advice}")


def _are_hidden(targets: NDArray[Any], names: Sequence[str]) -> bool:
    is_negative_class = len(names) == 2 and label_key(names[0]) == "-1" and not targets.any()
    return is_negative_class or bool(((targets == -1) | (targets == "-1")).all())


def _value(loss: Loss, rows: Floats, weights: Floats) -> float:
    rows, weights = rows[weights > 0], weights[weights > 0]
    if loss.reduction is Reduction.MEDIAN:
        return float(np.quantile(rows, 0.5, weights=weights, method="inverted_cdf"))
    return float(np.average(rows, weights=weights))


@np.errstate(all="ignore")
def _best_constant(
    loss: Loss, targets: NDArray[Any], names: Sequence[str], weights: Floats
) -> float:
    """Try the targets' mean, and their quartiles or their commonest class."""
    if targets.dtype == object:
        _, codes = np.unique(targets, return_inverse=True)
        return float(1 - np.bincount(codes, weights).max() / weights.sum())
    if targets.ndim == 1:
        mean = np.bincount(targets, weights, len(names)) / weights.sum()
    else:
        mean = np.average(targets, axis=0, weights=weights)
    constants = [mean]
    if loss.kind is Kind.VALUES:
        constants += [*np.quantile(targets, [0.1, 0.25, 0.5, 0.75, 0.9], axis=0)]
    elif loss.kind is Kind.SCORES:
        constants = [
            np.sign(mean - 0.5) if len(mean) == 1 else 1.0 * (mean == mean.max()),
            0 * mean,
        ]
    values = [np.inf]
    for constant in constants if len(targets) * len(mean) <= 4_000_000 else ():
        predictions = np.broadcast_to(constant, (len(targets), len(constant)))
        with suppress(InputError), plugins.running(loss):  # it may lie outside a plug-in's domain
            rows = loss.evaluate(
                Inputs(predictions, targets, tuple(names), loss.kind is Kind.SCORES)
            )
            values.append(_value(loss, np.reshape(rows, (len(targets), -1)).mean(axis=1), weights))
    return float(np.nanmin(values))
