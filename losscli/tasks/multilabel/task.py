"""A column for each of several labels, and the checks on its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import compress

from losscli.core import kinds
from losscli.core.errors import Fault, Place
from losscli.core.inputs import Inputs, Integers
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.losses.base import Loss
from losscli.losses.measure import Measure
from losscli.roles.evidence import MANY_ROWS
from losscli.tables.block import Block, Field
from losscli.tasks.base import PlainRows
from losscli.tasks.classes.scores import Scores, Seen
from losscli.tasks.classes.tags import TagScores


@dataclass
class _Seen(Seen):
    """Beside what any scores show, how each label's column compares with its target."""

    differences: Integers | None = None  # the rows where it is not its target
    positives: Integers | None = None


@record
class SeveralLabels(Scores):
    """A column for each label, against a column of 0 and 1 for each."""

    _: KW_ONLY
    targets: Field
    is_stated: bool  # by --from tags

    @property
    def read_as(self) -> str:
        return f"{self.scale.name} of several labels"

    @property
    def targets_as(self) -> str:
        return "labels" if self.targets.numeric else "tags"

    def options_used(self, measure: Measure) -> set[str]:
        used = super().options_used(measure) - {"positive"}
        return used | {"from_"} if self.is_stated else used

    def read(self, block: Block) -> PlainRows:
        rows = super().read(block)
        scores, targets = rows.inputs.predictions, rows.inputs.targets
        seen = _Seen(
            **vars(rows.seen),
            differences=(scores != targets).sum(axis=0),
            positives=(targets > 0).sum(axis=0),
        )
        return replace(rows, inputs=replace(rows.inputs, is_multilabel=True), seen=seen)

    def audit(self, seen: Seen, losses: Sequence[Loss]) -> Iterator[Note]:
        assert isinstance(seen, _Seen)
        self._refuse_copied_feature(seen)
        takes_decisions = all(loss.kind == kinds.LABELS for loss in losses)
        for note in super().audit(seen, losses):
            if not (takes_decisions and note.code == Remark.HARD_PREDICTIONS.value):
                yield note

    def _refuse_copied_feature(self, seen: _Seen) -> None:
        """Refuse a column that both files hold alike, unless a name shows it to be a model's."""
        columns = self.predictions.columns
        if self.roles.prediction.is_named or len(columns) != len(self.names):
            return
        assert seen.differences is not None
        assert seen.positives is not None
        is_copy = (seen.differences == 0) & (seen.positives >= MANY_ROWS)
        for column in compress(columns, is_copy & seen.differences.any()):
            raise Fault.UNCLEAR_COLUMN(
                f"column {column.title} holds the same values in both files, as a feature would.",
                "Name the labels' columns with --pred COLUMNS, even if that is one of them.",
                Place(column.file),
            )

    def prediction_of(self, inputs: Inputs, row: int) -> None:
        return None


@record
class SeveralTags(SeveralLabels, TagScores):
    """A column for each label, against the list of those that a row has."""
