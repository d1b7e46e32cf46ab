"""What the user can say about the columns' roles."""

from dataclasses import replace

from losscli.core.keywords import (
    COLUMNS,
    LABEL,
    TEXT,
    Keyword,
    Section,
    comma_separated,
    keywords_of,
    one_or_more,
    option,
    several,
)
from losscli.core.records import record
from losscli.core.system import shell_quoted
from losscli.rows.options import RowOptions
from losscli.tables.selection import Names

_CLASSES = replace(one_or_more(LABEL), tidy=comma_separated)


@record
class RoleOptions(RowOptions):
    """The options that say which column is which, and what its labels mean."""

    pred: Names | None = option(
        Keyword(
            COLUMNS,
            "COLS",
            f"Prediction columns: names, globs ({shell_quoted('prob_*')}) or positions (@2-9).",
            Section.COLUMNS,
        )
    )
    target: Names | None = option(Keyword(COLUMNS, "COLS", "Target columns.", Section.COLUMNS))
    classes: tuple[str, ...] | None = option(
        Keyword(
            _CLASSES,
            "A,B,C",
            "The class of each prediction column, in order.",
            Section.COLUMNS,
            why_idle="no loss here has classes to name",
        )
    )
    tag_separator: str | None = option(
        Keyword(
            TEXT,
            "TEXT",
            "What joins the tags in a cell.",
            Section.POSITIONS,
            why_idle="no loss here takes tags",
        )
    )

    @property
    def column_names(self) -> list[str]:
        """The names that the options on roles give."""
        given = filter(None, (self.pred, self.target, self.id))
        return [name for names in given for name in comma_separated(names)]

    @property
    def selects_by_position(self) -> bool:
        """Whether any option may name a column by its position, as `@2` does."""
        values = (
            getattr(self, name) for name, each in keywords_of(self).items() if not each.is_input
        )
        items = (item for value in (*values, self.cluster) for item in several(value))
        return any(isinstance(item, str) and "@" in item for item in items)
