"""The files that a folder or a glob stands for, and what their paths say about their rows."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from losscli.core.errors import Fault, Place
from losscli.core.system import shell_quoted

_KEYED = re.compile(r"([^=]+)=(.*)", re.DOTALL)
_NULL = "__HIVE_DEFAULT_PARTITION__"
# Of the empty files that jobs leave beside their output.
_MARKER_NAMES = {"complete", "completed", "done", "finished", "stderr", "stdout", "success"}
_MARKER_SUFFIXES = {".done", ".err", ".flag", ".log", ".ok", ".out", ".success", ".txt"}


class Shard(NamedTuple):
    name: str  # as typed, for messages
    path: str  # absolute, for workers with another working folder
    keys: Mapping[str, str]  # of the key=value folders that it lies in

    @property
    def is_empty(self) -> bool:
        """Whether it is a file of zero bytes."""
        path = Path(self.path)
        return path.is_file() and not path.stat().st_size


def find_shards(path: str) -> list[Shard] | None:
    """List the shards in name order; None if `path` is one file. One that exists is no glob."""
    if not path:
        raise Fault.UNREADABLE("a file's name is empty.", "Is a variable unset?")
    if path == "-" or (Path(path).exists() and not Path(path).is_dir()):
        return None
    parts = Path(path).parts
    if Path(path).is_dir():
        files, named = list(_files_in(Path(path), path)), len(parts)
    elif glob.escape(path) != path:
        files = [name for name in matches(path) if not Path(name).is_dir()]
        named = len(list(takewhile(lambda part: glob.escape(part) == part, parts)))
    else:
        return None
    if not files:
        raise Fault.UNREADABLE("there are no such files.", "", Place(path))
    for folder in {Path(name).absolute().parent for name in files}:
        _refuse_delta_table(folder, path)
    shards = [
        Shard(name, str(Path(name).absolute()), _keys(Path(name).parts[named:-1]))
        for name in sorted(files)
    ]
    return _without_markers(shards)


def _without_markers(shards: list[Shard]) -> list[Shard]:
    """Leave out empty files such as `DONE` or `job.log`, unless they are named like the shards."""
    empty = {shard.path for shard in shards if shard.is_empty}
    if not empty or len(empty) == len(shards):
        return shards
    suffixes = {Path(shard.path).suffix for shard in shards if shard.path not in empty}

    def is_marker(path: Path) -> bool:
        if path.suffix:
            return path.suffix.lower() in _MARKER_SUFFIXES and path.suffix not in suffixes
        if path.name.lower() in _MARKER_NAMES:
            return True
        return "" not in suffixes and not any(map(str.isdigit, path.name))

    return [shard for shard in shards if not (shard.path in empty and is_marker(Path(shard.path)))]


def are_same_files(first: str, second: str) -> bool:
    """Tell whether two paths, folders or globs stand for the same files, through links too."""

    def files_of(typed: str) -> set[tuple[int, int]]:
        shards = find_shards(typed)
        paths = [shard.path for shard in shards] if shards else [typed]
        return {(each.st_dev, each.st_ino) for each in map(os.stat, paths)}

    return first == second or ("-" not in (first, second) and files_of(first) == files_of(second))


def matches(pattern: str) -> list[str]:
    found = glob.glob(pattern, recursive=True)  # noqa: PTH207 (Path.glob takes no absolute pattern)
    return sorted(name for name in found if not _is_hidden(name, pattern))


def folders_of(path: str) -> list[Path]:
    """List the folders that a folder or a glob reaches into, even those without a shard."""
    if Path(path).is_dir():
        root, patterns = Path(path), [str(Path(glob.escape(path), "**"))]
    else:
        parts = Path(path).parts
        root = Path(*takewhile(lambda part: glob.escape(part) == part, parts))
        patterns = [str(Path(*parts[:end])) for end in range(len(root.parts) + 1, len(parts))]
        if parts[-1] == "**":
            patterns.append(path)
    within = (Path(name) for pattern in patterns for name in matches(pattern + os.sep))
    above = list(with_keyed_parents(root.resolve()))[1:]
    return list(dict.fromkeys([root, *within, *above]))


def with_keyed_parents(folder: Path) -> Iterator[Path]:
    """Yield a folder and, if it is a key=value folder, those above it up to its table's own."""
    yield folder
    while _KEYED.fullmatch(folder.name):
        folder = folder.parent
        yield folder


def _files_in(folder: Path, typed: str) -> Iterator[str]:
    """Files beside key=value folders may hold the same rows again, so those are refused too."""
    entries = sorted(entry for entry in folder.iterdir() if entry.name[0] not in "_.")
    folders = [entry for entry in entries if entry.is_dir()]
    if not folders:
        yield from map(str, entries)
    elif folders == entries and all(_KEYED.fullmatch(entry.name) for entry in entries):
        yield from (file for entry in entries for file in _files_in(entry, typed))
    else:
        _refuse_delta_table(folder, typed)
        hint = f"Name the files with a glob, as in {shell_quoted(str(folder / '*' / '*'))}."
        raise Fault.UNREADABLE(f"it holds the folder {folders[0]}.", hint, Place(typed))


def _is_hidden(name: str, pattern: str) -> bool:
    """Spot `_SUCCESS`, or a failed job's `_temporary/part-0`, unless the pattern asks for it."""
    hidden, typed = ([p for p in Path(path).parts if p[0] in "_."] for path in (name, pattern))
    return not all(any(part == t or fnmatchcase(part, t) for t in typed) for part in hidden)


def _refuse_delta_table(folder: Path, typed: str) -> None:
    if not any((each / "_delta_log").is_dir() for each in with_keyed_parents(folder)):
        return
    raise Fault.UNREADABLE(
        "this is a Delta table, whose folder also holds the files that were replaced or deleted.",
        'Export it, as with deltalake.DeltaTable(path).to_pandas().to_parquet("table.parquet").',
        Place(typed),
    )


def _keys(folders: Sequence[str]) -> dict[str, str]:
    pairs = (pair.groups() for pair in map(_KEYED.fullmatch, folders) if pair)
    return {unquote(key): "" if value == _NULL else unquote(value).strip() for key, value in pairs}


def numeric_order(shards: Sequence[Shard]) -> tuple[int, ...]:
    """Return the shards' positions in the order of their numbers; nothing if they are in it."""
    folders: dict[tuple[str, ...], int] = {}

    def key(position: int) -> tuple[int, str]:
        name, _, keys = shards[position]
        folder = folders.setdefault(tuple(keys.values()), position)
        return folder, re.sub(r"\d+", lambda number: number[0].zfill(20), name)

    order = sorted(range(len(shards)), key=key)
    return () if order == sorted(order) else tuple(order)
