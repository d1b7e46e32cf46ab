"""How to read a file, where it does not say so itself, and how much of one is too much."""

import io
import re
from typing import Any

from losscli.core.errors import Fault, Place, quoted
from losscli.core.keywords import NAME, TEXT, Form, Keyword, Section, one_of, option, whole
from losscli.core.records import record

FORMATS = ("csv", "json", "jsonl", "parquet", "npy", "npz", "xlsx")
RECORDS_START = re.compile(rb"\s*\[\s*\{")  # of a JSON document that lists objects
DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}

MAX_LINE_BYTES = 64 << 20
MAX_COLUMNS = 300_000
MAX_JSON_DEPTH = 64
MAX_DOCUMENT_BYTES = 1 << 30


def _option(form: Form, metavar: str, help: str, default: int | None = None) -> Any:
    return option(Keyword(form, metavar, help, Section.FILES), default)


@record
class FileOptions:
    """How the files are laid out. None means that the file decides."""

    header: str | None = _option(
        one_of("both", "pred", "target", "none"), "", "Which files start with a header."
    )
    delimiter: str | None = _option(
        TEXT, "CHAR", "A character, or comma, semicolon, tab, pipe or space."
    )
    decimal: str | None = _option(TEXT, "MARK", "The decimal mark: a point or a comma.")
    encoding: str | None = _option(NAME, "NAME", "The text encoding, if it is not UTF-8.")
    input_format: str | None = _option(one_of(*FORMATS), "", "Override the extension.")
    sheet: str | None = _option(NAME, "NAME", "The sheet of a workbook.")
    skip: int = _option(whole(0), "N", "Lines of details above the table.", default=0)

    def __post_init__(self) -> None:
        mark = self.separator
        if mark is not None and (len(mark.encode(errors="ignore")) != 1 or mark in '"\r\n\0'):
            names = ", ".join(DELIMITER_NAMES)
            raise Fault.BAD_OPTION(f"--delimiter takes one ASCII character, or one of: {names}.")
        if self.decimal not in (None, ".", ","):
            raise Fault.BAD_OPTION('--decimal takes "." or ",".')
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except (LookupError, ValueError):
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
