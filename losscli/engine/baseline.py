"""A saved `compute` result, read back to hold a new run against. This is a stored format."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from losscli.core.errors import InputError, Place, listed
from losscli.core.names import folded, label_key
from losscli.engine.job import Measure
from losscli.engine.options import ReadOptions
from losscli.engine.results import SCHEMA
from losscli.losses import registry
from losscli.losses.base import Loss
from losscli.losses.numeric import MEstimator, is_automatic
from losscli.sources.json_document import load_json
from losscli.sources.stream import Stream

_HOW = "Save one with: losscli compute ... --output baseline.json"


@dataclass(frozen=True)
class Baseline:
    """`measures` are the run's own, with the saved parameters; `values` has one for each."""

    file: str
    rows: int
    measures: Sequence[Measure]
    values: Sequence[float]


def load_baseline(
    source: str | Mapping[str, Any], measures: Sequence[Measure], options: ReadOptions
) -> Baseline:
    file = source if isinstance(source, str) else "the baseline"
    document = load_json(Stream(source)) if isinstance(source, str) else source
    place = Place(file)
    if not isinstance(document, Mapping) or type(document.get("schema")) is not int:
        raise InputError("this is not a result that losscli saved: it has no schema.", _HOW, place)
    if document["schema"] > SCHEMA:
        problem = f"it has schema {document['schema']}, newer than this losscli's {SCHEMA}."
        raise InputError(problem, "Upgrade losscli, or save the baseline again.", place)
    if document["schema"] < 1 or document.get("command") != "compute":
        raise InputError("this is not a result of losscli compute.", _HOW, place)
    try:
        _require_same_weights(document.get("read") or {}, options, place)
        saved = [_saved(measure, document["losses"], place) for measure in measures]
        resolved = [
            _with_params(m, entry["params"]) for m, entry in zip(measures, saved, strict=True)
        ]
        values = [_value(entry, place) for entry in saved]
        return Baseline(file, int(document["rows"]), resolved, values)
    except InputError:
        raise
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        problem = f"the baseline is damaged ({type(error).__name__}: {error})."
        raise InputError(problem, _HOW, place) from error


def _saved(
    measure: Measure, entries: Sequence[Mapping[str, Any]], place: Place
) -> Mapping[str, Any]:
    """Find the same loss: by its spec however spelt, or by the parameters that it resolved to."""
    loss = measure.loss
    for entry in entries:
        if entry["name"] == loss.name and (
            entry["params"] == loss.params or _is_spec_of(entry["spec"], loss)
        ):
            return entry
    raise InputError(
        f"it was made with {listed(entry['spec'] for entry in entries)}, not {measure.spec}.",
        "Use the same --loss, or save the baseline again.",
        place,
    )


def _is_spec_of(spec: str, loss: Loss) -> bool:
    return spec == loss.spec or (registry.is_known(spec) and registry.parse(spec) == loss)


def _with_params(measure: Measure, params: Mapping[str, Any]) -> Measure:
    loss = measure.loss
    # A perfect model saved k=0, and is beaten by no other whatever k is.
    if isinstance(loss, MEstimator) and is_automatic(loss) and params["k"] != 0:
        return replace(measure, loss=replace(loss, k=float(params["k"])))
    return measure


def _value(entry: Mapping[str, Any], place: Place) -> float:
    value = entry["value"]
    if value == "inf" or (type(value) in (int, float) and math.isinf(value)):
        problem = f"its {entry['name']} is infinite, so any model would pass."
        raise InputError(problem, "Save a baseline with a finite loss.", place)
    if type(value) not in (int, float) or math.isnan(value):
        raise TypeError(f"the value of {entry['name']} is not a number")
    return float(value)


def _require_same_weights(read: Mapping[str, Any], options: ReadOptions, place: Place) -> None:
    def by_key(weights: Mapping[str, float]) -> dict[str, float]:
        return {label_key(label): weight for label, weight in weights.items() if weight != 1}

    saved, classes = read.get("weight"), read.get("class_weight") or {}
    ours = options.weight or ""
    is_same = folded(saved or "") == folded(ours) or (saved and ours.startswith("@"))
    if not is_same or by_key(classes) != by_key(options.class_weight):
        used = [f"--weight {saved}"] * bool(saved)
        used += [f"--class-weight {','.join(f'{k}={v:g}' for k, v in classes.items())}"] * bool(
            classes
        )
        raise InputError(
            f"it was made with other weights: {' '.join(used) or 'none'}.",
            "Weigh the rows in the same way, or save the baseline again.",
            place,
        )
