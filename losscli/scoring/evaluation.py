"""Apply each loss to a batch: to its rows, or to their positions and then row by row."""

from collections.abc import Callable
from functools import partial

import numpy as np

from losscli.core import arrays
from losscli.core.errors import Fault, Place
from losscli.core.inputs import Floats, Inputs, Kind
from losscli.losses import plugins
from losscli.losses.base import Loss
from losscli.losses.decisions import ZeroOne
from losscli.losses.logarithmic import BitsPerByte
from losscli.scoring.batch import Batch, Tally
from losscli.scoring.job import Job, Losses, Measure, Scored
from losscli.scoring.plan import ReadingKey
from losscli.tables.block import Block, Field
from losscli.tasks.base import Reading, refuse_cells
from losscli.tasks.positions import Positions, missing
from losscli.tasks.quantiles.task import Quantiles
from losscli.tasks.tokens import Tokens

_OTHERS = "losscli list shows the other losses."


def score(job: Job, batch: Batch, block: Block, tally: Tally) -> Scored:
    losses = {}
    for model in range(len(job.request.models)):
        for number, measure in enumerate(job.measures):
            key = model, measure.loss.kind
            if batch.positions:
                found = _of_positions(measure, key, batch, tally)
            else:
                found = _of_rows(measure, key, job.plan.readings[key], batch, block, tally)
            if found is not None:
                losses[model, number] = found
    return Scored(batch, losses, job.measures)


def _of_rows(
    measure: Measure, key: ReadingKey, reading: Reading, batch: Batch, block: Block, tally: Tally
) -> Losses | None:
    loss, inputs = measure.loss, batch.inputs[key]
    sides = ((reading.predictions, loss.prediction_domain), (reading.targets, loss.target_domain))
    for (cells, domain), role in zip(sides, ("predictions", "targets"), strict=True):
        if domain and cells and cells.numeric:
            problem = f"{loss.name} needs {role} that are {domain.description}, but this is {{}}."
            refuse_cells(block, cells, ~domain.contains(block[cells]), problem, _OTHERS)
    if isinstance(reading, Quantiles) and reading.by_row:
        problem, hint = "the level {} is not the first model's.", "Save their rows in one order."
        refuse_cells(
            block,
            reading.by_row,
            np.asarray(inputs.levels != batch.inputs[0, key[1]].levels),
            problem,
            hint,
        )
    if inputs.is_padded and not loss.ignores_absent_classes:
        problem = f"{measure.spec} depends on the number of choices, which differs between rows."
        raise Fault.BAD_LOSS(problem, "Use cross-entropy or accuracy.")
    if not measure.has_rows:
        return None
    outputs = _evaluated(measure, key, inputs, partial(block.place, reading.predictions), tally)
    rows = outputs[:, 0] if outputs.shape[1] == 1 else outputs.mean(axis=1)
    traits = loss.reduction, isinstance(loss, ZeroOne), loss.higher_is_better
    return Losses(rows, outputs, batch.weights, *traits, batch.clusters)


def _of_positions(measure: Measure, key: ReadingKey, batch: Batch, tally: Tally) -> Losses | None:
    loss, positions = measure.loss, batch.positions[key]
    reading, parts = positions.reading, []
    for chunk, inputs in positions.chunks():
        if isinstance(reading, Tokens):
            parts.append(loss.of_tokens(inputs.predictions) + 0.0)
            continue

        def locate(field: Field, position: int, start: int = chunk.start or 0) -> Place:
            return positions.place(field, start + position)

        _require_domains(loss, inputs, reading, locate)
        if measure.has_rows:
            outputs = _evaluated(measure, key, inputs, partial(locate, reading.predictions), tally)
            parts.append(outputs.mean(axis=1))
    if not measure.has_rows:
        return None
    figures, starts = np.concatenate(parts), positions.ends - positions.counts
    within = Losses(figures, figures[:, None], batch.unit_weights(key), loss.reduction)
    if batch.factors is None:
        totals, sizes = np.add.reduceat(figures, starts), positions.counts.astype(float)
    else:
        weighted = np.where(batch.factors > 0, figures * batch.factors, 0)
        totals, sizes = (np.add.reduceat(each, starts) for each in (weighted, batch.factors))
    if isinstance(loss, BitsPerByte):
        sizes = _bytes(positions, batch.positions[0, key[1]])
    else:
        _require_same_tokens(measure, positions, batch.positions[0, key[1]])
    rows = totals / np.where(sizes > 0, sizes, 1)
    weights = sizes if batch.weights is None else sizes * batch.weights
    traits = loss.reduction, False, loss.higher_is_better
    return Losses(rows, rows[:, None], weights, *traits, batch.clusters, within, positions.counts)


def _bytes(positions: Positions, first: Positions) -> Floats:
    assert isinstance(positions.reading, Tokens)
    assert isinstance(first.reading, Tokens)
    field, block = positions.reading.text, positions.block
    assert field and first.reading.text  # noqa: PT018
    if (gaps := np.isnan(sizes := block[field])).any():
        raise missing(block.place(field, arrays.first(gaps[:, 0])))
    refuse_cells(block, field, sizes == 0, "the text is empty, though it has tokens.")
    problem = "this text has {} bytes, unlike the first model's."
    hint = "Score the models on the same texts."
    refuse_cells(block, field, sizes != block[first.reading.text], problem, hint)
    return np.asarray(sizes[:, 0])


def _require_same_tokens(measure: Measure, positions: Positions, first: Positions) -> None:
    if (differs := positions.counts != first.counts).any():
        row = arrays.first(differs)
        raise Fault.WRONG_SHAPE(
            f"this row has {positions.counts[row]:,} tokens, but {first.counts[row]:,} under the "
            f"first model. The tokenizers differ, so their {measure.label} cannot be compared.",
            "Use --loss bits-per-byte.",
            positions.block.place(positions.reading.predictions, row),
        )


def _require_domains(
    loss: Loss, inputs: Inputs, reading: Reading, locate: Callable[[Field, int], Place]
) -> None:
    for role, field, values, domain in (
        ("predictions", reading.predictions, inputs.predictions, loss.prediction_domain),
        ("targets", reading.targets, inputs.targets, loss.target_domain),
    ):
        if domain and field and values.ndim == 2 and (is_bad := ~domain.contains(values)).any():
            position, part = np.argwhere(is_bad)[0].tolist()
            problem = f"{loss.name} needs {role} that are {domain.description}"
            problem += f", but one is {values[position, part]:.15g}."
            raise Fault.OUT_OF_RANGE(problem, _OTHERS, locate(field, position))


def _evaluated(
    measure: Measure, key: ReadingKey, inputs: Inputs, locate: Callable[[int], Place], tally: Tally
) -> Floats:
    """Return a matrix with a column for each output."""
    loss, rows = measure.loss, len(inputs.targets)
    with plugins.running(loss):
        figures = np.asarray(loss.evaluate(inputs)).astype(float, casting="same_kind", copy=False)
    has_outputs = loss.kind in (Kind.VALUES, Kind.MULTILABEL)
    shape = inputs.predictions.shape if has_outputs else (rows,)
    if figures.shape != shape and loss.kind is not Kind.QUANTILES:
        problem = f"the loss {loss.name} returned the shape {figures.shape}, not {shape}."
        raise Fault.BAD_PLUGIN(problem)
    outputs = figures.reshape(rows, -1)
    if not (least := outputs.min()) > -np.inf:
        problem = f"the loss {loss.name} gave NaN or minus infinity for this row."
        raise Fault.OUT_OF_RANGE(
            problem, "", locate(arrays.first(~(outputs.min(axis=1) > -np.inf)))
        )
    for note, count in loss.caveats(inputs).items():
        tally.caveats[key[0], measure.label, note] += count
    return outputs + 0.0 if least <= 0 else outputs  # no -0 in any output
