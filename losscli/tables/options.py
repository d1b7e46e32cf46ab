"""How to read a file, where it does not say so itself, and how much of one is too much."""

import io
import re
from dataclasses import dataclass

from losscli.core.errors import Fault, Place, quoted

FORMATS = ("csv", "json", "jsonl", "parquet", "npy", "npz", "xlsx")
RECORDS_START = re.compile(rb"\s*\[\s*\{")  # of a JSON document that lists objects
DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}

MAX_LINE_BYTES = 64 << 20
MAX_COLUMNS = 300_000
MAX_JSON_DEPTH = 64
MAX_DOCUMENT_BYTES = 1 << 30


@dataclass(frozen=True)
class FileOptions:
    """None means that the file decides."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    input_format: str | None = None
    sheet: str | None = None
    skip: int = 0

    def __post_init__(self) -> None:
        if (mark := self.separator) is not None and (
            len(mark.encode(errors="ignore")) != 1 or mark in '"\r\n\0'
        ):
            names = ", ".join(DELIMITER_NAMES)
            raise Fault.BAD_OPTION(f"--delimiter takes one ASCII character, or one of: {names}.")
        if self.decimal not in (None, ".", ","):
            raise Fault.BAD_OPTION('--decimal takes "." or ",".')
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise Fault.BAD_OPTION(
                f"--encoding {quoted(str(self.encoding))} is not a text encoding.",
                "Usual ones are cp1252, utf-16 and shift-jis.",
            ) from None

    @property
    def separator(self) -> str | None:
        """The delimiter as a character, though it may be given by name."""
        if self.delimiter is None:
            return None
        return DELIMITER_NAMES.get(self.delimiter, self.delimiter.replace("\\t", "\t"))


def check_width(columns: int, file: str) -> None:
    if columns > MAX_COLUMNS:
        raise Fault.OVER_LIMIT(
            f"there are {columns:,} columns, and the limit is {MAX_COLUMNS:,}.",
            "Save one sample a row.",
            Place(file),
        )


def check_document_size(size: int, file: str) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise Fault.OVER_LIMIT(
            "this format is read whole, and the file is beyond the limit of 1 GiB.",
            "Save it as JSON Lines or Parquet, which are streamed.",
            Place(file),
        )
