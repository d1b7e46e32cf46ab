"""Everything that is decided before the first block is read, from the files' first rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import pyarrow as pa

from losscli.core.errors import listed
from losscli.core.fixes import Fix
from losscli.core.inputs import Kind
from losscli.core.notes import Note
from losscli.rows.groupings import Grouping
from losscli.rows.ids import CrossCheck, Ids, types_to_take
from losscli.scoring.history import History
from losscli.tables.block import Field
from losscli.tables.filtered import Sieve
from losscli.tables.head import Column, Head
from losscli.tables.selection import choosing
from losscli.tasks.base import Reading, Scores
from losscli.tasks.options import Options
from losscli.tasks.positions import Positional
from losscli.tasks.quantiles.task import Quantiles

ReadingKey: TypeAlias = tuple[int, Kind]  # a model, and what a loss takes its predictions to be


@dataclass(frozen=True)
class Plan:
    """`heads` has the models' files, then the targets' if they have one of their own."""

    heads: tuple[Head, ...]
    model_files: tuple[int, ...]
    target_file: int
    options: Options
    readings: Mapping[ReadingKey, Reading]
    join: Ids | None  # None where rows pair by position
    cross_checks: tuple[CrossCheck, ...]
    repeated_targets: tuple[tuple[Field, Field], ...]  # in two models' files, which must agree
    totals: tuple[Column | None, ...]
    shown_id: tuple[Column, ...]
    has_unique_id: bool  # in a file that stands alone
    weight: Column | None
    groups: tuple[Grouping, ...]
    cluster: Grouping | None
    shown: tuple[Column, ...]
    notes: tuple[Note, ...]
    options_of_models: tuple[str, ...]
    sieves: tuple[Sieve, ...] = ()  # one for each file, if there is any --where
    history: History | None = None

    @cached_property
    def main_key(self) -> ReadingKey:
        """The reading whose targets are shown: the first model's, and with classes if any has."""
        keys = [key for key in self.readings if key[0] == 0]
        return max(
            keys,
            key=lambda key: (
                isinstance(self.readings[key], Scores),
                key[1] not in (Kind.VALUES, Kind.QUANTILES),
            ),
        )

    def source_of(self, model: int) -> str:
        """Name a model by its file or, where it shares that, by its columns."""
        file = self.model_files[model]
        if self.model_files.count(file) == 1:
            return self.heads[file].file
        reading = next(each for key, each in self.readings.items() if key[0] == model)
        return listed((column.option for column in reading.predictions.columns), 3)

    def for_every_model(self, note: Note) -> Note:
        """Complete a fix that names one model's columns, as --pred speaks of the others too."""
        if "--pred" not in note.fix or len(self.model_files) == 1:
            return note
        named = [
            choosing(self.options_of_models[model], reading.predictions.columns)
            for (model, _), reading in self.readings.items()
        ]
        return replace(note, fix=Fix.agreed([note.fix, *named]))

    @property
    def groupings(self) -> list[Grouping]:
        return [*self.groups, *filter(None, [self.cluster])]

    @property
    def main(self) -> Reading:
        return self.readings[self.main_key]

    @cached_property
    def has_positions(self) -> bool:
        return isinstance(self.main, Positional)

    @cached_property
    def shows_labels(self) -> bool:
        """Whether a row's target is shown as a class, and not as numbers."""
        main = self.main
        is_distribution = isinstance(main, Scores) and not main.independent
        return main.targets is not None and (is_distribution or not main.targets.numeric)

    @property
    def label(self) -> Field | None:
        """The target as text, where it is one column and something needs it so."""
        targets = self.main.targets
        if targets is None or self.has_positions or len(targets.names) > 1:
            return None
        is_needed = not targets.numeric or self.options.ignore_label or self.options.class_weight
        return Field.text(targets.columns[0]) if is_needed else None

    @cached_property
    def types(self) -> Mapping[Column, pa.DataType]:
        """What to parse a column as, so that it is spelt as the one that it is compared with."""
        ids = zip(*self.join.columns, strict=True) if self.join else ()
        return types_to_take([*ids, *((check.first, check.second) for check in self.cross_checks)])

    @property
    def unique(self) -> Ids | None:
        """The ids whose repeats are looked for."""
        has_levels = isinstance(self.main, Quantiles) and self.main.by_row
        if self.options.repeat_ids or (has_levels and not self.join):
            return None
        return Ids((self.shown_id,)) if self.has_unique_id else self.join

    def fields(self, file: int) -> list[Field]:
        """Return all that is to be read from one file."""
        texts = [*self.shown_id, *self.shown, *filter(None, self.totals)]
        texts += [column for own in (self.join.columns if self.join else ()) for column in own]
        texts += [column for check in self.cross_checks for column in (check.first, check.second)]
        wanted = [field for reading in self.readings.values() for field in reading.fields]
        wanted += [*map(Field.text, texts), *filter(None, [self.label])]
        wanted += [part.field for grouping in self.groupings for part in grouping.parts]
        wanted += self.history.fields if self.history else []
        wanted += [Field.numbers(self.weight)] if self.weight else []
        wanted += [field for pair in self.repeated_targets for field in pair]
        own = set(self.heads[file].columns)
        return [field for field in dict.fromkeys(wanted) if field.columns[0] in own]
