"""A saved `compute` result, read back to hold a new run against. This is a stored format."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.records import record
from losscli.losses import registry
from losscli.losses.base import Loss
from losscli.losses.measure import Measure
from losscli.losses.numbers.numeric import is_automatic
from losscli.output.result import SCHEMA
from losscli.scoring.fingerprint import Fingerprints
from losscli.tables.formats.json_values import parse_json
from losscli.tables.options import check_document_size
from losscli.tables.stream import Stream

_HOW = "Save one: run this check with --update-baselines, on the predictions of the model in use."
SAVE_AGAIN = (
    "save the baseline again: run this check with --update-baselines, "
    "on the predictions of the model in use."
)
# Release 0.1.0 did not save `is_plugin`. Any other name in its baselines was a plug-in's.
_BUILT_INTO_FIRST_RELEASE = frozenset({
    "andrews", "binary-cross-entropy", "bisquare", "brier", "cauchy", "cross-entropy", "focal",
    "gamma", "hampel", "hinge", "huber", "kl", "log-cosh", "mae", "mape", "median-ae", "mse",
    "msle", "pinball", "poisson", "rmse", "rmsle", "smooth-l1", "tweedie", "zero-one",
})  # fmt: skip


@record
class Settings:
    """What a value depends on, besides the model and the rows."""

    where: tuple[str, ...]
    per: str | None
    weight: str | None
    class_weight: Mapping[str, float]
    targets: tuple[str, ...]  # the names of their columns
    outputs: tuple[str, ...]  # those of them that hold numbers
    scored_classes: tuple[str, ...]  # that a lone score column speaks of
    levels: tuple[float, ...]

    @classmethod
    def of(cls, read: Mapping[str, Any]) -> "Settings":
        """Take them from the `read` of a result's JSON, of any release."""
        targets = read.get("targets") or ()
        names = [(str(name), each["read_as"]) for each in targets for name in each["columns"]]
        classes = (_scored_class(each, read) for each in read.get("predictions") or ())
        return cls(
            where=tuple(map(str, read.get("where") or ())),
            per=str(read["per"]) if read.get("per") else None,
            weight=str(read["weight"]) if read.get("weight") else None,
            class_weight={str(k): float(w) for k, w in (read.get("class_weight") or {}).items()},
            targets=tuple(dict.fromkeys(name for name, _ in names)),
            outputs=tuple(dict.fromkeys(name for name, form in names if form == "numbers")),
            scored_classes=tuple(dict.fromkeys(str(x) for x in classes if x is not None)),
            levels=tuple(map(float, read.get("levels") or ())),
        )


def _scored_class(columns: Mapping[str, Any], read: Mapping[str, Any]) -> Any:
    if "positive" in columns:
        return columns["positive"]
    # Releases 0.1.0 and 0.2.0 said only in words that there was one, and listed it second.
    return read["classes"][1] if "class" in columns["read_as"] else None


@record
class Baseline:
    """`measures` are the run's own, with the saved parameters. The next three have one for each."""

    file: str
    measures: Sequence[Measure]
    values: Sequence[float]
    params: Sequence[Mapping[str, Any]]
    positives: Sequence[str | None]
    rows: int
    positions: int | None
    settings: Settings
    fingerprints: Fingerprints | None  # 0.1.0 saved none, and 0.2.0 only that of the targets
    counts_bytes: bool  # so its rows of tokens were fingerprinted by the lengths of their texts


def load_baseline(source: str | Mapping[str, Any], measures: Sequence[Measure]) -> Baseline:
    """Read a baseline for these measures or, without any, for its own."""
    file = source if isinstance(source, str) else "the baseline"
    document = _loaded(source) if isinstance(source, str) else source
    place = Place(file)
    if not isinstance(document, Mapping) or type(document.get("schema")) is not int:
        raise Fault.BAD_BASELINE(
            "this is not a result that losscli saved: it has no schema.", _HOW, place
        )
    if document["schema"] > SCHEMA:
        problem = f"it has schema {document['schema']}, newer than this losscli's {SCHEMA}."
        raise Fault.BAD_BASELINE(problem, f"Upgrade losscli, or delete it and {SAVE_AGAIN}", place)
    if document["schema"] < 1 or document.get("command") != "compute":
        raise Fault.BAD_BASELINE("this is not a result of losscli compute.", _HOW, place)
    measures = measures or _own_measures(document, place)
    with _reading(place):
        saved = [_saved(measure, document["losses"], place) for measure in measures]
        resolved = [
            _with_params(m, entry["params"]) for m, entry in zip(measures, saved, strict=True)
        ]
        return Baseline(
            file=file,
            measures=resolved,
            values=[_value(entry, place) for entry in saved],
            params=[entry["params"] for entry in saved],
            positives=[entry.get("positive") and str(entry["positive"]) for entry in saved],
            rows=int(document["rows"]),
            positions=document.get("positions") and int(document["positions"]),
            settings=Settings.of(document.get("read") or {}),
            fingerprints=_fingerprints(document),
            counts_bytes=any(_is_per_byte(entry["name"]) for entry in document["losses"]),
        )


def _fingerprints(document: Mapping[str, Any]) -> Fingerprints | None:
    if document.get("fingerprint") is None:
        return None
    more = document.get("fingerprints") or {}
    targets, ids = document["fingerprint"], more.get("ids", [])
    weights, history = more.get("weights"), more.get("history")
    texts = (targets, weights, history, *ids)
    if isinstance(ids, str) or not all(isinstance(each, str | None) for each in texts):
        raise TypeError("a fingerprint is not text")
    return Fingerprints(targets, weights, tuple(ids), history)


def _is_per_byte(name: str) -> bool:
    return registry.is_known(name) and registry.find(name).is_per_byte


def _own_measures(document: Mapping[str, Any], place: Place) -> list[Measure]:
    with _reading(place):
        specs = [entry["spec"].strip() for entry in document["losses"]]
        if not specs:
            raise ValueError("it has no losses")
    try:
        return Measure.each_of(specs)
    except InputError as error:
        hint = "Load the same --plugin, or choose among its losses with --loss."
        raise Fault.BAD_BASELINE(error.problem, hint, place) from error


def _loaded(file: str) -> Any:
    """Parse a file of JSON. It may be in UTF-16, as PowerShell's `>` writes it."""
    if file != "-" and not Path(file).exists():
        raise Fault.UNREADABLE("there is no such baseline.", _HOW, Place(file))
    stream = Stream(file)
    path = Path(stream.seekable_path)
    check_document_size(path.stat().st_size, stream.name)
    data = path.read_bytes()
    if not data:
        raise Fault.BAD_BASELINE("the baseline is empty.", _HOW, Place(stream.name))
    with _reading(Place(stream.name)):
        text = data.decode(json.detect_encoding(data))
    return parse_json(text.encode(), stream.name)


@contextmanager
def _reading(place: Place) -> Iterator[None]:
    """Blame the file for whatever its contents make go wrong, unless that is already done."""
    try:
        yield
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        if isinstance(error, InputError) and error.place:
            raise
        cause = error.problem if isinstance(error, InputError) else f"{error}."
        cause = f"it lacks {cause}" if isinstance(error, KeyError) else cause
        raise Fault.BAD_BASELINE(f"the baseline is damaged: {cause}", _HOW, place) from error


def _saved(
    measure: Measure, entries: Sequence[Mapping[str, Any]], place: Place
) -> Mapping[str, Any]:
    """Find the same loss: by its spec however spelt, or by the parameters that it resolved to."""
    loss = measure.loss
    if not entries:
        raise ValueError("it has no losses")
    for entry in entries:
        if entry["name"] == loss.name and (
            entry["params"] == loss.params or registry.parse(entry["spec"]) == loss
        ):
            _require_same_origin(loss, entry, place)
            return entry
    raise Fault.BAD_BASELINE(
        f"it was made with {listed(entry['spec'] for entry in entries)}, not {measure.spec}.",
        f"Use the same --loss, or {SAVE_AGAIN}",
        place,
    )


def _require_same_origin(loss: Loss, entry: Mapping[str, Any], place: Place) -> None:
    """Refuse a saved value whose loss had this name, but was a plug-in where this one is not."""
    was_plugin = entry.get("is_plugin", loss.name not in _BUILT_INTO_FIRST_RELEASE)
    is_plugin = not registry.is_built_in(type(loss))
    if was_plugin != is_plugin:
        origins = {True: "a plug-in's", False: "the built-in one"}
        raise Fault.BAD_BASELINE(
            f"its {loss.name} was {origins[was_plugin]}, but this run's is {origins[is_plugin]}.",
            f"Use the same one, or {SAVE_AGAIN}",
            place,
        )


def _with_params(measure: Measure, params: Mapping[str, Any]) -> Measure:
    """Reuse every saved parameter, as a default may have changed since."""
    loss, reused = measure.loss, dict(params)
    if is_automatic(loss):
        # A perfect model saved k=0, and is beaten by no other whatever k is.
        reused["k"] = float(params["k"]) or "auto"
    return replace(measure, loss=replace(loss, **reused))


def _value(entry: Mapping[str, Any], place: Place) -> float:
    value = entry["value"]
    if value == "inf" or (type(value) in (int, float) and math.isinf(value)):
        problem = f"its {entry['name']} is infinite, so any model would pass."
        raise Fault.BAD_BASELINE(problem, "Save a baseline with a finite loss.", place)
    if type(value) not in (int, float) or math.isnan(value):
        raise TypeError(f"the value of {entry['name']} is not a number")
    return float(value)
