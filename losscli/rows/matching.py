"""How the rows of a run's files pair, and what is checked as they do."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import pyarrow as pa

from losscli.rows.ids import CrossCheck, Ids, types_to_take
from losscli.rows.options import RowOptions
from losscli.tables.block import Field
from losscli.tables.filtered import Sieve
from losscli.tables.head import Column, Head


@dataclass(frozen=True)
class Matching:
    """`heads` has the models' files, then the targets' if they have one of their own."""

    heads: tuple[Head, ...]
    target_file: int
    options: RowOptions
    join: Ids | None  # None where rows pair by position
    unique: Ids | None  # the ids whose repeats are looked for
    shown_id: tuple[Column, ...]
    cross_checks: tuple[CrossCheck, ...]
    repeated_targets: tuple[tuple[Field, Field], ...]  # in two models' files, which must agree
    totals: tuple[Column | None, ...]  # of each file, the column in which a row would say Total
    sieves: tuple[Sieve, ...]  # one for each file, if there is any --where
    group_keys: tuple[Column, ...]  # that, like ids, must not be a workbook's unusable cell

    @cached_property
    def types(self) -> Mapping[Column, pa.DataType]:
        """What to parse a column as, so that it is spelt as the one that it is compared with."""
        ids = zip(*self.join.columns, strict=True) if self.join else ()
        return types_to_take([*ids, *((check.first, check.second) for check in self.cross_checks)])

    @property
    def id_columns(self) -> list[Column]:
        """The columns that rows pair on, in every file."""
        return list(chain(*self.join.columns)) if self.join else []

    @property
    def fields(self) -> list[Field]:
        """All that must be read to pair the rows, and to check that they belong together."""
        texts = [*self.shown_id, *filter(None, self.totals), *self.id_columns]
        texts += [column for check in self.cross_checks for column in (check.first, check.second)]
        return [*map(Field.text, texts), *chain(*self.repeated_targets)]
