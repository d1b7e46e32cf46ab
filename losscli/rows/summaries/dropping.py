"""Summary rows: labelled as a total or an average, and equal to that of other rows.

The label alone proves nothing, as a company may be called Total and a grade average.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from losscli.rows.summaries.fields import SummaryTest
from losscli.rows.summaries.search import Summaries, SummarySearch
from losscli.tables.block import Block, Field
from losscli.tables.head import Head
from losscli.tables.table import Table


@dataclass
class WithoutSummaries(Table):
    """A table less its summary rows, and the blank rows that set them apart."""

    inner: Table
    test: SummaryTest | None
    found: Summaries = field(default_factory=Summaries, init=False)  # by the latest pass

    @property
    def head(self) -> Head:
        return self.inner.head

    def keep(self) -> None:
        self.inner.keep()

    def blocks(self, fields: Sequence[Field]) -> Iterator[Block]:
        if self.test is None:
            yield from self.inner.blocks(fields)
            return
        # A pass that is not to check the values must not refuse them on our account.
        values = [x if x in fields else replace(x, is_lenient=x.numeric) for x in self.test.values]
        search = SummarySearch(self.test._replace(values=tuple(values)))
        self.found = search.found
        wanted = list(dict.fromkeys([*fields, *self.test.labels, *values]))
        blocks = (block for block in self.inner.blocks(wanted) if block.rows)
        block = next(blocks, None)
        while block is not None:
            following = next(blocks, None)
            ends_file = following is None or search.file_of(following) != search.file_of(block)
            yield search.data_in(block, ends_file).renamed({each: each for each in fields})
            block = following
