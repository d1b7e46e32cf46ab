"""What the user can say about the input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from losscli.core.errors import Fault
from losscli.tables.options import FileOptions
from losscli.tables.selection import Names

HEADERS = ("both", "pred", "target", "none")
SCALES = ("logits", "probs", "confidence", "token-logprobs")


@dataclass(frozen=True)
class Model:
    """One set of predictions. Messages call it `name` if it is in memory."""

    name: str
    source: Any
    columns: Names | None = None  # where they are not those of --pred
    option: str = "--pred"  # the one that gives `columns`
    shares_file: bool = False  # with the model before it, so that the file is read once
    is_point: bool = False  # it has no levels, where pinball reads another model's


def files_of(models: Sequence[Model]) -> tuple[int, ...]:
    """Return the position of each model's file."""
    return tuple(count - 1 for count in accumulate(int(not model.shares_file) for model in models))


@dataclass(frozen=True)
class ReadOptions(FileOptions):
    pred: Names | None = None
    target: Names | None = None
    id: Names | None = None
    subset: bool = False
    by_order: bool = False
    classes: tuple[str, ...] | None = None
    positive: str | None = None
    from_: str | None = None
    normalize: bool = False
    text: str | None = None
    class_axis: int | None = None
    shift: bool = False
    no_shift: bool = False
    tag_separator: str | None = None
    levels: str | None = None
    repeat_ids: bool = False
    history: Any = field(default=None, repr=False, compare=False)
    series: str | None = None
    reads_tokens: bool = False  # their text, which only an explanation needs
    counts_bytes: bool = False
    point_level: float | None = 0.5  # that the losses on one column are for, if they agree
    weight: str | None = None
    class_weight: Mapping[str, float] = field(default_factory=dict)
    where: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    sort: str | None = None
    min_rows: int = 0
    show: Names | None = None
    cluster: str | None = None
    drop_missing: bool = False
    drops_absent: bool = False  # the ids that only some of the models have
    ignore_label: tuple[str, ...] = ()
    header: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.normalize and self.from_ == "logits":
            raise Fault.BAD_OPTION(
                "--normalize rescales probabilities, so it excludes --from logits."
            )
        if self.shift and self.no_shift:
            raise Fault.BAD_OPTION("--shift and --no-shift exclude each other.")
        if self.by_order and (self.id or self.subset or self.repeat_ids):
            raise Fault.BAD_OPTION(
                "--by-order pairs by position, so it excludes --id, --subset and --repeat-ids."
            )
        for label, weight in self.class_weight.items():
            if not (weight == 0 or 1e-100 <= weight <= 1e100):
                problem = f"--class-weight {label}={weight:g} is out of range."
                raise Fault.BAD_OPTION(problem, "Weights are 0, or from 1e-100 to 1e100.")
