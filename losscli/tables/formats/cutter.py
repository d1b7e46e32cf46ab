"""Cut text into pieces of whole records, which can then be parsed apart and in parallel."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from losscli.core.errors import Fault, InputError, Place
from losscli.core.inputs import Integers
from losscli.core.records import record
from losscli.tables.options import MAX_LINE_BYTES
from losscli.tables.stream import Stream, undecodable

BLOCK_BYTES = 4 << 20
BLOCK_LINES = 200_000
HEAD_BYTES = 1 << 16
NEWLINE, QUOTE, SPACE = b'\n" '


@record
class TextPiece:
    """Whole lines of valid UTF-8, the last of which is not blank."""

    data: bytes
    first_line: int
    line_count: int
    has_quotes: bool

    @property
    def lines(self) -> range:
        return range(self.first_line, self.first_line + self.line_count)


def cut(
    stream: Stream,
    size: int,
    first_line: int = 1,
    delimiter: str | None = None,
    last_pass: bool = False,
) -> Iterator[TextPiece]:
    """Yield pieces of about `size` bytes. With a `delimiter`, quoted line breaks are no cut.

    Blank lines open the next piece, so that those at the end of the file are in none.
    """
    separator = (delimiter or "").encode()
    waiting: list[bytes] = []
    length = retry_at = 0
    for chunk in chain(_after_lines(stream.text(size, last_pass), first_line - 1), [None]):
        waiting.append(b"\n" if chunk is None else chunk)
        length += len(waiting[-1])
        if chunk is not None and length < retry_at:
            continue
        data = b"".join(filter(None, waiting))
        has_quotes = bool(separator) and b'"' in data
        end, open_quote = _end_of_records(data, separator, has_quotes, stream.name, first_line)
        if open_quote is not None and (chunk is None or length - end > MAX_LINE_BYTES):
            raise _unclosed(_place(stream.name, first_line, data, open_quote))
        if length > MAX_LINE_BYTES and not 0 <= data.find(b"\n") <= MAX_LINE_BYTES:
            problem = "the line is longer than the limit of 64 MiB."
            raise Fault.OVER_LIMIT(
                problem, "Save one sample a line.", Place(stream.name, first_line)
            )
        if end:
            piece = _piece(data[:end], first_line, has_quotes, stream.name)
            first_line += piece.line_count
            yield piece
        waiting, length = [data[end:]], length - end
        # Doubling keeps the scans of one long record from adding up to quadratic time.
        retry_at = min(2 * length, MAX_LINE_BYTES + 1)


def block_bytes(line_length: float) -> int:
    """Arrow pays for each block, so they are large; but short lines grow when they are parsed."""
    return min(BLOCK_BYTES, int(BLOCK_LINES * max(line_length, 1)))


def first_lines(stream: Stream, at_least: int, at_most: int, skip: int = 0) -> list[str]:
    """Return the lines that a format is recognised by."""
    lines: list[str] = []
    for piece in cut(stream, HEAD_BYTES, skip + 1):
        lines += piece.data.decode().split("\n")[:-1]
        if len(lines) >= at_least:
            break
    if lines and "\0" in lines[0]:  # as in UTF-16 without a BOM, which is also valid UTF-8
        raise undecodable(Place(stream.name))
    return lines[:at_most]


def record_lines(piece: TextPiece, delimiter: str) -> Integers:
    """Return the line on which each record starts, leaving out empty lines."""
    text = np.frombuffer(piece.data, np.uint8)
    newlines = np.flatnonzero(text == NEWLINE)
    opens, closes = quoted_spans(text, delimiter.encode())
    ends = np.flatnonzero(np.searchsorted(opens, newlines) == np.searchsorted(closes, newlines))
    is_filled = np.diff(newlines[ends], prepend=-1) > 1
    lines: Integers = piece.first_line + np.append(0, ends[:-1] + 1)[is_filled]
    return lines


def quoted_spans(text: Integers, separator: bytes) -> tuple[Integers, Integers]:
    """Return where quoted fields open and close. There is one more opening if one never closes.

    Counting quotes is not enough: in `5" nail` the quote is text, as it does not start a field.
    A run of an even number changes nothing. An odd run at the start of a field opens one, or
    closes the open one; anywhere else it can only close.
    """
    quotes = np.flatnonzero(text == QUOTE)
    run_starts = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
    run_lengths = np.diff(run_starts, append=len(quotes))
    is_odd = run_lengths % 2 == 1
    runs, lengths = quotes[run_starts[is_odd]], run_lengths[is_odd]
    before = text[runs - 1]
    toggles = (runs == 0) | (before == NEWLINE) | (before == separator[0])
    toggles |= (before == SPACE) & (text[runs - 2] == separator[0])
    order = np.arange(len(runs))
    is_open = (order - np.maximum.accumulate(np.where(toggles, -1, order))) % 2 == 1
    closes = np.flatnonzero(is_open[:-1]) + 1
    return runs[is_open], runs[closes] + lengths[closes] - 1


def _end_of_records(
    data: bytes, separator: bytes, has_quotes: bool, file: str, line: int
) -> tuple[int, int | None]:
    """Return where the last whole record ends, and where a quote is still open, if one is."""
    end, open_quote = data.rfind(b"\n") + 1, None
    if has_quotes:
        text = np.frombuffer(data, np.uint8)[:end]
        opens, closes = quoted_spans(text, separator)
        if separator == b"\t":
            _refuse_swallowed_rows(data, opens, closes, file, line)
        # Two stray quotes would swallow the rows between them; the second shows by what follows.
        for span in np.flatnonzero(~np.isin(text[closes + 1], [*separator, NEWLINE, SPACE])):
            if data.find(b"\n", opens[span], closes[span]) >= 0:
                raise _unclosed(_place(file, line, data, int(opens[span])))
        if len(opens) > len(closes):
            open_quote = int(opens[-1])
            newlines = np.flatnonzero(text[:open_quote] == NEWLINE)
            outside = np.searchsorted(opens, newlines) == np.searchsorted(closes, newlines)
            end = int(newlines[outside].max(initial=-1)) + 1
    blank = b" \t\n" + separator
    if data[max(end - 2, 0) : end].strip(blank):
        return end, open_quote
    filled = len(data[:end].rstrip(blank))
    return (data.find(b"\n", filled) + 1 if filled else 0), open_quote


def _refuse_swallowed_rows(
    data: bytes, opens: Integers, closes: Integers, file: str, line: int
) -> None:
    """Tab-separated files often do not quote at all. Then lines "within quotes" are all rows."""
    newlines = np.flatnonzero(np.frombuffer(data, np.uint8) == NEWLINE)
    firsts, lasts = np.searchsorted(newlines, [opens[: len(closes)], closes])
    for span in np.flatnonzero(firsts < lasts):
        start = data.rfind(b"\n", 0, opens[span]) + 1
        tabs = [text.count(b"\t") for text in data[start : newlines[lasts[span]]].split(b"\n")]
        outside = sum(tabs) - data.count(b"\t", opens[span], closes[span])
        if outside and set(tabs) == {outside}:
            raise _unclosed(_place(file, line, data, start))


def _piece(data: bytes, first_line: int, has_quotes: bool, file: str) -> TextPiece:
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        raise undecodable(_place(file, first_line, data, error.start)) from error
    line_count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == NEWLINE))
    return TextPiece(data, first_line, line_count, has_quotes)


def _after_lines(chunks: Iterator[bytes], count: int) -> Iterator[bytes]:
    for chunk in chunks:
        if count:
            *skipped, chunk = chunk.split(b"\n", count)
            count -= len(skipped)
        if not count:
            yield chunk


def _place(file: str, first_line: int, data: bytes, offset: int) -> Place:
    return Place(file, first_line + data.count(b"\n", 0, offset))


def _unclosed(place: Place) -> InputError:
    return Fault.MALFORMED(
        "a quote opens a field here that does not end as a field does, or not within 64 MiB.",
        'Close it. Inside a quoted field, write a quote twice: "5"" nail".',
        place,
    )
