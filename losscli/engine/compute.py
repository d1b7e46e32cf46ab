"""How large is the loss, and where?"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import InputError
from losscli.core.inputs import Floats, Integers
from losscli.engine.describe import Cell, Read, describe, id_of, prediction_of, target_of
from losscli.engine.job import Measure
from losscli.engine.results import Result, optional
from losscli.engine.run import Run
from losscli.losses.base import Reduction, spelled
from losscli.losses.numeric import is_automatic
from losscli.stats.histogram import Bin, bins
from losscli.stats.moments import Groups
from losscli.stats.order import medians, quantiles


@dataclass(frozen=True)
class Row:
    row: int
    id: str | None
    target: Cell
    prediction: Cell
    loss: float


@dataclass(frozen=True, slots=True)
class Group:
    column: str
    key: str
    rows: int
    value: float | None  # None where the group's weights sum to 0


@dataclass(frozen=True)
class Output:
    name: str
    value: float


@dataclass(frozen=True)
class LossResult:
    """`value` is the loss. The other figures are of the per-sample values, `per_sample` by name."""

    name: str
    spec: str
    label: str
    params: Mapping[str, float | str]
    reduction: str
    per_sample: str
    value: float
    sum: float
    std: float | None
    min: float
    max: float
    worst: tuple[Row, ...]
    groups: tuple[Group, ...]
    outputs: tuple[Output, ...]
    quantiles: Mapping[str, float]
    histogram: tuple[Bin, ...]


@dataclass(frozen=True)
class Computed(Result):
    command = "compute"

    rows: int
    dropped: int
    read: Read
    losses: tuple[LossResult, ...]

    @property
    def value(self) -> float:
        """The value of the only loss."""
        if len(self.losses) > 1:
            raise InputError("there are several losses.", "Each of .losses has its own .value.")
        return self.losses[0].value


def computed(run: Run) -> Computed:
    with np.errstate(all="ignore"):
        losses = tuple(_loss_result(run, number) for number in range(len(run.job.measures)))
    return Computed(run.summary.rows, run.dropped, describe(run.job.plan), losses, notes=run.notes)


def resolved_params(measure: Measure) -> Mapping[str, float | str]:
    """A k that is still automatic met no residual but 0, so it is 0 too."""
    return measure.loss.params | ({"k": 0.0} if is_automatic(measure.loss) else {})


def output_values(run: Run, model: int, number: int, breakdown: int = 0) -> Floats:
    """Return the loss of each group and output."""
    reduction = run.job.measures[number].loss.reduction
    if reduction is Reduction.MEDIAN:
        return _medians(run, number, breakdown)
    moments = run.summary.breakdowns[breakdown].moments
    means = moments.get(("outputs", model, number), moments["loss", model, number]).mean
    return np.sqrt(means) if reduction is Reduction.ROOT else means


def worst_first(values: Floats, keys: arrays.Texts) -> Integers:
    """Order groups by falling value, then by key, with those that have no value last."""
    by_key = arrays.to_numpy(pc.sort_indices(keys)).astype(np.intp)
    return by_key[np.argsort(-values[by_key], kind="stable")]


def _medians(run: Run, number: int, breakdown: int) -> Floats:
    kept, keys = run.summary.kept, run.summary.breakdowns[breakdown].keys
    weights = np.concatenate(kept["weights"]) if "weights" in kept else None
    groups = Groups()
    if keys is not None:
        encoded = kept["groups", breakdown]
        found = pc.index_in(pa.chunked_array([part.dictionary for part in encoded]), keys)
        starts = np.cumsum([0, *(len(part.dictionary) for part in encoded[:-1])])
        local = [
            arrays.to_numpy(part.indices) + start
            for part, start in zip(encoded, starts, strict=True)
        ]
        groups = Groups(arrays.to_numpy(found.combine_chunks())[np.concatenate(local)], len(keys))
    outputs = np.concatenate(kept["outputs", number])
    return np.stack([medians(column, weights, groups) for column in outputs.T], axis=1)


def _loss_result(run: Run, number: int) -> LossResult:
    summary, plan, wanted = run.summary, run.job.plan, run.job.wanted
    measure = run.job.measures[number]
    loss, key = measure.loss, (0, measure.loss.kind)
    moments = summary.breakdowns[0].moments["loss", 0, number]
    [outputs] = output_values(run, 0, number)
    worst = summary.rankings["worst", number][: wanted.shown(summary.rows)]
    levels = wanted.quantiles
    at_levels = (
        quantiles(np.concatenate(summary.kept.pop(("rows", number))), levels) if levels else []
    )
    return LossResult(
        name=loss.name,
        spec=measure.spec,
        label=measure.label,
        params=resolved_params(measure),
        reduction=loss.reduction.value,
        per_sample=loss.per_sample_name or measure.label,
        value=float(outputs.mean()),
        sum=float(moments.mean[0, 0] * moments.weight[0, 0]),
        std=optional(moments.std[0, 0]),
        min=summary.ranges[number][0],
        max=summary.ranges[number][1],
        worst=tuple(
            Row(e.row, id_of(e), target_of(e, plan), prediction_of(e, plan, key), -e.rank + 0.0)
            for e in worst
        ),
        groups=tuple(group for by in range(len(plan.groups)) for group in _groups(run, number, by)),
        outputs=tuple(
            map(Output, plan.readings[key].names, outputs.tolist()) if len(outputs) > 1 else ()
        ),
        quantiles=dict(zip(map(spelled, levels), at_levels, strict=True)),
        histogram=tuple(bins(summary.tallies[None][f"histogram {number}"])),
    )


def _groups(run: Run, number: int, by: int) -> list[Group]:
    breakdown, column = run.summary.breakdowns[by + 1], run.job.plan.groups[by].option
    values = output_values(run, 0, number, by + 1).mean(axis=1)
    order = worst_first(values, breakdown.keys)
    keys = arrays.take(breakdown.keys, order).to_pylist()
    rows = breakdown.counts[order, 0].astype(int).tolist()
    found = zip(keys, rows, map(optional, values[order].tolist()), strict=True)
    return [Group(column, *group) for group in found]
