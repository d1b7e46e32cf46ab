"""Where Windows differs: how its shell quotes, and how it reports a closed pipe."""

import errno
import re
import shlex
import sys
from collections.abc import Iterable

# Neither cmd.exe nor PowerShell gives any of these characters a meaning.
_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")


def is_windows() -> bool:
    """Tell whether this runs on Windows."""
    return sys.platform == "win32"


def command_line(words: Iterable[str]) -> str:
    """Join arguments so that they can be pasted into this system's shell."""
    if not is_windows():
        return shlex.join(words)
    return " ".join(
        word if _PLAIN_ON_WINDOWS.fullmatch(word) else shell_quoted(word) for word in words
    )


def shell_quoted(word: str) -> str:
    """Put an argument in quotes. cmd.exe would pass single ones on to the program."""
    if not is_windows():
        return "'" + word.replace("'", "'\"'\"'") + "'"
    # A backslash is an escape only before a quote.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'


def is_closed_pipe(error: OSError) -> bool:
    """Tell whether a write failed as its reader has gone, which Windows reports as EINVAL."""
    return isinstance(error, BrokenPipeError) or (is_windows() and error.errno == errno.EINVAL)
