"""The keywords that the verbs share, and how loosely typed values become options."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

from losscli.core.errors import InputError, quoted
from losscli.engine.job import Measure, Wanted
from losscli.engine.options import Names, ReadOptions
from losscli.losses import plugins
from losscli.losses.base import Loss

FilePath: TypeAlias = str | os.PathLike[str]
# A path, a list, a dict, a numpy array or a pandas object.
Data: TypeAlias = Any
Losses: TypeAlias = str | Loss | Sequence[str | Loss]
Label: TypeAlias = str | int | bool


class FileKeywords(TypedDict, total=False):
    header: str | None
    delimiter: str | None
    decimal: str | None
    encoding: str | None
    input_format: str | None
    sheet: str | None
    plugin: FilePath | Sequence[FilePath]


class InputKeywords(FileKeywords, total=False):
    """The command line's input options, with `_` for `-`, and `from_` for `--from`."""

    pred: Names | None
    target: Names | None
    id: Names | None
    subset: bool
    by_order: bool
    classes: str | Sequence[Label] | None
    positive: Label | None
    from_: str | None
    normalize: bool
    weight: str | None
    class_weight: str | Mapping[Any, float] | None
    by: str | Sequence[str]
    drop_missing: bool
    ignore_label: Label | Sequence[Label]


_SINGLE_NAMES = {"weight", "sheet", "delimiter", "encoding"}


def several(value: Any) -> tuple[Any, ...]:
    """Take one value, several, or None for none."""
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def comma_separated(value: Any) -> tuple[str, ...]:
    items = value.split(",") if isinstance(value, str) else several(value)
    return tuple(str(item).strip() for item in items)


def number(text: Any, option: str) -> float:
    try:
        return float(text)
    except (TypeError, ValueError):
        raise InputError(f"{option} needs a number, not {quoted(str(text))}.") from None


def read_options(keywords: Mapping[str, Any], **more: Any) -> ReadOptions:
    """Load any plug-ins, and check the other keywords."""
    if unknown := keywords.keys() - InputKeywords.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    given = {key: value for key, value in {**keywords, **more}.items() if value is not None}
    for key in given.keys() & _SINGLE_NAMES:
        if not (isinstance(given[key], str) and given[key]):
            raise InputError(f"{key} takes a name.", "Values go in a column of the data.")
    plugins.load_files(several(given.pop("plugin", None)))
    for key in given.keys() & {"by", "ignore_label"}:
        given[key] = tuple(map(str, several(given[key])))
    for key in given.keys() & {"pred", "pred_b", "target", "id"}:
        given[key] = (
            given[key] if isinstance(given[key], str) else tuple(map(str, several(given[key])))
        )
    if "classes" in given:
        given["classes"] = comma_separated(given["classes"])
    if "positive" in given:
        given["positive"] = str(given["positive"])
    given["class_weight"] = _class_weights(given.get("class_weight", {}))
    return ReadOptions(**given)


def _class_weights(given: str | Mapping[Any, float]) -> dict[str, float]:
    if isinstance(given, Mapping):
        return {str(label): number(weight, "--class-weight") for label, weight in given.items()}
    pairs = [item.rpartition("=") for item in str(given).split(",")]
    weights = {label.strip(): weight for label, _, weight in pairs}
    if "" in weights or len(weights) < len(pairs):
        raise InputError("--class-weight takes each class once, as in dog=2,cat=1.")
    return {label: number(weight, "--class-weight") for label, weight in weights.items()}


def measures(loss: Losses) -> list[Measure]:
    return Measure.each_of(several(loss))


def wanted(worst: int | None, quantiles: str | Sequence[float] | None, histogram: bool) -> Wanted:
    levels = tuple(number(level, "--quantiles") for level in comma_separated(quantiles))
    return Wanted(worst, levels, histogram)
