"""What is met on the way through the rows, and can be judged only once every row is in."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import pyarrow as pa

from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault, counted, listed, misspelt, quoted, suggestion
from losscli.core.hashing import Hashes
from losscli.core.names import label_key
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.rows.groupings import NO_KEY, Grouping
from losscli.scoring.absence import Presence
from losscli.scoring.plan import LossKey, Plan
from losscli.tables.checks import dropped_note


@record
class Keys:
    """The distinct keys under one --by."""

    texts: Texts

    @classmethod
    def each(cls, groups: Sequence[Texts]) -> tuple[Self, ...]:
        """Return the keys under each --by, from every row's."""
        return tuple(cls(texts.unique()) for texts in groups)

    @classmethod
    def merge(cls, parts: Sequence[Self], _: object) -> Self:
        """Return the keys that any part has."""
        return cls(pa.concat_arrays([part.texts for part in parts]).unique())


@dataclass
class Tally:
    """Counts of some rows. All of it adds up over blocks."""

    rows_read: int = 0
    missing: int = 0
    ignored: int = 0  # by their label, or for having no position to score
    unpredicted: int = 0  # left out by the first model, though another predicted them
    filled: int = 0  # by --fill-missing
    positions: int = 0
    has_other_grades: bool = False  # than 0 and 1
    weight: float = 0
    id_hashes: list[Hashes] = field(default_factory=list)
    seen: dict[LossKey, Any] = field(default_factory=dict)  # by each distinct task, for its audit
    answers: dict[int, Any] = field(default_factory=dict)  # for each of the plan's poolings
    labels: Counter[str] = field(default_factory=Counter)  # where --ignore-label may be misspelt
    presence: dict[LossKey, Presence] = field(default_factory=dict)
    weighed_classes: Counter[str] = field(default_factory=Counter)
    caveats: Counter[tuple[int, str, Note]] = field(default_factory=Counter)  # by model and loss
    dropped_keys: tuple[Keys, ...] | None = None
    unpredicted_keys: tuple[Keys, ...] | None = None  # of rows that lack only a prediction
    scored_keys: tuple[Keys, ...] | None = None  # only where rows may be dropped


def audit(plan: Plan, tally: Tally) -> Iterator[Note]:
    """Refuse or remark on what only the whole of the files shows."""
    for number, answers in tally.answers.items():
        plan.poolings[number].refuse(answers)
    for first, task in plan.distinct_tasks.items():
        losses = [plan.measures[key[1]].loss for key in plan.tasks if plan.first_use[key] == first]
        yield from task.audit(tally.seen[first], losses)
    for key, presence in tally.presence.items():
        yield from presence.audit(plan.tasks[key], bool(plan.options.where))
    if tally.missing:
        yield dropped_note(tally.missing)
        yield from _lost_groups(plan, tally)
    if tally.filled:
        rows, value = counted(tally.filled, "row"), quoted(str(plan.options.fill_missing))
        yield Remark.FILLED_MISSING(f"Put {value} where a value was missing, in {rows}.")
    ignored = counted(tally.ignored, "row")
    if plan.has_positions and tally.ignored:
        yield Remark.NO_POSITIONS(f"Dropped {ignored} with no position to score.")
    elif plan.options.ignore_label and not plan.has_positions:
        _refuse_misspelt_labels(plan, tally.labels)
        yield Remark.IGNORED_LABEL(
            f"Ignored {ignored} labelled {listed(plan.options.ignore_label)}."
        )
    if plan.options.class_weight:
        _require_known_classes(plan, plan.options.class_weight, tally)


def _refuse_misspelt_labels(plan: Plan, labels: Collection[str]) -> None:
    """Refuse an --ignore-label that never occurs, where one that is much like it does."""
    ignored = set(map(label_key, plan.options.ignore_label))
    names = {*labels, *filter(None, map(plan.main.class_of, labels))}
    met = set(map(label_key, [*names, *plan.main.classes]))
    scored = sorted(name for name in names if label_key(name) not in ignored)
    for label in plan.options.ignore_label:
        is_word = label_key(label) not in met and any(map(str.isalpha, label))
        nearest = misspelt(label, scored) if is_word else None
        if nearest:
            raise Fault.UNKNOWN_CLASS(
                f"no target is {quoted(label)}, which --ignore-label names.",
                f"Did you mean {quoted(nearest)}? Correct it, or leave it out.",
            )


def _require_known_classes(plan: Plan, weighed: Iterable[str], tally: Tally) -> None:
    known = [*plan.main.names, *tally.weighed_classes]
    keys = set(map(label_key, known))
    for label in weighed:
        if label_key(label) not in keys and not plan.main.score_column_of(label):
            raise Fault.UNKNOWN_CLASS(
                f"--class-weight names {quoted(label)}, which is not a class.",
                f"The classes are: {listed(dict.fromkeys(known))}.{suggestion(label, known)}",
            )


def unscored_groups(
    plan: Plan, tally: Tally, among: Sequence[Keys] | None
) -> Iterator[tuple[Grouping, list[str]]]:
    """Yield each --by with those of these keys that no scored row has."""
    for grouping, own, scored in zip(
        plan.groups, among or (), tally.scored_keys or (), strict=False
    ):
        lost = own.texts.filter(pc.invert(pc.is_in(own.texts, value_set=scored.texts)))
        yield grouping, sorted(grouping.shown(key) or NO_KEY for key in lost.to_pylist())


def _lost_groups(plan: Plan, tally: Tally) -> Iterator[Note]:
    for grouping, lost in unscored_groups(plan, tally, tally.dropped_keys):
        keys = list(map(quoted, lost))
        if keys:
            groups = f"{counted(len(keys), 'group')} of {grouping.title}"
            yield Remark.GROUP_DROPPED(f"Every row was dropped from {groups}: {listed(keys)}.")
