"""The scores of how far predicted classes agree with the targets beyond chance."""

import math

import numpy as np

from losscli.core.errors import Fault, quoted
from losscli.core.inputs import Floats, Inputs
from losscli.losses.base import param
from losscli.losses.classes.counts import Counts, Entries
from losscli.losses.classes.decisions import OfCounts
from losscli.losses.metric import Figures
from losscli.losses.registry import register
from losscli.stats.sums import Keys

_MOST_GRADES = 1000  # as each is compared with every other


@register
class Matthews(OfCounts):
    """The Matthews correlation. Guessing scores 0, however rare a class is."""

    name = "mcc"
    aliases = ("matthews-corrcoef",)
    formula = "the correlation of the one-hot predictions with the one-hot targets"
    needs = "targets of at least two classes"
    bounds = (-1, 1)
    equivalents = {"sklearn.metrics.matthews_corrcoef": "mcc"}

    def figures(self, summary: Counts, like: Inputs) -> Figures:
        covariance, of_true, of_predicted = self._moments(summary)
        values = np.where(of_predicted > 0, covariance / np.sqrt(of_true * of_predicted), 0)
        sums, names = summary.sums, summary.names
        is_constant = ((of_predicted == 0) & (of_true > 0))[sums.groups.each(len(sums.codes))]
        always = np.unique(sums.codes[is_constant & (sums.totals[:, 2] > 0)])
        values = np.where(of_true > 0, values.clip(-1, 1), np.nan)
        return Figures(values, taken_as_zero=[names[code] for code in always])

    def slopes(self, summary: Counts, like: Inputs) -> Floats:
        hits, true, predicted = _shares(summary)
        covariance, of_true, of_predicted = map(summary.sums.groups.spread, self._moments(summary))
        by_true = summary.in_group(hits) - predicted - covariance * (1 - true) / of_true
        by_predicted = -true - covariance * (1 - predicted) / of_predicted
        scale = np.sqrt(of_true * of_predicted) * summary.in_group(summary.sums.totals[:, 1])
        slopes = np.column_stack([np.ones(len(hits)), by_true, by_predicted])
        is_constant = (of_predicted == 0) & (of_true > 0)  # which scores 0 on any rows
        return np.where(is_constant[:, None], 0, slopes / scale[:, None])

    def _moments(self, summary: Counts) -> tuple[Floats, Floats, Floats]:
        """Return each group's covariance, and the variances of its targets and its predictions."""
        hits, true, predicted = _shares(summary)
        total = summary.sums.by_group
        covariance = total(hits - true * predicted)
        return covariance, total(true - true * true), total(predicted - predicted * predicted)


def _shares(summary: Counts) -> tuple[Floats, Floats, Floats]:
    """Return the hits, targets and predictions as shares of their group. A lone class has all."""
    hits, true, predicted = summary.sums.totals.T
    weight = summary.in_group(true)
    return hits / weight, true / weight, predicted / summary.in_group(predicted)


@register
class Kappa(OfCounts):
    """Cohen's kappa. With weights, a miss costs more the further apart the two grades are."""

    name = "kappa"
    aliases = ("cohen-kappa",)
    formula = "1 - the mean disagreement / the disagreement that chance would give"
    needs = "at least two classes"
    bounds = (-1, 1)
    equivalents = {"sklearn.metrics.cohen_kappa_score": "kappa"}
    differences = {
        "sklearn.metrics.cohen_kappa_score": "It weighs by the grades' order, not their values."
    }

    weights: str = param(
        "none",
        "Two grades disagree by 1, by the distance between their values, or by its square.",
        None,
        words=("none", "linear", "quadratic"),
    )

    def entries(self, decided: Inputs) -> Entries:
        """With weights, a row's hit is 1 less its disagreement."""
        entries = super().entries(decided)
        if self.weights == "none":
            return entries
        grades, true, predicted = self._grades(entries.keys), decided.targets, decided.predictions
        credits = 1 - self._disagreement(grades[true], grades[predicted])
        return Entries.of_classes(entries.keys, true, predicted, credits)

    def figures(self, summary: Counts, like: Inputs) -> Figures:
        observed, expected = self._disagreements(summary)
        return Figures(np.where(expected > 0, 1 - observed / expected, np.nan))

    def slopes(self, summary: Counts, like: Inputs) -> Floats:
        observed, expected = map(summary.sums.groups.spread, self._disagreements(summary))
        _, true, predicted = _shares(summary)
        by_true = observed * self._by_chance(summary, predicted) / expected - observed - 1
        by_predicted = observed * self._by_chance(summary, true) / expected
        scale = expected * summary.in_group(summary.sums.totals[:, 1])
        slopes = np.column_stack([np.ones(len(true)), by_true, by_predicted])
        return np.asarray(slopes / scale[:, None])

    def _disagreements(self, summary: Counts) -> tuple[Floats, Floats]:
        """Return each group's mean disagreement, and that of pairing its rows at random."""
        hits, true, predicted = _shares(summary)
        total = summary.sums.by_group
        return total(true - hits), total(true * self._by_chance(summary, predicted))

    def _by_chance(self, summary: Counts, shares: Floats) -> Floats:
        """Return each class's mean disagreement with one that is drawn by these shares."""
        if self.weights == "none":
            return 1 - shares
        sums, grades = summary.sums, self._grades(summary.sums.keys)
        cells = sums.groups.each(len(shares)), sums.codes
        table = np.zeros((sums.groups.count, len(grades)))
        table[cells] = shares
        return np.asarray((table @ self._disagreement(grades[:, None], grades))[cells])

    def _disagreement(self, first: Floats, second: Floats) -> Floats:
        return np.abs(first - second) ** (2 if self.weights == "quadratic" else 1)

    def _grades(self, keys: Keys) -> Floats:
        """Return the number that each class is."""
        if len(keys) > _MOST_GRADES:
            problem = f"{self.spec} takes at most {_MOST_GRADES:,} different grades."
            raise Fault.OVER_LIMIT(problem, "For measurements, use pearson or spearman.")
        return np.array([self._grade(key) for key in keys])

    def _grade(self, key: str) -> float:
        try:
            grade = float(key)
        except ValueError:
            grade = math.nan
        if not math.isfinite(grade):
            raise Fault.BAD_LOSS(
                f"{self.spec} goes by the grades' values, and {quoted(key)} is no number.",
                "Save the grades as numbers. For score columns, give each one's with --classes.",
            )
        return grade
