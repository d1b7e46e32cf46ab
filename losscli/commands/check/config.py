"""Checks from a TOML file. Its keys, their types and which are paths come from the keywords."""

import glob
import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from losscli.commands.check.defaults import with_defaults
from losscli.commands.check.options import CheckOptions
from losscli.core.errors import Fault, InputError, Place, listed, quoted, shortened, suggestion
from losscli.core.fixes import Fix
from losscli.core.keywords import (
    Keyword,
    build,
    option_name,
    several,
)
from losscli.core.records import record
from losscli.tasks.options import Options

OWN_FILE, PROJECT_FILE = "losscli.toml", "pyproject.toml"
_TABLES = ("defaults", "check")
_ALIASES = {"metric": "loss"}
_QUOTED = re.compile(r"""(?:\b([\w-]+) *= *)?(["'])(.*?)\2""")  # text, and any key before it
_KEYS_HINT = "The keys are the options of losscli check --help, but for those of the whole run."


@record
class CheckEntry:
    """One [[check]] with the defaults, as keywords. Paths lead from the current folder."""

    name: str
    keywords: Mapping[str, Any]
    known: Mapping[str, Keyword]  # all that it could have


def find_config() -> Path:
    for path in map(Path, (OWN_FILE, PROJECT_FILE)):
        if path.exists() or path.is_symlink():
            return path
    raise Fault.BAD_OPTION(
        f"no PREDS is given, and this folder has no {OWN_FILE} or {PROJECT_FILE}.",
        "Give the predictions and a gate, or name a file of checks with --config.",
    )


def load_config(path: Path, keywords: Mapping[str, Keyword]) -> list[CheckEntry]:
    """Refuse all that is wrong with the file itself, so that no check need run to find it."""
    prefix = "tool.losscli." if path.name == PROJECT_FILE else ""
    document, place = _parsed(path), Place(str(path))
    for key in prefix.split(".")[:-1]:
        document = document.get(key, {}) if isinstance(document, dict) else None
    layout = f"The file takes one [{prefix}defaults], and a [[{prefix}check]] for each check."
    if not isinstance(document, dict):
        raise Fault.BAD_CONFIG("tool.losscli is not a table.", layout, place)
    for key in (key for key in document if key not in _TABLES):
        problem = f"there is no table {quoted(key)}.{suggestion(key, _TABLES)}"
        is_option = _spelling(key) in map(_spelling, keywords)
        problem = f"{key} is outside any table." if is_option else problem
        raise Fault.BAD_CONFIG(problem, layout, place)
    defaults, tables = document.get("defaults", {}), document.get("check", [])
    if not isinstance(tables, list) or not all(isinstance(t, dict) for t in (defaults, *tables)):
        raise Fault.BAD_CONFIG("defaults or check has the wrong brackets.", layout, place)
    shared = _keywords(defaults, keywords, path, f"[{prefix}defaults]")
    if not tables:
        raise Fault.BAD_CONFIG(f"it has no [[{prefix}check]], so nothing to judge.", layout, place)
    checks: dict[str, dict[str, Any]] = {}
    for number, table in enumerate(tables, 1):
        name = table.pop("name", f"check {number}")
        if not (isinstance(name, str) and name.strip()):
            raise Fault.BAD_CONFIG(f"check {number} needs text for its name.", "", place)
        if name in checks:
            raise Fault.BAD_CONFIG(f"two checks are called {quoted(name)}.", "Rename one.", place)
        checks[name] = _keywords(table, keywords, path, f"check {quoted(name)}")
        if "predictions" not in shared | checks[name]:
            hint = 'Add predictions = "FILE" to it, or to the defaults.'
            raise Fault.BAD_CONFIG(f"check {quoted(name)} has no predictions.", hint, place)
    completed = with_defaults(list(checks.values()), shared)
    return [
        CheckEntry(name, given, keywords) for name, given in zip(checks, completed, strict=True)
    ]


def chosen(entries: Sequence[CheckEntry], only: Sequence[str]) -> list[CheckEntry]:
    names = [entry.name for entry in entries]
    for name in (name for name in only if name not in names):
        raise Fault.BAD_OPTION(
            f"--only names {quoted(name)}, which is not a check.{suggestion(name, names)}",
            f"The checks are: {listed(map(quoted, names), len(names))}.",
        )
    return [entry for entry in entries if not only or entry.name in only]


def mentioned_files(path: Path, keywords: Mapping[str, Keyword]) -> Iterator[str]:
    """Yield the files, folders and globs that may be the inputs of a file that was refused."""
    harmless = {"name", *(_spelling(name) for name, each in keywords.items() if not each.is_input)}

    def texts(node: Any) -> Iterator[str]:
        if isinstance(node, dict):
            node = [value for key, value in node.items() if _spelling(key) not in harmless]
        if isinstance(node, list):
            yield from (text for item in node for text in texts(item))
        elif isinstance(node, str) and node and "\0" not in node:
            yield node

    try:
        document = _parsed(path)
        if path.name == PROJECT_FILE and isinstance(tools := document.get("tool", {}), dict):
            document = tools.get("losscli")
    except InputError:
        document = []
        with suppress(OSError):
            pairs = _QUOTED.findall(path.read_text("utf-8", "replace").replace("\0", ""))
            document = [{key: text} for key, _, text in pairs]
    return (_beside(path, text, keywords["predictions"]) for text in texts(document))


def as_keys(fix: Fix, entry: CheckEntry) -> str:
    """Write a fix as the lines that give its options to this check."""
    names = {option_name(name): name for name in entry.known}
    lines = []
    for option, text in fix.options:
        name = names[option]
        form = entry.known[name].form
        value = True if text is None else form.parse(text)
        if form.repeats:
            value = [*several(entry.keywords.get(name)), value]
        lines.append(f"{_spelling(name)} = {json.dumps(value, ensure_ascii=False)}")
    return "\n".join(lines)


def _parsed(path: Path) -> Any:
    place = Place(str(path))
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise Fault.UNREADABLE(f"it cannot be read: {error.strerror}.", "", place) from error
    except UnicodeError as error:
        raise Fault.BAD_CONFIG("it is not in UTF-8, as TOML must be.", "", place) from error
    except (ValueError, RecursionError) as error:
        raise Fault.BAD_CONFIG(f"it is not valid TOML: {error}.", "", place) from error


def _spelling(key: str) -> str:
    spelling = option_name(key).removeprefix("--")
    return _ALIASES.get(spelling, spelling)


def _keywords(
    table: Mapping[str, Any], keywords: Mapping[str, Keyword], path: Path, title: str
) -> dict[str, Any]:
    """Return a table of the file as keywords, checked as those of a call are."""
    names = {_spelling(name): name for name in keywords}
    given = {}
    try:
        for key, value in _migrated(table):
            name = names.get(_spelling(key))
            if name is None:
                nearest = suggestion(_spelling(key), names.keys() | {"name"} - {key})
                raise Fault.BAD_CONFIG(f"there is no key {quoted(key)}.{nearest}", _KEYS_HINT)
            if name in given:
                raise Fault.BAD_CONFIG(f"{_spelling(name)} is given twice.", "Give it once.")
            keywords[name].check(key, value)
            if keywords[name].names_files:
                _require_paths(key, value, keywords[name])
            given[name] = _beside(path, value, keywords[name])
        build(Options, given)
        build(CheckOptions, given)
    except InputError as error:
        raise Fault.BAD_CONFIG(f"{title}: {error.problem}", error.hint, Place(str(path))) from None
    return given


def _migrated(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield a table's entries by today's keys. Release 0.2.0 also called min-rows min-group."""
    has_min_rows = "min-rows" in map(_spelling, table)
    for key, value in table.items():
        if _spelling(key) != "min-group":
            yield key, value
        elif not has_min_rows:
            yield "min-rows", value


def _require_paths(key: str, value: Any, keyword: Keyword) -> None:
    """Refuse data or a pipe where a key names a file. Only a call can pass those."""
    for item in several(value) if keyword.form.repeats else [value]:
        if not isinstance(item, str) or "\0" in item:
            raise Fault.BAD_CONFIG(
                f"{key} takes a path, not {shortened(repr(item), 60)}.", keyword.help
            )
        if item in ("", "-"):
            raise Fault.BAD_CONFIG(f"{key} cannot be {quoted(item)}.", keyword.help)


def _beside(path: Path, value: Any, keyword: Keyword) -> Any:
    """A table that does not exist is taken for a glob, which the file's folder is no part of."""
    if not keyword.names_files:
        return value
    if isinstance(value, list):
        return [_beside(path, each, keyword) for each in value]
    is_literal = keyword.form.is_path or os.path.lexists(path.parent / value)
    return str(Path(path.parent if is_literal else glob.escape(str(path.parent)), value))
