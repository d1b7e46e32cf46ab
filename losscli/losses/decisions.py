"""The losses and scores that look only at the class that is predicted."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from losscli.core import kinds
from losscli.core.errors import Fault
from losscli.core.inputs import Floats, Inputs, Integers
from losscli.core.names import usual_positive
from losscli.losses.base import UNIT, Loss, mean_of, param
from losscli.losses.categorical import HARD_TARGETS, class_scores
from losscli.losses.distributions import Classes
from losscli.losses.metric import Figures, Metric, Retained
from losscli.losses.registry import register
from losscli.losses.steps import Step, Term, given
from losscli.stats.moments import Groups
from losscli.stats.sums import Sums

_FEWEST_PREDICTIONS = 10  # for an interval of precision


@dataclass(frozen=True)
class Decision(Loss):
    kind = kinds.LABELS
    target_domain = HARD_TARGETS
    ignores_absent_classes = True

    threshold: float = param(
        0.5, "With one score column, a probability above it is positive.", UNIT
    )

    def predicted(self, inputs: Inputs) -> Integers:
        scores, cut = inputs.predictions, self.threshold
        if scores.shape[1:] == (1,):
            cut = np.log(cut) - np.log(1 - cut) if inputs.logits else cut
            # 0.6 saved as a float32 is a little above 0.6.
            is_above = (scores[:, 0] > cut) & (scores[:, 0] != float(np.float32(cut)))
            return np.asarray(is_above, np.intp)
        if cut != Decision.threshold:
            found = "labels" if scores.ndim == 1 else f"{scores.shape[1]} columns"
            raise Fault.BAD_LOSS(
                f"{self.name}'s threshold is for one score column, but there are {found}.",
                "Name the column with the positive class's probability with --pred.",
            )
        return np.asarray(scores if scores.ndim == 1 else scores.argmax(axis=1))


@register
class ZeroOne(Decision):
    """The share of wrong classes. Of tied scores, the first class wins."""

    name = "zero-one"
    formula = "1 if the predicted class is not the target, else 0"
    counts_errors = True
    bounds = (0, 1)
    equivalents = {"sklearn.metrics.zero_one_loss": "zero-one"}

    def evaluate(self, inputs: Inputs) -> Floats:
        return np.asarray(self.predicted(inputs) != Classes.of(inputs).index, np.float64)

    def best_constant(self, targets: Floats, weights: Floats) -> Floats:
        shares = mean_of(targets, weights)
        is_commonest = (
            shares > 0.5 if len(shares) == 1 else np.arange(len(shares)) == shares.argmax()
        )
        return np.asarray(is_commonest, np.float64)

    def with_constant(self, inputs: Inputs, constant: Floats) -> Inputs:
        if inputs.predictions.ndim > 1:
            return super().with_constant(inputs, constant)
        return replace(inputs, predictions=np.full(len(inputs.targets), constant.argmax()))

    def steps(self, sample: Inputs) -> Iterator[Step]:
        if sample.predictions.ndim == 2:
            yield class_scores(sample)
        [predicted], [true] = self.predicted(sample), Classes.of(sample).index
        verdict = "the target" if predicted == true else "not the target"
        reason = f"as the predicted class, {sample.names[predicted]}, is {verdict}"
        cut = f"a probability above {given(self.threshold)} is positive"
        term = Term("", float(self.evaluate(sample)[0]), reason=reason)
        yield Step("loss", [term], "" if self.threshold == Decision.threshold else cut)


@register
class Accuracy(ZeroOne):
    """The share of right classes. It is 1 - zero-one."""

    name = "accuracy"
    formula = "1 if the predicted class is the target, else 0"
    higher_is_better = True
    equivalents = {"sklearn.metrics.accuracy_score": "accuracy"}

    def evaluate(self, inputs: Inputs) -> Floats:
        return 1 - super().evaluate(inputs)


class _Counts(NamedTuple):
    sums: Sums  # the weight of each class's hits, targets and predictions
    spellings: Counter[tuple[str, str]]  # each key, with the names that it was met under

    @property
    def names(self) -> list[str]:
        first = dict(sorted(self.spellings, reverse=True))
        return [first[key] for key in self.sums.keys]


class _OfCounts(Metric, Decision):
    instead = "zero-one"

    def summarise(self, inputs: Inputs, weights: Floats | None, groups: Groups) -> _Counts:
        true, predicted = Classes.of(inputs).index, self.predicted(inputs)
        weights = np.ones(len(true)) if weights is None else weights
        if inputs.tags:
            return _of_tags(inputs.tags, true, predicted, weights, groups)
        keys, none = inputs.keys or inputs.names, 0 * weights
        sides = [
            (true, np.stack([weights * (true == predicted), weights, none])),
            (predicted, np.stack([none, none, weights])),
        ]
        parts = [Sums.of(keys, codes, values.T, groups) for codes, values in sides]
        sums = Sums.merge(parts, Groups(np.tile(np.arange(groups.count), 2), groups.count))
        return _Counts(sums, Counter(zip(keys, inputs.names, strict=True)))

    @abstractmethod
    def slopes(self, summary: _Counts, like: Inputs) -> Floats:
        """Return the derivatives of the score by each class's hits, targets and predictions."""

    def retain(self, inputs: Inputs) -> Inputs:
        """Keep the two classes of each row, and not all its scores."""
        predicted, true = self.predicted(inputs), Classes.of(inputs).index
        return replace(inputs, predictions=predicted, targets=true)

    def influences(self, summary: _Counts, like: Inputs, rows: Sequence[Retained]) -> Floats:
        slopes = self.slopes(summary, like)
        return np.concatenate([_slopes_of_rows(summary.sums, slopes, each) for each in rows])


def _slopes_of_rows(sums: Sums, slopes: Floats, rows: Retained) -> Floats:
    """Add up, for each row, the slopes of the counts that it adds to."""
    inputs: Inputs = rows.kept
    positions = {key: position for position, key in enumerate(sums.keys)}
    if not inputs.tags:
        codes = np.array([positions.get(key, -1) for key in inputs.keys or inputs.names])
        true = sums.values_at(slopes, rows.groups, codes[inputs.targets])
        predicted = sums.values_at(slopes, rows.groups, codes[inputs.predictions])
        is_hit = inputs.targets == inputs.predictions
        return np.asarray(is_hit * true[:, 0] + true[:, 1] + predicted[:, 2])
    entries = _tag_entries(inputs.tags, inputs.targets, inputs.predictions, positions)
    owners, codes, counts = entries[:, 0], entries[:, 1], entries[:, 2:]
    own = (sums.values_at(slopes, rows.groups[owners], codes) * counts).sum(axis=1)
    return np.asarray(np.bincount(owners, own, len(inputs.targets)), np.float64)


def _tag_entries(
    sets: Sequence[frozenset[str]], true: Integers, predicted: Integers, codes: Mapping[str, int]
) -> Integers:
    """Return an entry for each tag of each row: the row, its code, and its three counts."""
    entries = [
        (row, codes[tag], tag in sets[a] and tag in sets[b], tag in sets[a], tag in sets[b])
        for row, (a, b) in enumerate(zip(true, predicted, strict=True))
        for tag in sets[a] | sets[b]
    ]
    return np.array(entries, np.intp).reshape(-1, 5)


def _of_tags(
    sets: Sequence[frozenset[str]],
    true: Integers,
    predicted: Integers,
    weights: Floats,
    groups: Groups,
) -> _Counts:
    """Rows with the same two sets are added up first, and then counted for each of their tags."""
    pairs, codes = np.unique(true * len(sets) + predicted, return_inverse=True)
    alike = Sums.of(pairs, codes, weights[:, None], groups)
    tags = {tag: code for code, tag in enumerate(sorted(frozenset().union(*sets)))}
    true_sets, predicted_sets = np.divmod(pairs[alike.codes], len(sets))
    table = _tag_entries(sets, true_sets, predicted_sets, tags)
    rows, owners = table[:, 0], alike.groups.each(len(alike.codes))
    totals = table[:, 2:] * alike.totals[rows]
    sums = Sums.of(list(tags), table[:, 1], totals, Groups(owners[rows], groups.count))
    return _Counts(sums, Counter(zip(tags, tags, strict=True)))


def _by_class(counts: _Counts, values: Floats, like: Inputs) -> dict[str, float]:
    """Name the classes in the order of their columns or, as labels have none, by name."""
    names = counts.names
    pairs = [(names[i], x) for i, x in zip(counts.sums.codes, values.tolist(), strict=True)]
    in_order = sorted(pairs, key=lambda pair: (len(pair[0]) * pair[0].isdigit(), pair[0]))
    return dict(in_order if like.keys else pairs)


@register
class BalancedAccuracy(_OfCounts):
    """Mean recall. Only the classes among the targets count."""

    name = "balanced-accuracy"
    formula = "mean over the classes of hits / targets"
    equivalents = {"sklearn.metrics.balanced_accuracy_score": "balanced-accuracy"}

    def figures(self, summary: _Counts, like: Inputs) -> Figures:
        if like.tags:
            raise Fault.BAD_LOSS(
                "balanced-accuracy needs one class a row.", "For tags, use recall."
            )
        hits, true, _ = summary.sums.totals.T
        recalls = hits / true
        total, classes = map(summary.sums.by_group, (np.nan_to_num(recalls), true > 0))
        return Figures(total / classes)

    def slopes(self, summary: _Counts, like: Inputs) -> Floats:
        sums = summary.sums
        hits, true, _ = sums.totals.T
        classes = sums.groups.spread(sums.by_group(true > 0))
        by_hits = np.where(true > 0, 1 / (classes * true), 0)
        return np.column_stack([by_hits, np.where(true > 0, -by_hits * hits / true, 0), 0 * hits])


@dataclass(frozen=True)
class _Ratio(_OfCounts):
    """A ratio for each class, and one of four ways to average those."""

    average: str = param(
        "auto",
        "binary is the positive class's; macro the mean of the classes that occur; weighted that "
        "by their targets; micro pools the counts. auto is binary for two classes, else macro.",
        None,
        words=("auto", "binary", "macro", "micro", "weighted"),
    )

    @abstractmethod
    def divisor(self, true: Floats, predicted: Floats) -> Floats: ...

    def figures(self, summary: _Counts, like: Inputs) -> Figures:
        sums, names = summary.sums, summary.names
        hits, true, predicted = sums.totals.T
        divisor = self.divisor(true, predicted)
        ratios = hits / np.where(divisor > 0, divisor, 1)
        average, positive = self._settled(summary, like)
        shares = self._shares(summary, like)
        if average == "binary":
            total = np.where(sums.by_group(true) > 0, 1.0, np.nan)
            positive = dict(zip(sums.keys, names, strict=True)).get(positive, positive)
            is_lacking = (sums.by_group(shares * divisor) * total == 0).any()
            lacking = [str(positive)] if is_lacking else []
        else:
            total = sums.by_group(shares)
            lacking = sorted({names[code] for code in sums.codes[(divisor == 0) & (shares > 0)]})
        values = sums.by_group(shares * ratios) / total
        outputs = _by_class(summary, ratios, like) if len(values) == 1 else {}
        return Figures(values, outputs, {"average": average}, positive, lacking)

    def slopes(self, summary: _Counts, like: Inputs) -> Floats:
        sums, shares = summary.sums, self._shares(summary, like)
        hits, true, predicted = sums.totals.T
        divisor = self.divisor(true, predicted)
        divisor = np.where(divisor > 0, divisor, 1)
        ratios, total = hits / divisor, sums.groups.spread(sums.by_group(shares))
        leads = ratios - sums.groups.spread(sums.by_group(shares * ratios)) / total
        # A target or a prediction adds to its class's divisor, and in some averages to its share.
        to_divisor = self.divisor(np.array([1.0, 0.0]), np.array([0.0, 1.0]))
        average, _ = self._settled(summary, like)
        to_share = {"weighted": np.array([1, 0]), "micro": to_divisor}.get(average, np.zeros(2))
        by_sizes = np.outer(leads, to_share) - np.outer(shares * ratios / divisor, to_divisor)
        slopes = np.column_stack([shares / divisor, by_sizes])
        return np.asarray(slopes / np.where(total > 0, total, 1)[:, None])

    def _shares(self, summary: _Counts, like: Inputs) -> Floats:
        """Return how much each class counts in the average."""
        sums, (average, positive) = summary.sums, self._settled(summary, like)
        _, true, predicted = sums.totals.T
        if average == "binary":
            return np.array([key == positive for key in sums.keys], float)[sums.codes]
        shares = {"weighted": true, "micro": self.divisor(true, predicted)}
        return np.asarray(shares.get(average, np.ones(len(true))))

    def _settled(self, summary: _Counts, like: Inputs) -> tuple[str, str | None]:
        """Return the average and any positive class. All the groups share them."""
        if like.tags and self.average == "binary":
            raise Fault.BAD_LOSS(f"tags have no positive class, so {self.name} cannot be binary.")
        if like.tags:
            return "macro" if self.average == "auto" else self.average, None
        keys, names = summary.sums.keys, summary.names
        met = np.unique(summary.sums.codes).tolist() if like.keys else range(len(keys))
        classes = {keys[code]: names[code] for code in met}
        positive = like.positive or usual_positive(classes)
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
class Precision(_Ratio):
    """The share of predictions that hit. Each class has its own."""

    name = "precision"
    formula = "hits / predictions"
    equivalents = {"sklearn.metrics.precision_score": "precision:average=binary"}

    def divisor(self, true: Floats, predicted: Floats) -> Floats:
        return predicted

    def influences(self, summary: _Counts, like: Inputs, rows: Sequence[Retained]) -> Floats:
        """Deny an interval to a group with few positive predictions, as it would be too narrow."""
        sums, shares = summary.sums, self._shares(summary, like)
        is_counted = np.outer(shares > 0, [0, 0, 1]).astype(float)
        each = [_slopes_of_rows(sums, is_counted, part) * (part.weights > 0) for part in rows]
        groups = np.concatenate([part.groups for part in rows])
        are_few = np.bincount(groups, np.concatenate(each)) < _FEWEST_PREDICTIONS
        return np.where(are_few[groups], np.nan, super().influences(summary, like, rows))


@register
class Recall(_Ratio):
    """The share of targets that are found. Each class has its own."""

    name = "recall"
    formula = "hits / targets"
    equivalents = {"sklearn.metrics.recall_score": "recall:average=binary"}

    def divisor(self, true: Floats, predicted: Floats) -> Floats:
        return true


@register
class F1(_Ratio):
    """Precision and recall in one. It is their harmonic mean."""

    name = "f1"
    formula = "2 * hits / (targets + predictions)"
    equivalents = {"sklearn.metrics.f1_score": "f1:average=binary"}

    def divisor(self, true: Floats, predicted: Floats) -> Floats:
        return (true + predicted) / 2
