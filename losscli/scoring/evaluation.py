"""Apply each loss to a batch, position by position, and then row by row."""

from collections.abc import Sequence

import numpy as np

from losscli.core import arrays, kinds
from losscli.core.errors import Fault
from losscli.core.inputs import Floats, Inputs
from losscli.losses import plugins, registry
from losscli.losses.base import Loss
from losscli.losses.measure import Measure
from losscli.losses.sample_loss import SampleLoss
from losscli.scoring.absence import Presence
from losscli.scoring.accumulators import merged
from losscli.scoring.batch import Batch
from losscli.scoring.plan import LossKey
from losscli.scoring.scored import Losses, Scored
from losscli.scoring.tally import Tally
from losscli.tasks.base import Positions, Samples


def score(measures: Sequence[Measure], batch: Batch, tally: Tally) -> Scored:
    """Return the losses of every model, under each measure that has a figure for each row."""
    losses = {}
    for key, samples in batch.samples.items():
        model, measure = key[0], measures[key[1]]
        if model:
            samples.require_like(batch.samples[0, key[1]], measure)
        parts, shown = [], []
        for chunk, inputs in samples.chunks():
            if samples.task.targets:
                shown.append(Presence.of(inputs))
            _require_suitable(measure, inputs, samples, chunk.start)
            if measure.has_rows and not isinstance(measure.loss, SampleLoss):
                parts.append(_evaluated(measure.loss, inputs, samples, chunk.start))
                for note, count in measure.loss.caveats(inputs).items():
                    tally.caveats[model, measure.label, note] += count
        if shown:
            tally.presence[key] = merged(shown)
        if parts:
            outputs = parts[0] if len(parts) == 1 else np.concatenate(parts)
            losses[key] = _by_row(measure.loss, outputs, batch, key)
            if measure.loss.kind == kinds.GRADES:
                losses[key] = losses[key].as_graded()
                tally.has_other_grades |= not losses[key].counts_errors
    return Scored(batch, losses, measures)


def _require_suitable(measure: Measure, inputs: Inputs, samples: Samples, start: int) -> None:
    """Refuse the first value of a chunk that lies outside the loss's domain."""
    loss, task = measure.loss, samples.task
    if inputs.is_padded and not loss.ignores_absent_classes:
        problem = f"{measure.spec} depends on the number of choices, which differs between rows."
        raise Fault.BAD_LOSS(problem, "Use cross-entropy or accuracy.")
    sides = (
        ("predictions", task.predictions, inputs.predictions, loss.prediction_domain, ()),
        ("targets", task.targets, inputs.targets, loss.target_domain, task.order.positions),
    )
    for role, source, values, domain, order in sides:
        if not (domain and source and source.numeric and values.ndim == 2):
            continue
        is_outside = ~domain.contains(values)
        if is_outside.any():
            position, part = np.argwhere(is_outside)[0].tolist()
            is_a_cell = values.shape[1] == len(source.names)  # unlike the mean of several
            column = (order[part] if order else part) if is_a_cell else None
            raise Fault.OUT_OF_RANGE(
                f"{loss.name} needs {role} that are {domain.description}, but this is "
                f"{values[position, part]:.15g}.",
                "losscli list shows the other losses.",
                samples.place(source, start + position, column),
            )


def _evaluated(loss: Loss, inputs: Inputs, samples: Samples, start: int) -> Floats:
    """Return a chunk's losses, as a matrix with a column for each output."""
    count = len(inputs.targets)
    with plugins.running(loss):
        figures = np.asarray(samples.losses(loss, inputs))
        figures = figures.astype(float, casting="same_kind", copy=False)
    shape = inputs.predictions.shape if loss.kind.has_outputs else (count,)
    if figures.shape != shape and not registry.is_built_in(type(loss)):
        raise Fault.BAD_PLUGIN(
            f"the loss {loss.name} returned the shape {figures.shape}, not {shape}."
        )
    outputs = figures.reshape(count, -1)
    least = outputs.min()
    if not least > -np.inf:
        position = arrays.first(~(outputs.min(axis=1) > -np.inf))
        problem = f"the loss {loss.name} gave NaN or minus infinity for this row."
        raise Fault.OUT_OF_RANGE(
            problem, "", samples.place(samples.task.predictions, start + position)
        )
    return outputs + 0.0 if least <= 0 else outputs  # no -0 in any output


def _by_row(loss: Loss, outputs: Floats, batch: Batch, key: LossKey) -> Losses:
    """Reduce the positions' losses to a mean and a weight for each row."""
    samples = batch.samples[key]
    each = Losses.of(loss, outputs, batch.position_weights(key))
    if not isinstance(samples, Positions):
        return each
    figures, starts = each.rows, samples.ends - samples.sizes
    if batch.factors is None:
        sizes = samples.text_bytes() if loss.is_per_byte else samples.sizes.astype(float)
    else:
        figures = np.where(batch.factors > 0, figures * batch.factors, 0)
        sizes = np.add.reduceat(batch.factors, starts)
    means = np.add.reduceat(figures, starts) / np.where(sizes > 0, sizes, 1)
    weights = sizes if batch.weights is None else sizes * batch.weights
    return Losses.of(loss, means[:, None], weights)._replace(
        counts_errors=False,
        within=each._replace(outputs=each.rows[:, None]),
        counts=samples.sizes,
    )
