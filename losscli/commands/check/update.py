"""`--update-baselines`: save each check's baseline from today's predictions, or none of them."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from losscli.commands.check.baseline import load_baseline
from losscli.commands.check.config import CheckEntry
from losscli.commands.check.suite import named_notes, refusal, unreadable
from losscli.commands.check.unpredicted import without_leaving_out
from losscli.commands.common.verbs import declared
from losscli.commands.compute.command import compute
from losscli.commands.compute.result import ComputeResult
from losscli.core.errors import Fault, InputError, Place, counted, quoted
from losscli.core.keywords import several
from losscli.core.notes import Note
from losscli.core.records import record
from losscli.losses import plugins
from losscli.losses.measure import Measure
from losscli.output.demand import shown_as
from losscli.output.files import require_safe_outputs, staged
from losscli.output.formats import as_text
from losscli.output.report import DEFAULT_PRECISION, Report, Table, Text
from losscli.output.result import SCHEMA, Result
from losscli.tables.options import check_document_size

# These change no value, so checks that share a baseline may differ in them.
_INCIDENTAL = frozenset({"by", "sort", "min_rows", "show", "strict", "scheduler"})
_OF_COMPUTE = declared(compute).keys() - {"loss", "plugin", "worst", "per_sample"}
NOT_WRITTEN = "No baseline was written."


@record
class Update:
    check: str | None  # None for a single check, which has no name
    file: str
    loss: str
    old: float | None  # None where the file lacked this loss, or could not be read
    new: float


@record
class UpdateResult(Result):
    """Has `baselines` and `notes`, as the JSON does."""

    command = "check"

    baselines: tuple[Update, ...]

    def _report(self) -> Report:
        cells = [(each.check, each.file, each.loss, each.old, each.new) for each in self.baselines]
        table = Table(None, ("check", "baseline", "loss", "old", "new"), cells)
        files = counted(len({each.file for each in self.baselines}), "baseline")
        shown = (
            table
            if self.baselines[0].check
            else Table(None, table.columns[1:], [row[1:] for row in cells])
        )
        return Report(self, [Text(f"Wrote {files}.", "strong"), shown], table)


def writers(entries: Sequence[CheckEntry]) -> list[CheckEntry]:
    """Return one check for each baseline. Checks that share one must score the same rows alike."""
    found: dict[Path, CheckEntry] = {}
    for entry in (entry for entry in entries if "baseline" in entry.keywords):
        first = found.setdefault(_file_of(entry), entry)
        keys = _differences(first, entry)
        if keys:
            raise Fault.BAD_CONFIG(
                f"the checks {quoted(first.name)} and {quoted(entry.name)} share this baseline, "
                f"but differ in {', '.join(keys)}.",
                "Give each its own, or choose the one that writes it with --only.",
                Place(entry.keywords["baseline"]),
            )
    if not found:
        raise Fault.BAD_CONFIG("no check has a baseline to write.", 'Add baseline = "FILE" to one.')
    return list(found.values())


def update_one(keywords: Mapping[str, Any], inputs: Sequence[Any]) -> UpdateResult:
    """Save the baseline of a single check, which reads these `inputs`."""
    file = keywords.get("baseline")
    if file is None or file == "-" or isinstance(file, Mapping):
        raise Fault.BAD_OPTION(
            "--update-baselines needs a file to write.", "Name it with --baseline FILE."
        )
    entry = CheckEntry("", {**keywords, "baseline": os.fspath(file)}, {})
    updates, result = _update(entry, [entry], inputs)
    return UpdateResult(tuple(updates), notes=result.notes)


def update_baselines(
    writing: Sequence[CheckEntry], every: Sequence[CheckEntry], inputs: Sequence[Any]
) -> UpdateResult:
    """Save the baselines of some checks. Each gets the losses of `every` check that uses it."""
    users = defaultdict(list)
    for entry in (entry for entry in every if "baseline" in entry.keywords):
        users[_file_of(entry)].append(entry)
    # A baseline can clash with a plain file only by being it, so it need not be held to them all.
    names = dict.fromkeys(os.fspath(source) for source in inputs if source is not None)
    plain = {Path(os.path.realpath(name)): name for name in names if Path(name).is_file()}
    others = [name for name in names if not Path(name).is_file()]
    updates: list[Update] = []
    notes: list[Note] = []
    errors = []
    for entry in writing:
        file = _file_of(entry)
        try:
            own, result = _update(entry, users[file], [plain.get(file), *others])
        except (InputError, OSError) as error:
            errors.append(unreadable(entry, error))
        else:
            updates += own
            notes += named_notes(entry.name, result)
    if errors:
        raise refusal(errors, NOT_WRITTEN)
    return UpdateResult(tuple(updates), notes=tuple(notes))


def _update(
    entry: CheckEntry, users: Sequence[CheckEntry], inputs: Sequence[Any]
) -> tuple[list[Update], ComputeResult]:
    """Stage one check's baseline, for all its `users`."""
    file = entry.keywords["baseline"]
    require_safe_outputs([file], inputs, is_rerun=True)
    _require_replaceable(file)
    with plugins.confined(list(dict.fromkeys(x for user in users for x in _plugins(user)))):
        measures = _measures(file, users)
        with without_leaving_out(), shown_as("json"):
            result = compute(**_scoring(entry), loss=[m.spec for m in measures], worst=0)
        old = [_old_value(file, each) for each in Measure.each_of([x.spec for x in result.losses])]
    alike = [user for user in users if user is entry or not _differences(entry, user)]
    _require_expected_rows(alike, result)
    _save(file, result)
    updates = [
        Update(entry.name or None, file, loss.label, value, loss.value)
        for loss, value in zip(result.losses, old, strict=True)
    ]
    return updates, result


def _file_of(entry: CheckEntry) -> Path:
    return Path(os.path.realpath(entry.keywords["baseline"]))


def _plugins(entry: CheckEntry) -> tuple[str, ...]:
    return several(entry.keywords.get("plugin"))


def _scoring(entry: CheckEntry) -> dict[str, Any]:
    """Return the keywords that `compute` has too, but for the losses and the rows to show."""
    return {name: value for name, value in entry.keywords.items() if name in _OF_COMPUTE}


def _differences(first: CheckEntry, second: CheckEntry) -> list[str]:
    a, b = _scoring(first), _scoring(second)
    return sorted(key for key in {*a, *b} - _INCIDENTAL if a.get(key) != b.get(key))


def _require_replaceable(file: str) -> None:
    """A slip in the path must not cost the user a file, nor a newer losscli its baseline."""
    path, problem = Path(file), "it is not a baseline that losscli saved"
    if path.exists() and not path.is_file():
        raise Fault.UNWRITABLE("a baseline must be a plain file.", "Name another.", Place(file))
    if not (path.exists() and path.stat().st_size):
        return
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        check_document_size(path.stat().st_size, file)
        document = json.loads(path.read_bytes())
        if document["command"] == "compute" and type(schema := document["schema"]) is int:
            if schema <= SCHEMA:
                return
            problem = f"it has schema {schema}, newer than this losscli's {SCHEMA}"
    hint = "Name another file or, to replace this one, delete it first."
    raise Fault.BAD_BASELINE(f"{problem}, so it is not replaced.", hint, Place(file))


def _measures(file: str, users: Sequence[CheckEntry]) -> list[Measure]:
    """Return each loss once, however it is spelt. A check that names none keeps the baseline's."""
    specs = [spec for user in users for spec in several(user.keywords.get("loss"))]
    is_saved = Path(file).is_file() and Path(file).stat().st_size
    if is_saved and not all(user.keywords.get("loss") for user in users):
        specs += [measure.spec for measure in load_baseline(file, ()).measures]
    distinct: dict[tuple[str, float | None], Measure] = {}
    for measure in Measure.each_of(specs):
        distinct.setdefault((measure.loss.spec, measure.stated_level), measure)
    return list(distinct.values())


def _old_value(file: str, measure: Measure) -> float | None:
    with suppress(InputError):
        return load_baseline(file, [measure]).values[0]
    return None


def _require_expected_rows(entries: Sequence[CheckEntry], result: ComputeResult) -> None:
    for entry in entries:
        expected = entry.keywords.get("expect_rows", result.rows)
        if expected != result.rows:
            check = quoted(entry.name) if entry.name else "the check"
            raise Fault.BAD_BASELINE(
                f"it would be of {counted(result.rows, 'row')}, but {check} expects {expected:,}.",
                "Restore the rows or, if they are as they should be, change expect-rows.",
                Place(entry.keywords["baseline"]),
            )


def _save(file: str, result: ComputeResult) -> None:
    """Stage a result without its groups or its notes, which may quote the data."""
    for loss in (loss for loss in result.losses if not math.isfinite(loss.value)):
        problem = f"{loss.label} is infinite, so any model would pass against it."
        raise Fault.BAD_BASELINE(problem, "Save a baseline with a finite loss.", Place(file))
    losses = tuple(replace(loss, groups=()) for loss in result.losses)
    text = as_text(replace(result, losses=losses, notes=())._report(), "json", DEFAULT_PRECISION)
    try:
        # Closing the draft now shows a full disk before any baseline is replaced.
        with staged(file) as draft, draft:
            draft.write(text.encode())
    except OSError as error:
        problem = f"it cannot be written: {error.strerror or error}."
        raise Fault.UNWRITABLE(problem, "", Place(file)) from error
