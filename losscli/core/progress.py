"""How far a long pass has come, for whoever chooses to listen."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[int, float | None], None] | None] = ContextVar(
    "listener", default=None
)


def advance(rows: int, share: float | None) -> None:
    """Announce the rows read so far and, if it is known, the share of the whole that they are."""
    tell = listener.get()
    if tell:
        tell(rows, share)
