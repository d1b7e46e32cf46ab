"""`--verbose`: why each column got its role."""

from collections.abc import Iterator, Mapping
from typing import Any

from losscli.commands.common.parts import column_list
from losscli.core.errors import listed, quoted
from losscli.core.names import is_id_name
from losscli.output.result import Result
from losscli.scoring.describe import Read


def reasons(result: Result, given: Mapping[str, Any]) -> Iterator[str]:
    """Yield a line for each role, in each check if there are several."""
    read = getattr(result, "read", None)
    if read:
        yield from dict.fromkeys(_lines(read, given))
    for check in getattr(result, "checks", ()):
        if check.result is not None:
            lines = reasons(check.result, check.keywords)
            yield from (f"{quoted(check.name)}: {line}" for line in lines)


def _lines(read: Read, given: Mapping[str, Any]) -> Iterator[str]:
    for role, sources in (("Predictions", read.predictions), ("Targets", read.targets)):
        for each in sources:
            yield f"{role}: {column_list(each.columns)} in {each.file}, because {each.why}."
    if read.id:
        why = "it holds the keys or the index, or is a first column of distinct text"
        why = "it is named like an id" if all(map(is_id_name, read.id)) else why
        yield f"Id: {listed(read.id)}, because {'--id names it' if given.get('id') else why}."
    if read.weight:
        yield f"Weights: {read.weight}, because --weight names it."
