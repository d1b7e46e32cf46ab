"""One law for every accumulator: any split of the rows, merged in any order, gives the same."""

from functools import partial

import numpy as np
import pytest

from losscli.core import arrays
from losscli.core.inputs import Inputs
from losscli.losses import registry
from losscli.losses.base import Reduction
from losscli.losses.measure import Measure
from losscli.scoring import accumulators
from losscli.scoring.accumulators import Accumulator, ExactQuantiles, Grouped, Value, merged
from losscli.scoring.batch import Batch
from losscli.scoring.constant import Targets, best_constant
from losscli.scoring.fingerprint import Fingerprint
from losscli.scoring.job import Job
from losscli.scoring.probe import SAMPLED_ROWS, Probe
from losscli.scoring.request import Model, Request
from losscli.scoring.run import execute
from losscli.scoring.scored import Losses, Scored
from losscli.scoring.uncertainty.differences import Differences
from losscli.scoring.uncertainty.trials import HeldFigures, Trial
from losscli.stats.moments import Groups
from losscli.tasks.base import PlainRows
from losscli.tasks.options import Options

ROWS = 35 * SAMPLED_ROWS  # enough for the sample's short cut
random = np.random.default_rng(0)
OUTPUTS = random.integers(0, 50, (ROWS, 2)) / 7  # with ties
WEIGHTS, KEYS = random.integers(0, 3, ROWS).astype(float), random.choice(list("abcde"), ROWS)


def scored(rows):
    outputs, weights = OUTPUTS[rows], WEIGHTS[rows]
    samples = {(0, 0): PlainRows(None, None, Inputs(outputs, outputs, ("u", "v")))}
    batch = Batch(rows + 1, samples, weights=weights, groups=[arrays.from_strings(KEYS[rows])])
    figures = outputs.mean(axis=1), outputs[:, 0]
    losses = {(i, 0): Losses(x, outputs, weights, Reduction.ROOT) for i, x in enumerate(figures)}
    return Scored(batch, losses)


def by_group(make):
    return lambda part, losses: Grouped.each(part.batch, lambda groups: make(losses, groups))[1]


def pooled(losses, groups):
    """One accumulator of each kind of summary."""
    inputs = Inputs(losses.outputs[:, :1] / 7, (losses.outputs[:, 1:] > 3) * 1.0, ("0", "1"))
    each = dict.fromkeys(("f1:average=macro", "auc", "ece"), inputs)
    each["r2"] = Inputs(losses.outputs[:, ::-1], losses.outputs, ("u", "v"))
    median = Value.of(losses._replace(reduction=Reduction.MEDIAN), groups)
    return median, *(
        accumulators.Pooled.of(registry.parse(spec), own, losses.weights, groups)
        for spec, own in each.items()
    )


def differences(losses, groups):
    """With heavy weights, and with even ones."""
    heavy = losses._replace(weights=losses.weights * np.exp(9 * losses.rows))
    return tuple(
        Differences.of([x, x._replace(rows=x.outputs[:, 1])], groups) for x in (heavy, losses)
    )


def held_figures(part, _):
    part = part._replace(measures=Measure.each_of(["rmse"]))
    return Grouped.each(
        part.batch,
        lambda groups: (HeldFigures.of(part, 0, [0], groups), Value.of(part.losses[0, 0], groups)),
    )[1]


MAKERS = {
    accumulators.Value: by_group(accumulators.Value.of),
    accumulators.Pooled: lambda part, losses: Grouped.each(part.batch, partial(pooled, losses))[1],
    Differences: by_group(differences),
    HeldFigures: held_figures,
    Targets: lambda part, _: Targets.within(part.batch, (0, 0)),
    accumulators.Extremes: lambda _, losses: accumulators.Extremes.of(losses.rows),
    ExactQuantiles: lambda _, losses: ExactQuantiles.of(losses.rows, [0.1, 0.5]),
    accumulators.Histogram: lambda _, losses: accumulators.Histogram.of(losses.rows),
    accumulators.Top: lambda part, losses: accumulators.Top.of(part, losses.rows, 20),
    Fingerprint: lambda part, _: Fingerprint.of(part),
    Probe: lambda part, _: Probe.of(part, [(0, 0)]),
}


def numbers(total):
    if isinstance(total, Grouped):
        if isinstance(total.kept, tuple) and isinstance(total.kept[0], Differences):
            result = tuple(figure for each in total.kept for figure in each.finish()[:3])
        elif isinstance(total.kept, tuple) and isinstance(total.kept[0], HeldFigures):
            result = Trial(total.kept[0], total.kept[1:]).own()[:3]
        elif isinstance(total.kept, tuple):
            result = tuple(accumulators.figures_of(each, "uv").values for each in total.kept)
        else:
            result = total.kept.finish()
        by_row = np.transpose(result) if isinstance(result, tuple) else result
        return np.hstack([total.rows, by_row])[np.argsort(total.keys.to_pylist())]
    if isinstance(total, Targets):
        return best_constant(registry.parse("mae"), *total.finish()).value
    result = total.finish()
    if isinstance(total, Fingerprint):
        return list(bytes.fromhex(result.targets + result.weights))
    if isinstance(total, accumulators.Top):
        return [(entry.row, entry.loss(0, 0)) for entry in result]
    if isinstance(total, accumulators.Histogram):
        return [tuple(vars(each).values()) for each in result]
    return np.sort(result[0, 0].predictions, 0) if isinstance(total, Probe) else result


@pytest.mark.parametrize("kind", Accumulator.__subclasses__(), ids=lambda kind: kind.__name__)
@pytest.mark.parametrize("seed", range(3))
def test_the_split_and_the_order_do_not_matter(kind, seed):
    def of(rows):
        part = scored(rows)
        return MAKERS[kind](part, part.losses[0, 0])

    random = np.random.default_rng(seed)
    cuts = np.unique([1, 3, *random.integers(1, ROWS, 6)])
    parts = list(map(of, np.split(np.arange(ROWS), cuts)))
    while len(parts) > 1:
        random.shuffle(parts)
        parts = [merged(parts[:3]), *parts[3:]]
    np.testing.assert_allclose(numbers(parts[0]), numbers(of(np.arange(ROWS))), rtol=1e-9)


def test_a_run_takes_any_number_of_models():
    models = [Model(str(miss), [1.0 + miss, 5.0 + miss]) for miss in (1, 2, 3)]
    job = Job.of(Request(models, [1.0, 5.0], Measure.each_of(["mse"]), Options()))
    _, values = execute(job, lambda s: tuple(Value.of(x, Groups()) for x in s.losses.values()))
    assert [value.finish().item() for value in values] == [1, 4, 9]
