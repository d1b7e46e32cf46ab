"""Outputs that appear whole or not at all, and never in place of an input."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any

from losscli.core.errors import Fault, InputError, Place
from losscli.core.system import is_closed_pipe
from losscli.tables.folders import find_shards, matches

_STDOUT, _STDERR = 1, 2

_held: ContextVar[ExitStack] = ContextVar("held")
_promised: ContextVar[tuple[str, ...]] = ContextVar("promised", default=())


@contextmanager
def promising(outputs: Iterable[str]) -> Iterator[None]:
    """Count these among the outputs within, where a command may learn of more inputs."""
    token = _promised.set(tuple(outputs))
    try:
        yield
    finally:
        _promised.reset(token)


def require_safe_outputs(
    outputs: Iterable[str], inputs: Iterable[Any], is_rerun: bool = False
) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written.

    Where the inputs are read again on every run, a new file must not match a glob of them either.
    """
    paths = [Path(output) for output in (*_promised.get(), *outputs) if output != "-"]
    if not paths:
        return
    names = [os.fspath(source) for source in inputs if isinstance(source, str | os.PathLike)]
    names = [name for name in names if "\0" not in name]  # which the command refuses in its turn
    files = {name: _shards(name) for name in names}
    read = {_identity(file) for name in names for file in files[name] or [name]} - {None}
    folders = {
        folder.resolve()
        for name in names
        if Path(name).is_dir()
        for folder in {Path(name), *(Path(file).parent for file in files[name])}
    }
    for position, path in enumerate(paths):
        place = Place(str(path))
        if "\0" in str(path):
            raise Fault.UNWRITABLE("a file's name cannot hold a NUL character.", "", place)
        try:
            with suppress(FileNotFoundError, NotADirectoryError):
                path.stat()
        except OSError as error:  # such as a link to itself
            raise _unwritable(str(path), error) from error
        is_awaited = not path.exists() and os.path.realpath(path) in map(os.path.realpath, names)
        if is_awaited or (path.is_file() and _identity(str(path)) in read):
            raise Fault.UNWRITABLE(
                "it is an input, so it cannot be an output too.", "Choose another name.", place
            )
        is_repeated = path.resolve() in [earlier.resolve() for earlier in paths[:position]]
        if is_repeated and _descriptor(str(path)) is None:
            raise Fault.UNWRITABLE("it is named as an output twice.", "Choose another name.", place)
        is_matched = is_rerun and any(_would_match(path, name) for name in names)
        if (is_matched or path.parent.resolve() in folders) and not path.name.startswith(
            ("_", ".")
        ):
            raise Fault.UNWRITABLE(
                "it would become a shard of the input.", "Choose another folder.", place
            )
        if path.is_dir() or not path.parent.is_dir():
            problem = "it is a folder." if path.is_dir() else "its folder does not exist."
            raise Fault.UNWRITABLE(problem, "", place)


def _would_match(path: Path, pattern: str) -> bool:
    last = Path(pattern).name
    folders = pattern if last == "**" else str(Path(pattern).parent)
    if os.path.lexists(pattern) or not fnmatchcase(path.name, last):
        return False
    return os.path.realpath(path.parent) in map(os.path.realpath, matches(folders))


def _shards(name: str) -> list[str]:
    with suppress(InputError):  # whoever opens it says so, and other checks may still run
        return [shard.name for shard in find_shards(name) or ()]
    return []


def _identity(path: str) -> tuple[int, int] | None:
    """Identify a file through links, and standard input through its redirection."""
    try:
        status = os.fstat(0) if path == "-" else Path(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """Hold back every file that is staged within, until this block and any around it succeed."""
    outer = _held.get(None)
    with ExitStack() as files:
        token = _held.set(files)
        try:
            yield
        finally:
            _held.reset(token)
        if outer is not None:
            outer.enter_context(files.pop_all())


@contextmanager
def staged(name: str) -> Iterator[IO[bytes]]:
    """Yield a file whose contents reach `name`, or stdout for `-`, only if the block succeeds."""
    with ExitStack() as own:
        yield _held.get(own).enter_context(_staging(name))


@contextmanager
def _staging(name: str) -> Iterator[IO[bytes]]:
    try:
        if _is_replaceable(name):
            yield from _replacing(Path(name).resolve())
            return
        # What is added to a pipe or a log cannot be taken back, so it waits until all is well.
        with tempfile.TemporaryFile() as spool:
            yield spool
            spool.seek(0)
            with _appending(name) as target:
                shutil.copyfileobj(spool, target)
    except OSError as error:
        raise _unwritable(name, error) from error


def _is_replaceable(name: str) -> bool:
    """Tell whether an output is a file of its own, and not a stream that others write to."""
    if name == "-" or _descriptor(name) is not None or _is_step_summary(name):
        return False
    return Path(name).is_file() or not Path(name).exists()


def _descriptor(name: str) -> int | None:
    """Return the open descriptor that a path leads to, as /dev/stdout and /dev/fd/3 do."""
    path = Path(name)
    if not path.exists():
        return None
    if path.parent.resolve() == Path("/dev/fd").resolve() and path.name.isdigit():
        return int(path.name)
    for descriptor in _STDOUT, _STDERR:
        with suppress(OSError):  # it is closed
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _is_step_summary(name: str) -> bool:
    """Tell whether this is the file that all the commands of a GitHub Actions step add to."""
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    return summary is not None and Path(name).resolve() == Path(summary).resolve()


@contextmanager
def _appending(name: str) -> Iterator[IO[bytes]]:
    if name == "-":
        with tolerating_closed_stdout() as stdout:
            yield stdout
        return
    descriptor = _descriptor(name)
    if descriptor is None:
        with Path(name).open("ab") as file:
            if _is_step_summary(name) and Path(name).stat().st_size:
                file.write(b"\n")  # or Markdown would go on with the paragraph or table above
            yield file
        return
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    with _tolerating_closed_pipe(), open(descriptor, "wb", closefd=False) as file:
        yield file


@contextmanager
def _tolerating_closed_pipe() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not is_closed_pipe(error):
            raise


def _unwritable(name: str, error: OSError) -> InputError:
    return Fault.UNWRITABLE(f"it cannot be written: {error.strerror or error}.", "", Place(name))


def _replacing(path: Path) -> Iterator[IO[bytes]]:
    draft = path.with_name(f".losscli-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def tolerating_closed_stdout() -> Iterator[IO[bytes]]:
    """A reader that stops early, as `head` does, is no error and changes no verdict."""
    try:
        yield sys.stdout.buffer
        sys.stdout.flush()
    except OSError as error:
        if not is_closed_pipe(error):
            raise
        # Python flushes stdout once more at exit, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
