"""What goes to stderr: notes, errors, and a progress bar for work that lasts over a second."""

import io
import os
import shutil
import sys
import textwrap
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from losscli.core.errors import printable
from losscli.core.progress import listener

DELAY_SECONDS = 1.0


class _Forgiving(io.FileIO):
    def write(self, data: Any) -> int:
        with suppress(OSError):
            return super().write(data) or len(data)
        return len(data)


def make_harmless() -> None:
    """Let nothing that is written to stderr fail, whether it is closed, full or has no reader."""
    if sys.stderr is None:  # and the next file to be opened would become it
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    sys.stderr = io.TextIOWrapper(
        io.BufferedWriter(_Forgiving(2, "w", closefd=False)),
        getattr(sys.stderr, "encoding", None),
        "backslashreplace",
        line_buffering=True,
    )


def say(message: str, wraps: bool = True) -> None:
    """Print one line; on a terminal, broken between words, so that names and numbers stay whole."""
    text = printable(message)
    if wraps and sys.stderr.isatty():
        width = shutil.get_terminal_size().columns
        text = textwrap.fill(
            text, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    click.echo(text, err=True)


@contextmanager
def progress_bar() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    bar = _Bar()
    token = listener.set(bar.advance)
    bar.start()
    try:
        yield
    finally:
        listener.reset(token)
        bar.stop()


class _Bar(threading.Thread):
    """Draws from a thread of its own, so that it also appears while the work is silent."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self._stopped = threading.Event()
        self._state: tuple[int, float | None] = (0, None)

    def advance(self, rows: int, share: float | None) -> None:
        self._state = (rows, share)

    def stop(self) -> None:
        self._stopped.set()
        self.join()

    def run(self) -> None:
        if self._stopped.wait(DELAY_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
            task = progress.add_task("", total=None)
            while not self._stopped.wait(0.1):
                rows, share = self._state
                total = None if share is None else 1
                progress.update(task, description=f"{rows:,} rows", completed=share, total=total)
