"""Cells that hold a text's tokens: their log-probabilities as lists, or as an API returns them."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, quoted
from losscli.core.inputs import Floats
from losscli.core.names import is_missing
from losscli.tables.block import Locator
from losscli.tables.head import Column
from losscli.tables.values import literal_of, number_of, text_of, vector_of

_LISTS = pa.large_list(pa.float64())


class Completion(NamedTuple):
    log_probabilities: list[Any]
    tokens: list[Any] | None


def completion_of(cell: Any) -> Completion | None:
    """Find the list in OpenAI's `choices`, in its first choice, or in that one's `logprobs`."""
    if isinstance(cell, str):
        cell = literal_of(cell) if "{" in cell else None
    if isinstance(cell, dict) and "choices" in cell:
        cell = cell["choices"]
    if isinstance(cell, list) and cell and isinstance(cell[0], dict) and "logprobs" in cell[0]:
        cell = cell[0]
    if isinstance(cell, dict) and "logprobs" in cell:
        cell = cell["logprobs"]
    if not isinstance(cell, dict):
        return None
    if isinstance(cell.get("token_logprobs"), list):
        return Completion(cell["token_logprobs"], cell.get("tokens"))
    content = cell.get("content")
    if isinstance(content, list) and all(isinstance(e, dict) and "logprob" in e for e in content):
        return Completion([e["logprob"] for e in content], [e.get("token") for e in content])
    return None


def log_probability_lists(raw: Any, column: Column, locate: Locator) -> pa.LargeListArray:
    """Return a list for each row, with NaN for a null within one, and null for a missing cell."""
    if isinstance(raw, pa.Array):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
            return _of_texts(raw) if pa.types.is_string(raw.type) else raw.cast(_LISTS)
        raw = raw.to_pylist()
    rows = [_numbers(cell) for cell in raw]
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


def _numbers(cell: Any) -> list[float] | None:
    completion = completion_of(cell)
    entries = completion.log_probabilities if completion else vector_of(cell)
    if not isinstance(entries, list):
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
