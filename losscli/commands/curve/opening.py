"""Open a log as a table. Its records are sparse, so a key may first appear in any of them."""

from pathlib import Path
from typing import Any

from losscli.core.errors import InputError, Note
from losscli.infer.opening import open_tables
from losscli.infer.options import ReadOptions
from losscli.tables.json_document import document_table, whole_text
from losscli.tables.json_text import parse_json
from losscli.tables.stream import Stream
from losscli.tables.table import Columns, Table

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_HISTORY_KEYS = ("log_history", "history")


def open_log(path: str, options: ReadOptions) -> tuple[Table, list[Note]]:
    if options.input_format:
        is_json = options.input_format in ("json", "jsonl")
    else:
        is_json = Path(path).is_file() and bool(
            _JSON_SUFFIXES & {*Path(path.lower()).suffixes[-2:]}
        )
    if not is_json:
        [table], notes = open_tables({path: path}, options)
        return table, notes
    stream = Stream(path, options.encoding)
    document = _parsed(stream)
    if isinstance(document, dict):
        document = next((document[key] for key in _HISTORY_KEYS if key in document), document)
    if not (isinstance(document, list) and all(isinstance(row, dict) for row in document)):
        return document_table(document, stream.name, "JSON"), []
    keys = {key: None for record in document for key in record}
    columns = [(key, [record.get(key) for record in document]) for key in keys]
    return Columns(stream.name, "records", columns), []


def _parsed(stream: Stream) -> Any:
    """Parse one document or, if the first line is a whole value and more follow, one a line."""
    text = whole_text(stream)
    lines = [(n, line) for n, line in enumerate(text.split(b"\n"), 1) if line.strip()]
    if not lines:
        return []
    try:
        first = parse_json(lines[0][1], stream.name)
    except InputError:
        return parse_json(text, stream.name)
    rest = [parse_json(line, stream.name, number) for number, line in lines[1:]]
    return [first, *rest] if rest else first
