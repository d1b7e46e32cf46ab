"""A good constant for a loss whose best one is unknown. To lose to any is to lose to the best."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from losscli.commands.diagnose.quantiles import levels_of
from losscli.commands.diagnose.rows import HeldRows
from losscli.core.errors import InputError
from losscli.core.inputs import Floats, Inputs, Integers, Kind
from losscli.losses import plugins
from losscli.losses.base import Loss, mean_of
from losscli.losses.distributions import Classes
from losscli.stats.order import least_quantile

_SAMPLED_ROWS = 5_000
_STEPS = np.linspace(0, 1, 11)


def losses_of_good_constant(held: HeldRows) -> Floats | None:
    """Try a few on a sample, and return each row's loss under the best of them."""
    rows = np.flatnonzero(held.design.weights)
    if len(rows) > _SAMPLED_ROWS:
        rows = np.random.default_rng(0).choice(rows, _SAMPLED_ROWS, replace=False)
    sample, weights = held.inputs.take(rows), held.design.weights[rows]
    sign, least, best = -1 if held.loss.higher_is_better else 1, np.inf, None
    for constant in _candidates(held, rows):
        own = constant[rows] if constant.shape == held.inputs.predictions.shape else constant
        losses = _losses(held.loss, sample, own)
        if losses is not None and (total := sign * float(weights @ losses)) < least:
            least, best = total, constant
    losses = None if best is None else _losses(held.loss, held.inputs, best)
    return None if losses is None else np.where(held.design.weights > 0, losses, 0)


def _candidates(held: HeldRows, rows: Integers) -> Iterator[NDArray[Any]]:
    sample, weights = held.inputs.take(rows), held.design.weights[rows]
    targets = sample.targets
    if (levels := levels_of(held)) is not None and np.isfinite(levels).all():
        order = np.argsort(targets[:, 0])
        reached = weights[order].cumsum()
        yield targets[order[reached.searchsorted(levels * reached[-1])], 0]
    elif held.has_numbers:
        yield mean_of(targets, weights)
        for level in _STEPS:
            yield np.array([least_quantile(column, weights, level) for column in targets.T])
    else:
        shares = mean_of(Classes.of(sample).distribution, weights)
        commonest = np.arange(len(shares)) == shares.argmax()
        if sample.predictions.ndim == 1:
            yield np.array(shares.argmax())
        elif held.loss.kind is Kind.SCORES:
            scores = (
                commonest * 1.0 if sample.predictions.shape[1] > 1 else np.diff(commonest * 1.0)
            )
            margin = float(held.loss.params.get("margin", 1))
            yield from (step * margin * scores for step in _STEPS)
        else:
            even = 1 / len(shares) if held.has_one_class else 0.5
            shares = shares[-sample.predictions.shape[1] :]
            yield from (even + step * (shares - even) for step in _STEPS)


def _losses(loss: Loss, inputs: Inputs, constant: NDArray[Any]) -> Floats | None:
    if (domain := loss.prediction_domain) and not domain.contains(constant).all():
        return None
    predictions = np.broadcast_to(constant, inputs.predictions.shape)
    inputs = replace(inputs, predictions=predictions, logits=loss.kind is Kind.SCORES)
    with suppress(InputError), plugins.running(loss):  # it may lie outside a plug-in's domain
        return np.asarray(loss.evaluate(inputs).reshape(len(predictions), -1).mean(axis=1))
    return None
