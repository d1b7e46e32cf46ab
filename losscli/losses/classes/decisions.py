"""The losses and scores that look only at the class that is predicted."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from losscli.core import kinds
from losscli.core.errors import Fault
from losscli.core.inputs import Floats, Inputs, Integers, Mask
from losscli.core.names import usual_positive
from losscli.losses.base import UNIT, Domain, Loss, mean_of, param
from losscli.losses.classes.categorical import HARD_TARGETS, class_scores
from losscli.losses.classes.counts import Counts, Entries
from losscli.losses.classes.distributions import Classes
from losscli.losses.metric import Figures, Metric, Retained
from losscli.losses.registry import register
from losscli.losses.steps import Step, Term, averaged, given, listing
from losscli.stats.cutoffs import Confusions, is_above
from losscli.stats.moments import Groups

_FEWEST_PREDICTIONS = 10  # for an interval of precision
_TWO_CLASSES = Inputs(np.empty((0, 1)), np.empty((0, 1)), ("0", "1"), positive="1")


@dataclass(frozen=True)
class Decision(Loss):
    """A loss or a score that first turns class scores into a choice of classes."""

    kind = kinds.LABELS
    target_domain = HARD_TARGETS
    ignores_absent_classes = True

    threshold: float = param(
        0.5, "Of two classes, or for each label, a probability above it is positive.", UNIT
    )

    @property
    def has_own_threshold(self) -> bool:
        """Whether the cut is elsewhere than where the likelier of two classes wins."""
        return self.threshold != Decision.threshold

    @property
    def needs_scores(self) -> bool:
        """Whether predicted labels would not do."""
        return self.has_own_threshold

    @abstractmethod
    def of_confusions(self, confusions: Confusions) -> Floats:
        """Return the value that each confusion matrix of two classes has."""

    def predicted(self, inputs: Inputs) -> Integers:
        """Return the position of each row's predicted class."""
        scores = inputs.predictions
        if scores.shape[1:] == (1,) or (scores.shape[1:] == (2,) and self.has_own_threshold):
            own, positive = positive_scores(inputs)
            return np.asarray(is_above(own, self.threshold, inputs.logits) == positive, np.intp)
        if self.has_own_threshold:
            found = "labels" if scores.ndim == 1 else f"{scores.shape[1]} columns"
            raise Fault.BAD_LOSS(
                f"{self.name}'s threshold is for one score column or two, but there are {found}.",
                "Name the column with the positive class's probability with --pred.",
            )
        return np.asarray(scores if scores.ndim == 1 else scores.argmax(axis=1))

    def chosen(self, inputs: Inputs) -> Mask:
        """Tell, for each score column, on which rows its class is predicted."""
        if inputs.is_multilabel:
            return is_above(inputs.predictions, self.threshold, inputs.logits)
        return np.asarray(self.predicted(inputs)[:, None] == np.arange(len(inputs.names)))


def positive_scores(inputs: Inputs) -> tuple[Floats, int]:
    """Return the probability or the logit of the positive one of two classes, and its position."""
    scores = inputs.predictions
    if scores.shape[1] == 1:
        return scores[:, 0], 1
    if inputs.positive not in inputs.names:
        raise Fault.UNCLEAR_CLASS(
            "a threshold is on the positive class, and it is not clear which that is.",
            f"Say which with --positive LABEL. The classes are: {', '.join(inputs.names)}.",
        )
    positive = inputs.names.index(inputs.positive)
    own, other = scores[:, positive], scores[:, 1 - positive]
    return (own - other if inputs.logits else own), positive


@register
class ZeroOne(Decision):
    """The share of wrong classes. Of tied scores, the first class wins.

    With several labels, a row is wrong if any of them is.
    """

    name = "zero-one"
    formula = "1 if the predicted class is not the target, else 0"
    counts_errors = True
    bounds = (0, 1)
    equivalents = {"sklearn.metrics.zero_one_loss": "zero-one"}

    def evaluate(self, inputs: Inputs) -> Floats:
        if inputs.is_multilabel:
            return np.asarray((self.chosen(inputs) != inputs.targets).any(axis=1), np.float64)
        return np.asarray(self.predicted(inputs) != Classes.of(inputs).index, np.float64)

    def of_confusions(self, confusions: Confusions) -> Floats:
        return (confusions.fp + confusions.fn) / confusions.total

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        if _are_rows_of_labels(targets):
            packed = np.packbits(targets > 0, axis=1)
            _, firsts, codes = np.unique(packed, axis=0, return_index=True, return_inverse=True)
            return np.asarray(targets[firsts[np.bincount(codes, weights).argmax()]])
        shares = mean_of(targets, weights)
        is_commonest = (
            shares > 0.5 if len(shares) == 1 else np.arange(len(shares)) == shares.argmax()
        )
        return np.asarray(is_commonest, np.float64)

    def with_constant(self, inputs: Inputs, constant: Floats) -> Inputs:
        if inputs.predictions.ndim == 1:
            return replace(inputs, predictions=np.full(len(inputs.targets), constant.argmax()))
        # A constant of 0s and 1s is right on a one-hot row just where every column is.
        is_by_column = _are_rows_of_labels(inputs.targets)
        return replace(super().with_constant(inputs, constant), is_multilabel=is_by_column)

    def steps(self, sample: Inputs) -> Iterator[Step]:
        if sample.is_multilabel:
            yield from self._steps_by_label(sample)
            is_right = (self.chosen(sample) == sample.targets).all()
            reason = "as every label is right" if is_right else "as some label is wrong"
            yield Step("loss", [Term("", float(self.evaluate(sample)[0]), reason=reason)])
            return
        if sample.predictions.ndim == 2:
            yield class_scores(sample)
        [predicted], [true] = self.predicted(sample), Classes.of(sample).index
        verdict = "the target" if predicted == true else "not the target"
        reason = f"as the predicted class, {sample.names[predicted]}, is {verdict}"
        cut = f"a probability above {given(self.threshold)} is positive"
        term = Term("", float(self.evaluate(sample)[0]), reason=reason)
        yield Step("loss", [term], cut if self.has_own_threshold else "")

    def _steps_by_label(self, sample: Inputs) -> Iterator[Step]:
        yield listing("scores", sample.names, sample.predictions[0])
        sides = zip(sample.names, self.chosen(sample)[0], sample.targets[0], strict=True)
        terms = [
            Term(name, float(said != has), reason=f"as it predicts {said:d}, against {has:g}")
            for name, said, has in sides
        ]
        cut = f"a probability above {given(self.threshold)} predicts a label"
        yield Step("wrong labels", terms, cut if sample.is_multilabel else "")


def _are_rows_of_labels(targets: NDArray[Any]) -> bool:
    """Tell whether targets are one-hot or multi-hot."""
    return targets.ndim == 2 and targets.shape[1] > 1 and HARD_TARGETS.contains(targets).all()


@register
class Hamming(ZeroOne):
    """The share of wrong labels. With one label a row, it is zero-one."""

    name = "hamming"
    formula = "mean over the labels of 1 if the prediction is not the target, else 0"
    counts_errors = False
    equivalents = {"sklearn.metrics.hamming_loss": "hamming"}

    def evaluate(self, inputs: Inputs) -> Floats:
        if inputs.tags:
            raise Fault.BAD_LOSS(
                "hamming divides by the number of labels, which lists of tags do not give.",
                "Save a column of predictions for each label, or use f1:average=micro.",
            )
        if not _are_rows_of_labels(inputs.targets):
            return super().evaluate(inputs)
        return np.asarray(self.chosen(inputs) != inputs.targets, np.float64)

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        if not _are_rows_of_labels(targets):
            return super().best_constant(targets, weights)
        return np.asarray(mean_of(targets, weights) > 0.5, np.float64)

    def steps(self, sample: Inputs) -> Iterator[Step]:
        if not _are_rows_of_labels(sample.targets):
            yield from super().steps(sample)
            return
        yield from self._steps_by_label(sample)
        yield averaged("mean over the labels", self.evaluate(sample)[0].tolist())


@register
class Accuracy(ZeroOne):
    """The share of right classes. It is 1 - zero-one, unless k is above 1."""

    name = "accuracy"
    formula = "1 if the predicted class is the target, else 0"
    higher_is_better = True
    equivalents = {"sklearn.metrics.accuracy_score": "accuracy"}

    k: float = param(
        1.0,
        "Above 1, the target may be any of the k top classes, and tied scores share the credit.",
        Domain("a whole number from 1", lambda x: x >= 1 and x % 1 == 0),
    )

    @property
    def params(self) -> dict[str, float | str]:
        """Plain accuracy has no k to report."""
        return {key: x for key, x in super().params.items() if key != "k" or self.k > 1}

    @property
    def counts_errors(self) -> bool:  # type: ignore[override]
        return self.k == 1

    @property
    def needs_scores(self) -> bool:
        return self.k > 1 or self.has_own_threshold

    def evaluate(self, inputs: Inputs) -> Floats:
        if self.k == 1:
            return 1 - super().evaluate(inputs)
        higher, tied = self._places(inputs)
        return np.asarray(np.clip((self.k - higher) / tied, 0, 1))

    def _places(self, inputs: Inputs) -> tuple[Integers, Integers]:
        """Count the classes that score above the target, and those that score as it does."""
        scores = inputs.predictions
        if scores.shape[1:] in ((), (1,)) or inputs.is_multilabel or self.has_own_threshold:
            raise Fault.BAD_LOSS(
                f"{self.spec} needs one target a row, a score for every class, and no threshold.",
                "Name the scores with --pred, or leave k out.",
            )
        own = Classes.of(inputs).pick(scores)[:, None]
        return (scores > own).sum(axis=1), (scores == own).sum(axis=1)

    def of_confusions(self, confusions: Confusions) -> Floats:
        return (confusions.tp + confusions.tn) / confusions.total

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        return super().best_constant(targets, weights) if self.k == 1 else mean_of(targets, weights)

    def with_constant(self, inputs: Inputs, constant: Floats) -> Inputs:
        constants = super().with_constant(inputs, constant)
        return constants if self.k == 1 else replace(constants, is_multilabel=False)

    def steps(self, sample: Inputs) -> Iterator[Step]:
        if self.k == 1:
            yield from super().steps(sample)
            return
        [higher], [tied] = self._places(sample)
        yield class_scores(sample)
        working = f"min(1, max(0, ({given(self.k)} - {higher}) / {tied}))"
        rule = "(k - the classes above the target) / the classes level with it, from 0 to 1"
        yield Step("credit", [Term("", float(self.evaluate(sample)[0]), working)], rule)


class OfCounts(Metric, Decision):
    """A score of each class's hits, targets and predictions."""

    instead = "zero-one"

    @abstractmethod
    def slopes(self, summary: Counts, like: Inputs) -> Floats:
        """Return the derivatives of the score by each class's hits, targets and predictions."""

    def retain(self, inputs: Inputs) -> Inputs:
        """Keep the classes that each row has and is given, and not all its scores."""
        if inputs.is_multilabel:
            return replace(inputs, predictions=self.chosen(inputs), targets=inputs.targets > 0)
        predicted, true = self.predicted(inputs), Classes.of(inputs).index
        return replace(inputs, predictions=predicted, targets=true)

    def entries(self, decided: Inputs) -> Entries:
        """Return what retained rows add to the counts."""
        if decided.tags or decided.is_multilabel:
            raise Fault.BAD_LOSS(
                f"{self.name} needs one class a row.",
                "For several labels or tags, use precision, recall or f1.",
            )
        keys, true, predicted = decided.keys or decided.names, decided.targets, decided.predictions
        return Entries.of_classes(keys, true, predicted, true == predicted)

    def summarise(self, inputs: Inputs, weights: Floats | None, groups: Groups) -> Counts:
        return Counts.of(self.entries(self.retain(inputs)), inputs, weights, groups)

    def influences(self, summary: Counts, like: Inputs, rows: Sequence[Retained]) -> Floats:
        slopes = self.slopes(summary, like)
        return np.concatenate([summary.added_by(self.entries(x.kept), slopes, x) for x in rows])

    def of_confusions(self, confusions: Confusions) -> Floats:
        return self.figures(Counts.of_confusions(confusions), _TWO_CLASSES).values


@register
class BalancedAccuracy(OfCounts):
    """Mean recall. Only the classes among the targets count."""

    name = "balanced-accuracy"
    formula = "mean over the classes of hits / targets"
    equivalents = {"sklearn.metrics.balanced_accuracy_score": "balanced-accuracy"}

    def figures(self, summary: Counts, like: Inputs) -> Figures:
        hits, true, _ = summary.sums.totals.T
        recalls = hits / true
        total, classes = map(summary.sums.by_group, (np.nan_to_num(recalls), true > 0))
        return Figures(total / classes)

    def slopes(self, summary: Counts, like: Inputs) -> Floats:
        sums = summary.sums
        hits, true, _ = sums.totals.T
        classes = sums.groups.spread(sums.by_group(true > 0))
        by_hits = np.where(true > 0, 1 / (classes * true), 0)
        return np.column_stack([by_hits, np.where(true > 0, -by_hits * hits / true, 0), 0 * hits])


@dataclass(frozen=True)
class Ratio(OfCounts):
    """A ratio for each class, and one of four ways to average those."""

    divisor: ClassVar[tuple[float, float, float]]  # of the hits, the targets and the predictions
    needs = "a class among the targets or predictions of rows with some weight"

    average: str = param(
        "auto",
        "binary is the positive class's; macro the mean of the classes that occur; weighted that "
        "by their targets; micro pools the counts. auto is binary for two classes, micro for "
        "entities, and else macro.",
        None,
        words=("auto", "binary", "macro", "micro", "weighted"),
    )

    def entries(self, decided: Inputs) -> Entries:
        if decided.entities:
            return Entries.of_entities(decided.entities)
        if decided.is_multilabel:
            return Entries.of_labels(decided.names, decided.targets, decided.predictions)
        if decided.tags:
            return Entries.of_tags(decided.tags, decided.targets, decided.predictions)
        return super().entries(decided)

    def figures(self, summary: Counts, like: Inputs) -> Figures:
        sums, names = summary.sums, summary.names
        divisor = sums.totals @ self.divisor
        ratios = sums.totals[:, 0] / np.where(divisor > 0, divisor, 1)
        average, positive = self.settled(summary, like)
        shares, total = self._shares(summary, like)
        occurring = sums.by_group(np.ones(len(ratios)))
        is_all_zero = (sums.by_group(shares * divisor) == 0) & (occurring > 0)
        if average == "binary":
            positive = dict(zip(sums.keys, names, strict=True)).get(positive, positive)
            lacking = {str(positive)} if is_all_zero.any() else set()
        else:
            is_zero = ((divisor == 0) & (shares > 0)) | sums.groups.spread(is_all_zero)
            lacking = {names[code] for code in np.unique(sums.codes[is_zero])}
        if like.is_multilabel and average == "macro":
            groups_with = np.bincount(sums.codes, minlength=len(names))
            lacking |= set(np.array(names)[groups_with < (occurring > 0).sum()].tolist())
        values = np.where(occurring > 0, sums.by_group(shares * ratios) / total, np.nan)
        outputs = summary.by_class(ratios, like) if len(values) == 1 else {}
        return Figures(values, outputs, {"average": average}, positive, sorted(lacking))

    def slopes(self, summary: Counts, like: Inputs) -> Floats:
        sums, (shares, totals) = summary.sums, self._shares(summary, like)
        divisor, total = sums.totals @ self.divisor, sums.groups.spread(totals)
        divisor = np.where(divisor > 0, divisor, 1)
        ratios = sums.totals[:, 0] / divisor
        of_ratios = ((1, 0, 0) - np.outer(ratios, self.divisor)) / divisor[:, None]
        # In some averages, a count also adds to its class's share.
        average, _ = self.settled(summary, like)
        to_share = {"weighted": (0, 1, 0), "micro": self.divisor}.get(average, (0, 0, 0))
        leads = ratios - summary.in_group(shares * ratios) / total
        slopes = shares[:, None] * of_ratios + np.outer(leads, to_share)
        return np.asarray(slopes / total[:, None])

    def _shares(self, summary: Counts, like: Inputs) -> tuple[Floats, Floats]:
        """Return how much each class counts in the average, and what each group divides by."""
        sums, (average, positive) = summary.sums, self.settled(summary, like)
        if average == "binary":
            shares = np.array([key == positive for key in sums.keys], float)[sums.codes]
        elif average == "macro":
            shares = np.ones(len(sums.codes))
        else:
            shares = sums.totals @ ((0, 1, 0) if average == "weighted" else self.divisor)
        if like.is_multilabel and average == "macro":  # a label counts even if it never occurs
            return shares, np.full(sums.groups.count, float(len(like.names)))
        totals = sums.by_group(shares)
        return shares, np.where(totals > 0, totals, 1)

    def usual_positive(self, classes: Sequence[str]) -> str | None:
        """Return the class that is positive where no option says which."""
        return usual_positive(classes)

    def settled(self, summary: Counts, like: Inputs) -> tuple[str, str | None]:
        """Return the average and any positive class. All the groups share them."""
        if like.tags or like.is_multilabel or like.entities:
            if self.average == "binary":
                what = "entities" if like.entities else "tags" if like.tags else "several labels"
                problem = f"{what} have no positive class, so {self.name} cannot be binary."
                raise Fault.BAD_LOSS(problem, "With any other average, the report has each.")
            usual = "micro" if like.entities else "macro"
            return usual if self.average == "auto" else self.average, None
        keys, names = summary.sums.keys, summary.names
        met = np.unique(summary.sums.codes).tolist() if like.keys else range(len(keys))
        classes = {keys[code]: names[code] for code in met}
        positive = like.positive or self.usual_positive(list(classes))
        is_binary = len(classes) == 2 or (len(classes) == 1 and positive is not None)
        average = self.average if self.average != "auto" else "binary" if is_binary else "macro"
        if average != "binary":
            return average, None
        if len(classes) > 2:
            problem = f"{self.name}:average=binary needs two classes, not {len(classes):,}."
            raise Fault.BAD_LOSS(problem, "With average=macro, the report has each class too.")
        if positive is None or (positive not in classes and len(classes) == 2):
            error = self.unclear_positive(like.positive, sorted(classes.values()))
            error.hint += f" For the mean of both, use {self.name}:average=macro."
            raise error
        return average, positive


@register
class Precision(Ratio):
    """The share of predictions that hit. Each class has its own."""

    name = "precision"
    formula = "hits / predictions"
    equivalents = {"sklearn.metrics.precision_score": "precision:average=binary"}
    divisor = (0, 0, 1)

    def influences(self, summary: Counts, like: Inputs, rows: Sequence[Retained]) -> Floats:
        """Deny an interval to a group with few positive predictions, as it would be too narrow."""
        shares, _ = self._shares(summary, like)
        is_counted = np.outer(shares > 0, [0, 0, 1]).astype(float)
        each = [
            summary.added_by(self.entries(x.kept), is_counted, x) * (x.weights > 0) for x in rows
        ]
        groups = np.concatenate([part.groups for part in rows])
        are_few = np.bincount(groups, np.concatenate(each)) < _FEWEST_PREDICTIONS
        return np.where(are_few[groups], np.nan, super().influences(summary, like, rows))


@register
class Recall(Ratio):
    """The share of targets that are found. Each class has its own."""

    name = "recall"
    formula = "hits / targets"
    equivalents = {"sklearn.metrics.recall_score": "recall:average=binary"}
    divisor = (0, 1, 0)


@register
class F1(Ratio):
    """Precision and recall in one. It is their harmonic mean."""

    name = "f1"
    formula = "2 * hits / (targets + predictions)"
    equivalents = {"sklearn.metrics.f1_score": "f1:average=binary"}
    divisor = (0, 0.5, 0.5)
