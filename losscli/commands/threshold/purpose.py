"""What a cut is chosen for: the best score or the least cost, within any constraints."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from losscli.core.errors import Fault, InputError, quoted
from losscli.core.inputs import Floats
from losscli.core.keywords import number, several
from losscli.core.records import record
from losscli.losses import plugins
from losscli.losses.base import Loss
from losscli.losses.classes.decisions import Decision
from losscli.stats.cutoffs import Confusions, Cuts

_ROUNDING = 1e-12  # by which a score may miss a limit that it equals
_AT_ONCE = 1 << 15  # cuts, whose arrays then stay in the processor's cache


class Score(NamedTuple):
    """A score of a cut, with its name in a report."""

    label: str
    loss: Decision

    @classmethod
    def of(cls, spec: str | Loss) -> Self:
        """Make the score that a spec names, or refuse one that no threshold changes."""
        loss = plugins.loss_of(spec)
        if not isinstance(loss, Decision):
            raise Fault.BAD_LOSS(
                f"{loss.name} is the same at every threshold.",
                "Use a score of decisions, such as f1, balanced-accuracy or mcc, or give --cost.",
            )
        if loss.needs_scores:
            problem = f"{loss.spec} leaves no threshold to choose."
            raise Fault.BAD_LOSS(problem, f"Write it as {loss.name}.")
        return cls(loss.spec, loss)

    @property
    def sign(self) -> int:
        """Times this, a larger value is a better one."""
        return 1 if self.loss.higher_is_better else -1

    def values(self, confusions: Confusions) -> Floats:
        """Return the score of each confusion matrix."""
        starts = range(0, len(confusions.tp), _AT_ONCE)
        parts = (confusions.take(slice(start, start + _AT_ONCE)) for start in starts)
        return np.concatenate([self.loss.of_confusions(part) for part in parts])


@record
class Cost:
    """The mean cost of a row, where each kind of mistake has its price."""

    label = "cost"
    sign = -1

    fp: float
    fn: float

    @classmethod
    def of(cls, given: str | Mapping[str, float]) -> Self:
        """Read `fp=1,fn=5`, or a dict."""
        pairs = _pairs(given.split(",") if isinstance(given, str) else given, "--cost")
        prices = {key.lower(): price for key, price in pairs}
        has_both = prices.keys() == {"fp", "fn"} and len(pairs) == len(prices)
        if not (has_both and min(prices.values()) >= 0 and 0 < sum(prices.values()) < np.inf):
            raise Fault.BAD_OPTION(
                "--cost takes the price of a false positive and of a false negative, as in "
                "fp=1,fn=5.",
                "Neither may be negative, and one must be above 0.",
            )
        return cls(**prices)

    def values(self, confusions: Confusions) -> Floats:
        """Return the mean cost of each confusion matrix."""
        return (self.fp * confusions.fp + self.fn * confusions.fn) / confusions.total


class Constraint(NamedTuple):
    """The least that a score may be."""

    score: Score
    least: float

    def __str__(self) -> str:
        return f"{self.score.label} at least {self.least:.15g}"

    def shortfalls(self, confusions: Confusions) -> Floats:
        """Return by how much each confusion matrix misses the limit: 0 where it meets it."""
        gaps = np.nan_to_num(self.least - self.score.values(confusions), nan=np.inf)
        return np.where(gaps > _ROUNDING, gaps, 0)


class Purpose(NamedTuple):
    """What to make as good as the constraints allow."""

    goal: Score | Cost
    constraints: Sequence[Constraint]

    @classmethod
    def of(
        cls,
        loss: str | Loss | None,
        cost: str | Mapping[str, float] | None,
        limits: str | Sequence[str] | Mapping[str, float],
    ) -> Self:
        """Read the options."""
        if loss is not None and cost is not None:
            raise Fault.BAD_OPTION(
                "--cost and --metric each say what the cut is for, so they exclude each other.",
                "To hold a score to a limit, use --min, as in --min recall=0.8.",
            )
        goal = Score.of(loss or "f1") if cost is None else Cost.of(cost)
        return cls(goal, list(_constraints(limits)))

    def shortfalls(self, confusions: Confusions) -> Floats:
        """Return by how much each confusion matrix misses the constraints in all."""
        each = (constraint.shortfalls(confusions) for constraint in self.constraints)
        return sum(each, np.zeros(len(confusions.tp)))

    def best(self, cuts: Cuts) -> int:
        """Return the best of the cuts that come nearest to the constraints; of equals, the top."""
        shortfalls = self.shortfalls(cuts.confusions)
        nearest = np.flatnonzero(shortfalls == shortfalls.min())
        merits = self.goal.sign * self.goal.values(cuts.confusions.take(nearest))
        merits = np.nan_to_num(merits, nan=-np.inf)
        return int(nearest[(merits >= merits.max() - _ROUNDING * abs(merits.max())).argmax()])

    def require_possible(self, cuts: Cuts) -> None:
        """Refuse the first constraint that no cut meets along with those before it."""
        for position, constraint in enumerate(self.constraints):
            nearest = Purpose(constraint.score, self.constraints[:position])
            cut = nearest.best(cuts)
            if constraint.shortfalls(cuts.confusions.take(slice(cut, cut + 1))).any():
                raise nearest._out_of_reach(constraint, cuts, cut)

    def _out_of_reach(self, constraint: Constraint, cuts: Cuts, cut: int) -> InputError:
        [most] = self.goal.values(cuts.confusions.take(slice(cut, cut + 1)))
        return Fault.NO_SCORE(
            f"no threshold gives {' and '.join(map(str, [*self.constraints, constraint]))}.",
            f"The best {self.goal.label} that can be had is {most:.6g}, at a threshold of "
            f"{cuts.spelled(cut)}. Lower the limit in --min.",
        )


def _constraints(limits: str | Sequence[str] | Mapping[str, float]) -> Iterator[Constraint]:
    for spec, least in _pairs(limits if isinstance(limits, Mapping) else several(limits), "--min"):
        score = Score.of(spec)
        if not score.loss.higher_is_better:
            problem = f"--min is for a score that is better the higher it is, unlike {spec}."
            raise Fault.BAD_OPTION(problem, "Use accuracy.")
        yield Constraint(score, least)


def _pairs(given: Sequence[str] | Mapping[str, float], option: str) -> list[tuple[str, float]]:
    """Read a dict, or items such as `precision=0.9`."""
    if isinstance(given, Mapping):
        return [(str(name), number(value, option)) for name, value in given.items()]
    pairs = []
    for item in given:
        name, _, value = item.rpartition("=")
        if not name.strip() or (":" not in name and "=" in name):
            example = "--cost fp=1,fn=5" if option == "--cost" else "--min f1=0.6 --min recall=0.9"
            problem = f"{option} takes NAME=NUMBER, and not {quoted(item)}."
            raise Fault.BAD_OPTION(problem, f"Write it as in {example}.")
        pairs.append((name.strip(), number(value, option)))
    return pairs
