"""What a command returns: data for programs, which can also make its report."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import field, fields, is_dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from losscli.core.errors import printable
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.output.report import DEFAULT_PRECISION, Report, optional

if TYPE_CHECKING:
    import pandas as pd

SCHEMA = 1


@record
class Result(ABC):
    """Its fields are the keys of the JSON, unless they are left out of its `repr`."""

    command: ClassVar[str]

    notes: tuple[Note, ...] = field(kw_only=True, default=())

    def to_dict(self) -> dict[str, Any]:
        """Return the document that `--format json` prints."""
        body = _plain(self)
        return {"schema": SCHEMA, "command": self.command, **body, "notes": body.pop("notes")}

    def to_frame(self) -> "pd.DataFrame":
        """Return the table that `--format csv` prints."""
        import pandas as pd

        table = self._report().main
        return pd.DataFrame(list(table.rows), columns=list(table.columns))

    @abstractmethod
    def _report(self) -> Report: ...

    def __str__(self) -> str:
        """Return the report as the command prints it to a pipe, and then the notes."""
        from click import unstyle

        from losscli.output.formats import as_text

        report = unstyle(as_text(self._report(), "table", DEFAULT_PRECISION)).rstrip("\n")
        return "\n".join([report, *(f"Note: {printable(note.message)}" for note in self.notes)])

    def _repr_html_(self) -> str:
        from losscli.output.pages import as_fragment

        return as_fragment(self._report(), DEFAULT_PRECISION)


def _plain(value: Any) -> Any:
    """Convert to what strict JSON can hold: infinities as text, and NaN as null."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else optional(value) and str(float(value))
    if value is None or isinstance(value, str | int):
        return value
    if is_dataclass(value):
        return {f.name: _plain(getattr(value, f.name)) for f in fields(value) if f.repr}
    if isinstance(value, Mapping):
        return {key: _plain(entry) for key, entry in value.items()}
    return [_plain(entry) for entry in value]
