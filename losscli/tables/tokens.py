"""Cells that hold a text's tokens: their log-probabilities as lists, or as an API returns them."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, quoted
from losscli.core.inputs import Floats
from losscli.core.names import BOOLEANS, is_missing, usual_form
from losscli.tables.block import Locator
from losscli.tables.head import Column
from losscli.tables.responses import completion_of
from losscli.tables.values import number_of, text_of, vector_of

_LISTS = pa.large_list(pa.float64())


def is_mask(column: Column) -> bool:
    """Tell whether a column's name ends in the word mask, as `loss_mask` does."""
    return usual_form(column.name).split("_")[-1] in ("mask", "masks")


def log_probability_lists(raw: Any, column: Column, locate: Locator) -> pa.LargeListArray:
    """Return a list for each row, with NaN for a null within one, and null for a missing cell."""
    takes_booleans = is_mask(column)
    if isinstance(raw, pa.Array):
        if takes_booleans or getattr(raw.type, "value_type", None) != pa.bool_():
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
                return _of_texts(raw) if pa.types.is_string(raw.type) else raw.cast(_LISTS)
        raw = raw.to_pylist()
    rows = [_numbers(cell, takes_booleans) for cell in raw]
    for row in (i for i, numbers in enumerate(rows) if numbers is None):
        text = text_of(raw[row])
        if not is_missing(text):
            place = replace(locate(row), column=column.title)
            problem = f"{quoted(text)} is not a list of log-probabilities."
            raise Fault.NOT_A_NUMBER(problem, "Save each as list(values), with every entry.", place)
    offsets = np.cumsum([0, *(len(numbers or ()) for numbers in rows)])
    values = np.array([number for numbers in rows for number in numbers or ()], float)
    mask = arrays.from_numpy(np.array([numbers is None for numbers in rows], bool))
    return pa.LargeListArray.from_arrays(*map(arrays.from_numpy, (offsets, values)), mask=mask)


def _of_texts(texts: pa.Array) -> pa.LargeListArray:
    if not pc.all(pc.match_substring_regex(texts, r"^\[.*\]$")).as_py():
        raise pa.ArrowInvalid("not every cell is a list")
    bare = pc.replace_substring_regex(pc.ascii_trim(texts, "[]"), "^(null|None)", "nan")
    return pc.split_pattern_regex(bare, ", ?").cast(_LISTS)


def is_boolean(entry: Any) -> bool:
    """Tell whether an entry is true or false, which is never a log-probability."""
    return isinstance(entry, bool) or (
        isinstance(entry, str) and entry.strip("'").lower() in BOOLEANS
    )


def _numbers(cell: Any, takes_booleans: bool) -> list[float] | None:
    completion = completion_of(cell)
    entries = completion.log_probabilities if completion else vector_of(cell)
    if not isinstance(entries, list) or (not takes_booleans and any(map(is_boolean, entries))):
        return None
    numbers = [number for entry in entries if (number := number_of(entry)) is not None]
    return numbers if len(numbers) == len(entries) else None


def byte_lengths(raw: Any) -> Floats:
    """White space counts, unlike in any other cell."""
    if isinstance(raw, pa.Array):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            lengths = pc.binary_length(raw).cast(pa.float64())
            return arrays.filled(lengths)[:, None]
        raw = raw.to_pylist()
    sizes = (math.nan if c is None else len(str(c).encode(errors="surrogatepass")) for c in raw)
    return np.fromiter(sizes, float)[:, None]
