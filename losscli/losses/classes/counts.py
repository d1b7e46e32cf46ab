"""Each class's hits, targets and predictions, however many classes a row has."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from losscli.core.inputs import Entities, Floats, Inputs, Integers, Mask
from losscli.losses.metric import Retained
from losscli.stats.cutoffs import Confusions
from losscli.stats.moments import Groups
from losscli.stats.sums import Sums


class Entries(NamedTuple):
    """What some rows add to the counts. Each entry is of one row and one class."""

    keys: Sequence[str]
    rows: Integers
    codes: Integers  # among `keys`
    counts: Floats  # a column each for the hits, the targets and the predictions

    @classmethod
    def of_classes(
        cls, keys: Sequence[str], true: Integers, predicted: Integers, hits: Floats | Mask
    ) -> Self:
        """Count one class a row on each side. A class of -1 is none."""
        with_true, with_predicted = np.flatnonzero(true >= 0), np.flatnonzero(predicted >= 0)
        counts = np.zeros((len(with_true) + len(with_predicted), 3), order="F")
        counts[: len(with_true), 0] = hits[with_true]
        counts[: len(with_true), 1] = counts[len(with_true) :, 2] = 1
        codes = np.concatenate([true[with_true], predicted[with_predicted]])
        return cls(keys, np.concatenate([with_true, with_predicted]), codes, counts)

    @classmethod
    def of_entities(cls, entities: Entities) -> Self:
        """Count each entity at the position where it begins."""
        return cls.of_classes(entities.kinds, entities.true, entities.predicted, entities.is_hit)

    @classmethod
    def of_labels(cls, keys: Sequence[str], true: Mask, predicted: Mask) -> Self:
        """Count a yes or a no for each label."""
        rows, codes = np.nonzero(true | predicted)
        has, is_given = true[rows, codes], predicted[rows, codes]
        return cls(keys, rows, codes, np.array([has & is_given, has, is_given], float).T)

    @classmethod
    def of_tags(cls, sets: Sequence[frozenset[str]], true: Integers, predicted: Integers) -> Self:
        """Count rows that each have two of these sets. Each distinct pair is worked out once."""
        tags = {tag: code for code, tag in enumerate(sorted(frozenset().union(*sets)))}
        distinct, pair_of_row = np.unique(true * len(sets) + predicted, return_inverse=True)
        pairs = [(sets[a], sets[b]) for a, b in zip(*np.divmod(distinct, len(sets)), strict=True)]
        listed = [(tags[t], t in a and t in b, t in a, t in b) for a, b in pairs for t in a | b]
        table = np.array(listed, np.intp).reshape(-1, 4)
        sizes = np.array([len(a | b) for a, b in pairs])
        own_sizes = sizes[pair_of_row]
        rows = np.arange(len(true)).repeat(own_sizes)
        shifts = sizes.cumsum()[pair_of_row] - own_sizes.cumsum()
        entries = table[np.arange(len(rows)) + shifts[rows]]
        return cls(list(tags), rows, entries[:, 0], entries[:, 1:].astype(float))


class Counts(NamedTuple):
    """The weight of each class's hits, targets and predictions, in each group."""

    sums: Sums
    spellings: Counter[tuple[str, str]]  # each key, with the names that it was met under

    @classmethod
    def of(cls, entries: Entries, inputs: Inputs, weights: Floats | None, groups: Groups) -> Self:
        """Add up the entries of some inputs."""
        keys, rows, codes, counts = entries
        if weights is not None:
            counts = counts * weights[rows, None]
        owners = groups if groups.codes is None else Groups(groups.codes[rows], groups.count)
        names = inputs.names if keys is inputs.keys else keys
        return cls(Sums.of(keys, codes, counts, owners), Counter(zip(keys, names, strict=True)))

    @classmethod
    def of_confusions(cls, confusions: Confusions) -> Self:
        """Make a group of each confusion matrix, whose classes are called 0 and 1."""
        tp, fp, fn, tn = confusions
        totals = np.block([[tn, tp], [tn + fp, tp + fn], [tn + fn, tp + fp]]).T
        owners, codes = np.tile(np.arange(len(tp)), 2), np.arange(2).repeat(len(tp))
        occurs = totals.any(axis=1)
        if not occurs.all():  # which is rare, so a search of millions of cuts copies few
            owners, codes, totals = owners[occurs], codes[occurs], totals[occurs]
        sums = Sums(("0", "1"), Groups(owners, len(tp)), codes, totals)
        return cls(sums, Counter(zip(sums.keys, sums.keys, strict=True)))

    @property
    def names(self) -> list[str]:
        """The name of each key."""
        first = dict(sorted(self.spellings, reverse=True))
        return [first[key] for key in self.sums.keys]

    def in_group(self, values: Floats) -> Floats:
        """Return, for each class of each group, the sum of the values over that group."""
        return self.sums.groups.spread(self.sums.by_group(values))

    def added_by(self, entries: Entries, slopes: Floats, rows: Retained) -> Floats:
        """Add up, for each row, the slopes of the counts that it adds to."""
        positions = {key: position for position, key in enumerate(self.sums.keys)}
        codes = np.array([positions.get(key, -1) for key in entries.keys], np.intp)[entries.codes]
        own = self.sums.values_at(slopes, rows.groups[entries.rows], codes)
        terms = np.einsum("ij,ij->i", own, entries.counts)
        return np.asarray(np.bincount(entries.rows, terms, len(rows.groups)), np.float64)

    def by_class(self, values: Floats, like: Inputs) -> dict[str, float]:
        """Name one group's classes, in the order of their columns or else of their names."""
        names = self.names
        pairs = [(names[i], x) for i, x in zip(self.sums.codes, values.tolist(), strict=True)]
        if like.is_multilabel:
            return dict.fromkeys(like.names, 0.0) | dict(pairs)
        in_order = sorted(pairs, key=lambda pair: (len(pair[0]) * pair[0].isdigit(), pair[0]))
        return dict(in_order if like.keys else pairs)
