"""Whether class scores are logits or probabilities: decided on the first rows, enforced on all.

Plain rows and the positions of an array share this.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from losscli.core import arrays, kinds
from losscli.core.errors import Fault, Place
from losscli.core.fixes import Fix
from losscli.core.inputs import Floats
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.roles.evidence import MANY_ROWS, Fit
from losscli.roles.score_sets import ROUNDING, SUM_TOLERANCE, is_distribution
from losscli.roles.words import name_of
from losscli.tables.checks import Cells
from losscli.tables.head import Column
from losscli.tasks.matching import Query

LOGITS, PROBABILITIES, RAW = "logits", "probabilities", "scores"

_LONG_RUN = 10  # of rows of logits that cannot all sum to 1 by chance
_MANY_CLASSES = 100  # of whose logits not even one row can
_MOST_ROWS = 0.8
_NORMALIZE_OR_LOGITS = "Use --normalize to rescale each row to probabilities, or --from logits."


@dataclass
class SeenScores:
    """What the scores of some rows showed."""

    has_soft_score: bool = False  # other than 0 and 1
    has_logits: bool = False  # on a row that is no distribution


@record
class Scale:
    """What the scores are."""

    name: str  # LOGITS, PROBABILITIES, or RAW for a loss that need not know
    is_independent: bool  # each column is a yes or no of its own
    normalizes: bool = False
    may_be_mixed: bool = False  # logits that were inferred, and may turn into probabilities
    is_ranked: bool = False  # only the order of the one column counts, so no scale is enforced

    @classmethod
    def of(cls, sample: Floats, columns: Sequence[Column], query: Query) -> Self:
        """Decide from a sample of the scores, a column a class, and the columns that hold them."""
        is_independent = sample.shape[1] == 1 or query.kind == kinds.MULTILABEL
        name = _scale_name(sample, columns, is_independent, query)
        return cls(
            name,
            is_independent,
            normalizes=query.options.normalize and name == PROBABILITIES and not is_independent,
            may_be_mixed=name == LOGITS and not (is_independent or query.options.from_),
            is_ranked=sample.shape[1] == 1 and _is_only_ranked(query),
        )

    def checked(self, cells: Cells, seen: SeenScores) -> Floats:
        """Return the scores for a loss, or refuse the first that is not on this scale."""
        if self.name != PROBABILITIES or self.is_ranked:
            self._check_logits(cells)
            seen.has_logits = seen.has_logits or not _are_distributions(cells.values)
            seen.has_soft_score = seen.has_soft_score or has_soft_score(cells.values)
            return cells.values
        if self.normalizes:
            scores = _normalized(cells)
        else:
            hint = "For logits, add --from logits."
            if not self.is_independent:
                hint += " To rescale rows, add --normalize."
            scores = self.probabilities(cells, hint)
        seen.has_soft_score = seen.has_soft_score or has_soft_score(scores)
        return scores

    def probabilities(self, cells: Cells, hint: str) -> Floats:
        """Return cells that must be probabilities, with any rounding beyond 0 or 1 taken off."""
        values = cells.values
        if values.min() < 0 or values.max() > 1:
            is_outside = (values < -ROUNDING) | (values > 1 + ROUNDING)
            cells.refuse(is_outside, "{} is not a probability.", hint)
            values = values.clip(0, 1)
        if not self.is_independent:
            is_off = ~is_distribution(values)
            if is_off.any():
                row = arrays.first(is_off)
                problem = f"the row sums to {values[row].sum():.6g}, but probabilities sum to 1."
                raise Fault.OUT_OF_RANGE(problem, hint, cells.place(row, None))
        return values

    def audit(self, seen: SeenScores) -> Iterator[Note]:
        """Refuse probabilities that were called logits, and note scores that are all 0 or 1."""
        if self.name == LOGITS and not seen.has_logits:
            raise Fault.UNCLEAR_SCALE(
                "--from logits would apply softmax twice, as every row holds probabilities that "
                "sum to 1.",
                "Leave --from out.",
            )
        if (self.name == PROBABILITIES or self.is_ranked) and not seen.has_soft_score:
            message = "The predictions are all 0 or 1, like decisions and not probabilities."
            yield Remark.HARD_PREDICTIONS(message)

    def _check_logits(self, cells: Cells) -> None:
        scores = cells.values
        if self.may_be_mixed:
            _refuse_probabilities(cells)
        if not (self.is_independent or math.isfinite(np.einsum("ij->", scores))):
            ties = (scores == scores.max(axis=1, keepdims=True)) & np.isinf(scores)
            ties &= ties.sum(axis=1, keepdims=True) > 1
            cells.refuse(ties, "several classes tie at {}, so none is likelier.")


def needs_scores(loss: Loss) -> bool:
    """Tell whether a loss on labels makes its own decisions, by a threshold or from the top k."""
    if loss.kind != kinds.LABELS:
        return False
    from losscli.losses.classes.decisions import Decision  # which other losses need not load

    return isinstance(loss, Decision) and loss.needs_scores


def _are_distributions(scores: Floats) -> bool:
    return scores.shape[1] > 1 and all(is_distribution(x).all() for x in (scores[:1], scores))


def has_soft_score(scores: Floats) -> bool:
    """Tell whether any score is other than 0 and 1."""
    return any(((rows != 0) & (rows != 1)).any() for rows in (scores[:1], scores))


def look_like_probabilities(sample: Floats, is_independent: bool) -> bool:
    """Tell whether scores lie between 0 and 1 and, unless independent, mostly sum to 1."""
    if is_independent:
        known = sample[~np.isnan(sample)]
        return bool(len(known) and known.min() >= -ROUNDING and known.max() <= 1 + ROUNDING)
    rows = sample[~np.isnan(sample).any(axis=1)]
    return bool(2 * is_distribution(rows).sum() > len(rows))


def _normalized(cells: Cells) -> Floats:
    cells.refuse_infinity()
    cells.refuse(cells.values < 0, "{} is negative, so it cannot be normalised.")
    sums = cells.values.sum(axis=1, keepdims=True)
    cells.refuse(sums == 0, "the row sums to 0, so it cannot be normalised.")
    return np.asarray(cells.values / sums)


def _refuse_probabilities(cells: Cells) -> None:
    """Refuse logits that turn into probabilities for a long run of rows, or a whole shard."""
    scores = cells.values
    rows, classes = scores.shape
    run = 1 if classes >= _MANY_CLASSES else min(_LONG_RUN, max(rows, 2))
    spaced = scores[::run]  # one of which lies in any such run
    if not is_distribution(spaced[(spaced[:, :_LONG_RUN] >= 0).all(axis=1)]).any():
        return
    counts = np.append(0, is_distribution(scores).cumsum())
    is_start = counts[run:] - counts[:-run] == run
    if is_start.any():
        raise Fault.UNCLEAR_SCALE(
            "from here the scores are probabilities, but the first rows are logits.",
            "Save all rows alike. If these are logits too, add --from logits.",
            cells.place(arrays.first(is_start), None),
        )


def _is_only_ranked(query: Query) -> bool:
    """Tell whether no option and no other loss of the run needs the scores to be probabilities."""
    others = {measure.loss.kind for measure in query.run_measures}
    needs_probabilities = query.options.from_ == "probs" or kinds.PROBABILITIES in others
    return query.kind == kinds.RANKS and not needs_probabilities


def _scale_name(
    sample: Floats, columns: Sequence[Column], is_independent: bool, query: Query
) -> str:
    kind, stated, is_binary = query.kind, query.options.from_, sample.shape[1] == 1
    looks_like = look_like_probabilities(sample, is_independent)
    if kind == kinds.RAW_SCORES:
        if stated == "probs" or looks_like:
            message = "The scores look like probabilities, but this loss is meant for raw scores."
            query.notes.append(Remark.SCORES_ARE_PROBABILITIES(message))
        return RAW
    if kind == kinds.RANKS and is_binary and stated != "probs":
        return PROBABILITIES if looks_like and not stated else RAW
    is_cut = sample.shape[1] == 2 and needs_scores(query.measure.loss)
    if kind == kinds.LABELS and not (is_binary or is_cut):
        return RAW
    if stated == "logits":
        if looks_like:
            message = f"The scores in {columns[0].file} look like probabilities"
            query.notes.append(Remark.FROM_LOGITS(f"{message}, but were read as logits."))
        return LOGITS
    if stated or query.options.normalize:
        return PROBABILITIES
    rows = sample[~np.isnan(sample).any(axis=1)]
    if is_independent:
        return _of_independent(rows, columns, looks_like, query)
    if not looks_like:
        _refuse_other_scales(rows, Place(columns[0].file), bool(query.options.ignore_label))
        _refuse_shares_of_a_total(rows, columns)
    return PROBABILITIES if looks_like else LOGITS


def _of_independent(rows: Floats, columns: Sequence[Column], looks_like: bool, query: Query) -> str:
    """Take independent scores for probabilities, unless they are called logits."""
    if not _are_called_logits(columns):
        return PROBABILITIES
    if not looks_like:
        return LOGITS
    fills_range = len(rows) >= MANY_ROWS and rows.min() < 0.05 and rows.max() > 0.95
    is_shown = fills_range and query.evidence.fit(columns[:1]) is Fit.FOLLOWS
    raise Fault.UNCLEAR_SCALE(
        "the scores are called logits, but lie between 0 and 1 like probabilities.",
        "Say which with --from logits or --from probs.",
        Place(columns[0].file),
        [Fix.of("--from", "probs")] if is_shown else [],
    )


def _refuse_other_scales(rows: Floats, place: Place, may_be_padding: bool) -> None:
    """Refuse scores that are no probabilities, unless they can only be logits."""
    if not len(rows) or (may_be_padding and rows.min() == rows.max()):
        problem = "the first rows are all missing a score, so their kind is unknown."
        hint = "Add --from logits or --from probs, and --drop-missing."
        raise Fault.UNCLEAR_SCALE(problem, hint, place)
    if look_like_probabilities(rows, is_independent=True):
        problem = "the scores lie between 0 and 1, but do not sum to 1 over the classes."
        hint = f"{_NORMALIZE_OR_LOGITS} If each column is a yes or no of its own, use --loss bce."
        raise Fault.UNCLEAR_SCALE(problem, hint, place)
    if is_distribution(rows).mean() == 0.5:
        problem = "half of the rows are probabilities, and half are not."
        raise Fault.UNCLEAR_SCALE(problem, "Say which with --from logits or --from probs.", place)


def _refuse_shares_of_a_total(rows: Floats, columns: Sequence[Column]) -> None:
    """Refuse rows that have one sum: percentages, or votes unless they are called logits."""
    if len(rows) < 2 or rows.min() < 0:
        return
    sums = rows.sum(axis=1)
    usual = np.median(sums)
    has_one_sum = (np.abs(sums / usual - 1) <= SUM_TOLERANCE).mean() > _MOST_ROWS
    are_percentages = has_one_sum and round(usual) == 100
    if are_percentages or (has_one_sum and not _are_called_logits(columns)):
        raise Fault.UNCLEAR_SCALE(
            f"the rows each sum to {usual:.4g}, like percentages or votes.",
            _NORMALIZE_OR_LOGITS,
            Place(columns[0].file),
            [Fix.of("--normalize")] if are_percentages else [],
        )


def _are_called_logits(columns: Sequence[Column]) -> bool:
    return all(name_of(column.name).says_logit for column in columns)
