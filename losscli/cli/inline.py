"""Data that is written on the command line, in place of a file's name."""

import os
import re
from collections.abc import Sequence
from typing import Any

from losscli.core.errors import InputError
from losscli.tables.folders import matches

_BRACKETED = re.compile(r"\s*[\[{].*[\]}]\s*", re.DOTALL)


def data_or_path(text: str, name: str) -> Any:
    """Return the JSON list or object that `text` spells, unless it names a file.

    JSON comes before a glob, as `[1, 2]` would otherwise match a file that is called `1`.
    """
    if not _BRACKETED.fullmatch(text) or os.path.lexists(text):
        return text
    from losscli.tables.formats.json_values import parse_document

    try:
        return parse_document(os.fsencode(text), name)
    except InputError as error:
        if matches(text):
            return text
        error.hint = """No file has this name either. Write data as in '[1, 2]' or '["cat"]'."""
        raise


def models_or_paths(texts: Sequence[str]) -> Any:
    """Return the PREDS of `rank`. Where several are given, data is named by its position."""
    sources = [data_or_path(text, "models") for text in texts]
    if all(isinstance(source, str) for source in sources):
        return texts
    if len(sources) == 1:
        return sources[0]
    return {
        source if isinstance(source, str) else f"#{number}": source
        for number, source in enumerate(sources, 1)
    }
