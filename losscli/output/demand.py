"""What of a result anyone will see, so that a command can spare the work for the rest."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from losscli.output.formats import IMAGE_SUFFIXES

_WITHOUT_ROWS = ("value", "csv")
_formats: ContextVar[Collection[str]] = ContextVar("formats", default=("json",))


@contextmanager
def shown_as(*formats: str) -> Iterator[None]:
    """Run a command whose result is only written in these formats. Otherwise all is wanted."""
    token = _formats.set(formats)
    try:
        yield
    finally:
        _formats.reset(token)


def wants_json() -> bool:
    """Tell whether to work out what only programs read, such as a fingerprint."""
    return "json" in _formats.get()


def wants_picture() -> bool:
    """Tell whether an image will be written, which needs a chart."""
    return any(f".{format}" in IMAGE_SUFFIXES for format in _formats.get())


def wants_rows() -> bool:
    """Tell whether the worst rows will be shown."""
    return any(format not in _WITHOUT_ROWS for format in _formats.get())
