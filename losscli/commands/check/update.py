"""`--update-baselines`: save each check's baseline from today's predictions, or none of them."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from losscli.commands.check.baseline import load_baseline
from losscli.commands.check.config import Entry
from losscli.commands.check.suite import named_notes, refusal, unreadable
from losscli.commands.compute import ComputeResult, compute
from losscli.commands.keywords import declared, several
from losscli.core.errors import Fault, InputError, Note, Place, counted, quoted
from losscli.losses import plugins
from losscli.output.files import staged
from losscli.output.formats import as_text
from losscli.output.report import DEFAULT_PRECISION, Report, Result, Table, Text

# These change no value, so checks that share a baseline may differ in them.
_INCIDENTAL = frozenset({"by", "sort", "min_rows", "show", "strict", "scheduler"})


@dataclass(frozen=True)
class Update:
    check: str
    file: str
    loss: str
    old: float | None  # None where the file lacked this loss, or could not be read
    new: float


@dataclass(frozen=True)
class UpdateResult(Result):
    """Has `baselines` and `notes`, as the JSON does."""

    command = "check"

    baselines: tuple[Update, ...]

    def _report(self) -> Report:
        cells = [(each.check, each.file, each.loss, each.old, each.new) for each in self.baselines]
        table = Table(None, ("check", "baseline", "loss", "old", "new"), cells)
        files = counted(len({each.file for each in self.baselines}), "baseline")
        return Report(self, [Text(f"Wrote {files}.", "strong"), table], table)


def writers(entries: Sequence[Entry]) -> list[Entry]:
    """Return one check for each baseline. Checks that share one must score the same rows alike."""
    found: dict[Path, Entry] = {}
    for entry in (entry for entry in entries if "baseline" in entry.keywords):
        first = found.setdefault(_file_of(entry), entry)
        before, now = _scoring(first), _scoring(entry)
        if keys := sorted(k for k in {*before, *now} - _INCIDENTAL if before.get(k) != now.get(k)):
            raise Fault.BAD_CONFIG(
                f"the checks {quoted(first.name)} and {quoted(entry.name)} share this baseline, "
                f"but differ in {', '.join(keys)}.",
                "Give each its own, or choose the one that writes it with --only.",
                Place(entry.keywords["baseline"]),
            )
    if not found:
        raise Fault.BAD_CONFIG("no check has a baseline to write.", 'Add baseline = "FILE" to one.')
    return list(found.values())


def update_baselines(writing: Sequence[Entry], every: Sequence[Entry]) -> UpdateResult:
    """A baseline gets the losses of `every` check that uses it, so that none of them breaks."""
    updates: list[Update] = []
    notes: list[Note] = []
    errors = []
    for entry in writing:
        users = [e for e in every if "baseline" in e.keywords and _file_of(e) == _file_of(entry)]
        try:
            old = _old_values(entry)
            specs = [spec for user in users for spec in several(user.keywords.get("loss")) or old]
            result = compute(**_scoring(entry), loss=specs, worst=0)
            updates += _save(entry, result, old)
            notes += named_notes(entry.name, result)
        except (InputError, OSError) as error:
            errors.append(unreadable(entry.name, error))
    if errors:
        raise refusal(errors)
    return UpdateResult(tuple(updates), notes=tuple(notes))


def _file_of(entry: Entry) -> Path:
    return Path(os.path.realpath(entry.keywords["baseline"]))


def _scoring(entry: Entry) -> dict[str, Any]:
    """Return the keywords that `compute` has too, but for the losses and the rows to show."""
    known = declared(compute).keys() - {"loss", "worst", "per_sample"}
    return {name: value for name, value in entry.keywords.items() if name in known}


def _old_values(entry: Entry) -> dict[str, float]:
    """A baseline that is absent or damaged is simply replaced, unless it must name the losses."""
    plugins.load_files(several(entry.keywords.get("plugin")))
    file = entry.keywords["baseline"]
    try:
        saved = load_baseline(file, ())
    except InputError:
        if entry.keywords.get("loss") or not Path(file).exists():
            return {}
        raise
    return {measure.spec: x for measure, x in zip(saved.measures, saved.values, strict=True)}


def _save(entry: Entry, result: ComputeResult, old: dict[str, float]) -> Iterator[Update]:
    file = entry.keywords["baseline"]
    for loss in (loss for loss in result.losses if not math.isfinite(loss.value)):
        problem = f"{loss.label} is infinite, so any model would pass against it."
        raise Fault.BAD_BASELINE(problem, "Save a baseline with a finite loss.", Place(file))
    with staged(file) as draft:
        draft.write(as_text(result._report(), "json", DEFAULT_PRECISION).encode())
    return (Update(entry.name, file, x.label, old.get(x.spec), x.value) for x in result.losses)
