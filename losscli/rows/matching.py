"""How the rows of a run's files pair, and what is checked as they do."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain

import pyarrow as pa

from losscli.core.records import record
from losscli.rows.cross_checks import CrossCheck
from losscli.rows.ids import Ids, types_to_take
from losscli.rows.options import RowOptions
from losscli.rows.repeats import Identity
from losscli.rows.summaries.dropping import WithoutSummaries
from losscli.rows.summaries.fields import SummaryTest
from losscli.tables.block import Field
from losscli.tables.conditions import Condition
from losscli.tables.filtered import Sieve, filtered
from losscli.tables.head import Column, Head
from losscli.tables.table import Table


@record
class Matching:
    """`heads` has the models' files, then the targets' if they have one of their own."""

    heads: tuple[Head, ...]
    target_file: int
    options: RowOptions
    join: Ids | None  # None where rows pair by position
    identity: Identity | None  # of the rows of a file that stands alone
    shown_id: tuple[Column, ...]
    cross_checks: tuple[CrossCheck, ...]
    repeated_targets: tuple[tuple[Field, Field], ...]  # in two models' files, which must agree
    summary_tests: tuple[SummaryTest | None, ...]  # one for each file
    sieves: tuple[Sieve, ...]  # one for each file, if there is any --where
    group_keys: tuple[Column, ...]  # that, like ids, must not be a workbook's unusable cell

    @property
    def conditions(self) -> list[Condition]:
        """Those of --where, in every file."""
        return [each for sieve in self.sieves for each in sieve.conditions]

    @property
    def unique(self) -> Ids | None:
        """The ids that rows pair on, unless they may repeat."""
        return None if self.options.repeat_ids else self.join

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
        texts = [*self.shown_id, *self.id_columns, *(self.identity.key if self.identity else ())]
        texts += [column for check in self.cross_checks for column in (check.first, check.second)]
        return [*map(Field.text, texts), *chain(*self.repeated_targets)]

    def without_summaries(self, tables: Sequence[Table]) -> list[WithoutSummaries]:
        """Return the files less their summary rows."""
        return list(map(WithoutSummaries, tables, self.summary_tests))

    def rows_in_use(self, tables: Sequence[Table]) -> Sequence[Table]:
        """Return the files less their summary rows, and less those that --where leaves out."""
        data = self.without_summaries(tables)
        return filtered(data, self.sieves) if self.sieves else data
