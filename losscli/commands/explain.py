"""`explain`: how did this sample get its number?"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from losscli.commands.common import shared
from losscli.commands.common.parts import how_read, subject_of
from losscli.commands.common.shared import InputKeywords, Label, measures, read_options
from losscli.commands.common.verbs import verb
from losscli.core import arrays, kinds
from losscli.core.arrays import pc
from losscli.core.errors import Fault, Place, counted, listed, quoted
from losscli.core.inputs import Floats, Inputs
from losscli.core.keywords import (
    REPEATED,
    Keyword,
    flag,
    one_or_more,
    several,
    whole,
)
from losscli.core.records import record
from losscli.losses import gradients, plugins
from losscli.losses.steps import Step, Term, derived
from losscli.output.report import Cell, Part, Report, Table, Text, Tone
from losscli.output.result import Result
from losscli.scoring.accumulators import Entry, Top
from losscli.scoring.describe import Read
from losscli.scoring.gradients import Gradient
from losscli.scoring.job import Job
from losscli.scoring.request import Model, Request
from losscli.scoring.run import Run, execute, without_rows
from losscli.scoring.scored import Scored
from losscli.stats.order import largest
from losscli.tasks.base import Positions

EXPLAINED_IN_FULL = 5  # up to this many rows, all are explained
MOST_PICKED = 1000
SHOWN_TERMS = 10
_BY_POSITION = "each position"
_MOST_POSITIONS, _SHOWN_POSITIONS = 4096, 100
_BAR = 10
_MOST_NAMED = 5


@record
class ExplainedStep:
    """Parallel lists, with an entry for each line of arithmetic."""

    name: str
    rule: str
    values: tuple[float, ...]
    labels: tuple[str, ...]
    working: tuple[str, ...]
    reasons: tuple[str, ...]
    is_signed: bool = field(default=False, repr=False)  # so that a value matters by its size


@record
class Sample:
    name: str  # of the loss
    row: int
    id: str | None
    target: str | float | None
    loss: float
    per_sample: str
    steps: tuple[ExplainedStep, ...]
    show: Mapping[str, str] = field(default_factory=dict, hash=False)
    gradient: tuple[float, ...] | None = None  # by each of `gradient_columns`
    gradient_columns: tuple[str, ...] | None = None
    is_kink: bool | None = None
    choice_at_kink: str = field(default="", repr=False)


_Key: TypeAlias = tuple[int, int]  # the position of a measure, and a row


class _Kept(NamedTuple):
    """The rows to explain, and what only their block can tell of them."""

    tops: dict[int, Top]
    position_steps: list[tuple[_Key, list[Step]]]
    cells: list[tuple[_Key, Floats]]  # the predictions as the file gives them


@record
class ExplainResult(Result):
    """Has `samples` and `notes`, as the JSON does."""

    command = "explain"

    read: Read
    samples: tuple[Sample, ...]

    def _report(self) -> Report:
        return _report(self)


@verb
def explain(
    *,
    predictions: shared.Predictions,
    targets: shared.Targets = None,
    loss: shared.DefaultSpecs = (),
    row: Annotated[
        int | Sequence[int],
        Keyword(one_or_more(whole(1), repeats=True), "N", "Explain this row, from 1."),
    ] = (),
    sample: Annotated[
        Label | Sequence[Label], Keyword(REPEATED, "ID", "Explain the row with this id.")
    ] = (),
    gradient: Annotated[bool, flag("Go on to the loss's derivative by each prediction.")] = False,
    **keywords: InputKeywords,
) -> ExplainResult:
    """Work out the loss of some rows step by step: by default all up to five, else the worst.

    >>> result = losscli.explain(predictions=[1, 5], targets=[1, 2], loss="mse", row=2)
    >>> result.samples[0].loss
    9.0
    """
    options = read_options(keywords, shows_positions=True)
    rows, ids = several(row), tuple(map(str, several(sample)))
    if len(rows) + len(ids) > MOST_PICKED:
        raise Fault.OVER_LIMIT(f"at most {MOST_PICKED:,} rows can be explained at once.")
    models = [Model("predictions", predictions)]
    asked = measures(loss, has_default=True)
    job = Job.of(Request(models, targets, asked, options, aggregates=False))
    asked_gradients = Gradient.each_of(job) if gradient else []
    job.require_rows("figure for a row")
    if ids and not job.plan.matching.shown_id:
        raise Fault.BAD_OPTION("--sample needs an id, and none was found.", "Use --id, or --row.")

    def picked(scored: Scored) -> dict[int, Top]:
        if not (rows or ids):
            return {
                i: Top.of(scored, x.badness, EXPLAINED_IN_FULL) for i, x in scored.of(0).items()
            }
        is_picked = np.isin(scored.batch.rows, rows)
        if scored.batch.ids is not None:
            is_picked |= arrays.to_numpy(pc.is_in(scored.batch.ids, arrays.from_strings(ids)))
        chosen = Top.of(scored, is_picked.astype(float), MOST_PICKED, above=0)
        return dict.fromkeys(scored.of(0), chosen)

    def keep(scored: Scored) -> _Kept:
        """A row's positions are not kept, so their steps are worked out at once."""
        kept = _Kept(picked(scored), [], [])
        keys = [(i, entry.row) for i, top in kept.tops.items() for entry in top.entries]
        if job.plan.has_positions:
            kept.position_steps.extend((key, list(_position_steps(scored, *key))) for key in keys)
        if gradient:
            kept.cells.extend((key, _cells(scored, *key)) for key in keys)
        return kept

    run, kept = execute(job, keep)
    steps, cells = dict(kept.position_steps), dict(kept.cells)
    samples = []
    for position, top in kept.tops.items():
        for entry in _shown(run, top.finish(), rows, ids):
            key = position, entry.row
            explained = _sample(run, position, entry, steps.get(key))
            if gradient:
                own = Gradient(run.job.measures[position], job.plan.tasks[0, position])
                explained = _with_gradient(explained, own, _inputs(entry, position), cells[key])
            samples.append(explained)
    notes = [*run.notes, *without_rows(job)]
    notes += [note for each in asked_gradients for note in each.notes()]
    return ExplainResult(run.read, tuple(samples), notes=tuple(notes))


def _shown(run: Run, entries: list[Entry], rows: Sequence[int], ids: Sequence[str]) -> list[Entry]:
    if not (rows or ids) and run.rows > EXPLAINED_IN_FULL:
        return entries[:1]
    found = {part for entry in entries for part in run.identify(entry)[:2]}
    absent = [f"row {row}" for row in rows if row not in found]
    absent += [f"the id {quoted(id)}" for id in ids if id not in found]
    if absent:
        left_out = run.dropped + run.filtered
        dropped = f", and {left_out:,} of them were left out" if left_out else ""
        raise Fault.BAD_OPTION(
            f"{absent[0]} is not among the rows scored.",
            f"The file has {counted(run.rows + left_out, 'row')}, counted from 1{dropped}.",
        )
    return sorted(entries, key=lambda entry: entry.row)


def _position_steps(scored: Scored, number: int, row: int) -> Iterator[Step]:
    batch, loss, losses = scored.batch, scored.measures[number].loss, scored.losses[0, number]
    positions, at = batch.samples[0, number], int(batch.rows.searchsorted(row))
    assert isinstance(positions, Positions)
    if loss.kind == kinds.MASKS:  # whose pixels are added up, so that a row has one input
        [(_, images)] = positions.chunks()
        yield from loss.steps(images.take(np.array([at])))
        return
    assert losses.within is not None
    figures, names = losses.within.rows[positions.of_row(at)], positions.names_in(at)
    kept = np.sort(largest(-figures if loss.higher_is_better else figures, _MOST_POSITIONS))
    rule = f"the worst {len(kept):,} of {len(figures):,}" if len(kept) < len(figures) else ""
    yield Step(_BY_POSITION, [Term(names[i], float(figures[i])) for i in kept], rule)
    total, value = float(figures.sum()), float(losses.rows[at])
    if batch.factors is not None:
        yield Step("mean, weighted by class", [Term("", value)])
    elif loss.is_per_byte:
        size = positions.text_bytes()[at]
        yield Step(
            "bits over the text's bytes", [Term("", value, f"{derived(total)} / {size:.0f}")]
        )
    else:
        yield Step("mean", [Term("", value, f"{derived(total)} / {len(figures)}")])


def _sample(run: Run, position: int, entry: Entry, worked_out: list[Step] | None) -> Sample:
    measure = run.job.measures[position]
    if worked_out is None:
        with np.errstate(all="ignore"), plugins.running(measure.loss):
            worked_out = list(measure.loss.steps(_inputs(entry, position)))
    steps = tuple(map(_step, worked_out))
    row, id, target = run.identify(entry)
    if isinstance(target, str):  # name it as the steps do, and not by its position
        target = run.job.plan.main.score_column_of(target) or target
    loss = entry.loss(0, position)
    return Sample(measure.label, row, id, target, loss, measure.figure, steps, run.shown(entry))


def _inputs(entry: Entry, position: int) -> Inputs:
    return entry.excerpt.inputs[0, position].take(np.array([entry.position]))


def _cells(scored: Scored, number: int, row: int) -> Floats:
    samples, at = scored.batch.samples[0, number], scored.batch.rows.searchsorted(row)
    return np.array(samples.block[samples.task.predictions][[at]])


@np.errstate(all="ignore")
def _with_gradient(sample: Sample, gradient: Gradient, inputs: Inputs, cells: Floats) -> Sample:
    values = gradient.of_rows(inputs, cells)[0]
    if not np.isfinite(values).all():
        raise gradient.not_finite(Place(gradient.task.file), f"row {sample.row}")
    steps = (replace(_step(step), is_signed=True) for step in gradient.steps(inputs, cells))
    loss = gradient.measure.loss
    return replace(
        sample,
        steps=(*sample.steps, *steps),
        gradient=tuple(values.tolist()),
        gradient_columns=tuple(gradient.columns),
        is_kink=gradients.is_at_kink(loss, inputs),
        choice_at_kink=gradients.choice_at_kink(loss),
    )


def _step(step: Step) -> ExplainedStep:
    return ExplainedStep(
        step.name,
        step.rule,
        tuple(term.value + 0.0 for term in step.terms),
        tuple(term.label for term in step.terms),
        tuple(term.working for term in step.terms),
        tuple(term.reason for term in step.terms),
    )


def _report(result: ExplainResult) -> Report:
    parts: list[Part] = [*how_read(result.read)]
    for sample in result.samples:
        parts += [Text(""), _heading(sample)]
        parts += [_step_table(number, step, sample) for number, step in enumerate(sample.steps, 1)]
        parts += _on_gradient(sample)
    cells = [
        (sample.name, sample.row, sample.id, step.name, *line)
        for sample in result.samples
        for step in sample.steps
        for line in zip(step.labels, step.working, step.values, strict=True)
    ]
    columns = ("loss", "row", "id", "step", "label", "working", "value")
    return Report(result, parts, Table(None, columns, cells), subject=subject_of(result.read))


def _on_gradient(sample: Sample) -> Iterator[Text]:
    """Say whether the gradient is a choice, and which way it pushes each prediction."""
    if sample.gradient is None or sample.gradient_columns is None:
        return
    if sample.is_kink:
        choice = sample.choice_at_kink
        yield Text(f"The loss has a kink here, so it has no single derivative. This is {choice}.")
    names = ["the prediction"] if len(sample.gradient) == 1 else sample.gradient_columns
    names = [f"column {name}" if name.isdigit() else name for name in names]
    by_size = sorted(zip(names, sample.gradient, strict=True), key=lambda pair: -abs(pair[1]))
    up = _in_words(name for name, value in by_size if value < 0)
    down = _in_words(name for name, value in by_size if value > 0)
    still = _in_words(name for name, value in by_size if value == 0)
    if not (up or down):
        yield Text("The gradient is 0, so this row pushes no prediction either way.")
        return
    pushes = ", and ".join(f"{who} {way}" for who, way in ((up, "up"), (down, "down")) if who)
    rest = f" It leaves {still} alone." if still else ""
    yield Text(f"Gradient descent pushes {pushes}.{rest}")


def _in_words(names: Iterable[str]) -> str:
    """Join names as a sentence would, and count those beyond the first few."""
    every = list(names)
    if 1 < len(every) <= _MOST_NAMED:
        return f"{listed(every[:-1])} and {every[-1]}"
    return listed(every, _MOST_NAMED)


def _heading(sample: Sample) -> Text:
    id = "" if sample.id is None else f", id {sample.id}"
    id += "".join(f", {name} {text}" for name, text in sample.show.items())
    target = () if sample.target is None else (", target ", sample.target)
    purpose = "" if sample.per_sample == sample.name else f" (for {sample.name})"
    figure = f": {sample.per_sample}{purpose} = "
    return Text((f"Row {sample.row}{id}", *target, figure, sample.loss), "strong")


def _step_table(number: int, step: ExplainedStep, sample: Sample) -> Table:
    if step.name == _BY_POSITION:
        return _positions_table(number, step, sample)
    # Of many classes, show the true one and those that weigh most.
    sizes = np.abs(step.values) if step.is_signed else step.values
    order = sorted(range(len(sizes)), key=lambda i: (step.labels[i] != sample.target, -sizes[i]))
    lines = [(step.labels[i] or None, _arithmetic(step, i)) for i in sorted(order[:SHOWN_TERMS])]
    hidden = len(order) - SHOWN_TERMS
    caption = f"and {hidden:,} smaller ones, in --format json" if hidden > 0 else None
    title = f"{number}. {step.name}{step.rule and ': '}{step.rule}"
    return Table(title, (), lines, caption).without_empty_columns()


def _positions_table(number: int, step: ExplainedStep, sample: Sample) -> Table:
    """Those with twice the row's mean loss stand out."""
    values = np.array(step.values)
    shown, top = (
        np.sort(largest(values, _SHOWN_POSITIONS)),
        values[np.isfinite(values)].max(initial=0),
    )
    is_surprising = values > 2 * values.mean()
    lines = [
        (
            quoted(step.labels[i]),
            step.values[i],
            "#" * round(_BAR * min(values[i] / (top or 1), 1)) + (" !" if is_surprising[i] else ""),
        )
        for i in shown
    ]
    hidden = len(values) - len(shown)
    caption = f"and {hidden:,} smaller ones, in --format json" if hidden else None
    tones: list[Tone] = ["bad" if is_surprising[i] else "plain" for i in shown]
    return Table(f"{number}. {step.name}{step.rule and ': '}{step.rule}", (), lines, caption, tones)


def _arithmetic(step: ExplainedStep, line: int) -> Cell:
    working, reason = step.working[line], step.reasons[line]
    return (working and f"{working} = ", step.values[line], reason and f", {reason}")
