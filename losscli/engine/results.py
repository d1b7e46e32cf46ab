"""The parts that results are made of. A result's JSON is its fields."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, ClassVar

from losscli.core.errors import Note

SCHEMA = 1


@dataclass(frozen=True)
class Result:
    command: ClassVar[str]

    notes: tuple[Note, ...] = field(kw_only=True, default=())

    def to_dict(self) -> dict[str, Any]:
        """Return the document that `--format json` prints."""
        body = _plain(self)
        return {"schema": SCHEMA, "command": self.command, **body, "notes": body.pop("notes")}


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


def optional(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
