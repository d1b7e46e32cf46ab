"""A saved `compute` result, read back to hold a new run against. This is a stored format."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from losscli.commands.compute import ComputeResult
from losscli.core import kinds
from losscli.core.errors import Fault, InputError, Place, counted, listed, quoted
from losscli.core.names import folded, label_key
from losscli.core.notes import Doubt, Note
from losscli.losses import registry
from losscli.losses.base import Loss
from losscli.losses.measure import Measure
from losscli.losses.numeric import is_automatic
from losscli.output.result import SCHEMA
from losscli.scoring.describe import Read
from losscli.tables.json_values import parse_json
from losscli.tables.options import check_document_size
from losscli.tables.stream import Stream

_HOW = "Save one with: losscli compute ... --output baseline.json"
# Release 0.1.0 did not save `is_plugin`. Any other name in its baselines was a plug-in's.
_BUILT_INTO_FIRST_RELEASE = frozenset({
    "andrews", "binary-cross-entropy", "bisquare", "brier", "cauchy", "cross-entropy", "focal",
    "gamma", "hampel", "hinge", "huber", "kl", "log-cosh", "mae", "mape", "median-ae", "mse",
    "msle", "pinball", "poisson", "rmse", "rmsle", "smooth-l1", "tweedie", "zero-one",
})  # fmt: skip


@dataclass(frozen=True)
class Baseline:
    """`measures` are the run's own, with the saved parameters; `values` has one for each."""

    file: str
    rows: int
    measures: Sequence[Measure]
    values: Sequence[float]
    read: Mapping[str, Any]
    positives: Sequence[str | None]
    fingerprint: str | None  # of the targets; release 0.1.0 saved none
    positions: int | None
    params: Sequence[Mapping[str, Any]]


def load_baseline(source: str | Mapping[str, Any], measures: Sequence[Measure]) -> Baseline:
    """Without `measures`, the run takes those of the baseline."""
    file = source if isinstance(source, str) else "the baseline"
    document = _loaded(Stream(source)) if isinstance(source, str) else source
    place = Place(file)
    if not isinstance(document, Mapping) or type(document.get("schema")) is not int:
        raise Fault.BAD_BASELINE(
            "this is not a result that losscli saved: it has no schema.", _HOW, place
        )
    if document["schema"] > SCHEMA:
        problem = f"it has schema {document['schema']}, newer than this losscli's {SCHEMA}."
        raise Fault.BAD_BASELINE(problem, "Upgrade losscli, or save the baseline again.", place)
    if document["schema"] < 1 or document.get("command") != "compute":
        raise Fault.BAD_BASELINE("this is not a result of losscli compute.", _HOW, place)
    measures = measures or _own_measures(document, place)
    with _reading(place):
        saved = [_saved(measure, document["losses"], place) for measure in measures]
        resolved = [
            _with_params(m, entry["params"]) for m, entry in zip(measures, saved, strict=True)
        ]
        values = [_value(entry, place) for entry in saved]
        read = _with_settings(document.get("read") or {})
        positives = [entry.get("positive") for entry in saved]
        rows, fingerprint = int(document["rows"]), document.get("fingerprint")
        if not isinstance(fingerprint, str | None):
            raise TypeError("its fingerprint is not text")
        positions = document.get("positions") and int(document["positions"])
        params = [entry["params"] for entry in saved]
        return Baseline(
            file, rows, resolved, values, read, positives, fingerprint, positions, params
        )


def _with_settings(read: Mapping[str, Any]) -> Mapping[str, Any]:
    """Migrate a baseline of 0.1.0 or 0.2.0, whose scale and positive class are only in words."""

    def migrated(columns: Mapping[str, Any]) -> Mapping[str, Any]:
        words = str(columns["read_as"])
        scale = re.search(r"^(logits|probabilities|scores)|confidence", words)
        positive = read["classes"][1] if "class" in words else None
        return {"scale": scale and scale[0], "positive": positive, **columns}

    predictions = read.get("predictions") or ()
    return {**read, "predictions": [x if "scale" in x else migrated(x) for x in predictions]}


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


def _loaded(stream: Stream) -> Any:
    """JSON may be in UTF-16, as PowerShell's `>` writes it."""
    path = Path(stream.seekable_path)
    check_document_size(path.stat().st_size, stream.name)
    data = path.read_bytes()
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
        "Use the same --loss, or save the baseline again.",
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
            "Save the baseline again.",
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


def require_same_reading(baseline: Baseline, read: Read) -> None:
    """Refuse a run that weighs its rows otherwise than the baseline did, or has other outputs."""

    def by_key(weights: Mapping[str, float]) -> dict[str, float]:
        return {label_key(label): weight for label, weight in weights.items() if weight != 1}

    place = Place(baseline.file)
    with _reading(place):
        saved, classes = baseline.read.get("weight"), baseline.read.get("class_weight") or {}
        is_same = folded(saved or "") == folded(read.weight or "")
        if not is_same or by_key(classes) != by_key(read.class_weight):
            pairs = ",".join(f"{label}={weight:g}" for label, weight in classes.items())
            given = {"--weight": saved, "--class-weight": pairs}
            used = [f"{option} {value}" for option, value in given.items() if value]
            raise Fault.BAD_BASELINE(
                f"it was made with other weights: {' '.join(used) or 'none'}.",
                "Weigh the rows in the same way, or save the baseline again.",
                place,
            )
        _require_same_levels(baseline, read, place)
        targets = baseline.read.get("targets") or []
        before = {
            name for each in targets if each["read_as"] == "numbers" for name in each["columns"]
        }
        now = {name for each in read.targets if each.read_as == "numbers" for name in each.columns}
        if now and before and len(now) != len(before):
            problem = f"it scored {listed(sorted(before))}, but this run {listed(sorted(now))}."
            raise Fault.BAD_BASELINE(
                problem, "Score the same outputs, or save the baseline again.", place
            )


def _require_same_levels(baseline: Baseline, read: Read, place: Place) -> None:
    """Refuse quantiles at other levels. An interval's level is a parameter, and so is reused."""
    for measure, params in zip(baseline.measures, baseline.params, strict=True):
        takes_levels = measure.is_of_one_quantile or measure.loss.kind == kinds.QUANTILES
        if not takes_levels or "level" in params:
            continue
        before = [params["q"]] if "q" in params else list(baseline.read.get("levels") or ())
        now = [measure.stated_level] if measure.written else list(read.levels or [0.5])
        if before != now:
            was, current = (listed(map("{:g}".format, each), 30) for each in (before, now))
            raise Fault.BAD_BASELINE(
                f"its {measure.loss.name} is at the levels {was}, but this run's at {current}.",
                "Score the same levels, or save the baseline again.",
                place,
            )


def other_targets(baseline: Baseline, result: ComputeResult) -> Iterator[Note]:
    if baseline.rows != result.rows:
        rows = counted(baseline.rows, "row")
        yield Doubt.BASELINE_ROWS(f"The baseline scored {rows}, and this run {result.rows:,}.")
    if baseline.fingerprint not in (None, result.fingerprint):
        message = f"This run has other targets than {baseline.file} was made with"
        yield Doubt.BASELINE_TARGETS(f"{message}, so their values may not be comparable.")


def other_readings(baseline: Baseline, result: ComputeResult) -> Iterator[Note]:
    """Note what was read otherwise. That may be right, as logits in place of probabilities are."""
    with _reading(Place(baseline.file)):
        saved = _conventions(baseline.read, baseline.positives)
        where = [str(text) for text in baseline.read.get("where") or ()]
    if set(where) != set(result.read.where):
        was, current = (listed(map(quoted, each)) or "none" for each in (where, result.read.where))
        yield Doubt.BASELINE_READING(
            f"The baseline's --where was {was}, but this run's is {current}."
        )
    positives = [loss.positive for loss in result.losses]
    for what, now in _conventions(asdict(result.read), positives).items():
        before = saved[what]
        if before and not set(map(label_key, now)) <= set(map(label_key, before)):
            was, current = (listed(map(quoted, dict.fromkeys(each))) for each in (before, now))
            message = f"The baseline's {what} was {was}, but this run's is {current}."
            yield Doubt.BASELINE_READING(message)


def _conventions(read: Mapping[str, Any], positives: Sequence[str | None]) -> dict[str, list[str]]:
    """Return the settings that a run should share with its baseline, by their names in a note."""
    predictions = read["predictions"]
    of_columns = [str(each["positive"]) for each in predictions if each["positive"] is not None]
    return {
        "positive class": of_columns or [str(each) for each in positives if each],
        # With one score column, `read_as` would repeat the positive class.
        "scale": [
            str(each["read_as" if each["positive"] is None else "scale"]) for each in predictions
        ],
        "target column": [str(n) for each in read.get("targets") or () for n in each["columns"]],
    }
