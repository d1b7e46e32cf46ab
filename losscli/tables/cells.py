"""From whatever a format's parser gave, to a block of numbers and text.

Arrow converts whole columns. What it rejects is converted cell by cell, which either accepts a
form that Arrow does not know or names the cell at fault.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import Texts, pc
from losscli.core.errors import Fault, InputError, Place, listed, quoted
from losscli.core.inputs import Floats, Mask
from losscli.core.names import is_missing
from losscli.tables.block import Block, Field, Form, Locator
from losscli.tables.head import Column, is_meant_as_number
from losscli.tables.spelling import float_text, spelled
from losscli.tables.tokens import byte_lengths, log_probability_lists
from losscli.tables.values import number_of, text_of, vector_of

Raw: TypeAlias = Any  # one column: an Arrow array, a numpy vector or a list of Python values

_ARROW_REJECTS = (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError)
_PLAIN_NUMBERS = {float, int, type(None)}
_UNREADABLE = np.uint64(0x7FF8_0000_0BAD_CE11)  # a NaN that no file or arithmetic gives
_AS_ONE = "To read several files as one, give their folder."


def build_block(fields: Sequence[Field], raw: Mapping[int, Raw], locate: Locator) -> Block:
    """Convert the columns in `raw`, which are keyed by position."""
    cells, locators = {}, dict.fromkeys(fields, locate)
    for field in fields:
        raws = [raw[position] for position in field.positions]
        cells[field] = _converted(field, raws, locate)
        if field.is_lenient and _are_unreadable(cells[field]).any():
            locators[field] = partial(_reread, replace(field, is_lenient=False), raws, locate)
    return Block(len(next(iter(raw.values()))), cells, locators)


def _converted(field: Field, raws: list[Raw], locate: Locator) -> Any:
    match field.form:
        case Form.ARRAY:
            return raws[0]
        case Form.LOG_PROBABILITIES:
            return log_probability_lists(raws[0], field.columns[0], locate)
        case Form.BYTES:
            return byte_lengths(raws[0])
    return _matrix(field, raws, locate) if field.numeric else as_texts(raws[0])


def require_readable(block: Block, field: Field) -> None:
    """Refuse the first cell of a lenient field that is no number."""
    if not block.is_finite(field) and len(cells := np.argwhere(_are_unreadable(block[field]))):
        block.place(field, int(cells[0, 0]))


def _reread(field: Field, raws: list[Raw], locate: Locator, row: int) -> Place:
    """Locating a row that holds such a cell raises the error that reading it would have."""
    _matrix(field, [raw[row : row + 1] for raw in raws], lambda _: locate(row))
    return locate(row)


def _are_unreadable(numbers: Floats) -> Mask:
    marked: Mask = numbers.view(np.uint64) == _UNREADABLE
    return marked


def numbers_in(texts: Texts, column: Column) -> Floats:
    """Return the number in each of a plain column's texts, or NaN."""
    return _numbers(texts, column, None)[:, 0]


def as_texts(raw: Raw) -> Texts:
    """Return a column as trimmed text, empty where it is missing."""
    if (
        isinstance(raw, np.ndarray)
        and raw.ndim == 1
        and raw.dtype.kind in "iuf"
        and raw.dtype.isnative
    ):
        with suppress(*_ARROW_REJECTS):
            raw = arrays.from_numpy(raw)
    if isinstance(raw, pa.Array):
        with suppress(*_ARROW_REJECTS):
            texts = raw if pa.types.is_string(raw.type) else spelled(raw)
            if texts.null_count:
                texts = pc.coalesce(texts, arrays.text_scalar(""))
            return pc.utf8_trim_whitespace(texts) if _may_be_padded(texts) else texts
    values = _python(raw)
    return arrays.from_strings(
        [float_text(v) if isinstance(v, float) else text_of(v) for v in values]
    )


def _may_be_padded(texts: Texts) -> bool:
    # As signed bytes, both ASCII white space and every other script are at or below a space.
    characters = np.frombuffer(texts.buffers()[2] or b"", np.int8)
    return bool(characters.min(initial=127) <= ord(" "))


def _matrix(field: Field, raws: list[Raw], locate: Locator) -> Floats:
    if len(field.owners) == len(raws) > 1 and all(_is_arrow_float(raw) for raw in raws):
        return _tensor(raws)
    pairs = zip(raws, field.columns, strict=True)
    parts = [_numbers(raw, column, None if field.is_lenient else locate) for raw, column in pairs]
    # Column-major, as sums across a row's few classes are then sums of whole columns.
    return parts[0] if len(parts) == 1 else np.concatenate([part.T for part in parts]).T


def _is_arrow_float(raw: Raw) -> bool:
    return isinstance(raw, pa.DoubleArray)


def _tensor(columns: list[pa.Array]) -> Floats:
    batch = pa.RecordBatch.from_arrays(columns, [""] * len(columns))
    return np.asarray(batch.to_tensor(null_to_nan=True, row_major=False))


def _numbers(raw: Raw, column: Column, locate: Locator | None) -> Floats:
    """Without `locate`, a cell that is no number is marked, and not refused."""
    width = len(column.parts or [""])
    if isinstance(raw, np.ndarray) and raw.dtype.kind in "biuf" and raw.size == len(raw) * width:
        return raw.astype(np.float64).reshape(len(raw), width)
    if isinstance(raw, pa.Array) and len(raw):
        with suppress(*_ARROW_REJECTS):
            if column.parts is None:
                return _arrow_numbers(raw, column.decimal)
            if not any(column.parts):
                return _arrow_vectors(raw, len(column.parts))
    if isinstance(raw, list) and column.parts is None and set(map(type, raw)) <= _PLAIN_NUMBERS:
        with suppress(OverflowError):
            return np.array(raw, np.float64)[:, None]
    numbers = np.empty((len(raw), width))
    for row, cell in enumerate(_python(raw)):
        read = number_of(cell, column.decimal) if column.parts is None else _vector(cell, column)
        if read is None and locate:
            raise _refusal(cell, column, replace(locate(row), column=column.title))
        numbers[row] = _UNREADABLE.view(np.float64) if read is None else read
    return numbers


def _arrow_numbers(array: pa.Array, decimal: str = ".") -> Floats:
    if pa.types.is_string(array.type) and decimal != ".":
        raise pa.ArrowInvalid("a cast knows no decimal comma")
    floats = array if _is_arrow_float(array) else array.cast(pa.float64(), safe=False)
    return _tensor([floats]) if floats.null_count else arrays.to_numpy(floats)[:, None]


def _arrow_vectors(array: pa.Array, width: int) -> Floats:
    if pa.types.is_string(array.type):
        inside = pc.ascii_trim(array, "[] ")
        has_commas = "," in str(array[0])
        array = pc.split_pattern(inside, ",") if has_commas else pc.ascii_split_whitespace(inside)
    if array.null_count or (arrays.to_numpy(pc.list_value_length(array)) != width).any():
        raise pa.ArrowInvalid("ragged vectors")
    entries = pc.list_flatten(array)
    if pa.types.is_string(entries.type):
        entries = pc.ascii_trim_whitespace(entries)
    return np.asfortranarray(_arrow_numbers(entries).reshape(-1, width))


def _python(raw: Raw) -> list[Any]:
    return list(raw.to_pylist(maps_as_pydicts="strict") if isinstance(raw, pa.Array) else raw)


def _vector(cell: Any, column: Column) -> list[float] | float | None:
    entries = column.entries(cell)
    if entries is None:
        return math.nan if is_missing(text_of(cell)) else None
    numbers = [number for entry in entries if (number := number_of(entry)) is not None]
    return numbers if len(numbers) == len(entries) else None


def repeated_header(place: Place) -> InputError:
    return Fault.MALFORMED("the header is repeated.", _AS_ONE, place)


def require_whole_vector(text: str, place: Place) -> None:
    if "..." in text and isinstance(vector_of(text), list):
        raise Fault.NOT_A_NUMBER(
            f"the vector {quoted(text)} was cut short when it was printed.",
            "Save vector.tolist(), which has every entry.",
            place,
        )


def _refusal(cell: Any, column: Column, place: Place) -> InputError:
    text = text_of(cell)
    if column.parts is not None:
        require_whole_vector(text, place)
        vector = vector_of(cell)
        if vector is None or column.entries(cell) is not None:
            return Fault.NOT_A_NUMBER(f"{quoted(text)} is not a vector of numbers.", "", place)
        found = listed(vector) if isinstance(vector, dict) else f"{len(vector)} values"
        wanted = listed(column.parts) if any(column.parts) else f"{len(column.parts)} values"
        problem = f"this row has {found}, where the first rows have {wanted}."
        return Fault.WRONG_SHAPE(problem, "Every row needs a score for every class.", place)
    if text == column.name:
        hint = f"The header is repeated. {_AS_ONE}"
    elif not is_meant_as_number(text):
        hint = "Correct it, or choose other columns with --pred and --target."
    elif text.endswith("%"):
        hint = "Save percentages as plain numbers, such as 0.45."
    elif (other := "," if column.decimal == "." else ".") in text:
        hint = f'If "{other}" is the decimal mark, add --decimal {other} '
        hint += "but if it separates thousands, save the numbers without it."
    else:
        hint = "Save plain numbers, without currency signs or thousands separators."
    return Fault.NOT_A_NUMBER(f"{quoted(text)} is not a number.", hint, place)
