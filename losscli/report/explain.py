"""The report of `explain`."""

from losscli.engine.explain import Explained, ExplainedStep, Sample
from losscli.report import common
from losscli.report.model import Cell, Part, Report, Table, Text

SHOWN_TERMS = 10


def report(result: Explained) -> Report:
    parts: list[Part] = [*common.how_read(result.read)]
    for sample in result.samples:
        parts += [Text(""), _heading(sample)]
        parts += [_step(number, step, sample) for number, step in enumerate(sample.steps, 1)]
    cells = [
        (sample.name, sample.row, sample.id, step.name, *line)
        for sample in result.samples
        for step in sample.steps
        for line in zip(step.labels, step.working, step.values, strict=True)
    ]
    columns = ("loss", "row", "id", "step", "label", "working", "value")
    return Report(result, parts, Table(None, columns, cells))


def _heading(sample: Sample) -> Text:
    id = "" if sample.id is None else f", id {sample.id}"
    target = () if sample.target is None else (", target ", sample.target)
    purpose = "" if sample.per_sample == sample.name else f" (for {sample.name})"
    figure = f": {sample.per_sample}{purpose} = "
    return Text((f"Row {sample.row}{id}", *target, figure, sample.loss), "strong")


def _step(number: int, step: ExplainedStep, sample: Sample) -> Table:
    # Of many classes, show the true one and those that weigh most.
    order = sorted(
        range(len(step.values)), key=lambda i: (step.labels[i] != sample.target, -step.values[i])
    )
    lines = [(step.labels[i] or None, _arithmetic(step, i)) for i in sorted(order[:SHOWN_TERMS])]
    hidden = len(order) - SHOWN_TERMS
    caption = f"and {hidden:,} smaller ones, in --format json" if hidden > 0 else None
    title = f"{number}. {step.name}{step.rule and ': '}{step.rule}"
    return Table(title, (), lines, caption).without_empty_columns()


def _arithmetic(step: ExplainedStep, line: int) -> Cell:
    working, reason = step.working[line], step.reasons[line]
    return (working and f"{working} = ", step.values[line], reason and f", {reason}")
