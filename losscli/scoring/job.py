"""What is to be scored: the request, the job that planning makes of it, and one batch's losses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import or_
from typing import Any, NamedTuple, Self, TypeAlias

from losscli.core.hashing import Hashes
from losscli.core.inputs import Floats, Integers, Kind
from losscli.core.notes import Note, Remark
from losscli.losses import plugins
from losscli.losses.base import Loss, Reduction
from losscli.losses.forecasts import PinballOfLevels
from losscli.losses.logarithmic import BitsPerByte
from losscli.losses.metric import Metric
from losscli.losses.numeric import is_automatic
from losscli.losses.regression import Pinball
from losscli.roles.opening import open_tables
from losscli.scoring.batch import Batch
from losscli.scoring.forecasts import for_levels, with_history
from losscli.scoring.plan import Plan
from losscli.scoring.planning import idle_options, plan_tables
from losscli.scoring.request import Model, files_of
from losscli.tables.table import Table
from losscli.tasks.defaults import DEFAULTS
from losscli.tasks.options import Options
from losscli.tasks.quantiles.task import speaks_of_levels

LossKey: TypeAlias = tuple[int, int]  # the positions of a model and of a measure


@dataclass(frozen=True)
class Measure:
    """A loss as the user asked for it."""

    loss: Loss
    spec: str
    label: str  # names its column and its limit: the loss's name, or the spec if that is not unique

    @classmethod
    def each_of(cls, specs: Sequence[str | Loss]) -> list[Self]:
        parsed = zip(specs, map(plugins.loss_of, specs), strict=True)
        losses = {
            spec.strip() if isinstance(spec, str) else loss.spec: loss for spec, loss in parsed
        }
        names = [loss.name for loss in losses.values()]
        return [
            cls(loss, spec, loss.name if names.count(loss.name) == 1 else spec)
            for spec, loss in losses.items()
        ]

    @property
    def sign(self) -> int:
        """Times this, a larger value is a worse one."""
        return -1 if self.loss.higher_is_better else 1

    @property
    def takes_levels(self) -> bool:
        return self.loss.kind is Kind.QUANTILES or type(self.loss) is Pinball

    def of_levels(self) -> Self:
        """Let pinball take each column's level, unless q is written out."""
        if type(self.loss) is not Pinball:
            return self
        return replace(self, loss=PinballOfLevels("each" if self.q is None else self.q))

    @property
    def q(self) -> float | None:
        """Pinball's, if it is written out."""
        q = float(self.loss.params["q"])
        return q if "=" in self.spec or q != Pinball.q else None

    @property
    def has_rows(self) -> bool:
        return not isinstance(self.loss, Metric)

    @property
    def figure(self) -> str:
        """What a row's number is called."""
        return self.loss.per_sample_name or self.label

    @property
    def params(self) -> Mapping[str, float | str]:
        """After a run, a k that is still automatic met no residual but 0, so it is 0 too."""
        return self.loss.params | ({"k": 0.0} if is_automatic(self.loss) else {})


@dataclass(frozen=True)
class Request:
    """Rows follow the first model's file, which holds the targets unless `targets` does."""

    models: Sequence[Model]
    targets: Any
    measures: Sequence[Measure]  # with none, the files choose a default
    options: Options
    scheduler: str | None = None
    has_targets: bool = True
    aggregates: bool = True  # or else weights and groups have no effect
    reference: int = 0  # the model that gives k=auto its number
    suffixes: Sequence[str] = ("",)  # of the per-sample columns, for as many models as are written


class Losses(NamedTuple):
    """One loss of one model on a batch. Without several outputs, `outputs` has one column."""

    rows: Floats
    outputs: Floats
    weights: Floats | None
    reduction: Reduction
    counts_errors: bool = False  # every figure is 0 or 1
    higher_is_better: bool = False
    clusters: Hashes | None = None
    within: "Losses | None" = None  # of the rows' positions, if they have several
    counts: Integers | None = None  # of those, for each row

    @property
    def badness(self) -> Floats:
        """0 for a perfect row, and the larger the worse. A row's score is at most 1."""
        return 1 - self.rows if self.higher_is_better else self.rows

    def take(self, positions: Integers) -> Self:
        """Return these rows' figures, with their outputs as one."""
        rows = self.rows[positions]
        weights = None if self.weights is None else self.weights[positions]
        clusters = None if self.clusters is None else self.clusters[positions]
        return self._replace(
            rows=rows,
            outputs=rows[:, None],
            weights=weights,
            clusters=clusters,
            within=None,
            counts=None,
        )


class Scored(NamedTuple):
    batch: Batch
    losses: Mapping[LossKey, Losses]  # of the measures that have a figure for each row
    measures: Sequence[Measure] = ()

    def of(self, model: int) -> dict[int, Losses]:
        """Return a model's losses, by the position of their measure."""
        return {key[1]: losses for key, losses in self.losses.items() if key[0] == model}


@dataclass(frozen=True)
class Job:
    """`measures` are the request's, until each `k=auto` is given its number."""

    request: Request
    tables: Sequence[Table]
    plan: Plan
    measures: Sequence[Measure]
    notes: Sequence[Note]

    @classmethod
    def of(cls, request: Request) -> Self:
        """Open the files, and plan from their first rows."""
        sources = {model.name: model.source for model in request.models if not model.shares_file}
        sources |= {} if request.targets is None else {"targets": request.targets}
        return cls.on(request, *open_tables(sources, request.options, request.targets is not None))

    @classmethod
    def on(cls, request: Request, tables: Sequence[Table], notes: list[Note]) -> Self:
        request = _with_levels(request, tables, notes)
        kinds = dict.fromkeys(measure.loss.kind for measure in request.measures)
        counts_bytes = any(isinstance(each.loss, BitsPerByte) for each in request.measures)
        request = replace(request, options=replace(request.options, counts_bytes=counts_bytes))
        tables, plan = plan_tables(
            tables, request.models, kinds, request.options, request.has_targets
        )
        if not request.measures:
            request = replace(request, measures=Measure.each_of([DEFAULTS[plan.main_key[1]]]))
            notes.append(_default_note(request.measures[0]))
        request = replace(
            request,
            measures=[replace(m, loss=for_levels(m.loss, plan, notes)) for m in request.measures],
        )
        plan = with_history(plan, [measure.loss for measure in request.measures])
        has_metric = not all(measure.has_rows for measure in request.measures)
        notes += idle_options(plan, request.aggregates, has_metric)
        for table in tables if plan.unique else ():
            table.keep()  # to name a bad id, should there be one
        return cls(request, tables, plan, request.measures, [*notes, *plan.notes])

    def require_rows(self, purpose: str) -> None:
        """Refuse what needs each row's figure, unless some measure has one."""
        metrics = [m.loss for m in self.measures if isinstance(m.loss, Metric)]
        if len(metrics) == len(self.measures):
            raise metrics[0].lacks_rows(purpose)


def _with_levels(request: Request, tables: Sequence[Table], notes: list[Note]) -> Request:
    """Each pinball reads levels if any model has them, whatever the other losses."""
    options, files = request.options, files_of(request.models)
    measures, has_levels = [], [False] * len(files)
    for measure in request.measures:
        found = [measure.takes_levels] * len(files)
        if type(measure.loss) is Pinball and not options.levels:
            found = [
                speaks_of_levels(
                    tables[file].head,
                    tables[file if request.targets is None else -1].head,
                    model.columns or options.pred,
                    measure.q,
                    options,
                    notes,
                )
                for file, model in zip(files, request.models, strict=True)
            ]
        is_levelled = any(found) and type(measure.loss) is Pinball
        measures.append(measure.of_levels() if is_levelled else measure)
        has_levels = list(map(or_, has_levels, found))
    models = [replace(m, is_point=not x) for m, x in zip(request.models, has_levels, strict=True)]
    wanted = {m.loss.q if type(m.loss) is Pinball else 0.5 for m in measures} or {0.5}
    options = replace(options, point_level=wanted.pop() if len(wanted) == 1 else None)
    return replace(request, models=models, measures=measures, options=options)


def _default_note(measure: Measure) -> Note:
    found = "predicted labels" if measure.loss.kind is Kind.LABELS else "class scores"
    found = "numbers" if measure.loss.kind is Kind.VALUES else found
    return Remark.DEFAULT_LOSS(f"Used {measure.label}, the default for {found}. See --loss.")
