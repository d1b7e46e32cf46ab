"""How much of the loss a few rows hold, and whether that is more than chance would put there."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from losscli.commands.diagnose.rows import HeldRows
from losscli.core.inputs import Floats, Inputs
from losscli.core.records import record
from losscli.losses.classes.distributions import Probabilities
from losscli.stats.order import largest

_FALSE_ALARMS = 0.01
_FEWEST_ROWS = 100
_FEWEST_DRAWS, _MOST_DRAWS = 10, 200
_DRAWN_CELLS = 20_000_000
_CURVE_POINTS = 200


@record
class Concentration:
    rows: int  # the worst 1%, rounded up
    share: float
    is_excessive: bool
    curve: tuple[tuple[float, float], ...]  # percentages of the rows, worst first, and of the loss


def concentration_of(held: HeldRows) -> Concentration | None:
    """There are no shares of a loss that is 0 or infinite, or that is negative on some rows."""
    if held.loss.higher_is_better and held.has_numbers:
        return None  # a grade has no known best to fall short of
    rows = np.flatnonzero(held.design.weights)
    losses, weights = held.losses.badness[rows], held.design.weights[rows]
    if losses.min() < 0 or not 0 < weights @ losses < np.inf:
        return None
    share = _worst_share(losses, weights)
    is_excessive = share > 0.5 and len(rows) >= _FEWEST_ROWS and not held.is_exact
    is_excessive = is_excessive and (held.design.is_plain or _is_not_by_weight(losses, weights))
    if is_excessive and not held.has_numbers:
        can_draw = held.has_labels and not held.is_chosen_by_target
        is_excessive = can_draw and share > _most_by_chance(held)
    return Concentration(_worst_count(losses), share, is_excessive, _curve(losses, weights))


def _worst_count(losses: Floats) -> int:
    return -(-len(losses) // 100)


def _worst_share(losses: Floats, weights: Floats) -> float:
    parts = weights * losses
    return min(float(parts[largest(parts, _worst_count(losses))].sum() / (parts.sum() or 1)), 1.0)


def _is_not_by_weight(losses: Floats, weights: Floats) -> bool:
    """Heavy rows hold much of any loss, so their own losses must stand out too."""
    count, parts = _worst_count(losses), weights * losses
    if parts[largest(losses, count)].sum() > parts.sum() / 2:
        return True
    is_worst = np.zeros(len(losses), bool)
    is_worst[largest(parts, count)] = True
    worst, rest = (parts[rows].sum() / weights[rows].sum() for rows in (is_worst, ~is_worst))
    return bool(count * worst > (len(losses) - count) * rest)


def _most_by_chance(held: HeldRows) -> float:
    """Return the share that a calibrated model seldom exceeds. Without probabilities, any is."""
    from scipy.special import stdtrit

    if held.chances is None:
        return 1.0
    shares = np.nan_to_num(list(_drawn_shares(held, held.chances)), nan=1.0)
    # Many rows allow few draws, but their shares are close to normal. Few rows' are lumpy.
    reach = stdtrit(len(shares) - 1, 1 - _FALSE_ALARMS) * np.sqrt(1 + 1 / len(shares))
    counted = np.quantile(shares, 1 - _FALSE_ALARMS, method="higher")
    fitted = shares.mean() + reach * shares.std(ddof=1)
    return float(counted if len(shares) == _MOST_DRAWS else max(counted, fitted))


def _drawn_shares(held: HeldRows, chances: Inputs) -> Iterator[float]:
    """Score the predictions against labels that are drawn from their own probabilities."""
    rows = np.flatnonzero(held.design.weights)
    inputs, weights = held.inputs.take(rows), held.design.weights[rows]
    edges = Probabilities(chances.predictions[rows], chances.logits).p.cumsum(axis=1)
    random = np.random.default_rng(0)
    for _ in range(min(max(_DRAWN_CELLS // edges.size, _FEWEST_DRAWS), _MOST_DRAWS)):
        labels = (edges[:, :-1] <= random.random((len(rows), 1)) * edges[:, -1:]).sum(axis=1)
        targets = labels[:, None].astype(float) if inputs.predictions.shape[1] == 1 else labels
        losses = held.loss.evaluate(replace(inputs, targets=targets)).ravel()
        yield _worst_share(1 - losses if held.loss.higher_is_better else losses, weights)


def _curve(losses: Floats, weights: Floats) -> tuple[tuple[float, float], ...]:
    reached = np.append(0, np.sort(weights * losses)[::-1].cumsum())
    counts = np.unique(np.ceil(np.linspace(0, len(losses), _CURVE_POINTS + 1)).astype(np.intp))
    x, y = 100 * counts / len(losses), 100 * reached[counts] / reached[-1]
    return tuple(zip(x.tolist(), y.tolist(), strict=True))
