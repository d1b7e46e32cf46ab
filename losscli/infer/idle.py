"""Options that were given, and that have nothing to act on."""

from collections.abc import Iterator

from losscli.core.errors import Fault, Note
from losscli.infer.classes import TwoClasses
from losscli.infer.options import ReadOptions
from losscli.infer.plan import Plan
from losscli.infer.readings import Scores, Values
from losscli.tables.head import Head


def idle_options(plan: Plan, aggregates: bool) -> Iterator[Note]:
    """Refuse those that show the files to be other than the user thinks, and note the rest."""
    options, readings = plan.options, plan.readings.values()
    scores = [reading for reading in readings if isinstance(reading, Scores)]
    if options.subset and plan.join is None:
        raise Fault.BAD_OPTION("--subset needs two files that share an id.", "Name it with --id.")
    if options.normalize and not any(reading.normalize for reading in scores):
        raise Fault.BAD_OPTION(
            "--normalize has nothing to rescale here.",
            "It is for several columns of class probabilities, under a loss such as cross-entropy.",
        )
    has_classes = not all(isinstance(reading, Values) for reading in readings)
    has_scale = any(reading.scale != "scores" for reading in scores)
    has_positive = any(isinstance(reading.classes, TwoClasses) for reading in scores)
    if options.from_ and not (has_classes if options.from_ == "confidence" else has_scale):
        yield _idle("--from", "no loss here takes scores as probabilities")
    if options.positive is not None and not has_positive:
        yield _idle("--positive", "it is for a single column of class scores")
    if options.classes and not has_classes:
        yield _idle("--classes", "the losses here are on numbers")
    if options.by_order and len(plan.heads) == 1:
        yield _idle("--by-order", "there is one file")
    over_rows = {
        "--by": options.by,
        "--weight": options.weight,
        "--class-weight": options.class_weight,
    }
    for option in (option for option, given in over_rows.items() if given and not aggregates):
        yield _idle(option, "a row's own loss is neither grouped nor weighted")


def idle_file_options(heads: list[Head], options: ReadOptions) -> Iterator[Note]:
    formats = {head.format.split()[0].rstrip(",") for head in heads}
    typed = {"Parquet", "npy", "array", "list", "dict", "DataFrame", "Series"}
    delimited = formats - typed - {"JSON"}
    for option, given, users in (
        ("--sheet", options.sheet, formats & {"sheet"}),
        ("--header", options.header, delimited),
        ("--decimal", options.decimal, delimited),
        ("--delimiter", options.delimiter, delimited - {"sheet"}),
        ("--encoding", options.encoding, formats - typed - {"sheet"}),
    ):
        if given and not users:
            yield _idle(option, "it is for another format")


def _idle(option: str, why: str) -> Note:
    return Note("idle-option", f"{option} had no effect: {why}.")
