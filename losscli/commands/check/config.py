"""Checks from a TOML file. Its keys, their types and which are paths come from the keywords."""

import glob
import json
import math
import os
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from pathlib import Path
from typing import Any

from losscli.commands.check.gates import LIMITS, Tolerance, named_limits
from losscli.commands.keywords import Keyword, option_name, several
from losscli.commands.shared import InputKeywords, read_options
from losscli.core.errors import Fault, InputError, Place, listed, quoted, shortened, suggestion

OWN_FILE, PROJECT_FILE = "losscli.toml", "pyproject.toml"
_TABLES = ("defaults", "check")
# Files that release 0.2.0 read may say min-group, which is migrated to min-rows as they open.
_ALIASES = {"metric": "loss", "min-group": "min-rows"}
_LABELS = ("positive", "ignore-label", "classes")  # of which true and false may be one
_READ_OPTIONS = InputKeywords.__annotations__.keys() - {"plugin"}
_QUOTED = re.compile(r"""(?:\b([\w-]+) *= *)?(["'])(.*?)\2""")  # text, and any key before it
_KEYS_HINT = "The keys are the options of losscli check --help, but for those of the whole run."


@dataclass(frozen=True)
class Entry:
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


def load_config(path: Path, keywords: Mapping[str, Keyword]) -> list[Entry]:
    """Refuse all that is wrong with the file itself, so that no check need run to find it."""
    prefix = "tool.losscli." * (path.name == PROJECT_FILE)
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
    entries: dict[str, Entry] = {}
    for number, table in enumerate(tables, 1):
        name = table.pop("name", f"check {number}")
        if not (isinstance(name, str) and name.strip()):
            raise Fault.BAD_CONFIG(f"check {number} needs text for its name.", "", place)
        if name in entries:
            raise Fault.BAD_CONFIG(f"two checks are called {quoted(name)}.", "Rename one.", place)
        given = shared | _keywords(table, keywords, path, f"check {quoted(name)}")
        if "predictions" not in given:
            hint = 'Add predictions = "FILE" to it, or to the defaults.'
            raise Fault.BAD_CONFIG(f"check {quoted(name)} has no predictions.", hint, place)
        entries[name] = Entry(name, given, keywords)
    return list(entries.values())


def chosen(entries: Sequence[Entry], only: Sequence[str]) -> list[Entry]:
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


def as_keys(options: str, entry: Entry) -> str:
    """Write options as the lines that give them to this check."""
    keywords = entry.known
    names, words, lines = {option_name(name): name for name in keywords}, shlex.split(options), []
    while words:
        option, equals, text = words.pop(0).partition("=")
        form = keywords[names[option]].form
        value = True if form.parse is bool else form.parse(text if equals else words.pop(0))
        value = [*several(entry.keywords.get(names[option])), value] if form.repeats else value
        lines.append(f"{_spelling(names[option])} = {json.dumps(value, ensure_ascii=False)}")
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
    names, given = {_spelling(name): name for name in keywords}, {}
    try:
        for key, value in table.items():
            if (name := names.get(_spelling(key))) is None:
                nearest = suggestion(_spelling(key), names.keys() | {"name"} - {key})
                raise Fault.BAD_CONFIG(f"there is no key {quoted(key)}.{nearest}", _KEYS_HINT)
            if name in given:
                raise Fault.BAD_CONFIG(f"{_spelling(name)} is given twice.", "Give it once.")
            _require_valid(key, value, keywords[name])
            given[name] = _beside(path, value, keywords[name])
        read_options({k: given[k] for k in given.keys() & _READ_OPTIONS})
    except InputError as error:
        raise Fault.BAD_CONFIG(f"{title}: {error.problem}", error.hint, Place(str(path))) from None
    return given


def _require_valid(key: str, value: Any, keyword: Keyword) -> None:
    form = keyword.form
    items = several(value.values() if isinstance(value, dict) else value)
    if not (_has_type(value, items, keyword) and form.is_valid(value)):
        paths = "a path, or a list" if form.repeats else "a path"
        wanted = "true or false" if form.parse is bool else form.description
        wanted = paths if keyword.names_files else wanted.replace("a dict", "a table")
        shown = str(value).lower() if isinstance(value, bool) else shortened(repr(value), 60)
        raise Fault.BAD_CONFIG(f"{key} takes {wanted}, not {shown}.", keyword.help)
    for item in items:
        if isinstance(item, float) and not math.isfinite(item):
            raise Fault.BAD_CONFIG(f"{key} needs a finite number, not {item}.")
        if item == "" or (item == "-" and keyword.names_files):
            raise Fault.BAD_CONFIG(f"{key} cannot be {quoted(item)}.", keyword.help)
        if isinstance(item, date | time):
            raise Fault.BAD_CONFIG(f"{key} takes no date or time.", "Put it in quotes, as text.")
    if form is LIMITS:
        named_limits(value, key)
    elif key == "tolerance":
        Tolerance.parse(value)
    elif value == [] and not form.repeats:  # of a repeatable key, that undoes the default
        raise Fault.BAD_CONFIG(f"{key} cannot be an empty list.", keyword.help)
    elif bool in map(type, items) and not (form.parse is bool or _spelling(key) in _LABELS):
        raise Fault.BAD_CONFIG(f"{key} takes neither true nor false.", keyword.help)


def _has_type(value: Any, items: Sequence[Any], keyword: Keyword) -> bool:
    """A form is lenient, for Python's sake: it takes data for a path, and a dict for a list."""
    form = keyword.form
    if keyword.names_files:
        is_shaped = isinstance(value, str) or (form.repeats and isinstance(value, list))
        return is_shaped and all(isinstance(item, str) and "\0" not in item for item in items)
    if isinstance(value, dict) and form is not LIMITS and form.has_type([]):
        return False
    exact = {bool: (bool,), int: (int,), float: (int, float)}.get(form.parse)
    return form.has_type(value) and (not exact or all(type(item) in exact for item in items))


def _beside(path: Path, value: Any, keyword: Keyword) -> Any:
    """A table that does not exist is taken for a glob, which the file's folder is no part of."""
    if not keyword.names_files:
        return value
    if isinstance(value, list):
        return [_beside(path, each, keyword) for each in value]
    is_literal = keyword.form.is_path or os.path.lexists(path.parent / value)
    return str(Path(path.parent if is_literal else glob.escape(str(path.parent)), value))
