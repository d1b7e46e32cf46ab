"""How uncertain is this distribution?"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from losscli.core.arrays import pc
from losscli.core.errors import InputError, Note, Place, counted, quoted
from losscli.core.names import is_missing, label_key
from losscli.engine.compute import Group, Row, computed
from losscli.engine.describe import Read
from losscli.engine.opening import open_tables
from losscli.engine.options import ReadOptions
from losscli.engine.results import Result
from losscli.engine.roles.scores import SUM_TOLERANCE
from losscli.engine.roles.selection import select
from losscli.engine.roles.witnesses import totals_column
from losscli.engine.run import Run
from losscli.engine.summary import MAX_GROUPS
from losscli.engine.totals import without_totals
from losscli.sources.block import Field
from losscli.stats.histogram import Bin

NATS_PER_UNIT = {"e": 1.0, "2": math.log(2), "10": math.log(10)}


@dataclass(frozen=True)
class Outcome:
    name: str
    probability: float
    surprise: float


@dataclass(frozen=True)
class Uncertainty(Result):
    """Of one distribution, with `outcomes`; or the mean over a model's rows, with `worst`."""

    command = "entropy"

    value: float
    base: int | str
    maximum: float  # of a uniform distribution over as many outcomes
    outcomes: tuple[Outcome, ...] = ()
    rows: int | None = None
    dropped: int = 0
    read: Read | None = None
    worst: tuple[Row, ...] = ()
    groups: tuple[Group, ...] = ()
    quantiles: dict[str, float] | None = None
    histogram: tuple[Bin, ...] = ()


def of_rows(run: Run, base: str) -> Uncertainty:
    result = computed(run)
    [entropy] = result.losses
    return Uncertainty(
        entropy.value,
        _base(base),
        math.log(len(run.job.plan.main.names)) / NATS_PER_UNIT[base],
        rows=result.rows,
        dropped=result.dropped,
        read=result.read,
        worst=entropy.worst,
        groups=entropy.groups,
        quantiles=dict(entropy.quantiles),
        histogram=entropy.histogram,
        notes=result.notes,
    )


def of_typed(texts: Sequence[str], base: str, options: ReadOptions) -> Uncertainty:
    if replace(options, classes=None, normalize=False) != ReadOptions():
        raise InputError("--probs goes with --base, --classes and --normalize only.")
    shares = [_probability(text) for text in texts]
    total = math.fsum(shares)
    names = options.classes or [str(number) for number in range(1, len(shares) + 1)]
    if len(names) != len(shares):
        raise InputError(f"--classes has {counted(len(names), 'name')}, and --probs {len(shares)}.")
    notes = []
    if options.normalize and total > 0:
        shares = [share / total for share in shares]
    elif abs(total - 1) > SUM_TOLERANCE or max(shares) > 1:
        hint = "Probabilities sum to 1. To rescale counts or percentages, add --normalize."
        raise InputError(f"--probs sums to {total:.6g}.", hint)
    elif abs(total - 1) > 1e-9:
        notes.append(Note("rounded", f"--probs sums to {total:.6g}, and was used as given."))
    return _of_distribution(list(zip(names, shares, strict=True)), base, notes=tuple(notes))


def of_labels(source: Any, base: str, options: ReadOptions) -> Uncertainty:
    """Return the entropy of how often each label of a column occurs."""
    if options.pred or options.weight or options.class_weight or options.by:
        raise InputError("--target counts labels, so it excludes --pred, weights and --by.")
    [table], notes = open_tables({"data": source}, options)
    columns = select(table.head, options.target or (), "--target")
    if len(columns) > 1 or columns[0].has_fractions or columns[0].parts:
        raise InputError("--target takes one column of labels.", "For scores, use --pred.")
    field, ignored = Field.text(columns[0]), set(map(label_key, options.ignore_label))
    counts: Counter[str] = Counter()
    dropped = 0
    totals = totals_column(table.head, (), columns)
    blocks = table.blocks([field, *map(Field.text, filter(None, [totals]))])
    for block in without_totals(blocks, totals, notes):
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
                raise InputError(
                    "the label is missing.", "--drop-missing leaves such rows out.", place
                )
            else:
                counts[label if label_key(label) == label.casefold() else label_key(label)] += rows
        if len(counts) > MAX_GROUPS:
            raise InputError(f"there are more labels than the limit of {MAX_GROUPS:,}.")
    if not (total := counts.total()):
        raise InputError("no rows are left to count.", "", Place(table.head.file))
    if dropped:
        notes.append(Note("dropped-missing", f"Left out {counted(dropped, 'row')}."))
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
        raise InputError(f"{quoted(text)} is not a probability.", hint)
    return share


def _of_distribution(shares: Sequence[tuple[str, float]], base: str, **rest: Any) -> Uncertainty:
    unit = NATS_PER_UNIT[base]
    outcomes = tuple(
        Outcome(name, p, 0.0 - math.log(p) / unit if p else math.inf) for name, p in shares
    )
    value = math.fsum(each.probability * each.surprise for each in outcomes if each.probability)
    return Uncertainty(value, _base(base), math.log(len(shares)) / unit, outcomes, **rest)


def _base(base: str) -> int | str:
    return int(base) if base.isdigit() else base
