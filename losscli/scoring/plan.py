"""Everything that is decided before the first block is read, from the files' first rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from losscli.core.errors import listed
from losscli.core.fixes import Fix
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses.measure import Measure
from losscli.rows.groupings import Grouping
from losscli.rows.matching import Matching
from losscli.scoring.request import Model, files_of
from losscli.scoring.uncertainty.relations import Relation
from losscli.tables.block import Field
from losscli.tables.head import Column, Head
from losscli.tables.selection import choosing
from losscli.tasks.base import Task
from losscli.tasks.options import Options

if TYPE_CHECKING:
    from losscli.scoring.history import History
    from losscli.scoring.pooling import Pooling

LossKey: TypeAlias = tuple[int, int]  # the positions of a model and of a measure


@record
class Plan:
    """How rows pair, and how each model is read for each measure."""

    matching: Matching
    options: Options
    models: Sequence[Model]
    measures: Sequence[Measure]  # with what the columns settled, as an interval's level
    tasks: Mapping[LossKey, Task]  # where a model's are equal, they are one object
    weight: Column | None
    groups: tuple[Grouping, ...]
    relations: tuple[Relation, ...]  # that may tie rows together, if the run has intervals
    shown: tuple[Column, ...]
    notes: tuple[Note, ...]
    history: "History | None" = None
    per: Grouping | None = None  # whose groups of rows are the samples
    poolings: tuple["Pooling", ...] = ()  # where a column may name several models

    @property
    def heads(self) -> tuple[Head, ...]:
        """The models' files, then the targets' if they have one of their own."""
        return self.matching.heads

    @property
    def target_head(self) -> Head:
        """The file that holds the targets."""
        return self.heads[self.matching.target_file]

    def head_of(self, model: int) -> Head:
        """Return the file that holds a model."""
        return self.heads[files_of(self.models)[model]]

    @cached_property
    def first_use(self) -> Mapping[LossKey, LossKey]:
        """For each key, the first that has the same task. A block is read once for all of them."""
        firsts: dict[int, LossKey] = {}
        return {key: firsts.setdefault(id(task), key) for key, task in self.tasks.items()}

    @cached_property
    def distinct_tasks(self) -> Mapping[LossKey, Task]:
        """Each task once, by its first key."""
        return {key: self.tasks[key] for key in self.first_use.values()}

    @cached_property
    def main_key(self) -> LossKey:
        """The task whose targets are shown: the first model's, and with classes if any has."""

        def preference(key: LossKey) -> tuple[bool, bool]:
            return bool(self.tasks[key].classes), self.measures[key[1]].loss.kind.has_classes

        return max((key for key in self.tasks if key[0] == 0), key=preference)

    @property
    def main(self) -> Task:
        """The task at `main_key`."""
        return self.tasks[self.main_key]

    @property
    def has_positions(self) -> bool:
        """Whether a row holds several positions, such as tokens or pixels."""
        return self.main.has_positions

    @property
    def label(self) -> Field | None:
        """The target as text, where it is one column and something needs it so."""
        targets = self.main.targets
        if targets is None or self.has_positions or len(targets.names) > 1:
            return None
        is_needed = not targets.numeric or self.options.ignore_label or self.options.class_weight
        return Field.text(targets.columns[0]) if is_needed else None

    @cached_property
    def index(self) -> Column | None:
        """The row labels that pandas saved in the first file, unless an id names the rows."""
        saved = (x for x in self.heads[0].columns if x.is_index or x.is_named_index)
        return None if self.matching.shown_id else next(saved, None)

    @property
    def groupings(self) -> list[Grouping]:
        """Those of --by, and the keys that may tie rows together."""
        return [*self.groups, *(relation.key for relation in self.relations)]

    @property
    def fields(self) -> list[list[Field]]:
        """All that is to be read from each file."""
        wanted = [each for task in self.distinct_tasks.values() for each in task.fields]
        wanted += [*self.matching.fields, *map(Field.text, self.shown), *filter(None, [self.label])]
        wanted += [part.field for grouping in self.groupings for part in grouping.parts]
        wanted += [part.field for part in self.per.parts] if self.per else []
        wanted += [Field.text(self.index)] if self.index else []
        wanted += self.history.fields if self.history else []
        wanted += [each for pooling in self.poolings for each in pooling.fields]
        wanted += [Field.numbers(self.weight)] if self.weight else []
        files = {column: file for file, head in enumerate(self.heads) for column in head.columns}
        by_file: list[list[Field]] = [[] for _ in self.heads]
        for each in dict.fromkeys(wanted):
            by_file[files[each.columns[0]]].append(each)
        return by_file

    def source_of(self, model: int) -> str:
        """Name a model by its file or, where it shares that, by its columns."""
        return source_of(self.tasks[model, 0], self.models, model)

    def for_every_model(self, note: Note) -> Note:
        """Complete a fix that names one model's columns, as --pred speaks of the others too."""
        if "--pred" not in note.fix or len(self.models) == 1:
            return note
        named = [
            choosing(self.models[model].option, task.predictions.columns)
            for (model, _), task in self.distinct_tasks.items()
        ]
        return replace(note, fix=Fix.agreed([note.fix, *named]))


def source_of(task: Task, models: Sequence[Model], model: int) -> str:
    """Name a model by its task's file or, where it shares that, by its columns."""
    files = files_of(models)
    if files.count(files[model]) == 1:
        return task.file
    return listed((column.title for column in task.predictions.columns), 3)
