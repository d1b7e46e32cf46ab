"""`entropy`: how uncertain is this distribution?"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import field, replace
from typing import Annotated, Any

from losscli.commands.common import shared
from losscli.commands.common.parts import (
    SHOWN_GROUPS,
    Group,
    Row,
    groups_tables,
    histogram_bars,
    how_read,
    more_groups,
    rows_table,
    subject_of,
    unit_of,
)
from losscli.commands.common.shared import InputKeywords, per_sample_sink, read_options
from losscli.commands.common.verbs import verb
from losscli.commands.compute.detail import Detail
from losscli.commands.compute.result import ComputeResult
from losscli.core.arrays import pc
from losscli.core.errors import Fault, Place, counted, quoted
from losscli.core.keywords import (
    TEXT,
    Keyword,
    comma_separated,
    one_of,
)
from losscli.core.names import is_missing, label_key
from losscli.core.notes import Remark
from losscli.core.records import record
from losscli.losses.classes.logarithmic import Entropy
from losscli.losses.measure import Measure
from losscli.output.demand import wants_picture
from losscli.output.report import Part, Report, Table, Text
from losscli.output.result import Result
from losscli.roles.opening import open_tables
from losscli.roles.score_sets import SUM_TOLERANCE
from losscli.rows.summaries.dropping import WithoutSummaries
from losscli.rows.summaries.fields import SummaryTest
from losscli.scoring.accumulators import MAX_GROUPS
from losscli.scoring.describe import Read
from losscli.scoring.job import Job
from losscli.scoring.request import Model, Request
from losscli.scoring.run import execute
from losscli.stats.histogram import Bin
from losscli.tables.block import Field
from losscli.tables.selection import select
from losscli.tasks.options import Options

_UNITS = {"e": "nats", 2: "bits", 10: "hartleys"}
NATS_PER_UNIT = {"2": math.log(2), "e": 1.0, "10": math.log(10)}


@record
class Outcome:
    name: str
    probability: float
    surprise: float


@record
class EntropyResult(Result):
    """Of one distribution, with `outcomes`; or the mean over a model's rows, with `worst`."""

    command = "entropy"

    value: float
    base: int | str
    maximum: float  # of a uniform distribution over as many outcomes
    outcomes: tuple[Outcome, ...] = ()
    rows: int | None = None
    dropped: int = 0
    filtered: int = field(default=0, kw_only=True)
    read: Read | None = None
    worst: tuple[Row, ...] = ()
    groups: tuple[Group, ...] = ()
    quantiles: dict[str, float] | None = None
    histogram: tuple[Bin, ...] = ()
    samples: int | None = field(default=None, repr=False)  # that --per made of the rows

    def _report(self) -> Report:
        return _report(self)


@verb
def entropy(
    *,
    data: Annotated[Any, shared.table("FILE", "A model's scores, or a column of labels.")] = None,
    probs: Annotated[
        str | None, Keyword(TEXT, "P,P,...", "One distribution, as numbers or fractions.")
    ] = None,
    base: Annotated[
        str, Keyword(one_of(*NATS_PER_UNIT), "", "The logarithm's base. 2 gives bits.")
    ] = "e",
    worst: shared.Worst = None,
    quantiles: shared.Levels = None,
    histogram: shared.Charted = False,
    per_sample: shared.PerSample = None,
    **keywords: InputKeywords,
) -> EntropyResult:
    """Measure a typed distribution, the balance of a `target` column, or a model's rows."""
    options = read_options(keywords)
    if (data is None) == (probs is None):
        raise Fault.BAD_OPTION("entropy takes either a file or --probs, as in --probs 1/2,1/4,1/4.")
    if (probs is not None or options.target) and (quantiles or histogram or per_sample):
        raise Fault.BAD_OPTION(
            "one distribution has no rows for --per-sample, --quantiles or a chart."
        )
    if probs is not None:
        return _of_typed(comma_separated(probs), base, options)
    if options.target:
        return _of_labels(data, base, options)
    measure = Measure(Entropy(NATS_PER_UNIT[base]), Entropy.name, Entropy.name)
    detail = Detail.of(worst, quantiles, histogram or wants_picture())
    with per_sample_sink(per_sample) as sink:
        job = Job.of(Request([Model("data", data)], None, [measure], options, has_targets=False))
        result = detail.result(*execute(job, detail.keep, sink))
    return _of_rows(result, len(job.plan.main.names), base)


def _of_rows(result: ComputeResult, classes: int, base: str) -> EntropyResult:
    [entropy] = result.losses
    return EntropyResult(
        entropy.value,
        _base(base),
        math.log(classes) / NATS_PER_UNIT[base],
        rows=result.rows,
        dropped=result.dropped,
        filtered=result.filtered,
        read=result.read,
        worst=entropy.worst,
        groups=entropy.groups,
        quantiles=dict(entropy.quantiles),
        histogram=entropy.histogram,
        samples=result.samples,
        notes=result.notes,
    )


def _of_typed(texts: Sequence[str], base: str, options: Options) -> EntropyResult:
    if replace(options, classes=None, normalize=False) != Options():
        raise Fault.BAD_OPTION("--probs goes with --base, --classes and --normalize only.")
    shares = [_probability(text) for text in texts]
    total = math.fsum(shares)
    names = options.classes or [str(number) for number in range(1, len(shares) + 1)]
    if len(names) != len(shares):
        raise Fault.BAD_OPTION(
            f"--classes has {counted(len(names), 'name')}, and --probs {len(shares)}."
        )
    notes = []
    if options.normalize and total > 0:
        shares = [share / total for share in shares]
    elif abs(total - 1) > SUM_TOLERANCE or max(shares) > 1:
        hint = "Probabilities sum to 1. To rescale counts or percentages, add --normalize."
        raise Fault.OUT_OF_RANGE(f"--probs sums to {total:.6g}.", hint)
    elif abs(total - 1) > 1e-9:
        notes.append(Remark.ROUNDED(f"--probs sums to {total:.6g}, and was used as given."))
    return _of_distribution(list(zip(names, shares, strict=True)), base, notes=tuple(notes))


def _of_labels(source: Any, base: str, options: Options) -> EntropyResult:
    """Return the entropy of how often each label of a column occurs."""
    if options.pred or options.weight or options.class_weight or options.by or options.where:
        raise Fault.BAD_OPTION("--target counts labels, so it excludes --pred, weights and slices.")
    [table], notes = open_tables({"data": source}, options)
    columns = select(table.head, options.target or (), "--target")
    if len(columns) > 1 or columns[0].has_fractions or columns[0].parts:
        raise Fault.BAD_OPTION("--target takes one column of labels.", "For scores, use --pred.")
    field, ignored = Field.text(columns[0]), set(map(label_key, options.ignore_label))
    counts: Counter[str] = Counter()
    dropped = 0
    data = WithoutSummaries(table, SummaryTest.of(table.head, (), [field]))
    for block in data.blocks([field]):
        for label, rows in (entry.values() for entry in pc.value_counts(block[field]).to_pylist()):
            is_gap = (
                is_missing(label)
                and label.lower() != "none"
                and label not in (options.classes or ())
            )
            if label_key(label) in ignored or (is_gap and options.drop_missing):
                dropped += rows
            elif is_gap:
                place = block.place(field, block[field].to_pylist().index(label))
                raise Fault.MISSING_VALUE(
                    "the label is missing.", "--drop-missing leaves such rows out.", place
                )
            else:
                counts[label if label_key(label) == label.casefold() else label_key(label)] += rows
        if len(counts) > MAX_GROUPS:
            raise Fault.OVER_LIMIT(f"there are more labels than the limit of {MAX_GROUPS:,}.")
    notes += data.found.notes()
    total = counts.total()
    if not total:
        raise Fault.NO_ROWS("no rows are left to count.", "", Place(table.head.file))
    if dropped:
        notes.append(Remark.DROPPED_MISSING(f"Left out {counted(dropped, 'row')}."))
    shares = [(label, rows / total) for label, rows in counts.most_common()]
    return _of_distribution(shares, base, rows=total, dropped=dropped, notes=tuple(notes))


def _probability(text: str) -> float:
    try:
        top, slash, bottom = text.partition("/")
        share = float(top) / float(bottom) if slash else float(top)
    except (ValueError, ZeroDivisionError):
        share = math.nan
    if not 0 <= share < 1e300:
        hint = "Write numbers or fractions, as in --probs 0.5,1/4,1/4."
        raise Fault.OUT_OF_RANGE(f"{quoted(text)} is not a probability.", hint)
    return share


def _of_distribution(shares: Sequence[tuple[str, float]], base: str, **rest: Any) -> EntropyResult:
    unit = NATS_PER_UNIT[base]
    outcomes = tuple(
        Outcome(name, p, 0.0 - math.log(p) / unit if p else math.inf) for name, p in shares
    )
    value = math.fsum(each.probability * each.surprise for each in outcomes if each.probability)
    return EntropyResult(value, _base(base), math.log(len(shares)) / unit, outcomes, **rest)


def _base(base: str) -> int | str:
    return int(base) if base.isdigit() else base


def _report(result: EntropyResult) -> Report:
    parts: list[Part] = []
    if result.read is None:
        columns = ("outcome", "probability", "surprise", "probability x surprise")
        cells = [
            (
                each.name,
                each.probability,
                each.surprise,
                each.probability and each.probability * each.surprise,
            )
            for each in result.outcomes
        ]
        main = Table(None, columns, cells)
        shown, more = cells[:SHOWN_GROUPS], more_groups(len(cells))
        log = "ln" if result.base == "e" else f"log{result.base}"
        parts += [Text(f"Counted {counted(result.rows, 'label')}", "muted")] if result.rows else []
        parts.append(Table(f"Surprise is {log}(1 / probability)", columns, shown, more))
    else:
        main = Table(None, ("entropy", "base", "rows"), [(result.value, result.base, result.rows)])
        parts += how_read(
            result.read, result.rows, result.dropped, result.filtered, samples=result.samples
        )
        if result.worst:
            title = f"Most uncertain {counted(len(result.worst), unit_of(result.read))}"
            parts.append(rows_table(title, "entropy", result.worst))
        parts += groups_tables({"entropy": result.groups}, result.read)
        if result.quantiles:
            parts.append(Table("Quantiles", ("level", "entropy"), list(result.quantiles.items())))
        if result.histogram:
            parts.append(histogram_bars("entropy", result.histogram))
    subject = "Entropy, the expected surprise: " if result.read is None else "Mean entropy: "
    conclusion = (subject, result.value, f" {_UNITS[result.base]}, of at most ", result.maximum)
    parts.append(Text(conclusion, "strong"))
    files = subject_of(result.read) if result.read else ""
    return Report(result, parts, main, [result.value], subject=files)
