"""What one cell means: a number, a vector of them, or text."""

import ast
import json
import math
import re
from datetime import datetime
from typing import Any

from losscli.core.names import BOOLEANS, MISSING
from losscli.tables.spelling import time_text

# How numpy and torch print a value: np.float32(0.5), tensor([0.1, 0.9], device='cuda:0').
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_WRAPPED = re.compile(r"(?:tensor|array)\((.*?)(?:,\s*\w+=.*)?\)", re.DOTALL)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TAGS = re.compile(rf"set\(\)|[\[({{]\s*+(?:(?:{_QUOTED})[\s,]*+)*+[\])}}]")


def text_of(value: Any) -> str:
    """Write a value as a CSV file would hold it. A missing one is empty."""
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, default=str, skipkeys=True)
    if isinstance(value, datetime):
        return time_text(value)
    plain = value.tolist() if hasattr(value, "tolist") else value
    return str(value) if type(plain) is type(value) else text_of(plain)


def number_of(value: Any, decimal: str = ".") -> float | None:
    """Return the number in a cell, NaN if it is missing, or None if it holds something else."""
    if isinstance(value, float):
        return value
    if isinstance(value, str) and decimal == "." and "_" not in value:
        try:
            return float(value)
        except ValueError:
            pass
    text = text_of(value).lower()
    if text in MISSING:
        return math.nan
    if text.endswith(")"):
        text = _unwrapped(text)
    if "_" in text or (decimal == "," and "." in text):
        return None
    try:
        return float(BOOLEANS.get(text, text).replace(decimal, ".").replace("\u2212", "-"))
    except ValueError:
        return None


def vector_of(value: Any) -> dict[str, Any] | list[Any] | None:
    """Return the entries of a cell that holds several, by name if they have names."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str):
        value = _parsed(_unwrapped(value.strip()))
    if isinstance(value, dict) and value.get("type") == 1 and "values" in value:
        value = value["values"]  # a dense vector of Spark's
    if isinstance(value, dict):
        return {str(key): entry for key, entry in value.items()}
    if not isinstance(value, list | tuple):
        return None
    if value and all(isinstance(e, dict) and e.keys() == {"label", "score"} for e in value):
        return {str(entry["label"]): entry["score"] for entry in value}  # Hugging Face pipelines
    is_batch_of_one = len(value) == 1 and isinstance(value[0], list)
    return list(value[0] if is_batch_of_one else value)


def literal_of(text: str) -> Any:
    """Return what JSON or Python wrote as this text, or None."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def tags_of(cell: str, separator: str | None = None) -> list[str] | None:
    """Return the names that a cell lists, as JSON, Python or numpy writes them, or joined."""
    if _TAGS.fullmatch(cell):
        names = [literal_of(name) for name in re.findall(_QUOTED, cell)]
    elif separator:
        names = cell.split(separator)
    else:
        return None
    return None if None in names else [name.strip() for name in names if name.strip()]


def _unwrapped(text: str) -> str:
    text = _NUMPY_SCALAR.sub(r"\1", text)
    wrapped = _WRAPPED.fullmatch(text)
    return wrapped[1] if wrapped else text


def _parsed(text: str) -> Any:
    if text[:1] + text[-1:] not in ("[]", "{}", "()" if "," in text else "[]"):
        return None
    if "{" not in text:
        inside = text.strip("[]() ,\n").replace('"', "")
        return re.split(r"\s*,\s*|\s+", inside) if inside else []
    return literal_of(text)
