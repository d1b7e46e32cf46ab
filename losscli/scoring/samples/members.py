"""The scored rows of `--per`, which are held until every sample is whole."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault, InputError, Place, counted, quoted
from losscli.core.hashing import Hashes
from losscli.core.inputs import Floats, Integers, Mask
from losscli.core.parallel import ordered_map
from losscli.core.records import record
from losscli.losses.measure import Measure
from losscli.losses.sample_loss import SampleLoss
from losscli.scoring.fingerprint import are_of_ranked_lists, target_hashes
from losscli.scoring.plan import LossKey, Plan
from losscli.scoring.scored import Scored
from losscli.scoring.uncertainty.links import Links
from losscli.scoring.uncertainty.relations import Tie

_ROWS_AT_ONCE = 1 << 16  # so that sorting them stays in the cache


class _Coded(NamedTuple):
    """Texts that repeat, as each row's position among the distinct ones."""

    codes: Integers
    distinct: Texts

    @classmethod
    def of(cls, texts: Texts) -> Self:
        return cls(*arrays.encode(texts))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        codes, distinct = arrays.encode(pa.concat_arrays([part.distinct for part in parts]))
        own = np.split(codes, np.cumsum([len(part.distinct) for part in parts]))
        renumbered = [new[part.codes] for new, part in zip(own, parts, strict=False)]
        return cls(np.concatenate(renumbered), distinct)


class Piece(NamedTuple):
    """What is held of one batch."""

    keys: _Coded
    rows: Integers
    truth: Hashes
    weights: Floats | None
    groups: Sequence[_Coded]
    shown: Mapping[str, _Coded]
    links: Links
    # A row's losses and how many positions it weighs; under a sample's score, its two inputs.
    figures: Mapping[LossKey, tuple[Floats, Floats | None]]

    @classmethod
    def of(cls, scored: Scored) -> Self:
        """Keep a batch's rows."""
        batch = scored.batch
        if any(len(keys) != len(batch.rows) for keys in batch.groups):
            problem = "a sample holds positions of several classes, so --per excludes --by target."
            raise Fault.BAD_OPTION(problem)
        figures: dict[LossKey, tuple[Floats, Floats | None]] = {}
        for key in batch.samples:
            if key in scored.losses:
                losses = scored.losses[key]
                figures[key] = losses.outputs, None if losses.counts is None else losses.weights
            else:
                inputs = batch.inputs[key]
                figures[key] = inputs.predictions.ravel(), inputs.targets.ravel()
        return cls(
            keys=_Coded.of(batch.sample_keys),
            rows=batch.rows,
            truth=target_hashes(scored),
            weights=batch.weights,
            groups=list(map(_Coded.of, batch.groups)),
            shown={name: _Coded.of(texts) for name, texts in batch.shown.items()},
            links=batch.links,
            figures=figures,
        )


@record
class Members:
    """All the rows, as samples in the order of their first rows. Each figure is a sample's."""

    plan: Plan  # of the rows
    pieces: Sequence[Piece]

    @cached_property
    def _keys(self) -> _Coded:
        return _Coded.joined([piece.keys for piece in self.pieces])

    @property
    def keys(self) -> Texts:
        """What the rows of each sample share."""
        return self._keys.distinct

    @cached_property
    def sizes(self) -> Integers:
        """How many rows each sample has."""
        return np.bincount(self._keys.codes)

    @cached_property
    def _starts(self) -> Integers:
        return np.asarray(self.sizes.cumsum() - self.sizes)

    @cached_property
    def _order(self) -> Integers | slice:
        codes = self._keys.codes
        return slice(None) if (codes[1:] >= codes[:-1]).all() else codes.argsort(kind="stable")

    def _by_sample(self, parts: Sequence[Any]) -> NDArray[Any]:
        """Join the pieces' values, with each sample's rows together."""
        return np.asarray(np.concatenate(parts)[self._order])

    def _varies(self, values: NDArray[Any]) -> Mask:
        """Tell in which samples some values differ."""
        return np.asarray(
            np.fmin.reduceat(values, self._starts) < np.fmax.reduceat(values, self._starts)
        )

    def _shared(self, values: NDArray[Any], what: str, hint: str) -> NDArray[Any]:
        """Return the one value that each sample's rows must have."""
        varies = self._varies(values)
        if varies.any():
            raise self.refusal(arrays.first(varies), f"has rows that differ in {what}.", hint)
        return np.asarray(values[self._starts])

    def refusal(self, sample: int, problem: str, hint: str) -> InputError:
        """Return a refusal that names a sample."""
        assert self.plan.per is not None
        key = quoted(self.plan.per.shown(arrays.text_at(self.keys, sample)))
        place = Place(self.plan.heads[0].file)
        return Fault.WRONG_SHAPE(
            f"the sample {key} of {self.plan.per.title} {problem}", hint, place
        )

    def first_rows(self) -> Integers:
        """Return the number of each sample's first row."""
        return self._by_sample([piece.rows for piece in self.pieces])[self._starts]

    @cached_property
    def truth(self) -> Hashes:
        """A hash of the targets in any order. One target is the same however many rows have it."""
        hashes = self._by_sample([piece.truth for piece in self.pieces])
        totals = np.add.reduceat(hashes, self._starts)
        if are_of_ranked_lists(self.plan.measures):  # where every relevant row counts
            return np.asarray(totals)
        return np.where(self._varies(hashes), totals, hashes[self._starts])

    def weights(self) -> Floats | None:
        """Return each sample's weight."""
        if self.pieces[0].weights is None:
            return None
        hint = "A sample counts once, so give all its rows the sample's weight."
        return self._shared(self._by_sample([x.weights for x in self.pieces]), "weight", hint)

    def groups(self) -> Iterator[Texts]:
        """Yield each sample's key under each --by."""
        assert self.plan.per is not None
        for number, grouping in enumerate(self.plan.groups):
            codes, distinct = _Coded.joined([piece.groups[number] for piece in self.pieces])
            both = f"{self.plan.per.option}+{grouping.option}"
            hint = f"A sample must lie in one group. To split it, write --per {both}."
            yield arrays.take(distinct, self._shared(codes[self._order], grouping.title, hint))

    @cached_property
    def _shown(self) -> dict[str, tuple[Texts, Mask]]:
        """For each shown column: each sample's first cell, and whether its others differ."""
        found = {}
        for name in self.pieces[0].shown:
            codes, distinct = _Coded.joined([piece.shown[name] for piece in self.pieces])
            codes = codes[self._order]
            found[name] = arrays.take(distinct, codes[self._starts]), self._varies(codes)
        return found

    @property
    def varying(self) -> list[str]:
        """The shown columns that differ within some sample."""
        return [name for name, (_, varies) in self._shown.items() if varies.any()]

    def shown(self) -> Iterator[tuple[str, Texts]]:
        """Yield the columns of --show, which are empty where a sample's rows differ."""
        for name, (firsts, varies) in self._shown.items():
            yield name, pc.if_else(arrays.from_numpy(varies), arrays.text_scalar(""), firsts)

    def links(self) -> Links:
        """Return what ties whole samples together. An id that differs within one does not."""
        of_rows = Links.joined([piece.links for piece in self.pieces])
        relations, keys = [], []
        for relation, values in zip(of_rows.relations, of_rows.keys, strict=True):
            values = values[self._order]
            if relation.tie is Tie.STATED or not self._varies(values).any():
                hint = "A sample must lie in one cluster."
                relations.append(relation)
                keys.append(self._shared(values, relation.key.title, hint))
        return Links(relations, keys)

    def figures(self, key: LossKey, measure: Measure) -> Floats:
        """Return a model's loss on each sample, a column an output, or NaN where it has none."""
        values, others = zip(*(piece.figures[key] for piece in self.pieces), strict=True)
        if isinstance(measure.loss, SampleLoss):
            self._require_rows(measure.spec, measure.loss.fewest_rows)
            scores = self._scores(measure.loss, self._by_sample(values), self._by_sample(others))
            return scores[:, None]
        losses = self._by_sample(values)
        if others[0] is None:
            return np.asarray(np.add.reduceat(losses, self._starts) / self.sizes[:, None])
        weights = self._by_sample(others)[:, None]
        totals = np.add.reduceat(np.where(weights > 0, losses * weights, 0), self._starts)
        sizes = np.add.reduceat(weights, self._starts)
        return np.asarray(totals / np.where(sizes > 0, sizes, 1))

    def _require_rows(self, spec: str, fewest: int) -> None:
        is_short = self.sizes < fewest
        if is_short.any():
            sample = arrays.first(is_short)
            raise self.refusal(
                sample,
                f"has {counted(int(self.sizes[sample]), 'row')}, but {spec} needs {fewest:,}.",
                f"Draw more, or use a k of at most {self.sizes.min():,}.",
            )

    def _scores(self, loss: SampleLoss, predictions: Floats, targets: Floats) -> Floats:
        """Score some thousands of rows at a time, in threads."""
        ends = np.append(self._starts, len(predictions))
        cuts = np.unique(ends.searchsorted([*range(0, ends[-1], _ROWS_AT_ONCE), ends[-1]]))

        def scores(samples: tuple[int, int]) -> Floats:
            first, last = samples
            rows = slice(ends[first], ends[last])
            return loss.of_samples(predictions[rows], targets[rows], self.sizes[first:last])

        return np.concatenate(list(ordered_map(scores, pairwise(cuts.tolist()))))
