"""Find the task that one model's files hold, loading only the tasks that they may hold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from importlib import import_module
from typing import NamedTuple

from losscli.core import kinds
from losscli.core.errors import Fault, Place
from losscli.core.kinds import Kind
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.measure import Measure
from losscli.roles.evidence import Evidence
from losscli.tables.head import Column
from losscli.tasks import TASKS, Listed
from losscli.tasks.base import Task
from losscli.tasks.forecasts import Forecast
from losscli.tasks.options import Options


@record
class Query:
    """One model's files, and the loss that they are wanted for."""

    evidence: Evidence
    measure: Measure
    options: Options
    run_measures: Sequence[Measure] = ()  # all those of the run
    has_targets: bool = True
    notes: list[Note] = field(default_factory=list)  # which the task adds to

    @property
    def kind(self) -> Kind:
        """What the loss takes the predictions to be."""
        return self.measure.loss.kind

    def goes_by_class(self, targets: Sequence[Column]) -> bool:
        """Tell whether the options slice or weigh the positions by these targets."""
        is_key = any(column in self.evidence.reserved for column in targets)
        return is_key or "target" in self.options.by or bool(self.options.class_weight)


class Finder(NamedTuple):
    """How a task is recognised. Each module in the list of tasks has one, called `FINDER`."""

    # Returns None if the files hold something else, and raises if they hold this but unclearly.
    match: Callable[[Query], Task | None]
    # Returns the loss to use where none is named, if the files are surely of this task.
    default_loss: Callable[[Query], str | None] = lambda query: None
    # Returns the forecasts among some columns, beside any targets that are known.
    forecasts: Callable[[Sequence[Column], Sequence[Column]], Sequence[Forecast]] = lambda *_: ()


def task_for(query: Query, without: Finder | None = None) -> Task:
    """Return the first task that matches."""
    for finder in finders_for(query):
        task = None if finder is without else finder.match(query)
        if task:
            _refuse_unheeded_mask(task, query)
            return task
    problem = f"{query.measure.label} needs {query.kind.description}, and the file has none."
    raise Fault.BAD_LOSS(
        problem, "See --pred and --from.", Place(query.evidence.predictions.head.file)
    )


def _refuse_unheeded_mask(task: Task, query: Query) -> None:
    """Refuse a mask of a matrix's entries, which only a task with positions can leave out."""
    width = len(task.targets.names) if task.targets else 0
    if task.has_positions or width < 2 or query.options.mask:
        return
    heads = query.evidence.predictions.head, query.evidence.targets.head
    if any("mask" in column.name.lower() for head in heads for column in head.columns):
        from losscli.tasks.masking import refuse_masked_outputs

        refuse_masked_outputs(query, task.spoken_for, width)


def finders_for(query: Query) -> Iterator[Finder]:
    """Yield the finders that the loss, the options or the columns give a reason to try."""
    own, options = query.evidence.predictions, query.options
    for listed in TASKS:
        is_asked_for = query.kind.name in listed.kinds or options.from_ in listed.said_by
        has_option = any(getattr(options, name) for name in listed.options)
        if is_asked_for or has_option or _shows_sign(listed, own.head.columns, query.kind):
            yield _finder(listed)


def forecasts_in(
    columns: Sequence[Column], targets: Sequence[Column], said: str | None = None
) -> list[Forecast]:
    """Return the forecasts of every task among some columns. `said` is the word of --from."""
    return [
        forecast
        for listed in TASKS
        if said in listed.said_by or _shows_sign(listed, columns, kinds.NUMBERS)
        for forecast in _finder(listed).forecasts(columns, targets)
    ]


def _shows_sign(listed: Listed, columns: Sequence[Column], kind: Kind) -> bool:
    return listed.sign is not None and any(listed.sign(column, kind) for column in columns)


def _finder(listed: Listed) -> Finder:
    finder: Finder = import_module(f"{__package__}.{listed.module}").FINDER
    return finder
