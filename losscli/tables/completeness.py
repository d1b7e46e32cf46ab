"""Signs that the job which wrote a folder of shards did not finish."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from losscli.core.errors import Fault, Place
from losscli.tables.folders import Shard, folders_of, with_keyed_parents

_SUCCESS = "_SUCCESS"  # which Spark and Hadoop write last
_DRAFTS = "_temporary"  # where they keep the shards that are not finished
_NUMBERED = re.compile(r"(.*?)(\d+)[-_. ]?of[-_. ]?(\d+).*", re.DOTALL | re.IGNORECASE)
_RUN_AGAIN = "Run the job that wrote the shards again"


class _Numbered(NamedTuple):
    """A file with a name such as `part-00001-of-00003.csv`."""

    path: Path
    prefix: str
    number: int
    total: int


def require_complete(typed: str, shards: Sequence[Shard]) -> None:
    """Refuse a folder or a glob that may lack some of its rows."""
    for folder in folders_of(typed):
        if (folder / _DRAFTS).is_dir() and not (folder / _SUCCESS).exists():
            raise Fault.MALFORMED(
                f"a job that failed or is still running left this folder, and no {_SUCCESS}.",
                f"{_RUN_AGAIN} or, if every shard is there, delete this folder.",
                Place(str(folder / _DRAFTS)),
            )
    for shard in shards:
        if shard.is_empty and not _has_succeeded(Path(shard.path).parent):
            raise Fault.MALFORMED(
                f"this shard has zero bytes, and no {_SUCCESS} shows that its job finished.",
                f"{_RUN_AGAIN} or, if this one has no rows, delete it.",
                Place(shard.name),
            )
    series: defaultdict[str, list[_Numbered]] = defaultdict(list)
    for file in _numbered(Path(shard.name) for shard in shards):
        series[file.prefix].append(file)
    for files in series.values():
        _require_whole_series(files)


def _has_succeeded(folder: Path) -> bool:
    return any((each / _SUCCESS).exists() for each in with_keyed_parents(folder))


def _numbered(paths: Iterable[Path]) -> list[_Numbered]:
    found = []
    for path in paths:
        match = _NUMBERED.fullmatch(path.name)
        if match and int(match[2]) <= int(match[3]):
            found.append(_Numbered(path, match[1], int(match[2]), int(match[3])))
    return found


def _require_whole_series(files: Sequence[_Numbered]) -> None:
    """Require all the numbers in each folder, unless one job spread them over several."""
    are_all_counted = all(file.total == len(files) for file in files)
    if are_all_counted and _first_absent({file.number for file in files}, len(files)) is None:
        return
    by_folder: defaultdict[Path, list[_Numbered]] = defaultdict(list)
    for file in files:
        by_folder[file.path.parent].append(file)
    for folder, own in by_folder.items():
        _require_whole_folder(folder, own)


def _require_whole_folder(folder: Path, files: Sequence[_Numbered]) -> None:
    first = files[0]
    for file in files:
        if file.total != first.total:
            raise Fault.MALFORMED(
                f"{first.path.name} and {file.path.name} are shards of different runs.",
                "Delete those of the earlier run.",
                Place(str(folder)),
            )
    # A glob may choose some shards on purpose, so those that it passes over count as present.
    suffixes = {file.path.suffix for file in files}
    present = {
        file.number
        for file in _numbered(folder.iterdir())
        if (file.prefix, file.total) == (first.prefix, first.total) and file.path.suffix in suffixes
    }
    absent = _first_absent(present, first.total)
    if absent is not None:
        raise Fault.MALFORMED(
            f"the shards are named like {first.path.name}, but number {absent} is not there.",
            f"{_RUN_AGAIN}, or fetch those that are missing.",
            Place(str(folder)),
        )


def _first_absent(numbers: Collection[int], total: int) -> int | None:
    """Return the first number that is lacking. Shards are counted from 0 or from 1."""
    start = 1 if total in numbers else 0
    absent = next(number for number in count(start) if number not in numbers)
    return absent if absent < start + total else None
