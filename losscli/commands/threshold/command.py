"""`threshold`: read the scores of two classes, and report their best cut."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from losscli.commands.common import shared
from losscli.commands.common.parts import hidden_groups
from losscli.commands.common.shared import InputKeywords, read_options
from losscli.commands.common.tradeoffs import tradeoff_charts
from losscli.commands.common.verbs import verb
from losscli.commands.threshold.charts import chart_of
from losscli.commands.threshold.purpose import Cost, Purpose, Score
from losscli.commands.threshold.result import USUAL_THRESHOLD, AtCut, GroupAtCut, ThresholdResult
from losscli.commands.threshold.search import Search
from losscli.core.errors import Fault, Place
from losscli.core.inputs import Inputs, Integers
from losscli.core.keywords import Keyword, Section, of_type, one_or_more
from losscli.core.notes import Note, Remark
from losscli.losses.base import Loss
from losscli.losses.classes.decisions import F1, positive_scores
from losscli.losses.classes.distributions import Classes
from losscli.losses.measure import Measure
from losscli.output.report import optional
from losscli.scoring.accumulators import Grouped
from losscli.scoring.job import Job
from losscli.scoring.request import Model, Request
from losscli.scoring.run import Run, execute
from losscli.scoring.scored import Scored
from losscli.scoring.uncertainty.links import Clustering, Links
from losscli.scoring.uncertainty.relations import Tie
from losscli.stats.cutoffs import Confusions, is_above
from losscli.stats.moments import Groups
from losscli.stats.sums import Rows

# The files are read as for a score with a threshold of its own, so `compute` agrees.
_READING = Measure(F1(threshold=0.0), "threshold", "threshold")
_KEY = (0, 0)
_USUAL_SCORES = ("precision", "recall", "f1", "accuracy")
_METRIC = Keyword(
    of_type("a spec", str, Loss), "SPEC", "The score to make best.  [default: f1]", Section.LOSS
)
_COST = Keyword(
    of_type("a dict, or text such as fp=1,fn=5", str, Mapping),
    "fp=1,fn=5",
    "Make the mean cost of the mistakes least, in place of a score.",
    Section.LOSS,
)
_MIN = Keyword(
    one_or_more(of_type("a dict, or text such as precision=0.9", str, Mapping), repeats=True),
    "SPEC=X",
    "Take only a cut where this score is at least X.",
    Section.LOSS,
)
_CLUSTER = replace(
    shared.CLUSTER, help="Keep rows that share this in one fold.  [default: a repeated id]"
)


class _Kept(NamedTuple):
    rows: tuple[Grouped[Rows], ...]  # scores, classes and weights: in all, then by each --by
    like: list[Inputs]  # of no rows
    sizes: list[Integers]  # of each row, where it has several positions
    links: list[Links]


@verb
def threshold(
    *,
    predictions: shared.Predictions,
    targets: shared.Targets = None,
    loss: Annotated[str | Loss | None, _METRIC] = None,
    cost: Annotated[str | Mapping[str, float] | None, _COST] = None,
    min: Annotated[str | Sequence[str] | Mapping[str, float], _MIN] = (),
    cluster: Annotated[str | None, _CLUSTER] = None,
    scheduler: shared.Scheduler = None,
    **keywords: InputKeywords,
) -> ThresholdResult:
    """Find the probability above which to predict the positive one of two classes.

    >>> losscli.threshold(predictions=[0.1, 0.2, 0.3, 0.9], targets=[0, 0, 1, 1]).threshold
    0.25
    """
    options, purpose = read_options(keywords, cluster=cluster), Purpose.of(loss, cost, min)
    models = [Model("predictions", predictions)]
    request = Request(models, targets, [_READING], options, scheduler, has_intervals=True)
    return _result(*execute(Job.of(request), _keep), purpose)


def _keep(scored: Scored) -> _Kept:
    batch = scored.batch
    samples, parts = batch.samples[_KEY], []
    for _, inputs in samples.chunks():
        _require_two_classes(inputs, Place(samples.task.file))
        scores, positive = positive_scores(inputs)
        parts.append((scores, Classes.of(inputs).index == positive))
    columns = [*map(np.concatenate, zip(*parts, strict=True)), batch.position_weights(_KEY)]

    def rows(groups: Groups) -> Rows:
        return Rows.of(columns, groups if sizes is None else groups.repeated(sizes))

    sizes = samples.counts
    like = inputs.take(np.arange(0))
    return _Kept(Grouped.each(batch, rows), [like], [] if sizes is None else [sizes], [batch.links])


def _require_two_classes(inputs: Inputs, place: Place) -> None:
    hint = "Name one class's probability with --pred, and a target of two classes with --target."
    if inputs.predictions.ndim == 1:
        problem = "a threshold needs the probabilities of two classes, and these are labels."
        raise Fault.NO_COLUMN(problem, hint, place)
    if inputs.is_multilabel or len(inputs.names) != 2:
        found = f"{len(inputs.names):,} {'labels a row' if inputs.is_multilabel else 'classes'}"
        raise Fault.WRONG_SHAPE(f"a threshold is for two classes, not {found}.", hint, place)


def _coarsest_id(kept: _Kept) -> Clustering | None:
    """Return the key whose rows go in one fold: that of --cluster, or else an id that repeats."""
    ids = [each for each in Links.joined(kept.links).clusterings if each.tie is not Tie.TIME]
    return min(ids, key=lambda each: each.codes.max(), default=None)


def _search(run: Run, kept: _Kept, id: Clustering | None) -> Search:
    (scores, is_positive, weights), _ = kept.rows[0].kept.joined()
    units = id.codes if id else None
    if kept.sizes:
        units = (np.arange(run.rows) if units is None else units).repeat(np.concatenate(kept.sizes))
    if weights is not None:
        rows = weights > 0
        scores, is_positive, weights = scores[rows], is_positive[rows], weights[rows]
        units = None if units is None else units[rows]
    if is_positive.all() or not is_positive.any():
        task = run.job.plan.main
        raise Fault.NO_SCORE(
            "a threshold needs targets of two classes, and these are all of one.",
            "Check the targets, and any --where or --weight.",
            (task.targets or task.predictions).place,
        )
    return Search(scores, kept.like[0].logits, is_positive, weights, units)


@np.errstate(all="ignore")
def _result(run: Run, kept: _Kept, purpose: Purpose) -> ThresholdResult:
    id = _coarsest_id(kept)
    search, goal, like = _search(run, kept, id), purpose.goal, kept.like[0]
    search.require_exact(purpose)
    purpose.require_possible(search.cuts)
    best = purpose.best(search.cuts)
    cut, folds = search.cuts.threshold(best), search.held_out(purpose)
    limited = [constraint.score for constraint in purpose.constraints]
    scores = list({x.label: x for x in [goal, *limited, *map(Score.of, _USUAL_SCORES)]}.values())
    is_weighted = search.weights is not None
    [chosen], [usual] = (
        _at_cut(each, search.at(each), scores, is_weighted) for each in (cut, USUAL_THRESHOLD)
    )
    drawn = [goal] if isinstance(goal, Cost) else list(dict.fromkeys([goal, *scores[:3]]))
    notes = [*run.notes, *hidden_groups(run.job.plan, kept.rows[1:]), *_remarks(chosen, folds)]
    positive = like.names[positive_scores(like)[1]]
    curves = tradeoff_charts(*search.ranked, positive, search.at(cut))
    return ThresholdResult(
        **vars(chosen),
        held_out=optional(goal.values(folds.pooled())[0]) if folds else None,
        metric=goal.label,
        higher_is_better=goal.sign > 0,
        cost=vars(goal) if isinstance(goal, Cost) else None,
        min={constraint.score.label: constraint.least for constraint in purpose.constraints},
        folds=len(folds.tp) if folds else 0,
        folds_met=int((purpose.shortfalls(folds) == 0).sum()) if folds and limited else None,
        positive=positive,
        usual=usual,
        groups=tuple(_groups(run, kept, cut, scores)),
        rows=run.rows,
        dropped=run.dropped,
        filtered=run.filtered,
        positions=run.positions,
        read=run.read,
        spelled=search.cuts.spelled(best),
        cluster=id.name if id else None,
        charts=[chart_of(search, drawn, cut), *curves],
        notes=tuple(notes),
    )


def _at_cut(
    cut: float, confusions: Confusions, scores: Sequence[Score | Cost], is_weighted: bool
) -> list[AtCut]:
    """Describe each confusion matrix. The first score is the goal."""
    values = {score.label: score.values(confusions) for score in scores}
    table = np.column_stack(confusions).astype(float if is_weighted else int).tolist()
    return [
        AtCut(
            threshold=cut,
            value=optional(values[scores[0].label][case]),
            scores={label: optional(each[case]) for label, each in values.items()},
            counts=dict(zip(Confusions._fields, counts, strict=True)),
        )
        for case, counts in enumerate(table)
    ]


def _groups(
    run: Run, kept: _Kept, cut: float, scores: Sequence[Score | Cost]
) -> Iterator[GroupAtCut]:
    plan, goal = run.job.plan, scores[0]
    for grouping, grouped in zip(plan.groups, kept.rows[1:], strict=True):
        (own, is_positive, weights), groups = grouped.kept.joined()
        is_chosen = is_above(own, cut, kept.like[0].logits)
        confusions = Confusions.of(is_chosen, is_positive, weights, groups)
        each = _at_cut(cut, confusions, scores, weights is not None)
        badness = -goal.sign * goal.values(confusions)
        for i, key, rows in grouped.arranged(grouping, badness, plan.options):
            yield GroupAtCut(**vars(each[i]), column=grouping.option, key=key, rows=rows)


def _remarks(chosen: AtCut, folds: Confusions | None) -> Iterator[Note]:
    counts = chosen.counts
    if not (counts["tp"] + counts["fp"] and counts["tn"] + counts["fn"]):
        yield Remark.NO_SKILL("The best cut gives every row the same class, whatever its score.")
    if folds is None:
        yield Remark.NO_SCORE(
            "There is no held-out value, as one fold has all the rows of a class. The value on "
            "these rows flatters the cut."
        )
