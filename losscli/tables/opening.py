"""From a path or an object to a table: the extension picks the format, or else the first bytes."""

import json
import os
import re
from pathlib import Path
from typing import Any

from losscli.core.errors import Fault, Place
from losscli.tables.completeness import require_complete
from losscli.tables.folders import find_shards
from losscli.tables.formats.cutter import BLOCK_BYTES, HEAD_BYTES
from losscli.tables.formats.delimited import Delimited
from losscli.tables.options import FORMATS, MAX_LINE_BYTES, RECORDS_START, FileOptions
from losscli.tables.shards import Shards
from losscli.tables.stream import COMPRESSIONS, Stream
from losscli.tables.table import Table

_EXTENSIONS = {
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".npy": "npy",
    ".npz": "npz",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
}
_UNSUPPORTED = {".feather", ".h5", ".ods", ".pickle", ".pkl", ".pt", ".xls", ".xz", ".zip"}
_SIGNATURES = {b"PAR1": "parquet", b"\x93NUMPY": "npy", b"PK\x03\x04": "xlsx"}
_ARFF_START = re.compile(rb"(\s*+%.*+)*+\s*@relation\s", re.IGNORECASE)
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*([-\d"\[\]{]|true|false|null|NaN|$))')


def open_table(source: Any, options: FileOptions, name: str = "data") -> Table:
    """Open a file, a folder or glob of shards, or data in memory, which messages call `name`."""
    if not isinstance(source, str | os.PathLike):
        from losscli.tables.formats.memory import memory_table

        return memory_table(source, name)
    path = os.fspath(source)
    shards = find_shards(path)
    if shards is not None:
        require_complete(path, shards)
        return Shards.of(path, shards, options, open_file)
    return open_file(path, options)


def open_file(path: str, options: FileOptions, name: str | None = None) -> Table:
    stream = Stream(path, options.encoding, name)
    # Each reader is imported on use, as a small run is mostly import time.
    match options.input_format or _format_of(path, stream):
        case "json":
            from losscli.tables.formats.json_document import read_json

            return read_json(stream)
        case "jsonl":
            from losscli.tables.formats.json_lines import JsonLines

            return JsonLines(stream)
        case "parquet":
            from losscli.tables.formats.parquet import Parquet

            return Parquet(stream)
        case "npy":
            from losscli.tables.formats.npy import read_npy

            return read_npy(stream)
        case "npz":
            from losscli.tables.formats.npy import read_npz

            return read_npz(stream)
        case "xlsx":
            from losscli.tables.formats.workbook import read_workbook

            return read_workbook(stream, options)
        case _:
            return Delimited(stream, options)


def _format_of(path: str, stream: Stream) -> str:
    suffixes = [suffix.lower() for suffix in Path(path).suffixes]
    suffix = next((s for s in reversed(suffixes) if s not in COMPRESSIONS), "")
    if suffix in _UNSUPPORTED:
        hint = f"Save it as one of: {', '.join(FORMATS)}."
        raise Fault.UNREADABLE(f"losscli does not read {suffix} files.", hint, Place(stream.name))
    if suffix == ".jsonl" and RECORDS_START.match(next(stream.text(HEAD_BYTES))):
        suffix = ".json"
    if suffix in _EXTENSIONS:
        return _EXTENSIONS[suffix]
    start = stream.first_bytes(8)
    for signature, format in _SIGNATURES.items():
        if start.startswith(signature):
            return format
    text = next(stream.text(HEAD_BYTES))
    if suffix == ".arff" or _ARFF_START.match(text):
        hint = "Save it as CSV: the names of its attributes, and then the rows below @data."
        raise Fault.UNREADABLE("ARFF is not read.", hint, Place(stream.name))
    if suffix != ".json" and not _JSON_START.match(text):
        return "csv"
    # Spark and Hugging Face datasets call their JSON Lines .json.
    longest = BLOCK_BYTES if RECORDS_START.match(text) else MAX_LINE_BYTES
    return "jsonl" if _has_value_a_line(stream, longest) else "json"


def _has_value_a_line(stream: Stream, longest: int) -> bool:
    start = bytearray()
    for chunk in stream.text(HEAD_BYTES):
        start += chunk
        if len(start) > longest or (b"\n" in chunk and b"\n" in start.strip()):
            break
    first, _, rest = start.strip().partition(b"\n")
    try:
        return bool(rest) and json.loads(first) is not None
    except (ValueError, RecursionError):
        return False
