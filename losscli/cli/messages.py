"""Notes and errors, on stderr."""

import shutil
import sys
import textwrap

import click

from losscli.core.text import printable


def say(message: str, wraps: bool = True) -> None:
    """Print one line; on a terminal, broken between words, so that names and numbers stay whole."""
    text = printable(message)
    if wraps and sys.stderr.isatty():
        width = shutil.get_terminal_size().columns
        text = textwrap.fill(
            text, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    click.echo(text, err=True)
